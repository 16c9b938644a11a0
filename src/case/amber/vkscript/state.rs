//! The commands that set fixed-function state, which are named after Vulkan's fields.

use std::fmt::Debug;

use heck::ToShoutySnakeCase;

use super::super::script::Pipeline;
use super::super::tokens::Tokens;
use crate::case::Problem;
use crate::plan::{
    Blend, BlendFactor, BlendOp, Compare, Cull, DepthBias, DrawState, FrontFace, LogicOp, PolygonMode, Stencil,
    StencilOp, Topology,
};

/// A value outlasts the switch that enables it, so the two are kept apart until a draw.
#[derive(Default)]
pub struct State {
    plain: DrawState,
    depth_test: Switched<Option<Compare>>,
    depth_write: bool,
    depth_bias: Switched<DepthBias>,
    depth_bounds: Switched<[f32; 2]>,
    stencil: Switched<[Stencil; 2]>,
    blend: Switched<Blend>,
    logic_op: Switched<LogicOp>,
}

#[derive(Default)]
struct Switched<T> {
    is_on: bool,
    value: T,
}

impl<T: Copy> Switched<T> {
    fn get(&self) -> Option<T> {
        self.is_on.then_some(self.value)
    }
}

type Setter<T> = fn(&mut T, &mut Tokens) -> Result<(), Problem>;

/// A table of commands, each with the field that it sets and the function that reads its value.
macro_rules! setters {
    ($($name:literal => $($field:tt).+ $([$index:literal])? = $read:expr,)*) => {
        &[$(($name, |target, tokens| $read(tokens).map(|value| target.$($field).+ $([$index])? = value))),*]
    };
}

const SETTERS: &[(&str, Setter<State>)] = setters! {
    "primitiveRestartEnable" => plain.primitive_restart = switch,
    "depthClampEnable" => plain.depth_clamp = switch,
    "rasterizerDiscardEnable" => plain.rasterizer_discard = switch,
    "depthBiasEnable" => depth_bias.is_on = switch,
    "logicOpEnable" => logic_op.is_on = switch,
    "blendEnable" => blend.is_on = switch,
    "depthTestEnable" => depth_test.is_on = switch,
    "depthWriteEnable" => depth_write = switch,
    "depthBoundsTestEnable" => depth_bounds.is_on = switch,
    "stencilTestEnable" => stencil.is_on = switch,
    "topology" => plain.topology = |tokens| topology(tokens, "VK_PRIMITIVE_TOPOLOGY_"),
    "polygonMode" => plain.polygon_mode = |tokens| named(tokens, "VK_POLYGON_MODE_", PolygonMode::ALL),
    "frontFace" => plain.front_face = |tokens| named(tokens, "VK_FRONT_FACE_", FrontFace::ALL),
    "cullMode" => plain.cull = cull,
    "lineWidth" => plain.line_width = number,
    "colorWriteMask" => plain.write_mask = write_mask,
    "logicOp" => logic_op.value = |tokens| named(tokens, "VK_LOGIC_OP_", LogicOp::ALL),
    "depthBiasConstantFactor" => depth_bias.value.constant = number,
    "depthBiasClamp" => depth_bias.value.clamp = number,
    "depthBiasSlopeFactor" => depth_bias.value.slope = number,
    "minDepthBounds" => depth_bounds.value[0] = number,
    "maxDepthBounds" => depth_bounds.value[1] = number,
    "depthCompareOp" => depth_test.value = |tokens| compare(tokens).map(Some),
    "srcColorBlendFactor" => blend.value.color.source = blend_factor,
    "dstColorBlendFactor" => blend.value.color.destination = blend_factor,
    "srcAlphaBlendFactor" => blend.value.alpha.source = blend_factor,
    "dstAlphaBlendFactor" => blend.value.alpha.destination = blend_factor,
    "colorBlendOp" => blend.value.color.op = blend_op,
    "alphaBlendOp" => blend.value.alpha.op = blend_op,
};

/// Each follows `front.` or `back.`.
const STENCIL_SETTERS: &[(&str, Setter<Stencil>)] = setters! {
    "failOp" => fail = stencil_op,
    "passOp" => pass = stencil_op,
    "depthFailOp" => depth_fail = stencil_op,
    "compareOp" => compare = compare,
    "compareMask" => compare_mask = integer,
    "writeMask" => write_mask = integer,
    "reference" => reference = integer,
};

impl State {
    /// `others` are the commands that a misspelt `name` may also have meant.
    pub fn set(&mut self, name: &str, tokens: &mut Tokens, others: &[&str]) -> Result<(), Problem> {
        if let Some((_, set)) = SETTERS.iter().find(|(known, _)| *known == name) {
            return set(self, tokens);
        }
        let mut known: Vec<_> =
            others.iter().chain(SETTERS.iter().map(|(name, _)| name)).map(|it| it.to_string()).collect();
        for (face, stencil) in ["front", "back"].into_iter().zip(&mut self.stencil.value) {
            for (field, set) in STENCIL_SETTERS {
                let command = format!("{face}.{field}");
                if command == name {
                    return set(stencil, tokens);
                }
                known.push(command);
            }
        }
        Err(tokens.unknown("command", known.iter().map(String::as_str)))
    }

    pub fn applied_to(&self, pipeline: Pipeline) -> Pipeline {
        let state = DrawState {
            depth_bias: self.depth_bias.get(),
            depth_bounds: self.depth_bounds.get(),
            stencil: self.stencil.get(),
            blend: self.blend.get(),
            logic_op: self.logic_op.get(),
            ..self.plain.clone()
        };
        // Vulkan writes no depth without the test.
        let depth_write = self.depth_write && self.depth_test.is_on;
        Pipeline {
            state,
            depth_write,
            depth_compare: self.depth_test.get().flatten().unwrap_or(Compare::Always),
            ..pipeline
        }
    }
}

fn switch(tokens: &mut Tokens) -> Result<bool, Problem> {
    const WHAT: &str = "`true` or `false`";
    tokens.word(WHAT)?.to_ascii_lowercase().parse().map_err(|_| tokens.expected(WHAT))
}

fn number(tokens: &mut Tokens) -> Result<f32, Problem> {
    tokens.finite("a number")
}

fn integer(tokens: &mut Tokens) -> Result<u32, Problem> {
    tokens.int("an integer")
}

/// The value whose name in Vulkan, after `prefix`, comes next. Vulkan writes `COLORDODGE` beside `SRC_OVER`.
fn named<T: Copy + Debug>(tokens: &mut Tokens, prefix: &str, all: &[T]) -> Result<T, Problem> {
    let word = tokens.word(&format!("a name that starts with `{prefix}`"))?;
    let given = word.strip_prefix(prefix).map(|name| name.trim_end_matches("_EXT").replace('_', ""));
    let found = all.iter().find(|value| Some(format!("{value:?}").to_ascii_uppercase()) == given);
    found.copied().ok_or_else(|| {
        let known: Vec<_> =
            all.iter().map(|it| format!("{prefix}{}", format!("{it:?}").to_shouty_snake_case())).collect();
        tokens.unknown("value", known.iter().map(String::as_str))
    })
}

/// By Vulkan's name after `prefix`, or by OpenGL's.
pub fn topology(tokens: &mut Tokens, prefix: &str) -> Result<Topology, Problem> {
    const OPENGL: [(&str, Topology); 10] = [
        ("GL_POINTS", Topology::PointList),
        ("GL_LINES", Topology::LineList),
        ("GL_LINE_STRIP", Topology::LineStrip),
        ("GL_TRIANGLES", Topology::TriangleList),
        ("GL_TRIANGLE_STRIP", Topology::TriangleStrip),
        ("GL_TRIANGLE_FAN", Topology::TriangleFan),
        ("GL_LINES_ADJACENCY", Topology::LineListWithAdjacency),
        ("GL_LINE_STRIP_ADJACENCY", Topology::LineStripWithAdjacency),
        ("GL_TRIANGLES_ADJACENCY", Topology::TriangleListWithAdjacency),
        ("GL_TRIANGLE_STRIP_ADJACENCY", Topology::TriangleStripWithAdjacency),
    ];
    if tokens.take("GL_PATCHES") || tokens.take(&format!("{prefix}PATCH_LIST")) {
        return Err(tokens.unsupported("tessellation"));
    }
    match OPENGL.iter().find(|(name, _)| tokens.take(name)) {
        Some(&(_, topology)) => Ok(topology),
        None => named(tokens, prefix, Topology::ALL),
    }
}

fn blend_factor(tokens: &mut Tokens) -> Result<BlendFactor, Problem> {
    named(tokens, "VK_BLEND_FACTOR_", BlendFactor::ALL)
}

fn blend_op(tokens: &mut Tokens) -> Result<BlendOp, Problem> {
    named(tokens, "VK_BLEND_OP_", BlendOp::ALL)
}

fn stencil_op(tokens: &mut Tokens) -> Result<StencilOp, Problem> {
    named(tokens, "VK_STENCIL_OP_", StencilOp::ALL)
}

fn compare(tokens: &mut Tokens) -> Result<Compare, Problem> {
    let names = Compare::NAMES.map(|(name, compare)| (format!("VK_COMPARE_OP_{}", name.to_uppercase()), compare));
    tokens.choice("comparison", &names.each_ref().map(|(name, compare)| (name.as_str(), *compare)))
}

/// The rest of the line: names, with `|` between them or not.
fn flags(tokens: &mut Tokens, what: &str, names: &[(&str, u8)]) -> Result<u8, Problem> {
    let mut bits = tokens.choice(what, names)?;
    while !tokens.at_line_end() {
        tokens.take("|");
        bits |= tokens.choice(what, names)?;
    }
    Ok(bits)
}

fn cull(tokens: &mut Tokens) -> Result<Cull, Problem> {
    const NAMES: [(&str, u8); 4] = [
        ("VK_CULL_MODE_NONE", 0),
        ("VK_CULL_MODE_FRONT_BIT", 1),
        ("VK_CULL_MODE_BACK_BIT", 2),
        ("VK_CULL_MODE_FRONT_AND_BACK", 3),
    ];
    flags(tokens, "cull mode", &NAMES).map(|bits| Cull::ALL[usize::from(bits)])
}

fn write_mask(tokens: &mut Tokens) -> Result<u8, Problem> {
    const NAMES: [(&str, u8); 4] = [
        ("VK_COLOR_COMPONENT_R_BIT", 1),
        ("VK_COLOR_COMPONENT_G_BIT", 2),
        ("VK_COLOR_COMPONENT_B_BIT", 4),
        ("VK_COLOR_COMPONENT_A_BIT", 8),
    ];
    flags(tokens, "channel", &NAMES)
}
