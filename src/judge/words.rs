//! Values as a mismatch quotes them.

use serde_json::Value;

use crate::plan::{Number, Tolerance};

/// How many values of a list are quoted.
const QUOTED: usize = 8;

/// JSON has no NaN, infinity or integer past 64 bits; those become words.
pub(super) fn json(number: Number) -> Value {
    let exact = match number {
        Number::Int(int) => serde_json::Number::from_i128(int),
        // Through its text, so that the f32 nearest 0.1 reads 0.1.
        Number::Float(_) => number.to_string().parse().ok().and_then(serde_json::Number::from_f64),
    };
    exact.map_or_else(|| number.to_string().into(), Value::Number)
}

pub(super) fn near(want: Number, tolerance: Tolerance) -> Value {
    if tolerance == Tolerance::default() { json(want) } else { format!("{want}{}", within(tolerance)).into() }
}

/// What follows a wanted value; empty if it must be exact.
pub(super) fn within(tolerance: Tolerance) -> String {
    match (tolerance.ulp, tolerance.abs) {
        (None, None) => String::new(),
        (Some(ulp), None) => format!(" within {ulp} ulp"),
        (None, Some(abs)) => format!(" within {abs:?}"),
        (Some(ulp), Some(abs)) => format!(" within {ulp} ulp or {abs:?}"),
    }
}

/// `7`, or `(1, _, 3)` with a free scalar.
pub(super) fn element<S: Copy + Into<Option<Number>>>(scalars: &[S]) -> String {
    let text = list(scalars, |&scalar| scalar.into().map_or("_".to_owned(), |number| number.to_string()));
    if scalars.len() == 1 { text } else { format!("({text})") }
}

pub(super) fn list<T>(items: &[T], quote: impl Fn(&T) -> String) -> String {
    let quoted = items.iter().take(QUOTED).map(quote).collect::<Vec<_>>().join(", ");
    match items.len().saturating_sub(QUOTED) {
        0 => quoted,
        more => format!("{quoted} and {more} more"),
    }
}
