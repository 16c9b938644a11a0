//! Adds declarations to a module, reusing those that it already has.

use foldhash::{HashMap, HashSet};
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, MemoryModel, Op, StorageClass, Word};

use super::{id_operand, index_by_id, string_operand};

/// Indexes a valid module. While it lives, only it may change `types_global_values`.
pub struct Editor<'m> {
    pub module: &'m mut dr::Module,
    /// Types and constants, keyed without their result id.
    declared: Option<HashMap<Instruction, Word>>,
    /// Of the module as it came: the ids with a decoration, and the number of globals.
    decorated: HashSet<Word>,
    original_len: usize,
    global_positions: HashMap<Word, usize>,
    value_types: HashMap<Word, Word>,
}

pub fn id_operands(ids: &[Word]) -> Vec<Operand> {
    ids.iter().copied().map(Operand::IdRef).collect()
}

/// An instruction without a result.
pub fn statement(op: Op, operands: Vec<Operand>) -> Instruction {
    Instruction::new(op, None, None, operands)
}

impl<'m> Editor<'m> {
    pub fn new(module: &'m mut dr::Module) -> Self {
        let value_types = index_by_id(module, |value| value.result_type);
        // A decoration, such as a stride or a built-in, makes a declaration more than its operands say.
        let decorated: HashSet<_> = module.annotations.iter().filter_map(|note| id_operand(note, 0)).collect();
        let positions = module.types_global_values.iter().enumerate();
        let global_positions = positions.filter_map(|(at, global)| Some((global.result_id?, at)));
        let (global_positions, original_len) =
            (Vec::from_iter(global_positions).into_iter().collect(), module.types_global_values.len());
        Self { module, declared: None, decorated, original_len, global_positions, value_types }
    }

    /// Most passes find nothing to change, and never ask.
    fn declared(&mut self) -> &mut HashMap<Instruction, Word> {
        self.declared.get_or_insert_with(|| {
            let mut declared = HashMap::default();
            declared.reserve(self.original_len);
            for global in self.module.types_global_values.iter().take(self.original_len) {
                let Some(id) = global.result_id else { continue };
                let may_repeat = global.result_type.is_some() || global.class.opcode == Op::TypePointer;
                if !(may_repeat && self.decorated.contains(&id)) {
                    declared.entry(Instruction { result_id: None, ..global.clone() }).or_insert(id);
                }
            }
            declared
        })
    }

    pub fn fresh_id(&mut self) -> Word {
        let header = self.module.header.get_or_insert_with(|| dr::ModuleHeader::new(1));
        header.bound += 1;
        header.bound - 1
    }

    pub fn version(&self) -> (u8, u8) {
        self.module.header.as_ref().map_or((1, 0), dr::ModuleHeader::version)
    }

    pub fn has_vulkan_memory_model(&self) -> bool {
        self.module.memory_model.iter().any(|model| model.operands.contains(&MemoryModel::Vulkan.into()))
    }

    /// The declaration of a type, constant or global variable.
    pub fn global(&self, id: Word) -> Option<&Instruction> {
        self.module.types_global_values.get(*self.global_positions.get(&id)?)
    }

    pub fn type_of(&self, value: Word) -> Option<Word> {
        self.value_types.get(&value).copied()
    }

    /// The storage class and the type that a pointer value points to.
    pub fn pointee(&self, pointer: Word) -> Option<(StorageClass, Word)> {
        match self.global(self.type_of(pointer)?)?.operands[..] {
            [Operand::StorageClass(class), Operand::IdRef(pointee)] => Some((class, pointee)),
            _ => None,
        }
    }

    /// An instruction with a fresh result id, for the caller to place.
    pub fn value(&mut self, op: Op, ty: Word, operands: Vec<Operand>) -> (Word, Instruction) {
        let id = self.fresh_id();
        self.value_types.insert(id, ty);
        (id, Instruction::new(op, Some(ty), Some(id), operands))
    }

    /// A new declaration, even if an equal one exists: for variables, and for types to be decorated.
    pub fn declare(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        let id = self.fresh_id();
        self.value_types.extend(ty.map(|ty| (id, ty)));
        self.global_positions.insert(id, self.module.types_global_values.len());
        self.module.types_global_values.push(Instruction::new(op, ty, Some(id), operands));
        id
    }

    pub fn find_or_declare(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        let key = Instruction::new(op, ty, None, operands);
        if let Some(&id) = self.declared().get(&key) {
            return id;
        }
        let id = self.declare(op, ty, key.operands.clone());
        self.declared().insert(key, id);
        id
    }

    pub fn void_type(&mut self) -> Word {
        self.find_or_declare(Op::TypeVoid, None, vec![])
    }

    pub fn bool_type(&mut self) -> Word {
        self.find_or_declare(Op::TypeBool, None, vec![])
    }

    pub fn u32_type(&mut self) -> Word {
        self.find_or_declare(Op::TypeInt, None, vec![32u32.into(), 0u32.into()])
    }

    pub fn vector_type(&mut self, component: Word, len: u32) -> Word {
        self.find_or_declare(Op::TypeVector, None, vec![Operand::IdRef(component), len.into()])
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.find_or_declare(Op::TypePointer, None, vec![class.into(), Operand::IdRef(pointee)])
    }

    pub fn u32(&mut self, value: u32) -> Word {
        let ty = self.u32_type();
        self.find_or_declare(Op::Constant, Some(ty), vec![value.into()])
    }

    pub fn bool(&mut self, value: bool) -> Word {
        let ty = self.bool_type();
        self.find_or_declare(if value { Op::ConstantTrue } else { Op::ConstantFalse }, Some(ty), vec![])
    }

    pub fn null(&mut self, ty: Word) -> Word {
        self.find_or_declare(Op::ConstantNull, Some(ty), vec![])
    }

    pub fn global_variable(&mut self, class: StorageClass, ty: Word, initializer: Option<Word>) -> Word {
        let pointer = self.pointer_type(class, ty);
        let operands = [class.into()].into_iter().chain(initializer.map(Operand::IdRef)).collect();
        self.declare(Op::Variable, Some(pointer), operands)
    }

    /// A variable that starts as zero, for the caller to put first in a function's first block.
    pub fn local_variable(&mut self, ty: Word) -> (Word, Instruction) {
        let pointer = self.pointer_type(StorageClass::Function, ty);
        let zero = self.null(ty);
        self.value(Op::Variable, pointer, vec![StorageClass::Function.into(), Operand::IdRef(zero)])
    }

    /// Lists a global variable in an entry point's interface, if this version of SPIR-V wants it there.
    pub fn add_to_interface(&mut self, entry_point: usize, variable: Word) {
        let is_varying = matches!(self.pointee(variable), Some((StorageClass::Input | StorageClass::Output, _)));
        let wanted = is_varying || self.version() >= (1, 4);
        let operands = &mut self.module.entry_points[entry_point].operands;
        if wanted && !operands.contains(&Operand::IdRef(variable)) {
            operands.push(Operand::IdRef(variable));
        }
    }

    pub fn name(&mut self, id: Word, name: &str) {
        self.module.debug_names.push(statement(Op::Name, vec![Operand::IdRef(id), name.into()]));
    }

    pub fn decorate(&mut self, id: Word, decoration: Decoration, argument: Option<Operand>) {
        let operands = [Operand::IdRef(id), decoration.into()].into_iter().chain(argument).collect();
        self.module.annotations.push(statement(Op::Decorate, operands));
    }

    /// The target of each `OpDecorate` whose decoration starts with these operands.
    pub fn decorated(&self, with: &[Operand]) -> HashSet<Word> {
        let notes = self.module.annotations.iter().filter(|note| note.class.opcode == Op::Decorate);
        notes.filter(|note| note.operands[1..].starts_with(with)).filter_map(|note| id_operand(note, 0)).collect()
    }

    /// The ids whose `OpName` satisfies `wanted`.
    pub fn named(&self, wanted: impl Fn(&str) -> bool) -> HashSet<Word> {
        let names = self.module.debug_names.iter().filter(|name| string_operand(name, 1).is_some_and(&wanted));
        names.filter_map(|name| id_operand(name, 0)).collect()
    }

    pub fn set_capability(&mut self, capability: Capability, present: bool) {
        set_present(&mut self.module.capabilities, statement(Op::Capability, vec![capability.into()]), present);
    }

    pub fn set_extension(&mut self, name: &str, present: bool) {
        set_present(&mut self.module.extensions, statement(Op::Extension, vec![name.into()]), present);
    }

    /// Drops the names and decorations of whatever has been removed.
    pub fn drop_dangling_notes(&mut self) {
        let defined: HashSet<_> = self.module.all_inst_iter().filter_map(|found| found.result_id).collect();
        for notes in [&mut self.module.debug_names, &mut self.module.annotations] {
            notes.retain(|note| id_operand(note, 0).is_none_or(|target| defined.contains(&target)));
        }
    }

    /// Edits each function in turn. Meanwhile `module.functions` holds only those added by `edit`.
    pub fn edit_functions(
        &mut self,
        mut edit: impl FnMut(&mut Self, &mut dr::Function) -> Result<(), String>,
    ) -> Result<(), String> {
        let mut functions = std::mem::take(&mut self.module.functions);
        let mut bodies = functions.iter_mut().filter(|function| !function.blocks.is_empty());
        let result = bodies.try_for_each(|function| edit(self, function));
        self.module.functions.splice(0..0, functions);
        result
    }
}

fn set_present(section: &mut Vec<Instruction>, instruction: Instruction, present: bool) {
    if !present {
        section.retain(|other| *other != instruction);
    } else if !section.contains(&instruction) {
        section.push(instruction);
    }
}
