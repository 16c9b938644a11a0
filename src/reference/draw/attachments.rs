//! The operations round a fragment shader: sample mask, depth test, occlusion count and colour writes.

use std::cmp::Ordering;

use rspirv::spirv::{BuiltIn, ExecutionMode};

use super::Fragment;
use crate::plan::{ColorTarget, Compare, Graphics, Scalar, ScalarKind};
use crate::reference::code::{Meaning, Shader};
use crate::reference::execute::Lanes;
use crate::reference::log::SiteId;
use crate::reference::machine::{Machine, texel_offset};
use crate::reference::{FindingKind, Word, texture};

pub struct Attachments<'a> {
    graphics: &'a Graphics,
    shader: &'a Shader,
    /// The shader's first instruction, which stands for what happens to its outputs.
    site: SiteId,
}

fn holds(compare: Compare, order: Option<Ordering>) -> bool {
    // `VkCompareOp` has a bit each for less, equal and greater.
    order.map_or(matches!(compare, Compare::NotEqual | Compare::Always), |order| {
        compare as u8 >> (order as i8 + 1) & 1 == 1
    })
}

impl<'a> Attachments<'a> {
    pub fn new(graphics: &'a Graphics, shader: &'a Shader) -> Self {
        Self { graphics, shader, site: shader.code[0].1 }
    }

    pub fn test_early(&self, machine: &mut Machine, fragment: &mut Fragment) {
        fragment.live = self.test_depth(machine, fragment, fragment.live, None);
        if machine.world.counts_samples_early {
            machine.samples_passed += u64::from(fragment.live.count_ones());
        }
    }

    /// Returns the samples that pass.
    fn test_depth(&self, machine: &mut Machine, fragment: &Fragment, mut samples: u32, written: Option<Word>) -> u32 {
        let Some(test) = self.graphics.depth else { return samples };
        let (image, region) = (&machine.plan.images[test.image], machine.image_region(test.image));
        for sample in Lanes(samples.into()) {
            let own = fragment.at_sample(sample).map(|position| fragment.depth(position));
            let mut depth = written.or(own).unwrap_or_default();
            if !(0.0..=1.0).contains(&depth.as_f32()) {
                depth = depth.doubted(machine.log.undefined(self.site, "the fragment's depth is outside 0 to 1"));
            }
            let offset = texel_offset(image, 0, [fragment.pixel[0], fragment.pixel[1], 0], sample as u32);
            let old = machine.regions[region].read_texel(image.format, offset)[0];
            let new = texture::encode(image.format, [depth; 4], &mut [0; 4][..image.format.texel_bytes()])[0];
            if !matches!(test.compare, Compare::Never | Compare::Always) {
                // The same arithmetic gives the same depth twice, however inexact it is.
                let is_close = new.bits != old.bits && (new.as_f32() - old.as_f32()).abs() <= new.error + old.error;
                let message = || "a depth test depends on rounding".into();
                let close = is_close.then(|| machine.log.doubt(FindingKind::Inexact, &[], message));
                machine.log.steer(depth.doubt.or(old.doubt).or(close.unwrap_or_default()), None);
            }
            if !holds(test.compare, new.as_f32().partial_cmp(&old.as_f32())) {
                samples &= !(1 << sample);
            } else if test.write {
                machine.regions[region].write_texel(image.format, offset, [depth; 4], &mut machine.log, self.site);
            }
        }
        samples
    }

    /// `outputs` has a word for each output port of a fragment that was not discarded.
    pub fn write(&self, machine: &mut Machine, fragment: &Fragment, outputs: &[Word]) {
        let output = |meaning| {
            let index = self.shader.outputs.iter().position(|port| port.meaning == meaning)?;
            Some(widened(outputs[index], self.shader.outputs[index].scalar))
        };
        let mut samples = fragment.live;
        if let Some(mask) = output(Meaning::BuiltIn(BuiltIn::SampleMask, 0)) {
            machine.log.steer(mask.doubt, None);
            samples &= mask.bits as u32;
        }
        let is_early = self.shader.modes.contains(&ExecutionMode::EarlyFragmentTests);
        if !is_early {
            samples = self.test_depth(machine, fragment, samples, output(Meaning::BuiltIn(BuiltIn::FragDepth, 0)));
        }
        if !(is_early && machine.world.counts_samples_early) {
            machine.samples_passed += u64::from(samples.count_ones());
        }
        for (location, color) in self.graphics.colors.iter().enumerate() {
            let Some(ColorTarget { image, components, .. }) = *color else { continue };
            let (region, image) = (machine.image_region(image), &machine.plan.images[image]);
            for sample in Lanes(samples.into()) {
                let offset = texel_offset(image, 0, [fragment.pixel[0], fragment.pixel[1], 0], sample as u32);
                // The write mask keeps the channels that the shader has no component for.
                let mut texel = machine.regions[region].read_texel(image.format, offset);
                for (component, word) in texel.iter_mut().enumerate().take(components as usize) {
                    *word = output(Meaning::Location(4 * location + component)).unwrap_or_else(|| {
                        word.doubted(machine.log.undefined(self.site, "the shader has no output for a channel"))
                    });
                }
                machine.regions[region].write_texel(image.format, offset, texel, &mut machine.log, self.site);
            }
        }
    }
}

/// Attachments take 32-bit values.
fn widened(word: Word, scalar: Scalar) -> Word {
    match scalar.kind {
        _ if scalar.bits == 32 => word,
        ScalarKind::Uint => word,
        kind => Word { bits: Scalar::new(kind, 32).encode(scalar.decode(word.bits)), ..word },
    }
}
