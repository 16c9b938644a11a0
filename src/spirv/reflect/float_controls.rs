//! The properties that an entry point's float controls need.

use foldhash::HashMap;
use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, ExecutionMode, FPFastMathMode, Word};

use super::{EntryPoint, Reflection, literal};
use crate::plan::{Feature, Needs, ScalarKind};

/// Code that promises less than all of these keeps signed zeros, infinities and NaNs.
const FINITE: FPFastMathMode = FPFastMathMode::NSZ.union(FPFastMathMode::NOT_INF).union(FPFastMathMode::NOT_NAN);

impl Reflection<'_> {
    pub(super) fn add_float_needs(&self, entry: &EntryPoint<'_>, needs: &mut Needs) {
        use ExecutionMode as Mode;
        let (mut denormals, mut rounding) = (HashMap::default(), HashMap::default());
        for (mode, operands) in self.modes(entry) {
            if let (Mode::FPFastMathDefault, &[Operand::IdRef(type_id), Operand::IdRef(flags)]) = (mode, operands) {
                let flags = FPFastMathMode::from_bits_truncate(self.constant(flags).unwrap_or(0) as u32);
                self.add_fast_math_needs(flags, type_id, needs);
            }
            let Some(bits) = literal(operands, 0) else { continue };
            match mode {
                Mode::DenormPreserve | Mode::DenormFlushToZero => _ = denormals.insert(bits, mode),
                Mode::RoundingModeRTE | Mode::RoundingModeRTZ => _ = rounding.insert(bits, mode),
                Mode::SignedZeroInfNanPreserve => {}
                _ => continue,
            }
            needs.named(format!("shader{mode:?}Float{bits}"));
        }
        for (all, some, modes) in [
            (Feature::DenormIndependenceAll, Feature::DenormIndependence32, denormals),
            (Feature::RoundingIndependenceAll, Feature::RoundingIndependence32, rounding),
        ] {
            let differ = |one, other| modes.get(&one).zip(modes.get(&other)).is_some_and(|(one, other)| one != other);
            if differ(16, 64) {
                needs.feature(all);
            } else if differ(16, 32) || differ(32, 64) {
                needs.feature(some);
            }
        }
        for instruction in &entry.code {
            let decoration =
                instruction.result_id.and_then(|id| self.decoration((id, None), Decoration::FPFastMathMode));
            let Some(&[Operand::FPFastMathMode(flags)]) = decoration else { continue };
            let operands =
                instruction.operands.iter().filter_map(|it| self.definition(it.id_ref_any()?).ok()?.result_type);
            for type_id in instruction.result_type.into_iter().chain(operands) {
                self.add_fast_math_needs(flags, type_id, needs);
            }
        }
    }

    fn add_fast_math_needs(&self, flags: FPFastMathMode, type_id: Word, needs: &mut Needs) {
        if !flags.contains(FINITE) {
            for scalar in self.scalars_within(type_id).filter(|scalar| scalar.kind == ScalarKind::Float) {
                needs.named(format!("shaderSignedZeroInfNanPreserveFloat{}", scalar.bits));
            }
        }
    }
}
