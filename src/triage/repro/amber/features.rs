//! Asks for what a plan needs, by the names that Amber's device set-up takes.

use std::collections::BTreeSet;

use crate::plan::Needs;

/// Those of Vulkan 1.0 that a shader or a case can need.
const CORE: &str = "robustBufferAccess imageCubeArray independentBlend geometryShader tessellationShader \
    sampleRateShading multiViewport vertexPipelineStoresAndAtomics fragmentStoresAndAtomics shaderImageGatherExtended \
    shaderStorageImageExtendedFormats shaderStorageImageMultisample shaderStorageImageReadWithoutFormat \
    shaderStorageImageWriteWithoutFormat shaderUniformBufferArrayDynamicIndexing \
    shaderSampledImageArrayDynamicIndexing shaderStorageBufferArrayDynamicIndexing \
    shaderStorageImageArrayDynamicIndexing shaderClipDistance shaderCullDistance shaderFloat64 shaderInt64 \
    shaderInt16 shaderResourceMinLod";

/// Amber chains a structure again for each of its features, which works only if they come in a row.
const STRUCTURES: [(&str, &str); 9] = [
    ("VulkanMemoryModelFeatures", "vulkanMemoryModel vulkanMemoryModelDeviceScope"),
    ("ZeroInitializeWorkgroupMemoryFeatures", "shaderZeroInitializeWorkgroupMemory"),
    ("Float16Int8Features", "shaderFloat16 shaderInt8"),
    ("Storage8BitFeatures", "storageBuffer8BitAccess uniformAndStorageBuffer8BitAccess storagePushConstant8"),
    (
        "Storage16BitFeatures",
        "storageBuffer16BitAccess uniformAndStorageBuffer16BitAccess storagePushConstant16 storageInputOutput16",
    ),
    ("SubgroupSizeControl", "subgroupSizeControl computeFullSubgroups"),
    ("ShaderSubgroupExtendedTypesFeatures", "shaderSubgroupExtendedTypes"),
    ("SubgroupSupportedOperations", "basic vote arithmetic ballot shuffle shuffleRelative clustered quad"),
    ("SubgroupSupportedStages", "vertex fragment compute"),
];

/// The lines that ask for `needed`. What they cannot ask for is added to `differences`.
pub(super) fn requirements(needed: &BTreeSet<String>, differences: &mut Vec<String>) -> String {
    let mut left: BTreeSet<_> = needed.iter().filter(|name| !name.starts_with("Vulkan 1.")).cloned().collect();
    let mut lines = String::new();
    for extension in left.extract_if(.., |name| name.starts_with("VK_")) {
        lines += &format!("DEVICE_EXTENSION {extension}\n");
    }
    let members = STRUCTURES.iter().flat_map(|(owner, all)| all.split(' ').map(move |it| format!("{owner}.{it}")));
    for spelling in CORE.split(' ').map(String::from).chain(members) {
        let mut meant = Needs::default();
        meant.request(&spelling);
        if meant.features.iter().any(|name| left.remove(name)) {
            lines += &format!("DEVICE_FEATURE {spelling}\n");
        }
    }
    if !left.is_empty() {
        differences.push(format!(
            "Amber can neither ask for nor turn on {}, so run it without the validation layers (-d), \
             on a device that has this",
            Vec::from_iter(left).join(", ")
        ));
    }
    lines
}
