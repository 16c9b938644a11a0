//! Notices when a weak memory model could give results that no one order of all atomics gives.
//!
//! That takes two locations, each loaded and stored by invocations that nothing orders. Read-modify-writes of two
//! locations are too common to give up on, so for those a strict world looks for the cycle itself: a read sees a
//! write only because the two invocations met at another location in between.

use std::collections::HashMap;

use super::log::SiteId;
use super::order::{Class, Moment, Order, Scope};
use super::races::Access;

/// A region and an offset. All workgroups' memories count as one, since none sees another's.
type Location = (Option<usize>, usize);

/// A region and an offset.
type Address = (usize, usize);

#[derive(Default)]
pub struct Reordering {
    /// The latest load and store of each location in this step.
    latest: HashMap<Location, [Option<Moment>; 2]>,
    contended: Option<Location>,
    pub is_possible: bool,
    /// The latest atomic write of each address, and the latest by another invocation than that.
    writes: HashMap<Address, [Option<Access>; 2]>,
    /// For each invocation, its latest atomic at each of the last few locations that it used.
    recent: HashMap<u32, Vec<(Address, Access)>>,
}

/// A flag is the last location that its writer uses, or nearly, and one of the last that its reader used.
const RECENT_LOCATIONS: usize = 4;

impl Reordering {
    pub fn begin_step(&mut self) {
        *self = Self { is_possible: self.is_possible, ..Self::default() };
    }

    /// Takes any atomic. Returns the latest write by another invocation, if it need not see that although one order of all
    /// atomics would make it.
    pub fn stale(&mut self, order: &mut Order, location: Address, access: Access, has_result: bool) -> Option<SiteId> {
        let reader = access.at.invocation;
        let write = self
            .writes
            .get(&location)
            .into_iter()
            .flatten()
            .flatten()
            .find(|it| has_result && it.at.invocation != reader)
            .copied();
        let elsewhere = |invocation| self.recent.get(&invocation).into_iter().flatten().filter(|it| it.0 != location);
        let stale = write.filter(|write| {
            let is_shared =
                |class| class != Class::Workgroup || order.distance(write.at.invocation, reader) < Scope::Device;
            let mut meetings =
                elsewhere(write.at.invocation).flat_map(|theirs| elsewhere(reader).map(move |ours| (theirs, ours)));
            let have_met = meetings.any(|((there, theirs), (here, ours))| {
                there == here
                    && is_shared(ours.class)
                    && (write.at.tick..ours.at.tick).contains(&theirs.at.tick)
                    && (theirs.kind.writes() || ours.kind.writes())
            });
            have_met && is_shared(access.class) && !order.precedes(write.at, reader, access.class)
        });
        if access.kind.writes() {
            let [latest, other] = self.writes.entry(location).or_default();
            *other = latest.replace(access).filter(|it| it.at.invocation != reader).or(*other);
        }
        let recent = self.recent.entry(reader).or_default();
        recent.retain(|(other, _)| *other != location);
        recent.truncate(RECENT_LOCATIONS - 1);
        recent.insert(0, (location, access));
        stale.map(|write| write.site)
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
