//! Turns naga's errors and panics into [`Error`]s.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{LazyLock, Once};

use naga::WithSpan;
use naga::front::wgsl::ParseError;
use naga::valid::ValidationError;
use regex::Regex;

use crate::shader::{Error, ErrorKind};

thread_local! {
    static IS_IN_NAGA: Cell<bool> = const { Cell::new(false) };
}

/// A panic in `work` becomes an error and prints nothing. Panics elsewhere are reported as before.
pub(super) fn catch_panic<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_IN_NAGA.get() {
                report(info);
            }
        }));
    });
    IS_IN_NAGA.set(true);
    // What `work` may have left half changed is dropped with the error.
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_IN_NAGA.set(false);
    result.unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Err(Error::compiler(format!("naga panicked: {}", message.unwrap_or("no message"))))
    })
}

pub(super) fn of_parsing(error: &ParseError) -> Error {
    let span = error.labels().find_map(|(span, _)| span.to_range());
    // naga has no error code for the standard extensions that it knows of and lacks.
    if error.message().contains("not yet supported") {
        return Error::new(ErrorKind::Unsupported, format!("{} by naga", error.message())).at(span);
    }
    let label = error.labels().map(|(_, label)| label).take(1).filter(|&label| label != "see msg");
    let details = label.chain(error.notes()).filter(|detail| !error.message().contains(detail));
    Error::invalid(std::iter::once(error.message()).chain(details).collect::<Vec<_>>().join("; ")).at(span)
}

pub(super) fn of_validation(error: &WithSpan<ValidationError>) -> Error {
    // The spans run from the function around the fault to the fault itself.
    let narrowest = error.spans().filter_map(|(span, _)| span.to_range()).min_by_key(ExactSizeIterator::len);
    // An index into one of naga's arenas means nothing to the shader's author.
    static HANDLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r" \[\d+\]").expect("the pattern is valid"));
    Error::invalid(HANDLE.replace_all(&with_causes(error.as_inner()), "")).at(narrowest)
}

pub(super) fn with_causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_with_its_message() {
        let error = catch_panic::<()>(|| panic!("no type {}", 7)).unwrap_err();
        assert_eq!(error, Error::compiler("naga panicked: no type 7"));
    }
}
