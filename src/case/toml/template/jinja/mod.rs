//! The minijinja environment of a case, and the conversions between its values and TOML's.

mod compare;
mod constants;
mod guard;
mod size;
mod syntax;

use std::fmt;
use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use minijinja::value::{Enumerator, Object, ValueKind};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, State, UndefinedBehavior, Value as Jinja};

use crate::case::files::{Location, Miss};
use crate::case::toml::syntax::{Node, Value};
use crate::case::{Problem, limits};
use crate::plan::Number;
pub(super) use constants::{Comparison, comparisons};
pub(super) use guard::Guarded;
pub(super) use size::{BYTES_PER_VALUE, measure};
pub(super) use syntax::Form;

/// What all cases have. It is enough for an expression, which cannot read a file.
pub(super) static COMMON: LazyLock<Environment<'static>> = LazyLock::new(common);

/// With this before it, a string is the name of itself as a template, which the environment then keeps compiled.
pub(super) const STRING: &str = "\0";

pub(super) fn environment(case: &Location) -> Environment<'static> {
    let (mut environment, case) = (COMMON.clone(), case.clone());
    environment.set_loader(move |name| {
        if let Some(text) = name.strip_prefix(STRING) {
            return Ok(Guarded::new(text, Form::Template).ok().map(|guarded| guarded.text));
        }
        match case.locate(name) {
            Ok(file) => template(&file).map(Some).map_err(|problem| invalid(problem.to_string())),
            Err(Miss::Absent) => Ok(None),
            Err(miss) => Err(invalid(miss.describe(name))),
        }
    });
    environment
}

fn common() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_fuel(Some(limits::TEMPLATE_FUEL));
    // Debug and release builds must word errors alike.
    environment.set_debug(true);
    environment.set_formatter(|out, state, value| match value.kind() {
        // WGSL, GLSL and expressions all spell these in lower case.
        ValueKind::Bool => Ok(write!(out, "{}", value.is_true())?),
        _ => measure(value).and_then(|_| minijinja::escape_formatter(out, state, value)),
    });
    // It prints every value, and no case has a use for that.
    environment.remove_global("debug");
    environment.add_function(size::GUARD, size::bounded);
    environment.add_filter(size::GUARD, size::bounded);
    environment.add_function(compare::GUARD, compare::chain);
    let spellings = [("eq", "=="), ("equalto", "=="), ("ne", "!="), ("lt", "<"), ("lessthan", "<"), ("le", "<=")];
    let spellings = spellings.into_iter().chain([("gt", ">"), ("greaterthan", ">"), ("ge", ">=")]);
    for (name, operator) in spellings.chain(compare::OPERATORS.map(|operator| (operator, operator))) {
        environment.add_test(name, move |state: &State, a: &Jinja, b: &Jinja| compare::test(state, a, operator, b));
    }

    type Binary = fn(i128, i128) -> Option<i128>;
    let binaries: [(&str, Binary); 5] = [
        ("band", |a, b| Some(a & b)),
        ("bor", |a, b| Some(a | b)),
        ("bxor", |a, b| Some(a ^ b)),
        ("shl", |a, b| a.checked_mul(2_i128.checked_pow(b.try_into().ok()?)?)),
        ("shr", |a, b| a.checked_shr(b.try_into().ok()?)),
    ];
    for (name, operation) in binaries {
        let apply = move |a: &Jinja, b: &Jinja| {
            operation(whole(a)?, whole(b)?)
                .map(integer)
                .ok_or_else(|| invalid(format!("{name}({a}, {b}) is out of range")))
        };
        environment.add_function(name, apply);
        environment.add_filter(name, apply);
    }
    type Wrap = fn(i128) -> i128;
    let wraps: [(&str, Wrap); 4] = [
        ("u32", |a| (a as u32).into()),
        ("i32", |a| (a as i32).into()),
        ("u64", |a| (a as u64).into()),
        ("i64", |a| (a as i64).into()),
    ];
    for (name, wrap) in wraps {
        let apply = move |a: &Jinja| whole(a).map(wrap).map(integer);
        environment.add_function(name, apply);
        environment.add_filter(name, apply);
    }
    // So that `{{ T }}(…)` works on a float axis too.
    environment.add_function("f32", |a: f64| f64::from(a as f32));
    environment
}

fn template(file: &Location) -> Result<String, Problem> {
    let text = file.read_text()?;
    let guarded = Guarded::new(&text.text, Form::Template);
    Ok(guarded.map_err(|deep| Problem::new(text.place(deep.0.clone()), deep.to_string()))?.text)
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidOperation, message)
}

fn number(value: &Jinja) -> Option<Number> {
    match value.kind() {
        ValueKind::Number if value.is_integer() => i128::try_from(value.clone()).ok().map(Number::Int),
        ValueKind::Number => f64::try_from(value.clone()).ok().map(Number::Float),
        _ => None,
    }
}

fn whole(value: &Jinja) -> Result<i128, Error> {
    if value.is_undefined() {
        return Err(ErrorKind::UndefinedError.into());
    }
    let boolean = (value.kind() == ValueKind::Bool).then(|| value.is_true().into());
    number(value)
        .and_then(Number::as_int)
        .or(boolean)
        .ok_or_else(|| invalid(format!("{} is not a whole number", start_of(value))))
}

/// For a message.
fn start_of(value: &Jinja) -> String {
    format!("{:.80}", value.to_string())
}

fn integer(int: i128) -> Jinja {
    i64::try_from(int).map_or_else(|_| int.into(), Jinja::from)
}

/// The innermost cause, without minijinja's own idea of the place.
pub(super) fn describe(error: &Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, Some(limit)) => limit.into(),
        (ErrorKind::OutOfFuel, None) => format!("this runs past the limit of {} template steps", limits::TEMPLATE_FUEL),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    }
}

pub(super) fn from_node(node: &Node) -> Jinja {
    match &node.value {
        Value::None => Jinja::from(()),
        Value::Bool(boolean) => Jinja::from(*boolean),
        Value::Number(Number::Int(int)) => integer(*int),
        Value::Number(Number::Float(float)) => Jinja::from(*float),
        Value::String(string) => Jinja::from(string.as_str()),
        Value::List(items) => Jinja::from(items.iter().map(from_node).collect::<Vec<_>>()),
        Value::Table(entries) => Jinja::from_object(Row(entries
            .iter()
            .map(|(key, value)| (key.as_str().unwrap_or_default().into(), from_node(value)))
            .collect())),
    }
}

/// The value of the expression `origin`, placed there.
pub(super) fn to_node(value: &Jinja, origin: &Node) -> Result<Node, Problem> {
    measured(value, origin, false)
}

/// The same for a value that may hold text.
pub fn to_data(value: &Jinja, origin: &Node) -> Result<Node, Problem> {
    measured(value, origin, true)
}

fn measured(value: &Jinja, origin: &Node, takes_text: bool) -> Result<Node, Problem> {
    measure(value).map_err(|error| origin.error(describe(&error)))?;
    convert(value, origin, takes_text)
}

fn convert(value: &Jinja, origin: &Node, takes_text: bool) -> Result<Node, Problem> {
    let items = || value.try_iter().map_err(|error| origin.error(describe(&error)));
    let convert = |item: &Jinja| convert(item, origin, takes_text);
    Ok(origin.with(match value.kind() {
        ValueKind::None => Value::None,
        ValueKind::Bool => Value::Bool(value.is_true()),
        ValueKind::Number => Value::Number(number(value).ok_or_else(|| origin.error("this number is too large"))?),
        ValueKind::String if takes_text => Value::String(value.to_string()),
        ValueKind::Seq | ValueKind::Iterable => {
            Value::List(items()?.map(|item| convert(&item)).collect::<Result<_, _>>()?)
        }
        ValueKind::Map => {
            let entry = |key: Jinja| {
                Ok((origin.with(Value::String(key.to_string())), convert(&value.get_item(&key).unwrap_or_default())?))
            };
            Value::Table(items()?.map(entry).collect::<Result<_, Problem>>()?)
        }
        ValueKind::Undefined => {
            return Err(origin.error("this has no value: a member or index is missing, or an `if` has no `else`"));
        }
        _ => return Err(origin.error(format!("this gives `{}`, which is not a number", start_of(value)))),
    }))
}

/// A table. One with a `name`, as a matrix row has, prints as that name.
#[derive(Debug)]
struct Row(IndexMap<String, Jinja>);

impl Object for Row {
    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        self.0.get(key.as_str()?).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.0.keys().map(|key| Jinja::from(key.as_str())).collect())
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.get("name") {
            Some(name) => write!(f, "{name}"),
            None => f.debug_map().entries(&self.0).finish(),
        }
    }
}
