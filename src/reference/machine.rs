//! The state of the interpreted device, which lasts through all the steps of a plan.

use fastrand::Rng;

use super::code::{Shader, Slot};
use super::history::Histories;
use super::limits::{MAX_RECORDS, MAX_WORK};
use super::log::{Log, NO_SITE};
use super::memory::Region;
use super::order::Order;
use super::races::Races;
use super::reordering::Reordering;
use super::{Unmodelled, Word, World};
use crate::plan::{Descriptor, Format, Image, Number, Plan, Scalar};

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
    /// The buffers, the images, the push constants, then the memory of each resident workgroup.
    pub regions: Vec<Region>,
    pub work: u64,
    /// Counts what an invocation's registers do not show: changes to memory, barriers and chance.
    pub changes: u64,
    pub samples_passed: u64,
}

/// Where a texel lies in its image's region: level after level, and in each, sample after sample.
pub fn texel_offset(image: &Image, level: u32, [x, y, z]: [u32; 3], sample: u32) -> usize {
    let [width, height, depth] = image.level_size(level).map(|len| len as usize);
    let texel = ((sample as usize * depth + z as usize) * height + y as usize) * width + x as usize;
    (0..level).map(|above| image.level_bytes(above)).sum::<usize>() + texel * image.format.texel_bytes()
}

impl<'p> Machine<'p> {
    pub fn new(plan: &'p Plan, world: World, log: Log, races: Races, has_narrow_scalars: bool) -> Self {
        let cell =
            |format: Format| format.channels().iter().map(|it| it.scalar.bits / 8).min().unwrap_or(0).clamp(1, 4);
        let mut cells = vec![if has_narrow_scalars { 1 } else { 4 }; plan.buffers.len()];
        for descriptor in plan.pipelines.iter().flat_map(|it| &it.bindings).flat_map(|it| &it.descriptors) {
            if let Descriptor::StorageTexelBuffer(buffer, format) = *descriptor {
                cells[buffer] = cells[buffer].min(cell(format));
            }
        }
        let buffers = plan.buffers.iter().zip(cells);
        let buffers = buffers.map(|(buffer, cell)| Region::new(buffer.name.clone(), buffer.bytes.clone(), cell.into()));
        let images = plan.images.iter().map(|image| {
            let mut bytes = image.levels.concat();
            bytes.resize(bytes.len().max(image.level_bytes(0) * image.samples as usize), 0);
            Region::new(image.name.clone(), bytes, cell(image.format).into())
        });
        let regions = buffers.chain(images).collect();
        let (rng, order, samples_passed) = (Rng::with_seed(world.seed), Order::default(), 0);
        let reordering = Reordering::default();
        Self { plan, world, rng, log, order, races, reordering, regions, work: 0, changes: 0, samples_passed }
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
        self.regions.push(Region::new(
            "the push constants".into(),
            self.plan.pipelines[pipeline].push_constants.clone(),
            4,
        ));
        for region in &mut self.regions {
            (region.watched, region.histories) = (false, Histories::default());
        }
        for &descriptor in shaders.iter().flat_map(|shader| &shader.writable) {
            let region = self.region_of(Slot::Bound(descriptor), 0);
            self.regions[region].watched = true;
            self.work += self.regions[region].bytes.len() as u64 / 256;
        }
        self.races.step += 1;
        self.reordering.begin_step();
        self.order = order;
    }

    pub fn spend(&mut self, work: u64) -> Ran {
        self.work = self.work.saturating_add(work).saturating_add(std::mem::take(&mut self.order.searched));
        if self.work > MAX_WORK {
            return Err(Unmodelled(format!("plans of more than {MAX_WORK} instructions")).into());
        }
        if self.order.records > MAX_RECORDS {
            return Err(Unmodelled(format!("steps of more than {MAX_RECORDS} shared accesses")).into());
        }
        Ok(())
    }

    pub fn clear(&mut self, image: usize, value: [Number; 4]) -> Ran {
        let format = self.plan.images[image].format;
        let scalar = Scalar::new(format.shader_kind(), 32);
        let texel = value.map(|number| Word::exact(scalar.encode(number)));
        let (index, size) = (self.image_region(image), format.texel_bytes());
        self.spend((self.regions[index].bytes.len() / size) as u64 * 4)?;
        for offset in (0..self.regions[index].bytes.len()).step_by(size) {
            self.regions[index].write_texel(format, offset, texel, &mut self.log, NO_SITE);
        }
        Ok(())
    }
}
