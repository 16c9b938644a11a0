//! Reads, writes, samples and queries images and texel buffers.

use rspirv::spirv::Dim;

use super::Runner;
use super::access::Place;
use super::quads::Slope;
use crate::plan::{Aspect, Descriptor, Dimension, Format, Image, Scalar};
use crate::reference::alu::{FloatRules, Real};
use crate::reference::code::{ImageAccess, ImageAction, Sharing, Slot, Span, pointer};
use crate::reference::machine::{Ran, texel_offset};
use crate::reference::order::Class;
use crate::reference::races::Kind;
use crate::reference::texture::{self, Lod, SampleRequest};
use crate::reference::{FindingKind, Taint, Unmodelled, Word};

/// What a handle names.
#[derive(Clone, Copy)]
struct Texels<'p> {
    slot: usize,
    region: usize,
    format: Format,
    /// A texel buffer has none.
    image: Option<&'p Image>,
    /// The level that the shader calls 0.
    base: u32,
}

impl Texels<'_> {
    fn level_count(&self) -> u32 {
        self.image.map_or(1, |image| image.level_count().saturating_sub(self.base))
    }
}

/// How many components a coordinate has before its layer.
fn axes(dim: Dim) -> usize {
    match dim {
        Dim::Dim1D | Dim::DimBuffer => 1,
        Dim::Dim3D | Dim::DimCube => 3,
        _ => 2,
    }
}

impl<'p> Runner<'_, 'p> {
    pub(super) fn image(&mut self, access: &ImageAccess) -> Ran {
        let helpers = self.team.helpers;
        self.charge(if matches!(access.action, ImageAction::Sample { .. } | ImageAction::Gather { .. }) {
            200
        } else {
            8
        });
        let samples =
            matches!(access.action, ImageAction::Sample { .. } | ImageAction::Gather { .. } | ImageAction::QueryLod);
        let derives = samples
            && !matches!(access.action, ImageAction::Gather { .. })
            && access.lod.is_none()
            && access.gradients.is_none();
        let non_uniform = if derives { self.non_uniform_derivative() } else { Taint::NONE };
        for lane in self.in_any_order() {
            let handle = self.team.get(lane, access.handle);
            self.steer(lane, handle.taint);
            // The atomic that uses a texel pointer is the access.
            for register in (access.handle..=access.handle + usize::from(samples))
                .filter(|_| access.action != ImageAction::TexelPointer)
            {
                self.use_descriptor(lane, self.team.get(lane, register).bits as usize, access.sharing.is_non_uniform);
            }
            let result = match (access.action, self.texels(handle.bits as usize)) {
                (ImageAction::Write, _) if helpers.has(lane) => continue,
                (ImageAction::Write, Some(texels)) => {
                    self.write_texel(lane, access, texels);
                    continue;
                }
                (_, None) => return Err(Unmodelled("an image beyond its array of descriptors".into()).into()),
                (ImageAction::Read, Some(texels)) => self.read_texel(lane, access, texels),
                (ImageAction::TexelPointer, Some(texels)) => [self.texel_pointer(lane, access, texels); 4],
                (ImageAction::QuerySize, Some(texels)) => self.size(lane, access, texels),
                (ImageAction::QueryLevels, Some(it)) => [Word::exact(it.level_count().into()); 4],
                (ImageAction::QuerySamples, Some(it)) => [Word::exact(it.image.map_or(1, |it| it.samples).into()); 4],
                (_, Some(texels)) => self.sample(lane, access, texels, non_uniform)?,
            };
            for (register, word) in access.value.range().zip(result) {
                self.set_fresh(lane, register, word.tainted(handle.taint));
            }
        }
        Ok(())
    }

    fn texels(&self, slot: usize) -> Option<Texels<'p>> {
        use Descriptor::*;
        let (plan, bound) = (self.machine.plan, self.shader.slots[slot]);
        let (format, image) = match bound {
            Slot::Bound(StorageTexelBuffer(_, format) | UniformTexelBuffer(_, format)) => (format, None),
            Slot::Bound(StorageImage(image) | SampledImage(image) | CombinedImageSampler { image, .. }) => {
                (plan.images[image].format.plane(Aspect::Depth), Some(&plan.images[image]))
            }
            _ => return None,
        };
        Some(Texels {
            slot,
            region: self.machine.region_of(bound, 0),
            format,
            image,
            base: self.shader.windows[slot].base_level,
        })
    }

    /// Missing components are zero.
    fn padded<const N: usize>(&self, lane: usize, span: Span) -> [Word; N] {
        std::array::from_fn(|index| self.team.words(lane, span).get(index).copied().unwrap_or_default())
    }

    fn texel_pointer(&mut self, lane: usize, access: &ImageAccess, texels: Texels) -> Word {
        let coordinate: [Word; 3] = self.padded(lane, access.coordinate);
        let shift: [Word; 3] = self.padded(lane, access.offset.unwrap_or_default());
        let [level, sample] =
            [access.lod, access.sample].map(|it| it.map_or(Word::default(), |it| self.team.get(lane, it)));
        let [x, y, z] = [0, 1, 2].map(|axis| (coordinate[axis].bits as u32).wrapping_add(shift[axis].bits as u32));
        let used = axes(access.dim) + usize::from(access.arrayed);
        let at = match (access.dim, used) {
            (Dim::Dim1D, 2) => [x, 0, y],
            (_, 1) => [x, 0, 0],
            (_, 2) => [x, y, 0],
            _ => [x, y, z],
        };
        let offset = match texels.image {
            None => Some(x as usize * texels.format.texel_bytes()),
            Some(image) => (level.bits < texels.level_count().into()
                && sample.bits < image.samples.into()
                && at.iter().zip(image.level_size(texels.base + level.bits as u32)).all(|(&at, len)| at < len))
            .then(|| texel_offset(image, texels.base + level.bits as u32, at, sample.bits as u32)),
        };
        let offset = offset.and_then(|offset| u32::try_from(offset).ok()).map_or(pointer::STRAY, u64::from);
        let words = coordinate[..used.min(3)].iter().chain(&shift).chain([&level, &sample]);
        let taint = words.fold(Taint::NONE, |taint, word| taint.or(word.taint));
        Word::exact((texels.slot as u64 * pointer::NEXT_SLOT) | offset).tainted(taint)
    }

    fn read_texel(&mut self, lane: usize, access: &ImageAccess, texels: Texels) -> [Word; 4] {
        let (pointer, size) = (self.texel_pointer(lane, access, texels), texels.format.texel_bytes());
        // Reading outside an image harms nothing but the value, which compilers often discard.
        if texels.image.is_some() && pointer.bits & pointer::STRAY != 0 {
            let message = || format!("a read out of bounds in {}", self.machine.regions[texels.region].name);
            return [Word::exact(0).tainted(self.machine.log.taint(FindingKind::OutOfBounds, &[self.site], message));
                4];
        }
        match self.place(lane, pointer.bits, (0, size), false) {
            Ok(place) => self.fetch(lane, place, texels.format, access.sharing).map(|word| word.tainted(pointer.taint)),
            Err(instead) => [instead; 4],
        }
    }

    fn fetch(&mut self, lane: usize, place: Place, format: Format, sharing: Sharing) -> [Word; 4] {
        let read = self.access(lane, place, Kind::Read, sharing);
        let race = self.watch(place, format.texel_bytes(), read);
        self.machine.regions[place.region].read_texel(format, place.offset).map(|word| word.tainted(race))
    }

    fn write_texel(&mut self, lane: usize, access: &ImageAccess, texels: Texels) {
        let (pointer, size) = (self.texel_pointer(lane, access, texels), texels.format.texel_bytes());
        self.steer(lane, pointer.taint);
        // Vulkan drops a write outside an image.
        if texels.image.is_some() && pointer.bits & pointer::STRAY != 0 {
            return;
        }
        let Ok(place) = self.place(lane, pointer.bits, (0, size), true) else { return };
        let write = self.access(lane, place, Kind::Write, access.sharing);
        let race = self.watch(place, size, write);
        let texel = self.padded(lane, access.value).map(|word| word.tainted(race));
        self.machine.changes += 1;
        self.note_write(place, size);
        self.machine.regions[place.region].write_texel(
            texels.format,
            place.offset,
            texel,
            &mut self.machine.log,
            self.site,
        );
    }

    fn size(&mut self, lane: usize, access: &ImageAccess, texels: Texels) -> [Word; 4] {
        let Some(image) = texels.image else {
            return [Word::exact((self.window(texels.slot, texels.region).len() / texels.format.texel_bytes()) as u64);
                4];
        };
        let level = access.lod.map_or(Word::default(), |lod| self.team.get(lane, lod));
        if level.bits >= texels.level_count().into() {
            return [self.undefined("the image has no such level"); 4];
        }
        let [width, height, depth] = image.level_size(texels.base + level.bits as u32);
        let size = match image.dimension {
            Dimension::D1Array => [width, depth, 0, 0],
            Dimension::CubeArray => [width, height, depth / 6, 0],
            _ => [width, height, depth, 0],
        };
        size.map(|len| Word::exact(len.into()).tainted(level.taint))
    }

    fn lod(&mut self, lane: usize, access: &ImageAccess, non_uniform: Taint) -> Lod {
        let bias = access.bias.map_or(Word::default(), |bias| self.team.get(lane, bias));
        let [dx, dy] = match (access.lod, access.gradients, access.action) {
            (Some(lod), ..) => return Lod::Explicit(self.team.get(lane, lod)),
            (.., ImageAction::Gather { .. }) => return Lod::default(),
            (_, Some(gradients), _) => gradients.map(|span| self.padded(lane, span)),
            _ => [false, true].map(|along_y| {
                let (first, axes) = (access.coordinate.at, axes(access.dim));
                let mut slopes = [Word::default(); 3];
                for (axis, slope) in slopes.iter_mut().enumerate().take(axes) {
                    let mut values = self.across_quad(lane, first + axis);
                    if access.action == (ImageAction::Sample { projective: true }) {
                        for (value, q) in values.iter_mut().zip(self.across_quad(lane, first + axes)) {
                            *value = (Real::read(*value, 32) / Real::read(q, 32)).word();
                        }
                    }
                    let coarse = Slope { along_y, fine: false, rules: FloatRules::USUAL, scalar: Scalar::F32 };
                    *slope = self.slope(lane, coarse, values).tainted(non_uniform);
                }
                slopes
            }),
        };
        Lod::Gradients { dx, dy, bias }
    }

    fn sample(&mut self, lane: usize, access: &ImageAccess, texels: Texels, non_uniform: Taint) -> Ran<[Word; 4]> {
        let sampler = self.shader.slots[self.team.get(lane, access.handle + 1).bits as usize];
        let (Some(image), Slot::Bound(Descriptor::Sampler(sampler) | Descriptor::CombinedImageSampler { sampler, .. })) =
            (texels.image, sampler)
        else {
            return Err(Unmodelled("a sampler beyond its array of descriptors".into()).into());
        };
        let (sampler, axes) = (&self.machine.plan.samplers[sampler], axes(access.dim));
        let last = self.padded::<4>(lane, access.coordinate)[axes];
        let offsets = access.offset.unwrap_or_default();
        let mut request = SampleRequest {
            coordinate: self.padded(lane, Span { len: axes, ..access.coordinate }),
            layer: if access.arrayed { last } else { Word::default() },
            lod: self.lod(lane, access, non_uniform),
            min_lod: access.min_lod.map(|least| self.team.get(lane, least)),
            offset: self.padded(lane, offsets),
            dref: access.dref.map(|dref| self.team.get(lane, dref)),
            gather: if let ImageAction::Gather { component, .. } = access.action {
                Some(component.into())
            } else {
                None
            },
            projective: (access.action == ImageAction::Sample { projective: true }).then_some(last),
        };
        let four: [Word; 8] = self.padded(lane, offsets);
        let mut fetch = |level, at| {
            let place = Place {
                region: texels.region,
                offset: texel_offset(image, texels.base + level, at, 0),
                class: Class::Image,
                slot: texels.slot,
            };
            self.fetch(lane, place, texels.format, access.sharing)
        };
        let levels = vec![Vec::new(); texels.level_count() as usize];
        let image = &Image {
            name: String::new(),
            format: texels.format,
            size: image.level_size(texels.base),
            levels,
            ..*image
        };
        match access.action {
            ImageAction::QueryLod => {
                let [level, lod] = texture::query_lod(image, sampler, &request);
                Ok([level, lod, lod, lod])
            }
            // Each offset picks the first texel of its own footprint, which a gather returns last.
            ImageAction::Gather { four_offsets: true, .. } => {
                let mut result = [Word::default(); 4];
                for (word, offset) in result.iter_mut().zip(four.chunks(2)) {
                    request.offset = [offset[0], offset[1], Word::default()];
                    *word = texture::sample(image, sampler, &request, &mut fetch)?[3];
                }
                Ok(result)
            }
            _ => Ok(texture::sample(image, sampler, &request, &mut fetch)?),
        }
    }
}
