//! The calls in flight, by key. A call that nobody follows allocates nothing.

mod line;
mod room;
mod seat;

use std::hash::BuildHasher;
use std::num::NonZeroU64;
use std::sync::Arc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use parking_lot::{Mutex, MutexGuard};
use seawall_core::{Priority, context};

use crate::Key;
pub(crate) use room::Woken;
use room::{Room, Waiter};
pub(crate) use seat::{Seat, Ticket};

struct Flight<K, T> {
    key: K,
    hash: u64,
    number: NonZeroU64,
    /// How many callers it has, leader and followers.
    aboard: usize,
    /// The highest priority among its followers.
    highest: Priority,
    is_boarding: bool,
    /// False once its key has been invalidated, so that its answer is not kept.
    is_current: bool,
    room: Option<Arc<Room<T>>>,
}

impl<K, T> Flight<K, T> {
    fn outdate(&mut self) {
        (self.is_boarding, self.is_current) = (false, false);
    }
}

/// How many flights have been started, and those that have not ended.
type Table<K, T> = (u64, HashTable<Flight<K, T>>);
type Locked<'a, K, T> = MutexGuard<'a, Table<K, T>>;

#[repr(align(64))]
struct Shard<K, T>(Mutex<Table<K, T>>);

impl<K, T> Shard<K, T> {
    fn flight<R>(
        &self,
        ticket: &Ticket<T>,
        visit: impl FnOnce(&mut Flight<K, T>) -> R,
    ) -> Option<R> {
        self.0.lock().1.find_mut(ticket.hash, |it| it.number == ticket.number).map(visit)
    }

    /// Removes the flight that `ticket` leads, unless it has followers. Gives the lock, and the key
    /// unless that has been invalidated.
    #[inline(always)]
    fn remove_alone(&self, ticket: &Ticket<T>) -> Option<(Locked<'_, K, T>, Option<K>)> {
        let mut table = self.0.lock();
        let found =
            table.1.find_entry(ticket.hash, |it| it.number == ticket.number && it.aboard == 1);
        let (flight, _) = found.ok()?.remove();
        Some((table, flight.is_current.then_some(flight.key)))
    }
}

/// Flights whose followers each get a `T`.
pub(crate) struct Flights<K, T> {
    shards: Box<[Shard<K, T>]>,
    seed: RandomState,
}

impl<K, T> Flights<K, T> {
    #[inline]
    fn shard(&self, hash: u64) -> &Shard<K, T> {
        // The table uses both ends of the hash.
        &self.shards[(hash >> 32) as usize & (self.shards.len() - 1)]
    }

    #[inline(always)]
    pub(crate) fn resume(&self, ticket: Ticket<T>) -> Seat<'_, K, T> {
        Seat { shard: self.shard(ticket.hash), ticket }
    }

    /// Ends the flight that `ticket` leads, unless it has followers. The ticket is then void.
    #[inline(always)]
    pub(crate) fn land_alone(&self, ticket: &Ticket<T>) -> bool {
        self.shard(ticket.hash).remove_alone(ticket).is_some()
    }

    /// Lets nobody else join the flight of `ticket`.
    pub(crate) fn close(&self, ticket: &Ticket<T>) {
        self.shard(ticket.hash).flight(ticket, |flight| flight.is_boarding = false);
    }
}

impl<K: Key, T> Flights<K, T> {
    /// `shards` is a power of two.
    pub(crate) fn new(shards: usize) -> Self {
        let shards = (0..shards).map(|_| Shard(Mutex::default())).collect();
        Flights { shards, seed: RandomState::default() }
    }

    /// Joins the flight for `key`, or else starts one.
    #[inline(always)]
    pub(crate) fn join(&self, key: K) -> Seat<'_, K, T> {
        self.board(key, true).expect("it may follow")
    }

    /// Starts a flight for `key`, unless there is one.
    pub(crate) fn lead(&self, key: K) -> Option<Seat<'_, K, T>> {
        self.board(key, false)
    }

    #[inline(always)]
    fn board(&self, key: K, may_follow: bool) -> Option<Seat<'_, K, T>> {
        let hash = self.seed.hash_one(&key);
        let shard = self.shard(hash);
        let (started, flights) = &mut *shard.0.lock();
        if let Some(flight) = flights.find_mut(hash, |it| it.is_boarding && it.key == key) {
            return may_follow.then(|| {
                flight.aboard += 1;
                flight.highest = flight.highest.max(context::priority());
                let waiter = Some(Waiter::new(flight.room.get_or_insert_with(Room::new).clone()));
                Seat { shard, ticket: Ticket { hash, number: flight.number, waiter } }
            });
        }
        let number = NonZeroU64::MIN.saturating_add(*started);
        *started += 1;
        let flight = Flight {
            key,
            hash,
            number,
            aboard: 1,
            highest: Priority::Background,
            is_boarding: true,
            is_current: true,
            room: None,
        };
        flights.insert_unique(hash, flight, |it| it.hash);
        Some(Seat { shard, ticket: Ticket { hash, number, waiter: None } })
    }

    /// Outdates the flight for `key`, and runs `also` before any other can land.
    pub(crate) fn outdate(&self, key: &K, also: impl FnOnce()) {
        let hash = self.seed.hash_one(key);
        let flights = &mut self.shard(hash).0.lock().1;
        flights.iter_hash_mut(hash).filter(|it| it.key == *key).for_each(Flight::outdate);
        also();
    }

    /// The same for every key.
    pub(crate) fn outdate_all(&self, also: impl FnOnce()) {
        let mut shards = self.lock_all();
        shards.iter_mut().flat_map(|shard| shard.1.iter_mut()).for_each(Flight::outdate);
        also();
    }

    /// Runs `work` while no flight can begin or land.
    pub(crate) fn hold_all(&self, work: impl FnOnce()) {
        let _shards = self.lock_all();
        work();
    }

    fn lock_all(&self) -> Vec<Locked<'_, K, T>> {
        self.shards.iter().map(|shard| shard.0.lock()).collect()
    }
}
