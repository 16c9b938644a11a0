//! `BUFFER` and `IMAGE`, with their first contents.

use super::Parser;
use crate::case::amber::element::{Element, Type, store};
use crate::case::amber::script::Buffer;
use crate::case::amber::tokens::{Kind, Tokens};
use crate::case::{Problem, limits};
use crate::plan::{Dimension, Leaf, Number, ScalarKind};

/// Contents that are made only once the whole script is known to be within the limits.
pub(super) struct Generated {
    buffer: usize,
    len: usize,
    pattern: Pattern,
}

enum Pattern {
    /// The bytes of one element.
    Repeated(Vec<u8>),
    Series {
        first: Number,
        step: Number,
    },
}

impl Generated {
    pub(super) fn fill(self, buffers: &mut [Buffer]) {
        let buffer = &mut buffers[self.buffer];
        buffer.bytes = match self.pattern {
            Pattern::Repeated(element) => element.repeat(self.len),
            Pattern::Series { first: mut next, step } => buffer.element.encode((0..self.len).map(|_| {
                let value = next;
                next = next + step;
                value
            })),
        };
    }
}

impl Parser<'_> {
    pub(super) fn buffer(&mut self) -> Result<(), Problem> {
        let (name, span) = (self.buffers.declare(&mut self.tokens)?, self.tokens.last());
        let has_data = self.tokens.choice("kind of buffer", &[("DATA_TYPE", true), ("FORMAT", false)])?;
        let mut buffer = Buffer::new(name, span, self.element()?);
        if has_data {
            match self.tokens.word("`DATA`, `SIZE` or `WIDTH`")? {
                "DATA" => self.listed_data(&mut buffer)?,
                "SIZE" => {
                    buffer.len = self.tokens.int::<u32>("the size")? as usize;
                    let word = self.tokens.word("`FILL`, `SERIES_FROM` or `FILE`")?;
                    self.contents(word, &mut buffer)?;
                }
                "WIDTH" => {
                    let width = self.tokens.positive("the width")?;
                    self.tokens.keyword("HEIGHT")?;
                    buffer.set_size([width, self.tokens.positive("the height")?, 1]);
                    if let Some(word) = self.option()? {
                        self.contents(word, &mut buffer)?;
                    }
                }
                _ => return Err(self.tokens.expected("`DATA`, `SIZE` or `WIDTH`")),
            }
        }
        while let Some(option) = self.option()? {
            match option {
                "MIP_LEVELS" if !has_data => buffer.levels = self.tokens.positive("the number of levels")?,
                "SAMPLES" if !has_data => buffer.samples = self.samples()?,
                "FILE" if !has_data => self.file_data(&mut buffer)?,
                _ => return Err(self.tokens.expected("the end of the line")),
            }
        }
        self.script.buffers.push(buffer);
        Ok(())
    }

    pub(super) fn image(&mut self) -> Result<(), Problem> {
        let (name, span) = (self.buffers.declare(&mut self.tokens)?, self.tokens.last());
        let (mut element, mut sides, mut dimension, mut levels, mut samples) = (None, [None; 3], None, 1, 1);
        let contents = loop {
            match self.option()? {
                Some("DATA_TYPE" | "FORMAT") => element = Some(self.element()?),
                Some("MIP_LEVELS") => levels = self.tokens.positive("the number of levels")?,
                Some("SAMPLES") => samples = self.samples()?,
                Some("DIM_1D") => dimension = Some((Dimension::D1, 1)),
                Some("DIM_2D") => dimension = Some((Dimension::D2, 2)),
                Some("DIM_3D") => dimension = Some((Dimension::D3, 3)),
                Some("WIDTH") => sides[0] = Some(self.tokens.positive("the width")?),
                Some("HEIGHT") => sides[1] = Some(self.tokens.positive("the height")?),
                Some("DEPTH") => sides[2] = Some(self.tokens.positive("the depth")?),
                other => break other,
            }
        };
        let (dimension, needed) = dimension.unwrap_or((Dimension::D2, 1));
        if let Some(missing) = sides[..needed].iter().position(Option::is_none) {
            return Err(self.tokens.error(format!("the image needs a `{}`", ["WIDTH", "HEIGHT", "DEPTH"][missing])));
        }
        let element = element.ok_or_else(|| self.tokens.error("the image needs a `FORMAT` or a `DATA_TYPE`"))?;
        let mut buffer = Buffer { dimension, levels, samples, ..Buffer::new(name, span, element) };
        buffer.set_size(sides.map(|side| side.unwrap_or(1)));
        if let Some(word) = contents {
            self.contents(word, &mut buffer)?;
        }
        self.script.buffers.push(buffer);
        Ok(())
    }

    fn samples(&mut self) -> Result<u32, Problem> {
        let samples = self.tokens.int("a sample count")?;
        Some(samples)
            .filter(|&samples: &u32| samples.is_power_of_two() && samples <= 64)
            .ok_or_else(|| self.tokens.expected("1, 2, 4, 8, 16, 32 or 64 samples"))
    }

    /// Of a buffer that has its length.
    fn contents(&mut self, word: &str, buffer: &mut Buffer) -> Result<(), Problem> {
        match word {
            "FILE" => self.file_data(buffer),
            "DATA" => {
                let len = buffer.len;
                self.listed_data(buffer)?;
                let message = || format!("the data has {} elements, and `{}` has {len}", buffer.len, buffer.name);
                if buffer.len == len { Ok(()) } else { Err(self.tokens.error(message())) }
            }
            "FILL" => {
                let value = self.generator_value(&buffer.element)?;
                self.reserve(buffer.byte_len().max(buffer.element.stride))?;
                let values = std::iter::repeat_n(value, buffer.element.fields.len());
                let mut element = buffer.element.encode(values);
                for field in buffer.element.fields.iter().filter(|field| field.leaf.scalar.kind == ScalarKind::Float) {
                    store(field.leaf, &mut element, if let Number::Float(_) = value { value } else { Number::Int(0) });
                }
                self.generate_later(buffer, Pattern::Repeated(element));
                Ok(())
            }
            "SERIES_FROM" => {
                if buffer.element.fields.len() > 1 {
                    return Err(self.tokens.error("a series needs a scalar type"));
                }
                let first = self.generator_value(&buffer.element)?;
                self.tokens.keyword("INC_BY")?;
                let step = self.generator_value(&buffer.element)?;
                self.reserve(buffer.byte_len())?;
                self.generate_later(buffer, Pattern::Series { first, step });
                Ok(())
            }
            _ => Err(self.tokens.unknown("option", ["DATA", "FILE", "FILL", "SERIES_FROM"])),
        }
    }

    /// `buffer` is the next that the script gets.
    fn generate_later(&mut self, buffer: &Buffer, pattern: Pattern) {
        self.generated.push(Generated { buffer: self.script.buffers.len(), len: buffer.len, pattern });
    }

    /// Amber converts nothing here, so a number of the wrong kind is 0, and files were checked that way.
    /// Only scalars, vectors and matrices count as floats.
    fn generator_value(&mut self, element: &Element) -> Result<Number, Problem> {
        let is_float = |leaf: Leaf| leaf.scalar.kind == ScalarKind::Float;
        let takes_floats = matches!(element.declared, Type::Numbers { .. }) && is_float(element.leaf(0));
        let given = match self.tokens.next().kind {
            Kind::Int(int) => Number::Int(int),
            Kind::Float(float) => Number::Float(float),
            _ => return Err(self.tokens.expected("a number")),
        };
        let (value, is_lost) = match given {
            Number::Int(_) => (given, element.fields.iter().any(|field| is_float(field.leaf))),
            Number::Float(_) if takes_floats => (given, false),
            Number::Float(_) => (Number::Int(0), true),
        };
        if is_lost && given.as_f64() != 0.0 {
            self.script.note(self.tokens.last(), format!("as in Amber, {given} counts as 0 for this type"));
        }
        Ok(if is_lost && takes_floats { Number::Float(0.0) } else { value })
    }

    fn listed_data(&mut self, buffer: &mut Buffer) -> Result<(), Problem> {
        read_values(&mut self.tokens, buffer)?;
        self.reserve(buffer.bytes.len())?;
        self.tokens.keyword("END")
    }

    fn file_data(&mut self, buffer: &mut Buffer) -> Result<(), Problem> {
        let kind = ["TEXT", "BINARY", "PNG"].into_iter().find(|kind| self.tokens.take(kind));
        let file = self.other_file()?;
        match kind {
            Some("TEXT") => {
                let text = file.read_text()?;
                self.reserve(text.text.len())?;
                read_values(&mut Tokens::new(&text), buffer)?;
            }
            Some("BINARY") => buffer.bytes = file.read()?.into(),
            _ => {
                let decoded = decode_png(&file.read()?);
                (buffer.size, buffer.bytes) = decoded.map_err(|why| self.tokens.error(format!("bad PNG: {why}")))?;
            }
        }
        self.reserve(buffer.bytes.len())?;
        buffer.len = buffer.bytes.len() / buffer.element.stride;
        buffer.bytes.truncate(buffer.byte_len());
        Ok(())
    }
}

/// Up to an `END`, or the end of the file.
fn read_values(tokens: &mut Tokens, buffer: &mut Buffer) -> Result<(), Problem> {
    let (element, mut count) = (&buffer.element, 0);
    buffer.bytes.clear();
    loop {
        tokens.skip_line_ends();
        if matches!(tokens.peek(), Kind::End | Kind::Word("END")) {
            break;
        }
        let leaf = element.leaf(count);
        let value = tokens.value(leaf.scalar)?;
        let len = (count / element.fields.len() + 1) * element.stride;
        crate::case::amber::reserve(&mut 0, len).map_err(|message| tokens.error(message))?;
        buffer.bytes.resize(len, 0);
        store(leaf, &mut buffer.bytes, value);
        count += 1;
    }
    if count % element.fields.len() != 0 {
        return Err(tokens.error(format!("{count} values are not whole elements of {}", element.fields.len())));
    }
    buffer.len = count / element.fields.len();
    Ok(())
}

/// Its size, and its pixels as 8-bit RGBA.
fn decode_png(file: &[u8]) -> Result<([u32; 3], Vec<u8>), Box<dyn std::error::Error>> {
    let mut decoder = png::Decoder::new(std::io::Cursor::new(file));
    decoder.set_transformations(png::Transformations::ALPHA | png::Transformations::STRIP_16);
    let mut reader = decoder.read_info()?;
    let (width, height) = reader.info().size();
    if u64::from(width) * u64::from(height) > limits::RESOURCE_BYTES as u64 / 4 {
        return Err(format!("its pixels are past the limit of {} MiB", limits::RESOURCE_BYTES >> 20).into());
    }
    let mut pixels = vec![0; reader.output_buffer_size().ok_or("it is too large")?];
    if reader.next_frame(&mut pixels)?.color_type == png::ColorType::GrayscaleAlpha {
        pixels = pixels.as_chunks().0.iter().flat_map(|&[gray, alpha]| [gray, gray, gray, alpha]).collect();
    }
    Ok(([width, height, 1], pixels))
}
