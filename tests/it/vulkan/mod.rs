//! Plans run on lavapipe under the validation layers, and give what Vulkan says they must.

mod drawing;
mod lacks;
mod refusals;
mod resources;

use vkassay::plan::*;
use vkassay::shader::{Entry, Language, Lowering, Request, Shader};
use vkassay::vulkan::Engine;

fn on_each_driver(test: impl Fn(&mut Engine)) {
    crate::common::with_engines(true, test);
}

fn run(engine: &mut Engine, plan: &Plan) -> Vec<Vec<u8>> {
    let readback = engine.execute(plan, &mut drop).unwrap();
    assert_eq!((readback.validation_errors, readback.stray_writes), (vec![], vec![]));
    readback.snapshots
}

fn program(stage: Stage, source: &str) -> Program {
    let (entry, lowering) = (Entry::Named("main".into(), stage), Lowering::default());
    let request = Request { entry, constants: &[], lowering: &lowering, watch: &[], groups: [1; 3] };
    let shader = Shader::parse(Language::Glsl(stage), format!("#version 450\n{source}").as_bytes());
    shader.and_then(|shader| shader.compile(&request)).unwrap().program
}

fn bytes<T: bytemuck::Pod>(values: &[T]) -> Vec<u8> {
    bytemuck::cast_slice(values).to_vec()
}

fn buffer<T: bytemuck::Pod>(values: &[T]) -> Buffer {
    Buffer { name: "data".into(), bytes: bytes(values) }
}

fn image(format: &str, [width, height]: [u32; 2], levels: Vec<Vec<u8>>) -> Image {
    let format = Format::from_vulkan_name(format).unwrap();
    Image { name: "picture".into(), format, dimension: Dimension::D2, size: [width, height, 1], samples: 1, levels }
}

fn clear(image: usize, value: [f64; 4]) -> Step {
    Step::Clear { image, level: 0, value: value.map(Number::Float) }
}

fn compute(source: &str, bindings: Vec<Binding>) -> Pipeline {
    let work = Work::Compute { program: program(Stage::Compute, source), workgroup_size: [1; 3] };
    Pipeline { work, bindings, push_constants: Vec::new() }
}

const DISPATCH: Step = Step::Dispatch { pipeline: 0, groups: [1; 3] };
