//! What the passes make of a shader does, on each test driver, what they promise.

use crate::common::{Scratch, description, drivers, text, words};

#[test]
fn rewritten_shaders_give_the_promised_values() {
    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/spirv/passes");
    for driver in drivers() {
        let scratch = Scratch::new();
        let (mut arguments, mut count) = (vec![cases, "--driver", driver.to_str().unwrap()], 52);
        if description(&driver).contains("SwiftShader") {
            // It has two bugs in these discards (see docs/findings.md), and only 32-bit types.
            arguments.extend(words("--exclude discard_in_continuing/discard={demote,terminate} --exclude probe_types"));
            count -= 8;
        }
        scratch.run(&arguments).exits(0);
        assert_eq!(scratch.statuses().len(), count);
        scratch.assert_all_pass();
    }
}

#[test]
fn a_probe_sees_one_wrong_copy_among_many_and_names_its_owner() {
    let scratch = Scratch::new();
    let case = |variable: &str| {
        format!(
            "source = '''
var<private> own: u32;
var<workgroup> ours: u32;
@compute @workgroup_size(2, 2)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {{
    let is_odd_group = all(group == vec3u(1, 2, 1));
    own = select(5u, 6u, is_odd_group && local == 2);
    if local == 3 {{ ours = select(5u, 6u, is_odd_group); }}
}}'''
[[step]]
dispatch = 'main'
groups = [2, 3, 4]
[expect]
{variable} = 5"
        )
    };
    scratch.write("cases/own.toml", case("own")).write("cases/ours.toml", case("ours"));
    scratch.run(&["cases"]).exits(1);
    for (id, owner) in [("own", "invocation 46"), ("ours", "workgroup 11")] {
        let mismatch = &scratch.record(id)["mismatches"][0];
        assert_eq!((&mismatch["got"], &mismatch["count"]), (&6.into(), &1.into()));
        assert!(text(&mismatch["path"]).contains(owner), "{mismatch}");
    }
}

#[test]
fn what_a_pass_cannot_do_is_an_error_that_says_why() {
    let shader = "#version 450\nuint big[100000];\nvoid set(uint to) { big[0] = to; }\nvoid main() { set(1); }";
    let scratch = Scratch::with("cases/shader.comp", shader);
    let case = |step: &str| format!("shader = 'shader.comp'\n[[step]]\n{step}\n[expect]\n'big[0]' = 1");
    scratch.write("cases/parameters.toml", case("call = 'set'")).write("cases/absent.toml", case("call = 'get'"));
    scratch.write("cases/large.toml", case("dispatch = 'main'\ngroups = [1000, 1, 1]"));
    scratch.run(&["cases"]);
    for (id, reason) in [("parameters", "has parameters"), ("absent", "no function named `get`"), ("large", "128 MiB")]
    {
        let record = scratch.record(id);
        assert_eq!(record["status"], "error");
        assert!(text(&record["message"]).contains(reason), "{record}");
    }
}
