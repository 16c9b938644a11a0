//! Which invocations run an instruction together, and in which lanes, is the device's choice unless a rule says it.

use serde_json::Value;

use super::{finds, glsl, is, is_sound, on_driver, on_reference};

/// Eight invocations in one subgroup, or sixteen in two. `me` is the place in the subgroups.
fn compute(size: u32, mode: &str, body: &str, want: &str) -> Value {
    let shader = format!(
        "layout(local_size_x = {size}) in;
        layout(binding = 0) buffer B {{ uint seen[{size}]; }};
        void early(uint me) {{ if (me % 2 == 0) return; seen[me] = 0; }}
        void main() {mode} {{ uint me = gl_SubgroupID * 8 + gl_SubgroupInvocationID; {body} }}"
    );
    let step = "[[step]]\ndispatch = 'main'\nsubgroup_size = 8\nfull_subgroups = true";
    glsl(
        "case.comp",
        &shader,
        &format!("{step}\n[init]\nseen = {{ all = 99 }}\n[expect]\nseen = {{ each = '{want}' }}"),
    )
}

const MAXIMAL: &str = "[[maximally_reconverges]]";

#[test]
fn only_maximal_reconvergence_says_who_meets_at_a_break_after_a_continue_or_after_a_return() {
    for (body, want) in [
        ("for (uint turn = 0; ; turn++) { if (turn == me / 4) { seen[me] = subgroupAdd(1); break; } }", "4"),
        (
            "for (uint turn = 0; turn < 2; turn++) { seen[me] = subgroupAdd(1); if (me % 2 == 0) continue; seen[me] += 0; }",
            "8",
        ),
        ("early(me); seen[me] = subgroupAdd(1);", "8"),
    ] {
        finds(&compute(8, "", body, want), "fail", "case", "reconvergence", 1);
        is_sound(&compute(8, MAXIMAL, body, want));
    }
}

#[test]
fn invocations_that_take_one_path_stay_together_and_meet_where_all_of_them_merge() {
    is_sound(&compute(16, "", "if (me % 8 < 3) seen[me] = subgroupAdd(1);", "3 if i % 8 < 3 else 99"));
    is_sound(&compute(16, "", "if (me % 2 == 0) seen[me] = 0; seen[me] = subgroupAdd(1);", "8"));
    is_sound(&compute(8, "", "for (uint turn = 0; turn <= me; turn++) seen[me] = subgroupAdd(1);", "8 - i"));
}

#[test]
fn a_merge_that_only_one_subgroup_reaches_needs_subgroup_uniform_control_flow() {
    let (body, want) =
        ("if (me < 8) { if (me % 2 == 0) seen[me] = 0; seen[me] = subgroupAdd(1); }", "8 if i < 8 else 99");
    finds(&compute(16, "", body, want), "fail", "case", "reconvergence", 1);
    is_sound(&compute(16, "[[subgroup_uniform_control_flow]]", body, want));
}

#[test]
fn even_maximal_reconvergence_may_part_the_selectors_of_one_case() {
    let body = "switch (me % 2) { case 0: case 1: seen[me] = subgroupAdd(1); }";
    finds(&compute(8, MAXIMAL, body, "8"), "fail", "case", "reconvergence", 1);
}

#[test]
fn a_result_that_holds_for_any_tangles_passes_with_a_note() {
    is(&compute(8, "", "early(me); seen[me] = subgroupMax(5);", "5"), "pass", "", "without maximal reconvergence");
    is_sound(&compute(8, "", "early(me); barrier(); seen[me] = 5;", "5"));
}

#[test]
fn a_wgsl_function_that_ends_with_a_branch_reconverges() {
    is_sound(&on_reference(
        "source = '''
@group(0) @binding(0) var<storage, read_write> seen: array<u32, 4>;
fn mark(i: u32) { if i == 1 { seen[i] = 5; } }
@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) { mark(i); storageBarrier(); seen[i] += 1; }'''
[expect]
seen = [1, 6, 1, 1]",
    ));
}

#[test]
fn no_rule_ties_a_lane_or_a_quad_to_a_local_index() {
    for (value, want) in [("gl_SubgroupInvocationID % 4", "i % 4"), ("subgroupQuadSwapHorizontal(me)", "bxor(i, 1)")] {
        let shader = format!(
            "layout(local_size_x = 8) in;
            layout(binding = 0) buffer B {{ uint seen[8]; }};
            void main() {{ uint me = gl_LocalInvocationIndex; seen[me] = {value}; }}"
        );
        let record = glsl("case.comp", &shader, &format!("[expect]\nseen = {{ each = '{want}' }}"));
        finds(&record, "fail", "case", "subgroup_layout", 1);
    }
}

#[test]
fn a_wrong_subgroup_result_in_uniform_control_flow_is_the_drivers() {
    let record = on_driver(
        "source = '''
@group(0) @binding(0) var<storage, read_write> seen: array<u32, 8>;
@compute @workgroup_size(8) fn fault_corrupt(@builtin(local_invocation_index) i: u32) { seen[i] = subgroupMax(42u); }'''
[expect]
seen = { all = 42 }",
    );
    is(&record, "fail", "driver", "meets the expectation");
}

#[test]
fn a_derivative_needs_the_whole_primitive_and_not_just_its_quad() {
    let draw = |condition: &str, want: &str| {
        let shader = format!(
            "layout(location = 0) out float slope;
            void main() {{ slope = 7; if ({condition}) slope = dFdx(gl_FragCoord.x); }}"
        );
        glsl("case.frag", &shader, &format!("[expect]\ntarget.color0 = {{ each = '{want}' }}"))
    };
    finds(&draw("gl_FragCoord.x < 2", "1 if x < 2 else 7"), "fail", "case", "derivative", 1);
    is_sound(&draw("gl_FragCoord.x < 9", "1"));
}

#[test]
fn a_descriptor_index_that_differs_between_invocations_needs_non_uniform() {
    let read = |index: &str, want: &str| {
        let shader = format!(
            "layout(local_size_x = 2) in;
            layout(binding = 0) buffer Source {{ uint value; }} sources[2];
            layout(binding = 1) buffer B {{ uint seen[4]; }};
            void main() {{
                uint me = gl_LocalInvocationIndex;
                for (uint turn = 0; turn < 2; turn++) seen[gl_GlobalInvocationID.x] = sources[{index}].value;
            }}"
        );
        let rest =
            "[[step]]\ndispatch = 'main'\ngroups = [2, 1, 1]\n[init]\n'sources[0].value' = 5\n'sources[1].value' = 6";
        glsl("case.comp", &shader, &format!("{rest}\n[expect]\nseen = {want}"))
    };
    finds(&read("me", "[5, 6, 5, 6]"), "fail", "case", "non_uniform", 1);
    is_sound(&read("nonuniformEXT(me)", "[5, 6, 5, 6]"));
    is_sound(&read("gl_WorkGroupID.x", "[5, 5, 6, 6]"));
    is_sound(&read("turn", "[6, 6, 6, 6]"));
}

#[test]
fn a_count_of_fragments_is_never_the_drivers_fault_but_a_mark_is() {
    let draw = |operation: &str, want: u32| {
        on_driver(&format!(
            "source = '''
@group(0) @binding(0) var<storage, read_write> cell: atomic<u32>;
@fragment fn fault_corrupt() {{ {operation}(&cell, 42u); }}'''
[expect]
cell = {want}"
        ))
    };
    finds(&draw("atomicAdd", 16 * 42), "fail", "unknown", "reshading", 1);
    is(&draw("atomicOr", 42), "fail", "driver", "meets the expectation");
}

#[test]
fn a_barrier_after_an_early_return_excuses_only_what_crosses_it() {
    let read = |from| {
        on_driver(&format!(
            "source = '''
@group(0) @binding(0) var<storage, read_write> seen: array<u32, 8>;
var<workgroup> cells: array<u32, 8>;
fn zero(i: u32) -> u32 {{ if i < 4 {{ return 0; }} return i / 8; }}
@compute @workgroup_size(8) fn fault_corrupt(@builtin(local_invocation_index) i: u32) {{
    cells[i] = 42 + zero(i);
    workgroupBarrier();
    seen[i] = cells[{from}];
}}'''
[expect]
seen = {{ all = 42 }}"
        ))
    };
    finds(&read("7 - i"), "fail", "unknown", "reconvergence", 1);
    is(&read("i"), "fail", "driver", "meets the expectation");
}

#[test]
fn an_array_of_push_constants_needs_a_uniform_index_and_a_length_may_need_non_uniform() {
    let read = |value: &str| {
        let shader = format!(
            "layout(local_size_x = 2) in;
            layout(push_constant) uniform P {{ uint pushed[2]; }};
            layout(binding = 0) buffer Source {{ uint values[]; }} sources[2];
            layout(binding = 1) buffer B {{ uint seen[2]; }};
            void main() {{ uint me = gl_LocalInvocationIndex, group = gl_WorkGroupID.x; seen[me] = {value}; }}"
        );
        let init = "pushed = [1, 1]\n'sources[0].values' = [0]\n'sources[1].values' = [0]";
        glsl("case.comp", &shader, &format!("[init]\n{init}\n[expect]\nseen = [2, 2]"))
    };
    is_sound(&read("pushed[group] + sources[group].values.length()"));
    finds(&read("pushed[me] + sources[group].values.length()"), "fail", "case", "non_uniform", 1);
    is(&read("pushed[group] + sources[me].values.length()"), "pass", "", "OpArrayLength may need NonUniform");
}
