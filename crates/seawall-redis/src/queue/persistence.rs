//! Whether Redis keeps a write once it has acknowledged it.

use std::collections::HashMap;

use seawall_core::{BoxError, SettingError};

use crate::connection::Connection;

/// A setting of Redis's, what it must be in words, and the test for that.
type Need = (&'static str, &'static str, fn(&str) -> bool);

const NEEDS: [Need; 4] = [
    ("appendonly", "`yes`", |value| value == "yes"),
    ("appendfsync", "`always`", |value| value == "always"),
    ("no-appendfsync-on-rewrite", "`no`", |value| value == "no"),
    ("maxmemory-policy", "`noeviction` or `volatile-*`", |value| !value.starts_with("allkeys-")),
];

/// Fails unless every master has the settings that a queue needs.
pub(super) async fn check(connection: &Connection) -> Result<(), BoxError> {
    let names = NEEDS.map(|(name, ..)| name);
    let masters = match connection.ask_masters(redis::cmd("CONFIG").arg("GET").arg(&names)).await {
        Ok(masters) => masters,
        // Only an error that Redis itself gave has a code. Hosted ones often forbid `CONFIG`.
        Err(error) if error.code().is_some_and(|code| ["ERR", "NOPERM"].contains(&code)) => {
            let names = names.join("`, `");
            return Err(refusal(&format!("Redis does not show `{names}` ({error})")));
        }
        Err(error) => return Err(error.into()),
    };
    for (address, config) in masters {
        let faults = faults(&config);
        if !faults.is_empty() {
            return Err(refusal(&format!("on Redis at {address}, {}", faults.join("; "))));
        }
    }
    Ok(())
}

fn faults(config: &HashMap<String, String>) -> Vec<String> {
    let fault = |(name, needed, is_met): Need| match config.get(name) {
        Some(value) if is_met(value) => None,
        Some(value) => Some(format!("`{name}` is `{value}` and must be {needed}")),
        None => Some(format!("`{name}` is not shown and must be {needed}")),
    };
    NEEDS.into_iter().filter_map(fault).collect()
}

fn refusal(why: &str) -> BoxError {
    let problem = format!("is not set, and acknowledged writes could be lost: {why}");
    SettingError::new("trust_persistence", problem).into()
}
