//! The gate under every interleaving that loom can find.

use loom::sync::Arc;
use loom::thread;

use super::*;

fn is_in(gate: &Gate, ticket: &Ticket) -> bool {
    gate.poll(ticket, &mut Context::from_waker(Waker::noop())) == Poll::Ready(true)
}

fn one_of(capacity: u32) -> Place {
    Place { capacity, ..Place::default() }
}

fn full_gate() -> Arc<Gate> {
    let gate = Arc::new(Gate::new(1));
    assert!(gate.try_enter());
    gate
}

fn spawn<T: 'static>(gate: &Arc<Gate>, work: fn(&Gate) -> T) -> thread::JoinHandle<T> {
    let gate = gate.clone();
    thread::spawn(move || work(&gate))
}

#[test]
fn a_waiter_that_races_a_leaver_is_never_stranded() {
    loom::model(|| {
        let gate = full_gate();
        let leaver = spawn(&gate, Gate::leave);
        let joined = gate.join(one_of(1));
        leaver.join().unwrap();
        match joined {
            Joined::Entered => {}
            Joined::Queued(ticket) => assert!(is_in(&gate, &ticket)),
            Joined::Full => panic!("the queue had room"),
        }
        assert_eq!((gate.inside(), gate.waiting()), (1, 0));
    });
}

#[test]
fn abandoning_a_ticket_as_its_turn_comes_passes_the_place_on() {
    loom::model(|| {
        let gate = full_gate();
        let (Joined::Queued(first), Joined::Queued(second)) =
            (gate.join(one_of(2)), gate.join(one_of(2)))
        else {
            panic!("both must queue")
        };
        let leaver = spawn(&gate, Gate::leave);
        let newcomer = spawn(&gate, Gate::try_enter);
        gate.abandon(first);
        leaver.join().unwrap();
        assert!(!newcomer.join().unwrap(), "a newcomer jumped the queue");
        assert!(is_in(&gate, &second));
        assert_eq!((gate.inside(), gate.waiting()), (1, 0));
    });
}

#[test]
fn racing_newcomers_never_exceed_the_limit_or_the_queue() {
    loom::model(|| {
        let gate = Arc::new(Gate::new(1));
        let arrive =
            |gate: &Gate| gate.try_enter() || !matches!(gate.join(one_of(1)), Joined::Full);
        let others = [spawn(&gate, arrive), spawn(&gate, arrive)];
        let mine = arrive(&gate);
        let taken = others.map(|other| other.join().unwrap()).into_iter().chain([mine]);
        assert_eq!(taken.filter(|&taken| taken).count(), 2);
        assert_eq!((gate.inside(), gate.waiting()), (1, 1));
    });
}

#[test]
fn displacing_a_waiter_as_the_limit_rises_loses_no_place() {
    loom::model(|| {
        let gate = full_gate();
        let Joined::Queued(low) = gate.join(one_of(1)) else { panic!("it must queue") };
        let raiser = spawn(&gate, |gate| gate.set_limit(2));
        let high = gate.join(Place { capacity: 1, rank: 1, displaces_below: 1 });
        gate.abandon(low);
        raiser.join().unwrap();
        assert!(matches!(high, Joined::Queued(ticket) if is_in(&gate, &ticket)));
        assert_eq!((gate.inside(), gate.waiting()), (2, 0));
    });
}
