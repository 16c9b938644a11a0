//! Lets invocations reconverge at the end of a function that ends with an `if` or a `switch`.
//!
//! naga puts the implicit `return` of such a function into each arm. SPIR-V promises reconvergence only at a merge
//! block, so after the call nothing is uniform any more, although WGSL says that it is.

use naga::{Block, Expression, Module, SampleLevel, Span, Statement};

use super::walk::{functions, visit};

/// A module in which no invocation depends on who runs with it keeps naga's own form.
pub(super) fn merge(module: &mut Module) {
    if !needs_reconvergence(module) {
        return;
    }
    for (_, function) in module.functions.iter_mut().filter(|(_, function)| function.result.is_none()) {
        remove_last_returns(&mut function.body);
        function.body.push(Statement::Return { value: None }, Span::UNDEFINED);
    }
}

fn needs_reconvergence(module: &mut Module) -> bool {
    functions(module).any(|function| {
        let mut found = function.expressions.iter().any(|(_, expression)| {
            matches!(
                expression,
                Expression::Derivative { .. }
                    | Expression::ImageSample { level: SampleLevel::Auto | SampleLevel::Bias(_), .. }
                    | Expression::SubgroupBallotResult
                    | Expression::SubgroupOperationResult { .. }
                    | Expression::WorkGroupUniformLoadResult { .. }
            )
        });
        visit(&mut function.body, &mut |statement| found |= matches!(statement, Statement::ControlBarrier(_)));
        found
    })
}

/// Those after which the function would end anyway.
fn remove_last_returns(block: &mut Block) {
    if let Some(Statement::Return { value: None }) = block.last() {
        block.cull(block.len() - 1..);
    }
    match block.last_mut() {
        Some(Statement::Block(inner)) => remove_last_returns(inner),
        Some(Statement::If { accept, reject, .. }) => [accept, reject].into_iter().for_each(remove_last_returns),
        Some(Statement::Switch { cases, .. }) => {
            cases.iter_mut().filter(|case| !case.fall_through).for_each(|case| remove_last_returns(&mut case.body));
        }
        _ => {}
    }
}
