//! `index.html`: the results as JSON, with the script in `page/` that shows them. Its types are there too.

use std::io::Write;

use anyhow::Result;
use indexmap::IndexSet;
use serde::Serialize;
use serde_json::{Value, json};

use super::diagnostic::{gist, listed_mismatches, notes};
use super::overview::{COMPILED, DORMANT, Overview};
use super::{inert_lines, litmus, stack, unchecked};
use crate::judge::Mismatch;
use crate::plan::Place;
use crate::results::{Record, Status, Unchecked};

/// Failures past this much distinct text give their first line and command. The journal has the rest.
const EVIDENCE_BYTES: usize = 32 << 20;

/// Each distinct text is in the page once.
#[derive(Default)]
struct Texts {
    texts: IndexSet<String>,
    bytes: usize,
}

impl Texts {
    fn add(&mut self, text: &str) -> usize {
        self.texts.get_index_of(text).unwrap_or_else(|| {
            self.bytes += text.len();
            self.texts.insert_full(text.to_owned()).0
        })
    }

    /// The page parses it only when it is shown.
    fn add_json(&mut self, value: &Value) -> usize {
        self.add(&value.to_string())
    }
}

/// The id, status and milliseconds, then the texts of the gist, the rerun command and the evidence.
type Row = (String, Status, u64, usize, Vec<usize>, Option<usize>);

#[derive(Serialize)]
struct Group {
    label: String,
    kind: String,
    extent: String,
    rows: Vec<Row>,
}

/// What grows with the run is typed, since a `Value` takes several times the memory.
#[derive(Serialize)]
struct Page {
    #[serde(flatten)]
    heading: Value,
    sections: [(&'static str, Vec<Group>); 7],
    texts: Vec<String>,
}

pub(super) fn write(overview: &Overview, out: &mut dyn Write) -> Result<()> {
    let mut texts = Texts::default();
    let mut group = |label: &str, kind: &str, extent: &str, members: &[usize]| {
        // Even past the limit, a group's first failure has its evidence.
        let rows = members.iter().enumerate().map(|(n, &index)| {
            let room = if n == 0 { EVIDENCE_BYTES + EVIDENCE_BYTES / 2 } else { EVIDENCE_BYTES };
            row(overview.records[index], room, &mut texts)
        });
        Group { label: inert_lines(label), kind: kind.into(), extent: extent.into(), rows: rows.collect() }
    };
    let unexpected: Vec<_> =
        overview.unexpected.iter().map(|it| group(&it.shared, &it.kind, &it.extent, &it.members)).collect();
    let mut plain = |label: &str, members: &[usize]| group(label, "", &members.len().to_string(), members);
    let [mut known, skips] = [&overview.known, &overview.skips]
        .map(|reasons| reasons.iter().map(|(reason, members)| plain(reason, members)).collect::<Vec<_>>());
    known.push(plain(DORMANT, &overview.dormant));
    let weak = vec![plain("passed, but the twin never fired", &overview.weak_passes)];
    let partial = vec![plain("passed, but some values have no single correct value", &overview.partial_passes)];
    let (litmus, others): (Vec<_>, Vec<_>) =
        overview.passes.iter().partition(|&&index| overview.records[index].outcome.litmus.is_some());
    let passes = vec![plain("litmus tests whose twin fired", &litmus), plain("passed", &others)];
    let compiled = vec![plain(COMPILED, &overview.compiled)];

    let sections = [
        ("Unexpected", unexpected),
        ("Known failures", known),
        ("Skips", skips),
        ("Weak evidence", weak),
        (unchecked::TITLE, partial),
        ("Passes", passes),
        ("Compiled", compiled),
    ];
    let facts: Vec<_> = overview.facts().into_iter().map(|(name, value)| (name, inert_lines(&value))).collect();
    let heading = json!({
        "headline": overview.headline(),
        "green": overview.is_green(),
        "facts": facts,
        "counts": overview.counts.iter().collect::<Vec<_>>(),
        "problems": overview.problems.iter().map(|problem| inert_lines(problem)).collect::<Vec<_>>(),
    });
    let page = Page { heading, sections, texts: texts.texts.into_iter().map(|text| inert_lines(&text)).collect() };

    Ok(write!(
        out,
        include_str!("page/page.html"),
        style = include_str!("page/page.css"),
        script = include_str!("page/page.js"),
        // Only `<` can end a script element, and JSON has it only in strings.
        data = serde_json::to_string(&page)?.replace('<', "\\u003c"),
    )?)
}

fn row(record: &Record, room: usize, texts: &mut Texts) -> Row {
    let has_evidence = record.unexpected
        || record.outcome.litmus.is_some()
        || Unchecked::in_record(record).is_some()
        || !matches!(record.status, Status::Pass | Status::Compiled | Status::Skip);
    let evidence = (has_evidence && texts.bytes < room).then(|| {
        let evidence = evidence(record, texts);
        texts.add_json(&evidence)
    });
    // Commands differ in little but the id, so what is around it is shared.
    let rerun: Vec<_> = record.rerun.split(&record.id).map(|part| texts.add(part)).collect();
    let (ms, gist) = (record.outcome.ms.round() as u64, texts.add(&gist(record)));
    (inert_lines(&record.id), record.status, ms, gist, rerun, evidence)
}

fn evidence(record: &Record, texts: &mut Texts) -> Value {
    let outcome = &record.outcome;
    let sources: Vec<_> = outcome.source.iter().map(|(file, text)| [texts.add(file), texts.add(text)]).collect();
    let mut notes: Vec<_> =
        outcome.litmus.iter().flat_map(|it| litmus::facts(outcome.status, it)).chain(notes(record)).collect();
    notes.extend(outcome.description().map(|(label, text)| (label, text.to_owned())));
    notes.extend(outcome.phase.map(|phase| ("phase", phase.activity().to_owned())));
    notes.extend(outcome.signal.clone().map(|signal| ("signal", signal)));
    let mismatches = listed_mismatches(outcome);
    notes.retain(|(_, text)| !text.is_empty());
    json!({
        "message": texts.add(if mismatches.is_empty() { &outcome.message } else { "" }),
        "place": outcome.place.as_ref().map(|at| texts.add(&place(at))),
        "mismatches": mismatches.iter().map(|it| mismatch(it, texts)).collect::<Vec<_>>(),
        "histogram": outcome.litmus.as_deref().into_iter().flat_map(litmus::outcomes).collect::<Vec<_>>(),
        "notes": notes.iter().map(|(label, text)| (label, texts.add(text))).collect::<Vec<_>>(),
        "output": texts.add(&outcome.output),
        "stack": texts.add(&stack::text(&outcome.stack)),
        "sources": sources,
    })
}

fn mismatch(mismatch: &Mismatch, texts: &mut Texts) -> Value {
    // As text, since JavaScript would round a 64-bit integer.
    let words = |value: &Value| value.as_str().map_or_else(|| value.to_string(), inert_lines);
    let picture = mismatch.picture.as_ref().map(|picture| {
        let rows =
            picture.rows.iter().map(|row| row.iter().map(|it| (&it.want, &it.got, it.wrong)).collect::<Vec<_>>());
        texts.add_json(&json!({ "x": picture.x, "y": picture.y, "rows": rows.collect::<Vec<_>>() }))
    });
    json!({
        "path": inert_lines(&mismatch.path),
        "want": words(&mismatch.want),
        "got": words(&mismatch.got),
        "wrong": format!("{} of {}", mismatch.count, mismatch.of),
        "place": mismatch.place.as_ref().map(|at| texts.add(&place(at))),
        "picture": picture,
    })
}

fn place(place: &Place) -> String {
    format!("{place}\n{}", place.quote.trim())
}
