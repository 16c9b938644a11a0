//! The reference as a device, as the source of expected values, and as the judge of whose bug a failure is.

mod culprits;
mod empty_passes;
mod expected_values;
mod floats;
mod helpers;
mod memory;
mod proofs;
mod random_floats;
mod rasterization;
mod tangles;

use serde_json::Value;

use crate::common::{Scratch, text};

const RACE: &str = "source = '''
@group(0) @binding(0) var<storage, read_write> out: array<u32, 2>;
var<workgroup> last: u32;
@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) {
    last = i;
    workgroupBarrier();
    if i == 0 { out[0] = last; out[1] = 5; }
}'''
[expect]
";

const DIVERGENT_BARRIER: &str = "source = '''
@group(0) @binding(0) var<storage, read_write> out: u32;
@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) {
    if i == 0 {
        workgroupBarrier();
        out = 42;
    }
}'''
[expect]
out = 41
";

const TICKETS: &str = "source = '''
struct Out { count: atomic<u32>, tickets: array<u32, 16> }
@group(0) @binding(0) var<storage, read_write> out: Out;
@compute @workgroup_size(16) fn main(@builtin(local_invocation_index) i: u32) {
    out.tickets[i] = atomicAdd(&out.count, 1u);
}'''
[expect]
";

const SINE: &str = "source = '''
@group(0) @binding(0) var<storage, read_write> x: f32;
@compute @workgroup_size(1) fn main() { x = sin(x); }'''
[init]
x = 1.0
[expect]
";

/// Writes `ANSWER` to `answer`, on its 24th line.
const ASSEMBLY: &str = "OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main \"main\"
OpExecutionMode %main LocalSize 1 1 1
OpName %answer \"answer\"
OpDecorate %Block BufferBlock
OpMemberDecorate %Block 0 Offset 0
OpDecorate %answer DescriptorSet 0
OpDecorate %answer Binding 0
%void = OpTypeVoid
%action = OpTypeFunction %void
%u32 = OpTypeInt 32 0
%Block = OpTypeStruct %u32
%to_block = OpTypePointer Uniform %Block
%to_u32 = OpTypePointer Uniform %u32
%answer = OpVariable %to_block Uniform
%zero = OpConstant %u32 0
%right = OpConstant %u32 42
%main = OpFunction %void None %action
%start = OpLabel
%at = OpAccessChain %to_u32 %answer %zero
%old = OpLoad %u32 %at
%undefined = OpUDiv %u32 %right %old
OpStore %at ANSWER
OpReturn
OpFunctionEnd
";

/// The record of one case on the reference, with no driver to be found.
fn interpreted(files: &[(&str, &str)], more: &[&str]) -> Value {
    let scratch = Scratch::with_all(files);
    let mut command = scratch.command(&[&["run", files[0].0, "--device", "reference", "--out", "out"], more].concat());
    command.env("VK_DRIVER_FILES", "missing.json").env("VK_ICD_FILENAMES", "missing.json").output().unwrap();
    scratch.records().remove(0)
}

fn on_reference(case: &str) -> Value {
    interpreted(&[("case.toml", case)], &[])
}

/// The faulty driver is lavapipe, unless a shader asks for a fault.
fn on_driver(case: &str) -> Value {
    let scratch = Scratch::with("case.toml", case);
    scratch.faulty_command(&["run", "case.toml", "--out", "out", "--timeout", "5"]).output().unwrap();
    scratch.record("case")
}

/// The record of a GLSL shader on the reference. `file` says its stage, and `rest` is the rest of its case.
fn glsl(file: &str, shader: &str, rest: &str) -> Value {
    let extensions = ["KHR_memory_scope_semantics", "KHR_shader_subgroup_arithmetic", "KHR_shader_subgroup_quad"]
        .into_iter()
        .chain(["EXT_maximal_reconvergence", "EXT_subgroup_uniform_control_flow", "EXT_nonuniform_qualifier"]);
    let head: String = extensions.map(|name| format!("#extension GL_{name} : require\n")).collect();
    let (case, shader) = (format!("shader = '{file}'\n{rest}"), format!("#version 450\n{head}{shader}"));
    interpreted(&[("case.toml", &case), (file, &shader)], &[])
}

/// Passes, and relies on no freedom.
#[track_caller]
fn is_sound(record: &Value) {
    assert_eq!((text(&record["status"]), &record["notes"]), ("pass", &Value::Null), "{record:#}");
}

/// Has this finding first, placed at so many lines.
#[track_caller]
fn finds(record: &Value, status: &str, blame: &str, kind: &str, lines: usize) {
    is(record, status, blame, "");
    let first = &record["findings"][0];
    let places = first["places"].as_array().map_or(0, Vec::len);
    assert!(first["kind"] == kind && places >= lines, "{record:#}");
}

#[track_caller]
fn is(record: &Value, status: &str, blame: &str, words: &str) {
    assert_eq!((text(&record["status"]), record["blame"].as_str().unwrap_or("")), (status, blame), "{record:#}");
    let said = [&record["blame_reason"], &record["message"], &record["notes"][0]];
    assert!(said.iter().filter_map(|said| said.as_str()).any(|said| said.contains(words)), "{record:#}");
}
