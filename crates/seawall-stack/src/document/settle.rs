//! From what is written to what it means, which is the same in every format.

use std::borrow::Cow;
use std::rc::Rc;

use super::error::Mistake;
use super::place::Place;
use super::tree::{Entry, MERGE, Node, Value};

/// A tree without nulls, bare words, merge keys or duplicates, whose tables are sorted by key.
///
/// It is changed in place, as a second tree would double what a large document takes.
pub(super) fn settle(mut root: Node<'_>) -> Result<Node<'_>, Mistake> {
    if !root.is_table() && root.value != Value::Null {
        let problem = "the rules must be a table, with keys such as `client`";
        return Err(Mistake::at(&root.span, problem));
    }
    node(&mut root, Place::Root, false).map(|()| root)
}

fn node(written: &mut Node<'_>, place: Place, is_item: bool) -> Result<(), Mistake> {
    written.alias = None;
    match &mut written.value {
        Value::Null if is_item => {
            return Err(Mistake::at(&written.span, "is empty, so fill it in or remove it"));
        }
        Value::Null => written.value = Value::table(Vec::new()),
        Value::Table(entries) => table(Rc::make_mut(entries), place)?,
        Value::List(items) => {
            for (index, item) in Rc::make_mut(items).iter_mut().enumerate() {
                node(item, place, true).map_err(|it| it.in_item(index))?;
            }
        }
        Value::Bare(text) => written.value = bare(std::mem::take(text), place, is_item),
        _ => {}
    }
    if let (Place::Mode, Value::Bool(on)) = (place, &written.value) {
        written.value = Value::Text(if *on { "on" } else { "off" }.into());
    }
    Ok(())
}

/// A key such as `007` or `NO` is text, and so is a word in a list.
pub(super) fn bare(text: Cow<'_, str>, place: Place, is_item: bool) -> Value<'_> {
    let is = |word: &str| text.eq_ignore_ascii_case(word);
    if !is_item && (is("true") || is("false")) {
        Value::Bool(is("true"))
    } else if place == Place::Secret {
        Value::Text(text)
    } else if !is_item && ["yes", "on", "no", "off"].into_iter().any(is) {
        Value::Bool(is("yes") || is("on"))
    } else {
        Value::number(&text).unwrap_or(Value::Text(text))
    }
}

fn table(entries: &mut Vec<Entry<'_>>, place: Place) -> Result<(), Mistake> {
    merge(entries, place)?;
    // A name with nothing under it is listed. A field with nothing after it is left out.
    let keeps_empty = place.has_names() && place != Place::Names;
    entries.retain(|it| !place.ignores(&it.key) && (keeps_empty || it.node.value != Value::Null));
    entries.iter_mut().try_for_each(|entry| {
        node(&mut entry.node, place.of(&entry.key), false).map_err(|it| it.in_entry(entry))
    })
}

/// Sorts a table's entries, and trades its merge key for those of that key's that it lacks.
fn merge(entries: &mut Vec<Entry<'_>>, place: Place) -> Result<(), Mistake> {
    let order = |a: &Entry<'_>, b: &Entry<'_>| place.order(&a.key, &b.key);
    entries.sort_by(order);
    if let Some(pair) = entries.windows(2).find(|pair| order(&pair[0], &pair[1]).is_eq()) {
        let later = if pair[0].span.start > pair[1].span.start { &pair[0] } else { &pair[1] };
        return Err(Mistake::new("is written twice, so remove one").in_entry(later));
    }
    let Some(at) = entries.iter().position(Entry::is_merge) else { return Ok(()) };
    let key = entries.remove(at);
    let sources = match &key.node.value {
        Value::List(sources) => sources.as_slice(),
        _ => std::slice::from_ref(&key.node),
    };
    for source in sources {
        if !source.is_table() {
            let problem = format!("takes tables, as in `{MERGE}: *defaults`");
            return Err(Mistake::new(problem).in_entry(&key));
        }
        let mut theirs = source.entries().to_vec();
        merge(&mut theirs, place)?;
        entries.append(&mut theirs);
    }
    entries.sort_by(order);
    entries.dedup_by(|a, b| order(a, b).is_eq());
    Ok(())
}
