//! The bytes that one check looks at, read as typed elements. Bounds are checked once, up front.

use std::ops::Range;

use super::{Judged, Mismatch};
use crate::plan::{Check, Leaf, Number, Probe, Readback, Rule, Wanted};

pub struct Values<'a> {
    pub check: &'a Check,
    /// The scalars of one element.
    pub leaves: Vec<Leaf>,
    /// In one copy.
    pub elements: usize,
    bytes: &'a [u8],
}

/// One scalar of one element of one copy.
#[derive(Clone, Copy)]
pub struct Cell {
    pub copy: usize,
    pub element: usize,
    /// Among the scalars of its element.
    pub member: usize,
    /// In the snapshot.
    pub leaf: Leaf,
}

impl Cell {
    pub fn bit_offset(self) -> usize {
        self.leaf.offset * 8 + usize::from(self.leaf.shift)
    }
}

/// A [`Wanted`] whose length fits its view.
#[derive(Clone, Copy)]
pub struct Wants<'a> {
    wanted: &'a [Option<Number>],
    width: usize,
}

impl<'a> Wants<'a> {
    pub fn of(self, element: usize) -> &'a [Option<Number>] {
        if self.wanted.len() == self.width { self.wanted } else { &self.wanted[element * self.width..][..self.width] }
    }
}

impl<'a> Values<'a> {
    pub fn new(check: &'a Check, readback: &'a Readback) -> Judged<Self> {
        let view = &check.view;
        let Some(bytes) = readback.snapshots.get(check.snapshot) else {
            return Err(Mismatch::new(view.path(), "a snapshot", "none").into());
        };
        let values = Self { check, leaves: view.element.leaves(), elements: view.element_count(), bytes };
        match values.end() {
            end if end <= bytes.len() => Ok(values),
            end => Err(Mismatch::new(view.path(), format!("{end} bytes"), format!("{} bytes", bytes.len())).into()),
        }
    }

    /// Just past the last byte that is read.
    fn end(&self) -> usize {
        let (Some(element), Some(copy)) = (self.elements.checked_sub(1), self.copies().next_back()) else { return 0 };
        let element_bytes = self.leaves.iter().map(|leaf| leaf.end()).max().unwrap_or(0);
        self.offset(copy, element).saturating_add(element_bytes)
    }

    pub fn offset(&self, copy: usize, element: usize) -> usize {
        let stride = self.check.copies.as_ref().map_or(0, |copies| copies.stride);
        self.check.view.element_offset(element).saturating_add(copy.saturating_mul(stride))
    }

    pub fn wants(&self, wanted: &'a Wanted) -> Judged<Wants<'a>> {
        let width = self.leaves.len();
        if wanted.len() == width || (self.elements > 0 && wanted.len() == width * self.elements) {
            return Ok(Wants { wanted, width });
        }
        let [want, got] = [wanted.len(), width * self.elements].map(|scalars| format!("{scalars} scalars"));
        Err(Mismatch::new(self.check.view.path(), want, got).into())
    }

    /// Its elements are those of all the copies, one copy after another.
    pub fn wants_of_each_copy(&self, wanted: &'a Wanted) -> Judged<Wants<'a>> {
        let width = self.leaves.len();
        if wanted.is_empty() || wanted.len() != width * self.elements * self.copies().len() {
            return Err(Mismatch::new(self.check.view.path(), "values from the reference", "none").into());
        }
        Ok(Wants { wanted, width })
    }

    pub fn copies(&self) -> Range<usize> {
        self.check.copies.as_ref().map_or(0..1, |copies| copies.indices.clone())
    }

    pub fn read(&self, copy: usize, element: usize) -> impl Iterator<Item = Number> {
        let bytes = &self.bytes[self.offset(copy, element)..];
        self.leaves.iter().map(move |leaf| leaf.read(bytes))
    }

    /// An element of the first copy, with the padding that follows it.
    pub fn bytes_of(&self, element: usize) -> &'a [u8] {
        let view = &self.check.view;
        let rest = &self.bytes[view.element_offset(element)..];
        let stride = view.axes.last().map_or_else(|| view.element.size(), |axis| axis.stride);
        &rest[..stride.min(rest.len())]
    }

    /// `path`, with the copy that it lies in.
    pub fn path_in(&self, copy: usize, path: String) -> String {
        match &self.check.copies {
            Some(copies) => format!("{path} ({} {copy})", copies.owner),
            None => path,
        }
    }

    /// In the order of [`Rule::Reference`]'s lists.
    pub fn cells(&self) -> impl Iterator<Item = Cell> {
        let elements = self.copies().flat_map(|copy| (0..self.elements).map(move |element| (copy, element)));
        elements.flat_map(move |(copy, element)| {
            let start = self.offset(copy, element);
            (0..self.leaves.len()).map(move |member| self.cell_from(start, copy, element, member))
        })
    }

    pub fn cell(&self, copy: usize, element: usize, member: usize) -> Cell {
        self.cell_from(self.offset(copy, element), copy, element, member)
    }

    fn cell_from(&self, start: usize, copy: usize, element: usize, member: usize) -> Cell {
        let leaf = self.leaves[member];
        Cell { copy, element, member, leaf: Leaf { offset: start + leaf.offset, ..leaf } }
    }

    /// Those that the rule does not leave free.
    pub fn checked_cells(&self) -> impl Iterator<Item = Cell> {
        let checks = move |wanted: &Wanted, index: usize| index.checked_rem(wanted.len()).and_then(|at| wanted[at]);
        let is_checked = move |index| match &self.check.rule {
            Rule::OneOf(choices) => choices.iter().any(|wanted| checks(wanted, index).is_some()),
            Rule::Like(_) => true,
            Rule::Equal(wanted)
            | Rule::Probe(Probe { wanted, .. })
            | Rule::AtLeast(wanted)
            | Rule::AtMost(wanted)
            | Rule::Sum(wanted)
            | Rule::Permutation(wanted)
            | Rule::Reference { wanted, .. } => checks(wanted, index).is_some(),
        };
        self.cells().enumerate().filter(move |&(index, _)| is_checked(index)).map(|(_, cell)| cell)
    }

    /// As a mismatch names it.
    pub fn path_of(&self, cell: Cell) -> String {
        let view = &self.check.view;
        self.path_in(cell.copy, view.element_path(cell.element) + &view.element.leaf_path(cell.member))
    }
}
