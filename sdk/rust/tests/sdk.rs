//! The configuration and the fake host, as an extension's author uses them.

use std::collections::BTreeMap;

use serde::Deserialize;
use weir_sdk::*;

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
struct Config {
    users: BTreeMap<String, String>,
    ports: Vec<u16>,
    strict: Option<bool>,
    mode: Option<Mode>,
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Fast,
    Safe,
}

fn decode(config: &str) -> Result<Config> {
    InitRequest { config: config.into(), ..Default::default() }.decode_config()
}

#[test]
fn values_from_yaml_and_variables_fill_their_types() {
    let want = Config {
        users: [("pump".into(), "1234".into())].into(),
        ports: vec![1883],
        strict: Some(true),
        mode: Some(Mode::Safe),
    };
    let config = r#"{"users": {"pump": 1234}, "ports": "1883", "strict": "true", "mode": "safe"}"#;
    assert_eq!(decode(config).unwrap(), want);
    assert_eq!(decode("").unwrap(), Config::default());
}

#[test]
fn an_error_names_the_key_and_not_the_value() {
    for (config, want) in [
        (r#"{"users": "secret"}"#, "config.users: must be a map"),
        (r#"{"users": {"pump": ["secret"]}}"#, "config.users.pump: must be a string"),
        (r#"{"ports": [1, 70000]}"#, "config.ports[1]: must be u16"),
        (r#"{"mode": "secret"}"#, "config.mode: must be one of: fast, safe"),
        (r#"{"user": 1}"#, r#"config: unknown key "user"; the keys here are: users, ports, strict, mode"#),
    ] {
        assert_eq!(decode(config).unwrap_err().to_string(), want);
    }
}

fn put(space: Space, key: &str, ttl_ms: u64) {
    let entry = Some(Entry { key: key.into(), value: vec![1] });
    host::put(&PutRequest { space, entry, ttl_ms }).unwrap();
}

#[test]
fn the_fake_cache_forgets_by_the_fake_clock() {
    let cached = || host::get(&GetRequest { space: Space::Cache, key: "a".into() }).unwrap().entry.is_some();
    put(Space::Cache, "a", 10);
    assert!(cached());
    testing::with_host(|host| host.now_unix_ms = 10);
    assert!(!cached());
}

#[test]
fn the_fake_space_lists_in_pages() {
    for key in ["a1", "a2", "a3", "a4", "b"] {
        put(Space::Replicated, key, 0);
    }
    host::delete(&DeleteRequest { space: Space::Replicated, key: "a2".into() }).unwrap();
    for (after, key, more) in [("a1", "a3", true), ("a3", "a4", false)] {
        let page = host::list(&ListRequest { prefix: "a".into(), after: after.into(), limit: 1 }).unwrap();
        assert_eq!((page.entries[0].key.as_str(), page.more), (key, more));
    }
}

#[test]
fn the_fake_host_records_the_log_and_refuses_unmocked_http() {
    host::warn("hot");
    assert_eq!(testing::with_host(|host| (host.log[0].level, host.log[0].message.clone())), (4, "hot".into()));
    assert!(host::http(&HttpRequest::default()).is_err());
}
