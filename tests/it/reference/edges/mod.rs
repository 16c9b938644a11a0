//! The reference and the drivers, written apart, must agree on each instruction's edge values and on random
//! ones: exactly for integers, and within the reference's own bound for floats.

mod compare;
mod drawing;
mod instructions;
mod sampling;
mod shader;
mod values;

use vkassay::vulkan::Engine;

fn on_each_driver(test: impl Fn(&mut Engine)) {
    crate::common::with_engines(false, test);
}

/// SwiftShader lacks the scalars of other widths than 32 bits, geometry shaders and 24-bit depths.
fn on_each_lavapipe(test: impl Fn(&mut Engine)) {
    on_each_driver(|engine| {
        if engine.info().driver_name == "llvmpipe" {
            test(engine);
        }
    });
}
