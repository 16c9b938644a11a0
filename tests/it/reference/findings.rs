//! Each kind of finding, beside the nearest case that has none.

use std::fs;
use std::time::{Duration, Instant};

use vkassay::reference::FindingKind::*;
use vkassay::reference::{self, World};

use super::{found, glsl, job_with, passes, run, wgsl};
use crate::common::outside;

const ANY: &str = "[expect]\n'b.data[7]' = 0";
const TWO_GROUPS: &str = "[[step]]\ndispatch = 'main'\ngroups = [2, 1, 1]\n[expect]\n'b.data[7]' = 0";

#[test]
fn a_race_names_both_accesses_and_taints_the_value_whichever_came_first() {
    for writer in 0..2 {
        let job = glsl(2, &format!("if (me == {writer}) b.data[0] = 1; else b.data[1] = b.data[0];"), ANY);
        let execution = run(&job, 0);
        let [race] = &execution.findings[..] else { panic!("{:?}", execution.findings) };
        let names = |op| race.sites.iter().any(|site| site.text.contains(op));
        assert!(race.kind == Race && names("OpLoad") && names("OpStore"), "{race:?}");
        assert_eq!(execution.taints[0], [(4..8, 0)]);
    }
}

#[test]
fn a_race_on_a_value_that_nothing_uses_taints_no_result() {
    let job = glsl(2, "if (me == 0) cell = 1; else { uint unused = cell; } b.data[me] = 1;", ANY);
    assert_eq!(found(&job, 0), [(Race, false)]);
    assert!(run(&job, 0).taints[0].is_empty());
}

#[test]
fn a_barrier_orders_its_own_memory_within_its_own_scope() {
    let swap = |size, barrier, rest| {
        glsl(size, &format!("b.data[me] = 1; {barrier}; atomicAdd(b.flag, b.data[7 - me]);"), rest)
    };
    assert_eq!(found(&swap(8, "memoryBarrierBuffer(); barrier()", ANY), 1), []);
    assert_eq!(found(&swap(8, "barrier()", ANY), 1), [(Race, false)]);
    assert_eq!(found(&swap(8, "memoryBarrierBuffer()", ANY), 1), [(Race, false)]);
    assert_eq!(found(&swap(4, "memoryBarrierBuffer(); barrier()", TWO_GROUPS), 1), [(Race, false)]);
    let within_subgroup = swap(8, "subgroupBarrier()", ANY);
    assert_eq!((found(&within_subgroup, 0), found(&within_subgroup, 1)), (vec![], vec![(Race, false)]));
}

#[test]
fn a_message_needs_a_release_and_an_acquire_of_wide_enough_scope() {
    let message = |release: &str, acquire: &str| {
        let body = format!(
            "if (me == 0) {{ b.data[0] = 1; {release}; atomicExchange(b.flag, 1); }}
             else if (atomicOr(b.flag, 0) == 1) {{ {acquire}; b.data[1] = b.data[0]; }}"
        );
        found(&glsl(1, &body, TWO_GROUPS), 0)
    };
    let fence = "memoryBarrierBuffer()";
    assert_eq!(message(fence, fence), []);
    for weaker in ["", "groupMemoryBarrier()", "memoryBarrierShared()"] {
        assert_eq!([message(fence, weaker), message(weaker, fence)], [[(Race, false)]; 2], "{weaker}");
    }
}

#[test]
fn two_fragments_are_unordered() {
    let job = wgsl("@fragment fn main(@builtin(position) at: vec4f) { out[0] = u32(at.x); }", "[expect]\n'out[1]' = 0");
    assert_eq!(found(&job, 0), [(Race, false)]);
}

#[test]
fn a_barrier_must_be_reached_by_all_and_in_the_same_turn() {
    let bodies = [
        "if (me == 0) barrier();",
        "if (me == 0) barrier(); else barrier();",
        "for (uint i = 0; i < 2; i++) if (i == me) barrier();",
        "if (me == subgroupShuffle(me, 0)) barrier();",
    ];
    for body in bodies {
        let job = glsl(2, &format!("{body} b.flag = 1;"), ANY);
        assert_eq!(found(&job, 0), [(DivergentBarrier, true)], "{body}");
        assert!(!run(&job, 0).finished);
    }
    assert_eq!(found(&glsl(2, "for (uint i = 0; i < me; i++) {} barrier(); b.data[me] = 1;", ANY), 0), []);
}

#[test]
fn an_undefined_value_counts_where_it_reaches_a_result_or_a_branch() {
    let case = |body| found(&glsl(1, body, ANY), 0);
    assert_eq!(case("uint x; uint y = x + cell; b.flag = 1;"), []);
    assert_eq!(case("uint x; b.flag = x;"), [(Undefined, false)]);
    assert_eq!(case("if (cell == 0) b.flag = 1;"), [(Undefined, true)]);
    assert_eq!(case("uint x = 1; if (cell == 0) x = 2; b.flag = 1;"), []);
    for taken in ["==", "!="] {
        let body = format!("uint x = 1; if (cell {taken} 0) x = 2; b.flag = x;");
        assert_eq!(found(&glsl(1, &body, ANY), 0), [(Undefined, false)]);
    }
    assert_eq!(case("for (;;) { if (cell == 0) break; } b.flag = 1;"), [(Undefined, true)]);
    assert_eq!(case("b.flag = subgroupShuffle(me, 1);"), [(Undefined, false)]);
    assert_eq!(case("b.flag = 1 / b.data[0];"), [(Undefined, false)]);
}

#[test]
fn derivatives_survive_a_demote_but_not_a_kill() {
    let source = "@fragment fn main(@builtin(position) at: vec4f) -> @location(0) f32 {
        if at.x < 1 { discard; }
        return dpdx(at.x * 3);
    }";
    let rest = |how| format!("[lowering]\ndiscard = '{how}'\n[expect]\ntarget.color0 = {{ each = '3 if x else 0' }}");
    let (demote, kill) = (wgsl(source, &rest("demote")), wgsl(source, &rest("kill")));
    assert!(passes(&demote, 0) && found(&demote, 0).is_empty());
    assert_eq!(found(&kill, 0), [(Undefined, false)]);
}

#[test]
fn an_access_out_of_bounds_is_found_and_a_stray_write_taints_everything() {
    let case = |body| found(&glsl(1, body, ANY), 0);
    assert_eq!(case("b.flag = b.data[me + 7];"), []);
    assert_eq!(case("b.flag = b.data[me + 8];"), [(OutOfBounds, false)]);
    assert_eq!(case("b.data[me + 8] = 1;"), [(OutOfBounds, true)]);
    assert_eq!(case("uint own[2]; own[me + 2] = 1; b.flag = 1;"), [(OutOfBounds, true)]);
    let mut robust = glsl(1, "b.data[me + 8] = b.data[me + 9];", ANY);
    robust.plan.robust_buffer_access = true;
    assert_eq!(found(&robust, 0), []);
}

#[test]
fn a_loop_that_never_repeats_itself_is_endless_by_the_budget() {
    let job = glsl(64, "uint i = 0; while (b.flag == 0) i++; b.data[0] = i;", ANY);
    assert_eq!(found(&job, 1), [(Endless, true)]);
}

#[test]
#[ignore = "needs VKASSAY_TEST_SEEDS"]
fn the_seed_whose_discarded_fragment_waits_for_a_ticket_is_found_endless_at_once() {
    let seeds = outside("VKASSAY_TEST_SEEDS");
    let shader = fs::read_to_string(seeds.join("discard_atomic_in_continuing.spvasm")).unwrap();
    let case = "shader = 'seed.spvasm'\n[[step]]\ndraw = 'foo'\ninputs = { location0 = 0.0, location1 = 0.25 }\n[expect]\na = 0";
    let (job, start) = (job_with(case, &[("seed.spvasm", &shader)]), Instant::now());
    assert_eq!(found(&job, 0), [(Endless, true)]);
    assert!(start.elapsed() < Duration::from_secs(1));
}

#[test]
fn a_big_dispatch_is_not_endless_and_a_huge_one_is_refused() {
    let source = "@compute @workgroup_size(64) fn main() { for (var i = 0; i < 400; i++) {} atomicAdd(&count, 1); }";
    let case =
        |x, y| wgsl(source, &format!("[[step]]\ndispatch = 'main'\ngroups = [{x}, {y}, 1]\n[expect]\ncount = 4096"));
    assert!(passes(&case(64, 1), 0));
    let huge = case(4000, 4000).plan;
    assert!(reference::run(&huge, &World::nth(0, &huge)).is_err());
}
