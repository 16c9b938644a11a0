//! Watches private and workgroup variables: wraps a compute entry point, so that it copies them to a buffer.
//!
//! ```text
//! old_entry();
//! buffer[region + invocation * size ..] = private_variable;
//! workgroupBarrier();
//! if local_index == 0 { buffer[region + workgroup * size ..] = workgroup_variable; }
//! ```

use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{BuiltIn, Decoration, ExecutionModel, MemorySemantics, Op, Scope, StorageClass, Word};

use super::copy_out::{CopyOut, Shape, WORD, offset};
use crate::plan::{Copies, Layout, Owner};
use crate::spirv::code::Code;
use crate::spirv::edit::{Editor, id_operands, statement};
use crate::spirv::{id_operand, string_operand};

/// The largest storage buffer that every Vulkan device can bind.
const MAX_BYTES: usize = 1 << 27;

pub struct WatchRequest<'a> {
    pub entry: &'a str,
    /// Each layout gives names and specialised array lengths. Its offsets are ignored.
    pub variables: &'a [(Word, Layout)],
    pub set: u32,
    pub binding: u32,
    pub groups: [u32; 3],
    pub workgroup_size: [u32; 3],
}

/// Where one variable's copies lie in the buffer. Workgroups count along x first, and invocations by
/// workgroup, then by local index.
#[derive(Clone, Debug)]
pub struct WatchRegion {
    pub offset: usize,
    pub layout: Layout,
    pub copies: Copies,
}

impl WatchRegion {
    /// The offset just past the last copy.
    pub fn end(&self) -> usize {
        self.offset.saturating_add(self.copies.indices.end.saturating_mul(self.copies.stride))
    }
}

struct Watched {
    variable: Word,
    class: StorageClass,
    shape: Shape,
    region: WatchRegion,
}

/// Returns one region for each variable, in order. The entry point keeps its name.
pub fn watch(module: &mut dr::Module, request: &WatchRequest) -> Result<Vec<WatchRegion>, String> {
    let mut editor = Editor::new(module);
    let watched = lay_out(&editor, request)?;
    let (entry_point, old) = isolate_entry_point(editor.module, request.entry)?;
    let (buffer, buffer_class) = declare_buffer(&mut editor, request);
    let wrapper = editor.add_function("vkassay_probe", |code| {
        let (void, uint, boolean) = (code.void_type(), code.u32_type(), code.bool_type());
        code.compute(Op::FunctionCall, void, &[old]);
        let local = load_built_in(code, entry_point, BuiltIn::LocalInvocationIndex, uint);
        let workgroup = workgroup_index(code, entry_point, request.groups);
        let invocation = offset(code, local, workgroup, product(request.workgroup_size));
        let copy_all = |code: &mut Code, class, copy| {
            for watch in watched.iter().filter(|watch| watch.class == class) {
                let start = code.u32((watch.region.offset / WORD) as u32);
                let at = offset(code, start, copy, watch.region.copies.stride / WORD);
                CopyOut { class, buffer, buffer_class }.copy(code, watch.variable, &watch.shape, at);
            }
        };
        copy_all(code, StorageClass::Private, invocation);
        if watched.iter().any(|watch| watch.class == StorageClass::Workgroup) {
            workgroup_barrier(code);
            let zero = code.u32(0);
            let is_first = code.compute(Op::IEqual, boolean, &[local, zero]);
            code.when(is_first, true, |code| copy_all(code, StorageClass::Workgroup, workgroup));
        }
        code.run(Op::Return, &[]);
    });
    editor.module.entry_points[entry_point].operands[1] = Operand::IdRef(wrapper);
    for mode in editor.module.execution_modes.iter_mut().filter(|mode| id_operand(mode, 0) == Some(old)) {
        mode.operands[0] = Operand::IdRef(wrapper);
    }
    for variable in watched.iter().map(|watch| watch.variable).chain([buffer]) {
        editor.add_to_interface(entry_point, variable);
    }
    Ok(watched.into_iter().map(|watch| watch.region).collect())
}

fn product(size: [u32; 3]) -> usize {
    size.into_iter().fold(1, |product: usize, len| product.saturating_mul(len as usize))
}

fn lay_out(editor: &Editor, request: &WatchRequest) -> Result<Vec<Watched>, String> {
    let workgroups = product(request.groups);
    let mut watched: Vec<Watched> = Vec::new();
    for (variable, layout) in request.variables {
        let (class, ty) = editor.pointee(*variable).ok_or_else(|| format!("%{variable} is not a variable"))?;
        let (owner, count) = match class {
            StorageClass::Private => (Owner::Invocation, workgroups.saturating_mul(product(request.workgroup_size))),
            StorageClass::Workgroup => (Owner::Workgroup, workgroups),
            _ => return Err(format!("%{variable} is neither a private nor a workgroup variable")),
        };
        let (shape, layout) = Shape::of(editor, ty, layout).ok_or_else(|| format!("cannot copy out a {layout}"))?;
        let copies = Copies { owner, indices: 0..count, stride: shape.words.saturating_mul(WORD) };
        let region = WatchRegion { offset: watched.last().map_or(0, |last| last.region.end()), layout, copies };
        if region.end().max(region.copies.stride) > MAX_BYTES {
            return Err(format!("the private and workgroup variables expected take over {} MiB", MAX_BYTES >> 20));
        }
        watched.push(Watched { variable: *variable, class, shape, region });
    }
    Ok(watched)
}

/// The entry point's position and function. A function that is called may not be an entry point, so
/// any other that shares the function goes.
fn isolate_entry_point(module: &mut dr::Module, name: &str) -> Result<(usize, Word), String> {
    let is_wanted =
        |it: &Instruction| it.operands[0] == ExecutionModel::GLCompute.into() && string_operand(it, 2) == Some(name);
    let function = module.entry_points.iter().find(|it| is_wanted(it)).and_then(|it| id_operand(it, 1));
    module.entry_points.retain(|it| is_wanted(it) || id_operand(it, 1) != function);
    let position = module.entry_points.iter().position(is_wanted);
    position.zip(function).ok_or_else(|| format!("the shader has no compute entry point named `{name}`"))
}

fn declare_buffer(editor: &mut Editor, request: &WatchRequest) -> (Word, StorageClass) {
    let (class, block_kind) = match editor.version() >= (1, 3) {
        true => (StorageClass::StorageBuffer, Decoration::Block),
        false => (StorageClass::Uniform, Decoration::BufferBlock),
    };
    let uint = editor.u32_type();
    let words = editor.declare(Op::TypeRuntimeArray, None, id_operands(&[uint]));
    editor.decorate(words, Decoration::ArrayStride, Some((WORD as u32).into()));
    let block = editor.declare(Op::TypeStruct, None, id_operands(&[words]));
    editor.decorate(block, block_kind, None);
    let offset = vec![Operand::IdRef(block), 0u32.into(), Decoration::Offset.into(), 0u32.into()];
    editor.module.annotations.push(statement(Op::MemberDecorate, offset));
    let buffer = editor.global_variable(class, block, None);
    editor.name(buffer, "vkassay_probes");
    editor.decorate(buffer, Decoration::DescriptorSet, Some(request.set.into()));
    editor.decorate(buffer, Decoration::Binding, Some(request.binding.into()));
    (buffer, class)
}

/// An entry point may have only one variable for a built-in, and that one may be signed.
fn load_built_in(code: &mut Code, entry_point: usize, built_in: BuiltIn, ty: Word) -> Word {
    let candidates = code.decorated(&[Decoration::BuiltIn.into(), built_in.into()]);
    let interface = &code.module.entry_points[entry_point].operands;
    let existing = interface.iter().filter_map(Operand::id_ref_any).find(|id| candidates.contains(id));
    let variable = existing.unwrap_or_else(|| {
        let variable = code.global_variable(StorageClass::Input, ty, None);
        code.decorate(variable, Decoration::BuiltIn, Some(built_in.into()));
        code.add_to_interface(entry_point, variable);
        variable
    });
    let declared = code.pointee(variable).map_or(ty, |(_, declared)| declared);
    let value = code.compute(Op::Load, declared, &[variable]);
    if declared == ty { value } else { code.compute(Op::Bitcast, ty, &[value]) }
}

fn workgroup_index(code: &mut Code, entry_point: usize, groups: [u32; 3]) -> Word {
    let uint = code.u32_type();
    let vector = code.vector_type(uint, 3);
    let id = load_built_in(code, entry_point, BuiltIn::WorkgroupId, vector);
    let [x, y, z] = [0, 1, 2].map(|axis| code.extract(uint, id, axis));
    let row = offset(code, y, z, groups[1] as usize);
    offset(code, x, row, groups[0] as usize)
}

fn workgroup_barrier(code: &mut Code) {
    let mut semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
    if code.has_vulkan_memory_model() {
        semantics |= MemorySemantics::MAKE_AVAILABLE | MemorySemantics::MAKE_VISIBLE;
    }
    let scope = Operand::IdScope(code.u32(Scope::Workgroup as u32));
    let semantics = Operand::IdMemorySemantics(code.u32(semantics.bits()));
    code.push(statement(Op::ControlBarrier, vec![scope.clone(), scope, semantics]));
}
