//! Takes explicit layout off the types in workgroup memory, where naga puts it and Vulkan forbids it.
//!
//! A type that no buffer holds just loses its decorations. One that a buffer holds too gets a plain
//! twin for workgroup pointers, and a value of it is rebuilt when it is loaded or stored whole.

use foldhash::{HashMap, HashSet};
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass, Word};

use crate::spirv::id_operand;
use crate::spirv::reflect::TypeBudget;

pub(super) fn remove_layout(module: &mut dr::Module) -> Result<(), String> {
    let shared = held_types(module, &[StorageClass::Workgroup]);
    if shared.is_empty() {
        return Ok(());
    }
    let buffered =
        held_types(module, &[StorageClass::StorageBuffer, StorageClass::Uniform, StorageClass::PushConstant]);
    module.annotations.retain(|annotation| {
        use Decoration::{ArrayStride, ColMajor, MatrixStride, Offset};
        let is_layout =
            |operand| matches!(operand, &Operand::Decoration(ArrayStride | ColMajor | MatrixStride | Offset));
        !annotation.operands.iter().any(is_layout)
            || id_operand(annotation, 0).is_none_or(|id| buffered.contains(&id) || !shared.contains(&id))
    });
    if shared.is_disjoint(&buffered) {
        return Ok(());
    }
    let mut twins = Twins { next_id: module.header.as_ref().map_or(0, |header| header.bound), ..Twins::default() };
    twins.declare(module, &shared, &buffered);
    for function in &mut module.functions {
        twins.convert_accesses(function)?;
    }
    module.header.iter_mut().for_each(|header| header.bound = twins.next_id);
    Ok(())
}

fn is_aggregate(instruction: &Instruction) -> bool {
    matches!(instruction.class.opcode, Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray)
}

fn pointee(instruction: &Instruction, classes: &[StorageClass]) -> Option<Word> {
    match (instruction.class.opcode, &instruction.operands[..]) {
        (Op::TypePointer, [Operand::StorageClass(class), Operand::IdRef(id)]) if classes.contains(class) => Some(*id),
        _ => None,
    }
}

/// The structs and arrays in memory of `classes`, at any depth.
fn held_types(module: &dr::Module, classes: &[StorageClass]) -> HashSet<Word> {
    let (mut reached, mut aggregates) = (HashSet::default(), HashSet::default());
    // A type is declared before its users, so one walk backwards finds them all.
    for global in module.types_global_values.iter().rev() {
        reached.extend(pointee(global, classes));
        if let Some(id) = global.result_id.filter(|id| is_aggregate(global) && reached.contains(id)) {
            aggregates.insert(id);
            reached.extend(global.operands.iter().filter_map(Operand::id_ref_any));
        }
    }
    aggregates
}

#[derive(Default)]
struct Twins {
    next_id: Word,
    /// For types, and for their null constants.
    twin: HashMap<Word, Word>,
    /// The type of each member or element, for the types that have a twin.
    parts: HashMap<Word, Vec<Word>>,
    /// For workgroup pointer types that now point to a twin, and their values: the type it replaced.
    replaced: HashMap<Word, Word>,
    budget: TypeBudget,
}

impl Twins {
    fn fresh(&mut self) -> Word {
        self.next_id += 1;
        self.next_id - 1
    }

    fn plain(&self, id: Word) -> Word {
        self.twin.get(&id).copied().unwrap_or(id)
    }

    fn use_twins(&self, instruction: &mut Instruction) {
        let ids = instruction.operands.iter_mut().filter_map(Operand::id_ref_any_mut);
        ids.chain(&mut instruction.result_type).for_each(|id| *id = self.plain(*id));
    }

    fn note_pointer(&mut self, instruction: &Instruction) -> bool {
        let replaced = instruction.result_type.and_then(|pointer| self.replaced.get(&pointer).copied());
        self.replaced.extend(instruction.result_id.zip(replaced));
        replaced.is_some()
    }

    fn declare(&mut self, module: &mut dr::Module, shared: &HashSet<Word>, buffered: &HashSet<Word>) {
        let mut lengths = HashMap::default();
        for mut global in std::mem::take(&mut module.types_global_values) {
            let (id, op) = (global.result_id.unwrap_or(0), global.class.opcode);
            let ids: Vec<_> = global.operands.iter().filter_map(Operand::id_ref_any).collect();
            let has_twin = |id: &Word| self.twin.contains_key(id);
            let needs_twin = match op {
                Op::ConstantNull => global.result_type.iter().any(has_twin),
                _ => shared.contains(&id) && (buffered.contains(&id) || ids.iter().any(has_twin)),
            };
            if let Some(replaced) = pointee(&global, &[StorageClass::Workgroup]).filter(has_twin) {
                self.replaced.insert(id, replaced);
                self.use_twins(&mut global);
            } else if self.note_pointer(&global) {
                self.use_twins(&mut global);
            } else if let (Op::Constant, &[Operand::LiteralBit32(value)]) = (op, &global.operands[..]) {
                lengths.insert(id, value as usize);
            }
            if needs_twin {
                let mut twin = Instruction { result_id: Some(self.fresh()), ..global.clone() };
                self.use_twins(&mut twin);
                self.twin.extend(global.result_id.zip(twin.result_id));
                let len = ids.get(1).filter(|_| op == Op::TypeArray).and_then(|len| lengths.get(len));
                // Rebuilding stops at the budget, so a longer list would never be read.
                let elements = len.map(|&len| vec![ids[0]; len.min(TypeBudget::PARTS + 1)]);
                self.parts.insert(id, elements.unwrap_or(ids));
                module.types_global_values.push(twin);
            }
            module.types_global_values.push(global);
        }
        let is_of_twin = |name: &&Instruction| id_operand(name, 0).is_some_and(|id| self.twin.contains_key(&id));
        let mut names: Vec<_> = module.debug_names.iter().filter(is_of_twin).cloned().collect();
        names.iter_mut().for_each(|name| self.use_twins(name));
        module.debug_names.extend(names);
    }

    fn convert_accesses(&mut self, function: &mut dr::Function) -> Result<(), String> {
        function.all_inst_iter().for_each(|instruction| _ = self.note_pointer(instruction));
        for block in &mut function.blocks {
            for mut instruction in std::mem::take(&mut block.instructions) {
                let code = &mut block.instructions;
                let replaced = id_operand(&instruction, 0).and_then(|pointer| self.replaced.get(&pointer).copied());
                match (instruction.class.opcode, replaced, id_operand(&instruction, 1)) {
                    (Op::Load, Some(type_id), _) => {
                        let (loaded, result) = (self.fresh(), instruction.result_id);
                        code.push(Instruction {
                            result_id: Some(loaded),
                            result_type: Some(self.plain(type_id)),
                            ..instruction
                        });
                        self.rebuild(loaded, type_id, false, code)?;
                        code.last_mut().into_iter().for_each(|rebuilt| rebuilt.result_id = result);
                    }
                    (Op::Store, Some(type_id), Some(value)) => {
                        let null = self.twin.get(&value).copied();
                        let value = null.map_or_else(|| self.rebuild(value, type_id, true, code), Ok)?;
                        instruction.operands[1] = Operand::IdRef(value);
                        code.push(instruction);
                    }
                    _ => code.push(instruction),
                }
            }
        }
        Ok(())
    }

    /// Makes a value of `type_id` from one of its twin, or the reverse.
    fn rebuild(
        &mut self,
        value: Word,
        type_id: Word,
        to_twin: bool,
        code: &mut Vec<Instruction>,
    ) -> Result<Word, String> {
        let Some(parts) = self.parts.get(&type_id).cloned() else { return Ok(value) };
        let mut operands = Vec::new();
        for (index, part) in (0_u32..).zip(parts) {
            self.budget.spend(0)?;
            let (from, extracted) = (if to_twin { part } else { self.plain(part) }, self.fresh());
            let place = vec![Operand::IdRef(value), index.into()];
            code.push(Instruction::new(Op::CompositeExtract, Some(from), Some(extracted), place));
            operands.push(Operand::IdRef(self.rebuild(extracted, part, to_twin, code)?));
        }
        if operands.len() > usize::from(u16::MAX) - 3 {
            return Err(format!("copying {} elements between a buffer's type and workgroup memory", operands.len()));
        }
        let (to, result) = (if to_twin { self.plain(type_id) } else { type_id }, self.fresh());
        code.push(Instruction::new(Op::CompositeConstruct, Some(to), Some(result), operands));
        Ok(result)
    }
}
