//! Generates the TOML case of one entry point of a bare shader.

use std::collections::HashSet;

use rspirv::spirv::Op;

use super::Recipe;
use super::inputs::{Entries, Inputs};
use super::reflection::{Reflected, invocations};
use crate::case::toml::{Keys, Tree, is_plain_name, without_empty_tables};
use crate::plan::Stage;
use crate::shader::entries::EntryPoint;
use crate::shader::{Variable, VariableKind};

/// No generated number is this, so a pixel that has it was not written.
const CLEAR: u32 = 77;
/// Of a descriptor array; the rest are zero, and are not compared.
const MAX_DESCRIPTORS: u32 = 64;
const MIN_OPEN_LENGTH: usize = 64;

pub(super) struct Generator {
    /// The shader's file name.
    pub shader: String,
    pub entry: Option<EntryPoint>,
    pub reflected: Option<Reflected>,
    /// The resources of the WGSL that this shader is a translation of.
    pub model: Vec<Variable>,
    pub translations: Vec<String>,
    /// Whether `run` would make an axis of its `discard`.
    pub may_discard: bool,
    pub seed: u64,
    /// Then the driver gets the shader as it was written, or as naga would give it.
    pub compile_only: bool,
}

impl Generator {
    pub fn case(&self, recipe: &Recipe) -> Tree {
        let about = match self.compile_only {
            true => "The driver compiles the shader.",
            false => "On generated inputs, the shader computes what the reference does.",
        };
        let translations = Tree::list(self.translations.iter().map(String::as_str));
        let sweep = Tree::table((!self.translations.is_empty()).then_some(("translations", translations)));
        let mut case = vec![("about", about.into()), ("shader", self.shader.as_str().into()), ("sweep", sweep)];
        if let Some(entry) = &self.entry {
            let is_draw = entry.stage == Stage::Fragment;
            let step = vec![(if is_draw { "draw" } else { "dispatch" }, entry.name.as_str().into())];
            match &self.reflected {
                Some(reflected) => case.extend(self.tables(reflected, recipe, step, is_draw)),
                None => case.push(("step", Tree::list([Tree::table(step)]))),
            }
        }
        Tree::table(case)
    }

    /// The tables that depend on what the shader declares.
    fn tables(&self, reflected: &Reflected, recipe: &Recipe, mut step: Keys, is_draw: bool) -> Keys {
        let open_length = invocations(&reflected.compiled).saturating_mul(4).max(MIN_OPEN_LENGTH);
        let inputs = Inputs { seed: self.seed, spread: recipe.spread, open_length };
        step.push(("constants", Tree::table(reflected.constants.iter().cloned())));
        let mut lowering = Keys::new();
        let limits_loops = !self.compile_only && reflected.has_any(&[Op::LoopMerge]);
        lowering.extend(limits_loops.then(|| ("loop_limit", recipe.loop_limit.into())));
        let discard = if self.compile_only { "kill" } else { "demote" };
        lowering.extend((is_draw && self.may_discard).then(|| ("discard", discard.into())));

        let (init, mut results) = self.resources(reflected, &inputs);
        results.extend(reflected.watch.iter().cloned());
        let mut target = Keys::new();
        if is_draw {
            step.extend([("inputs", varyings(reflected, &inputs)), ("z", 0.25.into())]);
            target.extend([("size", Tree::list([recipe.target_side; 2])), ("clear", CLEAR.into())]);
            results.extend(reflected.compiled.outputs.iter().map(|output| format!("target.color{}", output.location)));
            if reflected.writes_depth() {
                target.push(("depth", Tree::table([("clear", Tree::from(0.77)), ("compare", "always".into())])));
                results.push("target.depth".into());
            }
        }
        results.retain(|_| !self.compile_only);
        without_empty_tables(vec![
            ("lowering", Tree::table(lowering)),
            ("target", Tree::table(target)),
            ("step", Tree::list([Tree::table(without_empty_tables(step))])),
            ("expect", Tree::table(results.into_iter().map(|key| (key, "reference")))),
            ("init", Tree::table(init)),
        ])
    }

    /// The entries of `[init]`, and the keys of what the shader may write.
    fn resources(&self, reflected: &Reflected, inputs: &Inputs) -> (Entries, Vec<String>) {
        let (mut init, mut results, mut slots) = (Vec::new(), Vec::new(), HashSet::new());
        let variables = &reflected.compiled.variables;
        for variable in variables.iter().filter(|variable| variable.used && slots.insert(variable.slot)) {
            let Some(key) = key_of(variable, variables) else { continue };
            let model = self.model.iter().find(|model| model.used && model.slot == variable.slot).unwrap_or(variable);
            for element in 0..variable.array_len.unwrap_or(1).min(MAX_DESCRIPTORS) {
                let key = if variable.array_len.is_some() { format!("{key}[{element}]") } else { key.clone() };
                init.extend(inputs.resource(&key, variable, model, element));
                if let VariableKind::StorageBuffer(_)
                | VariableKind::Image { storage: true, .. }
                | VariableKind::TexelBuffer { storage: true, .. } = variable.kind
                {
                    results.push(key);
                }
            }
        }
        (init, results)
    }
}

fn key_of(variable: &Variable, all: &[Variable]) -> Option<String> {
    let is_unique = all.iter().filter(|other| other.name == variable.name).count() == 1;
    match variable.slot {
        _ if is_plain_name(&variable.name) && is_unique && variable.name != "target" => Some(variable.name.clone()),
        Some((set, binding)) => Some(format!("{set}:{binding}")),
        None => variable.block_name.clone().filter(|name| is_plain_name(name)),
    }
}

/// Inputs that share a location get one number, which fills each of them.
fn varyings(reflected: &Reflected, inputs: &Inputs) -> Tree {
    let locations = reflected.compiled.inputs.chunk_by(|one, next| one.location == next.location);
    Tree::table(locations.map(|shared| {
        let input = shared[0];
        let component = |index| Tree::from(inputs.number([u32::MAX, 1, input.location, index], input.scalar));
        let is_one = shared.len() > 1 || input.components == 1;
        let value = if is_one { component(0) } else { Tree::list((0..input.components).map(component)) };
        (format!("location{}", input.location), value)
    }))
}
