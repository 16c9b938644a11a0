//! The types in a WGSL text, spelled as WGSL, for code that rewrites the text.

use std::collections::HashMap;
use std::ops::Range;

use naga::common::wgsl::TypeContext;
use naga::{AddressSpace, Expression, Handle, Module, Type, TypeInner};

use super::{Wgsl, analyse, faults};

/// Enough to choose from, however many members the buffers have.
const MAX_LOADS: usize = 64;

#[derive(Debug, Default)]
pub struct Outline {
    /// By bytes of the text. A reference has the type of what it refers to. Names, and expressions
    /// that naga folds into others, are missing.
    pub types: HashMap<Range<usize>, String>,
    /// Expressions that read a scalar from a buffer, each after its type. Read-only buffers come first.
    pub loads: Vec<(String, String)>,
}

impl Outline {
    /// Empty if the text is invalid.
    pub fn of(text: &str) -> Self {
        let outline = Wgsl::parse(text, false).and_then(|Wgsl { module, .. }| {
            faults::catch_panic(|| Ok(Self { types: types(&module, &analyse(&module, false)?), loads: loads(&module) }))
        });
        outline.unwrap_or_default()
    }
}

fn types(module: &Module, info: &naga::valid::ModuleInfo) -> HashMap<Range<usize>, String> {
    let helpers = module.functions.iter().map(|(handle, function)| (function, &info[handle]));
    let entries = module.entry_points.iter().enumerate().map(|(i, entry)| (&entry.function, info.get_entry_point(i)));
    let mut types = HashMap::new();
    for (function, info) in helpers.chain(entries) {
        for (handle, expression) in function.expressions.iter() {
            let Some(span) = function.expressions.get_span(handle).to_range() else { continue };
            // The splat that widens an operand has that operand's span.
            if matches!(expression, Expression::Splat { .. }) && types.contains_key(&span) {
                continue;
            }
            let own = &info[handle].ty;
            let stored = own.inner_with(&module.types).pointer_base_type();
            types.insert(span, module.to_ctx().type_resolution_to_string(stored.as_ref().unwrap_or(own)));
        }
    }
    types
}

fn loads(module: &Module) -> Vec<(String, String)> {
    let is_buffer = |space| matches!(space, AddressSpace::Uniform | AddressSpace::Storage { .. });
    let mut buffers: Vec<_> =
        module.global_variables.iter().map(|(_, it)| it).filter(|it| is_buffer(it.space)).collect();
    buffers.sort_by_key(|buffer| buffer.space.access().contains(naga::StorageAccess::STORE));
    let mut loads = Vec::new();
    let mut places: Vec<(Handle<Type>, String)> =
        buffers.iter().rev().filter_map(|buffer| Some((buffer.ty, buffer.name.clone()?))).collect();
    for _ in 0..MAX_LOADS * 16 {
        let Some((ty, place)) = places.pop().filter(|_| loads.len() < MAX_LOADS) else { break };
        let name = |scalar| {
            module.to_ctx().type_resolution_to_string(&naga::proc::TypeResolution::Value(TypeInner::Scalar(scalar)))
        };
        match &module.types[ty].inner {
            &TypeInner::Scalar(scalar) => loads.push((name(scalar), place)),
            &TypeInner::Vector { scalar, .. } => loads.push((name(scalar), format!("{place}.x"))),
            &TypeInner::Array { base, .. } => places.push((base, format!("{place}[0]"))),
            TypeInner::Struct { members, .. } => places
                .extend(members.iter().rev().filter_map(|it| Some((it.ty, format!("{place}.{}", it.name.as_ref()?))))),
            _ => {}
        }
    }
    loads
}
