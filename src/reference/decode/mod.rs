//! Turns a validated SPIR-V module into a [`Shader`].

mod coop_matrix;
mod float_rules;
mod functions;
mod globals;
mod images;
mod interface;
mod pointers;
mod selections;
mod together;
mod types;
mod values;
mod weak;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use rspirv::dr::{self, Operand};
use rspirv::spirv::{Capability, Decoration, ExecutionMode, ExecutionModel, FPRoundingMode, MemoryModel, Op};

use super::code::{Declaration, Instruction, Pure, Reach, Register, Shader, Slot, Span, pointer};
use super::limits::MAX_WORDS;
use super::log::{Log, SiteId};
use super::{Unmodelled, Word};
use crate::plan::{Pipeline, Program, Stage, Window};
use crate::spirv::{self, id_operand, string_operand};
use types::{MatrixLayout, Type};

type Id = u32;
type Decoded<T = ()> = Result<T, Unmodelled>;
/// The type, whether it has an explicit layout, and that of its matrices.
type LayoutKey = (Id, bool, Option<MatrixLayout>);

#[derive(Clone, Copy)]
struct Value {
    span: Span,
    ty: Id,
    /// Its registers hold it before anything runs.
    is_constant: bool,
    /// For a pointer into a struct member that holds matrices.
    matrices: Option<MatrixLayout>,
    /// For a pointer to a runtime array of descriptors, how many are bound.
    descriptors: Option<usize>,
    /// For a pointer that an access chain made to an array's element, the array's stride.
    stride: Option<u64>,
    /// For a pointer or an image.
    reach: Reach,
}

struct Decoder<'a> {
    module: &'a dr::Module,
    pipeline: &'a Pipeline,
    program: &'a Program,
    log: &'a mut Log,
    shader: Shader,
    /// Of the current instruction.
    site: SiteId,
    in_function: bool,
    is_strict: bool,
    /// Of the entry point: the mode, then its arguments.
    modes: Vec<&'a [Operand]>,
    /// The operands of the functions that run.
    used: HashSet<Id>,
    /// The variables of built-ins that say where in its subgroup an invocation is.
    subgroup_inputs: HashSet<Id>,
    /// The workgroup's variables are blocks with a layout, which all alias.
    has_workgroup_blocks: bool,
    /// By the width of the result.
    rounding_modes: HashMap<u64, FPRoundingMode>,
    /// Each type, and how many words a value of it has.
    types: HashMap<Id, (Type, usize)>,
    values: HashMap<Id, Value>,
    /// By target and member: the decoration, then its arguments.
    decorations: HashMap<(Id, Option<u32>), Vec<&'a [Operand]>>,
    layouts: HashMap<LayoutKey, Rc<[(usize, usize)]>>,
    /// For a weak compare-exchange and the comparison after it, the register that says it failed.
    weak: HashMap<Id, Register>,
    /// These constants are in every shader.
    zero: Register,
    one: Register,
}

/// `index` is the pipeline's. Only a strict world needs the rules of floats and the marks of control flow.
pub fn decode(
    pipeline: &Pipeline,
    index: usize,
    (stage, program): (Stage, &Program),
    is_strict: bool,
    log: &mut Log,
) -> Decoded<Shader> {
    let module = Rc::new(spirv::parse(&program.words).map_err(|error| Unmodelled(format!("this module: {error}")))?);
    let first_site = log.add_module(index, stage, module.clone());
    let shader = Shader {
        registers: vec![Word::exact(0), Word::exact(1)],
        slots: vec![Slot::Workgroup, Slot::PushConstants],
        windows: vec![Window::default(); 2],
        declarations: vec![Declaration::default(); 2],
        fills_subgroups: module.header.as_ref().is_some_and(|header| header.version() >= (1, 6)),
        workgroup_cell: pointer::WORKGROUP_SCALAR,
        has_vulkan_memory_model: module
            .memory_model
            .iter()
            .any(|model| model.operands.contains(&Operand::MemoryModel(MemoryModel::Vulkan))),
        ..Shader::default()
    };
    let mut decoder = Decoder {
        module: &module,
        pipeline,
        program,
        log,
        shader,
        site: first_site,
        in_function: false,
        is_strict,
        modes: Vec::new(),
        used: HashSet::new(),
        subgroup_inputs: HashSet::new(),
        has_workgroup_blocks: false,
        rounding_modes: HashMap::new(),
        types: HashMap::new(),
        values: HashMap::new(),
        decorations: HashMap::new(),
        layouts: HashMap::new(),
        weak: HashMap::new(),
        zero: 0,
        one: 1,
    };
    let entry = decoder.entry_point(stage)?;
    let functions = spirv::reachable_functions(&module, id(entry, 1)?);
    decoder.read_decorations()?;
    decoder.site += (module.global_inst_iter().count() - module.types_global_values.len()) as SiteId;
    decoder.globals(entry, &functions)?;
    decoder.functions(&functions)?;
    Ok(decoder.shader)
}

fn unmodelled(instruction: &dr::Instruction) -> Unmodelled {
    Unmodelled(format!("Op{}", instruction.class.opname))
}

fn id(instruction: &dr::Instruction, index: usize) -> Decoded<Id> {
    id_operand(instruction, index).ok_or_else(|| unmodelled(instruction))
}

fn literal(operand: &Operand) -> Option<u64> {
    match *operand {
        Operand::LiteralBit32(bits) | Operand::LiteralExtInstInteger(bits) => Some(bits.into()),
        Operand::LiteralBit64(bits) => Some(bits),
        _ => None,
    }
}

impl<'a> Decoder<'a> {
    fn entry_point(&mut self, stage: Stage) -> Decoded<&'a dr::Instruction> {
        let model = Operand::ExecutionModel(match stage {
            Stage::Compute => ExecutionModel::GLCompute,
            Stage::Vertex => ExecutionModel::Vertex,
            Stage::Fragment => ExecutionModel::Fragment,
        });
        let name = self.program.entry.as_str();
        let mut entries = self.module.entry_points.iter();
        let entry = entries.find(|entry| entry.operands[0] == model && string_operand(entry, 2) == Some(name));
        let entry = entry.ok_or_else(|| Unmodelled(format!("a module without the entry point `{name}`")))?;
        for mode in self.module.execution_modes.iter().filter(|mode| id_operand(mode, 0) == id_operand(entry, 1)) {
            use ExecutionMode::*;
            self.modes.push(&mode.operands[1..]);
            match mode.operands[1].unwrap_execution_mode() {
                mode @ (EarlyFragmentTests
                | EarlyAndLateFragmentTestsAMD
                | PostDepthCoverage
                | QuadDerivativesKHR
                | MaximallyReconvergesKHR) => self.shader.modes.push(mode),
                DepthGreater | DepthLess | DepthUnchanged => {}
                control @ (RoundingModeRTE | RoundingModeRTZ) => {
                    let rounding = if control == RoundingModeRTE { FPRoundingMode::RTE } else { FPRoundingMode::RTZ };
                    self.rounding_modes.extend(mode.operands.get(2).and_then(literal).map(|width| (width, rounding)));
                    self.shader.float_control = Some(control);
                }
                control @ (DenormPreserve | DenormFlushToZero | SignedZeroInfNanPreserve | FPFastMathDefault) => {
                    self.shader.keeps_non_finite |= matches!(control, SignedZeroInfNanPreserve | FPFastMathDefault);
                    self.shader.float_control = Some(control);
                }
                LocalSize | LocalSizeId | OriginUpperLeft | DepthReplacing | StencilRefReplacingEXT => {}
                RequireFullQuadsKHR | SubgroupUniformControlFlowKHR => {}
                other => return Err(Unmodelled(format!("the execution mode {other:?}"))),
            }
        }
        for capability in self.module.capabilities.iter().map(|it| it.operands[0].unwrap_capability()) {
            use Capability::*;
            self.shader.capabilities.push(capability);
            if let PhysicalStorageBufferAddresses | UntypedPointersKHR = capability {
                return Err(Unmodelled(format!("the capability {capability:?}")));
            }
        }
        Ok(entry)
    }

    /// The arguments of each declaration of an execution mode.
    fn modes_of(&self, wanted: ExecutionMode) -> impl Iterator<Item = &'a [Operand]> {
        self.modes.iter().filter(move |it| it[0] == Operand::ExecutionMode(wanted)).map(|it| &it[1..])
    }

    fn read_decorations(&mut self) -> Decoded {
        for annotation in &self.module.annotations {
            let (member, rest) = match (annotation.class.opcode, &annotation.operands[..]) {
                (Op::Decorate | Op::DecorateId | Op::DecorateString, [_, rest @ ..]) => (None, rest),
                (Op::MemberDecorate | Op::MemberDecorateString, [_, Operand::LiteralBit32(member), rest @ ..]) => {
                    (Some(*member), rest)
                }
                (Op::DecorationGroup | Op::GroupDecorate | Op::GroupMemberDecorate, _) => continue,
                _ => return Err(unmodelled(annotation)),
            };
            if let Operand::Decoration(it @ Decoration::PerVertexKHR) = rest[0] {
                return Err(Unmodelled(format!("the decoration {it:?}")));
            }
            self.decorations.entry((id(annotation, 0)?, member)).or_default().push(rest);
        }
        for annotation in &self.module.annotations {
            let width = match annotation.class.opcode {
                Op::GroupDecorate => 1,
                Op::GroupMemberDecorate => 2,
                _ => continue,
            };
            let group = self.decorations.get(&(id(annotation, 0)?, None)).cloned().unwrap_or_default();
            for target in annotation.operands[1..].chunks(width) {
                let key = (target[0].id_ref_any().unwrap_or(0), target.get(1).and_then(literal).map(|it| it as u32));
                self.decorations.entry(key).or_default().extend(&group);
            }
        }
        Ok(())
    }

    /// The decoration's arguments, if the target has it.
    fn decoration(&self, target: Id, member: Option<u32>, wanted: Decoration) -> Option<&'a [Operand]> {
        let all = self.decorations.get(&(target, member))?;
        all.iter().find(|it| it[0] == Operand::Decoration(wanted)).map(|it| &it[1..])
    }

    fn decoration_number(&self, target: Id, member: Option<u32>, wanted: Decoration) -> Option<usize> {
        Some(literal(self.decoration(target, member, wanted)?.first()?)? as usize)
    }

    fn allocate(&mut self, len: usize) -> Decoded<Span> {
        let at = self.shader.registers.len();
        if len > MAX_WORDS - at {
            return Err(Unmodelled(format!("an invocation with more than {MAX_WORDS} scalars")));
        }
        self.shader.registers.resize(at + len, Word::default());
        Ok(Span { at, len })
    }

    /// Gives the instruction's result these registers.
    fn name(&mut self, instruction: &dr::Instruction, span: Span) -> Decoded<&mut Value> {
        let (result, ty) = instruction.result_id.zip(instruction.result_type).ok_or_else(|| unmodelled(instruction))?;
        let value = Value {
            span,
            ty,
            is_constant: !self.in_function,
            matrices: None,
            descriptors: None,
            stride: None,
            reach: Reach::default(),
        };
        Ok(self.values.entry(result).insert_entry(value).into_mut())
    }

    /// Gives the instruction's result new registers.
    fn define(&mut self, instruction: &dr::Instruction) -> Decoded<Span> {
        let span = self.allocate(self.words(instruction.result_type.unwrap_or_default())?)?;
        Ok(self.name(instruction, span)?.span)
    }

    /// Gives the instruction a result of one word that is known now.
    fn define_constant(&mut self, instruction: &dr::Instruction, bits: u64) -> Decoded<&mut Value> {
        let span = self.allocate(1)?;
        self.shader.registers[span.at] = Word::exact(bits);
        let value = self.name(instruction, span)?;
        value.is_constant = true;
        Ok(value)
    }

    fn value(&self, id: Id) -> Decoded<Value> {
        self.values.get(&id).copied().ok_or_else(|| Unmodelled(format!("the value %{id}")))
    }

    fn operand(&self, instruction: &dr::Instruction, index: usize) -> Decoded<Value> {
        self.value(id(instruction, index)?)
    }

    fn register(&self, instruction: &dr::Instruction, index: usize) -> Decoded<Register> {
        Ok(self.operand(instruction, index)?.span.at)
    }

    fn known(&self, value: Value) -> Option<u64> {
        let word = self.shader.registers.get(value.span.at).filter(|_| value.is_constant)?;
        (!word.taint.is_some()).then_some(word.bits)
    }

    fn constant(&self, instruction: &dr::Instruction, index: usize) -> Decoded<u64> {
        let known = self.known(self.operand(instruction, index)?);
        known.ok_or_else(|| Unmodelled(format!("Op{} with an operand that is no constant", instruction.class.opname)))
    }

    fn emit(&mut self, instruction: Instruction) {
        self.shader.code.push((instruction, self.site));
    }

    /// Outside a function it runs at once, which is how constants get their values.
    fn emit_pure(&mut self, pure: Pure) {
        if self.in_function {
            self.emit(Instruction::Pure(pure));
        } else {
            pure.apply(&mut self.shader.registers, self.log, self.site);
        }
    }
}
