//! Compares values as they read in an id: a row is its name, and `2` is `'2'`.
//!
//! In minijinja, values of different kinds are never equal and are ordered by kind. A check that rests on such
//! a comparison would silently never apply.

use minijinja::value::ValueKind;
use minijinja::{Error, ErrorKind, State, Value};

use super::invalid;

pub(super) const GUARD: &str = "__compare";
/// None starts with an earlier one.
pub(super) const OPERATORS: [&str; 7] = ["==", "!=", "<=", ">=", "<", ">", "in"];

/// Operands and operators by turns, as in `0 <= i < n`.
pub(super) fn chain(state: &State, parts: &[Value]) -> Result<bool, Error> {
    for link in parts.windows(3).step_by(2) {
        if !holds(state, &link[0], link[1].as_str().unwrap_or_default(), &link[2])? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// As in `selectattr('kind', 'eq', 'min')`, where some rows may lack the member.
pub(super) fn test(state: &State, left: &Value, operator: &str, right: &Value) -> Result<bool, Error> {
    if left.is_undefined() { Ok(operator == "!=") } else { holds(state, left, operator, right) }
}

fn holds(state: &State, left: &Value, operator: &str, right: &Value) -> Result<bool, Error> {
    if left.is_undefined() || right.is_undefined() {
        return Err(ErrorKind::UndefinedError.into());
    }
    if !left.is_number() || !right.is_number() {
        state.consume_fuel(left.len().max(right.len()).unwrap_or(0) as u64 / 16)?;
    }
    Ok(match operator {
        "==" => are_equal(left, right),
        "!=" => !are_equal(left, right),
        "in" => contains(state, right, left)?,
        "not in" => !contains(state, right, left)?,
        "<" => order(left, right)?.is_lt(),
        "<=" => order(left, right)?.is_le(),
        ">" => order(left, right)?.is_gt(),
        _ => order(left, right)?.is_ge(),
    })
}

fn name_of(row: &Value) -> Option<Value> {
    (row.kind() == ValueKind::Map).then(|| row.get_attr("name").ok()).flatten().filter(|name| !name.is_undefined())
}

fn is_list(value: &Value) -> bool {
    matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable)
}

fn items(list: &Value) -> impl Iterator<Item = Value> {
    list.try_iter().into_iter().flatten()
}

fn number_in(text: &str) -> Option<Value> {
    let float = || text.parse().ok().filter(|float: &f64| !float.is_nan()).map(Value::from);
    text.parse::<i128>().ok().map(Value::from).or_else(float)
}

pub(super) fn are_equal(left: &Value, right: &Value) -> bool {
    if is_list(left) && is_list(right) {
        let (mut left, mut right) = (items(left), items(right));
        return left.all(|item| right.next().is_some_and(|other| are_equal(&item, &other))) && right.next().is_none();
    }
    left == right || (left.kind() != right.kind() && (stands_for(left, right) || stands_for(right, left)))
}

fn stands_for(value: &Value, other: &Value) -> bool {
    match (value.kind(), other.as_str()) {
        (ValueKind::Map, _) => name_of(value).is_some_and(|name| are_equal(&name, other)),
        (ValueKind::Number, Some(text)) => number_in(text).is_some_and(|number| number == *value),
        (ValueKind::Bool, Some(text)) => text.eq_ignore_ascii_case(&value.to_string()),
        (ValueKind::Seq, Some(text)) => are_equal(value, &text.split('x').collect()),
        _ => false,
    }
}

fn contains(state: &State, container: &Value, item: &Value) -> Result<bool, Error> {
    match container.kind() {
        ValueKind::String => minijinja::tests::is_in(state, name_of(item).as_ref().unwrap_or(item), container),
        ValueKind::Seq | ValueKind::Iterable | ValueKind::Map => Ok(items(container).any(|it| are_equal(&it, item))),
        kind => Err(invalid(format!("`in` needs a list, a map or a string after it, not a {kind}"))),
    }
}

fn order(left: &Value, right: &Value) -> Result<std::cmp::Ordering, Error> {
    let [left, right] = [left, right].map(|value| name_of(value).unwrap_or_else(|| value.clone()));
    let number = |value: &Value| match value.kind() {
        ValueKind::Number => Some(value.clone()),
        ValueKind::Bool => Some(i64::from(value.is_true()).into()),
        _ => number_in(value.as_str()?),
    };
    if left.kind() == right.kind() || (is_list(&left) && is_list(&right)) {
        return Ok(left.cmp(&right));
    }
    let order = number(&left).zip(number(&right)).map(|(left, right)| left.cmp(&right));
    order.ok_or_else(|| invalid(format!("a {} cannot be compared with a {}", left.kind(), right.kind())))
}
