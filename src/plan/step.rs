//! The steps of a plan, which name its resources and pipelines by index.

use serde::{Deserialize, Serialize};

use super::{Aspect, Number};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Step {
    Dispatch {
        pipeline: usize,
        groups: [u32; 3],
    },
    /// Draws into the pipeline's attachments, which keep their earlier contents.
    Draw {
        pipeline: usize,
        draw: Draw,
    },
    /// Sets every sample of a mip level. Depths take the first number, and stencil values the second.
    Clear {
        image: usize,
        level: u32,
        value: [Number; 4],
    },
    /// Copies as many bytes as the shorter has. An image's plane is copied whole, so it is never the longer.
    Copy {
        from: Store,
        to: Store,
    },
    Write {
        buffer: usize,
        offset: usize,
        bytes: Vec<u8>,
    },
    /// Overwrites a part of a pipeline's push constants for the steps after it. They keep their length.
    Push {
        pipeline: usize,
        offset: usize,
        bytes: Vec<u8>,
    },
    /// Appends to [`Readback::snapshots`](super::Readback::snapshots).
    Snapshot(Source),
    /// Stands for `steps`, `times` over. None of them is a `Repeat`.
    Repeat {
        times: u32,
        steps: Vec<Step>,
    },
}

// These matches have no `_` arm, so that a new kind of step cannot be missed.
impl Step {
    /// Whether it can change a resource. Only these are numbered, in `show` and in a debugger.
    pub fn is_work(&self) -> bool {
        match self {
            Self::Dispatch { .. } | Self::Draw { .. } | Self::Clear { .. } | Self::Copy { .. } | Self::Write { .. } => {
                true
            }
            Self::Push { .. } | Self::Snapshot(_) | Self::Repeat { .. } => false,
        }
    }

    /// The pipeline that it runs.
    pub fn pipeline(&self) -> Option<usize> {
        match *self {
            Self::Dispatch { pipeline, .. } | Self::Draw { pipeline, .. } => Some(pipeline),
            Self::Clear { .. } | Self::Copy { .. } | Self::Write { .. } => None,
            Self::Push { .. } | Self::Snapshot(_) | Self::Repeat { .. } => None,
        }
    }

    pub fn draw(&self) -> Option<Draw> {
        match *self {
            Self::Draw { draw, .. } => Some(draw),
            Self::Dispatch { .. } | Self::Clear { .. } | Self::Copy { .. } | Self::Write { .. } => None,
            Self::Push { .. } | Self::Snapshot(_) | Self::Repeat { .. } => None,
        }
    }

    /// The buffer or image that a copy or a write fills.
    pub fn destination(&self) -> Option<Source> {
        match *self {
            Self::Write { buffer, .. } | Self::Copy { to: Store::Buffer { buffer, .. }, .. } => {
                Some(Source::Buffer(buffer))
            }
            Self::Copy { to: Store::Plane(plane), .. } => Some(Source::Image(plane.image)),
            Self::Dispatch { .. } | Self::Draw { .. } | Self::Clear { .. } => None,
            Self::Push { .. } | Self::Snapshot(_) | Self::Repeat { .. } => None,
        }
    }

    pub fn snapshot(&self) -> Option<Source> {
        if let Self::Snapshot(source) = *self { Some(source) } else { None }
    }

    /// The steps that this one stands for, and how often they run.
    pub fn body(&self) -> (&[Self], usize) {
        if let Self::Repeat { times, steps } = self {
            (steps, *times as usize)
        } else {
            (std::slice::from_ref(self), 1)
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draw {
    /// The first vertex, or with `indices` the first index.
    pub first: u32,
    pub count: u32,
    pub first_instance: u32,
    pub instances: u32,
    pub indices: Option<Indices>,
}

impl Draw {
    pub fn vertices(count: u32) -> Self {
        Self { first: 0, count, first_instance: 0, instances: 1, indices: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Indices {
    pub buffer: usize,
    /// Of each index: 1, 2 or 4.
    pub bytes: u8,
}

/// One aspect of one mip level of a single-sampled image, tightly packed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Plane {
    pub image: usize,
    pub level: u32,
    pub aspect: Aspect,
}

/// One end of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Store {
    /// From `offset` to the end.
    Buffer {
        buffer: usize,
        offset: usize,
    },
    Plane(Plane),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Source {
    Buffer(usize),
    /// The first mip level of a single-sampled image, laid out as in [`Image::levels`](super::Image::levels).
    Image(usize),
    Plane(Plane),
    /// A `u64`: the exact occlusion count of all draws so far.
    SamplesPassed,
}
