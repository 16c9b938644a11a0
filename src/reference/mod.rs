//! Runs a [`Plan`] by interpreting its SPIR-V, and finds what is wrong with the case itself.

pub mod alu;
mod code;
mod compute;
mod contention;
mod decode;
mod draw;
mod execute;
mod finding;
mod history;
pub mod limits;
mod log;
mod machine;
mod memory;
mod order;
mod pure;
mod quirks;
mod races;
mod reordering;
mod schedule;
mod tangles;
pub mod texture;
mod transfer;
mod value;
mod world;

use std::ops::Range;

pub use contention::Delay;
pub use finding::{Finding, FindingKind, Site};
pub use value::{Taint, Word};
pub use world::{Garbage, Layout, Quirk, USUAL_SUBPIXEL_BITS, World};

use crate::plan::{Pipeline, Plan, Readback, Step, Work};
use code::{Instruction, Shader};
use compute::Dispatch;
use log::Log;
use machine::{Machine, Ran, Stop};
use races::Races;
use tangles::Unpromised;

/// Names something that the interpreter does not model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the reference does not model {0}")]
pub struct Unmodelled(pub String);

impl Unmodelled {
    pub fn twins() -> Self {
        Self("whether a device rounds two like computations alike".into())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Execution {
    pub readback: Readback,
    pub findings: Vec<Finding>,
    /// For each snapshot, the tainted bytes and the index of the finding that says why, in order.
    pub taints: Vec<Vec<(Range<usize>, usize)>>,
    /// Likewise, the bytes that are not tainted, but that came through an instruction where a device has a choice.
    pub hints: Vec<Vec<(Range<usize>, usize)>>,
    /// For each snapshot, the bytes that a shader wrote, in order. A store or a draw that never took effect counts
    /// for all that it could have written.
    pub written: Vec<Vec<Range<usize>>>,
    /// For each snapshot, the offsets of inexact floats and their error bounds, in order.
    pub errors: Vec<Vec<(usize, f32)>>,
    /// False if an invocation was endless or stuck.
    pub finished: bool,
    /// Whether a weak memory model allows results that no world shows.
    pub may_reorder: bool,
    /// Instructions, and other work by its cost.
    pub work: u64,
    /// The instructions of the costliest invocation of each step, added up. A shared access counts as many.
    pub latency: u64,
    /// What could take a helper invocation out of bounds on a real device, or keep it from ending.
    pub helper_hazard: Option<Finding>,
    /// The quirks that could change this plan's results, each with what to say if it does.
    pub quirks: Vec<(Quirk, Finding)>,
    /// In a world that taints the order of atomics, the ways to change that order.
    pub delays: Vec<Delay>,
    /// Likewise, each atomic that has rivals at its own instruction, with all the invocations that ran it.
    pub crowds: Vec<Delay>,
    /// Whether a shader has an execution mode that may promise infinities and NaNs.
    pub keeps_non_finite: bool,
    /// Whether a fragment shader may run otherwise in a helper invocation than in a covered one.
    pub notices_helpers: bool,
}

/// What one run of a world finds out too late, and the next knows from the start.
#[derive(Default)]
struct Hindsight {
    races: Races,
    tangles: Unpromised,
}

/// The first finds the merge blocks that need not reconverge, the second the operations after them.
const MAX_RUNS: usize = 3;

pub fn run(plan: &Plan, world: &World) -> Result<Execution, Unmodelled> {
    run_delayed(plan, world, None)
}

/// `delay` comes from a run of the same plan with the same subgroup size.
pub fn run_delayed(plan: &Plan, world: &World, delay: Option<&Delay>) -> Result<Execution, Unmodelled> {
    let (mut hindsight, mut runs) = (Hindsight::default(), 0);
    loop {
        let known = hindsight.tangles.count();
        let (execution, Hindsight { races, tangles }) = run_once(plan, *world, delay, hindsight)?;
        runs += 1;
        let has_races = runs == 1 && !(races.late.is_empty() && races.contention.rivals.is_empty());
        if runs == MAX_RUNS || !has_races && tangles.count() == known {
            return Ok(execution);
        }
        let mut foreseen = races.foreseen;
        foreseen.extend(races.late);
        hindsight = Hindsight { races: Races { foreseen, contention: races.contention, ..Races::default() }, tangles };
    }
}

fn run_once(
    plan: &Plan,
    world: World,
    delay: Option<&Delay>,
    hindsight: Hindsight,
) -> Result<(Execution, Hindsight), Unmodelled> {
    let (mut log, mut shaders) = (Log::default(), Vec::new());
    for (index, pipeline) in plan.pipelines.iter().enumerate() {
        let decode = |program| decode::decode(pipeline, index, program, world.is_strict, &mut log);
        shaders.push(pipeline.programs().into_iter().map(decode).collect::<Result<Vec<_>, _>>()?);
    }
    let has_narrow_scalars = shaders.iter().flatten().any(|shader| shader.has_narrow_scalars);
    let mut machine = Machine::new(plan, world, log, hindsight.races, has_narrow_scalars);
    (machine.census.foreseen, machine.delay) = (hindsight.tangles, delay);
    let mut execution = Execution { finished: true, ..Execution::default() };
    for step in plan.unrolled() {
        match run_step(&mut machine, &shaders, step, &mut execution) {
            Ok(()) => {}
            Err(Stop::Unfinished) => execution.finished = false,
            Err(Stop::Unmodelled(unmodelled)) => return Err(unmodelled),
        }
        if let Some(pipeline) = step.pipeline() {
            machine.end_step(&shaders[pipeline]);
            execution.latency += std::mem::take(&mut machine.latency);
        }
    }
    execution.findings = machine.log.findings();
    execution.helper_hazard = machine.helper_hazard.is_some().then(|| machine.log.describe(machine.helper_hazard));
    execution.keeps_non_finite = shaders.iter().flatten().any(|shader| shader.keeps_non_finite);
    execution.notices_helpers = shaders.iter().any(|stages| stages.get(1).and_then(Shader::helper_site).is_some());
    (execution.delays, execution.crowds) = machine.races.contention.delays();
    if world.is_strict {
        execution.quirks = quirks::that_matter(&machine, &shaders);
    } else {
        admit_loose_bounds(plan, &shaders, &mut execution)?;
    }
    (execution.may_reorder, execution.work) = (machine.reordering.is_possible, machine.work);
    Ok((execution, Hindsight { races: machine.races, tangles: machine.census.foreseen }))
}

fn run_step(machine: &mut Machine, shaders: &[Vec<Shader>], step: &Step, execution: &mut Execution) -> Ran {
    let pipelines = &machine.plan.pipelines;
    match *step {
        Step::Snapshot(source) => machine.snapshot(source, execution),
        _ if !execution.finished => machine.spend(1),
        Step::Clear { image, level, value } => machine.clear(image, level, value),
        Step::Copy { from, to } => machine.copy(from, to),
        Step::Write { buffer, offset, ref bytes } => machine.write(buffer, offset, bytes),
        Step::Push { pipeline, offset, ref bytes } => {
            machine.push_constants[pipeline].iter_mut().skip(offset).zip(bytes).for_each(|(old, &new)| *old = new);
            machine.spend(16)
        }
        Step::Dispatch { pipeline, groups } => match &pipelines[pipeline].work {
            &Work::Compute { ref program, workgroup_size } => {
                let subgroup_size = program.subgroups.size.exact().unwrap_or(machine.world.subgroup_size);
                Dispatch { pipeline, groups, workgroup_size, subgroup_size, has_full_subgroups: program.subgroups.full }
                    .run(machine, &shaders[pipeline])
            }
            Work::Graphics(_) => Err(Unmodelled("a dispatch of a graphics pipeline".into()).into()),
        },
        Step::Draw { pipeline, ref draw } => match &pipelines[pipeline].work {
            Work::Graphics(graphics) => draw::draw(machine, pipeline, graphics, &shaders[pipeline], draw),
            Work::Compute { .. } => Err(Unmodelled("a draw with a compute pipeline".into()).into()),
        },
        Step::Repeat { .. } => Err(Unmodelled("a repeat within a repeat".into()).into()),
    }
}

/// Where Vulkan promises more than the error bounds know, an inexact result is not a fault of the case.
fn admit_loose_bounds(plan: &Plan, shaders: &[Vec<Shader>], execution: &mut Execution) -> Result<(), Unmodelled> {
    let control = shaders.iter().flatten().find_map(|shader| shader.float_control);
    let is_biased = |it: &Pipeline| matches!(&it.work, Work::Graphics(it) if it.state.depth_bias.is_some_and(|bias| bias.constant != 0.0 || bias.slope != 0.0));
    let gap = match control {
        Some(mode) => format!("how the execution mode {mode:?} narrows an inexact result"),
        None if plan.pipelines.iter().any(is_biased) => {
            "how the rounding of a biased depth follows that of the plain one".into()
        }
        None if shaders
            .iter()
            .flatten()
            .flat_map(|it| &it.code)
            .any(|it| matches!(it.0, Instruction::Interpolate { .. })) =>
        {
            "how the rounding of one interpolation follows that of another".into()
        }
        None => return Ok(()),
    };
    if control.is_some() && execution.errors.iter().any(|errors| !errors.is_empty()) {
        return Err(Unmodelled(gap));
    }
    for finding in execution.findings.iter_mut().filter(|finding| finding.kind == FindingKind::Inexact) {
        (finding.kind, finding.message) = (FindingKind::Unmodelled, gap.clone());
    }
    Ok(())
}
