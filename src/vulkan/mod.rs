//! Runs a [`Plan`](crate::plan::Plan) on a Vulkan device, through ash and gpu-allocator.
//!
//! This is the only folder with `unsafe`. It trusts a plan to be coherent (indices in range, SPIR-V
//! validated, bindings as the shaders declare them), and itself checks it against
//! Vulkan's other rules and the device.
//!
//! No object is destroyed while work is pending: a submission waits for its fence, and a wait ends
//! only when the work is done or the device is lost. The supervisor ends a hang.

#![allow(unsafe_code)]

mod commands;
mod descriptors;
mod device;
mod engine;
mod executables;
mod features;
mod fit;
mod instance;
mod layout;
mod matrices;
mod names;
mod needs;
mod objects;
mod offer;
mod physical;
mod pipelines;
mod portability;
mod properties;
mod render_pass;
mod resident;
mod resources;
mod session;
mod staging;
mod state;
mod transfers;

use ash::vk;

pub use engine::{Engine, Phase};
pub use executables::{EXECUTABLES_EXTENSION, Executable, Representation};
pub use instance::{Instance, VALIDATION_NOTICE};
pub use physical::{Deferral, DeviceInfo, DeviceKind};
pub use session::{Session, Stepper};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Unavailable(String),
    #[error("the device lacks {}", .0.join(", "))]
    Lacks(Vec<String>),
    #[error("the validation layers are too old for {0}")]
    OldLayers(String),
    #[error("{0}")]
    Invalid(crate::plan::Flaw),
    #[error("{call} returned VK_{result:?}")]
    Call { call: &'static str, result: vk::Result },
    #[error("cannot allocate device memory: {0}")]
    Allocation(#[from] gpu_allocator::AllocationError),
}

impl Error {
    pub fn is_lost_device(&self) -> bool {
        matches!(self, Self::Call { result: vk::Result::ERROR_DEVICE_LOST, .. })
    }

    /// Whether the driver lost the device or ran out of memory, as opposed to refusing one call.
    pub fn is_fatal(&self) -> bool {
        match self {
            Self::Call { result, .. } => matches!(
                *result,
                vk::Result::ERROR_DEVICE_LOST
                    | vk::Result::ERROR_OUT_OF_HOST_MEMORY
                    | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
            ),
            Self::Allocation(_) | Self::Unavailable(_) => true,
            Self::Lacks(_) | Self::OldLayers(_) | Self::Invalid(_) => false,
        }
    }
}

/// Names the Vulkan call that a result came from.
trait Called<T> {
    fn called(self, call: &'static str) -> Result<T, Error>;
}

impl<T> Called<T> for Result<T, vk::Result> {
    fn called(self, call: &'static str) -> Result<T, Error> {
        self.map_err(|result| Error::Call { call, result })
    }
}
