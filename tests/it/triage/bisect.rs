//! `git bisect run vkassay bisect`, on a repository whose commits build one driver or another.

use std::fs;

use crate::common::{ANSWER_WGSL, Finish, Finished, Scratch, answer_case, faulty_case, faulty_driver, lavapipe};

const VKASSAY: &str = env!("CARGO_BIN_EXE_vkassay");

#[derive(Clone, Copy)]
enum Commit {
    Sound,
    Faulty,
    /// Leaves the last build's manifest in place.
    DoesNotBuild,
    DoesNotLoad,
}

fn git(scratch: &Scratch, arguments: &[&str]) -> Finished {
    let mut git = scratch.program("git");
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1").env("LC_ALL", "C");
    // A hook that runs the tests has these set to its own repository.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    git.args(["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]).args(arguments);
    git.env("FAULTY_DRIVER_STATE", scratch.path("state")).output().expect("this test needs git").into()
}

/// Bisects from the first commit to the last. Each has its number for a subject.
fn bisect(commits: &[Commit], marker: &str, flags: &[&str]) -> (Scratch, Finished) {
    let scratch = Scratch::with("case.toml", faulty_case(marker));
    // As on the night of the failure, once someone has filed it.
    scratch.write("known.csv", "case,Skip").write("runner.toml", "[profile.default]\nbaseline = ['known.csv']");
    git(&scratch, &["init", "--quiet"]).exits(0);
    for (number, commit) in commits.iter().enumerate() {
        let manifest =
            fs::read_to_string(if let Commit::Sound = commit { lavapipe() } else { faulty_driver() }).unwrap();
        let manifest = if let Commit::DoesNotLoad = commit { manifest.replace(".so", ".absent") } else { manifest };
        let build = if let Commit::DoesNotBuild = commit { "exit 1" } else { "cp driver.in icd.json" };
        scratch.write("driver.in", manifest).write("build.sh", build);
        git(&scratch, &["add", "driver.in", "build.sh"]).exits(0);
        git(&scratch, &["commit", "--quiet", "--allow-empty", "-m", &format!("commit number {number}")]).exits(0);
    }
    git(&scratch, &["bisect", "start", "HEAD", &format!("HEAD~{}", commits.len() - 1)]).exits(0);
    let command = ["bisect", "run", VKASSAY, "bisect", "case.toml", "--build", "sh build.sh", "--driver", "icd.json"];
    let finished = git(&scratch, &[&command, flags].concat());
    (scratch, finished)
}

fn culprit(scratch: &Scratch) -> String {
    git(scratch, &["log", "-1", "--format=%s", "refs/bisect/bad"]).exits(0).stdout.trim().to_owned()
}

#[test]
fn the_first_faulty_commit_is_found_past_broken_builds_a_baseline_and_flaky_passes() {
    use Commit::*;
    let commits = [Sound, Sound, DoesNotLoad, DoesNotLoad, DoesNotBuild, DoesNotBuild, Sound, Faulty, Faulty, Faulty];
    let (scratch, finished) = bisect(&commits, "fault_flaky", &["--repeat", "3"]);
    finished.exits(0).says("is the first bad commit").says("this build is untestable").says("flake: case");
    assert_eq!(culprit(&scratch), "commit number 7");
}

#[test]
fn a_fix_is_found_too() {
    use Commit::*;
    let (scratch, finished) =
        bisect(&[Faulty, Faulty, Sound, Sound, Sound], "fault_abort", &["--find-fix", "--repeat", "2"]);
    finished.exits(0);
    assert_eq!(culprit(&scratch), "commit number 2");
}

#[test]
fn bad_usage_stops_git_with_no_commit_marked() {
    for flags in [&["--no-such-flag"][..], &["--only", "nothing"]] {
        let (scratch, finished) = bisect(&[Commit::Sound; 4], "main", flags);
        assert!(!finished.stdout.contains("first bad commit") && finished.code != Some(0));
        assert_eq!(culprit(&scratch), "commit number 3");
    }
}

#[test]
fn only_the_drivers_failure_is_bad_and_only_a_pass_is_good() {
    let judge = |case: String, flags: &[&str]| {
        let scratch = Scratch::with("case.toml", case);
        let mut command = scratch.faulty_command(&[&["bisect", "case.toml", "--repeat", "2"], flags].concat());
        command.env("FAULTY_DRIVER_HIDE", "shaderFloat64").finish()
    };
    judge(faulty_case("main"), &[]).exits(0);
    judge(faulty_case("fault_corrupt"), &[]).exits(1).says("expected 42, got 43");
    judge(faulty_case("fault_abort"), &["--failure", "crash"]).exits(1);
    judge(faulty_case("fault_abort"), &["--failure", "fail"]).exits(125).says("fails in another way");
    judge(faulty_case("fault_corrupt"), &["--build", "exit 1"]).exits(125).says("the build failed");
    judge(faulty_case("main"), &["--driver", "absent.json"]).exits(125);
    judge(faulty_case("main"), &["--device", "hardware"]).exits(125);
    judge(faulty_case("main").replace("answer = 42; ", "answer = ; "), &[]).exits(125).says("error: case");
    judge(answer_case(41), &[]).exits(125).says("gives no information about the driver");
    judge(format!("requires = ['shaderFloat64']\n{}", faulty_case("main")), &[]).exits(125).says("was skipped");
}

#[test]
fn a_first_pass_does_not_hide_a_flaky_failure() {
    let scratch = Scratch::with("case.toml", faulty_case("fault_flaky"));
    let judge = |flags: &[&str]| scratch.on_faulty(&[&["bisect", "case.toml"], flags].concat());
    // The driver fails each odd compilation, so after these three its next one is right.
    judge(&["--repeat", "3"]).exits(1).says("2 of 3 runs");
    judge(&[]).exits(1).says("10 of 20 runs");
}

#[test]
fn bare_shaders_are_bisected_and_compared() {
    let shader = ANSWER_WGSL.replace("main", "fault_corrupt");
    let scratch = Scratch::with("shaders/a.wgsl", shader);
    let [sound, faulty] = [lavapipe(), faulty_driver()].map(|path| path.to_str().unwrap().to_owned());
    for select in [&["--sweep", "shaders"][..], &["shaders/a.wgsl"]] {
        let vkassay = |command: &[&str]| scratch.vkassay(&[command, select, &["--repeat", "1"]].concat());
        vkassay(&["bisect", "--driver", &sound]).exits(0);
        vkassay(&["bisect", "--driver", &faulty]).exits(1).says("expected 42, got 43");
        vkassay(&["versus", &sound, &faulty]).exits(1).says("pass -> fail");
    }
    let mistake = scratch.vkassay(&["versus", &sound, &faulty, "shaders"]).exits(2);
    assert!(!mistake.stderr.contains("cannot run on"), "{}", mistake.stderr);
}
