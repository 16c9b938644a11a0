//! Turns an expectation of AmberScript or VkScript into checks.

use super::element::Element;
use super::script::{Buffer, Expectation, Region, Tolerance};
use crate::case::Problem;
use crate::plan::{
    Axis, AxisKind, Check, Comparison, Layout, Leaf, Margin, Measure, Number, Place, Probe, Relation, Rule, ScalarKind,
    View,
};

/// Amber's epsilon is a percentage. It is less than the step between two 32-bit floats.
const EPSILON: Margin = Margin::PercentOfWanted(1e-6);
const TEXEL_MARGIN: Margin = Margin::Absolute(0.002);

/// A buffer at the time of an expectation. The snapshot has its bytes as Amber keeps them on the host,
/// `buffer.len` elements of `buffer.element`.
pub struct Seen<'s> {
    pub buffer: &'s Buffer,
    pub snapshot: usize,
}

type Checked = Result<(View, Rule), String>;

/// `seen` follows [`Expectation::buffers`].
pub fn checks(expectation: &Expectation, seen: &[Seen], place: Place) -> Result<Vec<Check>, Problem> {
    let Seen { buffer, snapshot } = seen[0];
    let checked = match expectation {
        Expectation::Values { element, offset, relation, is_near, values, tolerances, .. } => {
            run_of_values(buffer, element, *offset, values.len())
                .map(|view| (view, Rule::Probe(value_probe(element, (*relation, *is_near), values, tolerances))))
        }
        Expectation::Pixels { region, color, tolerances, .. } => pixels(buffer, *region, color, tolerances),
        Expectation::Buffers { measure, .. } => comparison(buffer, &seen[1], *measure),
    };
    let (view, rule) = checked.map_err(|message| Problem::new(place.clone(), message))?;
    Ok(vec![Check::exact(place, snapshot, view, rule)])
}

fn layout(leaves: impl IntoIterator<Item = Leaf>) -> Layout {
    let leaves: Vec<_> = leaves.into_iter().collect();
    if let [only] = leaves[..] { Layout::Scalar(only) } else { Layout::Vector(leaves) }
}

/// As a script writes its values: a normalised channel is its code, and a packed texel one integer.
fn codes(element: &Element) -> Layout {
    layout(element.fields.iter().map(|field| field.leaf.as_code()))
}

fn run_of_values(buffer: &Buffer, element: &Element, offset: usize, values: usize) -> Result<View, String> {
    let (name, stride, len) = (&buffer.name, element.stride, values.div_ceil(element.fields.len()));
    if !offset.is_multiple_of(stride) {
        return Err(format!("the offset {offset} is not a multiple of {stride}, the bytes in an element of `{name}`"));
    }
    let (end, size) = (offset.saturating_add(len.saturating_mul(stride)), buffer.byte_len());
    if end > size {
        return Err(format!("these values end at byte {end}, but `{name}` has {size} bytes"));
    }
    let axes = vec![Axis { kind: AxisKind::Index, first: offset / stride, len, stride }];
    Ok(View { offset, axes, ..View::whole(name, codes(element)) })
}

fn value_probe(
    element: &Element,
    (relation, is_near): (Relation, bool),
    values: &[Number],
    tolerances: &[Tolerance],
) -> Probe {
    let scalars = || element.fields.iter().map(|field| field.leaf.as_code().scalar);
    // An integer wraps to its type. A 16-bit float is compared as a 32-bit one.
    let typed = values.iter().zip(scalars().cycle()).map(|(&value, scalar)| match (scalar.kind, scalar.bits) {
        (ScalarKind::Float, ..=32) => Number::Float((value.as_f64() as f32).into()),
        _ => scalar.decode(scalar.encode(value)),
    });
    let mut wanted: Vec<_> = typed.map(Some).collect();
    wanted.resize(values.len().next_multiple_of(element.fields.len()), None);
    let margins = match relation {
        // Of several tolerances, Amber applies the first to every value.
        _ if is_near => vec![Some(tolerances.first().map_or(EPSILON, |it| margin(it, Margin::PercentOfWanted)))],
        Relation::Equal | Relation::Unequal => {
            scalars().map(|scalar| (scalar.kind == ScalarKind::Float && scalar.bits == 64).then_some(EPSILON)).collect()
        }
        _ => Vec::new(),
    };
    Probe { wanted, relation, margins, is_srgb: false }
}

fn margin(tolerance: &Tolerance, percent: fn(f64) -> Margin) -> Margin {
    if tolerance.is_percent { percent(tolerance.value) } else { Margin::Absolute(tolerance.value) }
}

/// In the order red, green, blue, alpha. Depth, stencil, matrices and structs have none.
fn color_channels(element: &Element) -> Option<Vec<Leaf>> {
    element.format.filter(|format| !format.is_depth() && !format.has_stencil()).map(|format| format.leaves().to_vec())
}

fn pixels(buffer: &Buffer, region: Region, color: &[f32], tolerances: &[Tolerance]) -> Checked {
    let Buffer { name, element, .. } = buffer;
    let mut channels = color_channels(element).ok_or_else(|| format!("`{name}` has no colour format"))?;
    channels.truncate(color.len());
    let [left, top, width, height] = rectangle(region, buffer)?;
    let row = buffer.size[0] as usize * element.stride;
    let axes = vec![
        Axis { kind: AxisKind::Y, first: top, len: height, stride: row },
        Axis { kind: AxisKind::X, first: left, len: width, stride: element.stride },
    ];
    // Unless there are four tolerances, the first serves every channel.
    let each = if tolerances.len() == 4 { tolerances } else { &tolerances[..tolerances.len().min(1)] };
    let margins = match each {
        [] => vec![Some(TEXEL_MARGIN)],
        _ => each.iter().map(|tolerance| Some(margin(tolerance, Margin::PercentOfGot))).collect(),
    };
    let wanted = color[..channels.len()].iter().map(|&value| Some(Number::Float(value.into()))).collect();
    let is_srgb = element.format.is_some_and(|format| format.is_srgb());
    let view = View { offset: top * row + left * element.stride, axes, ..View::whole(name, layout(channels)) };
    Ok((view, Rule::Probe(Probe { wanted, relation: Relation::Equal, margins, is_srgb })))
}

/// Left, top, width and height, in whole texels. Amber scales in 32-bit floats, and cuts off what is left.
fn rectangle(region: Region, buffer: &Buffer) -> Result<[usize; 4], String> {
    let (name, [columns, rows, _]) = (&buffer.name, buffer.size);
    let sides = [columns as f32, rows as f32];
    let bounds = match region {
        Region::Whole => [0.0, 0.0, sides[0], sides[1]],
        Region::Pixels(bounds) => bounds,
        Region::Relative(shares) => std::array::from_fn(|index| shares[index] * sides[index % 2]),
    };
    let [left, top, width, height] = bounds.map(|bound| f64::from(bound).trunc());
    let fits = |start: f64, len: f64, side: u32| start >= 0.0 && start + len <= side.into();
    if !fits(left, width, columns) || !fits(top, height, rows) || columns as usize * rows as usize > buffer.len {
        return Err(format!(
            "{width}×{height} pixels at ({left}, {top}) are outside `{name}`, which is {columns}×{rows}"
        ));
    }
    if width < 1.0 || height < 1.0 {
        return Err(format!("{width}×{height} is an empty region, so no pixel is checked"));
    }
    Ok([left, top, width, height].map(|bound| bound as usize))
}

fn comparison(buffer: &Buffer, other: &Seen, measure: Measure) -> Checked {
    let (Buffer { name, element, len, size, .. }, theirs) = (buffer, other.buffer);
    if *name == theirs.name {
        return Err(format!("this compares `{name}` with itself, which checks nothing"));
    }
    let differ = |what: String| Err(format!("`{name}` and `{}` differ in {what}", theirs.name));
    if (&element.fields, element.stride, element.format)
        != (&theirs.element.fields, theirs.element.stride, theirs.element.format)
    {
        return differ("type".into());
    }
    if *len != theirs.len {
        return differ(format!("size: {len} and {} elements", theirs.len));
    }
    if size[..2] != theirs.size[..2] {
        return differ(format!("shape: {}×{} and {}×{}", size[0], size[1], theirs.size[0], theirs.size[1]));
    }
    let is_byte = |leaf: Leaf| (leaf.as_code().scalar.kind, leaf.scalar.bits) == (ScalarKind::Uint, 8);
    let has_four_bytes = element.fields.len() == 4 && element.fields.iter().all(|field| is_byte(field.leaf));
    if matches!(measure, Measure::Histogram(_)) && !has_four_bytes {
        return Err(format!("histograms need four unsigned 8-bit channels, which `{name}` lacks"));
    }
    // Amber's tolerance for a packed texel is in terms of the whole integer.
    let by_channel = color_channels(element).filter(|it| measure == Measure::Bytes || it.len() == element.fields.len());
    let texel = by_channel.map_or_else(|| layout(element.fields.iter().map(|field| field.leaf)), layout);
    let texels = size.iter().fold(1, |all: usize, &side| all.saturating_mul(side as usize));
    let view = if *len > 1 && *len == texels {
        View::image(name, *size, texel, element.stride)
    } else {
        let axes = vec![Axis { kind: AxisKind::Index, first: 0, len: *len, stride: element.stride }];
        View { axes, ..View::whole(name, texel) }
    };
    Ok((view, Rule::Like(Comparison { snapshot: other.snapshot, name: theirs.name.clone(), measure })))
}
