//! Finds an outcome that threads reach by taking turns, which every memory model allows.

use std::collections::{BTreeMap, HashSet};

use super::syntax::{Condition, Name, Operation, Statement, Threads};

#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    /// Each thread's next statement.
    at: Vec<usize>,
    values: BTreeMap<Name, u32>,
}

/// The final values of some interleaving that meets `condition`.
pub(super) fn reaching(threads: &Threads, condition: &Condition) -> Option<BTreeMap<Name, u32>> {
    let start = State { at: vec![0; threads.0.len()], values: threads.names().map(|name| (name, 0)).collect() };
    let (mut pending, mut seen) = (vec![start], HashSet::new());
    while let Some(state) = pending.pop() {
        let next: Vec<_> = threads.0.iter().zip(&state.at).map(|(thread, &at)| thread.get(at)).collect();
        if next.iter().all(Option::is_none) && condition.holds(&|name| state.values.get(&name).copied()) {
            return Some(state.values);
        }
        let mut successors = Vec::new();
        if next.iter().all(|statement| *statement == Some(&Statement::Barrier)) {
            successors.push(State { at: state.at.iter().map(|at| at + 1).collect(), ..state.clone() });
        }
        for (thread, statement) in next.iter().enumerate() {
            successors.extend(statement.filter(|it| **it != Statement::Barrier).map(|it| state.after(thread, it)));
        }
        pending.extend(successors.into_iter().filter(|successor| seen.insert(successor.clone())));
    }
    None
}

impl State {
    fn after(&self, thread: usize, statement: &Statement) -> Self {
        let mut next = self.clone();
        next.at[thread] += 1;
        let passes = |guard: &Condition| guard.holds(&|name| self.values.get(&name).copied());
        if let Some(access) = statement.access().filter(|access| access.guard.iter().all(passes)) {
            let location = Name::Location(access.location);
            let old = self.values[&location];
            let new = match access.operation {
                Operation::Load => old,
                Operation::Store(value) | Operation::Exchange(value) => value,
                Operation::Add(value) => old + value,
            };
            next.values.insert(location, new);
            next.values.extend(access.register.map(|register| (register, old)));
        }
        next
    }
}
