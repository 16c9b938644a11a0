//! A module with its chosen sites, and the edits that rewrites are made of.
//!
//! While a rewrite runs, an instruction without a result carries a result id all the same, so that a
//! site stays known wherever it is moved.

use std::collections::HashSet;

use rspirv::binary::Assemble;
use rspirv::dr::{self, Function, Instruction, Operand};
use rspirv::spirv::{Op, StorageClass, Word};
use vkassay::spirv::cfg::{exit_position, label};
use vkassay::spirv::code::Code;
use vkassay::spirv::edit::{Editor, id_operands};
use vkassay::spirv::passes::repair_dominance;
use vkassay::spirv::{id_operand, parse};

use super::context::Facts;
use super::survey;

pub struct Mutation<'m> {
    pub editor: Editor<'m>,
    pub sites: HashSet<Word>,
    pub changed: bool,
}

/// A block, and the position of an instruction in it.
pub type At = (usize, usize);

fn body(module: &mut dr::Module) -> impl Iterator<Item = &mut Instruction> {
    module.functions.iter_mut().flat_map(|it| &mut it.blocks).flat_map(|it| &mut it.instructions)
}

impl Mutation<'_> {
    pub fn run(words: &[u32], chosen: impl Fn(Op, Facts) -> bool, apply: fn(&mut Mutation)) -> Option<Vec<u32>> {
        let mut module = parse(words).ok()?;
        let mut editor = Editor::new(&mut module);
        let facts = survey::facts(&editor);
        let ops: Vec<_> = body(editor.module).map(|it| it.class.opcode).collect();
        let tags: Vec<_> =
            ops.into_iter().zip(facts).map(|(op, facts)| chosen(op, facts).then(|| editor.fresh_id())).collect();
        let tagged = body(editor.module).zip(tags).filter_map(|(it, tag)| Some(*it.result_id.get_or_insert(tag?)));
        let sites: HashSet<_> = tagged.collect();
        if sites.is_empty() {
            return None;
        }
        let mut mutation = Mutation { editor, sites, changed: false };
        apply(&mut mutation);
        mutation.changed.then_some(())?;
        // A new index, since a rewrite may have run a pass with an editor of its own.
        let mut editor = Editor::new(&mut module);
        body(editor.module).filter(|it| it.result_type.is_none()).for_each(|it| it.result_id = None);
        editor.edit_functions(repair_dominance).ok()?;
        editor.drop_dangling_notes();
        Some(module.assemble())
    }

    /// Narrows the sites.
    pub fn only(&mut self, keep: impl Fn(&Editor, &Instruction) -> bool) -> &mut Self {
        let kept = self.editor.module.all_inst_iter().filter(|it| is_site(&self.sites, it) && keep(&self.editor, it));
        self.sites = kept.filter_map(|it| it.result_id).collect();
        self
    }

    /// Replaces each site with what `write` makes of it.
    pub fn replace(&mut self, mut write: impl FnMut(&mut Code, Instruction)) {
        self.replace_returning(|code, site, _| write(code, site));
    }

    /// The same, and `write` also gets the result type of the function.
    pub fn replace_returning(&mut self, write: impl FnMut(&mut Code, Instruction, Word)) {
        self.changed |= !self.sites.is_empty();
        let sites = self.sites.clone();
        self.replace_all(|_, it| is_site(&sites, it), write);
    }

    /// Replaces instructions whether or not they are sites. By itself it does not count as a change.
    pub fn replace_all(
        &mut self,
        wanted: impl Fn(&Editor, &Instruction) -> bool,
        mut write: impl FnMut(&mut Code, Instruction, Word),
    ) {
        self.each_function(|editor, function| {
            let returns = function.def.as_ref().and_then(|def| def.result_type).unwrap_or_default();
            editor.replace(function, &wanted, |code, it, _| write(code, it, returns));
        });
    }

    pub fn each_function(&mut self, mut edit: impl FnMut(&mut Editor, &mut Function)) {
        let edited = self.editor.edit_functions(|editor, function| {
            edit(editor, function);
            Ok(())
        });
        edited.expect("the closure cannot fail");
    }

    /// Edits the function of each site, last site first. `None` declines a site, and must leave the
    /// function's meaning alone.
    pub fn edit(&mut self, mut edit: impl FnMut(&mut Editor, &mut Function, At) -> Option<()>) {
        let (sites, mut changed) = (self.sites.clone(), false);
        self.each_function(|editor, function| {
            let own = function.all_inst_iter().filter(|it| is_site(&sites, it)).filter_map(|it| it.result_id);
            for site in own.collect::<Vec<_>>().into_iter().rev() {
                changed |= position(function, site).and_then(|at| edit(editor, function, at)).is_some();
            }
        });
        self.changed |= changed;
    }

    pub fn remove(&mut self) {
        self.replace(|_, _| {});
    }

    /// Gives each site the opcode that is paired with its own.
    pub fn swap_op(&mut self, pairs: &[(Op, Op)]) {
        self.replace(|code, site| {
            let op = pairs.iter().find(|pair| pair.0 == site.class.opcode).map_or(site.class.opcode, |pair| pair.1);
            code.push(Instruction::new(op, site.result_type, site.result_id, site.operands));
        });
    }

    /// Runs each site, then passes on what `change` makes of its result.
    pub fn map_result(&mut self, change: impl Fn(&mut Code, &Instruction, Word) -> Word) {
        self.replace(|code, site| {
            let result = rerun(code, &site);
            let changed = change(code, &site, result);
            define(code, &site, changed);
        });
    }

    /// Runs each site with what `change` makes of one operand and its type.
    pub fn map_operand(&mut self, at: usize, change: impl Fn(&mut Code, Word, Word) -> Word) {
        self.only(|editor, site| id_operand(site, at).and_then(|value| editor.type_of(value)).is_some());
        self.replace(|code, mut site| {
            let value = operand(&site, at);
            let ty = code.type_of(value).unwrap_or_default();
            site.operands[at] = Operand::IdRef(change(code, value, ty));
            code.push(site);
        });
    }

    /// Moves each site below the next `past` instruction of its block, unless its result is needed first.
    pub fn sink(&mut self, past: fn(&Editor, &Instruction) -> bool) {
        self.edit(|editor, function, (block, at)| {
            let end = exit_position(&function.blocks[block]);
            let rest = &mut function.blocks[block].instructions[at..end];
            let to = 1 + rest[1..].iter().position(|it| past(editor, it))?;
            let result = Operand::IdRef(rest[0].result_id?);
            rest[1..=to].iter().all(|it| !it.operands.contains(&result)).then(|| rest[..=to].rotate_left(1))
        });
    }
}

pub fn is_site(sites: &HashSet<Word>, instruction: &Instruction) -> bool {
    instruction.result_id.is_some_and(|id| sites.contains(&id))
}

/// Where an id is defined among a function's instructions.
pub fn position(function: &Function, id: Word) -> Option<At> {
    let mut blocks = function.blocks.iter().enumerate();
    blocks.find_map(|(at, block)| Some((at, block.instructions.iter().position(|it| it.result_id == Some(id))?)))
}

/// An id that the instruction's grammar demands.
pub fn operand(instruction: &Instruction, at: usize) -> Word {
    id_operand(instruction, at).expect("a valid instruction has this operand")
}

pub fn result_type(instruction: &Instruction) -> Word {
    instruction.result_type.expect("this kind of site has a result")
}

/// Writes a copy of a site, with a result of its own.
pub fn rerun(code: &mut Code, site: &Instruction) -> Word {
    code.compute_with(site.class.opcode, result_type(site), site.operands.clone())
}

/// Makes `value` the result of a site that has been taken out.
pub fn define(code: &mut Code, site: &Instruction, value: Word) {
    code.push(Instruction::new(Op::CopyObject, site.result_type, site.result_id, id_operands(&[value])));
}

fn has_value(code: &Code, site: &Instruction) -> bool {
    site.result_type.and_then(|ty| code.global(ty)).is_some_and(|ty| ty.class.opcode != Op::TypeVoid)
}

/// Leaves a site out. Its result, if it has one, is zero.
pub fn omit(code: &mut Code, site: Instruction) {
    if has_value(code, &site) {
        let zero = code.null(result_type(&site));
        define(code, &site, zero);
    }
}

/// Runs a site only where `condition` is `expected`. Elsewhere its result is zero.
pub fn run_if(code: &mut Code, condition: Word, expected: bool, mut site: Instruction) {
    if !has_value(code, &site) {
        code.when(condition, expected, |code| code.push(site));
        return;
    }
    let (ty, inner) = (result_type(&site), code.fresh_id());
    let (result, zero) = (site.result_id.replace(inner), code.null(ty));
    let [ran, skipped] = code.when(condition, expected, |code| code.push(site));
    code.push(Instruction::new(Op::Phi, Some(ty), result, id_operands(&[inner, ran, zero, skipped])));
}

/// `OpSelect` with one condition for all components, which SPIR-V has only from 1.4.
pub fn select(code: &mut Code, ty: Word, mut condition: Word, if_true: Word, if_false: Word) -> Word {
    if let Some(vector) = code.global(ty).filter(|ty| ty.class.opcode == Op::TypeVector) {
        let (len, boolean) = (vector.operands[1].unwrap_literal_bit32(), code.bool_type());
        let booleans = code.vector_type(boolean, len);
        condition = code.compute(Op::CompositeConstruct, booleans, &vec![condition; len as usize]);
    }
    code.compute(Op::Select, ty, &[condition, if_true, if_false])
}

/// An integer with the upper half of its bits cleared.
pub fn low_half(code: &mut Code, value: Word, ty: Word) -> Word {
    let width = code.global(ty).map_or(32, |ty| ty.operands[0].unwrap_literal_bit32());
    let half = code.u32(width / 2);
    let raised = code.compute(Op::ShiftLeftLogical, ty, &[value, half]);
    code.compute(Op::ShiftRightLogical, ty, &[raised, half])
}

/// A variable of each invocation, which starts as zero.
pub fn private(editor: &mut Editor, ty: Word) -> Word {
    let zero = editor.null(ty);
    let variable = editor.global_variable(StorageClass::Private, ty, Some(zero));
    (0..editor.module.entry_points.len()).for_each(|entry| editor.add_to_interface(entry, variable));
    variable
}

/// A boolean of each invocation, which starts as false.
#[derive(Clone, Copy)]
pub struct Flag(Word);

impl Flag {
    pub fn new(editor: &mut Editor) -> Self {
        let boolean = editor.bool_type();
        Self(private(editor, boolean))
    }

    pub fn get(self, code: &mut Code) -> Word {
        let boolean = code.bool_type();
        code.compute(Op::Load, boolean, &[self.0])
    }

    pub fn set(self, code: &mut Code, value: bool) {
        let value = code.bool(value);
        code.run(Op::Store, &[self.0, value]);
    }
}

/// Whether the invocation has been at this point before.
pub fn been_here(code: &mut Code) -> Word {
    let flag = Flag::new(code);
    let before = flag.get(code);
    flag.set(code, true);
    before
}

/// Inserts straight-line code, and returns what `write` does.
pub fn insert<T>(
    editor: &mut Editor,
    function: &mut Function,
    (block, at): At,
    write: impl FnOnce(&mut Code) -> T,
) -> T {
    let mut result = None;
    let written = editor.straight_line(|code| result = Some(write(code)));
    function.blocks[block].instructions.splice(at..at, written);
    result.expect("`straight_line` runs its body")
}

/// Makes a block that ends in `OpBranch` go to `target` instead where `condition` is true. The
/// target's phis get zero from it.
pub fn detour(
    editor: &mut Editor,
    function: &mut Function,
    from: usize,
    target: Word,
    condition: impl FnOnce(&mut Code) -> Word,
) {
    let (parent, block) = (label(&function.blocks[from]), &mut function.blocks[from]);
    let end = exit_position(block);
    let usual = operand(&block.instructions.pop().expect("a block has a terminator"), 0);
    let condition = insert(editor, function, (from, end), condition);
    let branch = editor.straight_line(|code| code.run(Op::BranchConditional, &[condition, target, usual]));
    function.blocks[from].instructions.extend(branch);
    let entered = function.blocks.iter_mut().filter(|block| label(block) == target);
    for phi in entered.flat_map(|block| &mut block.instructions).filter(|it| it.class.opcode == Op::Phi) {
        let zero = editor.null(result_type(phi));
        phi.operands.extend(id_operands(&[zero, parent]));
    }
}

/// Whether a block ends in an `OpBranch` to `target`.
pub fn jumps_to(block: &dr::Block, target: Word) -> bool {
    block.instructions.last().is_some_and(|last| last.class.opcode == Op::Branch && operand(last, 0) == target)
}
