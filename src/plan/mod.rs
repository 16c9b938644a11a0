//! Plain, serialisable data: what to run and what must hold.
//!
//! Every case format ends in a [`Job`], and every engine starts from a [`Plan`]. Nothing here knows
//! a file format or a driver.

mod check;
mod feature;
mod format;
mod launch;
mod layout;
mod litmus;
mod matrix;
mod needs;
mod number;
mod pipeline;
mod place;
mod probe;
mod readback;
mod resource;
mod sampling;
mod state;
mod step;
mod stress;
mod validity;
mod view;

use serde::{Deserialize, Serialize};

pub use check::{Check, Copies, Job, Owner, Rule, Tolerance, Wanted};
pub use feature::Feature;
pub use format::{Aspect, Format};
pub use launch::Launch;
pub use layout::{Layout, Member};
pub use litmus::{Litmus, Observed, Shape, Side};
pub use matrix::Matrix;
pub use needs::{Needs, Support};
pub use number::{Leaf, Number, Scalar, ScalarKind, srgb_to_linear};
pub use pipeline::{
    Binding, ColorTarget, Compare, Constant, DepthTest, Descriptor, Graphics, Pipeline, Program, Stage, SubgroupSize,
    Subgroups, Window, Work,
};
pub use place::Place;
pub use probe::{Comparison, Margin, Measure, Probe, Relation};
pub use readback::{Readback, StrayWrite};
pub use resource::{Address, Border, Buffer, Dimension, Filter, Image, Sampler};
pub use sampling::{Budget, Evidence, SamplingOptions};
pub use state::{
    Attribute, Blend, BlendFactor, BlendOp, Cull, DepthBias, DrawState, Equation, FrontFace, LogicOp, PolygonMode,
    Stencil, StencilOp, Topology, Viewport,
};
pub use step::{Draw, Indices, Plane, Source, Step, Store};
pub use stress::Stress;
pub use validity::{Culprit, Flaw};
pub use view::{Axis, AxisKind, View};

/// Resources, pipelines and the steps that use them. Steps name the others by index.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub buffers: Vec<Buffer>,
    pub images: Vec<Image>,
    pub samplers: Vec<Sampler>,
    pub pipelines: Vec<Pipeline>,
    /// Each step sees everything that the steps before it wrote.
    pub steps: Vec<Step>,
    /// What the shaders need. An engine adds what follows from the resources and steps.
    pub needs: Needs,
    pub robust_buffer_access: bool,
}

impl Plan {
    pub fn add_buffer(&mut self, name: &str, bytes: Vec<u8>) -> usize {
        self.buffers.push(Buffer { name: name.into(), bytes });
        self.buffers.len() - 1
    }

    pub fn add_image(&mut self, image: Image) -> usize {
        self.images.push(image);
        self.images.len() - 1
    }

    /// Appends a snapshot step, and returns its index in the readback. It looks at every step, so
    /// whoever adds thousands should count them instead.
    pub fn snapshot(&mut self, source: Source) -> usize {
        let in_step = |(body, times): (&[Step], usize)| times * body.iter().filter_map(Step::snapshot).count();
        let index = self.steps.iter().map(Step::body).map(in_step).sum();
        self.steps.push(Step::Snapshot(source));
        index
    }

    /// The steps as they run: none is a `Repeat`.
    pub fn unrolled(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().map(Step::body).flat_map(|(body, times)| body.iter().cycle().take(body.len() * times))
    }

    /// Each step that runs, once however often it is repeated: none is a `Repeat`.
    pub fn distinct_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().map(Step::body).filter(|&(_, times)| times > 0).flat_map(|(body, _)| body)
    }

    pub fn snapshots(&self) -> impl Iterator<Item = Source> {
        self.unrolled().filter_map(Step::snapshot)
    }

    /// How many bytes one end of a copy has.
    pub fn store_bytes(&self, store: Store) -> usize {
        match store {
            Store::Buffer { buffer, offset } => self.buffers[buffer].bytes.len().saturating_sub(offset),
            Store::Plane(Plane { image, level, aspect }) => self.images[image].plane_range(level, aspect).len(),
        }
    }

    pub fn copied_bytes(&self, from: Store, to: Store) -> usize {
        self.store_bytes(from).min(self.store_bytes(to))
    }

    /// What a snapshot holds, one after the other.
    pub fn stores(&self, source: Source) -> Vec<Store> {
        match source {
            Source::Buffer(buffer) => vec![Store::Buffer { buffer, offset: 0 }],
            Source::Image(image) => {
                let aspects = self.images[image].format.aspects().iter();
                aspects.map(|&aspect| Store::Plane(Plane { image, level: 0, aspect })).collect()
            }
            Source::Plane(plane) => vec![Store::Plane(plane)],
            Source::SamplesPassed => Vec::new(),
        }
    }

    /// Whether any pipeline has write access to it, or a step copies or writes to it.
    pub fn can_change(&self, source: Source) -> bool {
        let source = if let Source::Plane(plane) = source { Source::Image(plane.image) } else { source };
        let writes = |descriptor: &Descriptor| match *descriptor {
            Descriptor::StorageBuffer(buffer) | Descriptor::StorageTexelBuffer(buffer, _) => {
                source == Source::Buffer(buffer)
            }
            Descriptor::StorageImage(image) => source == Source::Image(image),
            _ => false,
        };
        let draws_to = |work: &Work| match work {
            Work::Graphics(graphics) => {
                source == Source::SamplesPassed || graphics.attachments().any(|image| source == Source::Image(image))
            }
            Work::Compute { .. } => false,
        };
        self.distinct_steps().any(|step| step.destination() == Some(source))
            || self.pipelines.iter().any(|pipeline| {
                draws_to(&pipeline.work)
                    || pipeline.bindings.iter().flat_map(|binding| &binding.descriptors).any(writes)
            })
    }

    /// A hash of every module and its specialization, the same on every machine.
    pub fn spirv_digest(&self) -> String {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        for (_, program) in self.pipelines.iter().flat_map(Pipeline::programs) {
            hasher.update(bytemuck::cast_slice(&program.words));
            program.constants.iter().for_each(|constant| hasher.update(&constant.bytes));
        }
        format!("{:016x}", hasher.digest())
    }

    pub fn counts_samples(&self) -> bool {
        self.distinct_steps().any(|step| *step == Step::Snapshot(Source::SamplesPassed))
    }
}
