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
            for offset in bytes.step_by(format.texel_bytes()) {
                self.regions[region].write_texel(format, offset, texel, &mut self.log, NO_SITE);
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

    /// A doubt that reaches a snapshot is a finding.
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
            Source::SamplesPassed => Region::new(String::new(), self.samples_passed.to_le_bytes().to_vec(), 8),
        };
        let len = part.bytes.len();
        execution.doubts.push(part.doubts(len).map(|(bytes, doubt)| (bytes, self.log.report(doubt))).collect());
        execution.errors.push(part.errors(len).collect());
        execution.readback.snapshots.push(part.bytes);
        self.spend(len as u64 / 16)
    }
}
