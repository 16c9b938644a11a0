//! What a device may do with an instruction's floats, after Vulkan's "Precision and Operation of SPIR-V
//! Instructions".

use rspirv::dr::{self, Operand};
use rspirv::spirv::{Decoration, ExecutionMode, FPFastMathMode as Flags, Op};

use super::{Decoder, literal};
use crate::plan::ScalarKind;
use crate::reference::alu::FloatRules;

impl Decoder<'_> {
    pub(super) fn float_rules(&self, instruction: &dr::Instruction) -> FloatRules {
        if !self.is_strict {
            return FloatRules::USUAL;
        }
        let operands = instruction.operands.iter().filter_map(|it| Some(self.values.get(&it.id_ref_any()?)?.ty));
        let scalars = instruction.result_type.into_iter().chain(operands).filter_map(|ty| self.shape(ty));
        let widths: Vec<_> =
            scalars.filter(|it| it.scalar.kind == ScalarKind::Float).map(|it| it.scalar.bits).collect();
        let decoration = |wanted| self.decoration(instruction.result_id?, None, wanted);
        let stated = match decoration(Decoration::FPFastMathMode) {
            Some(&[Operand::FPFastMathMode(flags)]) => Some(flags),
            _ => widths.iter().filter_map(|&width| self.default_flags(width)).reduce(|all, more| all | more),
        };
        if let Some(flags) = stated {
            return FloatRules {
                rearranges: flags.intersects(Flags::FAST | Flags::ALLOW_REASSOC | Flags::ALLOW_RECIP),
                ignores_zero_sign: flags.intersects(Flags::FAST | Flags::NSZ),
                assumes_finite: flags.intersects(Flags::FAST | Flags::NOT_INF | Flags::NOT_NAN),
            };
        }
        let is_declared = |&width: &u8| {
            let mut declared = self.modes_of(ExecutionMode::SignedZeroInfNanPreserve);
            declared.any(|operands| operands.first().and_then(literal) == Some(width.into()))
        };
        let preserves = respects_preserve_mode(instruction.class.opcode) && widths.iter().all(is_declared);
        FloatRules {
            rearranges: decoration(Decoration::NoContraction).is_none(),
            ignores_zero_sign: !preserves,
            assumes_finite: !preserves,
        }
    }

    fn default_flags(&self, width: u8) -> Option<Flags> {
        self.modes_of(ExecutionMode::FPFastMathDefault).find_map(|operands| {
            let [ty, flags] = [operands.first()?.id_ref_any()?, operands.get(1)?.id_ref_any()?];
            let flags = self.known(*self.values.get(&flags)?)?;
            (self.shape(ty)?.scalar.bits == width).then(|| Flags::from_bits_retain(flags as u32))
        })
    }
}

/// The extended instructions and a few others may assume finite operands whatever the mode says.
fn respects_preserve_mode(op: Op) -> bool {
    use Op::*;
    !matches!(op, ExtInst | FRem | FMod | QuantizeToF16 | GroupNonUniformFAdd | GroupNonUniformFMul)
}
