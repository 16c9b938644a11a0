//! Finds what steps can change, and gives each such resource the type that a shader sees in it.

use std::collections::HashMap;

use indexmap::IndexSet;

use crate::plan::{Descriptor, Layout, Pipeline, Plan, Plane, Scalar, ScalarKind, Source, Step, Store, View, Work};
use crate::spirv::reflect::{Reflection, VariableKind};

pub(super) struct ResourceViews<'p> {
    plan: &'p Plan,
    /// By buffer: one view for each offset at which it is bound.
    declared: HashMap<usize, Vec<View>>,
}

#[derive(Default)]
pub(super) struct Changed {
    pub views: Vec<(Source, View)>,
    /// A line for each resource that cannot be shown.
    pub unseen: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Changeable {
    Buffer(usize),
    Level { image: usize, level: u32 },
    SamplesPassed,
}

pub(super) fn scalars(view: &View) -> usize {
    view.element_count().saturating_mul(view.element.leaf_count())
}

/// By set and binding: the type of each buffer variable in use, and its block's name if it has none of its own.
fn layouts(pipeline: &Pipeline) -> HashMap<(u32, u32), (Layout, Option<String>)> {
    let variables = pipeline.programs().into_iter().filter_map(|(stage, program)| {
        let module = crate::spirv::parse(&program.words).ok()?;
        let reflection = Reflection::new(&module);
        reflection.variables(&reflection.entry_point(&program.entry, stage)?).ok()
    });
    let typed = variables.flatten().filter(|variable| variable.used).filter_map(|variable| match variable.kind {
        VariableKind::StorageBuffer(layout) | VariableKind::UniformBuffer(layout) => {
            Some((variable.slot?, (unwrapped(layout), variable.block_name.filter(|_| variable.name.is_empty()))))
        }
        _ => None,
    });
    typed.collect()
}

/// Without the block that a compiler puts around a variable, whose one member has only its index for a name.
fn unwrapped(layout: Layout) -> Layout {
    match layout {
        Layout::Struct(mut members) if matches!(&members[..], [only] if only.name == "0" && only.offset == 0) => {
            members.remove(0).layout
        }
        other => other,
    }
}

impl<'p> ResourceViews<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        let mut declared = HashMap::<_, Vec<View>>::new();
        for pipeline in &plan.pipelines {
            let layouts = layouts(pipeline);
            for (binding, (descriptor, window)) in
                pipeline.bindings.iter().flat_map(|it| it.elements().map(move |element| (it, element)))
            {
                let texels = descriptor.texel_format().map(|it| Layout::array(it.texel(4), None, it.texel_bytes()));
                let layout = texels
                    .map(|layout| (layout, None))
                    .or_else(|| layouts.get(&(binding.set, binding.binding)).cloned());
                let (Some(index), Some((layout, block))) = (descriptor.buffer(), layout) else { continue };
                let buffer = &plan.buffers[index];
                let bytes = window.bytes(buffer.bytes.len());
                let layout = layout.fitted(bytes.len());
                // A TOML case calls a buffer without a name by its set and binding.
                let mut name = block.filter(|_| buffer.name.contains(':')).unwrap_or_else(|| buffer.name.clone());
                name.extend((bytes.start > 0).then(|| format!("@{}", bytes.start)));
                let view = View { offset: bytes.start, ..View::whole(name, layout) };
                if view.element.size() > bytes.len() || scalars(&view) == 0 {
                    continue;
                }
                let views = declared.entry(index).or_default();
                match views.iter_mut().find(|other| other.offset == view.offset) {
                    Some(other) if other.element.size() < view.element.size() => *other = view,
                    Some(_) => {}
                    None => views.push(view),
                }
            }
        }
        Self { plan, declared }
    }

    pub fn changed_by<'s>(&self, steps: impl Iterator<Item = &'s Step>) -> Changed {
        let (mut targets, mut pipelines) = (IndexSet::new(), IndexSet::new());
        for step in steps {
            match *step {
                Step::Dispatch { pipeline, .. } | Step::Draw { pipeline, .. } => _ = pipelines.insert(pipeline),
                Step::Write { buffer, .. } | Step::Copy { to: Store::Buffer { buffer, .. }, .. } => {
                    targets.insert(Changeable::Buffer(buffer));
                }
                Step::Clear { image, level, .. } | Step::Copy { to: Store::Plane(Plane { image, level, .. }), .. } => {
                    targets.insert(Changeable::Level { image, level });
                }
                Step::Push { .. } | Step::Snapshot(_) | Step::Repeat { .. } => {}
            }
        }
        targets.extend(pipelines.into_iter().flat_map(|index| self.written_by(&self.plan.pipelines[index])));
        let mut changed = Changed::default();
        targets.into_iter().for_each(|target| self.add(target, &mut changed));
        changed
    }

    fn written_by(&self, pipeline: &Pipeline) -> Vec<Changeable> {
        let bound = pipeline.bindings.iter().flat_map(|binding| binding.elements());
        let storage = bound.filter_map(|(descriptor, window)| match descriptor {
            Descriptor::StorageBuffer(buffer) | Descriptor::StorageTexelBuffer(buffer, _) => {
                Some(Changeable::Buffer(buffer))
            }
            Descriptor::StorageImage(image) => Some(Changeable::Level { image, level: window.base_level }),
            _ => None,
        });
        let mut targets: Vec<_> = storage.collect();
        if let Work::Graphics(graphics) = &pipeline.work {
            for color in graphics.colors.iter().flatten() {
                targets.push(Changeable::Level { image: color.image, level: color.level });
                targets.extend(color.resolve.map(|image| Changeable::Level { image, level: 0 }));
            }
            targets.extend(graphics.depth.map(|depth| Changeable::Level { image: depth.image, level: 0 }));
            targets.extend(self.plan.counts_samples().then_some(Changeable::SamplesPassed));
        }
        targets
    }

    fn add(&self, target: Changeable, Changed { views, unseen }: &mut Changed) {
        match target {
            Changeable::Buffer(index) => {
                let buffer = &self.plan.buffers[index];
                let untyped = || {
                    let width = if buffer.bytes.len().is_multiple_of(4) { 4 } else { 1 };
                    let unit = Layout::scalar(Scalar::new(ScalarKind::Uint, width as u8 * 8));
                    vec![View::whole(&buffer.name, Layout::array(unit, Some(buffer.bytes.len() / width), width))]
                };
                let typed = self.declared.get(&index).cloned().unwrap_or_else(untyped);
                views.extend(typed.into_iter().map(|view| (Source::Buffer(index), view)));
            }
            Changeable::Level { image, .. } if self.plan.images[image].samples > 1 => {
                let name = &self.plan.images[image].name;
                unseen.push(format!("{name}: has several samples, which are visible only if a later step reads them"));
            }
            Changeable::Level { image: index, level } => {
                let image = &self.plan.images[index];
                let aspects = image.format.aspects();
                for &aspect in aspects {
                    let mut name = crate::triage::listing::level(self.plan, index, level);
                    name.extend((aspects.len() > 1).then(|| format!(" ({aspect:?})")));
                    let format = image.format.plane(aspect);
                    let view = View::image(name, image.level_size(level), format.texel(4), format.texel_bytes());
                    views.push((Source::Plane(Plane { image: index, level, aspect }), view));
                }
            }
            Changeable::SamplesPassed => {
                views.push((Source::SamplesPassed, View::whole("samples passed", Layout::scalar(Scalar::U64))));
            }
        }
    }
}
