//! Formats, descriptors and the steps that move bytes.

use super::*;

#[test]
fn every_format_has_the_number_that_vulkan_gives_its_name() {
    assert_eq!(Format::every().count(), 129);
    for format in Format::every() {
        assert_eq!(format!("{:?}", ash::vk::Format::from_raw(format.vulkan())), format.vulkan_name());
        assert_eq!(Format::from_name(format.vulkan_name()), None);
    }
}

#[test]
fn a_packed_format_names_its_high_bits_first_and_any_other_its_low_bytes() {
    let starts = |name| {
        let channels = Format::from_vulkan_name(name).unwrap().leaves();
        channels.iter().map(|it| it.offset * 8 + usize::from(it.shift)).collect::<Vec<_>>()
    };
    assert_eq!(starts("A1R5G5B5_UNORM_PACK16"), [10, 5, 0, 15]);
    assert_eq!(starts("A8B8G8R8_SRGB_PACK32"), [0, 8, 16, 24]);
    assert_eq!(starts("B8G8R8_SINT"), [16, 8, 0]);
    assert_eq!(starts("X8_D24_UNORM_PACK32"), [0]);
}

#[test]
fn the_plans_enums_come_in_the_order_of_vulkans() {
    macro_rules! same {
        ($($ours:ident $theirs:ident),*) => {$(
            for &value in $ours::ALL {
                assert_eq!($ours::from_name(&format!("{:?}", ash::vk::$theirs::from_raw(value as i32))), Some(value));
            }
        )*};
    }
    same!(Topology PrimitiveTopology, PolygonMode PolygonMode, FrontFace FrontFace, StencilOp StencilOp,
        LogicOp LogicOp, BlendFactor BlendFactor, Border BorderColor, Filter Filter);
    for (raw, &op) in (0..5).chain(ash::vk::BlendOp::ZERO_EXT.as_raw()..).zip(BlendOp::ALL) {
        let name = format!("{:?}", ash::vk::BlendOp::from_raw(raw));
        assert_eq!(BlendOp::from_name(name.trim_end_matches("_EXT")), Some(op));
    }
}

#[test]
fn writes_pushes_and_snapshots_take_effect_in_order_in_each_repeat() {
    let source = "layout(binding = 0) buffer B { uint total, step; }; layout(push_constant) uniform P { uint a, b; };
        void main() { total = total * a + b + step; step = 1000; }";
    let mut pipeline = compute(source, vec![Binding::new(0, 0, vec![Descriptor::StorageBuffer(0)])]);
    pipeline.push_constants = bytes(&[10_u32, 0]);
    let write = |step: u32| Step::Write { buffer: 0, offset: 4, bytes: bytes(&[step]) };
    let (push, look) = (Step::Push { pipeline: 0, offset: 4, bytes: vec![3] }, Step::Snapshot(Source::Buffer(0)));
    let steps = vec![
        Step::Repeat { times: 0, steps: vec![write(9), look.clone()] },
        Step::Repeat { times: 2, steps: vec![write(1), DISPATCH, push, look.clone()] },
        write(2),
        DISPATCH,
        look,
    ];
    let plan = Plan { buffers: vec![buffer(&[0_u32; 2])], pipelines: vec![pipeline], steps, ..Plan::default() };
    on_each_driver(|engine| assert_eq!(run(engine, &plan), [1_u32, 14, 145].map(|total| bytes(&[total, 1000]))));
}

#[test]
fn a_window_starts_at_both_its_offsets_and_has_its_own_length() {
    let source = "layout(binding = 0) buffer A { uint a[]; }; layout(binding = 1) buffer B { uint b[]; } bs[2];
        void main() { a[0] = a.length(); bs[0].b[0] = bs[0].b.length(); bs[1].b[0] = bs[1].b.length(); }";
    let window = |offset, len, dynamic| Window { offset, len, dynamic_offset: Some(dynamic), base_level: 0 };
    let bound = |binding, windows: Vec<_>| Binding {
        set: 0,
        binding,
        descriptors: vec![Descriptor::StorageBuffer(0); windows.len()],
        windows,
    };
    // Dynamic offsets go by binding number, not by the order of the list.
    let bindings =
        vec![bound(1, vec![window(256, Some(8), 256), window(0, None, 768)]), bound(0, vec![window(256, Some(12), 0)])];
    let steps = vec![DISPATCH, Step::Snapshot(Source::Buffer(0))];
    let plan = Plan {
        buffers: vec![buffer(&[0_u32; 256])],
        pipelines: vec![compute(source, bindings)],
        steps,
        ..Plan::default()
    };
    let mut want = [0_u32; 256];
    (want[64], want[128], want[192]) = (3, 2, 64);
    on_each_driver(|engine| assert_eq!(run(engine, &plan), [bytes(&want)]));
}

#[test]
fn copies_reach_any_level_and_aspect_from_any_offset() {
    let plane = |image, level, aspect| Store::Plane(Plane { image, level, aspect });
    let at = |offset| Store::Buffer { buffer: 0, offset };
    let depths = bytes(&[0.25_f32, 0.5, 0.75]);
    let plan = Plan {
        buffers: vec![buffer(&[1_u8, 2, 3, 4, 5, 6, 7, 8])],
        images: vec![
            image("R16G16_UINT", [2, 1], vec![vec![0; 8], Vec::new()]),
            image("D32_SFLOAT_S8_UINT", [3, 1], vec![[&depths[..], &[20, 21, 22]].concat()]),
        ],
        steps: vec![
            Step::Copy { from: at(1), to: plane(0, 1, Aspect::Color) },
            Step::Copy { from: plane(1, 0, Aspect::Stencil), to: at(5) },
            Step::Copy { from: at(0), to: plane(1, 0, Aspect::Stencil) },
            Step::Copy { from: at(0), to: at(1) },
            Step::Snapshot(Source::Plane(Plane { image: 0, level: 1, aspect: Aspect::Color })),
            Step::Snapshot(Source::Image(1)),
            Step::Snapshot(Source::Buffer(0)),
        ],
        ..Plan::default()
    };
    let want = [vec![2, 3, 4, 5], [&depths[..], &[1, 2, 3]].concat(), vec![1, 1, 2, 3, 4, 5, 20, 21]];
    on_each_driver(|engine| assert_eq!(run(engine, &plan), want));
}

#[test]
fn a_sampler_starts_at_the_base_level_and_addresses_each_axis_its_own_way() {
    let source = "layout(binding = 0) buffer B { uint got[3]; }; layout(binding = 1) uniform usampler2D picture;
        uint at(float u, float v, float lod) { return textureLod(picture, vec2(u, v), lod).r; }
        void main() { got = uint[](at(-0.75, 0.25, 0), at(0.25, 1.5, 0), at(0.25, 0.25, 1)); }";
    let mut picture = Binding::new(0, 1, vec![Descriptor::CombinedImageSampler { image: 0, sampler: 0 }]);
    picture.windows = vec![Window { base_level: 1, ..Window::default() }];
    let address = [Address::MirrorClamp, Address::ClampToBorder, Address::Repeat];
    let plan = Plan {
        buffers: vec![buffer(&[0_u32; 3])],
        images: vec![image("R8_UINT", [4, 4], vec![vec![9; 16], vec![5, 6, 7, 8], vec![4]])],
        samplers: vec![Sampler { address, border: Border::IntOpaqueWhite, lods: [0.0, 0.25], ..Sampler::default() }],
        pipelines: vec![compute(source, vec![Binding::new(0, 0, vec![Descriptor::StorageBuffer(0)]), picture])],
        steps: vec![DISPATCH, Step::Snapshot(Source::Buffer(0))],
        ..Plan::default()
    };
    on_each_driver(|engine| assert_eq!(run(engine, &plan), [bytes(&[6_u32, 1, 5])]));
}
