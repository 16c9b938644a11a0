//! Recompiles a variant with other settings, to explain what the reference found in it.

use crate::case::toml::template::{Case, Expressions, Scope, Source};
use crate::case::{Instruction, Omit, Prepared, Relaxed, translations};
use crate::plan::{Job, Place, Plan, Stage};
use crate::shader::{self, Discard, Index, Language, Loops, Lowering, Optimize, WorkgroupInit};

/// How a variant is built, if not as it is run.
#[derive(Clone, Copy, Default)]
pub(super) struct Recompile<'a> {
    pub with_lines: bool,
    pub omit: Omit,
    /// The file that takes the place of the case's `shader`.
    pub translation: Option<&'a str>,
}

impl Case {
    pub fn places(&self, choices: &[(&str, &str)], plan: &Plan, wanted: &[Instruction]) -> Option<Vec<Option<Place>>> {
        let expressions = Expressions::new(&self.environment);
        let (scope, lowering) = self.choose(&expressions, choices).ok()?;
        let recompile = Recompile { with_lines: true, ..Recompile::default() };
        let lined = super::prepare(self, &scope, &lowering, recompile).ok()?.job.plan;
        let main = Source::main(self, &scope).ok()?;
        let vertex = self.root.get("vertex_shader").and_then(|name| Source::file(self, &scope, name).ok());
        let place = |&Instruction { pipeline, stage, ordinal }: &Instruction| {
            let [plain, lined] = [plan, &lined].map(|plan| {
                let programs = plan.pipelines.get(pipeline)?.programs();
                programs.into_iter().find(|(found, _)| *found == stage).map(|(_, program)| &program.words)
            });
            let source = vertex.as_ref().filter(|_| stage == Stage::Vertex).unwrap_or(&main);
            let position = shader::lines::position(plain?, lined?, ordinal)?;
            Some(source.place(shader::lines::span(source.text()?, position)?))
        };
        Some(wanted.iter().map(place).collect())
    }

    pub fn source_lines(&self, choices: &[(&str, &str)]) -> Option<Vec<Vec<usize>>> {
        let expressions = Expressions::new(&self.environment);
        let (scope, _) = self.choose(&expressions, choices).ok()?;
        let vertex = self.root.get("vertex_shader").and_then(|name| Source::file(self, &scope, name).ok());
        let sources = [Source::main(self, &scope).ok()?].into_iter().chain(vertex);
        Some(sources.filter_map(|source| source.line_numbers()).collect())
    }

    pub fn relaxed(&self, choices: &[(&str, &str)], relaxed: Relaxed) -> Option<Prepared> {
        let expressions = Expressions::new(&self.environment);
        let (scope, lowering) = self.choose(&expressions, choices).ok()?;
        let is_wgsl = Source::main(self, &scope).ok()?.language == Language::Wgsl;
        let index = (is_wgsl && relaxed == Relaxed::LoopsAndIndices).then_some(Index::Unchecked).or(lowering.index);
        super::prepare(self, &scope, &Lowering { loop_limit: None, index, ..lowering }, Recompile::default()).ok()
    }

    /// Those that do not fit the case, or that come to the same SPIR-V, are left out.
    pub fn alternatives(&self, choices: &[(&str, &str)], plan: &Plan) -> Option<Vec<(String, Job)>> {
        let expressions = Expressions::new(&self.environment);
        let (scope, lowering) = self.choose(&expressions, choices).ok()?;
        let prepare = |lowering: &Lowering, translation| {
            let recompile = Recompile { translation, ..Recompile::default() };
            let job = super::prepare(self, &scope, lowering, recompile).ok()?.job;
            (job.plan.pipelines != plan.pipelines).then_some(job)
        };
        let lowerings = other_lowerings(&lowering, Source::main(self, &scope).ok()?.language);
        let lowered = lowerings.into_iter().filter_map(|(name, other)| Some((name.into(), prepare(&other, None)?)));
        let (translations, plain) = (self.translations(&scope), plainest(&lowering));
        let translated = translations.iter().filter_map(|file| Some((file.clone(), prepare(&plain, Some(file))?)));
        Some(lowered.chain(translated).collect())
    }

    fn translations(&self, scope: &Scope) -> Vec<String> {
        let name = self.root.get("shader").and_then(|name| scope.render(name).ok());
        let Some(name) = name.as_ref().and_then(|name| name.as_str()) else { return Vec::new() };
        translations::siblings(name, |sibling| self.location.find(sibling).is_some())
    }
}

/// A loop limit changes what a shader computes, so it stays.
fn plainest(lowering: &Lowering) -> Lowering {
    Lowering { loop_limit: lowering.loop_limit, ..Lowering::default() }
}

/// Only lowerings that keep the meaning count: a result that depends on `index` is the case's fault.
fn other_lowerings(own: &Lowering, language: Language) -> Vec<(&'static str, Lowering)> {
    if language != Language::Wgsl {
        return vec![("no lowering", plainest(own))];
    }
    let mut others = vec![
        ("discard=demote", Lowering { discard: Some(Discard::Demote), ..own.clone() }),
        ("discard=flag", Lowering { discard: Some(Discard::Flag), ..own.clone() }),
        ("loops=plain", Lowering { loops: Some(Loops::Plain), ..own.clone() }),
        ("optimize=none", Lowering { optimize: Some(Optimize::None), ..own.clone() }),
        ("memory=coherent", Lowering { memory: None, ..own.clone() }),
    ];
    let init = match own.workgroup_init {
        None | Some(WorkgroupInit::Shader) => Some(("workgroup_init=native", WorkgroupInit::Native)),
        Some(WorkgroupInit::Native) => Some(("workgroup_init=shader", WorkgroupInit::Shader)),
        Some(WorkgroupInit::None) => None,
    };
    others.extend(init.map(|(name, init)| (name, Lowering { workgroup_init: Some(init), ..own.clone() })));
    others
}
