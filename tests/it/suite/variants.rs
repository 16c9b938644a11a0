//! The built-in suite: its size, and its results on each test driver.

use std::collections::{BTreeSet, HashMap};

use serde_json::json;
use vkassay::case::{Omit, Preparer, Selection, select};
use vkassay::plan::{Plan, Work};

use crate::common::{Scratch, driver_named, drivers, text};

/// What a driver gets, without the names that it ignores.
fn as_the_driver_sees(mut plan: Plan) -> u128 {
    const NAME_OPCODES: [u32; 2] = [5, 6];
    for pipeline in &mut plan.pipelines {
        let program = match &mut pipeline.work {
            Work::Compute { program, .. } => program,
            Work::Graphics(graphics) => &mut graphics.fragment,
        };
        let (mut rest, mut kept) = (&program.words[5..], Vec::new());
        while let Some(first) = rest.first() {
            let instruction = rest.split_off(..(first >> 16) as usize).unwrap();
            kept.extend(instruction.iter().filter(|_| !NAME_OPCODES.contains(&(first & 0xffff))));
        }
        program.words = kept;
    }
    plan.buffers.iter_mut().for_each(|buffer| buffer.name.clear());
    xxhash_rust::xxh3::xxh3_128(&serde_json::to_vec(&plan).unwrap())
}

#[test]
#[ignore = "slow"]
fn each_variant_of_the_whole_suite_is_documented_and_differs_from_every_other() {
    let variants = select(&Selection::default()).unwrap();
    let (mut preparer, mut seen, mut faults) = (Preparer::default(), HashMap::new(), Vec::new());
    for variant in &variants {
        assert!(!variant.id.contains([',', ' ', '*', '?', '[', ']', '{', '}', '\\']), "{}", variant.id);
        let prepared = preparer.prepare(variant).unwrap_or_else(|problem| panic!("{}: {problem}", variant.id));
        if prepared.about.is_empty() || prepared.spec.is_none() {
            faults.push(format!("{} lacks `about` or `spec`", variant.id));
        }
        if let Some(twin) = seen.insert(as_the_driver_sees(prepared.job.plan), &variant.id) {
            faults.push(format!("{} repeats {twin}", variant.id));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(seen.len() >= 5000, "{} variants", seen.len());
    assert!(variants.chunk_by(|one, next| one.case.id == next.case.id).count() <= 300);
}

#[test]
fn the_quick_profile_touches_every_case_file() {
    let cases = |arguments: &[&str]| -> (usize, BTreeSet<String>) {
        let listed = Scratch::new().vkassay(arguments).exits(0).stdout;
        let case = |id: &str| id.split('/').filter(|segment| !segment.contains('=')).collect::<Vec<_>>().join("/");
        (listed.lines().count(), listed.lines().map(case).collect())
    };
    let ((_, all), (count, quick)) = (cases(&["list"]), cases(&["list", "--profile", "quick"]));
    assert_eq!(quick, all);
    assert!(count <= 2 * all.len());
}

#[test]
fn of_a_sample_of_every_case_file_only_the_known_failures_fail() {
    run_on_each_driver(&["--sample", "1"]);
}

#[test]
#[ignore = "slow"]
fn of_the_whole_suite_only_the_known_failures_fail() {
    run_on_each_driver(&[]);
}

#[test]
#[ignore = "needs SwiftShader and lavapipe 26.2 in VKASSAY_TEST_DRIVERS"]
fn all_three_test_drivers_are_present() {
    for name in ["Mesa 22.3.", "Mesa 26.2.", "SwiftShader"] {
        driver_named(name);
    }
}

/// From an empty folder, and under validation.
fn run_on_each_driver(selection: &[&str]) {
    for driver in drivers() {
        let scratch = Scratch::new();
        let options = ["--driver", driver.to_str().unwrap(), "--validate", "--litmus-instances", "10000"];
        let finished = scratch.run(&[selection, &options].concat());
        let (manifest, records) = (scratch.manifest(), scratch.records());
        assert_eq!(manifest["complete"], true);
        let (mut skipped, mut surprises) = (0, Vec::new());
        // A release without a built-in baseline has bugs of its own, but none of them is ours.
        let has_baseline = manifest["baselines"] != json!([]);
        for record in &records {
            skipped += usize::from(record["status"] == "skip");
            let is_ours = record["outcome"] == "error" || record["mismatches"][0]["kind"] == "validation";
            if is_ours || (has_baseline && record["unexpected"] == true) {
                surprises.push(format!("{} {}: {}", record["status"], record["id"], record["message"]));
            }
        }
        assert!(surprises.is_empty(), "{}:\n{}", manifest["driver"], surprises.join("\n"));
        // SwiftShader has only 32-bit types, and no atomics on floats.
        let is_swiftshader = text(&manifest["driver"]).contains("SwiftShader");
        let max_skipped = if is_swiftshader { records.len() / 8 } else { 50.min(records.len() / 20) };
        assert!(skipped < max_skipped, "{}: {skipped} variants were skipped", manifest["driver"]);
        if has_baseline {
            finished.exits(0);
        }
    }
}

/// A run relies on this, so it takes every variant.
#[test]
#[ignore = "takes long"]
fn a_run_that_skips_validation_and_inputs_gets_the_same_pipelines_and_needs() {
    let (mut careful, mut unfilled) = (Preparer::default(), 0);
    let mut hasty = Preparer::trusting_built_in();
    for (variant, number) in select(&Selection::default()).unwrap().iter().zip(0..) {
        // Inputs take long, and are the same code for all.
        let omit = if number % 16 == 0 { Omit::Nothing } else { Omit::ChecksAndInputs };
        let valid =
            careful.prepare_omitting(variant, omit).unwrap_or_else(|it| panic!("{}: {it}", variant.id)).job.plan;
        let quick = hasty.prepare_omitting(variant, Omit::ChecksAndInputs).unwrap().job.plan;
        assert!(quick.pipelines == valid.pipelines && quick.needs == valid.needs, "{}", variant.id);
        unfilled += quick.buffers.iter().zip(&valid.buffers).filter(|(a, b)| a.bytes != b.bytes).count();
    }
    assert!(unfilled > 0);
}

#[test]
fn a_variant_that_was_prepared_ahead_is_the_same_and_is_not_given_for_another_request() {
    let variants =
        select(&Selection { select: vec!["atomics/workgroup_shapes".into()], ..Selection::default() }).unwrap();
    for ahead in [Omit::Nothing, Omit::ChecksAndInputs] {
        let (mut plain, mut early) = (Preparer::default(), Preparer::default());
        early.prepare_ahead(&variants[0].case, variants.iter().map(|it| it.id.clone()).collect(), ahead);
        assert!(early.take_time_saved() < 0.0);
        for variant in variants.iter().rev() {
            let [want, got] = [&mut plain, &mut early].map(|preparer| preparer.prepare(variant).unwrap().job);
            assert!(!got.checks.is_empty() && got.checks.len() == want.checks.len(), "{}", variant.id);
            assert!(got.plan.pipelines == want.plan.pipelines, "{}", variant.id);
            assert!(got.plan.buffers.iter().map(|it| &it.bytes).eq(want.plan.buffers.iter().map(|it| &it.bytes)));
            assert_eq!(early.take_time_saved() > 0.0, ahead == Omit::Nothing, "{}", variant.id);
        }
    }
}
