//! `show` on a device, and what a debugger sees of a run.

use crate::common::{Finish, Finished, Scratch, faulty_case, faulty_driver, lavapipe};

/// Three steps. Corrupted, the second writes 43 to `state.cells[700]`, and the third hides that again.
fn three_steps(marker: &str) -> String {
    format!(
        "about = 'A value comes and goes.'
source = '''
struct State {{ scale: f32, cells: array<i32> }}
@group(0) @binding(0) var<storage, read_write> state: State;
@compute @workgroup_size(1) fn first() {{ state.scale = 0.5; state.cells[0] = -7; }}
@compute @workgroup_size(1) fn {marker}() {{ state.cells[700] = 42; }}
@compute @workgroup_size(1) fn last() {{ state.cells[700] = state.cells[0]; }}
'''
[init]
state.cells = {{ len = 1000 }}
[[step]]
dispatch = 'first'
[[step]]
dispatch = '{marker}'
[[step]]
dispatch = 'last'
[expect]
'state.cells[700]' = -7
"
    )
}

fn show(case: &str, flags: &[&str], environment: &[(&str, &str)]) -> Finished {
    let (scratch, driver) = (Scratch::with("case.toml", case), faulty_driver());
    let mut command = scratch.faulty_command(&["show", "case.toml", "--driver", driver.to_str().unwrap()]);
    command.args(flags).envs(environment.iter().copied()).finish()
}

/// Each line of the section, with single spaces.
fn section(shown: &Finished, heading: &str) -> Vec<String> {
    let rest = shown.stdout.split_once(&format!("--- {heading}")).unwrap_or_else(|| panic!("{}", shown.stdout)).1;
    let lines = rest.lines().skip(1).take_while(|line| !line.starts_with("---"));
    lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[track_caller]
fn has(lines: &[String], line: &str) {
    assert!(lines.iter().any(|it| it == line), "no `{line}` in {lines:#?}");
}

#[test]
fn without_a_flag_no_driver_is_loaded_even_if_the_profile_names_a_device() {
    let scratch = Scratch::new();
    scratch.write("case.toml", three_steps("main")).write("runner.toml", "[profile.default]\ndevice = 'absent'");
    assert!(!scratch.vkassay(&["show", "case.toml"]).exits(0).says("--- plan").stdout.contains("--- step"));
    scratch.vkassay(&["show", "case.toml", "--steps", "2"]).exits(2);
    scratch.vkassay(&["show", "case.toml", "--device", "absent"]).exits(2).says("no device matches");
}

#[test]
fn the_first_difference_is_marked_at_its_step_even_if_a_later_step_hides_it() {
    let shown = show(&three_steps("fault_corrupt"), &["--validate"], &[]).exits(0).says("pass: case");
    let first = section(&shown, "step 1");
    has(&first, "state.scale 0.5 0.5");
    has(&first, "state.cells[0] -7 -7");
    let second = section(&shown, "step 2");
    has(&second, "> state.cells[700] 43 42 <-- first difference");
    assert!(second[0].ends_with("1001 values, 1000 same, 1 different") && second.len() < 40, "{second:#?}");
    assert!(section(&shown, "step 3")[0].ends_with("1001 same"));
    has(&section(&shown, "first difference"), "after step 2, state.cells[700] is 43, and the reference has 42");
    assert!(!shown.stdout.contains("validation layers"), "{}", shown.stdout);
}

#[test]
fn a_sound_driver_has_no_difference_and_steps_can_be_picked() {
    let shown = show(&three_steps("main"), &["--steps", "3", "--values", "2"], &[]).exits(0);
    let shown = shown.says("none: the driver lacks VK_KHR_pipeline_executable_properties").says("--- steps 1 to 2");
    has(&section(&shown, "step 3"), "... 999 more");
    has(&section(&shown, "first difference"), "none: 2002 values compared, 0 unreliable");
    show(&three_steps("main"), &["--steps", "4"], &[]).exits(0).says("the plan has only 3");
    show(&three_steps("main"), &["--steps", "3-2"], &[]).exits(2);
}

#[test]
fn a_value_that_depends_on_the_schedule_or_a_race_is_tainted_and_no_difference() {
    let case = "about = 'Tickets.'
source = '''
@group(0) @binding(0) var<storage, read_write> next: atomic<u32>;
@group(0) @binding(1) var<storage, read_write> tickets: array<u32, 8>;
@group(0) @binding(2) var<storage, read_write> raced: u32;
@compute @workgroup_size(8) fn draw(@builtin(local_invocation_index) i: u32) { tickets[7 - i] = atomicAdd(&next, 1); }
@compute @workgroup_size(8) fn steer(@builtin(local_invocation_index) i: u32) {
    raced = i;
    if raced == 3 { atomicAdd(&next, 1); }
}
'''
[[step]]
dispatch = 'draw'
[[step]]
dispatch = 'steer'
[expect]
tickets = { permutation = 'i' }
";
    let shown = show(case, &[], &[]).exits(0);
    let first = section(&shown, "step 1");
    has(&first, "next 8 8");
    assert_eq!(first.iter().filter(|line| line.starts_with("? tickets[")).count(), 8, "{first:#?}");
    assert!(section(&shown, "step 2").iter().any(|line| line.starts_with("? next ")));
    assert!(section(&shown, "first difference")[0].starts_with("none: 1 values compared"));
}

#[test]
fn images_counts_and_push_constants_carry_over_from_step_to_step() {
    let case = "about = 'Two draws.'
source = '''
var<immediate> red: f32;
@fragment fn main() -> @location(0) vec2f { return vec2f(red, 1); }
'''
[init]
red = 0.25
[target]
size = [2, 2]
[[step]]
draw = 'main'
repeat = 2
[expect]
'target.samples_passed' = 8
'target.color0' = { all = [0.25, 1] }
";
    let shown = show(case, &["--validate"], &[]).exits(0).says("pass: case");
    has(&section(&shown, "step 2"), "target.color0[x=1, y=1][0] 0.25 0.25");
    has(&section(&shown, "step 3"), "samples passed 8 8");
    assert!(section(&shown, "step 3")[0].ends_with("as after step 2"));
    assert!(section(&shown, "first difference")[0].starts_with("none") && !shown.stdout.contains("validation layers"));
}

#[test]
fn many_steps_are_shown_in_stretches() {
    let case = faulty_case("main").replace("[expect]", "[[step]]\ndispatch = 'main'\nrepeat = 640\n[expect]");
    let shown = show(&case, &[], &[]).exits(0).says("--- steps 631 to 640");
    assert_eq!(shown.stdout.matches("--- steps ").count(), 64);
}

#[test]
fn trouble_in_the_driver_is_reported_where_it_came_and_the_next_variant_is_still_shown() {
    let with = |fault, flags: &[&str]| show(&faulty_case(fault), flags, &[]);
    with("fault_lose_device", &[]).exits(1).says("step 1: vkWaitForFences returned VK_ERROR_DEVICE_LOST");
    with("fault_hang_queue", &["--timeout", "1"]).exits(1).says("step 1: no answer after 1 s");
    with("fault_stray_write", &[]).exits(0).says("bytes outside answer have changed, from offset -16");

    let scratch = Scratch::with("cases/a.toml", faulty_case("fault_segfault")).and("cases/b.toml", faulty_case("main"));
    let shown = scratch.on_faulty(&["show", "cases", "--device", "0"]);
    shown.exits(1).says("crash: a").says("the driver was creating pipelines").says("about to segfault").says("pass: b");
}

#[test]
fn a_crash_in_a_later_step_leaves_the_earlier_ones_shown() {
    let shown = show(&three_steps("main"), &[], &[("FAULTY_DRIVER_FATAL_LABEL", "step 2:")]).exits(1);
    has(&section(&shown, "step 1"), "state.scale 0.5 0.5");
    assert!(!shown.says("step 2: the worker process died (signal: 6").stdout.contains("--- step 3"));
}

#[test]
fn the_drivers_statistics_and_representations_are_printed_as_plain_text() {
    // The layers check that the extension, its feature and the pipeline's flags are all on.
    let shown = show(&faulty_case("main"), &["--validate"], &[("FAULTY_DRIVER_EXECUTABLES", "on")]).exits(0);
    let body = section(&shown, "driver's code: pipeline 0, Body");
    for line in ["Spills: true", "Slack: -3", "Instructions: 101", "Occupancy: 0.75"] {
        has(&body, &format!("{line} (made up)"));
    }
    has(&body, "subgroup size: 8");
    assert_eq!(section(&shown, "Assembly: pipeline 0, Body")[..2], ["mov r0, 42", "ret \u{fffd}"]);
    has(&section(&shown, "Binary: pipeline 0, Prologue"), "ab 00 cd");
    assert!(!shown.stdout.contains("validation layers"), "{}", shown.stdout);

    let asking = |how| show(&faulty_case("main"), &[], &[("FAULTY_DRIVER_EXECUTABLES", how)]);
    asking("refuse").exits(0).says("none: vkGetPipelineExecutablePropertiesKHR returned").says("--- step 1");
    asking("abort").exits(1).says("asking for the driver's code: the worker process died");
}

#[test]
fn the_reference_alone_shows_its_values() {
    let scratch = Scratch::with("case.toml", three_steps("main"));
    let shown = scratch.vkassay(&["show", "case.toml", "--device", "reference"]).exits(0).says("pass: case");
    has(&section(&shown, "step 1"), "state.cells[0] -7");
}

#[test]
fn a_run_names_its_objects_and_steps_without_the_validation_layers() {
    let scratch = Scratch::with("case.toml", three_steps("middle"));
    scratch.faulty_command(&["run", "case.toml"]).env("FAULTY_DRIVER_LOG_NAMES", "1").finish().exits(0);
    let log: Vec<_> = scratch.read("state/faults.log").lines().map(str::to_owned).collect();
    for line in [
        "BUFFER state",
        "SHADER_MODULE middle",
        "PIPELINE pipeline 1 (middle)",
        "DESCRIPTOR_SET set 0 of pipeline 2 (last)",
        "label step 2: dispatch pipeline 1 (middle)",
        "label snapshot state",
    ] {
        has(&log, line);
    }
}

#[test]
fn two_drivers_are_compared_in_one_command() {
    let scratch = Scratch::new();
    scratch.write("cases/broken.toml", faulty_case("fault_corrupt")).write("cases/sound.toml", faulty_case("main"));
    scratch.write("known.csv", "broken,Fail");
    let [sound, faulty] = [lavapipe(), faulty_driver()].map(|path| path.to_str().unwrap().to_owned());
    let both = scratch.vkassay(&["versus", &sound, &faulty, "cases", "--out", "out", "--baseline", "known.csv"]);
    let both = both.exits(1).says("broken: pass -> fail").says("regressions: 1, unchanged: 1");
    let kept = scratch.vkassay(&["compare", "out/before", "out/after"]).exits(1);
    assert!(both.stdout.lines().skip(2).eq(kept.stdout.lines().skip(2)));

    let fixed = scratch.vkassay(&["versus", &faulty, "reference", "cases", "--json"]).exits(0).stdout;
    assert_eq!(serde_json::from_str::<serde_json::Value>(&fixed).unwrap()["change"], "fix");
    scratch.vkassay(&["versus", &sound, "absent.json", "cases", "--out", "none"]).exits(2).says("absent.json");
    assert!(!scratch.path("none").exists());
}
