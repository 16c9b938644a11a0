//! Notices when a weak memory model could give results that no one order of all atomics gives.
//!
//! That takes two locations, each loaded and stored by invocations that nothing orders.

use std::collections::HashMap;

use super::order::{Class, Moment, Order, Scope};
use super::races::Access;

/// A region and an offset. All workgroups' memories count as one, since none sees another's.
type Location = (Option<usize>, usize);

#[derive(Default)]
pub struct Reordering {
    /// The latest load and store of each location in this step.
    latest: HashMap<Location, [Option<Moment>; 2]>,
    contended: Option<Location>,
    pub is_possible: bool,
}

impl Reordering {
    pub fn begin_step(&mut self) {
        *self = Self { is_possible: self.is_possible, ..Self::default() };
    }

    /// Takes a relaxed atomic load or store.
    pub fn note(&mut self, order: &mut Order, region: usize, offset: usize, access: Access) {
        if self.is_possible {
            return;
        }
        let (is_shared, stores) = (access.class != Class::Workgroup, access.kind.writes());
        let (location, invocation) = ((is_shared.then_some(region), offset), access.at.invocation);
        let latest = self.latest.entry(location).or_default();
        latest[usize::from(stores)] = Some(access.at);
        if let Some(other) = latest[usize::from(!stores)]
            && (is_shared || order.distance(other.invocation, invocation) < Scope::Device)
            && !order.precedes(other, invocation, access.class)
        {
            self.is_possible = *self.contended.get_or_insert(location) != location;
        }
    }
}
