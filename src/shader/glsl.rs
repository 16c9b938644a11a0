//! Compiles GLSL with glslang.

use glslang::error::GlslangError;
use glslang::include::{IncludeHandler, IncludeResult, IncludeType};
use glslang::{Compiler, CompilerOptions, ShaderInput, ShaderSource, ShaderStage, SpirvVersion, Target, VulkanVersion};

use super::validate::{Valid, checked};
use super::{Error, Version};
use crate::plan::Stage;

/// By the minor version of SPIR-V.
const TARGETS: [(VulkanVersion, SpirvVersion); 7] = [
    (VulkanVersion::Vulkan1_0, SpirvVersion::SPIRV1_0),
    (VulkanVersion::Vulkan1_1, SpirvVersion::SPIRV1_1),
    (VulkanVersion::Vulkan1_1, SpirvVersion::SPIRV1_2),
    (VulkanVersion::Vulkan1_1, SpirvVersion::SPIRV1_3),
    (VulkanVersion::Vulkan1_1, SpirvVersion::SPIRV1_4),
    (VulkanVersion::Vulkan1_2, SpirvVersion::SPIRV1_5),
    (VulkanVersion::Vulkan1_3, SpirvVersion::SPIRV1_6),
];

pub(super) fn compile(text: &str, stage: Stage, version: Version, is_known_valid: bool) -> Result<Valid, Error> {
    super::branches::check_source(text)?;
    let compile_for = |minor| translate(text, stage, minor).and_then(|words| checked(words, "glslang", is_known_valid));
    match version {
        Version::Default => compile_for(3),
        Version::Minor(minor) => compile_for(minor),
        // GLSL has nothing that 1.1 or 1.2 would allow. The last error is one that no version cures.
        Version::Lowest => (3..=6).fold(compile_for(0), |result, minor| result.or_else(|_| compile_for(minor))),
    }
}

fn translate(text: &str, stage: Stage, minor: u32) -> Result<Vec<u32>, Error> {
    let target = TARGETS.get(minor as usize).ok_or_else(|| Error::unsupported(format_args!("SPIR-V 1.{minor}")));
    let &(version, spirv_version) = target?;
    if let Some(at) = text.find('\0') {
        return Err(Error::invalid("GLSL cannot hold a NUL character").at(Some(at..at + 1)));
    }
    let compiler = Compiler::acquire().ok_or_else(|| Error::compiler("glslang did not start"))?;
    let stage = match stage {
        Stage::Compute => ShaderStage::Compute,
        Stage::Vertex => ShaderStage::Vertex,
        Stage::Fragment => ShaderStage::Fragment,
    };
    let target = Target::Vulkan { version, spirv_version };
    let options = CompilerOptions { target, ..CompilerOptions::default() };
    let source = ShaderSource::from(text);
    ShaderInput::new(&source, stage, &options, None::<&[(&str, Option<&str>)]>, Some(&mut NoFiles))
        .and_then(|input| compiler.create_shader(input)?.compile())
        .map_err(|error| explain(&error, text))
}

/// Without a handler, glslang opens any file that an `#include` names. A case's includes are in its text by now.
struct NoFiles;

impl IncludeHandler for NoFiles {
    fn include(&mut self, _: IncludeType, _: &str, _: &str, _: usize) -> Option<IncludeResult> {
        None
    }
}

fn explain(error: &GlslangError, text: &str) -> Error {
    use GlslangError as E;
    match error {
        E::PreprocessError(log) | E::ParseError(log) | E::MapIoError(log) | E::LinkError(log) => {
            // Such as `ERROR: 0:12: 'x' : undeclared identifier`. Later errors mostly follow from the first.
            let first = log.log.lines().find_map(|line| line.strip_prefix("ERROR: ")).unwrap_or(&log.log);
            let placed = first.strip_prefix("0:").and_then(|rest| rest.split_once(':'));
            match placed.and_then(|(line, message)| Some((line.parse().ok()?, message))) {
                Some((line, message)) => Error::invalid(message.trim()).at(super::lines::span(text, (line, 0))),
                None => Error::invalid(first.trim()),
            }
        }
        E::InvalidProfile(_, version, _) | E::VersionUnsupported(version, _) => {
            let span = text.find("#version").map(|start| start..start + "#version".len());
            Error::invalid(format!("Vulkan does not take this profile of GLSL {version}")).at(span)
        }
        other => Error::compiler(format!("glslang failed: {other}")),
    }
}
