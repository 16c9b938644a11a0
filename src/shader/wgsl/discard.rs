//! Hides `discard` from naga's back end, which would emit `OpKill` and drop the rest of the block.
//!
//! Each one becomes a call of an empty function, which a SPIR-V pass then lowers in place.

use naga::{Block, Expression, Function, Module, Span, Statement};

use super::walk::{functions, visit};

/// WGSL keeps names that start with two underscores from its users, so this one is free.
pub(super) const MARKER: &str = "__discard";

/// Returns whether there was a `discard`; if not, the module is unchanged.
pub(super) fn replace_with_calls(module: &mut Module) -> bool {
    let mut found = false;
    for function in functions(module) {
        visit(&mut function.body, &mut |statement| found |= matches!(statement, Statement::Kill));
    }
    if !found {
        return false;
    }

    // A callee must precede its callers, so the marker goes first and every handle moves up by one.
    let mut old = module.functions.take();
    let body = Block::from_vec(vec![Statement::Return { value: None }]);
    let marker = Function { name: Some(MARKER.into()), body, ..Function::default() };
    let marker = module.functions.append(marker, Span::UNDEFINED);
    let moved: Vec<_> = old.drain().map(|(_, function, span)| module.functions.append(function, span)).collect();
    for function in functions(module) {
        for (_, expression) in function.expressions.iter_mut() {
            if let Expression::CallResult(callee) = expression {
                *callee = moved[callee.index()];
            }
        }
        visit(&mut function.body, &mut |statement| match statement {
            Statement::Call { function: callee, .. } => *callee = moved[callee.index()],
            Statement::Kill => *statement = Statement::Call { function: marker, arguments: Vec::new(), result: None },
            _ => {}
        });
    }
    true
}
