//! The kinds of statement, and the nests of constructs that they can stand in.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};

use crate::plan::Stage;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Construct {
    If,
    Switch,
    Loop,
    /// The `continuing` block of a loop.
    Continuing,
    Call,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atomic {
    Add,
    Sub,
    Min,
    Max,
    And,
    Or,
    Xor,
    Exchange,
    CompareExchange,
    Load,
    Store,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Update,
    Swap,
    Construct(Construct),
    Break,
    Continue,
    Return,
    /// A plain load or store of the invocation's own cell.
    Access,
    Atomic(Atomic),
    /// A contended atomic whose result is used.
    Ticket,
    /// A barrier, after which each invocation owns another cell.
    Barrier,
    /// A load of any cell, between two barriers.
    Gather,
    UniformLoad,
    Subgroup,
    /// A subgroup operation whose result is the same whichever invocations take part.
    Vote,
    Derivative,
    Quad,
    Discard,
}

/// Each with its name, and its usual weight.
pub const KINDS: [(Kind, &str, u32); 31] = [
    (Kind::Update, "update", 11),
    (Kind::Swap, "swap", 2),
    (Kind::Construct(Construct::If), "if", 10),
    (Kind::Construct(Construct::Switch), "switch", 8),
    (Kind::Construct(Construct::Loop), "loop", 10),
    (Kind::Construct(Construct::Continuing), "continuing", 4),
    (Kind::Construct(Construct::Call), "call", 7),
    (Kind::Break, "break", 4),
    (Kind::Continue, "continue", 4),
    (Kind::Return, "return", 3),
    (Kind::Access, "access", 8),
    (Kind::Atomic(Atomic::Add), "atomic_add", 3),
    (Kind::Atomic(Atomic::Sub), "atomic_sub", 2),
    (Kind::Atomic(Atomic::Min), "atomic_min", 2),
    (Kind::Atomic(Atomic::Max), "atomic_max", 2),
    (Kind::Atomic(Atomic::And), "atomic_and", 2),
    (Kind::Atomic(Atomic::Or), "atomic_or", 2),
    (Kind::Atomic(Atomic::Xor), "atomic_xor", 2),
    (Kind::Atomic(Atomic::Exchange), "atomic_exchange", 2),
    (Kind::Atomic(Atomic::CompareExchange), "compare_exchange", 3),
    (Kind::Atomic(Atomic::Load), "atomic_load", 2),
    (Kind::Atomic(Atomic::Store), "atomic_store", 2),
    (Kind::Ticket, "ticket", 2),
    (Kind::Barrier, "barrier", 12),
    (Kind::Gather, "gather", 3),
    (Kind::UniformLoad, "uniform_load", 3),
    (Kind::Subgroup, "subgroup", 12),
    (Kind::Vote, "vote", 4),
    (Kind::Derivative, "derivative", 10),
    (Kind::Quad, "quad", 6),
    (Kind::Discard, "discard", 7),
];

impl Kind {
    pub fn name(self) -> &'static str {
        KINDS.iter().find(|(kind, ..)| *kind == self).map_or("", |(_, name, _)| name)
    }

    fn named(name: &str) -> Result<Self> {
        let found = KINDS.iter().find(|(_, known, _)| *known == name);
        found.map(|&(kind, ..)| kind).with_context(|| format!("`{name}` is not a kind of statement"))
    }

    /// `None` if either stage can have it.
    pub fn stage(self) -> Option<Stage> {
        match self {
            Self::Ticket | Self::Barrier | Self::Gather | Self::UniformLoad | Self::Subgroup => Some(Stage::Compute),
            Self::Derivative | Self::Quad | Self::Discard => Some(Stage::Fragment),
            _ => None,
        }
    }

    /// Whether every invocation of the workgroup or draw must run it together.
    pub fn needs_uniform_flow(self) -> bool {
        matches!(
            self,
            Self::Barrier | Self::Gather | Self::UniformLoad | Self::Subgroup | Self::Derivative | Self::Quad
        )
    }
}

/// A kind of statement in its innermost constructs. It is written as `barrier@switch.loop`, the outermost first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cell {
    pub kind: Kind,
    pub nest: Vec<Construct>,
}

impl Cell {
    pub const DEPTH: usize = 3;

    pub fn new(kind: Kind, nest: &[Construct]) -> Self {
        Self { kind, nest: nest[nest.len().saturating_sub(Self::DEPTH)..].into() }
    }

    /// All that a program can aim at.
    pub fn all() -> Vec<Self> {
        let constructs =
            KINDS.iter().filter_map(|(kind, ..)| if let Kind::Construct(it) = kind { Some(*it) } else { None });
        let (mut nests, mut next) = (vec![Vec::new()], 0);
        while nests[next].len() < Self::DEPTH {
            let outer = nests[next].clone();
            nests.extend(constructs.clone().map(|inner| [&outer[..], &[inner]].concat()));
            next += 1;
        }
        let cells = nests.iter().flat_map(|nest| KINDS.iter().map(|&(kind, ..)| Self::new(kind, nest)));
        cells.filter(Self::has_its_target).collect()
    }

    /// No jump leaves a function or a `continuing` block.
    fn has_its_target(&self) -> bool {
        use Construct::*;
        let innermost = |of: &[Construct]| self.nest.iter().rfind(|it| of.contains(it)).copied();
        match self.kind {
            Kind::Break => matches!(innermost(&[Loop, Switch, Continuing, Call]), Some(Loop | Switch)),
            Kind::Continue => innermost(&[Loop, Continuing, Call]) == Some(Loop),
            Kind::Return => innermost(&[Continuing, Call]) == Some(Call),
            _ => true,
        }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nest: Vec<_> = self.nest.iter().map(|&construct| Kind::Construct(construct).name()).collect();
        write!(f, "{}{}{}", self.kind.name(), if nest.is_empty() { "" } else { "@" }, nest.join("."))
    }
}

impl FromStr for Cell {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (kind, nest) = text.split_once('@').unwrap_or((text, ""));
        let construct = |name| match Kind::named(name)? {
            Kind::Construct(construct) => Ok(construct),
            _ => anyhow::bail!("`{name}` is not a construct"),
        };
        let nest: Vec<_> = nest.split_terminator('.').map(construct).collect::<Result<_>>()?;
        ensure!(nest.len() <= Self::DEPTH, "an aim has at most {} constructs", Self::DEPTH);
        Ok(Self { kind: Kind::named(kind)?, nest })
    }
}
