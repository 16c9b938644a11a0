//! The threads and conditions of a litmus test, as data.

use std::fmt;

use crate::shader::Order;

pub(super) const LOCATIONS: [&str; 4] = ["x", "y", "z", "w"];

/// Registers sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Name {
    Register(u8),
    Location(usize),
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Register(number) => write!(f, "r{number}"),
            Self::Location(index) => f.write_str(LOCATIONS[index]),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Is(Name, u32),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

impl Condition {
    pub fn holds(&self, value: &dyn Fn(Name) -> Option<u32>) -> bool {
        match self {
            Self::Is(name, wanted) => value(*name) == Some(*wanted),
            Self::Not(inner) => !inner.holds(value),
            Self::All(parts) => parts.iter().all(|part| part.holds(value)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(value)),
        }
    }

    pub fn names(&self) -> Vec<Name> {
        match self {
            Self::Is(name, _) => vec![*name],
            Self::Not(inner) => inner.names(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::names).collect(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Load,
    Store(u32),
    Exchange(u32),
    Add(u32),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Access {
    pub operation: Operation,
    pub location: usize,
    pub register: Option<Name>,
    /// `None` is a relaxed atomic.
    pub order: Option<Order>,
    /// Of the thread's own registers. A register whose access does not run is 0.
    pub guard: Option<Condition>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Access(Access),
    Fence(Order),
    Barrier,
}

impl Statement {
    pub fn access(&self) -> Option<&Access> {
        match self {
            Self::Access(access) => Some(access),
            Self::Fence(_) | Self::Barrier => None,
        }
    }

    /// The function whose call stands for what WGSL cannot say of it.
    pub fn mark(&self) -> Option<String> {
        match self {
            Self::Access(access) => access.order.map(|order| order.word().into()),
            Self::Fence(order) => Some(order.fence()),
            Self::Barrier => None,
        }
    }
}

/// A test, or its twin.
#[derive(Clone, Debug, PartialEq)]
pub struct Threads(pub Vec<Vec<Statement>>);

impl Threads {
    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.0.iter().flatten()
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.statements().filter_map(Statement::access)
    }

    /// With repeats.
    pub fn names(&self) -> impl Iterator<Item = Name> {
        self.accesses().flat_map(|access| [Name::Location(access.location)].into_iter().chain(access.register))
    }

    pub fn has_barrier(&self) -> bool {
        self.statements().any(|statement| *statement == Statement::Barrier)
    }

    pub fn has_marks(&self) -> bool {
        self.statements().any(|statement| statement.mark().is_some())
    }

    /// Plain accesses become relaxed atomics too, since a data race has no defined outcome.
    pub fn relaxed(&self) -> Self {
        let relax = |access: &Access| Statement::Access(Access { order: None, ..access.clone() });
        Self(self.0.iter().map(|thread| thread.iter().filter_map(Statement::access).map(relax).collect()).collect())
    }
}
