//! What never reaches a driver, and what a plan gets by asking.

use vkassay::vulkan::Error;

use super::drawing::{draw, graphics, scene};
use super::*;

#[test]
fn invalid_usage_is_attributed_to_its_culprit() {
    let scene = scene();
    assert_eq!(scene.validate(), Ok(()));
    let flawed = |culprit, words: &str, change: &dyn Fn(&mut Plan)| {
        let mut plan = scene.clone();
        change(&mut plan);
        let flaw = plan.validate().expect_err(words);
        assert!(flaw.culprit == culprit && flaw.message.contains(words), "{flaw:?} for {words}");
    };
    let (pipeline, drawn, indices) = (Culprit::Pipeline(0), Culprit::Step(2), Some(Indices { buffer: 2, bytes: 1 }));
    let mut robust = Plan { robust_buffer_access: true, ..scene.clone() };
    draw(&mut robust).first = 5;
    assert_eq!(robust.validate(), Ok(()));
    flawed(drawn, "element 8", &|it| draw(it).first = 5);
    flawed(drawn, "element 2", &|it| draw(it).instances = 3);
    flawed(drawn, "element 9", &|it| draw(it).indices = indices);
    flawed(drawn, "element 255", &|it| *draw(it) = Draw { first: 2, indices, ..Draw::vertices(4) });
    flawed(drawn, "needs 9 indices", &|it| *draw(it) = Draw { indices, ..Draw::vertices(9) });
    flawed(drawn, "compute pipeline", &|it| it.steps[2] = DISPATCH);
    flawed(drawn, "past the end", &|it| it.steps[2] = Step::Write { buffer: 1, offset: 4, bytes: vec![0] });
    flawed(drawn, "push constants", &|it| it.steps[2] = Step::Push { pipeline: 0, offset: 0, bytes: vec![0] });
    let depths = Store::Plane(Plane { image: 1, level: 0, aspect: Aspect::Depth });
    flawed(drawn, "8 bytes", &|it| {
        it.steps[2] = Step::Copy { from: depths, to: Store::Buffer { buffer: 1, offset: 0 } }
    });
    flawed(pipeline, "multiples of 4", &|it| graphics(it).state.attributes[0].offset = 2);
    flawed(pipeline, "3×1", &|it| graphics(it).size = [3, 1]);
    flawed(pipeline, "samples", &|it| it.images[1].samples = 4);
    flawed(pipeline, "not a colour format", &|it| it.images.swap(0, 1));
    flawed(pipeline, "attached twice", &|it| graphics(it).colors.push(Some(ColorTarget::new(0, 4))));
    flawed(pipeline, "both an attachment", &|it| {
        it.pipelines[0].bindings = vec![Binding::new(0, 0, vec![Descriptor::SampledImage(0)])]
    });
    let windows = vec![Window { len: Some(64), dynamic_offset: Some(16), ..Window::default() }];
    let binding = Binding { windows, ..Binding::new(0, 0, vec![Descriptor::UniformBuffer(0)]) };
    flawed(pipeline, "past the 64 bytes", &|it| it.pipelines[0].bindings = vec![binding.clone()]);
    flawed(Culprit::Image(0), "allows 2", &|it| it.images[0].levels = vec![Vec::new(); 3]);
    flawed(Culprit::Sampler(0), "unnormalized", &|it| {
        it.samplers = vec![Sampler { unnormalized: true, ..Sampler::default() }]
    });
}

#[test]
fn the_engine_refuses_a_flaw_and_names_what_the_device_lacks() {
    on_each_driver(|engine| {
        let mut refusal = |change: &dyn Fn(&mut Plan)| {
            let mut plan = scene();
            change(&mut plan);
            engine.execute(&plan, &mut |phase| panic!("reached {phase:?}")).unwrap_err()
        };
        assert!(matches!(refusal(&|it| draw(it).count = 9), Error::Invalid(_)));
        let mut lacks = |words, change: &dyn Fn(&mut Plan)| {
            let error = refusal(change);
            assert!(matches!(error, Error::Lacks(_)) && error.to_string().contains(words), "{error}");
        };
        lacks("VK_EXT_not_written", &|it| it.needs.request("VK_EXT_not_written"));
        lacks("cannot enable", &|it| it.needs.request("RayQueryFeaturesKHR.rayQuery"));
        lacks("maxVertexInputBindingStride", &|it| graphics(it).state.attributes[1].stride = 1 << 20);
        lacks("a viewport", &|it| graphics(it).state.viewport = Some(Viewport::covering([1 << 20, 1])));
        lacks("size 2 in vertex", &|it| graphics(it).vertex.subgroups.size = SubgroupSize::Exactly(2));
        let windows = vec![Window { offset: 1, ..Window::default() }];
        let binding = Binding { windows, ..Binding::new(0, 0, vec![Descriptor::UniformBuffer(0)]) };
        lacks("minUniformBufferOffsetAlignment", &|it| it.pipelines[0].bindings = vec![binding.clone()]);
    });
}

#[test]
fn rare_features_come_on_request_and_stay_out_of_the_devices_description() {
    on_each_driver(|engine| {
        for name in [
            "IndexTypeUint8Features.indexTypeUint8",
            "BufferDeviceAddressFeatures.bufferDeviceAddress",
            "VK_EXT_depth_range_unrestricted",
            "VK_EXT_primitive_topology_list_restart",
            "VK_KHR_storage_buffer_storage_class",
            "VK_KHR_get_physical_device_properties2",
            "VK_EXT_debug_utils",
            "textureCompressionBC",
        ] {
            let mut plan = Plan { buffers: vec![buffer(&[7_u8])], ..Plan::default() };
            plan.snapshot(Source::Buffer(0));
            plan.needs.request(name);
            assert_eq!(run(engine, &plan), [[7]]);
            assert_eq!(engine.info().support.lacks(&plan.needs).len(), 1, "{name}");
        }
    });
}

#[test]
fn the_least_and_greatest_subgroup_sizes_are_ones_that_the_device_has() {
    let source = "#extension GL_KHR_shader_subgroup_basic : require
        layout(local_size_x = 32) in; layout(binding = 0) buffer B { uint size; };
        void main() { if (gl_LocalInvocationIndex == 0) size = gl_SubgroupSize; }";
    on_each_driver(|engine| {
        let support = &engine.info().support;
        let sizes: Vec<u32> = (1..=128).filter(|size| support.has(&format!("subgroup size {size}"))).collect();
        let (least, greatest) = (&sizes[..1], &sizes[sizes.len() - 1..]);
        for (size, allowed) in
            [(SubgroupSize::Min, least), (SubgroupSize::Max, greatest), (SubgroupSize::Varying, &sizes)]
        {
            let program = Program { subgroups: Subgroups { size, full: true }, ..program(Stage::Compute, source) };
            let bindings = vec![Binding::new(0, 0, vec![Descriptor::StorageBuffer(0)])];
            let work = Work::Compute { program, workgroup_size: [32, 1, 1] };
            let pipelines = vec![Pipeline { work, bindings, push_constants: Vec::new() }];
            let steps = vec![DISPATCH, Step::Snapshot(Source::Buffer(0))];
            let got = run(engine, &Plan { buffers: vec![buffer(&[0_u32])], pipelines, steps, ..Plan::default() });
            assert!(allowed.iter().any(|&size| got == [bytes(&[size])]), "{size:?}: {got:?}");
        }
    });
}
