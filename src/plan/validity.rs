//! Finds where a plan breaks Vulkan's valid usage, whatever the device.
//!
//! It takes the plan's indices to be in range, and its bindings and attributes to be those that the shaders declare.

use std::collections::HashSet;

use super::{
    Address, Attribute, Descriptor, Dimension, Draw, Filter, Graphics, Image, Pipeline, Plan, Sampler, Source, Stage,
    Step, Store, Window, Work,
};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Flaw {
    pub culprit: Culprit,
    pub message: String,
}

/// An index into one of the plan's lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Culprit {
    Image(usize),
    Sampler(usize),
    Pipeline(usize),
    Step(usize),
}

type Checked = Result<(), String>;

macro_rules! require {
    ($holds:expr, $($message:tt)*) => {{
        let holds: bool = $holds;
        if !holds {
            return Err(format!($($message)*));
        }
    }};
}

fn each<T>(items: &[T], culprit: fn(usize) -> Culprit, check: impl Fn(&T) -> Checked) -> Result<(), Flaw> {
    let flaw = |index, message| Flaw { culprit: culprit(index), message };
    items.iter().enumerate().try_for_each(|(index, item)| check(item).map_err(|message| flaw(index, message)))
}

impl Plan {
    /// Gives the first flaw. No plan with one reaches a driver.
    pub fn validate(&self) -> Result<(), Flaw> {
        each(&self.images, Culprit::Image, check_image)?;
        each(&self.samplers, Culprit::Sampler, check_sampler)?;
        each(&self.pipelines, Culprit::Pipeline, |pipeline| self.check_pipeline(pipeline))?;
        let changing = self.changing_indices();
        each(&self.steps, Culprit::Step, |step| step.body().0.iter().try_for_each(|it| self.check_step(it, &changing)))
    }

    /// The index buffers whose contents are known only once the plan runs.
    pub fn changing_indices(&self) -> HashSet<usize> {
        let indexed = self.distinct_steps().filter_map(|step| Some(step.draw()?.indices?.buffer));
        let mut buffers: HashSet<_> = indexed.collect();
        buffers.retain(|&buffer| self.can_change(Source::Buffer(buffer)));
        buffers
    }

    fn check_pipeline(&self, pipeline: &Pipeline) -> Checked {
        for (stage, program) in pipeline.programs() {
            require!(
                stage == Stage::Compute || !program.subgroups.full,
                "only compute shaders can have full subgroups"
            );
        }
        let mut slots = HashSet::new();
        for binding in &pipeline.bindings {
            let slot = format!("set {}, binding {}", binding.set, binding.binding);
            require!(slots.insert((binding.set, binding.binding)), "{slot} is bound twice");
            let kind = |(descriptor, window): (_, Window)| {
                (std::mem::discriminant(&descriptor), window.dynamic_offset.is_some())
            };
            let kinds: HashSet<_> = binding.elements().map(kind).collect();
            require!(kinds.len() == 1, "{slot} needs descriptors of one kind");
            binding.elements().try_for_each(|(descriptor, window)| self.check_descriptor(descriptor, window))?;
        }
        match &pipeline.work {
            Work::Compute { .. } => Ok(()),
            Work::Graphics(graphics) => self.check_attachments(pipeline, graphics).and(self.check_state(graphics)),
        }
    }

    fn check_descriptor(&self, descriptor: Descriptor, window: Window) -> Checked {
        if let Some(buffer) = descriptor.buffer() {
            let (name, len) = (&self.buffers[buffer].name, self.buffers[buffer].bytes.len());
            let bytes = window.bytes(len);
            require!(bytes.start.max(bytes.end) <= len, "a descriptor reaches past the {len} bytes of `{name}`");
            let least = descriptor.texel_format().map_or(1, |format| format.texel_bytes());
            require!(bytes.len() >= least, "a descriptor covers no byte of `{name}`");
        }
        descriptor.image().map_or(Ok(()), |image| self.check_level(image, window.base_level))
    }

    fn check_level(&self, image: usize, level: u32) -> Checked {
        let image = &self.images[image];
        require!(level < image.level_count(), "`{}` has no mip level {level}", image.name);
        Ok(())
    }

    fn check_attachments(&self, pipeline: &Pipeline, graphics: &Graphics) -> Checked {
        let [width, height] = graphics.size;
        require!(width > 0 && height > 0, "a framebuffer cannot be empty");
        let mut attachments = Vec::new();
        for color in graphics.colors.iter().flatten() {
            attachments.push((color.image, color.level, graphics.samples, true));
            if let Some(resolve) = color.resolve {
                let (from, to) = (&self.images[color.image], &self.images[resolve]);
                require!(from.samples > 1, "`{}` has one sample, so it cannot be resolved", from.name);
                require!(
                    from.format == to.format,
                    "`{}` needs the format of `{}`, which it resolves",
                    to.name,
                    from.name
                );
                attachments.push((resolve, 0, 1, true));
            }
        }
        attachments.extend(graphics.depth.map(|depth| (depth.image, 0, graphics.samples, false)));
        let mut seen = HashSet::new();
        for (index, level, samples, is_color) in attachments {
            self.check_level(index, level)?;
            let image @ Image { name, format, .. } = &self.images[index];
            let role = if is_color { "colour" } else { "depth and stencil" };
            require!(
                is_color != (format.is_depth() || format.has_stencil()),
                "`{name}` is {format}, which is not a {role} format"
            );
            require!(
                matches!(image.dimension, Dimension::D1 | Dimension::D2),
                "`{name}` has too many dimensions for an attachment"
            );
            require!(
                image.samples == samples,
                "`{name}` has {} samples, and the pipeline needs {samples}",
                image.samples
            );
            let [x, y, _] = image.level_size(level);
            require!(x >= width && y >= height, "`{name}` is {x}×{y}, and the framebuffer {width}×{height}");
            require!(seen.insert((index, level)), "`{name}` is attached twice");
            let mut elements = pipeline.bindings.iter().flat_map(|binding| binding.elements());
            let is_bound = elements.any(|(it, window)| it.image() == Some(index) && window.base_level <= level);
            require!(!is_bound, "`{name}` is both an attachment and a descriptor of one pipeline");
        }
        Ok(())
    }

    fn check_state(&self, graphics: &Graphics) -> Checked {
        let mut locations = HashSet::new();
        for &Attribute { location, format, offset, stride, .. } in &graphics.state.attributes {
            require!(locations.insert(location), "location {location} has vertex data twice");
            let unit = if format.is_packed() { format.texel_bytes() } else { format.leaves()[0].scalar.bytes() } as u32;
            require!(
                offset.is_multiple_of(unit) && stride.is_multiple_of(unit),
                "the offset and stride of {format} vertex data must be multiples of {unit}"
            );
        }
        if let Some(viewport) = graphics.state.viewport {
            require!(viewport.size[0] > 0.0, "a viewport's width must be above zero");
            let numbers = [viewport.origin, viewport.size, viewport.depths];
            require!(numbers.as_flattened().iter().all(|it| it.is_finite()), "a viewport must be finite");
        }
        if let Some(blend) = graphics.state.blend.filter(|it| it.color.op.is_advanced() || it.alpha.op.is_advanced()) {
            require!(
                blend.color.op == blend.alpha.op,
                "an advanced blend operation must be used for both colour and alpha"
            );
        }
        Ok(())
    }

    fn check_step(&self, step: &Step, changing: &HashSet<usize>) -> Checked {
        let fits = |offset: usize, bytes: &[u8], len| offset.checked_add(bytes.len()).is_some_and(|end| end <= len);
        match *step {
            Step::Dispatch { pipeline, .. } => {
                require!(
                    matches!(self.pipelines[pipeline].work, Work::Compute { .. }),
                    "a dispatch needs a compute pipeline"
                )
            }
            Step::Draw { pipeline, draw } => match &self.pipelines[pipeline].work {
                Work::Graphics(graphics) => self.check_draw(graphics, draw, changing)?,
                Work::Compute { .. } => return Err("a draw needs a graphics pipeline".into()),
            },
            Step::Clear { image, level, .. } => self.check_level(image, level)?,
            Step::Copy { from, to } => {
                self.check_store(from).and(self.check_store(to))?;
                for (one, other) in [(from, to), (to, from)] {
                    let (needs, has) = (self.store_bytes(one), self.store_bytes(other));
                    require!(
                        matches!(one, Store::Buffer { .. }) || needs <= has,
                        "an image of {needs} bytes is copied to or from {has}"
                    );
                }
            }
            Step::Write { buffer, offset, ref bytes } => {
                let buffer = &self.buffers[buffer];
                require!(fits(offset, bytes, buffer.bytes.len()), "a write reaches past the end of `{}`", buffer.name);
            }
            Step::Push { pipeline, offset, ref bytes } => {
                let len = self.pipelines[pipeline].push_constants.len();
                require!(fits(offset, bytes, len), "a write reaches past the {len} bytes of push constants");
            }
            Step::Snapshot(source) => self.stores(source).into_iter().try_for_each(|store| self.check_store(store))?,
            Step::Repeat { .. } => return Err("a repeat cannot contain another repeat".into()),
        }
        Ok(())
    }

    fn check_store(&self, store: Store) -> Checked {
        let Store::Plane(plane) = store else { return Ok(()) };
        let Image { name, format, samples, .. } = &self.images[plane.image];
        require!(*samples == 1, "`{name}` has several samples, so it cannot be copied or read back");
        require!(format.aspects().contains(&plane.aspect), "`{name}` has no {:?} aspect", plane.aspect);
        self.check_level(plane.image, plane.level)
    }

    fn check_draw(&self, graphics: &Graphics, draw: Draw, changing: &HashSet<usize>) -> Checked {
        if draw.count == 0 || draw.instances == 0 {
            return Ok(());
        }
        let last = |first, count| u64::from(first) + u64::from(count) - 1;
        let mut last_vertex = Some(last(draw.first, draw.count));
        if let Some(indices) = draw.indices {
            let (buffer, size) = (&self.buffers[indices.buffer], usize::from(indices.bytes));
            require!([1, 2, 4].contains(&size), "an index has 1, 2 or 4 bytes, not {size}");
            let (has, needs) = (buffer.bytes.len() / size, last(draw.first, draw.count) + 1);
            require!(needs <= has as u64, "the draw needs {needs} indices, and `{}` has {has}", buffer.name);
            let restart = graphics.state.primitive_restart.then_some(u64::MAX >> (64 - 8 * size));
            let values = buffer.bytes[draw.first as usize * size..needs as usize * size].chunks(size);
            let values = values.map(|index| index.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)));
            last_vertex =
                values.filter(|&index| Some(index) != restart).max().filter(|_| !changing.contains(&indices.buffer));
        }
        // Robust buffer access gives a meaning to a vertex past the end, but not to an index.
        for attribute in graphics.state.attributes.iter().filter(|_| !self.robust_buffer_access) {
            let last =
                if attribute.per_instance { Some(last(draw.first_instance, draw.instances)) } else { last_vertex };
            let Some(last) = last else { continue };
            let buffer = &self.buffers[attribute.buffer];
            let start = u128::from(attribute.offset) + u128::from(last) * u128::from(attribute.stride);
            let is_inside = start + attribute.format.texel_bytes() as u128 <= buffer.bytes.len() as u128;
            require!(is_inside, "the draw reads element {last} of `{}`, which lies past its end", buffer.name);
        }
        Ok(())
    }
}

fn check_image(image: &Image) -> Checked {
    let (name, levels) = (&image.name, image.level_count());
    require!(!image.size.contains(&0), "`{name}` is empty");
    let [width, height, depth] = image.size;
    let is_flat = matches!(image.dimension, Dimension::D2 | Dimension::D2Array);
    require!(
        height == 1 || !matches!(image.dimension, Dimension::D1 | Dimension::D1Array),
        "`{name}` has one dimension, so its height must be 1"
    );
    require!(
        depth == 1 || !matches!(image.dimension, Dimension::D1 | Dimension::D2),
        "the depth of `{name}` must be 1"
    );
    let most = width.max(height).max(if image.dimension == Dimension::D3 { depth } else { 1 }).ilog2() + 1;
    require!(levels <= most, "`{name}` has {levels} mip levels, and its size allows {most}");
    require!(image.samples.is_power_of_two() && image.samples <= 64, "`{name}` cannot have {} samples", image.samples);
    require!(
        image.samples == 1 || (is_flat && levels == 1),
        "`{name}` has several samples, so it needs two dimensions and one mip level"
    );
    for (level, bytes) in (0..).zip(&image.levels).filter(|(_, bytes)| !bytes.is_empty()) {
        require!(image.samples == 1, "`{name}` has several samples, so it cannot be given texels");
        let (has, needs) = (bytes.len(), image.level_bytes(level));
        require!(has == needs, "mip level {level} of `{name}` has {has} bytes, and needs {needs}");
    }
    Ok(())
}

fn check_sampler(sampler: &Sampler) -> Checked {
    require!(sampler.lods[0] <= sampler.lods[1], "a sampler's minimum LOD cannot be above its maximum LOD");
    let clamps = sampler.address[..2].iter().all(|it| matches!(it, Address::Clamp | Address::ClampToBorder));
    let has_one_filter = sampler.min_filter == sampler.mag_filter && sampler.mip_filter == Filter::Nearest;
    require!(
        !sampler.unnormalized || (clamps && has_one_filter && sampler.compare.is_none() && sampler.lods == [0.0; 2]),
        "a sampler of unnormalized coordinates must clamp u and v, have one filter and LOD 0, and not compare"
    );
    Ok(())
}
