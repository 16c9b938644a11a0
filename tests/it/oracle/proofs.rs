//! What the reference lets a candidate expect, and what it keeps from a device.

use vkassay::case::{Preparer, Variant};
use vkassay::oracle::{DeviceTraits, Proof, prove};
use vkassay::plan::Rule;
use vkassay::reference::FindingKind;

use crate::common::Scratch;

const COMPUTE: &str = "@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) lane: u32)";

fn proof(entry: &str, body: &str) -> Result<Proof, String> {
    let case = format!(
        "source = '''
@group(0) @binding(0) var<storage, read_write> cell: atomic<u32>;
@group(0) @binding(1) var<storage, read_write> out: array<u32, 64>;
{entry} {{ {body} }}'''
[expect]
cell = 'reference'
out = 'reference'"
    );
    let scratch = Scratch::new();
    let variant = Variant::draft(scratch.write("case.toml", case).path("case.toml"));
    prove(Preparer::default().prepare(&variant).unwrap().job, 1 << 16, DeviceTraits::default())
}

/// How many values of `cell` and of `out` may be expected.
fn known(entry: &str, body: &str) -> [usize; 2] {
    let checks = proof(entry, body).unwrap().checks;
    ["cell", "out"].map(|name| match checks.iter().find(|check| check.view.name == name).map(|check| &check.rule) {
        Some(Rule::Reference { wanted, .. }) => wanted.iter().flatten().count(),
        _ => 0,
    })
}

#[test]
fn nothing_is_expected_that_even_a_rare_order_of_atomics_changes() {
    let rare = "let first = atomicAdd(&cell, 1u); let second = atomicAdd(&cell, 1u);
        if lane == 9 { out[0] = u32(first == 77 && second == 78); }";
    assert_eq!(known(COMPUTE, rare), [1, 63]);
    assert_eq!(known(COMPUTE, "atomicStore(&cell, u32(lane == 9)); out[lane] = 1u;"), [0, 64]);
    assert_eq!(known(COMPUTE, "atomicAdd(&cell, 1u); atomicMax(&cell, 9u); out[lane] = 1u;"), [0, 64]);
    assert!(proof(COMPUTE, "out[atomicAdd(&cell, 1u)] = lane;").is_err());
}

#[test]
fn atomics_that_commute_or_are_ordered_have_values() {
    assert_eq!(known(COMPUTE, "atomicAdd(&cell, lane); storageBarrier(); out[lane] = atomicLoad(&cell);"), [1, 64]);
    assert_eq!(known(COMPUTE, "atomicStore(&cell, 5u); out[lane] = 1u;"), [1, 64]);
}

#[test]
fn nothing_is_expected_that_shading_a_fragment_twice_changes() {
    assert_eq!(known("@fragment fn main()", "atomicAdd(&cell, 1u);")[0], 0);
    assert_eq!(known("@fragment fn main()", "atomicOr(&cell, 1u);")[0], 1);
}

#[test]
fn an_endless_or_divergent_shader_has_no_proof_and_a_race_is_named() {
    assert!(proof(COMPUTE, "loop { out[lane] += 2u; if out[lane] == 1u { break; } }").is_err());
    assert!(proof(COMPUTE, "if lane < 9 { workgroupBarrier(); } out[lane] = 1u;").is_err());
    assert_eq!(proof(COMPUTE, "out[0] = lane;").unwrap().blemishes, [FindingKind::Race]);
}
