//! A variant's shader: found, rendered and compiled, with each error placed in the file that the user wrote.

use std::borrow::Cow;
use std::ops::Range;

use minijinja::{Environment, OutputSpanKind};

use super::Case;
use super::jinja::{self, Form, Guarded};
use super::scope::{self, Scope};
use crate::case::files::{Location, Text};
use crate::case::includes::Spliced;
use crate::case::toml::syntax::Node;
use crate::case::{Problem, ProblemKind, limits};
use crate::plan::Place;
use crate::shader::entries::{EntryPoint, module_with};
use crate::shader::{self, ErrorKind, Language};

/// The template name of a case's inline `source`.
const INLINE: &str = "<source>";

pub struct Source<'a> {
    pub language: Language,
    bytes: Cow<'static, [u8]>,
    /// Of GLSL with includes. Its text then takes the place of `bytes`.
    spliced: Option<Spliced>,
    /// The template's name: `INLINE`, or the file as the case names it.
    template: String,
    location: Location,
    case: &'a Case,
    scope: &'a Scope<'a>,
}

pub(super) fn register_inline(root: &Node, environment: &mut Environment<'static>) -> Result<(), Problem> {
    if let Some(inline) = root.get("source").filter(|_| root.get("matrix").is_some()) {
        let guarded = scope::guarded(inline, inline.string()?, Form::Template)?;
        environment.add_template_owned(INLINE, guarded.text.clone()).map_err(|error| {
            let span = guarded.source_span(error.range().unwrap_or(0..0));
            Problem::new(inline.place_in_string(span), jinja::describe(&error))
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
                    spliced: None,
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
        Self::module(case, scope, name, case.entry_point().as_ref())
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
        let location = case.location.locate(&template).map_err(|miss| name.error(miss.describe(&template)))?;
        let source =
            Self { language, bytes: Cow::default(), spliced: None, template, location: location.clone(), case, scope };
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
            self.scope.render_file(&self.template).map_err(|error| self.template_problem(&error))?
        } else {
            plain()?
        };
        if text.len() as u64 > limits::FILE_BYTES {
            let message =
                format!("after template expansion, the shader is past the limit of {} MiB", limits::FILE_BYTES >> 20);
            return Err(Problem::new(self.place_in(&self.template, 0..0), message));
        }
        let spliced = matches!(self.language, Language::Glsl(_)).then(|| Spliced::new(&text, &self.location)).flatten();
        Ok(Self { bytes: text.into_bytes().into(), spliced, ..self })
    }

    fn template_problem(&self, mut error: &minijinja::Error) -> Problem {
        // An error in an included file comes wrapped in one about the `include`.
        while let Some(cause) = std::error::Error::source(error).and_then(|cause| cause.downcast_ref()) {
            error = cause;
        }
        let template = error.name().unwrap_or(&self.template);
        let message = scope::describe(error, &self.written(template).text, Form::Template);
        self.scope.noted(error, Problem::new(self.place_in(template, error.range().unwrap_or(0..0)), message))
    }

    pub fn name(&self) -> String {
        self.location.name()
    }

    /// As the case names it.
    pub fn into_file_name(self) -> Option<String> {
        Some(self.template).filter(|name| name != INLINE)
    }

    pub fn bytes(&self) -> &[u8] {
        self.spliced.as_ref().map_or(&self.bytes, |spliced| spliced.text.as_bytes())
    }

    pub fn included_files(&self) -> &[Location] {
        self.spliced.as_ref().map_or(&[], |spliced| &spliced.files)
    }

    /// In lower case.
    pub fn extension(&self) -> String {
        self.template.rsplit_once('.').map_or("wgsl", |(_, extension)| extension).to_ascii_lowercase()
    }

    pub fn text(&self) -> Option<&str> {
        str::from_utf8(self.bytes()).ok().filter(|_| self.language != Language::Binary)
    }

    pub fn parse(&self, options: shader::ParseOptions) -> Result<shader::Shader, Problem> {
        let explain = |error| self.spliced.iter().fold(error, |error, spliced| spliced.explain(error));
        let parsed = shader::Shader::parse_as(self.language, self.bytes(), options);
        parsed.map_err(|error| self.problem(explain(error), None))
    }

    /// `asked_by` is the step that the shader was compiled for.
    pub fn problem(&self, error: shader::Error, asked_by: Option<&Node>) -> Problem {
        // A swept shader is not known to be valid, and the WGSL compiler is not under test.
        if self.case.is_swept() && self.language == Language::Wgsl {
            let reason = match error.kind {
                ErrorKind::Invalid | ErrorKind::Constant(_) => Some("rejects"),
                ErrorKind::Compiler => Some("cannot translate"),
                ErrorKind::Request | ErrorKind::Unsupported => None,
            };
            if let Some(reason) = reason {
                let message = format!("{} {reason} the shader: {}", shader::WGSL_COMPILER, error.message);
                return Problem {
                    kind: ProblemKind::Unsupported,
                    place: self.place(error.span.unwrap_or(0..0)),
                    message,
                };
            }
        }
        let culprit = match &error.kind {
            ErrorKind::Invalid | ErrorKind::Compiler | ErrorKind::Unsupported => None,
            ErrorKind::Request => asked_by,
            ErrorKind::Constant(name) => {
                asked_by.map(|step| step.get("constants").and_then(|it| it.get(name)).unwrap_or(step))
            }
        };
        let place = culprit.map_or_else(|| self.place(error.span.clone().unwrap_or(0..0)), Node::place);
        Problem::of_shader(place, error)
    }

    /// Where the bytes `span` of the compiled text were written.
    pub fn place(&self, span: Range<usize>) -> Place {
        match &self.spliced {
            Some(spliced) => spliced.place(span, |span| self.place_of_rendered(span)),
            None => self.place_of_rendered(span),
        }
    }

    fn place_of_rendered(&self, span: Range<usize>) -> Place {
        let (template, span) = self.origins()(span);
        self.place_in(&template, span)
    }

    /// From bytes of the rendered text to the template that wrote them, and its bytes as minijinja compiled it.
    fn origins(&self) -> impl Fn(Range<usize>) -> (String, Range<usize>) {
        let pieces = (self.scope.templated && self.language != Language::Binary).then(|| {
            let template = self.case.environment.get_template(&self.template);
            let rendered = template.and_then(|template| template.render_with_spans(self.scope.context()));
            rendered.map(|(_, pieces)| pieces).unwrap_or_default()
        });
        move |span| {
            let Some(pieces) = &pieces else { return (self.template.clone(), span) };
            match pieces[..pieces.partition_point(|piece| piece.output_range().start <= span.start)].last() {
                Some(piece) if piece.kind() == OutputSpanKind::Expression => {
                    (piece.name().into(), piece.source_range())
                }
                Some(piece) => {
                    let start = piece.source_range().start + (span.start - piece.output_range().start);
                    (piece.name().into(), start..start + span.len())
                }
                None => (self.template.clone(), 0..0),
            }
        }
    }

    /// For each line of [`text`](Self::text): its number in the file of [`name`](Self::name), or 0 if it comes from
    /// another. Empty where that cannot be told.
    pub fn line_numbers(&self) -> Option<Vec<usize>> {
        let (text, written) = (self.text()?, self.written(&self.template));
        let first_line = match self.inline(&self.template) {
            Some(inline) => inline.is_verbatim().then(|| inline.place_in_string(0..0).line),
            None => Some(1),
        };
        let Some(first_line) = first_line.filter(|_| self.spliced.is_none()) else { return Some(Vec::new()) };
        let guarded = self.scope.templated.then(|| Guarded::new(&written.text, Form::Template).ok()).flatten();
        let ends: Vec<_> = written.text.match_indices('\n').map(|(at, _)| at).collect();
        let (origin, mut end) = (self.origins(), 0);
        let number = |line: &str| {
            end += line.len();
            let start = end - line.trim_start().len().max(1);
            let (template, span) = origin(start..start);
            let span = guarded.as_ref().map_or(span.clone(), |guarded| guarded.source_span(span));
            if template == self.template { first_line + ends.partition_point(|&at| at < span.start) } else { 0 }
        };
        Some(text.split_inclusive('\n').map(number).collect())
    }

    /// `span` is in the text that minijinja compiled, if the case has templates.
    fn place_in(&self, template: &str, span: Range<usize>) -> Place {
        let written = self.written(template);
        let guarded = self.scope.templated.then(|| Guarded::new(&written.text, Form::Template).ok()).flatten();
        let span = guarded.map_or(span.clone(), |guarded| guarded.source_span(span));
        match self.inline(template) {
            Some(inline) => inline.place_in_string(span),
            None => written.place(span),
        }
    }

    fn inline(&self, template: &str) -> Option<&Node> {
        self.case.root.get("source").filter(|_| template == INLINE)
    }

    /// Empty for a binary.
    fn written(&self, template: &str) -> Text {
        if let Some(inline) = self.inline(template) {
            return Text::new(INLINE.into(), inline.as_str().unwrap_or_default().into());
        }
        let file = self.case.location.find(template).unwrap_or_else(|| self.location.clone());
        let text = file.read_text().ok().filter(|_| self.language != Language::Binary);
        text.unwrap_or_else(|| Text::new(file.name(), String::new()))
    }
}
