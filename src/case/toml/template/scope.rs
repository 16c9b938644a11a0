//! The names that one variant's templates and expressions see, and their evaluation.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use indexmap::IndexMap;
use minijinja::value::{Enumerator, Object};
use minijinja::{Environment, ErrorKind, Expression, Value as Jinja};

use super::jinja::{self, Form, Guarded};
use crate::case::problem::suggestion;
use crate::case::toml::syntax::{Node, Value};
use crate::case::{Problem, limits};
use crate::shader::Cache;

/// The names that say which element a rule is being evaluated for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Index {
    I,
    X,
    Y,
    Sample,
    J,
    Z,
    Level,
}

const INDEX_NAMES: [&str; 7] = ["i", "x", "y", "s", "j", "z", "level"];
const MAX_OVERRUNS: usize = 4;
const UNBOUND: usize = usize::MAX;

#[derive(Debug)]
struct Names {
    values: IndexMap<String, Jinja>,
    /// Changed in place, since a rule is evaluated once for each of millions of elements.
    indices: [AtomicUsize; INDEX_NAMES.len()],
}

impl Names {
    fn new(values: IndexMap<String, Jinja>) -> Arc<Self> {
        Arc::new(Self { values, indices: [const { AtomicUsize::new(UNBOUND) }; _] })
    }
}

impl Object for Names {
    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        let name = key.as_str()?;
        let index = INDEX_NAMES.iter().position(|index| *index == name).map(|index| self.indices[index].load(Relaxed));
        match index {
            None | Some(UNBOUND) => self.values.get(name).cloned(),
            Some(index) => Some(Jinja::from(index as i64)),
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.values.keys().map(|key| Jinja::from(key.as_str())).collect())
    }
}

struct Compiled {
    expression: Expression<'static, 'static>,
    names: HashSet<String>,
}

/// Compiles an expression once, however many variants and elements evaluate it.
fn compile(node: &Node, text: &str) -> Result<Rc<Compiled>, Problem> {
    /// About how much memory a compiled expression takes.
    const BYTES_PER_LETTER: usize = 32;
    thread_local! {
        static COMPILED: Cache<String, Rc<Compiled>> = Cache::default();
    }
    COMPILED.with(|compiled| {
        compiled.get_or_make(text, |text| {
            let expression = jinja::COMMON
                .compile_expression_owned(guarded(node, text, Form::Expression)?.text)
                .map_err(|error| node.error(jinja::describe(&error)))?;
            let names = expression.undeclared_variables(false);
            Ok((Rc::new(Compiled { names, expression }), text.len() * BYTES_PER_LETTER))
        })
    })
}

/// What the scopes of one case share.
pub struct Expressions<'e> {
    environment: &'e Environment<'static>,
    /// The evaluations that ran into a limit.
    overruns: RefCell<Vec<Problem>>,
}

impl<'e> Expressions<'e> {
    pub fn new(environment: &'e Environment<'static>) -> Self {
        Self { environment, overruns: RefCell::default() }
    }

    /// For a loop over the rows of a matrix. Reaching a limit takes long, and there may be 250,000 rows.
    pub fn refuse_overruns(&self) -> Result<(), Problem> {
        self.overruns.borrow().get(MAX_OVERRUNS).cloned().map_or(Ok(()), Err)
    }
}

/// `source` is the text that was evaluated, as the user wrote it.
pub(super) fn describe(error: &minijinja::Error, source: &str, form: Form) -> String {
    let culprit = error.template_source().zip(error.range()).and_then(|(compiled, range)| {
        match Guarded::new(source, form).ok().filter(|guarded| guarded.text.trim_end() == compiled.trim_end()) {
            Some(guarded) => source.get(guarded.source_span(range)),
            None => compiled.get(range),
        }
    });
    match culprit {
        Some(culprit) if error.kind() == ErrorKind::UndefinedError && error.detail().is_none() => {
            format!("undefined value in `{}`", culprit.trim())
        }
        _ => jinja::describe(error),
    }
}

pub(super) fn guarded(node: &Node, text: &str, form: Form) -> Result<Guarded, Problem> {
    Guarded::new(text, form).map_err(|deep| Problem::new(node.place_in_string(deep.0.clone()), deep.to_string()))
}

pub struct Scope<'e> {
    expressions: &'e Expressions<'e>,
    /// Whether strings are templates, which they are with a `[matrix]`.
    pub templated: bool,
    names: Arc<Names>,
    /// How many values its definitions and filled-in strings have.
    built: Cell<usize>,
    /// By the template's name.
    rendered: Rc<RefCell<HashMap<String, String>>>,
}

/// A scope before any use, for the next variant of the same row.
pub struct SavedScope(IndexMap<String, Jinja>, usize, Rc<RefCell<HashMap<String, String>>>);

impl<'e> Scope<'e> {
    pub fn new(expressions: &'e Expressions<'_>, templated: bool, values: IndexMap<String, Jinja>) -> Self {
        Self { expressions, templated, names: Names::new(values), built: Cell::new(0), rendered: Rc::default() }
    }

    pub fn save(&self) -> SavedScope {
        SavedScope(self.names.values.clone(), self.built.get(), self.rendered.clone())
    }

    pub fn restore(
        expressions: &'e Expressions<'_>,
        templated: bool,
        SavedScope(values, built, rendered): &SavedScope,
    ) -> Self {
        Self {
            built: Cell::new(*built),
            rendered: rendered.clone(),
            ..Self::new(expressions, templated, values.clone())
        }
    }

    /// For a shader, which sees no index.
    pub fn render_file(&self, name: &str) -> Result<String, minijinja::Error> {
        if let Some(text) = self.rendered.borrow().get(name) {
            return Ok(text.clone());
        }
        let text = self.expressions.environment.get_template(name)?.render(self.context())?;
        self.rendered.borrow_mut().insert(name.into(), text.clone());
        Ok(text)
    }

    pub fn context(&self) -> Jinja {
        Jinja::from_dyn_object(self.names.clone())
    }

    /// Each axis and definition.
    pub fn values(&self) -> impl Iterator<Item = (&str, &Jinja)> {
        self.names.values.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// Adds a name. A string is an expression, which may also give a string.
    pub fn define(&mut self, name: &str, node: &Node) -> Result<(), Problem> {
        let node = self.render(node)?;
        let value = match node.as_str() {
            Some(text) => self.evaluate_text(&node, text)?,
            None => jinja::from_node(&node),
        };
        self.count(&node, jinja::measure(&value).map_err(|error| node.error(jinja::describe(&error)))?)?;
        let mut values = match Arc::get_mut(&mut self.names) {
            Some(names) => std::mem::take(&mut names.values),
            None => self.names.values.clone(),
        };
        let is_taken = values.insert(name.into(), value).is_some();
        self.names = Names::new(values);
        if is_taken { Err(node.error(format!("`{name}` is already an axis of the matrix"))) } else { Ok(()) }
    }

    /// Each value is bounded by itself, but a short file can ask for many.
    fn count(&self, node: &Node, values: usize) -> Result<(), Problem> {
        self.built.set(self.built.get() + values);
        if values > limits::MAX_VALUES {
            Err(node.error(format!("this is past the limit of {} values", limits::MAX_VALUES)))
        } else if self.built.get() > limits::MAX_VALUES_PER_VARIANT {
            Err(node
                .error(format!("with this, a variant is past the limit of {} values", limits::MAX_VALUES_PER_VARIANT)))
        } else {
            Ok(())
        }
    }

    /// The rarer indices give way to an axis of the same name. With the others, that is an error.
    fn gives_way(&self, index: Index) -> bool {
        matches!(index, Index::J | Index::Z | Index::Level)
            && self.names.values.contains_key(INDEX_NAMES[index as usize])
    }

    pub fn bind(&self, index: Index, value: Option<usize>) {
        if !self.gives_way(index) {
            self.names.indices[index as usize].store(value.unwrap_or(UNBOUND), Relaxed);
        }
    }

    /// Whether any expression within `node` reads one of these indices.
    pub fn reads(&self, node: &Node, indices: &[Index]) -> bool {
        match &node.value {
            Value::String(text) => compile(node, text).is_ok_and(|compiled| {
                indices
                    .iter()
                    .any(|&index| compiled.names.contains(INDEX_NAMES[index as usize]) && !self.gives_way(index))
            }),
            Value::List(items) => items.iter().any(|item| self.reads(item, indices)),
            Value::Table(entries) => entries.iter().any(|(_, value)| self.reads(value, indices)),
            _ => false,
        }
    }

    /// `node` with every string and key rendered as a template.
    pub fn render(&self, node: &Node) -> Result<Node, Problem> {
        Ok(node.with(match &node.value {
            Value::String(text) if self.templated && text.contains('{') => {
                let environment = self.expressions.environment;
                let rendered = match environment.get_template(&[jinja::STRING, text].concat()) {
                    Ok(template) => template.render(self.context()),
                    // This way tells where the mistake is.
                    Err(_) => environment.render_str(&guarded(node, text, Form::Template)?.text, self.context()),
                };
                let rendered = rendered.map_err(|error| self.failure(node, &error, text, Form::Template))?;
                self.count(node, rendered.len() / jinja::BYTES_PER_VALUE)?;
                Value::String(rendered)
            }
            Value::List(items) => Value::List(items.iter().map(|item| self.render(item)).collect::<Result<_, _>>()?),
            Value::Table(entries) => Value::Table(
                entries
                    .iter()
                    .map(|(key, value)| Ok((self.render(key)?, self.render(value)?)))
                    .collect::<Result<_, Problem>>()?,
            ),
            other => other.clone(),
        }))
    }

    fn failure(&self, node: &Node, error: &minijinja::Error, text: &str, form: Form) -> Problem {
        self.noted(error, node.error(describe(error, text, form)))
    }

    /// `problem` is what became of `error`.
    pub fn noted(&self, error: &minijinja::Error, problem: Problem) -> Problem {
        if error.kind() == ErrorKind::OutOfFuel {
            self.expressions.overruns.borrow_mut().push(problem.clone());
        }
        problem
    }

    fn evaluate_text(&self, node: &Node, text: &str) -> Result<Jinja, Problem> {
        let compiled = compile(node, text)?;
        // Checked on every branch: a misspelt name must not hide behind a condition.
        let is_global = |name: &str| self.expressions.environment.globals().any(|(global, _)| global == name);
        let is_bound = |name: &str| match INDEX_NAMES.iter().position(|index| *index == name) {
            Some(index) if self.names.indices[index].load(Relaxed) != UNBOUND => true,
            _ => self.names.values.contains_key(name),
        };
        if let Some(name) = compiled.names.iter().filter(|name| !is_bound(name) && !is_global(name)).min() {
            let known = self
                .names
                .values
                .keys()
                .map(String::as_str)
                .chain(INDEX_NAMES.into_iter().filter(|name| is_bound(name)));
            return Err(node.error(format!("undefined name `{name}`{}", suggestion(name, known))));
        }
        let is_ambiguous = |&(name, index): &(&str, &AtomicUsize)| {
            index.load(Relaxed) != UNBOUND && compiled.names.contains(name) && self.names.values.contains_key(name)
        };
        if let Some((name, _)) = INDEX_NAMES.into_iter().zip(&self.names.indices).find(is_ambiguous) {
            return Err(
                node.error(format!("`{name}` is both an index here and a name of the case; rename the case's one"))
            );
        }
        compiled.expression.eval(self.context()).map_err(|error| self.failure(node, &error, text, Form::Expression))
    }

    /// The value of `node` if it is an expression; anything else as it is.
    pub fn evaluate(&self, node: &Node) -> Result<Node, Problem> {
        match node.as_str() {
            Some(text) => jinja::to_node(&self.evaluate_text(node, text)?, node),
            None => Ok(node.clone()),
        }
    }

    /// For evaluating one expression many times: its names are checked once.
    pub fn evaluator<'a>(
        &'a self,
        node: &'a Node,
    ) -> Result<impl Fn() -> Result<Node, Problem> + use<'a, 'e>, Problem> {
        let text = node.string()?;
        self.evaluate_text(node, text)?;
        let compiled = compile(node, text)?;
        Ok(move || {
            let value = compiled.expression.eval(self.context());
            jinja::to_node(&value.map_err(|error| self.failure(node, &error, text, Form::Expression))?, node)
        })
    }

    pub fn holds(&self, node: &Node) -> Result<bool, Problem> {
        self.evaluate(&self.render(node)?)?.boolean()
    }

    pub fn integer<T>(&self, node: &Node, range: RangeInclusive<T>) -> Result<T, Problem>
    where
        T: TryFrom<i128> + PartialOrd + std::fmt::Display,
    {
        self.evaluate(node)?.integer(range)
    }

    /// Up to `N` counts, such as a size; those left out are 1.
    pub fn counts<const N: usize>(&self, node: &Node) -> Result<[u32; N], Problem> {
        let node = self.evaluate(node)?;
        let given = node.as_list().unwrap_or(std::slice::from_ref(&node));
        if !(1..=N).contains(&given.len()) {
            return Err(node.unexpected(format!("a list of up to {N} counts")));
        }
        let mut counts = [1; N];
        for (count, given) in counts.iter_mut().zip(given) {
            *count = self.integer(given, 1..=u32::MAX)?;
        }
        Ok(counts)
    }
}
