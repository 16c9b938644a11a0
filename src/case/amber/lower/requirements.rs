//! What a script asks of a device, from Amber's names to ours.

use super::Lowering;
use crate::case::Problem;

const UNRESTRICTED_DEPTH: &str = "VK_EXT_depth_range_unrestricted";

/// Amber puts the name of a structure before Vulkan's name for a feature or property.
fn feature(name: &str) -> String {
    match name.split_once('.') {
        Some(("SubgroupSupportedOperations", "shuffleRelative")) => "subgroup relative shuffle operations".into(),
        Some(("SubgroupSupportedOperations", kind)) => format!("subgroup {kind} operations"),
        Some(("SubgroupSupportedStages", stage)) => format!("subgroups in {stage} shaders"),
        Some((_, name)) => name.into(),
        None => name.into(),
    }
}

impl Lowering<'_> {
    pub(super) fn require(&mut self) {
        for name in self.script.requirements.iter().map(|(spelling, _)| feature(spelling)) {
            self.plan.robust_buffer_access |= name == "robustBufferAccess";
            self.plan.needs.feature(name);
        }
    }

    pub(super) fn refuse_wide_depths(&self, depths: &[f32]) -> Result<(), Problem> {
        if depths.iter().all(|depth| (0.0..=1.0).contains(depth))
            || self.plan.needs.features.contains(UNRESTRICTED_DEPTH)
        {
            return Ok(());
        }
        Err(self.error(format!("a depth outside 0 to 1 needs the extension {UNRESTRICTED_DEPTH}")))
    }
}
