//! Declares buffers, images and samplers with their first contents.

use std::collections::BTreeSet;
use std::fmt::Write;

use heck::ToSnakeCase;

use super::{Refusal, Script, name_of, rows};
use crate::plan::{Address, Compare, Descriptor, Dimension, Format, Image, Leaf, Number, Plan, Sampler, Source, Work};

pub(super) fn words(bytes: &[u8]) -> Vec<u32> {
    let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
    bytes.chunks(4).map(word).collect()
}

/// Amber reads no exponent, infinity or NaN.
pub(super) fn literal(number: Number) -> Option<String> {
    match number {
        Number::Int(int) => Some(int.to_string()),
        Number::Float(float) => Some(format!("{float:?}")).filter(|text| float.is_finite() && !text.contains('e')),
    }
}

pub(super) fn compare(compare: Compare) -> &'static str {
    Compare::NAMES[compare as usize].0
}

pub(super) fn has_word_channels(format: Format) -> bool {
    format.leaves().iter().all(|leaf| leaf.scalar.bits == 32)
}

/// The format that gives a buffer of the plan its type, if it is a texel buffer.
pub(super) fn texel_format(plan: &Plan, buffer: usize) -> Option<Format> {
    let descriptors = plan.pipelines.iter().flat_map(|it| &it.bindings).flat_map(|it| &it.descriptors);
    descriptors.filter(|it| it.buffer() == Some(buffer)).find_map(|it| it.texel_format())
}

impl Script {
    pub(super) fn declare_resources(&mut self, plan: &Plan) -> Result<(), Refusal> {
        let (mut buffers, mut images) = (BTreeSet::new(), BTreeSet::new());
        for step in plan.distinct_steps() {
            let Some(pipeline) = step.pipeline() else { continue };
            let pipeline = &plan.pipelines[pipeline];
            let descriptors = || pipeline.bindings.iter().flat_map(|binding| binding.descriptors.iter().copied());
            buffers.extend(descriptors().filter_map(Descriptor::buffer));
            for image in descriptors().filter_map(Descriptor::image) {
                if plan.images[image].samples > 1 {
                    return Err("Amber can neither fill a multisampled image nor keep it between steps".into());
                }
                images.insert(image);
            }
            if let Work::Graphics(graphics) = &pipeline.work {
                images.extend(graphics.attachments());
            }
        }
        for index in buffers {
            let (name, bytes) = (name_of(plan, Source::Buffer(index)), &plan.buffers[index].bytes);
            match texel_format(plan, index) {
                Some(format) => {
                    let (kind, len) = (format.vulkan_name(), bytes.len() / format.texel_bytes());
                    self.declare_texels(
                        &name,
                        &format!("BUFFER {name} DATA_TYPE {kind}"),
                        &format!(" SIZE {len}"),
                        format,
                        bytes,
                    )?;
                }
                None => self.declare_words(&name, &words(bytes)),
            }
            if bytes.len() % 4 != 0 {
                self.export.differences.push(format!("{name} is padded to a whole 32-bit word"));
            }
        }
        for index in images {
            self.declare_image(&name_of(plan, Source::Image(index)), &plan.images[index])?;
        }
        plan.samplers.iter().enumerate().for_each(|(index, sampler)| self.declare_sampler(index, sampler));
        Ok(())
    }

    pub(super) fn declare_words(&mut self, name: &str, words: &[u32]) {
        let contents = match words {
            [first, rest @ ..] if rest.iter().all(|word| word == first) => format!("SIZE {} FILL {first}", words.len()),
            _ => format!("DATA\n{}END", rows(words)),
        };
        let _ = writeln!(self.resources, "BUFFER {name} DATA_TYPE uint32 {contents}");
    }

    pub(super) fn declare_image(&mut self, name: &str, image: &Image) -> Result<(), Refusal> {
        let [width, height, depth] = image.size;
        let shape = match image.dimension {
            Dimension::D1 => format!("DIM_1D WIDTH {width}"),
            Dimension::D2 => format!("DIM_2D WIDTH {width} HEIGHT {height}"),
            Dimension::D3 => format!("DIM_3D WIDTH {width} HEIGHT {height} DEPTH {depth}"),
            _ => return Err("Amber has no array or cube images".into()),
        };
        if image.level_count() > 1 {
            return Err("Amber cannot give each mip level of an image its own texels".into());
        }
        let head = format!("IMAGE {name} FORMAT {} {shape}", image.format.vulkan_name());
        match image.levels.first() {
            Some(bytes) if image.samples == 1 => self.declare_texels(name, &head, "", image.format, bytes),
            _ => self.declare_texels(name, &format!("{head} SAMPLES {}", image.samples), "", image.format, &[]),
        }
    }

    /// Values that Amber's text cannot hold are copied in by a shader, bit for bit.
    fn declare_texels(
        &mut self,
        name: &str,
        head: &str,
        size: &str,
        format: Format,
        bytes: &[u8],
    ) -> Result<(), Refusal> {
        let is_zero = bytes.iter().all(|&byte| byte == 0);
        let channel = Leaf::new(0, format.leaves()[0].scalar);
        let listed = (has_word_channels(format) && !is_zero)
            .then(|| bytes.chunks(4).map(|word| literal(channel.read(word))).collect::<Option<Vec<_>>>());
        if let Some(values) = listed.flatten() {
            let _ = writeln!(self.resources, "{head} DATA\n{}END", rows(values));
            return Ok(());
        }
        let _ = writeln!(self.resources, "{head}{size} FILL 0");
        if !is_zero {
            if !bytes.len().is_multiple_of(4) {
                return Err(format!("the texels of {name} do not make whole 32-bit words"));
            }
            self.fill_by_shader(name, &words(bytes));
        }
        Ok(())
    }

    fn declare_sampler(&mut self, index: usize, sampler: &Sampler) {
        let filter = format!("{:?}", sampler.mag_filter).to_snake_case();
        let mut line = format!("SAMPLER sampler{index} MAG_FILTER {filter} MIN_FILTER {filter}");
        for (axis, address) in ["U", "V", "W"].iter().zip(sampler.address) {
            let mode = match address {
                Address::Clamp => "clamp_to_edge",
                Address::Repeat => "repeat",
                Address::Mirror => "mirrored_repeat",
                Address::ClampToBorder => "clamp_to_border",
                Address::MirrorClamp => "mirror_clamp_to_edge",
            };
            let _ = write!(line, " ADDRESS_MODE_{axis} {mode}");
        }
        line.extend(sampler.compare.map(|it| format!(" COMPARE on COMPARE_OP {}", compare(it))));
        let _ = writeln!(self.resources, "{line}");
    }
}
