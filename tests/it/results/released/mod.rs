//! What the released version wrote still opens, whole. `README.md` says how these files were made.

use std::fs;

use serde_json::Value;

use crate::common::{Scratch, assert_contains, files, repository, words};

const STATUSES: [&str; 11] = [
    "broken error",
    "driver/entry=fault_abort xfail",
    "driver/entry=fault_corrupt fail",
    "driver/entry=fault_flaky flake",
    "driver/entry=fault_stray_write fail",
    "driver/entry=sound pass",
    "huge skip",
    "image fail",
    "litmus pass",
    "race fail",
    "wrong xfail",
];

fn released() -> Scratch {
    let (scratch, folder) = (Scratch::new(), repository("tests/it/results/released"));
    for file in files(&folder, "") {
        scratch.write(file.strip_prefix(&folder).unwrap().to_str().unwrap(), fs::read(&file).unwrap());
    }
    scratch
}

/// A later version may add fields, but may not lose or change one.
fn keeps(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (_, Value::Object(old)) => old.iter().all(|(field, old)| keeps(&new[field], old)),
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| keeps(new, old))
        }
        _ => new == old,
    }
}

#[test]
fn report_gives_the_same_tables_and_all_the_evidence() {
    for (folder, evidence) in [
        ("shard1", &["image", "expected 2, got 1", "maxComputeWorkGroupInvocations"][..]),
        ("shard2", &["expected 42, got 43", "the same SPIR-V meets", "the case needs a", "nothing orders a write"]),
        ("sweep", &["sum: expected 44, got 45"]),
    ] {
        let scratch = released();
        let paths = ["results.csv", "failures.csv"].map(|name| format!("{folder}/{name}"));
        let tables = paths.each_ref().map(|path| scratch.read(path));
        paths.iter().for_each(|path| fs::remove_file(scratch.path(path)).unwrap());
        scratch.vkassay(&["report", folder]).exits(0);
        assert_eq!(paths.map(|path| scratch.read(&path)), tables);
        for report in ["junit.xml", "index.html"] {
            assert_contains(&scratch.read(&format!("{folder}/{report}")), evidence);
        }
        assert_contains(&scratch.read(&format!("{folder}/summary.md")), &["❌", "Mesa 22.3.6"]);
    }
}

#[test]
fn merge_keeps_every_field_of_every_result() {
    let scratch = released();
    scratch.vkassay(&["merge", "shard1", "shard2", "--out", "out"]).exits(1);
    assert_eq!(scratch.sorted_statuses(), STATUSES);
    for old in ["shard1", "shard2"].into_iter().flat_map(|shard| scratch.records_in(shard)) {
        let new = scratch.record(old["id"].as_str().unwrap());
        assert!(keeps(&new, &old), "{old:#}\nbecame {new:#}");
    }
    let (new, mut old) = (scratch.manifest(), scratch.manifest_in("shard1"));
    let of_one_shard = ["shard", "selected", "counts", "skips", "spent", "started"];
    old.as_object_mut().unwrap().retain(|field, _| !of_one_shard.contains(&field.as_str()));
    assert!(keeps(&new, &old), "{old:#}\nbecame {new:#}");
    scratch.vkassay(&["merge", "sweep", "--out", "out"]).exits(1);
    assert!(keeps(&scratch.records().into(), &scratch.records_in("sweep").into()));
}

#[test]
fn compare_finds_only_real_changes_in_a_new_run() {
    let scratch = released();
    scratch.vkassay(&["merge", "shard1", "shard2", "--out", "old"]).exits(1);
    scratch.on_faulty(&words("run cases --profile night --out out")).exits(1);
    assert_eq!(scratch.vkassay(&["compare", "old", "out", "--json"]).exits(0).stdout, "");
    scratch.run(&words("cases --profile night")).exits(1);
    scratch.vkassay(&["compare", "out", "old"]).exits(1).says("driver/entry=fault_corrupt");
    scratch.vkassay(&["compare", "shard1", "old", "--allow", "new-failures"]).exits(0).says("race");
}

#[test]
fn resume_runs_only_what_has_no_result() {
    for (folder, command) in [("shard2", "run cases --profile night --shard 2/2"), ("sweep", "sweep shaders --seed 5")]
    {
        let (scratch, command) = (released(), words(command));
        // Only a run on the same device resumes, and each machine's lavapipe has its own name and features.
        scratch.on_faulty(&[&command[..], &["--out", "out"]].concat()).exits(1);
        let (mut manifest, here) = (scratch.manifest_in(folder), scratch.manifest());
        for fact in ["device", "driver", "vulkan", "features"] {
            manifest[fact] = here[fact].clone();
        }
        scratch.write(&format!("{folder}/run.json"), manifest.to_string());
        let resume = || scratch.on_faulty(&[&command[..], &["--out", folder, "--resume"]].concat()).exits(1);
        resume().says("nothing ran").says("2027-01-02 15:39:3");

        let (old, path) = (scratch.records_in(folder), format!("{folder}/results.jsonl"));
        let lines = scratch.read(&path);
        let kept: String = lines.split_inclusive('\n').take(old.len() - 1).collect();
        scratch.write(&path, &kept);
        resume();
        let new = scratch.records_in(folder);
        assert!(scratch.read(&path).starts_with(&kept) && new.len() == old.len());
        for field in ["id", "status", "blame"] {
            assert_eq!(new.last().unwrap()[field], old.last().unwrap()[field]);
        }
    }
}

#[test]
fn the_baseline_excuses_its_own_lines_and_nothing_else() {
    let scratch = released();
    let known = words("run cases --profile night --only {huge,wrong,*/*abort} --out out");
    scratch.on_faulty(&known).exits(0);
    assert_eq!(scratch.sorted_statuses(), ["driver/entry=fault_abort xfail", "huge skip", "wrong xfail"]);
    scratch.on_faulty(&[&known[..], &["--only", "race"]].concat()).exits(1);
    scratch.vkassay(&known).exits(1).says("xpass");
    let old = scratch.read("known.csv");
    scratch.on_faulty(&[&known[..], &["--update-baseline"]].concat()).exits(0);
    assert_eq!(scratch.read("known.csv"), old.replace("wrong,Fail", "wrong,Fail,checks=answer"));
    scratch.write("known.csv", "").on_faulty(&known).exits(1);
    assert!(scratch.records().iter().all(|record| record["unexpected"] == true));
}

#[test]
fn the_cases_of_a_repro_and_of_a_saved_sweep_fail_only_on_the_faulty_driver() {
    let scratch = released();
    for case in ["repro/case.toml", "repro/case.amber", "saved"] {
        scratch.on_faulty(&["run", case, "--out", "out"]).exits(1);
        assert_eq!([&scratch.records()[0]["status"], &scratch.records()[0]["blame"]], ["fail", "driver"]);
        scratch.run(&[case]).exits(0);
    }
    scratch.vkassay(&words("sweep shaders --save saved")).exits(0).says("its folder is kept as it is");
}

#[test]
fn repro_packs_a_failure_of_a_run_or_a_sweep_over_an_old_repro() {
    for (results, message) in [("shard2", "answer: expected 42, got 43"), ("sweep", "sum: expected 44, got 45")] {
        let scratch = released();
        let said = scratch.vkassay(&["repro", results, "--out", "repro"]).exits(0).stdout;
        assert!(!said.contains("CASE FILE HAS CHANGED"), "{said}");
        assert_contains(&scratch.read("repro/README.md"), &[message, "**driver**", "Mesa 22.3.6"]);
        // The same values show that a sweep's inputs come from the run's seed.
        scratch.on_faulty(&["run", "repro/case.toml"]).exits(1).says(message);
        scratch.run(&["repro"]).exits(0);
    }
}

#[test]
fn repro_acts_on_the_facts_that_were_stored_only_as_text() {
    let scratch = released();
    scratch.write("rare/run.json", scratch.read("shard2/run.json"));
    let repro = |selection: &str| scratch.vkassay(&words(&format!("repro {selection} --out bug"))).exits(0);
    repro("shard2 --only */*stray_write");
    scratch.on_faulty(&["run", "bug/case.amber"]).exits(1).says("buffer0_answer[60]");
    repro("rare --only */*sound").says("validation layers reported an error");
    repro("rare rare/fallback.amber");
    assert_contains(&scratch.read("bug/spirv/pipeline0.compute.spvasm"), &["MaximallyReconverges"]);
}
