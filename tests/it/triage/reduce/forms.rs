//! Other languages, other kinds of failure, and the parts of a case beside its shader.

use crate::common::{Scratch, driver_named};

const GLSL: &str = "#version 450
layout(local_size_x = 8) in;
layout(set = 0, binding = 0) buffer Totals { uint sum; uint squares[8]; } totals;
void main() {
    totals.squares[gl_LocalInvocationIndex] = gl_LocalInvocationIndex * gl_LocalInvocationIndex;
    atomicAdd(totals.sum, 3u);
}
";

fn counting(body: &str) -> String {
    format!(
        "source = '''
@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
@compute @workgroup_size(4) fn main() {{ atomicOr(&count, 0u); {body} }}'''
[expect]
count = 12"
    )
}

#[test]
fn glsl_and_amber_reduce_as_spirv() {
    let (scratch, fault) = (Scratch::new(), "atomic_add_subtracts");
    scratch.write("sum.comp", GLSL).write("sum.toml", "shader = 'sum.comp'\n[expect]\n'totals.sum' = 24");
    let script = format!(
        "#!amber\nSHADER compute sum GLSL\n{GLSL}END\nBUFFER totals DATA_TYPE uint32 SIZE 9 FILL 0
PIPELINE compute pipeline\nATTACH sum\nBIND BUFFER totals AS storage DESCRIPTOR_SET 0 BINDING 0\nEND
RUN pipeline 1 1 1\nEXPECT totals IDX 0 EQ 24\n"
    );
    scratch.write("sum.amber", script);
    for case in ["sum.toml", "sum.amber"] {
        scratch.miscompiled(fault, &["reduce", case, "--out", "small"]).exits(0);
        let shader = scratch.read("small/shader.spvasm");
        assert!(shader.contains("OpAtomicIAdd") && shader.contains("LocalSize 1 1 1"), "{shader}");
        assert!(!shader.contains("OpIMul"), "{shader}");
        scratch.proves(fault);
    }
}

#[test]
fn steps_sizes_data_and_lowerings_that_do_not_matter_go() {
    let (scratch, fault) = (Scratch::new(), "atomic_add_subtracts");
    let case = "source = '''
struct Tally { count: atomic<u32>, share: f32 }
override step = 1u;
@group(0) @binding(0) var<storage, read_write> tally: Tally;
@group(0) @binding(1) var<storage, read_write> marks: array<u32>;
@compute @workgroup_size(8) fn mark(@builtin(global_invocation_id) id: vec3u) { marks[id.x] = step; }
@compute @workgroup_size(8, 2) fn count() { atomicAdd(&tally.count, 1u); }'''
[lowering]
loops = 'count_up'
[init]
tally = { share = 0.5 }
marks = { len = 32, random = 1 }
[[step]]
dispatch = 'mark'
groups = [4, 1, 1]
constants = { step = 7 }
[[step]]
dispatch = 'count'
groups = [2, 2, 1]
repeat = 3
[expect]
marks = { all = 7 }
tally = { count = 192, share = 0.5 }";
    scratch.write("steps.toml", case).miscompiled(fault, &["reduce", "steps.toml", "--out", "small"]).exits(0);
    let small = scratch.read("small/case.toml");
    assert!(["marks", "[[step]]", "[lowering]", "[init]", "share"].iter().all(|it| !small.contains(it)), "{small}");
    assert!(small.ends_with(" = 1\n"), "{small}");
    scratch.proves(fault);
}

#[test]
fn a_flaky_failure_and_a_hang_keep_their_kind() {
    for (fault, status) in [("sometimes:atomic_add_subtracts", "flake"), ("hang_queue:atomic_add_subtracts", "timeout")]
    {
        let scratch = Scratch::with("count.toml", counting("atomicAdd(&count, 3u);"));
        scratch.miscompiled(fault, &["reduce", "count.toml", "--out", "small", "--timeout", "1"]).exits(0);
        assert!(!scratch.read("small/shader.wgsl").contains("atomicOr"));
        scratch.proves(fault);
        assert_eq!(scratch.records()[0]["status"], status);
    }
}

#[test]
#[ignore = "slow, and needs both releases of lavapipe"]
fn known_failures_of_lavapipe_reduce() {
    let known = [
        ("Mesa 22.", "control_flow/loops/*/form=entry/shape=body_value_in_continuing"),
        ("Mesa 22.", "barriers/in_loop_with_break/size=97/exit=together"),
        ("Mesa 22.", "subgroups/counted/size=33"),
        ("Mesa 26.", "discard/helper_control_flow/way=loop/*"),
    ];
    for (release, id) in known {
        let (scratch, driver) = (Scratch::new(), driver_named(release));
        let driver = driver.to_str().unwrap();
        scratch.vkassay(&["reduce", id, "--out", "small", "--driver", driver]).exits(0);
        scratch.vkassay(&["run", "small/case.toml", "--driver", driver]).exits(1);
        scratch.vkassay(&["run", "small/case.toml", "--device", "reference"]).exits(0);
    }
}

#[test]
fn tickets_reduce_to_a_case_that_a_sound_driver_passes() {
    let (scratch, fault) = (Scratch::new(), "atomic_returns_new");
    let case = "source = '''
@group(0) @binding(0) var<storage, read_write> next: atomic<u32>;
@group(0) @binding(1) var<storage, read_write> drawn: array<u32>;
@compute @workgroup_size(16) fn main(@builtin(global_invocation_id) id: vec3u) { drawn[id.x] = atomicAdd(&next, 1u); }'''
[init]
drawn = { len = 32, all = 999 }
[[step]]
dispatch = 'main'
groups = [2, 1, 1]
[expect]
next = 32
drawn = { permutation = 'i' }";
    scratch.write("tickets.toml", case).miscompiled(fault, &["reduce", "tickets.toml", "--out", "small"]).exits(0);
    assert!(scratch.read("small/shader.wgsl").contains("@workgroup_size(1)"));
    scratch.proves(fault);
}
