//! The steps that run no shader: clears, copies and snapshots.

use std::ops::Range;

use super::log::NO_SITE;
use super::machine::{Machine, Ran, plane_offset};
use super::memory::Region;
use super::{Execution, Word, texture};
use crate::plan::{Aspect, Number, Plane, Source, Store};

impl Machine<'_> {
    /// The region and bytes of all the samples of a plane.
    fn plane_bytes(&self, Plane { image, level, aspect }: Plane) -> (usize, Range<usize>) {
        let (region, image) = (self.image_region(image), &self.plan.images[image]);
        (
            region,
            plane_offset(image, aspect, level, [0; 3], 0)..plane_offset(image, aspect, level, [0; 3], image.samples),
        )
    }

    fn store_bytes(&self, store: Store) -> (usize, Range<usize>) {
        match store {
            Store::Buffer { buffer, offset } => (buffer, offset..offset + self.plan.store_bytes(store)),
            Store::Plane(plane) => self.plane_bytes(plane),
        }
    }

    pub fn clear(&mut self, image: usize, level: u32, value: [Number; 4]) -> Ran {
        let whole = self.plan.images[image].format;
        for &aspect in whole.aspects() {
            let (format, (region, bytes)) = (whole.plane(aspect), self.plane_bytes(Plane { image, level, aspect }));
            let value =
                if aspect == Aspect::Stencil { [Number::Int(value[1].as_int().unwrap_or(0) & 0xff); 4] } else { value };
            let texel = value.map(|number| Word::exact(texture::shader_scalar(format).encode(number)));
            self.spend((bytes.len() / format.texel_bytes()) as u64 * 4)?;
            let (region, mut done) = (&mut self.regions[region], format.texel_bytes());
            region.write_texel(format, bytes.start, texel, &mut self.log, NO_SITE);
            while done < bytes.len() {
                let cleared = region.part(bytes.start..bytes.start + done.min(bytes.len() - done));
                region.paste(bytes.start + done, &cleared);
                done += cleared.bytes.len();
            }
        }
        Ok(())
    }

    pub fn copy(&mut self, from: Store, to: Store) -> Ran {
        let [(source, read), (target, written)] = [from, to].map(|store| self.store_bytes(store));
        let len = read.len().min(written.len());
        if len > 0 {
            let part = self.regions[source].part(read.start..read.start + len);
            self.regions[target].paste(written.start, &part);
        }
        self.spend(16 + len as u64 / 16)
    }

    pub fn write(&mut self, buffer: usize, offset: usize, bytes: &[u8]) -> Ran {
        self.regions[buffer].paste(offset, &Region::new(String::new(), bytes.to_vec(), 1));
        self.spend(16 + bytes.len() as u64 / 16)
    }

    /// A taint that reaches a snapshot is a finding.
    pub fn snapshot(&mut self, source: Source, execution: &mut Execution) -> Ran {
        let part = match source {
            Source::Buffer(buffer) => self.regions[buffer].part(0..self.regions[buffer].bytes.len()),
            Source::Image(image) => {
                self.regions[self.image_region(image)].part(0..self.plan.images[image].level_bytes(0))
            }
            Source::Plane(plane) => {
                let (region, bytes) = self.plane_bytes(plane);
                self.regions[region].part(bytes)
            }
            Source::SamplesPassed => {
                let mut count = Region::new(String::new(), self.samples_passed.to_le_bytes().to_vec(), 8);
                count.note_write(0..8);
                count
            }
        };
        let len = part.bytes.len();
        let (hints, taints) = part.taints(len).partition(|(_, taint)| taint.is_hint());
        let mut reported =
            |runs: Vec<_>| runs.into_iter().map(|(bytes, taint)| (bytes, self.log.report(taint))).collect();
        execution.taints.push(reported(taints));
        execution.hints.push(reported(hints));
        execution.written.push(part.written().collect());
        execution.errors.push(part.errors(len).collect());
        execution.readback.snapshots.push(part.bytes);
        self.spend(len as u64 / 16)
    }
}
