//! The reference and lavapipe, written apart, must agree on each instruction's edge values and on random
//! ones: exactly for integers, and within the reference's own bound for floats.

#[path = "../common/mod.rs"]
mod common;
mod compare;
mod drawing;
mod instructions;
mod sampling;
mod shader;
mod values;

use vkassay::vulkan::Engine;

fn on_each_driver(test: impl Fn(&mut Engine)) {
    common::engine::with_engines(false, test);
}
