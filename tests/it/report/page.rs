//! The HTML page, in a browser.

use serde_json::{Value, json};

use super::{record, reported, with};
use crate::common::{Browser, Scratch, faulty_case, text, wait_until, words};

const DESKTOP: [u32; 2] = [1280, 720];
const PHONE: [u32; 2] = [390, 700];
const IDS: &str = "summary:has(b) > code";
const LONG: &str = "barriers/a_case_whose_name_fills_a_phone/and_goes_on";

/// Forty failures of one case, a crash, and a few others.
fn scratch() -> Scratch {
    let mismatches = json!([{ "path": "totals.of_each_workgroup[1234]", "want": 4294967295_u32, "got": 1234567890, "count": 1, "of": 1 }]);
    let wrong = |size| {
        with(with(record(&format!("{LONG}/size={size}"), "fail"), "mismatches", mismatches.clone()), "blame", "driver")
    };
    let mut records: Vec<Value> = (1..=40).map(wrong).collect();
    records.push(with(with(record("flow/loop & ç#", "crash"), "output", "UNIMPLEMENTED: b/141"), "blame", "driver"));
    records.push(with(with(record("flow/race", "fail"), "blame", "case"), "blame_reason", "two stores collide"));
    records.push(with(record("flow/old", "xfail"), "known", "https://bugs.example/7"));
    records.extend((0..200).map(|n| record(&format!("atomics/p{n}"), "pass")));
    reported(&records, &[])
}

fn opened(scratch: &Scratch, folder: &str, screen: [u32; 2]) -> Browser {
    let mut browser = Browser::new(scratch, screen);
    browser.open(&format!("file://{}/index.html", scratch.path(folder).display()));
    browser
}

fn filter(browser: &mut Browser, text: &str) {
    browser.click("input", "");
    browser.ask("document.activeElement.select()");
    browser.type_text(text);
}

#[test]
fn the_first_screen_has_each_group_with_its_blame_and_a_link_opens_the_same_failure() {
    let scratch = scratch();
    let mut browser = opened(&scratch, "made", DESKTOP);
    let groups = browser.texts("section:first-child summary");
    let has = |at: usize, parts: &[&str]| parts.iter().all(|part| groups[at].contains(part));
    assert!(
        groups.len() == 3 && has(0, &["crash", "blame: driver"]) && has(1, &["all 40"]) && has(2, &["blame: case"]),
        "{groups:?}"
    );
    assert_eq!(browser.texts("h1"), ["42 unexpected results in 3 groups"]);
    assert_eq!(browser.ask("document.querySelector('section').getBoundingClientRect().bottom < innerHeight"), true);

    browser.click("summary", "all 40");
    browser.click("button", "Show more");
    // The first is past the first batch of its group, and the second needs escaping.
    for id in [&format!("{LONG}/size=9"), "flow/loop & ç#"] {
        browser.click(IDS, id);
        let address = browser.ask("location.href");
        browser.open(text(&address));
        assert_eq!(browser.texts(".command"), [format!("vkassay run {id}")]);
        let top = browser.ask("document.querySelector('.linked').getBoundingClientRect().top").as_f64().unwrap();
        assert!((0.0..f64::from(DESKTOP[1]) - 20.0).contains(&top), "{top}");
    }
    browser.click(IDS, "flow/loop");
    assert_eq!(browser.ask("location.hash"), "");
}

#[test]
fn a_click_after_typing_counts_and_a_status_button_keeps_the_text() {
    let scratch = scratch();
    let mut browser = opened(&scratch, "made", DESKTOP);
    filter(&mut browser, "flow");
    browser.click(IDS, "flow/race");
    assert_eq!(browser.texts("section:first-child .command"), ["vkassay run flow/race"]);

    browser.click("nav button", "crash");
    assert_eq!(browser.texts(IDS), ["flow/loop & ç#"]);
    let address = browser.ask("location.href");
    browser.open(text(&address));
    assert_eq!(browser.ask("document.querySelector('input').value"), "flow");
    assert_eq!(browser.texts("[aria-pressed=true]"), ["1 crash"]);

    for (words, headings) in [
        ("blame=case", &["Unexpected (1)"][..]),
        ("blame: driver", &["Unexpected (41)"]),
        ("collide", &["Unexpected (1)"]),
        ("unimplemented", &["Unexpected (1)"]),
        ("bugs.example", &["Known failures (1)"]),
        ("passed -p1", &["Passes (89)"]),
        ("size=3", &["Unexpected (1)"]),
        ("size=", &["Unexpected (40)"]),
        ("**/size=3?", &["Unexpected (10)"]),
        ("*/{race,old}", &["Unexpected (1)", "Known failures (1)"]),
        ("*/size=3*", &[]),
        ("(*[", &[]),
    ] {
        browser.open(&format!("file://{}", scratch.path("made/index.html").display()));
        filter(&mut browser, words);
        assert_eq!(browser.texts("main h2"), headings, "{words}");
    }
}

#[test]
fn the_keyboard_opens_a_failure_and_copies_its_command_and_nothing_hides_on_a_phone() {
    let scratch = scratch();
    let mut browser = opened(&scratch, "made", PHONE);
    let tab_to = |browser: &mut Browser, text: &str| {
        let is_there = format!("document.activeElement.textContent.includes({})", json!(text));
        let is_reached = (0..40).any(|_| {
            browser.press("Tab");
            browser.ask(&is_there) == true
        });
        assert!(is_reached, "Tab does not reach {text}");
    };
    for text in ["all 40", "size=12", "Copy"] {
        tab_to(&mut browser, text);
        browser.press("Enter");
    }
    wait_until("it is copied", || browser.ask("document.activeElement.textContent") == "Copied");

    let lines =
        "it => { const range = new Range(); range.selectNodeContents(it); return range.getClientRects().length; }";
    assert_eq!(browser.ask(&format!("[...document.querySelectorAll('td.pass, td.fail')].map({lines})")), json!([1, 1]));
    let fits = "it => it.getBoundingClientRect().right <= innerWidth";
    assert_eq!(browser.ask(&format!("[...document.querySelectorAll('summary code')].every({fits})")), true);
    assert_eq!(browser.ask("document.documentElement.scrollWidth <= innerWidth"), true);

    tab_to(&mut browser, "Show more");
    for _ in 0..16 {
        browser.press("Shift+Tab");
        let gap = "document.activeElement.getBoundingClientRect().top - document.querySelector('nav').getBoundingClientRect().bottom";
        assert!(browser.ask(gap).as_f64().unwrap() >= 0.0, "the bar hides what has the focus");
    }

    browser.click("input", "");
    browser.press("Paste");
    assert_eq!(browser.ask("document.activeElement.value"), format!("vkassay run {LONG}/size=12"));
}

#[test]
fn a_crash_and_a_hang_show_their_source_with_the_line_numbers_of_its_file() {
    let template = "source = '''
@group(0) @binding(0) var<storage, read_write> answer: u32;

{% if n == 1 %}
// not in this variant
{% endif %}
{% include 'part.wgsl' %}
@compute @workgroup_size({{ n }}) fn fault_abort() {
    answer = 42;
}'''
matrix.n = [2]
expect.answer = 42";
    let scratch = Scratch::with("cases/crash.toml", template).and("cases/part.wgsl", "// included\n");
    scratch.write("cases/hang.toml", format!("\n\n{}", faulty_case("fault_hang_compile")));
    scratch.on_faulty(&words("run cases --out out --timeout 0.5")).exits(1);
    let mut browser = opened(&scratch, "out", DESKTOP);
    let mut listing = |id| {
        filter(&mut browser, id);
        browser
            .ask("[...document.querySelectorAll('.source span')].map(it => [it.dataset.line, it.textContent.trim()])")
    };
    let numbers: Vec<_> = listing("crash").as_array().unwrap().iter().map(|line| line[0].clone()).collect();
    assert_eq!(numbers, ["2", "", "8", "9", "10"]);
    let (lines, file) = (listing("timeout"), scratch.read("cases/hang.toml"));
    assert_eq!(lines.as_array().unwrap().len(), 2);
    for line in lines.as_array().unwrap() {
        let number: usize = text(&line[0]).parse().unwrap();
        assert!(file.lines().nth(number - 1).unwrap().contains(text(&line[1])), "{line}");
    }
}
