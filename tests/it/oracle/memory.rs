//! A write that is ordered before a read may still not reach it, and unordered atomics come in any order.

use serde_json::Value;

use super::{ASSEMBLY, finds, glsl, interpreted, is, is_sound, on_driver, on_reference};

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
fn subgroup_coherence_does_not_reach_the_whole_workgroup() {
    let swap = |qualifier| {
        let shader = format!(
            "{VULKAN_MODEL}
            layout(local_size_x = 64) in;
            layout(binding = 0) buffer B {{ uint seen[64]; {qualifier} uint cells[64]; }};
            void main() {{
                uint me = gl_LocalInvocationIndex;
                cells[me] = me + 1;
                controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease);
                seen[me] = cells[63 - me];
            }}"
        );
        glsl("case.comp", &shader, "[expect]\nseen = { each = '64 - i' }")
    };
    finds(&swap("subgroupcoherent"), "fail", "case", "visibility", 2);
    is_sound(&swap("workgroupcoherent"));
}

#[test]
fn a_message_that_is_not_coherent_is_found_whichever_workgroup_sends_it() {
    for sender in [0, 1] {
        let shader = format!(
            "layout(binding = 0) buffer B {{ uint flag, seen, data; }};
            void main() {{
                if (gl_WorkGroupID.x == {sender}) {{ data = 5; memoryBarrierBuffer(); atomicExchange(flag, 1); return; }}
                uint is_sent = atomicOr(flag, 0);
                memoryBarrierBuffer();
                seen = is_sent == 1 ? data : 5;
            }}"
        );
        let record = glsl("case.comp", &shader, "[[step]]\ndispatch = 'main'\ngroups = [2, 1, 1]\n[expect]\nseen = 5");
        finds(&record, "fail", "case", "visibility", 2);
    }
}

/// Of 1,024 invocations. The driver makes 43 of 42.
fn crowd(statement: &str) -> String {
    format!(
        "source = '''
struct Memory {{ cell: atomic<u32>, first: u32 }}
@group(0) @binding(0) var<storage, read_write> memory: Memory;
@compute @workgroup_size(256) fn fault_corrupt(@builtin(global_invocation_id) id: vec3u) {{ let i = id.x; {statement} }}'''
[[step]]
dispatch = 'fault_corrupt'
groups = [4, 1, 1]
[expect]
"
    )
}

#[test]
fn one_invocation_of_many_may_be_the_last_to_store_or_the_first_to_draw() {
    let last = crowd("atomicStore(&memory.cell, select(42u, 7u, i == 131));") + "memory.cell = 42";
    finds(&on_reference(&last), "fail", "case", "atomic_order", 1);
    let first = |odd| {
        let draw = format!("if atomicAdd(&memory.cell, 1u) == 0 {{ memory.first = select(42u, 7u, i == {odd}); }}");
        on_driver(&(crowd(&draw) + "memory.first = 42"))
    };
    finds(&first(131), "fail", "case", "atomic_order", 1);
    is(&first(5000), "fail", "driver", "meets the expectation");
}
