//! A second job for a device that lacks what a file's shaders use and the file does not ask for.
//!
//! Khronos's harness checks for subgroup uniform control flow outside the file, and Amber alone runs
//! such shaders on any device. Maximal reconvergence promises all that it does and more, so with that
//! in its place the plan is valid, and a wrong answer is still the driver's.

use super::script::Script;
use crate::plan::{Feature, Job, Pipeline};
use crate::shader;

const UNIFORM: Feature = Feature::shaderSubgroupUniformControlFlow;
const MAXIMAL: Feature = Feature::shaderMaximalReconvergence;

/// With the note for its result.
pub fn job(script: &Script, job: &Job) -> Option<(Job, String)> {
    let is_asked_for = |name: &str| {
        name.ends_with(UNIFORM.name()) || name == Feature::VK_KHR_shader_subgroup_uniform_control_flow.name()
    };
    if !job.plan.needs.has(UNIFORM) || script.requirements.iter().any(|(name, _)| is_asked_for(name)) {
        return None;
    }
    let mut job = job.clone();
    for program in job.plan.pipelines.iter_mut().flat_map(Pipeline::programs_mut) {
        program.words = shader::with_maximal_reconvergence(&program.words)?;
    }
    job.plan.needs.features.remove(UNIFORM.name());
    job.plan.needs.feature(MAXIMAL);
    Some((job, format!("the device lacks {UNIFORM}, so the shaders asked for the stronger {MAXIMAL}")))
}
