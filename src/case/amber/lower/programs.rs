//! Compiles a script's shaders, each once, and places their errors in the file.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::Lowering;
use crate::case::Problem;
use crate::case::amber::script::{Attached, Code, Excerpt, Script};
use crate::case::files::Text;
use crate::plan::{Place, Stage};
use crate::shader::{self, Compiled, Entry, ErrorKind, Language, Request, Shader, Version};

const PASSTHROUGH: &str =
    "#version 450\nlayout(location = 0) in vec4 position;\nvoid main() { gl_Position = position; }";
/// A plan's draws always have a fragment shader.
const NO_FRAGMENT: &str = "#version 450\nvoid main() {}";

/// `None` stands for [`NO_FRAGMENT`].
type Source = (Option<usize>, Stage, Vec<String>);

pub struct Programs<'s> {
    script: &'s Script,
    file: &'s Text,
    with_lines: bool,
    parsed: HashMap<Source, Rc<Shader>>,
    compiled: HashMap<(Source, String, BTreeMap<u32, u32>), Compiled>,
}

/// The text that a shader's lines refer to.
pub fn excerpt(code: &Code) -> Option<&Excerpt> {
    match code {
        Code::Glsl(excerpt) | Code::Assembly(excerpt) => Some(excerpt),
        Code::Passthrough | Code::Hex(_) | Code::Binary(_) => None,
    }
}

fn hex_bytes(excerpt: &Excerpt) -> Result<Vec<u8>, Problem> {
    let text = excerpt.text();
    let byte = |word: &str| {
        u8::from_str_radix(word.trim_start_matches("0x"), 16).map_err(|_| {
            let start = word.as_ptr().addr() - text.as_ptr().addr();
            Problem::new(excerpt.place(start..start + word.len()), "expected a byte in hexadecimal")
        })
    };
    text.split_whitespace().map(byte).collect()
}

impl<'s> Programs<'s> {
    pub fn new(script: &'s Script, file: &'s Text, with_lines: bool) -> Self {
        Self { script, file, with_lines, parsed: HashMap::new(), compiled: HashMap::new() }
    }

    fn problem(&self, error: shader::Error, attached: Option<&Attached>) -> Problem {
        let place = attached.map_or(Place::start_of(&self.file.name), |attached| {
            let shader = &self.script.shaders[attached.shader];
            match (&error.kind, error.span.clone().zip(excerpt(&shader.code))) {
                (ErrorKind::Request | ErrorKind::Constant(_), _) => self.file.place(attached.span.clone()),
                (_, Some((span, excerpt))) => excerpt.place(span),
                _ => self.file.place(shader.span.clone()),
            }
        });
        Problem::of_shader(place, error)
    }

    fn parse(&mut self, attached: Option<&Attached>) -> Result<(Source, Rc<Shader>), Problem> {
        let source = attached.map_or((None, Stage::Fragment, Vec::new()), |attached| {
            (Some(attached.shader), attached.stage, attached.optimizations.clone())
        });
        if let Some(parsed) = self.parsed.get(&source) {
            return Ok((source, parsed.clone()));
        }
        let (shader, glsl) = (source.0.map(|shader| &self.script.shaders[shader]), Language::Glsl(source.1));
        let hex;
        let (language, bytes) = match shader.map(|shader| &shader.code) {
            None => (glsl, NO_FRAGMENT.as_bytes()),
            Some(Code::Passthrough) => (glsl, PASSTHROUGH.as_bytes()),
            Some(Code::Glsl(excerpt)) => (glsl, excerpt.text().as_bytes()),
            Some(Code::Assembly(excerpt)) => (Language::Assembly, excerpt.text().as_bytes()),
            Some(Code::Binary(bytes)) => (Language::Binary, &bytes[..]),
            Some(Code::Hex(excerpt)) => {
                hex = hex_bytes(excerpt)?;
                (Language::Binary, &hex[..])
            }
        };
        let version = shader.and_then(|shader| shader.version).map_or(Version::Lowest, Version::Minor);
        let parsed = Shader::parse_as(
            language,
            bytes,
            shader::ParseOptions { version, with_lines: self.with_lines, is_known_valid: false },
        );
        let spliced = shader.and_then(|shader| excerpt(&shader.code)?.spliced.as_ref());
        let parsed = parsed.map_err(|error| spliced.iter().fold(error, |error, spliced| spliced.explain(error)));
        let parsed = parsed.and_then(|parsed| parsed.optimized(&source.2));
        let parsed = Rc::new(parsed.map_err(|error| self.problem(error, attached))?);
        self.parsed.insert(source.clone(), parsed.clone());
        Ok((source, parsed))
    }

    pub fn check(&mut self, attached: &Attached) -> Result<(), Problem> {
        self.parse(Some(attached)).map(drop)
    }

    /// `None` is the fragment shader of a pipeline that has none.
    pub fn compile(&mut self, attached: Option<&Attached>) -> Result<Compiled, Problem> {
        let (source, shader) = self.parse(attached)?;
        let (entry, bits) =
            attached.map_or(("main".into(), BTreeMap::new()), |it| (it.entry.clone(), it.constants.clone()));
        let key = (source, entry, bits);
        let mut compiled = match self.compiled.get(&key) {
            Some(compiled) => compiled.clone(),
            None => {
                let compiled = shader.constants_of_bits(&key.2).and_then(|constants| {
                    let (entry, lowering) = (Entry::Named(key.1.clone(), key.0.1), &Default::default());
                    shader.compile(&Request { entry, constants: &constants, lowering, watch: &[], groups: [1; 3] })
                });
                let compiled = compiled.map_err(|error| self.problem(error, attached))?;
                self.compiled.insert(key, compiled.clone());
                compiled
            }
        };
        compiled.program.subgroups = attached.map(|attached| attached.subgroups).unwrap_or_default();
        Ok(compiled)
    }
}

impl Lowering<'_> {
    pub(super) fn compiled(&mut self, pipeline: usize, stage: Stage) -> Result<Compiled, Problem> {
        let attached = self.script.pipelines[pipeline].shader(stage);
        if attached.is_none() && stage != Stage::Fragment {
            return Err(self.error(format!("this needs a {stage} shader")));
        }
        self.programs.compile(attached)
    }
}
