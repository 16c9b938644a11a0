//! What is known at one point of a program while it is built.
//!
//! SPIR-V promises reconvergence only at a merge block that all invocations leave through. So whether a construct is
//! uniform is decided before its body is built, and a divergent jump may only leave a construct that is not.

use std::rc::Rc;

use crate::generate::kind::{Construct, Kind};
use crate::generate::types::Type;

#[derive(Clone)]
pub struct Variable {
    /// As an expression.
    pub name: Rc<str>,
    pub ty: Type,
    pub storage: Storage,
    /// The same in every invocation of the workgroup or draw. Only uniform control flow may change it.
    pub is_uniform: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Local,
    Private,
    /// Behind a pointer parameter.
    Borrowed,
    /// A parameter, or a loop's counter.
    ReadOnly,
    /// A `let` at the start of a block.
    Let,
}

/// A construct that a jump can leave.
#[derive(Clone, Copy)]
pub struct Target {
    pub is_uniform: bool,
    /// How many of the scope's variables outlive the jump.
    pub outer_variables: usize,
}

#[derive(Clone)]
pub struct Scope {
    pub variables: Vec<Variable>,
    /// Through all callers, the outermost first.
    pub nest: Vec<Construct>,
    pub is_uniform: bool,
    /// For an expression that must be uniform. `variables` then has no others.
    pub reads_only_uniform: bool,
    /// How often one invocation gets here at most.
    pub repeats: u32,
    pub on_break: Option<Target>,
    pub on_continue: Option<Target>,
    pub on_return: Option<Target>,
    /// The lines that end the function.
    pub exit: Rc<[String]>,
}

impl Scope {
    pub fn inside(&self, construct: Construct, is_uniform: bool) -> Self {
        let mut inner = Self { is_uniform, ..self.clone() };
        let here = Some(Target { is_uniform, outer_variables: self.variables.len() });
        inner.nest.push(construct);
        match construct {
            Construct::If => {}
            Construct::Switch => inner.on_break = here,
            Construct::Loop => (inner.on_break, inner.on_continue) = (here, here),
            Construct::Continuing => (inner.on_break, inner.on_continue, inner.on_return) = (None, None, None),
            Construct::Call => {
                inner.variables.retain(|variable| variable.storage == Storage::Private);
                let on_return = Some(Target { is_uniform, outer_variables: inner.variables.len() });
                (inner.on_break, inner.on_continue, inner.on_return) = (None, None, on_return);
            }
        }
        inner
    }

    /// `None` if that jump is not allowed here, or if `kind` is no jump.
    pub fn target(&self, kind: Kind) -> Option<Target> {
        let target = match kind {
            Kind::Break => self.on_break,
            Kind::Continue => self.on_continue,
            Kind::Return => self.on_return,
            _ => None,
        };
        target.filter(|target| self.is_uniform || !target.is_uniform)
    }

    pub fn those(&self, test: impl Fn(&Variable) -> bool) -> Vec<&Variable> {
        self.variables.iter().filter(|variable| test(variable)).collect()
    }

    /// Those that any value may be assigned to.
    pub fn assignable(&self) -> Vec<&Variable> {
        self.those(|variable| !matches!(variable.storage, Storage::ReadOnly | Storage::Let) && !variable.is_uniform)
    }
}
