//! Ten faults of the faulty driver, each hidden in a long shader, come out in a few lines.

use std::time::{Duration, Instant};

use super::haystack::{self, Stage};
use crate::common::{Finished, Scratch};

const MAX_LINES: usize = 25;
const MAX_TIME: Duration = Duration::from_secs(60);

/// `FAULTY_DRIVER_MISCOMPILE`, the shader that hides it, and a word that the result cannot do without.
type Hidden = (&'static str, Stage, u64, &'static str);

const FAULTS: [Hidden; 10] = [
    ("switch_falls_through@loop", Stage::Compute, 1, "switch"),
    ("discard_ignored@loop", Stage::Fragment, 2, "discard"),
    ("segfault:atomic_doubled@switch", Stage::Compute, 3, "atomic"),
    ("continue_breaks@callee", Stage::Fragment, 4, "continue"),
    ("atomic_max_unsigned@workgroup", Stage::Compute, 5, "atomicMax"),
    ("barrier_dropped@callee", Stage::Compute, 6, "workgroupBarrier"),
    ("store_after_discard_lands", Stage::Fragment, 7, "discard"),
    ("variable_not_zeroed_again", Stage::Compute, 8, "var"),
    ("hang_queue:switch_takes_default@loop+callee", Stage::Compute, 9, "switch"),
    ("sometimes:atomic_add_subtracts@loop", Stage::Compute, 10, "atomicAdd"),
];

pub fn hide(stage: Stage, seed: u64) -> Scratch {
    let (scratch, (shader, case)) = (Scratch::new(), haystack::case(stage, seed));
    assert!(shader.lines().count() >= 200);
    scratch.write("haystack.wgsl", shader).write("haystack.toml", case);
    scratch
}

/// Returns how long `reduce` took.
fn reduce((fault, stage, seed, word): Hidden) -> Duration {
    let (scratch, started) = (hide(stage, seed), Instant::now());
    let timeout = if fault.starts_with("hang") { "3" } else { "60" };
    let reduced = scratch.miscompiled(fault, &["reduce", "haystack.toml", "--out", "small", "--timeout", timeout]);
    let (took, Finished { stdout, .. }) = (started.elapsed(), reduced.exits(0));
    let (shader, case) = (scratch.read("small/shader.wgsl"), scratch.read("small/case.toml"));
    println!("{fault}, {:.1} s\n{stdout}\n{shader}\n{case}", took.as_secs_f64());
    assert!(shader.lines().count() <= MAX_LINES && shader.contains(word), "{fault}");
    assert!(!case.contains("reference"), "the values are literal");
    scratch.proves(fault);
    took
}

#[test]
#[ignore = "takes long"]
fn a_miscompiled_switch_comes_out_of_a_long_compute_shader() {
    reduce(FAULTS[0]);
}

#[test]
fn a_store_after_a_discard_comes_out_of_a_long_fragment_shader() {
    reduce(FAULTS[6]);
}

#[test]
fn a_crash_comes_out_of_a_long_shader() {
    reduce(FAULTS[2]);
}

#[test]
#[ignore = "slow, and needs an idle machine"]
fn each_of_ten_faults_is_reduced_within_a_minute() {
    let slow: Vec<_> = FAULTS.into_iter().map(|it| (it.0, reduce(it))).filter(|it| it.1 > MAX_TIME).collect();
    assert_eq!(slow, []);
}
