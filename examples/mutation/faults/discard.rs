//! Faults of discard, and of what stands before and after one.

use rspirv::dr::Instruction;
use rspirv::spirv::{Op, Word};
use vkassay::spirv::cfg::{Cfg, phi_count};
use vkassay::spirv::code::Code;
use vkassay::spirv::edit::statement;
use vkassay::spirv::id_operand;

use super::Rewrite;
use super::atomics::{UPDATES, load, store};
use super::context::Context::{self, *};
use super::context::{LOWERINGS, PLACES};
use super::effects::{ATOMIC_WRITES, WRITES, touches_shared};
use super::mutation::*;
use super::survey::value_type;

const DEMOTE: Op = Op::DemoteToHelperInvocation;
const DISCARDS: &[Op] = &[DEMOTE, Op::Kill, Op::TerminateInvocation];
const DERIVATIVES: &[Op] = &[
    Op::DPdx,
    Op::DPdy,
    Op::Fwidth,
    Op::DPdxFine,
    Op::DPdyFine,
    Op::FwidthFine,
    Op::DPdxCoarse,
    Op::DPdyCoarse,
    Op::FwidthCoarse,
];
const EVERYWHERE: &[&[Context]] = &[PLACES, LOWERINGS];
const EFFECTS: &[Context] = &[Discards, Shared];

pub const REWRITES: &[Rewrite] = &[
    Rewrite::new("discard_ignored", DISCARDS, |m| m.replace_returning(carry_on)).across(&[
        PLACES,
        LOWERINGS,
        &[NestedLoop, NoColour, EarlyTests],
    ]),
    Rewrite::new("discard_returns", &[DEMOTE], |m| m.replace_returning(|code, _, returns| leave(code, returns)))
        .needs(&[OutsideContinuing])
        .across(&[&[Loop, Callee, Switch]]),
    Rewrite::new("discard_stops_helper", &[DEMOTE], |m| {
        m.replace_returning(|code, site, returns| {
            code.push(site);
            leave(code, returns);
        });
    })
    .needs(&[OutsideContinuing])
    .across(&[&[Loop, Callee, Switch]]),
    Rewrite::new("discard_only_first_time", &[DEMOTE], only_first_pass).across(&[&[Loop, Continuing, Callee]]),
    Rewrite::new("discard_hoisted_from_branch", &[DEMOTE], |m| {
        m.edit(|_, function, (block, at)| {
            let parent = Cfg::new(function).predecessors(block).find(|&parent| parent < block)?;
            let (site, end) = (function.blocks[block].instructions.remove(at), &mut function.blocks[parent]);
            end.instructions.insert(vkassay::spirv::cfg::exit_position(end), site);
            Some(())
        });
    })
    .across(&[PLACES]),
    Rewrite::new("discard_hoisted_in_block", &[DEMOTE], |m| {
        m.edit(|editor, function, (block, at)| {
            let block = &mut function.blocks[block];
            let phis = phi_count(block);
            let first = block.instructions[phis..at]
                .iter()
                .position(|it| WRITES.contains(&it.class.opcode) && touches_shared(editor, it))?;
            block.instructions[phis + first..=at].rotate_right(1);
            Some(())
        });
    })
    .across(&[PLACES]),
    Rewrite::new("discard_spreads_to_quad", &[DEMOTE], |m| {
        let flag = track(m);
        at_exit(m, |code| quad_has(code, flag));
    })
    .across(&[PLACES]),
    Rewrite::new("store_after_discard_lands", &[Op::Store], lands).needs(EFFECTS).across(EVERYWHERE),
    Rewrite::new("atomic_after_discard_lands", ATOMIC_WRITES, lands).needs(EFFECTS).across(&[
        PLACES,
        LOWERINGS,
        &[Used, Unused, Signed, Wide, Float, Image],
    ]),
    Rewrite::new("atomic_store_after_discard_lands", &[Op::AtomicStore], lands).needs(EFFECTS).across(&[PLACES]),
    Rewrite::new("cas_after_discard_lands", &[Op::AtomicCompareExchange], lands).needs(EFFECTS).across(&[PLACES]),
    Rewrite::new("image_store_after_discard_lands", &[Op::ImageWrite], lands).needs(EFFECTS).across(EVERYWHERE),
    Rewrite::new("store_before_discard_lost", &[Op::Store], undo).needs(EFFECTS).across(EVERYWHERE),
    Rewrite::new("atomic_before_discard_lost", UPDATES, undo).needs(EFFECTS).across(EVERYWHERE),
    Rewrite::new("image_store_before_discard_lost", &[Op::ImageWrite], undo).needs(EFFECTS).across(EVERYWHERE),
    Rewrite::new("discard_zeroes_derivatives", DERIVATIVES, zero_beside_discard)
        .needs(&[Demote])
        .across(&[PLACES, &[Vector]]),
    Rewrite::new("discard_breaks_implicit_lod", &[Op::ImageSampleImplicitLod], |m| {
        let flag = track_all(m);
        m.replace(|code, site| {
            // The same coordinates for the whole quad give the first level.
            let (broken, ty) = (quad_has(code, flag), code.type_of(operand(&site, 1)).unwrap_or_default());
            let mut flat = site.clone();
            flat.operands[1] = rspirv::dr::Operand::IdRef(code.null(ty));
            let [flat, right] = [&flat, &site].map(|sample| rerun(code, sample));
            let result = select(code, result_type(&site), broken, flat, right);
            define(code, &site, result);
        });
    })
    .needs(&[Demote]),
];

fn is_discard(instruction: &Instruction) -> bool {
    DISCARDS.contains(&instruction.class.opcode)
}

/// Stands in for a discard. One that ended its block has nothing after it, so it returns.
fn carry_on(code: &mut Code, discard: Instruction, returns: Word) {
    if discard.class.opcode != DEMOTE {
        code.return_null(returns);
    }
}

/// Returns under a condition, so that the rest of the block stays reachable for the validator.
fn leave(code: &mut Code, returns: Word) {
    let always = code.bool(true);
    code.when(always, true, |code| code.return_null(returns));
}

/// A discard is lost unless it comes in the first pass through the block that branches to it.
fn only_first_pass(m: &mut Mutation) {
    let mut conditions = std::collections::HashMap::new();
    m.edit(|editor, function, (block, at)| {
        let parent = Cfg::new(function).predecessors(block).find(|&parent| parent < block)?;
        let end = (parent, vkassay::spirv::cfg::exit_position(&function.blocks[parent]));
        conditions.insert(function.blocks[block].instructions[at].result_id, insert(editor, function, end, been_here));
        Some(())
    });
    m.only(|_, site| conditions.contains_key(&site.result_id));
    m.replace(|code, site| run_if(code, conditions[&site.result_id], false, site));
}

/// A flag that each site sets.
fn track(m: &mut Mutation) -> Flag {
    let flag = Flag::new(&mut m.editor);
    m.replace(|code, site| {
        flag.set(code, true);
        code.push(site);
    });
    flag
}

/// A flag that each discard sets.
fn track_all(m: &mut Mutation) -> Flag {
    let flag = Flag::new(&mut m.editor);
    m.replace_all(
        |_, it| is_discard(it),
        |code, discard, _| {
            flag.set(code, true);
            code.push(discard);
        },
    );
    flag
}

/// Whether the flag differs between this fragment and its neighbours.
fn quad_has(code: &mut Code, flag: Flag) -> Word {
    let (float, boolean) = (code.find_or_declare(Op::TypeFloat, None, vec![32u32.into()]), code.bool_type());
    let [zero, one] = [0f32, 1.0].map(|it| code.find_or_declare(Op::Constant, Some(float), vec![it.to_bits().into()]));
    let set = flag.get(code);
    let level = select(code, float, set, one, zero);
    let slope = code.compute(Op::Fwidth, float, &[level]);
    code.compute(Op::FOrdNotEqual, boolean, &[slope, zero])
}

fn zero_beside_discard(m: &mut Mutation) {
    let flag = track_all(m);
    m.map_result(|code, site, slope| {
        let (broken, zero) = (quad_has(code, flag), code.null(result_type(site)));
        select(code, result_type(site), broken, zero, slope)
    });
}

/// Kills the fragment where its entry point returns, if `condition` holds there.
fn at_exit(m: &mut Mutation, condition: impl Fn(&mut Code) -> Word) {
    let fragment = rspirv::spirv::ExecutionModel::Fragment.into();
    let entries = m.editor.module.entry_points.iter().filter(|entry| entry.operands[0] == fragment);
    let entries: Vec<_> = entries.map(|entry| id_operand(entry, 1)).collect();
    m.each_function(|editor, function| {
        let is_entry = entries.contains(&function.def_id());
        editor.replace(
            function,
            |_, it| is_entry && it.class.opcode == Op::Return,
            |code, exit, _| {
                let dies = condition(code);
                code.when(dies, true, |code| code.run(Op::Kill, &[]));
                code.push(exit);
            },
        );
    });
}

/// Defers each discard to the end of the shader, and holds back every side effect but the sites.
fn lands(m: &mut Mutation) {
    // Deferring would show through these, and the kill would not be this fault's.
    let sees_helpers =
        |it: &Instruction| it.class.opcode == Op::IsHelperInvocationEXT || it.class.opname.starts_with("Group");
    if m.editor.module.all_inst_iter().any(sees_helpers) {
        return;
    }
    let (flag, sites) = (Flag::new(&mut m.editor), m.sites.clone());
    m.replace_all(
        |editor, it| {
            is_discard(it) || (WRITES.contains(&it.class.opcode) && touches_shared(editor, it) && !is_site(&sites, it))
        },
        |code, it, returns| {
            if is_discard(&it) {
                flag.set(code, true);
                carry_on(code, it, returns);
            } else {
                let discarded = flag.get(code);
                run_if(code, discarded, false, it);
            }
        },
    );
    at_exit(m, |code| flag.get(code));
    m.changed = true;
}

/// Each discard that a site dominates takes the site's write back. A texel becomes zero.
fn undo(m: &mut Mutation) {
    m.edit(|editor, function, (block, at)| {
        let (cfg, site) = (Cfg::new(function), function.blocks[block].instructions[at].clone());
        let ty = value_type(editor, &site)?;
        let blocks = function.blocks.iter().enumerate().filter(|&(below, _)| cfg.dominates(block, below));
        let discards = blocks.filter_map(|(below, it)| Some((below, it.instructions.iter().rposition(is_discard)?)));
        let discards: Vec<_> = discards.filter(|&found| found.0 != block || found.1 > at).collect();
        discards.first()?;
        let mut old = 0;
        let save = editor.straight_line(|code| {
            old = match site.class.opcode {
                Op::Store => code.compute(Op::Load, ty, &[operand(&site, 0)]),
                Op::ImageWrite => code.null(ty),
                _ => load(code, &site),
            }
        });
        for discard in discards {
            insert(editor, function, discard, |code| match site.class.opcode {
                Op::Store => code.run(Op::Store, &[operand(&site, 0), old]),
                Op::ImageWrite => {
                    let mut operands = site.operands.clone();
                    operands[2] = rspirv::dr::Operand::IdRef(old);
                    code.push(statement(Op::ImageWrite, operands));
                }
                _ => store(code, &site, old),
            });
        }
        function.blocks[block].instructions.splice(at..at, save);
        Some(())
    });
}
