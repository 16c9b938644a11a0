//! Image formats, by their WGSL names.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Layout, Leaf, Scalar, ScalarKind};

struct Description {
    name: &'static str,
    vulkan: i32,
    spirv: &'static str,
    kind: ScalarKind,
    /// The width of each channel, from the lowest bit up.
    bits: &'static [u8],
}

macro_rules! formats {
    ($($format:ident $name:literal $vulkan:literal $spirv:literal $kind:ident $bits:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub enum Format { $($format),* }

        impl Format {
            pub const ALL: &[Self] = &[$(Self::$format),*];

            fn description(self) -> Description {
                match self {
                    $(Self::$format => Description {
                        name: $name, vulkan: $vulkan, spirv: $spirv, kind: ScalarKind::$kind, bits: &$bits,
                    }),*
                }
            }
        }
    };
}

// WGSL's name, the `VkFormat`, SPIR-V's name, the channels.
formats! {
    R8unorm "r8unorm" 9 "R8" Unorm [8];
    R8snorm "r8snorm" 10 "R8Snorm" Snorm [8];
    R8uint "r8uint" 13 "R8ui" Uint [8];
    R8sint "r8sint" 14 "R8i" Sint [8];
    Rg8unorm "rg8unorm" 16 "Rg8" Unorm [8, 8];
    Rg8snorm "rg8snorm" 17 "Rg8Snorm" Snorm [8, 8];
    Rg8uint "rg8uint" 20 "Rg8ui" Uint [8, 8];
    Rg8sint "rg8sint" 21 "Rg8i" Sint [8, 8];
    Rgba8unorm "rgba8unorm" 37 "Rgba8" Unorm [8, 8, 8, 8];
    Rgba8snorm "rgba8snorm" 38 "Rgba8Snorm" Snorm [8, 8, 8, 8];
    Rgba8uint "rgba8uint" 41 "Rgba8ui" Uint [8, 8, 8, 8];
    Rgba8sint "rgba8sint" 42 "Rgba8i" Sint [8, 8, 8, 8];
    R16unorm "r16unorm" 70 "R16" Unorm [16];
    R16snorm "r16snorm" 71 "R16Snorm" Snorm [16];
    R16uint "r16uint" 74 "R16ui" Uint [16];
    R16sint "r16sint" 75 "R16i" Sint [16];
    R16float "r16float" 76 "R16f" Float [16];
    Rg16unorm "rg16unorm" 77 "Rg16" Unorm [16, 16];
    Rg16snorm "rg16snorm" 78 "Rg16Snorm" Snorm [16, 16];
    Rg16uint "rg16uint" 81 "Rg16ui" Uint [16, 16];
    Rg16sint "rg16sint" 82 "Rg16i" Sint [16, 16];
    Rg16float "rg16float" 83 "Rg16f" Float [16, 16];
    Rgba16unorm "rgba16unorm" 91 "Rgba16" Unorm [16, 16, 16, 16];
    Rgba16snorm "rgba16snorm" 92 "Rgba16Snorm" Snorm [16, 16, 16, 16];
    Rgba16uint "rgba16uint" 95 "Rgba16ui" Uint [16, 16, 16, 16];
    Rgba16sint "rgba16sint" 96 "Rgba16i" Sint [16, 16, 16, 16];
    Rgba16float "rgba16float" 97 "Rgba16f" Float [16, 16, 16, 16];
    R32uint "r32uint" 98 "R32ui" Uint [32];
    R32sint "r32sint" 99 "R32i" Sint [32];
    R32float "r32float" 100 "R32f" Float [32];
    Rg32uint "rg32uint" 101 "Rg32ui" Uint [32, 32];
    Rg32sint "rg32sint" 102 "Rg32i" Sint [32, 32];
    Rg32float "rg32float" 103 "Rg32f" Float [32, 32];
    Rgba32uint "rgba32uint" 107 "Rgba32ui" Uint [32, 32, 32, 32];
    Rgba32sint "rgba32sint" 108 "Rgba32i" Sint [32, 32, 32, 32];
    Rgba32float "rgba32float" 109 "Rgba32f" Float [32, 32, 32, 32];
    R64uint "r64uint" 110 "R64ui" Uint [64];
    R64sint "r64sint" 111 "R64i" Sint [64];
    Bgra8unorm "bgra8unorm" 44 "" Unorm [8, 8, 8, 8];
    Rgb10a2unorm "rgb10a2unorm" 64 "Rgb10A2" Unorm [10, 10, 10, 2];
    Rgb10a2uint "rgb10a2uint" 68 "Rgb10a2ui" Uint [10, 10, 10, 2];
    Rg11b10ufloat "rg11b10ufloat" 122 "R11fG11fB10f" Float [11, 11, 10];
    Depth16unorm "depth16unorm" 124 "" Unorm [16];
    Depth32float "depth32float" 126 "" Float [32];
}

impl Format {
    pub fn name(self) -> &'static str {
        self.description().name
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|format| format.name() == name)
    }

    pub fn from_spirv_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|format| format.description().spirv == name)
    }

    /// The 32-bit format that holds `components` values of `kind`. Three get four channels, since
    /// Vulkan promises no three-channel attachment.
    pub fn wide(kind: ScalarKind, components: usize) -> Self {
        let by_channels = match kind {
            ScalarKind::Uint | ScalarKind::Bool => [Self::R32uint, Self::Rg32uint, Self::Rgba32uint],
            ScalarKind::Sint => [Self::R32sint, Self::Rg32sint, Self::Rgba32sint],
            _ => [Self::R32float, Self::Rg32float, Self::Rgba32float],
        };
        by_channels[components.clamp(1, 3) - 1]
    }

    pub fn vulkan(self) -> i32 {
        self.description().vulkan
    }

    pub fn is_depth(self) -> bool {
        matches!(self, Self::Depth16unorm | Self::Depth32float)
    }

    /// What a shader reads from this format: `Uint`, `Sint` or `Float`.
    pub fn shader_kind(self) -> ScalarKind {
        match self.description().kind {
            ScalarKind::Unorm | ScalarKind::Snorm => ScalarKind::Float,
            kind => kind,
        }
    }

    pub fn texel_bytes(self) -> usize {
        self.description().bits.iter().map(|&bits| usize::from(bits)).sum::<usize>() / 8
    }

    /// In the order red, green, blue, alpha.
    pub fn channels(self) -> Vec<Leaf> {
        let Description { kind, bits, .. } = self.description();
        let mut position = 0;
        let mut channels = Vec::new();
        for &bits in bits {
            channels.push(Leaf {
                offset: usize::from(position / 8),
                shift: position % 8,
                scalar: Scalar::new(kind, bits),
            });
            position += bits;
        }
        if self == Self::Bgra8unorm {
            channels.swap(0, 2);
        }
        channels
    }

    /// The type of a texel, cut to its first `components` channels.
    pub fn texel(self, components: usize) -> Layout {
        let mut channels = self.channels();
        channels.truncate(components);
        match channels[..] {
            [only] => Layout::Scalar(only),
            _ => Layout::Vector(channels),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
