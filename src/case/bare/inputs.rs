//! Generates the contents of a shader's resources, as entries of `[init]`.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::case::toml::{Tree, member_path};
use crate::plan::{Dimension, Format, Layout, Leaf, Member, Number, Scalar, ScalarKind};
use crate::shader::{ImageType, Texel, Variable, VariableKind};

/// A buffer is zero from here on, which keeps the case short.
const FILLED_BYTES: usize = 16 << 10;

/// The range of the generated numbers.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spread {
    /// Integers are mostly below 8, some below 48, and some of any size. Floats are within ±4.
    Wide,
    /// Integers from 1 to 3, floats between 0 and 1.
    Small,
    /// Integers are 0 or 1, which index anything.
    Least,
    /// Every integer is of any size. Floats are as in `Wide`.
    Large,
}

pub(super) struct Inputs {
    pub seed: u64,
    pub spread: Spread,
    /// Of a runtime array or a texel buffer.
    pub open_length: usize,
}

pub(super) type Entries = Vec<(String, Tree)>;

impl Inputs {
    fn hash(&self, of: [u32; 4]) -> u64 {
        xxh3_64_with_seed(of.map(u32::to_le_bytes).as_flattened(), self.seed)
    }

    /// The number at a place. Floats are sixteenths, which every width holds and which add exactly.
    pub fn number(&self, place: [u32; 4], scalar: Scalar) -> Number {
        let hash = self.hash(place);
        let (choice, is_negative, bits) = (hash & 15, hash & 48 == 0, hash >> 6);
        let signed = |size: u64| if is_negative { -i128::from(size) } else { size.into() };
        let any = scalar.decode(xxh3_64_with_seed(&hash.to_le_bytes(), 0));
        match (scalar.is_integer(), self.spread) {
            (false, Spread::Wide | Spread::Large) => Number::Float(signed(1 + bits % 64) as f64 / 16.0),
            (false, _) => Number::Float((1 + bits % 15) as f64 / 16.0),
            (true, Spread::Least) => Number::Int((bits % 2).into()),
            (true, Spread::Small) => Number::Int((1 + bits % 3).into()),
            (true, Spread::Large) => any,
            (true, Spread::Wide) => {
                let size = match choice {
                    0 => 0,
                    1..=8 => 1 + bits % 7,
                    9..=12 => 8 + bits % 40,
                    _ => return any,
                };
                Number::Int(if scalar.kind == ScalarKind::Sint { signed(size) } else { size.into() })
            }
        }
    }

    /// `model` is the same resource as the shader's source declares it. Its types decide the bytes, so that
    /// a translation that sees them through other types gets the same ones.
    pub fn resource(&self, key: &str, variable: &Variable, model: &Variable, element: u32) -> Entries {
        let (set, binding) = model.slot.unwrap_or((u32::MAX, 0));
        let place = [set, binding, element, 0];
        let rules = match (&variable.kind, &model.kind) {
            (VariableKind::Image { image, storage }, VariableKind::Image { image: declared, .. }) => {
                self.image(image, !storage, declared.depth && !storage, place)
            }
            (VariableKind::Image { image, storage }, _) => self.image(image, !storage, false, place),
            (VariableKind::CombinedImageSampler(image), _) => self.image(image, true, false, place),
            (VariableKind::TexelBuffer { texel, .. }, _) => {
                Tree::table([length(self.open_length), ("each", self.texels(texel, false, "i * 5", place))])
            }
            _ => {
                let Some(own) = variable.layout() else { return Vec::new() };
                return self.buffer(key, own, model.layout().unwrap_or(own), place);
            }
        };
        vec![(key.into(), rules)]
    }

    fn image(&self, image: &ImageType, is_sampled: bool, as_depth: bool, place: [u32; 4]) -> Tree {
        let is_depth = image.depth || as_depth && image.texel.kind == ScalarKind::Float;
        let size: &[u32] = match image.dimension {
            Dimension::D1 => &[8],
            Dimension::D1Array => &[8, 1, 3],
            Dimension::D2 => &[8, 4],
            Dimension::D2Array => &[8, 4, 3],
            Dimension::D3 => &[8, 4, 4],
            Dimension::Cube => &[4, 4],
            Dimension::CubeArray => &[4, 4, 12],
        };
        let has_mips = is_sampled && !image.multisampled;
        let position = if image.multisampled { "0" } else { "x * 5 + y * 7 + z * 2 + level * 4" };
        let texels = self.texels(&image.texel, is_depth, position, place);
        let mut rules = vec![("size", Tree::list(size.iter().copied()))];
        rules.extend(is_depth.then(|| ("format", "depth32float".into())));
        rules.extend(has_mips.then(|| ("mips", 3.into())));
        rules.push(("each", texels));
        Tree::table(rules)
    }

    /// An EXPR in which neighbours differ, and that every format holds.
    fn texels(&self, texel: &Texel, is_depth: bool, position: &str, place: [u32; 4]) -> Tree {
        let format = texel.format.unwrap_or(Format::wide(texel.kind, if is_depth { 1 } else { 4 }));
        let channel = if format.leaves().len() > 1 { " + j * 11" } else { "" };
        let is_narrow = format.leaves().iter().any(|leaf| leaf.scalar.bits < 4);
        let period =
            if is_narrow || texel.kind != ScalarKind::Float && matches!(self.spread, Spread::Small | Spread::Least) {
                3
            } else {
                13
            };
        let scale = if texel.kind == ScalarKind::Float { " / 16" } else { "" };
        Tree::String(format!("(({position}{channel} + {}) % {period} + 1){scale}", self.hash(place) % 39))
    }

    fn buffer(&self, key: &str, own: &Layout, model: &Layout, [set, binding, element, _]: [u32; 4]) -> Entries {
        let model = model.clone().with_length(self.open_length);
        let mut bytes = vec![0; FILLED_BYTES];
        for (_, offset, layout) in filled_parts(String::new(), 0, &model) {
            for leaf in layout.leaves() {
                let place = [set, binding, element, (offset + leaf.offset) as u32];
                leaf.write(&mut bytes[offset..], self.number(place, leaf.scalar));
            }
        }
        let [one, two] = [1, 2].map(|len| own.clone().with_length(len).size());
        let len = 1 + model.size().saturating_sub(one) / (two - one).max(1);
        let mut entries = Entries::new();
        for (path, offset, layout) in filled_parts(key.into(), 0, &own.clone().with_length(len)) {
            entries.push((path, literal(&layout, &bytes[offset..])));
        }
        // Literal data for the whole array gives its length.
        if let Some(path) = open_path(key.into(), own).filter(|open| entries.iter().all(|(path, _)| path != open)) {
            entries.push((path, Tree::table([length(len)])));
        }
        entries
    }
}

fn open_path(path: String, layout: &Layout) -> Option<String> {
    match layout {
        Layout::Array { len: None, .. } => Some(path),
        Layout::Struct(members) => {
            open_path(member_path(&path, members.len().checked_sub(1)?, members), &members.last()?.layout)
        }
        _ => None,
    }
}

/// The path, offset and type of the parts, none of them a struct, that cover a buffer's filled bytes.
fn filled_parts(path: String, offset: usize, layout: &Layout) -> Vec<(String, usize, Layout)> {
    let room = FILLED_BYTES.saturating_sub(offset);
    match layout {
        _ if room == 0 => Vec::new(),
        Layout::Struct(members) => {
            let parts = |(index, member): (usize, &Member)| {
                filled_parts(member_path(&path, index, members), offset.saturating_add(member.offset), &member.layout)
            };
            members.iter().enumerate().flat_map(parts).collect()
        }
        _ if layout.size() <= room && layout.leaf_count() <= FILLED_BYTES => vec![(path, offset, layout.clone())],
        Layout::Array { element, stride, .. } if *stride >= element.size().max(1) => {
            let whole = room / stride;
            let head = Layout::array((**element).clone(), Some(whole), *stride);
            let head = (whole > 0).then(|| (format!("{path}[0..{whole}]"), offset, head));
            head.into_iter().chain(filled_parts(format!("{path}[{whole}]"), offset + whole * stride, element)).collect()
        }
        _ => Vec::new(),
    }
}

fn literal(layout: &Layout, bytes: &[u8]) -> Tree {
    // Another type's bits may read as a NaN. Its sign and payload are dropped.
    let read =
        |leaf: &Leaf| Some(leaf.read(bytes)).filter(|it| !it.as_f64().is_nan()).unwrap_or(Number::Float(f64::NAN));
    let mut values = layout.leaves().into_iter().map(|leaf| read(&leaf));
    Tree::of_layout(layout, &mut |_| values.next().into())
}

fn length(len: usize) -> (&'static str, Tree) {
    ("len", Number::Int(len as i128).into())
}
