//! Filters, gathers and compares the texels of one level.

use std::array;
use std::cmp::Ordering;

use super::{Fetch, Filter, Hull, Image, Real, Sampler, Taint, View, Word, axes, real, shader_scalar, snapped};
use crate::plan::{Address, Border, Compare, Format, Number};
use crate::reference::alu::ulp;

/// Relative; what Vulkan asks of float arithmetic outside shaders.
const FIXED_FUNCTION_ERROR: f64 = 1e-5;

pub(super) struct Sampling<'s, 'f> {
    pub image: &'s Image,
    pub sampler: &'s Sampler,
    pub filter: Filter,
    pub offset: [i64; 3],
    pub dref: Option<Real>,
    pub gather: Option<u32>,
    pub fetch: &'s mut Fetch<'f>,
}

/// One level of a layer, or of the cube whose first face is that layer.
#[derive(Clone, Copy)]
struct Surface<'v> {
    level: u32,
    layer: u32,
    view: &'v View,
}

impl Sampling<'_, '_> {
    pub fn level(&mut self, level: u32, layer: u32, view: &View) -> [Word; 4] {
        let size = self.image.level_size(level);
        let mut hull = Hull::new(self.image);
        let [xs, ys, zs] = array::from_fn(|axis| {
            // Every address mode but the border makes one texel of an axis that has only one.
            let address = self.sampler.address[axis];
            if axis >= axes(self.image) || (size[axis] == 1 && view.face.is_none() && address != Address::ClampToBorder)
            {
                return vec![0.0];
            }
            let x = view.position[axis];
            let x = if self.sampler.unnormalized { x } else { x * x.like(size[axis].into()) };
            // Devices mirror and add offsets before they scale, so a coordinate on an edge may cross it.
            let exact = size[axis].is_power_of_two() && !matches!(address, Address::Mirror | Address::MirrorClamp);
            let slack =
                if exact { 0.0 } else { FIXED_FUNCTION_ERROR * (x.value.abs() + self.offset[axis].abs() as f64) };
            let (low, high) = snapped(Real { error: x.error + slack, ..x });
            let [x, low, high] = [x.value, low, high].map(|x| match (self.gather, self.filter) {
                (Some(_), _) => (x - 0.5).floor(),
                (None, Filter::Linear) => x - 0.5,
                (None, Filter::Nearest) if view.face.is_some() => x.floor().clamp(0.0, (size[axis] - 1).into()),
                (None, Filter::Nearest) => x.floor(),
            });
            hull.choices(x, low, high)
        });
        let surface = Surface { level, layer, view };
        for &z in &zs {
            for &y in &ys {
                for &x in &xs {
                    hull.add(self.at(surface, [x, y, z]));
                }
            }
        }
        hull.finish()
    }

    /// Whole numbers are the centres of texels.
    fn at(&mut self, surface: Surface, position: [f64; 3]) -> [Word; 4] {
        let first: [i64; 3] = array::from_fn(|axis| position[axis].floor() as i64 + self.offset[axis]);
        if let Some(component) = self.gather {
            let component = if self.dref.is_some() { 0 } else { component.min(3) as usize };
            let corners = [[0, 1], [1, 1], [1, 0], [0, 0]];
            return corners.map(|[x, y]| self.texel(surface, [first[0] + x, first[1] + y, 0])[component]);
        }
        let shares = position.map(|x| x - x.floor());
        let mut texels = Vec::new();
        for corner in 0..8 {
            let far = |axis: usize| corner >> axis & 1;
            let weight: f64 =
                (0..3).map(|axis| if far(axis) == 1 { shares[axis] } else { 1.0 - shares[axis] }).product();
            if weight > 0.0 {
                texels.push((weight, self.texel(surface, array::from_fn(|axis| first[axis] + far(axis)))));
            }
        }
        match (self.filter, texels[0].1) {
            (Filter::Nearest, only) => only,
            (Filter::Linear, _) => weighted(&texels, self.image.format),
        }
    }

    fn texel(&mut self, surface: Surface, index: [i64; 3]) -> [Word; 4] {
        let size = self.image.level_size(surface.level).map(i64::from);
        let Some(face) = surface.view.face else {
            let is_border = |axis: usize| {
                self.sampler.address[axis] == Address::ClampToBorder && !(0..size[axis]).contains(&index[axis])
            };
            if (0..axes(self.image)).any(is_border) {
                return self.compare(border(self.sampler.border, self.image.format));
            }
            let wrapped = |axis: usize| wrap(self.sampler.address[axis], index[axis], size[axis]);
            let place = match axes(self.image) {
                1 => [wrapped(0), 0, surface.layer],
                2 => [wrapped(0), wrapped(1), surface.layer],
                _ => array::from_fn(wrapped),
            };
            return self.compared(surface.level, place);
        };
        let [x, y, _] = index;
        let [inner_x, inner_y] = [x, y].map(|i| i.clamp(0, size[0] - 1));
        let (image, format) = (self.image, self.image.format);
        let mut seamless = |x, y| {
            let [x, y, face] = face.texel(x, y, size[0]);
            self.compared(surface.level, [x, y, surface.layer + face])
        };
        if x == inner_x || y == inner_y {
            return seamless(x, y);
        }
        // Only three texels meet at a corner. A device should average them, but need not.
        let three = [seamless(inner_x, inner_y), seamless(x, inner_y), seamless(inner_x, y)];
        let mut hull = Hull::new(image);
        if hull.is_float {
            hull.add(weighted(&three.map(|texel| (1.0 / 3.0, texel)), format));
        }
        three.into_iter().for_each(|texel| hull.add(texel));
        hull.finish()
    }

    fn compared(&mut self, level: u32, place: [u32; 3]) -> [Word; 4] {
        let texel = (self.fetch)(level, place);
        self.compare(texel)
    }

    fn compare(&self, texel: [Word; 4]) -> [Word; 4] {
        let (Some(dref), Some(compare)) = (self.dref, self.sampler.compare) else { return texel };
        let dref = match self.image.format.leaves()[0].scalar.normalised_one() {
            // The comparison may be done in the format's own precision.
            Some(one) => {
                let dref = dref.clamp(0.0, 1.0);
                dref.rounded(dref.value, dref.error + if dref.value.fract() == 0.0 { 0.0 } else { 1.0 / one })
            }
            None => dref,
        };
        [dref.satisfies(real(texel[0]), |order| passes(compare, order)).word(); 4]
    }
}

/// It stands in for the channels that the format has. One of the wrong type is undefined.
fn border(border: Border, format: Format) -> [Word; 4] {
    use Border::*;
    let (scalar, count) = (shader_scalar(format), format.leaves().len());
    let is_integer = matches!(border, IntTransparentBlack | IntOpaqueBlack | IntOpaqueWhite);
    let taint = if is_integer == scalar.is_integer() { Taint::NONE } else { Taint::UNDEFINED_RESULT };
    array::from_fn(|i| {
        let is_one = match border {
            FloatTransparentBlack | IntTransparentBlack if i < count => false,
            FloatOpaqueWhite | IntOpaqueWhite if i < count => true,
            _ => i == 3,
        };
        Word::exact(scalar.encode(Number::Int(is_one.into()))).tainted(taint)
    })
}

fn passes(compare: Compare, order: Ordering) -> bool {
    match compare {
        Compare::Never => false,
        Compare::Less => order.is_lt(),
        Compare::Equal => order.is_eq(),
        Compare::LessEqual => order.is_le(),
        Compare::Greater => order.is_gt(),
        Compare::NotEqual => order.is_ne(),
        Compare::GreaterEqual => order.is_ge(),
        Compare::Always => true,
    }
}

fn wrap(address: Address, index: i64, size: i64) -> u32 {
    (match address {
        Address::Clamp | Address::ClampToBorder => index.clamp(0, size - 1),
        Address::MirrorClamp => index.max(-1 - index).min(size - 1),
        Address::Repeat => index.rem_euclid(size),
        Address::Mirror => index.rem_euclid(2 * size).min((-1 - index).rem_euclid(2 * size)),
    }) as u32
}

/// The weights sum to 1. Vulkan names no precision for this arithmetic, and devices do it in about the
/// format's own, so where the texels differ it is allowed two of the format's steps.
pub fn weighted(texels: &[(f64, [Word; 4])], format: Format) -> [Word; 4] {
    let channels = format.leaves();
    array::from_fn(|i| {
        let first = texels[0].1[i];
        if texels.iter().all(|(_, texel)| texel[i] == first) {
            // The weights may be rounded one by one, and then miss 1.
            let slack = if texels.len() == 1 { 0.0 } else { 4.0 * f32::EPSILON * first.as_f32().abs() };
            return Word { error: first.error + slack, ..first };
        }
        let terms = texels.iter().map(|&(weight, texel)| (weight, real(texel[i])));
        let magnitude = terms.clone().map(|(_, x)| x.magnitude()).fold(0.0, f64::max);
        let scalar = channels[i.min(channels.len() - 1)].scalar;
        let step = match (scalar.normalised_one(), scalar.bits) {
            // The widest of sRGB's steps is more than twice an even one.
            (Some(one), _) => one.recip() * if format.is_srgb() { 2.3 } else { 1.0 },
            (None, 64) => ulp(magnitude, 32),
            (None, _) if scalar.is_integer() => 1.0,
            (None, 32) => 8.0 * ulp(magnitude, 32),
            (None, 16) => ulp(magnitude, 16),
            (None, bits) => ulp(magnitude, 16) * f64::from(1 << (15 - bits)),
        };
        let value = terms.clone().map(|(weight, x)| weight * x.value).sum();
        let spread = terms.clone().map(|(weight, x)| weight * x.error).sum();
        terms.fold(real(first), |all, (_, x)| all.tainting(x.taint)).approximate(value, spread, 2.0 * step).word()
    })
}
