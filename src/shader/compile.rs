//! Takes a module from any language through the lowerings, and describes what comes out.

use foldhash::HashSet;
use rspirv::binary::Assemble;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{MemoryModel, Op, StorageClass, Word};

use super::constants::{self, Given};
use super::optimizer::{self, Task};
use super::validate::{Valid, checked, validate};
use super::{Compiled, Entry, Error, Loops, Lowering, Memory, Optimize, Request, Variable, WatchBuffer};
use crate::plan::{Constant, Feature, Layout, Number, Program, Stage, Subgroups};
use crate::spirv::passes::{self, LoopGuard, WatchRequest};
use crate::spirv::reflect::{Reflection, declared_needs};

/// What a language's front end hands over.
pub(super) struct Draft<'a> {
    pub module: dr::Module,
    /// The user's own words, which the driver gets unless a pass runs.
    pub original: Option<&'a Valid>,
    pub entry: Entry,
    /// With the language's defaults filled in.
    pub lowering: Lowering,
    /// Values for specialization constants.
    pub constants: Vec<Given<'a>>,
    /// Where the source tells more than its SPIR-V does.
    pub declarations: Option<Declarations>,
}

#[derive(Clone)]
pub(super) struct Declarations {
    pub variables: Vec<Variable>,
    pub local_names: Vec<String>,
}

pub(super) fn finish(mut draft: Draft<'_>, request: &Request<'_>) -> Result<Compiled, Error> {
    // No pass should meet instructions that it was not written for.
    declared_needs(&draft.module).map_err(Error::unsupported)?;
    let (entry_name, stage) = draft.lower_control_flow()?;

    let specialised = draft.specialise()?;
    let reflection = Reflection::new(specialised.as_ref().unwrap_or(&draft.module));
    let entry = reflection
        .entry_point(&entry_name, stage)
        .ok_or_else(|| Error::compiler(format!("the entry point `{entry_name}` was lost")))?;
    let Declarations { variables, local_names } = match draft.declarations.take() {
        Some(declarations) => declarations,
        None => Declarations {
            variables: reflection.variables(&entry).map_err(Error::unsupported)?,
            local_names: reflection.locals().map(|(name, _)| name.into()).collect(),
        },
    };
    let workgroup_size = reflection.workgroup_size(&entry).map_err(Error::unsupported)?;
    if workgroup_size.contains(&0) {
        let message = format!("the workgroup size is {workgroup_size:?}, which has no invocation");
        return Err(Error::new(constants::blame(&draft.constants), message));
    }
    let inputs = reflection.varyings(&entry, StorageClass::Input).map_err(Error::unsupported)?;
    let outputs = reflection.varyings(&entry, StorageClass::Output).map_err(Error::unsupported)?;
    let watched = Watched::find(&reflection, if stage == Stage::Compute { request.watch } else { &[] })?;
    let watched_ids: Vec<_> = watched.variables.iter().map(|(id, _)| *id).collect();
    let mut needs = reflection.needs(&entry, &watched_ids).map_err(Error::unsupported)?;

    let mut watch = None;
    if !watched.variables.is_empty() {
        let taken: HashSet<_> = reflection.slots().chain(variables.iter().filter_map(|found| found.slot)).collect();
        let binding = (0..u32::MAX).find(|&binding| !taken.contains(&(0, binding))).unwrap_or(u32::MAX);
        let (entry, variables, groups) = (entry_name.as_str(), &watched.variables[..], request.groups);
        let request = WatchRequest { entry, variables, set: 0, binding, groups, workgroup_size };
        let regions = draft.rewrite(|module| passes::watch(module, &request))?;
        let bytes = regions.iter().map(passes::WatchRegion::end).max().unwrap_or(0);
        watch =
            Some(WatchBuffer { slot: (0, binding), bytes, regions: watched.names.into_iter().zip(regions).collect() });
    }

    let valid = draft.final_words()?;
    needs.extend(&valid.needs);
    needs.extend(&declared_needs(&draft.module).map_err(Error::unsupported)?);
    let constants = draft.constants.iter().filter_map(specialization).collect();
    // Vulkan has cooperative matrices only in full subgroups.
    let subgroups = Subgroups { full: needs.has(Feature::cooperativeMatrix), ..Subgroups::default() };
    let program = Program { words: valid.words, entry: entry_name, constants, subgroups };
    Ok(Compiled { program, needs, variables, local_names, workgroup_size, inputs, outputs, watch })
}

fn specialization(given: &Given<'_>) -> Option<Constant> {
    let scalar = given.declared.scalar;
    Some(Constant { id: given.declared.id?, bytes: scalar.encode(given.value).to_le_bytes()[..scalar.bytes()].into() })
}

#[derive(Default)]
struct Watched {
    names: Vec<String>,
    variables: Vec<(Word, Layout)>,
}

impl Watched {
    fn find(reflection: &Reflection<'_>, names: &[String]) -> Result<Self, Error> {
        let wanted: HashSet<_> = names.iter().map(String::as_str).collect();
        let (mut watched, mut seen) = (Self::default(), HashSet::default());
        for (name, id) in reflection.locals().filter(|(name, _)| wanted.contains(name)) {
            if !seen.insert(name) {
                return Err(Error::request(format!("the shader has more than one variable named `{name}`")));
            }
            watched.names.push(name.into());
            watched.variables.push((id, reflection.variable_layout(id).map_err(Error::unsupported)?));
        }
        Ok(watched)
    }
}

impl Draft<'_> {
    fn rewrite<T>(&mut self, pass: impl FnOnce(&mut dr::Module) -> Result<T, String>) -> Result<T, Error> {
        self.original = None;
        pass(&mut self.module).map_err(Error::request)
    }

    /// Returns the entry point to run.
    fn lower_control_flow(&mut self) -> Result<(String, Stage), Error> {
        if let Some(discard) = self.lowering.discard {
            self.rewrite(|module| passes::lower_discard(module, discard))?;
        }
        let counter = match self.lowering.loops {
            None | Some(Loops::Plain) => None,
            Some(Loops::CountUp) => Some(LoopGuard::CountUp),
            Some(Loops::CountDown) => Some(LoopGuard::CountDown),
        };
        for guard in counter.into_iter().chain(self.lowering.loop_limit.map(LoopGuard::Limit)) {
            self.rewrite(|module| passes::guard_loops(module, guard))?;
        }
        Ok(match self.entry.clone() {
            Entry::Named(name, stage) => (name, stage),
            Entry::Call(function) => (self.rewrite(|module| passes::call(module, &function))?, Stage::Compute),
        })
    }

    /// A copy as the driver will specialise it, if there is anything to specialise. Variables keep their ids.
    fn specialise(&self) -> Result<Option<dr::Module>, Error> {
        if !self.module.types_global_values.iter().any(|global| global.class.opname.starts_with("SpecConstant")) {
            return Ok(None);
        }
        let declared = Reflection::new(&self.module).spec_constants();
        let value_of = |constant: &Instruction| {
            let found = declared.iter().find(|found| Some(found.result) == constant.result_id)?;
            Some((found.scalar, self.constants.iter().find(|given| given.declared.id == Some(found.spec_id))?.value))
        };
        let mut copy = self.module.clone();
        for constant in &mut copy.types_global_values {
            let op = constant.class.opcode;
            if !matches!(op, Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse) {
                continue;
            }
            let (op, operands) = match value_of(constant) {
                None => continue,
                Some((scalar, value)) if op == Op::SpecConstant => (op, vec![constants::literal(scalar, value)]),
                Some((_, Number::Int(0))) => (Op::SpecConstantFalse, vec![]),
                Some(_) => (Op::SpecConstantTrue, vec![]),
            };
            *constant = Instruction::new(op, constant.result_type, constant.result_id, operands);
        }
        let wrong = |message| {
            Error::new(constants::blame(&self.constants), format!("invalid SPIR-V once specialised: {message}"))
        };
        let folded = optimizer::run(Task::FoldConstants, &copy.assemble()).map_err(wrong)?;
        let folded = match self.lowering.is_known_valid {
            true => folded,
            false => validate(folded).map_err(|rejection| wrong(rejection.message))?.words,
        };
        crate::spirv::parse(&folded).map(Some).map_err(Error::compiler)
    }

    /// Applies the memory model and the optimiser. `module` stays in step with the words.
    fn final_words(&mut self) -> Result<Valid, Error> {
        let vulkan_model = Operand::MemoryModel(MemoryModel::Vulkan);
        let is_vulkan = self.module.memory_model.as_ref().is_some_and(|model| model.operands.contains(&vulkan_model));
        let mut tasks = Vec::new();
        match (self.lowering.memory, is_vulkan) {
            (None, _) | (Some(Memory::Vulkan), true) => {}
            (Some(Memory::Coherent), true) => {
                return Err(Error::request("`memory = \"coherent\"` does not apply to the Vulkan memory model"));
            }
            (Some(memory), false) => {
                self.rewrite(passes::make_coherent)?;
                tasks.extend((memory == Memory::Vulkan).then_some(Task::UpgradeMemoryModel));
            }
        }
        let is_known_valid = self.lowering.is_known_valid;
        if self.lowering.optimize == Some(Optimize::Performance) {
            let is_safe = is_known_valid && !optimizer::has_complex_continue_construct(&self.module);
            tasks.push(if is_safe { Task::UncheckedPerformance } else { Task::Performance });
        }
        if let Some(original) = self.original.filter(|_| tasks.is_empty()) {
            return Ok(original.clone());
        }
        let checked = |words, maker| checked(words, maker, is_known_valid);
        let mut valid = checked(self.module.assemble(), "the compiler or a lowering")?;
        for task in tasks {
            let words = optimizer::run(task, &valid.words)
                .map_err(|message| Error::compiler(format!("spirv-opt failed: {message}")))?;
            valid = checked(words, "spirv-opt")?;
            self.module = crate::spirv::parse(&valid.words).map_err(Error::compiler)?;
            if let (Task::UpgradeMemoryModel, Some(reach)) = (task, self.lowering.marks) {
                self.rewrite(|module| passes::apply_marks(module, reach))?;
                valid = checked(self.module.assemble(), "a lowering")?;
            }
        }
        Ok(valid)
    }
}
