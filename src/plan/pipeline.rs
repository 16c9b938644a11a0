//! The pipelines of a plan: shaders, with the resources and state that they run on.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Format;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pipeline {
    pub work: Work,
    pub bindings: Vec<Binding>,
    pub push_constants: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Work {
    Compute { program: Program, workgroup_size: [u32; 3], subgroup_size: Option<u32>, full_subgroups: bool },
    Graphics(Graphics),
}

impl Pipeline {
    pub fn programs(&self) -> Vec<(Stage, &Program)> {
        match &self.work {
            Work::Compute { program, .. } => vec![(Stage::Compute, program)],
            Work::Graphics(graphics) => {
                vec![(Stage::Vertex, &graphics.vertex), (Stage::Fragment, &graphics.fragment)]
            }
        }
    }
}

/// The viewport covers `size`, with depths 0 to 1. Nothing is culled or blended; counter-clockwise
/// is the front.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Graphics {
    pub vertex: Program,
    pub fragment: Program,
    pub size: [u32; 2],
    pub samples: u32,
    /// For each output location, its image, and how many components the shader writes to it.
    pub colors: Vec<Option<(usize, u32)>>,
    pub depth: Option<DepthTest>,
}

impl Graphics {
    pub fn attachments(&self) -> impl Iterator<Item = usize> {
        self.colors.iter().flatten().map(|&(image, _)| image).chain(self.depth.map(|depth| depth.image))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DepthTest {
    pub image: usize,
    pub compare: Compare,
    pub write: bool,
}

/// In the order of `VkCompareOp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Compare {
    Never,
    Less,
    Equal,
    LessEqual,
    Greater,
    NotEqual,
    GreaterEqual,
    Always,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Stage {
    Compute,
    Vertex,
    Fragment,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Compute => "compute",
            Self::Vertex => "vertex",
            Self::Fragment => "fragment",
        })
    }
}

/// SPIR-V that has passed spirv-val, exactly as the driver gets it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub words: Vec<u32>,
    pub entry: String,
    pub constants: Vec<Constant>,
}

/// The value of a specialization constant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Constant {
    pub id: u32,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Binding {
    pub set: u32,
    pub binding: u32,
    /// Several for an array, all of one kind.
    pub descriptors: Vec<Descriptor>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Descriptor {
    StorageBuffer(usize),
    UniformBuffer(usize),
    StorageTexelBuffer(usize, Format),
    UniformTexelBuffer(usize, Format),
    StorageImage(usize),
    SampledImage(usize),
    Sampler(usize),
    CombinedImageSampler { image: usize, sampler: usize },
}
