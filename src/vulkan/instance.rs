//! The loader and its instance, with the validation layers where they are asked for.

use std::ffi::{CStr, c_void};
use std::io::Write;
use std::sync::{Mutex, PoisonError};

use ash::ext::debug_utils;
use ash::khr::portability_enumeration;
use ash::vk;

use super::physical::text;
use super::{Called, Error};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";
/// The newest version whose rules this engine was written against.
pub(super) const API_VERSION: u32 = vk::API_VERSION_1_3;

/// The extensions in use that came after Vulkan 1.3, with the header revision that brought each.
const RECENT_EXTENSIONS: &[(&str, u32)] = &[
    ("VK_AMD_shader_early_and_late_fragment_tests", 214),
    ("VK_EXT_depth_clamp_zero_one", 226),
    ("VK_KHR_cooperative_matrix", 255),
    ("VK_KHR_maintenance5", 260),
    ("VK_KHR_shader_expect_assume", 276),
    ("VK_KHR_shader_float_controls2", 276),
    ("VK_KHR_shader_maximal_reconvergence", 276),
    ("VK_KHR_shader_quad_control", 276),
    ("VK_KHR_shader_subgroup_rotate", 276),
];

const NO_DRIVER: &str = "no Vulkan driver was found: install your GPU's, or lavapipe \
    (Debian and Ubuntu: mesa-vulkan-drivers), and check --driver and VK_DRIVER_FILES";

/// Layers may report from any thread. A process has one instance, so one list does.
static VALIDATION_ERRORS: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub struct Instance {
    pub(super) raw: ash::Instance,
    pub(super) has_debug_utils: bool,
    /// The Vulkan header revision that the validation layer was built from, where it is on.
    layer_revision: Option<u32>,
    messenger: Option<(debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    /// Keeps the loader's library mapped; dropped last.
    pub(super) entry: ash::Entry,
}

impl Instance {
    pub fn new(validate: bool) -> Result<Self, Error> {
        // SAFETY: loading the system's Vulkan loader runs its initialisers, which we must trust;
        // `entry` keeps it loaded for as long as anything made from it lives.
        let entry = unsafe { ash::Entry::load() }.map_err(|error| {
            Error::Unavailable(format!("no Vulkan loader ({error}): install it (Debian and Ubuntu: libvulkan1)"))
        })?;

        let application = vk::ApplicationInfo::default().application_name(c"vkassay").api_version(API_VERSION);
        let mut synchronization = vk::ValidationFeaturesEXT::default()
            .enabled_validation_features(&[vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION]);
        let layers = [VALIDATION_LAYER.as_ptr()];
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        if validate {
            info = info.enabled_layer_names(&layers).push_next(&mut synchronization);
        }
        let required: &[&CStr] = if validate { &[debug_utils::NAME, ash::ext::validation_features::NAME] } else { &[] };
        let create = |optional: &[&CStr]| {
            let extensions = required.iter().chain(optional.iter().filter(|name| !required.contains(name)));
            let names: Vec<_> = extensions.map(|name| name.as_ptr()).collect();
            let mut info = info.enabled_extension_names(&names);
            // Without this, the loader hides the drivers that have only a subset of Vulkan.
            if optional.contains(&portability_enumeration::NAME) {
                info.flags |= vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
            }
            // SAFETY: everything that `info` points to lives until the call returns.
            unsafe { entry.create_instance(&info, None) }
        };
        // Trying is cheaper than listing the extensions, for which the loader loads every driver once more.
        let mut optional = vec![debug_utils::NAME, portability_enumeration::NAME];
        let mut created = create(&optional);
        if matches!(created, Err(vk::Result::ERROR_EXTENSION_NOT_PRESENT)) {
            optional.retain(|name| offers(&entry, &name.to_string_lossy()));
            created = create(&optional);
        }
        let has_debug_utils = validate || optional.contains(&debug_utils::NAME);
        let raw = match created {
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => return Err(Error::Unavailable(NO_DRIVER.into())),
            Err(vk::Result::ERROR_LAYER_NOT_PRESENT) => {
                return Err(Error::Unavailable(
                    "--validate needs the layer VK_LAYER_KHRONOS_validation: install it \
                     (Debian and Ubuntu: vulkan-validationlayers)"
                        .into(),
                ));
            }
            other => other.called("vkCreateInstance")?,
        };

        let messenger = if validate {
            let utils = debug_utils::Instance::new(&entry, &raw);
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
                .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
                .pfn_user_callback(Some(record_validation_error));
            // SAFETY: the extension was enabled above, and the callback is a plain function.
            let messenger = unsafe { utils.create_debug_utils_messenger(&info, None) };
            Some((utils, messenger.called("vkCreateDebugUtilsMessengerEXT")?))
        } else {
            None
        };
        let mut layer_revision = None;
        if validate {
            // SAFETY: the loader is loaded.
            let layers =
                unsafe { entry.enumerate_instance_layer_properties() }.called("vkEnumerateInstanceLayerProperties")?;
            let layer = layers.iter().find(|layer| layer.layer_name_as_c_str() == Ok(VALIDATION_LAYER));
            layer_revision = layer.map(|layer| vk::api_version_patch(layer.spec_version));
        }
        Ok(Self { raw, has_debug_utils, layer_revision, messenger, entry })
    }

    pub(super) fn physical_devices(&self) -> Result<Vec<vk::PhysicalDevice>, Error> {
        // SAFETY: the instance is alive.
        match unsafe { self.raw.enumerate_physical_devices() } {
            Ok(devices) if !devices.is_empty() => Ok(devices),
            // Drivers that are installed but find no hardware give the error.
            Ok(_) | Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Err(Error::Unavailable(NO_DRIVER.into())),
            Err(result) => Err(result).called("vkEnumeratePhysicalDevices"),
        }
    }

    /// A layer reports the structures of an extension that is newer than itself as errors, so under
    /// an old layer such an extension counts as absent.
    pub(super) fn can_use(&self, extension: &str) -> bool {
        let since = RECENT_EXTENSIONS.iter().find(|(name, _)| *name == extension).map(|(_, revision)| *revision);
        self.layer_revision.zip(since).is_none_or(|(layer, since)| layer >= since)
    }

    /// No instance extension changes what a plan does, so a plan that names one needs only that it is there.
    pub(super) fn offers(&self, extension: &str) -> bool {
        offers(&self.entry, extension)
    }

    /// The errors that the layers reported since the last call.
    pub(super) fn take_validation_errors(&self) -> Vec<String> {
        std::mem::take(&mut VALIDATION_ERRORS.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn restore_validation_errors(&self, errors: Vec<String>) {
        VALIDATION_ERRORS.lock().unwrap_or_else(PoisonError::into_inner).splice(0..0, errors);
    }
}

fn offers(entry: &ash::Entry, extension: &str) -> bool {
    // SAFETY: the loader is loaded.
    let offered = unsafe { entry.enumerate_instance_extension_properties(None) };
    offered.iter().flatten().any(|it| text(it.extension_name_as_c_str()) == extension)
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: each device borrows the instance, so none is left; the messenger goes first.
        unsafe {
            if let Some((utils, messenger)) = &self.messenger {
                utils.destroy_debug_utils_messenger(*messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}

/// Starts the line that is printed for each error of the layers.
pub const VALIDATION_NOTICE: &str = "vkassay: the validation layers report";

unsafe extern "system" fn record_validation_error(
    _severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    _kind: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    _user: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: Vulkan passes valid callback data, whose texts are null or C strings, for this call.
    let [name, message] = unsafe { [(*data).message_id_name_as_c_str(), (*data).message_as_c_str()] }
        .map(|text| text.unwrap_or_default().to_string_lossy().into_owned());
    // The list is lost if the driver then crashes, hangs or refuses the call.
    let _ = writeln!(std::io::stderr(), "{VALIDATION_NOTICE} {name}");
    VALIDATION_ERRORS.lock().unwrap_or_else(PoisonError::into_inner).push(message);
    vk::FALSE
}
