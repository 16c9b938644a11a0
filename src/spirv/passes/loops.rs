//! Gives every loop a counter that ends it.
//!
//! ```text
//! counter = first;                  // on each entry
//! loop {
//!     if counter == last { break; }
//!     ...
//!     continuing { ...; step counter; }
//! }
//! ```

use rspirv::dr::{self, Block, Function, Instruction, Operand};
use rspirv::spirv::{Op, Word};

use super::repair_dominance;
use crate::spirv::cfg::{Cfg, exit_position, label, loop_targets, successors};
use crate::spirv::code::Code;
use crate::spirv::edit::{Editor, id_operands, statement};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LoopGuard {
    /// 64 bits in a `vec2u`. It never runs out, but a driver can no longer prove a loop endless.
    CountUp,
    CountDown,
    /// Each time a loop is entered, its body and its continue construct run at most this often.
    Limit(u32),
}

pub fn guard_loops(module: &mut dr::Module, guard: LoopGuard) -> Result<(), String> {
    Editor::new(module).edit_functions(|editor, function| {
        if function.blocks.iter().all(|block| loop_targets(block).is_none()) {
            return Ok(());
        }
        editor.empty_loop_headers(function, |_, _| true);
        let (before, structure) = (Cfg::new(function), Cfg::structural(function));
        let counter = Counter::new(editor, guard);
        let mut variables = Vec::new();
        for header in (0..function.blocks.len()).filter(|&block| structure.is_reachable(block)) {
            let Some((merge, _)) = loop_targets(&function.blocks[header]) else { continue };
            let (variable, declaration) = editor.local_variable(counter.ty);
            variables.push(declaration);
            let mut back_edge = None;
            for parent in before.predecessors(header) {
                let code = if structure.dominates(header, parent) {
                    back_edge = Some(parent);
                    editor.straight_line(|code| counter.step(code, variable))
                } else {
                    vec![statement(Op::Store, id_operands(&[variable, counter.first]))]
                };
                append(&mut function.blocks[parent], code);
            }
            exit_when_spent(editor, &mut function.blocks[header], merge, &counter, variable);
            let header = label(&function.blocks[header]);
            extend_phis(editor, &mut function.blocks[before.position(merge)], header, back_edge, &before);
        }
        function.blocks[0].instructions.splice(0..0, variables);
        return_where_newly_reached(editor, function, &before);
        repair_dominance(editor, function)
    })
}

fn append(block: &mut Block, code: Vec<Instruction>) {
    let at = exit_position(block);
    block.instructions.splice(at..at, code);
}

fn exit_when_spent(editor: &mut Editor, header: &mut Block, merge: Word, counter: &Counter, variable: Word) {
    let body = successors(header)[0];
    let mut spent = 0;
    append(header, editor.straight_line(|code| spent = counter.is_spent(code, variable)));
    header.instructions.pop();
    header.instructions.push(statement(Op::BranchConditional, id_operands(&[spent, merge, body])));
}

/// The new exit passes on what the loop's own condition would have: the value from the back-edge
/// block if that can leave the loop, or else from the first block that can.
fn extend_phis(editor: &mut Editor, merge: &mut Block, header: Word, back_edge: Option<usize>, cfg: &Cfg) {
    for phi in merge.instructions.iter_mut().filter(|it| it.class.opcode == Op::Phi) {
        let exits = phi.operands.chunks(2).filter_map(|pair| Some((&pair[0], cfg.position(pair[1].id_ref_any()?))));
        let value = match exits.min_by_key(|&(_, parent)| (Some(parent) != back_edge, parent)) {
            Some((value, _)) => value.clone(),
            None => Operand::IdRef(editor.null(phi.result_type.unwrap_or_default())),
        };
        phi.operands.extend([value, Operand::IdRef(header)]);
    }
}

/// What follows an endless loop is often `OpUnreachable`, which would now be undefined behaviour.
fn return_where_newly_reached(editor: &mut Editor, function: &mut Function, before: &Cfg) {
    let after = Cfg::new(function);
    let result_type = function.def.as_ref().and_then(|def| def.result_type).unwrap_or_default();
    for (position, block) in function.blocks.iter_mut().enumerate() {
        let is_new = after.is_reachable(position) && !before.is_reachable(position);
        if is_new && block.instructions.pop_if(|last| last.class.opcode == Op::Unreachable).is_some() {
            block.instructions.extend(editor.straight_line(|code| code.return_null(result_type)));
        }
    }
}

struct Counter {
    guard: LoopGuard,
    ty: Word,
    first: Word,
    last: Word,
}

impl Counter {
    fn new(editor: &mut Editor, guard: LoopGuard) -> Self {
        let uint = editor.u32_type();
        if let LoopGuard::Limit(limit) = guard {
            return Self { guard, ty: uint, first: editor.u32(0), last: editor.u32(limit) };
        }
        let ty = editor.vector_type(uint, 2);
        let ends = if guard == LoopGuard::CountUp { [0, u32::MAX] } else { [u32::MAX, 0] };
        let [first, last] = ends.map(|half| {
            let half = editor.u32(half);
            editor.find_or_declare(Op::ConstantComposite, Some(ty), id_operands(&[half, half]))
        });
        Self { guard, ty, first, last }
    }

    fn is_spent(&self, code: &mut Code, variable: Word) -> Word {
        let boolean = code.bool_type();
        let count = code.compute(Op::Load, self.ty, &[variable]);
        if let LoopGuard::Limit(_) = self.guard {
            return code.compute(Op::IEqual, boolean, &[count, self.last]);
        }
        let pair = code.vector_type(boolean, 2);
        let halves = code.compute(Op::IEqual, pair, &[count, self.last]);
        code.compute(Op::All, boolean, &[halves])
    }

    fn step(&self, code: &mut Code, variable: Word) {
        let one = code.u32(1);
        let count = code.compute(Op::Load, self.ty, &[variable]);
        let next = match self.guard {
            LoopGuard::Limit(_) => code.compute(Op::IAdd, self.ty, &[count, one]),
            LoopGuard::CountUp => self.step_wide(code, count, Op::IAdd, 0),
            LoopGuard::CountDown => self.step_wide(code, count, Op::ISub, u32::MAX),
        };
        code.run(Op::Store, &[variable, next]);
    }

    /// The high half steps too when the low half has wrapped to `wrapped`.
    fn step_wide(&self, code: &mut Code, count: Word, op: Op, wrapped: u32) -> Word {
        let (uint, boolean) = (code.u32_type(), code.bool_type());
        let [zero, one, wrapped] = [0, 1, wrapped].map(|value| code.u32(value));
        let [low, high] = [0, 1].map(|half| code.extract(uint, count, half));
        let low = code.compute(op, uint, &[low, one]);
        let carries = code.compute(Op::IEqual, boolean, &[low, wrapped]);
        let carry = code.compute(Op::Select, uint, &[carries, one, zero]);
        let high = code.compute(op, uint, &[high, carry]);
        code.compute(Op::CompositeConstruct, self.ty, &[low, high])
    }
}
