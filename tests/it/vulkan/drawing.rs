//! Each piece of draw state changes the picture as Vulkan says.

use super::*;

/// A strip over the left pixel of a 2×1 target, whose triangles are front-facing, then one over the right.
const CORNERS: [[f32; 2]; 8] =
    [[-1.0, -1.0], [-1.0, 1.0], [0.0, -1.0], [0.0, 1.0], [0.0, -1.0], [0.0, 1.0], [1.0, -1.0], [1.0, 1.0]];

/// Clears red to 8, depth to 1 and stencil to 5, then draws the left strip at depth 0.5 in red 51.
pub fn scene() -> Plan {
    let vertex =
        "layout(location = 0) in vec2 at; layout(location = 3) in float red; layout(location = 0) flat out float shade;
        void main() { gl_Position = vec4(at, 0.5, 1); shade = red; }";
    let fragment = "layout(location = 0) flat in float shade; layout(location = 0) out vec4 color;
        void main() { color = vec4(shade, 0, 0, 1); }";
    let at = Attribute { location: 0, buffer: 0, format: Format::Rg32float, offset: 0, stride: 8, per_instance: false };
    let red = Attribute { location: 3, buffer: 1, format: Format::R8unorm, offset: 1, stride: 2, per_instance: true };
    let graphics = Graphics {
        vertex: program(Stage::Vertex, vertex),
        fragment: program(Stage::Fragment, fragment),
        size: [2, 1],
        samples: 1,
        colors: vec![Some(ColorTarget::new(0, 4))],
        depth: Some(DepthTest { image: 1, compare: Compare::LessEqual, write: true }),
        state: DrawState { attributes: vec![at, red], topology: Topology::TriangleStrip, ..DrawState::default() },
    };
    Plan {
        buffers: vec![buffer(&CORNERS), buffer(&[0_u8, 51, 0, 102]), buffer(&[9_u8, 4, 5, 6, 7, 255, 0, 1])],
        images: vec![image("R8_UNORM", [2, 1], Vec::new()), image("D32_SFLOAT_S8_UINT", [2, 1], Vec::new())],
        pipelines: vec![Pipeline { work: Work::Graphics(graphics), bindings: Vec::new(), push_constants: Vec::new() }],
        steps: vec![
            clear(0, [8.0 / 255.0; 4]),
            clear(1, [1.0, 5.0, 0.0, 0.0]),
            Step::Draw { pipeline: 0, draw: Draw::vertices(4) },
            Step::Snapshot(Source::Image(0)),
            Step::Snapshot(Source::Image(1)),
        ],
        ..Plan::default()
    }
}

pub fn graphics(plan: &mut Plan) -> &mut Graphics {
    let Work::Graphics(graphics) = &mut plan.pipelines[0].work else { panic!("the scene draws") };
    graphics
}

pub fn draw(plan: &mut Plan) -> &mut Draw {
    let Step::Draw { draw, .. } = &mut plan.steps[2] else { panic!("the scene draws") };
    draw
}

fn changed(engine: &mut Engine, change: impl Fn(&mut DrawState)) -> Vec<Vec<u8>> {
    let mut plan = scene();
    change(&mut graphics(&mut plan).state);
    run(engine, &plan)
}

#[test]
fn state_decides_which_pixels_get_which_colour() {
    on_each_driver(|engine| {
        let mut reds = |change: &dyn Fn(&mut DrawState)| changed(engine, change).remove(0);
        assert_eq!(reds(&|it| it.cull = Cull::Back), [51, 8]);
        assert_eq!(reds(&|it| it.cull = Cull::Front), [8, 8]);
        assert_eq!(reds(&|it| (it.cull, it.front_face) = (Cull::Back, FrontFace::Clockwise)), [8, 8]);
        assert_eq!(reds(&|it| it.rasterizer_discard = true), [8, 8]);
        assert_eq!(reds(&|it| it.write_mask = 0b1110), [8, 8]);
        assert_eq!(
            reds(&|it| it.viewport = Some(Viewport { origin: [1.0, 0.0], ..Viewport::covering([2, 1]) })),
            [8, 51]
        );
        let color = Equation { source: BlendFactor::One, destination: BlendFactor::SrcAlpha, op: BlendOp::Subtract };
        assert_eq!(reds(&|it| it.blend = Some(Blend { color, ..Blend::default() })), [43, 8]);
        // SwiftShader lacks logicOp.
        if engine.info().driver_name == "llvmpipe" {
            assert_eq!(changed(engine, |it| it.logic_op = Some(LogicOp::Nor))[0], [!(51 | 8), 8]);
        }
    });
}

#[test]
fn state_decides_what_depth_and_stencil_become() {
    on_each_driver(|engine| {
        let mut planes = |change: &dyn Fn(&mut DrawState)| changed(engine, change).remove(1);
        let left = |depth: f32, stencil| [bytes(&[depth, 1.0]), vec![stencil, 5]].concat();
        let viewport = Viewport { depths: [0.0, 0.5], ..Viewport::covering([2, 1]) };
        assert_eq!(planes(&|it| (it.viewport, it.depth_clamp) = (Some(viewport), true)), left(0.25, 5));
        let bias = DepthBias { constant: 1e9, clamp: 0.125, slope: 0.0 };
        assert_eq!(planes(&|it| it.depth_bias = Some(bias)), left(0.625, 5));
        let front = Stencil {
            pass: StencilOp::Replace,
            fail: StencilOp::Invert,
            reference: 0x36,
            write_mask: 0x0f,
            ..Stencil::default()
        };
        assert_eq!(planes(&|it| it.stencil = Some([front, Stencil::default()])), left(0.5, 6));
        let failing = Stencil { compare: Compare::Less, ..front };
        assert_eq!(planes(&|it| it.stencil = Some([failing, Stencil::default()])), left(1.0, 0x0a));
    });
}

#[test]
fn a_draw_takes_its_own_indices_and_instances() {
    let mut plan = scene();
    graphics(&mut plan).state.primitive_restart = true;
    *draw(&mut plan) =
        Draw { first: 1, count: 7, first_instance: 1, instances: 1, indices: Some(Indices { buffer: 2, bytes: 1 }) };
    let mut rewritten = plan.clone();
    rewritten.steps.insert(0, Step::Write { buffer: 2, offset: 1, bytes: vec![0, 1, 2, 3] });
    on_each_driver(|engine| {
        assert_eq!(run(engine, &plan)[0], [8, 102]);
        assert_eq!(run(engine, &rewritten)[0], [102, 8]);
    });
}

#[test]
fn a_draw_reaches_a_mip_level_or_a_resolve_target() {
    let mut mipped = scene();
    mipped.images[0] = image("R8_UNORM", [4, 2], vec![Vec::new(), vec![3, 4]]);
    graphics(&mut mipped).colors[0] = Some(ColorTarget { level: 1, ..ColorTarget::new(0, 4) });
    mipped.steps[4] = Step::Snapshot(Source::Plane(Plane { image: 0, level: 1, aspect: Aspect::Color }));

    let mut resolved = scene();
    resolved.images.push(resolved.images[0].clone());
    (resolved.images[0].samples, resolved.images[1].samples, graphics(&mut resolved).samples) = (4, 4, 4);
    graphics(&mut resolved).colors[0] = Some(ColorTarget { resolve: Some(2), ..ColorTarget::new(0, 4) });
    resolved.steps.splice(3.., [Step::Snapshot(Source::Image(2))]);
    on_each_driver(|engine| {
        assert_eq!(run(engine, &mipped), [vec![8; 8], vec![51, 4]]);
        assert_eq!(run(engine, &resolved), [[51, 8]]);
    });
}
