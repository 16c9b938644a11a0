//! Reads one value of `[expect]`: a literal, or a table of rules.

use super::path::{Part, REFERENCE};
use super::values::{Values, depth};
use crate::case::Problem;
use crate::case::toml::syntax::Node;
use crate::case::toml::template::Scope;
use crate::plan::{Layout, Number, Place, Rule, ScalarKind, Tolerance, View, Wanted};

pub(super) const KEYS: &[&str] =
    &["all", "each", "data", "one_of", "min", "max", "sum", "permutation", "near", "ulp", "abs"];
/// The rules that a tolerance beside them widens.
const TOLERANT_KEYS: &[&str] = &["all", "each", "data", "one_of", "sum"];

pub(super) struct Expected {
    pub at: Place,
    pub view: View,
    pub rule: Rule,
    pub tolerance: Tolerance,
}

/// Rules that every value meets are dropped, so that they do not count as checks.
pub(super) fn read(whole: &Part, node: &Node, scope: &Scope) -> Result<Vec<Expected>, Problem> {
    if node.as_str() == Some(REFERENCE) {
        let (view, rule) =
            (whole.clone().into_elements().view, Rule::Reference { wanted: Vec::new(), errors: Vec::new() });
        return Ok(vec![Expected { at: node.place(), view, rule, tolerance: Tolerance::default() }]);
    }
    let evaluated = node.as_str().map(|_| scope.evaluate(node)).transpose()?;
    let node = evaluated.as_ref().unwrap_or(node);
    let elements = whole.clone().into_elements();
    let mut expected = Vec::new();
    if node.is_table() {
        node.allow_keys(KEYS)?;
        let (tolerance, widens_all) = tolerance(node, &whole.view.element, scope)?;
        for (name, _, operand) in node.entries()? {
            let Some((view, rule)) = rule(name, operand, whole, &elements, scope)? else { continue };
            let is_widened = name == "near" || (widens_all && TOLERANT_KEYS.contains(&name));
            expected.push(Expected {
                at: operand.place(),
                view,
                rule,
                tolerance: if is_widened { tolerance } else { Tolerance::default() },
            });
        }
    } else {
        let rule = Rule::Equal(Values::literals(scope).data(whole, node)?);
        expected.push(Expected { at: node.place(), view: elements.view, rule, tolerance: Tolerance::default() });
    }
    expected.retain(|expected| constrains(&expected.rule, &expected.view));
    Ok(expected)
}

fn constrains(rule: &Rule, view: &View) -> bool {
    let any = |wanted: &Wanted| wanted.iter().any(Option::is_some);
    // Whether an integer that its type can hold lies one `step` past some bound. A float may always be a NaN.
    let excludes = |bounds: &Wanted, step: i128| {
        let leaves = view.element.leaves();
        bounds.iter().zip(leaves.iter().cycle()).any(|(bound, leaf)| match *bound {
            Some(Number::Int(int)) if leaf.scalar.is_integer() => leaf.scalar.hold(Number::Int(int + step)).is_some(),
            other => other.is_some(),
        })
    };
    view.element_count() > 0
        && match rule {
            Rule::Reference { .. } | Rule::Like(_) => true,
            Rule::OneOf(options) => options.iter().all(any) && !are_both_truths(options, view),
            Rule::AtLeast(bounds) => excludes(bounds, -1),
            Rule::AtMost(bounds) => excludes(bounds, 1),
            Rule::Equal(wanted) | Rule::Sum(wanted) | Rule::Permutation(wanted) => any(wanted),
            Rule::Probe(probe) => any(&probe.wanted),
        }
}

fn are_both_truths(options: &[Wanted], view: &View) -> bool {
    matches!(view.element, Layout::Scalar(leaf) if leaf.scalar.kind == ScalarKind::Bool)
        && [0, 1].iter().all(|&truth| options.contains(&vec![Some(Number::Int(truth))]))
}

/// `near = { ulp = 2 }`, as opposed to a value to be near.
fn holds_bounds(near: &Node) -> bool {
    near.entries().is_ok_and(|mut entries| entries.all(|(name, ..)| name == "ulp" || name == "abs"))
}

/// The table's tolerance, and whether it is for the table's other rules rather than a `near` value.
fn tolerance(table: &Node, layout: &Layout, scope: &Scope) -> Result<(Tolerance, bool), Problem> {
    let near = table.get("near");
    let bounds = near.filter(|near| holds_bounds(near)).unwrap_or(table);
    let has_value = near.is_some_and(|near| !holds_bounds(near));
    let abs = bounds.get("abs").map(|node| {
        let abs = scope.evaluate(node)?.number()?.as_f64();
        (abs.is_finite() && abs >= 0.0)
            .then_some(abs)
            .ok_or_else(|| node.error("a tolerance must be finite and not negative"))
    });
    let ulp = bounds.get("ulp").map(|node| scope.integer(node, 0..=u64::MAX));
    let tolerance = Tolerance { ulp: ulp.transpose()?, abs: abs.transpose()? };
    match (near, bounds.get("ulp").or(bounds.get("abs"))) {
        (Some(near), None) => Err(near.error("`near` needs a tolerance: `ulp` or `abs`")),
        (None, Some(bound)) => Err(bound.error("a tolerance needs `near`")),
        (_, Some(bound)) if !has_value && !TOLERANT_KEYS.iter().any(|key| table.get(key).is_some()) => {
            Err(bound.error("this tolerance has no expected value"))
        }
        (_, Some(bound)) if !has_inexact_scalar(layout) => {
            Err(bound.error(format!("a tolerance is for floats, and this is {layout}; use `min` and `max`")))
        }
        _ => Ok((tolerance, !has_value)),
    }
}

fn has_inexact_scalar(layout: &Layout) -> bool {
    let is_inexact = |kind| matches!(kind, ScalarKind::Float | ScalarKind::Unorm | ScalarKind::Snorm);
    match layout {
        Layout::Scalar(leaf) => is_inexact(leaf.scalar.kind),
        Layout::Vector(leaves) => is_inexact(leaves[0].scalar.kind),
        Layout::Array { element, .. } => has_inexact_scalar(element),
        Layout::Struct(members) => members.iter().any(|member| has_inexact_scalar(&member.layout)),
    }
}

fn rule(
    name: &str,
    operand: &Node,
    whole: &Part,
    elements: &Part,
    scope: &Scope,
) -> Result<Option<(View, Rule)>, Problem> {
    let operands = Values::operands(scope);
    let mut view = elements.view.clone();
    let rule = match name {
        "near" if holds_bounds(operand) => return Ok(None),
        "all" | "each" | "near" => Rule::Equal(operands.each(elements, operand)?),
        "data" => Rule::Equal(Values::literals(scope).data(elements, operand)?),
        "min" => Rule::AtLeast(operands.each(elements, operand)?),
        "max" => Rule::AtMost(operands.each(elements, operand)?),
        "sum" => Rule::Sum(Values::totals(scope).one(&view.element, operand)?),
        "permutation" => {
            let wanted = operands.each(elements, operand)?;
            if wanted.contains(&None) && wanted.iter().any(Option::is_some) {
                return Err(operand.error("a permutation needs every value of every element"));
            }
            let len = view.element_count() * view.element.leaf_count();
            Rule::Permutation(if wanted.len() == len { wanted } else { wanted.repeat(view.element_count()) })
        }
        "one_of" => {
            let options = scope.evaluate(operand)?;
            let options = options.list()?;
            let first = options.first().ok_or_else(|| operand.error("`one_of` needs at least one value"))?;
            // Options as deep as the whole vector or array are for the whole of it.
            let part =
                if first.depth() > depth(&view.element) && whole.view.axes.is_empty() { whole } else { elements };
            view = part.view.clone();
            Rule::OneOf(options.iter().map(|option| operands.each(part, option)).collect::<Result<_, _>>()?)
        }
        _ => return Ok(None),
    };
    Ok(Some((view, rule)))
}
