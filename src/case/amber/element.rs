//! The type of a buffer's elements, laid out as Amber does, which is not always as GLSL would.

use crate::plan::{Format, Leaf, Number, Scalar, ScalarKind};

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// A scalar, a vector (one column) or a matrix.
    Numbers { scalar: Scalar, columns: usize, rows: usize, is_array: bool },
    /// A format of several channels, or a packed one, or one of depth or stencil.
    Texel { name: String, channels: Vec<(char, Scalar)>, packed: bool },
    /// Each member with its `OFFSET`.
    Struct { members: Vec<(Type, Option<usize>)>, stride: Option<usize> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Element {
    /// One for each value that a script writes, in order. A packed texel is one unsigned integer.
    pub fields: Vec<Field>,
    pub stride: usize,
    /// A matrix or a struct has none.
    pub format: Option<Format>,
    pub declared: Type,
    pub std140: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Field {
    pub leaf: Leaf,
    /// One of `RGBADSX`. Every scalar of a vector is `R`, and a matrix has a letter a column.
    pub channel: char,
}

impl Type {
    pub fn numbers(scalar: Scalar, columns: usize, rows: usize) -> Self {
        Self::Numbers { scalar, columns, rows, is_array: false }
    }

    /// From a name such as `B8G8R8A8_UNORM` or `D24_UNORM_S8_UINT`. Scaled channels count as integers,
    /// and sRGB ones as normalised.
    pub fn of_format(name: &str) -> Option<Self> {
        let (mut channels, mut unresolved, mut packed) = (Vec::new(), Vec::new(), false);
        for part in name.split('_') {
            let kind = match part {
                "UINT" | "USCALED" => ScalarKind::Uint,
                "SINT" | "SSCALED" => ScalarKind::Sint,
                "UNORM" | "SRGB" => ScalarKind::Unorm,
                "SNORM" => ScalarKind::Snorm,
                "SFLOAT" | "UFLOAT" => ScalarKind::Float,
                "PACK8" | "PACK16" | "PACK32" => {
                    packed = true;
                    continue;
                }
                _ => {
                    let (letters, widths) = (part.matches(char::is_alphabetic), part.split(char::is_alphabetic));
                    for (letter, bits) in letters.zip(widths.skip(1)) {
                        let letter = letter.chars().next().filter(|&letter| "RGBADSXE".contains(letter))?;
                        unresolved.push((letter, bits.parse().ok().filter(|bits| (1..=64).contains(bits))?));
                    }
                    continue;
                }
            };
            channels.extend(unresolved.drain(..).map(|(letter, bits)| (letter, Scalar::new(kind, bits))));
        }
        let bits: usize = channels.iter().map(|(_, scalar)| usize::from(scalar.bits)).sum();
        let is_whole = |&(_, scalar): &(char, Scalar)| match scalar.kind {
            ScalarKind::Float => matches!(scalar.bits, 16 | 32 | 64),
            _ => scalar.bits % 8 == 0,
        };
        let fits = if packed { matches!(bits, 8 | 16 | 32) } else { channels.iter().all(is_whole) };
        if !unresolved.is_empty() || !(1..=4).contains(&channels.len()) || !fits {
            return None;
        }
        Some(match channels[..] {
            [('R', scalar)] if Self::numbers(scalar, 1, 1).format().as_deref() == Some(name) => {
                Self::numbers(scalar, 1, 1)
            }
            _ => Self::Texel { name: name.into(), channels, packed },
        })
    }

    fn format(&self) -> Option<String> {
        match self {
            Self::Numbers { scalar, columns: 1, rows, .. } => {
                let channels: String =
                    "RGBA".chars().take(*rows).map(|name| format!("{name}{}", scalar.bits)).collect();
                let kind = match scalar.kind {
                    ScalarKind::Sint => "SINT",
                    ScalarKind::Float => "SFLOAT",
                    ScalarKind::Unorm => "UNORM",
                    ScalarKind::Snorm => "SNORM",
                    _ => "UINT",
                };
                Some(format!("{channels}_{kind}"))
            }
            Self::Texel { name, .. } => Some(name.clone()),
            _ => None,
        }
    }

    /// How many types this one is made of, itself included.
    pub fn size(&self) -> usize {
        match self {
            Self::Struct { members, .. } => 1 + members.iter().map(|(member, _)| member.size()).sum::<usize>(),
            _ => 1,
        }
    }

    fn alignment(&self, std140: bool) -> usize {
        let rounded = |bytes: usize, round: bool| if round { bytes.next_multiple_of(16) } else { bytes };
        match self {
            Self::Numbers { scalar, columns, rows, is_array } => {
                rounded(scalar.bytes() * rows.next_power_of_two(), std140 && (*is_array || *columns > 1))
            }
            Self::Texel { channels, .. } => channels.iter().map(|(_, scalar)| scalar.bytes()).sum(),
            Self::Struct { members, .. } => rounded(widest(members, std140), std140),
        }
    }
}

fn widest(members: &[(Type, Option<usize>)], std140: bool) -> usize {
    members.iter().map(|(member, _)| member.alignment(std140)).max().unwrap_or(0)
}

#[derive(Default)]
struct Packer {
    fields: Vec<Field>,
    end: usize,
    /// The padding at the end, and whether a scalar may move into it.
    padding: usize,
    is_open: bool,
    std140: bool,
}

impl Packer {
    fn pad(&mut self, bytes: usize, is_open: bool) {
        (self.end, self.padding, self.is_open) = (self.end + bytes, self.padding + bytes, is_open);
    }

    fn field(&mut self, channel: char, scalar: Scalar) {
        let free = if self.is_open && self.padding >= scalar.bytes() { self.padding } else { 0 };
        self.fields.push(Field { leaf: Leaf::new(self.end - free, scalar), channel });
        self.end += scalar.bytes().saturating_sub(free);
        self.padding = free.saturating_sub(scalar.bytes());
    }

    fn add(&mut self, declared: &Type) -> Result<(), String> {
        self.is_open &= matches!(declared, Type::Numbers { columns: 1, rows: 1, is_array: false, .. });
        match declared {
            &Type::Numbers { scalar, columns, rows, is_array } => {
                for channel in "RGBA".chars().take(columns) {
                    (0..rows).for_each(|_| self.field(channel, scalar));
                    if rows == 3 || (rows < 4 && self.std140 && (is_array || columns > 1)) {
                        self.pad((4 - rows) * scalar.bytes(), columns == 1);
                    }
                }
            }
            Type::Texel { channels, packed: true, .. } => {
                self.field('R', Scalar::new(ScalarKind::Uint, channels.iter().map(|(_, scalar)| scalar.bits).sum()));
            }
            Type::Texel { channels, .. } => {
                channels.iter().for_each(|&(channel, scalar)| self.field(channel, scalar));
                if let [_, _, (_, last)] = channels[..] {
                    self.pad(last.bytes(), false);
                }
            }
            Type::Struct { members, stride } => self.add_struct(members, *stride)?,
        }
        Ok(())
    }

    /// Every member takes at least the widest alignment, and later scalars fill what that leaves.
    fn add_struct(&mut self, members: &[(Type, Option<usize>)], stride: Option<usize>) -> Result<(), String> {
        let (start, alignment) = (self.end, widest(members, self.std140));
        for (member, offset) in members {
            if let Some(offset) = *offset {
                let taken = self.end - start;
                let gap = offset.checked_sub(taken);
                self.pad(gap.ok_or_else(|| format!("OFFSET {offset} is within the {taken} bytes before it"))?, false);
            }
            let before = self.end;
            self.add(member)?;
            if (1..alignment).contains(&(self.end - before)) {
                self.pad(alignment - (self.end - before), true);
            }
        }
        let taken = self.end - start;
        let size = stride.unwrap_or(if self.std140 { taken.next_multiple_of(16) } else { taken });
        let gap = size.checked_sub(taken).ok_or_else(|| format!("STRIDE {size} is less than its {taken} bytes"))?;
        self.pad(gap, false);
        Ok(())
    }
}

impl Element {
    /// Only a struct can fail.
    pub fn new(declared: Type, std140: bool) -> Result<Self, String> {
        let mut packer = Packer { std140, ..Packer::default() };
        packer.add(&declared)?;
        if packer.fields.is_empty() {
            return Err("the struct has no member".into());
        }
        let format = declared.format().and_then(|name| Format::from_vulkan_name(&name));
        Ok(Self { fields: packer.fields, stride: packer.end, format, declared, std140 })
    }

    /// The place of value number `index` in a run of elements.
    pub fn leaf(&self, index: usize) -> Leaf {
        let leaf = self.fields[index % self.fields.len()].leaf;
        Leaf { offset: index / self.fields.len() * self.stride + leaf.offset, ..leaf }
    }

    /// Whole elements that hold the values, and zeros elsewhere.
    pub fn encode(&self, values: impl ExactSizeIterator<Item = Number>) -> Vec<u8> {
        let mut bytes = vec![0; values.len().div_ceil(self.fields.len()) * self.stride];
        values.enumerate().for_each(|(index, value)| store(self.leaf(index), &mut bytes, value));
        bytes
    }
}

/// As Amber stores a value: a normalised channel takes its integer code, an integer wraps, and a 16-bit
/// float is cut short, not rounded.
pub fn store(leaf: Leaf, bytes: &mut [u8], value: Number) {
    let code = match leaf.scalar {
        Scalar { kind: ScalarKind::Float, bits: 16 } => {
            leaf.scalar.encode(Number::Float(f32::from_bits((value.as_f64() as f32).to_bits() & !0x1fff).into()))
        }
        Scalar { kind: ScalarKind::Float, .. } => leaf.scalar.encode(value),
        _ => value.as_int().unwrap_or_default() as u64,
    };
    bytes[leaf.offset..leaf.end()].copy_from_slice(&code.to_le_bytes()[..leaf.scalar.bytes()]);
}
