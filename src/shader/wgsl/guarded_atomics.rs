//! Refuses the atomic loads and stores that naga makes plain ones when it guards their index.

use rspirv::spirv::Op;

use crate::shader::Error;

/// `guarded` and `clamped` are one shader under the two index policies.
pub(super) fn refuse_lost(guarded: &[u32], clamped: &[u32]) -> Result<(), Error> {
    if count(guarded) < count(clamped) {
        return Err(Error::unsupported("an atomic load or store under `index = \"guard\"`, which naga makes plain"));
    }
    Ok(())
}

fn count(words: &[u32]) -> usize {
    crate::spirv::parse(words).map_or(0, |module| {
        module.all_inst_iter().filter(|it| matches!(it.class.opcode, Op::AtomicLoad | Op::AtomicStore)).count()
    })
}
