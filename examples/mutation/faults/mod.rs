//! Rewrites of SPIR-V that do what a faulty driver would.
//!
//! A fault is a rewrite, applied at every site that is in the fault's contexts. Its name is
//! `rewrite` or `rewrite@context+context`. This folder needs nothing else from the harness.

mod atomics;
mod barriers;
mod compare_exchange;
mod constants;
mod context;
mod discard;
mod effects;
mod fragment;
mod loops;
mod mutation;
mod subgroups;
mod survey;
mod switches;

use std::collections::HashSet;

use rspirv::spirv::Op;

use context::{Context, Facts};
use mutation::Mutation;

pub struct Rewrite {
    pub name: &'static str,
    /// The instructions that are its sites.
    ops: &'static [Op],
    apply: fn(&mut Mutation),
    /// What every site must satisfy.
    needs: &'static [Context],
    /// The catalogue has one more fault for each of these.
    contexts: &'static [&'static [Context]],
    /// Contexts in which lavapipe cannot show it (none: in any), and why.
    hidden: &'static [(&'static [Context], &'static str)],
}

impl Rewrite {
    const fn new(name: &'static str, ops: &'static [Op], apply: fn(&mut Mutation)) -> Self {
        Self { name, ops, apply, needs: &[], contexts: &[], hidden: &[] }
    }

    const fn needs(self, needs: &'static [Context]) -> Self {
        Self { needs, ..self }
    }

    const fn across(self, contexts: &'static [&'static [Context]]) -> Self {
        Self { contexts, ..self }
    }

    const fn hidden(self, hidden: &'static [(&'static [Context], &'static str)]) -> Self {
        Self { hidden, ..self }
    }
}

fn rewrites() -> impl Iterator<Item = &'static Rewrite> {
    let kinds = [
        atomics::REWRITES,
        compare_exchange::REWRITES,
        barriers::REWRITES,
        discard::REWRITES,
        fragment::REWRITES,
        loops::REWRITES,
        switches::REWRITES,
        effects::REWRITES,
        constants::REWRITES,
        subgroups::REWRITES,
    ];
    kinds.into_iter().flatten()
}

#[derive(Clone)]
pub struct Fault {
    pub rewrite: &'static Rewrite,
    contexts: Vec<Context>,
}

/// Each rewrite everywhere, then in each of its contexts.
pub fn catalogue() -> Vec<Fault> {
    let faults = rewrites().flat_map(|rewrite| {
        let narrowed = rewrite.contexts.concat().into_iter().map(|context| vec![context]);
        [vec![]].into_iter().chain(narrowed).map(move |contexts| Fault { rewrite, contexts })
    });
    faults.collect()
}

/// Faults that need two or three contexts at once, drawn at random. The first context is one that the catalogue has for
/// the rewrite, and the others say where the site stands.
pub fn compound(count: usize, seed: u64) -> Vec<Fault> {
    use Context::*;
    let has_places = |rewrite: &&Rewrite| rewrite.contexts.concat().contains(&Switch);
    let (rewrites, mut random) = (Vec::from_iter(rewrites().filter(has_places)), fastrand::Rng::with_seed(seed));
    let draw = || {
        let rewrite = *random.choice(&rewrites)?;
        let mut contexts = vec![random.choice(rewrite.contexts.concat())?];
        contexts.extend((0..random.u32(1..=2)).filter_map(|_| random.choice(context::CIRCUMSTANCES).copied()));
        let has = |any: &[Context]| rewrite.needs.iter().chain(&contexts).any(|it| any.contains(it));
        let is_fragment = has(&[Fragment, Discards, Demote, Kill, Terminate, NoColour, EarlyTests])
            || rewrite.name.contains("discard");
        let is_impossible = is_fragment && has(&[AfterBarrier]) || has(&[Continuing]) && has(&[OutsideContinuing]);
        let is_repeated = (1..contexts.len())
            .any(|at| contexts[..at].contains(&contexts[at]) || rewrite.needs.contains(&contexts[at]));
        (!is_impossible && !is_repeated).then_some(Fault { rewrite, contexts })
    };
    let mut faults = Vec::from_iter(std::iter::repeat_with(draw).flatten().take(count));
    faults.sort_by_key(|fault| fault.rewrite.name);
    faults
}

impl Fault {
    /// Takes any contexts, also those that the catalogue does not list for the rewrite.
    pub fn named(name: &str) -> Option<Self> {
        let (rewrite, contexts) = name.split_once('@').unwrap_or((name, ""));
        Some(Self {
            rewrite: rewrites().find(|found| found.name == rewrite)?,
            contexts: contexts.split_terminator('+').map(Context::named).collect::<Option<_>>()?,
        })
    }

    pub fn name(&self) -> String {
        let contexts: Vec<_> = self.contexts.iter().map(|context| context.name()).collect();
        if contexts.is_empty() { self.rewrite.name.into() } else { [self.rewrite.name, &contexts.join("+")].join("@") }
    }

    /// Why no valid case can show this fault on lavapipe.
    pub fn unobservable(&self) -> Option<&'static str> {
        let covers = |listed: &[Context]| listed.is_empty() || listed.iter().any(|it| self.contexts.contains(it));
        self.rewrite.hidden.iter().find(|(listed, _)| covers(listed)).map(|&(_, reason)| reason)
    }

    /// The faulty form of a valid module, or `None` if the fault leaves it alone.
    pub fn apply(&self, words: &[u32]) -> Option<Vec<u32>> {
        Mutation::run(words, |op, facts| self.strikes(op, facts), self.rewrite.apply)
    }

    /// False only where [`Self::apply`] would give `None`, and far cheaper.
    pub fn may_apply(&self, census: &Census) -> bool {
        census.0.iter().any(|&(op, facts)| self.strikes(op, facts))
    }

    fn strikes(&self, op: Op, facts: Facts) -> bool {
        self.rewrite.ops.contains(&op) && self.rewrite.needs.iter().chain(&self.contexts).all(|&it| facts.has(it))
    }
}

/// The kinds of site that a module has.
pub struct Census(HashSet<(Op, Facts)>);

impl Census {
    pub fn of(words: &[u32]) -> Self {
        let sites = vkassay::spirv::parse(words).map(|mut module| {
            let editor = vkassay::spirv::edit::Editor::new(&mut module);
            let ops = editor.module.functions.iter().flat_map(|it| &it.blocks).flat_map(|it| &it.instructions);
            ops.map(|it| it.class.opcode).zip(survey::facts(&editor)).collect()
        });
        Self(sites.unwrap_or_default())
    }
}
