//! Where a call's priority comes from, and where it goes.

use seawall::{Priority, context};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_priority_comes_from_a_route_a_function_or_a_trusted_peer_and_is_passed_on() {
    let rules = "[server.it.priority]\nbackground = '/shop/*'\ncritical = '/shop/pay'\ntrusted_peers = '10.0.0.0/8'";
    let (mut downstream, log, _) = client("", |_, _| async { status(200) });
    let (proxy, _) = backend({
        let downstream = downstream.clone();
        move |_, request| {
            let call = downstream.clone().call(request);
            async { call.await.and(status(200)) }
        }
    });
    let by_function = |head: seawall::http::Head<'_>| head.uri.query().map(|_| Priority::Sheddable);
    let mut service = wall(rules).server("it").prioritize(by_function).layer(proxy);
    for (path, peer, claim) in [
        ("/shop/list", "192.0.2.1", "critical"),
        ("/shop/pay", "192.0.2.1", ""),
        ("/shop/pay?preview", "192.0.2.1", ""),
        ("/", "192.0.2.1", "critical"),
        ("/", "10.0.0.1", "Critical"),
        ("/", "10.0.0.1", "probe"),
    ] {
        service.call(from(peer, path, &[("x-request-priority", claim)])).await.unwrap();
    }
    downstream.call(plain_get()).await.unwrap();
    assert_eq!(
        log.values("x-request-priority"),
        ["background", "critical", "sheddable", "", "critical", "", ""]
    );
    assert_eq!(context::priority(), Priority::Normal);
}

#[tokio::test(start_paused = true)]
async fn a_path_that_may_lead_elsewhere_gains_no_priority() {
    let rules = "[server.it.priority]\nbackground = '/reports/*'\ncritical = '/pay/*'";
    let (inner, _) =
        backend(|_, _| async { reply(200, &[], format!("{:?}", context::priority()).into()) });
    let mut service = wall(rules).server("it").layer(inner);
    for (path, priority) in [
        ("/grpc.health.v1.Health/Check", "Probe"),
        ("/grpc.health.v1.Health/../search", "Normal"),
        ("/grpc.health.v1.Health/%2e%2E/search", "Normal"),
        ("/grpc.health.v1.Health/..%2fsearch", "Normal"),
        ("/grpc.health.v1.Health/..\\search", "Normal"),
        ("/grpc.health.v1.Health/../reports/1", "Background"),
        ("/pay/a%20b.pdf", "Critical"),
        ("/pay/../search", "Normal"),
        ("//reports/1", "Background"),
        ("/reports/../pay/1", "Background"),
        ("//pay/1", "Normal"),
    ] {
        let response = service.call(get_path(path)).await.unwrap();
        assert_eq!(read(response).await.unwrap(), priority, "{path}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_deadline_and_a_priority_hold_together_in_either_order() {
    let look = || async { (context::time_left(), context::priority()) };
    let expected = (Some(secs(1)), Priority::Critical);
    assert_eq!(
        context::within(secs(1), context::with_priority(Priority::Critical, look())).await,
        expected
    );
    assert_eq!(
        context::with_priority(Priority::Critical, context::within(secs(1), look())).await,
        expected
    );
}
