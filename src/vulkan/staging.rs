//! The one host-visible buffer through which a plan's data is uploaded and its results are read back.
//!
//! gpu-allocator gives only `HOST_COHERENT` memory for the host, which every device has, so nothing
//! needs flushing even where other memory types are not coherent.

use ash::vk;
use gpu_allocator::MemoryLocation;

use super::Error;
use super::device::Device;
use super::objects::BoundBuffer;
use super::resources::GUARD_BYTES;
use crate::plan::{Format, Plan, Plane, Readback, Source, Step, Store, StrayWrite};

/// A multiple of every texel size, and of the 8 bytes of a query result.
const ALIGNMENT: usize = 96;
/// Fills what the device should overwrite, so that an earlier plan's right answer cannot stand in
/// for a copy that never happened.
pub(super) const UNWRITTEN: u8 = 0xcd;

/// Varies, so that no stray fill or copied word is likely to match it.
fn guard_byte(index: usize) -> u8 {
    0xa5 ^ (index as u8).wrapping_mul(37)
}

#[derive(Clone, Copy)]
pub(super) struct Region {
    pub offset: u64,
    pub size: u64,
}

impl Region {
    fn range(self) -> std::ops::Range<usize> {
        self.offset as usize..(self.offset + self.size) as usize
    }
}

pub(super) struct Staging<'d> {
    pub host: BoundBuffer<'d>,
    /// Each buffer, between its guards.
    pub buffers: Vec<Region>,
    /// Each that starts with texels.
    pub planes: Vec<(Plane, Region)>,
    /// The bytes of each write step, once however often it is repeated.
    pub writes: Vec<Region>,
    /// What copy steps pass through.
    pub scratch: Region,
    /// For each snapshot, its [stores](Plan::stores). An occlusion count has one `u64` for each draw so far.
    pub snapshots: Vec<Vec<Region>>,
    /// For each buffer, its two guards after the last step.
    pub guards: Vec<Region>,
}

impl<'d> Staging<'d> {
    pub fn new(device: &'d Device, plan: &Plan) -> Result<Self, Error> {
        let mut end = 0;
        let mut reserve = |size: usize| {
            let region = Region { offset: end as u64, size: size as u64 };
            end = (end + size).next_multiple_of(ALIGNMENT);
            region
        };
        let buffers: Vec<_> = plan.buffers.iter().map(|buffer| reserve(buffer.bytes.len() + 2 * GUARD_BYTES)).collect();
        let guards: Vec<_> = plan.buffers.iter().map(|_| reserve(2 * GUARD_BYTES)).collect();
        let (mut planes, mut writes, mut contents) = (Vec::new(), Vec::new(), Vec::new());
        for (image, planned) in plan.images.iter().enumerate() {
            for (level, bytes) in (0..).zip(&planned.levels).filter(|(_, bytes)| !bytes.is_empty()) {
                for &aspect in planned.format.aspects() {
                    let bytes = &bytes[planned.plane_range(level, aspect)];
                    let region = reserve(bytes.len());
                    planes.push((Plane { image, level, aspect }, region));
                    contents.push((region, bytes));
                }
            }
        }
        let mut longest_copy = 0;
        for step in plan.distinct_steps() {
            match step {
                Step::Write { bytes, .. } => {
                    let region = reserve(bytes.len());
                    writes.push(region);
                    contents.push((region, bytes));
                }
                Step::Copy { from, to } => longest_copy = plan.copied_bytes(*from, *to).max(longest_copy),
                Step::Dispatch { .. } | Step::Draw { .. } | Step::Clear { .. } => {}
                Step::Push { .. } | Step::Snapshot(_) | Step::Repeat { .. } => {}
            }
        }
        let scratch = reserve(longest_copy);
        let (mut snapshots, mut draws) = (Vec::new(), 0);
        for step in plan.unrolled() {
            draws += usize::from(step.draw().is_some());
            snapshots.extend(step.snapshot().map(|source| match source {
                Source::SamplesPassed => vec![reserve(draws * size_of::<u64>())],
                _ => plan.stores(source).into_iter().map(|store| reserve(plan.store_bytes(store))).collect(),
            }));
        }

        let mut host =
            BoundBuffer::new(device, "staging", end as u64, vk::BufferUsageFlags::empty(), MemoryLocation::GpuToCpu)?;
        let bytes = host.memory.allocation.mapped_slice_mut().expect("host memory is mapped");
        for (region, content) in contents {
            bytes[region.range()].copy_from_slice(content);
        }
        let mut staging = Self { host, buffers, planes, writes, scratch, snapshots, guards };
        staging.refill(plan, 0..plan.buffers.len());
        Ok(staging)
    }

    /// Readies a submission that uploads these buffers.
    pub fn refill(&mut self, plan: &Plan, buffers: impl Iterator<Item = usize>) {
        let bytes = self.host.memory.allocation.mapped_slice_mut().expect("host memory is mapped");
        for buffer in buffers {
            let (before, rest) = bytes[self.buffers[buffer].range()].split_at_mut(GUARD_BYTES);
            let (data, after) = rest.split_at_mut(rest.len() - GUARD_BYTES);
            data.copy_from_slice(&plan.buffers[buffer].bytes);
            for (index, byte) in before.iter_mut().chain(after).enumerate() {
                *byte = guard_byte(index);
            }
        }
        for region in self.snapshots.iter().flatten().chain(&self.guards).chain([&self.scratch]) {
            bytes[region.range()].fill(UNWRITTEN);
        }
    }

    /// Call once the submission has finished.
    pub fn read(&self, plan: &Plan) -> Readback {
        let bytes = self.host.memory.allocation.mapped_slice().expect("host memory is mapped");
        let snapshots = plan.snapshots().zip(&self.snapshots).map(|(source, regions)| {
            if source == Source::SamplesPassed {
                let counts = bytes[regions[0].range()].as_chunks().0.iter().map(|count| u64::from_le_bytes(*count));
                return counts.fold(0, u64::saturating_add).to_le_bytes().to_vec();
            }
            let mut snapshot = Vec::new();
            for (store, region) in plan.stores(source).into_iter().zip(regions) {
                snapshot.extend_from_slice(&bytes[region.range()]);
                // The byte beside a 24-bit depth is undefined. Depths come first, so there is nothing else yet.
                if matches!(store, Store::Plane(it) if plan.images[it.image].format.plane(it.aspect) == Format::X8_D24_UNORM) {
                    snapshot.iter_mut().skip(3).step_by(4).for_each(|byte| *byte = 0);
                }
            }
            snapshot
        });
        // Robust buffer access lets a write out of bounds land anywhere in the buffer's memory.
        let guards = if plan.robust_buffer_access { &[] } else { &self.guards[..] };
        let stray_writes = guards.iter().enumerate().filter_map(|(buffer, region)| {
            stray_write(buffer, plan.buffers[buffer].bytes.len(), &bytes[region.range()])
        });
        Readback { snapshots: snapshots.collect(), stray_writes: stray_writes.collect(), validation_errors: Vec::new() }
    }
}

fn stray_write(buffer: usize, len: usize, guards: &[u8]) -> Option<StrayWrite> {
    let mut changed = guards.iter().enumerate().filter(|&(index, &byte)| byte != guard_byte(index));
    let (index, &got) = changed.next()?;
    let offset = index as i64 - GUARD_BYTES as i64 + if index < GUARD_BYTES { 0 } else { len as i64 };
    Some(StrayWrite { buffer, offset, want: guard_byte(index), got, count: changed.count() + 1 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_guard_byte_is_placed_relative_to_the_buffer() {
        let mut guards: Vec<u8> = (0..2 * GUARD_BYTES).map(guard_byte).collect();
        assert_eq!(stray_write(0, 16, &guards), None);
        guards[GUARD_BYTES + 4] ^= 1;
        assert_eq!(stray_write(0, 16, &guards).map(|write| write.offset), Some(20));
        guards[GUARD_BYTES - 1] ^= 1;
        assert_eq!(stray_write(0, 16, &guards).map(|write| (write.offset, write.count)), Some((-1, 2)));
    }
}
