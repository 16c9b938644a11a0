//! Scripts with seeded damage are prepared or refused at a place, without a panic.
//!
//! `VKASSAY_FUZZ=SEED,ROUNDS` runs longer.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use vkassay::case::{Preparer, Problem};
use vkassay::judge::judge;
use vkassay::plan::Readback;

use crate::common::{Scratch, files, outside, variants};

fn ours() -> [String; 3] {
    [include_str!("compute.amber"), include_str!("graphics.amber"), include_str!("both.vkscript")].map(String::from)
}

const NUMBERS: &str = "0 1 2 3 4 5 7 8 16 31 32 33 64 255 256 4096 65535 65536 -1 2147483647 2147483648 4294967295 \
    4294967296 9223372036854775807 18446744073709551615 99999999999999999999999999999999999999999 0x 0xffffffffffffffffff \
    0.5 -0.0 1.0e39 -1.0e999 nan";
const ODDITIES: [&str; 14] = ["\"", "\\", "\\\n", "\r", "\0", "é", "\u{feff}", "(", "%", "[", "[]", "#", "END", "\n"];

/// Whether it is a line of a script, more likely than one of a shader, whose compilers are not under test.
fn is_script(line: &str) -> bool {
    !line.contains([';', '{', '}']) && !line.contains("Op") && !line.trim_start().starts_with('#')
}

fn damage(script: &str, donor: &str, random: &mut Rng) -> String {
    let mut lines: Vec<_> = script.lines().map(str::to_owned).collect();
    let donated: Vec<_> = donor.lines().filter(|line| is_script(line) && !line.is_empty()).collect();
    for _ in 0..random.usize(1..4) {
        let ours: Vec<_> = (0..lines.len()).filter(|&at| is_script(&lines[at]) && !lines[at].is_empty()).collect();
        let (Some(at), Some(&other)) = (random.choice(ours), random.choice(&donated)) else { break };
        let mut words: Vec<_> = lines[at].split(' ').map(str::to_owned).collect();
        let numbers: Vec<_> = (0..words.len()).filter(|&word| words[word].parse::<f64>().is_ok()).collect();
        let word = random.usize(..words.len());
        let foreign = random.choice(other.split(' ').collect::<Vec<_>>()).unwrap().to_owned();
        match (random.u8(..16), random.choice(numbers)) {
            (0..8, Some(number)) => {
                words[number] = random.choice(NUMBERS.split(' ').collect::<Vec<_>>()).unwrap().into()
            }
            (0..3 | 8, _) => words[word] = foreign,
            (3..5 | 9, _) => words.clear(),
            (5..8 | 10, _) => words.push(format!("\n{other}")),
            (11, _) => words.insert(word, foreign),
            (12, _) => words.truncate(word),
            (13, _) => {
                let within = words[word].floor_char_boundary(random.usize(..=words[word].len()));
                words[word].insert_str(within, random.choice(ODDITIES).unwrap());
            }
            (14, _) => lines.truncate(at + 1),
            _ => {
                let to = random.usize(..lines.len());
                words = vec![std::mem::replace(&mut lines[to], words.join(" "))];
            }
        }
        lines[at] = words.join(" ");
    }
    lines.join("\n")
}

/// Prepares it, and judges a readback in which every snapshot is zeros.
fn prepare(scratch: &Scratch, script: &str) -> Result<(), Problem> {
    let file = scratch.write("fuzzed.amber", script).path("fuzzed.amber");
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let job = Preparer::default().prepare(&variants(file)[0])?.job;
        let snapshots = vec![vec![0; 1024]; job.plan.snapshots().count()];
        judge(&job, &Readback { snapshots, ..Readback::default() });
        Ok(())
    }));
    let quoted = &script[..script.floor_char_boundary(20_000)];
    outcome.unwrap_or_else(|_| panic!("panicked on:\n{quoted}"))
}

fn fuzz(scripts: &[String], rounds: usize) {
    let asked = std::env::var("VKASSAY_FUZZ").ok();
    let asked = asked.as_deref().map(|asked| asked.split_once(',').expect("SEED,ROUNDS"));
    let (seed, rounds) = asked.map_or((1, rounds), |(seed, rounds)| (seed.parse().unwrap(), rounds.parse().unwrap()));
    let (scratch, mut random, mut prepared) = (Scratch::new(), Rng::with_seed(seed), 0);
    for _ in 0..rounds {
        let original = random.choice(scripts).unwrap();
        let donor = if random.bool() { original } else { random.choice(scripts).unwrap() };
        let script = damage(original, donor, &mut random);
        match prepare(&scratch, &script) {
            Ok(()) => prepared += 1,
            Err(problem) => assert!(problem.place.line > 0 && problem.place.column > 0, "{problem}\n{script}"),
        }
    }
    // Otherwise the damage tests only the first check that it meets, or none.
    assert!((rounds / 20..rounds * 19 / 20).contains(&prepared), "{prepared} of {rounds} were prepared");
}

#[test]
fn damage_to_scripts_of_every_command_does_no_harm() {
    for script in &ours() {
        prepare(&Scratch::new(), script).unwrap();
    }
    fuzz(&ours(), 1000);
}

#[test]
#[ignore = "needs VKASSAY_TEST_KHRONOS"]
fn damage_to_khronos_scripts_does_no_harm() {
    let scripts = files(&outside("VKASSAY_TEST_KHRONOS"), ".amber").into_iter().map(std::fs::read_to_string);
    fuzz(&scripts.map(Result::unwrap).filter(|script| script.len() < 12_000).collect::<Vec<_>>(), 300);
}

#[test]
fn what_is_too_large_is_refused() {
    let [compute, graphics, vkscript] = ours();
    let start = compute.split("\nRUN").next().unwrap();
    let nested_structs = (1..60).map(|n| format!("STRUCT s{n}\ns{0} a\ns{0} b\nEND\n", n - 1)).collect::<String>();
    let bindings = (0..2000).map(|binding| format!("ssbo {binding} 4\n")).collect::<String>();
    let scripts = [
        "#!amber\nBUFFER b DATA_TYPE vec4<double> SIZE 4294967295 FILL 1\nEXPECT b IDX 0 EQ 1".to_owned(),
        "#!amber\nBUFFER b DATA_TYPE int8 SIZE 2147483647 SERIES_FROM 0 INC_BY 1\nEXPECT b IDX 0 EQ 1".into(),
        "#!amber\nIMAGE i DATA_TYPE float DIM_3D WIDTH 4194304 HEIGHT 4194304 DEPTH 4194304 FILL 1\nEXPECT i IDX 0 EQ 1".into(),
        format!("#!amber\n{}", (0..999).map(|n| format!("BUFFER b{n} DATA_TYPE vec4<double> SIZE 4000000 FILL 1\n")).collect::<String>()),
        format!("#!amber\nSTRUCT s0\nfloat x\nEND\n{nested_structs}BUFFER b DATA_TYPE s59 SIZE 1 FILL 0"),
        format!("{start}\nREPEAT 4294967295\nRUN first 1 1 1\nEND"),
        format!("{start}\nREPEAT 2147483647\nRUN first 1 1 1\nEXPECT out IDX 0 EQ 1\nEND"),
        format!("{start}\n{}RUN first 1 1 1\n{}", "REPEAT 1000\n".repeat(50_000), "END\n".repeat(50_000)),
        format!("{start}\nRUN first 65535 65535 65535"),
        format!("{graphics}\nRUN pipeline DRAW_GRID POS 0 0 SIZE 4 4 CELLS 2000000000 2000000000"),
        format!("{graphics}\nRUN pipeline DRAW_ARRAY AS POINT_LIST START_IDX 0 COUNT 3 INSTANCE_COUNT 4294967295"),
        format!("{vkscript}\n[require]\nfbsize 4000000000 4000000000"),
        format!("{vkscript}\n{}", "compute 1 1 1\n".repeat(100_000)),
        format!("{vkscript}\n{bindings}{}", "compute 1 1 1\n".repeat(5000)),
    ];
    let scratch = Scratch::new();
    for script in scripts {
        let end = &script[script.floor_char_boundary(script.len().saturating_sub(120))..];
        let problem = prepare(&scratch, &script).err().unwrap_or_else(|| panic!("accepted: …{end}"));
        assert!(problem.message.contains("limit") || problem.message.contains("repeat `REPEAT`"), "{problem}");
    }
}
