//! The `[sweep]` table: puts other compilers' translations of a case's shader into its plan.

use std::mem::discriminant;

use super::steps::{CompiledStep, StepWork};
use crate::case::toml::syntax::Node;
use crate::case::toml::template::{Case, Scope, Source};
use crate::case::{Problem, Translation, translations};
use crate::plan::{Binding, Descriptor, Number, Pipeline, Plan, Stage, Work};
use crate::shader::entries::{self, EntryPoint};
use crate::shader::{Compiled, Entry, Lowering, Request, Variable, VariableKind};

pub(super) const KEYS: &[&str] = &["translations"];

pub(super) struct Translator<'a> {
    pub case: &'a Case,
    pub scope: &'a Scope<'a>,
    pub lowering: &'a Lowering,
    /// Those of the case's own shader.
    pub entry_points: Vec<(String, Stage)>,
    pub steps: &'a [CompiledStep],
    pub plan: &'a Plan,
}

impl Translator<'_> {
    pub fn read(&self, table: &Node) -> Result<Vec<Translation>, Problem> {
        table.allow_keys(KEYS)?;
        let Some(names) = table.get("translations") else { return Ok(Vec::new()) };
        let ([step], Some(entry)) = (self.steps, self.case.entry_point()) else {
            return Err(names.error("translations are compared over one `[[step]]`, a dispatch or a draw"));
        };
        let translation = |name: &Node| {
            let file = name.string()?;
            self.case.location.locate(file).map_err(|miss| name.error(miss.describe(file)))?;
            let plan = self.compile(name, step, &entry).and_then(|theirs| self.plan_with(step, theirs));
            Ok(Translation { name: file.into(), plan })
        };
        names.list()?.iter().map(translation).collect()
    }

    fn compile(&self, name: &Node, step: &CompiledStep, entry: &EntryPoint) -> Result<Compiled, String> {
        let words = |problem: Problem| problem.message;
        let ours = self.entry_points.iter().map(|(name, stage)| EntryPoint { name: name.clone(), stage: *stage });
        let file = self.case.location.find(name.string().map_err(words)?).ok_or("it is gone")?;
        let theirs = translations::entry_points(&file).map_err(words)?;
        let entry =
            entries::counterpart(entry, &ours.collect::<Vec<_>>(), &theirs).ok_or("it lacks the entry point")?;
        let source = Source::module(self.case, self.scope, name, Some(entry)).map_err(words)?;
        let shader = source.parse(Default::default()).map_err(words)?;

        // A compiler may have put an override's value in its place.
        let (known, given) = (shader.constant_names(), step.node.get("constants"));
        let mut constants = Vec::<(String, Number)>::new();
        for (name, _, value) in given.and_then(|table| table.entries().ok()).into_iter().flatten() {
            if known.iter().any(|known| known == name) {
                constants.push((name.into(), value.number().map_err(words)?));
            }
        }
        let groups = if let StepWork::Dispatch { groups, .. } = step.work { groups } else { [1; 3] };
        let lowering = &Lowering { loop_limit: self.lowering.loop_limit, ..Lowering::default() };
        let entry = Entry::Named(entry.name.clone(), entry.stage);
        let request = Request { entry, constants: &constants, lowering, watch: &[], groups };
        shader.compile(&request).map_err(|error| error.message)
    }

    /// The case's resources and steps, with another program.
    fn plan_with(&self, step: &CompiledStep, theirs: Compiled) -> Result<Plan, String> {
        if theirs.outputs != step.main.outputs || theirs.inputs.iter().any(|it| !step.main.inputs.contains(it)) {
            return Err("its inputs or outputs have other types or locations".into());
        }
        let mut plan = self.plan.clone();
        let mut bindings = Vec::<Binding>::new();
        for variable in theirs.variables.iter().filter(|variable| variable.used) {
            let binding = self.binding(variable, &step.main.variables, &plan.pipelines[0])?;
            bindings
                .extend(binding.filter(|new| bindings.iter().all(|it| (it.set, it.binding) != (new.set, new.binding))));
        }
        let pipeline = &mut plan.pipelines[0];
        pipeline.bindings = bindings;
        match &mut pipeline.work {
            Work::Graphics(graphics) => graphics.fragment = theirs.program,
            Work::Compute { program, workgroup_size } => {
                (*program, *workgroup_size) = (theirs.program, theirs.workgroup_size);
            }
        }
        Ok(plan)
    }

    /// The case's resource for a variable of the translation. Names count first, since numbers may have changed.
    fn binding(&self, theirs: &Variable, ours: &[Variable], pipeline: &Pipeline) -> Result<Option<Binding>, String> {
        let is_named = |ours: &&Variable| {
            let block = theirs.block_name.as_deref().and_then(|block| block.strip_prefix(&ours.name));
            !ours.name.is_empty()
                && (ours.name == theirs.name || matches!(block, Some("_block" | "_block_tint_explicit_layout")))
        };
        let added = || match theirs.slot {
            Some((set, binding)) => format!("its resource at {set}:{binding} is not one of the source's"),
            None => "its push constants are not the source's".to_owned(),
        };
        let used = || ours.iter().filter(|ours| ours.used);
        let own = used().find(is_named).or_else(|| used().find(|ours| ours.slot == theirs.slot));
        let own = own.filter(|own| is_same_kind(own, theirs)).ok_or_else(added)?;
        let least = theirs.layout().map_or(0, |layout| layout.size());
        let Some((set, binding)) = theirs.slot else {
            return if least <= pipeline.push_constants.len() { Ok(None) } else { Err(added()) };
        };
        let found = pipeline.bindings.iter().find(|it| Some((it.set, it.binding)) == own.slot).ok_or_else(added)?;
        if let Some(&(Descriptor::StorageBuffer(buffer) | Descriptor::UniformBuffer(buffer))) =
            found.descriptors.first()
            && self.plan.buffers[buffer].bytes.len() + TAIL_PADDING < least
        {
            return Err(added());
        }
        Ok(Some(Binding { set, binding, ..found.clone() }))
    }
}

/// A compiler may spell out the padding at the end of a type. If it touches it, the reference says so.
const TAIL_PADDING: usize = 256;

fn is_same_kind(ours: &Variable, theirs: &Variable) -> bool {
    ours.array_len == theirs.array_len
        && match (&ours.kind, &theirs.kind) {
            (VariableKind::Image { storage, image }, VariableKind::Image { storage: other, image: seen }) => {
                (storage, image.dimension, image.multisampled) == (other, seen.dimension, seen.multisampled)
                    && image.texel.kind == seen.texel.kind
                    && seen.texel.format.is_none_or(|format| Some(format) == image.texel.format)
            }
            (ours, theirs) => discriminant(ours) == discriminant(theirs),
        }
}
