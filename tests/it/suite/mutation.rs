//! The mutation harness tells a case that sees a fault from one that does not.

use std::path::Path;

use crate::common::{Finish, Scratch};

const TICKETS: &str = "about = 'Every invocation draws a different ticket.'
source = '''
@group(0) @binding(0) var<storage, read_write> next: atomic<u32>;
@group(0) @binding(1) var<storage, read_write> drawn: array<u32, 32>;
@compute @workgroup_size(32) fn main(@builtin(local_invocation_index) lane: u32) {
    drawn[lane] = atomicAdd(&next, 1u);
}'''

[expect]
";

/// The exit code and the table, for the case above with these expectations.
fn hunt(expect: &str, faults: &[&str]) -> (Option<i32>, String) {
    let harness = Path::new(env!("CARGO_BIN_EXE_vkassay")).with_file_name("examples/mutation");
    assert!(harness.is_file(), "a whole `cargo test` builds the harness, as does `cargo build --example mutation`");
    let scratch = Scratch::new();
    let mut command = scratch.write("tickets.toml", format!("{TICKETS}{expect}")).program(harness.to_str().unwrap());
    let finished = command.arg("tickets.toml").args(faults.iter().flat_map(|fault| ["--fault", fault])).finish();
    (finished.code, finished.stdout)
}

#[test]
fn a_case_that_checks_every_value_kills_the_faults_of_its_atomic() {
    let faults = ["atomic_returns_new", "atomic_split@compute+storage", "atomic_doubled", "atomic_add_subtracts"];
    let (code, table) = hunt("next = 32\ndrawn = { permutation = 'i' }", &faults);
    assert!(faults.iter().all(|fault| table.contains(&format!("| `{fault}` | `tickets` | 1 |"))), "{table}");
    assert_eq!(code, Some(0));
}

#[test]
fn a_fault_survives_a_case_too_weak_to_see_it() {
    let (code, table) = hunt("next = 32", &["atomic_returns_new", "atomic_doubled"]);
    assert!(table.contains("| `atomic_returns_new` | **survived** | 1 |"), "{table}");
    assert!(table.contains("| `atomic_doubled` | `tickets` | 1 |"), "{table}");
    assert_eq!(code, Some(1));
}

#[test]
fn a_fault_stays_within_its_context() {
    let (code, table) = hunt("next = 32", &["atomic_doubled@loop"]);
    assert!(table.contains("**survived**: no passing variant has a site | 0 |"), "{table}");
    assert_eq!(code, Some(1));
}

#[test]
fn a_case_that_fails_by_itself_kills_nothing() {
    let (code, table) = hunt("next = 33", &["atomic_doubled"]);
    assert!(table.contains("1 faults: 0 killed"), "{table}");
    assert_eq!(code, Some(1));
}
