//! Reads a baseline file: lines of `ID-OR-GLOB,Status[,FIELD…]  # reason`.

use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::{fmt, fs};

use anyhow::{Context, Result, anyhow, bail, ensure};
use include_dir::{Dir, include_dir};
use regex::Regex;

use super::Expect;
use super::fields::{Checks, FIELD_REGEX, Fields};
use super::index::{self, Segment};
use crate::plan::Place;
use crate::results::Signature;

const MAX_BYTES: u64 = 256 << 20;
/// A comment block is the reason of every line below it, and of every result that those match.
const MAX_REASON_BYTES: usize = 1000;
pub(super) const BYTE_ORDER_MARK: &str = "\u{feff}";

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/baselines");
const BUILT_IN_FOLDER: &str = "baselines";

/// The id is the shortest start that leaves a status, so it can hold commas. `results.csv` adds a duration,
/// and may add how much went unchecked.
static LINE: LazyLock<Regex> = LazyLock::new(|| {
    let id = r#"(?:"(?<quoted>(?:[^"]|"")+)"|(?<plain>[^"\s].*?))"#;
    let (status, duration) = (r#"(?<status>[A-Za-z()]+|"[A-Za-z()]+")"#, r#"(?:[0-9.eE+-]*|"[0-9.eE+-]*")"#);
    let results = format!(r"(?:,\s*{duration}\s*(?:,\s*(?:unchecked=[0-9]+/[0-9]+\s*)?)?)?");
    let fields = format!(r"(?<fields>(?:,\s*(?:{FIELD_REGEX})\s*)*)");
    Regex::new(&format!(r"^\s*{id}\s*,\s*{status}\s*{results}{fields}(?:#(?<reason>.*))?$"))
        .expect("the regex is valid")
});

#[derive(Clone, Debug)]
pub enum Source {
    Disk(PathBuf),
    BuiltIn { name: &'static str, text: &'static str },
}

impl Source {
    /// The compiled-in copy of a file of the repository.
    pub fn built_in(path: &Path) -> Option<Self> {
        let file = BUILT_IN.get_file(path.strip_prefix(BUILT_IN_FOLDER).ok()?)?;
        Some(Self::BuiltIn { name: file.path().to_str()?, text: file.contents_utf8()? })
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Disk(path) => Some(path),
            Self::BuiltIn { .. } => None,
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Disk(path) => path.display().fmt(f),
            Self::BuiltIn { name, .. } => write!(f, "built-in {BUILT_IN_FOLDER}/{name}"),
        }
    }
}

#[derive(Clone)]
pub(super) struct File {
    pub source: Source,
    /// Without a byte-order mark.
    pub text: String,
    pub had_byte_order_mark: bool,
}

pub(super) struct Entry {
    pub file: usize,
    /// From 0.
    pub line: usize,
    /// The id or glob, without quotes.
    pub text: String,
    /// Empty for a quoted id, which is no glob.
    pub segments: Vec<Segment>,
    /// If `text` is one.
    pub signature: Option<Signature>,
    pub expect: Expect,
    pub fields: Fields,
    pub reason: Arc<str>,
    /// The bytes of the line that hold the id, with its quotes, the status, and the fields with their commas.
    pub id_span: Range<usize>,
    pub status_span: Range<usize>,
    pub fields_span: Range<usize>,
}

impl File {
    pub fn read(source: &Source, may_be_missing: bool) -> Result<Self> {
        let text = match source {
            Source::BuiltIn { text, .. } => (*text).to_owned(),
            Source::Disk(path) => match fs::File::open(path) {
                Err(error) if may_be_missing && error.kind() == ErrorKind::NotFound => String::new(),
                opened => decode(source, bytes(opened).with_context(|| format!("cannot read {source}"))?)?,
            },
        };
        // Comments too: a file with CR alone between its lines would be one comment.
        if let Some(number) = text.lines().position(|line| line.contains('\r')) {
            bail!("{source}:{}: a line must end in LF or CRLF, not in CR alone", number + 1);
        }
        let bare = text.strip_prefix(BYTE_ORDER_MARK);
        Ok(Self { source: source.clone(), had_byte_order_mark: bare.is_some(), text: bare.unwrap_or(&text).into() })
    }

    /// The lines that are neither blank nor comments: each one's number from 0, its text, and the
    /// comment block above it, which holds until a blank line or the next block.
    pub fn statements(&self) -> impl Iterator<Item = (usize, &str, Arc<str>)> {
        let (mut block, mut above) = (String::new(), Arc::<str>::default());
        self.text.lines().enumerate().filter_map(move |(number, line)| {
            if line.trim().is_empty() {
                (block, above) = Default::default();
            } else if let Some(comment) = line.trim().strip_prefix('#') {
                block.extend([" ", comment.trim_start_matches('#').trim()]);
            } else {
                if !block.is_empty() {
                    above = block[..block.floor_char_boundary(MAX_REASON_BYTES)].trim().into();
                    block.clear();
                }
                return Some((number, line, above.clone()));
            }
            None
        })
    }

    /// `position` is this file's among the baseline's.
    pub fn entries(&self, position: usize) -> Result<Vec<Entry>> {
        let entry = |(number, line, above): (usize, &str, Arc<str>)| {
            let place = || format!("{}:{}", self.source, number + 1);
            let Some(parts) = LINE.captures(line) else {
                let rest = "`,checks=NAMES`, `,on-disk`, `,compile-only` and `# reason`";
                bail!("{}: expected `ID,Status`, and then at most {rest}", place());
            };
            let status = parts.name("status").expect("it is not optional");
            let expect = Expect::named(status.as_str().trim_matches('"')).with_context(|| {
                let known = "Fail, Crash, Timeout, Flake, Skip, Unsupported or Pass";
                format!("{}: unknown status `{}`; expected {known}", place(), status.as_str())
            })?;
            let (text, segments, id_span) = match (parts.name("quoted"), parts.name("plain")) {
                (Some(id), _) => (id.as_str().replace("\"\"", "\""), Vec::new(), id.start() - 1..id.end() + 1),
                (None, id) => {
                    let id = id.expect("an id is quoted or plain");
                    ensure!(!ends_in_status(id.as_str()), "{}: a line has one status", place());
                    (id.as_str().to_owned(), index::segments(id.as_str()).with_context(place)?, id.range())
                }
            };
            let written = parts.name("fields").expect("it is not optional");
            let fields: Fields = written.as_str().parse().with_context(place)?;
            let is_fit = expect.takes_checks() || fields.checks == Checks::Unrecorded;
            ensure!(is_fit, "{}: only a `Fail` or `Flake` line can name checks", place());
            let is_signature = parts.name("plain").is_some() && text.starts_with(Signature::START);
            let signature = is_signature.then(|| text.parse()).transpose().with_context(place)?;
            ensure!(
                !is_signature || expect.is_failure() && fields.checks == Checks::Unrecorded,
                "{}: a signature takes Fail, Crash, Timeout or Flake, and no checks",
                place()
            );
            let [start, end] = [written.start(), written.end()].map(|at| line[..at].trim_end().len());
            let beside = parts.name("reason").map(|reason| reason.as_str().trim()).filter(|reason| !reason.is_empty());
            let reason = beside.map_or(above, Arc::from);
            Ok(Entry {
                file: position,
                line: number,
                text,
                segments,
                signature,
                expect,
                fields,
                fields_span: start..end,
                reason,
                id_span,
                status_span: status.range(),
            })
        };
        self.statements().map(entry).collect()
    }
}

pub(super) fn ends_in_status(text: &str) -> bool {
    text.rsplit_once(',').is_some_and(|(_, last)| Expect::named(last.trim()).is_some())
}

/// An id as a line must spell it to mean that id and no other.
pub fn spelled(id: &str) -> String {
    let is_special = |character| index::is_glob_character(character) || matches!(character, ',' | '#' | '"');
    if id.contains(is_special) || id.trim() != id || id.starts_with(Signature::START) {
        format!("\"{}\"", id.replace('"', "\"\""))
    } else {
        id.to_owned()
    }
}

fn bytes(opened: std::io::Result<fs::File>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let length = opened?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(length as u64 <= MAX_BYTES, "it is past the limit of {} MiB", MAX_BYTES >> 20);
    Ok(bytes)
}

fn decode(source: &Source, bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|error| {
        let end = error.utf8_error().valid_up_to();
        let place = Place::new(&source.to_string(), &String::from_utf8_lossy(&error.as_bytes()[..end]), end..end);
        anyhow!("{place}: this is not UTF-8; save the file as UTF-8")
    })
}
