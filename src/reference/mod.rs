//! Runs a [`Plan`] by interpreting its SPIR-V, and finds what is wrong with the case itself.

pub mod alu;
mod code;
mod compute;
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
mod value;
mod world;

use std::ops::Range;

pub use finding::{Finding, FindingKind, Site};
pub use value::{Doubt, Word};
pub use world::World;

use crate::plan::{Plan, Readback, Source, Step, Work};
use compute::Dispatch;
use log::Log;
use machine::{Machine, Ran, Stop};
use memory::Region;
use races::Races;

/// Names something that the interpreter does not model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the reference does not model {0}")]
pub struct Unmodelled(pub String);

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
    if let Some(what) = plan.beyond_basics() {
        return Err(Unmodelled(what.into()));
    }
    let (execution, races) = run_once(plan, *world, Races::default())?;
    if races.late.is_empty() {
        return Ok(execution);
    }
    Ok(run_once(plan, *world, Races { foreseen: races.late, ..Races::default() })?.0)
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
        let ran = match *step {
            Step::Snapshot(source) => snapshot(&mut machine, source, &mut execution),
            _ if !execution.finished => continue,
            Step::Clear { image, level: 0, value } => machine.clear(image, value),
            Step::Clear { .. } | Step::Copy { .. } | Step::Write { .. } | Step::Push { .. } | Step::Repeat { .. } => {
                return Err(Unmodelled("copies, writes and clears of a mip level".into()));
            }
            Step::Dispatch { pipeline, groups } => match plan.pipelines[pipeline].work {
                Work::Compute { workgroup_size, ref program } => {
                    let subgroup_size = program.subgroups.size.exact().unwrap_or(world.subgroup_size);
                    Dispatch { pipeline, groups, workgroup_size, subgroup_size }.run(&mut machine, &shaders[pipeline])
                }
                Work::Graphics(_) => return Err(Unmodelled("a dispatch of a graphics pipeline".into())),
            },
            Step::Draw { pipeline, draw } => match &plan.pipelines[pipeline].work {
                Work::Graphics(graphics) => {
                    draw::draw(&mut machine, pipeline, graphics, &shaders[pipeline], draw.count)
                }
                Work::Compute { .. } => return Err(Unmodelled("a draw with a compute pipeline".into())),
            },
        };
        match ran {
            Ok(()) => {}
            Err(Stop::Unfinished) => execution.finished = false,
            Err(Stop::Unmodelled(unmodelled)) => return Err(unmodelled),
        }
    }
    execution.findings = machine.log.findings();
    let is_inexact = execution.errors.iter().any(|errors| !errors.is_empty())
        || execution.findings.iter().any(|finding| finding.kind == FindingKind::Inexact);
    // A result that is exact under every mode is exact under this one too.
    if let Some(mode) = shaders.iter().flatten().find_map(|shader| shader.float_control).filter(|_| is_inexact) {
        return Err(Unmodelled(format!("how the execution mode {mode:?} narrows an inexact result")));
    }
    (execution.may_reorder, execution.work) = (machine.reordering.is_possible, machine.work);
    Ok((execution, machine.races))
}

/// A doubt that reaches a snapshot is a finding.
fn snapshot(machine: &mut Machine, source: Source, execution: &mut Execution) -> Ran {
    let count = Region::new(String::new(), machine.samples_passed.to_le_bytes().to_vec(), 8);
    let (region, len) = match source {
        Source::Buffer(buffer) => (&machine.regions[buffer], machine.regions[buffer].bytes.len()),
        Source::Image(image) => {
            (&machine.regions[machine.image_region(image)], machine.plan.images[image].level_bytes(0))
        }
        Source::Plane(_) => return Err(Stop::Unmodelled(Unmodelled("a snapshot of one plane".into()))),
        Source::SamplesPassed => (&count, count.bytes.len()),
    };
    execution.readback.snapshots.push(region.bytes[..len].to_vec());
    execution.doubts.push(region.doubts(len).map(|(bytes, doubt)| (bytes, machine.log.report(doubt))).collect());
    execution.errors.push(region.errors(len).collect());
    machine.spend(len as u64 / 16)
}
