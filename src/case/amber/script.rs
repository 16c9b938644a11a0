//! A parsed script, whichever language it was written in. Parts name each other by index.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::element::Element;
use super::tokens::Span;
use crate::case::files::{Location, Text};
use crate::case::includes::Spliced;
use crate::plan::{self, Compare, Dimension, DrawState, Format, Measure, Number, Relation, Stage, Subgroups, Topology};

#[derive(Debug, Default)]
pub struct Script {
    /// Features, properties and extensions, as the file spells them.
    pub requirements: Vec<(String, Span)>,
    pub buffers: Vec<Buffer>,
    pub samplers: Vec<(plan::Sampler, Span)>,
    pub shaders: Vec<Shader>,
    pub pipelines: Vec<Pipeline>,
    pub commands: Vec<Command>,
    /// Notes on lines that do less than they seem to. They go into the result.
    pub notes: Vec<(Span, String)>,
}

impl Script {
    pub fn note(&mut self, span: Span, text: impl Into<String>) {
        self.notes.push((span, text.into()));
    }
}

/// Bytes that a pipeline may bind as a buffer, as an image or as an attachment.
#[derive(Clone, Debug)]
pub struct Buffer {
    pub name: String,
    pub span: Span,
    pub element: Rc<Element>,
    /// In elements.
    pub len: usize,
    /// The first contents. Zeros follow, up to `len` elements.
    pub bytes: Vec<u8>,
    /// In texels, when it is used as an image.
    pub size: [u32; 3],
    pub dimension: Dimension,
    pub levels: u32,
    pub samples: u32,
}

impl Buffer {
    pub fn new(name: impl Into<String>, span: Span, element: Element) -> Self {
        let (name, element, bytes) = (name.into(), Rc::new(element), Vec::new());
        Self { name, span, element, len: 0, bytes, size: [1; 3], dimension: Dimension::D2, levels: 1, samples: 1 }
    }

    pub fn set_size(&mut self, size: [u32; 3]) {
        self.size = size;
        self.len = size.iter().fold(1, |len: usize, &side| len.saturating_mul(side as usize));
    }

    /// Saturating.
    pub fn byte_len(&self) -> usize {
        self.len.saturating_mul(self.element.stride)
    }
}

#[derive(Debug)]
pub struct Shader {
    pub name: String,
    pub span: Span,
    pub code: Code,
    /// The minor version of SPIR-V that `TARGET_ENV` asks for.
    pub version: Option<u32>,
}

#[derive(Debug)]
pub enum Code {
    /// Hands the `vec4` at location 0 on as the position.
    Passthrough,
    Glsl(Excerpt),
    Assembly(Excerpt),
    /// Bytes in hexadecimal, with spaces between them.
    Hex(Excerpt),
    Binary(Vec<u8>),
}

#[derive(Clone, Debug)]
pub struct Excerpt {
    pub file: Rc<Text>,
    pub span: Span,
    /// Of GLSL with includes.
    pub spliced: Option<Rc<Spliced>>,
}

impl Excerpt {
    pub fn new(file: Rc<Text>, span: Span) -> Self {
        Self { file, span, spliced: None }
    }

    /// As GLSL that is in the file at `location`.
    pub fn with_includes(self, location: &Location) -> Self {
        Self { spliced: Spliced::new(self.text(), location).map(Rc::new), ..self }
    }

    pub fn text(&self) -> &str {
        self.spliced.as_ref().map_or(&self.file.text[self.span.clone()], |spliced| &spliced.text)
    }

    /// Of the lines of [`text`](Self::text). Empty if it includes other files.
    pub fn line_numbers(&self) -> Vec<usize> {
        let count = if self.spliced.is_some() { 0 } else { self.text().lines().count() };
        (self.file.place(self.span.start..self.span.start).line..).take(count).collect()
    }

    /// Of bytes of [`text`](Self::text).
    pub fn place(&self, span: Span) -> plan::Place {
        let own = |span: Span| self.file.place(self.span.start + span.start..self.span.start + span.end);
        match &self.spliced {
            Some(spliced) => spliced.place(span, own),
            None => own(span),
        }
    }
}

/// It never changes: VkScript makes a new one for each command that sees other state. Equal ones are
/// compiled once.
#[derive(Clone, Debug)]
pub struct Pipeline {
    pub span: Span,
    /// A dispatch uses the compute one, and a draw the others.
    pub shaders: Vec<Attached>,
    /// By set and binding.
    pub bindings: BTreeMap<(u32, u32), Binding>,
    /// A buffer, whose first contents are pushed.
    pub push_constants: Option<usize>,
    pub size: [u32; 2],
    /// By location, each buffer with its mip level.
    pub colors: BTreeMap<u32, (usize, u32)>,
    pub depth_stencil: Option<usize>,
    /// One for each multisampled colour, in order.
    pub resolves: Vec<usize>,
    pub vertex_data: Vec<VertexData>,
    pub indices: Option<usize>,
    /// `Always` without `depth_write` is no depth test.
    pub depth_compare: Compare,
    pub depth_write: bool,
    /// Each draw fills in the attributes and the topology.
    pub state: DrawState,
}

impl Pipeline {
    pub fn shader(&self, stage: Stage) -> Option<&Attached> {
        self.shaders.iter().find(|attached| attached.stage == stage)
    }

    /// Each buffer with its mip level.
    pub fn attachments(&self) -> impl Iterator<Item = (usize, u32)> {
        let others = self.depth_stencil.iter().chain(&self.resolves).map(|&buffer| (buffer, 0));
        self.colors.values().copied().chain(others)
    }

    /// Of an image whose mip level `level` is the size of the framebuffer; saturating.
    pub fn image_size(&self, level: u32) -> [u32; 3] {
        let [width, height] = self.size.map(|side| side.saturating_mul(2_u32.saturating_pow(level)));
        [width, height, 1]
    }

    pub fn new(span: Span) -> Self {
        Self {
            span,
            shaders: Vec::new(),
            bindings: BTreeMap::new(),
            push_constants: None,
            size: [250, 250],
            colors: BTreeMap::new(),
            depth_stencil: None,
            resolves: Vec::new(),
            vertex_data: Vec::new(),
            indices: None,
            depth_compare: Compare::Always,
            depth_write: false,
            state: DrawState::default(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Attached {
    pub span: Span,
    pub shader: usize,
    pub stage: Stage,
    pub entry: String,
    /// The 32 bits of each specialization constant, by id.
    pub constants: BTreeMap<u32, u32>,
    /// Flags of spirv-opt.
    pub optimizations: Vec<String>,
    pub subgroups: Subgroups,
}

impl Attached {
    pub fn new(span: Span, shader: usize, stage: Stage) -> Self {
        let (constants, optimizations, subgroups) = Default::default();
        Self { span, shader, stage, entry: "main".into(), constants, optimizations, subgroups }
    }
}

#[derive(Clone, Debug)]
pub struct Binding {
    pub span: Span,
    /// Several for an array.
    pub items: Vec<Bound>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bound {
    Buffer { buffer: usize, storage: bool, offset: u64, range: Option<u64>, dynamic_offset: Option<u32> },
    TexelBuffer { buffer: usize, storage: bool },
    Image { buffer: usize, storage: bool, level: u32, sampler: Option<usize> },
    Sampler(usize),
}

#[derive(Clone, Debug)]
pub struct VertexData {
    pub span: Span,
    pub buffer: usize,
    pub location: u32,
    pub format: Format,
    pub offset: u32,
    pub stride: u32,
    pub per_instance: bool,
}

#[derive(Clone, Debug)]
pub struct Command {
    pub span: Span,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub enum Action {
    Dispatch {
        pipeline: usize,
        groups: [u32; 3],
    },
    Draw {
        pipeline: usize,
        geometry: Geometry,
    },
    /// Every attachment of the pipeline.
    Clear {
        pipeline: usize,
        values: ClearValues,
    },
    Copy {
        from: usize,
        to: usize,
    },
    Write {
        buffer: usize,
        offset: usize,
        bytes: Vec<u8>,
    },
    Expect(Expectation),
    Repeat {
        count: u32,
        commands: Vec<Command>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Geometry {
    /// Left, top, width and height, in pixels or else from -1 to 1. With `cells`, a grid of triangles.
    Rectangle { bounds: [f32; 4], in_pixels: bool, cells: Option<[u32; 2]> },
    /// An indexed draw starts at the first index, and adds `first` to each.
    Vertices { topology: Topology, indexed: bool, first: u32, count: u32, first_instance: u32, instances: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClearValues {
    pub color: [f32; 4],
    pub depth: f32,
    pub stencil: u32,
}

impl Default for ClearValues {
    fn default() -> Self {
        Self { color: [0.0; 4], depth: 1.0, stencil: 0 }
    }
}

#[derive(Clone, Debug)]
pub enum Expectation {
    /// Values of the type `element`, from the byte `offset` on.
    Values {
        buffer: usize,
        element: Rc<Element>,
        offset: usize,
        relation: Relation,
        /// Equal within the tolerances: `~=`, or `TOLERANCE … EQ`.
        is_near: bool,
        values: Vec<Number>,
        tolerances: Vec<Tolerance>,
    },
    /// A colour from 0 to 1, with or without alpha.
    Pixels {
        buffer: usize,
        region: Region,
        color: Vec<f32>,
        tolerances: Vec<Tolerance>,
    },
    Buffers {
        buffers: [usize; 2],
        measure: Measure,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    pub value: f64,
    pub is_percent: bool,
}

/// Left, top, width and height.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Region {
    Whole,
    Pixels([f32; 4]),
    Relative([f32; 4]),
}

impl Expectation {
    pub fn buffers(&self) -> &[usize] {
        match self {
            Self::Values { buffer, .. } | Self::Pixels { buffer, .. } => std::slice::from_ref(buffer),
            Self::Buffers { buffers, .. } => buffers,
        }
    }
}
