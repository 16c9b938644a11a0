//! Each instruction on values, at each width.

use vkassay::plan::{Buffer, Descriptor, Leaf, Plan};
use vkassay::shader::Language;
use vkassay::vulkan::Engine;

use super::compare::{Results, Tally, assert_agreement, dispatch};
use super::on_each_lavapipe;
use super::shader::{Assembly, Columns, OUTPUTS};
use super::values::ROWS;

/// Each line is a signature and the opcodes that have it. `T` is the type under test and `N` a bit count for it.
const INTEGERS: &str = "
    T T T: IAdd ISub IMul UDiv SDiv UMod SRem SMod BitwiseAnd BitwiseOr BitwiseXor .UMin .UMax .SMin .SMax
    T T: SNegate Not .SAbs .SSign
    T T T T: .UClamp .SClamp
    T T N: ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic
    b T T: IEqual INotEqual ULessThan ULessThanEqual UGreaterThan UGreaterThanEqual
    b T T: SLessThan SLessThanEqual SGreaterThan SGreaterThanEqual
    T+T T T: IAddCarry ISubBorrow UMulExtended SMulExtended";

const ONLY_32_BITS: &str = "
    T T: BitReverse BitCount .FindILsb .FindUMsb .FindSMsb
    Tx2 Tx2 N N: BitFieldUExtract BitFieldSExtract
    T T T N N: BitFieldInsert
    Tx2+Tx2 Tx2 Tx2: IAddCarry SMulExtended
    b b b: LogicalAnd LogicalOr LogicalEqual LogicalNotEqual
    b b: LogicalNot
    b bx3: Any All
    Tx2 bx2 Tx2 Tx2: Select
    T Tx4 n4: VectorExtractDynamic
    Tx4 Tx4 T n4: VectorInsertDynamic
    f32 f32: QuantizeToF16
    u32 f32x4: .PackUnorm4x8 .PackSnorm4x8
    u32 f32x2: .PackUnorm2x16 .PackSnorm2x16 .PackHalf2x16
    f32x4 u32: .UnpackUnorm4x8 .UnpackSnorm4x8
    f32x2 u32: .UnpackUnorm2x16 .UnpackSnorm2x16 .UnpackHalf2x16
    f64 u32x2: .PackDouble2x32 Bitcast
    u32x2 f64: .UnpackDouble2x32 Bitcast
    u8x4 u32: Bitcast
    u32x2 u16x4: Bitcast
    u32 f16x2: Bitcast";

const DOT_PRODUCTS: &str = "
    u32 u8x4 u8x4: UDot SDot SUDot
    u32 u16x2 u16x2: UDot SDot SUDot
    u32 u32 u32 PackedVectorFormat4x8Bit: UDot SDot SUDot
    u32 u32 u32 u32 PackedVectorFormat4x8Bit: UDotAccSat SDotAccSat SUDotAccSat
    u32 u16x2 u16x2 u32: UDotAccSat SDotAccSat SUDotAccSat";

const FLOATS: &str = "
    T T T: FAdd FSub FMul FDiv FRem FMod .FMin .FMax .NMin .NMax .Step
    T T: FNegate .Round .RoundEven .Trunc .Floor .Ceil .Fract .FAbs .FSign .Sqrt .InverseSqrt
    T T T T: .FClamp .NClamp .FMix .Fma .SmoothStep
    b T: IsNan IsInf
    b T T: FOrdEqual FOrdNotEqual FOrdLessThan FOrdLessThanEqual FOrdGreaterThan FOrdGreaterThanEqual
    b T T: FUnordEqual FUnordNotEqual FUnordLessThan FUnordLessThanEqual FUnordGreaterThan FUnordGreaterThanEqual
    T T e32: .Ldexp
    T+T T: .ModfStruct
    T+u32 T: .FrexpStruct
    T Tx3 Tx3: Dot .Distance
    T Tx3: .Length
    Tx3 Tx3: .Normalize
    Tx3 Tx3 Tx3: .Cross .Reflect
    Tx2 Tx2 Tx2 Tx2: .FaceForward
    Tx2 Tx2 Tx2 T: .Refract";

/// These have no 64-bit form.
const ELEMENTARY: &str = "
    T T: .Radians .Degrees .Sin .Cos .Tan .Asin .Acos .Atan .Sinh .Cosh .Tanh .Asinh .Acosh .Atanh
    T T: .Exp .Exp2 .Log .Log2
    T T T: .Atan2 .Pow";

const MATRICES: &str = "
    Tx2 Tx2 T: VectorTimesScalar
    Tx2x2 Tx2x2 T: MatrixTimesScalar
    Tx2 Tx3 Tx3x2: VectorTimesMatrix
    Tx3 Tx3x2 Tx2: MatrixTimesVector
    Tx3x4 Tx3x2 Tx2x4: MatrixTimesMatrix
    Tx3x2 Tx3 Tx2: OuterProduct
    Tx2x3 Tx3x2: Transpose";

/// Forms that lavapipe gets wrong.
const LAVAPIPE_BUGS: &[(&str, &str)] = &[
    // 1.5 becomes 1, in 22.3 and 26.2.
    ("Mesa", ".RoundEven f64"),
];

fn forms(table: &str, types: &[&str]) -> Vec<String> {
    let mut forms = Vec::new();
    for name in types {
        for (signature, opcodes) in table.lines().filter_map(|line| line.trim().split_once(": ")) {
            let signature = signature.replace('T', name).replace('N', &name.replace('u', "n"));
            forms.extend(opcodes.split(' ').map(|opcode| format!("{opcode} {signature}")));
        }
    }
    forms
}

fn plan(forms: &[String]) -> (Plan, Assembly, Vec<Columns>) {
    let mut assembly = Assembly::default();
    let columns = forms.iter().map(|form| assembly.add(form)).collect();
    let input = assembly.inputs.iter().flat_map(|(_, column)| column).flat_map(|bits| bits.to_le_bytes()).collect();
    let outputs = assembly.output_columns.map(|columns| vec![0xa5; columns.max(1) * ROWS * 8]);
    let buffers = [input].into_iter().chain(outputs).map(|bytes| Buffer { name: "values".into(), bytes });
    let mut plan = Plan { buffers: buffers.collect(), ..Plan::default() };
    dispatch(&mut plan, Language::Assembly, &assembly.text(), &[0, 1, 2, 3].map(Descriptor::StorageBuffer), ROWS);
    (plan, assembly, columns)
}

fn tally(results: &Results, assembly: &Assembly, columns: &Columns) -> Tally {
    let mut tally = Tally::default();
    for row in 0..ROWS {
        let inputs = columns.inputs.iter().map(|&column| &assembly.inputs[column]);
        let inputs = inputs.map(|(scalar, values)| format!("{} ", scalar.decode(values[row])));
        for (part, &(buffer, column)) in columns.outputs.iter().enumerate() {
            let describe = || format!("part {part} of {}", inputs.clone().collect::<String>());
            results.compare(&mut tally, buffer, OUTPUTS[buffer], column * ROWS + row, describe);
        }
    }
    tally
}

fn check(engine: &mut Engine, forms: &[String]) {
    let mut tallies = Vec::new();
    // lavapipe's time to compile grows faster than the shader.
    for forms in forms.chunks(12) {
        let (plan, assembly, columns) = plan(forms);
        let results = Results::of(engine, &plan);
        tallies.extend(forms.iter().cloned().zip(columns.iter().map(|columns| tally(&results, &assembly, columns))));
    }
    assert_agreement(engine, &tallies, LAVAPIPE_BUGS);
}

#[test]
fn integer_instructions_agree_exactly_wherever_they_are_defined() {
    let forms =
        [forms(INTEGERS, &["u8", "u16", "u32", "u64"]), forms(ONLY_32_BITS, &["u32"]), forms(DOT_PRODUCTS, &[""])];
    on_each_lavapipe(|engine| check(engine, &forms.concat()));
}

#[test]
fn float_instructions_agree_within_their_bounds() {
    let forms = [forms(FLOATS, &["f16", "f32", "f64"]), forms(ELEMENTARY, &["f16", "f32"]), forms(MATRICES, &["f32"])];
    on_each_lavapipe(|engine| check(engine, &forms.concat()));
}

#[test]
fn conversions_agree_between_every_two_types() {
    let types = ["u8", "u16", "u32", "u64", "f16", "f32", "f64"];
    let mut all = Vec::new();
    for (to, from) in types.iter().flat_map(|to| types.map(|from| (*to, from))).filter(|(to, from)| to != from) {
        let opcodes = match (&to[..1], &from[..1]) {
            ("u", "u") => "UConvert SConvert",
            ("u", _) => "ConvertFToU ConvertFToS",
            (_, "u") => "ConvertUToF ConvertSToF",
            _ => "FConvert",
        };
        all.extend(forms(&format!("{to} T: {opcodes}"), &[from]));
    }
    on_each_lavapipe(|engine| check(engine, &all));
}

/// Vulkan promises no precision, but there is little to lose on small whole numbers.
#[test]
fn determinants_and_inverses_agree_on_small_whole_numbers() {
    on_each_lavapipe(|engine| {
        let forms = forms("f32 T: .Determinant\nT T: .MatrixInverse", &["f32x2x2", "f32x3x3", "f32x4x4"]);
        let (plan, assembly, columns) = plan(&forms);
        let results = Results::of(engine, &plan);
        for (form, Columns { inputs, outputs }) in forms.iter().zip(columns) {
            let small = |row: usize, column: usize| {
                let (scalar, values) = &assembly.inputs[column];
                scalar.decode(values[row]).as_int().is_some_and(|whole| whole.abs() < 10)
            };
            let rows = (0..ROWS).filter(|&row| inputs.iter().all(|&column| small(row, column)));
            let leaves = rows.flat_map(|row| outputs.iter().map(move |(_, column)| (column * ROWS + row) * 4));
            let pairs = leaves.map(|offset| results.values(1, Leaf::new(offset, OUTPUTS[1])).map(|x| x.as_f64()));
            let pairs: Vec<_> = pairs.filter(|[_, want]| want.is_finite()).collect();
            assert!(pairs.len() > 50, "{form}");
            assert!(pairs.iter().all(|[got, want]| (got - want).abs() <= 1e-5 * want.abs()), "{form}");
        }
    });
}

#[test]
fn a_device_that_runs_a_similar_instruction_is_found_out() {
    on_each_lavapipe(|engine| {
        let meant = forms("u32 u32 u32: .SMin\nf32 f32: .RoundEven .Sin .Log2\nf32 f32 f32: FMod", &[""]);
        let ran = forms("u32 u32 u32: .UMin\nf32 f32: .Floor .Tanh .Log\nf32 f32 f32: FRem", &[""]);
        let (meant_plan, assembly, columns) = plan(&meant);
        let results = Results { device: Results::of(engine, &plan(&ran).0).device, ..Results::of(engine, &meant_plan) };
        for (form, columns) in meant.iter().zip(&columns) {
            assert!(tally(&results, &assembly, columns).differences.len() > 20, "{form}");
        }
    });
}
