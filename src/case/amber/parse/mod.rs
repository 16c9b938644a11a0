//! Parses AmberScript. The first thing that vkassay does not support ends the parse, as a skip.

mod bindings;
mod buffers;
mod commands;
mod pipelines;
mod samplers;
mod shaders;
mod state;
mod types;

use std::collections::HashMap;
use std::rc::Rc;

use super::element::Type;
use super::script::{Excerpt, Script};
use super::tokens::{Kind, Tokens};
use crate::case::Problem;
use crate::case::files::{Location, Text};
use crate::plan::{Feature, Stage};

const DECLARATIONS: [&str; 13] = [
    "BUFFER",
    "DERIVE_PIPELINE",
    "DEVICE_EXTENSION",
    "DEVICE_FEATURE",
    "DEVICE_PROPERTY",
    "IMAGE",
    "INSTANCE_EXTENSION",
    "PIPELINE",
    "REPEAT",
    "SAMPLER",
    "SET",
    "SHADER",
    "STRUCT",
];

const SWITCH: [(&str, bool); 2] = [("on", true), ("off", false)];

/// The names of one kind of thing. Each stands for its index, in the order of declaration.
struct Names<'t> {
    kind: &'static str,
    indices: indexmap::IndexSet<&'t str>,
}

impl<'t> Names<'t> {
    fn new(kind: &'static str) -> Self {
        Self { kind, indices: Default::default() }
    }

    fn declare(&mut self, tokens: &mut Tokens<'t>) -> Result<&'t str, Problem> {
        let name = tokens.word(&format!("a name for the {}", self.kind))?;
        if !self.indices.insert(name) {
            return Err(tokens.error(format!("there is already a {} `{name}`", self.kind)));
        }
        Ok(name)
    }

    fn find(&self, tokens: &mut Tokens<'t>) -> Result<usize, Problem> {
        let name = tokens.word(&format!("the name of a {}", self.kind))?;
        self.indices.get_index_of(name).ok_or_else(|| tokens.unknown(self.kind, self.indices.iter().copied()))
    }
}

struct Parser<'t> {
    tokens: Tokens<'t>,
    file: &'t Rc<Text>,
    location: &'t Location,
    script: Script,
    buffers: Names<'t>,
    samplers: Names<'t>,
    shaders: Names<'t>,
    pipelines: Names<'t>,
    structs: HashMap<&'t str, Type>,
    virtual_files: HashMap<String, Excerpt>,
    /// Of each shader. A `multi` one has none.
    stages: Vec<Option<Stage>>,
    /// Of each pipeline.
    settings: Vec<pipelines::Settings>,
    generated: Vec<buffers::Generated>,
    /// What the buffers and other files have taken so far.
    bytes: usize,
}

pub fn parse(file: &Rc<Text>, location: &Location) -> Result<Script, Problem> {
    let mut parser = Parser {
        tokens: Tokens::new(file),
        file,
        location,
        script: Script::default(),
        buffers: Names::new("buffer"),
        samplers: Names::new("sampler"),
        shaders: Names::new("shader"),
        pipelines: Names::new("pipeline"),
        structs: HashMap::new(),
        virtual_files: HashMap::new(),
        stages: Vec::new(),
        settings: Vec::new(),
        generated: Vec::new(),
        bytes: 0,
    };
    loop {
        parser.tokens.skip_line_ends();
        if parser.tokens.peek() == Kind::End {
            parser.add_default_framebuffer()?;
            parser.generated.into_iter().for_each(|contents| contents.fill(&mut parser.script.buffers));
            return Ok(parser.script);
        }
        parser.statement()?;
        parser.tokens.end_of_line()?;
    }
}

impl<'t> Parser<'t> {
    fn statement(&mut self) -> Result<(), Problem> {
        match self.tokens.word("a command")? {
            "BUFFER" => self.buffer()?,
            "IMAGE" => self.image()?,
            "STRUCT" => self.structure()?,
            "SAMPLER" => self.sampler()?,
            "SHADER" => self.shader()?,
            "VIRTUAL_FILE" => self.virtual_file()?,
            "PIPELINE" => self.pipeline()?,
            "DERIVE_PIPELINE" => self.derived_pipeline()?,
            "REPEAT" => self.repeat()?,
            "ACCELERATION_STRUCTURE" => return Err(self.tokens.unsupported("ray tracing")),
            kind @ ("DEVICE_FEATURE" | "DEVICE_PROPERTY" | "DEVICE_EXTENSION" | "INSTANCE_EXTENSION") => {
                let name = self.tokens.word("the name of what is required")?;
                // A misspelt feature would skip on every device. One of a named structure may be newer than we are.
                if kind == "DEVICE_FEATURE" && !name.contains('.') && !Feature::is_known(name) {
                    return Err(self.tokens.unknown("feature", Feature::listed().iter().map(String::as_str)));
                }
                self.script.requirements.push((name.into(), self.tokens.last()));
            }
            "SET" => {
                // The supervisor has read the value.
                self.tokens.keyword("ENGINE_DATA")?;
                self.tokens.keyword("fence_timeout_ms")?;
                self.tokens.int::<u32>("a number of milliseconds")?;
            }
            word if commands::REPEATABLE.contains(&word) => {
                let command = self.command(word)?;
                self.script.commands.extend(command);
            }
            _ => return Err(self.tokens.unknown("command", DECLARATIONS.into_iter().chain(commands::REPEATABLE))),
        }
        Ok(())
    }

    /// The word that starts the next entry of a block, or `None` at its `END`.
    fn entry(&mut self) -> Result<Option<&'t str>, Problem> {
        self.tokens.skip_line_ends();
        Ok(Some(self.tokens.word("`END`")?).filter(|&word| word != "END"))
    }

    /// The word that starts the next option of a line, or `None` at its end.
    fn option(&mut self) -> Result<Option<&'t str>, Problem> {
        (!self.tokens.at_line_end()).then(|| self.tokens.word("the end of the line")).transpose()
    }

    fn named<T>(&mut self, what: &str, from_name: impl FnOnce(&str) -> Option<T>) -> Result<T, Problem> {
        from_name(self.tokens.word(&format!("the {what}"))?).ok_or_else(|| self.tokens.unknown(what, []))
    }

    fn number_after<T: TryFrom<i128>>(&mut self, keyword: &str) -> Result<T, Problem> {
        self.tokens.keyword(keyword)?;
        self.tokens.int(&format!("the number after `{keyword}`"))
    }

    /// The file whose name comes next.
    fn other_file(&mut self) -> Result<Location, Problem> {
        let name = self.tokens.string("a file name")?;
        self.location.locate(&name).map_err(|miss| self.tokens.error(miss.describe(&name)))
    }

    fn reserve(&mut self, bytes: usize) -> Result<(), Problem> {
        super::reserve(&mut self.bytes, bytes).map_err(|message| self.tokens.error(message))
    }
}
