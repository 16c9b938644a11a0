//! Decodes the instructions that compute a value from other values.

use rspirv::dr::{self, Operand};
use rspirv::spirv::{Decoration, GlslStd450Op, Op};

use super::types::{Space, Type};
use super::{Decoded, Decoder, Value, id, literal, unmodelled};
use crate::reference::alu::Operation;
use crate::reference::code::{Instruction, InterpolateAt, Pure, Span};
use crate::reference::{Unmodelled, Word};
use crate::spirv::string_operand;

impl Decoder<'_> {
    pub(super) fn computation(&mut self, instruction: &dr::Instruction) -> Decoded {
        let parts = match instruction.class.opcode {
            Op::Undef => {
                let (span, word) = (self.define(instruction)?, self.undefined("OpUndef has no defined value"));
                self.shader.registers[span.range()].fill(word);
                return Ok(());
            }
            // A value never changes while it can still be used, so these need no registers of their own.
            Op::CopyObject | Op::CopyLogical | Op::CompositeExtract | Op::Image | Op::ExpectKHR => {
                let whole = self.operand(instruction, 0)?;
                let at = self.member(whole, &instruction.operands[1..])?.at;
                let span = Span { at, len: self.words(instruction.result_type.unwrap_or(0))? };
                let value = self.name(instruction, span)?;
                *value = Value { span, ty: value.ty, ..whole };
                return Ok(());
            }
            Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite
                if instruction.operands.len() != 1 =>
            {
                self.operands(instruction, 0)?.iter().map(|value| value.span).collect()
            }
            // One part fills the whole, which is also how a cooperative matrix is made.
            Op::CompositeConstruct
            | Op::ConstantComposite
            | Op::SpecConstantComposite
            | Op::CompositeConstructReplicateEXT
            | Op::ConstantCompositeReplicateEXT
            | Op::SpecConstantCompositeReplicateEXT => {
                let part = self.operand(instruction, 0)?.span;
                vec![part; self.words(instruction.result_type.unwrap_or(0))? / part.len.max(1)]
            }
            Op::CompositeInsert => {
                let whole = self.operand(instruction, 1)?;
                let (old, Span { at, len }) = (self.member(whole, &instruction.operands[2..])?, whole.span);
                let after = Span { at: old.at + old.len, len: at + len - old.at - old.len };
                vec![Span { at, len: old.at - at }, self.operand(instruction, 0)?.span, after]
            }
            Op::VectorShuffle => self.shuffle(instruction)?,
            Op::Select if !self.is_vector_or_scalar(instruction) => {
                let condition = self.register(instruction, 0)?;
                let if_true = self.movable(self.operand(instruction, 1)?)?.at;
                let if_false = self.movable(self.operand(instruction, 2)?)?.at;
                let to = self.define(instruction)?;
                self.emit_pure(Pure::Choose { condition, if_true, if_false, to });
                return Ok(());
            }
            Op::ExtInst => return self.extended(instruction),
            _ => return self.arithmetic(instruction, false),
        };
        let to = self.define(instruction)?.at;
        self.emit_pure(Pure::Gather { parts: parts.into(), to });
        Ok(())
    }

    fn is_vector_or_scalar(&self, instruction: &dr::Instruction) -> bool {
        matches!(self.ty(instruction.result_type.unwrap_or(0)), Ok(Type::Scalar(_) | Type::Vector(..)))
    }

    fn undefined(&mut self, message: &str) -> Word {
        Word::exact(0).tainted(self.log.undefined(self.site, message))
    }

    fn operands(&self, instruction: &dr::Instruction, first: usize) -> Decoded<Vec<Value>> {
        instruction.operands[first..].iter().filter_map(Operand::id_ref_any).map(|id| self.value(id)).collect()
    }

    fn member(&self, whole: Value, indices: &[Operand]) -> Decoded<Span> {
        let (mut ty, mut at) = (whole.ty, whole.span.at);
        for index in indices.iter().filter_map(literal).map(|index| index as usize) {
            let part = self.part(ty, index, Space::Registers, None)?;
            if part.len.is_some_and(|len| index >= len) {
                return Err(Unmodelled("a constant index past the end of a specialised array".into()));
            }
            (ty, at) = (part.ty, at + part.offset + index * part.stride);
        }
        Ok(Span { at, len: self.words(ty)? })
    }

    fn shuffle(&mut self, instruction: &dr::Instruction) -> Decoded<Vec<Span>> {
        let both = self.operand(instruction, 0)?.span.range().chain(self.operand(instruction, 1)?.span.range());
        let mut parts = Vec::new();
        for index in instruction.operands[2..].iter().filter_map(literal) {
            parts.push(match both.clone().nth(index as usize) {
                Some(at) => Span { at, len: 1 },
                None => {
                    let span = self.allocate(1)?;
                    self.shader.registers[span.at] = self.undefined("the shuffle leaves this component undefined");
                    span
                }
            });
        }
        Ok(parts)
    }

    fn extended(&mut self, instruction: &dr::Instruction) -> Decoded {
        let set = id(instruction, 0)?;
        let import = self.module.ext_inst_imports.iter().find(|import| import.result_id == Some(set));
        match import.and_then(|import| string_operand(import, 0)).unwrap_or_default() {
            "GLSL.std.450" => {}
            name if name.starts_with("NonSemantic.") => return Ok(()),
            name => return Err(Unmodelled(format!("the instruction set {name}"))),
        }
        let at = match literal(&instruction.operands[1]).and_then(|number| GlslStd450Op::from_u32(number as u32)) {
            Some(GlslStd450Op::Modf) => return self.through_pointer(instruction, GlslStd450Op::ModfStruct),
            Some(GlslStd450Op::Frexp) => return self.through_pointer(instruction, GlslStd450Op::FrexpStruct),
            Some(GlslStd450Op::InterpolateAtCentroid) => InterpolateAt::Centroid,
            Some(GlslStd450Op::InterpolateAtSample) => InterpolateAt::Sample(self.register(instruction, 3)?),
            Some(GlslStd450Op::InterpolateAtOffset) => InterpolateAt::Offset(self.register(instruction, 3)?),
            _ => return self.arithmetic(instruction, true),
        };
        let (pointer, to) = (self.register(instruction, 2)?, self.define(instruction)?);
        self.emit(Instruction::Interpolate { pointer, at, to });
        Ok(())
    }

    /// Computes both results by the struct form, and stores the second.
    fn through_pointer(&mut self, instruction: &dr::Instruction, struct_form: GlslStd450Op) -> Decoded {
        let mut rewritten = instruction.clone();
        rewritten.operands[1] = Operand::LiteralExtInstInteger(struct_form as u32);
        rewritten.operands.truncate(3);
        let (operation, operands) = self.operation(&rewritten, true)?;
        let first = self.define(instruction)?;
        let second = self.allocate(first.len)?;
        self.emit_pure(Pure::Alu { operation, operands, to: Span { len: 2 * first.len, ..first }, relaxed: false });
        self.store(id(instruction, 3)?, second, &[])
    }

    pub(super) fn operation(&self, instruction: &dr::Instruction, glsl: bool) -> Decoded<(Operation, Box<[Span]>)> {
        let operands = self.operands(instruction, if glsl { 2 } else { 0 }).map_err(|_| unmodelled(instruction))?;
        let shapes: Option<Vec<_>> = operands.iter().map(|value| self.shape(value.ty)).collect();
        let known = instruction.result_type.and_then(|ty| self.shape(ty)).zip(shapes.filter(|all| all.len() <= 4));
        let operation = known.and_then(|(result, shapes)| Operation::decode(instruction, glsl, result, &shapes));
        let name = || match instruction.operands.get(1).and_then(literal).filter(|_| glsl) {
            Some(number) => Unmodelled(format!("instruction {number} of GLSL.std.450")),
            None => unmodelled(instruction),
        };
        Ok((operation.ok_or_else(name)?, operands.iter().map(|value| value.span).collect()))
    }

    fn arithmetic(&mut self, instruction: &dr::Instruction, glsl: bool) -> Decoded {
        let (operation, operands) = self.operation(instruction, glsl)?;
        let (result, to) = (instruction.result_id.unwrap_or(0), self.define(instruction)?);
        let has = |decoration| self.decoration(result, None, decoration).is_some();
        let (op, relaxed) = (instruction.class.opcode, has(Decoration::RelaxedPrecision));
        let mut operation = operation.under(self.float_rules(instruction)).without_wrap(
            op,
            has(Decoration::NoSignedWrap),
            has(Decoration::NoUnsignedWrap),
        );
        if op == Op::FConvert {
            let mode = match self.decoration(result, None, Decoration::FPRoundingMode) {
                Some(&[Operand::FPRoundingMode(mode)]) => Some(mode),
                _ => self.rounding_modes.get(&self.scalar(instruction.result_type.unwrap_or(0))?.bits.into()).copied(),
            };
            operation = mode.map_or(operation, |mode| operation.rounding(mode));
        }
        self.emit_pure(Pure::Alu { operation, operands, to, relaxed });
        if let Some(&condition) = self.weak.get(&result) {
            self.emit_pure(Pure::Choose { condition, if_true: self.zero, if_false: to.at, to });
        }
        Ok(())
    }
}
