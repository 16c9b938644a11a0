//! Faults of a fragment's built-ins and tests.

use std::collections::HashSet;

use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, Op, Word};
use vkassay::spirv::edit::statement;
use vkassay::spirv::id_operand;

use super::Rewrite;
use super::context::Context::*;
use super::context::LOWERINGS;
use super::mutation::*;

pub const REWRITES: &[Rewrite] = &[
    Rewrite::new("depth_output_zero", &[Op::Store], |m| {
        on(m, BuiltIn::FragDepth).map_operand(1, |code, _, ty| code.null(ty));
    })
    .needs(&[Output])
    .across(&[LOWERINGS]),
    Rewrite::new("sample_mask_output_ignored", &[Op::Store], |m| {
        on(m, BuiltIn::SampleMask).map_operand(1, |code, _, ty| {
            let zero = code.null(ty);
            code.compute(Op::Not, ty, &[zero])
        });
    })
    .needs(&[Output, Integer])
    .across(&[LOWERINGS]),
    Rewrite::new("sample_mask_input_zero", &[Op::Load], |m| on(m, BuiltIn::SampleMask).replace(omit))
        .needs(&[Fragment, Used]),
    Rewrite::new("sample_index_zero", &[Op::Load], |m| on(m, BuiltIn::SampleId).replace(omit))
        .needs(&[Fragment, Used])
        .across(&[LOWERINGS]),
    Rewrite::new("helper_query_false", &[Op::IsHelperInvocationEXT], |m| m.replace(omit)),
    Rewrite::new("early_tests_ignored", &[Op::Return], |m| {
        m.editor.module.execution_modes.retain(|it| it.operands[1] != ExecutionMode::EarlyFragmentTests.into());
        m.changed = true;
    })
    .needs(&[EarlyTests])
    .across(&[LOWERINGS]),
    Rewrite::new("early_tests_forced", &[Op::Return], |m| {
        let (module, early) = (&mut *m.editor.module, Operand::from(ExecutionMode::EarlyFragmentTests));
        if let [entry] = &module.entry_points[..]
            && !module.execution_modes.iter().any(|it| it.operands[1] == early)
        {
            module.execution_modes.push(statement(Op::ExecutionMode, vec![entry.operands[1].clone(), early]));
            m.changed = true;
        }
    })
    .needs(&[Fragment])
    .across(&[LOWERINGS]),
];

/// Keeps the loads and stores of one built-in.
fn on<'a, 'm>(m: &'a mut Mutation<'m>, built_in: BuiltIn) -> &'a mut Mutation<'m> {
    let variables = m.editor.decorated(&[Decoration::BuiltIn.into(), built_in.into()]);
    let chains = m.editor.module.all_inst_iter().filter(|it| it.class.opcode == Op::AccessChain);
    let chains = chains.filter(|it| id_operand(it, 0).is_some_and(|base| variables.contains(&base)));
    let pointers: HashSet<Word> = chains.filter_map(|it| it.result_id).chain(variables.iter().copied()).collect();
    m.only(|_, site| pointers.contains(&operand(site, 0)))
}
