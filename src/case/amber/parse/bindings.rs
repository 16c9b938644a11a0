//! `BIND` and `VERTEX_DATA`.

use super::Parser;
use crate::case::Problem;
use crate::case::amber::script::{Binding, Bound, Pipeline, VertexData};
use crate::case::amber::tokens::Kind;

#[derive(Clone, Copy)]
enum Use {
    Color,
    DepthStencil,
    Resolve,
    PushConstants,
    Buffer { storage: bool, dynamic: bool },
    Texels { storage: bool },
    Image { storage: bool },
    Combined,
}

const USES: [(&str, Use); 13] = [
    ("color", Use::Color),
    ("depth_stencil", Use::DepthStencil),
    ("resolve", Use::Resolve),
    ("push_constant", Use::PushConstants),
    ("uniform", Use::Buffer { storage: false, dynamic: false }),
    ("storage", Use::Buffer { storage: true, dynamic: false }),
    ("uniform_dynamic", Use::Buffer { storage: false, dynamic: true }),
    ("storage_dynamic", Use::Buffer { storage: true, dynamic: true }),
    ("uniform_texel_buffer", Use::Texels { storage: false }),
    ("storage_texel_buffer", Use::Texels { storage: true }),
    ("sampled_image", Use::Image { storage: false }),
    ("storage_image", Use::Image { storage: true }),
    ("combined_image_sampler", Use::Combined),
];

impl Parser<'_> {
    pub(super) fn bind(&mut self, pipeline: &mut Pipeline) -> Result<(), Problem> {
        let start = self.tokens.last();
        let kinds = [
            ("BUFFER", (false, false)),
            ("BUFFER_ARRAY", (false, true)),
            ("SAMPLER", (true, false)),
            ("SAMPLER_ARRAY", (true, true)),
        ];
        let (is_sampler, is_array) = self.tokens.choice("thing to bind", &kinds)?;
        let names = if is_sampler { &self.samplers } else { &self.buffers };
        let mut found = vec![names.find(&mut self.tokens)?];
        while is_array && !matches!(self.tokens.peek(), Kind::Word("AS" | "DESCRIPTOR_SET")) {
            found.push(names.find(&mut self.tokens)?);
        }
        let (slot, items) = if is_sampler {
            (self.slot()?, found.into_iter().map(Bound::Sampler).collect())
        } else {
            self.tokens.keyword("AS")?;
            match self.tokens.choice("use of a buffer", &USES)? {
                Use::Buffer { storage, dynamic } => (self.slot()?, self.ranges(&found, storage, dynamic)?),
                Use::Texels { storage } => {
                    (self.slot()?, found.iter().map(|&buffer| Bound::TexelBuffer { buffer, storage }).collect())
                }
                Use::Image { storage } => (self.slot()?, self.images(&found, storage, None)?),
                Use::Combined => {
                    self.tokens.keyword("SAMPLER")?;
                    let sampler = self.samplers.find(&mut self.tokens)?;
                    (self.slot()?, self.images(&found, false, Some(sampler))?)
                }
                _ if is_array => return Err(self.tokens.error("only descriptors can be an array")),
                other => return self.bind_whole(pipeline, found[0], other),
            }
        };
        pipeline.bindings.insert(slot, Binding { span: self.tokens.since(&start), items });
        Ok(())
    }

    fn bind_whole(&mut self, pipeline: &mut Pipeline, buffer: usize, how: Use) -> Result<(), Problem> {
        match how {
            Use::Color => {
                let location: u8 = self.number_after("LOCATION")?;
                if pipeline.colors.insert(location.into(), (buffer, self.level(&[buffer])?)).is_some() {
                    return Err(self.tokens.error(format!("location {location} already has a colour attachment")));
                }
            }
            Use::DepthStencil if pipeline.depth_stencil.is_some() => {
                return Err(self.tokens.error("the pipeline already has a depth and stencil attachment"));
            }
            Use::DepthStencil => pipeline.depth_stencil = Some(buffer),
            Use::Resolve => pipeline.resolves.push(buffer),
            _ => pipeline.push_constants = Some(buffer),
        }
        Ok(())
    }

    fn slot(&mut self) -> Result<(u32, u32), Problem> {
        Ok((self.number_after("DESCRIPTOR_SET")?, self.number_after("BINDING")?))
    }

    fn level(&mut self, buffers: &[usize]) -> Result<u32, Problem> {
        let level = if self.tokens.take("BASE_MIP_LEVEL") { self.tokens.int("a mip level")? } else { 0 };
        match buffers.iter().map(|&buffer| &self.script.buffers[buffer]).find(|buffer| buffer.levels <= level) {
            Some(buffer) => Err(self.tokens.error(format!("`{}` has no mip level {level}", buffer.name))),
            None => Ok(level),
        }
    }

    fn images(&mut self, buffers: &[usize], storage: bool, sampler: Option<usize>) -> Result<Vec<Bound>, Problem> {
        let level = self.level(buffers)?;
        Ok(buffers.iter().map(|&buffer| Bound::Image { buffer, storage, level, sampler }).collect())
    }

    /// One number for each buffer, if `keyword` comes next.
    fn list<T: TryFrom<i128>>(&mut self, keyword: &str, len: usize) -> Result<Vec<T>, Problem> {
        let len = if self.tokens.take(keyword) { len } else { 0 };
        (0..len).map(|_| self.tokens.int(&format!("a number after `{keyword}` for each buffer"))).collect()
    }

    fn ranges(&mut self, buffers: &[usize], storage: bool, dynamic: bool) -> Result<Vec<Bound>, Problem> {
        let mut dynamic_offsets = Vec::new();
        if dynamic {
            { self.tokens }.keyword("OFFSET")?;
            dynamic_offsets = self.list("OFFSET", buffers.len())?;
        }
        let offsets = self.list("DESCRIPTOR_OFFSET", buffers.len())?;
        let ranges = self.list::<i128>("DESCRIPTOR_RANGE", buffers.len())?;
        let bound = |(index, &buffer): (usize, _)| Bound::Buffer {
            buffer,
            storage,
            offset: offsets.get(index).copied().unwrap_or(0),
            // -1 is VK_WHOLE_SIZE.
            range: ranges.get(index).map(|&range| range as u64).filter(|&range| range != u64::MAX),
            dynamic_offset: dynamic_offsets.get(index).copied(),
        };
        Ok(buffers.iter().enumerate().map(bound).collect())
    }

    pub(super) fn vertex_data(&mut self, pipeline: &mut Pipeline) -> Result<(), Problem> {
        let (buffer, span) = (self.buffers.find(&mut self.tokens)?, self.tokens.last());
        let location = self.number_after::<u8>("LOCATION")?.into();
        if pipeline.vertex_data.iter().any(|other| other.location == location) {
            return Err(self.tokens.error(format!("location {location} already has vertex data")));
        }
        let mut element = self.script.buffers[buffer].element.clone();
        let (mut offset, mut stride, mut per_instance) = (0, None, false);
        while let Some(option) = self.option()? {
            match option {
                "RATE" => per_instance = self.tokens.choice("rate", &[("vertex", false), ("instance", true)])?,
                "OFFSET" => offset = self.tokens.int("the offset")?,
                "STRIDE" => stride = Some(self.tokens.positive("the stride")?),
                "FORMAT" => element = self.element()?.into(),
                _ => return Err(self.tokens.unknown("option", ["RATE", "OFFSET", "STRIDE", "FORMAT"])),
            }
        }
        let format =
            element.format.ok_or_else(|| self.tokens.error("the type of this vertex data is not a Vulkan format"))?;
        let stride = stride.unwrap_or(element.stride as u32);
        pipeline.vertex_data.push(VertexData { span, buffer, location, format, offset, stride, per_instance });
        Ok(())
    }
}
