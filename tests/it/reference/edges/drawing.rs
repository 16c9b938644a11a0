//! Draws random geometry under random fixed-function state.

use fastrand::Rng;
use vkassay::plan::*;
use vkassay::reference::{self, Execution, World};
use vkassay::shader::{Entry, Language, Lowering, Request, Shader};

const SIZE: u32 = 16;
const VERTICES: usize = 12;
const COLORS: [&str; 8] = [
    "B8G8R8A8_UNORM",
    "R8G8B8A8_SRGB",
    "R5G6B5_UNORM_PACK16",
    "A2B10G10R10_UNORM_PACK32",
    "R16G16B16A16_SFLOAT",
    "R32G32B32A32_SFLOAT",
    "R8G8_UNORM",
    "R8G8B8A8_UNORM",
];
const DEPTHS: [Format; 3] = [Format::Depth16unorm, Format::D24_UNORM_S8_UINT, Format::D32_SFLOAT_S8_UINT];

const VERTEX: &str = "#version 450
    layout(location = 0) in vec4 position; layout(location = 1) in vec4 color; layout(location = 2) in vec2 shift;
    layout(location = 0) out vec2 smoothly; layout(location = 1) flat out vec2 flatly;
    out gl_PerVertex { vec4 gl_Position; float gl_PointSize; float gl_ClipDistance[1]; };
    void main() {
        gl_Position = position + vec4(shift / 256, 0, 0);
        gl_PointSize = 1 + gl_VertexIndex % 3;
        gl_ClipDistance[0] = color.r - 0.125;
        smoothly = color.rg;
        flatly = color.ba;
    }";
const FRAGMENT: &str = "#version 450
    layout(location = 0) in vec2 smoothly; layout(location = 1) flat in vec2 flatly;
    layout(location = 0) out vec4 color;
    void main() { color = vec4(smoothly, gl_FrontFacing ? flatly : flatly.yx); }";

fn program(stage: Stage, source: &str, needs: &mut Needs) -> Program {
    let entry = Entry::Named("main".into(), stage);
    let request = Request { entry, constants: &[], lowering: &Lowering::default(), watch: &[], groups: [1; 3] };
    let compiled = Shader::parse(Language::Glsl(stage), source.as_bytes()).unwrap().compile(&request).unwrap();
    needs.extend(&compiled.needs);
    compiled.program
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn sometimes<T>(rng: &mut Rng, one_in: u32, make: impl FnOnce(&mut Rng) -> T) -> Option<T> {
    (rng.u32(..one_in) == 0).then(|| make(rng))
}

fn compare(rng: &mut Rng) -> Compare {
    use Compare::*;
    pick(rng, &[Never, Less, Equal, LessEqual, Greater, NotEqual, GreaterEqual, Always, Always, Less])
}

fn state(rng: &mut Rng, has_stencil: bool) -> DrawState {
    let attribute = |location, format, stride, per_instance| {
        let format = Format::from_vulkan_name(format).unwrap();
        Attribute { location, buffer: location as usize, format, offset: 0, stride, per_instance }
    };
    let equation = |rng: &mut Rng| Equation {
        source: pick(rng, &BlendFactor::ALL[..15]),
        destination: pick(rng, &BlendFactor::ALL[..14]),
        op: pick(rng, &BlendOp::ALL[..5]),
    };
    let stencil = |rng: &mut Rng| {
        let ([fail, pass, depth_fail], compare) = ([(); 3].map(|()| pick(rng, StencilOp::ALL)), compare(rng));
        let [compare_mask, write_mask] = [(); 2].map(|()| pick(rng, &[0xff, 0x0f, 0xfe]));
        Stencil { fail, pass, depth_fail, compare, compare_mask, write_mask, reference: rng.u32(..4) }
    };
    let topology = if rng.bool() { pick(rng, Topology::ALL) } else { pick(rng, &Topology::ALL[3..6]) };
    let viewports = [([2.0, 3.0], [12.0, 8.0], [0.25, 0.75]), ([0.0, 16.0], [16.0, -16.0], [1.0, 0.0])];
    let viewports = viewports.map(|(origin, size, depths)| Viewport { origin, size, depths });
    DrawState {
        attributes: vec![
            attribute(0, "R32G32B32A32_SFLOAT", 16, false),
            attribute(1, pick(rng, &["B8G8R8A8_UNORM", "A2B10G10R10_UNORM_PACK32", "R16G16_UNORM"]), 4, false),
            attribute(2, "R8G8_SSCALED", 2, true),
        ],
        topology,
        primitive_restart: !topology.is_list() && rng.bool(),
        viewport: sometimes(rng, 3, |rng| pick(rng, &viewports)),
        cull: sometimes(rng, 3, |rng| pick(rng, Cull::ALL)).unwrap_or_default(),
        front_face: pick(rng, FrontFace::ALL),
        depth_clamp: rng.bool(),
        stencil: (has_stencil && rng.bool()).then(|| [stencil(rng), stencil(rng)]),
        blend: sometimes(rng, 2, |rng| Blend {
            color: equation(rng),
            alpha: equation(rng),
            constants: [0.25, 0.5, 0.75, 1.0],
        }),
        logic_op: sometimes(rng, 8, |rng| pick(rng, LogicOp::ALL)),
        write_mask: sometimes(rng, 4, |rng| rng.u8(..16)).unwrap_or(15),
        ..DrawState::default()
    }
}

/// Returns the format of each snapshot too.
fn random_plan(rng: &mut Rng, [vertex, fragment]: [Program; 2], needs: Needs) -> (Plan, Vec<Format>) {
    let (color, depth) = (Format::from_vulkan_name(pick(rng, &COLORS)).unwrap(), pick(rng, &DEPTHS));
    let (mut state, samples) = (state(rng, depth.has_stencil()), pick(rng, &[1, 1, 1, 4]));
    // Devices disagree with Vulkan, and each other, on the formats that logic operations leave alone.
    state.logic_op = state.logic_op.filter(|_| !color.is_srgb() && color.leaves()[0].scalar.kind == ScalarKind::Unorm);
    let is_filled = !format!("{:?}", state.topology).starts_with("Line");
    let mut position = || {
        let w = if is_filled && rng.u32(..24) == 0 { -1.0 } else { pick(rng, &[1.0, 1.0, 2.0, 0.75]) };
        [rng.f32() * 2.4 - 1.2, rng.f32() * 2.4 - 1.2, rng.f32() * 1.2 - 0.1, 1.0].map(|it| it * w)
    };
    let positions = (0..VERTICES).flat_map(|_| position()).flat_map(f32::to_le_bytes).collect();
    let restart = if state.primitive_restart { u16::MAX } else { 0 };
    let indices = (0..VERTICES)
        .flat_map(|_| if rng.u32(..6) == 0 { restart } else { rng.u16(..VERTICES as u16) }.to_le_bytes())
        .collect();
    let mut noise = |len| (0..len).map(|_| rng.u8(..)).collect();
    let buffers =
        [positions, noise(4 * VERTICES), noise(8), indices].map(|bytes| Buffer { name: "input".into(), bytes });
    let image = |format, samples| Image {
        name: "target".into(),
        format,
        dimension: Dimension::D2,
        size: [SIZE, SIZE, 1],
        samples,
        levels: Vec::new(),
    };
    let resolve = (samples > 1).then_some(2);
    let graphics = Graphics {
        vertex,
        fragment,
        size: [SIZE; 2],
        samples,
        colors: vec![Some(ColorTarget { resolve, ..ColorTarget::new(0, 4) })],
        depth: Some(DepthTest { image: 1, compare: compare(rng), write: rng.bool() }),
        state,
    };
    let indices = rng.bool().then_some(Indices { buffer: 3, bytes: 2 });
    let draw = Draw {
        first: rng.u32(..3),
        count: rng.u32(6..=10),
        first_instance: rng.u32(..2),
        instances: rng.u32(1..=2),
        indices,
    };
    let mut plan = Plan {
        buffers: buffers.into(),
        images: vec![image(color, samples), image(depth, samples), image(color, 1)],
        pipelines: vec![Pipeline { work: Work::Graphics(graphics), bindings: Vec::new(), push_constants: Vec::new() }],
        steps: vec![
            Step::Clear { image: 0, level: 0, value: [0.2, 0.4, 0.6, 1.0].map(Number::Float) },
            Step::Clear {
                image: 1,
                level: 0,
                value: [Number::Float(0.6), Number::Int(2), Number::Int(0), Number::Int(0)],
            },
            Step::Draw { pipeline: 0, draw },
        ],
        needs,
        ..Plan::default()
    };
    let mut formats = vec![color];
    plan.snapshot(Source::Image(resolve.unwrap_or(0)));
    for &aspect in depth.aspects().iter().filter(|_| samples == 1) {
        plan.snapshot(Source::Plane(Plane { image: 1, level: 0, aspect }));
        formats.push(depth.plane(aspect));
    }
    (plan, formats)
}

/// The reference's value and its error, unless it is tainted.
fn known(execution: &Execution, snapshot: usize, leaf: Leaf) -> Option<(f64, f64)> {
    let errors = &execution.errors[snapshot];
    let errors = errors[errors.partition_point(|it| it.0 < leaf.offset)..].iter().take_while(|it| it.0 < leaf.end());
    let is_tainted =
        execution.taints[snapshot].iter().any(|(bytes, _)| bytes.start < leaf.end() && leaf.offset < bytes.end);
    (!is_tainted).then(|| {
        (
            leaf.read(&execution.readback.snapshots[snapshot]).as_f64(),
            errors.fold(0.0, |most, it| f64::from(it.1).max(most)),
        )
    })
}

#[test]
fn draws_agree_under_any_fixed_function_state() {
    super::on_each_lavapipe(|engine| {
        let mut needs = Needs::default();
        let programs = [program(Stage::Vertex, VERTEX, &mut needs), program(Stage::Fragment, FRAGMENT, &mut needs)];
        let (mut drawn, mut open, mut complaints) = (0, 0, Vec::new());
        for seed in 0..32 {
            let (plan, formats) = random_plan(&mut Rng::with_seed(seed), programs.clone(), needs.clone());
            let device = engine.execute(&plan, &mut drop).unwrap().snapshots;
            let reference = reference::run(&plan, &World::nth(0, &plan)).unwrap();
            assert!(reference.findings.iter().all(|finding| !finding.steers), "seed {seed}: {:?}", reference.findings);
            let mut differences = Vec::new();
            for (snapshot, format) in formats.iter().enumerate() {
                for (texel, channel) in
                    (0..SIZE * SIZE).flat_map(|texel| format.leaves().iter().map(move |it| (texel, it)))
                {
                    let leaf = Leaf { offset: channel.offset + texel as usize * format.texel_bytes(), ..*channel };
                    let got = leaf.read(&device[snapshot]).as_f64();
                    match known(&reference, snapshot, leaf) {
                        Some((want, error)) if (got - want).abs() > error => {
                            differences.push(format!(
                                "{format:?} ({}, {}) byte {}: {got}, not {want} ± {error}",
                                texel % SIZE,
                                texel / SIZE,
                                channel.offset
                            ));
                        }
                        Some((_, error)) if error < 0.1 => {
                            drawn += usize::from(got != channel.read(&device[snapshot]).as_f64())
                        }
                        _ => open += 1,
                    }
                }
            }
            if let (Some(first), Work::Graphics(graphics)) = (differences.first(), &plan.pipelines[0].work) {
                let DrawState { topology, blend, logic_op, viewport, .. } = graphics.state;
                complaints.push(format!("seed {seed}, {topology:?}, {} samples, {blend:?}, {logic_op:?}, {viewport:?}: {} differ, such as {first}", graphics.samples, differences.len()));
            }
        }
        println!("{drawn} values that differ from the corner's agree, and {open} are left open");
        assert!(complaints.is_empty(), "{}", complaints.join("\n"));
        assert!(drawn > open);
    });
}
