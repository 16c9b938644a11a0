//! The choices that Vulkan leaves to a device.

use super::limits::MAX_WORK;
use crate::plan::Plan;

/// What nearly all devices have.
pub const USUAL_SUBPIXEL_BITS: u32 = 8;

/// One simulated device, with one legal schedule. A case must pass on all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct World {
    /// Decides the order of workgroups, fragments and shared accesses. With 0 everything runs in order.
    pub seed: u64,
    /// For pipelines that do not require one.
    pub subgroup_size: u32,
    /// WGSL's weak compare-exchange sometimes fails although the values are equal.
    pub spurious_failures: bool,
    /// Under early fragment tests, samples are counted before the shader can discard them.
    pub counts_samples_early: bool,
    /// Whatever devices usually do, but Vulkan does not promise, is tainted or has a wider error bound.
    pub is_strict: bool,
    /// Whatever the order of atomics decides is tainted, as if by a race.
    pub taints_order: bool,
    pub quirk: Option<Quirk>,
    /// Vertices snap to a grid with this many bits after the point.
    pub subpixel_bits: u32,
    /// The instructions after which the reference gives up.
    pub max_work: u64,
}

/// Something legal and unusual that a device does. It is simulated, and not a taint, since many correct shaders
/// give the same result whatever the device does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quirk {
    Layout(Layout),
    /// Where nothing says which invocations run a subgroup operation together, as few as possible do.
    Diverges,
    /// Each vertex and fragment is shaded twice.
    ShadesTwice,
    /// Each fragment is shaded in a quad of its own, among three helper invocations.
    SplitsQuads {
        helpers_join_subgroups: bool,
    },
    /// Likewise, and this is what an atomic returns to a helper invocation, in place of 0.
    HelpersGet(Garbage),
    /// A barrier orders nothing where invocations need not have reconverged before it.
    StaysParted,
}

/// How the invocations of a workgroup are spread over subgroups, in place of by rising local index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Reversed,
    Shuffled,
    /// Half of each subgroup is inactive, unless the pipeline has full subgroups.
    HalfFull,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Garbage {
    AllOnes,
    Random,
}

impl World {
    /// World 0 is plain. The next few differ from it, and from each other, as much as they can.
    pub fn nth(n: usize, _plan: &Plan) -> Self {
        Self {
            seed: n as u64,
            subgroup_size: [32, 4, 128, 8, 64, 16][n % 6],
            spurious_failures: !n.is_multiple_of(3),
            counts_samples_early: n % 2 == 1,
            is_strict: false,
            taints_order: false,
            quirk: None,
            subpixel_bits: USUAL_SUBPIXEL_BITS,
            max_work: MAX_WORK,
        }
    }

    /// The last invocation runs first and the first last, which a shuffle of many almost never gives.
    pub(super) fn runs_backwards(self) -> bool {
        self.seed % 12 == 5
    }

    pub(super) fn shuffles(self) -> bool {
        self.seed != 0 && !self.runs_backwards()
    }

    /// Vulkan lets a device leave helper invocations out of all group operations but a quad's.
    pub(super) fn helpers_join_subgroups(self) -> bool {
        match self.quirk {
            Some(Quirk::SplitsQuads { helpers_join_subgroups }) => helpers_join_subgroups,
            _ => self.seed % 4 < 2,
        }
    }

    pub(super) fn splits_quads(self) -> bool {
        matches!(self.quirk, Some(Quirk::SplitsQuads { .. } | Quirk::HelpersGet(_)))
    }

    /// Whether a robust read out of bounds gives a value from the buffer, and not zero.
    pub(super) fn robust_reads_stray(self) -> bool {
        self.seed % 2 == 1
    }
}
