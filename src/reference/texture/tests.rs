//! Tests the parts of sampling that a compute shader on lavapipe cannot reach.

use super::*;
use crate::plan::Format;

fn exact(value: f32) -> Word {
    Word::float(value, 0.0)
}

/// Each texel of a 16×16 image with five levels holds its level and its x.
fn sampled(x: Word, lod: Lod) -> [Word; 4] {
    let (format, dimension, levels) = (Format::Rg32float, Dimension::D2, vec![Vec::new(); 5]);
    let image = Image { name: String::new(), format, dimension, size: [16, 16, 1], samples: 1, levels };
    let request = SampleRequest { coordinate: [x, exact(0.3), exact(0.0)], lod, ..SampleRequest::default() };
    let mut fetch = |level, [x, _, _]: [u32; 3]| [level as f32, x as f32, 0.0, 1.0].map(exact);
    sample(&image, &Sampler::default(), &request, &mut fetch).unwrap()
}

#[test]
fn the_nearest_texel_is_exact_unless_a_device_could_take_its_neighbour() {
    let x = |texels: f32, error| sampled(Word::float(texels / 16.0, error), Lod::default())[1];
    assert_eq!(x(2.5, 0.01), exact(2.0));
    assert_eq!(x(2.98, 0.0), Word::float(2.0, 1.0));
    for wild in [x(2.5, f32::INFINITY), x(f32::MAX, 0.0), x(f32::NAN, 0.0)] {
        assert_eq!(wild.error, f32::INFINITY);
    }
}

#[test]
fn a_gradient_allows_each_level_that_vulkans_estimates_reach() {
    let level = |texels: f32| {
        let dx = [texels / 16.0, 0.0, 0.0].map(exact);
        sampled(exact(0.3), Lod::Gradients { dx, dy: [exact(0.0); 3], bias: exact(0.0) })[0]
    };
    assert_eq!([level(0.0), level(0.5), level(64.0)], [0.0, 0.0, 4.0].map(exact));
    assert_eq!(level(5.0), Word::float(2.0, 1.0));
}

#[test]
fn a_stored_texel_may_take_either_code_but_must_fit_an_integer_format() {
    let mut bytes = [0; 4];
    let stored = encode(Format::Bgra8unorm, [0.5, 2.0, -1.0, 1.0].map(exact), &mut bytes);
    assert_eq!(bytes, [0, 255, 128, 255]);
    assert!(stored[0].error >= 1.0 / 255.0 && stored[0].error < 1.1 / 255.0);
    assert_eq!(stored[1..], [1.0, 0.0, 1.0].map(exact));
    let stored = encode(Format::Rg8uint, [255, 256, 0, 0].map(Word::exact), &mut bytes);
    assert_eq!([stored[0].taint, stored[1].taint], [Taint::NONE, Taint::UNDEFINED_RESULT]);
}
