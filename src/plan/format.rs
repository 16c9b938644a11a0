//! Vulkan's uncompressed formats. A format's channels are read from its name.

use std::fmt;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{Layout, Leaf, Scalar, ScalarKind};

/// Holds the `VkFormat`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Format(u8);

macro_rules! wgsl_formats {
    ($($format:ident $name:literal $vulkan:literal $spirv:literal;)*) => {
        #[allow(non_upper_case_globals, reason = "spelt as WGSL spells them")]
        impl Format {
            $(pub const $format: Self = Self($vulkan);)*
            /// Those that the TOML format knows.
            pub const ALL: &[Self] = &[$(Self::$format),*];
            const NAMES: &[(Self, &str, &str)] = &[$((Self::$format, $name, $spirv)),*];
        }
    };
}

// WGSL's name, the `VkFormat`, SPIR-V's name.
wgsl_formats! {
    R8unorm "r8unorm" 9 "R8";
    R8snorm "r8snorm" 10 "R8Snorm";
    R8uint "r8uint" 13 "R8ui";
    R8sint "r8sint" 14 "R8i";
    Rg8unorm "rg8unorm" 16 "Rg8";
    Rg8snorm "rg8snorm" 17 "Rg8Snorm";
    Rg8uint "rg8uint" 20 "Rg8ui";
    Rg8sint "rg8sint" 21 "Rg8i";
    Rgba8unorm "rgba8unorm" 37 "Rgba8";
    Rgba8snorm "rgba8snorm" 38 "Rgba8Snorm";
    Rgba8uint "rgba8uint" 41 "Rgba8ui";
    Rgba8sint "rgba8sint" 42 "Rgba8i";
    R16unorm "r16unorm" 70 "R16";
    R16snorm "r16snorm" 71 "R16Snorm";
    R16uint "r16uint" 74 "R16ui";
    R16sint "r16sint" 75 "R16i";
    R16float "r16float" 76 "R16f";
    Rg16unorm "rg16unorm" 77 "Rg16";
    Rg16snorm "rg16snorm" 78 "Rg16Snorm";
    Rg16uint "rg16uint" 81 "Rg16ui";
    Rg16sint "rg16sint" 82 "Rg16i";
    Rg16float "rg16float" 83 "Rg16f";
    Rgba16unorm "rgba16unorm" 91 "Rgba16";
    Rgba16snorm "rgba16snorm" 92 "Rgba16Snorm";
    Rgba16uint "rgba16uint" 95 "Rgba16ui";
    Rgba16sint "rgba16sint" 96 "Rgba16i";
    Rgba16float "rgba16float" 97 "Rgba16f";
    R32uint "r32uint" 98 "R32ui";
    R32sint "r32sint" 99 "R32i";
    R32float "r32float" 100 "R32f";
    Rg32uint "rg32uint" 101 "Rg32ui";
    Rg32sint "rg32sint" 102 "Rg32i";
    Rg32float "rg32float" 103 "Rg32f";
    Rgba32uint "rgba32uint" 107 "Rgba32ui";
    Rgba32sint "rgba32sint" 108 "Rgba32i";
    Rgba32float "rgba32float" 109 "Rgba32f";
    R64uint "r64uint" 110 "R64ui";
    R64sint "r64sint" 111 "R64i";
    Bgra8unorm "bgra8unorm" 44 "";
    Rgb10a2unorm "rgb10a2unorm" 64 "Rgb10A2";
    Rgb10a2uint "rgb10a2uint" 68 "Rgb10a2ui";
    Rg11b10ufloat "rg11b10ufloat" 122 "R11fG11fB10f";
    Depth16unorm "depth16unorm" 124 "";
    Depth32float "depth32float" 126 "";
}

/// Each run of `VkFormat`s from 1 up: the channels, their numeric types, and the name's ending.
const FAMILIES: &[(&str, &str, &str)] = {
    const EIGHT: &str = "UNORM SNORM USCALED SSCALED UINT SINT SRGB";
    &[
        ("R4G4", "UNORM", "_PACK8"),
        ("R4G4B4A4 B4G4R4A4 R5G6B5 B5G6R5 R5G5B5A1 B5G5R5A1 A1R5G5B5", "UNORM", "_PACK16"),
        ("R8 R8G8 R8G8B8 B8G8R8 R8G8B8A8 B8G8R8A8", EIGHT, ""),
        ("A8B8G8R8", EIGHT, "_PACK32"),
        ("A2R10G10B10 A2B10G10R10", "UNORM SNORM USCALED SSCALED UINT SINT", "_PACK32"),
        ("R16 R16G16 R16G16B16 R16G16B16A16", "UNORM SNORM USCALED SSCALED UINT SINT SFLOAT", ""),
        ("R32 R32G32 R32G32B32 R32G32B32A32 R64 R64G64 R64G64B64 R64G64B64A64", "UINT SINT SFLOAT", ""),
        ("B10G11R11 E5B9G9R9", "UFLOAT", "_PACK32"),
        ("D16", "UNORM", ""),
        ("X8_D24", "UNORM", "_PACK32"),
        ("D32", "SFLOAT", ""),
        ("S8", "UINT", ""),
        ("D16 D24", "UNORM", "_S8_UINT"),
        ("D32", "SFLOAT", "_S8_UINT"),
    ]
};

struct Description {
    name: String,
    numeric: &'static str,
    channels: Vec<Leaf>,
    bytes: usize,
}

static DESCRIPTIONS: LazyLock<Vec<Description>> = LazyLock::new(|| {
    let family = |&(layouts, numerics, ending): &(&'static str, &'static str, &'static str)| {
        layouts.split(' ').flat_map(move |layout| numerics.split(' ').map(move |it| describe(layout, it, ending)))
    };
    FAMILIES.iter().flat_map(family).collect()
});

fn describe(layout: &str, numeric: &'static str, ending: &str) -> Description {
    let kind = match numeric {
        "UNORM" | "SRGB" => ScalarKind::Unorm,
        "SNORM" => ScalarKind::Snorm,
        "UINT" | "USCALED" => ScalarKind::Uint,
        "SINT" | "SSCALED" => ScalarKind::Sint,
        _ => ScalarKind::Float,
    };
    let widths = layout.split(|it: char| !it.is_ascii_digit()).filter_map(|digits| digits.parse::<u8>().ok());
    let mut fields: Vec<_> = layout.chars().filter(char::is_ascii_alphabetic).zip(widths).collect();
    // A packed format names its highest bits first.
    if ending.starts_with("_PACK") {
        fields.reverse();
    }
    let (mut position, mut channels) = (0, Vec::new());
    for (letter, bits) in fields {
        let leaf = Leaf { offset: position / 8, shift: (position % 8) as u8, scalar: Scalar::new(kind, bits) };
        channels.extend("RGBADS".find(letter).map(|rank| (rank, leaf)));
        position += usize::from(bits);
    }
    channels.sort_by_key(|&(rank, _)| rank);
    let channels = channels.into_iter().map(|(_, leaf)| leaf).collect();
    Description { name: format!("{layout}_{numeric}{ending}"), numeric, channels, bytes: position / 8 }
}

/// Vulkan copies the depths and the stencil values of an image apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Aspect {
    Color,
    Depth,
    Stencil,
}

impl Format {
    pub const X8_D24_UNORM: Self = Self(125);
    pub const S8_UINT: Self = Self(127);
    pub const D16_UNORM_S8_UINT: Self = Self(128);
    pub const D24_UNORM_S8_UINT: Self = Self(129);
    pub const D32_SFLOAT_S8_UINT: Self = Self(130);
    /// Its channels share an exponent, so they are no scalars.
    const SHARED_EXPONENT: Self = Self(123);

    fn description(self) -> &'static Description {
        &DESCRIPTIONS[usize::from(self.0) - 1]
    }

    pub fn every() -> impl Iterator<Item = Self> {
        (1..=DESCRIPTIONS.len() as u8).map(Self).filter(|&format| format != Self::SHARED_EXPONENT)
    }

    /// WGSL's name, or else Vulkan's.
    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|names| names.0 == self).map_or_else(|| self.vulkan_name(), |names| names.1)
    }

    /// Without `VK_FORMAT_`.
    pub fn vulkan_name(self) -> &'static str {
        &self.description().name
    }

    /// By WGSL's name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|names| names.1 == name).map(|names| names.0)
    }

    pub fn from_spirv_name(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|names| names.2 == name).map(|names| names.0)
    }

    /// Such as `B8G8R8A8_UNORM`.
    pub fn from_vulkan_name(name: &str) -> Option<Self> {
        Self::every().find(|format| format.vulkan_name() == name)
    }

    /// The format of `count` channels of `scalar`, in the order red, green, blue, alpha.
    pub fn of_channels(scalar: Scalar, count: usize) -> Option<Self> {
        let wanted: Vec<_> = (0..count).map(|index| Leaf::new(index * scalar.bytes(), scalar)).collect();
        Self::every().find(|format| !format.is_scaled() && format.description().channels == wanted)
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
        self.0.into()
    }

    /// In the order in which their planes lie in a level's bytes.
    pub fn aspects(self) -> &'static [Aspect] {
        match self {
            Self::Depth16unorm | Self::X8_D24_UNORM | Self::Depth32float => &[Aspect::Depth],
            Self::S8_UINT => &[Aspect::Stencil],
            Self::D16_UNORM_S8_UINT | Self::D24_UNORM_S8_UINT | Self::D32_SFLOAT_S8_UINT => {
                &[Aspect::Depth, Aspect::Stencil]
            }
            _ => &[Aspect::Color],
        }
    }

    /// The format of one aspect's texels, as a copy gives them.
    pub fn plane(self, aspect: Aspect) -> Self {
        match (self, aspect) {
            (_, Aspect::Stencil) => Self::S8_UINT,
            (Self::D16_UNORM_S8_UINT, _) => Self::Depth16unorm,
            (Self::D24_UNORM_S8_UINT, _) => Self::X8_D24_UNORM,
            (Self::D32_SFLOAT_S8_UINT, _) => Self::Depth32float,
            _ => self,
        }
    }

    pub fn is_depth(self) -> bool {
        self.aspects().contains(&Aspect::Depth)
    }

    pub fn has_stencil(self) -> bool {
        self.aspects().contains(&Aspect::Stencil)
    }

    /// Its channels are `Unorm`, and hold all but alpha in sRGB's encoding.
    pub fn is_srgb(self) -> bool {
        self.description().numeric == "SRGB"
    }

    /// Its channels are integers, which a shader sees as floats.
    pub fn is_scaled(self) -> bool {
        self.description().numeric.ends_with("SCALED")
    }

    pub fn is_packed(self) -> bool {
        self.vulkan_name().contains("_PACK")
    }

    /// What a shader reads from this format: `Uint`, `Sint` or `Float`.
    pub fn shader_kind(self) -> ScalarKind {
        match self.description().numeric {
            "UINT" => ScalarKind::Uint,
            "SINT" => ScalarKind::Sint,
            _ => ScalarKind::Float,
        }
    }

    /// Of all its planes together.
    pub fn texel_bytes(self) -> usize {
        self.aspects().iter().map(|&aspect| self.plane(aspect).description().bytes).sum()
    }

    /// In the order red, green, blue, alpha. Where there are depth and stencil, the depth alone.
    pub fn leaves(self) -> &'static [Leaf] {
        &self.description().channels
    }

    /// The type of a texel, cut to its first `components` channels.
    pub fn texel(self, components: usize) -> Layout {
        let mut channels = self.leaves().to_vec();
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

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.vulkan_name())
    }
}
