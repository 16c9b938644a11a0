//! The texels around a wrong one.

use std::ops::Range;

use super::{Picture, Pixel};
use crate::plan::{Axis, AxisKind, View};

/// In texels, each way.
const SIZE: usize = 8;

/// `None` unless the element is a texel. X and Y are the innermost axes of an image.
pub(super) fn around(view: &View, element: usize, pixel: impl Fn(usize) -> Pixel) -> Option<Picture> {
    let columns = *view.axis(AxisKind::X)?;
    let rows = view.axis(AxisKind::Y).copied().unwrap_or(Axis { kind: AxisKind::Y, first: 0, len: 1, stride: 0 });
    let in_layer = element % (rows.len * columns.len);
    let xs = window(in_layer % columns.len, columns.len);
    let ys = window(in_layer / columns.len, rows.len);
    Some(Picture {
        x: columns.first + xs.start,
        y: rows.first + ys.start,
        rows: ys.map(|y| xs.clone().map(|x| pixel(element - in_layer + y * columns.len + x)).collect()).collect(),
    })
}

fn window(centre: usize, len: usize) -> Range<usize> {
    let start = centre.saturating_sub(SIZE / 2).min(len.saturating_sub(SIZE));
    start..len.min(start + SIZE)
}
