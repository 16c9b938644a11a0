//! Bad input is an error that says where it is, and needs no device to be found.

mod checks;
mod expressions;
mod folders;
mod selecting;
mod snapshots;

use vkassay::case::{Preparer, Problem, ProblemKind};

use crate::common::{Scratch, variants};

const SHADER: &str = "source = '''
struct Data { count: u32, ratio: f32, items: array<i32> }
@group(0) @binding(0) var<storage, read_write> data: Data;
@compute @workgroup_size(64) fn main() { data.count = 1; }
'''
";
const INIT: &str = "[init]\ndata.items = { len = 4 }\n";

/// Each variant's id, with its problem if it has one.
fn prepare(files: &[(&str, &[u8])]) -> Vec<(String, Option<Problem>)> {
    let scratch = Scratch::with_all(files);
    let mut preparer = Preparer::default();
    variants(scratch.path(""))
        .into_iter()
        .map(|variant| (variant.id.clone(), preparer.prepare(&variant).err()))
        .collect()
}

/// `»` marks where the error must point, in whichever file has it and whatever the line endings.
#[track_caller]
pub(super) fn assert_refused_in(files: &[(&str, &str)], words: &str) -> ProblemKind {
    let (name, marked) = files.iter().find(|(_, text)| text.contains('»')).unwrap();
    let before = marked.split('»').next().unwrap();
    let place = (before.matches('\n').count() + 1, before.rsplit('\n').next().unwrap().chars().count() + 1);
    let forms = [|text: &str| text.to_owned(), |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"))];
    let [plain, windows] = forms.map(|saved| {
        let texts: Vec<_> = files.iter().map(|(name, text)| (*name, saved(&text.replace('»', "")))).collect();
        let results = prepare(&texts.iter().map(|(name, text)| (*name, text.as_bytes())).collect::<Vec<_>>());
        let problem = results[0].1.as_ref().unwrap_or_else(|| panic!("accepted: {marked}"));
        assert!(problem.message.contains(words), "{problem}");
        assert!(problem.place.file.ends_with(name), "{problem}");
        assert_eq!((problem.place.line, problem.place.column), place, "{problem}");
        problem.kind
    });
    assert_eq!(plain, windows);
    plain
}

#[track_caller]
fn assert_refused(case: &str, words: &str) {
    assert_refused_in(&[("case.toml", case)], words);
}

#[test]
fn an_expectation_that_cannot_be_checked_is_refused_where_it_stands() {
    for (line, words) in [
        ("»dat.count = 1", "did you mean `data`?"),
        ("data.»cuont = 1", "did you mean `count`?"),
        ("data.count = »-1", "u32 cannot hold -1"),
        ("data.count = »1.5", "u32 cannot hold 1.5"),
        ("data.count = »true", "expected u32"),
        ("data.ratio = »1e39", "f32 cannot hold"),
        ("data.items = »[1, 2, 3]", "array<i32, 4>"),
        ("data.items = »0", "all = VALUE"),
        ("data.items = { each = »'2147483646 + i' }", "data.items[2]"),
        ("data.items = { each = »'1 if true else typo' }", "undefined name `typo`"),
        ("data.items = { each = »'1 if i == 0' }", "no `else`"),
        ("data.items = { each = »'x' }", "undefined name `x`"),
        ("data.items = { »eahc = 'i' }", "did you mean `each`?"),
        ("data.items = { one_of = »[] }", "at least one"),
        ("data.items = »{}", "expects nothing"),
        ("data = »{}", "expects nothing"),
        ("data.ratio = { near = »1.0 }", "needs a tolerance"),
        ("data.ratio = { all = 1.0, ulp = »2 }", "needs `near`"),
        ("»'data.items[4]' = 0", "no element 4"),
        ("»'data.items[2..2]' = { all = 0 }", "0..4"),
        ("»'data.items[2..5]' = { all = 0 }", "0..4"),
        ("»'data.items[' = 0", "a path is"),
        ("»target.color0 = 0", "no step draws"),
    ] {
        assert_refused(&format!("{SHADER}{INIT}[expect]\n{line}\n"), words);
    }
}

#[test]
fn a_case_that_checks_no_value_is_refused() {
    assert_refused("»", "empty");
    assert_refused(&format!("»{SHADER}{INIT}"), "expects nothing");
    assert_refused(&format!("{SHADER}{INIT}»[expect]\n"), "expects nothing");
    assert_refused(&format!("{SHADER}{INIT}»[expect]\ndata.items = {{ each = 'none' }}"), "expects nothing");
}

#[test]
fn a_case_that_checks_only_what_no_step_can_write_is_refused() {
    let shader = SHADER.replace("data.count = 1;", "");
    assert_refused(&format!("{shader}{INIT}»[expect]\ndata.count = 0"), "no step can write");
}

#[test]
fn an_axis_that_an_index_would_hide_is_refused() {
    assert_refused(&format!("{SHADER}{INIT}[matrix]\ni = [3]\n[expect]\ndata.items = {{ all = »'i' }}"), "rename");
}

#[test]
fn a_mistake_outside_the_expectations_is_refused_where_it_stands() {
    let huge_axis = format!("{:?}", (0..100).collect::<Vec<_>>());
    for (head, tables, words) in [
        ("»abuot = ''\n", INIT.into(), "did you mean `about`?"),
        ("requires = [»'shaderInt644']\n", INIT.into(), "did you mean `shaderInt64`?"),
        ("timeout = »0\n", INIT.into(), "seconds"),
        ("assumes = [»'single']\n", INIT.into(), "single_shading"),
        ("", "[init]\n»data.count = 1\n".into(), "runtime array"),
        ("", "[init]\ndata.items = { »lne = 1 }\n".into(), "did you mean `len`?"),
        ("", "[init]\ndata.items = { len = »0x1000000000000 }\n".into(), "past the limit of 128 MiB"),
        ("", format!("{INIT}[[step]]\ndispatch = »'mian'\n"), "did you mean `main`?"),
        ("", format!("{INIT}[[step]]\ndraw = »'main'\n"), "is a compute entry point"),
        ("", format!("{INIT}[[step]]\ndispatch = 'main'\n»vertices = 3\n"), "cannot be used with"),
        ("", format!("{INIT}[[step]]\ndispatch = 'main'\ngroups = »[65535, 65535]\n"), "past the limit"),
        ("", format!("{INIT}[[step]]\ndispatch = 'main'\nconstants = {{ »n = 1 }}\n"), "unknown constant"),
        ("", format!("{INIT}[lowering]\nindex = ['clamp', »'gaurd']\n"), "guard"),
        ("", format!("{INIT}[matrix]\nn = »[]\n"), "no values"),
        ("", format!("{INIT}[matrix]\nn = [1, »1]\n"), "twice"),
        ("", format!("{INIT}»[matrix]\na = {huge_axis}\nb = {huge_axis}\nc = {huge_axis}\n"), "past the limit"),
        ("where = »'n > 1'\n", format!("{INIT}[matrix]\nn = [1]\n"), "no row"),
    ] {
        assert_refused(&format!("{head}{SHADER}{tables}[expect]\ndata.count = 1\n"), words);
    }
}

#[test]
fn a_shader_error_points_into_the_file_that_the_user_wrote() {
    let broken = "@compute @workgroup_size(1) fn main() { let é = »missing; }";
    let expect = "[expect]\nx = 1\n";
    assert_refused(&format!("source = '''\n\n{broken}'''\n{expect}"), "missing");
    assert_refused(
        &format!("source = '''{{% for n in range(9) %}}\n//\n{{% endfor %}}\n{broken}'''\n[matrix]\n{expect}"),
        "missing",
    );
    assert_refused(&format!("source = '''\n// {{{{ »typo }}}}'''\n[matrix]\n{expect}"), "typo");
    assert_refused_in(
        &[("case.toml", &format!("shader = 'a.wgsl'\n{expect}")), ("a.wgsl", &format!("\n{broken}"))],
        "missing",
    );
    let including = format!("source = '''\n{{% include 'a.wgsl' %}}'''\n[matrix]\n{expect}");
    assert_refused_in(&[("case.toml", &including), ("a.wgsl", &format!("\n{broken}"))], "missing");
    assert_refused(&format!("shader = »'absent.wgsl'\n{expect}"), "no file");
}

#[test]
fn truncated_spirv_and_text_in_another_encoding_are_refused() {
    let results = prepare(&[
        ("a.toml", b"shader = 'a.spv'\n[expect]\nx = 1"),
        ("a.spv", &[0x03, 0x02, 0x23, 0x07, 0, 0, 1, 0, 0]),
        ("b.toml", b"\xff\xfea\0=\0"),
    ]);
    assert!(results[0].1.as_ref().unwrap().place.file.ends_with("a.spv"));
    assert!(results[1].1.as_ref().unwrap().message.contains("UTF-8"));
}

#[test]
fn a_bad_row_costs_only_its_own_variant() {
    let case = format!("{SHADER}{INIT}[matrix]\nn = [-1, 1]\n[expect]\ndata.count = 'n'\n");
    let results = prepare(&[("case.toml", case.as_bytes())]);
    let refused: Vec<_> = results.iter().map(|(id, problem)| (id.as_str(), problem.is_some())).collect();
    assert_eq!(refused, [("case/n=-1", true), ("case/n=1", false)]);
}

#[test]
fn no_small_edit_of_a_case_panics() {
    let mut random = fastrand::Rng::with_seed(1);
    let pieces = ["0", "-1", "4294967296", "[", "]", "[]", "{}", "..", ".", "\"", "'i'", "é", "\n", "{{", "nan", ""];
    let shader = include_bytes!("../format/glsl.comp");
    let mut refused = 0;
    for case in [
        include_str!("../format/layouts.toml"),
        include_str!("../format/images.toml"),
        include_str!("../format/target.toml"),
        include_str!("../format/glsl.toml"),
    ] {
        let tables = case.find("\n[").unwrap();
        for _ in 0..150 {
            let mut edited = case.to_owned();
            let at = random.usize(tables..case.len() - 2);
            edited.replace_range(at..at + random.usize(..3), pieces[random.usize(..pieces.len())]);
            let results = prepare(&[("case.toml", edited.as_bytes()), ("glsl.comp", shader)]);
            refused += usize::from(results[0].1.is_some());
        }
    }
    assert!((300..600).contains(&refused), "{refused} of 600 were refused");
}
