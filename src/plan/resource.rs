//! The buffers, images and samplers of a plan.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::state::vulkan_enum;
use super::{Aspect, Compare, Format};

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
    /// The tightly packed texels of each mip level; all depths come before all stencil values. A level
    /// that a step fills may be empty. With no levels, the image has one such level.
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

    /// Where an aspect lies in the bytes of a level.
    pub fn plane_range(&self, level: u32, aspect: Aspect) -> Range<usize> {
        let all = self.level_bytes(level);
        let len = all / self.format.texel_bytes() * self.format.plane(aspect).texel_bytes();
        if aspect == Aspect::Stencil { all - len..all } else { 0..len }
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

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sampler {
    pub mag_filter: Filter,
    pub min_filter: Filter,
    /// Between mip levels.
    pub mip_filter: Filter,
    /// For u, v and w.
    pub address: [Address; 3],
    pub border: Border,
    pub compare: Option<Compare>,
    /// `minLod` and `maxLod`.
    pub lods: [f32; 2],
    pub unnormalized: bool,
}

impl Sampler {
    /// `VK_LOD_CLAMP_NONE`.
    pub const NO_LOD_CLAMP: f32 = 1000.0;

    /// With one filter and one address mode throughout, and every mip level in reach.
    pub fn new(filter: Filter, address: Address, compare: Option<Compare>) -> Self {
        Self {
            mag_filter: filter,
            min_filter: filter,
            mip_filter: filter,
            address: [address; 3],
            border: Border::default(),
            compare,
            lods: [0.0, Self::NO_LOD_CLAMP],
            unnormalized: false,
        }
    }

    pub fn is_linear(&self) -> bool {
        [self.mag_filter, self.min_filter, self.mip_filter].contains(&Filter::Linear)
    }
}

impl Default for Sampler {
    fn default() -> Self {
        Self::new(Filter::Nearest, Address::Clamp, None)
    }
}

vulkan_enum!(Filter: Nearest Linear);
vulkan_enum!(Border: FloatTransparentBlack IntTransparentBlack FloatOpaqueBlack IntOpaqueBlack FloatOpaqueWhite
    IntOpaqueWhite);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Address {
    /// To the edge.
    #[default]
    Clamp,
    Repeat,
    Mirror,
    ClampToBorder,
    /// Mirrors once, then clamps to the edge.
    MirrorClamp,
}
