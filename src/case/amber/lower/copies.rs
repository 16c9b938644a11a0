//! Keeps the copies of a script's buffer in sync: a plan may hold it as a buffer and as several images.
//!
//! Amber keeps each buffer's bytes on the host, and copies them to the device and back around every
//! command. Here a plan's buffer stands for the host, and a copy is made only when a stale one is used.
//! As in Amber, every mip level starts at the first byte.

use std::collections::{HashMap, HashSet};

use super::Lowering;
use crate::case::Problem;
use crate::plan::{Aspect, Format, Image, Number, Plane, Source, Step, Store};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Role {
    Bytes,
    /// Behind descriptors whose first mip level is this one.
    Descriptor(u32),
    /// Of which this mip level is drawn to.
    Attachment(u32),
}

#[derive(Clone, Copy)]
pub(super) struct Use {
    pub buffer: usize,
    pub role: Role,
    pub writes: bool,
}

#[derive(Default)]
pub(super) struct Copies {
    /// Indices of the plan's buffers or images.
    made: HashMap<Role, usize>,
    fresh: HashSet<Role>,
    /// The copy that was written last, while the bytes lack its contents.
    ahead: Option<Role>,
    pub has_changed: bool,
    /// Of the present contents.
    snapshot: Option<usize>,
}

impl Lowering<'_> {
    /// Samples cannot be copied, so they have one image for every use.
    fn shared_role(&self, buffer: usize, role: Role) -> Role {
        if self.script.buffers[buffer].samples > 1 && role != Role::Bytes { Role::Attachment(0) } else { role }
    }

    /// The first `len` bytes that the buffer starts with.
    pub(super) fn first_contents(&mut self, buffer: usize, len: usize) -> Result<Vec<u8>, Problem> {
        self.reserve(len)?;
        let given = &self.script.buffers[buffer].bytes;
        let mut bytes = given[..len.min(given.len())].to_vec();
        bytes.resize(len, 0);
        Ok(bytes)
    }

    /// The index of the plan's buffer or image.
    pub(super) fn copy_for(&mut self, buffer: usize, role: Role) -> Result<usize, Problem> {
        let (role, declared) = (self.shared_role(buffer, role), &self.script.buffers[buffer]);
        if let Some(&index) = self.copies[buffer].made.get(&role) {
            return Ok(index);
        }
        if declared.len == 0 {
            return Err(self.error(format!("`{}` is empty", declared.name)));
        }
        let index = if role == Role::Bytes {
            let bytes = self.first_contents(buffer, self.host_len(buffer))?;
            self.plan.add_buffer(&declared.name, bytes)
        } else {
            self.add_image(buffer)?
        };
        let copies = &mut self.copies[buffer];
        copies.made.insert(role, index);
        if !copies.has_changed || declared.samples > 1 {
            copies.fresh.insert(role);
        }
        Ok(index)
    }

    fn add_image(&mut self, buffer: usize) -> Result<usize, Problem> {
        let declared = &self.script.buffers[buffer];
        let (name, size, dimension, samples) =
            (declared.name.clone(), declared.size, declared.dimension, declared.samples);
        let wrong = |why: &str| self.error_at(&declared.span, format!("`{name}` cannot be an image: {why}"));
        let format = declared.element.format.ok_or_else(|| wrong("its type is not a Vulkan format"))?;
        if size.iter().fold(1_usize, |all, &len| all.saturating_mul(len as usize)) > declared.len {
            return Err(wrong("it has fewer elements than texels"));
        }
        if size.iter().all(|side| side.checked_shr(declared.levels - 1).unwrap_or(0) == 0) {
            return Err(wrong("it is too small for its mip levels"));
        }
        if samples > 1 && declared.levels > 1 {
            return Err(wrong("it has both samples and mip levels"));
        }
        let (index, mut image) =
            (self.plan.images.len(), Image { name, format, dimension, size, samples, levels: Vec::new() });
        if samples > 1 {
            self.reserve(image.level_bytes(0).saturating_mul(samples as usize))?;
            self.plan.steps.push(Step::Clear { image: index, level: 0, value: [Number::Int(0); 4] });
        }
        for level in (0..declared.levels).filter(|_| samples == 1) {
            let mut bytes = self.first_contents(buffer, image.level_bytes(level))?;
            if format.has_stencil() {
                let (plane, start) = (image.plane_range(level, Aspect::Stencil), self.stencil_start(buffer));
                let given = declared.bytes.iter().skip(start).copied().chain(std::iter::repeat(0));
                bytes[plane].iter_mut().zip(given).for_each(|(byte, given)| *byte = given);
            }
            image.levels.push(bytes);
        }
        self.plan.images.push(image);
        self.image_spans.push(declared.span.clone());
        Ok(index)
    }

    /// A 24-bit depth fills its element, so the stencil values come after the bytes that a script can see.
    fn host_len(&self, buffer: usize) -> usize {
        let declared = &self.script.buffers[buffer];
        let hidden = if declared.element.format == Some(Format::D24_UNORM_S8_UINT) { declared.len } else { 0 };
        declared.byte_len().saturating_add(hidden)
    }

    fn stencil_start(&self, buffer: usize) -> usize {
        self.host_len(buffer) - self.script.buffers[buffer].len
    }

    /// Each plane of one level, with its place in the bytes.
    fn planes(&mut self, buffer: usize, image: usize, level: u32) -> Result<Vec<(Store, Store)>, Problem> {
        let bytes = self.copy_for(buffer, Role::Bytes)?;
        let ends = |&aspect| {
            let offset = if aspect == Aspect::Stencil { self.stencil_start(buffer) } else { 0 };
            (Store::Plane(Plane { image, level, aspect }), Store::Buffer { buffer: bytes, offset })
        };
        Ok(self.plan.images[image].format.aspects().iter().map(ends).collect())
    }

    /// Adds the steps after which this copy has the buffer's present contents.
    pub(super) fn refresh(&mut self, buffer: usize, role: Role) -> Result<(), Problem> {
        let (index, declared) = (self.copy_for(buffer, role)?, &self.script.buffers[buffer]);
        if declared.samples > 1 && role == Role::Bytes {
            return Err(self
                .error(format!("`{}` has several samples, so only a shader or a resolve can read it", declared.name)));
        }
        if declared.samples > 1 || self.copies[buffer].fresh.contains(&role) {
            return Ok(());
        }
        let levels = match role {
            Role::Descriptor(first) => first..declared.levels,
            Role::Attachment(level) => level..level + 1,
            Role::Bytes => 0..0,
        };
        if let Some(ahead @ (Role::Descriptor(level) | Role::Attachment(level))) = self.copies[buffer].ahead.take() {
            let planes = self.planes(buffer, self.copies[buffer].made[&ahead], level)?;
            self.plan.steps.extend(planes.into_iter().map(|(from, to)| Step::Copy { from, to }));
        }
        for level in levels {
            let planes = self.planes(buffer, index, level)?;
            self.plan.steps.extend(planes.into_iter().map(|(to, from)| Step::Copy { from, to }));
        }
        self.copies[buffer].fresh.extend([role, Role::Bytes]);
        Ok(())
    }

    /// A small mip level covers only the first bytes, and the rest must not be lost.
    pub(super) fn before_overwriting(&mut self, buffer: usize, role: Role) -> Result<(), Problem> {
        let is_partial =
            matches!(role, Role::Attachment(1..)) && self.copies[buffer].ahead.is_some_and(|it| it != role);
        if is_partial { self.refresh(buffer, Role::Bytes) } else { Ok(()) }
    }

    pub(super) fn wrote(&mut self, buffer: usize, role: Role) {
        let (role, declared) = (self.shared_role(buffer, role), &self.script.buffers[buffer]);
        let copies = &mut self.copies[buffer];
        copies.fresh = HashSet::from([role]);
        copies.ahead = (role != Role::Bytes && declared.samples == 1).then_some(role);
        (copies.has_changed, copies.snapshot) = (true, None);
    }

    pub(super) fn refuse_two_writers(&self, uses: &[Use]) -> Result<(), Problem> {
        let mut writers = HashMap::new();
        for used in uses.iter().filter(|used| used.writes) {
            if writers.insert(used.buffer, used.role).is_some_and(|other| other != used.role) {
                let name = &self.script.buffers[used.buffer].name;
                return Err(self.error(format!("the pipeline writes to `{name}` as two kinds of resource")));
            }
        }
        Ok(())
    }

    pub(super) fn snapshot(&mut self, buffer: usize) -> Result<usize, Problem> {
        if let Some(snapshot) = self.copies[buffer].snapshot {
            return Ok(snapshot);
        }
        let (len, copies) = (self.host_len(buffer), &self.copies[buffer]);
        let whole = copies.ahead.filter(|role| matches!(role, Role::Descriptor(0) | Role::Attachment(0)));
        let image = whole.map(|role| copies.made[&role]).filter(|&image| self.plan.images[image].level_bytes(0) == len);
        let source = match image {
            Some(image) => Source::Image(image),
            None => Source::Buffer(self.present_bytes(buffer)?),
        };
        self.reserve(len)?;
        self.plan.steps.push(Step::Snapshot(source));
        self.copies[buffer].snapshot = Some(self.snapshots);
        self.snapshots += 1;
        Ok(self.snapshots - 1)
    }

    fn present_bytes(&mut self, buffer: usize) -> Result<usize, Problem> {
        self.refresh(buffer, Role::Bytes)?;
        self.copy_for(buffer, Role::Bytes)
    }

    pub(super) fn copy(&mut self, from: usize, to: usize) -> Result<(), Problem> {
        let [source, target] = [from, to].map(|buffer| &self.script.buffers[buffer]);
        if source.byte_len() != target.byte_len() || target.samples > 1 {
            return Err(self.error(format!("`{}` and `{}` differ in size or samples", source.name, target.name)));
        }
        let ends = [self.present_bytes(from)?, self.copy_for(to, Role::Bytes)?];
        let [source, target] = ends.map(|buffer| Store::Buffer { buffer, offset: 0 });
        self.plan.steps.push(Step::Copy { from: source, to: target });
        self.wrote(to, Role::Bytes);
        Ok(())
    }

    pub(super) fn write(&mut self, buffer: usize, offset: usize, bytes: &[u8]) -> Result<(), Problem> {
        let index = self.present_bytes(buffer)?;
        if offset.saturating_add(bytes.len()) > self.plan.buffers[index].bytes.len() {
            return Err(self.error("this writes past the end of the buffer"));
        }
        self.reserve(bytes.len())?;
        self.plan.steps.extend((!bytes.is_empty()).then(|| Step::Write { buffer: index, offset, bytes: bytes.into() }));
        self.wrote(buffer, Role::Bytes);
        Ok(())
    }
}
