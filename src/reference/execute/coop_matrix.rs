//! Loads and stores cooperative matrices. Any invocation may make the accesses, so the first does.

use super::{Lanes, Runner};
use crate::reference::code::{CoopMatrix, Span, Transfer, pointer};

impl Runner<'_, '_> {
    pub(super) fn transfer_coop_matrix(&mut self, matrix: &CoopMatrix) {
        let (active, Transfer { pointer, value, .. }) = (self.team.flow.active, &matrix.transfer);
        let Some(first) = { active }.next() else { return };
        let (address, stride) = (self.team.get(first, *pointer), self.team.get(first, matrix.stride));
        let agrees =
            |lane| [*pointer, matrix.stride].map(|it| self.team.get(lane, it).bits) == [address.bits, stride.bits];
        if active != self.team.lanes || !{ active }.all(agrees) {
            let taint = self.undefined("the invocations of a subgroup do not move this matrix alike").taint;
            self.steer(first, taint);
        }
        self.steer(first, stride.taint);
        let (columns, size) = (usize::from(matrix.shape.columns), matrix.shape.scalar.bytes());
        let start = pointer::offset(address.bits);
        let variables = &self.shader.workgroup_variables;
        let end = variables.get(variables.partition_point(|&first| first <= start)).copied().unwrap_or(usize::MAX);
        let place = |at: usize| {
            let (major, minor) =
                if matrix.is_column_major { (at % columns, at / columns) } else { (at / columns, at % columns) };
            let byte = major * stride.bits as u32 as usize * matrix.stride_unit + minor * size;
            let offset = matrix.workgroup_scalar.map_or(byte, |held_in| {
                let offset = byte / held_in * pointer::WORKGROUP_SCALAR + byte % held_in;
                if start + offset < end { offset } else { u32::MAX as usize }
            });
            (offset, size)
        };
        let span = Span { at: *value, len: usize::from(matrix.shape.rows) * columns };
        let transfer = Transfer { scalars: (0..span.len).map(place).collect(), ..matrix.transfer };
        self.team.flow.active = Lanes::only(first);
        if matrix.stores {
            self.store(&transfer);
        } else {
            self.load(&transfer);
            let words = self.team.words(first, span).to_vec();
            active.for_each(|lane| self.team.registers(lane)[span.range()].copy_from_slice(&words));
        }
        self.team.flow.active = active;
    }
}
