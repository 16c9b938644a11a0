//! Refuses a comparison of an axis or a definition with a name that none of its values has, such as a misspelt one.
//!
//! Only the case's own text is checked. A shader file may serve other cases, whose axes have other values.

use indexmap::IndexSet;
use minijinja::Value as Jinja;

use super::jinja::{Comparison, Form, comparisons};
use super::matrix::{self, Axis};
use super::scope::Expressions;
use super::{Case, EVALUATED};
use crate::case::Problem;
use crate::case::problem::suggestion;
use crate::case::toml::syntax::{Node, Value};

/// A definition is evaluated for each row, before any case runs.
const MAX_ROWS: usize = 4096;

impl Case {
    pub(super) fn refuse_dead_comparisons(&self) -> Result<(), Problem> {
        if self.matrix.is_empty() {
            return Ok(());
        }
        let mut entries = self.root.entries()?.filter(|(name, ..)| *name != "matrix");
        entries.try_for_each(|(name, _, value)| {
            self.refuse_within(value, EVALUATED.contains(&name) || matches!(name, "where" | "define"))
        })
    }

    fn refuse_within(&self, node: &Node, is_evaluated: bool) -> Result<(), Problem> {
        match &node.value {
            Value::String(text) if ["==", "!=", "in", "is"].iter().any(|operator| text.contains(operator)) => {
                if is_evaluated {
                    let expression = without_substitutions(text);
                    comparisons(&expression, Form::Expression).iter().try_for_each(|it| self.refuse_dead(it, node))?;
                }
                comparisons(text, Form::Template).iter().try_for_each(|it| self.refuse_dead(it, node))
            }
            Value::List(items) => items.iter().try_for_each(|item| self.refuse_within(item, is_evaluated)),
            Value::Table(entries) => entries.iter().try_for_each(|(key, value)| {
                self.refuse_within(key, false).and_then(|()| self.refuse_within(value, is_evaluated))
            }),
            _ => Ok(()),
        }
    }

    fn refuse_dead(&self, comparison: &Comparison, node: &Node) -> Result<(), Problem> {
        if comparison.constant.as_str().is_some_and(|text| text.contains(SUBSTITUTION)) {
            return Ok(());
        }
        let (expressions, mut known) = (Expressions::new(&self.environment), IndexSet::new());
        let mut are_words = true;
        for operand in self.values_of(comparison.name, &expressions).filter_map(|value| comparison.operand(&value)) {
            if comparison.fits(&operand) {
                return Ok(());
            }
            are_words &= operand.as_str().is_some();
            known.insert(operand.to_string());
        }
        // An axis of one value sets a parameter of a text that was written for more, and definitions follow from it.
        let is_pinned = |axis: &Axis| axis.values.len() == 1;
        let may_be_pinned = self.axis(comparison.name).map_or_else(|| self.matrix.iter().any(is_pinned), is_pinned);
        if known.is_empty() || may_be_pinned && (are_words || comparison.is_part) {
            return Ok(());
        }
        let members = comparison.members.iter().map(|member| format!(".{member}"));
        let (path, constant) = (comparison.name.to_owned() + &members.collect::<String>(), &comparison.constant);
        let message = if comparison.is_part {
            format!(
                "`{path}` has a member `{constant}` in no row of the matrix; to search its name, write `{path}.name`"
            )
        } else {
            let hint = suggestion(&constant.to_string(), known.iter().map(String::as_str));
            format!("`{path}` is `{constant}` in no row of the matrix{hint}")
        };
        Err(Problem::new(node.place_in_string(comparison.span.clone()), message))
    }

    fn axis(&self, name: &str) -> Option<&Axis> {
        self.matrix.iter().find(|axis| axis.name == name)
    }

    /// Of an axis or a definition.
    fn values_of<'a>(&'a self, name: &'a str, expressions: &'a Expressions) -> impl Iterator<Item = Jinja> {
        let of_axis = self.axis(name).into_iter().flat_map(|axis| axis.values.values().cloned());
        let is_defined = self.root.get("define").is_some_and(|define| define.get(name).is_some());
        let are_few = is_defined && matrix::combinations(&self.matrix).nth(MAX_ROWS).is_none();
        let rows =
            matrix::combinations(&self.matrix).take_while(move |_| are_few && expressions.refuse_overruns().is_ok());
        of_axis.chain(rows.filter_map(move |row| {
            let scope = self.scope(expressions, &row).ok()?;
            scope.values().find(|(own, _)| *own == name).map(|(_, value)| value.clone())
        }))
    }
}

/// The start of the name that stands in for a `{{ … }}`.
const SUBSTITUTION: &str = "____";

/// With a name of the same length for each `{{ … }}`, so that the expression around them can be read.
fn without_substitutions(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some((start, len)) = rest.find("{{").and_then(|start| Some((start, rest[start..].find("}}")? + 2))) {
        plain.extend([&rest[..start], &"_".repeat(len)]);
        rest = &rest[start + len..];
    }
    plain + rest
}
