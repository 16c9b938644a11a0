//! Faults of compare-exchange.

use rspirv::dr::Instruction;
use rspirv::spirv::{Op, Word};
use vkassay::spirv::code::Code;

use super::Rewrite;
use super::atomics::{load, only_load, store};
use super::context::Context::{self, *};
use super::context::{INTEGERS, PLACES, SPACES, STAGES};
use super::mutation::*;

const SITES: &[Op] = &[Op::AtomicCompareExchange];
const VALUE: usize = 4;
const COMPARATOR: usize = 5;
const EVERYWHERE: &[&[Context]] = &[PLACES, STAGES, SPACES, INTEGERS];

pub const REWRITES: &[Rewrite] = &[
    Rewrite::new("cas_never_writes", SITES, |m| m.replace(only_load)).across(EVERYWHERE),
    Rewrite::new("cas_always_writes", SITES, |m| m.replace(exchange)).across(EVERYWHERE),
    Rewrite::new("cas_operands_swapped", SITES, |m| {
        m.replace(|code, mut site| {
            site.operands.swap(VALUE, COMPARATOR);
            code.push(site);
        });
    })
    .across(EVERYWHERE),
    Rewrite::new("cas_claims_success", SITES, |m| m.map_result(|_, site, _| operand(site, COMPARATOR)))
        .needs(&[Used])
        .across(EVERYWHERE),
    Rewrite::new("cas_returns_new", SITES, |m| {
        m.map_result(|code, site, old| {
            let matched = equal(code, old, operand(site, COMPARATOR));
            select(code, result_type(site), matched, operand(site, VALUE), old)
        });
    })
    .needs(&[Used])
    .across(EVERYWHERE),
    Rewrite::new("cas_compares_low_half", SITES, |m| m.replace(compare_low_half)).across(&[STAGES, SPACES, INTEGERS]),
    Rewrite::new("cas_split", SITES, |m| m.replace(split)).across(&[&[Loop, Callee], STAGES, SPACES, INTEGERS]),
];

fn equal(code: &mut Code, left: Word, right: Word) -> Word {
    let boolean = code.bool_type();
    code.compute(Op::IEqual, boolean, &[left, right])
}

fn exchange(code: &mut Code, site: Instruction) {
    let operands = [0, 1, 2, VALUE].map(|at| site.operands[at].clone()).into();
    code.push(Instruction::new(Op::AtomicExchange, site.result_type, site.result_id, operands));
}

/// Stays atomic: where the low halves match, the value in memory becomes the comparator.
fn compare_low_half(code: &mut Code, mut site: Instruction) {
    let (ty, old, comparator) = (result_type(&site), load(code, &site), operand(&site, COMPARATOR));
    let [left, right] = [old, comparator].map(|value| low_half(code, value, ty));
    let matched = equal(code, left, right);
    site.operands[COMPARATOR] = rspirv::dr::Operand::IdRef(select(code, ty, matched, old, comparator));
    code.push(site);
}

fn split(code: &mut Code, site: Instruction) {
    let old = load(code, &site);
    let matched = equal(code, old, operand(&site, COMPARATOR));
    code.when(matched, true, |code| store(code, &site, operand(&site, VALUE)));
    define(code, &site, old);
}
