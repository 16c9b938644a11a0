//! The shader passes of `reduce`, judged by naga and spirv-val alone.

mod assembly;
mod wgsl;

use vkassay::plan::Stage;
use vkassay::shader::{self, Entry, Lowering, Request, Shader};
use vkassay::triage::reduce::shader::{Language, apply, passes, size, tidy};

const PARTICLES: &str = include_str!("particles.wgsl");

fn parse(language: Language, text: &str) -> Result<Shader, shader::Error> {
    let language = if language == Language::Wgsl { shader::Language::Wgsl } else { shader::Language::Assembly };
    Shader::parse(language, text.as_bytes())
}

fn assembly_of(wgsl: &str) -> Option<String> {
    let entry = Entry::Named("main".into(), Stage::Compute);
    let request = Request { entry, constants: &[], lowering: &Lowering::default(), watch: &[], groups: [1; 3] };
    let compiled = parse(Language::Wgsl, wgsl).ok()?.compile(&request).ok()?;
    Some(shader::disassemble(&compiled.program.words))
}

/// What one pass makes of `text`, an edit at a time.
fn candidates(language: Language, pass: &str, text: &str) -> Vec<String> {
    let pass = passes(language).iter().find(|found| found.name() == pass).unwrap();
    pass.edits(text).iter().map(|edit| apply(text, &[edit])).collect()
}

/// The smallest valid text found that is still `wanted`, and how many candidates that took.
fn reduce(language: Language, text: &str, wanted: impl Fn(&str) -> bool) -> (String, usize) {
    let (mut best, mut tried) = (text.to_owned(), 0);
    loop {
        let before = size(language, &best);
        for pass in passes(language) {
            let mut edits = pass.edits(&best);
            let (mut chunk, mut at) = (edits.len(), 0);
            while chunk > 0 {
                let Some(rest) = edits.get(at..).filter(|rest| !rest.is_empty()) else {
                    (chunk, at) = (chunk.min(edits.len()) / 2, 0);
                    continue;
                };
                let candidate = apply(&best, &rest.iter().take(chunk).collect::<Vec<_>>());
                assert!(size(language, &candidate) < size(language, &best), "{}: {candidate}", pass.name());
                tried += 1;
                if wanted(&candidate) && parse(language, &candidate).is_ok() {
                    edits = pass.edits(&candidate);
                    best = candidate;
                } else {
                    at += chunk;
                }
            }
        }
        if size(language, &best) == before {
            return (tidy(language, &best), tried);
        }
    }
}

#[test]
fn no_text_makes_a_pass_panic_or_grow() {
    let mut random = fastrand::Rng::with_seed(8);
    let odd = [
        "é", "\u{2028}", "<", ">", "{", "}", "(", ")", ";", ",", "\"", "/*", "0x", "1e", "%", "=", "@", "else",
        "OpLabel", "OpPhi",
    ];
    for (language, sample) in [(Language::Wgsl, PARTICLES), (Language::SpirvAssembly, assembly::SAMPLE)] {
        let words: Vec<_> =
            sample.split_inclusive(|c: char| !c.is_alphanumeric() && c != '%').filter(|it| *it != " ").collect();
        for _ in 0..60 {
            let mut words = words.clone();
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..words.len());
                match random.u8(..8) {
                    0 => words.truncate(at + 1),
                    1 | 2 => words[at] = odd[random.usize(..odd.len())],
                    3 | 4 => words[at] = "",
                    _ => words[at] = words[random.usize(..words.len())],
                }
            }
            let text = words.concat();
            tidy(language, &text);
            for pass in passes(language) {
                let edits = pass.edits(&text);
                let some: Vec<_> = edits.iter().filter(|_| random.bool()).collect();
                assert!(
                    some.is_empty() || size(language, &apply(&text, &some)) < size(language, &text),
                    "{}: {text}",
                    pass.name()
                );
            }
        }
    }
}

#[test]
fn nesting_without_end_is_refused() {
    for opener in ["(", "{", "-", "a<", "if a {} else "] {
        let text = format!("fn f() {{ {}{}", if opener == "(" { "_ = " } else { "" }, opener.repeat(20_000));
        assert_eq!(candidates(Language::Wgsl, "statements", &text), [""; 0]);
    }
}

#[test]
fn an_edit_that_overlaps_an_earlier_one_is_left_out() {
    let text = "fn f() { if true { a(); } b(); }";
    let edits = passes(Language::Wgsl).iter().find(|pass| pass.name() == "statements").unwrap().edits(text);
    let [last, outer, inner] = &edits[..] else { panic!("{edits:?}") };
    assert!(outer.overlaps(inner) && !outer.overlaps(last));
    assert_eq!(apply(text, &[inner, outer, last]), "fn f() { if true {  }  }");
}
