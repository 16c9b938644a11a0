//! What checks nothing is an error.

use super::{INIT, SHADER, assert_refused, assert_refused_in, prepare};
use crate::common::{Scratch, words};

fn problems(matrix: &str, key: &str) -> Vec<bool> {
    let case =
        format!("{SHADER}[matrix]\n{matrix}\n[init]\ndata.items = {{ len = 'n' }}\n[expect]\ndata.ratio = 0\n{key}");
    prepare(&[("case.toml", case.as_bytes())]).iter().map(|(_, problem)| problem.is_some()).collect()
}

#[test]
fn a_key_that_checks_nothing_is_refused_beside_one_that_does() {
    for key in [
        "data.count = »'none'",
        "data.items = »{ each = '1 if i > 9 else none' }",
        "data.items = »'[none] * 4'",
        "data.items = »{ one_of = [1, 'none'] }",
        "data.count = »{ min = 0 }",
        "data.items = »{ min = -2147483648, max = 2147483647 }",
    ] {
        assert_refused(&format!("{SHADER}{INIT}[expect]\ndata.ratio = 0\n{key}"), "checks nothing");
    }
    assert_eq!(problems("n = [1]", "data.count = { min = 0, max = 5 }"), [false]);
}

#[test]
fn a_key_may_be_none_in_some_rows_but_not_in_all() {
    assert_eq!(problems("n = [1, 2]", "data.count = '1 if n == 2 else none'"), [false; 2]);
    assert_eq!(problems("n = [1, 2]", "data.items.each = '0 if i > 0 else none'"), [false; 2]);
    assert_eq!(problems("n = [1, 2]", "data.count = '1 if n > 2 else none'"), [true; 2]);
    assert_eq!(problems("n = [1, 2]", "data.items.each = '0 if i > 1 else none'"), [true; 2]);
    let many = format!("n = {:?}", Vec::from_iter(1..=70));
    assert_eq!(problems(&many, "data.count = '1 if n == 70 else none'"), [false; 70]);
    assert_eq!(problems(&many, "data.count = 'none'"), [true; 70]);
}

#[test]
fn a_variant_that_checks_nothing_is_refused_whatever_the_other_rows_do() {
    let case = format!("{SHADER}{INIT}[matrix]\nn = [1, 2]\n[expect]\ndata.count = '1 if n == 2 else none'");
    let results = prepare(&[("case.toml", case.as_bytes())]);
    assert!(results[0].1.is_some() && results[1].1.is_none());
}

#[test]
fn the_repro_of_a_row_leaves_out_the_keys_of_other_rows() {
    let scratch = Scratch::new();
    let expect = "[expect]\ndata.count = 1\ndata.items.each = \"0 if op == 'b' else none\"";
    scratch.write("a.toml", format!("{SHADER}{INIT}[matrix]\nop = [{{ name = 'a' }}, {{ name = 'b' }}]\n{expect}"));
    scratch.write("a.toml", scratch.read("a.toml").replace("size(64)", "size(1)"));
    for (row, keeps_key) in [("a/op=a", false), ("a/op=b", true)] {
        scratch.vkassay(&words(&format!("repro a.toml --only {row} --out r --repeat 1 --device reference"))).exits(0);
        scratch.run(&["r/case.toml", "--device", "reference"]).exits(0);
        assert_eq!(scratch.read("r/case.toml").contains("none"), keeps_key);
    }
}

const COMPUTE: &str = "#version 450\nlayout(binding = 0) buffer B { uint n; };\nvoid main() { n = 3; }";

#[test]
fn a_script_that_gives_the_driver_no_work_is_refused() {
    let amber = format!(
        "#!amber\nSHADER compute s GLSL\n{COMPUTE}\nEND\nBUFFER b DATA_TYPE uint32 DATA 0 END
PIPELINE compute p\nATTACH s\nBIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0\nEND\n"
    );
    for (name, script) in [
        ("a.amber", format!("»{amber}")),
        ("a.amber", format!("{amber}»EXPECT b IDX 0 EQ 0")),
        ("a.amber", format!("{amber}»RUN p 1 0 1\nEXPECT b IDX 0 EQ 0")),
        ("a.vkscript", format!("»[compute shader]\n{COMPUTE}")),
        ("a.vkscript", format!("»[comment]\n  [tset]\ncompute 1 1 1\n[compute shader]\n{COMPUTE}")),
    ] {
        assert_refused_in(&[(name, &script)], "no work");
    }
}

#[test]
fn an_indented_section_header_starts_its_section() {
    let shader = COMPUTE.replace("uint n;", "uint n\n  [1];").replace("n = 3", "n[0] = 3");
    let test = "ssbo 0 4\ncompute 1 1 1\nprobe ssbo uint 0 0 == 4";
    let scratch = Scratch::with("a.vkscript", format!("  [compute shader]\n{shader}\n\t[test]\n{test}"));
    scratch.run(&["a.vkscript", "--device", "reference"]).exits(1).says("expected 4, got 3");
}

#[test]
fn an_unknown_step_key_lists_each_known_one_once() {
    let case = format!("{SHADER}{INIT}[[step]]\ndispatch = 'main'\nunheard_of = 1\n[expect]\ndata.count = 1");
    let message = prepare(&[("case.toml", case.as_bytes())]).remove(0).1.unwrap().message;
    assert_eq!(message.matches("constants").count(), 1, "{message}");
}
