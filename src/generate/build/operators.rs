//! The operators and built-in functions that expressions are made of.

use crate::generate::dice::Dice;
use crate::generate::swarm::Swarm;
use crate::generate::tree::Operation;
use crate::generate::types::{Scalar, Type};
use crate::spirv::sites::Contexts;

pub struct Operator {
    /// `$a` is a value of the result's type, and `$b` may also be a literal. `$s` is a shift count, `$w` a word and `$c`
    /// a condition.
    pub pattern: &'static str,
    /// On unsigned and on signed integers. Empty if it does not take those.
    operations: [&'static str; 2],
    takes: Takes,
}

#[derive(PartialEq)]
enum Takes {
    Any,
    /// 32 bits.
    Narrow,
    /// A scalar of 32 bits.
    Word,
}

const fn operator(pattern: &'static str, unsigned: &'static str, signed: &'static str, takes: Takes) -> Operator {
    Operator { pattern, operations: [unsigned, signed], takes }
}

/// Every program has the arithmetic ones, the bitwise ones or both, so that there are long chains for a compiler to
/// combine. On plain words they are everywhere, so they do not tell statements apart.
const BASIC: usize = 6;
const OPERATORS: &[Operator] = &[
    operator("($a + $b)", "OpIAdd", "OpIAdd", Takes::Any),
    operator("($a - $b)", "OpISub", "OpISub", Takes::Any),
    operator("($a * $b)", "OpIMul", "OpIMul", Takes::Any),
    operator("($a ^ $b)", "OpBitwiseXor", "OpBitwiseXor", Takes::Any),
    operator("($a & $b)", "OpBitwiseAnd", "OpBitwiseAnd", Takes::Any),
    operator("($a | $b)", "OpBitwiseOr", "OpBitwiseOr", Takes::Any),
    operator("($a / $b)", "OpUDiv", "OpSDiv", Takes::Any),
    operator("($a % $b)", "OpUMod", "OpSDiv", Takes::Any),
    operator("($a << $s)", "OpShiftLeftLogical", "OpShiftLeftLogical", Takes::Any),
    operator("($a >> $s)", "OpShiftRightLogical", "OpShiftRightArithmetic", Takes::Any),
    operator("(~$a)", "OpNot", "OpNot", Takes::Any),
    operator("(-$a)", "", "OpSNegate", Takes::Any),
    operator("abs($a)", "", "SAbs", Takes::Any),
    operator("sign($a)", "", "SSign", Takes::Any),
    operator("min($a, $b)", "UMin", "SMin", Takes::Any),
    operator("max($a, $b)", "UMax", "SMax", Takes::Any),
    operator("clamp($a, $b, $a)", "UMax", "SMax", Takes::Any),
    operator("select($a, $b, $c)", "OpSelect", "OpSelect", Takes::Any),
    operator("countOneBits($a)", "OpBitCount", "OpBitCount", Takes::Narrow),
    operator("reverseBits($a)", "OpBitReverse", "OpBitReverse", Takes::Narrow),
    operator("firstLeadingBit($a)", "FindUMsb", "FindSMsb", Takes::Narrow),
    operator("firstTrailingBit($a)", "FindILsb", "FindILsb", Takes::Narrow),
    operator("countLeadingZeros($a)", "FindUMsb", "FindUMsb", Takes::Narrow),
    operator("countTrailingZeros($a)", "FindILsb", "FindILsb", Takes::Narrow),
    operator("extractBits($a, $w % 33u, $w % 33u)", "OpBitFieldUExtract", "OpBitFieldSExtract", Takes::Narrow),
    operator("extractBits($a, 8u, 16u)", "OpBitFieldUExtract", "OpBitFieldSExtract", Takes::Narrow),
    operator("insertBits($a, $b, $w % 33u, $w % 33u)", "OpBitFieldInsert", "OpBitFieldInsert", Takes::Narrow),
    operator("dot(vec2($a, $b), vec2($a, $b))", "OpCompositeConstruct", "OpCompositeConstruct", Takes::Word),
    // Whole numbers below 2^24, which every device computes exactly.
    operator("u32(f32($a & 2047u) * f32($b & 2047u))", "OpFMul", "", Takes::Word),
    operator("u32(fma(f32($a & 255u), f32($b & 255u), f32($a & 65535u)))", "Fma", "", Takes::Word),
    operator("u32(max(f32($a >> 12u), f32($b >> 12u)))", "FMax", "", Takes::Word),
    operator("i32(f32($a >> 12u) - f32($b >> 12u))", "", "OpFSub", Takes::Word),
    operator("i32(floor(f32($a >> 12u) * 0.25))", "", "Floor", Takes::Word),
    operator("i32(round(f32($a >> 12u) * 0.25))", "", "RoundEven", Takes::Word),
    operator("u32(clamp(f32($a & 255u), 16.0, 200.0))", "FClamp", "", Takes::Word),
    operator("u32(ldexp(f32($a & 255u), i32($b & 7u)))", "Ldexp", "", Takes::Word),
    operator("u32(dot(vec2(f32($a & 255u), f32($b >> 24u)), vec2(3.0, f32($a & 255u))))", "OpDot", "", Takes::Word),
    operator(
        "u32((mat2x2(f32($a & 63u), 2, f32($b & 63u), 5) * f32($a & 63u) * vec2(3, 7)).x)",
        "OpMatrixTimesVector",
        "",
        Takes::Word,
    ),
    operator("pack2x16float(vec2(f32($a & 1023u), f32($b & 1023u)))", "PackHalf2x16", "", Takes::Word),
];
const OF_SMALL_TYPES: &[Operator] = &[
    operator("u32(f16($a & 31u) * f16($b & 31u))", "OpFMul", "", Takes::Word),
    operator("i32(fma(f16($a >> 27u), f16($b >> 27u), f16($a >> 24u)))", "", "Fma", Takes::Word),
    operator("u32(min(f16($a & 1023u), f16($b & 1023u)))", "FMin", "", Takes::Word),
    operator("dot4U8Packed($a, $b)", "OpUDot", "", Takes::Word),
    operator("dot4I8Packed(u32($a), bitcast<u32>($b))", "", "OpSDot", Takes::Word),
    operator("pack4xU8(unpack4xU8($a) + unpack4xU8($b).wzyx)", "OpUConvert", "", Takes::Word),
    operator("pack4xI8Clamp(unpack4xI8($a) - unpack4xI8($b))", "OpSConvert", "", Takes::Word),
];

/// Those of one program.
pub fn draw(dice: &mut Dice, swarm: &Swarm) -> Vec<&'static Operator> {
    let basic = dice.weighted(&[(0..3, 1), (3..BASIC, 2), (0..BASIC, 2)]);
    let mut all = Vec::from_iter(&OPERATORS[basic]);
    all.extend(OPERATORS[BASIC..].iter().filter(|_| dice.chance(swarm.operator_percent)));
    all.extend(OF_SMALL_TYPES.iter().filter(|_| swarm.has_small_types && dice.chance(50)));
    all
}

impl Operator {
    /// Whether it can give an integer of this type.
    pub fn fits(&self, ty: Type) -> bool {
        let Some(scalar) = ty.integer() else { return false };
        let has_the_type = match self.takes {
            Takes::Any => true,
            Takes::Narrow => !scalar.is_wide(),
            Takes::Word => is_word(ty),
        };
        has_the_type && !self.opcode(ty).is_empty()
    }

    fn opcode(&self, ty: Type) -> &'static str {
        self.operations[usize::from(ty.integer().is_some_and(Scalar::is_signed))]
    }

    /// `None` if it would not tell a statement from others.
    pub fn operation(&self, ty: Type) -> Option<Operation> {
        let is_basic = OPERATORS[..BASIC].iter().any(|basic| basic.pattern == self.pattern);
        // One that takes only words computes in some other type.
        let contexts = if self.takes == Takes::Word { Contexts::default() } else { ty.contexts() };
        (!is_basic || !is_word(ty)).then(|| (self.opcode(ty), contexts))
    }
}

fn is_word(ty: Type) -> bool {
    matches!(ty, Type::Scalar(Scalar::U32 | Scalar::I32))
}
