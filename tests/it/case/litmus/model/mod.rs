//! The litmus catalogue against the axioms of the Vulkan memory model. No driver runs.

mod axioms;

use std::collections::BTreeSet;

use axioms::{Ending, Event, Write};
use vkassay::case::litmus::{Operation, Statement, Threads};
use vkassay::case::{Preparer, Variant};
use vkassay::plan::Litmus;
use vkassay::shader::Order;

use crate::common::variants;

#[derive(Debug, PartialEq)]
enum Flaw {
    Race,
    /// A correct device could fail the test with this outcome.
    Allowed(String),
    /// No correct device could show the twin's outcome.
    SilentTwin,
}

fn events(threads: &Threads) -> Vec<Event<'_>> {
    let numbered = threads.0.iter().enumerate().flat_map(|(thread, all)| all.iter().map(move |one| (thread, one)));
    let ordered = |thread, order| Event {
        thread,
        plain: order == Some(Order::Plain),
        acquire: matches!(order, Some(Order::Acquire | Order::AcquireRelease)),
        release: matches!(order, Some(Order::Release | Order::AcquireRelease)),
        ..Event::default()
    };
    let events = numbered.map(|(thread, statement)| match statement {
        Statement::Fence(order) => ordered(thread, Some(*order)),
        Statement::Barrier => Event { control_barrier: true, ..ordered(thread, Some(Order::AcquireRelease)) },
        Statement::Access(access) => Event {
            location: Some(access.location),
            reads: !matches!(access.operation, Operation::Store(_)),
            register: access.register,
            write: match access.operation {
                Operation::Load => None,
                Operation::Store(value) | Operation::Exchange(value) => Some(Write::Value(value)),
                Operation::Add(amount) => Some(Write::Add(amount)),
            },
            guard: access.guard.as_ref(),
            ..ordered(thread, access.order)
        },
    });
    events.collect()
}

/// The bin of the histogram that counts `ending`. A device is judged by bins, so they are what is checked.
fn bin(litmus: &Litmus, ending: &Ending) -> usize {
    litmus.observed.iter().rev().fold(0, |bin, observed| {
        let value = ending.value(|name| name.to_string() == observed.name);
        let digit = observed.values.iter().position(|&known| known == value).unwrap_or(observed.values.len());
        bin * (observed.values.len() + 1) + digit
    })
}

fn flaw(litmus: &Litmus, test: &[Event], twin: &[Event]) -> Option<Flaw> {
    let (of_test, of_twin) = (axioms::endings(test), axioms::endings(twin));
    assert!(!of_test.is_empty(), "without an execution, everything is forbidden");
    if of_test.iter().chain(&of_twin).any(|ending| ending.has_race) {
        return Some(Flaw::Race);
    }
    let failing = of_test.iter().map(|ending| bin(litmus, ending)).find(|&bin| litmus.forbidden[bin]);
    let is_silent = !of_twin.iter().any(|ending| litmus.weak[bin(litmus, ending)]);
    failing.map(|bin| Flaw::Allowed(litmus.outcome(bin))).or(is_silent.then_some(Flaw::SilentTwin))
}

fn prepare(variant: &Variant) -> (Litmus, [Threads; 2]) {
    let prepared = Preparer::default().prepare(variant).unwrap_or_else(|problem| panic!("{}: {problem}", variant.id));
    (prepared.job.litmus.unwrap(), prepared.threads.unwrap())
}

/// `more` is further lines of the `[litmus]` table.
fn flaw_of(threads: &[&str], forbidden: &str, more: &str) -> Option<Flaw> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("claim.toml");
    let head = "[litmus]\nmemory = 'storage'\nscope = 'within'\nbecause = 'It is claimed.'";
    std::fs::write(&file, format!("{head}\nthreads = {threads:?}\nforbidden = {forbidden:?}\n{more}")).unwrap();
    let (litmus, [test, twin]) = prepare(&variants(file.to_str().unwrap())[0]);
    flaw(&litmus, &events(&test), &events(&twin))
}

#[test]
fn each_built_in_test_forbids_only_what_the_model_does_and_needs_all_its_ordering() {
    let mut families = BTreeSet::new();
    let catalogue = variants("litmus");
    for variant in &catalogue {
        let (litmus, [test, twin]) = prepare(variant);
        let (test, twin) = (events(&test), events(&twin));
        assert_eq!(flaw(&litmus, &test, &twin), None, "{}", variant.id);
        // Spare ordering would hide a driver that drops the rest.
        for at in (0..test.len()).filter(|&at| test[at].acquire || test[at].release) {
            let mut weaker = test.clone();
            (weaker[at].acquire, weaker[at].release) = (false, false);
            assert!(flaw(&litmus, &weaker, &twin).is_some(), "{}: statement {at} orders nothing", variant.id);
        }
        families.insert(&variant.case.id);
    }
    assert!(catalogue.len() >= 100 && families.len() >= 7, "{} variants of {families:?}", catalogue.len());
}

#[track_caller]
fn assert_allowed(threads: &[&str], outcome: &str) {
    let flaw = flaw_of(threads, outcome, "");
    assert!(matches!(flaw, Some(Flaw::Allowed(_))), "{flaw:?}");
}

#[test]
fn no_ordering_gives_sequential_consistency() {
    let buffered =
        flaw_of(&["release x = 1; r0 = acquire y", "release y = 1; r1 = acquire x"], "r0 == 0 and r1 == 0", "");
    assert_eq!(buffered, Some(Flaw::Allowed("r0=0 r1=0".into())));
    assert_allowed(&["x = 1; fence acq_rel; r0 = y", "y = 1; fence acq_rel; r1 = x"], "r0 == 0 and r1 == 0");
    assert_allowed(&["x = 1; fence acq_rel; y = 1", "y = 2; fence acq_rel; r0 = x"], "y == 2 and r0 == 0");
    assert_allowed(&["x = 2; fence acq_rel; y = 1", "y = 2; fence acq_rel; x = 1"], "x == 2 and y == 2");
    let independent_reads = ["release x = 1", "release y = 1", "r0 = acquire x; r1 = y", "r2 = acquire y; r3 = x"];
    assert_allowed(&independent_reads, "r0 == 1 and r1 == 0 and r2 == 1 and r3 == 0");
}

#[test]
fn a_message_needs_a_release_and_an_acquire_each_in_its_place() {
    for threads in [
        ["x = 1; release y = 1", "r0 = y; r1 = x"],
        ["x = 1; y = 1", "r0 = acquire y; r1 = x"],
        ["x = 1; fence acquire; y = 1", "r0 = y; fence release; r1 = x"],
        ["fence release; x = 1; y = 1", "r0 = acquire y; r1 = x"],
        ["x = 1; release y = 1", "fence acquire; r0 = y; r1 = x"],
        ["x = 1; release z = 1; y = 1", "r0 = acquire y; r1 = x"],
        ["barrier; x = 1; y = 1", "barrier; r0 = y; r1 = x"],
    ] {
        assert_allowed(&threads, "r0 == 1 and r1 == 0");
    }
}

#[test]
fn a_store_ends_a_release_sequence_even_in_the_releasing_thread() {
    let claim = "r0 == 2 and r1 == 0";
    assert_allowed(&["x = 1; release y = 1; y = 2", "r0 = acquire y; r1 = x"], claim);
    assert_eq!(flaw_of(&["x = 1; release y = 1; exchange(y, 2)", "r0 = acquire y; r1 = x"], claim, ""), None);
}

#[test]
fn an_unguarded_load_of_plain_data_races() {
    let threads = ["plain x = 1; release y = 1", "r0 = acquire y; r1 = plain x"];
    assert_eq!(flaw_of(&threads, "r0 == 1 and r1 == 0", ""), Some(Flaw::Race));
}

#[test]
fn a_twin_that_keeps_the_ordering_can_never_fire() {
    let twin = "twin = ['x = 1; fence release; y = 1', 'r0 = acquire y; r1 = x']";
    let flaw = flaw_of(&["x = 1; release y = 1", "r0 = acquire y; r1 = x"], "r0 == 1 and r1 == 0", twin);
    assert_eq!(flaw, Some(Flaw::SilentTwin));
}
