//! Writes the TOML case of one entry point of a bare shader.

use std::collections::HashSet;

use rspirv::spirv::Op;

use super::Recipe;
use super::entries::EntryPoint;
use super::inputs::{Entries, Inputs, is_plain, list, number};
use super::subject::{Subject, invocations};
use crate::plan::Stage;
use crate::shader::{Variable, VariableKind};

/// No made-up number is this, so a pixel that has it was not written.
const CLEAR: u32 = 77;
/// Of a descriptor array; the rest are zero, and are not compared.
const MAX_DESCRIPTORS: u32 = 64;
const MIN_OPEN_LENGTH: usize = 64;

pub(super) struct Outline {
    /// The shader's file name.
    pub shader: String,
    pub entry: Option<EntryPoint>,
    pub subject: Option<Subject>,
    /// The resources of the WGSL that this shader is a translation of.
    pub model: Vec<Variable>,
    pub translations: Vec<String>,
    /// Whether `run` would make an axis of its `discard`.
    pub may_discard: bool,
    pub seed: u64,
}

fn quoted(text: &str) -> String {
    toml_edit::Value::from(text).to_string()
}

fn table(header: &str, entries: &[(impl AsRef<str>, String)]) -> String {
    let lines = entries.iter().map(|(key, value)| format!("{} = {value}\n", toml_edit::Key::new(key.as_ref())));
    if entries.is_empty() { String::new() } else { format!("\n{header}\n{}", lines.collect::<String>()) }
}

fn inline(entries: impl Iterator<Item = (String, String)>) -> Option<String> {
    let entries: Vec<_> = entries.map(|(key, value)| format!("{} = {value}", toml_edit::Key::new(key))).collect();
    (!entries.is_empty()).then(|| format!("{{ {} }}", entries.join(", ")))
}

impl Outline {
    pub fn text(&self, recipe: &Recipe) -> String {
        let about = quoted("On made-up inputs, the shader computes what the reference does.");
        let mut text = format!("about = {about}\nshader = {}\n", quoted(&self.shader));
        let is_draw = self.entry.as_ref().is_some_and(|entry| entry.stage == Stage::Fragment);
        text += "\n[sweep]\n";
        if !self.translations.is_empty() {
            text += &format!("translations = {}\n", list(self.translations.iter().map(|name| quoted(name))));
        }
        let Some(entry) = &self.entry else { return text };
        let mut step = vec![(if is_draw { "draw" } else { "dispatch" }, quoted(&entry.name))];
        let Some(subject) = &self.subject else { return text + &table("[[step]]", &step) };

        let open_length = invocations(&subject.compiled).saturating_mul(4).max(MIN_OPEN_LENGTH);
        let inputs = Inputs { seed: self.seed, spread: recipe.spread, open_length };
        let constants = subject.constants.iter().map(|(name, value)| (name.clone(), number(*value)));
        step.extend(inline(constants).map(|constants| ("constants", constants)));
        let mut lowering = Vec::new();
        lowering.extend(subject.has_any(&[Op::LoopMerge]).then(|| ("loop_limit", recipe.loop_limit.to_string())));
        lowering.extend((is_draw && self.may_discard).then(|| ("discard", quoted("demote"))));

        let (init, mut results) = self.resources(subject, &inputs);
        results.extend(subject.probes.iter().cloned());
        let mut target = Vec::new();
        if is_draw {
            step.extend(varyings(subject, &inputs).map(|inputs| ("inputs", inputs)));
            step.push(("z", "0.25".into()));
            target.extend([("size", format!("[{0}, {0}]", recipe.target_side)), ("clear", CLEAR.to_string())]);
            results.extend(subject.compiled.outputs.iter().map(|output| format!("target.color{}", output.location)));
            results.dedup();
            if subject.writes_depth() {
                target.push(("depth", "{ clear = 0.77, compare = \"always\" }".into()));
                results.push("target.depth".into());
            }
        }
        let expect: Entries = results.into_iter().map(|key| (key, quoted("reference"))).collect();
        let tables = [table("[lowering]", &lowering), table("[target]", &target), table("[[step]]", &step)];
        text + &tables.concat() + &table("[expect]", &expect) + &table("[init]", &init)
    }

    /// The entries of `[init]`, and the keys of what the shader may write.
    fn resources(&self, subject: &Subject, inputs: &Inputs) -> (Entries, Vec<String>) {
        let (mut init, mut results, mut slots) = (Vec::new(), Vec::new(), HashSet::new());
        let variables = &subject.compiled.variables;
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
        _ if is_plain(&variable.name) && is_unique && variable.name != "target" => Some(variable.name.clone()),
        Some((set, binding)) => Some(format!("{set}:{binding}")),
        None => variable.block_name.clone().filter(|name| is_plain(name)),
    }
}

/// Inputs that share a location get one number, which fills each of them.
fn varyings(subject: &Subject, inputs: &Inputs) -> Option<String> {
    let locations = subject.compiled.inputs.chunk_by(|one, next| one.location == next.location);
    inline(locations.map(|shared| {
        let input = shared[0];
        let component = |index| number(inputs.number([u32::MAX, 1, input.location, index], input.scalar));
        let is_one = shared.len() > 1 || input.components == 1;
        let value = if is_one { component(0) } else { list((0..input.components).map(component)) };
        (format!("location{}", input.location), value)
    }))
}
