//! Long runs stay right. Each test is small by default; `VKASSAY_TEST_ALL=1` gives it its full size.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use crate::common::{Finish, Scratch, drivers, text, wait_until, workers_of};

fn size(small: usize, full: usize) -> usize {
    if std::env::var_os("VKASSAY_TEST_ALL").is_some() { full } else { small }
}

/// `count` variants, `many/n=0` and so on, that pass on a sound driver. Their entry point is the template `entry`.
fn many(count: usize, entry: &str) -> Scratch {
    let case = format!(
        "about = 'One is added.'
source = '''
@group(0) @binding(0) var<storage, read_write> value: u32;
@compute @workgroup_size(1) fn {entry}() {{ value += 1; }}
'''
matrix.n = {:?}
init.value = 'n'
expect.value = 'n + 1'
",
        Vec::from_iter(0..count)
    );
    Scratch::with("cases/many.toml", case)
}

fn all_passing(count: usize) -> BTreeMap<String, String> {
    (0..count).map(|n| (format!("many/n={n}"), "pass".into())).collect()
}

/// The status of each id in the folder `out`. None may be there twice.
fn statuses(scratch: &Scratch, out: &str) -> BTreeMap<String, String> {
    let mut statuses = BTreeMap::new();
    for record in scratch.records_in(out) {
        let earlier = statuses.insert(text(&record["id"]).into(), text(&record["status"]).into());
        assert_eq!(earlier, None, "a second result: {record}");
    }
    statuses
}

#[track_caller]
fn assert_same(got: &BTreeMap<String, String>, want: &BTreeMap<String, String>) {
    let wrong: Vec<_> =
        want.iter().map(|(id, want)| (id, want, got.get(id))).filter(|row| row.2 != Some(row.1)).collect();
    assert!(wrong.is_empty(), "(id, want, got): {wrong:?}");
    assert_eq!(got.len(), want.len());
}

/// A supervisor in the background, which ends with the test.
struct Running(Child);

impl Running {
    fn start(mut command: Command) -> Self {
        Self(command.stdout(Stdio::null()).spawn().unwrap())
    }

    fn is_over(&mut self) -> bool {
        self.0.try_wait().unwrap().is_some()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn among_crashes_hangs_and_lost_devices_every_variant_gets_its_own_status() {
    let (count, percent) = (size(60, 2000), size(20, 5));
    let scratch = many(count, "variant_{{ n }}_main");
    let mut command = scratch.faulty_command(&["run", "cases", "--out", "out", "--jobs", "4", "--timeout", "3"]);
    command.env("FAULTY_DRIVER_SHARE", format!("{percent}:segfault,abort,lose_device,hang_compile,hang_queue"));
    command.finish().exits(1);

    // The driver's own log says what it did to which shader.
    let mut want = all_passing(count);
    for line in scratch.read("state/faults.log").lines() {
        let n = line.split_once("variant_").unwrap().1.split_once('_').unwrap().0;
        want.insert(format!("many/n={n}"), if line.starts_with("hang") { "timeout" } else { "crash" }.into());
    }
    let [crashes, timeouts] = ["crash", "timeout"].map(|status| want.values().filter(|want| *want == status).count());
    println!("{count} variants: {crashes} crashes, {timeouts} timeouts");
    assert!(crashes > 0 && timeouts > 0 && crashes + timeouts >= count * percent / 200);
    assert_same(&statuses(&scratch, "out"), &want);
}

#[test]
fn a_run_killed_at_random_moments_resumes_to_each_variant_exactly_once() {
    let (count, kills) = (size(800, 2000), 20);
    let scratch = many(count, "main");
    let arguments = ["run", "cases", "--out", "out", "--jobs", "2", "--resume"];
    let finished =
        || fs::read(scratch.path("out/results.jsonl")).unwrap_or_default().split(|byte| *byte == b'\n').count() - 1;
    let mut random = fastrand::Rng::with_seed(9);
    let mut workers_seen = 0;
    for kill in 0..kills {
        let before = finished();
        let mut run = Running::start(scratch.command(&arguments));
        // Every third falls in the start-up, while the earlier results are being read.
        if kill % 3 != 0 {
            let goal = before + random.usize(1..count / kills);
            wait_until("results arrive", || finished() >= goal || run.is_over());
            workers_seen += workers_of(&run.0).len();
        }
        sleep(Duration::from_micros(random.u64(0..60_000)));
        run.0.kill().unwrap();
        assert_eq!(run.0.wait().unwrap().signal(), Some(9), "run {kill} ended by itself");
        wait_until("no worker is left", || workers_of(&run.0).is_empty());
        assert!(finished() >= before, "kill {kill} lost results");
    }
    assert!(workers_seen > 0);
    println!("{kills} kills left {} of {count} results", finished());

    assert_eq!(scratch.manifest()["complete"], false);
    scratch.vkassay(&arguments).exits(0).says(&format!("{count} pass"));
    assert_same(&statuses(&scratch, "out"), &all_passing(count));
    assert_eq!(scratch.manifest()["complete"], true);
}

#[test]
fn four_merged_shards_equal_one_whole_run() {
    let count = size(60, 2000);
    let scratch = many(count, "variant_{{ n }}_main{{ \"_fault_refuse\" if n % 29 == 3 else \"\" }}");
    let run = |arguments: &[&str]| scratch.faulty_command(&["run", "cases"]).args(arguments).finish();
    run(&["--out", "whole"]).exits(1);
    let shards = ["1", "2", "3", "4"];
    for shard in shards {
        run(&["--out", shard, "--shard", &format!("{shard}/4")]);
    }
    scratch.vkassay(&[&["merge", "--out", "out"], &shards[..]].concat()).exits(1);

    let mut want = all_passing(count);
    want.extend((3..count).step_by(29).map(|n| (format!("many/n={n}"), "fail".into())));
    assert_same(&statuses(&scratch, "whole"), &want);
    assert_same(&statuses(&scratch, "out"), &want);
    let whole = scratch.manifest_in("whole");
    for field in ["complete", "selected", "counts", "shard", "device", "driver"] {
        assert_eq!(scratch.manifest()[field], whole[field], "{field}");
    }
    scratch.vkassay(&["compare", "whole", "out"]).exits(0);
    println!("shards of {:?}", shards.map(|shard| statuses(&scratch, shard).len()));
}

#[test]
fn a_worker_whose_driver_leaks_is_replaced_before_a_variant_pays_for_it() {
    let scratch = many(6, "fault_leak");
    scratch.on_faulty(&["run", "cases", "--out", "out", "--jobs", "1"]).exits(0);
    assert_same(&statuses(&scratch, "out"), &all_passing(6));
}

#[test]
fn a_workers_memory_stays_flat() {
    let count = size(400, 50_000);
    let scratch = many(count, "main");
    let mut command = scratch.command(&["run", "cases", "--out", "out", "--jobs", "2"]);
    command.arg("--driver").arg(drivers().last().unwrap());
    let mut run = Running::start(command);
    let mut samples = Vec::new();
    while !run.is_over() {
        let has_begun = scratch.path("out/results.jsonl").metadata().is_ok_and(|file| file.len() > 0);
        for worker in workers_of(&run.0).iter().filter(|_| has_begun) {
            let status = fs::read_to_string(format!("/proc/{worker}/status")).unwrap_or_default();
            let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
            samples.extend(resident.map(|kib| kib.trim().parse::<usize>().unwrap()));
        }
        sleep(Duration::from_millis(size(50, 500) as u64));
    }
    assert_same(&statuses(&scratch, "out"), &all_passing(count));

    let peaks: Vec<_> = samples.chunks(samples.len().div_ceil(5)).map(|fifth| *fifth.iter().max().unwrap()).collect();
    println!("the workers' peak in each fifth of {count} variants: {peaks:?} KiB");
    assert!(peaks.len() > 2 && peaks.iter().all(|peak| *peak <= peaks[0] + peaks[0] / 10), "{peaks:?}");
}
