//! From bytes and text to [`Rules`].

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use seawall_core::settings::read::Field;

use super::error::{Mistake, RulesError};
use super::limits::{LARGEST, check_size};
use super::{Format, defaults, explain, settle, syntax};
use crate::Rules;

/// The text in `bytes`, which are UTF-8, or UTF-16 with a byte-order mark. The mark is dropped.
#[doc(hidden)]
pub fn decode(bytes: &[u8]) -> Result<String, RulesError> {
    check_size(bytes.len()).map_err(|mistake| RulesError::new(None, mistake))?;
    let (text, is_malformed) = match bytes {
        [0xFF, 0xFE, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => {
            (String::from_utf8_lossy(rest), str::from_utf8(rest).is_err())
        }
    };
    let malformed = is_malformed.then(|| text.find(char::REPLACEMENT_CHARACTER)).flatten();
    // UTF-16 without its mark is valid UTF-8, full of zeros.
    match malformed.or_else(|| text.find('\0')) {
        Some(at) => Err(RulesError::new(None, "this is not UTF-8, so save the rules as that")
            .at(&text, Some(at..at))),
        None => Ok(text.into_owned()),
    }
}

/// The text, with a replacement character for whatever is malformed, and whether anything is.
fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> (Cow<'_, str>, bool) {
    const LONE_SURROGATE: u16 = 0xD800;
    let (pairs, odd) = bytes.as_chunks();
    let units: Vec<u16> =
        pairs.iter().copied().map(unit).chain(odd.first().map(|_| LONE_SURROGATE)).collect();
    (String::from_utf16_lossy(&units).into(), String::from_utf16(&units).is_err())
}

/// Refuses a `text` that is blank, as a file or a source must not be. It would turn every limit
/// off, and is far more often an accident than a wish.
#[doc(hidden)]
pub fn require_content(text: &str) -> Result<&str, RulesError> {
    let problem = "the document is empty: to have every default, write a comment, or {} in JSON";
    let is_blank = text.trim_start_matches('\u{feff}').trim().is_empty();
    if is_blank { Err(RulesError::new(None, problem)) } else { Ok(text) }
}

impl Rules {
    /// Reads and checks the rules in `text`, which may be up to 8 MiB long.
    pub fn parse(text: &str, format: Format) -> Result<Rules, RulesError> {
        let read = || {
            let mut tree = settle::settle(syntax::parse(text, format)?)?;
            defaults::inherit(&mut tree)?;
            Ok::<_, Mistake>((<Rules as Field>::read(&tree)?, tree))
        };
        let (rules, tree) = read().map_err(|mistake| explain::mistake(mistake, text, format))?;
        rules.validate().map_err(|error| explain::invalid(error, text, &tree))?;
        Ok(rules)
    }

    /// Reads and checks the rules in the TOML `text`.
    pub fn from_toml(text: &str) -> Result<Rules, RulesError> {
        Rules::parse(text, Format::Toml)
    }

    /// Reads and checks the rules in the YAML `text`.
    pub fn from_yaml(text: &str) -> Result<Rules, RulesError> {
        Rules::parse(text, Format::Yaml)
    }

    /// Reads and checks the rules in the JSON `text`, which may have comments and trailing commas.
    pub fn from_json(text: &str) -> Result<Rules, RulesError> {
        Rules::parse(text, Format::Json)
    }

    /// Reads and checks the rules in the file at `path`: YAML or JSON if its name ends so, and
    /// otherwise TOML. The files that they name are relative to its folder. An empty file is refused.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Rules, RulesError> {
        let path = path.as_ref();
        let read = || {
            let mut bytes = Vec::new();
            File::open(path)
                .and_then(|file| file.take(LARGEST as u64 + 1).read_to_end(&mut bytes))
                .map_err(|error| RulesError::new(None, error))?;
            let format = Format::of_file(&path.to_string_lossy()).unwrap_or_default();
            Rules::parse(require_content(&decode(&bytes)?)?, format)
        };
        let mut rules = read().map_err(|error| error.in_file(path))?;
        rules.locate(path.parent().unwrap_or(path));
        Ok(rules)
    }
}
