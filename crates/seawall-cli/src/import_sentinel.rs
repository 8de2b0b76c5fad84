//! `seawall import-sentinel`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use seawall_core::key::KeyBy;
use seawall_sentinel::{Kind, LARGEST_FILE, Options, RuleFile, import};
use seawall_stack::Format;

use crate::Failure;

/// Turns Sentinel's rules into Seawall's, and reports what has no exact equivalent
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// One application's flow, degrade, system, parameter and authority rules, as JSON
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The server that gets the routes and the system rules
    #[arg(long, value_name = "NAME", default_value_t = Options::default().server, value_parser = name)]
    server: String,
    /// Where a request has its caller's name, such as header:x-app or ip
    #[arg(long, value_name = "KEY", default_value_t = Options::default().caller_key, value_parser = key)]
    caller_key: KeyBy,
    /// The kind of all the rules: flow, degrade, system, param or authority
    #[arg(long)]
    kind: Option<Kind>,
    /// toml, yaml or json
    #[arg(long, default_value = "toml", value_parser = format)]
    format: Format,
}

fn name(text: &str) -> Result<String, &'static str> {
    let is_name = !text.trim().is_empty() && !text.ends_with('*');
    is_name.then(|| text.into()).ok_or("must be one server's name")
}

fn key(text: &str) -> Result<KeyBy, &'static str> {
    KeyBy::named(text).ok_or("must be a key, such as header:x-app, ip or custom:origin")
}

fn format(text: &str) -> Result<Format, &'static str> {
    Format::named(text).ok_or("must be toml, yaml or json")
}

fn read(path: &Path) -> Result<RuleFile, Failure> {
    let (name, mut bytes) = (path.display().to_string(), Vec::new());
    File::open(path)
        .and_then(|file| file.take(LARGEST_FILE as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("{name}: {error}"))?;
    Ok(RuleFile::read(&name, &bytes)?)
}

pub(crate) fn run(arguments: Arguments, out: &mut dyn Write) -> Result<(), Failure> {
    let Arguments { files, server, caller_key, kind, format } = arguments;
    let files = files.iter().map(|path| read(path)).collect::<Result<Vec<_>, _>>()?;
    let imported = import(&files, &Options { server, caller_key, kind });
    let text =
        imported.to_text(format).map_err(|error| format!("the result would not load: {error}"))?;
    out.write_all(text.as_bytes())?;
    out.flush()?;
    io::stderr().write_all(format!("{}\n", imported.report).as_bytes())?;
    match imported.report.lost_access_rules() {
        0 => Ok(()),
        _ => Err("these rules let in callers whom Sentinel's may have kept out".into()),
    }
}
