//! A write that is ordered before a read may still not reach it, and unordered atomics come in any order.

use serde_json::Value;

use crate::{ASSEMBLY, finds, glsl, interpreted, is, is_sound, on_driver, on_reference};

/// Each of two invocations writes its cell and, after `barrier`, reads the other's.
fn exchange(pragma: &str, qualifier: &str, barrier: &str) -> Value {
    let shader = format!(
        "{pragma}
        layout(local_size_x = 2) in;
        layout(binding = 0) buffer B {{ uint seen[2]; {qualifier} uint cells[2]; }};
        void main() {{ uint me = gl_LocalInvocationIndex; cells[me] = 5 + me; {barrier}; seen[me] = cells[1 - me]; }}"
    );
    glsl("case.comp", &shader, "[expect]\nseen = [6, 5]")
}

const VULKAN_MODEL: &str = "#pragma use_vulkan_memory_model";

#[test]
fn a_barrier_publishes_only_what_is_coherent() {
    let barrier = "memoryBarrierBuffer(); barrier()";
    finds(&exchange("", "", barrier), "fail", "case", "visibility", 2);
    is_sound(&exchange("", "coherent", barrier));
}

#[test]
fn under_the_vulkan_model_a_write_needs_both_availability_and_visibility_in_a_wide_enough_scope() {
    let barrier = |more: &str| {
        format!(
            "controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease{more})"
        )
    };
    let [available, visible] = [" | gl_SemanticsMakeAvailable", " | gl_SemanticsMakeVisible"];
    for more in ["", available, visible] {
        finds(&exchange(VULKAN_MODEL, "nonprivate", &barrier(more)), "fail", "case", "visibility", 2);
    }
    is_sound(&exchange(VULKAN_MODEL, "nonprivate", &barrier(&format!("{available}{visible}"))));
    is_sound(&exchange(VULKAN_MODEL, "workgroupcoherent", &barrier("")));
}

#[test]
fn workgroup_coherence_does_not_reach_another_workgroup() {
    let pass = |qualifier: &str| {
        let scope = "gl_ScopeQueueFamily, gl_StorageSemanticsBuffer";
        let shader = format!(
            "{VULKAN_MODEL}
            layout(binding = 0) buffer B {{ uint flag; uint seen; {qualifier} uint cell; }};
            void main() {{
                if (gl_WorkGroupID.x == 0) {{ cell = 5; atomicStore(flag, 1u, {scope}, gl_SemanticsRelease); }}
                else seen = atomicLoad(flag, {scope}, gl_SemanticsAcquire) == 1 ? cell : 5;
            }}"
        );
        glsl("case.comp", &shader, "[[step]]\ndispatch = 'main'\ngroups = [2, 1, 1]\n[expect]\nseen = 5")
    };
    finds(&pass("workgroupcoherent"), "fail", "case", "visibility", 2);
    is_sound(&pass("queuefamilycoherent"));
}

#[test]
fn two_variables_may_reach_one_word_only_if_they_are_aliased() {
    let case = |decorations: &str| {
        let second = format!("OpDecorate %twin DescriptorSet 0\nOpDecorate %twin Binding 0\n{decorations}%void =");
        let shader = ASSEMBLY
            .replace("%void =", &second)
            .replace("%zero =", "%twin = OpVariable %to_block Uniform\n%zero =")
            .replace("%undefined = OpUDiv %u32 %right %old", "%also = OpAccessChain %to_u32 %twin %zero")
            .replace("%at ANSWER", "%also %right");
        interpreted(&[("case.toml", "shader = 'a.spvasm'\n[expect]\n'0:0' = 42"), ("a.spvasm", &shader)], &[])
    };
    finds(&case(""), "fail", "case", "aliasing", 2);
    is_sound(&case("OpDecorate %twin Aliased\nOpDecorate %answer Aliased\n"));
}

/// One invocation of 1,024 clears a word at once, and one adds to it only after many accesses.
fn clear_and_add(clearer: u32, adder: u32, between: &str) -> Value {
    on_reference(&format!(
        "source = '''
struct Memory {{ total: atomic<u32>, zero: u32 }}
@group(0) @binding(0) var<storage, read_write> memory: Memory;
@compute @workgroup_size(1024) fn main(@builtin(local_invocation_index) i: u32) {{
    if i == {clearer} {{ atomicStore(&memory.total, 0u); }}
    {between}
    if i == {adder} {{
        var amount = 3u;
        for (var turn = 0; turn < 200; turn++) {{ amount += memory.zero; }}
        atomicAdd(&memory.total, amount);
    }}
}}'''
[expect]
memory.total = 3"
    ))
}

#[test]
fn unordered_atomics_that_do_not_commute_are_both_named_however_rare_the_bad_order_is() {
    for (clearer, adder) in [(0, 1023), (1023, 0), (500, 501)] {
        finds(&clear_and_add(clearer, adder, ""), "fail", "case", "atomic_order", 2);
    }
    is_sound(&clear_and_add(1023, 0, "storageBarrier();"));
}

#[test]
fn a_flag_that_is_a_relaxed_read_modify_write_publishes_nothing() {
    let last_to_arrive = |fence: &str| {
        let shader = format!(
            "layout(binding = 0) buffer B {{ uint total; uint arrived; uint seen; }};
            void main() {{
                atomicAdd(total, 5); {fence}
                if (atomicAdd(arrived, 1) == 1) {{ {fence} seen = atomicOr(total, 0); }}
            }}"
        );
        glsl("case.comp", &shader, "[[step]]\ndispatch = 'main'\ngroups = [2, 1, 1]\n[expect]\nseen = 10")
    };
    is(&last_to_arrive(""), "pass", "", "may be reordered");
    is_sound(&last_to_arrive("memoryBarrierBuffer();"));
}

#[test]
fn what_a_robust_read_out_of_bounds_gives_is_never_the_drivers_fault() {
    let record = on_driver(
        "robust = true
source = '''
@group(0) @binding(0) var<storage> zeros: array<u32>;
@group(0) @binding(1) var<storage, read_write> out: u32;
@compute @workgroup_size(1) fn fault_corrupt() { out = zeros[zeros[0] + 100] + 42; }'''
[lowering]
index = 'unchecked'
[init]
zeros = { len = 4 }
[expect]
out = 42",
    );
    finds(&record, "fail", "unknown", "robustness", 1);
}

#[test]
fn a_race_that_only_one_translation_has_is_the_compilers() {
    let source = |size| {
        format!(
            "@group(0) @binding(0) var<storage, read_write> answer: u32;
            @compute @workgroup_size({size}) fn main() {{ answer = 42; }}"
        )
    };
    let twice = ASSEMBLY.replace("LocalSize 1", "LocalSize 2").replace("ANSWER", "%right");
    for (size, blame) in [(1, "compiler"), (2, "case")] {
        for (want, status) in [("42", "fail"), ("'reference'", "error")] {
            let case = format!("shader = 'a.spvasm'\n[expect]\n'0:0' = {want}");
            let record = interpreted(&[("case.toml", &case), ("a.spvasm", &twice), ("a.wgsl", &source(size))], &[]);
            finds(&record, status, blame, "race", 1);
        }
    }
    let scratch = crate::folder(&[("a.spvasm", &twice), ("a.wgsl", &source(1))]);
    scratch.vkassay(&["sweep", "a.wgsl", "--device", "reference", "--out", "out"]).exits(1);
    is(&scratch.record("a.wgsl/entry=main"), "fail", "compiler", "a.spvasm has a race");
}

#[test]
fn reduce_repro_and_bisect_accuse_no_driver_of_using_a_freedom() {
    let case = "source = '''
@group(0) @binding(0) var<storage, read_write> cell: atomic<u32>;
@fragment fn fault_corrupt() { atomicAdd(&cell, 1u); }'''
[expect]
cell = 16";
    let scratch = crate::folder(&[("case.toml", case)]);
    let vkassay =
        |arguments: &[&str]| crate::common::Finished::from(scratch.faulty_command(arguments).output().unwrap());
    vkassay(&["reduce", "case.toml", "--out", "small"]).exits(2).says("more than once");
    vkassay(&["repro", "case.toml", "--out", "report", "--repeat", "1"]).says("does not point at the driver");
    vkassay(&["bisect", "case.toml", "--repeat", "1"]).exits(125);
}
