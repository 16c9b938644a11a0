//! Declares a pipeline, with its shaders as the driver got them.

use std::fmt::Write;

use super::resources::{compare, words};
use super::{Refusal, Script, name_of, rows};
use crate::plan::{
    Binding, Descriptor, Dimension, Feature, Format, Graphics, Image, Plan, Program, ScalarKind, Source, Stage, Step,
    Work,
};
use crate::shader::disassemble;
use crate::spirv::{self, reflect::Reflection};

fn spirv_minor(words: &[u32]) -> u32 {
    words.get(1).map_or(0, |version| version >> 8 & 0xff)
}

/// The first Vulkan 1.x, from 1.1 on, that takes the module.
pub fn vulkan_minor(words: &[u32]) -> u32 {
    match spirv_minor(words) {
        ..=3 => 1,
        4 | 5 => 2,
        _ => 3,
    }
}

impl Script {
    pub(super) fn declare_pipeline(&mut self, plan: &Plan, index: usize) -> Result<(), Refusal> {
        let (pipeline, name) = (&plan.pipelines[index], format!("pipeline{index}"));
        let mut lines = Vec::new();
        for (stage, program) in pipeline.programs() {
            self.attach(stage, program, &mut lines)?;
        }
        lines.extend(pipeline.bindings.iter().map(|binding| bind(plan, binding)));
        if !pipeline.push_constants.is_empty() {
            self.declare_words(&format!("{name}_constants"), &words(&pipeline.push_constants));
            lines.push(format!("BIND BUFFER {name}_constants AS push_constant"));
        }
        let kind = match &pipeline.work {
            Work::Compute { .. } => "compute",
            Work::Graphics(graphics) => {
                let steps = plan.distinct_steps().filter(|step| step.pipeline() == Some(index));
                let count = steps.filter_map(Step::draw).map(|draw| draw.count).max().unwrap_or(0);
                let _ =
                    writeln!(self.resources, "# Amber draws only from a vertex buffer. The shader does not read it.");
                let _ = writeln!(self.resources, "BUFFER {name}_vertices DATA_TYPE float SIZE {count} FILL 0");
                lines.push(format!("VERTEX_DATA {name}_vertices LOCATION 0"));
                self.attachments(plan, &name, graphics, &mut lines)?;
                "graphics"
            }
        };
        let _ = writeln!(self.pipelines, "PIPELINE {kind} {name}\n  {}\nEND\n", lines.join("\n  "));
        Ok(())
    }

    fn attach(&mut self, stage: Stage, program: &Program, lines: &mut Vec<String>) -> Result<(), Refusal> {
        let is_word = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
                && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        };
        if !is_word(&program.entry) {
            return Err("the name of its entry point is not one word".into());
        }
        let shader = self.declare_shader(stage, &program.words);
        let mut line = format!("ATTACH {shader} ENTRY_POINT {}", program.entry);
        for constant in &program.constants {
            let bytes = constant.bytes[..].try_into().map_err(|_| "Amber specializes only 32-bit constants")?;
            let _ = write!(line, " SPECIALIZE {} AS uint32 {}", constant.id, u32::from_le_bytes(bytes));
        }
        lines.push(line);
        let size =
            program.subgroups.size.exact().map(|size| (Feature::subgroupSizeControl, format!("REQUIRED_SIZE {size}")));
        let full = program.subgroups.full.then(|| (Feature::computeFullSubgroups, "FULLY_POPULATED on".to_owned()));
        for (feature, setting) in size.into_iter().chain(full) {
            self.features.extend([feature, Feature::VK_EXT_subgroup_size_control].map(|it| it.to_string()));
            lines.extend([format!("SUBGROUP {shader}"), format!("  {setting}"), "END".into()]);
        }
        Ok(())
    }

    fn declare_shader(&mut self, stage: Stage, words: &[u32]) -> String {
        let key = (stage, words.to_vec());
        if let Some(name) = self.modules.get(&key) {
            return name.clone();
        }
        let (name, minor) = (format!("{stage}{}", self.modules.len()), spirv_minor(words));
        self.export.vulkan_minor = self.export.vulkan_minor.max(vulkan_minor(words));
        let assembly = disassemble(words);
        // Amber ends a shader at these three letters, even within a name.
        let (language, text) = match assembly.contains("END") {
            true => ("HEX", rows(words.iter().flat_map(|word| word.to_le_bytes()).map(|byte| format!("0x{byte:02x}")))),
            false => ("ASM", assembly),
        };
        let text = text.trim_end();
        let _ = writeln!(self.shaders, "SHADER {stage} {name} SPIRV-{language} TARGET_ENV spv1.{minor}\n{text}\nEND\n");
        self.modules.insert(key, name.clone());
        name
    }

    /// Amber wants a colour attachment at every location from 0 on, so those that the plan lacks are added.
    fn attachments(
        &mut self,
        plan: &Plan,
        name: &str,
        graphics: &Graphics,
        lines: &mut Vec<String>,
    ) -> Result<(), Refusal> {
        let [width, height] = graphics.size;
        lines.push(format!("FRAMEBUFFER_SIZE {width} {height}"));
        for location in 0..graphics.colors.len().max(1) {
            let image = match graphics.colors.get(location).copied().flatten() {
                Some(color) => name_of(plan, Source::Image(color.image)),
                None => {
                    let image = Image {
                        name: format!("{name}_unused{location}"),
                        format: Format::wide(output_kind(&graphics.fragment, location as u32)?, 1),
                        dimension: Dimension::D2,
                        size: [width, height, 1],
                        samples: graphics.samples,
                        levels: Vec::new(),
                    };
                    self.declare_image(&image.name, &image)?;
                    let added = format!("{name} has a colour attachment at location {location}, since Amber needs one");
                    self.export.differences.push(added);
                    image.name
                }
            };
            lines.push(format!("BIND BUFFER {image} AS color LOCATION {location}"));
        }
        if let Some(depth) = graphics.depth {
            lines.extend([
                format!("BIND BUFFER {} AS depth_stencil", name_of(plan, Source::Image(depth.image))),
                "DEPTH".into(),
                "  TEST on".into(),
                format!("  WRITE {}", if depth.write { "on" } else { "off" }),
                format!("  COMPARE_OP {}", compare(depth.compare)),
                "END".into(),
            ]);
        }
        Ok(())
    }
}

fn output_kind(fragment: &Program, location: u32) -> Result<ScalarKind, Refusal> {
    let module = spirv::parse(&fragment.words)?;
    let reflection = Reflection::new(&module);
    let entry = reflection.entry_point(&fragment.entry, Stage::Fragment).ok_or("its fragment shader is gone")?;
    let outputs = reflection.varyings(&entry, rspirv::spirv::StorageClass::Output)?;
    Ok(outputs.iter().find(|output| output.location == location).map_or(ScalarKind::Float, |it| it.scalar.kind))
}

fn bind(plan: &Plan, binding: &Binding) -> String {
    let (mut names, mut usage) = (Vec::new(), String::new());
    for &descriptor in &binding.descriptors {
        let source = descriptor.buffer().map(Source::Buffer).or(descriptor.image().map(Source::Image));
        names.extend(source.map(|source| name_of(plan, source)));
        usage = match descriptor {
            Descriptor::StorageBuffer(_) => " AS storage".into(),
            Descriptor::UniformBuffer(_) => " AS uniform".into(),
            Descriptor::StorageTexelBuffer(..) => " AS storage_texel_buffer".into(),
            Descriptor::UniformTexelBuffer(..) => " AS uniform_texel_buffer".into(),
            Descriptor::StorageImage(_) => " AS storage_image".into(),
            Descriptor::SampledImage(_) => " AS sampled_image".into(),
            Descriptor::CombinedImageSampler { sampler, .. } => {
                format!(" AS combined_image_sampler SAMPLER sampler{sampler}")
            }
            Descriptor::Sampler(sampler) => {
                names.push(format!("sampler{sampler}"));
                String::new()
            }
        };
    }
    let kind = if usage.is_empty() { "SAMPLER" } else { "BUFFER" };
    let array = if names.len() > 1 { "_ARRAY" } else { "" };
    let Binding { set, binding, windows, .. } = binding;
    let mut line = format!("BIND {kind}{array} {}{usage} DESCRIPTOR_SET {set} BINDING {binding}", names.join(" "));
    if !windows.is_empty() {
        let offsets: String = windows.iter().map(|window| format!(" {}", window.offset)).collect();
        let ranges: String = windows.iter().filter_map(|window| Some(format!(" {}", window.len?))).collect();
        let _ = write!(line, " DESCRIPTOR_OFFSET{offsets} DESCRIPTOR_RANGE{ranges}");
    }
    line
}
