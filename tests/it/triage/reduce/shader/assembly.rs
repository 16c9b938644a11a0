//! What each pass proposes for SPIR-V assembly.

use super::Language::SpirvAssembly;
use super::{PARTICLES, assembly_of, candidates, parse, reduce, tidy};

pub const SAMPLE: &str = include_str!("sample.spvasm");

/// Every candidate is valid, and one has all of `with` and none of `without`.
#[track_caller]
fn assert_proposes(pass: &str, with: &[&str], without: &[&str]) {
    let all = candidates(SpirvAssembly, pass, SAMPLE);
    for candidate in &all {
        parse(SpirvAssembly, candidate).expect(candidate);
    }
    let fits = |text: &String| with.iter().all(|it| text.contains(it)) && !without.iter().any(|it| text.contains(it));
    assert!(all.iter().any(fits), "{}", all.join("\n"));
}

#[test]
fn what_nothing_needs_is_removed() {
    assert_proposes("unused code", &["%doubled", "%next ="], &["%spare"]);
    assert_proposes("function bodies", &["OpReturnValue %uint_null"], &["%doubled"]);
    assert_proposes("stores and calls", &[], &["OpStore"]);
    assert_proposes("declarations", &[], &["Int64"]);
    assert_proposes("declarations", &[], &["RelaxedPrecision"]);
    assert_proposes("workgroup size", &["LocalSize 4 1 1"], &[]);
}

#[test]
fn a_folded_branch_takes_its_blocks_out_of_each_phi() {
    assert_proposes("branches", &["%chosen = OpPhi %uint %nine %body\n"], &["OpSwitch", "%case"]);
    assert_proposes("branches", &["%i = OpPhi %uint %one %start %uint_null %latch"], &["%body"]);
}

#[test]
fn a_loop_keeps_its_exit() {
    assert!(candidates(SpirvAssembly, "branches", SAMPLE).iter().all(|it| !it.contains("OpBranch %body")));
    let changed = ["zeros", "operands"].into_iter().flat_map(|pass| candidates(SpirvAssembly, pass, SAMPLE));
    assert!(changed.into_iter().all(|it| it.contains("%next = OpIAdd %uint %i %one")));
}

#[test]
fn a_loop_becomes_a_selection_that_runs_its_body() {
    assert_proposes("loops", &["OpSelectionMerge %end", "OpStore"], &["OpLoopMerge", "%latch"]);
}

#[test]
fn a_result_becomes_a_zero_or_an_operand() {
    assert_proposes("zeros", &["OpStore %out %uint_null"], &["%sum"]);
    assert_proposes("operands", &["OpStore %out %chosen"], &["%sum"]);
}

#[test]
fn a_function_of_one_block_and_one_call_is_inlined() {
    assert_proposes("inline functions", &["%doubled = OpIAdd %uint %i %i", "%doubled %case"], &["%twice "]);
}

#[test]
fn tidying_keeps_the_version_and_the_names() {
    let tidied = tidy(SpirvAssembly, &SAMPLE.replace("OpReturn\n", "OpReturn ; the end\n"));
    assert!(tidied.starts_with("; Version: 1.3\n") && !tidied.contains("the end"), "{tidied}");
    assert!(
        tidied.contains("\n        %sum = OpIAdd %uint %chosen %i\n") && tidied.contains("\"twice ; of x\""),
        "{tidied}"
    );
}

#[test]
fn an_instruction_in_a_loop_ends_in_one_block() {
    let (result, _) = reduce(SpirvAssembly, SAMPLE, |text| text.contains("OpStore"));
    assert_eq!(result.matches("OpLabel").count(), 1, "{result}");
}

#[test]
fn an_instruction_deep_in_a_module_ends_in_a_few_lines() {
    let is_all_called =
        |text: &str| text.matches("OpFunctionEnd").count() <= text.matches("OpFunctionCall").count() + 1;
    let wanted = |text: &str| text.contains("OpAtomicSMax") && is_all_called(text);
    let (result, tried) = reduce(SpirvAssembly, &assembly_of(PARTICLES).unwrap(), wanted);
    assert!(result.lines().count() <= 60 && tried < 600, "{tried} candidates:\n{result}");
}
