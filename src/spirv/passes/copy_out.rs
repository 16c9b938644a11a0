//! Writes the code that copies a value of any plain type into a buffer of `u32`.
//!
//! Each scalar starts a word, so the buffer needs no feature for 8, 16 or 64-bit storage. Arrays are
//! copied in loops, so the code is as long as the type's declaration.

use rspirv::dr::Operand;
use rspirv::spirv::{MemoryAccess, Op, StorageClass, Word};

use crate::plan::{Layout, Member, Scalar, ScalarKind};
use crate::spirv::code::Code;
use crate::spirv::edit::Editor;
use crate::spirv::id_operand;

pub(super) const WORD: usize = 4;

/// A type, and how its copy is laid out.
pub(super) struct Shape {
    ty: Word,
    /// Saturating.
    pub words: usize,
    parts: Parts,
}

enum Parts {
    Scalar(Scalar),
    Vector(Box<Shape>, u32),
    Array(Box<Shape>, u32),
    Struct(Vec<Shape>),
}

impl Shape {
    /// Also `layout` with the offsets of the copy. `None` unless it describes `ty` and has a size.
    pub fn of(editor: &Editor, ty: Word, layout: &Layout) -> Option<(Self, Layout)> {
        let declaration = editor.global(ty)?;
        let part = |index, layout: &Layout| Self::of(editor, id_operand(declaration, index)?, layout);
        let (words, parts, layout) = match (declaration.class.opcode, layout) {
            (Op::TypeBool | Op::TypeInt | Op::TypeFloat, Layout::Scalar(leaf)) => {
                (leaf.scalar.bytes().div_ceil(WORD), Parts::Scalar(leaf.scalar), Layout::scalar(leaf.scalar))
            }
            (Op::TypeVector, Layout::Vector(leaves)) => {
                let (scalar, len) = (leaves.first()?.scalar, leaves.len());
                let (component, _) = part(0, &Layout::scalar(scalar))?;
                let layout = Layout::vector(scalar, len, component.words * WORD);
                (component.words * len, Parts::Vector(Box::new(component), len as u32), layout)
            }
            (Op::TypeArray | Op::TypeMatrix, Layout::Array { element, len: Some(len), .. }) => {
                let (element, layout) = part(0, element)?;
                let layout = Layout::array(layout, Some(*len), element.words.saturating_mul(WORD));
                (element.words.saturating_mul(*len), Parts::Array(Box::new(element), (*len).try_into().ok()?), layout)
            }
            (Op::TypeStruct, Layout::Struct(members)) => {
                let (mut words, mut shapes, mut placed) = (0usize, Vec::new(), Vec::new());
                for (index, member) in members.iter().enumerate() {
                    let (shape, layout) = part(index, &member.layout)?;
                    placed.push(Member { name: member.name.clone(), offset: words.saturating_mul(WORD), layout });
                    words = words.saturating_add(shape.words);
                    shapes.push(shape);
                }
                (words, Parts::Struct(shapes), Layout::Struct(placed))
            }
            _ => return None,
        };
        Some((Self { ty, words, parts }, layout))
    }
}

/// `start + index * stride`
pub(super) fn offset(code: &mut Code, start: Word, index: Word, stride: usize) -> Word {
    let (uint, stride) = (code.u32_type(), code.u32(stride as u32));
    let distance = code.compute(Op::IMul, uint, &[index, stride]);
    code.compute(Op::IAdd, uint, &[start, distance])
}

fn advance(code: &mut Code, at: Word, words: usize) -> Word {
    let (uint, words) = (code.u32_type(), code.u32(words as u32));
    code.compute(Op::IAdd, uint, &[at, words])
}

pub(super) struct CopyOut {
    /// Of the variable that is copied.
    pub class: StorageClass,
    pub buffer: Word,
    pub buffer_class: StorageClass,
}

impl CopyOut {
    /// Copies what `pointer` points to, starting at the word whose index is the value `at`.
    pub fn copy(&self, code: &mut Code, pointer: Word, shape: &Shape, mut at: Word) {
        let copy_part = |code: &mut Code, part: &Shape, index, at| {
            let ty = code.pointer_type(self.class, part.ty);
            let part_pointer = code.compute(Op::AccessChain, ty, &[pointer, index]);
            self.copy(code, part_pointer, part, at);
        };
        let parts = match &shape.parts {
            Parts::Scalar(scalar) => return self.copy_scalar(code, pointer, shape.ty, *scalar, at),
            Parts::Array(element, len) => {
                return code.repeat(*len, |code, index| {
                    let at = offset(code, at, index, element.words);
                    copy_part(code, element, index, at);
                });
            }
            Parts::Vector(component, len) => vec![&**component; *len as usize],
            Parts::Struct(members) => members.iter().collect(),
        };
        for (index, part) in (0..).zip(parts) {
            let index = code.u32(index);
            copy_part(code, part, index, at);
            at = advance(code, at, part.words);
        }
    }

    fn copy_scalar(&self, code: &mut Code, pointer: Word, ty: Word, scalar: Scalar, at: Word) {
        let mut operands = vec![Operand::IdRef(pointer)];
        if self.class == StorageClass::Workgroup && code.has_vulkan_memory_model() {
            // A barrier orders only accesses that are not private.
            operands.push(MemoryAccess::NON_PRIVATE_POINTER.into());
        }
        let value = code.compute_with(Op::Load, ty, operands);
        let (uint, zero) = (code.u32_type(), code.u32(0));
        let word_pointer = code.pointer_type(self.buffer_class, uint);
        for (index, word) in to_words(code, value, ty, scalar).into_iter().enumerate() {
            let at = if index == 0 { at } else { advance(code, at, index) };
            let target = code.compute(Op::AccessChain, word_pointer, &[self.buffer, zero, at]);
            code.run(Op::Store, &[target, word]);
        }
    }
}

/// The scalar's bits, lowest first.
fn to_words(code: &mut Code, value: Word, ty: Word, scalar: Scalar) -> Vec<Word> {
    let uint = code.u32_type();
    match (scalar.kind, scalar.bits) {
        (ScalarKind::Bool, _) => {
            let [zero, one] = [0, 1].map(|value| code.u32(value));
            vec![code.compute(Op::Select, uint, &[value, one, zero])]
        }
        (ScalarKind::Uint, 32) => vec![value],
        (_, 32) => vec![code.compute(Op::Bitcast, uint, &[value])],
        (_, 64) => {
            let pair = code.vector_type(uint, 2);
            let halves = code.compute(Op::Bitcast, pair, &[value]);
            vec![code.extract(uint, halves, 0), code.extract(uint, halves, 1)]
        }
        (ScalarKind::Float, _) => {
            // As a pair, since a cast to a 16-bit integer would need another feature.
            let (pair, zero) = (code.vector_type(ty, 2), code.null(ty));
            let padded = code.compute(Op::CompositeConstruct, pair, &[value, zero]);
            vec![code.compute(Op::Bitcast, uint, &[padded])]
        }
        _ => vec![code.compute(Op::UConvert, uint, &[value])],
    }
}
