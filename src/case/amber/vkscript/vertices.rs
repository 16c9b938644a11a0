//! The sections `[vertex data]` and `[indices]`.

use super::super::element::{Element, Type};
use super::super::script::{Buffer, Pipeline, Script, VertexData};
use super::super::tokens::Tokens;
use super::buffers::numbers_type;
use super::{has_line, texel};
use crate::case::Problem;
use crate::plan::{Format, Scalar, ScalarKind};

const GL_TYPES: [(&str, Scalar); 9] = [
    ("byte", Scalar::new(ScalarKind::Sint, 8)),
    ("ubyte", Scalar::new(ScalarKind::Uint, 8)),
    ("short", Scalar::new(ScalarKind::Sint, 16)),
    ("ushort", Scalar::new(ScalarKind::Uint, 16)),
    ("int", Scalar::new(ScalarKind::Sint, 32)),
    ("uint", Scalar::U32),
    ("half", Scalar::new(ScalarKind::Float, 16)),
    ("float", Scalar::F32),
    ("double", Scalar::new(ScalarKind::Float, 64)),
];

pub fn indices(tokens: &mut Tokens, script: &mut Script, pipeline: &mut Pipeline) -> Result<(), Problem> {
    let mut buffer = Buffer::new("indices", tokens.last(), texel("R32_UINT", tokens)?.0);
    while has_line(tokens) {
        buffer.bytes.extend(tokens.int::<u32>("an index")?.to_le_bytes());
        buffer.len += 1;
    }
    if buffer.len > 0 {
        pipeline.indices = Some(script.buffers.len());
        script.buffers.push(buffer);
    }
    Ok(())
}

/// A row of headings, then a row for each vertex. Each column gets a buffer.
pub fn attributes(tokens: &mut Tokens, script: &mut Script, pipeline: &mut Pipeline) -> Result<(), Problem> {
    let first = script.buffers.len();
    tokens.skip_line_ends();
    while !tokens.at_line_end() {
        let location = tokens.int::<u8>("a location")?.into();
        let start = tokens.last();
        if pipeline.vertex_data.iter().any(|data| data.location == location) {
            return Err(tokens.error(format!("location {location} has a column already")));
        }
        let (element, format) = heading(tokens)?;
        let (span, buffer, stride) = (tokens.since(&start), script.buffers.len(), element.stride as u32);
        script.buffers.push(Buffer::new(format!("vertex data {location}"), span.clone(), element));
        pipeline.vertex_data.push(VertexData {
            span,
            buffer,
            location,
            format,
            offset: 0,
            stride,
            per_instance: false,
        });
    }
    while has_line(tokens) {
        for column in &mut script.buffers[first..] {
            let values = column.element.fields.iter().map(|field| tokens.value(field.leaf.scalar));
            column.bytes.extend(column.element.encode(values.collect::<Result<Vec<_>, _>>()?.into_iter()));
            column.len += 1;
        }
        tokens.end_of_line()?;
    }
    Ok(())
}

/// `/R32G32_SFLOAT`, or `/float/vec2`: the type of the data, then that of the shader's input.
fn heading(tokens: &mut Tokens) -> Result<(Element, Format), Problem> {
    const WHAT: &str = "`/` and a format";
    let name = tokens.word(WHAT)?.strip_prefix('/').ok_or_else(|| tokens.expected(WHAT))?;
    let Some((data, input)) = name.split_once('/') else { return texel(name, tokens) };
    let scalar = GL_TYPES.iter().find(|(name, _)| *name == data).map(|&(_, scalar)| scalar);
    let format = match (scalar, numbers_type(input)) {
        (Some(scalar), Some(Type::Numbers { columns: 1, rows, .. })) => Format::of_channels(scalar, rows),
        _ => None,
    };
    texel(format.ok_or_else(|| tokens.expected("two types such as `/float/vec2`"))?.vulkan_name(), tokens)
}
