//! Any quad may have helper invocations, and an atomic gives them no value.

use super::{finds, glsl, is, is_sound, on_driver, on_reference};
use crate::common::Scratch;

#[test]
fn a_loop_that_needs_a_helpers_atomic_to_end_may_never_end() {
    let draw = |statement: &str| {
        on_reference(&format!(
            "source = '''
@group(0) @binding(0) var<storage, read_write> flag: atomic<u32>;
@fragment fn main() {{ {statement} }}'''
[expect]
flag = 1"
        ))
    };
    finds(&draw("while atomicOr(&flag, 1u) > 1 {}"), "fail", "case", "helper_value", 2);
    is_sound(&draw("for (var turn = 0; turn < 3 && atomicOr(&flag, 1u) > 1; turn++) {}"));
}

#[test]
fn a_covered_quad_may_be_shaded_in_parts() {
    let count = |want| {
        let shader = "layout(location = 0) out uint seen;
            void main() { seen = subgroupQuadSwapHorizontal(gl_HelperInvocation ? 1u : 2u); }";
        glsl("case.frag", shader, &format!("[expect]\ntarget.color0 = {want}"))
    };
    is(
        &count("{ all = 2 }"),
        "pass",
        "",
        "not be blamed on the driver: a device may shade any pixel of a quad separately",
    );
    is_sound(&count("{ min = 1, max = 2 }"));
}

/// `index` picks from a table of four.
fn lookup(entry: &str, index: &str) -> String {
    format!(
        "@group(0) @binding(0) var<storage, read_write> flags: array<atomic<u32>, 16>;
        @group(0) @binding(1) var<storage> table: array<u32, 4>;
        @fragment fn {entry}(@builtin(position) at: vec4f) -> @location(0) u32 {{
            let pixel = u32(at.y) * 4 + u32(at.x);
            return table[{index}] + 1;
        }}"
    )
}

#[test]
fn an_address_from_an_atomic_reaches_no_device_even_where_every_quad_is_covered() {
    let scratch = Scratch::with_all(&[("in/wild.wgsl", &lookup("main", "atomicOr(&flags[pixel], 0u) % 4"))]);
    scratch.write("in/tame.wgsl", lookup("main", "pixel % 4")).vkassay(&["sweep", "in", "--out", "out"]).exits(0);
    is(&scratch.record("wild.wgsl/entry=main"), "skip", "", "no device ran it");
    is(&scratch.record("tame.wgsl/entry=main"), "pass", "", "");
}

#[test]
fn a_device_that_is_lost_where_a_helper_may_stray_is_not_blamed() {
    let lost = |index| {
        let source = lookup("fault_lose_device", index);
        on_driver(&format!(
            "source = '''{source}'''\n[lowering]\nindex = 'unchecked'\n[expect]\ntarget.color0 = {{ all = 1 }}"
        ))
    };
    finds(&lost("atomicOr(&flags[pixel], 0u)"), "crash", "case", "helper_value", 1);
    is(&lost("atomicOr(&flags[pixel], 0u) % 4"), "crash", "driver", "no fault");
}
