//! The objects of one plan, which can be submitted again and again.

use ash::vk;

use super::commands::Recorder;
use super::device::Device;
use super::objects::Owned;
use super::physical::Physical;
use super::pipelines::{BoundPipeline, CompiledPipeline};
use super::resources::{Resources, Usage};
use super::staging::Staging;
use super::{Error, Instance, Phase};
use crate::plan::{Plan, Readback, Source, Step};

/// One occlusion query for each draw, where the plan counts samples.
type Queries<'d> = Option<(Owned<'d, vk::QueryPool>, u32)>;

/// Fields drop in order: what refers to a resource goes before it.
pub struct Session<'d> {
    pipelines: Vec<BoundPipeline<'d>>,
    queries: Queries<'d>,
    staging: Staging<'d>,
    resources: Resources<'d>,
    device: &'d Device<'d>,
    instance: &'d Instance,
}

impl<'d> Session<'d> {
    pub(super) fn new(
        instance: &'d Instance,
        physical: &Physical,
        device: &'d Device,
        plan: &Plan,
        usage: &Usage,
        announce: &mut dyn FnMut(Phase),
    ) -> Result<Self, Error> {
        let resources = Resources::new(device, plan, usage)?;
        let staging = Staging::new(device, plan)?;
        let queries = queries(device, plan)?;
        announce(Phase::Pipelines);
        let pipelines = CompiledPipeline::all(physical, device, plan)?.into_iter().zip(&plan.pipelines);
        let pipelines = pipelines.map(|(compiled, planned)| compiled.bind(device, plan, planned, &resources));
        let pipelines = pipelines.collect::<Result<_, _>>()?;
        Ok(Self { pipelines, queries, staging, resources, device, instance })
    }

    /// Uploads every resource of the plan that the session was made for, and runs its steps.
    pub fn submit(&mut self, plan: &Plan) -> Result<Readback, Error> {
        self.run(plan, None, 0)
    }

    /// Uploads only the buffers `fresh`; all else keeps what the last submission left. The plan may differ
    /// from the first in those buffers' bytes, and in its dispatches, within the limits of every device.
    pub fn resubmit(&mut self, plan: &Plan, fresh: &[usize]) -> Result<Readback, Error> {
        self.staging.refill(plan, fresh.iter().copied());
        self.run(plan, Some(fresh), 0)
    }

    /// `plan` is the one that the session was made for.
    pub fn stepper(self, plan: &Plan) -> Stepper<'d> {
        Stepper { session: self, plan: plan.clone(), steps_done: None, samples_passed: 0 }
    }

    fn run(&mut self, plan: &Plan, fresh: Option<&[usize]>, steps_before: usize) -> Result<Readback, Error> {
        self.device.submit(|commands| {
            Recorder {
                device: &self.device.raw,
                labels: self.device,
                steps_before,
                commands,
                plan,
                resources: &self.resources,
                pipelines: &self.pipelines,
                staging: &self.staging,
                queries: self.queries.as_ref().map(|(pool, count)| (pool.raw, *count)),
                fresh,
            }
            .record();
        })?;
        Ok(Readback { validation_errors: self.instance.take_validation_errors(), ..self.staging.read(plan) })
    }
}

fn queries<'d>(device: &'d Device, plan: &Plan) -> Result<Queries<'d>, Error> {
    let draws = plan.unrolled().filter_map(Step::draw).count() as u32;
    if draws == 0 || !plan.counts_samples() {
        return Ok(None);
    }
    let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::OCCLUSION).query_count(draws);
    // SAFETY: the count is not zero.
    let pool = device.own("vkCreateQueryPool", unsafe { device.raw.create_query_pool(&info, None) })?;
    device.name(pool.raw, "samples passed");
    Ok(Some((pool, draws)))
}

/// Runs a plan in several submissions, each of which goes on where the last one ended.
pub struct Stepper<'d> {
    session: Session<'d>,
    /// With the push constants as the steps so far have left them.
    plan: Plan,
    /// `None` until the resources are uploaded.
    steps_done: Option<usize>,
    samples_passed: u64,
}

impl Stepper<'_> {
    /// `steps` are the plan's next ones, with snapshots after them. If the plan counts samples and they draw,
    /// one must be of the count.
    pub fn advance(&mut self, steps: Vec<Step>) -> Result<Readback, Error> {
        let Self { session, plan, steps_done, samples_passed } = self;
        plan.steps = steps;
        plan.validate().map_err(Error::Invalid)?;
        session.staging = Staging::new(session.device, plan)?;
        session.queries = queries(session.device, plan)?;
        let mut readback = session.run(plan, steps_done.map(|_| &[][..]), steps_done.unwrap_or(0))?;
        *steps_done.get_or_insert(0) += plan.unrolled().filter(|step| step.is_work()).count();

        let earlier = *samples_passed;
        for (_, bytes) in plan.snapshots().zip(&mut readback.snapshots).filter(|(it, _)| *it == Source::SamplesPassed) {
            *samples_passed = earlier.saturating_add(bytemuck::pod_read_unaligned(bytes));
            *bytes = samples_passed.to_le_bytes().to_vec();
        }
        for step in &plan.steps {
            let (body, times) = step.body();
            for step in body.iter().filter(|_| times > 0) {
                if let Step::Push { pipeline, offset, bytes } = step {
                    plan.pipelines[*pipeline].push_constants[*offset..][..bytes.len()].copy_from_slice(bytes);
                }
            }
        }
        Ok(readback)
    }
}
