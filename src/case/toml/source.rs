//! A variant's shader: found, rendered and compiled, with each error placed in the file that the user wrote.

use std::borrow::Cow;
use std::ops::Range;

use minijinja::{Environment, OutputSpanKind};

use super::Case;
use super::jinja;
use super::node::Node;
use super::scope::Scope;
use super::sweep;
use crate::case::bare::entries::{EntryPoint, module_with};
use crate::case::files::{Location, Text};
use crate::case::{Problem, ProblemKind};
use crate::plan::Place;
use crate::shader::{self, ErrorKind, Language};

/// The template name of a case's inline `source`.
const INLINE: &str = "<source>";

pub(super) struct Source<'a> {
    pub language: Language,
    bytes: Cow<'static, [u8]>,
    /// The template's name: `INLINE`, or the file as the case names it.
    template: String,
    location: Location,
    case: &'a Case,
    scope: &'a Scope<'a>,
}

pub(super) fn register_inline(root: &Node, environment: &mut Environment<'static>) -> Result<(), Problem> {
    if let Some(inline) = root.get("source").filter(|_| root.get("matrix").is_some()) {
        environment.add_template_owned(INLINE, inline.string()?.to_owned()).map_err(|error| {
            Problem::new(inline.place_in_string(error.range().unwrap_or(0..0)), jinja::describe(&error))
        })?;
    }
    Ok(())
}

impl<'a> Source<'a> {
    pub fn main(case: &'a Case, scope: &'a Scope<'a>) -> Result<Self, Problem> {
        match (case.root.get("shader"), case.root.get("source")) {
            (Some(name), None) => Self::file(case, scope, name),
            (None, Some(inline)) => {
                let source = Self {
                    language: Language::Wgsl,
                    bytes: Cow::default(),
                    template: INLINE.into(),
                    location: case.location.clone(),
                    case,
                    scope,
                };
                source.with_text(|| Ok(inline.string()?.to_owned()))
            }
            (Some(name), Some(_)) => Err(name.error("a case has a `shader` file or an inline `source`, not both")),
            (None, None) => Err(case.root.error("the case needs a `shader` file or an inline `source`")),
        }
    }

    pub fn file(case: &'a Case, scope: &'a Scope<'a>, name: &Node) -> Result<Self, Problem> {
        Self::module(case, scope, name, sweep::entry_point(&case.root).as_ref())
    }

    /// In a sweep, assembly may hold several modules, and `entry` picks one.
    pub fn module(
        case: &'a Case,
        scope: &'a Scope<'a>,
        name: &Node,
        entry: Option<&EntryPoint>,
    ) -> Result<Self, Problem> {
        let name = scope.render(name)?;
        let template = name.string()?.to_owned();
        let language = Language::of_file(&template)
            .ok_or_else(|| name.error("a shader's name ends in .wgsl, .spvasm, .spv, .comp, .frag or .vert"))?;
        let location = case
            .location
            .find(&template)
            .ok_or_else(|| name.error(format!("no file `{template}` beside the case or under `shaders`")))?;
        let source = Self { language, bytes: Cow::default(), template, location: location.clone(), case, scope };
        match language {
            Language::Binary => Ok(Self { bytes: location.read()?, ..source }),
            Language::Assembly if case.is_swept() => {
                source.with_text(|| Ok(module_with(&location.read_text()?.text, entry)))
            }
            _ => source.with_text(|| Ok(location.read_text()?.text)),
        }
    }

    fn with_text(self, plain: impl FnOnce() -> Result<String, Problem>) -> Result<Self, Problem> {
        let text = if self.scope.templated {
            let rendered = self
                .case
                .environment
                .get_template(&self.template)
                .and_then(|template| template.render(self.scope.context()));
            rendered.map_err(|error| self.template_problem(&error))?
        } else {
            plain()?
        };
        Ok(Self { bytes: text.into_bytes().into(), ..self })
    }

    fn template_problem(&self, mut error: &minijinja::Error) -> Problem {
        // An error in an included file comes wrapped in one about the `include`.
        while let Some(cause) = std::error::Error::source(error).and_then(|cause| cause.downcast_ref()) {
            error = cause;
        }
        Problem::new(
            self.place_in(error.name().unwrap_or(&self.template), error.range().unwrap_or(0..0)),
            self.scope.describe(error),
        )
    }

    pub fn name(&self) -> String {
        self.location.name()
    }

    /// As the case names it.
    pub fn into_file_name(self) -> Option<String> {
        Some(self.template).filter(|name| name != INLINE)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn extension(&self) -> &str {
        self.template.rsplit_once('.').map_or("wgsl", |(_, extension)| extension)
    }

    pub fn text(&self) -> Option<&str> {
        str::from_utf8(&self.bytes).ok().filter(|_| self.language != Language::Binary)
    }

    pub fn parse(&self, with_lines: bool) -> Result<shader::Shader, Problem> {
        let parse = if with_lines { shader::Shader::parse_with_lines } else { shader::Shader::parse };
        parse(self.language, &self.bytes).map_err(|error| self.problem(error, None))
    }

    /// `asked_by` is the step that the shader was compiled for.
    pub fn problem(&self, error: shader::Error, asked_by: Option<&Node>) -> Problem {
        // Whoever sweeps WGSL does not vouch for it, nor for naga.
        if self.case.is_swept() && self.language == Language::Wgsl {
            let reason = match error.kind {
                ErrorKind::Invalid | ErrorKind::Constant(_) => Some("naga rejects the shader"),
                ErrorKind::Compiler => Some("naga cannot translate the shader"),
                ErrorKind::Request | ErrorKind::Unsupported => None,
            };
            if let Some(reason) = reason {
                let (place, message) = (self.place(error.span.unwrap_or(0..0)), format!("{reason}: {}", error.message));
                return Problem { kind: ProblemKind::Unsupported, place, message };
            }
        }
        let (kind, culprit) = match &error.kind {
            ErrorKind::Invalid => (ProblemKind::Case, None),
            ErrorKind::Compiler => (ProblemKind::Compiler, None),
            ErrorKind::Unsupported => (ProblemKind::Unsupported, None),
            ErrorKind::Request => (ProblemKind::Case, asked_by),
            ErrorKind::Constant(name) => (
                ProblemKind::Case,
                asked_by.map(|step| step.get("constants").and_then(|table| table.get(name)).unwrap_or(step)),
            ),
        };
        let place = culprit.map_or_else(|| self.place(error.span.unwrap_or(0..0)), Node::place);
        Problem { kind, place, message: error.message }
    }

    /// Where the bytes `span` of the compiled text were written.
    pub fn place(&self, span: Range<usize>) -> Place {
        if !self.scope.templated || self.language == Language::Binary {
            return self.place_in(&self.template, span);
        }
        let rendered = self
            .case
            .environment
            .get_template(&self.template)
            .and_then(|template| template.render_with_spans(self.scope.context()));
        let pieces = rendered.map(|(_, pieces)| pieces).unwrap_or_default();
        match pieces.iter().rfind(|piece| piece.output_range().start <= span.start) {
            Some(piece) if piece.kind() == OutputSpanKind::Expression => {
                self.place_in(piece.name(), piece.source_range())
            }
            Some(piece) => {
                let start = piece.source_range().start + (span.start - piece.output_range().start);
                self.place_in(piece.name(), start..start + span.len())
            }
            None => self.place_in(&self.template, 0..0),
        }
    }

    fn place_in(&self, template: &str, span: Range<usize>) -> Place {
        if let Some(inline) = self.case.root.get("source").filter(|_| template == INLINE) {
            return inline.place_in_string(span);
        }
        let file = self.case.location.find(template).unwrap_or_else(|| self.location.clone());
        let text = file.read_text().ok().filter(|_| self.language != Language::Binary);
        text.unwrap_or_else(|| Text::new(file.name(), String::new())).place(span)
    }
}
