//! Comparisons mean what they say, and no expression or template outgrows its limits.

use super::{INIT, SHADER, assert_refused, assert_refused_in, prepare};

const AXES: &str = "op = [{ name = 'a', cost = 1 }, { name = 'b', cost = 2 }]
n = [2, 10]\nflag = [true, false]\nsize = [[1, 2], [3, 4]]\nmixed = [1, 'max']";

fn case(condition: &str, matrix: &str) -> String {
    format!("where = '''{condition}'''\n{SHADER}{INIT}[matrix]\n{matrix}\n[expect]\ndata.count = 1")
}

#[test]
fn a_value_compares_as_it_reads_in_an_id() {
    for (condition, kept) in [
        ("op == 'b'", "op=b"),
        ("'b' != op", "op=a"),
        ("(op)in['b']", "op=b"),
        ("op not  in ('b',)", "op=a"),
        ("not (op == 'b') == true", "op=a"),
        ("op > 'a'", "op=b"),
        ("op in 'bcd'", "op=b"),
        ("op is eq 'b'", "op=b"),
        ("op.cost == '2'", "op=b"),
        ("{% if op == 'b' %}true{% else %}false{% endif %}", "op=b"),
        ("{{- op=='b' -}}", "op=b"),
        ("{% for op in ['z'] if op == 'z' %}n == 2{% endfor %}", "n=2"),
        ("n == '2'", "n=2"),
        ("'{{ n }}' == 2", "n=2"),
        ("1 < n < '9'", "n=2"),
        ("flag == 'true'", "flag=true"),
        ("size == '3x4'", "size=3x4"),
        ("size == (3, 4)", "size=3x4"),
        ("mixed == 'max'", "mixed=max"),
    ] {
        let (axis, _) = kept.split_once('=').unwrap();
        let matrix = AXES.lines().find(|line| line.starts_with(axis)).unwrap();
        let results = prepare(&[("case.toml", case(condition, matrix).as_bytes())]);
        assert_eq!(results, [(format!("case/{kept}"), None)], "{condition}");
    }
}

#[test]
fn a_comparison_that_no_row_can_meet_is_refused() {
    for condition in [
        "»op == 'c'",
        "n == 2 or »op.name != 'c'",
        "»op in ['a', 'c']",
        "»n == 'two'",
        "»op['name'] == 'c'",
        "op is eq»('c')",
        "»'b' in op",
        "»size == 1",
        "{{ n }} > 1 and »op != 'c'",
        "{% if »op == 'c' %}true{% endif %}",
    ] {
        assert_refused(&case(condition, AXES), "in no row");
    }
    assert_refused(&case("»kind == 'c'", &format!("{AXES}\n[define]\nkind = 'op.name'\n")), "in no row");
    assert_refused(&case("n > 'two'", AXES).replace("where = ", "where = »"), "cannot be compared");
}

#[test]
fn a_shared_shader_and_an_axis_of_one_value_may_name_values_that_the_case_lacks() {
    let shader = SHADER.split("'''").nth(1).unwrap().to_owned() + "{% if T == 'i32' %}{% endif %}";
    let tables =
        format!("{INIT}[matrix]\nT = ['u32', 'f32']\nU = ['u32']\n[expect]\ndata.count = \"2 if U == 'i32' else 1\"");
    let case = format!("shader = 'a.wgsl'\n{tables}");
    assert!(prepare(&[("case.toml", case.as_bytes()), ("a.wgsl", shader.as_bytes())]).iter().all(|it| it.1.is_none()));
}

#[test]
fn errors_after_a_comparison_point_where_they_are_written() {
    let tables = "[matrix]\nn = [1]\n[expect]\nx = 1";
    let start = "{% if n == 1 and [n] * n != [] %}{% endif %}";
    let shader = format!("{start}@compute @workgroup_size(1) fn main() {{ _ = »missing; }}");
    assert_refused(&format!("source = '''{shader}'''\n{tables}"), "missing");
    assert_refused_in(&[("case.toml", &format!("shader = 'a.wgsl'\n{tables}")), ("a.wgsl", &shader)], "missing");
    assert_refused(&format!("source = '''{start}{{{{ »typo == 1 }}}}'''\n{tables}"), "`typo == 1`");
}

#[test]
fn a_long_chain_or_a_huge_value_is_refused() {
    let huge = "([[0] * 100000] * 100000)";
    let grown = |step: &str| {
        format!("{{% set ns = namespace(v=[0]) %}}{{% for i in range(99999) %}}{{% set ns.v = {step} %}}{{% endfor %}}")
    };
    for (condition, words) in [
        ("not ".repeat(100_000) + "true", "chained past"),
        ("1 + ".repeat(100_000) + "1 > 0", "chained past"),
        ("n".to_owned() + &" | abs".repeat(100_000), "chained past"),
        ("{% if 0 %}".to_owned() + &"{% elif 0 %}".repeat(100_000) + "{% endif %}", "chained past"),
        ("{% for ".to_owned() + &"(".repeat(100_000), "chained past"),
        (format!("{huge} ~ '' == ''"), "4194304 values"),
        ("{{ [1] | batch(100000, [0] * 100000) }}".into(), "4194304 values"),
        ("{% set a = 'x' * 99999 %}".to_owned() + &"{% set a = a, a %}".repeat(50), "4194304 values"),
        (grown("[ns.v]"), "nested past"),
        (grown("ns"), "a namespace"),
        (grown("loop"), "a namespace"),
    ] {
        let results = prepare(&[("case.toml", case(&condition, "n = [1]").as_bytes())]);
        let message = &results[0].1.as_ref().unwrap().message;
        assert!(message.contains(words), "{message}");
    }
    let long = format!("{:?} | length > 0 and {}1 > 0", vec![0; 10_000], "n + ".repeat(400));
    assert_eq!(prepare(&[("case.toml", case(&long, "n = [1]").as_bytes())])[0].1, None);
}

#[test]
fn a_limit_that_every_row_runs_into_is_reported_once() {
    let matrix = format!("n = {:?}", Vec::from_iter(0..1000));
    assert_eq!(prepare(&[("case.toml", case("[0] * 5000000", &matrix).as_bytes())]).len(), 1);
}
