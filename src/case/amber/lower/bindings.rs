//! A pipeline's descriptors and push constants, compared with what its shaders declare.

use std::collections::BTreeMap;

use super::Lowering;
use super::copies::{Role, Use};
use crate::case::amber::script::Bound;
use crate::case::{Problem, limits};
use crate::plan::{Binding, Descriptor, Format, Window};
use crate::shader::{Compiled, ImageType, Texel, Variable, VariableKind};

fn used<'c>(shaders: &[&'c Compiled]) -> impl Iterator<Item = &'c Variable> {
    shaders.iter().flat_map(|shader| &shader.variables).filter(|variable| variable.used)
}

fn describe(kind: &VariableKind) -> &'static str {
    match kind {
        VariableKind::StorageBuffer(_) => "a storage buffer",
        VariableKind::UniformBuffer(_) => "a uniform buffer",
        VariableKind::PushConstants(_) => "push constants",
        VariableKind::TexelBuffer { storage: true, .. } => "a storage texel buffer",
        VariableKind::TexelBuffer { .. } => "a uniform texel buffer",
        VariableKind::Image { storage: true, .. } => "a storage image",
        VariableKind::Image { .. } => "a sampled image",
        VariableKind::CombinedImageSampler(_) => "a combined image and sampler",
        VariableKind::Sampler { .. } => "a sampler",
    }
}

fn fit_texel(texel: Texel, format: Format) -> Result<(), String> {
    let width = |format: Format| format.leaves()[0].scalar.bits == 64;
    if texel.kind != format.shader_kind() || texel.format.is_some_and(|declared| width(declared) != width(format)) {
        return Err(format!("texels whose type differs from that of {}", format.vulkan_name()));
    }
    Ok(())
}

impl Lowering<'_> {
    /// Bindings that no shader uses are kept, since the layout of a set can be what a file tests.
    pub(super) fn bindings(
        &mut self,
        pipeline: usize,
        shaders: &[&Compiled],
        uses: &mut Vec<Use>,
    ) -> Result<Vec<Binding>, Problem> {
        let (declared, command) = (&self.script.pipelines[pipeline].bindings, self.span.clone());
        let mut bindings = BTreeMap::new();
        for (&(set, number), binding) in declared {
            self.span = binding.span.clone();
            if set.max(number) > limits::BINDING {
                return Err(self.error(format!("set and binding numbers have a limit of {}", limits::BINDING)));
            }
            let items = binding.items.iter().map(|&item| self.descriptor(item, uses));
            let (descriptors, mut windows): (_, Vec<_>) = items.collect::<Result<_, _>>()?;
            if windows.iter().all(|window| *window == Window::default()) {
                windows.clear();
            }
            bindings.insert((set, number), Binding { set, binding: number, descriptors, windows });
        }
        self.span = command;
        for (variable, slot) in used(shaders).filter_map(|variable| Some((variable, variable.slot?))) {
            let (kind, (set, number)) = (describe(&variable.kind), slot);
            let missing = || self.error(format!("the shader uses {kind} at {set}:{number}, where nothing is bound"));
            let descriptors = &bindings.get(&slot).ok_or_else(missing)?.descriptors;
            let fits = match variable.array_len {
                Some(len) if len as usize > descriptors.len() => Err(format!("an array of {len}")),
                _ => descriptors.iter().try_for_each(|&descriptor| self.fit(&variable.kind, descriptor)),
            };
            fits.map_err(|what| {
                self.error_at(&declared[&slot].span, format!("at this binding, the shader has {what}"))
            })?;
        }
        Ok(bindings.into_values().collect())
    }

    fn descriptor(&mut self, item: Bound, uses: &mut Vec<Use>) -> Result<(Descriptor, Window), Problem> {
        let mut copy = |buffer, role, writes| {
            uses.push(Use { buffer, role, writes });
            self.copy_for(buffer, role)
        };
        Ok(match item {
            Bound::Sampler(sampler) => (Descriptor::Sampler(sampler), Window::default()),
            Bound::Buffer { buffer, storage, offset, range, dynamic_offset } => {
                let index = copy(buffer, Role::Bytes, storage)?;
                let size = |bytes| usize::try_from(bytes).unwrap_or(usize::MAX);
                let window = Window { offset: size(offset), len: range.map(size), dynamic_offset, base_level: 0 };
                (if storage { Descriptor::StorageBuffer(index) } else { Descriptor::UniformBuffer(index) }, window)
            }
            Bound::TexelBuffer { buffer, storage } => {
                let (index, format) = (copy(buffer, Role::Bytes, storage)?, self.script.buffers[buffer].element.format);
                let format = format.ok_or_else(|| self.error("the type of this buffer is not a Vulkan format"))?;
                let kind = if storage { Descriptor::StorageTexelBuffer } else { Descriptor::UniformTexelBuffer };
                (kind(index, format), Window::default())
            }
            Bound::Image { buffer, storage, level, sampler } => {
                let image = copy(buffer, Role::Descriptor(level), storage)?;
                let descriptor = match sampler {
                    Some(sampler) => Descriptor::CombinedImageSampler { image, sampler },
                    None if storage => Descriptor::StorageImage(image),
                    None => Descriptor::SampledImage(image),
                };
                (descriptor, Window { base_level: level, ..Window::default() })
            }
        })
    }

    /// `Err` says what the shader has instead.
    fn fit(&self, kind: &VariableKind, descriptor: Descriptor) -> Result<(), String> {
        use {Descriptor as D, VariableKind as V};
        match (kind, descriptor) {
            (V::StorageBuffer(_), D::StorageBuffer(_))
            | (V::UniformBuffer(_), D::UniformBuffer(_))
            | (V::Sampler { .. }, D::Sampler(_) | D::CombinedImageSampler { .. }) => Ok(()),
            (V::TexelBuffer { storage: true, texel }, D::StorageTexelBuffer(_, format))
            | (V::TexelBuffer { storage: false, texel }, D::UniformTexelBuffer(_, format)) => fit_texel(*texel, format),
            (V::Image { storage: true, image: declared }, D::StorageImage(image))
            | (
                V::Image { storage: false, image: declared },
                D::SampledImage(image) | D::CombinedImageSampler { image, .. },
            )
            | (V::CombinedImageSampler(declared), D::CombinedImageSampler { image, .. }) => {
                self.fit_image(declared, image)
            }
            _ => Err(describe(kind).into()),
        }
    }

    fn fit_image(&self, declared: &ImageType, image: usize) -> Result<(), String> {
        let image = &self.plan.images[image];
        if declared.dimension != image.dimension {
            return Err(format!("an image whose dimensions differ from those of `{}`", image.name));
        }
        if declared.multisampled != (image.samples > 1) {
            return Err(format!("an image whose sample count differs from that of `{}`", image.name));
        }
        fit_texel(declared.texel, image.format)
    }

    /// What the file leaves out of a shader's block is zero.
    pub(super) fn push_constants(&mut self, pipeline: usize, shaders: &[&Compiled]) -> Result<Vec<u8>, Problem> {
        let sizes = used(shaders).filter_map(|variable| match &variable.kind {
            VariableKind::PushConstants(layout) => Some(layout.size()),
            _ => None,
        });
        let needed = sizes.max();
        match self.script.pipelines[pipeline].push_constants {
            Some(buffer) => {
                let len = self.script.buffers[buffer].byte_len().max(needed.unwrap_or(0));
                self.first_contents(buffer, len.checked_next_multiple_of(4).unwrap_or(len))
            }
            None if needed.is_some() => Err(self.error("the shader uses push constants, and the pipeline has none")),
            None => Ok(Vec::new()),
        }
    }
}
