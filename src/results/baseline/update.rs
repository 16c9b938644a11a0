//! Rewrites the baseline's files to expect what a run found, changing as few lines as it can.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, ensure};

use super::fields::{Checks, Fields};
use super::file::{BYTE_ORDER_MARK, File, spelled};
use super::{Baseline, Entry, Expect, Findings, Index, Outcome, Source, Sources};
use crate::os::user_file;
use crate::results::text::inert_line;

/// From a file's position and a line's number to the lines that replace it.
type Edits = HashMap<(usize, usize), Vec<String>>;

impl Sources {
    /// Fails now if an update would fail after a night's run.
    pub fn check_writable(&self) -> Result<()> {
        let is_on_disk = self.files.last().is_some_and(|source| source.path().is_some());
        ensure!(
            is_on_disk,
            "--update-baseline needs --baseline FILE, or a file in runner.toml; a built-in one is never changed"
        );
        for path in self.files.iter().filter_map(Source::path) {
            user_file::check_replaceable(path).with_context(|| format!("cannot update {}", path.display()))?;
        }
        Ok(())
    }
}

impl Baseline {
    /// Only for a run that reached its end. Returns a sentence about each file, and about what was left out.
    pub fn update(&mut self, findings: &Findings) -> Result<Vec<String>> {
        // Shards that share a file take turns, and each starts from what the one before wrote.
        let last = self.sources.files.last().and_then(Source::path).context("a built-in baseline cannot be updated")?;
        let _lock = user_file::lock_folder(last).context("cannot update the baseline")?;
        let before = self.read_files()?;
        self.adopt(before.clone())?;

        let surprises = findings.surprises.iter().filter(|(id, outcome)| self.judge_by_id(id, outcome).unexpected);
        let (recordable, broken): (Vec<_>, Vec<_>) =
            surprises.partition(|(id, outcome)| Expect::of(outcome).is_some() && !id.contains(['\n', '\r']));
        let edits = self.edit_deciding_lines(&recordable, broken.is_empty())?;
        self.adopt(self.edited(&edits, &[]))?;
        self.annotate(findings, broken.is_empty())?;
        // A removed line can uncover an older one, and a glob that was seen in part still stands.
        let (edits, added) = self.state_exceptions(&recordable);
        self.adopt(self.edited(&edits, &added))?;
        self.annotate(findings, broken.is_empty())?;

        let mut notes = Vec::new();
        for (old, new) in before.iter().zip(&self.files) {
            let Some(path) = new.source.path() else { continue };
            if old.text == new.text && path.exists() {
                notes.push(format!("{} is up to date", new.source));
            } else {
                let mark = if new.had_byte_order_mark { BYTE_ORDER_MARK } else { "" };
                user_file::replace(path, &[mark, &new.text].concat())
                    .with_context(|| format!("cannot update {}", new.source))?;
                notes.push(format!("updated {}", new.source));
            }
        }
        notes.extend(broken.iter().map(|(id, _)| format!("not recorded, since the case must be fixed: {id}")));
        let kept = self.stale.iter().map(|&entry| &self.entries[entry]).filter(|entry| !self.scope.owns(entry));
        notes.extend(kept.map(|entry| {
            format!("{}: kept `{}`, which may be for another folder; remove it if not", self.place(entry), entry.text)
        }));
        Ok(notes)
    }

    /// Adds whole lines to the last file. Returns a sentence about it.
    pub fn append(&mut self, lines: &str) -> Result<String> {
        let source = self.sources.files.last().context("there is no baseline to update")?;
        let path = source.path().context("a built-in baseline cannot be updated")?;
        if lines.is_empty() {
            return Ok(format!("{source} is up to date"));
        }
        let _lock = user_file::lock_folder(path).context("cannot update the baseline")?;
        let File { text, had_byte_order_mark, .. } = File::read(source, true)?;
        let mark = if had_byte_order_mark { BYTE_ORDER_MARK } else { "" };
        // A blank line ends the reason that a comment above gives.
        let gap =
            ["", "\n", "\n\n"][usize::from(!text.is_empty()) + usize::from(!text.is_empty() && !text.ends_with('\n'))];
        let added = [gap, lines].concat().replace('\n', if text.contains("\r\n") { "\r\n" } else { "\n" });
        user_file::replace(path, &[mark, &text, &added].concat()).with_context(|| format!("cannot update {source}"))?;
        let note = format!("updated {source}");
        self.adopt(self.read_files()?)?;
        Ok(note)
    }

    fn annotate(&mut self, findings: &Findings, cases_are_sound: bool) -> Result<()> {
        let lines = self.lines();
        let edit = |(position, fields): (usize, Fields)| {
            let entry @ Entry { fields_span, .. } = &self.entries[position];
            let line = lines[entry.file][entry.line];
            (key(entry), vec![format!("{}{fields}{}", &line[..fields_span.start], &line[fields_span.end..])])
        };
        let edits: Edits = self.annotations(findings, cases_are_sound)?.into_iter().map(edit).collect();
        if edits.is_empty() { Ok(()) } else { self.adopt(self.edited(&edits, &[])) }
    }

    /// Removes stale lines, and rewrites each line that was wrong about an id, if all that it means is known.
    /// A broken case hides its variants, so then a line is only changed if it spells an id that ran.
    fn edit_deciding_lines(&self, surprises: &[(&String, &Outcome)], cases_are_sound: bool) -> Result<Edits> {
        let mut changes = BTreeMap::<usize, HashMap<&str, Expect>>::new();
        for (id, outcome) in surprises {
            if let Some(&entry) = self.deciding.get(*id).filter(|&&entry| self.entries[entry].expect != Expect::Pass) {
                changes.entry(entry).or_default().insert(id, wanted_for(outcome));
            }
        }
        let decided = self.decided();
        let (mut editable, globs): (Vec<_>, Vec<_>) =
            changes.keys().copied().partition(|entry| decided[entry] == [self.entries[*entry].text.as_str()]);
        let mut edits = Edits::new();
        if cases_are_sound {
            editable.extend(self.seen_whole(&Index::new(&self.entries, &self.scope.variants), globs.into_iter())?);
            let stale = self.stale.iter().map(|&entry| &self.entries[entry]);
            edits.extend(stale.filter(|entry| self.scope.owns(entry)).map(|entry| (key(entry), Vec::new())));
        }

        let lines = self.lines();
        for position in editable {
            let entry = &self.entries[position];
            let wanted = |id: &str| changes[&position].get(id).copied().unwrap_or(entry.expect);
            let (ids, line) = (&decided[&position], lines[entry.file][entry.line]);
            let mut new: Vec<_> = if ids.iter().all(|id| wanted(id) == wanted(ids[0])) {
                vec![(line[entry.id_span.clone()].to_owned(), wanted(ids[0]))]
            } else {
                ids.iter().map(|id| (spelled(id), wanted(id))).collect()
            };
            new.retain(|(_, expect)| *expect != Expect::Pass);
            edits.insert(key(entry), new.iter().map(|(id, expect)| reworded(line, entry, id, *expect)).collect());
        }
        Ok(edits)
    }

    /// Gives each outcome that is still unexpected a line with its exact id, which outranks every glob.
    fn state_exceptions(&self, surprises: &[(&String, &Outcome)]) -> (Edits, Vec<String>) {
        let (mut edits, mut added, lines) = (Edits::new(), Vec::new(), self.lines());
        for (id, outcome) in surprises.iter().filter(|(id, outcome)| self.judge_by_id(id, outcome).unexpected) {
            let expect = wanted_for(outcome);
            if let Some(entry) = self.entry(id).filter(|entry| entry.text == **id) {
                edits.insert(key(entry), vec![reworded(lines[entry.file][entry.line], entry, &spelled(id), expect)]);
            } else {
                let reason = inert_line(outcome.message.lines().next().unwrap_or("an exception to a glob"));
                let is_named = expect.takes_checks() && !outcome.failed_checks.is_empty();
                let checks = if is_named { Checks::Only(outcome.failed_checks.clone()) } else { Checks::Unrecorded };
                let fields = Fields { checks, on_disk: false, compile_only: self.sources.compile_only };
                added.push(format!("{},{expect}{fields}  # {}", spelled(id), reason.trim()));
            }
        }
        (edits, added)
    }

    fn lines(&self) -> Vec<Vec<&str>> {
        self.files.iter().map(|file| file.text.lines().collect()).collect()
    }

    /// `added` go at the end of the last file.
    fn edited(&self, edits: &Edits, added: &[String]) -> Vec<File> {
        let edit = |(position, file): (usize, &File)| {
            let usual_end = if file.text.contains("\r\n") { "\r\n" } else { "\n" };
            let mut text = String::new();
            for (number, line) in file.text.split_inclusive('\n').enumerate() {
                let end = ["\r\n", "\n"].into_iter().find(|end| line.ends_with(end)).unwrap_or(usual_end);
                match edits.get(&(position, number)) {
                    Some(lines) => text.extend(lines.iter().flat_map(|line| [line, end])),
                    None => text.push_str(line),
                }
            }
            if position + 1 == self.files.len() && !added.is_empty() {
                if !text.is_empty() && !text.ends_with('\n') {
                    text.push_str(usual_end);
                }
                text.extend(added.iter().flat_map(|line| [line, usual_end]));
            }
            File { source: file.source.clone(), text, had_byte_order_mark: file.had_byte_order_mark }
        };
        self.files.iter().enumerate().map(edit).collect()
    }
}

/// What a line should say of an unexpected outcome; `Pass` if it needs none. A skip is no fix, so it keeps its line.
fn wanted_for(outcome: &Outcome) -> Expect {
    Expect::of(outcome).unwrap_or(Expect::Pass)
}

fn key(entry: &Entry) -> (usize, usize) {
    (entry.file, entry.line)
}

/// The entry's line, with its spacing and its comment.
fn reworded(line: &str, entry: &Entry, id: &str, expect: Expect) -> String {
    let Entry { id_span, status_span, fields_span, fields, .. } = entry;
    let fields = if expect.takes_checks() { fields } else { &Fields { checks: Checks::Unrecorded, ..*fields } };
    let (before, between) = (&line[..id_span.start], &line[id_span.end..status_span.start]);
    let (duration, after) = (&line[status_span.end..fields_span.start], &line[fields_span.end..]);
    format!("{before}{id}{between}{expect}{duration}{fields}{after}")
}
