//! Compiles one entry point of a bare shader, to find the resources and constants that its case needs.

use std::sync::LazyLock;

use regex::Regex;
use rspirv::spirv::{BuiltIn, Decoration, Op};

use crate::case::files::Location;
use crate::case::toml::is_plain_name;
use crate::plan::{Number, Stage};
use crate::shader::entries::{EntryPoint, module_with};
use crate::shader::{Compiled, Entry, Language, Lowering, Request, Shader};
use crate::spirv::raw_instructions;
use crate::spirv::reflect::Reflection;

/// Of all copies of one private or workgroup variable.
const MAX_WATCHED_SCALARS: usize = 1 << 16;

pub(super) struct Reflected {
    pub compiled: Compiled,
    pub constants: Vec<(String, Number)>,
    /// Another compiler cannot have known such a value.
    pub has_generated_constant: bool,
    /// Private and workgroup variables to compare, if the shader can write nothing else.
    pub watch: Vec<String>,
}

impl Reflected {
    /// `None` if it does not compile. Preparing its case then says why.
    pub fn compile(file: &Location, entry: &EntryPoint) -> Option<Self> {
        let language = Language::of_file(&file.name())?;
        let (shader, mut constants) = match language {
            Language::Binary => (Shader::parse(language, &file.read().ok()?), Vec::new()),
            Language::Assembly => {
                let module = module_with(&file.read_text().ok()?.text, Some(entry));
                (Shader::parse(language, module.as_bytes()), Vec::new())
            }
            _ => {
                let text = file.read_text().ok()?.text;
                (Shader::parse(language, text.as_bytes()), stated_overrides(&text))
            }
        };
        let shader = shader.ok()?;
        let known = shader.constant_names();
        constants.retain(|(name, _)| known.contains(name));
        let stated = constants.len();
        for names in shader.constants_without_default() {
            if !constants.iter().any(|(given, _)| names.contains(given)) {
                // Every type can hold 1, and it is a valid size.
                constants.extend(names.into_iter().next().map(|name| (name, Number::Int(1))));
            }
        }

        let compile = |watch: &[String]| {
            let (entry, lowering) = (Entry::Named(entry.name.clone(), entry.stage), &Lowering::default());
            shader.compile(&Request { entry, constants: &constants, lowering, watch, groups: [1; 3] }).ok()
        };
        let compiled = compile(&[])?;
        let mut watch = if entry.stage == Stage::Compute { worth_watching(&compiled)? } else { Vec::new() };
        if !watch.is_empty() && compile(&watch).is_none() {
            watch.clear();
        }
        Some(Self { compiled, has_generated_constant: constants.len() > stated, constants, watch })
    }

    pub fn has_any(&self, ops: &[Op]) -> bool {
        raw_instructions(&self.compiled.program.words).any(|(opcode, _)| ops.iter().any(|&op| op as u32 == opcode))
    }

    pub fn writes_depth(&self) -> bool {
        raw_instructions(&self.compiled.program.words).any(|(opcode, operands)| {
            [Op::Decorate as u32, Op::MemberDecorate as u32].contains(&opcode)
                && operands.ends_with(&[Decoration::BuiltIn as u32, BuiltIn::FragDepth as u32])
        })
    }
}

pub(super) fn invocations(compiled: &Compiled) -> usize {
    compiled.workgroup_size.iter().fold(1, |total, &side| total.saturating_mul(side as usize))
}

/// The values that Tint's tests were compiled with: `// flags: --overrides a=1,b=2`.
fn stated_overrides(text: &str) -> Vec<(String, Number)> {
    static FLAG: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^//\s*flags:.*--overrides[ =](\S+)").expect("the pattern is valid"));
    let Some(flag) = FLAG.captures(text) else { return Vec::new() };
    let pair = |pair: &str| {
        let (name, value) = pair.split_once('=')?;
        Some((name.to_owned(), value.parse().map(Number::Int).or_else(|_| value.parse().map(Number::Float)).ok()?))
    };
    flag[1].split(',').filter_map(pair).collect()
}

/// Watching a variable wraps the entry point, so it is done only for a shader that has no results of its own.
fn worth_watching(compiled: &Compiled) -> Option<Vec<String>> {
    let module = crate::spirv::parse(&compiled.program.words).ok()?;
    let reflection = Reflection::new(&module);
    let entry = reflection.entry_point(&compiled.program.entry, Stage::Compute)?;
    if reflection.uses_writable_storage(&entry) {
        return Some(Vec::new());
    }
    let is_small = |id| {
        let layout = reflection.variable_layout(id);
        layout.is_ok_and(|layout| layout.leaf_count().saturating_mul(invocations(compiled)) <= MAX_WATCHED_SCALARS)
    };
    let is_free = |name: &str| {
        compiled.local_names.iter().filter(|local| *local == name).count() == 1
            && compiled.variables.iter().all(|it| it.name != name && it.block_name.as_deref() != Some(name))
    };
    let locals = reflection.locals().filter(|&(name, id)| entry.uses(id) && is_plain_name(name) && is_free(name));
    Some(locals.filter(|&(_, id)| is_small(id)).map(|(name, _)| name.to_owned()).collect())
}
