//! A script's buffers and what it expects of them, by the paths and types of the shader.

use std::collections::BTreeMap;

use super::Converted;
use crate::case::toml::{Tree, member_path};
use crate::plan::{
    Check, Descriptor, Layout, Leaf, Margin, Measure, Number, Plan, Probe, Relation, Rule, Source, Window,
};
use crate::shader::Compiled;

struct Bound<'p> {
    /// Push constants have none.
    buffer: Option<usize>,
    name: String,
    layout: Layout,
    bytes: &'p [u8],
    /// Each byte that must have one value.
    exact: BTreeMap<usize, u8>,
    /// The other rules, by the offset of their scalar.
    inexact: BTreeMap<usize, (Leaf, Tree)>,
}

pub(super) struct Buffers<'p> {
    plan: &'p Plan,
    bound: Vec<Bound<'p>>,
}

impl<'p> Buffers<'p> {
    pub fn new(plan: &'p Plan, shader: &Compiled) -> Converted<Self> {
        let (pipeline, mut bound) = (&plan.pipelines[0], Vec::<Bound>::new());
        for variable in shader.variables.iter().filter(|variable| variable.used) {
            let layout = variable.layout().ok_or("an image, a sampler or a texel buffer")?;
            let binding = pipeline.bindings.iter().find(|it| Some((it.set, it.binding)) == variable.slot);
            let (buffer, name) = match binding.map(|it| (it, Vec::from_iter(it.elements()))) {
                None => {
                    let name = [Some(&variable.name), variable.block_name.as_ref()]
                        .into_iter()
                        .flatten()
                        .find(|it| !it.is_empty());
                    (None, name.ok_or("push constants without a name")?.clone())
                }
                Some((binding, elements)) => match elements[..] {
                    [(Descriptor::StorageBuffer(buffer) | Descriptor::UniformBuffer(buffer), window)]
                        if window == Window::default() && variable.array_len.is_none() =>
                    {
                        (Some(buffer), format!("{}:{}", binding.set, binding.binding))
                    }
                    _ => return Err("an array of descriptors, or a descriptor of part of a buffer"),
                },
            };
            let bytes = buffer.map_or(&pipeline.push_constants, |buffer| &plan.buffers[buffer].bytes);
            let layout = layout.clone().fitted(bytes.len());
            if bound.iter().any(|other| other.buffer == buffer) {
                return Err("one buffer behind two variables");
            }
            if layout.leaves().iter().any(|leaf| leaf.end() > bytes.len()) {
                return Err("a buffer that is smaller than its type");
            }
            bound.push(Bound { buffer, name, layout, bytes, exact: BTreeMap::new(), inexact: BTreeMap::new() });
        }
        Ok(Self { plan, bound })
    }

    pub fn init(&self) -> Converted<Tree> {
        let mut entries = Vec::new();
        for Bound { name, layout, bytes, .. } in &self.bound {
            for (path, offset, part) in parts(name, 0, layout) {
                let values: Vec<_> = part.leaves().iter().map(|leaf| leaf.read(&bytes[offset..])).collect();
                if values.is_empty() || values.iter().any(|value| value.as_f64().is_nan()) {
                    return Err("an empty array, or a NaN among its inputs");
                }
                let value = match part {
                    Layout::Array { len: Some(len), .. } if values.iter().all(|&value| value == values[0]) => {
                        Tree::table([("len", Number::Int(*len as i128)), ("all", values[0])])
                    }
                    _ => literal(part, values.into_iter().map(Some)),
                };
                entries.push((path, value));
            }
        }
        Ok(Tree::table(entries))
    }

    pub fn expect(&mut self, check: &Check, sources: &[Source]) -> Converted<()> {
        let is_bound =
            |check: &Check| self.bound.iter().any(|it| it.buffer.map(Source::Buffer) == Some(sources[check.snapshot]));
        let other = check.counterpart().filter(|_| !is_bound(check));
        let check = other.as_ref().unwrap_or(check);
        let bound = self.bound.iter_mut().find(|it| it.buffer.map(Source::Buffer) == Some(sources[check.snapshot]));
        let bound = bound.ok_or("an expectation of a buffer that the shader does not use")?;
        match &check.rule {
            Rule::Probe(probe) => bound.probe(check, probe),
            Rule::Like(like) => match sources[like.snapshot] {
                source @ Source::Buffer(buffer) if like.measure == Measure::Bytes && !self.plan.can_change(source) => {
                    bound.want_bytes(0, &self.plan.buffers[buffer].bytes)
                }
                _ => Err("a comparison of two results, or one with a tolerance"),
            },
            _ => Err("an unknown expectation"),
        }
    }

    pub fn expectations(self) -> Converted<Vec<(String, Tree)>> {
        let mut entries = Vec::new();
        for Bound { name, layout, bytes, mut exact, mut inexact, .. } in self.bound {
            for (path, offset, part) in parts(&name, 0, &layout) {
                let mut values = Vec::new();
                for (index, leaf) in part.leaves().into_iter().enumerate() {
                    let start = offset + leaf.offset;
                    let given: Vec<_> = (start..offset + leaf.end()).filter_map(|at| exact.remove(&at)).collect();
                    let rule = inexact.remove(&start);
                    if !given.is_empty() && (given.len() < leaf.scalar.bytes() || rule.is_some())
                        || rule.as_ref().is_some_and(|(own, _)| own.scalar != leaf.scalar)
                    {
                        return Err("an expectation that does not fit the shader's types");
                    }
                    entries.extend(rule.map(|(_, rule)| (path.clone() + &part.leaf_path(index), rule)));
                    values.push((!given.is_empty()).then(|| Leaf::new(0, leaf.scalar).read(&given)));
                }
                if values.iter().any(Option::is_some) {
                    entries.push((path, literal(part, values.into_iter())));
                }
            }
            // No shader writes the padding, so it is right if it starts so.
            if !inexact.is_empty() || exact.iter().any(|(&at, byte)| bytes.get(at) != Some(byte)) {
                return Err("an expectation of bytes outside the shader's types");
            }
        }
        Ok(entries)
    }
}

impl Bound<'_> {
    fn want_bytes(&mut self, offset: usize, bytes: &[u8]) -> Converted<()> {
        let mut each = (offset..).zip(bytes);
        let agree = each.all(|(at, &byte)| self.exact.insert(at, byte).is_none_or(|earlier| earlier == byte));
        if agree { Ok(()) } else { Err("two expectations of one value") }
    }

    fn probe(&mut self, check: &Check, probe: &Probe) -> Converted<()> {
        let leaves = check.view.element.leaves();
        for (index, want) in probe.wanted.iter().enumerate() {
            let (member, Some(want)) = (index % leaves.len(), *want) else { continue };
            let leaf = leaves[member];
            let offset = check.view.element_offset(index / leaves.len()) + leaf.offset;
            let is_integer = leaf.scalar.is_integer();
            let rule = match (probe.relation, probe.margin(member), want) {
                _ if check.view.axes.len() != 1 => return Err("a colour probe of a buffer"),
                (Relation::Equal, None, _) => {
                    self.want_bytes(offset, &leaf.scalar.encode(want).to_le_bytes()[..leaf.scalar.bytes()])?;
                    continue;
                }
                (Relation::Equal, Some(Margin::Absolute(abs)), _) if !is_integer => {
                    vec![("near", want), ("abs", Number::Float(abs))]
                }
                (Relation::Equal, Some(Margin::PercentOfWanted(percent)), Number::Float(float))
                    if float.is_finite() =>
                {
                    vec![("near", want), ("abs", Number::Float(float.abs() * percent / 100.0))]
                }
                (Relation::AtLeast, ..) => vec![("min", want)],
                (Relation::AtMost, ..) => vec![("max", want)],
                (Relation::Greater, _, Number::Int(int)) => vec![("min", Number::Int(int + 1))],
                (Relation::Less, _, Number::Int(int)) => vec![("max", Number::Int(int - 1))],
                _ => return Err("an inequality, or an integer's tolerance"),
            };
            if self.inexact.insert(offset, (leaf, Tree::table(rule))).is_some() {
                return Err("two expectations of one value");
            }
        }
        Ok(())
    }
}

/// The path, offset and type of each member that is not a struct.
fn parts<'l>(path: &str, offset: usize, layout: &'l Layout) -> Vec<(String, usize, &'l Layout)> {
    let Layout::Struct(members) = layout else { return vec![(path.into(), offset, layout)] };
    let each = members.iter().enumerate();
    each.flat_map(|(index, it)| parts(&member_path(path, index, members), offset + it.offset, &it.layout)).collect()
}

fn literal(layout: &Layout, mut values: impl Iterator<Item = Option<Number>>) -> Tree {
    Tree::of_layout(layout, &mut |_| values.next().flatten().into())
}
