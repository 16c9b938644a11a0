//! The circumstances of a site.

use std::ops::{BitAnd, BitOr};

use serde::{Deserialize, Serialize};

macro_rules! contexts {
    ($($(#[$doc:meta])* $context:ident $name:literal $words:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Context { $($(#[$doc])* $context,)* }

        /// With the name in a signature, and the words in a title.
        const ALL: &[(Context, &str, &str)] = &[$((Context::$context, $name, $words),)*];
    };
}

contexts! {
    /// A construct also counts if it is around a call that leads to the site.
    Loop "loop" "in a loop",
    Continuing "continuing" "in a continue construct",
    Switch "switch" "in a switch",
    Branch "branch" "in a branch",
    /// These count only the constructs of the site's own function.
    OwnLoop "own_loop" "in a loop",
    OwnContinuing "own_continuing" "in a continue construct",
    OwnSwitch "own_switch" "in a switch",
    OwnBranch "own_branch" "in a branch",
    NestedLoop "nested_loop" "in a nested loop",
    Callee "callee" "in a called function",
    /// In the order of the code.
    AfterDiscard "after_discard" "after a discard",
    /// What it accesses or, for a barrier, orders.
    Storage "storage" "on a storage buffer",
    Workgroup "workgroup" "on workgroup memory",
    Image "image" "on an image",
    /// Any of those three.
    Shared "shared" "on shared memory",
    Uniform "uniform" "on uniform data",
    Private "private" "on a private variable",
    Local "local" "on a local variable",
    Input "input" "on an input",
    Output "output" "on an output",
    /// The value that it stores or gives.
    Signed "signed" "of a signed integer",
    Unsigned "unsigned" "of an unsigned integer",
    Float "float" "of a float",
    Narrow "narrow" "in 8 or 16 bits",
    Wide "wide" "in 64 bits",
    Vector "vector" "of a vector",
    Aggregate "aggregate" "of a whole array or struct",
    Null "null" "of a null constant",
    Used "used" "whose result is used",
    Unused "unused" "whose result is not used",
    Scan "scan" "as a scan",
    /// Of a barrier.
    WideScope "wide_scope" "with Device or QueueFamily memory scope",
    /// The shader and its pipeline.
    Compute "compute" "in a compute shader",
    Vertex "vertex" "in a vertex shader",
    Fragment "fragment" "in a fragment shader",
    VulkanModel "vulkan_model" "under the Vulkan memory model",
    /// The workgroup size is no multiple of 8.
    PartialSubgroup "partial_subgroup" "with a partly filled subgroup",
    /// It is also over 8.
    PartialLastSubgroup "partial_last_subgroup" "with a partly filled last subgroup",
    LargeGroup "large_group" "with 256 or more invocations",
    DeepGroup "deep_group" "with a 2D or 3D workgroup",
    EarlyTests "early_tests" "with early fragment tests",
    NoColor "no_color" "with no colour attachment",
    Multisampled "multisampled" "with multisampling",
}

/// What a call passes on to its callee.
pub const INHERITED: [Context; 5] =
    [Context::Loop, Context::Continuing, Context::Switch, Context::Branch, Context::AfterDiscard];

pub fn workgroup_contexts(size: [u32; 3]) -> Contexts {
    let invocations = size.into_iter().fold(1, u32::saturating_mul);
    Contexts::default().with_each([
        (Context::PartialSubgroup, !invocations.is_multiple_of(8)),
        (Context::PartialLastSubgroup, invocations > 8 && !invocations.is_multiple_of(8)),
        (Context::LargeGroup, invocations >= 256),
        (Context::DeepGroup, size.iter().filter(|&&side| side > 1).count() > 1),
    ])
}

impl Context {
    pub fn named(name: &str) -> Option<Self> {
        ALL.iter().find(|(_, known, _)| *known == name).map(|&(context, ..)| context)
    }

    pub fn name(self) -> &'static str {
        ALL[self as usize].1
    }

    pub fn words(self) -> &'static str {
        ALL[self as usize].2
    }

    /// The context that always holds with this one.
    pub fn implied(self) -> Option<Self> {
        match self {
            Self::OwnLoop | Self::Continuing => Some(Self::Loop),
            Self::OwnContinuing => Some(Self::Continuing),
            Self::OwnSwitch => Some(Self::Switch),
            Self::OwnBranch => Some(Self::Branch),
            Self::PartialLastSubgroup => Some(Self::PartialSubgroup),
            Self::NestedLoop => Some(Self::OwnLoop),
            Self::Storage | Self::Workgroup | Self::Image => Some(Self::Shared),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Contexts(u64);

impl Contexts {
    pub fn has(self, context: Context) -> bool {
        self.0 >> context as u32 & 1 == 1
    }

    pub fn has_all(self, others: Self) -> bool {
        self & others == others
    }

    /// Also with what `context` implies.
    pub fn with(self, context: Context) -> Self {
        Self(std::iter::successors(Some(context), |it| it.implied()).fold(self.0, |bits, it| bits | 1 << it as u32))
    }

    pub fn with_each(self, more: impl IntoIterator<Item = (Context, bool)>) -> Self {
        more.into_iter().filter(|(_, holds)| *holds).fold(self, |all, (context, _)| all.with(context))
    }

    pub fn iter(self) -> impl Iterator<Item = Context> {
        ALL.iter().map(|&(context, ..)| context).filter(move |&context| self.has(context))
    }

    /// Those that no other implies.
    pub fn essential(self) -> impl Iterator<Item = Context> {
        self.iter().filter(move |&context| self.iter().all(|other| other.implied() != Some(context)))
    }
}

impl FromIterator<Context> for Contexts {
    fn from_iter<I: IntoIterator<Item = Context>>(contexts: I) -> Self {
        contexts.into_iter().fold(Self::default(), Self::with)
    }
}

impl BitOr for Contexts {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Contexts {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
