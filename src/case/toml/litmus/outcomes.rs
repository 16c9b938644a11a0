//! Lays out the histogram: a digit for each register and location, and what each bin means.

use std::collections::{BTreeMap, BTreeSet};

use super::Test;
use super::syntax::{Condition, Name, Operation, Threads};
use crate::plan::Observed;

pub(super) const MAX_BINS: usize = 1 << 16;
/// Of one register or location. The tally nests a `select` for each, and the WGSL compiler limits the depth.
pub(super) const MAX_VALUES: usize = 64;

type Values = BTreeMap<Name, BTreeSet<u32>>;

pub(super) struct Outcomes {
    /// Those of the test and of the twin, in the order of `observed`.
    pub names: Vec<Name>,
    pub observed: Vec<Observed>,
    /// For each bin, whether the test's stores can give its values, and if so, whether it is the forbidden outcome.
    pub of_test: Vec<Option<bool>>,
    /// Likewise for the twin and its weak outcome.
    pub of_twin: Vec<Option<bool>>,
}

impl Outcomes {
    /// `None` past [`MAX_BINS`].
    pub fn of(test: &Test) -> Option<Self> {
        let (ours, twins) = (written(&test.threads), written(&test.twin));
        let names = Vec::from_iter(ours.keys().chain(twins.keys()).copied().collect::<BTreeSet<_>>());
        let mentioned = test.forbidden.names();
        let observe = |name: &Name| {
            let all: BTreeSet<_> = [&ours, &twins].iter().filter_map(|it| it.get(name)).flatten().copied().collect();
            let unremarkable = match (ours.get(name), name) {
                (None, _) => all.iter().copied().map(Some).chain([None]).collect(),
                (Some(own), Name::Location(_)) if !mentioned.contains(name) => own.iter().copied().map(Some).collect(),
                (Some(_), _) => Vec::new(),
            };
            Observed { name: name.to_string(), values: all.into_iter().collect(), unremarkable }
        };
        let observed: Vec<_> = names.iter().map(observe).collect();
        let bins =
            observed.iter().try_fold(1, |bins, it| Some(bins * (it.values.len() + 1)).filter(|&n| n <= MAX_BINS))?;
        let classify = |written: &Values, condition: &Condition| {
            let class = |bin| {
                let values = Observed::decode(&observed, bin);
                let value = |name| values[names.binary_search(&name).ok()?];
                let is_written = written.iter().all(|(&name, own)| value(name).is_some_and(|it| own.contains(&it)));
                is_written.then(|| condition.holds(&value))
            };
            (0..bins).map(class).collect()
        };
        let (of_test, of_twin) = (classify(&ours, &test.forbidden), classify(&twins, &test.twin_shows));
        Some(Self { names, observed, of_test, of_twin })
    }
}

/// The values that each register and location can end with, in any order of the writes.
fn written(threads: &Threads) -> Values {
    let held = |location, from_start: bool| {
        let operations = || threads.accesses().filter(|it| it.location == location).map(|it| it.operation);
        let mut values: BTreeSet<_> = operations().filter_map(stored).chain(from_start.then_some(0)).collect();
        for operation in operations() {
            if let Operation::Add(addend) = operation {
                values.extend(values.clone().iter().map(|value| value + addend));
            }
        }
        values
    };
    let mut values = Values::new();
    for access in threads.accesses() {
        let overwrites = threads
            .accesses()
            .any(|it| it.location == access.location && it.guard.is_none() && stored(it.operation).is_some());
        values.insert(Name::Location(access.location), held(access.location, !overwrites));
        values.extend(access.register.map(|register| (register, held(access.location, true))));
    }
    values
}

fn stored(operation: Operation) -> Option<u32> {
    match operation {
        Operation::Store(value) | Operation::Exchange(value) => Some(value),
        Operation::Load | Operation::Add(_) => None,
    }
}
