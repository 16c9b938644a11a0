//! A program as a tree of statements.
//!
//! Every statement that has a kind stands alone: without it, the program still has one right answer.

use std::collections::BTreeSet;

use super::kind::{Cell, Construct, Kind};
use super::region::Region;
use crate::spirv::sites::{Context, Contexts, INHERITED, Site, Sites};

/// What a statement compiles to, named as in a [`Site`], with the contexts that do not depend on its place.
pub type Operation = (&'static str, Contexts);

pub struct Statement {
    /// `None` for one that others need, such as a declaration.
    pub kind: Option<Kind>,
    /// Those that would tell it from others, without those of the statements in it.
    pub operations: Vec<Operation>,
    pub parts: Vec<Part>,
}

pub enum Part {
    Line(String),
    Block(Construct, Vec<Statement>),
    /// Its lines call the function at this position.
    Calls(usize),
    /// Its lines use this.
    Uses(Region),
}

impl From<String> for Part {
    fn from(line: String) -> Self {
        Self::Line(line)
    }
}

impl From<&str> for Part {
    fn from(line: &str) -> Self {
        Self::Line(line.into())
    }
}

impl Statement {
    pub fn fixed(lines: impl IntoIterator<Item = String>) -> Self {
        Self { kind: None, operations: Vec::new(), parts: lines.into_iter().map(Part::Line).collect() }
    }
}

pub struct Function {
    /// Up to the brace.
    pub header: String,
    pub body: Vec<Statement>,
}

pub struct Tree {
    pub callees: Vec<Function>,
    /// The entry point's statements, without the lines that start and end every program.
    pub main: Vec<Statement>,
    /// Those of the whole shader.
    pub contexts: Contexts,
}

/// Where a statement stands, on one path of calls.
#[derive(Clone)]
pub struct Place {
    nest: Vec<Construct>,
    contexts: Contexts,
}

impl Place {
    fn inside(&self, construct: Construct) -> Self {
        let (nest, outer) = ([&self.nest[..], &[construct]].concat(), self.contexts);
        let in_loop = outer.with(if outer.has(Context::OwnLoop) { Context::NestedLoop } else { Context::OwnLoop });
        let contexts = match construct {
            Construct::If => outer.with(Context::OwnBranch),
            Construct::Switch => outer.with(Context::OwnSwitch),
            Construct::Loop => in_loop,
            Construct::Continuing => in_loop.with(Context::OwnContinuing),
            Construct::Call => (outer & Contexts::from_iter(INHERITED)).with(Context::Callee),
        };
        Self { nest, contexts }
    }
}

/// What the entry point can reach.
#[derive(Default)]
pub struct Census {
    pub cells: BTreeSet<Cell>,
    pub sites: Sites,
    pub regions: BTreeSet<Region>,
    pub callees: BTreeSet<usize>,
    /// As if every call were inlined.
    pub statements: usize,
}

impl Tree {
    pub fn census(&mut self) -> Census {
        let mut census = Census::default();
        self.retain(&mut |statement, place, sites| {
            census.cells.extend(statement.kind.map(|kind| Cell::new(kind, &place.nest)));
            census.sites.extend(sites);
            census.statements += 1;
            for part in &statement.parts {
                match *part {
                    Part::Calls(callee) => drop(census.callees.insert(callee)),
                    Part::Uses(region) => drop(census.regions.insert(region)),
                    Part::Line(_) | Part::Block(..) => {}
                }
            }
            true
        });
        census
    }

    /// Visits each statement once for each path of calls to it, and removes it if `keeps` ever says no.
    pub fn retain(&mut self, keeps: &mut dyn FnMut(&Statement, &Place, Vec<Site>) -> bool) {
        let mut main = std::mem::take(&mut self.main);
        self.retain_in(&mut main, &Place { nest: Vec::new(), contexts: Contexts::default() }, keeps);
        self.main = main;
    }

    fn retain_in(
        &mut self,
        block: &mut Vec<Statement>,
        place: &Place,
        keeps: &mut dyn FnMut(&Statement, &Place, Vec<Site>) -> bool,
    ) {
        block.retain_mut(|statement| {
            let site = |&(operation, own): &Operation| Site {
                operation: operation.into(),
                contexts: own | place.contexts | self.contexts,
            };
            if statement.kind.is_some() && !keeps(statement, place, statement.operations.iter().map(site).collect()) {
                return false;
            }
            for part in &mut statement.parts {
                match part {
                    Part::Block(construct, inner) => self.retain_in(inner, &place.inside(*construct), keeps),
                    &mut Part::Calls(callee) => {
                        let mut body = std::mem::take(&mut self.callees[callee].body);
                        self.retain_in(&mut body, &place.inside(Construct::Call), keeps);
                        self.callees[callee].body = body;
                    }
                    Part::Line(_) | Part::Uses(_) => {}
                }
            }
            true
        });
    }
}

pub fn lines<'t>(block: &'t [Statement], into: &mut Vec<&'t str>) {
    for part in block.iter().flat_map(|statement| &statement.parts) {
        match part {
            Part::Line(line) => into.push(line),
            Part::Block(_, inner) => lines(inner, into),
            Part::Calls(_) | Part::Uses(_) => {}
        }
    }
}
