//! `SHADER` and `VIRTUAL_FILE`.

use std::rc::Rc;

use super::Parser;
use crate::case::Problem;
use crate::case::amber::script::{Code, Excerpt, Shader};
use crate::case::files::Location;
use crate::plan::Stage;

/// Each with the last minor version of SPIR-V that it takes.
const TARGETS: [(&str, u32); 13] = [
    ("spv1.0", 0),
    ("spv1.1", 1),
    ("spv1.2", 2),
    ("spv1.3", 3),
    ("spv1.4", 4),
    ("spv1.5", 5),
    ("spv1.6", 6),
    ("vulkan1.0", 0),
    ("vulkan1.1", 3),
    ("vulkan1.1spv1.4", 4),
    ("vulkan1.2", 5),
    ("vulkan1.3", 6),
    ("vulkan1.4", 6),
];

/// The first `END` that is a word of its own and the last of its line.
fn find_end(text: &str) -> Option<usize> {
    text.match_indices("END").map(|(at, _)| at).find(|&at| {
        let after = text[at + 3..].trim_start_matches([' ', '\t', '\r']);
        (after.is_empty() || after.starts_with(['\n', '#']))
            && !text[..at].ends_with(|before: char| before.is_alphanumeric() || before == '_')
    })
}

impl Parser<'_> {
    /// `None` for `multi`.
    pub(super) fn stage(&mut self) -> Result<Option<Stage>, Problem> {
        match self.tokens.word("a shader type")? {
            "compute" => Ok(Some(Stage::Compute)),
            "vertex" => Ok(Some(Stage::Vertex)),
            "fragment" => Ok(Some(Stage::Fragment)),
            "multi" => Ok(None),
            "geometry" => Err(self.tokens.unsupported("geometry shaders")),
            "tessellation_control" | "tessellation_evaluation" => Err(self.tokens.unsupported("tessellation shaders")),
            "ray_generation" | "any_hit" | "closest_hit" | "miss" | "intersection" | "callable" => {
                Err(self.tokens.unsupported("ray tracing"))
            }
            _ => Err(self.tokens.unknown("shader type", ["compute", "vertex", "fragment", "multi"])),
        }
    }

    pub(super) fn shader(&mut self) -> Result<(), Problem> {
        let stage = self.stage()?;
        let (name, span) = (self.shaders.declare(&mut self.tokens)?, self.tokens.last());
        let language = self.tokens.word("a shader format")?;
        let of_text: Option<fn(Excerpt) -> Code> = match language {
            "GLSL" if stage.is_none() => return Err(self.tokens.error("a `multi` shader must be SPIR-V")),
            "PASSTHROUGH" if stage != Some(Stage::Vertex) => {
                return Err(self.tokens.error("only a vertex shader can be `PASSTHROUGH`"));
            }
            "GLSL" => Some(Code::Glsl),
            "SPIRV-ASM" => Some(Code::Assembly),
            "SPIRV-HEX" => Some(Code::Hex),
            "SPIRV-BIN" | "PASSTHROUGH" => None,
            "HLSL" => return Err(self.tokens.unsupported("HLSL")),
            "OPENCL-C" => return Err(self.tokens.unsupported("OpenCL C")),
            _ => {
                let known = ["GLSL", "SPIRV-ASM", "SPIRV-HEX", "SPIRV-BIN", "PASSTHROUGH"];
                return Err(self.tokens.unknown("shader format", known));
            }
        };
        let version = self.tokens.take("TARGET_ENV").then(|| self.target()).transpose()?;
        let code = match of_text {
            Some(of_text) => match self.shader_text(name)? {
                (excerpt, location) if language == "GLSL" => {
                    let excerpt = excerpt.with_includes(&location);
                    self.reserve(excerpt.spliced.as_ref().map_or(0, |spliced| spliced.text.len()))?;
                    of_text(excerpt)
                }
                (excerpt, _) => of_text(excerpt),
            },
            None if language == "PASSTHROUGH" => Code::Passthrough,
            None => {
                self.tokens.keyword("FILE")?;
                let bytes = self.other_file()?.read()?;
                self.reserve(bytes.len())?;
                Code::Binary(bytes.into())
            }
        };
        self.stages.push(stage);
        self.script.shaders.push(Shader { name: name.into(), span, code, version });
        Ok(())
    }

    fn target(&mut self) -> Result<u32, Problem> {
        let name = self.tokens.string("a target environment")?;
        let found = TARGETS.iter().find(|(known, _)| *known == name).map(|&(_, minor)| minor);
        found.ok_or_else(|| self.tokens.unknown("target environment", TARGETS.map(|(known, _)| known)))
    }

    /// With the file that it is in.
    fn shader_text(&mut self, name: &str) -> Result<(Excerpt, Location), Problem> {
        if self.tokens.take("FILE") {
            let location = self.other_file()?;
            let file = Rc::new(location.read_text()?);
            self.reserve(file.text.len())?;
            return Ok((Excerpt::new(file.clone(), 0..file.text.len()), location));
        }
        if self.tokens.take("VIRTUAL_FILE") {
            let found = self.virtual_path().map(|path| self.virtual_files.get(&path).cloned())?;
            let found = found.ok_or_else(|| self.tokens.unknown("virtual file", []))?;
            return self.reserve(found.span.len()).map(|()| (found, self.location.clone()));
        }
        let text = self.text_block()?;
        self.virtual_files.insert(format!("embedded-shaders/{name}"), text.clone());
        Ok((text, self.location.clone()))
    }

    fn text_block(&mut self) -> Result<Excerpt, Problem> {
        let unended = self.tokens;
        self.tokens.end_of_line()?;
        let span = self.tokens.raw_until(find_end).ok_or_else(|| unended.error("no `END` follows this"))?;
        self.tokens.keyword("END")?;
        Ok(Excerpt::new(self.file.clone(), span))
    }

    fn virtual_path(&mut self) -> Result<String, Problem> {
        let path = self.tokens.string("a path")?.replace('\\', "/");
        Ok(path.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/"))
    }

    pub(super) fn virtual_file(&mut self) -> Result<(), Problem> {
        let path = self.virtual_path()?;
        if self.virtual_files.contains_key(&path) {
            return Err(self.tokens.error(format!("there is already a virtual file `{path}`")));
        }
        let text = self.text_block()?;
        self.virtual_files.insert(path, text);
        Ok(())
    }
}
