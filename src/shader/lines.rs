//! Finds the source line of an instruction.
//!
//! A driver gets no line information. To place a finding, the shader is compiled a second time with
//! `OpLine`s, and the two modules' functions are walked in step.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::Op;

use crate::spirv::edit::{Editor, statement};
use crate::spirv::{id_operand, parse, raw_instructions, string_operand};

/// Starts the name of a variable that stands for an `OpLine` in GLSL.
const MARKER: &str = "vkassay_line_";

/// From 1. The column is in bytes.
pub type Position = (u32, u32);

/// Each instruction of the functions, with its ordinal in the module and the position in force.
fn code(module: &dr::Module) -> impl Iterator<Item = (usize, Op, Option<Position>)> {
    let mut position = None;
    let all = module.all_inst_iter().enumerate();
    all.skip(module.global_inst_iter().count()).filter_map(move |(ordinal, instruction)| {
        let op = instruction.class.opcode;
        position = match (op, &instruction.operands[..]) {
            // naga puts what it generates itself at the very start.
            (Op::Line, &[_, Operand::LiteralBit32(line), Operand::LiteralBit32(column)]) => {
                Some((line, column)).filter(|&at| at != (1, 1))
            }
            (Op::NoLine | Op::Function, _) => None,
            _ => position,
        };
        (!matches!(op, Op::Line | Op::NoLine)).then_some((ordinal, op, position))
    })
}

/// Of instruction number `ordinal` of `plain`. `None` unless `lined` has the same code.
pub fn position(plain: &[u32], lined: &[u32], ordinal: usize) -> Option<Position> {
    let (plain, lined) = (parse(plain).ok()?, parse(lined).ok()?);
    let opcodes = |module| code(module).map(|(_, op, _)| op);
    let (_, (.., position)) = code(&plain).zip(code(&lined)).find(|((at, ..), _)| *at == ordinal)?;
    position.filter(|_| opcodes(&plain).eq(opcodes(&lined)))
}

/// From the position to the end of its line.
pub fn span(text: &str, (line, column): Position) -> Option<Range<usize>> {
    let mut lines = text.split_inclusive('\n');
    let start: usize = lines.by_ref().take(line.checked_sub(1)? as usize).map(str::len).sum();
    let line = lines.next()?.trim_end();
    let indent = line.len() - line.trim_start().len();
    Some(start + (column.saturating_sub(1) as usize).clamp(indent, line.len())..start + line.len())
}

/// Calls `edit` on each instruction of each block. It returns the line to put before the instruction,
/// and whether the instruction stays.
fn add_lines(module: &mut dr::Module, mut edit: impl FnMut(&Instruction) -> (Option<u32>, bool)) {
    let file = Editor::new(module).fresh_id();
    let name = Instruction::new(Op::String, None, Some(file), vec![Operand::LiteralString("source".into())]);
    module.debug_string_source.insert(0, name);
    for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        for instruction in std::mem::take(&mut block.instructions) {
            let (line, stays) = edit(&instruction);
            let operands = |line| vec![Operand::IdRef(file), Operand::LiteralBit32(line), Operand::LiteralBit32(0)];
            block.instructions.extend(line.map(|line| statement(Op::Line, operands(line))));
            block.instructions.extend(stays.then_some(instruction));
        }
    }
}

/// Replaces an assembled module's own lines, which are those of some other text, by its assembly's.
pub(super) fn of_assembly(module: &mut dr::Module, words: &[u32], text: &str) {
    let (mut line, mut counted) = (1, 0);
    let lines = super::assembly::instruction_spans(text).map(|span| {
        line += text[counted..span.start].matches('\n').count() as u32;
        counted = span.start;
        line
    });
    let outside_blocks = [Op::Function, Op::FunctionParameter, Op::Label, Op::FunctionEnd, Op::Line, Op::NoLine];
    let mut lines = raw_instructions(words)
        .zip(lines)
        .skip_while(|((opcode, _), _)| *opcode != Op::Function as u32)
        .filter(|((opcode, _), _)| !outside_blocks.iter().any(|&op| op as u32 == *opcode))
        .map(|(_, line)| line);
    let mut previous = Op::Nop;
    add_lines(module, |instruction| {
        let op = instruction.class.opcode;
        if matches!(op, Op::Line | Op::NoLine) {
            return (None, false);
        }
        // Passes count on these being first in a block, and on a merge being next to its branch.
        let follows_merge = matches!(std::mem::replace(&mut previous, op), Op::LoopMerge | Op::SelectionMerge);
        (lines.next().filter(|_| !follows_merge && !matches!(op, Op::Phi | Op::Variable)), true)
    });
}

/// glslang's safe interface cannot write `OpLine`, so each statement of a function gets a store to a
/// variable that is named after its line. [`of_marked_glsl`] turns these into `OpLine`s.
pub(super) fn mark_glsl(text: &str) -> String {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(//.*|(?s:/\*.*?\*/)|#(?:.*\\\n)*.*)|\w+|\S").expect("the pattern is valid"));
    let (mut marked, mut copied, mut line) = (String::new(), 0, 1);
    // For each open brace, whether it holds statements, and whether it is the body of a `do`.
    let mut braces: Vec<(bool, bool)> = Vec::new();
    let (mut previous, mut parentheses, mut closed_do, mut in_label) = ("", 0_usize, false, false);
    for token in TOKEN.captures_iter(text).filter(|token| token.get(1).is_none()).filter_map(|token| token.get(0)) {
        let word = token.as_str();
        let in_code = braces.last().is_some_and(|&(holds_statements, _)| holds_statements);
        let ends_label = previous == ":" && std::mem::take(&mut in_label);
        let starts = (ends_label || matches!(previous, ";" | "{" | "}")) && parentheses == 0 && !closed_do;
        if in_code && starts && !matches!(word, "}" | "else" | "case" | "default" | ";" | ",") {
            line += text[copied..token.start()].matches('\n').count();
            marked += &format!("{}{{ bool {MARKER}{line} = false; }} ", &text[copied..token.start()]);
            copied = token.start();
        }
        closed_do = false;
        match word {
            "case" | "default" => in_label = true,
            "(" => parentheses += 1,
            ")" => parentheses = parentheses.saturating_sub(1),
            "{" => {
                let is_block =
                    previous == ")" || (in_code && matches!(previous, "else" | "do" | ":" | ";" | "{" | "}"));
                braces.push((is_block, previous == "do"));
            }
            "}" => closed_do = braces.pop().is_some_and(|(_, is_do)| is_do),
            _ => {}
        }
        previous = word;
    }
    marked + &text[copied..]
}

pub(super) fn of_marked_glsl(module: &mut dr::Module) {
    let marker = |name: &Instruction| {
        Some((id_operand(name, 0)?, string_operand(name, 1)?.strip_prefix(MARKER)?.parse::<u32>().ok()?))
    };
    let lines: std::collections::HashMap<_, _> = module.debug_names.iter().filter_map(marker).collect();
    module.debug_names.retain(|name| marker(name).is_none());
    add_lines(module, |instruction| {
        let stored = id_operand(instruction, 0).filter(|_| instruction.class.opcode == Op::Store);
        let line = stored.and_then(|variable| lines.get(&variable).copied());
        (line, line.is_none() && instruction.result_id.is_none_or(|id| !lines.contains_key(&id)))
    });
}
