//! The operations around a fragment shader, in their order: sample mask, tests, occlusion count and colour writes.

use std::array;
use std::cell::RefCell;

use rspirv::spirv::{BuiltIn, ExecutionMode};

use super::depth::Exports;
use super::fate::Fate;
use super::{Fragment, blend};
use crate::plan::{ColorTarget, Feature, Format, Graphics, Plan, ScalarKind};
use crate::reference::code::{Meaning, Shader};
use crate::reference::execute::Lanes;
use crate::reference::log::SiteId;
use crate::reference::machine::{Machine, Ran, texel_offset};
use crate::reference::{FindingKind, Taint, Word, texture};

pub struct Attachments<'a> {
    pub(super) graphics: &'a Graphics,
    shader: &'a Shader,
    /// The shader's first instruction, which stands for what happens to its outputs.
    pub(super) site: SiteId,
    pub(super) has_unrestricted_depths: bool,
    pub(super) clamps_depths: bool,
    counts_samples: bool,
    /// The regions that this draw has written to.
    touched: RefCell<Vec<usize>>,
}

impl<'a> Attachments<'a> {
    pub fn new(machine: &Machine, graphics: &'a Graphics, shader: &'a Shader) -> Self {
        let Plan { needs, .. } = machine.plan;
        Self {
            graphics,
            shader,
            site: shader.code[0].1,
            has_unrestricted_depths: needs.has(Feature::VK_EXT_depth_range_unrestricted),
            clamps_depths: needs.has(Feature::depthClampZeroOne),
            counts_samples: machine.counts_samples,
            touched: RefCell::default(),
        }
    }

    pub fn test_early(&self, machine: &mut Machine, fragment: &mut Fragment) {
        for sample in Lanes(fragment.live.into()) {
            let fate = self.test(machine, fragment, sample, fragment.fate(sample), Exports::default());
            fragment.set_fate(sample, fate);
            if machine.world.counts_samples_early {
                self.count(machine, fate);
            }
        }
    }

    fn count(&self, machine: &mut Machine, fate: Fate) {
        machine.samples_passed += u64::from(fate.happens);
        if self.counts_samples {
            machine.log.steer(fate.taint, None);
        }
    }

    /// `outputs` has a word for each output port of a fragment that was not discarded.
    pub fn write(&self, machine: &mut Machine, fragment: &Fragment, outputs: &[Word]) {
        let output = |meaning| {
            let index = self.shader.outputs.iter().position(|port| port.meaning == meaning)?;
            let scalar = self.shader.outputs[index].scalar;
            Some((texture::resized(outputs[index], scalar, 32), scalar.is_integer()))
        };
        let built_in = |built_in| output(Meaning::BuiltIn(built_in, 0)).map(|(word, _)| word);
        let mask = built_in(BuiltIn::SampleMask).unwrap_or(Word::exact(u64::MAX));
        let exports = Exports { depth: built_in(BuiltIn::FragDepth), stencil: built_in(BuiltIn::FragStencilRefEXT) };
        let is_early = self.shader.modes.contains(&ExecutionMode::EarlyFragmentTests);
        for sample in Lanes(fragment.live.into()) {
            let mut fate = fragment.fate(sample).and(Fate { happens: mask.bits >> sample & 1 == 1, taint: mask.taint });
            if !is_early && fate.is_possible() {
                fate = self.test(machine, fragment, sample, fate, exports);
                let may_be_early = self.shader.modes.contains(&ExecutionMode::EarlyAndLateFragmentTestsAMD);
                if may_be_early && !fate.happens && self.shader.has_side_effects() {
                    let taint =
                        machine.log.general(FindingKind::Unmodelled, "whether early and late tests run this shader");
                    machine.log.steer(taint, None);
                }
            }
            if !(is_early && machine.world.counts_samples_early) {
                self.count(machine, fate);
            }
            for (location, color) in self.graphics.colors.iter().enumerate().filter(|_| fate.is_possible()) {
                let Some(color) = color else { continue };
                let (region, image) = (machine.image_region(color.image), &machine.plan.images[color.image]);
                let offset = texel_offset(image, color.level, [fragment.pixel[0], fragment.pixel[1], 0], sample as u32);
                let is_integer = image.format.shader_kind() != ScalarKind::Float;
                let mut source = |meaning: fn(usize) -> Meaning| {
                    array::from_fn(|component| match output(meaning(4 * location + component)) {
                        Some((word, kind)) if kind == is_integer => word,
                        _ => Word::exact(0)
                            .tainted(machine.log.undefined(self.site, "the shader has no output of a channel's type")),
                    })
                };
                let state = &self.graphics.state;
                let new = source(Meaning::Location);
                let second = if state.blend.is_some() { source(Meaning::SecondSource) } else { new };
                let old = || machine.regions[region].read_texel(image.format, offset);
                let has_codes = image.format.leaves()[0].scalar.kind != ScalarKind::Float && !image.format.is_srgb();
                let new = match (state.logic_op, &state.blend) {
                    (Some(op), _) if has_codes => blend::combined(op, image.format, new, old()),
                    (None, Some(blend)) if !is_integer => blend::blended(blend, image.format, [new, second], old()),
                    _ => new,
                };
                let channels = state.write_mask & ((1 << color.components.min(4)) - 1);
                self.store(machine, (region, offset), image.format, new, channels, fate);
            }
        }
    }

    /// Writes the channels in the mask. Where the write is tainted, so is each channel that it would change.
    pub(super) fn store(
        &self,
        machine: &mut Machine,
        (region, offset): (usize, usize),
        format: Format,
        texel: [Word; 4],
        mask: u8,
        fate: Fate,
    ) {
        if !fate.is_possible() {
            return;
        }
        if !self.touched.borrow().contains(&region) {
            self.touched.borrow_mut().push(region);
        }
        let region = &mut machine.regions[region];
        region.note_write(offset..offset + format.texel_bytes());
        let (mut bytes, size) = ([0; 32], format.texel_bytes());
        let (old, new) = (region.read_codes(format, offset), texture::encode(format, texel, &mut bytes[..size]));
        let mut kept = old;
        for (i, leaf) in format.leaves().iter().enumerate().filter(|(i, _)| mask >> i & 1 == 1) {
            kept[i] = if fate.happens { new[i] } else { old[i] };
            if fate.taint.is_some() {
                let differs = if old[i].bits == new[i].bits { Taint::NONE } else { fate.taint };
                kept[i].error = old[i].error.max(new[i].error);
                kept[i].taint = old[i].taint.or(new[i].taint).or(differs);
            }
            if fate.happens {
                leaf.as_bits().write(&mut region.bytes[offset..], leaf.as_bits().read(&bytes));
            }
        }
        region.mark_texel(format, offset, kept, &mut machine.log, self.site);
    }

    /// A draw that leaves a whole attachment as it was is there to be discarded, which any texel of it shows.
    pub fn note_if_untouched(&self, machine: &mut Machine) {
        for image in self.graphics.attachments() {
            let region = machine.image_region(image);
            if !self.touched.borrow().contains(&region) {
                let len = machine.regions[region].bytes.len();
                machine.regions[region].note_write(0..len);
            }
        }
    }

    /// Averages the samples of each pixel, or takes the first of integers.
    pub fn resolve(&self, machine: &mut Machine) -> Ran {
        let ([width, height], plan) = (self.graphics.size, machine.plan);
        for &ColorTarget { image, resolve, .. } in self.graphics.colors.iter().flatten() {
            let Some(resolve) = resolve else { continue };
            let (from, to, format) = (&plan.images[image], &plan.images[resolve], plan.images[image].format);
            let [source, target] = [image, resolve].map(|image| machine.image_region(image));
            machine.spend(u64::from(width) * u64::from(height) * u64::from(from.samples) * 8)?;
            for at in (0..height).flat_map(|y| (0..width).map(move |x| [x, y, 0])) {
                let sample = |sample| machine.regions[source].read_texel(format, texel_offset(from, 0, at, sample));
                let samples: Vec<_> = (0..from.samples).map(|it| (1.0 / f64::from(from.samples), sample(it))).collect();
                let (first, is_integer) = (samples[0].1, format.shader_kind() != ScalarKind::Float);
                let mean = if is_integer { first } else { texture::weighted(&samples, format) };
                let texel =
                    array::from_fn(
                        |i| if samples.iter().all(|(_, it)| it[i] == first[i]) { first[i] } else { mean[i] },
                    );
                self.store(machine, (target, texel_offset(to, 0, at, 0)), format, texel, 0b1111, Fate::sure(true));
            }
        }
        Ok(())
    }
}
