//! Finds the sites of a program.

use foldhash::{HashMap, HashSet};
use rspirv::dr::{Function, Instruction, Operand};
use rspirv::spirv::StorageClass as Class;
use rspirv::spirv::{ExecutionMode, GlslStd450Op, GroupOperation, MemoryModel, MemorySemantics, Op, Scope, Word};

use super::{EntryPoint, Reflection, storage_class};
use crate::plan::{Pipeline, Program, Stage, Work};
use crate::spirv::cfg::label;
use crate::spirv::passes::is_discard;
use crate::spirv::sites::Context::*;
use crate::spirv::sites::{Context, Contexts, INHERITED, INITIALIZER, Nesting, Site, workgroup_contexts};
use crate::spirv::{callee, id_operand, literal, parse, reachable_functions, string_operand};

/// They say nothing that other sites do not.
const SILENT: [Op; 7] =
    [Op::Label, Op::Branch, Op::SelectionMerge, Op::Line, Op::NoLine, Op::Variable, Op::Unreachable];

/// Each site that the entry point can reach, after the number of its instruction in the module.
pub fn located_sites(pipeline: &Pipeline, stage: Stage, program: &Program) -> Vec<(usize, Site)> {
    let Ok(module) = parse(&program.words) else { return Vec::new() };
    let reflection = Reflection::new(&module);
    let Some(entry) = reflection.entry_point(&program.entry, stage) else { return Vec::new() };
    let functions = reachable_functions(&module, entry.function);
    let finder = Finder {
        of_shader: reflection.shader_contexts(pipeline, &entry),
        discarding: discarding(&functions),
        reflection: &reflection,
        entry: &entry,
    };
    let mut found = finder.of_globals();
    let by_id: HashMap<_, _> = functions.iter().filter_map(|&function| Some((function.def_id()?, function))).collect();
    let (mut pending, mut seen) = (vec![(entry.function, Contexts::default())], HashSet::default());
    while let Some(call @ (id, inherited)) = pending.pop() {
        if let Some(function) = by_id.get(&id).filter(|_| seen.insert(call)) {
            finder.search(function, inherited, &mut found, &mut pending);
        }
    }
    let numbers: HashMap<_, _> = module.all_inst_iter().map(std::ptr::from_ref).zip(0..).collect();
    found.into_iter().map(|(instruction, site)| (numbers[&std::ptr::from_ref(instruction)], site)).collect()
}

/// The functions that discard, or call one that does.
fn discarding(functions: &[&Function]) -> HashSet<Word> {
    let (mut callers, mut pending) = (HashMap::<Word, Vec<Word>>::default(), Vec::new());
    for (id, function) in functions.iter().filter_map(|function| Some((function.def_id()?, function))) {
        function.all_inst_iter().filter_map(callee).for_each(|callee| callers.entry(callee).or_default().push(id));
        pending.extend(function.all_inst_iter().any(is_discard).then_some(id));
    }
    let mut found = HashSet::default();
    while let Some(id) = pending.pop() {
        pending.extend(found.insert(id).then(|| callers.remove(&id)).into_iter().flatten().flatten());
    }
    found
}

struct Finder<'r, 'm> {
    reflection: &'r Reflection<'m>,
    entry: &'r EntryPoint<'m>,
    of_shader: Contexts,
    discarding: HashSet<Word>,
}

type Found<'m> = Vec<(&'m Instruction, Site)>;

impl<'m> Finder<'_, 'm> {
    fn site(&self, operation: impl Into<String>, contexts: Contexts) -> Site {
        Site { operation: operation.into(), contexts: contexts | self.of_shader }
    }

    fn of_globals(&self) -> Found<'m> {
        let globals = self.reflection.module.types_global_values.iter();
        let sites = globals.filter_map(|global| match global.class.opcode {
            Op::Variable if self.entry.uses(global.result_id?) => Some((global, self.initializer(global)?)),
            _ if global.class.opname.starts_with("SpecConstant") => {
                Some((global, self.site(opcode_name(global), Contexts::default())))
            }
            _ => None,
        });
        sites.collect()
    }

    fn initializer(&self, variable: &Instruction) -> Option<Site> {
        let class = storage_class(variable).filter(|_| variable.class.opcode == Op::Variable)?;
        id_operand(variable, 1).map(|_| self.site(INITIALIZER, memory(class).into_iter().collect()))
    }

    /// Adds the function's sites to `found`, and its calls to `calls`.
    fn search(
        &self,
        function: &'m Function,
        mut around: Contexts,
        found: &mut Found<'m>,
        calls: &mut Vec<(Word, Contexts)>,
    ) {
        let nestings = Nesting::of_blocks(function);
        for block in &function.blocks {
            let Some(nesting) = nestings.get(&label(block)) else { continue };
            for instruction in &block.instructions {
                let is_loop = instruction.class.opcode == Op::LoopMerge;
                let place = around | if is_loop { nesting.outside } else { nesting.contexts };
                found.extend(self.initializer(instruction).map(|site| (instruction, site)));
                let contexts = place | self.reflection.operand_contexts(instruction, self.entry);
                found.extend(self.operations(instruction).map(|name| (instruction, self.site(name, contexts))));
                let called = callee(instruction);
                calls.extend(called.map(|id| (id, (place & Contexts::from_iter(INHERITED)).with(Callee))));
                if is_discard(instruction) || called.is_some_and(|id| self.discarding.contains(&id)) {
                    around = around.with(AfterDiscard);
                }
            }
            let jumps = nesting.jumps.iter().map(|&jump| self.site(jump, around | nesting.contexts));
            found.extend(jumps.filter_map(|site| Some((block.instructions.last()?, site))));
        }
    }

    fn operations(&self, instruction: &Instruction) -> impl Iterator<Item = String> {
        let own = match instruction.class.opcode {
            op if SILENT.contains(&op) => None,
            Op::ExtInst => self.reflection.glsl_instruction(instruction).map(|op| format!("{op:?}")),
            _ => Some(opcode_name(instruction)),
        };
        let built_in = id_operand(instruction, 0).and_then(|id| self.reflection.built_in((id, None)));
        own.into_iter().chain(built_in.map(|built_in| format!("{built_in:?}")))
    }
}

fn opcode_name(instruction: &Instruction) -> String {
    format!("Op{}", instruction.class.opname)
}

fn memory(class: Class) -> Option<Context> {
    Some(match class {
        Class::StorageBuffer | Class::PhysicalStorageBuffer => Storage,
        Class::Workgroup => Workgroup,
        Class::Image => Image,
        Class::Uniform | Class::PushConstant => Uniform,
        Class::Private => Private,
        Class::Function => Local,
        Class::Input => Input,
        Class::Output => Output,
        _ => return None,
    })
}

impl Reflection<'_> {
    fn glsl_instruction(&self, instruction: &Instruction) -> Option<GlslStd450Op> {
        let is_glsl = string_operand(self.operand(instruction, 0).ok()?, 0) == Some("GLSL.std.450");
        match instruction.operands.get(1) {
            Some(&Operand::LiteralExtInstInteger(number)) if is_glsl => GlslStd450Op::from_u32(number),
            _ => None,
        }
    }

    fn shader_contexts(&self, pipeline: &Pipeline, entry: &EntryPoint) -> Contexts {
        let model = self.module.memory_model.as_ref().and_then(|model| model.operands.get(1));
        let common = Contexts::default().with_each([
            (Compute, entry.stage == Stage::Compute),
            (Vertex, entry.stage == Stage::Vertex),
            (Fragment, entry.stage == Stage::Fragment),
            (VulkanModel, model == Some(&MemoryModel::Vulkan.into())),
            (EarlyTests, self.modes(entry).any(|(mode, _)| mode == ExecutionMode::EarlyFragmentTests)),
        ]);
        match &pipeline.work {
            Work::Compute { workgroup_size, .. } => common | workgroup_contexts(*workgroup_size),
            Work::Graphics(graphics) => common.with_each([
                (NoColor, graphics.colors.iter().all(Option::is_none)),
                (Multisampled, graphics.samples > 1),
            ]),
        }
    }

    fn operand_contexts(&self, instruction: &Instruction, entry: &EntryPoint) -> Contexts {
        let constant =
            |index| instruction.operands.iter().nth_back(index).and_then(|it| self.constant(it.id_ref_any()?));
        let (op, none) = (instruction.class.opcode, Contexts::default());
        if matches!(op, Op::ControlBarrier | Op::MemoryBarrier) {
            let orders = |memory: MemorySemantics| constant(0).unwrap_or(0) & u64::from(memory.bits()) != 0;
            return none.with_each([
                (Storage, orders(MemorySemantics::UNIFORM_MEMORY)),
                (Workgroup, orders(MemorySemantics::WORKGROUP_MEMORY)),
                (Image, orders(MemorySemantics::IMAGE_MEMORY)),
                (WideScope, [Scope::Device, Scope::QueueFamily].iter().any(|&it| constant(1) == Some(it as u64))),
            ]);
        }
        let stored = match op {
            Op::Store => id_operand(instruction, 1),
            Op::AtomicStore => id_operand(instruction, 3),
            Op::ImageWrite => id_operand(instruction, 2),
            _ => None,
        };
        let stored = stored.and_then(|value| self.definition(value).ok());
        let is_access = matches!(op, Op::Load | Op::Store) || instruction.class.opname.starts_with("Atomic");
        let pointer = id_operand(instruction, 0).filter(|_| is_access).and_then(|pointer| self.type_of(pointer).ok());
        let is_scan = |operand: &Operand| {
            matches!(operand, Operand::GroupOperation(GroupOperation::InclusiveScan | GroupOperation::ExclusiveScan))
        };
        let is_used = instruction.result_id.map(|id| entry.uses(id));
        let contexts = none.with_each([
            (Image, matches!(op, Op::ImageWrite | Op::ImageRead)),
            (Null, stored.is_some_and(|value| value.class.opcode == Op::ConstantNull)),
            (Used, is_used == Some(true)),
            (Unused, is_used == Some(false)),
            (Scan, instruction.operands.iter().any(is_scan)),
        ]);
        let accessed = pointer.and_then(storage_class).and_then(memory).into_iter().collect();
        contexts | accessed | stored.unwrap_or(instruction).result_type.map_or(none, |ty| self.type_contexts(ty))
    }

    fn type_contexts(&self, ty: Word) -> Contexts {
        let Ok(whole) = self.definition(ty) else { return Contexts::default() };
        let is_vector = whole.class.opcode == Op::TypeVector;
        let scalar = self.operand(whole, 0).ok().filter(|_| is_vector).unwrap_or(whole);
        let (is_integer, is_float) = (scalar.class.opcode == Op::TypeInt, scalar.class.opcode == Op::TypeFloat);
        let bits = literal(&scalar.operands, 0).filter(|_| is_integer || is_float).unwrap_or(32);
        Contexts::default().with_each([
            (Signed, is_integer && literal(&scalar.operands, 1) == Some(1)),
            (Unsigned, is_integer && literal(&scalar.operands, 1) == Some(0)),
            (Float, is_float),
            (Narrow, bits < 32),
            (Wide, bits > 32),
            (Vector, is_vector),
            (Aggregate, matches!(whole.class.opcode, Op::TypeArray | Op::TypeStruct)),
        ])
    }
}
