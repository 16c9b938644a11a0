//! The commands that fill buffers and push constants: `ssbo` and `uniform`.

use std::rc::Rc;

use super::super::element::{Element, Type};
use super::super::script::{Action, Binding, Bound, Buffer};
use super::super::tokens::{Kind, Span, Tokens};
use super::commands::Test;
use crate::case::{Problem, limits};
use crate::plan::{Number, Scalar, ScalarKind};

/// No device offers more.
const PUSH_CONSTANT_BYTES: usize = 4096;
/// First contents are kept whole, so a write further than this past their end stays a command.
const GAP_BYTES: usize = 4096;

/// What the script has said of a binding's buffer.
pub struct Slot {
    pub buffer: usize,
    storage: bool,
    span: Span,
    /// Until a command gives the buffer a type, its elements are bytes.
    is_typed: bool,
    /// From `ssbo BINDING SIZE`. It counts elements of the type that the buffer has in the end.
    declared_len: usize,
    /// Just past the last byte written so far.
    written: usize,
    /// The number of commands when the buffer was made. While there are no more, nothing has seen it.
    made_at: usize,
}

impl Slot {
    pub fn binding(&self) -> Binding {
        let (buffer, storage, range) = (self.buffer, self.storage, Some(self.written as u64));
        let item = Bound::Buffer { buffer, storage, offset: 0, range, dynamic_offset: None };
        Binding { span: self.span.clone(), items: vec![item] }
    }
}

/// `int`, `u16vec3`, `dmat2x4` and their like.
pub fn numbers_type(name: &str) -> Option<Type> {
    use ScalarKind::{Float, Sint, Uint};
    let count = |digit: &str| matches!(digit, "2" | "3" | "4").then(|| digit.parse().ok()).flatten();
    let integer = |kind, bits: &str| match bits {
        "" => Some(Scalar::new(kind, 32)),
        "8" | "16" | "64" => Some(Scalar::new(kind, bits.parse().ok()?)),
        _ => None,
    };
    let prefixed = |prefix: &str| match prefix.split_at_checked(1) {
        None if prefix.is_empty() => Some(Scalar::F32),
        Some(("d", "")) => Some(Scalar::new(Float, 64)),
        Some(("i", bits)) => integer(Sint, bits),
        Some(("u", bits)) => integer(Uint, bits),
        _ => None,
    };
    if let Some((prefix, rows)) = name.split_once("vec") {
        return Some(Type::numbers(prefixed(prefix)?, 1, if rows.is_empty() { 4 } else { count(rows)? }));
    }
    if let Some((prefix @ ("" | "d"), size)) = name.split_once("mat") {
        // Amber reads a bare `mat` as one scalar.
        let (columns, rows) = size.split_once('x').unwrap_or((size, size));
        let (columns, rows) = if size.is_empty() { (1, 1) } else { (count(columns)?, count(rows)?) };
        return Some(Type::numbers(prefixed(prefix)?, columns, rows));
    }
    let scalar = match (name, name.split_once("int")) {
        ("float", _) => Scalar::F32,
        ("double", _) => Scalar::new(Float, 64),
        (_, Some((sign @ ("" | "u"), width))) => {
            let bits = if width.is_empty() { width } else { width.strip_suffix("_t").filter(|it| !it.is_empty())? };
            integer(if sign.is_empty() { Sint } else { Uint }, bits)?
        }
        _ => return None,
    };
    Some(Type::numbers(scalar, 1, 1))
}

pub fn element(tokens: &mut Tokens, std140: bool) -> Result<Element, Problem> {
    const EXAMPLES: [&str; 10] =
        ["int", "uint", "float", "double", "uint8_t", "int64_t", "vec4", "ivec4", "uvec4", "mat4"];
    let declared = numbers_type(tokens.word("a type")?).ok_or_else(|| tokens.unknown("type", EXAMPLES))?;
    Element::new(declared, std140).map_err(|message| tokens.error(message))
}

/// The rest of the line: whole vectors, or whole columns of a matrix.
pub fn values(tokens: &mut Tokens, element: &Element) -> Result<Vec<Number>, Problem> {
    let rows = if let Type::Numbers { rows, .. } = element.declared { rows } else { 1 };
    let mut values = Vec::new();
    while values.is_empty() || !values.len().is_multiple_of(rows) || !tokens.at_line_end() {
        values.push(tokens.value(element.fields[0].leaf.scalar)?);
    }
    Ok(values)
}

/// `BINDING`, or `SET:BINDING`.
pub fn binding(tokens: &mut Tokens) -> Result<(u32, u32), Problem> {
    let first = tokens.int("a binding")?;
    match tokens.peek() {
        Kind::Word(word) if word.starts_with(':') => {
            tokens.next();
            Ok((first, word[1..].parse().map_err(|_| tokens.expected("`:` and a binding"))?))
        }
        _ => Ok((0, first)),
    }
}

/// `OFFSET VALUES`, as the offset and the bytes that go there.
fn data(tokens: &mut Tokens, element: &Element, limit: usize) -> Result<(usize, Vec<u8>), Problem> {
    let offset = tokens.int::<u32>("an offset")? as usize;
    let at_offset = *tokens;
    if !offset.is_multiple_of(element.stride) {
        return Err(
            tokens.error(format!("the offset {offset} is not a multiple of {}, the type's size", element.stride))
        );
    }
    let bytes = element.encode(values(tokens, element)?.into_iter());
    match offset + bytes.len() {
        end if end > limit => Err(at_offset.error(format!("the values end at byte {end}, past the limit of {limit}"))),
        _ => Ok((offset, bytes)),
    }
}

fn overwrite(contents: &mut Vec<u8>, offset: usize, bytes: &[u8]) {
    contents.resize(contents.len().max(offset + bytes.len()), 0);
    contents[offset..][..bytes.len()].copy_from_slice(bytes);
}

impl Test<'_> {
    pub fn ssbo(&mut self) -> Result<Option<Action>, Problem> {
        let at = self.slot(true)?;
        if self.tokens.take("subdata") {
            return self.write(at, false);
        }
        let len = self.tokens.int::<u32>("a size or `subdata`")?;
        self.slots.entry(at).and_modify(|slot| (slot.declared_len, slot.span) = (len as usize, self.tokens.last()));
        Ok(None)
    }

    pub fn uniform(&mut self) -> Result<Option<Action>, Problem> {
        if self.tokens.take("ubo") {
            let at = self.slot(false)?;
            return self.write(at, true);
        }
        let element = element(&mut self.tokens, false)?;
        let (offset, bytes) = data(&mut self.tokens, &element, PUSH_CONSTANT_BYTES)?;
        // A command that has run keeps what was pushed before it.
        if self.pipeline.push_constants.is_none() || self.pushed_at != self.script.commands.len() {
            let mut buffer = Buffer::new("push constants", self.tokens.last(), self.bytes());
            buffer.bytes.extend(self.pipeline.push_constants.iter().flat_map(|&old| &self.script.buffers[old].bytes));
            (self.pipeline.push_constants, self.pushed_at) =
                (Some(self.script.buffers.len()), self.script.commands.len());
            self.script.buffers.push(buffer);
        }
        if let Some(buffer) = self.pipeline.push_constants.map(|buffer| &mut self.script.buffers[buffer]) {
            overwrite(&mut buffer.bytes, offset, &bytes);
            buffer.len = buffer.bytes.len().next_multiple_of(4);
        }
        Ok(None)
    }

    fn bytes(&self) -> Element {
        Element::new(Type::numbers(Scalar::new(ScalarKind::Sint, 8), 1, 1), false).expect("only a struct can fail")
    }

    /// Reads a binding. The first command to name it decides whether it is storage.
    fn slot(&mut self, storage: bool) -> Result<(u32, u32), Problem> {
        let at @ (set, number) = binding(&mut self.tokens)?;
        if !self.slots.contains_key(&at) {
            let (buffer, span, made_at) = (self.script.buffers.len(), self.tokens.last(), self.script.commands.len());
            let name = format!("{} {set}:{number}", if storage { "ssbo" } else { "ubo" });
            self.script.buffers.push(Buffer::new(name, span.clone(), self.bytes()));
            self.slots
                .insert(at, Slot { buffer, storage, span, is_typed: false, declared_len: 0, written: 0, made_at });
        }
        Ok(at)
    }

    /// Gives a buffer the type that `at_type` has just read, unless it has another.
    pub fn typed(&mut self, at: (u32, u32), element: Element, at_type: &Tokens) -> Result<&mut Slot, Problem> {
        let Some(slot) = self.slots.get_mut(&at) else {
            return Err(self.tokens.error(format!("no `ssbo` command has made a buffer at {}:{}", at.0, at.1)));
        };
        let buffer = &mut self.script.buffers[slot.buffer];
        if !slot.is_typed {
            (buffer.element, slot.is_typed) = (Rc::new(element), true);
        } else if *buffer.element != element {
            return Err(at_type.error(format!("an earlier command gave `{}` another type", buffer.name)));
        }
        Ok(slot)
    }

    fn write(&mut self, at: (u32, u32), std140: bool) -> Result<Option<Action>, Problem> {
        let element = element(&mut self.tokens, std140)?;
        let at_type = self.tokens;
        let (offset, bytes) = data(&mut self.tokens, &element, limits::RESOURCE_BYTES)?;
        let slot = self.typed(at, element, &at_type)?;
        slot.written = slot.written.max(offset + bytes.len());
        let (buffer, made_at) = (slot.buffer, slot.made_at);
        let contents = &mut self.script.buffers[buffer].bytes;
        if made_at < self.script.commands.len() || offset > contents.len() + GAP_BYTES.min(64 * bytes.len()) {
            return Ok(Some(Action::Write { buffer, offset, bytes }));
        }
        overwrite(contents, offset, &bytes);
        Ok(None)
    }

    /// A buffer grows as it is written. Each gets its last size, and a pipeline sees as much as there was
    /// at its command, which is what the length of a runtime array shows.
    pub fn settle_sizes(&mut self) -> Result<(), Problem> {
        for slot in self.slots.values() {
            let buffer = &mut self.script.buffers[slot.buffer];
            buffer.len = slot.declared_len.max(slot.written / buffer.element.stride);
            let (name, bytes, limit) = (&buffer.name, buffer.byte_len(), limits::RESOURCE_BYTES);
            if !(1..=limit).contains(&bytes) {
                let message = format!("`{name}` has {bytes} bytes, and the limits are 1 and {limit}");
                return Err(Tokens::at(self.tokens.file, slot.span.clone()).error(message));
            }
        }
        for (at, binding) in self.script.pipelines.iter_mut().flat_map(|pipeline| &mut pipeline.bindings) {
            if let [Bound::Buffer { buffer, range, .. }] = &mut binding.items[..] {
                let buffer = &self.script.buffers[*buffer];
                let declared = (self.slots[at].declared_len * buffer.element.stride) as u64;
                *range = range.map(|it| it.max(declared)).filter(|it| (1..buffer.byte_len() as u64).contains(it));
            }
        }
        Ok(())
    }
}
