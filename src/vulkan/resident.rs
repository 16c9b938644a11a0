//! An empty pipeline that lives as long as its device, where only pipelines are created.
//!
//! An application always has some pipeline. Without one, a driver may free its pool of shader memory after every
//! variant. RADV does, and its kernel shim never reuses that memory, so it would crash after about 500 variants.

use ash::vk;

use super::device::Device;
use super::physical::Physical;
use super::{Error, pipelines};
use crate::plan::Stage;
use crate::shader::{Entry, Language, Lowering, Request, Shader};

const SOURCE: &str = "@compute @workgroup_size(1) fn resident() {}";

/// Its device destroys it.
#[derive(Clone, Copy, Default)]
pub(super) struct Resident {
    pub pipeline: vk::Pipeline,
    pub layout: vk::PipelineLayout,
}

pub(super) fn ensure(physical: &Physical, device: &Device) -> Result<(), Error> {
    if device.resident.get().pipeline != vk::Pipeline::null() {
        return Ok(());
    }
    let (entry, lowering) = (Entry::Named("resident".into(), Stage::Compute), &Lowering::default());
    let request = Request { entry, constants: &[], lowering, watch: &[], groups: [1; 3] };
    let compiled = Shader::parse(Language::Wgsl, SOURCE.as_bytes()).and_then(|shader| shader.compile(&request));
    // SAFETY: an empty layout is valid.
    let created = unsafe { device.raw.create_pipeline_layout(&Default::default(), None) };
    let layout = device.own("vkCreatePipelineLayout", created)?;
    let pipeline = pipelines::compute(physical, device, layout.raw, &compiled.expect("the shader is valid").program)?;
    device.resident.set(Resident { pipeline: pipeline.release(), layout: layout.release() });
    Ok(())
}
