//! Plain, serialisable data: what to run and what must hold.
//!
//! Every case format ends in a [`Job`], and every engine starts from a [`Plan`]. Nothing here knows
//! a file format or a driver.

mod check;
mod format;
mod launch;
mod layout;
mod litmus;
mod needs;
mod number;
mod pipeline;
mod place;
mod probe;
mod readback;
mod resource;
mod sampling;
mod stress;
mod view;

use serde::{Deserialize, Serialize};

pub use check::{Check, Copies, Job, Rule, Tolerance, Wanted};
pub use format::Format;
pub use launch::Launch;
pub use layout::{Layout, Member};
pub use litmus::{Litmus, Observed, Shape, Side};
pub use needs::{Needs, Support};
pub use number::{Leaf, Number, Scalar, ScalarKind};
pub use pipeline::{Binding, Compare, Constant, DepthTest, Descriptor, Graphics, Pipeline, Program, Stage, Work};
pub use place::Place;
pub use probe::{Likeness, Margin, Measure, Probe, Relation};
pub use readback::{Readback, StrayWrite};
pub use resource::{Address, Buffer, Dimension, Filter, Image, Sampler};
pub use sampling::{Budget, Evidence, SamplingOptions};
pub use stress::Stress;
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Step {
    Dispatch {
        pipeline: usize,
        groups: [u32; 3],
    },
    /// Draws a triangle list into the pipeline's attachments, which keep their earlier contents.
    Draw {
        pipeline: usize,
        vertices: u32,
    },
    /// Sets every sample of an image. A depth image takes the first number.
    Clear {
        image: usize,
        value: [Number; 4],
    },
    /// Appends to [`Readback::snapshots`].
    Snapshot(Source),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Source {
    Buffer(usize),
    /// The first mip level of a single-sampled image, tightly packed.
    Image(usize),
    /// A `u64`: the exact occlusion count of all draws so far.
    SamplesPassed,
}

impl Plan {
    /// Appends a snapshot step, and returns its index in the readback.
    pub fn snapshot(&mut self, source: Source) -> usize {
        self.steps.push(Step::Snapshot(source));
        self.snapshots().count() - 1
    }

    pub fn snapshots(&self) -> impl Iterator<Item = Source> {
        self.steps.iter().filter_map(|step| match step {
            Step::Snapshot(source) => Some(*source),
            _ => None,
        })
    }

    /// Whether any pipeline has write access to it.
    pub fn can_change(&self, source: Source) -> bool {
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
        self.pipelines.iter().any(|pipeline| {
            draws_to(&pipeline.work) || pipeline.bindings.iter().flat_map(|binding| &binding.descriptors).any(writes)
        })
    }

    pub fn counts_samples(&self) -> bool {
        self.snapshots().any(|source| source == Source::SamplesPassed)
    }
}
