//! How well triage finds the true causes: on real drivers, and with two known faults at once.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::bug_of_each;
use crate::common::{Finish, Scratch, driver_named, text, words};

/// The failures of each bug, and those of each reason that the built-in baseline gives.
fn partitions(driver: &Path, selection: &str) -> [BTreeSet<BTreeSet<String>>; 2] {
    let (scratch, driver) = (Scratch::new(), ["--driver", driver.to_str().unwrap()]);
    scratch.vkassay(&[&words(&format!("run --out out {selection}"))[..], &driver].concat()).exits(0);
    println!("{}", scratch.vkassay(&[&["triage", "out"][..], &driver].concat()).exits(0).stdout);
    let bugs = scratch.bugs();
    assert!(bugs.iter().all(|bug| bug["reduced_lines"].is_u64()), "{bugs:#?}");
    let (bug_of, mut by_bug, mut by_reason) = (bug_of_each(&bugs), BTreeMap::new(), BTreeMap::new());
    for record in scratch.records().iter().filter(|record| record["status"] == "xfail") {
        // The file words one cause in several ways.
        let reason = text(&record["known"]);
        let is_barrier = ["Vulkan memory model", "same barrier", "QueueFamily"].iter().any(|it| reason.contains(it));
        let (id, reason) = (text(&record["id"]), if is_barrier { "" } else { reason });
        by_bug.entry(bug_of[id].to_string()).or_insert_with(BTreeSet::new).insert(id.to_owned());
        by_reason.entry(reason.to_owned()).or_insert_with(BTreeSet::new).insert(id.to_owned());
    }
    [by_bug, by_reason].map(|groups| groups.into_values().collect())
}

#[test]
#[ignore = "takes minutes"]
fn swiftshaders_bugs_are_the_causes_in_its_baseline() {
    let [bugs, causes] = partitions(&driver_named("SwiftShader"), "");
    assert_eq!(bugs, causes);
}

#[test]
#[ignore = "takes minutes"]
fn the_old_lavapipes_bugs_are_the_causes_in_its_baseline() {
    let [bugs, causes] = partitions(&driver_named("Mesa 22.3"), "");
    assert_eq!(bugs, causes);
}

const PAIRS: &str = include_str!("pairs.txt");

/// A failure counts if just one of the faults causes it alone. The two faults must get different bugs.
#[test]
#[ignore = "runs a sample of the suite about 60 times"]
fn with_pairs_of_faults_nine_failures_in_ten_land_in_their_faults_bug() {
    let scratch = Scratch::with("any.txt", ".*");
    let run = |faults: &str| {
        scratch
            .miscompiling(faults, "run --sample 8 --litmus-seconds 0.01 --flakes any.txt --timeout 5 --out out")
            .finish();
        let failures = scratch.records().into_iter().filter(|record| record["outcome"] == "fail");
        BTreeSet::from_iter(failures.map(|record| text(&record["id"]).to_owned()))
    };
    // No shader has this one.
    let own = run("atomic_dropped@compute+fragment");
    let (mut alone, mut landed, mut all) = (BTreeMap::new(), 0, 0);
    for pair in PAIRS.lines().map(words) {
        let [one, other] =
            [pair[0], pair[1]].map(|fault| alone.entry(fault).or_insert_with(|| &run(fault) - &own).clone());
        let both = run(&pair.join(","));
        scratch.with_faults(&pair.join(","), "triage out").exits(0);
        let bugs = scratch.bugs();
        let bug_of = bug_of_each(&bugs);
        let caused = [&one - &other, &other - &one].map(|caused| &caused & &both);
        let count = |side: usize, bug| caused[side].iter().filter(|id| bug_of[id.as_str()] == bug).count();
        let choices = (0..=bugs.len()).flat_map(|a| (0..=bugs.len()).filter(move |&b| a != b).map(move |b| (a, b)));
        let (best, total) =
            (choices.map(|(a, b)| count(0, a) + count(1, b)).max().unwrap(), caused[0].len() + caused[1].len());
        println!("{}: {best} of {total}", pair.join(" "));
        (landed, all) = (landed + best, all + total);
    }
    println!("in all: {landed} of {all}");
    assert!(landed * 10 >= all * 9);
}
