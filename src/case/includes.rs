//! Puts the files that GLSL's `#include` names into its text.
//!
//! glslang is given no file to open. So an include is found as any file of a case is, and the text
//! that reports and repro folders hold is complete.

use std::ops::Range;
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use super::files::{Location, Text};
use super::limits;
use crate::plan::Place;
use crate::shader;

static KEYWORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"#[ \t]*include").expect("it is valid"));
static INCLUDE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r#"(?m)^[ \t]*{}[ \t]*["<]([^">\n]*)[">]"#, *KEYWORD)).expect("it is valid"));
static INCLUDE_OR_COMMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"{}|//.*|(?s:/\*.*?\*/)", *INCLUDE)).expect("it is valid"));

/// It may be in a comment.
pub(super) fn is_in(text: &str) -> bool {
    INCLUDE.is_match(text)
}

/// Anywhere in a line, since a template may move one to the start of a line.
pub(super) fn count_keywords(text: &str) -> usize {
    KEYWORD.find_iter(text).count()
}

/// Whether a template fills in the name of an included file.
pub(super) fn has_computed_name(text: &str) -> bool {
    text.lines().any(|line| KEYWORD.is_match(line) && line.contains('{'))
}

/// Every file that `text`, a part of `file`, may include, at any depth. `visit` says whether one is new.
pub(super) fn visit_all(text: &str, file: &Location, visit: &mut impl FnMut(&Location) -> bool) {
    let named = |text: &str, file: &Location| {
        Vec::from_iter(INCLUDE.captures_iter(text).filter_map(|found| file.find(&found[1])))
    };
    let mut files = named(text, file);
    while let Some(file) = files.pop() {
        if visit(&file)
            && let Ok(text) = file.read_text()
        {
            files.extend(named(&text.text, &file));
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Spliced {
    pub text: String,
    pieces: Vec<Piece>,
    /// Where each directive starts that stays in the text, and why. One in a false `#if` does no harm.
    failures: Vec<(usize, String)>,
    /// Once for each directive.
    pub files: Vec<Location>,
}

#[derive(Debug)]
struct Piece {
    start: usize,
    /// `None` for the including text itself.
    file: Option<Rc<Text>>,
    offset: usize,
}

impl Spliced {
    /// `text` is a part of `file`. `None` if it includes nothing.
    pub fn new(text: &str, file: &Location) -> Option<Self> {
        is_in(text).then(|| {
            let mut spliced = Self::default();
            spliced.add(text, None, file, &mut Vec::new());
            spliced
        })
    }

    fn add(&mut self, text: &str, origin: Option<&Rc<Text>>, file: &Location, open: &mut Vec<Rc<Text>>) {
        let mut copied = 0;
        for found in INCLUDE_OR_COMMENT.captures_iter(text) {
            let (directive, Some(name)) = (found.get_match().range(), found.get(1)) else { continue };
            self.copy(text, origin, copied..directive.start);
            copied = directive.start;
            match self.open(name.as_str(), file, open) {
                Ok((included, location)) => {
                    open.push(included.clone());
                    self.add(&included.text, Some(&included), &location, open);
                    open.pop();
                    self.text.push('\n');
                    copied = directive.end;
                }
                Err(why) => self.failures.push((self.text.len(), why)),
            }
        }
        self.copy(text, origin, copied..text.len());
    }

    fn open(&mut self, name: &str, from: &Location, open: &[Rc<Text>]) -> Result<(Rc<Text>, Location), String> {
        if self.files.len() == limits::MAX_INCLUDES || open.len() == limits::NESTING {
            return Err(format!(
                "this is past the limit of {} includes, {} deep",
                limits::MAX_INCLUDES,
                limits::NESTING
            ));
        }
        let location = from.locate(name).map_err(|miss| miss.describe(name))?;
        // Files may include each other behind guards, which hide all of a file's second copy.
        if open.iter().filter(|file| file.name == location.name()).count() == 2 {
            return Err(format!("`{name}` includes itself"));
        }
        self.files.push(location.clone());
        let text = location.read_text().map_err(|problem| problem.to_string())?;
        if (self.text.len() + text.text.len()) as u64 > limits::FILE_BYTES {
            return Err(format!("with its includes, the shader is past the limit of {} MiB", limits::FILE_BYTES >> 20));
        }
        Ok((text.into(), location))
    }

    fn copy(&mut self, text: &str, origin: Option<&Rc<Text>>, span: Range<usize>) {
        self.pieces.push(Piece { start: self.text.len(), file: origin.cloned(), offset: span.start });
        self.text.push_str(&text[span]);
    }

    /// Of the bytes `span` of the result. `own` places bytes of the including text.
    pub fn place(&self, span: Range<usize>, own: impl FnOnce(Range<usize>) -> Place) -> Place {
        let piece = &self.pieces[self.pieces.partition_point(|piece| piece.start <= span.start) - 1];
        let start = piece.offset + span.start - piece.start;
        match &piece.file {
            Some(file) => file.place(start..start + span.len()),
            None => own(start..start + span.len()),
        }
    }

    /// glslang's error about a directive that stayed gives way to the reason why it did.
    pub fn explain(&self, error: shader::Error) -> shader::Error {
        let before = error.span.as_ref().and_then(|span| self.text.get(..span.start));
        let line = before.map(|before| before.rfind('\n').map_or(0, |newline| newline + 1));
        match self.failures.iter().find(|(start, _)| Some(*start) == line) {
            Some((_, why)) => shader::Error { message: why.clone(), ..error },
            None => error,
        }
    }
}
