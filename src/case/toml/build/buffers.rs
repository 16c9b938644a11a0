//! Sizes a buffer from its shader type and `[init]`, and fills it.

use super::images;
use super::path::{Part, Segment};
use super::resources::{Draft, Reference, label};
use super::values::{FILL_KEYS, Fill};
use crate::case::toml::syntax::{Node, Value};
use crate::case::toml::template::Scope;
use crate::case::{Omit, Problem};
use crate::plan::{Format, Layout, View};
use crate::shader::{Texel, Variable, VariableKind};

pub(super) fn texel_format(texel: &Texel, init: &[Reference]) -> Result<Format, Problem> {
    images::format(texel, false, init.iter().find_map(|reference| reference.value.get("format")))
}

/// The variable's type. A texel buffer is a runtime array of texels.
pub(super) fn layout(variable: &Variable, init: &[Reference]) -> Result<Layout, Problem> {
    Ok(match &variable.kind {
        VariableKind::TexelBuffer { texel, .. } => {
            let format = texel_format(texel, init)?;
            Layout::array(format.texel(4), None, format.texel_bytes())
        }
        _ => variable.layout().cloned().unwrap_or(Layout::Struct(Vec::new())),
    })
}

/// The length that one entry of `[init]` gives the variable's runtime array, and where it says so.
fn stated_length(layout: Layout, reference: &Reference, scope: &Scope) -> Result<Option<(usize, Node)>, Problem> {
    let mut stated = None;
    if reference.path.iter().any(|segment| !matches!(segment, Segment::Member(_))) {
        return Ok(None);
    }
    let part = Part::new(View::whole(&reference.name, layout)).follow(&reference.path, reference.key)?;
    let walked = part.walk(reference.value, scope, &mut |part, value| {
        if matches!(part.view.element, Layout::Array { len: None, .. }) {
            let value = scope.evaluate(value)?;
            let data = scope.evaluate(value.get("data").unwrap_or(&value))?;
            stated = match (value.get("len"), data.as_list()) {
                (Some(len), _) => Some((scope.integer(len, 1..=usize::MAX)?, len.clone())),
                (None, Some([])) => return Err(data.error("a runtime array needs at least one element")),
                (None, Some(items)) => Some((items.len(), data.with(Value::None))),
                // A misspelt `len` is better reported as that than as a missing one.
                (None, None) if value.is_table() => return value.allow_keys(&[&FILL_KEYS[..], &["format"]].concat()),
                (None, None) => None,
            };
        }
        Ok(())
    });
    // A slice cannot be followed before the length is known; filling meets any real error again.
    if stated.is_none() {
        walked?;
    }
    Ok(stated)
}

/// `users` are the variables that see this buffer; `fallback` is where to report a missing length.
pub(super) fn initial_bytes(
    users: &[&Variable],
    init: &[Reference],
    scope: &Scope,
    fallback: &Node,
    draft: &mut Draft,
) -> Result<Vec<u8>, Problem> {
    let mut at = init.first().map_or(fallback, |reference| reference.key).clone();
    let (mut size, mut has_length) = (0, false);
    for reference in init {
        let mut layout = layout(reference.variable, init)?;
        if layout.open_length().is_some()
            && let Some((len, stated_at)) = stated_length(layout.clone(), reference, scope)?
        {
            (size, has_length, at) = (size.max(layout.with_length(len).size()), true, stated_at);
        }
    }
    for variable in users.iter().copied().chain(init.iter().map(|reference| reference.variable)) {
        let mut layout = layout(variable, init)?;
        let is_open = layout.open_length().is_some();
        if is_open && !has_length {
            let name = label(variable);
            return Err(at.error(format!(
                "`{name}` has a runtime array, so `[init]` must give its length: `{{ len = N }}`, or a list"
            )));
        }
        let alignment = match variable.kind {
            _ if is_open => 1,
            VariableKind::UniformBuffer(_) => 16,
            _ => 4,
        };
        size = size.max(layout.with_length(1).size().max(1).checked_next_multiple_of(alignment).unwrap_or(usize::MAX));
    }
    draft.reserve(size, &format!("`{}`", label(users[0])), &at)?;
    // Push constants are part of a pipeline.
    if draft.omit == Omit::ChecksAndInputs && users[0].slot.is_some() {
        return Ok(vec![0; size]);
    }

    let mut fills = Vec::new();
    for reference in init {
        let whole = Part::new(View::whole(&reference.name, layout(reference.variable, init)?.fitted(size)));
        let more_keys: &[_] = if reference.variable.layout().is_none() { &["format"] } else { &[] };
        whole.follow(&reference.path, reference.key)?.walk(reference.value, scope, &mut |part, value| {
            fills.push(Fill::new(part, value, scope, more_keys)?);
            Ok(())
        })?;
    }
    let mut bytes = vec![0; size];
    Fill::write_all(fills, &mut bytes);
    Ok(bytes)
}
