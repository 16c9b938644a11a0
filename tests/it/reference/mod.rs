//! The reference interpreter: the suite passes on it, and it finds each kind of fault in a case.

mod edges;
mod findings;
mod machine;
mod preflight;
mod scripts;
mod worlds;

use vkassay::case::Preparer;
use vkassay::judge::{Verdict, judge};
use vkassay::plan::Job;
use vkassay::reference::{self, Execution, FindingKind, World};

use crate::common::{Scratch, variants};

/// The job of the first variant of the first file.
fn first_job(files: &[(&str, &str)]) -> Job {
    Preparer::default().prepare(&variants(Scratch::with_all(files).path(files[0].0))[0]).unwrap().job
}

/// `files` lie beside the case.
fn job_with(case: &str, files: &[(&str, &str)]) -> Job {
    first_job(&[&[("case.toml", case)], files].concat())
}

/// `out` is eight `u32`s, and `count` an atomic.
fn wgsl(source: &str, rest: &str) -> Job {
    let head = "@group(0) @binding(0) var<storage, read_write> out: array<u32, 8>;
                @group(0) @binding(1) var<storage, read_write> count: atomic<u32>;";
    let enable = if source.contains("subgroup") { "enable subgroups;" } else { "" };
    job_with(&format!("source = '''{enable}{head}{source}'''\n{rest}"), &[])
}

/// `data` is eight `uint`s and `flag` one more; `me` is the invocation's global index.
fn glsl(size: u32, body: &str, rest: &str) -> Job {
    let shader = format!(
        "#version 450
        #extension GL_KHR_memory_scope_semantics : require
        #extension GL_KHR_shader_subgroup_shuffle : require
        layout(local_size_x = {size}) in;
        layout(binding = 0) coherent buffer B {{ uint data[8]; uint flag; }} b;
        shared uint cell;
        void main() {{ uint me = gl_GlobalInvocationID.x; {body} }}"
    );
    job_with(&format!("shader = 'case.comp'\n{rest}"), &[("case.comp", &shader)])
}

fn run(job: &Job, world: usize) -> Execution {
    reference::run(&job.plan, &World::nth(world, &job.plan)).unwrap()
}

fn passes(job: &Job, world: usize) -> bool {
    matches!(judge(job, &run(job, world).readback), Verdict::Pass)
}

/// Each finding's kind, and whether it steers.
fn found(job: &Job, world: usize) -> Vec<(FindingKind, bool)> {
    run(job, world).findings.iter().map(|finding| (finding.kind, finding.steers)).collect()
}
