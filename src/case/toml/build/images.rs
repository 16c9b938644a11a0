//! Makes images and samplers from their shader types and `[init]`.

use super::path::Part;
use super::resources::{Draft, Reference};
use super::values::Fill;
use crate::case::Problem;
use crate::case::toml::syntax::{Node, Value};
use crate::case::toml::template::{Index, Scope};
use crate::plan::{Address, Compare, Descriptor, Dimension, Filter, Format, Image, Number, Plan, Sampler, Step, View};
use crate::shader::{ImageType, Texel, VariableKind};

pub(super) const SAMPLER_KEYS: [&str; 3] = ["filter", "address", "compare"];
pub(super) const IMAGE_KEYS: [&str; 4] = ["size", "format", "mips", "samples"];
/// Vulkan promises four samples for every sampled format that is not an integer one.
const DEFAULT_SAMPLES: u32 = 4;

pub(super) fn compare(node: &Node) -> Result<Compare, Problem> {
    let names = Compare::NAMES.map(|(name, compare)| (name.replace("_or_", "_"), compare));
    let options = names.each_ref().map(|(name, compare)| (name.as_str(), *compare));
    let spelling = node.string()?.replace('-', "_").replace("_or_", "_");
    node.with(Value::String(spelling)).choice("comparison", &options)
}

pub(super) fn sample_count(node: &Node, scope: &Scope) -> Result<u32, Problem> {
    let samples = scope.integer(node, 1..=64_u32)?;
    samples.is_power_of_two().then_some(samples).ok_or_else(|| node.error("a sample count must be a power of two"))
}

pub(super) fn add_sampler(table: &Node, is_comparison: bool, draft: &mut Draft) -> Result<usize, Problem> {
    let filters = [("nearest", Filter::Nearest), ("linear", Filter::Linear)];
    let addresses = [("clamp", Address::Clamp), ("repeat", Address::Repeat), ("mirror", Address::Mirror)];
    draft.plan.samplers.push(Sampler::new(
        table.get("filter").map(|node| node.choice("filter", &filters)).transpose()?.unwrap_or_default(),
        table.get("address").map(|node| node.choice("address mode", &addresses)).transpose()?.unwrap_or_default(),
        table.get("compare").map(compare).transpose()?.or(is_comparison.then_some(Compare::Less)),
    ));
    Ok(draft.plan.samplers.len() - 1)
}

/// The shader's own format, else the case's, else the widest of the shader's kind.
pub(super) fn format(texel: &Texel, is_depth: bool, given: Option<&Node>) -> Result<Format, Problem> {
    let Some(given) = given else {
        return Ok(texel.format.unwrap_or(if is_depth { Format::Depth32float } else { Format::wide(texel.kind, 4) }));
    };
    let name = given.string()?;
    let format = Format::from_name(name)
        .ok_or_else(|| given.unknown("format", name, Format::ALL.iter().map(|format| format.name())))?;
    match texel.format {
        Some(declared) if declared != format => Err(given.error(format!("the shader declares this as {declared}"))),
        _ if format.shader_kind() != texel.kind || (is_depth && !format.is_depth()) => {
            Err(given.error(format!("the shader's type for this cannot read {format}")))
        }
        _ => Ok(format),
    }
}

pub(super) fn part(name: &str, image: &Image, level: u32) -> Part {
    Part::new(View::image(name, image.level_size(level), image.format.texel(4), image.format.texel_bytes()))
}

/// `None` if `kind` cannot see the image, which was made for another variable on its binding.
pub(super) fn descriptor(image: usize, sampler: Option<usize>, kind: &VariableKind, plan: &Plan) -> Option<Descriptor> {
    let (declared, descriptor) = match kind {
        VariableKind::Image { storage: true, image: declared } => (declared, Descriptor::StorageImage(image)),
        VariableKind::Image { storage: false, image: declared } => (declared, Descriptor::SampledImage(image)),
        VariableKind::CombinedImageSampler(declared) => {
            (declared, Descriptor::CombinedImageSampler { image, sampler: sampler? })
        }
        _ => return None,
    };
    let made = &plan.images[image];
    let fits = declared.dimension == made.dimension
        && declared.multisampled == (made.samples > 1)
        && declared.texel.kind == made.format.shader_kind()
        && declared.texel.format.is_none_or(|format| format == made.format);
    fits.then_some(descriptor)
}

fn size(dimension: Dimension, whole: &Node, scope: &Scope) -> Result<[u32; 3], Problem> {
    let rows = whole.get("data").unwrap_or(whole).as_list();
    let mut size = match (whole.get("size"), rows) {
        (Some(size), _) => scope.counts(size)?,
        (None, Some(rows)) => match rows.first().and_then(Node::as_list) {
            Some(row) => [row.len().max(1) as u32, rows.len() as u32, 1],
            None => [rows.len().max(1) as u32, 1, 1],
        },
        (None, None) => [1; 3],
    };
    let is_cube = matches!(dimension, Dimension::Cube | Dimension::CubeArray);
    if is_cube && size[2] == 1 {
        size[2] = 6;
    }
    let [width, height, layers] = size;
    let (fits, shape) = match dimension {
        Dimension::D1 => (height == 1 && layers == 1, "[width]"),
        Dimension::D1Array => (height == 1, "[width, 1, layers]"),
        Dimension::D2 => (layers == 1, "[width, height]"),
        Dimension::D2Array | Dimension::D3 => (true, ""),
        Dimension::Cube => (width == height && layers == 6, "[side, side]"),
        Dimension::CubeArray => (width == height && layers % 6 == 0, "[side, side, 6 × cubes]"),
    };
    fits.then_some(size)
        .ok_or_else(|| whole.get("size").unwrap_or(whole).error(format!("the size of this kind of image is {shape}")))
}

/// `whole` is the image's own entry of `[init]`, among all of `init`.
pub(super) fn add(
    name: &str,
    declared: &ImageType,
    whole: &Node,
    init: &[Reference],
    sampler_keys: &[&str],
    scope: &Scope,
    draft: &mut Draft,
) -> Result<usize, Problem> {
    let keys = [&IMAGE_KEYS, sampler_keys].concat();
    let samples = whole.get("samples").map(|node| sample_count(node, scope)).transpose()?;
    let mut image = Image {
        name: name.into(),
        format: format(&declared.texel, declared.depth, whole.get("format"))?,
        dimension: declared.dimension,
        size: size(declared.dimension, whole, scope)?,
        samples: samples.unwrap_or(if declared.multisampled { DEFAULT_SAMPLES } else { 1 }),
        levels: Vec::new(),
    };
    if declared.multisampled != (image.samples > 1) {
        return Err(whole.error("`samples` must be above 1 if, and only if, the shader declares a multisampled image"));
    }

    // `mips` is a count, or a list with the value or rules for each level.
    let mips = whole.get("mips").map(|mips| scope.evaluate(mips)).transpose()?;
    let per_level = mips.as_ref().and_then(Node::as_list);
    let longest = image.size[..if image.dimension == Dimension::D3 { 3 } else { 2 }].iter().copied().max().unwrap_or(1);
    let max_levels = if declared.multisampled { 1 } else { longest.ilog2() + 1 };
    let levels = match (&mips, per_level) {
        (Some(mips), Some(list)) => {
            mips.with(Value::Number(Number::Int(list.len() as i128))).integer(1..=max_levels)?
        }
        (Some(count), None) => count.integer(1..=max_levels)?,
        (None, _) => 1,
    };

    let mut texels = Vec::new();
    for level in 0..levels {
        draft.reserve(
            image.level_bytes(level).saturating_mul(image.samples as usize),
            &format!("`{name}`"),
            whole.get("size").unwrap_or(whole),
        )?;
        scope.bind(Index::Level, Some(level as usize));
        let mut fills = Vec::new();
        for reference in init.iter().filter(|reference| level == 0 || reference.path.is_empty()) {
            let keys = if reference.path.is_empty() { &keys[..] } else { &[] };
            fills.push(Fill::new(
                part(name, &image, level).follow(&reference.path, reference.key)?,
                reference.value,
                scope,
                keys,
            )?);
        }
        if let Some(value) = per_level.map(|list| &list[level as usize]) {
            let all = value.with(Value::Table(vec![(value.with(Value::String("each".into())), value.clone())]));
            fills.push(Fill::new(part(name, &image, level), if value.is_table() { value } else { &all }, scope, &[])?);
        }
        scope.bind(Index::Level, None);
        let mut bytes = vec![0; image.level_bytes(level)];
        Fill::write_all(fills, &mut bytes);
        texels.push(bytes);
    }

    if image.format.is_depth() {
        let leaf = image.format.leaves()[0];
        let mut depths = texels
            .iter()
            .flat_map(|level| level.chunks(image.format.texel_bytes()))
            .map(|texel| leaf.read(texel).as_f64());
        if depths.any(|depth| !(0.0..=1.0).contains(&depth)) {
            return Err(whole.error("a depth must be between 0 and 1"));
        }
    }
    if image.samples == 1 {
        image.levels = texels;
        return Ok(draft.plan.add_image(image));
    }

    // Vulkan cannot copy into a multisampled image, but can clear one.
    let first = &texels[0][..image.format.texel_bytes()];
    if texels[0].chunks(first.len()).any(|texel| texel != first) {
        return Err(whole.error("a multisampled image starts with one value in every texel: use `all`"));
    }
    let mut value = [Number::Int(0); 4];
    for (value, channel) in value.iter_mut().zip(image.format.leaves()) {
        *value = channel.read(first);
    }
    let image = draft.plan.add_image(image);
    draft.plan.steps.insert(0, Step::Clear { image, level: 0, value });
    Ok(image)
}
