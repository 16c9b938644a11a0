//! A typed, named part of a resource's bytes: one value, or a run or grid of equal elements.

use serde::{Deserialize, Serialize};

use super::Layout;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// The path up to the axes, such as `buf.items`.
    pub name: String,
    /// The path from each indexed item to its element: `.x` in `buf.items[0..4].x`.
    pub suffix: String,
    /// Of the first element.
    pub offset: usize,
    /// Outermost first. With none, the view is one element.
    pub axes: Vec<Axis>,
    pub element: Layout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Axis {
    pub kind: AxisKind,
    /// The index of the view's first element in the whole array or image.
    pub first: usize,
    pub len: usize,
    pub stride: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AxisKind {
    Index,
    X,
    Y,
    /// Depth in a 3-D image, or the layer.
    Z,
}

impl View {
    pub fn whole(name: impl Into<String>, element: Layout) -> Self {
        Self { name: name.into(), suffix: String::new(), offset: 0, axes: Vec::new(), element }
    }

    /// Tightly packed texels. A flat image has no Z axis.
    pub fn image(name: impl Into<String>, size: [u32; 3], texel: Layout, texel_bytes: usize) -> Self {
        let [width, height, depth] = size.map(|len| len as usize);
        let axis = |kind, len, texels: usize| Axis { kind, first: 0, len, stride: texels * texel_bytes };
        let mut axes = vec![axis(AxisKind::Y, height, width), axis(AxisKind::X, width, 1)];
        if depth > 1 {
            axes.insert(0, axis(AxisKind::Z, depth, width * height));
        }
        Self { axes, ..Self::whole(name, texel) }
    }

    pub fn element_count(&self) -> usize {
        self.axes.iter().map(|axis| axis.len).product()
    }

    /// Each axis with the element's position on it, innermost first, counted from the view's start.
    fn positions(&self, mut element: usize) -> impl Iterator<Item = (&Axis, usize)> {
        self.axes.iter().rev().map(move |axis| {
            let position = element % axis.len;
            element /= axis.len;
            (axis, position)
        })
    }

    pub fn element_offset(&self, element: usize) -> usize {
        self.offset + self.positions(element).map(|(axis, at)| at * axis.stride).sum::<usize>()
    }

    /// The element's index on each axis of the whole array or image, innermost first.
    pub fn coordinates(&self, element: usize) -> impl Iterator<Item = (AxisKind, usize)> {
        self.positions(element).map(|(axis, at)| (axis.kind, axis.first + at))
    }

    pub fn axis(&self, kind: AxisKind) -> Option<&Axis> {
        self.axes.iter().find(|axis| axis.kind == kind)
    }

    /// `buf.items[3].x`, or `image[x=1, y=2]`.
    pub fn element_path(&self, element: usize) -> String {
        let indices: Vec<_> = self
            .coordinates(element)
            .map(|(kind, index)| match kind {
                AxisKind::Index => index.to_string(),
                AxisKind::X => format!("x={index}"),
                AxisKind::Y => format!("y={index}"),
                AxisKind::Z => format!("z={index}"),
            })
            .collect();
        if indices.is_empty() {
            return self.path();
        }
        format!("{}[{}]{}", self.name, indices.join(", "), self.suffix)
    }

    pub fn path(&self) -> String {
        match self.axes[..] {
            [Axis { first, len, .. }] if first > 0 || !self.suffix.is_empty() => {
                format!("{}[{first}..{}]{}", self.name, first + len, self.suffix)
            }
            _ => format!("{}{}", self.name, self.suffix),
        }
    }
}
