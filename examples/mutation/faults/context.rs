//! The circumstances to which a fault can be confined.

use heck::ToSnakeCase;

macro_rules! contexts {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Context { $($(#[$doc])* $name,)* }

        const ALL: &[Context] = &[$(Context::$name,)*];
    };
}

contexts! {
    // Where the site stands in its own function.
    Loop,
    NestedLoop,
    Continuing,
    OutsideContinuing,
    Callee,
    Switch,
    Branch,
    /// Below an atomic under a branch, with no barrier between them.
    AfterBranchAtomic,
    /// Below such an instruction.
    AfterBarrier,
    AfterSubgroup,
    AfterAtomic,
    AfterCall,
    /// Inside at least four constructs.
    Deep,
    /// Below the first 500 instructions.
    Late,
    // What the module is.
    Compute,
    Fragment,
    /// The workgroup size is above 8, and no multiple of it.
    PartialSubgroup,
    /// At least 256 invocations.
    LargeGroup,
    /// A workgroup of two or three dimensions.
    DeepGroup,
    VulkanModel,
    /// The module has a discard, in any form.
    Discards,
    Demote,
    Kill,
    Terminate,
    NoColour,
    EarlyTests,
    // What the site touches or, for a barrier, orders.
    Storage,
    Workgroup,
    Image,
    /// Any of those three.
    Shared,
    Private,
    Local,
    Output,
    // The value that it works on.
    Integer,
    Signed,
    Unsigned,
    Wide,
    Float,
    Vector,
    Used,
    Unused,
    /// A store of `OpConstantNull`.
    Zeroing,
}

use Context::*;

pub const PLACES: &[Context] = &[Loop, Continuing, Callee, Switch, Branch];
/// Any of these can hold together.
pub const CIRCUMSTANCES: &[Context] = &[
    Loop,
    NestedLoop,
    Continuing,
    Callee,
    Switch,
    Branch,
    AfterBarrier,
    AfterSubgroup,
    AfterAtomic,
    AfterCall,
    Deep,
    Late,
];
pub const STAGES: &[Context] = &[Compute, Fragment];
pub const SPACES: &[Context] = &[Storage, Workgroup, Image];
pub const INTEGERS: &[Context] = &[Signed, Unsigned, Wide];
pub const LOWERINGS: &[Context] = &[Demote, Kill, Terminate];

impl Context {
    pub fn name(self) -> String {
        format!("{self:?}").to_snake_case()
    }

    pub fn named(name: &str) -> Option<Self> {
        ALL.iter().copied().find(|context| context.name() == name)
    }
}

/// The contexts that hold at a site.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Facts(u64);

impl Facts {
    pub fn has(self, context: Context) -> bool {
        self.0 >> context as u32 & 1 == 1
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn with(self, more: impl IntoIterator<Item = (Context, bool)>) -> Self {
        Self(more.into_iter().fold(self.0, |bits, (context, holds)| bits | u64::from(holds) << context as u32))
    }
}
