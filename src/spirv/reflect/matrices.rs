//! The shapes of cooperative matrices that a module needs a device to list.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{CooperativeMatrixOperands as Flags, Op, Scope};

use super::Reflection;
use crate::plan::{Matrix, Needs, Scalar, ScalarKind, Stage};
use crate::spirv::id_operand;

impl Reflection<'_> {
    pub(super) fn add_matrix_needs(&self, stage: Stage, needs: &mut Needs) -> Result<(), String> {
        for instruction in self.module.all_inst_iter() {
            match instruction.class.opcode {
                Op::TypeCooperativeMatrixKHR if stage != Stage::Compute => {
                    return Err("cooperative matrices outside compute shaders".into());
                }
                Op::TypeCooperativeMatrixKHR => needs.named(self.matrix(instruction)?.feature()),
                Op::CooperativeMatrixMulAddKHR => needs.named(self.product(instruction)?),
                _ => {}
            }
        }
        Ok(())
    }

    fn matrix(&self, definition: &Instruction) -> Result<Matrix, String> {
        let constant = |index| id_operand(definition, index).and_then(|id| self.constant(id)?.try_into().ok());
        match [1, 2, 3, 4].map(constant) {
            [Some(scope), Some(rows), Some(columns), Some(role)] if scope == Scope::Subgroup as u32 => {
                Ok(Matrix { scalar: self.scalar(id_operand(definition, 0).unwrap_or(0))?, rows, columns, role })
            }
            _ => Err("a cooperative matrix that is not one subgroup's, or whose size does not fold".into()),
        }
    }

    /// The instruction says which integers are signed, whatever their types do.
    fn product(&self, instruction: &Instruction) -> Result<String, String> {
        let flags = match instruction.operands.get(3) {
            Some(Operand::CooperativeMatrixOperands(flags)) => *flags,
            _ => Flags::empty(),
        };
        let matrix = |id: Option<u32>, signed| {
            let matrix = self.matrix(self.type_of(id.unwrap_or(0))?)?;
            let kind = if flags.contains(signed) { ScalarKind::Sint } else { ScalarKind::Uint };
            let scalar = if matrix.scalar.is_integer() { Scalar::new(kind, matrix.scalar.bits) } else { matrix.scalar };
            Ok::<_, String>(Matrix { scalar, ..matrix })
        };
        let matrices = [
            matrix(id_operand(instruction, 0), Flags::MATRIX_A_SIGNED_COMPONENTS_KHR)?,
            matrix(id_operand(instruction, 1), Flags::MATRIX_B_SIGNED_COMPONENTS_KHR)?,
            matrix(id_operand(instruction, 2), Flags::MATRIX_C_SIGNED_COMPONENTS_KHR)?,
            matrix(instruction.result_id, Flags::MATRIX_RESULT_SIGNED_COMPONENTS_KHR)?,
        ];
        Ok(Matrix::product_feature(matrices, flags.contains(Flags::SATURATING_ACCUMULATION_KHR)))
    }
}
