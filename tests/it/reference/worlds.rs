//! A case that holds on only some legal devices fails in some world.

use std::collections::HashSet;

use vkassay::plan::Job;

use super::{found, glsl, passes, run, wgsl};

fn outcomes(job: &Job) -> HashSet<bool> {
    (0..6).inspect(|&world| assert_eq!(found(job, world), [])).map(|world| passes(job, world)).collect()
}

fn only_some() -> HashSet<bool> {
    HashSet::from([true, false])
}

#[test]
fn invocations_workgroups_and_fragments_reach_an_atomic_in_any_order() {
    let tickets = |size, groups| {
        let rest =
            format!("[[step]]\ndispatch = 'main'\ngroups = [{groups}, 1, 1]\n[expect]\nb.data = {{ each = 'i' }}");
        glsl(size, "b.data[me] = atomicAdd(b.flag, 1);", &rest)
    };
    assert_eq!(outcomes(&tickets(8, 1)), only_some());
    assert_eq!(outcomes(&tickets(1, 8)), only_some());
    let last = "@fragment fn main(@builtin(position) at: vec4f) { atomicStore(&count, u32(at.x) + 4 * u32(at.y)); }";
    assert_eq!(outcomes(&wgsl(last, "[expect]\ncount = 15")), only_some());
}

#[test]
fn another_invocation_can_come_between_two_atomics() {
    let source = "@compute @workgroup_size(8) fn main() { atomicStore(&count, atomicLoad(&count) + 1); }";
    assert_eq!(outcomes(&wgsl(source, "[expect]\ncount = 8")), only_some());
}

#[test]
fn a_world_is_the_same_every_time() {
    let job = glsl(8, "b.data[me] = atomicAdd(b.flag, 1);", "[expect]\nb.flag = 8");
    assert_eq!(run(&job, 3).readback.snapshots, run(&job, 3).readback.snapshots);
}

#[test]
fn the_subgroup_size_varies_unless_the_case_requires_one() {
    let source = "@compute @workgroup_size(32) fn main() { atomicMax(&count, subgroupAdd(1u)); }";
    assert_eq!(outcomes(&wgsl(source, "[expect]\ncount = 32")), only_some());
    let required = wgsl(source, "[[step]]\ndispatch = 'main'\nsubgroup_size = 8\n[expect]\ncount = 8");
    assert_eq!(outcomes(&required), HashSet::from([true]));
}

#[test]
fn only_the_weak_compare_exchange_fails_spuriously_and_never_for_ever() {
    let weak = |body| wgsl(&format!("@compute @workgroup_size(1) fn main() {{ {body} }}"), "[expect]\ncount = 8");
    let once = "for (var i = 0u; i < 8; i++) { atomicCompareExchangeWeak(&count, i, i + 1); }";
    assert_eq!(outcomes(&weak(once)), only_some());
    let until = "for (var i = 0u; i < 8; i++) { while !atomicCompareExchangeWeak(&count, i, i + 1).exchanged {} }";
    assert_eq!(outcomes(&weak(until)), HashSet::from([true]));
    let strong = glsl(1, "for (uint i = 0; i < 8; i++) atomicCompSwap(b.flag, i, i + 1);", "[expect]\nb.flag = 8");
    assert_eq!(outcomes(&strong), HashSet::from([true]));
}

#[test]
fn under_early_tests_a_discarded_sample_may_be_counted() {
    let case = |early| {
        let source =
            format!("@fragment {early} fn main(@builtin(position) at: vec4f) {{ if at.x < 1 {{ discard; }} }}");
        wgsl(&source, "[target]\ndepth = 1.0\n[expect]\ntarget.samples_passed = 12")
    };
    assert_eq!(outcomes(&case("@early_depth_test(force)")), only_some());
    assert_eq!(outcomes(&case("")), HashSet::from([true]));
}
