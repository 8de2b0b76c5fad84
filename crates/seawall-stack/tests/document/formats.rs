use seawall_stack::document::decode;
use seawall_stack::{Format, Rules};

use crate::{FORMATS, error, toml};

const TOML: &str = r#"[server.shop]
rate_limit = [{ rate = "100/s", burst = 20, key = "ip" }]
fallback.body = """
Back
soon
"""

[client.stock]
retry = false
breaker.open_for = "5s"

[switch.ads]
mode = "off"
until = 2030-11-11T02:00:00+08:00
"#;

const YAML: &str = "server:
  shop:
    rate_limit:
    - rate: 100/s
      burst: 20
      key: ip
    fallback:
      body: |
        Back
        soon
client:
  stock:
    retry: off
    breaker: { open_for: 5s }
switch:
  ads:
    mode: off
    until: 2030-11-11T02:00:00+08:00
";

const JSON: &str = r#"{
  "$schema": "rules.schema.json",
  "server": { "shop": {
    "rate_limit": [{ "rate": "100/s", "burst": 20.0, "key": "ip" },], // Agreed with sales.
    "fallback": { "body": "Back\nsoon\n" }
  } },
  /* Never twice. */
  "client": { "stock": { "retry": false, "breaker": { "open_for": "5s" }, "hedge": null } },
  "switch": { "ads": { "mode": "off", "until": "2030-11-11T02:00:00+08:00" } },
}
"#;

#[test]
fn every_format_means_the_same_however_it_is_saved() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("rules", TOML), ("rules.YML", YAML), ("rules.json", JSON)] {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let little = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.into(), marked.clone().into_bytes(), little, big] {
            let path = folder.path().join(name);
            std::fs::write(&path, bytes).unwrap();
            assert_eq!(Rules::from_file(&path).unwrap(), toml(TOML), "{name}");
        }
        let format = Format::of_file(name).unwrap_or_default();
        assert_eq!(Rules::parse(&marked, format).unwrap(), toml(TOML), "{name}");
    }
}

#[test]
fn other_encodings_are_refused_at_their_line() {
    let error = decode(b"# ok\n# caf\xe9\n").unwrap_err();
    assert_eq!((error.line(), error.column()), (Some(2), Some(6)));
    assert!(decode(b"a\0=\0").unwrap_err().to_string().contains("UTF-8"));
}

#[test]
fn an_empty_document_has_the_defaults() {
    for format in FORMATS {
        assert_eq!(Rules::parse("\n", format).unwrap(), Rules::default());
    }
}

#[test]
fn yaml_is_read_as_people_mean_it() {
    for (yaml, same) in [
        (
            "client: { a: { critical: yes, retry: No } }",
            "client.a = { critical = true, retry = false }",
        ),
        (
            "switch: { a: { mode: ON }, b: { mode: false } }",
            "switch = { a.mode = 'on', b.mode = 'off' }",
        ),
        (
            "client:\n  404:\n  null:\n  b:\n    retry:\nserver:\n",
            "client = { 404 = {}, null = {}, b = {} }",
        ),
        (
            "---\nclient: { a: { bulkhead: { limit: 1_000 } } }\n---\n",
            "client.a.bulkhead.limit = 1000",
        ),
        ("client: { a: { switch: !!str 12 } }", "client.a.switch = '12'"),
        (
            "server: { a: { access: { key: 'header:c', allow_keys: [007, on, 1e3], deny_keys: NO } } }",
            "server.a.access = { key = 'header:c', allow_keys = ['007', 'on', '1e3'], deny_keys = 'NO' }",
        ),
        (
            "x-a: &a { retry: false, hedge: true }\nx-b: &b { retry: true, critical: true }\n\
             client: { a: *a, b: { <<: [*a, *b], hedge: false } }",
            "client.a = { retry = false, hedge = true }\nclient.b = { retry = false, critical = true }",
        ),
    ] {
        assert_eq!(Rules::from_yaml(yaml).unwrap(), toml(same), "{yaml}");
    }
}

#[test]
fn a_key_that_is_written_twice_is_an_error() {
    for (format, text) in [
        (Format::Toml, "[client.a.retry]\nmax_backoff = '1s'\nMax-Backoff = '2s'"),
        (Format::Yaml, "client:\n  a: {}\n  a: {}"),
        (Format::Json, "{\n\"client\": {},\n\"Client\": {}}"),
    ] {
        let error = error(text, format);
        assert!(error.starts_with("line 3, ") && error.contains("twice"), "{error}");
    }
    assert_eq!(toml("client.a-b = {}\nclient.A_b = {}").client.len(), 2);
}

#[test]
fn malformed_text_is_refused_in_every_encoding() {
    let lone_surrogate = b"\xFF\xFE#\0\0\xD8";
    let half_a_unit = b"\xFE\xFF\0#\0";
    for bytes in [&b"# \xE9"[..], b"\xEF\xBB\xBF# \xE9", lone_surrogate, half_a_unit] {
        let error = decode(bytes).unwrap_err().to_string();
        assert!(error.contains("not UTF-8"), "{bytes:?}: {error}");
    }
}
