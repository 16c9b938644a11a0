//! Groups of operations that a compiler tends to handle in one place, so that one bug affects them all.

pub struct Family {
    pub name: &'static str,
    /// In a title.
    pub words: &'static str,
    /// Operations, the starts of their names if they end in `*`, and earlier families.
    members: &'static [&'static str],
}

const fn family(name: &'static str, words: &'static str, members: &'static [&'static str]) -> Family {
    Family { name, words, members }
}

/// A family comes before those that contain it.
#[rustfmt::skip]
pub const FAMILIES: &[Family] = &[
    family("atomic_add", "an atomic addition",
        &["OpAtomicIAdd", "OpAtomicISub", "OpAtomicIIncrement", "OpAtomicIDecrement", "OpAtomicFAddEXT"]),
    family("atomic_min", "an atomic minimum", &["OpAtomicSMin", "OpAtomicUMin", "OpAtomicFMinEXT"]),
    family("atomic_max", "an atomic maximum", &["OpAtomicSMax", "OpAtomicUMax", "OpAtomicFMaxEXT"]),
    family("atomic_min_max", "an atomic minimum or maximum", &["atomic_min", "atomic_max"]),
    family("atomic_bitwise", "a bitwise atomic", &["OpAtomicAnd", "OpAtomicOr", "OpAtomicXor"]),
    family("atomic_update", "an atomic update", &["atomic_add", "atomic_min_max", "atomic_bitwise", "OpAtomicExchange"]),
    family("atomic_write", "an atomic write", &["atomic_update", "OpAtomicCompareExchange", "OpAtomicStore"]),
    family("atomic", "an atomic", &["OpAtomic*"]),
    family("write", "a write", &["atomic_write", "OpStore", "OpImageWrite"]),
    family("read", "a read", &["OpAtomicLoad", "OpLoad", "OpImageRead", "OpImageFetch"]),
    family("kill", "OpKill or OpTerminateInvocation", &["OpKill", "OpTerminateInvocation"]),
    family("discard", "a discard", &["kill", "OpDemoteToHelperInvocation"]),
    family("barrier", "a barrier", &["OpControlBarrier", "OpMemoryBarrier"]),
    family("derivative", "a derivative", &["OpDPd*", "OpFwidth*"]),
    family("sample", "sampling", &["OpImageSample*", "OpImageGather", "OpImageDrefGather"]),
    family("quad", "a quad operation", &["OpGroupNonUniformQuad*"]),
    family("shuffle", "a subgroup shuffle", &["OpGroupNonUniformShuffle*", "OpGroupNonUniformBroadcast*"]),
    family("subgroup", "a subgroup operation", &["OpGroupNonUniform*"]),
    family("loop_exit", "a loop's exit", &[super::BREAK, super::BREAK_IF]),
    family("return", "a return", &["OpReturn*"]),
    family("specialization", "a specialization constant", &["OpSpecConstant*"]),
];

impl Family {
    pub fn named(name: &str) -> Option<&'static Self> {
        FAMILIES.iter().find(|family| family.name == name)
    }

    pub fn has(&self, operation: &str) -> bool {
        self.members.iter().any(|&member| match member.strip_suffix('*') {
            Some(start) => operation.starts_with(start),
            None if member.starts_with("Op") => member == operation,
            None => member == operation || Self::named(member).is_some_and(|inner| inner.has(operation)),
        })
    }
}
