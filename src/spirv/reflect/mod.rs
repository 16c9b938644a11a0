//! Reads what an entry point uses and needs from a module that spirv-val has accepted.
//!
//! Specialization constants count with their default values, and an expression of them must have
//! been folded. An `Err` names something valid that vkassay does not model.

mod capabilities;
mod context;
mod float_controls;
mod images;
mod indexing;
mod layout;
mod matrices;
mod needs;
mod resources;
mod sites;
mod varyings;

use std::cell::RefCell;

use foldhash::{HashMap, HashSet};
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, Scope, StorageClass, Word};

use super::{id_operand, index_by_id, literal, reachable_functions, string_operand};
use crate::plan::{Scalar, Stage};

pub use capabilities::declared_needs;
pub use context::{PointSize, has_wider_output, interpolates, point_size, uses_device_scope};
pub use layout::TypeBudget;
pub use resources::{ImageType, Texel, Variable, VariableKind};
pub use sites::located_sites;
pub use varyings::Varying;

/// An id, or one member of a struct type.
type Target = (Word, Option<u32>);

/// A module, indexed by id.
pub struct Reflection<'m> {
    module: &'m dr::Module,
    definitions: HashMap<Word, &'m Instruction>,
    names: HashMap<Target, &'m str>,
    /// The operands that follow each decoration.
    decorations: HashMap<Target, HashMap<Decoration, &'m [Operand]>>,
    budget: RefCell<TypeBudget>,
}

/// An entry point, with the code that it can reach.
pub struct EntryPoint<'m> {
    stage: Stage,
    function: Word,
    interface: Vec<Word>,
    code: Vec<&'m Instruction>,
    /// The ids that it uses statically.
    used: HashSet<Word>,
}

impl EntryPoint<'_> {
    pub fn uses(&self, id: Word) -> bool {
        self.used.contains(&id)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct SpecConstant {
    pub result: Word,
    pub spec_id: u32,
    pub name: Option<String>,
    pub scalar: Scalar,
}

/// The name of each entry point, with its stage, or its execution model if vkassay has no such stage.
pub fn entry_points(module: &dr::Module) -> impl Iterator<Item = (&str, Result<Stage, ExecutionModel>)> {
    module.entry_points.iter().map(|entry| {
        let stage = match entry.operands[0].unwrap_execution_model() {
            ExecutionModel::GLCompute => Ok(Stage::Compute),
            ExecutionModel::Vertex => Ok(Stage::Vertex),
            ExecutionModel::Fragment => Ok(Stage::Fragment),
            other => Err(other),
        };
        (string_operand(entry, 2).unwrap_or_default(), stage)
    })
}

fn storage_class(variable_or_pointer: &Instruction) -> Option<StorageClass> {
    match variable_or_pointer.operands.first()? {
        Operand::StorageClass(class) => Some(*class),
        _ => None,
    }
}

/// What a name or a decoration applies to, and the operands that follow.
fn target(instruction: &Instruction) -> Option<(Target, &[Operand])> {
    let target = id_operand(instruction, 0)?;
    match instruction.class.opcode {
        Op::Name | Op::Decorate => Some(((target, None), &instruction.operands[1..])),
        Op::MemberName | Op::MemberDecorate => {
            Some(((target, literal(&instruction.operands, 1)), &instruction.operands[2..]))
        }
        _ => None,
    }
}

impl<'m> Reflection<'m> {
    pub fn new(module: &'m dr::Module) -> Self {
        let definitions = index_by_id(module, Some);
        let mut names = HashMap::default();
        let mut decorations = HashMap::<_, HashMap<_, _>>::default();
        for (target, operands) in module.debug_names.iter().chain(&module.annotations).filter_map(target) {
            match operands {
                // Tint names a variable again for each pointer to it, so the first name counts.
                [Operand::LiteralString(name)] if !name.is_empty() => _ = names.entry(target).or_insert(name.as_str()),
                [Operand::Decoration(kind), rest @ ..] => {
                    _ = decorations.entry(target).or_default().insert(*kind, rest)
                }
                _ => {}
            }
        }
        for annotation in &module.annotations {
            let width = match annotation.class.opcode {
                Op::GroupDecorate => 1,
                Op::GroupMemberDecorate => 2,
                _ => continue,
            };
            let group = id_operand(annotation, 0).and_then(|id| decorations.get(&(id, None)).cloned());
            for target in annotation.operands[1..].chunks(width) {
                if let (Some(id), Some(group)) = (target[0].id_ref_any(), &group) {
                    decorations.entry((id, literal(target, 1))).or_default().extend(group);
                }
            }
        }
        Self { module, definitions, names, decorations, budget: RefCell::default() }
    }

    pub fn entry_point(&self, name: &str, stage: Stage) -> Option<EntryPoint<'m>> {
        let index = entry_points(self.module).position(|found| found == (name, Ok(stage)))?;
        let declaration = &self.module.entry_points[index];
        let function = id_operand(declaration, 1)?;
        let interface: Vec<_> = declaration.operands[3..].iter().filter_map(Operand::id_ref_any).collect();
        let code: Vec<_> =
            reachable_functions(self.module, function).into_iter().flat_map(dr::Function::all_inst_iter).collect();
        let operands = code.iter().flat_map(|instruction| &instruction.operands).filter_map(Operand::id_ref_any);
        let used = operands.chain(interface.iter().copied()).collect();
        Some(EntryPoint { stage, function, interface, code, used })
    }

    pub fn spec_constants(&self) -> Vec<SpecConstant> {
        let describe = |constant: &Instruction| {
            let result = constant.result_id?;
            Some(SpecConstant {
                result,
                spec_id: self.decorated_with((result, None), Decoration::SpecId)?,
                name: self.name(result).map(String::from),
                scalar: self.scalar(constant.result_type?).ok()?,
            })
        };
        self.module.types_global_values.iter().filter_map(describe).collect()
    }

    /// The private and workgroup variables that have a name.
    pub fn locals(&self) -> impl Iterator<Item = (&'m str, Word)> {
        self.globals()
            .filter(|(_, class)| matches!(class, StorageClass::Private | StorageClass::Workgroup))
            .filter_map(|(id, _)| Some((self.name(id)?, id)))
    }

    /// `[1, 1, 1]` outside compute shaders.
    pub fn workgroup_size(&self, entry: &EntryPoint<'_>) -> Result<[u32; 3], String> {
        if entry.stage != Stage::Compute {
            return Ok([1; 3]);
        }
        // A constant with this decoration overrides the execution mode of every entry point.
        let built_in = self.module.types_global_values.iter().find(|global| {
            global.class.opcode.is_constant()
                && global.result_id.and_then(|id| self.built_in((id, None))) == Some(BuiltIn::WorkgroupSize)
        });
        let mode =
            self.modes(entry).find(|(mode, _)| matches!(mode, ExecutionMode::LocalSize | ExecutionMode::LocalSizeId));
        let operands = built_in.map(|constant| &constant.operands[..]).or(mode.map(|(_, operands)| operands));
        let axis = |operand: &Operand| match operand {
            Operand::LiteralBit32(size) => Some(*size),
            _ => self.constant(operand.id_ref_any()?)?.try_into().ok(),
        };
        let sizes = operands.and_then(|operands| operands.iter().map(axis).collect::<Option<Vec<_>>>());
        sizes.and_then(|sizes| sizes.try_into().ok()).ok_or_else(|| "a workgroup size that does not fold".into())
    }

    fn modes(&self, entry: &EntryPoint<'_>) -> impl Iterator<Item = (ExecutionMode, &'m [Operand])> {
        let function = entry.function;
        self.module.execution_modes.iter().filter_map(move |mode| match &mode.operands[..] {
            [Operand::IdRef(id), Operand::ExecutionMode(mode), rest @ ..] if *id == function => Some((*mode, rest)),
            _ => None,
        })
    }

    fn globals(&self) -> impl Iterator<Item = (Word, StorageClass)> {
        let variables = self.module.types_global_values.iter().filter(|global| global.class.opcode == Op::Variable);
        variables.filter_map(|variable| Some((variable.result_id?, storage_class(variable)?)))
    }

    fn definition(&self, id: Word) -> Result<&'m Instruction, String> {
        self.definitions.get(&id).copied().ok_or_else(|| format!("%{id}, which has no definition"))
    }

    /// The definition of the id that is an instruction's operand number `index`.
    fn operand(&self, instruction: &Instruction, index: usize) -> Result<&'m Instruction, String> {
        self.definition(id_operand(instruction, index).unwrap_or(0))
    }

    fn type_of(&self, value: Word) -> Result<&'m Instruction, String> {
        self.definition(self.definition(value)?.result_type.unwrap_or(0))
    }

    fn pointee(&self, pointer: Word) -> Result<Word, String> {
        id_operand(self.type_of(pointer)?, 1).ok_or_else(|| "untyped pointers".into())
    }

    fn constant(&self, id: Word) -> Option<u64> {
        let constant = self.definitions.get(&id)?;
        match (constant.class.opcode, &constant.operands[..]) {
            (Op::Constant | Op::SpecConstant, [Operand::LiteralBit32(value)]) => Some((*value).into()),
            (Op::Constant | Op::SpecConstant, [Operand::LiteralBit64(value)]) => Some(*value),
            (Op::ConstantNull, _) => Some(0),
            _ => None,
        }
    }

    fn is_scope(&self, operand: &Operand, scope: Scope) -> bool {
        matches!(operand, Operand::IdScope(id) if self.constant(*id) == Some(scope as u64))
    }

    /// The scalar types that a type is made of, each once. A pointer has none.
    fn scalars_within(&self, type_id: Word) -> impl Iterator<Item = Scalar> {
        let (mut pending, mut seen) = (vec![type_id], HashSet::default());
        std::iter::from_fn(move || {
            loop {
                let id = pending.pop()?;
                let Some(definition) = self.definitions.get(&id).filter(|_| seen.insert(id)) else { continue };
                match definition.class.opcode {
                    Op::TypeStruct => pending.extend(definition.operands.iter().filter_map(Operand::id_ref_any)),
                    Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray => {
                        pending.extend(id_operand(definition, 0))
                    }
                    _ => return Some(self.scalar(id)),
                }
            }
        })
        .flatten()
    }

    fn name(&self, id: Word) -> Option<&'m str> {
        self.names.get(&(id, None)).copied()
    }

    fn decoration(&self, target: Target, decoration: Decoration) -> Option<&'m [Operand]> {
        self.decorations.get(&target)?.get(&decoration).copied()
    }

    fn has(&self, target: Target, decoration: Decoration) -> bool {
        self.decoration(target, decoration).is_some()
    }

    fn decorated_with(&self, target: Target, decoration: Decoration) -> Option<u32> {
        literal(self.decoration(target, decoration)?, 0)
    }

    fn built_in(&self, target: Target) -> Option<BuiltIn> {
        match self.decoration(target, Decoration::BuiltIn)? {
            [Operand::BuiltIn(built_in)] => Some(*built_in),
            _ => None,
        }
    }
}
