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
use crate::results::text::counted;
use crate::results::{Bug, Outcome, Record, Status, Unchecked};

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

/// The id, status and milliseconds, then the texts of the gist, the rerun command, the evidence, and what else the
/// filter searches.
type Row = (String, Status, u64, usize, Vec<usize>, Option<usize>, Vec<usize>);

#[derive(Default, Serialize)]
struct Group {
    label: String,
    kind: String,
    extent: String,
    blame: String,
    clue: Option<String>,
    bug: Option<Value>,
    rows: Vec<Row>,
}

/// What grows with the run is typed, since a `Value` takes several times the memory.
#[derive(Serialize)]
struct Page {
    #[serde(flatten)]
    heading: Value,
    sections: [(&'static str, Vec<Group>); 8],
    texts: Vec<String>,
}

pub(super) fn write(overview: &Overview, out: &mut dyn Write) -> Result<()> {
    let mut texts = Texts::default();
    let mut rows = |members: &[usize], bug: Option<&Bug>| {
        // Even past the limit, a group's first failure has its evidence.
        let rows = members.iter().enumerate().map(|(n, &index)| {
            let room = if n == 0 { EVIDENCE_BYTES + EVIDENCE_BYTES / 2 } else { EVIDENCE_BYTES };
            row(overview.records[index], bug, room, &mut texts)
        });
        Vec::from_iter(rows)
    };
    let bugs = overview.bugs.iter().map(|(bug, members)| Group {
        label: inert_lines(&bug.title),
        kind: overview.records[members[0]].outcome.status.to_string(),
        extent: counted(members.len(), "variant") + if bug.known { ", known" } else { "" },
        blame: bug.blame.to_string(),
        clue: bug.output.as_deref().map(inert_lines),
        bug: Some(json!({
            "folder": inert_lines(&bug.folder),
            "confidence": bug.confidence_counts(),
            "baseline": inert_lines(&bug.baseline),
        })),
        rows: rows(members, Some(bug)),
    });
    let bugs = Vec::from_iter(bugs);
    let unexpected = overview.unexpected.iter().map(|group| Group {
        label: inert_lines(&group.shared),
        kind: group.kind.clone(),
        extent: inert_lines(&group.extent),
        blame: group.blame.clone(),
        clue: group.clue.as_deref().map(inert_lines),
        bug: None,
        rows: rows(&group.members, None),
    });
    let unexpected = Vec::from_iter(unexpected);
    let mut plain = |label: &str, members: &[usize]| Group {
        label: inert_lines(label),
        extent: members.len().to_string(),
        rows: rows(members, None),
        ..Group::default()
    };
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
        ("Bugs", bugs),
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

fn row(record: &Record, bug: Option<&Bug>, room: usize, texts: &mut Texts) -> Row {
    let has_evidence = record.unexpected
        || record.outcome.litmus.is_some()
        || Unchecked::in_record(record).is_some()
        || !matches!(record.status, Status::Pass | Status::Compiled | Status::Skip);
    let evidence = (has_evidence && texts.bytes < room).then(|| {
        let evidence = evidence(record, bug, texts);
        texts.add_json(&evidence)
    });
    // Commands differ in little but the id, so what is around it is shared.
    let rerun: Vec<_> = record.rerun.split(&record.id).map(|part| texts.add(part)).collect();
    let (ms, gist) = (record.outcome.ms.round() as u64, texts.add(&gist(record)));
    let Outcome { blame, blame_reason, output, .. } = &record.outcome;
    let blame = blame.filter(|_| record.unexpected).or(bug.map(|bug| bug.blame)).map(|blame| format!("blame={blame}"));
    let long = [Some(blame_reason), Some(output), record.known.as_ref()].into_iter().flatten();
    let searched = blame.iter().chain(long.filter(|text| evidence.is_some() && !text.is_empty()));
    let searched = searched.map(|text| texts.add(text)).collect();
    (inert_lines(&record.id), record.status, ms, gist, rerun, evidence, searched)
}

fn evidence(record: &Record, bug: Option<&Bug>, texts: &mut Texts) -> Value {
    let outcome = &record.outcome;
    let numbers = |index| json!(outcome.source_lines.get(index).map_or(&[][..], Vec::as_slice));
    let source = |(index, (file, text)): (usize, &(String, String))| {
        [texts.add(file), texts.add(text), texts.add_json(&numbers(index))]
    };
    let sources: Vec<_> = outcome.source.iter().enumerate().map(source).collect();
    let mut notes: Vec<_> =
        outcome.litmus.iter().flat_map(|it| litmus::facts(outcome.status, it)).chain(notes(record)).collect();
    notes.extend(outcome.description().map(|(label, text)| (label, text.to_owned())));
    notes.extend(outcome.phase.map(|phase| ("phase", phase.activity().to_owned())));
    notes.extend(outcome.signal.clone().map(|signal| ("signal", signal)));
    notes.extend(bug.and_then(|bug| bug.confidence.get(&record.id)).map(|it| ("of this bug", it.name().to_owned())));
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
