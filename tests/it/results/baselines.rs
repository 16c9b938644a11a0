//! Baselines, and the guards against a run that is green by accident.

use std::os::unix::fs::{PermissionsExt, symlink};

use vkassay::case::{Selection, select};
use vkassay::results::baseline::{Baseline, Source, Sources};
use vkassay::results::{Outcome, Status};

use crate::common::{Finished, Scratch, answer_case, drivers, faulty_driver, text, with_variants};

/// No device has such a workgroup.
fn unsupported() -> String {
    answer_case(42).replace("size(1)", "size(1, 1, 8192)")
}

/// `good` passes and `bad` fails; of `grid/n=1` to `grid/n=3`, the first passes.
fn suite() -> Scratch {
    let grid = answer_case(1).replace("answer = 42", "answer = {{ n }}") + "[matrix]\nn = [1, 2, 3]";
    let scratch = Scratch::with("cases/good.toml", answer_case(42)).and("cases/bad.toml", answer_case(7));
    scratch.write("cases/grid.toml", grid);
    scratch
}

const KNOWN: &str = "bad,Fail,checks=answer\ngrid/n=2,Fail,checks=answer\ngrid/n=3,Fail,checks=answer\n";

/// Runs `cases` against a baseline with this text.
fn run(scratch: &Scratch, baseline: &str, flags: &[&str]) -> Finished {
    scratch.write("known.csv", baseline).run(&[&["cases", "--baseline", "known.csv"], flags].concat())
}

/// The baseline after an update, which a second run must find right.
#[track_caller]
fn updated(scratch: &Scratch, baseline: &str, flags: &[&str]) -> String {
    run(scratch, baseline, &[flags, &["--update-baseline"]].concat()).exits(1).says("updated known.csv");
    let after = scratch.read("known.csv");
    run(scratch, &after, flags).exits(0);
    after
}

#[test]
fn known_failures_are_green_and_named_with_their_reasons() {
    let scratch = suite();
    let baseline =
        "\u{feff}# Off by\r\n# one.\r\n grid/* , Fail \r\n\r\nbad,Fail # https://bugs.example/1#c2\r\ngrid/n=1,Pass";
    run(&scratch, baseline, &[]).exits(0).says("baseline: known.csv").says("2  Off by one.").says("3 xfail");
    let bad = scratch.record("bad");
    assert_eq!([&bad["status"], &bad["outcome"], &bad["known"]], ["xfail", "fail", "https://bugs.example/1#c2"]);
    assert_eq!(scratch.manifest()["baselines"][0], "known.csv");
}

#[test]
fn an_exact_id_outranks_a_glob_and_otherwise_the_latest_line_wins() {
    let scratch = suite();
    run(&scratch, "good,Pass\ngrid/n=1,Pass\n**,Crash\n*,Fail\n", &[]).exits(0);
    run(&scratch, "good,Pass\ngrid/n=1,Pass\n*,Fail\n**,Crash\n", &[]).exits(1);
    scratch.write("later.csv", "bad,Fail");
    run(&scratch, &KNOWN.replace("bad,Fail,checks=answer", "bad,Crash"), &["--baseline", "later.csv"]).exits(0);
}

#[test]
fn a_line_excuses_only_the_outcome_that_it_names() {
    let scratch = Scratch::with("cases/good.toml", answer_case(42)).and("cases/bad.toml", answer_case(7));
    scratch.write("cases/big.toml", unsupported()).write("cases/broken.toml", "about = ");
    scratch.write("cases/dies.toml", answer_case(42).replace("answer", "fault_segfault"));
    let driver = faulty_driver();
    for (status, expected) in [
        ("Fail", &["bad"][..]),
        ("Crash", &["dies"]),
        ("Timeout", &[]),
        ("ExpectedFail", &["bad", "dies"]),
        ("KnownFlake", &["bad", "big", "good"]),
        ("Unsupported", &["big"]),
        ("Warn", &["big", "good"]),
        ("Missing", &[]),
    ] {
        run(&scratch, &format!("*,{status},0.25"), &["--driver", driver.to_str().unwrap()]).exits(1);
        let records = scratch.records();
        let excused = records.iter().filter(|record| record["unexpected"] == false);
        let mut excused: Vec<_> = excused.map(|record| text(&record["id"])).collect();
        excused.sort();
        assert_eq!(excused, expected, "{status}");
    }
}

#[test]
fn a_pass_that_was_expected_to_fail_is_unexpected() {
    let scratch = suite();
    run(&scratch, &format!("{KNOWN}good,Fail # bug 9"), &[]).exits(1).says("known.csv:4 expects Fail: bug 9");
    assert_eq!(scratch.record("good")["status"], "xpass");
}

#[test]
fn a_case_does_not_excuse_the_folder_of_the_same_name() {
    let scratch = suite();
    run(scratch.write("cases/bad/too.toml", answer_case(7)), KNOWN, &[]).exits(1);
    assert_eq!(scratch.record("bad/too")["status"], "fail");
}

#[test]
fn skip_means_not_run() {
    let scratch = suite();
    scratch.write("cases/broken.toml", "about = ");
    run(&scratch, &format!("{KNOWN}broken,Skip # hangs"), &["--pin-skips"]).exits(0);
    assert_eq!(scratch.record("broken")["status"], "skip");
    run(&scratch, "**,Skip", &[]).exits(2).says("nothing was tested");
}

#[test]
fn a_line_that_matches_no_case_is_unexpected_only_if_the_run_could_have_seen_one() {
    let scratch = suite();
    let baseline = format!("{KNOWN}grid/n=4,Fail\natomics/**,Fail");
    for flags in [&[][..], &["--shard", "1/2"], &["--shard", "2/2"], &["--exclude", "**/n=2"]] {
        run(&scratch, &baseline, flags).exits(1).says("known.csv:4: `grid/n=4` matches no case");
        assert_eq!(scratch.manifest()["problems"].as_array().unwrap().len(), 1);
    }
    for flags in [["--only", "good"], ["--sample", "1"], ["--exclude", "grid"]] {
        run(&scratch, &baseline, &flags).exits(0);
    }
    scratch.run(&["cases/bad.toml", "--baseline", "known.csv"]).exits(0);
    scratch.run(&["cases/grid.toml", "--baseline", "known.csv"]).exits(1).says("matches no case");
}

#[test]
fn skips_and_flakes_lists_are_regexes() {
    let scratch = suite();
    scratch.write("skips.txt", "# slow\n/n=[2]$\n\n^oo\ng.od\n").write("flakes.txt", "ba\r\n^grid/n=3$ # racy\r\n");
    scratch.run(&["cases", "--skips", "skips.txt", "--flakes", "flakes.txt", "-j1"]).exits(0).says("racy").says("slow");
    assert_eq!(scratch.statuses(), ["bad flake", "good pass", "grid/n=1 pass", "grid/n=2 skip", "grid/n=3 flake"]);
}

#[test]
fn a_malformed_file_is_exit_2_with_its_line_before_anything_runs() {
    let scratch = suite();
    let lines: [&[u8]; 11] = [
        b"bad,Fail,checks=",
        b"bad,Crash,checks=a",
        b"bad,Fail,checks=a,checks=b",
        b"bad",
        b"bad,Fial",
        b",Fail",
        b"bad,Fail,Crash,",
        b"a/[,Fail",
        b"\"bad,Fail",
        b"\xff,Fail",
        b"a,Fail # x\rb,Fail",
    ];
    for line in lines {
        scratch.write("known.csv", [b"# fine\n\n", line].concat());
        scratch.run(&["cases", "--baseline", "known.csv"]).exits(2).says("known.csv:3");
    }
    for line in ["(", "bad,Fail"] {
        scratch.write("list", format!("a.*\n{line}")).run(&["cases", "--skips", "list"]).exits(2).says("list:2");
    }
    scratch.run(&["cases", "--baseline", "absent.csv"]).exits(2).says("absent.csv");
    for config in ["[[baseline]]\ndriver = '('", "[[baseline]]\nfiel = 'a'", "[profile.a]\nallowed_skips = ['']"] {
        scratch.write("runner.toml", config).run(&["cases"]).exits(2).says("runner.toml:2");
    }
    assert!(!scratch.path("out").exists());
}

#[test]
fn runner_toml_picks_the_first_baseline_that_fits_and_a_flag_replaces_it() {
    let scratch = suite();
    let config = "[[baseline]]\ndriver = 'llvmpipe'\nversion = '^Mesa 1\\.'\nfile = 'old.csv'
        [[baseline]]\ndevice = 'llvm'\nfile = 'ours.csv'\nskips = ['skips.txt']
        [[baseline]]\nfile = 'other.csv'";
    scratch.write("ci/runner.toml", config).write("ci/ours.csv", "bad,Fail").write("ci/skips.txt", "grid");
    scratch.run(&["cases", "--config", "ci/runner.toml"]).exits(0).says("ci/ours.csv");
    run(&scratch, "", &["--config", "ci/runner.toml"]).exits(1);
}

#[test]
fn a_built_in_baseline_is_for_built_in_cases_on_its_own_release() {
    for driver in drivers() {
        let scratch = Scratch::new();
        let run = |words: &[&str]| scratch.run(&[words, &["--driver", driver.to_str().unwrap()]].concat());
        let finished = run(&["discard/helper_reads", "discard/helper_control_flow/way=loop", "--sample", "3"]);
        let release = text(&scratch.manifest()["driver"]).to_owned();
        if release.starts_with("SwiftShader") {
            finished.exits(0).says("built-in baselines/swiftshader.csv");
            continue;
        }
        if !release.contains("Mesa 22.3.") && !release.contains("Mesa 26.2.") {
            finished.says("baseline: none");
            continue;
        }
        finished.exits(0).says("built-in baselines/lavapipe-");
        let known = scratch.records().into_iter().find(|record| record["status"] == "xfail").unwrap();
        let id = text(&known["id"]);
        run(&[id, "--baseline", "/dev/null"]).exits(1);
        run(&[id, "--update-baseline"]).exits(2).says("never changed");
        scratch.write(&format!("mine/{id}.toml"), answer_case(7));
        run(&["mine"]).exits(1).says("baseline: none");
        assert!(!scratch.read("out/run.json").contains("built-in"));
    }
}

#[test]
fn an_update_keeps_comments_order_and_line_ends_and_splits_a_glob() {
    let before =
        "\u{feff}# Ours.\r\ngrid/*,Fail  # bug 1\r\ngrid/gone,Fail\r\n\r\n# More.\r\ngood,Fail\r\nbad , Crash # bug 2";
    let after = "\u{feff}# Ours.\r\ngrid/n=2,Fail,checks=answer  # bug 1\r\ngrid/n=3,Fail,checks=answer  # bug 1\r\n\r\n\
        # More.\r\nbad , Fail,checks=answer # bug 2\r\n";
    assert_eq!(updated(&suite(), before, &[]), after);
}

#[test]
fn an_update_changes_only_what_the_run_covered() {
    let before = "gone,Fail\ngood,Fail\ngrid/*,Fail\ngrid/n=1,Crash\n";
    let after = "gone,Fail\ngood,Fail\ngrid/*,Fail\ngrid/n=1,Pass  # an exception to a glob\n";
    assert_eq!(updated(&suite(), before, &["--only", "grid/n=1"]), after);
}

#[test]
fn shards_update_one_file_between_them() {
    let scratch = suite();
    scratch.write("known.csv", "**,Fail\n");
    let shard =
        |shard| scratch.vkassay(&["run", "cases", "--baseline=known.csv", "--update-baseline", "--shard", shard]);
    std::thread::scope(|scope| {
        ["1/2", "2/2"].map(|each| scope.spawn(move || shard(each))).map(|run| run.join().unwrap())
    });
    run(&scratch, &scratch.read("known.csv"), &[]).exits(0);
}

#[test]
fn an_update_creates_a_missing_file_and_spells_any_id() {
    let scratch = suite();
    for name in ["a,b", "a #1,Fail", "g*", "\"q\" "] {
        scratch.write(&format!("cases/{name}.toml"), answer_case(7));
    }
    scratch.run(&["cases", "--baseline", "new/known.csv", "--update-baseline"]).exits(1);
    let written = scratch.read("new/known.csv");
    assert!(written.contains("\nbad,Fail,checks=answer  # answer: expected 7, got 42\n"), "{written}");
    run(&scratch, &written, &[]).exits(0);
    run(&scratch, "a,b,Fail", &["--only", "a[,]b"]).exits(0);
}

#[test]
fn failures_csv_serves_as_a_baseline() {
    let scratch = suite();
    scratch.write("cases/a,b.toml", answer_case(7)).run(&["cases"]).exits(1);
    run(&scratch, &scratch.read("out/failures.csv"), &[]).exits(0);
}

#[test]
fn an_update_writes_through_a_link_and_keeps_permissions() {
    let scratch = suite();
    scratch.write("real.csv", "");
    std::fs::set_permissions(scratch.path("real.csv"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("real.csv", scratch.path("known.csv")).unwrap();
    assert_eq!(updated(&scratch, "", &[]), scratch.read("real.csv"));
    assert_eq!(scratch.path("real.csv").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn neither_a_run_cut_short_nor_a_broken_case_changes_the_baseline() {
    let scratch = suite();
    run(&scratch, "gone,Fail", &["--update-baseline", "--fail-fast", "-j1"]).exits(1).says("not updated");
    assert_eq!(scratch.read("known.csv"), "gone,Fail");
    run(scratch.write("cases/grid.toml", "about = "), KNOWN, &["--update-baseline"]).exits(1).says("not recorded");
    assert_eq!(scratch.read("known.csv"), KNOWN);
}

#[test]
fn a_run_with_pinned_skips_is_red_when_a_feature_is_lost_or_gained() {
    let scratch = suite();
    run(scratch.write("cases/big.toml", unsupported()), KNOWN, &[]).exits(0);
    let reason = text(&scratch.record("big")["message"]).to_owned();
    assert_eq!(scratch.manifest()["skips"][&reason], 1);

    run(&scratch, KNOWN, &["--pin-skips"]).exits(1).says(&reason);
    run(&scratch, &scratch.read("out/failures.csv"), &["--pin-skips", "--only", "{big,good}"]).exits(0);
    let pinned = updated(&scratch, KNOWN, &["--pin-skips"]);
    assert_eq!(pinned, format!("{KNOWN}big,Unsupported  # {reason}\n"));
    for (allowed, code) in [("shaderFloat64", 1), ("maxComputeWorkGroup", 0)] {
        scratch.write("runner.toml", format!("[profile.default]\npin_skips = true\nallowed_skips = ['{allowed}']"));
        run(&scratch, KNOWN, &[]).exits(code);
    }
    run(scratch.write("cases/big.toml", answer_case(42)), &pinned, &[]).exits(1).says("xpass");
}

#[test]
fn the_nightly_profile_refuses_software_unless_that_very_profile_allows_it() {
    let scratch = suite();
    let nightly =
        |flags: &[&str]| scratch.vkassay(&[&["run", "cases/good.toml", "--profile", "nightly"], flags].concat());
    scratch.write("runner.toml", "[profile.default]\nrequire_hardware = false\ndevice = 'software'");
    nightly(&[]).exits(2).says("hardware");
    nightly(&["--device", "0"]).exits(2).says("hardware");
    assert!(!scratch.path("results").exists());
    scratch.write("runner.toml", "[profile.nightly]\nrequire_hardware = false");
    nightly(&[]).exits(0);
    assert!(scratch.path("results/run.json").exists());
}

#[test]
fn the_wrong_driver_stops_the_run_before_it_starts() {
    let scratch = suite();
    for regex in ["^radv", "(", ""] {
        scratch.run(&["cases/good.toml", "--expect-driver", regex]).exits(2).says("--expect-driver");
    }
    assert!(!scratch.path("out").exists());
    scratch.run(&["cases/good.toml", "--expect-driver", r"^llvmpipe Mesa \d+\."]).exits(0);
}

#[test]
fn a_built_in_known_failure_that_passes_is_a_note_in_every_report() {
    let (scratch, id) = (Scratch::new(), "arithmetic/round_even/T=double");
    let selection = Selection { select: vec![id.into()], ..Selection::default() };
    let variants = select(&selection).unwrap();
    let judged = |source, status| {
        let baseline = Baseline::load(Sources { files: vec![source], ..Sources::default() }, &selection, &variants);
        let judgement = baseline.unwrap().judge(id, &Outcome { status, ..Outcome::default() });
        (judgement.status, judgement.unexpected, judgement.known)
    };
    let text = "arithmetic/round_even,Fail # bug 4";
    let (built_in, own) = (Source::BuiltIn { name: "a.csv", text }, Source::Disk(scratch.path("a.csv")));
    scratch.write("a.csv", text);
    for (outcome, known) in [(Status::Pass, Some("bug 4")), (Status::Flake, Some("bug 4")), (Status::Skip, None)] {
        assert_eq!(judged(built_in.clone(), outcome), (outcome, false, known.map(String::from)));
        assert!(judged(own.clone(), outcome).1);
    }
    assert!(judged(built_in, Status::Crash).1);

    scratch.write("a.toml", answer_case(42)).run(&["a.toml"]).exits(0);
    let mut record = scratch.record("a");
    record["known"] = "bug 4".into();
    scratch.write("out/results.jsonl", format!("{record}\n"));
    scratch.run(&["a.toml", "--resume"]).exits(0).says("known failures that did not occur:\n  a\n");
    scratch.vkassay(&["merge", "out", "--out", "whole"]).exits(0).says("did not occur: a");
    for report in ["summary.md", "junit.xml", "index.html"].map(|name| scratch.read(&format!("whole/{name}"))) {
        assert!(report.contains("did not occur") && report.contains("bug 4"), "{report}");
    }
    assert_eq!(scratch.read("whole/failures.csv"), "");
}

#[test]
fn the_nightly_profile_is_red_when_a_feature_is_lost_and_its_skips_do_not_crowd_out_failures() {
    let many = with_variants(&unsupported(), 55);
    let scratch = Scratch::with("cases/big.toml", many).and("cases/wrong.toml", answer_case(7));
    scratch.write("runner.toml", "[profile.nightly]\nrequire_hardware = false\n[[baseline]]\nfile = 'known.csv'");
    let nightly = |flags: &[&str]| scratch.run(&[&["cases", "--profile", "nightly", "-j1"], flags].concat());
    nightly(&["--update-baseline"]).exits(1).says("skips are pinned").says("about: The answer arrives.");
    nightly(&[]).exits(0);
    scratch.write("cases/lost.toml", unsupported());
    nightly(&[]).exits(1).says("skip: lost");
    nightly(&["--pin-skips=false"]).exits(0);
}

#[test]
fn an_id_pasted_into_a_list_matches_itself_whatever_characters_it_has() {
    let scratch = Scratch::new();
    let names = ["c++", "a|b", "f(x", "v[2]", "why?", "k #1", "k,Fail", "^top", "cost$", "any*"];
    for name in names {
        scratch.write(&format!("cases/{name}.toml"), answer_case(7));
    }
    scratch.write("cases/ask.toml", answer_case(42) + "[matrix]\nop = ['+', '-']");
    scratch.write("list", names.join("\n") + " # slow\n^ask/op=+$");
    scratch.run(&["cases", "--skips", "list"]).exits(0).says("1 pass, 11 skip");
    scratch.run(&["cases", "--flakes", "list"]).exits(0).says("2 pass, 10 flake");
    scratch.write("list", "ask/op=+").run(&["cases", "--skips", "list", "--only", "ask/op=-"]).exits(0);
}

/// Its shader writes 1 to `count` and to the 40 elements of `cells`.
fn counting_case(expect: &str) -> String {
    format!(
        "source = '''
@group(0) @binding(0) var<storage, read_write> count: u32;
@group(0) @binding(1) var<storage, read_write> cells: array<u32, 40>;
@compute @workgroup_size(1) fn main() {{ count = 1; for (var i = 0; i < 40; i++) {{ cells[i] = 1; }} }}
'''
[expect]
{expect}"
    )
}

#[test]
fn a_failure_in_another_check_than_the_recorded_ones_is_unexpected() {
    let scratch = Scratch::new();
    let expecting = |expect: &str| scratch.write("cases/a.toml", counting_case(expect));
    let recorded = updated(expecting("count = 1\ncells = { each = '1 + i // 5' }"), "", &[]);
    assert!(recorded.starts_with("a,Fail,checks=cells  # cells[5]"), "{recorded}");

    // Another wrong element, another value and another line are the same check.
    run(expecting("\n\ncells = { all = 9 }\ncount = 1"), &recorded, &[]).exits(0);
    for both_or_other in ["count = 2\ncells = { all = 9 }", "count = 2\ncells = { all = 1 }"] {
        run(expecting(both_or_other), &recorded, &[]).exits(1).says("expects Fail, but not in the check `count`");
        assert_eq!(scratch.statuses(), ["a fail"]);
        for lenient in ["a,Fail", "a,ExpectedFail,0.5", "a,Fail,checks=*", "a,Fail,checks=count cells", "a,Flake"] {
            run(&scratch, lenient, &[]).exits(0);
        }
        run(&scratch, "a,Flake,checks=cells", &[]).exits(1);
    }
    assert_eq!(updated(&scratch, "a,Fail,checks=cells # bug 1\n", &[]), "a,Fail,checks=count # bug 1\n");
    for (before, after) in [("a,Fail,0.5 #\n", "a,Fail,0.5,checks=count #\n"), ("a,Fail,checks=*", "a,Fail,checks=*")] {
        run(&scratch, before, &["--update-baseline"]).exits(0);
        assert_eq!(scratch.read("known.csv"), after);
    }
}

#[test]
fn checks_are_recorded_past_the_cap_on_mismatches() {
    let scratch = Scratch::new();
    let failing = |count: usize| {
        let checks = (0..40).map(|at| format!("'cells[{at}]' = {}\n", 1 + usize::from(at < count)));
        scratch.write("cases/a.toml", counting_case(&checks.collect::<String>()))
    };
    let recorded = updated(failing(30), "", &[]);
    assert!(scratch.record("a")["mismatches"].as_array().unwrap().len() < 30);
    run(failing(31), &recorded, &[]).exits(1).says("not in the check `cells[30]`");
}

#[test]
fn two_expectations_of_one_buffer_are_two_checks() {
    let scratch = Scratch::new();
    let bounded = |min, max| counting_case(&format!("cells = {{ min = {min}, max = {max} }}"));
    let recorded = updated(scratch.write("cases/a.toml", bounded(2, 3)), "", &[]);
    run(scratch.write("cases/a.toml", bounded(1, 0)), &recorded, &[]).exits(1).says("but not in the check");
}

#[test]
fn a_glob_gets_checks_only_from_a_run_of_all_that_it_decides() {
    let (scratch, before) = (suite(), "bad,Fail,checks=*\ngrid/n=[23],Fail\n");
    for (flags, after) in [(&["--only", "grid/n=2"][..], "Fail\n"), (&[], "Fail,checks=answer\n")] {
        run(&scratch, before, &[flags, &["--update-baseline"]].concat()).exits(0);
        assert_eq!(scratch.read("known.csv"), format!("bad,Fail,checks=*\ngrid/n=[23],{after}"));
    }
}

#[test]
fn one_file_serves_the_built_in_suite_own_cases_and_a_sweep() {
    let scratch = Scratch::new();
    let shader =
        "@group(0) @binding(0) var<storage, read_write> a: u32; @compute @workgroup_size(1) fn main() { a = 1; }";
    scratch.write("cases/mine/a.toml", answer_case(7)).write("cases/atomics/mine.toml", answer_case(7));
    scratch.write("cases/mine/s.wgsl", shader);
    let others = "mine/s.wgsl,Flake\natomics/rmw,Flake\n";
    let own = updated(&scratch, others, &[]);
    assert!(own.starts_with(others) && own.contains("atomics/mine,Fail,checks=answer,on-disk"), "{own}");

    let update = |words: &[&str], baseline: &str| {
        let flags = ["--baseline=known.csv", "--update-baseline", "--device=reference"];
        scratch.write("known.csv", baseline).vkassay(&[words, &flags].concat())
    };
    let suite = ["run", "--shard", "1/2000"];
    update(&suite, &format!("{own}atomics/rmw/op=gone,Fail\n")).exits(1).says("`atomics/rmw/op=gone` matches no case");
    assert_eq!(scratch.read("known.csv"), own);
    let unmarked = own.replace(",on-disk", "");
    update(&suite, &unmarked).exits(1).says("kept `atomics/mine`");
    assert_eq!(scratch.read("known.csv"), unmarked);
    update(&suite, &own).exits(0);
    let with_saved_case = own + "mine/s.wgsl/entry-main/case,Fail\n";
    update(&["sweep", "cases"], &with_saved_case).exits(0);
    assert_eq!(scratch.read("known.csv"), with_saved_case);
}

#[test]
fn a_stored_skip_for_old_layers_is_no_news_to_a_line_that_expects_a_failure() {
    let scratch = Scratch::with("cases/a.toml", unsupported()).and("cases/b.toml", answer_case(42));
    run(&scratch, "a,Fail\n", &[]).exits(1);
    let lacks = text(&scratch.record("a")["message"]).to_owned();
    let stored = scratch.read("out/results.jsonl").replace(&lacks, "the validation layers are too old for X");
    run(scratch.write("out/results.jsonl", stored), "a,Fail\n", &["--resume", "--update-baseline"]);
    assert_eq!(scratch.read("known.csv"), "a,Fail\n");
    assert_eq!(updated(&scratch, "a,Fail\n", &[]), "a,Unsupported\n");
}
