//! Visits the statements of naga's IR.

use naga::{Block, Function, Module, Statement};

pub(super) fn functions(module: &mut Module) -> impl Iterator<Item = &mut Function> {
    let entries = module.entry_points.iter_mut().map(|entry| &mut entry.function);
    module.functions.iter_mut().map(|(_, function)| function).chain(entries)
}

/// Every statement that holds no others.
pub(super) fn visit(block: &mut Block, action: &mut impl FnMut(&mut Statement)) {
    for statement in block.iter_mut() {
        match statement {
            Statement::Block(inner) => visit(inner, action),
            Statement::If { accept: first, reject: second, .. }
            | Statement::Loop { body: first, continuing: second, .. } => {
                visit(first, action);
                visit(second, action);
            }
            Statement::Switch { cases, .. } => cases.iter_mut().for_each(|case| visit(&mut case.body, action)),
            simple => action(simple),
        }
    }
}
