//! Loads words into an rspirv module, and answers simple questions about one.

use foldhash::{HashMap, HashSet};
use rspirv::binary::{Consumer, ParseAction, parse_words};
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Op, Word};

const HEADER_WORDS: usize = 5;
/// About how much memory a loaded module takes.
pub const BYTES_PER_WORD: usize = 64;

/// Loads a module that spirv-val has accepted.
pub fn parse(words: &[u32]) -> Result<dr::Module, String> {
    let mut loader = Loader::default();
    parse_words(unwrap_spec_operations(words), &mut loader).map_err(|error| error.to_string())?;
    let mut module = loader.rest.module();
    module.execution_modes = loader.execution_modes;
    module.types_global_values = loader.globals;
    Ok(module)
}

/// The operations of `OpSpecConstantOp` that end in a list, of which rspirv reads only one item.
const LIST_OPERATIONS: [Op; 3] = [Op::VectorShuffle, Op::CompositeExtract, Op::CompositeInsert];

/// Turns each of the [`LIST_OPERATIONS`] into the plain instruction, which the loader wraps again.
fn unwrap_spec_operations(words: &[u32]) -> Vec<u32> {
    let (header, mut rest) = words.split_at(HEADER_WORDS.min(words.len()));
    let mut plain = header.to_vec();
    while let Some(&first) = rest.first() {
        let (instruction, later) = rest.split_at((first as usize >> 16).clamp(1, rest.len()));
        match *instruction {
            [_, ty, id, op, ref operands @ ..]
                if first & 0xffff == Op::SpecConstantOp as u32 && LIST_OPERATIONS.iter().any(|&it| it as u32 == op) =>
            {
                plain.extend([((first >> 16) - 1) << 16 | op, ty, id]);
                plain.extend(operands);
            }
            _ => plain.extend(instruction),
        }
        rest = later;
    }
    plain
}

/// Sorts the instructions that rspirv's own loader refuses or misplaces, and hands it the rest.
#[derive(Default)]
struct Loader {
    rest: dr::Loader,
    execution_modes: Vec<Instruction>,
    globals: Vec<Instruction>,
    past_globals: bool,
    in_block: bool,
}

impl Consumer for Loader {
    fn initialize(&mut self) -> ParseAction {
        self.rest.initialize()
    }

    fn finalize(&mut self) -> ParseAction {
        self.rest.finalize()
    }

    fn consume_header(&mut self, header: dr::ModuleHeader) -> ParseAction {
        self.rest.consume_header(header)
    }

    fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
        let op = instruction.class.opcode;
        self.past_globals |= op == Op::Function;
        let is_debug = matches!(op, Op::Line | Op::NoLine | Op::ExtInst | Op::ExtInstWithForwardRefsKHR);
        let is_global = is_debug
            || op.is_type()
            || op.is_constant()
            || matches!(op, Op::Variable | Op::UntypedVariableKHR | Op::Undef);
        if matches!(op, Op::ExecutionMode | Op::ExecutionModeId) {
            self.execution_modes.push(instruction);
        } else if LIST_OPERATIONS.contains(&op) && !self.past_globals {
            let operands = [vec![Operand::LiteralSpecConstantOpInteger(op)], instruction.operands].concat();
            self.globals.push(Instruction::new(
                Op::SpecConstantOp,
                instruction.result_type,
                instruction.result_id,
                operands,
            ));
        } else if is_global && !self.past_globals {
            self.globals.push(instruction);
        } else if is_debug && !self.in_block {
            // Debug information between blocks or functions has no place in `dr::Module`, and no meaning.
        } else {
            self.in_block = op == Op::Label || (self.in_block && !rspirv::grammar::reflect::is_block_terminator(op));
            return self.rest.consume_instruction(instruction);
        }
        ParseAction::Continue
    }
}

/// The opcode and the other words of each instruction of a valid module.
pub fn raw_instructions(words: &[u32]) -> impl Iterator<Item = (u32, &[u32])> {
    let mut rest = words.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let first = *rest.first()?;
        let instruction = rest.split_off(..(first as usize >> 16).max(1))?;
        Some((first & 0xffff, &instruction[1..]))
    })
}

/// A map of what `entry` gives for each instruction. It is made for each pass, so it must not grow step by step.
pub fn index_by_id<'m, T>(module: &'m dr::Module, entry: impl Fn(&'m Instruction) -> Option<T>) -> HashMap<Word, T> {
    Vec::from_iter(module.all_inst_iter().filter_map(|found| found.result_id.zip(entry(found)))).into_iter().collect()
}

/// The function `root`, then every function that it calls, directly or not.
pub fn reachable_functions(module: &dr::Module, root: Word) -> Vec<&dr::Function> {
    let by_id: HashMap<_, _> = module.functions.iter().filter_map(|found| Some((found.def_id()?, found))).collect();
    let mut seen = HashSet::from_iter([root]);
    let mut reached: Vec<_> = by_id.get(&root).copied().into_iter().collect();
    let mut next = 0;
    while let Some(&function) = reached.get(next) {
        let callees = function.all_inst_iter().filter_map(callee).filter(|&id| seen.insert(id));
        reached.extend(callees.filter_map(|id| by_id.get(&id)));
        next += 1;
    }
    reached
}

/// The function that an `OpFunctionCall` calls.
pub fn callee(instruction: &Instruction) -> Option<Word> {
    id_operand(instruction, 0).filter(|_| instruction.class.opcode == Op::FunctionCall)
}

pub fn id_operand(instruction: &Instruction, index: usize) -> Option<Word> {
    instruction.operands.get(index)?.id_ref_any()
}

pub fn string_operand(instruction: &Instruction, index: usize) -> Option<&str> {
    match instruction.operands.get(index)? {
        Operand::LiteralString(text) => Some(text),
        _ => None,
    }
}

pub fn literal(operands: &[Operand], index: usize) -> Option<u32> {
    match operands.get(index)? {
        Operand::LiteralBit32(value) => Some(*value),
        _ => None,
    }
}
