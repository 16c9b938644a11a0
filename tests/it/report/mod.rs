//! The reports of a run, and the comparison of two.

mod page;

use serde_json::{Value, json};

use crate::common::{Finished, Scratch, answer_case, text};

const HOSTILE: &str = "</script><img src=x onerror=alert(1)><!-- a|b ``` \u{1b}[2J\u{7}\u{ffff}]]> javascript:alert(1)";

fn record(id: &str, status: &str) -> Value {
    let unexpected = !matches!(status, "pass" | "skip" | "xfail");
    let outcome = match status {
        "xfail" => "fail",
        "xpass" => "pass",
        other => other,
    };
    let message = if outcome == "pass" { String::new() } else { format!("why it is {outcome}") };
    json!({ "id": id, "status": status, "outcome": outcome, "unexpected": unexpected, "ms": 1500, "driver_ms": 1,
        "message": message, "rerun": format!("vkassay run {id}") })
}

fn with(mut record: Value, field: &str, value: impl Into<Value>) -> Value {
    record[field] = value.into();
    record
}

/// A scratch folder with a real run in `out`, whose manifest describes fabricated ones too.
fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("answer.toml", answer_case(42)).run(&["answer.toml"]).exits(0);
    scratch
}

fn fabricate(scratch: &Scratch, folder: &str, records: &[Value], changes: &[(&str, Value)]) {
    let manifest = with(scratch.manifest(), "selected", records.len());
    let manifest = changes.iter().fold(manifest, |manifest, (field, value)| with(manifest, field, value.clone()));
    let lines: String = records.iter().map(|record| format!("{record}\n")).collect();
    scratch.write(&format!("{folder}/run.json"), manifest.to_string()).write(&format!("{folder}/results.jsonl"), lines);
}

/// With the reports in `made`.
fn reported(records: &[Value], changes: &[(&str, Value)]) -> Scratch {
    let scratch = scratch();
    fabricate(&scratch, "made", records, changes);
    scratch.vkassay(&["report", "made"]).exits(0);
    scratch
}

#[track_caller]
fn holds(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no `{part}`, or out of order, in:\n{text}")).1;
    }
}

#[test]
fn each_status_has_its_name_in_csv_and_only_the_unexpected_fail_in_junit() {
    let statuses = ["xpass", "xfail", "timeout", "skip", "pass", "flake", "fail", "error", "crash"];
    let mut records = statuses.map(|status| record(status, status)).to_vec();
    records.push(with(record("known", "flake"), "unexpected", false));
    let scratch = reported(&records, &[]);
    assert_eq!(
        scratch.read("made/results.csv"),
        "crash,Crash,1.5\nerror,Fail,1.5\nfail,Fail,1.5\nflake,Flake,1.5\nknown,KnownFlake,1.5\npass,Pass,1.5\n\
         skip,Skip,1.5\ntimeout,Timeout,1.5\nxfail,ExpectedFail,1.5\nxpass,UnexpectedImprovement(Pass),1.5\n"
    );
    assert_eq!(
        scratch.read("made/failures.csv"),
        "crash,Crash\nerror,Fail\nfail,Fail\nflake,Flake\ntimeout,Timeout\nxpass,UnexpectedImprovement(Pass)\n"
    );
    let junit = scratch.read("made/junit.xml");
    assert_eq!(["<failure", "<error", "<skipped"].map(|tag| junit.matches(tag).count()), [3, 3, 3]);
    holds(&junit, &["<failure message=\"why it is flake\"", "rerun: vkassay run flake", "type=\"xpass\""]);
}

#[test]
fn no_report_is_green_when_the_run_as_a_whole_is_not() {
    let runs = [
        ("pass", vec![], "", "✅"),
        ("pass", vec![("selected", json!(2))], "(run),Missing\n", "ended early: 1 of 2"),
        ("pass", vec![("problems", json!(["a stale entry"]))], "(run),Fail\n", "a stale entry"),
        ("skip", vec![], "(run),Fail\n", "nothing was tested"),
    ];
    for (status, changes, failures, words) in runs {
        let scratch = reported(&[record("a", status)], &changes);
        assert_eq!(scratch.read("made/failures.csv"), failures);
        assert_eq!(scratch.read("made/junit.xml").contains("<failure"), !failures.is_empty());
        assert_eq!(scratch.read("made/index.html").contains("\"green\":true"), failures.is_empty());
        holds(&scratch.read("made/summary.md"), &[words]);
    }
}

#[test]
fn a_real_failure_is_grouped_alike_everywhere_and_shown_with_its_evidence() {
    let case = "about = 'Red arrives.'
source = '@fragment fn main() -> @location(0) vec4f { return vec4f({{ red }}, 0, 0, 1); }'
[matrix]
n = [1, 2, 3]
red = [0, 1]
[expect]
target.color0 = { each = '[1, 0, 0, 1]' }";
    let scratch = Scratch::new();
    scratch.write("red.toml", case).run(&["red.toml"]).exits(1).says("fail  red=0 (all 3, and no others)");
    holds(&scratch.read("out/summary.md"), &["3 unexpected results", "| fail | ` red=0 ` | all 3, and no others |"]);
    let evidence =
        ["target.color0", ">expected</figcaption>", "class=\"wrong\"", ">got<", " run red.toml", "@fragment"];
    holds(
        &scratch.rendered("out/index.html"),
        &[&["Unexpected (3)", "red=0"], &evidence[..], &["Passes (3)"]].concat(),
    );
}

#[test]
fn hostile_text_stays_text() {
    let mismatches = json!([{ "path": HOSTILE, "want": u64::MAX, "got": HOSTILE, "count": 1, "of": 1 }]);
    let failure = with(record(&format!("=1+1,\"{HOSTILE}"), "fail"), "mismatches", mismatches);
    let failure =
        ["message", "about", "output", "bug", "rerun"].iter().fold(failure, |it, field| with(it, field, HOSTILE));
    let failure = with(with(failure, "spec", "https://example.org/spec"), "source", json!([[HOSTILE, HOSTILE]]));
    let records =
        [failure, with(record("known", "xfail"), "known", HOSTILE), with(record("s", "skip"), "message", HOSTILE)];
    let scratch = reported(&records, &[("driver", json!(HOSTILE)), ("problems", json!([HOSTILE]))]);

    for name in vkassay::results::folder::REPORTS {
        assert!(!scratch.read(&format!("made/{name}")).contains(['\u{1b}', '\u{7}', '\u{ffff}']), "{name}");
    }
    holds(&scratch.read("made/failures.csv"), &["\n\"'=1+1,\"\"</script>"]);
    assert!(!scratch.read("made/junit.xml").contains("<img"));
    holds(&scratch.read("made/summary.md"), &["| ```` </script><img src=x onerror=alert(1)><!-- a\\|b ``` "]);

    let page = scratch.rendered("made/index.html");
    holds(
        &page,
        &["Unexpected (1)", "18446744073709551615", "&lt;/script&gt;&lt;img", "Known failures (1)", "Skips (1)"],
    );
    holds(&page, &["href=\"https://example.org/spec\""]);
    assert!(!page.contains("<img") && page.matches("href=").count() == 1, "{page}");
}

#[test]
fn thousands_of_failures_make_small_reports_that_the_filter_searches() {
    let source = json!([["big.wgsl", "// The same source.\n".repeat(50)]]);
    let failure =
        |n| with(with(record(&format!("c{n}"), "fail"), "source", source.clone()), "message", "é|".repeat(500));
    let skip = |n: usize| with(record(&format!("s{n}"), "skip"), "message", format!("{n}{}", "`".repeat(500)));
    let records: Vec<_> = (0..2000).flat_map(|n| [failure(n), record(&format!("p{n}"), "pass"), skip(n)]).collect();
    let scratch = reported(&records, &[]);
    let summary = scratch.read("made/summary.md");
    assert!(summary.len() < 65_536 && summary.contains("more, in `index.html`"));
    assert_eq!(scratch.read("made/index.html").matches("The same source.").count(), 50);

    let page = scratch.rendered("made/index.html#filter=fail+c19+-c199");
    holds(&page, &["Unexpected (100)", "Show more (80 left)"]);
    assert!(!page.contains("Passes") && page.len() < 50_000);
}

/// Each run also has a variant that passes.
fn compare(scratch: &Scratch, before: &[Value], after: &[Value], flags: &[&str]) -> Finished {
    for (folder, records) in [("before", before), ("after", after)] {
        fabricate(scratch, folder, &[records, &[record("steady", "pass")]].concat(), &[]);
    }
    scratch.vkassay(&[&["compare", "before", "after"], flags].concat())
}

#[test]
fn compare_judges_outcomes_whatever_the_baselines_said() {
    let scratch = scratch();
    let changes = [
        ("pass", "xfail", "regression", 1),
        ("pass", "flake", "regression", 1),
        ("flake", "fail", "regression", 1),
        ("fail", "crash", "regression", 1),
        ("crash", "error", "regression", 1),
        ("crash", "fail", "changed-failure", 0),
        ("fail", "xpass", "fix", 0),
        ("skip", "fail", "new-failure", 1),
        ("absent", "crash", "new-failure", 1),
        ("fail", "skip", "new-skip", 1),
        ("pass", "absent", "missing", 1),
        ("absent", "pass", "new", 0),
        ("skip", "pass", "new", 0),
        ("xfail", "fail", "", 0),
        ("skip", "skip", "", 0),
    ];
    for (before, after, change, code) in changes {
        let [old, new] =
            [before, after].map(|status| Vec::from_iter((status != "absent").then(|| record("a", status))));
        let printed = compare(&scratch, &old, &new, &["--json"]).exits(code).stdout;
        let lines = printed.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let found: String = lines.map(|line| text(&line["change"]).to_owned()).collect();
        assert_eq!(found, change, "{before} -> {after}");
        let allowed = compare(&scratch, &old, &new, &["--allow", "new-failures,new-skips,missing"]);
        allowed.exits((change == "regression").into());
    }
}

#[test]
fn compare_shows_a_failure_whose_value_changed_and_what_regressions_share() {
    let scratch = scratch();
    let got = |got: u32| {
        let mismatches = json!([{ "path": "n", "want": 1, "got": got, "count": 1, "of": 1 }]);
        [with(with(record("a", "fail"), "mismatches", mismatches), "message", format!("got {got}"))]
    };
    compare(&scratch, &got(2), &got(2), &[]).exits(0).says("unchanged: 2");
    compare(&scratch, &got(2), &got(3), &[]).exits(0).says("a: fail -> fail\n      was: got 2\n      now: got 3");

    let [before, after] = ["pass", "fail"].map(|status| {
        let pair = |n| [record(&format!("c{n}/discard=kill"), "pass"), record(&format!("c{n}/discard=demote"), status)];
        (0..30).flat_map(pair).collect::<Vec<_>>()
    });
    compare(&scratch, &before, &after, &[]).exits(1).says("discard=demote (all 30, and no others)").says("and 10 more");
    assert_eq!(compare(&scratch, &before, &after, &["--all"]).stdout.matches("pass -> fail").count(), 30);
}

#[test]
fn compare_refuses_inconclusive_runs() {
    let scratch = scratch();
    fabricate(&scratch, "short", &[record("answer", "pass")], &[("selected", json!(2))]);
    fabricate(&scratch, "other", &[record("other", "pass")], &[]);
    fabricate(&scratch, "skipped", &[record("answer", "skip")], &[]);
    fabricate(&scratch, "doubled", &[record("answer", "fail"), record("answer", "pass")], &[]);
    let refusals = [
        ("nowhere", "cannot read"),
        ("short", "incomplete"),
        ("other", "no id in common"),
        ("skipped", "nothing was compared"),
        ("doubled", "two results"),
    ];
    for (folder, words) in refusals {
        scratch.vkassay(&["compare", "out", folder]).exits(2).says(words);
        scratch.vkassay(&["compare", folder, "out"]).exits(2).says(words);
    }
    scratch.vkassay(&["compare", "out", "out"]).exits(0);
}

#[test]
fn the_terminal_gives_only_the_first_failures_in_full() {
    let scratch = Scratch::new();
    let case = format!("{}[matrix]\nn = {:?}", answer_case(41), Vec::from_iter(0..60));
    let run = scratch.write("many.toml", case).run(&["many.toml"]).exits(1).says("everything that ran (all 60");
    assert_eq!(run.stdout.matches("rerun:").count(), 50);
}

#[test]
fn the_terminal_and_every_report_say_how_much_went_unchecked() {
    let scratch = scratch();
    let partial = with(scratch.record("answer"), "unchecked", json!({ "values": 3, "of": 64 }));
    scratch.write("out/results.jsonl", format!("{}\n", with(partial, "notes", ["a race decides them"])));
    let total = "3 of 64 values in 1 variant";
    scratch.run(&["answer.toml", "--resume"]).exits(0).says(total).says("3 of 64  answer\n");
    scratch.vkassay(&["merge", "out", "--out", "whole"]).exits(0).says(total);
    scratch.vkassay(&["compare", "out", "whole"]).exits(0).says(total);
    holds(&scratch.read("whole/summary.md"), &[total, "| ` answer ` | pass | 3 of 64 | ` a race decides them ` |"]);
    holds(&scratch.read("whole/junit.xml"), &[total, "<system-out>3 of 64 values unchecked"]);
    let page = scratch.rendered("whole/index.html#filter=unchecked");
    holds(&page, &["Partly unchecked (1)", "3 of 64 values unchecked", "a race decides them", total]);
    holds(&scratch.read("whole/results.csv"), &["answer,Pass,", ",unchecked=3/64\n"]);
    scratch.run(&["answer.toml", "--baseline", "whole/results.csv"]).exits(0);
}
