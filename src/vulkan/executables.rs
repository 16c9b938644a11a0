//! Reads a driver's compiled code and statistics, through `VK_KHR_pipeline_executable_properties`.

use ash::khr::pipeline_executable_properties as extension;
use ash::vk;

use super::device::Device;
use super::physical::text;
use super::{Called, Error, Instance};
use crate::plan::Feature;

pub const EXECUTABLES_EXTENSION: &str = Feature::VK_KHR_pipeline_executable_properties.name();
/// Of one representation. Vulkan lets a caller take less than there is.
const MAX_BYTES: usize = 4 << 20;

/// One of the programs that a driver made of a pipeline.
pub struct Executable {
    pub name: String,
    pub description: String,
    /// Zero where it has no subgroups.
    pub subgroup_size: u32,
    pub statistics: Vec<Statistic>,
    pub representations: Vec<Representation>,
}

pub struct Statistic {
    pub name: String,
    pub description: String,
    pub value: String,
}

pub struct Representation {
    pub name: String,
    pub description: String,
    pub is_text: bool,
    /// Text comes without its NUL.
    pub bytes: Vec<u8>,
    pub is_cut: bool,
}

impl Device<'_> {
    /// These may change what a driver's compiler does, so only a device that is made for them has any.
    pub fn capture_flags(&self) -> vk::PipelineCreateFlags {
        if self.options.switches.contains(EXECUTABLES_EXTENSION) {
            vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR
                | vk::PipelineCreateFlags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR
        } else {
            vk::PipelineCreateFlags::empty()
        }
    }
}

/// The device must have been made for [`Feature::pipelineExecutableInfo`].
pub(super) fn of(instance: &Instance, device: &Device, pipeline: vk::Pipeline) -> Result<Vec<Executable>, Error> {
    let driver = extension::Device::new(&instance.raw, &device.raw);
    // SAFETY: the feature is on, and the pipeline is this device's.
    let listed =
        unsafe { driver.get_pipeline_executable_properties(&vk::PipelineInfoKHR::default().pipeline(pipeline)) };
    let describe = |(index, properties): (u32, vk::PipelineExecutablePropertiesKHR)| {
        let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline).executable_index(index);
        // SAFETY: the index is one that was listed, and the pipeline was made with the capture flags.
        let statistics = unsafe { driver.get_pipeline_executable_statistics(&info) };
        Ok(Executable {
            name: text(properties.name_as_c_str()),
            description: text(properties.description_as_c_str()),
            subgroup_size: properties.subgroup_size,
            statistics: statistics.called("vkGetPipelineExecutableStatisticsKHR")?.iter().map(statistic).collect(),
            representations: representations(&driver, &info)
                .called("vkGetPipelineExecutableInternalRepresentationsKHR")?,
        })
    };
    (0..).zip(listed.called("vkGetPipelineExecutablePropertiesKHR")?).map(describe).collect()
}

fn statistic(raw: &vk::PipelineExecutableStatisticKHR) -> Statistic {
    use vk::PipelineExecutableStatisticFormatKHR as Format;
    // SAFETY: the union started as zeros, and any bits are a value of each of its types.
    let value = unsafe {
        match raw.format {
            Format::BOOL32 => (raw.value.b32 != vk::FALSE).to_string(),
            Format::INT64 => raw.value.i64.to_string(),
            Format::UINT64 => raw.value.u64.to_string(),
            Format::FLOAT64 => raw.value.f64.to_string(),
            _ => format!("{:#x}", raw.value.u64),
        }
    };
    Statistic { name: text(raw.name_as_c_str()), description: text(raw.description_as_c_str()), value }
}

fn representations(
    driver: &extension::Device,
    info: &vk::PipelineExecutableInfoKHR,
) -> Result<Vec<Representation>, vk::Result> {
    // SAFETY: as for the statistics. With no data pointers, this gives only the sizes.
    let mut listed = unsafe { driver.get_pipeline_executable_internal_representations(info) }?;
    let sizes: Vec<_> = listed.iter().map(|raw| raw.data_size).collect();
    let mut contents: Vec<_> = sizes.iter().map(|&size| vec![0_u8; size.min(MAX_BYTES)]).collect();
    for (raw, bytes) in listed.iter_mut().zip(&mut contents) {
        (raw.data_size, raw.p_data) = (bytes.len(), bytes.as_mut_ptr().cast());
    }
    let (fill, mut count) = (driver.fp().get_pipeline_executable_internal_representations_khr, listed.len() as u32);
    // SAFETY: there are `count` structures, and each points to as many bytes as it says.
    match unsafe { fill(driver.device(), info, &mut count, listed.as_mut_ptr()) } {
        vk::Result::SUCCESS | vk::Result::INCOMPLETE => {}
        error => return Err(error),
    }
    let filled = listed.iter().zip(contents).zip(sizes).map(|((raw, mut bytes), size)| {
        let is_text = raw.is_text != vk::FALSE;
        let end_of_text = bytes.iter().position(|&byte| is_text && byte == 0);
        bytes.truncate(end_of_text.unwrap_or(raw.data_size));
        let (name, description) = (text(raw.name_as_c_str()), text(raw.description_as_c_str()));
        Representation { name, description, is_text, bytes, is_cut: size > MAX_BYTES }
    });
    Ok(filled.collect())
}
