//! The pipelines of a plan: shaders, with the resources and state that they run on.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{DrawState, Format};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pipeline {
    pub work: Work,
    pub bindings: Vec<Binding>,
    pub push_constants: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "a plan has few pipelines")]
pub enum Work {
    Compute { program: Program, workgroup_size: [u32; 3] },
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

    pub fn programs_mut(&mut self) -> Vec<&mut Program> {
        match &mut self.work {
            Work::Compute { program, .. } => vec![program],
            Work::Graphics(graphics) => vec![&mut graphics.vertex, &mut graphics.fragment],
        }
    }
}

/// Each attachment has `samples`, and at least `size`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Graphics {
    pub vertex: Program,
    pub fragment: Program,
    pub size: [u32; 2],
    pub samples: u32,
    /// For each output location.
    pub colors: Vec<Option<ColorTarget>>,
    pub depth: Option<DepthTest>,
    pub state: DrawState,
}

impl Graphics {
    pub fn attachments(&self) -> impl Iterator<Item = usize> {
        let colors = self.colors.iter().flatten().flat_map(|color| [Some(color.image), color.resolve]);
        colors.flatten().chain(self.depth.map(|depth| depth.image))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ColorTarget {
    pub image: usize,
    pub level: u32,
    /// How many the shader writes. The other channels keep their contents.
    pub components: u32,
    /// A single-sampled image of the same format, whose first level each draw ends by resolving into.
    pub resolve: Option<usize>,
}

impl ColorTarget {
    pub fn new(image: usize, components: u32) -> Self {
        Self { image, level: 0, components, resolve: None }
    }
}

/// The depth and stencil attachment. `Always` without `write` is no depth test.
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

impl Compare {
    /// By Vulkan's names, in lower case and without the prefix.
    pub const NAMES: [(&str, Self); 8] = [
        ("never", Self::Never),
        ("less", Self::Less),
        ("equal", Self::Equal),
        ("less_or_equal", Self::LessEqual),
        ("greater", Self::Greater),
        ("not_equal", Self::NotEqual),
        ("greater_or_equal", Self::GreaterEqual),
        ("always", Self::Always),
    ];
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
    pub subgroups: Subgroups,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subgroups {
    pub size: SubgroupSize,
    /// For compute shaders only.
    pub full: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SubgroupSize {
    #[default]
    Default,
    Varying,
    /// The device's `minSubgroupSize`.
    Min,
    Max,
    Exactly(u32),
}

impl SubgroupSize {
    pub fn exact(self) -> Option<u32> {
        if let Self::Exactly(size) = self { Some(size) } else { None }
    }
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
    /// One for each descriptor, or none where each shows its whole resource.
    pub windows: Vec<Window>,
}

impl Binding {
    pub fn new(set: u32, binding: u32, descriptors: Vec<Descriptor>) -> Self {
        Self { set, binding, descriptors, windows: Vec::new() }
    }

    pub fn elements(&self) -> impl Iterator<Item = (Descriptor, Window)> {
        let windows = self.windows.iter().copied().chain(std::iter::repeat(Window::default()));
        self.descriptors.iter().copied().zip(windows)
    }
}

/// The part of its resource that a descriptor shows; by default, all of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    /// Into a buffer, in bytes.
    pub offset: usize,
    /// `None` reaches the end of the buffer.
    pub len: Option<usize>,
    /// Adds to `offset`, and makes a uniform or storage buffer a dynamic one. All of a binding have one, or none.
    pub dynamic_offset: Option<u32>,
    /// The mip level that a shader sees as the first. The later ones follow it.
    pub base_level: u32,
}

impl Window {
    /// What a shader sees of a buffer of `buffer_len` bytes.
    pub fn bytes(self, buffer_len: usize) -> std::ops::Range<usize> {
        let start = self.offset.saturating_add(self.dynamic_offset.unwrap_or(0) as usize);
        start..self.len.map_or(buffer_len, |len| start.saturating_add(len))
    }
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

impl Descriptor {
    pub fn buffer(self) -> Option<usize> {
        match self {
            Self::StorageBuffer(buffer) | Self::UniformBuffer(buffer) => Some(buffer),
            Self::StorageTexelBuffer(buffer, _) | Self::UniformTexelBuffer(buffer, _) => Some(buffer),
            _ => None,
        }
    }

    pub fn texel_format(self) -> Option<Format> {
        match self {
            Self::StorageTexelBuffer(_, format) | Self::UniformTexelBuffer(_, format) => Some(format),
            _ => None,
        }
    }

    pub fn image(self) -> Option<usize> {
        match self {
            Self::StorageImage(image) | Self::SampledImage(image) | Self::CombinedImageSampler { image, .. } => {
                Some(image)
            }
            _ => None,
        }
    }

    pub fn is_dynamic(self, window: Window) -> bool {
        window.dynamic_offset.is_some() && matches!(self, Self::StorageBuffer(_) | Self::UniformBuffer(_))
    }
}
