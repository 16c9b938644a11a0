//! Finds the selections that change nothing but an invocation's own registers.
//!
//! A tainted condition in one of those taints only what either arm writes, and not every result.
//! Compilers count on that: they let a discarded fragment branch on an undefined value.

use rspirv::dr;
use rspirv::spirv::Op;

use super::{Decoded, Decoder};
use crate::reference::code::{Instruction, Pure, Span};

/// Longer selections are not examined, which keeps deep nesting linear.
const MAX_INSTRUCTIONS: usize = 256;

impl Decoder<'_> {
    /// Runs once the phis of `merge` have registers. `branch` is the header's last instruction, and
    /// `stays_inside` says whether all its paths lead to `merge`.
    pub(super) fn close_selection(
        &mut self,
        branch: usize,
        merge: &dr::Block,
        stays_inside: impl FnOnce() -> bool,
    ) -> Decoded {
        let arms = &self.shader.code[branch + 1..];
        if arms.len() > MAX_INSTRUCTIONS || !stays_inside() {
            return Ok(());
        }
        let mut written = Vec::new();
        for (instruction, _) in arms {
            match *instruction {
                // Only a store outlives its arm, and a store to a known place is a copy.
                Instruction::Pure(Pure::Copy { from, to }) => written.push(Span { at: to, ..from }),
                Instruction::Pure(_) | Instruction::Jump(_) | Instruction::Branch { .. } => {}
                Instruction::Chain { .. } | Instruction::LoadOwn { .. } | Instruction::Load(_) => {}
                Instruction::Enter(_) | Instruction::Merge(_) | Instruction::Continue(_) => {}
                _ => return Ok(()),
            }
        }
        for phi in merge.instructions.iter().filter(|instruction| instruction.class.opcode == Op::Phi) {
            written.push(self.value(phi.result_id.unwrap_or(0))?.span);
        }
        if let Instruction::Branch { selector, ref mut steers, .. } = self.shader.code[branch].0 {
            *steers = false;
            self.emit_pure(Pure::Taint { from: selector, spans: written.into() });
        }
        Ok(())
    }
}
