//! The depth bounds, stencil and depth tests of one sample.

use std::cmp::Ordering;

use super::attachments::Attachments;
use super::fate::Fate;
use super::fragment::Fragment;
use crate::plan::{Aspect, Compare, DepthTest, Format, Stencil, StencilOp};
use crate::reference::alu::Real;
use crate::reference::machine::{Machine, plane_offset};
use crate::reference::{FindingKind, Taint, Word, texture};

/// What a shader puts in place of its primitive's depth and its pipeline's stencil reference.
#[derive(Clone, Copy, Default)]
pub struct Exports {
    pub depth: Option<Word>,
    pub stencil: Option<Word>,
}

fn holds(compare: Compare, order: Option<Ordering>) -> bool {
    // `VkCompareOp` has a bit each for less, equal and greater.
    order.map_or(matches!(compare, Compare::NotEqual | Compare::Always), |order| {
        compare as u8 >> (order as i8 + 1) & 1 == 1
    })
}

/// A comparison that always or never holds is not tainted.
fn compared(compare: Compare, order: Option<Ordering>, taint: Taint) -> Fate {
    let is_fixed = matches!(compare, Compare::Never | Compare::Always);
    Fate { happens: holds(compare, order), taint: if is_fixed { Taint::NONE } else { taint } }
}

fn operate(op: StencilOp, old: u8, reference: u8) -> u8 {
    match op {
        StencilOp::Keep => old,
        StencilOp::Zero => 0,
        StencilOp::Replace => reference,
        StencilOp::IncrementAndClamp => old.saturating_add(1),
        StencilOp::DecrementAndClamp => old.saturating_sub(1),
        StencilOp::Invert => !old,
        StencilOp::IncrementAndWrap => old.wrapping_add(1),
        StencilOp::DecrementAndWrap => old.wrapping_sub(1),
    }
}

fn rounding_if(machine: &mut Machine, is_close: bool) -> Taint {
    if is_close { machine.log.general(FindingKind::Inexact, "a depth test depends on rounding") } else { Taint::NONE }
}

impl Attachments<'_> {
    /// Returns whether a sample that `arrives` gets through.
    pub(super) fn test(
        &self,
        machine: &mut Machine,
        fragment: &Fragment,
        sample: usize,
        mut arrives: Fate,
        exports: Exports,
    ) -> Fate {
        let Some(test) = self.graphics.depth else { return arrives };
        let (image, region) = (&machine.plan.images[test.image], machine.image_region(test.image));
        let offset = |aspect| plane_offset(image, aspect, 0, [fragment.pixel[0], fragment.pixel[1], 0], sample as u32);
        let (format, mut passes, mut depth) = (image.format.plane(Aspect::Depth), Fate::sure(true), None);
        if image.format.is_depth() {
            let old = machine.regions[region].read_texel(format, offset(Aspect::Depth))[0];
            if let Some([least, greatest]) = self.graphics.state.depth_bounds {
                let is_close = [least, greatest].iter().any(|bound| (old.as_f32() - bound).abs() < old.error);
                let is_close = is_close && [least, greatest] != [0.0, 1.0];
                let taint = old.taint.or(rounding_if(machine, is_close));
                arrives = arrives.and(Fate { happens: (least..=greatest).contains(&old.as_f32()), taint });
            }
            let new = self.depth_of(machine, fragment, sample, exports.depth, format);
            passes = Self::test_depth(
                machine,
                test,
                format,
                [new, old],
                exports.depth.is_none().then_some((fragment, sample)),
            );
            depth = test.write.then_some(new);
        }
        if let Some(faces) = self.graphics.state.stencil.filter(|_| image.format.has_stencil()) {
            let face = faces[usize::from(!fragment.primitive.is_front)];
            let reference = exports.stencil.unwrap_or(Word::exact(face.reference.into()));
            arrives = self.test_stencil(machine, (region, offset(Aspect::Stencil)), face, reference, arrives, passes);
        }
        let survives = arrives.and(passes);
        if let Some(depth) = depth {
            self.store(machine, (region, offset(Aspect::Depth)), format, [depth; 4], 1, survives);
        }
        survives
    }

    fn depth_of(
        &self,
        machine: &mut Machine,
        fragment: &Fragment,
        sample: usize,
        written: Option<Word>,
        format: Format,
    ) -> Word {
        let own = fragment.at_sample(sample).map(|position| fragment.depth(position)).unwrap_or_default();
        let mut depth = Real::read(written.unwrap_or(own), 32);
        let is_only_clipped = written.is_none() && fragment.primitive.bias.value == 0.0;
        if self.graphics.state.depth_clamp || is_only_clipped {
            let [near, far] = self.graphics.state.viewport.map_or([0.0, 1.0], |it| it.depths.map(f64::from));
            depth = depth.stepped(|it| it.max(near.min(far)).min(near.max(far)));
        }
        let is_float = format == Format::Depth32float;
        match (self.has_unrestricted_depths, self.clamps_depths) {
            (true, _) if is_float => depth.word(),
            (false, false) if !(0.0..=1.0).contains(&depth.value) => {
                depth.word().tainted(machine.log.undefined(self.site, "the fragment's depth is outside 0 to 1"))
            }
            _ => depth.clamp(0.0, 1.0).word(),
        }
    }

    /// `source` is the sample that the new depth is interpolated for, if it is.
    fn test_depth(
        machine: &mut Machine,
        test: DepthTest,
        format: Format,
        [new, old]: [Word; 2],
        source: Option<(&Fragment, usize)>,
    ) -> Fate {
        let stored = |depth| texture::encode(format, [depth; 4], &mut [0; 4][..format.texel_bytes()])[0];
        // The same arithmetic gives the same depth twice, however inexact it is.
        if let Some((fragment, sample)) = source.filter(|(fragment, _)| fragment.primitive.bias.separates)
            && (0.0..1.0).contains(&old.as_f32())
            && old.bits != 0
            && fragment.at_sample(sample).is_some_and(|at| stored(fragment.unbiased_depth(at)).bits == old.bits)
        {
            return compared(test.compare, fragment.primitive.bias.value.partial_cmp(&0.0), old.taint);
        }
        let rounded = stored(new);
        let is_close = rounded.bits != old.bits && (rounded.as_f32() - old.as_f32()).abs() <= rounded.error + old.error;
        let taint = new.taint.or(old.taint).or(rounding_if(machine, is_close));
        compared(test.compare, rounded.as_f32().partial_cmp(&old.as_f32()), taint)
    }

    /// Returns whether the sample goes on to the depth test.
    fn test_stencil(
        &self,
        machine: &mut Machine,
        place: (usize, usize),
        face: Stencil,
        reference: Word,
        arrives: Fate,
        depth: Fate,
    ) -> Fate {
        let old = machine.regions[place.0].read(place.1, 1);
        let masked = |word: Word| word.bits as u8 & face.compare_mask as u8;
        let passes = compared(face.compare, Some(masked(reference).cmp(&masked(old))), old.taint.or(reference.taint));
        let outcomes = [(!passes, face.fail), (passes.and(!depth), face.depth_fail), (passes.and(depth), face.pass)];
        for (fate, op) in outcomes.into_iter().filter(|&(_, op)| op != StencilOp::Keep) {
            let mask = face.write_mask as u8;
            let bits = operate(op, old.bits as u8, reference.bits as u8) & mask | old.bits as u8 & !mask;
            let forgets = mask == u8::MAX && matches!(op, StencilOp::Zero | StencilOp::Replace);
            let new = Word::exact(bits.into())
                .tainted(if forgets { Taint::NONE } else { old.taint })
                .tainted(reference.taint);
            self.store(machine, place, Format::S8_UINT, [new; 4], 1, arrives.and(fate));
        }
        arrives.and(passes)
    }
}
