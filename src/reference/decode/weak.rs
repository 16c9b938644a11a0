//! Recognises WGSL's weak compare-exchange in naga's output.
//!
//! SPIR-V has only a strong one. naga emits that, compares its result with the comparator, and puts
//! both into a struct of a name that no other compiler uses. A spurious failure must fail both.

use std::collections::{HashMap, HashSet};

use rspirv::dr::{self, Operand};
use rspirv::spirv::Op;

use super::{Decoded, Decoder};
use crate::spirv::{id_operand, string_operand};

const RESULT_TYPE: &str = "__atomic_compare_exchange_result<";

impl Decoder<'_> {
    pub(super) fn find_weak_exchanges(&mut self, functions: &[&dr::Function]) -> Decoded {
        let is_result = |name: &&dr::Instruction| string_operand(name, 1).is_some_and(|it| it.starts_with(RESULT_TYPE));
        let types: HashSet<_> = self.module.debug_names.iter().filter(is_result).map(|it| id_operand(it, 0)).collect();
        if types.is_empty() {
            return Ok(());
        }
        let code = || functions.iter().flat_map(|function| function.all_inst_iter());
        let defined: HashMap<_, _> = code().filter_map(|it| Some((it.result_id?, it))).collect();
        let made_by = |operand: &Operand, op| defined.get(&operand.id_ref_any()?).filter(|it| it.class.opcode == op);
        for result in code().filter(|it| it.class.opcode == Op::CompositeConstruct && types.contains(&it.result_type)) {
            let [old, exchanged] = &result.operands[..] else { continue };
            // The `flag` lowering of discard branches around the exchange.
            let choices = made_by(old, Op::Phi).map_or(std::slice::from_ref(old), |phi| &phi.operands);
            let exchange = choices.iter().find_map(|choice| made_by(choice, Op::AtomicCompareExchange));
            if let Some((exchange, equal)) = exchange.zip(made_by(exchanged, Op::IEqual)) {
                let failed = self.allocate(1)?.at;
                self.weak.extend([exchange, equal].iter().filter_map(|it| Some((it.result_id?, failed))));
            }
        }
        Ok(())
    }
}
