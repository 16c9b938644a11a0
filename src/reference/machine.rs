//! The state of the interpreted device, which lasts through all the steps of a plan.

use fastrand::Rng;

use super::code::{Shader, Slot};
use super::contention::Delay;
use super::history::Histories;
use super::limits::MAX_RECORDS;
use super::log::{Log, SiteId};
use super::memory::Region;
use super::order::Order;
use super::races::Races;
use super::reordering::Reordering;
use super::tangles::Census;
use super::{Taint, Unmodelled, World};
use crate::plan::{Aspect, Descriptor, Format, Image, Plan, Step, Store};

/// Why a step ends early.
pub enum Stop {
    Unmodelled(Unmodelled),
    /// An invocation is endless or stuck, and a finding says so.
    Unfinished,
}

impl From<Unmodelled> for Stop {
    fn from(unmodelled: Unmodelled) -> Self {
        Self::Unmodelled(unmodelled)
    }
}

pub type Ran<T = ()> = Result<T, Stop>;

pub struct Machine<'p> {
    pub plan: &'p Plan,
    pub world: World,
    pub rng: Rng,
    pub log: Log,
    pub order: Order,
    pub races: Races,
    pub reordering: Reordering,
    pub census: Census,
    pub delay: Option<&'p Delay>,
    /// What could take a helper invocation out of bounds on a real device, or keep it from ending.
    pub helper_hazard: Taint,
    /// The first atomic that gave a helper invocation a value.
    pub helper_atomic: Option<SiteId>,
    /// The first subgroup operation that ran where its tangle is not promised.
    pub first_unsettled: Option<SiteId>,
    /// The first workgroup barrier before which invocations need not have reconverged.
    pub first_parted_barrier: Option<SiteId>,
    /// By site, whether the instruction has written to memory in this step.
    pub has_written: Vec<bool>,
    /// The costliest invocation of this step, as [`Team::latency`](super::execute::Team::latency) counts.
    pub latency: u64,
    /// The buffers, the images, the push constants, then the memory of each resident workgroup.
    pub regions: Vec<Region>,
    pub work: u64,
    /// Counts what an invocation's registers do not show: changes to memory, barriers and chance.
    pub changes: u64,
    pub samples_passed: u64,
    pub counts_samples: bool,
    /// Of each pipeline, as the steps so far have left them.
    pub push_constants: Vec<Vec<u8>>,
}

/// Where a texel lies in its image's region: level after level, in each plane after plane, and in each
/// sample after sample.
pub fn plane_offset(image: &Image, aspect: Aspect, level: u32, [x, y, z]: [u32; 3], sample: u32) -> usize {
    let [width, height, depth] = image.level_size(level).map(|len| len as usize);
    let texel = ((sample as usize * depth + z as usize) * height + y as usize) * width + x as usize;
    let above = (0..level).map(|above| image.level_bytes(above)).sum::<usize>();
    let before = if aspect == Aspect::Stencil { image.plane_range(level, aspect).start } else { 0 };
    (above + before) * image.samples as usize + texel * image.format.plane(aspect).texel_bytes()
}

/// In the plane that a shader sees.
pub fn texel_offset(image: &Image, level: u32, at: [u32; 3], sample: u32) -> usize {
    plane_offset(image, image.format.aspects()[0], level, at, sample)
}

/// The size of a format's smallest channel.
fn cell(format: Format) -> u8 {
    let smallest = format.leaves().iter().map(|it| it.scalar.bits / 8).min().unwrap_or(0).clamp(1, 4);
    if format.has_stencil() { 1 } else { smallest }
}

/// For each buffer, the size of the smallest scalar that may get into it.
fn buffer_cells(plan: &Plan, has_narrow_scalars: bool) -> Vec<u8> {
    let mut cells = vec![if has_narrow_scalars { 1 } else { 4 }; plan.buffers.len()];
    for descriptor in plan.pipelines.iter().flat_map(|it| &it.bindings).flat_map(|it| &it.descriptors) {
        if let Descriptor::StorageTexelBuffer(buffer, format) = *descriptor {
            cells[buffer] = cells[buffer].min(cell(format));
        }
    }
    for step in plan.distinct_steps() {
        if let Step::Copy { from, to: Store::Buffer { buffer, .. } } = *step {
            cells[buffer] = cells[buffer].min(match from {
                Store::Buffer { buffer, .. } => cells[buffer],
                Store::Plane(plane) => cell(plan.images[plane.image].format.plane(plane.aspect)),
            });
        }
    }
    cells
}

impl<'p> Machine<'p> {
    pub fn new(plan: &'p Plan, world: World, log: Log, races: Races, has_narrow_scalars: bool) -> Self {
        let buffers = plan.buffers.iter().zip(buffer_cells(plan, has_narrow_scalars));
        let buffers = buffers.map(|(buffer, cell)| Region::new(buffer.name.clone(), buffer.bytes.clone(), cell.into()));
        let images = plan.images.iter().map(|image| {
            let mut bytes = Vec::new();
            for level in 0..image.level_count() {
                let end = bytes.len() + image.level_bytes(level) * image.samples as usize;
                bytes.extend(image.levels.get(level as usize).into_iter().flatten());
                bytes.resize(end, 0);
            }
            Region::new(image.name.clone(), bytes, cell(image.format).into())
        });
        let regions = buffers.chain(images).collect();
        let (rng, order, samples_passed) = (Rng::with_seed(world.seed), Order::default(), 0);
        let reordering = Reordering::default();
        Self {
            has_written: vec![false; log.site_count()],
            plan,
            world,
            rng,
            log,
            order,
            races,
            reordering,
            census: Census::default(),
            delay: None,
            helper_hazard: Taint::NONE,
            helper_atomic: None,
            first_unsettled: None,
            first_parted_barrier: None,
            latency: 0,
            regions,
            work: 0,
            changes: 0,
            samples_passed,
            counts_samples: plan.counts_samples(),
            push_constants: plan.pipelines.iter().map(|it| it.push_constants.clone()).collect(),
        }
    }

    pub fn image_region(&self, image: usize) -> usize {
        self.plan.buffers.len() + image
    }

    pub fn push_constant_region(&self) -> usize {
        self.image_region(self.plan.images.len())
    }

    /// `workgroup` is the region of the asking invocation's workgroup.
    pub fn region_of(&self, slot: Slot, workgroup: usize) -> usize {
        use Descriptor::*;
        match slot {
            Slot::Workgroup => workgroup,
            Slot::PushConstants | Slot::Bound(Sampler(_)) => self.push_constant_region(),
            Slot::Bound(StorageBuffer(buffer) | UniformBuffer(buffer)) => buffer,
            Slot::Bound(StorageTexelBuffer(buffer, _) | UniformTexelBuffer(buffer, _)) => buffer,
            Slot::Bound(StorageImage(image) | SampledImage(image) | CombinedImageSampler { image, .. }) => {
                self.image_region(image)
            }
        }
    }

    /// Forgets all accesses, since a full barrier lies between steps.
    pub fn begin_step(&mut self, pipeline: usize, shaders: &[Shader], order: Order) {
        self.regions.truncate(self.push_constant_region());
        self.regions.push(Region::new("the push constants".into(), self.push_constants[pipeline].clone(), 4));
        for region in &mut self.regions {
            (region.watched, region.histories) = (false, Histories::default());
        }
        for &descriptor in shaders.iter().flat_map(|shader| &shader.writable) {
            let region = self.region_of(Slot::Bound(descriptor), 0);
            self.regions[region].watched = true;
            self.work += self.regions[region].bytes.len() as u64 / 256;
        }
        self.work += 256 + self.regions.len() as u64;
        self.races.step += 1;
        self.reordering.begin_step();
        self.races.contention.begin_step();
        self.order = order;
    }

    /// A store that no invocation makes is there to be left out, so a check of what it could reach checks the shader.
    /// That is no longer its point where other stores have left tainted values.
    pub fn end_step(&mut self, shaders: &[Shader]) {
        self.census.end_step(self.races.step);
        for shader in shaders {
            for (_, reach) in shader.writes.iter().filter(|(site, _)| !self.has_written[*site as usize]) {
                let (first, end) = reach.slots.unwrap_or((0, shader.slots.len()));
                for slot in first..end {
                    let index = self.region_of(shader.slots[slot], self.push_constant_region());
                    let region = &mut self.regions[index];
                    let window = shader.windows[slot].bytes(region.bytes.len());
                    let (start, end) = reach.bytes.unwrap_or((0, usize::MAX));
                    let [start, end] =
                        [start, end].map(|at| window.start.saturating_add(at).min(window.end).min(region.bytes.len()));
                    if region.watched && !region.has_taints(start..end) {
                        region.note_write(start..end);
                    }
                }
            }
            shader.writes.iter().for_each(|&(site, _)| self.has_written[site as usize] = false);
        }
    }

    pub fn spend(&mut self, work: u64) -> Ran {
        self.work = self.work.saturating_add(work).saturating_add(std::mem::take(&mut self.order.searched));
        if self.work > self.world.max_work {
            return Err(Unmodelled(format!("plans of more than {} instructions", self.world.max_work)).into());
        }
        if self.order.records + self.census.records() > MAX_RECORDS {
            return Err(Unmodelled(format!("steps of more than {MAX_RECORDS} shared accesses")).into());
        }
        Ok(())
    }
}
