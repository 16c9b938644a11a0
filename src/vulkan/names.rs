//! The names and labels that debuggers and layers show, through `VK_EXT_debug_utils`.

use std::ffi::{CStr, CString};
use std::fmt::Display;

use ash::ext::debug_utils;
use ash::vk;

use super::Instance;
use super::device::Device;

/// RenderDoc captures frames, and vkassay presents none. It takes these two labels for a frame's bounds.
pub(super) const BEGIN_CAPTURE: &CStr = c"capture-marker,begin_capture";
pub(super) const END_CAPTURE: &CStr = c"capture-marker,end_capture";

/// `None` unless the extension is on and each function in use is there, since ash panics at a missing one.
pub(super) fn load(instance: &Instance, device: &ash::Device) -> Option<debug_utils::Device> {
    let used = [
        c"vkSetDebugUtilsObjectNameEXT",
        c"vkCmdBeginDebugUtilsLabelEXT",
        c"vkCmdEndDebugUtilsLabelEXT",
        c"vkCmdInsertDebugUtilsLabelEXT",
    ];
    // SAFETY: the device came from this instance, and the name is a C string.
    let exists = |name: &CStr| unsafe { instance.raw.get_device_proc_addr(device.handle(), name.as_ptr()) }.is_some();
    (instance.has_debug_utils && used.into_iter().all(exists)).then(|| debug_utils::Device::new(&instance.raw, device))
}

impl Device<'_> {
    fn debug_text(&self, text: impl Display) -> Option<(&debug_utils::Device, CString)> {
        Some((self.debug_utils.as_ref()?, CString::new(text.to_string()).ok()?))
    }

    pub fn name(&self, object: impl vk::Handle, name: impl Display) {
        if let Some((utils, name)) = self.debug_text(name) {
            let info = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(object).object_name(&name);
            // SAFETY: the object belongs to this device. A name is a convenience, so failure is ignored.
            let _ = unsafe { utils.set_debug_utils_object_name(&info) };
        }
    }

    /// Puts what `record` adds to `commands` under a heading.
    pub fn labelled(&self, commands: vk::CommandBuffer, label: impl Display, record: impl FnOnce()) {
        let Some((utils, label)) = self.debug_text(label) else { return record() };
        // SAFETY: the command buffer is recording, and the label ends in the one that it began in.
        unsafe {
            utils.cmd_begin_debug_utils_label(commands, &vk::DebugUtilsLabelEXT::default().label_name(&label));
            record();
            utils.cmd_end_debug_utils_label(commands);
        }
    }

    pub fn mark(&self, commands: vk::CommandBuffer, label: &CStr) {
        if let Some(utils) = &self.debug_utils {
            // SAFETY: the command buffer is recording.
            unsafe {
                utils.cmd_insert_debug_utils_label(commands, &vk::DebugUtilsLabelEXT::default().label_name(label))
            }
        }
    }
}
