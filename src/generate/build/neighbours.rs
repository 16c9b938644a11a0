//! Builds the statements that involve neighbouring invocations: subgroup and quad operations, derivatives and discards.
//!
//! A subgroup may have any size, any order of lanes and inactive lanes. So a result is only used together with
//! another that cancels what depends on those.

use super::Builder;
use super::scope::Scope;
use crate::generate::kind::{Atomic, Construct, Kind};
use crate::generate::tree::Part;
use crate::generate::types::{Scalar, Type, WORD};
use crate::spirv::sites::{Context, Contexts};

/// A value of the type of `$x`, and the operations in it. `$c` is a condition, and `$l` the highest active lane.
/// `$p` says whether the other lane of a pair is active.
type Identity = (&'static str, &'static [&'static str]);

const ADD: &str = "OpGroupNonUniformIAdd";
const MAX: &str = "OpGroupNonUniformUMax";
const OR: &str = "OpGroupNonUniformBitwiseOr";
const SHUFFLE: &str = "OpGroupNonUniformShuffle";
const BALLOT: &str = "OpGroupNonUniformBallot";
const FIRST: &str = "OpGroupNonUniformBroadcastFirst";

/// These need all their operations to have the same invocations. Each gives `$x`.
const OF_INTEGERS: &[Identity] = &[
    ("subgroupInclusiveAdd($x) - subgroupExclusiveAdd($x)", &[ADD]),
    ("subgroupInclusiveMul($x) - subgroupExclusiveMul($x) * $x + $x", &["OpGroupNonUniformIMul"]),
    ("subgroupShuffle(subgroupInclusiveAdd($x), $l) - subgroupAdd($x) + $x", &[SHUFFLE, ADD]),
    ("subgroupShuffle($x, $l) - subgroupOr(select($x - $x, $x, subgroup_lane == $l)) + $x", &[SHUFFLE, OR]),
    ("subgroupBroadcastFirst($x) - subgroupShuffle($x, subgroupBroadcastFirst(subgroup_lane)) + $x", &[FIRST, SHUFFLE]),
    ("(subgroupAnd($x) ^ ~subgroupOr(~$x)) + $x", &["OpGroupNonUniformBitwiseAnd", OR]),
    // There and back, if the neighbour is active.
    ("select($x, subgroupShuffleXor(subgroupShuffleXor($x, 1u), 1u), $p)", &["OpGroupNonUniformShuffleXor"]),
    (
        "select($x, subgroupShuffleUp(subgroupShuffleDown($x, 1u), 1u), $p & (subgroup_lane % 2u == 1u))",
        &["OpGroupNonUniformShuffleUp", "OpGroupNonUniformShuffleDown"],
    ),
];
const OF_WORDS: &[Identity] = &[
    ("dot(countOneBits(subgroupBallot($c)), vec4(1u)) - subgroupAdd(u32($c)) + $x", &[BALLOT, ADD]),
    ("u32(subgroupAny($c)) - subgroupMax(u32($c)) + $x", &["OpGroupNonUniformAny", MAX]),
    ("u32(subgroupAll($c)) - subgroupMin(u32($c)) + $x", &["OpGroupNonUniformAll", "OpGroupNonUniformUMin"]),
    ("(subgroupXor($x) & 1u) - (subgroupAdd($x) & 1u) + $x", &["OpGroupNonUniformBitwiseXor", ADD]),
];
/// These have one operation, so they hold whichever other invocations take part.
const VOTES: &[Identity] = &[
    ("subgroupOr($x) & $x", &[OR]),
    ("subgroupAnd($x) | $x", &["OpGroupNonUniformBitwiseAnd"]),
    ("min(subgroupMax($x), $x)", &[MAX]),
    ("subgroupShuffle($x, subgroup_lane)", &[SHUFFLE]),
    ("u32(subgroupAny($c) & $c)", &["OpGroupNonUniformAny"]),
    ("u32(subgroupAll($c) | $c)", &["OpGroupNonUniformAll"]),
    ("(subgroupBallot($c)[subgroup_lane / 32u] >> (subgroup_lane % 32u)) & 1u", &[BALLOT]),
];
const QUADS: &[Identity] = &[
    ("quadSwapX($x)", &["OpGroupNonUniformQuadSwap"]),
    ("quadSwapY($x)", &["OpGroupNonUniformQuadSwap"]),
    ("quadSwapDiagonal($x)", &["OpGroupNonUniformQuadSwap"]),
    ("quadBroadcast($x, 2u)", &["OpGroupNonUniformQuadBroadcast"]),
];
/// Differences of small whole numbers are exact. A coarse one may come from either row, and `id` rises alike in both.
const DERIVATIVES: &[Identity] = &[
    ("u32(i32(dpdxFine(f32($x & 4095u))))", &["OpDPdxFine"]),
    ("u32(i32(dpdyFine(f32($x & 4095u))))", &["OpDPdyFine"]),
    ("u32(fwidthFine(f32($x & 4095u)))", &["OpFwidthFine"]),
    ("u32(i32(dpdxCoarse(f32(id)))) + $x", &["OpDPdxCoarse"]),
    ("u32(i32(dpdy(f32(id)))) + $x", &["OpDPdy"]),
];

impl Builder<'_> {
    fn identity(&mut self, scope: &Scope, identities: &[Identity], ty: Type) -> Vec<Part> {
        let (mut parts, value) = self.instance(scope, identities, ty);
        parts.extend(self.absorb_once(scope, &value, ty));
        parts
    }

    /// The lines that give the holes their values, and the expression.
    fn instance(&mut self, scope: &Scope, identities: &[Identity], ty: Type) -> (Vec<Part>, String) {
        let (pattern, operations) = self.dice.pick(identities);
        // Some work on a float or a bool.
        let width = ty.contexts() & Contexts::from_iter([Context::Wide]);
        operations.iter().for_each(|operation| self.note(operation, width));
        let (mut parts, mut text) = (Vec::new(), pattern.to_owned());
        for hole in ["$x", "$c", "$l", "$p"].into_iter().filter(|hole| pattern.contains(hole)) {
            let value = match hole {
                "$x" => self.value(scope, ty),
                "$c" => self.condition(scope, false, false),
                "$l" => "subgroupMax(subgroup_lane)".into(),
                _ => "((subgroupBallot(true)[subgroup_lane / 32u] >> ((subgroup_lane % 32u) ^ 1u)) & 1u) == 1u".into(),
            };
            let name = self.name("r");
            parts.push(format!("let {name} = {value};").into());
            text = text.replace(hole, &name);
        }
        (parts, text)
    }

    pub(super) fn subgroup(&mut self, scope: &Scope) -> Vec<Part> {
        let scalar = self.dice.pick(&self.swarm.integers);
        match self.dice.below(10) {
            0..3 => self.subgroup_total(scope, scalar),
            3..7 if self.dice.chance(20) => self.identity(scope, OF_INTEGERS, Type::Vector(scalar, 2)),
            3..7 => self.identity(scope, OF_INTEGERS, Type::Scalar(scalar)),
            _ => self.identity(scope, OF_WORDS, WORD),
        }
    }

    /// One lane of each subgroup adds that subgroup's part.
    fn subgroup_total(&mut self, scope: &Scope, scalar: Scalar) -> Vec<Part> {
        let (operation, opcodes) = self.dice.pick(&[
            (Atomic::Add, [ADD; 2]),
            (Atomic::Xor, ["OpGroupNonUniformBitwiseXor"; 2]),
            (Atomic::Min, ["OpGroupNonUniformUMin", "OpGroupNonUniformSMin"]),
            (Atomic::Max, [MAX, "OpGroupNonUniformSMax"]),
        ]);
        let region = self.contended_region(operation, scalar);
        self.note(opcodes[usize::from(scalar.is_signed())], region.element.contexts());
        self.note(FIRST, WORD.contexts());
        let (part, value) = (self.name("r"), self.value(scope, region.element));
        let cell = format!("{} % {}u", self.uniform_word(scope), region.size(self.swarm)[0]);
        vec![
            Part::Uses(region),
            format!("let {part} = subgroup{operation:?}({value});").into(),
            "if subgroup_lane == subgroupBroadcastFirst(subgroup_lane) {".into(),
            (self.atomic_call(operation, region, &cell, &part, false) + ";").into(),
            "}".into(),
        ]
    }

    pub(super) fn vote(&mut self, scope: &Scope) -> Vec<Part> {
        let (mut parts, value) = self.instance(scope, VOTES, WORD);
        parts.extend(self.set_aside(&value, WORD));
        parts
    }

    pub(super) fn quad(&mut self, scope: &Scope) -> Vec<Part> {
        self.identity(scope, QUADS, WORD)
    }

    pub(super) fn derivative(&mut self, scope: &Scope) -> Vec<Part> {
        self.identity(scope, DERIVATIVES, WORD)
    }

    /// Few fragments go at each, so that some reach the end of a long program.
    pub(super) fn discard(&mut self, scope: &Scope) -> Vec<Part> {
        let operation = match self.swarm.lowering_of("discard") {
            Some("demote") => "OpDemoteToHelperInvocation",
            Some("terminate") => "OpTerminateInvocation",
            _ => "OpKill",
        };
        self.note(operation, Contexts::default().with(Context::OwnBranch));
        let one_in = (3 + scope.repeats + self.swarm.statements / 8) | 1;
        let condition = match self.dice.below(10) {
            0..3 => format!("id == {}u", self.dice.below(self.swarm.launch.lanes())),
            3 => format!("{} % {}u == 1u", self.uniform_word(scope), 8 * one_in),
            _ => format!("{} % {one_in}u == 1u", self.word(scope)),
        };
        let mut parts = vec![format!("if {condition} {{").into()];
        // A write in the discard's own block must stay on its side of it.
        let (inside, is_crowded) = (scope.inside(Construct::If, false), self.dice.chance(60));
        let writes =
            Vec::from_iter(self.swarm.kinds.iter().map(|(kind, _)| *kind).filter(|&kind| {
                matches!(kind, Kind::Access | Kind::Atomic(_)) && self.allows(scope, kind) && is_crowded
            }));
        for line in ["discard;", "}"] {
            let write = self.dice.pick_any(&writes).map(|kind| self.statement(&inside, kind, 1, None));
            parts.extend([Part::Block(Construct::If, Vec::from_iter(write)), line.into()]);
        }
        parts
    }
}
