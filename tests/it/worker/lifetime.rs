//! A worker that dies or hangs costs one variant its result, and none outlives the supervisor.

use std::fs;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::common::{Finished, Scratch, answer_case, wait_until, workers_of};

/// Keeps lavapipe busy for minutes.
const SLOW_CASE: &str = "about = 'Slow.'
source = '''
@group(0) @binding(0) var<storage, read_write> state: atomic<u32>;
@compute @workgroup_size(64) fn main() { for (var i = 0; i < 20000; i++) { atomicOr(&state, 1u); } }
'''
[[step]]
dispatch = 'main'
groups = [60000, 1, 1]
[expect]
state = 1
";

fn slow_case_between_quick_ones(slow_case: &str) -> Scratch {
    Scratch::with("a.toml", answer_case(42)).and("b.toml", slow_case).and("c.toml", answer_case(42))
}

/// The user time of a live process.
fn cpu_ticks(process: i32) -> u64 {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).expect("the worker lives");
    stat.rsplit_once(") ").unwrap().1.split(' ').nth(11).unwrap().parse().unwrap()
}

/// Nothing but the slow shader takes 0.3 s.
fn wait_for_work(worker: i32) {
    let before = cpu_ticks(worker);
    wait_until("the slow case runs", || cpu_ticks(worker) > before + 30);
}

/// A run whose one worker is executing the slow case.
struct Busy {
    supervisor: Child,
    worker: i32,
}

impl Busy {
    fn start(scratch: &Scratch, environment: &[(&str, &str)]) -> Self {
        Self::start_with(scratch, scratch.command(&[]), environment)
    }

    fn start_with(scratch: &Scratch, mut command: Command, environment: &[(&str, &str)]) -> Self {
        command.args(["run", ".", "--jobs", "1", "--out", "out"]);
        command.env_remove("MESA_SHADER_CACHE_DISABLE").envs(environment.iter().copied());
        let supervisor = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        wait_until("a result comes", || scratch.path("out/results.jsonl").metadata().is_ok_and(|file| file.len() > 0));
        let worker = workers_of(&supervisor)[0];
        wait_for_work(worker);
        Self { supervisor, worker }
    }

    fn signal_supervisor(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.supervisor), signal).unwrap();
    }

    fn finish(self) -> Finished {
        let finished = self.supervisor.wait_with_output().unwrap().into();
        // A process that has ended, but was not waited for, has an empty command line.
        let command_line = || fs::read(format!("/proc/{}/cmdline", self.worker)).unwrap_or_default();
        wait_until("the worker ends", || command_line().is_empty());
        finished
    }
}

#[test]
fn a_cases_own_timeout_ends_it_and_the_run_goes_on() {
    let scratch = slow_case_between_quick_ones(&format!("timeout = 0.3\n{SLOW_CASE}"));
    scratch.run(&[".", "--jobs", "1", "--timeout", "30"]).exits(1).says("no answer after 0.3 s");
    assert_eq!(scratch.statuses(), ["a pass", "b timeout", "c pass"]);
}

#[test]
fn the_runs_timeout_holds_for_a_case_without_one() {
    let scratch = slow_case_between_quick_ones(SLOW_CASE);
    scratch.run(&["b.toml", "--timeout", "0.001"]).exits(1);
    assert_eq!(scratch.statuses(), ["b timeout"]);
}

#[test]
fn an_interrupted_run_keeps_its_results_and_is_exit_2() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let scratch = slow_case_between_quick_ones(SLOW_CASE);
        let busy = Busy::start(&scratch, &[]);
        busy.signal_supervisor(signal);
        busy.finish().exits(2).says("2 not run");
        assert_eq!(scratch.statuses(), ["a pass"]);
        assert_eq!(scratch.manifest()["complete"], false);
        assert!(scratch.read("out/summary.md").contains("ended early"));
    }
}

#[test]
fn a_run_under_nohup_outlives_sighup() {
    let scratch = slow_case_between_quick_ones(SLOW_CASE);
    let mut nohup = scratch.program("nohup");
    nohup.arg(env!("CARGO_BIN_EXE_vkassay"));
    let busy = Busy::start_with(&scratch, nohup, &[]);
    busy.signal_supervisor(Signal::HUP);
    wait_for_work(busy.worker);
    busy.signal_supervisor(Signal::TERM);
    busy.finish().exits(2);
}

#[test]
fn a_killed_supervisor_takes_its_worker_along_and_frees_its_folder() {
    let scratch = slow_case_between_quick_ones(SLOW_CASE);
    let busy = Busy::start(&scratch, &[]);
    let second_run = scratch.run(&["c.toml"]);
    busy.signal_supervisor(Signal::KILL);
    busy.finish();
    second_run.exits(2).says("another run");
    assert_eq!(scratch.statuses(), ["a pass"]);
    assert_eq!(scratch.manifest()["complete"], false);
    scratch.run(&["c.toml"]).exits(0);
}

#[test]
fn the_users_profile_outranks_the_environment_which_outranks_the_built_in_profile() {
    let scratch = slow_case_between_quick_ones(SLOW_CASE);
    scratch.write("runner.toml", "[profile.default.env]\nSOME_DEBUG = 'profile'");
    let busy = Busy::start(&scratch, &[("SOME_DEBUG", "shell"), ("__GL_SHADER_DISK_CACHE", "1")]);
    let environment = fs::read(format!("/proc/{}/environ", busy.worker)).unwrap();
    busy.signal_supervisor(Signal::TERM);
    busy.finish();
    for setting in ["SOME_DEBUG=profile", "__GL_SHADER_DISK_CACHE=1", "MESA_SHADER_CACHE_DISABLE=true"] {
        assert!(environment.split(|&byte| byte == 0).any(|entry| entry == setting.as_bytes()), "{setting}");
    }
}

#[test]
fn the_time_of_each_phase_is_kept_through_resume_and_added_up_by_merge() {
    let scratch = Scratch::with("cases/a.toml", answer_case(42)).and("cases/b.toml", answer_case(42));
    let spent = |folder: &str| {
        let manifest = scratch.manifest_in(folder);
        ["/opening", "/phases/prepare", "/phases/pipelines", "/phases/execution"]
            .map(|phase| manifest["spent"].pointer(phase).unwrap()["wall_us"].as_u64().unwrap())
    };
    let run = |shard: &str| {
        scratch.vkassay(&["run", "cases", "--shard", &format!("{shard}/2"), "--out", shard, "--resume"]).exits(0);
        spent(shard)
    };
    let (first, second) = (run("1"), run("2"));
    assert!(!first.contains(&0), "{first:?}");
    assert_eq!(run("1"), first);
    scratch.vkassay(&["merge", "1", "2", "--out", "out"]).exits(0);
    assert_eq!(spent("out"), std::array::from_fn(|phase| first[phase] + second[phase]));
}
