//! Refuses a comparison of an axis with a name that none of its values has, such as a misspelt one.
//!
//! Only the case's own text is held to this. A shader file may serve other cases, whose axes have other values.

use minijinja::Value as Jinja;

use super::Case;
use super::jinja::{Comparison, Form, comparisons};
use super::node::{Node, Value};
use super::standalone::EVALUATED;
use crate::case::Problem;
use crate::case::problem::suggestion;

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
            Value::String(text) if ["==", "!=", "in"].iter().any(|operator| text.contains(operator)) => {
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
        let Some(axis) = self.matrix.iter().find(|axis| axis.name == comparison.name) else { return Ok(()) };
        let operands = || axis.values.values().filter_map(|value| comparison.operand(value));
        let is_filled_in = comparison.constant.as_str().is_some_and(|text| text.contains(SUBSTITUTION));
        // An axis of one value sets a parameter of a text that was written for more.
        let is_pinned = axis.values.len() == 1 && operands().any(|operand| operand.as_str().is_some());
        if is_filled_in
            || is_pinned
            || operands().next().is_none()
            || operands().any(|operand| comparison.fits(&operand))
        {
            return Ok(());
        }
        let (path, constant) = ([&[comparison.name], &comparison.members[..]].concat().join("."), &comparison.constant);
        let known = Vec::from_iter(operands().map(|operand: Jinja| operand.to_string()));
        let hint = suggestion(&constant.to_string(), known.iter().map(String::as_str));
        let message = format!("`{path}` is `{constant}` in no row of the matrix{hint}");
        Err(Problem::new(node.place_in_string(comparison.span.clone()), message))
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
