//! Loads and stores cooperative matrices. Any invocation may make the accesses, so the first does.

use super::{Lanes, Runner};
use crate::reference::code::{Span, Tile, Transfer, pointer};

impl Runner<'_, '_> {
    pub(super) fn tile(&mut self, tile: &Tile) {
        let (active, Transfer { pointer, value, .. }) = (self.team.flow.active, &tile.transfer);
        let Some(first) = { active }.next() else { return };
        let (address, stride) = (self.team.get(first, *pointer), self.team.get(first, tile.stride));
        let agrees =
            |lane| [*pointer, tile.stride].map(|it| self.team.get(lane, it).bits) == [address.bits, stride.bits];
        if active != self.team.lanes || !{ active }.all(agrees) {
            let doubt = self.undefined("the invocations of a subgroup do not move this matrix alike").doubt;
            self.steer(first, doubt);
        }
        self.steer(first, stride.doubt);
        let (columns, size) = (usize::from(tile.shape.columns), tile.shape.scalar.bytes());
        let start = pointer::offset(address.bits);
        let variables = &self.shader.workgroup_variables;
        let end = variables.get(variables.partition_point(|&first| first <= start)).copied().unwrap_or(usize::MAX);
        let place = |at: usize| {
            let (major, minor) =
                if tile.is_column_major { (at % columns, at / columns) } else { (at / columns, at % columns) };
            let byte = major * stride.bits as u32 as usize * tile.stride_unit + minor * size;
            let offset = tile.workgroup_scalar.map_or(byte, |held_in| {
                let offset = byte / held_in * pointer::WORKGROUP_SCALAR + byte % held_in;
                if start + offset < end { offset } else { u32::MAX as usize }
            });
            (offset, size)
        };
        let span = Span { at: *value, len: usize::from(tile.shape.rows) * columns };
        let transfer = Transfer { scalars: (0..span.len).map(place).collect(), ..tile.transfer };
        self.team.flow.active = Lanes::only(first);
        if tile.stores {
            self.store(&transfer);
        } else {
            self.load(&transfer);
            let words = self.team.words(first, span).to_vec();
            active.for_each(|lane| self.team.registers(lane)[span.range()].copy_from_slice(&words));
        }
        self.team.flow.active = active;
    }
}
