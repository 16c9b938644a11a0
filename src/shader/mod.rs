//! WGSL, GLSL, assembly or binary, to SPIR-V that has passed spirv-val.
//!
//! [`Shader::parse`] does what all variants of a source share. [`Shader::compile`] makes one entry
//! point ready for a driver, and describes it.

mod assembly;
mod branches;
mod cache;
mod compile;
mod constants;
mod discard_axis;
pub mod entries;
mod error;
mod glsl;
pub mod lexer;
pub mod lines;
mod lowering;
mod native;
mod optimizer;
mod optimizer_flags;
mod reconvergence;
mod triangle;
mod validate;
mod versions;
mod wgsl;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::plan::{Needs, Number, Program, Stage};

pub use crate::spirv::passes::{Discard, Order, Reach, WatchRegion};
pub use crate::spirv::reflect::{ImageType, Texel, Variable, VariableKind, Varying};
pub use assembly::disassemble;
pub use cache::Cache;
pub use discard_axis::discard_lowerings;
pub use error::{Error, ErrorKind};
pub use lowering::{Index, Loops, Lowering, Memory, Optimize, WorkgroupInit};
pub use reconvergence::with_maximal_reconvergence;
pub use triangle::covering_triangle;
pub use versions::{VERSIONS, versions};
pub use wgsl::{COMPILER as WGSL_COMPILER, outline::Outline};

use native::Native;
use wgsl::Wgsl;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Wgsl,
    Assembly,
    Binary,
    Glsl(Stage),
}

impl Language {
    pub fn of_file(name: &str) -> Option<Self> {
        Some(match name.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "wgsl" => Self::Wgsl,
            "spvasm" => Self::Assembly,
            "spv" => Self::Binary,
            "comp" => Self::Glsl(Stage::Compute),
            "frag" => Self::Glsl(Stage::Fragment),
            "vert" => Self::Glsl(Stage::Vertex),
            _ => return None,
        })
    }
}

/// Which SPIR-V 1.x GLSL and assembly become.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Version {
    /// 1.3 for GLSL. For assembly that of its `; Version:` comment, or else the lowest.
    #[default]
    Default,
    /// The lowest in which the shader is valid.
    Lowest,
    Minor(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Entry {
    Named(String, Stage),
    /// A function without parameters, run by one compute invocation.
    Call(String),
}

#[derive(Clone, Debug)]
pub struct Request<'a> {
    pub entry: Entry,
    /// By the names of [`Shader::constant_names`]. A bool is 0 or 1.
    pub constants: &'a [(String, Number)],
    pub lowering: &'a Lowering,
    /// Private and workgroup variables to copy out of a compute shader. Other names are ignored.
    pub watch: &'a [String],
    pub groups: [u32; 3],
}

#[derive(Clone, Debug)]
pub struct Compiled {
    pub program: Program,
    pub needs: Needs,
    /// Every declared resource, used or not. The buffer of watched variables is not among them.
    pub variables: Vec<Variable>,
    /// The private and workgroup variables.
    pub local_names: Vec<String>,
    pub workgroup_size: [u32; 3],
    pub inputs: Vec<Varying>,
    pub outputs: Vec<Varying>,
    pub watch: Option<WatchBuffer>,
}

/// The storage buffer that watched variables are copied to.
#[derive(Clone, Debug)]
pub struct WatchBuffer {
    pub slot: (u32, u32),
    pub bytes: usize,
    pub regions: Vec<(String, WatchRegion)>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct ParseOptions {
    pub version: Version,
    /// What it compiles to has `OpLine`s into the source. See [`lines`].
    pub with_lines: bool,
    /// See [`Lowering::is_known_valid`].
    pub is_known_valid: bool,
}

/// A source that is valid in its language.
#[derive(Clone, Debug)]
pub struct Shader(Arc<Parsed>);

#[derive(Debug)]
enum Parsed {
    Wgsl(Box<Wgsl>),
    Native(Box<Native>),
}

thread_local! {
    static SHADERS: Cache<(Language, Vec<u8>, ParseOptions), Shader> = Cache::default();
}

impl Parsed {
    fn plain(
        language: Language,
        source: &[u8],
        ParseOptions { version, is_known_valid, .. }: ParseOptions,
    ) -> Result<Self, Error> {
        if source.trim_ascii().is_empty() {
            return Err(Error::invalid("the shader is empty"));
        }
        let text = || {
            str::from_utf8(source).map_err(|error| {
                Error::invalid("the shader is not UTF-8 text").at(Some(error.valid_up_to()..error.valid_up_to()))
            })
        };
        let native = match language {
            Language::Wgsl => return Ok(Self::Wgsl(Box::new(Wgsl::parse(text()?, is_known_valid)?))),
            Language::Assembly => assembly::assemble(text()?, version)?,
            Language::Binary => validate::binary(source)?,
            Language::Glsl(stage) => glsl::compile(text()?, stage, version, is_known_valid)?,
        };
        Ok(Self::Native(Box::new(Native::new(native)?)))
    }

    fn lined(language: Language, source: &[u8], options: ParseOptions) -> Result<Self, Error> {
        let mut parsed = match (language, str::from_utf8(source)) {
            (Language::Glsl(_), Ok(text)) => Self::plain(language, lines::mark_glsl(text).as_bytes(), options)?,
            _ => Self::plain(language, source, options)?,
        };
        match (&mut parsed, language, str::from_utf8(source)) {
            (Self::Wgsl(wgsl), ..) => wgsl.with_lines = true,
            (Self::Native(native), Language::Assembly, Ok(text)) => {
                native.rewrite(|module, words| lines::of_assembly(module, words, text))?;
            }
            (Self::Native(native), Language::Glsl(_), _) => {
                native.rewrite(|module, _| lines::of_marked_glsl(module))?
            }
            (Self::Native(_), ..) => {}
        }
        Ok(parsed)
    }

    fn estimated_bytes(&self) -> usize {
        match self {
            Self::Wgsl(wgsl) => wgsl.estimated_bytes(),
            Self::Native(native) => native.estimated_bytes(),
        }
    }
}

impl Shader {
    pub fn parse(language: Language, source: &[u8]) -> Result<Self, Error> {
        Self::parse_as(language, source, ParseOptions::default())
    }

    pub fn parse_as(language: Language, source: &[u8], options: ParseOptions) -> Result<Self, Error> {
        SHADERS.with(|shaders| {
            shaders.get_or_make(&(language, source.to_vec(), options), |_| {
                let parsed = if options.with_lines { Parsed::lined } else { Parsed::plain }(language, source, options)?;
                let bytes = source.len() + parsed.estimated_bytes();
                Ok((Self(parsed.into()), bytes))
            })
        })
    }

    /// After the passes that spirv-opt's command line calls `flags`.
    pub fn optimized(self, flags: &[String]) -> Result<Self, Error> {
        match &*self.0 {
            _ if flags.is_empty() => Ok(self),
            Parsed::Native(native) => Ok(Self(Parsed::Native(Box::new(native.optimized(flags)?)).into())),
            Parsed::Wgsl(_) => Err(Error::request("spirv-opt's flags do not apply to WGSL")),
        }
    }

    /// The values that these bits stand for, by specialization id. As in Vulkan, an id that the shader
    /// lacks has no effect.
    pub fn constants_of_bits(&self, bits: &BTreeMap<u32, u32>) -> Result<Vec<(String, Number)>, Error> {
        let mut values = BTreeMap::new();
        for declared in self.declared_constants() {
            let Some((id, &bits)) = declared.id.and_then(|id| bits.get_key_value(&id)) else { continue };
            if declared.scalar.bits != 32 {
                return Err(Error::request(format!("constant {id} is {}, and its value has 32 bits", declared.scalar)));
            }
            values.entry(id.to_string()).or_insert(declared.scalar.decode(bits.into()));
        }
        Ok(values.into_iter().collect())
    }

    /// The whole module, which for WGSL exists only once an entry point and lowerings are chosen.
    pub fn assembly(&self) -> Option<String> {
        match &*self.0 {
            Parsed::Wgsl(_) => None,
            Parsed::Native(native) => Some(native.assembly()),
        }
    }

    pub fn entry_points(&self) -> Vec<(String, Stage)> {
        match &*self.0 {
            Parsed::Wgsl(wgsl) => wgsl.entry_points(),
            Parsed::Native(native) => native.entry_points(),
        }
    }

    /// Overrides or specialization constants, each by its name and by its id.
    pub fn constant_names(&self) -> Vec<String> {
        self.declared_constants().iter().flat_map(constants::Declared::names).collect()
    }

    fn declared_constants(&self) -> &[constants::Declared] {
        match &*self.0 {
            Parsed::Wgsl(wgsl) => &wgsl.constants,
            Parsed::Native(native) => &native.constants,
        }
    }

    /// The names of each override that a request must give a value.
    pub fn constants_without_default(&self) -> Vec<Vec<String>> {
        match &*self.0 {
            Parsed::Wgsl(wgsl) => wgsl.without_default().map(|declared| declared.names().collect()).collect(),
            Parsed::Native(_) => Vec::new(),
        }
    }

    pub fn compile(&self, request: &Request<'_>) -> Result<Compiled, Error> {
        if let Entry::Named(name, stage) = &request.entry
            && !self.entry_points().iter().any(|found| (&found.0, &found.1) == (name, stage))
        {
            return Err(Error::request(format!("the shader has no {stage} entry point `{name}`")));
        }
        compile::finish(
            match &*self.0 {
                Parsed::Wgsl(wgsl) => wgsl.draft(request)?,
                Parsed::Native(native) => native.draft(request)?,
            },
            request,
        )
    }
}
