//! What `vkassay::shader` makes of sources. No test here needs a driver.

mod cache;
mod corpus;
mod errors;
mod lowering;
mod needs;
mod reflection;

use vkassay::plan::{Number, Stage};
use vkassay::shader::{Compiled, Entry, Error, Language, Lowering, Request, Shader, disassemble};

const COMP: Language = Language::Glsl(Stage::Compute);
const FRAG: Language = Language::Glsl(Stage::Fragment);

/// Without `call`, the first entry point.
#[derive(Default)]
struct Ask<'a> {
    call: Option<&'a str>,
    constants: &'a [(&'a str, i128)],
    lowering: &'a [(&'a str, &'a str)],
    watch: &'a [&'a str],
}

impl Ask<'_> {
    fn compile(&self, language: Language, source: impl AsRef<[u8]>) -> Result<Compiled, Error> {
        let shader = Shader::parse(language, source.as_ref())?;
        let entry = self.call.map(|function| Entry::Call(function.into())).unwrap_or_else(|| {
            let (name, stage) = shader.entry_points().remove(0);
            Entry::Named(name, stage)
        });
        let mut lowering = Lowering::default();
        self.lowering.iter().for_each(|(key, value)| lowering.set(key, value).unwrap());
        let constants: Vec<_> = self.constants.iter().map(|&(name, value)| (name.into(), Number::Int(value))).collect();
        let watch: Vec<_> = self.watch.iter().map(|&name| name.into()).collect();
        shader.compile(&Request { entry, constants: &constants, lowering: &lowering, watch: &watch, groups: [2, 1, 1] })
    }
}

fn compile(language: Language, source: impl AsRef<[u8]>) -> Result<Compiled, Error> {
    Ask::default().compile(language, source)
}

fn text(compiled: &Compiled) -> String {
    disassemble(&compiled.program.words)
}

/// A compute shader in assembly, with an empty `main` and the types `%void` and `%uint`.
fn assembly(preamble: &str, annotations: &str, globals: &str) -> String {
    format!(
        "OpCapability Shader\n{preamble}\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"\n\
         OpExecutionMode %main LocalSize 1 1 1\n{annotations}\n%void = OpTypeVoid\n%uint = OpTypeInt 32 0\n{globals}\n\
         %signature = OpTypeFunction %void\n%main = OpFunction %void None %signature\n%start = OpLabel\nOpReturn\n\
         OpFunctionEnd\n"
    )
}
