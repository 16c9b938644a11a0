//! One invocation of a fragment shader, and the inputs that it gets from its triangle.

use std::rc::Rc;

use rspirv::spirv::{BuiltIn, ExecutionMode};

use super::triangle::Triangle;
use crate::plan::{Number, ScalarKind};
use crate::reference::code::{Meaning, Port, Shader};
use crate::reference::schedule::subgroup_built_in;
use crate::reference::{Unmodelled, Word};

/// Vulkan bounds interpolation only by asking for about one part in 100,000 of all its arithmetic.
const INTERPOLATION_ERROR: f64 = 1e-5;

/// Where an input is evaluated, and how many pixels from there a device may do it instead.
#[derive(Clone, Copy)]
pub struct Position {
    at: [f64; 2],
    slack: f64,
}

#[derive(Clone)]
pub struct Fragment {
    pub triangle: Rc<Triangle>,
    pub pixel: [u32; 2],
    /// The samples that it stands for and that no test has failed. A helper has none.
    pub live: u32,
    /// All the samples of its pixel that the triangle covers.
    covered: u32,
    /// Under sample shading.
    sample: Option<usize>,
}

impl Fragment {
    pub fn new(triangle: Rc<Triangle>, pixel: [u32; 2], covered: u32, sample: Option<usize>) -> Self {
        Self { triangle, pixel, live: covered & sample.map_or(u32::MAX, |sample| 1 << sample), covered, sample }
    }

    fn centre(&self) -> Position {
        Position { at: self.pixel.map(|at| f64::from(at) + 0.5), slack: 0.0 }
    }

    /// In a pixel that is covered in part, any covered position will do.
    pub fn centroid(&self) -> Position {
        let is_whole = self.covered.count_ones() as usize == self.triangle.samples.len();
        let inside = self.at_sample(self.covered.trailing_zeros() as usize).filter(|_| !is_whole);
        inside.map_or(self.centre(), |inside| Position { slack: 1.0, ..inside })
    }

    pub fn at_sample(&self, sample: usize) -> Option<Position> {
        (sample < self.triangle.samples.len())
            .then(|| Position { at: self.triangle.sample_position(self.pixel, sample), slack: 0.0 })
    }

    /// A device may round the offset to sixteenths.
    pub fn at_offset(&self, offset: [Word; 2]) -> Position {
        let (centre, shift) = (self.centre().at, offset.map(|word| f64::from(word.as_f32())));
        let rounding = if shift.iter().all(|it| (it * 16.0).fract() == 0.0) { 0.0 } else { 1.0 / 16.0 };
        let slack = rounding + f64::from(offset[0].error.max(offset[1].error));
        Position { at: [centre[0] + shift[0], centre[1] + shift[1]], slack }
    }

    /// A function of position, with the error that comes of evaluating it a little way off.
    fn evaluate(&self, Position { at: [x, y], slack }: Position, function: impl Fn([f64; 2]) -> f64) -> (f64, f64) {
        let (value, slack) = (function([x, y]), slack + self.triangle.slack);
        if slack == 0.0 {
            return (value, 0.0);
        }
        (value, (function([x + slack, y]) - value).abs() + (function([x, y + slack]) - value).abs())
    }

    /// `index` is the port's among the shader's inputs.
    pub fn varying(&self, index: usize, port: &Port, position: Position) -> Word {
        let words = self.triangle.vertices.each_ref().map(|vertex| vertex.varyings[index]);
        if port.interpolation.flat || port.scalar.kind != ScalarKind::Float {
            return words[0];
        }
        let values = words.map(|word| port.scalar.decode(word.bits).as_f64());
        let weights = |at| {
            let mut weights = self.triangle.weights(at);
            if !port.interpolation.linear {
                weights = [0, 1, 2].map(|corner| weights[corner] * self.triangle.inverse_w[corner]);
            }
            weights.map(|weight| weight / weights.iter().sum::<f64>())
        };
        let blend = |at| weights(at).iter().zip(values).map(|(weight, value)| weight * value).sum();
        let (value, moved) = self.evaluate(position, blend);
        let relative = if port.scalar.bits == 16 { 1.0 / 512.0 } else { INTERPOLATION_ERROR };
        let inherited = weights(position.at)
            .iter()
            .zip(words)
            .map(|(weight, word)| weight.abs() * f64::from(word.error))
            .sum::<f64>();
        let error = moved + inherited + relative * values.iter().fold(value.abs(), |most, it| most.max(it.abs()));
        let error = if error.is_nan() { f32::INFINITY } else { error as f32 };
        Word {
            bits: port.scalar.encode(Number::Float(value)),
            doubt: words[0].doubt.or(words[1].doubt).or(words[2].doubt),
            error,
        }
    }

    /// A level triangle has its vertices' depth exactly.
    pub fn depth(&self, position: Position) -> Word {
        let Triangle { depths, vertices, inverse_w, .. } = &*self.triangle;
        let (depth, moved) = self.evaluate(position, |at| self.triangle.depth(at));
        let is_exact = *depths == [depths[0]; 3] && *inverse_w == [1.0; 3];
        let rounding =
            if is_exact { 0.0 } else { INTERPOLATION_ERROR * depths.iter().fold(0.0, |most, it| it.abs().max(most)) };
        let inherited = vertices.iter().zip(inverse_w).map(|(it, scale)| f64::from(it.position[2].error) * scale);
        Word::float(depth as f32, (moved + rounding + inherited.fold(0.0, f64::max)) as f32)
    }

    pub fn input(&self, index: usize, shader: &Shader, lane: usize, subgroup_size: usize) -> Result<Word, Unmodelled> {
        let port = &shader.inputs[index];
        let own = self.sample.and_then(|sample| self.at_sample(sample));
        let position = own.unwrap_or(self.centre());
        let Meaning::BuiltIn(built_in, component) = port.meaning else {
            // Under sample shading, an input that does not ask for its sample may be anywhere in the pixel.
            let anywhere = own.filter(|_| self.triangle.samples.len() > 1).map(|own| Position { slack: 1.0, ..own });
            let position = match port.interpolation {
                it if it.sample => position,
                it if it.centroid => anywhere.unwrap_or(self.centroid()),
                _ => anywhere.unwrap_or(position),
            };
            return Ok(self.varying(index, port, position));
        };
        let bits = match (built_in, component) {
            (BuiltIn::FragCoord, 0 | 1) => return Ok(Word::float(position.at[component] as f32, 0.0)),
            (BuiltIn::FragCoord, 2) => return Ok(self.depth(position)),
            (BuiltIn::FragCoord, _) => {
                let blend =
                    |at| self.triangle.weights(at).iter().zip(self.triangle.inverse_w).map(|(a, b)| a * b).sum();
                let (value, moved) = self.evaluate(position, blend);
                return Ok(Word::float(value as f32, (moved + INTERPOLATION_ERROR * value.abs()) as f32));
            }
            (BuiltIn::SamplePosition, _) => return Ok(Word::float(position.at[component].fract() as f32, 0.0)),
            (BuiltIn::FrontFacing, _) => self.triangle.is_front.into(),
            (BuiltIn::HelperInvocation, _) => (self.live == 0).into(),
            (BuiltIn::PrimitiveId, _) => self.triangle.index as u64,
            (BuiltIn::SampleId, _) => self.sample.unwrap_or(0) as u64,
            (BuiltIn::SampleMask, 0) if shader.modes.contains(&ExecutionMode::PostDepthCoverage) => self.live.into(),
            (BuiltIn::SampleMask, 0) => (self.covered & self.sample.map_or(u32::MAX, |sample| 1 << sample)).into(),
            (BuiltIn::SampleMask | BuiltIn::Layer | BuiltIn::ViewportIndex, _) => 0,
            _ => subgroup_built_in(built_in, component, lane, subgroup_size)?,
        };
        Ok(Word::exact(bits))
    }
}
