//! The litmus engine: what it refuses, what it emits, and that it catches a driver that breaks the memory model.

use std::collections::BTreeSet;

use rspirv::dr::Operand;
use rspirv::spirv::{MemorySemantics as Bit, Op, Scope};
use serde_json::Value;
use vkassay::case::{Preparer, Problem};
use vkassay::plan::{Launch, Litmus, Side, Source, Step, Stress};
use vkassay::reference::{self, World};

use crate::common::{Finish, Scratch, drivers, text, variants};

const ACROSS: (&str, &str) = ("storage", "across");
const WITHIN: (&str, &str) = ("storage", "within");
const WORKGROUP: (&str, &str) = ("workgroup", "within");
const STALE: &str = "r0 == 1 and r1 == 0";
const MESSAGE: &[&str] = &["plain x = 1; release y = 1", "r0 = acquire y; if r0 == 1: r1 = plain x"];

fn case((memory, scope): (&str, &str), threads: &[&str], forbidden: &str, rest: &str) -> String {
    let head = format!("[litmus]\nmemory = '{memory}'\nscope = '{scope}'\nbecause = 'It is so.'\n");
    format!("{head}threads = {threads:?}\nforbidden = '{forbidden}'\n{rest}")
}

fn atomicity(place: (&str, &str), update: &str) -> String {
    let threads = [format!("r0 = {update}(x, 1)"), format!("r1 = {update}(x, 2)")];
    case(place, &[&threads[0], &threads[1]], "r0 == 0 and r1 == 0", "twin = ['r0 = x; x = 1', 'r1 = x; x = 2']")
}

fn prepare(case: &str) -> Result<Litmus, Problem> {
    let scratch = Scratch::with("t.toml", case);
    Preparer::default().prepare(&variants(scratch.path("t.toml"))[0]).map(|prepared| prepared.job.litmus.unwrap())
}

/// Runs the folder `cases` on a driver that gives every shader the fault.
fn run_with_fault(scratch: &Scratch, fault: &str, arguments: &[&str]) -> Vec<Value> {
    let mut command = scratch.faulty_command(&[&["run", "cases", "--out", "out"], arguments].concat());
    command.env("FAULTY_DRIVER_SHARE", format!("100:{fault}")).finish().exits(1);
    scratch.records()
}

const SIXTY_FOUR: &str = "add(x, 1); add(x, 2); add(x, 4); add(x, 8); add(x, 16); acq_rel add(x, 32)";

#[test]
fn a_location_may_take_as_many_values_as_the_limit() {
    prepare(&case(ACROSS, &[SIXTY_FOUR, "r0 = x"], "x == 1", "")).map(drop).unwrap();
}

#[test]
fn a_case_that_is_wrong_is_refused_at_its_place() {
    let ordered = ["x = 1; release y = 1", "r0 = acquire y; r1 = x"];
    let many = ["add(x, 1); add(x, 2); add(x, 4); add(x, 8); add(x, 16)", "r0 = acquire x; r1 = x; r2 = x; r3 = x"];
    let refusals = [
        (case(ACROSS, &["x = 1; acquire y = 1", "r0 = y"], STALE, ""), "5:20: a store cannot be `acquire`"),
        (case(ACROSS, &["x = 1 y = 1", "r0 = y"], STALE, ""), "5:19: expected `;`, found `y`"),
        (case(ACROSS, &["x = 1000001", "r0 = y"], STALE, ""), "5:17: expected a whole number"),
        (case(ACROSS, &["r0 = x", "if r0 == 1: x = 1"], STALE, ""), "5:26: there is no `r0` in what this thread"),
        (case(ACROSS, &["r0 = x", "r0 = y"], STALE, ""), "5:22: `r0` is set twice"),
        (case(ACROSS, &["x = 1"], STALE, ""), "5:11: expected 2 to 4 threads"),
        (case(ACROSS, &["barrier", "barrier"], STALE, ""), "5:12: a barrier works only"),
        (case(WITHIN, &["barrier", "x = 1"], STALE, ""), "5:23: every thread needs the same number"),
        (case(("workgroup", "across"), &ordered, STALE, ""), "3:9: workgroup memory is shared only"),
        (case(ACROSS, &ordered, "r0 == 1 and r7 == 0", ""), "6:26: there is no `r7`"),
        (case(ACROSS, &ordered, &"(".repeat(99), ""), "past the limit of 16 levels"),
        (case(ACROSS, &ordered, "r0 == 0 and r1 == 1", ""), "6:13: a correct device may give this outcome"),
        (case(WITHIN, &["barrier; x = 1", "barrier; r0 = x"], "r0 == 0", ""), "the threads gives r0=0 x=1"),
        (case(ACROSS, &ordered, "r0 == 2", ""), "6:13: no values that the test writes meet this"),
        (case(ACROSS, &ordered, STALE, "twin_shows = 'x == 0'"), "7:14: no values that the twin writes"),
        (case(ACROSS, &["x = 1", "r0 = x; r1 = x"], STALE, ""), "it needs a `twin`"),
        (case(ACROSS, &[SIXTY_FOUR, "add(x, 64)"], "x == 1", ""), "`x` can take more than the limit of 64 values"),
        (case(ACROSS, &many, STALE, ""), "past the limit of 65536 outcomes"),
        (case(ACROSS, &ordered, STALE, "[lowering]\nmemory = 'coherent'"), "need the Vulkan memory model"),
        (case(ACROSS, &ordered, STALE, "[lowering]\nindex = 'guard'"), "so they would race"),
        (case(ACROSS, &ordered, STALE, "[expect]\nx = 1"), "7:2: unknown key `expect`"),
    ];
    for (case, wanted) in refusals {
        let problem = prepare(&case).map(drop).expect_err(&case).to_string();
        assert!(problem.contains(wanted), "{problem}\nlacks: {wanted}");
    }
}

/// Each instruction that orders memory, with its scope and semantics.
fn orderings(words: &[u32]) -> Vec<(Op, u32, u32)> {
    let module = vkassay::spirv::parse(words).unwrap();
    let constant = |id: u32| {
        module.types_global_values.iter().find(|it| it.result_id == Some(id)).unwrap().operands[0]
            .unwrap_literal_bit32()
    };
    let ordering = |instruction: &rspirv::dr::Instruction| {
        instruction.operands.windows(2).find_map(|pair| match *pair {
            [Operand::IdScope(scope), Operand::IdMemorySemantics(bits)] if constant(bits) != 0 => {
                Some((instruction.class.opcode, constant(scope), constant(bits)))
            }
            _ => None,
        })
    };
    module.all_inst_iter().filter_map(ordering).collect()
}

#[test]
fn order_words_reach_the_test_with_the_narrowest_scope_and_class_and_not_the_twin() {
    let threads = ["x = 1; fence release; release y = 1", "r0 = acquire y; r1 = acq_rel add(x, 0)"];
    let (release, acquire) = (Bit::RELEASE | Bit::MAKE_AVAILABLE, Bit::ACQUIRE | Bit::MAKE_VISIBLE);
    let both = Bit::ACQUIRE_RELEASE | Bit::MAKE_AVAILABLE | Bit::MAKE_VISIBLE;
    for (place, scope, class) in [
        (ACROSS, Scope::QueueFamily, Bit::UNIFORM_MEMORY),
        (WITHIN, Scope::Workgroup, Bit::UNIFORM_MEMORY),
        (WORKGROUP, Scope::Workgroup, Bit::WORKGROUP_MEMORY),
    ] {
        let litmus = prepare(&case(place, &threads, STALE, "")).unwrap();
        let [test, twin] = litmus.straight.map(|program| {
            Vec::from_iter(orderings(&program.words).into_iter().filter(|it| it.0 != Op::ControlBarrier))
        });
        let wanted = [
            (Op::MemoryBarrier, release),
            (Op::AtomicStore, release),
            (Op::AtomicLoad, acquire),
            (Op::AtomicIAdd, both),
        ];
        assert_eq!(test, wanted.map(|(op, bits)| (op, scope as u32, (bits | class).bits())));
        assert_eq!(twin, []);
        assert!(litmus.needs.features.contains("vulkanMemoryModel"));
    }
}

#[test]
fn under_any_stress_each_thread_of_each_instance_runs_once() {
    // Each thread adds its own bit, so a thread that is missed or repeated leaves another sum.
    let threads = ["add(x, 1); w = 1", "add(x, 2)", "r0 = add(x, 4)"];
    let rng = &mut fastrand::Rng::with_seed(1);
    for place in [ACROSS, WITHIN, WORKGROUP] {
        let litmus = prepare(&case(place, &threads, "x != 7", "twin = ['r0 = x; x = 1', 'x = 2']")).unwrap();
        for turn in 0..6 {
            let light =
                Stress { workgroups: 4 << (turn % 2), stress_iterations: 1, pre_stress: 1, ..Stress::random(rng) };
            let stress = Stress { stress_workgroups: turn, instances: rng.u32(300..1200), ..light };
            let lockstep = litmus.lockstep.is_some() && turn % 3 == 0;
            let launch = Launch::new(litmus.shape, &stress, lockstep, 4096);
            let mut plan = litmus.plan(stress.workgroup_size, launch.instances, 4096);
            Litmus::aim(&mut plan, &launch, [(Side::Test, lockstep); 2]);
            let execution = reference::run(&plan, &World::nth(turn as usize, &plan)).unwrap();
            assert!(execution.findings.is_empty(), "{stress}: {:?}", execution.findings);
            let counts = litmus.counts(&execution.readback.snapshots[0]);
            assert_eq!(vkassay::judge::forbidden_outcomes(&litmus, &counts), [], "{stress}");
            assert_eq!(counts.iter().sum::<u64>(), 2 * u64::from(launch.instances), "{stress}");
        }
    }
}

#[test]
fn an_instance_whose_threads_never_ran_is_forbidden() {
    let litmus = prepare(&case(ACROSS, MESSAGE, STALE, "")).unwrap();
    let mut plan = litmus.plan(128, 1, 512);
    Litmus::aim(&mut plan, &Launch::new(litmus.shape, &Stress::single(), false, 512), [(Side::Test, false)]);
    plan.steps.remove(0);
    assert_eq!(plan.steps[1], Step::Snapshot(Source::Buffer(Litmus::HISTOGRAM)));
    let readback = reference::run(&plan, &World::nth(0, &plan)).unwrap().readback;
    let outcomes = vkassay::judge::forbidden_outcomes(&litmus, &litmus.counts(&readback.snapshots[0]));
    assert_eq!(outcomes[0].got, "r0=other r1=other x=other y=other");
}

#[test]
fn sound_drivers_pass_under_validation_with_every_instance_counted() {
    let scratch = Scratch::with("cases/message.toml", case(ACROSS, MESSAGE, STALE, ""));
    scratch.write(
        "cases/barrier.toml",
        case(WORKGROUP, &["plain x = 1; barrier", "barrier; r0 = plain x"], "r0 == 0", ""),
    );
    scratch.write("cases/add.toml", atomicity(WITHIN, "add"));
    for driver in drivers() {
        let stress = "workgroups=16,workgroup_size=32,stress_workgroups=3,stress_iterations=2,lockstep=50";
        let arguments = ["--validate", "--litmus-instances", "100000", "--stress", stress];
        scratch.run(&[&["cases", "--driver", driver.to_str().unwrap()], &arguments[..]].concat()).exits(0);
        for record in scratch.records() {
            let evidence = &record["litmus"];
            let counts = evidence["histogram"].as_array().unwrap().iter().map(|bar| bar[1].as_u64().unwrap());
            let instances = evidence["instances"].as_u64().unwrap();
            assert!((100_000..100_512).contains(&instances), "{record}");
            assert_eq!(counts.sum::<u64>(), instances);
            // Whether message passing is ever weak depends on the processor.
            assert!(record["id"] == "message" || evidence["twin_sightings"] != 0, "{record}");
        }
    }
}

#[test]
fn a_budget_longer_than_the_timeout_is_no_timeout() {
    let scratch = Scratch::with("cases/message.toml", case(ACROSS, MESSAGE, STALE, ""));
    scratch.run(&["cases", "--timeout", "6", "--litmus-seconds", "6.5"]).exits(0);
    assert!(scratch.record("message")["ms"].as_f64().unwrap() > 6000.0);
}

#[test]
fn a_slow_round_trip_does_not_keep_submissions_small() {
    let scratch = Scratch::with("message.toml", case(ACROSS, MESSAGE, STALE, ""));
    let arguments = ["--litmus-instances", "400000", "--stress", "lockstep=0", "--out", "out"];
    let mut command = scratch.faulty_command(&[&["run", "message.toml"], &arguments[..]].concat());
    command.env("FAULTY_DRIVER_LATENCY", "20").finish().exits(0);
    // The first submission has 2,048 instances.
    let evidence = &scratch.record("message")["litmus"];
    assert!(
        evidence["instances"].as_u64().unwrap() > 2 * 2048 * evidence["submissions"].as_u64().unwrap(),
        "{evidence}"
    );
}

#[test]
fn on_a_gpu_no_other_submission_comes_between_those_of_a_litmus_test() {
    let scratch = Scratch::new();
    for name in ["one", "other"] {
        scratch.write(&format!("cases/{name}.toml"), case(ACROSS, MESSAGE, STALE, ""));
    }
    let single = Stress::single().to_string();
    let mut command =
        scratch.faulty_command(&["run", "cases", "--jobs", "2", "--litmus-instances", "50", "--stress", &single]);
    command.env("FAULTY_DRIVER_DISCRETE", "1").env("FAULTY_DRIVER_LATENCY", "10");
    command.finish().exits(0);
    let log = scratch.read("state/faults.log");
    let processes: Vec<_> = log.lines().collect();
    // A worker may also submit once, to show that its device works.
    assert!(processes.len() > 100 && processes.chunk_by(|one, next| one == next).count() <= 4, "{log}");
}

/// That each record is a failure of the driver's, and the forbidden outcomes that it names.
fn named_outcomes(record: &Value) -> BTreeSet<&str> {
    assert_eq!([&record["status"], &record["blame"]], ["fail", "driver"], "{record}");
    let outcomes: BTreeSet<_> = record["litmus"]["forbidden"].as_array().unwrap().iter().map(text).collect();
    let message = text(&record["message"]);
    assert!(outcomes.iter().all(|outcome| message.contains(outcome)) && message.contains("It is so."), "{message}");
    outcomes
}

#[test]
fn split_updates_fail_atomicity_and_the_recorded_stress_fails_it_again() {
    let scratch = Scratch::with("cases/add.toml", atomicity(WITHIN, "add"));
    scratch.write("cases/exchange.toml", atomicity(WORKGROUP, "exchange"));
    let records = run_with_fault(&scratch, "split", &["--litmus-instances", "20000000"]);
    let stress = text(&records[0]["litmus"]["stress"]);
    assert!(text(&records[0]["rerun"]).contains(stress));
    let again = run_with_fault(&scratch, "split", &["--litmus-instances", "100000", "--stress", stress]);
    for record in records.iter().chain(&again) {
        assert!(named_outcomes(record).contains("r0=0 r1=0"), "{record}");
    }
}

#[test]
fn swapped_accesses_fail_coherence() {
    let (coww, cowr) = ("twin = ['x = 2; x = 1', 'r0 = x']", "twin = ['r0 = x; x = 1', 'x = 2']");
    let scratch = Scratch::with("cases/coww.toml", case(ACROSS, &["x = 1; x = 2", "r0 = x"], "x == 1", coww));
    scratch.write("cases/cowr.toml", case(WORKGROUP, &["x = 1; r0 = x", "x = 2"], "r0 == 0", cowr));
    run_with_fault(&scratch, "swap", &["--litmus-instances", "1000000"]);
    assert!(named_outcomes(&scratch.record("coww")).contains("r0=0 x=1"));
    assert!(named_outcomes(&scratch.record("cowr")).contains("r0=0"));
}

#[test]
fn a_histogram_that_does_not_hold_every_instance_fails() {
    let scratch = Scratch::with("cases/message.toml", case(ACROSS, MESSAGE, STALE, ""));
    let record = &run_with_fault(&scratch, "corrupt", &["--litmus-instances", "1000"])[0];
    assert_eq!(record["status"], "fail");
    assert!(text(&record["mismatches"][0]["path"]).contains("histogram"), "{record}");
}

#[test]
fn the_reference_passes_ordered_plain_data_and_blames_the_case_for_a_race() {
    let scratch = Scratch::new();
    let fenced = ["plain x = 1; fence release; y = 1", "r0 = y; fence acquire; if r0 == 1: r1 = plain x"];
    let unguarded = [MESSAGE[0], "r0 = acquire y; r1 = plain x"];
    for (name, threads) in [("message", MESSAGE), ("fenced", &fenced), ("race", &unguarded)] {
        scratch.write(&format!("cases/{name}.toml"), case(ACROSS, threads, STALE, ""));
    }
    scratch.run(&["cases", "--device", "reference", "--jobs", "1"]).exits(1);
    assert_eq!(scratch.statuses(), ["fenced pass", "message pass", "race fail"]);
    assert_eq!(scratch.record("race")["blame"], "case");
}
