//! What a script asks of a device.

use super::Lowering;
use crate::case::Problem;
use crate::plan::Feature;

const UNRESTRICTED_DEPTH: Feature = Feature::VK_EXT_depth_range_unrestricted;

impl Lowering<'_> {
    pub(super) fn require(&mut self) {
        for (name, _) in &self.script.requirements {
            self.plan.robust_buffer_access |= name == Feature::robustBufferAccess.name();
            self.plan.needs.request(name);
        }
    }

    pub(super) fn refuse_wide_depths(&self, depths: &[f32]) -> Result<(), Problem> {
        if depths.iter().all(|depth| (0.0..=1.0).contains(depth)) || self.plan.needs.has(UNRESTRICTED_DEPTH) {
            return Ok(());
        }
        Err(self.error(format!("a depth outside 0 to 1 needs the extension {UNRESTRICTED_DEPTH}")))
    }
}
