//! The buffers, images and samplers of a plan.

use serde::{Deserialize, Serialize};

use super::{Compare, Format};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Buffer {
    pub name: String,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Image {
    pub name: String,
    pub format: Format,
    pub dimension: Dimension,
    /// Width, height, and the depth of a 3-D image or else the number of layers.
    pub size: [u32; 3],
    pub samples: u32,
    /// The tightly packed texels of each mip level. An image that a step clears has none, and one level.
    pub levels: Vec<Vec<u8>>,
}

impl Image {
    pub fn level_count(&self) -> u32 {
        self.levels.len().max(1) as u32
    }

    pub fn level_size(&self, level: u32) -> [u32; 3] {
        let [width, height, depth] = self.size.map(|len| (len >> level).max(1));
        [width, height, if self.dimension == Dimension::D3 { depth } else { self.size[2] }]
    }

    /// For one sample of each texel; saturating.
    pub fn level_bytes(&self, level: u32) -> usize {
        self.level_size(level).iter().fold(self.format.texel_bytes(), |bytes, &len| bytes.saturating_mul(len as usize))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dimension {
    D1,
    D1Array,
    D2,
    D2Array,
    D3,
    Cube,
    CubeArray,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Sampler {
    /// For magnification, minification and between mip levels.
    pub filter: Filter,
    pub address: Address,
    pub compare: Option<Compare>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Filter {
    #[default]
    Nearest,
    Linear,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Address {
    #[default]
    Clamp,
    Repeat,
    Mirror,
}
