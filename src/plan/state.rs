//! The fixed-function state of a graphics pipeline, in Vulkan's terms.

use serde::{Deserialize, Serialize};

use super::{Compare, Format};

/// Declares an enum whose values come in the order of Vulkan's. The first is the default.
macro_rules! vulkan_enum {
    ($(#[$doc:meta])* $name:ident: $first:ident $($value:ident)*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        pub enum $name { #[default] $first, $($value),* }

        impl $name {
            pub const ALL: &[Self] = &[Self::$first, $(Self::$value),*];

            /// By Vulkan's name without its prefix, whatever its case and underscores: `one_minus_src_alpha`.
            pub fn from_name(name: &str) -> Option<Self> {
                let name = name.replace('_', "");
                Self::ALL.iter().copied().find(|value| format!("{value:?}").eq_ignore_ascii_case(&name))
            }
        }
    };
}
pub(super) use vulkan_enum;

vulkan_enum!(Topology: PointList LineList LineStrip TriangleList TriangleStrip TriangleFan
    LineListWithAdjacency LineStripWithAdjacency TriangleListWithAdjacency TriangleStripWithAdjacency);
vulkan_enum!(PolygonMode: Fill Line Point);
vulkan_enum!(Cull: None Front Back FrontAndBack);
vulkan_enum!(FrontFace: CounterClockwise Clockwise);
vulkan_enum!(StencilOp: Keep Zero Replace IncrementAndClamp DecrementAndClamp Invert IncrementAndWrap DecrementAndWrap);
vulkan_enum!(LogicOp: Clear And AndReverse Copy AndInverted NoOp Xor Or Nor Equivalent Invert OrReverse CopyInverted
    OrInverted Nand Set);
vulkan_enum!(BlendFactor: Zero One SrcColor OneMinusSrcColor DstColor OneMinusDstColor SrcAlpha OneMinusSrcAlpha
    DstAlpha OneMinusDstAlpha ConstantColor OneMinusConstantColor ConstantAlpha OneMinusConstantAlpha SrcAlphaSaturate
    Src1Color OneMinusSrc1Color Src1Alpha OneMinusSrc1Alpha);
vulkan_enum!(
    /// From `Zero` on, those of `VK_EXT_blend_operation_advanced`.
    BlendOp: Add Subtract ReverseSubtract Min Max Zero Src Dst SrcOver DstOver SrcIn DstIn SrcOut DstOut SrcAtop DstAtop
    Xor Multiply Screen Overlay Darken Lighten ColorDodge ColorBurn HardLight SoftLight Difference Exclusion Invert
    InvertRgb LinearDodge LinearBurn VividLight LinearLight PinLight HardMix HslHue HslSaturation HslColor HslLuminosity
    Plus PlusClamped PlusClampedAlpha PlusDarker Minus MinusClamped Contrast InvertOvg Red Green Blue
);

impl BlendOp {
    pub fn is_advanced(self) -> bool {
        self as u8 >= Self::Zero as u8
    }
}

impl BlendFactor {
    pub fn is_dual_source(self) -> bool {
        self as u8 >= Self::Src1Color as u8
    }
}

impl Topology {
    pub fn is_list(self) -> bool {
        use Topology::*;
        matches!(self, PointList | LineList | TriangleList | LineListWithAdjacency | TriangleListWithAdjacency)
    }

    pub fn has_adjacency(self) -> bool {
        self as u8 >= Self::LineListWithAdjacency as u8
    }
}

/// By default, filled triangle lists without attributes, of which nothing is culled or blended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DrawState {
    pub attributes: Vec<Attribute>,
    pub topology: Topology,
    pub primitive_restart: bool,
    /// `None` covers the target, with depths 0 to 1. The scissor is always the target.
    pub viewport: Option<Viewport>,
    pub rasterizer_discard: bool,
    pub polygon_mode: PolygonMode,
    pub line_width: f32,
    pub cull: Cull,
    pub front_face: FrontFace,
    pub depth_clamp: bool,
    pub depth_bias: Option<DepthBias>,
    /// The least and the greatest.
    pub depth_bounds: Option<[f32; 2]>,
    /// For front and back faces. It works on the image of the pipeline's `DepthTest`.
    pub stencil: Option<[Stencil; 2]>,
    /// For every colour attachment but those of integers, which Vulkan never blends.
    pub blend: Option<Blend>,
    pub logic_op: Option<LogicOp>,
    /// For every colour attachment. Red is the lowest bit.
    pub write_mask: u8,
}

impl Default for DrawState {
    fn default() -> Self {
        Self {
            attributes: Vec::new(),
            topology: Topology::TriangleList,
            primitive_restart: false,
            viewport: None,
            rasterizer_discard: false,
            polygon_mode: PolygonMode::Fill,
            line_width: 1.0,
            cull: Cull::None,
            front_face: FrontFace::CounterClockwise,
            depth_clamp: false,
            depth_bias: None,
            depth_bounds: None,
            stencil: None,
            blend: None,
            logic_op: None,
            write_mask: 0b1111,
        }
    }
}

/// A vertex shader's input. Element `n` lies at `offset + n * stride` in the buffer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attribute {
    pub location: u32,
    pub buffer: usize,
    pub format: Format,
    pub offset: u32,
    pub stride: u32,
    pub per_instance: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Viewport {
    pub origin: [f32; 2],
    pub size: [f32; 2],
    /// `minDepth` and `maxDepth`.
    pub depths: [f32; 2],
}

impl Viewport {
    pub fn covering(size: [u32; 2]) -> Self {
        Self { origin: [0.0; 2], size: size.map(|len| len as f32), depths: [0.0, 1.0] }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DepthBias {
    pub constant: f32,
    pub clamp: f32,
    pub slope: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stencil {
    pub fail: StencilOp,
    pub pass: StencilOp,
    pub depth_fail: StencilOp,
    pub compare: Compare,
    pub compare_mask: u32,
    pub write_mask: u32,
    pub reference: u32,
}

impl Default for Stencil {
    fn default() -> Self {
        let (keep, compare) = (StencilOp::Keep, Compare::Always);
        Self { fail: keep, pass: keep, depth_fail: keep, compare, compare_mask: !0, write_mask: !0, reference: 0 }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Blend {
    pub color: Equation,
    pub alpha: Equation,
    pub constants: [f32; 4],
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Equation {
    pub source: BlendFactor,
    pub destination: BlendFactor,
    pub op: BlendOp,
}

impl Default for Equation {
    fn default() -> Self {
        Self { source: BlendFactor::One, destination: BlendFactor::Zero, op: BlendOp::Add }
    }
}
