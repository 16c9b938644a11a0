//! Evaluates a module's constants, and gives its variables their places.

use std::collections::HashSet;

use rspirv::dr::{self, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass};

use super::types::{Space, Type};
use super::{Decoded, Decoder, Id, literal, unmodelled};
use crate::plan::{Descriptor, Scalar};
use crate::reference::code::{Declaration, Pure, Reach, Slot, Span, pointer};
use crate::reference::limits::MAX_WORDS;
use crate::reference::{Unmodelled, Word};

impl Decoder<'_> {
    pub(super) fn globals(&mut self, entry: &dr::Instruction, functions: &[&dr::Function]) -> Decoded {
        let code = functions.iter().flat_map(|function| function.all_inst_iter());
        self.used = code.flat_map(|it| it.operands.iter().filter_map(Operand::id_ref_any)).collect();
        let interface: HashSet<_> = entry.operands.iter().filter_map(Operand::id_ref_any).collect();
        for global in &self.module.types_global_values {
            let result = global.result_id.unwrap_or_default();
            match global.class.opcode {
                Op::Line | Op::NoLine | Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {}
                Op::Variable => {
                    let class = global.operands[0].unwrap_storage_class();
                    // An input that nothing reads can still ask for sample shading, and an output have an initialiser.
                    let is_port = matches!(class, StorageClass::Input | StorageClass::Output);
                    if self.used.contains(&result) || (is_port && interface.contains(&result)) {
                        self.variable(global)?;
                    }
                }
                op if op.is_type() => self.declare_type(global)?,
                _ => self.global_constant(global)?,
            }
            self.site += 1;
        }
        if self.has_workgroup_blocks {
            self.shader.workgroup_cell = if self.shader.has_narrow_scalars { 1 } else { 4 };
            let bytes = self.shader.workgroup_memory.iter().copied();
            self.shader.workgroup_memory = bytes.step_by(self.shader.workgroup_cell).collect();
        }
        Ok(())
    }

    fn global_constant(&mut self, constant: &dr::Instruction) -> Decoded {
        let bits = match constant.class.opcode {
            Op::ConstantTrue | Op::SpecConstantTrue => 1,
            Op::ConstantFalse | Op::SpecConstantFalse => 0,
            Op::Constant | Op::SpecConstant => literal(&constant.operands[0]).ok_or_else(|| unmodelled(constant))?,
            Op::ConstantNull => {
                let span = self.define(constant)?;
                if let Type::Pointer(..) = self.ty(constant.result_type.unwrap_or_default())? {
                    self.shader.registers[span.at].bits = pointer::NULL;
                }
                return Ok(());
            }
            Op::SpecConstantOp => {
                let [Operand::LiteralSpecConstantOpInteger(op), operands @ ..] = &constant.operands[..] else {
                    return Err(unmodelled(constant));
                };
                let plain = dr::Instruction::new(*op, constant.result_type, constant.result_id, operands.to_vec());
                return self.computation(&plain);
            }
            _ => return self.computation(constant),
        };
        let id = self.decoration_number(constant.result_id.unwrap_or_default(), None, Decoration::SpecId);
        let given = self.program.constants.iter().find(|given| Some(given.id as usize) == id);
        let bits = given.map_or(bits, |given| given.bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)));
        let bits = match self.scalar(constant.result_type.unwrap_or_default())? {
            Scalar::BOOL => u64::from(bits != 0),
            scalar => bits & (u64::MAX >> (64 - scalar.bits)),
        };
        self.define_constant(constant, bits).map(drop)
    }

    pub(super) fn variable(&mut self, variable: &dr::Instruction) -> Decoded {
        let result = variable.result_id.unwrap_or_default();
        let (space, ty) = self.pointee(variable.result_type.unwrap_or_default())?;
        let (mut descriptors, first_slot) = (None, self.shader.slots.len());
        let address = match variable.operands[0].unwrap_storage_class() {
            StorageClass::Workgroup if self.is_block(ty) => self.workgroup_block(variable, ty).map(|()| 0)?,
            StorageClass::PushConstant => pointer::NEXT_SLOT,
            StorageClass::Uniform | StorageClass::StorageBuffer => {
                let slots = self.bind(result, ty)?;
                descriptors = Some(slots.len());
                slots.start as u64 * pointer::NEXT_SLOT
            }
            StorageClass::UniformConstant => {
                let slots = self.bind(result, ty)?;
                descriptors = Some(slots.len());
                let element = if let Type::Array(element, _) = *self.ty(ty)? { element } else { ty };
                let span = self.allocate(self.words(element)? * slots.len())?;
                // A combined image and sampler has two handles, which name one slot.
                for (index, word) in self.shader.registers[span.range()].iter_mut().enumerate() {
                    *word = Word::exact((slots.start + index * slots.len() / span.len) as u64);
                }
                span.at as u64
            }
            _ if space == Space::Workgroup => {
                let (at, len) = (self.shader.workgroup_memory.len(), self.words(ty)?);
                if at + len > MAX_WORDS {
                    return Err(Unmodelled(format!("a workgroup with more than {MAX_WORDS} scalars")));
                }
                let word = self.workgroup_start(variable);
                self.shader.workgroup_variables.push(at * pointer::WORKGROUP_SCALAR);
                self.shader.workgroup_memory.resize(at + len, word);
                (at * pointer::WORKGROUP_SCALAR) as u64
            }
            class => {
                let span = self.allocate(self.words(ty)?)?;
                self.initialise(variable, span)?;
                if let StorageClass::Input | StorageClass::Output = class {
                    self.declare_ports(result, ty, span.at, class == StorageClass::Input)?;
                }
                span.at as u64
            }
        };
        let value = self.define_constant(variable, address)?;
        value.descriptors = descriptors;
        value.reach = Reach { slots: descriptors.map(|len| (first_slot, first_slot + len)), bytes: None };
        Ok(())
    }

    /// Vulkan allows no initialiser here but the null constant.
    fn workgroup_start(&mut self, variable: &dr::Instruction) -> Word {
        match variable.operands.len() {
            1 => self.uninitialised(variable.result_id.unwrap_or_default()),
            _ => Word::exact(0),
        }
    }

    /// Gives each byte a word, since the narrowest scalar of the module is not known yet.
    fn workgroup_block(&mut self, variable: &dr::Instruction, ty: Id) -> Decoded {
        self.has_workgroup_blocks = true;
        let len = self.layout(ty, Space::Explicit, None)?.iter().map(|(at, size)| at + size).max().unwrap_or(0);
        if len > MAX_WORDS {
            return Err(Unmodelled(format!("a workgroup block of more than {MAX_WORDS} bytes")));
        }
        let word = self.workgroup_start(variable);
        let memory = &mut self.shader.workgroup_memory;
        memory.resize(memory.len().max(len), word);
        if !word.taint.is_some() {
            memory[..len].fill(word);
        }
        Ok(())
    }

    fn initialise(&mut self, variable: &dr::Instruction, to: Span) -> Decoded {
        let pure = match variable.operands.len() {
            1 => Pure::Fill { word: self.uninitialised(variable.result_id.unwrap_or_default()), to },
            _ => Pure::Copy { from: self.operand(variable, 1)?.span, to: to.at },
        };
        self.emit_pure(pure);
        Ok(())
    }

    fn uninitialised(&mut self, variable: Id) -> Word {
        let message = format!("nothing has written to the variable %{variable}");
        Word::exact(0).tainted(self.log.undefined(self.site, &message))
    }

    /// `element` is the type of one descriptor.
    fn declaration(&self, variable: Id, element: Id, is_array: bool) -> Declaration {
        let is_coherent = |target, member| {
            [Decoration::Coherent, Decoration::Volatile].iter().any(|&it| self.decoration(target, member, it).is_some())
        };
        let offsets: Vec<_> =
            (0..).map_while(|member| self.decoration_number(element, Some(member), Decoration::Offset)).collect();
        let bytes_of =
            |start: usize| start..offsets.iter().copied().filter(|&it| it > start).min().unwrap_or(usize::MAX);
        let members = offsets.iter().zip(0..).filter(|&(_, member)| is_coherent(element, Some(member)));
        let whole = is_coherent(variable, None).then_some(0..usize::MAX);
        let is_aliased = self.decoration(variable, None, Decoration::Aliased).is_some();
        Declaration {
            variable: if is_aliased { 0 } else { self.shader.slots.len() as u16 },
            is_array,
            coherent: whole.into_iter().chain(members.map(|(&start, _)| bytes_of(start))).collect(),
        }
    }

    /// Returns the slots of the variable's descriptors.
    fn bind(&mut self, variable: Id, ty: Id) -> Decoded<std::ops::Range<usize>> {
        let number = |decoration| self.decoration_number(variable, None, decoration).unwrap_or(0) as u32;
        let (set, binding) = (number(Decoration::DescriptorSet), number(Decoration::Binding));
        let bound = self.pipeline.bindings.iter().find(|bound| (bound.set, bound.binding) == (set, binding));
        let descriptors = bound.map_or(&[][..], |bound| &bound.descriptors);
        let (element, wanted) = match *self.ty(ty)? {
            Type::Array(element, Some(len)) => (element, len),
            Type::Array(element, None) => (element, descriptors.len().max(1)),
            _ => (ty, 1),
        };
        if descriptors.len() < wanted {
            return Err(Unmodelled(format!("set {set}, binding {binding} without its descriptors")));
        }
        let is_read_only = |target, member| self.decoration(target, member, Decoration::NonWritable).is_some();
        let members = if let Type::Struct(members) = self.ty(element)? { members.len() as u32 } else { 1 };
        if !is_read_only(variable, None) && !(0..members).all(|member| is_read_only(element, Some(member))) {
            use Descriptor::*;
            let writes = |it: &&Descriptor| matches!(it, StorageBuffer(_) | StorageTexelBuffer(..) | StorageImage(_));
            self.shader.writable.extend(descriptors.iter().filter(writes));
        }
        let (first, declaration) = (self.shader.slots.len(), self.declaration(variable, element, wanted > 1));
        self.shader.declarations.resize(first + wanted, declaration);
        self.shader.slots.extend(descriptors[..wanted].iter().copied().map(Slot::Bound));
        self.shader.windows.extend(bound.iter().flat_map(|it| it.elements()).take(wanted).map(|(_, window)| window));
        Ok(first..self.shader.slots.len())
    }
}
