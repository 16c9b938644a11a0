//! VkScript: a file of `[sections]` becomes a [`Script`].

mod buffers;
mod commands;
mod probes;
mod state;
mod vertices;

use std::rc::Rc;

use super::element::{Element, Type};
use super::script::{Attached, Buffer, Code, Excerpt, Pipeline, Script, Shader};
use super::tokens::{Kind, Span, Tokens};
use crate::case::Problem;
use crate::case::files::{Location, Text};
use crate::plan::{Format, Stage};

/// The index of the colour buffer, which every script has.
const FRAMEBUFFER: usize = 0;

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Comment,
    Require,
    Shader(Stage),
    /// A stage that vkassay lacks.
    OtherShader,
    Indices,
    VertexData,
    Test,
}

const SECTIONS: [(&str, Content); 11] = [
    ("comment", Content::Comment),
    ("require", Content::Require),
    ("compute shader", Content::Shader(Stage::Compute)),
    ("vertex shader", Content::Shader(Stage::Vertex)),
    ("fragment shader", Content::Shader(Stage::Fragment)),
    ("geometry shader", Content::OtherShader),
    ("tessellation control shader", Content::OtherShader),
    ("tessellation evaluation shader", Content::OtherShader),
    ("indices", Content::Indices),
    ("vertex data", Content::VertexData),
    ("test", Content::Test),
];

struct Section<'t> {
    content: Content,
    name: &'t str,
    /// What follows a shader's name.
    language: &'t str,
    header: Span,
    body: Span,
}

pub fn parse(file: &Rc<Text>, location: &Location) -> Result<Script, Problem> {
    let sections = split(file)?;
    let (mut script, mut pipeline) = (Script::default(), Pipeline::new(0..0));
    let default = Type::of_format("B8G8R8A8_UNORM").and_then(|declared| Element::new(declared, false).ok());
    script.buffers.push(Buffer::new("framebuffer", 0..0, default.expect("the format is valid")));
    pipeline.colors.insert(0, (FRAMEBUFFER, 0));
    let mut seen = Vec::new();
    for section in &sections {
        let mut tokens = Tokens::within(file, section.body.clone());
        let header = || Tokens::at(file, section.header.clone());
        if !matches!(section.content, Content::Comment | Content::Require) {
            if seen.contains(&section.content) {
                return Err(header().error(format!("there is a `[{}]` already", section.name)));
            }
            seen.push(section.content);
        }
        match section.content {
            Content::Comment | Content::Test => {}
            Content::Require => require(&mut tokens, &mut script, &mut pipeline)?,
            Content::OtherShader => return Err(header().unsupported(&format!("{}s", section.name))),
            Content::Shader(stage) => {
                pipeline.shaders.push(Attached::new(section.header.clone(), script.shaders.len(), stage));
                script.shaders.push(shader(file, location, section)?);
            }
            Content::Indices => vertices::indices(&mut tokens, &mut script, &mut pipeline)?,
            Content::VertexData => vertices::attributes(&mut tokens, &mut script, &mut pipeline)?,
        }
    }
    if script.shaders.is_empty() {
        let message = "the script has no shader section; an AmberScript file must start with `#!amber`";
        return Err(Tokens::new(file).error(message));
    }
    for buffer in [FRAMEBUFFER].into_iter().chain(pipeline.depth_stencil) {
        script.buffers[buffer].set_size([pipeline.size[0], pipeline.size[1], 1]);
    }
    let test = sections.iter().find(|section| section.content == Content::Test);
    commands::parse(Tokens::within(file, test.map_or(0..0, |test| test.body.clone())), script, pipeline)
}

/// A section runs from its header to the next. An indented line that is not a header may be a shader's.
fn split(file: &Text) -> Result<Vec<Section<'_>>, Problem> {
    let mut sections: Vec<Section> = Vec::new();
    let mut end = 0;
    for line in file.text.split_inclusive('\n') {
        let span = end..end + line.trim_end().len();
        end += line.len();
        let indent = line.len() - line.trim_start().len();
        let header = line[indent..].starts_with('[').then(|| section(file, span.start + indent..span.end, end));
        if let Some(header) = header.filter(|header| indent == 0 || header.is_ok()) {
            sections.push(header?);
            continue;
        }
        match sections.last_mut() {
            Some(section) => section.body.end = end,
            None if line.trim().is_empty() || line.trim_start().starts_with('#') => {}
            None => {
                let what = "a section such as `[test]`, or `#!amber` on the first line";
                return Err(Tokens::at(file, span).expected(what));
            }
        }
    }
    Ok(sections)
}

fn section(file: &Text, header: Span, body: usize) -> Result<Section<'_>, Problem> {
    let Some((title, _)) = file.text[header.clone()][1..].split_once(']') else {
        return Err(Tokens::at(file, header).error("the section's name has no closing `]`"));
    };
    let inside = header.start + 1..header.start + 1 + title.len();
    Tokens::within(file, inside.end + 1..header.end).end_of_line()?;
    let known = SECTIONS.iter().find_map(|&(name, content)| {
        let language = title.strip_prefix(name)?;
        let fits = match content {
            Content::Shader(Stage::Vertex) if language == " passthrough" => true,
            Content::Shader(_) | Content::OtherShader => matches!(language, "" | " spirv" | " spirv hex"),
            _ => language.is_empty(),
        };
        fits.then(|| Section { content, name, language, header: header.clone(), body: body..body })
    });
    known.ok_or_else(|| Tokens::at(file, inside).unknown("section", SECTIONS.map(|(name, _)| name)))
}

fn shader(file: &Rc<Text>, location: &Location, section: &Section) -> Result<Shader, Problem> {
    let excerpt = Excerpt::new(Rc::clone(file), section.body.clone());
    let code = match section.language {
        " spirv" => Code::Assembly(excerpt),
        " spirv hex" => Code::Hex(excerpt),
        " passthrough" => {
            let mut tokens = Tokens::within(file, excerpt.span);
            tokens.skip_line_ends();
            if tokens.next().kind != Kind::End {
                return Err(tokens.expected("the next section, since a passthrough shader has no text"));
            }
            Code::Passthrough
        }
        _ => Code::Glsl(excerpt.with_includes(location)),
    };
    Ok(Shader { name: section.name.into(), span: section.header.clone(), code, version: None })
}

/// Moves to the next line that is not blank or a comment, if there is one.
fn has_line(tokens: &mut Tokens) -> bool {
    tokens.skip_line_ends();
    tokens.peek() != Kind::End
}

fn require(tokens: &mut Tokens, script: &mut Script, pipeline: &mut Pipeline) -> Result<(), Problem> {
    while has_line(tokens) {
        match tokens.word("a feature or an extension")? {
            "framebuffer" => script.buffers[FRAMEBUFFER] = attachment("framebuffer", tokens)?,
            "depthstencil" if pipeline.depth_stencil.is_some() => {
                return Err(tokens.error("there is a `depthstencil` already"));
            }
            "depthstencil" => {
                pipeline.depth_stencil = Some(script.buffers.len());
                script.buffers.push(attachment("depthstencil", tokens)?);
            }
            "fbsize" => pipeline.size = [tokens.positive("the width")?, tokens.positive("the height")?],
            // The supervisor has read it, as the case's timeout.
            "fence_timeout" => _ = tokens.int::<u32>("a time in milliseconds")?,
            name => script.requirements.push((name.into(), tokens.last())),
        }
        tokens.end_of_line()?;
    }
    Ok(())
}

fn attachment(name: &str, tokens: &mut Tokens) -> Result<Buffer, Problem> {
    let format = tokens.word("a format")?;
    Ok(Buffer::new(name, tokens.last(), texel(format, tokens)?.0))
}

/// `name` lies in the token that was read last.
fn texel(name: &str, tokens: &Tokens) -> Result<(Element, Format), Problem> {
    let element = Type::of_format(name).and_then(|declared| Element::new(declared, false).ok());
    let known = element.and_then(|element| Some((element.format?, element)));
    known
        .map(|(format, element)| (element, format))
        .ok_or_else(|| tokens.unknown("format", Format::every().map(Format::vulkan_name)))
}
