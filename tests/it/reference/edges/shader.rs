//! Writes the assembly that applies many instructions to operands from a buffer.
//!
//! A form is `OPCODE RESULT OPERAND...`, and an opcode of GLSL.std.450 starts with a dot. A type is a
//! scalar of [`values::scalar`], with `xROWS` and `xCOLUMNS`; two joined by `+` are a struct.

use fastrand::Rng;
use indexmap::IndexMap;
use vkassay::plan::{Scalar, ScalarKind};

use super::values::{self, ROWS};

/// Of the three output buffers. Narrower results are widened, which loses nothing.
pub const OUTPUTS: [Scalar; 3] = [Scalar::U64, Scalar::F32, Scalar::new(ScalarKind::Float, 64)];

/// Each input and output is a column of `ROWS` values, one for each invocation.
#[derive(Default)]
pub struct Assembly {
    globals: IndexMap<String, String>,
    body: IndexMap<String, String>,
    pub inputs: Vec<(Scalar, Vec<u64>)>,
    pub output_columns: [usize; 3],
}

pub struct Columns {
    pub inputs: Vec<usize>,
    /// A buffer and a column of it.
    pub outputs: Vec<(usize, usize)>,
}

/// The type of each part of a composite.
fn parts(name: &str) -> Vec<&str> {
    match (name.split_once('+'), name.rsplit_once('x')) {
        (Some((first, second)), _) => vec![first, second],
        (None, Some((part, count))) => vec![part; count.parse().unwrap()],
        (None, None) => Vec::new(),
    }
}

impl Assembly {
    fn global(&mut self, definition: String) -> String {
        let id = format!("%g{}", self.globals.len());
        self.globals.entry(definition).or_insert(id).clone()
    }

    fn emit(&mut self, opcode: &str, result: &str, operands: &str) -> String {
        let (id, result) = (format!("%v{}", self.body.len()), self.ty(result));
        self.body.entry(format!("Op{opcode} {result} {operands}")).or_insert(id).clone()
    }

    fn ty(&mut self, name: &str) -> String {
        if name.starts_with('%') {
            return name.into();
        }
        let parts: Vec<_> = parts(name).iter().map(|part| self.ty(part)).collect();
        match name.matches('x').count() {
            _ if name.contains('+') => self.global(format!("OpTypeStruct {}", parts.join(" "))),
            0 => format!("%{}", values::scalar(name)),
            1 => self.global(format!("OpTypeVector {} {}", parts[0], parts.len())),
            _ => self.global(format!("OpTypeMatrix {} {}", parts[0], parts.len())),
        }
    }

    fn element(&mut self, buffer: &str, scalar: Scalar, column: usize) -> String {
        let start = self.global(format!("OpConstant %u32 {}", column * ROWS));
        let index = self.emit("IAdd", "u32", &format!("%row {start}"));
        self.emit("AccessChain", &format!("%to_{scalar}"), &format!("{buffer} %zero {index}"))
    }

    fn load(&mut self, name: &str, operand: usize, columns: &mut Vec<usize>, first: usize) -> String {
        let parts: Vec<_> = parts(name).iter().map(|part| self.load(part, operand, columns, first)).collect();
        if !parts.is_empty() {
            return self.emit("CompositeConstruct", name, &parts.join(" "));
        }
        let (scalar, component) = (values::scalar(name), columns.len() - first);
        let mut rng = Rng::with_seed((operand * 16 + component) as u64);
        let input = (scalar, (0..ROWS).map(|row| values::value(&mut rng, name, row, operand, component)).collect());
        let column = self.inputs.iter().position(|known| *known == input).unwrap_or(self.inputs.len());
        if column == self.inputs.len() {
            self.inputs.push(input);
        }
        columns.push(column);
        let pointer = self.element("%input", Scalar::U64, column);
        let mut value = self.emit("Load", "u64", &pointer);
        if scalar.bits < 64 {
            value = self.emit("UConvert", &format!("u{}", scalar.bits), &value);
        }
        match scalar.kind {
            ScalarKind::Bool => self.emit("INotEqual", name, &format!("{value} %zero")),
            ScalarKind::Float => self.emit("Bitcast", name, &value),
            _ => value,
        }
    }

    fn store(&mut self, name: &str, value: &str, columns: &mut Vec<(usize, usize)>) {
        for (index, part) in parts(name).into_iter().enumerate() {
            let value = self.emit("CompositeExtract", part, &format!("{value} {index}"));
            self.store(part, &value, columns);
        }
        let (buffer, value) = match name {
            "b" => (0, self.emit("Select", "u64", &format!("{value} %yes %no"))),
            "u8" | "u16" | "u32" => (0, self.emit("UConvert", "u64", value)),
            "u64" => (0, value.into()),
            "f16" => (1, self.emit("FConvert", "f32", value)),
            "f32" => (1, value.into()),
            "f64" => (2, value.into()),
            _ => return,
        };
        let pointer = self.element(&format!("%output{buffer}"), OUTPUTS[buffer], self.output_columns[buffer]);
        self.body.insert(format!("OpStore {pointer} {value}"), String::new());
        columns.push((buffer, self.output_columns[buffer]));
        self.output_columns[buffer] += 1;
    }

    pub fn add(&mut self, form: &str) -> Columns {
        let words: Vec<_> = form.split(' ').collect();
        let mut columns = Columns { inputs: Vec::new(), outputs: Vec::new() };
        let mut operands = String::new();
        for (operand, &name) in words[2..].iter().enumerate() {
            let (first, is_literal) = (columns.inputs.len(), name.starts_with(char::is_uppercase));
            operands += &if is_literal { name.into() } else { self.load(name, operand, &mut columns.inputs, first) };
            operands += " ";
        }
        let result = match words[0].strip_prefix('.') {
            Some(function) => self.emit("ExtInst", words[1], &format!("%glsl {function} {operands}")),
            None => self.emit(words[0], words[1], &operands),
        };
        self.store(words[1], &result, &mut columns.outputs);
        columns
    }

    pub fn text(&self) -> String {
        let lines = |lines: &IndexMap<String, String>| -> String {
            lines
                .iter()
                .map(|(line, id)| if id.is_empty() { format!("{line}\n") } else { format!("{id} = {line}\n") })
                .collect()
        };
        let (globals, body) = (lines(&self.globals), lines(&self.body));
        let dots = "OpCapability DotProduct OpCapability DotProductInputAll OpCapability DotProductInput4x8Bit
            OpCapability DotProductInput4x8BitPacked OpExtension \"SPV_KHR_integer_dot_product\"";
        let dots = if body.contains("UDot") || body.contains("SDot") { dots } else { "" };
        let (mut decorations, mut buffers) = (String::new(), String::new());
        for (index, scalar) in OUTPUTS.iter().enumerate() {
            decorations += &format!(
                "OpDecorate %array{index} ArrayStride {} OpDecorate %block{index} Block
                OpMemberDecorate %block{index} 0 Offset 0
                OpDecorate %output{index} DescriptorSet 0 OpDecorate %output{index} Binding {}\n",
                scalar.bytes(),
                index + 1
            );
            buffers += &format!(
                "%array{index} = OpTypeRuntimeArray %{scalar} %block{index} = OpTypeStruct %array{index}
                %to_block{index} = OpTypePointer StorageBuffer %block{index}
                %to_{scalar} = OpTypePointer StorageBuffer %{scalar}
                %output{index} = OpVariable %to_block{index} StorageBuffer\n"
            );
        }
        format!(
            "; Version: 1.3
            OpCapability Shader OpCapability Int8 OpCapability Int16 OpCapability Int64
            OpCapability Float16 OpCapability Float64 {dots}
            %glsl = OpExtInstImport \"GLSL.std.450\"
            OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main \"main\" %id
            OpExecutionMode %main LocalSize 64 1 1
            OpDecorate %id BuiltIn GlobalInvocationId OpDecorate %input DescriptorSet 0 OpDecorate %input Binding 0
            {decorations}
            %void = OpTypeVoid %function = OpTypeFunction %void %bool = OpTypeBool
            %u8 = OpTypeInt 8 0 %u16 = OpTypeInt 16 0 %u32 = OpTypeInt 32 0 %u64 = OpTypeInt 64 0
            %f16 = OpTypeFloat 16 %f32 = OpTypeFloat 32 %f64 = OpTypeFloat 64
            %zero = OpConstant %u32 0 %no = OpConstant %u64 0 %yes = OpConstant %u64 1
            %ids = OpTypeVector %u32 3 %to_ids = OpTypePointer Input %ids %id = OpVariable %to_ids Input
            {buffers}
            %input = OpVariable %to_block0 StorageBuffer
            {globals}
            %main = OpFunction %void None %function %start = OpLabel
            %place = OpLoad %ids %id %row = OpCompositeExtract %u32 %place 0
            {body}
            OpReturn OpFunctionEnd"
        )
    }
}
