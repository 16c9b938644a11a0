//! The axes of a case: its `[matrix]`, and the lists in its `[lowering]`.

use indexmap::IndexMap;
use minijinja::Value as Jinja;

use super::jinja;
use crate::case::toml::syntax::{Node, Value};
use crate::case::{Problem, limits};

pub struct Axis {
    pub name: String,
    /// By the name that each has in an id.
    pub values: IndexMap<String, Jinja>,
}

impl Axis {
    pub fn parse(name: &str, key: &Node, list: &Node) -> Result<Self, Problem> {
        if name.is_empty()
            || name.starts_with(|first: char| first.is_ascii_digit())
            || !name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        {
            return Err(key.error("an axis is a name in expressions, so it takes only letters, digits and `_`"));
        }
        let mut values = IndexMap::new();
        for value in list.list()? {
            let label = label(value)?;
            if values.insert(label.clone(), jinja::from_node(value)).is_some() {
                return Err(value.error(format!("the axis `{name}` has `{label}` twice")));
            }
        }
        if values.is_empty() {
            return Err(list.error(format!("the axis `{name}` has no values, so the case would never run")));
        }
        Ok(Self { name: name.into(), values })
    }
}

/// How a value reads in an id.
pub(super) fn label(value: &Node) -> Result<String, Problem> {
    let label = match &value.value {
        Value::Bool(boolean) => boolean.to_string(),
        Value::Number(number) => number.to_string(),
        Value::String(string) => string.clone(),
        Value::List(items) => items.iter().map(label).collect::<Result<Vec<_>, _>>()?.join("x"),
        Value::Table(_) => {
            label(value.get("name").ok_or_else(|| value.error("a row of a matrix needs a `name`, for its id"))?)?
        }
        Value::None => String::new(),
    };
    if label.is_empty() || label.contains(|letter: char| letter == '/' || letter.is_control()) {
        return Err(value.error("this is part of an id, so it cannot be empty or contain `/` or a line break; write a row, `{ name = \"…\", value = \"…\" }`"));
    }
    Ok(label)
}

/// Every combination of the axes' values as their positions, the last axis changing fastest.
pub fn combinations(axes: &[Axis]) -> impl Iterator<Item = Vec<usize>> {
    (0..combination_count(axes)).map(move |mut rest| {
        let mut positions = vec![0; axes.len()];
        for (position, axis) in positions.iter_mut().zip(axes).rev() {
            *position = rest % axis.values.len();
            rest /= axis.values.len();
        }
        positions
    })
}

pub fn combination_count(axes: &[Axis]) -> usize {
    axes.iter().fold(1, |count, axis| count.saturating_mul(axis.values.len()))
}

pub(super) fn refuse_past_limit(variants: usize, at: &Node) -> Result<(), Problem> {
    if variants > limits::VARIANTS_PER_CASE {
        return Err(at.error(format!("this case is past the limit of {} variants", limits::VARIANTS_PER_CASE)));
    }
    Ok(())
}

/// The id's segments for one combination.
pub(super) fn segments(axes: &[Axis], positions: &[usize]) -> String {
    let mut segments = String::new();
    for (axis, &position) in axes.iter().zip(positions) {
        segments.extend(["/", &axis.name, "=", &axis.values.keys()[position]]);
    }
    segments
}
