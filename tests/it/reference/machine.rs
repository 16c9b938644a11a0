//! Rules of SPIR-V and Vulkan that no built-in case depends on.

use vkassay::plan::Job;

use super::{found, job_with, passes, run, wgsl};

fn holds(job: &Job) -> bool {
    (0..4).all(|world| found(job, world).is_empty() && passes(job, world))
}

/// `corners` are clip positions. Each also reaches the fragment shader as `index`, its own number.
fn triangles(corners: &[&str], fragment: &str, expect: &str) -> Job {
    let source = format!(
        "struct Corner {{ @builtin(position) at: vec4f, @location(0) index: f32 }}
        @vertex fn place(@builtin(vertex_index) i: u32) -> Corner {{
            var corners = array(vec4f({}));
            return Corner(corners[i], f32(i));
        }}
        @fragment fn main(it: Corner, @builtin(front_facing) front: bool) -> @location(0) f32 {{ {fragment} }}",
        corners.join("), vec4f(")
    );
    let step = format!("[[step]]\ndraw = 'main'\nvertex = 'place'\nvertices = {}", corners.len());
    wgsl(&source, &format!("[target]\nclear = -1.0\n{step}\n[expect]\n{expect}"))
}

#[test]
fn a_sample_on_a_shared_edge_belongs_to_the_triangle_whose_left_edge_it_is() {
    let corners = ["-1,-1,0,1", "1,1,0,1", "1,-1,0,1", "-1,-1,0,1", "1,1,0,1", "-1,1,0,1"];
    let expect = "count = 16\ntarget.color0 = { each = '1 if x >= y else 0' }";
    assert!(holds(&triangles(&corners, "atomicAdd(&count, 1); return f32(front);", expect)));
}

#[test]
fn inputs_are_interpolated_in_perspective_and_are_not_exact() {
    let corners = ["-1,-1,0,1", "6,-2,0,2", "-1,3,0,1"];
    let (across, down) = ("((x + 0.5) / 8)", "((y + 0.5) / 8)");
    let expect = format!("target.color0 = {{ near = '({across} / 2 + 2 * {down}) / (1 - {across} / 2)', abs = 1e-6 }}");
    let job = triangles(&corners, "return it.index;", &expect);
    assert!(holds(&job));
    assert_eq!(run(&job, 0).errors[0].iter().filter(|(_, error)| (1e-6..1e-3).contains(error)).count(), 16);
}

#[test]
fn what_lies_outside_the_depth_range_is_clipped() {
    let corners = ["-1,-1,0,1", "3,-1,4,1", "-1,3,0,1"];
    assert!(holds(&triangles(&corners, "return 1;", "target.color0 = { each = '1 if x < 2 else -1' }")));
}

fn compute(declarations: &str, size: u32, body: &str, rest: &str) -> Job {
    let extensions =
        ["ballot", "clustered", "vote"].map(|it| format!("#extension GL_KHR_shader_subgroup_{it} : require\n"));
    let shader = format!(
        "#version 450\n{}layout(local_size_x = {size}) in;
        layout(binding = 0) buffer Out {{ uint data[8]; }} o; {declarations}
        void main() {{ uint me = gl_LocalInvocationIndex; {body} }}",
        extensions.concat()
    );
    job_with(&format!("shader = 'case.comp'\n{rest}"), &[("case.comp", &shader)])
}

#[test]
fn a_row_major_matrix_is_read_by_its_strides() {
    let block = "layout(binding = 1, std140, row_major) uniform In { mat2x3 m; } i;";
    let body = "mat2x3 whole = i.m; vec3 column = i.m[me / 3];
                o.data[me] = uint(whole[me / 3][me % 3] + 10 * column[me % 3] + 100 * i.m[me / 3][me % 3]);";
    let rest = "[init]\ni.m = [[1, 2, 3], [4, 5, 6]]\n[expect]\n'o.data[0..6]' = { each = '111 * (i + 1)' }";
    assert!(holds(&compute(block, 6, body, rest)));
}

#[test]
fn lanes_meet_again_after_each_turn_and_after_the_loop() {
    let body = "uint seen = 0;
        for (uint i = 0; i <= me; i++) {
            if (i == 1 && me == 2) continue;
            seen = 10 * seen + subgroupBallotBitCount(subgroupBallot(true));
        }
        o.data[me] = seen;
        o.data[4 + me] = subgroupClusteredAdd(me, 2) + 10 * subgroupBallotExclusiveBitCount(subgroupBallot(me != 1));";
    assert!(holds(&compute("", 4, body, "[expect]\no.data = [4, 42, 42, 4221, 1, 11, 15, 25]")));
}
