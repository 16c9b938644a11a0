//! Decodes cooperative matrices. Each invocation of the subgroup holds the whole of one, row after row.

use rspirv::dr::{self, Operand};
use rspirv::spirv::{CooperativeMatrixOperands as Flags, Op};

use super::types::Space;
use super::{Decoded, Decoder, id, unmodelled};
use crate::plan::{Scalar, ScalarKind};
use crate::reference::alu::{Operation, Shape};
use crate::reference::code::{CoopMatrix, Instruction, Pure, Reach};

impl Decoder<'_> {
    /// Returns whether the instruction is one of these.
    pub(super) fn coop_matrix_instruction(&mut self, instruction: &dr::Instruction) -> Decoded<bool> {
        match instruction.class.opcode {
            Op::CooperativeMatrixLoadKHR => self.move_coop_matrix(instruction, false)?,
            Op::CooperativeMatrixStoreKHR => self.move_coop_matrix(instruction, true)?,
            Op::CooperativeMatrixMulAddKHR => self.multiply_coop_matrices(instruction)?,
            _ => return Ok(false),
        }
        self.shader.has_subgroup_operations = true;
        Ok(true)
    }

    fn move_coop_matrix(&mut self, instruction: &dr::Instruction, stores: bool) -> Decoded {
        let (pointer, after) = (self.operand(instruction, 0)?, usize::from(stores));
        let (value, ty) = match stores {
            true => self.operand(instruction, 1).map(|value| (value.span, value.ty))?,
            false => (self.define(instruction)?, instruction.result_type.unwrap_or(0)),
        };
        let (space, element) = self.pointee(pointer.ty)?;
        let (shape, held_in) = (self.shape(ty).ok_or_else(|| unmodelled(instruction))?, self.scalar(element)?.bytes());
        let (layout, is_spread) = (self.constant(instruction, after + 1)?, space == Space::Workgroup);
        if layout > 1 || (is_spread && held_in < shape.scalar.bytes()) {
            return Err(unmodelled(instruction));
        }
        let matrix = CoopMatrix {
            stores,
            shape,
            is_column_major: layout == 1,
            stride: self.register(instruction, after + 2)?,
            stride_unit: held_in * self.words(element)?,
            workgroup_scalar: is_spread.then_some(held_in),
            transfer: self
                .transfer(id(instruction, 0)?, value, &instruction.operands)?
                .ok_or_else(|| unmodelled(instruction))?,
        };
        if stores {
            self.note_write(pointer.ty, Reach { bytes: None, ..pointer.reach });
        }
        self.emit(Instruction::CoopMatrix(Box::new(matrix)));
        Ok(())
    }

    fn multiply_coop_matrices(&mut self, instruction: &dr::Instruction) -> Decoded {
        let flags = match instruction.operands.get(3) {
            Some(&Operand::CooperativeMatrixOperands(flags)) => flags,
            _ => Flags::empty(),
        };
        // The flags, not the types, say which integers are signed.
        let shape = |ty, signed: Flags| {
            let shape = self.shape(ty).ok_or_else(|| unmodelled(instruction))?;
            let kind = if flags.contains(signed) { ScalarKind::Sint } else { ScalarKind::Uint };
            let scalar = if shape.scalar.is_integer() { Scalar { kind, ..shape.scalar } } else { shape.scalar };
            Decoded::Ok(Shape { scalar, ..shape })
        };
        let [a, b, c] = [self.operand(instruction, 0)?, self.operand(instruction, 1)?, self.operand(instruction, 2)?];
        let shapes = [
            shape(a.ty, Flags::MATRIX_A_SIGNED_COMPONENTS_KHR)?,
            shape(b.ty, Flags::MATRIX_B_SIGNED_COMPONENTS_KHR)?,
            shape(c.ty, Flags::MATRIX_C_SIGNED_COMPONENTS_KHR)?,
        ];
        let result = shape(instruction.result_type.unwrap_or(0), Flags::MATRIX_RESULT_SIGNED_COMPONENTS_KHR)?;
        if flags.contains(Flags::SATURATING_ACCUMULATION_KHR) {
            return Err(unmodelled(instruction));
        }
        let (operation, to) = (Operation::multiply_coop_matrices(result, shapes), self.define(instruction)?);
        self.emit_pure(Pure::Alu { operation, operands: [a.span, b.span, c.span].into(), to, relaxed: false });
        Ok(())
    }
}
