//! Chooses mip levels.

use std::f64::consts::SQRT_2;

use super::filter::weighted;
use super::{Filter, Hull, Image, Lod, Real, Sampler, View, Word, axes, real, snapped};

/// The least `maxSamplerLodBias` that a device may have.
const SURE_BIAS: f64 = 2.0;

/// Stands in for the logarithm of zero; no bias lifts it into the levels.
pub(super) const LOWEST: f64 = -1000.0;

/// Also returns the least that it can be, since a device may err much further upwards than downwards.
pub(super) fn lod(image: &Image, view: &View, lod: &Lod) -> (Real, f64) {
    let (gradients, bias) = match *lod {
        Lod::Explicit(lod) => return (real(lod), LOWEST),
        Lod::Gradients { dx, dy, bias } => ([dx, dy].map(|gradient| gradient.map(real)), real(bias)),
    };
    let mut lod = Real::constant(0.0, 32);
    // The precise scale is the longer gradient's length. A device may use anything from its greatest
    // component to √2 times the sum of its components.
    let (mut precise, mut least, mut most) = (0.0, 0.0, 0.0);
    for gradient in gradients {
        let gradient = view.face.map_or(gradient, |face| face.project_gradient(view.direction, gradient));
        let texels = (0..axes(image)).map(|axis| gradient[axis].abs() * lod.like(image.size[axis].into()));
        precise = texels.clone().map(|x| x.value * x.value).sum::<f64>().sqrt().max(precise);
        least = texels.clone().map(Real::low).fold(least, f64::max);
        most = (SQRT_2 * texels.map(Real::high).sum::<f64>()).max(most);
        lod = gradient[..axes(image)].iter().fold(lod, |lod, x| lod.tainting(x.taint));
    }
    let [precise, least, most] = [precise, least, most].map(|scale: f64| scale.log2().max(LOWEST));
    let bias = bias.or(bias.clamp(-SURE_BIAS, SURE_BIAS));
    let (low, high) = snapped(lod.between(precise, least, most));
    // An error is symmetric, so a range that is open below would reach every level.
    let lod = if most + bias.high() < -1.0 && least == LOWEST {
        lod.like(LOWEST).tainting(lod.taint)
    } else {
        lod.between(precise, low, high)
    };
    let least = (least * 16.0).floor() / 16.0 + bias.low();
    (lod.rounded(lod.value + bias.value, lod.error + bias.error).tainting(bias.taint), least)
}

/// Applies the sampler's and the instruction's limits to what [`lod`] returns.
pub(super) fn limited(sampler: &Sampler, min_lod: Option<Word>, lod: Real, least: f64) -> (Real, f64) {
    let [floor, ceiling] = sampler.lods.map(f64::from);
    let floor = min_lod.map_or(floor, |word| floor.max(word.as_f32().into()));
    let limit = |lod: f64| lod.max(floor).min(ceiling);
    // An unbounded level of detail is still within the limits.
    let low = limit(lod.low().max(least));
    let bounded = Real { error: 0.0, ..lod }.between(limit(lod.value), low.min(limit(lod.value)), limit(lod.high()));
    (bounded, low)
}

/// Each filter that a device could use within a level, the precise one first.
pub(super) fn filters(sampler: &Sampler, lod: Real, least: f64) -> Vec<Filter> {
    let filter = |lod: f64| if lod <= 0.0 { sampler.mag_filter } else { sampler.min_filter };
    let mut filters = vec![filter(lod.value), filter((least * 16.0).floor()), filter(lod.high())];
    filters.dedup();
    filters
}

pub(super) fn clamped(image: &Image, lod: Real) -> Real {
    match image.level_count() {
        1 => lod.like(0.0),
        count => lod.clamp(0.0, f64::from(count - 1)),
    }
}

/// Filters between levels. `lod` is clamped, though its error may reach past the levels.
pub(super) fn blend(
    image: &Image,
    filter: Filter,
    lod: Real,
    least: f64,
    mut level: impl FnMut(u32) -> [Word; 4],
) -> [Word; 4] {
    let (low, high) = snapped(lod);
    let low = low.max(((least * 16.0).floor() / 16.0).min(lod.value));
    let (low, high) = (low.max(0.0), high.min((image.level_count() - 1).into()));
    let mut hull = Hull::new(image);
    match filter {
        Filter::Nearest => {
            for choice in hull.choices((lod.value - 0.5).ceil(), (low - 0.5).ceil(), (high + 0.5).floor()) {
                hull.add(level(choice as u32));
            }
        }
        Filter::Linear => {
            for choice in hull.choices(lod.value, low, high) {
                let (finer, share) = (choice as u32, choice.fract());
                hull.add(match share == 0.0 {
                    true => level(finer),
                    false => weighted(&[(1.0 - share, level(finer)), (share, level(finer + 1))], image.format),
                });
            }
        }
    }
    hull.finish()
}
