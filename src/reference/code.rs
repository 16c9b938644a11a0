//! The compact form of a shader, which is all that runs.
//!
//! Vulkan forbids recursion, so every value and every variable of an invocation's own has a fixed
//! place in one flat file of [`Word`]s. Blocks lie in structured order: running the lowest waiting
//! instruction first reconverges invocations at each merge block and continue target.

use std::ops::Range;
use std::rc::Rc;

use rspirv::spirv::{BuiltIn, Capability, Dim, ExecutionMode, GroupOperation, Op};

use super::Word;
use super::alu::{FloatRules, Operation, Shape};
use super::log::SiteId;
use super::order::{Scope, Semantics};
use super::tangles::Reconvergence;
use crate::plan::{Descriptor, Scalar, Window};

pub type Register = usize;

/// The registers of one value.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub at: Register,
    pub len: usize,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.at..self.at + self.len
    }
}

/// A pointer's low half is a register or a byte offset. Its high half indexes [`Shader::slots`].
pub mod pointer {
    pub const NEXT_SLOT: u64 = 1 << 32;
    /// Set once an index has left its array.
    pub const STRAY: u64 = 1 << 63;
    pub const NULL: u64 = STRAY | u32::MAX as u64;
    /// Where workgroup memory has no layout of its own, each scalar gets this many bytes.
    pub const WORKGROUP_SCALAR: usize = 8;

    pub fn slot(pointer: u64) -> usize {
        ((pointer & !STRAY) >> 32) as usize
    }

    pub fn offset(pointer: u64) -> usize {
        pointer as u32 as usize
    }
}

/// Something in memory that a pointer or an image handle can name.
#[derive(Clone, Copy)]
pub enum Slot {
    Workgroup,
    PushConstants,
    Bound(Descriptor),
}

#[derive(Default)]
pub struct Shader {
    pub code: Vec<(Instruction, SiteId)>,
    pub edges: Vec<Edge>,
    /// An invocation's registers as it starts, at instruction 0.
    pub registers: Vec<Word>,
    pub slots: Vec<Slot>,
    /// For each slot.
    pub windows: Vec<Window>,
    /// For each slot.
    pub declarations: Vec<Declaration>,
    /// Each instruction that writes to a descriptor's memory, and what it may reach.
    pub writes: Vec<(SiteId, Reach)>,
    /// The descriptors that the shader may write through.
    pub writable: Vec<Descriptor>,
    /// One word for each cell.
    pub workgroup_memory: Vec<Word>,
    /// In bytes.
    pub workgroup_cell: usize,
    /// The offset at which each starts.
    pub workgroup_variables: Vec<usize>,
    /// An execution mode that promises more of floats than the error bounds take into account.
    pub float_control: Option<ExecutionMode>,
    /// Whether an execution mode may promise infinities and NaNs.
    pub keeps_non_finite: bool,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    /// The instructions of each loop, and the register that counts its turns. Only barriers need them.
    pub loops: Vec<(Range<usize>, Register)>,
    pub modes: Vec<ExecutionMode>,
    pub capabilities: Vec<Capability>,
    pub has_subgroup_operations: bool,
    /// The first instruction that can tell which invocations share a subgroup.
    pub subgroup_site: Option<SiteId>,
    /// `None` unless the code has the instructions that [`Tangles`](super::tangles::Tangles) needs.
    pub reconvergence: Option<Reconvergence>,
    /// From SPIR-V 1.6 on, subgroups are full wherever the workgroup's width allows it.
    pub fills_subgroups: bool,
    /// Whether anything but a workgroup barrier acquires or releases.
    pub has_fences: bool,
    pub has_narrow_scalars: bool,
    pub has_vulkan_memory_model: bool,
}

impl Shader {
    /// Whether running it shows in anything but its outputs.
    pub fn has_side_effects(&self) -> bool {
        self.side_effect().is_some()
    }

    /// An atomic if it has one, since those are what shows how often it runs.
    pub fn side_effect(&self) -> Option<SiteId> {
        let rank = |(instruction, site): &(Instruction, SiteId)| match instruction {
            Instruction::Atomic(_) => Some((0, *site)),
            Instruction::Store(_) => Some((1, *site)),
            Instruction::Image(access) if access.action == ImageAction::Write => Some((1, *site)),
            _ => None,
        };
        self.code.iter().filter_map(rank).min().map(|(_, site)| site)
    }

    /// Of a fragment shader: where a helper invocation may do other than a covered one at the same pixel.
    pub fn helper_site(&self) -> Option<SiteId> {
        let tells =
            |port: &Port| matches!(port.meaning, Meaning::BuiltIn(BuiltIn::HelperInvocation | BuiltIn::SampleMask, _));
        let asks = self.code.iter().find(|(it, _)| matches!(it, Instruction::IsHelper(_) | Instruction::Group(_)));
        let site = asks.or(self.code.first().filter(|_| self.inputs.iter().any(tells))).map(|&(_, site)| site);
        self.side_effect().or(site)
    }
}

/// What the variable behind a slot is declared with.
#[derive(Clone, Default)]
pub struct Declaration {
    /// Tells the variables of a shader apart. All that are `Aliased` have 0.
    pub variable: u16,
    pub is_array: bool,
    /// The bytes that are `Coherent` or `Volatile`.
    pub coherent: Vec<Range<usize>>,
}

/// Where a pointer or an image handle may lead.
#[derive(Clone, Copy, Default)]
pub struct Reach {
    /// The first, and the one after the last. `None` if it came through a call or a choice.
    pub slots: Option<(usize, usize)>,
    /// Likewise, of the bytes of each.
    pub bytes: Option<(usize, usize)>,
}

/// The operands and decorations of an access that say who else sees it.
#[derive(Clone, Copy, Default)]
pub struct Sharing {
    /// Under the Vulkan memory model, nothing orders a private access with another invocation's.
    pub private: bool,
    /// Under that model, the scope in which the instruction itself makes it available or visible.
    pub coherence: Scope,
    pub is_non_uniform: bool,
}

/// A jump, with the copies that its target's phis stand for.
#[derive(Default)]
pub struct Edge {
    pub target: usize,
    pub moves: Vec<(Span, Register)>,
}

/// One scalar of a stage's inputs or outputs.
#[derive(Clone, Copy)]
pub struct Port {
    pub register: Register,
    pub scalar: Scalar,
    pub meaning: Meaning,
    pub interpolation: Interpolation,
}

impl Port {
    pub fn is_flat(&self) -> bool {
        self.interpolation.flat || self.scalar.is_integer()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Meaning {
    BuiltIn(BuiltIn, usize),
    /// Four times the location, plus the component.
    Location(usize),
    /// Likewise, of the second source for blending.
    SecondSource(usize),
}

#[derive(Clone, Copy, Default)]
pub struct Interpolation {
    pub flat: bool,
    pub linear: bool,
    pub centroid: bool,
    pub sample: bool,
}

pub enum Instruction {
    Pure(Pure),
    Chain {
        base: Register,
        offset: u64,
        indices: Box<[Index]>,
        to: Register,
    },
    /// From an array's element to another.
    Step {
        base: Register,
        steps: (Register, Scalar),
        stride: u64,
        to: Register,
    },
    Relate {
        relation: Relation,
        pointers: [Register; 2],
        to: Register,
    },
    LoadOwn {
        pointer: Register,
        to: Span,
    },
    StoreOwn {
        pointer: Register,
        from: Span,
    },
    Load(Transfer),
    Store(Transfer),
    CoopMatrix(Box<CoopMatrix>),
    ArrayLength {
        pointer: Register,
        offset: usize,
        stride: usize,
        to: Register,
        is_non_uniform: bool,
    },
    /// In a strict world, an index into an array of push constants.
    UniformIndex(Register),
    Atomic(Box<Atomic>),
    Fence(Semantics),
    Barrier {
        among: Scope,
        semantics: Semantics,
    },
    Group(Box<Group>),
    Derivative {
        along_y: bool,
        fine: bool,
        rules: FloatRules,
        scalar: Scalar,
        from: Register,
        to: Span,
    },
    Interpolate {
        pointer: Register,
        at: InterpolateAt,
        to: Span,
    },
    Image(Box<ImageAccess>),
    IsHelper(Register),
    Demote,
    Kill {
        /// `OpKill` may leave a helper invocation behind.
        may_demote: bool,
    },
    /// These three mark a header, a continue target and a merge block, each by the label of the merge block.
    Enter(u32),
    Continue(u32),
    Merge(u32),
    Unreachable,
    Assume(Register),
    /// Starts each turn of a loop.
    Turn {
        counter: Option<Register>,
    },
    Jump(usize),
    Branch {
        selector: Register,
        cases: Box<[(u64, usize)]>,
        default: usize,
        /// False where a [`Pure::Taint`] at the merge block stands for all that it decides.
        steers: bool,
        is_switch: bool,
    },
    Call(usize),
    Return,
}

/// Touches registers only. An ALU result always lies above its operands.
pub enum Pure {
    Alu { operation: Operation, operands: Box<[Span]>, to: Span, relaxed: bool },
    Copy { from: Span, to: Register },
    Gather { parts: Box<[Span]>, to: Register },
    Fill { word: Word, to: Span },
    Choose { condition: Register, if_true: Register, if_false: Register, to: Span },
    Taint { from: Register, spans: Box<[Span]> },
}

#[derive(Clone, Copy)]
pub enum Relation {
    Equal,
    NotEqual,
    Distance { stride: u64, scalar: Scalar },
}

pub struct Index {
    pub register: Register,
    pub stride: u64,
    pub len: u64,
}

/// A load or store of memory that invocations share.
pub struct Transfer {
    pub pointer: Register,
    /// The offset and size of each scalar.
    pub scalars: Rc<[(usize, usize)]>,
    pub value: Register,
    pub sharing: Sharing,
}

/// A load or store of a cooperative matrix.
pub struct CoopMatrix {
    pub stores: bool,
    pub shape: Shape,
    pub is_column_major: bool,
    pub stride: Register,
    /// In bytes.
    pub stride_unit: usize,
    /// For workgroup memory without a layout, the size of the array's scalars.
    pub workgroup_scalar: Option<usize>,
    /// Its scalars depend on the stride.
    pub transfer: Transfer,
}

pub struct Atomic {
    pub op: Op,
    pub scalar: Scalar,
    pub pointer: Register,
    pub value: Register,
    pub comparator: Register,
    pub semantics: Semantics,
    /// For a compare-exchange that does not write.
    pub unequal: Semantics,
    /// Where a weak compare-exchange says that it failed spuriously.
    pub spurious: Option<Register>,
    /// `None` if nothing uses its result.
    pub to: Option<Register>,
    pub rules: FloatRules,
    pub is_non_uniform: bool,
}

pub struct Group {
    pub op: Op,
    pub operation: GroupOperation,
    pub scalar: Scalar,
    pub value: Span,
    /// A lane, a distance, a direction or a cluster's size.
    pub argument: Option<Register>,
    /// The size of the clusters within which a rotation turns.
    pub cluster: Option<Register>,
    pub rules: FloatRules,
    pub to: Span,
}

#[derive(Clone, Copy)]
pub enum InterpolateAt {
    Centroid,
    Sample(Register),
    Offset(Register),
}

pub struct ImageAccess {
    pub action: ImageAction,
    /// Holds the image's slot. For a sampled image, the next register holds the sampler's.
    pub handle: Register,
    pub dim: Dim,
    pub arrayed: bool,
    pub coordinate: Span,
    pub dref: Option<Register>,
    pub bias: Option<Register>,
    pub lod: Option<Register>,
    pub min_lod: Option<Register>,
    pub gradients: Option<[Span; 2]>,
    pub offset: Option<Span>,
    pub sample: Option<Register>,
    pub sharing: Sharing,
    /// The result, or the texel to write.
    pub value: Span,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ImageAction {
    Read,
    Write,
    TexelPointer,
    Sample { projective: bool },
    Gather { component: u8, four_offsets: bool },
    QueryLod,
    QuerySize,
    QueryLevels,
    QuerySamples,
}
