//! Remembers the accesses to each cell of a region, cheaply where one invocation has a cell to itself.

use super::races::{Access, Kind};

const PAGE_CELLS: usize = 64;

/// The accesses to one cell since the last plain write.
#[derive(Default)]
pub struct History {
    pub by_kind: [Vec<Access>; 4],
    /// Whether an atomic had a scope that leaves out some who can reach the cell.
    pub has_narrow_atomic: bool,
    pub channel: Option<usize>,
}

#[derive(Default)]
enum Cell {
    #[default]
    Untouched,
    Once(Access),
    Often(Box<History>),
}

#[derive(Default)]
pub struct Histories {
    pages: Vec<Option<Box<[Cell; PAGE_CELLS]>>>,
}

impl Histories {
    fn cell(&mut self, index: usize) -> &mut Cell {
        let page = index / PAGE_CELLS;
        if page >= self.pages.len() {
            self.pages.resize_with(page + 1, || None);
        }
        &mut self.pages[page].get_or_insert_with(|| Box::new(std::array::from_fn(|_| Cell::Untouched)))
            [index % PAGE_CELLS]
    }

    /// Records a plain access if it is all that the cell need remember, and returns how many records that adds.
    pub fn record_alone(&mut self, index: usize, access: Access) -> Option<usize> {
        let cell = self.cell(index);
        let added = match cell {
            _ if access.kind.is_atomic() => return None,
            Cell::Untouched => 1,
            Cell::Once(last) if (last.at.invocation, last.variable) != (access.at.invocation, access.variable) => {
                return None;
            }
            Cell::Once(last) if access.kind == Kind::Write || (last.kind, last.site) == (access.kind, access.site) => 0,
            _ => return None,
        };
        *cell = Cell::Once(access);
        Some(added)
    }

    pub fn of(&mut self, index: usize) -> &mut History {
        let cell = self.cell(index);
        if !matches!(cell, Cell::Often(_)) {
            let mut history = Box::<History>::default();
            if let Cell::Once(access) = *cell {
                history.by_kind[access.kind as usize] = vec![access];
            }
            *cell = Cell::Often(history);
        }
        let Cell::Often(history) = cell else { unreachable!("the cell was just given a history") };
        history
    }

    pub fn records(&self) -> usize {
        let records = |cell: &Cell| match cell {
            Cell::Untouched => 0,
            Cell::Once(_) => 1,
            Cell::Often(history) => history.by_kind.iter().map(Vec::len).sum(),
        };
        self.pages.iter().flatten().flat_map(|page| page.iter()).map(records).sum()
    }
}
