//! Repairs dominance where a new edge or a split block has separated a value from its use.
//!
//! Plain data goes through a variable, so the use sees the latest value, or zero if there was none.
//! Pointers and opaque values cannot be stored, and are computed again at the use.

use foldhash::HashMap;
use rspirv::dr::{Function, Instruction, Operand};
use rspirv::spirv::{Op, Word};

use crate::spirv::cfg::{Cfg, exit_position, phi_count};
use crate::spirv::edit::{Editor, id_operands, statement};
use crate::spirv::id_operand;

/// A block, and the position of an instruction in it.
type Site = (usize, usize);

pub fn repair_dominance(editor: &mut Editor, function: &mut Function) -> Result<(), String> {
    let mut definitions = HashMap::default();
    for (block, body) in function.blocks.iter().enumerate() {
        let results = body.instructions.iter().enumerate();
        definitions.extend(results.filter_map(|(at, it)| Some((it.result_id?, (block, at)))));
    }
    let mut repair = Repair {
        editor,
        function,
        cfg: Cfg::new(function),
        definitions,
        spills: HashMap::default(),
        inserted: HashMap::default(),
        copies: HashMap::default(),
    };
    let replaced = repair.all_uses()?;
    let Repair { mut inserted, copies, .. } = repair;
    for ((block, at), operand, value) in replaced {
        if let Some(id) = function.blocks[block].instructions[at].operands[operand].id_ref_any_mut() {
            *id = value;
        }
    }
    for (block, body) in function.blocks.iter_mut().enumerate() {
        for (at, instruction) in std::mem::take(&mut body.instructions).into_iter().enumerate() {
            body.instructions.extend(inserted.remove(&(block, at)).unwrap_or_default());
            body.instructions.push(instruction);
        }
    }
    if !copies.is_empty() {
        copy_decorations(editor, &copies);
    }
    Ok(())
}

/// NonUniform, above all, must follow a value to where it is used.
fn copy_decorations(editor: &mut Editor, copies: &HashMap<Word, Vec<Word>>) {
    let mut added = Vec::new();
    for note in editor.module.annotations.iter().filter(|note| note.class.opcode == Op::Decorate) {
        for &copy in id_operand(note, 0).and_then(|target| copies.get(&target)).into_iter().flatten() {
            added.push(statement(Op::Decorate, [&[Operand::IdRef(copy)], &note.operands[1..]].concat()));
        }
    }
    editor.module.annotations.extend(added);
}

struct Repair<'a, 'm> {
    editor: &'a mut Editor<'m>,
    function: &'a Function,
    cfg: Cfg,
    definitions: HashMap<Word, Site>,
    /// The variable that holds each spilled value.
    spills: HashMap<Word, Word>,
    /// What goes before the instruction at each site.
    inserted: HashMap<Site, Vec<Instruction>>,
    copies: HashMap<Word, Vec<Word>>,
}

impl Repair<'_, '_> {
    /// Returns the operands to change: the instruction, the operand's index and its new value.
    fn all_uses(&mut self) -> Result<Vec<(Site, usize, Word)>, String> {
        let blocks = &self.function.blocks;
        let mut replaced = Vec::new();
        for (block, body) in blocks.iter().enumerate() {
            for (at, instruction) in body.instructions.iter().enumerate() {
                for (index, operand) in instruction.operands.iter().enumerate() {
                    let Some(value) = operand.id_ref_any().filter(|id| self.definitions.contains_key(id)) else {
                        continue;
                    };
                    // A phi uses its value at the end of the parent that follows it.
                    let site = match id_operand(instruction, index + 1).filter(|_| instruction.class.opcode == Op::Phi)
                    {
                        Some(parent) => (self.cfg.position(parent), exit_position(&blocks[self.cfg.position(parent)])),
                        None => (block, at.min(exit_position(body))),
                    };
                    let available = self.available(value, site)?;
                    if available != value {
                        replaced.push(((block, at), index, available));
                    }
                }
            }
        }
        Ok(replaced)
    }

    /// An id that stands for `value` at `site`.
    fn available(&mut self, value: Word, site: Site) -> Result<Word, String> {
        let Some(&(home, at)) = self.definitions.get(&value) else { return Ok(value) };
        let definition = &self.function.blocks[home].instructions[at];
        let op = definition.class.opcode;
        let in_reach = self.cfg.dominates(home, site.0) || !self.cfg.is_reachable(site.0);
        // An OpSampledImage may only be used in its own block.
        if home == site.0 || (in_reach && op != Op::SampledImage) {
            return Ok(value);
        }
        let ty = definition.result_type.unwrap_or_default();
        let (id, instruction) = if self.can_be_stored(ty) {
            let variable = self.spill(value, ty, (home, at));
            self.editor.value(Op::Load, ty, id_operands(&[variable]))
        } else if matches!(op, Op::Phi | Op::FunctionCall) {
            return Err(format!(
                "%{value}, a pointer or handle from Op{}, is used after its loop",
                definition.class.opname
            ));
        } else {
            let mut operands = definition.operands.clone();
            for id in operands.iter_mut().filter_map(Operand::id_ref_any_mut) {
                *id = self.available(*id, site)?;
            }
            self.editor.value(op, ty, operands)
        };
        self.inserted.entry(site).or_default().push(instruction);
        self.copies.entry(value).or_default().push(id);
        Ok(id)
    }

    fn can_be_stored(&self, ty: Word) -> bool {
        self.editor.global(ty).is_some_and(|ty| match ty.class.opcode {
            Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector | Op::TypeMatrix | Op::TypeStruct => true,
            Op::TypeArray => id_operand(ty, 0).is_some_and(|element| self.can_be_stored(element)),
            _ => false,
        })
    }

    fn spill(&mut self, value: Word, ty: Word, (home, at): Site) -> Word {
        *self.spills.entry(value).or_insert_with(|| {
            let (variable, declaration) = self.editor.local_variable(ty);
            self.inserted.entry((0, 0)).or_default().push(declaration);
            let after = (at + 1).max(phi_count(&self.function.blocks[home]));
            self.inserted.entry((home, after)).or_default().push(statement(Op::Store, id_operands(&[variable, value])));
            variable
        })
    }
}
