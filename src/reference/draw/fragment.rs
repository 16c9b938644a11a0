//! One invocation of a fragment shader, and the inputs that it gets from its primitive.

use std::rc::Rc;

use rspirv::spirv::{BuiltIn, ExecutionMode};

use super::fate::Fate;
use super::primitive::{Coverage, Primitive};
use crate::plan::Number;
use crate::reference::code::{Meaning, Port, Shader};
use crate::reference::schedule::subgroup_built_in;
use crate::reference::{Taint, Unmodelled, Word};

/// Vulkan bounds interpolation only by asking for about one part in 100,000 of all its arithmetic.
pub const INTERPOLATION_ERROR: f64 = 1e-5;

/// Where an input is evaluated, and how many pixels from there a device may do it instead.
#[derive(Clone, Copy)]
pub struct Position {
    at: [f64; 2],
    slack: f64,
}

#[derive(Clone)]
pub struct Fragment {
    pub primitive: Rc<Primitive>,
    pub pixel: [u32; 2],
    /// The samples that it may stand for and that no test has surely failed. A helper has none.
    pub live: u32,
    /// Those of them that it does stand for, and those for which a device may say otherwise.
    fates: Coverage,
    taint: Taint,
    /// Of its whole pixel.
    coverage: Coverage,
    /// Under sample shading.
    sample: Option<usize>,
}

impl Fragment {
    pub fn new(primitive: Rc<Primitive>, pixel: [u32; 2], coverage: Coverage, sample: Option<usize>) -> Self {
        let live = (coverage.covered | coverage.unsure) & sample.map_or(u32::MAX, |sample| 1 << sample);
        Self { taint: primitive.taint, primitive, pixel, live, fates: coverage, coverage, sample }
    }

    pub(super) fn as_helper(&self) -> Self {
        Self::new(self.primitive.clone(), self.pixel, Coverage::default(), self.sample)
    }

    pub(super) fn fate(&self, sample: usize) -> Fate {
        let taint = if self.fates.unsure >> sample & 1 == 1 { self.taint } else { Taint::NONE };
        Fate { happens: self.fates.covered >> sample & 1 == 1, taint }
    }

    pub(super) fn set_fate(&mut self, sample: usize, fate: Fate) {
        let set = |mask: &mut u32, bit: bool| *mask = *mask & !(1 << sample) | u32::from(bit) << sample;
        set(&mut self.live, fate.is_possible());
        set(&mut self.fates.covered, fate.happens);
        set(&mut self.fates.unsure, fate.taint.is_some());
        self.taint = fate.taint.or(self.taint);
    }

    /// Drops the samples that it only may stand for, and returns the taint that this leaves.
    pub(super) fn settle(&mut self) -> Taint {
        let taint = if self.live & self.fates.unsure == 0 { Taint::NONE } else { self.taint };
        (self.live, self.fates.unsure) = (self.live & self.fates.covered, 0);
        taint
    }

    fn centre(&self) -> Position {
        Position { at: self.pixel.map(|at| f64::from(at) + 0.5), slack: 0.0 }
    }

    /// In a pixel that is covered in part, any covered position will do.
    pub fn centroid(&self) -> Position {
        let is_whole = self.coverage.covered.count_ones() as usize == self.primitive.samples.len();
        let inside = self.at_sample(self.coverage.covered.trailing_zeros() as usize).filter(|_| !is_whole);
        inside.map_or(self.centre(), |inside| Position { slack: 1.0, ..inside })
    }

    pub fn at_sample(&self, sample: usize) -> Option<Position> {
        (sample < self.primitive.samples.len())
            .then(|| Position { at: self.primitive.sample_position(self.pixel, sample), slack: 0.0 })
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
        let (value, slack) = (function([x, y]), slack + self.primitive.slack);
        if slack == 0.0 {
            return (value, 0.0);
        }
        (value, (function([x + slack, y]) - value).abs() + (function([x, y + slack]) - value).abs())
    }

    /// `index` is the port's among the shader's inputs.
    pub fn varying(&self, index: usize, port: &Port, position: Position) -> Word {
        let words = self.primitive.vertices.each_ref().map(|vertex| vertex.varyings[index]);
        if port.is_flat() {
            return self.primitive.provoking.varyings[index];
        }
        let values = words.map(|word| port.scalar.decode(word.bits).as_f64());
        let weights = |at| {
            let weights = [0, 1, 2].map(|corner| {
                let w =
                    if port.interpolation.linear { self.primitive.vertices[corner].position[3].as_f32() } else { 1.0 };
                self.primitive.weights[corner].at(at) * f64::from(w)
            });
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
        Word::new(port.scalar.encode(Number::Float(value)), words[0].taint.or(words[1].taint).or(words[2].taint), error)
    }

    pub(super) fn unbiased_depth(&self, position: Position) -> Word {
        let (depth, moved) = self.evaluate(position, |at| self.primitive.depth.at(at));
        Word::float(depth as f32, (moved + self.primitive.depth_error) as f32)
    }

    pub fn depth(&self, position: Position) -> Word {
        let (plain, bias) = (self.unbiased_depth(position), self.primitive.bias);
        let depth = f64::from(plain.as_f32()) + bias.value;
        Word::float(depth as f32, plain.error + (bias.error + (depth - f64::from(depth as f32)).abs()) as f32)
    }

    pub fn input(&self, index: usize, shader: &Shader, lane: usize, subgroup_size: usize) -> Result<Word, Unmodelled> {
        let port = &shader.inputs[index];
        let own = self.sample.and_then(|sample| self.at_sample(sample));
        let position = own.unwrap_or(self.centre());
        let Meaning::BuiltIn(built_in, component) = port.meaning else {
            // Under sample shading, an input that does not ask for its sample may be anywhere in the pixel.
            let anywhere = own.filter(|_| self.primitive.samples.len() > 1).map(|own| Position { slack: 1.0, ..own });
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
                let blend = |at| self.primitive.mix([1.0; 3]).at(at);
                let (value, moved) = self.evaluate(position, blend);
                return Ok(Word::float(value as f32, (moved + INTERPOLATION_ERROR * value.abs()) as f32));
            }
            (BuiltIn::SamplePosition, _) => return Ok(Word::float(position.at[component].fract() as f32, 0.0)),
            (BuiltIn::FrontFacing, _) => self.primitive.is_front.into(),
            (BuiltIn::HelperInvocation, _) => (self.live == 0).into(),
            (BuiltIn::PrimitiveId, _) => self.primitive.index as u64,
            (BuiltIn::SampleId, _) => self.sample.unwrap_or(0) as u64,
            (BuiltIn::SampleMask, 0) => {
                let is_tested = shader.modes.contains(&ExecutionMode::PostDepthCoverage);
                let (mask, own) =
                    (if is_tested { self.fates } else { self.coverage }, self.sample.map_or(u32::MAX, |it| 1 << it));
                let taint = if mask.unsure & own == 0 { Taint::NONE } else { self.taint };
                return Ok(Word::exact((mask.covered & own).into()).tainted(taint));
            }
            (BuiltIn::ClipDistance | BuiltIn::CullDistance, _) => return Ok(self.varying(index, port, position)),
            (BuiltIn::PointCoord, _) => {
                let Some((centre, size)) = self.primitive.sprite else {
                    return Err(Unmodelled("PointCoord outside a point".into()));
                };
                let (value, moved) = self.evaluate(position, |at| 0.5 + (at[component] - centre[component]) / size);
                return Ok(Word::float(value as f32, (moved + INTERPOLATION_ERROR + size.fract() / size) as f32));
            }
            (BuiltIn::SampleMask | BuiltIn::Layer | BuiltIn::ViewportIndex, _) => 0,
            _ => subgroup_built_in(built_in, component, lane, subgroup_size)?,
        };
        Ok(Word::exact(bits))
    }
}
