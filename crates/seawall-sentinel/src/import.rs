//! From files to rules and a report.

use seawall_core::key::KeyBy;
use seawall_stack::{Format, Rules, RulesError};
use serde_json::Value;

use crate::draft::Draft;
use crate::fields::{Fields, Read};
use crate::overlap::overlaps;
use crate::report::{Notes, quoted};
use crate::{Entry, Kind, Note, Report, RuleFile};

/// Leaves the rest of a document's size to the rules.
const MOST_COMMENT_BYTES: usize = 1 << 20;

/// The choices that Sentinel's rules leave open.
#[derive(Clone, Debug)]
pub struct Options {
    /// The server that gets the routes and the system rules. The default is `app`.
    pub server: String,
    /// Where a request has its caller's name. The default is `custom:origin`.
    pub caller_key: KeyBy,
    /// The kind of all the rules. By default, each one's fields and its file's name tell.
    pub kind: Option<Kind>,
}

impl Default for Options {
    fn default() -> Options {
        Options { server: "app".into(), caller_key: KeyBy::Custom("origin".into()), kind: None }
    }
}

/// Seawall's rules, and how they differ from Sentinel's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Imported {
    /// The rules.
    pub rules: Rules,
    /// What became of each of Sentinel's.
    pub report: Report,
}

impl Imported {
    /// The rules as a document, under the report as comments if `format` has any. It fails if
    /// Seawall could not read that, such as for its size.
    pub fn to_text(&self, format: Format) -> Result<String, RulesError> {
        let mut text = String::new();
        if format != Format::Json {
            text = format!("# {}\n", self.report.summary());
            for entry in self.report.entries.iter().filter(|entry| !entry.is_exact()) {
                let comment = format!("# {}\n", entry.to_string().replace('\n', "\n# "));
                if text.len() + comment.len() > MOST_COMMENT_BYTES {
                    text += "# The rest of the report is too long for this file.\n";
                    break;
                }
                text += &comment;
            }
            text += "\n";
        }
        text += &self.rules.to_text(format);
        Rules::parse(&text, format).map(|_| text)
    }
}

/// Imports the rules of `files`, which belong to one application.
pub fn import(files: &[RuleFile], options: &Options) -> Imported {
    let mut draft = Draft::default();
    let (mut entries, mut waiting) = (Vec::new(), Vec::new());
    for file in files {
        let of_file = Kind::of_file(&file.name);
        for (number, rule) in (1..).zip(&file.rules) {
            let (file, notes) = (file.name.clone(), Vec::new());
            let mut entry = Entry { file, number, kind: options.kind, resource: None, notes };
            match survey(rule, of_file, &mut entry, &mut draft) {
                Ok((kind, fields)) => waiting.push((kind, entries.len(), fields)),
                Err(why) => {
                    // A broken rule among access rules is most likely one of them.
                    entry.kind = entry.kind.or(of_file.filter(|it| *it == Kind::Authority));
                    entry.notes.push(Note::LeftOut(why));
                }
            }
            entries.push(entry);
        }
    }
    // Authority rules go first, so that nothing else takes a place's one access list.
    waiting.sort_by_key(|(kind, ..)| *kind != Kind::Authority);
    for (kind, index, mut fields) in waiting {
        let (entry, mut notes) = (&mut entries[index], Notes::default());
        let added = draft.add((kind, entry.resource.as_deref()), &mut fields, options, &mut notes);
        for name in fields.unread() {
            notes.differs(format!("{} is no field of such a rule, and is ignored", quoted(name)));
        }
        entry.notes = added.map_or_else(|why| vec![Note::LeftOut(why)], |()| notes.0);
    }
    let overlaps = overlaps(&draft.routes());
    for entry in entries.iter_mut().filter(|entry| entry.is_imported()) {
        let covered = entry.resource.as_deref().and_then(|resource| overlaps.get(resource));
        let note = |it: &&str| Note::Differs(format!("it also covers requests to {}", quoted(it)));
        entry.notes.extend(covered.map(note));
    }
    Imported { rules: draft.finish(options), report: Report { entries } }
}

/// Finds out what `rule` is, and for which resource.
fn survey<'a>(
    rule: &'a Value,
    of_file: Option<Kind>,
    entry: &mut Entry,
    draft: &mut Draft,
) -> Read<(Kind, Fields<'a>)> {
    let mut fields = Fields::of(rule)?;
    let kind = entry.kind.map_or_else(|| Kind::of_rule(&fields, of_file), Ok);
    entry.kind = kind.clone().ok().or(Kind::may_be_access(&fields).then_some(Kind::Authority));
    entry.resource = fields.text("resource")?;
    if let (Ok(Kind::Flow), Some(resource)) = (&kind, &entry.resource)
        && let Ok(Some(caller)) = fields.clone().caller()
    {
        draft.expect_caller(resource, caller);
    }
    Ok((kind?, fields))
}
