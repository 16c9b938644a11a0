//! What the reference knows about each scalar of a snapshot.

use std::ops::Range;

use crate::judge::Cell;
use crate::plan::{Check, Number};
use crate::reference::Execution;

/// The first of `runs`, which are in order, that has a byte of the cell.
fn run_at<T>(runs: &[T], bytes: impl Fn(&T) -> &Range<usize>, cell: Cell) -> Option<&T> {
    let next = runs.get(runs.partition_point(|run| bytes(run).end <= cell.leaf.offset));
    next.filter(|run| bytes(run).start < cell.leaf.end())
}

fn finding_at(runs: &[(Range<usize>, usize)], cell: Cell) -> Option<usize> {
    run_at(runs, |(bytes, _)| bytes, cell).map(|&(_, finding)| finding)
}

/// One snapshot of an execution.
pub(super) struct Knowledge<'e> {
    bytes: &'e [u8],
    taints: &'e [(Range<usize>, usize)],
    hints: &'e [(Range<usize>, usize)],
    written: &'e [Range<usize>],
    errors: &'e [(usize, f32)],
}

impl<'e> Knowledge<'e> {
    pub fn new(execution: &'e Execution, check: &Check) -> Self {
        fn of<T>(lists: &[Vec<T>], snapshot: usize) -> &[T] {
            lists.get(snapshot).map_or(&[], Vec::as_slice)
        }
        let Execution { readback, taints, hints, written, errors, .. } = execution;
        let at = check.snapshot;
        Self {
            bytes: of(&readback.snapshots, at),
            taints: of(taints, at),
            hints: of(hints, at),
            written: of(written, at),
            errors: of(errors, at),
        }
    }

    pub fn has_taints(&self) -> bool {
        !self.taints.is_empty()
    }

    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    pub fn value(&self, cell: Cell) -> Number {
        cell.leaf.read(self.bytes)
    }

    /// The index of the finding that taints it.
    pub fn taint(&self, cell: Cell) -> Option<usize> {
        finding_at(self.taints, cell)
    }

    /// The index of a finding that names an instruction behind it, although it is not tainted.
    pub fn hint(&self, cell: Cell) -> Option<usize> {
        finding_at(self.hints, cell)
    }

    pub fn is_written(&self, cell: Cell) -> bool {
        run_at(self.written, |bytes| bytes, cell).is_some()
    }

    /// How far a correct device's value may be from [`value`](Self::value).
    pub fn error(&self, cell: Cell) -> f64 {
        let from = self.errors.partition_point(|&(offset, _)| offset < cell.leaf.offset);
        let overlapping = self.errors[from..].iter().take_while(|&&(offset, _)| offset < cell.leaf.end());
        match overlapping.map(|&(_, error)| f64::from(error)).fold(0.0, f64::max) {
            // The bits of an inexact float, seen through another variable's type.
            error if error > 0.0 && cell.leaf.scalar.is_integer() => f64::INFINITY,
            error => error,
        }
    }
}
