//! Sampling of each kind of image, through each kind of sampler.

use fastrand::Rng;
use vkassay::plan::{
    Address, Buffer, Compare, Descriptor, Dimension, Filter, Format, Image, Number, Plan, Sampler, Scalar, ScalarKind,
    Stage,
};
use vkassay::shader::Language;
use vkassay::vulkan::Engine;

use super::compare::{Results, Tally, assert_agreement, dispatch};
use super::on_each_driver;

const ROWS: usize = 256;

/// GLSL's name, the size, and calls without their first argument. `p` is a position, `layer` and `lod`
/// reach past both ends, `dx` and `dy` are gradients, and `depth` is a reference.
type Kind = (Dimension, &'static str, [u32; 3], &'static str);

const COLOUR: [Kind; 7] = [
    (Dimension::D1, "1D", [12, 1, 1], "Lod(p.x, lod); Grad(p.x, dx.x, dy.x); LodOffset(p.x, lod, -3)"),
    (Dimension::D1Array, "1DArray", [8, 1, 3], "Lod(vec2(p.x, layer), lod)"),
    (
        Dimension::D2,
        "2D",
        [8, 6, 1],
        "Lod(p.xy, lod); Grad(p.xy, dx.xy, dy.xy); LodOffset(p.xy, lod, ivec2(2, -1)); \
         ProjLod(vec3(p.xy, depth + 1), lod); Gather(p.xy, 1); GatherOffset(p.xy, ivec2(-2, 1), 0)",
    ),
    (Dimension::D2Array, "2DArray", [4, 8, 3], "Lod(vec3(p.xy, layer), lod); Gather(vec3(p.xy, layer), 2)"),
    (Dimension::D3, "3D", [4, 8, 5], "Lod(p, lod); Grad(p, dx, dy); LodOffset(p, lod, ivec3(1, 0, -1))"),
    (Dimension::Cube, "Cube", [4, 4, 6], "Lod(p - 0.5, lod); Grad(p - 0.5, dx, dy); Gather(p - 0.5, 0)"),
    (Dimension::CubeArray, "CubeArray", [4, 4, 12], "Lod(vec4(p - 0.5, layer), lod)"),
];

const DEPTH: [Kind; 2] = [
    (Dimension::D2, "2DShadow", [8, 6, 1], "Lod(vec3(p.xy, depth), lod).xxxx; Gather(p.xy, depth)"),
    (Dimension::Cube, "CubeShadow", [4, 4, 6], "Gather(p - 0.5, depth)"),
];

/// `docs/findings.md` describes them.
const SWIFTSHADER_BUGS: &[(&str, &str)] = &[
    ("5.0.0", "1D LodOffset(p.x, lod, -3) Linear"),
    ("5.0.0", "2D LodOffset(p.xy, lod, ivec2(2, -1)) Linear"),
    ("5.0.0", "3D LodOffset(p, lod, ivec3(1, 0, -1)) Linear"),
    ("5.0.0", "Cube"),
];

fn image(rng: &mut Rng, &(dimension, _, size, _): &Kind, format: Format) -> Image {
    let mut image = Image { name: "image".into(), format, dimension, size, samples: 1, levels: Vec::new() };
    for level in 0..3 {
        let mut bytes = vec![0; image.level_bytes(level)];
        for texel in bytes.chunks_mut(format.texel_bytes()) {
            for channel in format.leaves() {
                let value = match channel.scalar.kind {
                    ScalarKind::Uint => Number::Int(rng.i128(0..256)),
                    ScalarKind::Sint => Number::Int(rng.i128(-128..128)),
                    ScalarKind::Snorm => Number::Float(rng.f64() * 2.0 - 1.0),
                    _ => Number::Float(rng.f64()),
                };
                channel.write(texel, value);
            }
        }
        image.levels.push(bytes);
    }
    image
}

/// Twelve floats. Half of the rows lie on a grid, so on the centres and edges of texels and on whole levels.
fn request(rng: &mut Rng, row: usize) -> Vec<f32> {
    let steep = 2f32.powi(rng.i32(-7..2));
    let ranges = [
        [(-1.25, 2.25); 3].as_slice(),
        &[(-1.0, 3.5)],
        &[(-steep, steep); 3],
        &[(-1.0, 3.0)],
        &[(-steep, steep); 3],
        &[(-0.2, 1.2)],
    ];
    let values = ranges.concat().into_iter().map(|(low, high)| low + rng.f32() * (high - low));
    values.map(|value| if row.is_multiple_of(2) { (value * 16.0).round() / 16.0 } else { value }).collect()
}

fn plan(kind: &Kind, format: Format, sampler: Sampler) -> (Plan, Vec<Vec<f32>>) {
    let mut rng = Rng::with_seed(format.vulkan() as u64);
    let requests: Vec<_> = (0..ROWS).map(|row| request(&mut rng, row)).collect();
    let (_, name, _, calls) = kind;
    let prefix = match format.shader_kind() {
        ScalarKind::Uint => "u",
        ScalarKind::Sint => "i",
        _ => "",
    };
    let stores = calls.split("; ").enumerate().map(|(column, call)| {
        format!("results[{column} * {ROWS} + row] = vec4(texture{});", call.replacen('(', "(image, ", 1))
    });
    let source = format!(
        "#version 450
        layout(local_size_x = 64) in;
        struct Request {{ vec3 p; float layer; vec3 dx; float lod; vec3 dy; float depth; }};
        layout(binding = 0) buffer In {{ Request requests[]; }};
        layout(binding = 1) buffer Out {{ vec4 results[]; }};
        layout(binding = 2) uniform {prefix}sampler{name} image;
        void main() {{
            uint row = gl_GlobalInvocationID.x;
            Request r = requests[row];
            vec3 p = r.p, dx = r.dx, dy = r.dy;
            float layer = r.layer, lod = r.lod, depth = r.depth;
            {}
        }}",
        stores.collect::<String>()
    );
    let buffers =
        [bytemuck::cast_slice(&requests.concat()).to_vec(), vec![0xa5; calls.split("; ").count() * ROWS * 16]];
    let mut plan = Plan {
        buffers: buffers.map(|bytes| Buffer { name: "values".into(), bytes }).into(),
        images: vec![image(&mut rng, kind, format)],
        samplers: vec![sampler],
        ..Plan::default()
    };
    let image = Descriptor::CombinedImageSampler { image: 0, sampler: 0 };
    let descriptors = [Descriptor::StorageBuffer(0), Descriptor::StorageBuffer(1), image];
    dispatch(&mut plan, Language::Glsl(Stage::Compute), &source, &descriptors, ROWS);
    (plan, requests)
}

fn tally(results: &Results, requests: &[Vec<f32>], column: usize) -> Tally {
    let mut tally = Tally::default();
    for index in 0..ROWS * 4 {
        let describe = || format!("component {} of {:?}", index % 4, requests[index / 4]);
        results.compare(&mut tally, 0, Scalar::F32, column * ROWS * 4 + index, describe);
    }
    tally
}

fn tallies(engine: &mut Engine, kind: &Kind, format: Format, sampler: Sampler) -> Vec<(String, Tally)> {
    let (plan, requests) = plan(kind, format, sampler);
    let results = Results::of(engine, &plan);
    let name = |call| {
        format!("{} {call} {:?} {:?} {:?} {format}", kind.1, sampler.mag_filter, sampler.address[0], sampler.compare)
    };
    kind.3.split("; ").enumerate().map(|(column, call)| (name(call), tally(&results, &requests, column))).collect()
}

#[test]
fn samples_agree_within_what_a_device_may_round() {
    let mut filterable = [
        Format::Rgba32float,
        Format::Rgba8unorm,
        Format::Rgba16float,
        Format::Rgba8snorm,
        Format::Bgra8unorm,
        Format::Rg11b10ufloat,
        Format::Rgb10a2unorm,
    ]
    .iter()
    .cycle();
    let mut any =
        [Format::Rgba8sint, Format::Rg16unorm, Format::Rgba16uint, Format::Rgba8unorm, Format::R32float].iter().cycle();
    let mut addresses = [Address::Clamp, Address::Repeat, Address::Mirror].into_iter().cycle();
    let mut runs = Vec::new();
    for kind in &COLOUR {
        for address in addresses.by_ref().take(if kind.1.contains(['A', 'C']) { 1 } else { 3 }) {
            runs.push((kind, *any.next().unwrap(), Sampler::new(Filter::Nearest, address, None)));
            runs.push((kind, *filterable.next().unwrap(), Sampler::new(Filter::Linear, address, None)));
        }
    }
    for kind in &DEPTH {
        for (format, filter, compare) in [
            (Format::Depth32float, Filter::Nearest, Compare::Less),
            (Format::Depth16unorm, Filter::Nearest, Compare::GreaterEqual),
            (Format::Depth32float, Filter::Linear, Compare::Greater),
        ] {
            runs.push((kind, format, Sampler::new(filter, Address::Repeat, Some(compare))));
        }
    }
    on_each_driver(|engine| {
        let filters_depth = !engine.info().driver_version.starts_with("Mesa 22.");
        let runs = runs.iter().filter(|run| filters_depth || !run.1.is_depth() || !run.2.is_linear());
        let all: Vec<_> = runs.flat_map(|&(kind, format, sampler)| tallies(engine, kind, format, sampler)).collect();
        assert_agreement(engine, &all, SWIFTSHADER_BUGS);
    });
}

#[test]
fn a_device_that_uses_another_sampler_is_found_out() {
    on_each_driver(|engine| {
        let meant = Sampler::new(Filter::Linear, Address::Repeat, None);
        let (mut plan, requests) = plan(&(Dimension::D2, "2D", [8, 6, 1], "Lod(p.xy, lod)"), Format::Rgba8unorm, meant);
        let mut results = Results::of(engine, &plan);
        for ran in
            [Sampler::new(Filter::Nearest, Address::Repeat, None), Sampler { address: [Address::Mirror; 3], ..meant }]
        {
            plan.samplers[0] = ran;
            results.device = engine.execute(&plan, &mut drop).unwrap().snapshots;
            assert!(tally(&results, &requests, 0).differences.len() > 100, "{ran:?}");
        }
    });
}
