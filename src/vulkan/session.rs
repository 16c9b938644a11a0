//! The objects of one plan, which can be submitted again and again.

use ash::vk;

use super::commands::Recorder;
use super::device::Device;
use super::objects::Owned;
use super::physical::Physical;
use super::pipelines::BoundPipeline;
use super::resources::{Resources, Usage};
use super::staging::Staging;
use super::{Error, Instance, Phase};
use crate::plan::{Plan, Readback, Step};

/// Fields drop in order: what refers to a resource goes before it.
pub struct Session<'d> {
    pipelines: Vec<BoundPipeline<'d>>,
    /// One occlusion query for each draw, where the plan counts samples.
    queries: Option<(Owned<'d, vk::QueryPool>, u32)>,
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
        let draws = plan.unrolled().filter(|step| matches!(step, Step::Draw { .. })).count() as u32;
        let mut queries = None;
        if draws > 0 && plan.counts_samples() {
            let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::OCCLUSION).query_count(draws);
            // SAFETY: the count is not zero.
            let pool = device.own("vkCreateQueryPool", unsafe { device.raw.create_query_pool(&info, None) })?;
            queries = Some((pool, draws));
        }
        announce(Phase::Pipelines);
        let pipelines =
            plan.pipelines.iter().map(|pipeline| BoundPipeline::new(physical, device, plan, pipeline, &resources));
        let pipelines = pipelines.collect::<Result<_, _>>()?;
        Ok(Self { pipelines, queries, staging, resources, device, instance })
    }

    /// Uploads every resource of the plan that the session was made for, and runs its steps.
    pub fn submit(&mut self, plan: &Plan) -> Result<Readback, Error> {
        self.run(plan, None)
    }

    /// Uploads only the buffers `fresh`; all else keeps what the last submission left. The plan may differ
    /// from the first in those buffers' bytes, and in its dispatches, within the limits of every device.
    pub fn resubmit(&mut self, plan: &Plan, fresh: &[usize]) -> Result<Readback, Error> {
        self.staging.refill(plan, fresh.iter().copied());
        self.run(plan, Some(fresh))
    }

    fn run(&mut self, plan: &Plan, fresh: Option<&[usize]>) -> Result<Readback, Error> {
        self.device.submit(|commands| {
            Recorder {
                device: &self.device.raw,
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
