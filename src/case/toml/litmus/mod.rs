//! The `[litmus]` table of a case, which `docs/litmus.md` describes: from threads to a [`Job`].
//!
//! The job's plan is one small submission of the test, which any engine can run and judge. A worker
//! with a real device samples [`Job::litmus`] in its place.

mod interleave;
mod outcomes;
mod parse;
pub(super) mod read;
mod statements;
mod syntax;
mod wgsl;

use std::collections::HashSet;
use std::mem::discriminant;

use super::syntax::Node;
use crate::case::{Prepared, Problem, ProblemKind};
use crate::plan::{Job, Launch, Litmus, Needs, Program, Shape, Side, Stage, Stress};
use crate::shader::{self, Entry, Index, Language, Lowering, Memory, Reach, Request, Shader, WorkgroupInit};
use outcomes::{MAX_BINS, MAX_VALUES, Outcomes};
pub use syntax::{Access, Condition, Name, Operation, Statement, Threads};

struct Test {
    reach: Reach,
    threads: Threads,
    forbidden: Condition,
    twin: Threads,
    twin_shows: Condition,
    /// Where `forbidden` and `twin_shows` were written.
    claim: Node,
    weak: Node,
    because: String,
}

/// All but the case's own description. The table's templates are already filled.
pub(super) fn prepare(table: &Node, lowering: &Lowering) -> Result<Prepared, Problem> {
    let test = read::test(table)?;
    let outcomes = Outcomes::of(&test)
        .ok_or_else(|| table.error(format!("this test is past the limit of {MAX_BINS} outcomes")))?;
    if let Some(wide) = outcomes.observed.iter().find(|it| it.values.len() > MAX_VALUES) {
        return Err(table.error(format!("`{}` can take more than the limit of {MAX_VALUES} values", wide.name)));
    }
    for (classes, node, owner) in [(&outcomes.of_test, &test.claim, "test"), (&outcomes.of_twin, &test.weak, "twin")] {
        if !classes.contains(&Some(true)) {
            return Err(node.error(format!(
                "no values that the {owner} writes meet this condition, so the test could never fail"
            )));
        }
    }
    let shape = test.shape(&outcomes.names);
    let writer = wgsl::Writer { reach: test.reach, shape, outcomes: &outcomes };
    let mut compiler = Compiler { table, needs: Needs::default(), sources: Vec::new() };
    let lowering = test.lowering(lowering, table)?;
    let mut pair = |lockstep, ending| -> Result<_, Problem> {
        let mut one =
            |name, threads| compiler.compile(format!("{name}{ending}"), writer.runner(threads, lockstep), &lowering);
        Ok([one("test", &test.threads)?, one("twin", &test.twin)?])
    };
    let straight = pair(false, "")?;
    let lockstep = test.gains_from_lockstep().then(|| pair(true, " in lockstep")).transpose()?;
    let unchecked =
        Lowering { index: Some(Index::Unchecked), is_known_valid: lowering.is_known_valid, ..Lowering::default() };
    let tally = compiler.compile("tally".into(), writer.tally(), &unchecked)?;

    let first_location = test.threads.accesses().next().map(|access| access.location);
    let litmus = Litmus {
        straight,
        lockstep,
        tally,
        needs: compiler.needs,
        shape,
        forbidden: outcomes.of_test.iter().map(|class| *class != Some(false)).collect(),
        weak: outcomes.of_twin.iter().map(|class| *class == Some(true)).collect(),
        observed: outcomes.observed,
        claim: test.claim.string()?.trim().into(),
        place: test.claim.place(),
        is_unordered: test.threads == test.threads.relaxed()
            && test.threads.accesses().any(|access| Some(access.location) != first_location),
        because: test.because,
    };
    Ok(Prepared { threads: Some([test.threads, test.twin]), ..Prepared::new(small_job(litmus), compiler.sources) })
}

fn small_job(litmus: Litmus) -> Job {
    let (workgroups, size) = (Stress::MIN_WORKGROUPS, Stress::default().workgroup_size);
    let stress =
        Stress { workgroups, instances: size, stress_workgroups: 1, stress_iterations: 1, ..Stress::default() };
    let launch = Launch::new(litmus.shape, &stress, false, workgroups * size);
    let mut plan = litmus.plan(size, launch.instances, workgroups * size);
    let rounds = litmus.modes();
    Litmus::aim(&mut plan, &launch, rounds.iter().map(|&lockstep| (Side::Test, lockstep)));
    let checks = vec![litmus.all_counted(u64::from(launch.instances) * rounds.len() as u64)];
    Job { plan, checks, assumes: Vec::new(), litmus: Some(litmus) }
}

impl Test {
    /// In lockstep each statement has its own turn, so a driver can split one but cannot swap two, and a
    /// split shows only where two threads share the instruction. Any other twin would fire there for a bug
    /// that the test could not see.
    fn gains_from_lockstep(&self) -> bool {
        let updates = |thread: &Vec<Statement>| -> HashSet<_> {
            let accesses = thread.iter().filter_map(Statement::access);
            let updates = accesses.filter(|it| matches!(it.operation, Operation::Add(_) | Operation::Exchange(_)));
            updates.map(|it| (discriminant(&it.operation), it.location)).collect()
        };
        let mut seen = HashSet::new();
        self.reach != Reach::StorageAcross
            && !(self.threads.has_barrier() || self.twin.has_barrier())
            && self.twin.accesses().count() > self.threads.accesses().count()
            && !self.threads.0.iter().flat_map(updates).all(|update| seen.insert(update))
    }

    fn shape(&self, names: &[Name]) -> Shape {
        let in_workgroup_memory = self.reach == Reach::Workgroup;
        let reported = names.iter().filter(|name| in_workgroup_memory || matches!(name, Name::Register(_)));
        let last = self.threads.accesses().chain(self.twin.accesses()).map(|access| access.location).max();
        Shape {
            team: self.threads.0.len().max(self.twin.0.len()).next_power_of_two() as u32,
            locations: last.unwrap_or(0) as u32 + 1,
            reported: reported.count() as u32,
            in_workgroup_memory,
        }
    }

    /// For the twin too, so that the two differ in their ordering alone.
    fn lowering(&self, asked: &Lowering, table: &Node) -> Result<Lowering, Problem> {
        let marks = (self.threads.has_marks() || self.twin.has_marks()).then_some(self.reach);
        if marks.is_some() && asked.memory == Some(Memory::Coherent) {
            return Err(table.error("order words and fences need the Vulkan memory model, not `memory = \"coherent\"`"));
        }
        if asked.index == Some(Index::Guard) {
            return Err(
                table.error("under `index = \"guard\"` naga makes atomic loads and stores plain, so they would race")
            );
        }
        if asked.loop_limit.is_some() {
            return Err(table.error("a `loop_limit` would stop a litmus test early"));
        }
        Ok(Lowering {
            marks,
            memory: marks.map(|_| Memory::Vulkan).or(asked.memory),
            // The shaders stay in bounds and clear what they use, so by default nothing comes between the accesses.
            index: asked.index.or(Some(Index::Unchecked)),
            workgroup_init: asked.workgroup_init.or(Some(WorkgroupInit::None)),
            ..asked.clone()
        })
    }
}

struct Compiler<'a> {
    table: &'a Node,
    needs: Needs,
    sources: Vec<(String, String)>,
}

impl Compiler<'_> {
    fn compile(
        &mut self,
        name: String,
        text: Result<String, minijinja::Error>,
        lowering: &Lowering,
    ) -> Result<Program, Problem> {
        let ours = |message| Problem {
            kind: ProblemKind::Compiler,
            ..self.table.error(format!("the generated shader `{name}` does not compile: {message}"))
        };
        let text = text.map_err(|error| ours(error.to_string()))?;
        let entry = Entry::Named("main".into(), Stage::Compute);
        let request = Request { entry, constants: &[], lowering, watch: &[], groups: [1; 3] };
        let options = shader::ParseOptions { is_known_valid: lowering.is_known_valid, ..Default::default() };
        let compiled =
            Shader::parse_as(Language::Wgsl, text.as_bytes(), options).and_then(|shader| shader.compile(&request));
        let compiled = compiled.map_err(|error| ours(error.message))?;
        self.needs.extend(&compiled.needs);
        self.sources.push((name, text));
        Ok(compiled.program)
    }
}
