//! Turns the numbers, lists and expressions of a case into one number for each scalar of a type.

use super::path::Part;
use crate::case::Problem;
use crate::case::toml::syntax::{Node, Value};
use crate::case::toml::template::{Index, Scope};
use crate::plan::{AxisKind, Layout, Number, Scalar, ScalarKind, View, Wanted};

const ELEMENT_INDICES: [Index; 5] = [Index::I, Index::X, Index::Y, Index::Z, Index::J];

/// How much a single number fills.
#[derive(Clone, Copy, PartialEq)]
enum Fills {
    /// A literal: a number fills a vector, and nothing larger.
    Vector,
    /// A rule's operand: a number fills the whole element.
    Element,
}

/// Reads values in a scope.
#[derive(Clone, Copy)]
pub(super) struct Values<'a> {
    scope: &'a Scope<'a>,
    fills_up_to: Fills,
    /// A sum is not bound by its elements' range.
    is_total: bool,
    /// Floats for an image stay exact, since Vulkan may round them either way.
    is_texel: bool,
}

/// How many lists deep a literal of this type is.
pub(super) fn depth(layout: &Layout) -> usize {
    match layout {
        Layout::Scalar(_) | Layout::Struct(_) => 0,
        Layout::Vector(_) => 1,
        Layout::Array { element, .. } => 1 + depth(element),
    }
}

impl<'a> Values<'a> {
    pub fn literals(scope: &'a Scope<'a>) -> Self {
        Self { scope, fills_up_to: Fills::Vector, is_total: false, is_texel: false }
    }

    pub fn operands(scope: &'a Scope<'a>) -> Self {
        Self { fills_up_to: Fills::Element, ..Self::literals(scope) }
    }

    pub fn totals(scope: &'a Scope<'a>) -> Self {
        Self { is_total: true, ..Self::operands(scope) }
    }

    fn for_view(self, view: &View) -> Self {
        Self { is_texel: view.axis(AxisKind::X).is_some(), ..self }
    }

    /// One value of the type `layout`.
    pub fn one(self, layout: &Layout, node: &Node) -> Result<Wanted, Problem> {
        let mut values = Vec::new();
        self.push(layout, node, &mut values)?;
        Ok(values)
    }

    /// Literal data for the whole of `part`: a list for each axis, or for an image one flat list.
    pub fn data(self, part: &Part, node: &Node) -> Result<Wanted, Problem> {
        let node = &self.scope.evaluate(node)?;
        let mut shape = part.literal_shape();
        let count = part.view.element_count();
        if shape.len() > 1
            && node
                .as_list()
                .is_some_and(|items| items.len() == count && (count != shape[0] || node.depth() < shape.len()))
        {
            shape = vec![count];
        }
        let layout =
            shape.iter().rfold(part.view.element.clone(), |element, &len| Layout::array(element, Some(len), 0));
        self.for_view(&part.view).one(&layout, node)
    }

    /// A rule's operand for each element of `part`, or once if it is the same for all. A list that
    /// is too deep for an element is literal data.
    pub fn each(mut self, part: &Part, node: &Node) -> Result<Wanted, Problem> {
        let view = &part.view;
        self = self.for_view(view);
        if !self.scope.reads(node, &ELEMENT_INDICES) {
            let node = self.scope.evaluate(node)?;
            return if node.depth() > depth(&view.element) && !view.axes.is_empty() {
                self.data(part, &node)
            } else {
                self.one(&view.element, &node)
            };
        }
        let values = self.for_every_element(view, node);
        for index in ELEMENT_INDICES {
            self.scope.bind(index, None);
        }
        values
    }

    fn for_every_element(self, view: &View, node: &Node) -> Result<Wanted, Problem> {
        let pieces = match &view.element {
            _ if !self.scope.reads(node, &[Index::J]) => None,
            Layout::Vector(leaves) => Some(leaves.iter().copied().map(Layout::Scalar).collect()),
            Layout::Array { element, len, .. } => Some(vec![(**element).clone(); len.unwrap_or(0)]),
            _ => None,
        };
        self.bind_element(view, 0);
        self.scope.bind(Index::J, pieces.as_ref().map(|_| 0));
        let evaluator = node.as_str().map(|_| self.scope.evaluator(node)).transpose()?;
        let has_pieces = pieces.is_some();
        let pieces = pieces.unwrap_or_else(|| vec![view.element.clone()]);

        let mut values = Vec::with_capacity(view.element_count() * view.element.leaf_count());
        for element in 0..view.element_count() {
            self.bind_element(view, element);
            for (j, piece) in pieces.iter().enumerate() {
                if has_pieces {
                    self.scope.bind(Index::J, Some(j));
                }
                let pushed = match &evaluator {
                    Some(evaluate) => evaluate().and_then(|value| self.push(piece, &value, &mut values)),
                    None => self.push(piece, node, &mut values),
                };
                pushed.map_err(|problem| Problem {
                    message: format!("{}, for {}", problem.message, view.element_path(element)),
                    ..problem
                })?;
            }
        }
        Ok(values)
    }

    fn bind_element(self, view: &View, element: usize) {
        let texel_stride = view.axis(AxisKind::X).map(|axis| axis.stride);
        let mut flat = 0;
        for ((kind, index), axis) in view.coordinates(element).zip(view.axes.iter().rev()) {
            flat += index * texel_stride.map_or(1, |texel| axis.stride / texel);
            match kind {
                AxisKind::Index => {}
                AxisKind::X => {
                    self.scope.bind(Index::X, Some(index));
                    self.scope.bind(Index::Z, Some(0));
                }
                AxisKind::Y => self.scope.bind(Index::Y, Some(index)),
                AxisKind::Z => self.scope.bind(Index::Z, Some(index)),
            }
        }
        self.scope.bind(Index::I, Some(flat).filter(|_| !view.axes.is_empty()));
    }

    fn push(self, layout: &Layout, node: &Node, values: &mut Wanted) -> Result<(), Problem> {
        let fills = self.fills_up_to == Fills::Element;
        match (layout, &node.value) {
            (_, Value::String(_)) => self.push(layout, &self.scope.evaluate(node)?, values)?,
            (_, Value::None) => values.extend(std::iter::repeat_n(None, layout.leaf_count())),
            (Layout::Scalar(leaf), _) => values.push(Some(self.scalar(leaf.scalar, node)?)),
            (Layout::Vector(leaves), Value::List(items)) if items.len() == leaves.len() => {
                for (leaf, item) in leaves.iter().zip(items) {
                    self.push(&Layout::Scalar(*leaf), item, values)?;
                }
            }
            (Layout::Vector(leaves), Value::Number(_) | Value::Bool(_)) => {
                for leaf in leaves {
                    values.push(Some(self.scalar(leaf.scalar, node)?));
                }
            }
            (Layout::Array { element, len, .. }, Value::List(items)) if Some(items.len()) == *len => {
                for item in items {
                    self.push(element, item, values)?;
                }
            }
            (Layout::Array { .. } | Layout::Struct(_), Value::Number(_) | Value::Bool(_)) if fills => {
                for leaf in layout.leaves() {
                    values.push(Some(self.scalar(leaf.scalar, node)?));
                }
            }
            (Layout::Array { .. }, Value::Number(_)) => {
                return Err(
                    node.error(format!("expected a list for {layout}; for every element, write `{{ all = VALUE }}`"))
                );
            }
            (Layout::Struct(members), Value::Table(_)) => {
                node.allow_keys(&members.iter().map(|member| member.name.as_str()).collect::<Vec<_>>())?;
                let absent = node.with(Value::None);
                for member in members {
                    self.push(&member.layout, node.get(&member.name).unwrap_or(&absent), values)?;
                }
            }
            (Layout::Struct(members), _) if members.len() == 1 => self.push(&members[0].layout, node, values)?,
            _ => return Err(node.unexpected(layout)),
        }
        Ok(())
    }

    fn scalar(self, scalar: Scalar, node: &Node) -> Result<Number, Problem> {
        let number = match node.value {
            Value::Bool(boolean) if scalar.kind == ScalarKind::Bool => Number::Int(boolean.into()),
            Value::Number(number) => number,
            _ => return Err(node.unexpected(scalar)),
        };
        let held = match (self.is_total, scalar.is_integer()) {
            (false, false) if self.is_texel && scalar.bits < 32 => {
                scalar.hold(number).map(|_| Number::Float(number.as_f64()))
            }
            (false, _) => scalar.hold(number),
            (true, true) => number.as_int().map(Number::Int),
            (true, false) => Some(Number::Float(number.as_f64())),
        };
        held.ok_or_else(|| node.error(format!("{scalar} cannot hold {number}")))
    }
}

/// The data that one `[init]` value puts into one part.
pub(super) struct Fill {
    view: View,
    /// Later ones overwrite earlier ones, where they have a value.
    layers: Vec<Layer>,
}

enum Layer {
    Random(u64),
    Values(Wanted),
}

pub(super) const FILL_KEYS: [&str; 5] = ["len", "random", "all", "each", "data"];

impl Fill {
    /// `more_keys` are those of the table that the caller reads.
    pub fn new(part: Part, node: &Node, scope: &Scope, more_keys: &[&str]) -> Result<Self, Problem> {
        let evaluated = node.as_str().map(|_| scope.evaluate(node)).transpose()?;
        let node = evaluated.as_ref().unwrap_or(node);
        if !node.is_table() {
            return Ok(Self {
                layers: vec![Layer::Values(Values::literals(scope).data(&part, node)?)],
                view: part.view,
            });
        }
        node.allow_keys(&[&FILL_KEYS, more_keys].concat())?;
        let part = part.into_elements();
        let count = part.view.element_count();
        if let Some(len) = node.get("len")
            && scope.integer(len, 0..=usize::MAX)? != count
        {
            return Err(len.error(format!("`{}` has {count} elements", part.view.path())));
        }
        let mut layers = Vec::new();
        if let Some(seed) = node.get("random") {
            layers.push(Layer::Random(scope.integer(seed, 0..=u64::MAX)?));
        }
        for operand in ["all", "each"].into_iter().filter_map(|key| node.get(key)) {
            layers.push(Layer::Values(Values::operands(scope).each(&part, operand)?));
        }
        if let Some(data) = node.get("data") {
            layers.push(Layer::Values(Values::literals(scope).data(&part, data)?));
        }
        Ok(Self { view: part.view, layers })
    }

    /// Larger parts go first, so that `"buf[3]"` refines `buf` wherever the file puts it.
    pub fn write_all(mut fills: Vec<Self>, bytes: &mut [u8]) {
        fills.sort_by_key(|fill| std::cmp::Reverse(fill.view.element_count() * fill.view.element.leaf_count()));
        for Self { view, layers } in &fills {
            let leaves = if layers.is_empty() { continue } else { view.element.leaves() };
            for layer in layers {
                for element in 0..view.element_count() {
                    let bytes = &mut bytes[view.element_offset(element)..];
                    for (index, leaf) in (element * leaves.len()..).zip(&leaves) {
                        let value = match layer {
                            Layer::Random(seed) => Some(random(*seed, index, leaf.scalar)),
                            Layer::Values(values) => values[index % values.len()],
                        };
                        if let Some(value) = value {
                            leaf.write(bytes, value);
                        }
                    }
                }
            }
        }
    }
}

/// SplitMix64's output number `index`. Stored cases depend on these very numbers, so they cannot
/// come from a crate that may change its generator. Floats lie in [0, 1).
fn random(seed: u64, index: usize, scalar: Scalar) -> Number {
    let mut bits = seed.wrapping_add((index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^= bits >> 31;
    if scalar.kind != ScalarKind::Float {
        return scalar.decode(bits);
    }
    let precision = if scalar.bits < 32 { 11 } else { 24 };
    Number::Float((bits >> (64 - precision)) as f64 / f64::from(1 << precision))
}
