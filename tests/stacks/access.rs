//! Access lists and bans over HTTP, on paused time.

use crate::quotas::{statuses, to};
use crate::support::*;

#[tokio::test(start_paused = true)]
async fn access_lists_deny_before_they_allow_and_fail_closed() {
    let layer = server(
        "access = { allow = ['10.0.0.0/8', '10.1.0.0/16', '2001:db8::/32'], deny = '10.9.0.0/16', \
         key = 'header:k', allow_keys = 'partner', deny_keys = 'stolen' }",
    );
    let requests = [
        from("10.200.0.1", "/", &[]),
        from("::ffff:10.0.0.1", "/", &[]),
        from("2001:db8::1", "/", &[]),
        to("/", &[("k", "partner")]),
        to("/", &[("x-forwarded-for", "10.0.0.1")]),
        from("10.9.0.1", "/", &[("k", "partner")]),
        from("10.0.0.1", "/", &[("k", "stolen")]),
        request("GET", &[("k", "partner")], Body::empty()),
    ];
    assert_eq!(statuses(&layer, requests).await, [200, 200, 200, 200, 403, 403, 403, 403]);
    let response = layer.layer(backend(|_, _| hang()).0).call(to("/", &[GRPC])).await.unwrap();
    assert!(
        response.headers()["grpc-status"] == "7"
            && !response.headers().contains_key("grpc-retry-pushback-ms")
    );
    assert!(!format!("{layer:?}").contains("partner"));
}

#[tokio::test(start_paused = true)]
async fn a_denied_key_cannot_hide_beside_another() {
    let layer = server("access = { key = 'header:k', deny_keys = 'stolen' }");
    let with = |first, second| to("/", &[("k", first), ("k", second)]);
    let requests = [with("stolen", "x"), with("", "stolen"), with("x", "x"), to("/", &[])];
    assert_eq!(statuses(&layer, requests).await, [403, 403, 200, 200]);
}

#[tokio::test(start_paused = true)]
async fn a_denied_key_is_known_however_it_is_spelt() {
    let denying =
        |key, value| server(&format!("access = {{ key = '{key}', deny_keys = '{value}' }}"));
    let cookies = ["user =7", "user= 7", "user=8; user =7", "username=7"];
    let cookies = cookies.map(|it| to("/", &[("cookie", it)]));
    assert_eq!(statuses(&denying("cookie:user", "7"), cookies).await, [403, 403, 403, 200]);
    let hosts = [to("/", &[("host", "a"), ("host", "b")]), to("/", &[("host", "a")])];
    assert_eq!(statuses(&denying("host", "b"), hosts).await, [403, 200]);
    let paths = ["/%7Eann", "/~ann", "/~bob"].map(|it| to(it, &[]));
    assert_eq!(statuses(&denying("path", "/%7Eann"), paths).await, [403, 403, 200]);
}

#[tokio::test(start_paused = true)]
async fn a_ban_holds_for_its_time_or_until_it_is_lifted() {
    let layer = server("access.key = 'cookie:user'");
    let requests = || {
        [
            to("/", &[("cookie", "user=7")]),
            from("2001:db8::2", "/", &[]),
            to("/", &[("cookie", "user=8")]),
        ]
    };
    layer.access().ban_key("7", secs(60)).unwrap();
    layer.access().ban_address("2001:db8::1".parse().unwrap(), secs(600));
    assert_eq!(statuses(&layer, requests()).await, [403, 403, 200]);
    sleep(secs(60)).await;
    assert_eq!(statuses(&layer, requests()).await, [200, 403, 200]);
    layer.access().ban_address("2001:db8::1".parse().unwrap(), secs(0));
    assert_eq!(statuses(&layer, requests()).await, [200, 200, 200]);
}

#[tokio::test(start_paused = true)]
async fn a_kept_access_list_follows_the_rules_and_still_steers_the_server() {
    let wall = wall("server.it.access.deny = '192.0.2.1'");
    let (layer, access) = (wall.server("it"), wall.server("it").access());
    let callers = || ["192.0.2.1", "192.0.2.2"].map(|peer| from(peer, "/", &[]));
    let first = access.settings();
    change(&wall, "server.it.access.deny = '192.0.2.2'");
    assert_ne!(access.settings(), first);
    assert_eq!(statuses(&layer, callers()).await, [200, 403]);
    access.update(first).unwrap();
    assert_eq!(statuses(&layer, callers()).await, [403, 200]);
}
