//! Bounds the values that templates and expressions build.
//!
//! minijinja's fuel counts the slots of a list, and not what they hold. So `[[0] * 100000] * 100000` is
//! cheap to build, and takes hours to print or compare. Each value is therefore measured where it is built.

use minijinja::value::ValueKind;
use minijinja::{Error, ErrorKind, State, Value};

use super::invalid;
use crate::case::limits::{MAX_VALUES, NESTING};

pub(super) const GUARD: &str = "__bounded";
/// Of text, that count as one value.
pub const BYTES_PER_VALUE: usize = 8;
const VALUES_PER_FUEL: usize = 4;

pub(super) fn bounded(state: &State, mut value: Value) -> Result<Value, Error> {
    let is_list = matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable);
    if is_list && !value.is_tuple() && value.downcast_object_ref::<Vec<Value>>().is_none() {
        // A lazy list holds the one that it was made from, and a chain of them is a depth that nothing shows.
        refuse_past_limit(value.len().unwrap_or(0))?;
        value = value.try_iter()?.take(MAX_VALUES + 1).collect();
    }
    match measure(&value)? / VALUES_PER_FUEL {
        0 => {}
        fuel => state.consume_fuel(fuel as u64)?,
    }
    Ok(value)
}

/// How many values there are in `value`, at all depths.
pub fn measure(value: &Value) -> Result<usize, Error> {
    let mut count = 0;
    add(value, 0, &mut count)?;
    Ok(count)
}

fn add(value: &Value, depth: usize, count: &mut usize) -> Result<(), Error> {
    *count += 1 + value.as_str().map_or(0, |text| text.len() / BYTES_PER_VALUE);
    refuse_past_limit(*count)?;
    let Some(object) = value.as_object() else { return Ok(()) };
    if depth >= NESTING {
        return Err(past_limit(format!("this value is nested past the limit of {NESTING}")));
    }
    // These change after they have been measured, and could come to hold themselves. Their types are private.
    if depth > 0 && ["::Namespace", "::Loop"].iter().any(|name| object.type_name().ends_with(name)) {
        return Err(invalid("a namespace or `loop` cannot be kept in a list, a map or a namespace".into()));
    }
    if value.kind() == ValueKind::Map {
        let mut pairs = object.try_iter_pairs().into_iter().flatten();
        pairs.try_for_each(|(key, item)| [key, item].iter().try_for_each(|part| add(part, depth + 1, count)))
    } else {
        object.try_iter().into_iter().flatten().try_for_each(|item| add(&item, depth + 1, count))
    }
}

fn past_limit(message: String) -> Error {
    Error::new(ErrorKind::OutOfFuel, message)
}

fn refuse_past_limit(count: usize) -> Result<(), Error> {
    if count > MAX_VALUES { Err(past_limit(format!("this is past the limit of {MAX_VALUES} values"))) } else { Ok(()) }
}
