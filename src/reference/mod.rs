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
mod races;
mod reordering;
mod schedule;
pub mod texture;
mod transfer;
mod value;
mod world;

use std::ops::Range;

pub use finding::{Finding, FindingKind, Site};
pub use value::{Doubt, Word};
pub use world::World;

use crate::plan::{Pipeline, Plan, Readback, Step, Work};
use code::{Instruction, Shader};
use compute::Dispatch;
use log::Log;
use machine::{Machine, Ran, Stop};
use races::Races;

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
    /// For each snapshot, the bytes in doubt and the index of the finding that says why, in order.
    pub doubts: Vec<Vec<(Range<usize>, usize)>>,
    /// For each snapshot, the offsets of inexact floats and their error bounds, in order.
    pub errors: Vec<Vec<(usize, f32)>>,
    /// False if an invocation was endless or stuck.
    pub finished: bool,
    /// Whether a weak memory model allows results that no world shows.
    pub may_reorder: bool,
    /// Instructions, and other work by its cost.
    pub work: u64,
}

pub fn run(plan: &Plan, world: &World) -> Result<Execution, Unmodelled> {
    let (execution, races) = run_once(plan, *world, Races::default())?;
    if races.late.is_empty() && races.contention.stakes.is_empty() {
        return Ok(execution);
    }
    Ok(run_once(plan, *world, Races { foreseen: races.late, contention: races.contention, ..Races::default() })?.0)
}

fn run_once(plan: &Plan, world: World, races: Races) -> Result<(Execution, Races), Unmodelled> {
    let (mut log, mut shaders) = (Log::default(), Vec::new());
    for (index, pipeline) in plan.pipelines.iter().enumerate() {
        let decode = |(stage, program)| decode::decode(pipeline, index, stage, program, &mut log);
        shaders.push(pipeline.programs().into_iter().map(decode).collect::<Result<Vec<_>, _>>()?);
    }
    let has_narrow_scalars = shaders.iter().flatten().any(|shader| shader.has_narrow_scalars);
    let mut machine = Machine::new(plan, world, log, races, has_narrow_scalars);
    let mut execution = Execution { finished: true, ..Execution::default() };
    for step in plan.unrolled() {
        match run_step(&mut machine, &shaders, step, &mut execution) {
            Ok(()) => {}
            Err(Stop::Unfinished) => execution.finished = false,
            Err(Stop::Unmodelled(unmodelled)) => return Err(unmodelled),
        }
    }
    execution.findings = machine.log.findings();
    admit_loose_bounds(plan, &shaders, &mut execution)?;
    (execution.may_reorder, execution.work) = (machine.reordering.is_possible, machine.work);
    Ok((execution, machine.races))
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
                Dispatch { pipeline, groups, workgroup_size, subgroup_size }.run(machine, &shaders[pipeline])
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

/// Where Vulkan promises more than the error bounds know, an inexact result is no fault of the case.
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
