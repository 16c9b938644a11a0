//! Generated programs: they are valid, have one right answer, and are what their ids say.

use std::collections::BTreeSet;

use vkassay::case::{Preparer, Variant};
use vkassay::generate::{Cell, Program, Recipe, Sequence};
use vkassay::oracle::{fill_from_one_world, miss_in_one_world, prove, unchecked};
use vkassay::plan::Job;
use vkassay::spirv::sites::{self, SitePattern};

fn job_of(recipe: &Recipe) -> Job {
    Preparer::default().prepare(&Variant::generated(recipe, None)).unwrap_or_else(|it| panic!("{recipe}: {it}")).job
}

fn small_programs(seed: u64) -> impl Iterator<Item = (Recipe, Program)> {
    let programs = Sequence::new(seed).map(|recipe| (Program::new(&recipe), recipe));
    programs.filter(|(program, _)| program.statements() <= 40).map(|(program, recipe)| (recipe, program))
}

/// If this changes, the ids in users' baselines name other programs. Say so in the changelog.
#[test]
fn a_seed_gives_the_same_programs_on_every_machine() {
    let describe = |recipe: Recipe| {
        let program = Program::new(&recipe);
        format!("{recipe} {} {:?}\n{}", program.data_seed, program.lowering(), program.wgsl())
    };
    let text: String = Sequence::new(1).take(300).map(describe).collect();
    assert_eq!(format!("{:016x}", xxhash_rust::xxh3::xxh3_64(text.as_bytes())), "1a9bc1109fc2b447");
}

#[test]
fn an_id_reads_back_and_a_mistake_in_it_is_named() {
    for id in ["fuzz/seed=1/program=2", "fuzz/seed=0/program=0/aim=barrier@switch.loop/without=OpKill@loop&break_if"] {
        assert_eq!(id.parse::<Recipe>().unwrap().to_string(), id);
    }
    for (rest, why) in [
        ("", "a program's id is"),
        ("/program=-1", "a program's id is"),
        ("/program=1/more=2", "a program's id is"),
        ("/program=1/aim=barier", "`barier` is not a kind"),
        ("/program=1/aim=barrier@swap", "`swap` is not a construct"),
        ("/program=1/aim=barrier@if.if.if.if", "at most 3"),
        ("/program=1/without=OpKill@lop", "`lop` is not a context"),
    ] {
        let error = format!("fuzz/seed=1{rest}").parse::<Recipe>().unwrap_err().to_string();
        assert!(error.contains(why), "{rest}: {error}");
    }
}

#[test]
fn aiming_covers_every_statement_in_every_nest() {
    let mut left = BTreeSet::from_iter(Cell::all());
    for recipe in Sequence::new(2).take_while(|recipe| recipe.aim.is_some()) {
        Program::new(&recipe).cells().for_each(|cell| _ = left.remove(cell));
    }
    assert!(left.is_empty(), "{:?}", Vec::from_iter(left.iter().map(Cell::to_string)));
}

#[test]
fn programs_have_from_a_few_dozen_to_over_a_thousand_lines() {
    let lines: BTreeSet<_> = Sequence::new(3).take(1000).map(|it| Program::new(&it).wgsl().lines().count()).collect();
    assert!(lines.first() < Some(&40) && lines.last() > Some(&1000) && lines.last() < Some(&2500), "{lines:?}");
}

/// A run trusts one simulated device. This asks for what Vulkan promises, on all of them.
#[test]
fn every_checked_value_is_the_same_on_every_legal_device() {
    let mut proven = 0;
    for (recipe, program) in small_programs(4).take(80) {
        let (mut job, wgsl) = (job_of(&recipe), program.wgsl());
        let fresh = job.clone();
        assert_eq!(fill_from_one_world(&mut job, None).unwrap(), [""; 0], "{recipe}");
        assert_eq!(miss_in_one_world(&job), None, "{recipe}");
        // The reference cannot see that a vote, or a loop that draws a ticket, gives the same in every order.
        if wgsl.contains("var ticket") || wgsl.contains("aside") && wgsl.contains("subgroup") {
            continue;
        }
        let mut promised =
            Job { checks: fresh.checks.into_iter().filter(|it| it.is_from_reference()).collect(), ..fresh };
        let proof =
            prove(promised.clone(), 1 << 30, Default::default()).unwrap_or_else(|why| panic!("{recipe}: {why}"));
        promised.checks = proof.checks;
        assert_eq!(unchecked(&promised), unchecked(&job), "{recipe}");
        proven += 1;
    }
    assert!(proven > 60, "{proven}");
}

#[test]
fn a_plan_with_another_meaning_misses_the_values() {
    let recipes = small_programs(4).map(|(recipe, _)| recipe);
    let pairs = recipes.map(|it| [job_of(&it), job_of(&it.also_without(["OpSwitch".parse().unwrap()]))]);
    let sizes = |job: &Job| Vec::from_iter(job.plan.buffers.iter().map(|buffer| buffer.bytes.len()));
    let differ_in_code_alone = |[one, other]: &[Job; 2]| {
        sizes(one) == sizes(other) && one.plan.images.is_empty() && one.plan.pipelines != other.plan.pipelines
    };
    let miss = |[mut job, other]: [Job; 2]| {
        fill_from_one_world(&mut job, Some(&other.plan)).unwrap();
        miss_in_one_world(&job)
    };
    // A switch may be in code that never runs.
    assert!(pairs.filter(differ_in_code_alone).take(3).find_map(miss).unwrap().contains(", not "));
}

/// Otherwise a trigger that is found in a reduced case could not be left out of a program.
#[test]
fn the_sites_that_a_program_claims_are_in_its_spirv() {
    let is_as_written = |(key, value): &(&str, &str)| *key != "optimize" && (*key != "discard" || *value == "demote");
    let mut missing = BTreeSet::new();
    for (recipe, program) in small_programs(5).filter(|(_, it)| it.lowering().iter().all(is_as_written)).take(250) {
        let real = sites::of_plan(&job_of(&recipe).plan);
        // naga divides in a function of its own. It drops dead code, and a jump that ends its block is a plain branch.
        let differs = ["OpUDiv", "OpSDiv", "OpUMod", "OpAccessChain", "OpReturnValue", "continue"];
        let claimed = program.sites().iter().filter(|it| !differs.contains(&&*it.operation));
        let claimed = claimed.map(|it| SitePattern { operation: it.operation.clone(), contexts: it.contexts });
        missing.extend(claimed.filter(|it| !it.is_in(&real)).map(|it| format!("{it} in {recipe}")));
    }
    assert!(missing.is_empty(), "{missing:#?}");
}

#[test]
fn leaving_a_site_out_changes_no_other_line() {
    let pattern: SitePattern = "atomic@loop".parse().unwrap();
    for (recipe, program) in small_programs(6).filter(|(_, program)| pattern.is_in(program.sites())).take(30) {
        let recipe = recipe.also_without([pattern.clone()]);
        let (whole, rest) = (program.wgsl(), Program::new(&recipe).wgsl());
        // The declarations of unused memory and built-ins go too.
        let mut lines = whole.lines();
        let mut code = rest.lines().skip_while(|line| !line.is_empty()).filter(|line| !line.starts_with("fn main"));
        assert!(code.all(|line| lines.any(|original| original == line)), "{recipe}");
        assert!(!pattern.is_in(&sites::of_plan(&job_of(&recipe).plan)), "{recipe}");
    }
}

/// The generator avoids these. When the test fails, spirv-opt is fixed, and the generator can stop.
#[test]
fn spirv_opt_still_breaks_a_kill_or_a_continue_in_a_continue_construct() {
    let kills = "for (var inner = 0u; inner < data[0]; inner++) { if data[1] == 1u { discard; } }";
    let continues = "loop {
        atomicOr(&done, 1u);
        loop { switch data[1] % 2u { default: { atomicOr(&done, 1u); continue; } } continuing { break if data[1] == 0u; } }
        continuing { break if data[0] == 0u; }
    }";
    for inner_loop in [kills, continues] {
        let case = format!(
            "source = '''
@group(0) @binding(0) var<storage> data: array<u32, 2>;
@group(0) @binding(1) var<storage, read_write> done: atomic<u32>;
@fragment fn main() {{
    var turn = 0u;
    loop {{
        if turn >= 4u {{ break; }}
        continuing {{
            {inner_loop}
            turn++;
        }}
    }}
    atomicOr(&done, 1u);
}}'''
lowering = {{ discard = 'kill', optimize = ['none', 'performance'] }}
expect.done = 1"
        );
        let scratch = crate::common::Scratch::with("a.toml", case);
        scratch.run(&["a.toml", "--device", "reference"]).exits(1).says("spirv-opt made invalid SPIR-V");
        assert_eq!(scratch.sorted_statuses(), ["a/optimize=none pass", "a/optimize=performance error"]);
        assert_eq!(scratch.record("a/optimize=performance")["blame"], "compiler");
    }
}
