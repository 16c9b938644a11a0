//! Sampling, after Vulkan's "Image Operations", over a callback that fetches texels.
//!
//! A device may hold texel coordinates and the level of detail with as few as four bits after the point,
//! and may estimate the level of detail loosely. So each result is the precise one, with an error that
//! covers every position and level that a device could have used.

mod cube;
mod filter;
mod level;
#[cfg(test)]
mod tests;
mod texel;

pub(super) use filter::weighted;
pub use texel::{codes, decode, encode, linearised, resized, shader_scalar};

use super::alu::Real;
use super::{Taint, Unmodelled, Word};
use crate::plan::{Dimension, Filter, Image, Sampler, ScalarKind};
use filter::Sampling;

/// Floats are `f32`. Components that the image's dimension lacks are ignored.
#[derive(Clone, Copy, Debug, Default)]
pub struct SampleRequest {
    /// Normalised, or for a cube a direction.
    pub coordinate: [Word; 3],
    /// A float; for a cube array, which cube.
    pub layer: Word,
    pub lod: Lod,
    pub min_lod: Option<Word>,
    /// 32-bit signed texels.
    pub offset: [Word; 3],
    pub dref: Option<Word>,
    /// The component to gather from the base level.
    pub gather: Option<u32>,
    /// What the coordinate and `dref` are divided by.
    pub projective: Option<Word>,
}

#[derive(Clone, Copy, Debug)]
pub enum Lod {
    Explicit(Word),
    /// Of the coordinate, after any projection.
    Gradients {
        dx: [Word; 3],
        dy: [Word; 3],
        bias: Word,
    },
}

impl Default for Lod {
    fn default() -> Self {
        Self::Explicit(Word::default())
    }
}

/// Gives the texel of a level at x, y, and z or the layer, which are always within the image.
pub type Fetch<'f> = dyn FnMut(u32, [u32; 3]) -> [Word; 4] + 'f;

/// A depth comparison that is not a gather has its result in the first component.
pub fn sample(
    image: &Image,
    sampler: &Sampler,
    request: &SampleRequest,
    fetch: &mut Fetch,
) -> Result<[Word; 4], Unmodelled> {
    let is_float = image.format.shader_kind() == ScalarKind::Float;
    if !is_float && sampler.is_linear() && request.gather.is_none() {
        return Err(Unmodelled(format!("linear filtering of {}", image.format)));
    }
    let project = |word| request.projective.map_or(real(word), |q| real(word) / real(q));
    let coordinate = request.coordinate.map(project);
    let mut sampling = Sampling {
        image,
        sampler,
        filter: sampler.mag_filter,
        offset: request.offset.map(|word| (word.bits as i32).into()),
        dref: request.dref.map(project),
        gather: request.gather,
        fetch,
    };

    let mut taint = Taint::NONE;
    let mut hull = Hull::new(image);
    let layer = if is_arrayed(image) { real(request.layer).round() } else { Real::constant(0.0, 32) };
    let layers_each = if is_cube(image) { 6 } else { 1 };
    let last_layer = f64::from((image.size[2] / layers_each).max(1) - 1);
    let [precise, low, high] = [layer.value, layer.low(), layer.high()].map(|layer| layer.clamp(0.0, last_layer));
    for view in views(image, coordinate) {
        let (lod, least) = match request.gather {
            Some(_) => (Real::constant(0.0, 32), 0.0),
            None => level::lod(image, &view, &request.lod),
        };
        let (lod, least) =
            if request.gather.is_some() { (lod, least) } else { level::limited(sampler, request.min_lod, lod, least) };
        let (filters, lod) = (level::filters(sampler, lod, least), level::clamped(image, lod));
        taint = taint.or(lod.taint).or(request.min_lod.unwrap_or_default().taint);
        for layer in hull.choices(precise, low.ceil(), high.floor()) {
            let first_layer = layer as u32 * layers_each;
            for &filter in &filters {
                sampling.filter = filter;
                hull.add(level::blend(image, sampler.mip_filter, lod, least, |level| {
                    sampling.level(level, first_layer, &view)
                }));
            }
        }
    }

    let axes = if is_cube(image) { 3 } else { axes(image) };
    let inputs = coordinate[..axes].iter().map(|x| x.taint).chain(request.offset[..axes].iter().map(|x| x.taint));
    let mismatched = request.dref.is_some() != sampler.compare.is_some();
    let no_direction = is_cube(image) && coordinate.iter().all(|x| x.value == 0.0);
    let undefined = if mismatched || no_direction { Taint::UNDEFINED_RESULT } else { Taint::NONE };
    let taint = inputs.fold(taint.or(layer.taint), Taint::or).or(undefined);
    Ok(hull.finish().map(|word| Word { taint: taint.or(word.taint), ..word }))
}

/// `OpImageQueryLod`: the level that would be accessed, and the level of detail before clamping.
pub fn query_lod(image: &Image, sampler: &Sampler, request: &SampleRequest) -> [Word; 2] {
    let lods = views(image, request.coordinate.map(real)).map(|view| level::lod(image, &view, &request.lod).0);
    let lod = lods.reduce(Real::or).unwrap_or(Real::constant(f64::NAN, 32));
    let level = level::clamped(image, level::limited(sampler, None, lod, level::LOWEST).0);
    let lod = lod.unbounded_if(lod.value < level::LOWEST / 2.0);
    [if sampler.mip_filter == Filter::Nearest { level.round().or(level) } else { level }.word(), lod.word()]
}

/// Where a sample falls on an image, or on one face of a cube.
struct View {
    position: [Real; 3],
    face: Option<cube::Face>,
    direction: [Real; 3],
}

/// The precise one first.
fn views(image: &Image, direction: [Real; 3]) -> impl Iterator<Item = View> {
    let flat = (!is_cube(image)).then_some(View { position: direction, face: None, direction });
    let faces = is_cube(image).then(|| cube::faces(direction)).into_iter().flatten();
    flat.into_iter().chain(faces.map(move |face| View {
        position: face.project(direction),
        face: Some(face),
        direction,
    }))
}

fn real(word: Word) -> Real {
    Real::read(word, 32)
}

fn is_cube(image: &Image) -> bool {
    matches!(image.dimension, Dimension::Cube | Dimension::CubeArray)
}

fn is_arrayed(image: &Image) -> bool {
    matches!(image.dimension, Dimension::D1Array | Dimension::D2Array | Dimension::CubeArray)
}

/// Along which texels are filtered.
fn axes(image: &Image) -> usize {
    match image.dimension {
        Dimension::D1 | Dimension::D1Array => 1,
        Dimension::D2 | Dimension::D2Array | Dimension::Cube | Dimension::CubeArray => 2,
        Dimension::D3 => 3,
    }
}

/// The ends of the range of `x` once it is held with the fewest bits after the point that Vulkan allows.
fn snapped(x: Real) -> (f64, f64) {
    ((x.low() * 16.0).floor() / 16.0, (x.high() * 16.0).ceil() / 16.0)
}

/// The first result that it is given, widened to allow all the others.
struct Hull {
    is_float: bool,
    texel: Option<[Word; 4]>,
    unbounded: bool,
}

impl Hull {
    /// A wider range is not worth searching.
    const WIDEST: f64 = 4.0;

    fn new(image: &Image) -> Self {
        Self { is_float: image.format.shader_kind() == ScalarKind::Float, texel: None, unbounded: false }
    }

    /// The values to try for a range, over which the result is constant or linear between whole numbers.
    fn choices(&mut self, precise: f64, low: f64, high: f64) -> Vec<f64> {
        let in_reach = precise.abs() < 1e9;
        let mut choices = vec![if in_reach { precise } else { 0.0 }];
        if high - low <= Self::WIDEST && in_reach {
            let wholes = (low.ceil() as i64..=high.floor() as i64).map(|whole| whole as f64);
            for choice in wholes.chain([low, high]) {
                if !choices.contains(&choice) {
                    choices.push(choice);
                }
            }
        } else {
            self.unbounded = true;
        }
        choices
    }

    fn add(&mut self, other: [Word; 4]) {
        let widen = |word: Word, other: Word| match self.is_float {
            _ if word == other => word,
            true => real(word).or(real(other)).word(),
            false => word.tainted(other.taint).tainted(Taint::INEXACT),
        };
        self.texel = Some(self.texel.map_or(other, |texel| std::array::from_fn(|i| widen(texel[i], other[i]))));
    }

    fn finish(self) -> [Word; 4] {
        self.texel.unwrap_or_default().map(|word| match (self.unbounded, self.is_float) {
            (false, _) => word,
            (true, true) => Word { error: f32::INFINITY, ..word },
            (true, false) => word.tainted(Taint::INEXACT),
        })
    }
}
