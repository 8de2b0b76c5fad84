//! What an access list passes on to its next settings.

use std::net::IpAddr;

use seawall_core::key::{KeyText, Keys};

use super::*;

/// Caller `n` has the address 10.0.0.`n`, and `n` as the value of every key.
#[derive(Clone)]
struct Numbered;

impl Keys<u8> for Numbered {
    fn write_key(&self, caller: &u8, by: &KeyBy, _: Option<&str>, text: &mut KeyText) -> bool {
        (|&caller: &u8| Some(caller)).write_key(caller, by, None, text)
    }

    fn address(&self, caller: &u8) -> Option<IpAddr> {
        Some(address(*caller))
    }
}

fn address(caller: u8) -> IpAddr {
    [10, 0, 0, caller].into()
}

fn by(key: &str) -> AccessSettings {
    AccessSettings::default().key(KeyBy::Custom(key.into()))
}

fn denied(access: &AccessList<Numbered>) -> Vec<u8> {
    (1..=4).filter(|&caller| !admits(access, caller)).collect()
}

#[tokio::test(start_paused = true)]
async fn an_edition_follows_updates_until_the_next_and_shares_bans_and_counters_after_that() {
    let resource = Resource::from("test");
    let kept = AccessList::new(&resource, by("user"), Numbered).unwrap();
    let after = |list: &AccessList<_>, it| list.next_edition(it).unwrap().with_keys(Numbered);
    let old = after(&kept, by("user"));
    kept.update(by("user").deny_keys(vec!["1".into()])).unwrap();
    assert_eq!(old.next_edition(by("user").max_bans(0)).unwrap_err().field(), "max_bans");
    let new = after(&old, by("user"));
    assert_eq!([&old, &new, &kept].map(denied), [vec![1], vec![], vec![]]);
    kept.update(by("user").deny_keys(vec!["4".into()])).unwrap();
    old.ban_key("2", secs(9)).unwrap();
    let observing = after(&new, by("user").observe_only(true));
    new.ban_address(address(3), secs(9));
    assert_eq!([&old, &new, &observing].map(denied), [vec![1, 2, 3], vec![2, 3, 4], vec![]]);
    let counts = [Event::Rejected, Event::WouldReject];
    assert_eq!(counts.map(|event| resource.snapshot().count("access", event)), [7, 2]);
}

#[tokio::test(start_paused = true)]
async fn lifting_a_ban_that_there_never_was_ends_no_other() {
    let access = AccessList::new("test", by("user").max_bans(1), Numbered).unwrap();
    access.ban_key("1", secs(9)).unwrap();
    access.ban_address(address(2), secs(9));
    access.ban_key("3", secs(0)).unwrap();
    access.ban_address(address(3), secs(0));
    assert_eq!(denied(&access), [1, 2]);
}

#[tokio::test(start_paused = true)]
async fn another_key_ends_the_bans_of_keys_but_not_of_addresses() {
    let access = AccessList::new("test", by("user"), Numbered).unwrap();
    access.ban_key("1", secs(9)).unwrap();
    access.ban_address(address(2), secs(9));
    access.update(by("team")).unwrap();
    access.ban_key("3", secs(9)).unwrap();
    assert_eq!(denied(&access), [2, 3]);
    for key in ["user", "team"] {
        access.update(by(key)).unwrap();
        assert_eq!(denied(&access), [2]);
    }
}
