//! The Vulkan memory model for litmus programs: every execution that its axioms allow.
//!
//! The product's shaders let it leave three things out. All accesses are to one storage class, which every semantics
//! names. Every scope includes every thread. Every access is non-private, and is made available and visible by its
//! own atomicity or by the release and the acquire that order it, so location order is happens-before on one location.

use std::collections::{BTreeMap, BTreeSet};

use vkassay::case::litmus::{Condition, Name};

#[derive(Clone, Copy)]
pub enum Write {
    Value(u32),
    /// To the value that the same event reads.
    Add(u32),
}

/// An access, or without a location a memory barrier.
#[derive(Clone, Copy, Default)]
pub struct Event<'a> {
    pub thread: usize,
    pub location: Option<usize>,
    pub reads: bool,
    pub register: Option<Name>,
    pub write: Option<Write>,
    pub plain: bool,
    pub acquire: bool,
    pub release: bool,
    pub control_barrier: bool,
    pub guard: Option<&'a Condition>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Ending {
    values: BTreeMap<Name, u32>,
    pub has_race: bool,
}

impl Ending {
    /// What nothing set is still 0.
    pub fn value(&self, is_wanted: impl Fn(Name) -> bool) -> u32 {
        self.values.iter().find(|(name, _)| is_wanted(**name)).map_or(0, |(_, value)| *value)
    }
}

/// How the consistent executions of `program` end. Each thread's events are in program order.
pub fn endings(program: &[Event]) -> BTreeSet<Ending> {
    let mut endings = BTreeSet::new();
    let may_happen = |event: &Event| if event.guard.is_some() { vec![true, false] } else { vec![true] };
    for happens in product(program.iter().map(may_happen)) {
        let events: Vec<Event> =
            program.iter().zip(&happens).filter(|(_, happens)| **happens).map(|(e, _)| *e).collect();
        let writes_to = |location| -> Vec<usize> {
            (0..events.len()).filter(|&at| events[at].location == location && events[at].write.is_some()).collect()
        };
        let locations: BTreeSet<usize> = events.iter().filter_map(|event| event.location).collect();
        let all_orders = product(locations.iter().map(|&location| permutations(&writes_to(Some(location)))));
        let all_sources = product(events.iter().map(|event| {
            let writes = if event.reads { writes_to(event.location) } else { Vec::new() };
            writes.into_iter().map(Some).chain([None]).collect()
        }));
        let guards_agree = |ending: &Ending| {
            let holds = |guard: &Condition| guard.holds(&|register| Some(ending.value(|name| name == register)));
            program.iter().zip(&happens).all(|(event, &happens)| event.guard.is_none_or(holds) == happens)
        };
        for orders in &all_orders {
            let executions = all_sources.iter().map(|sources| Execution { events: &events, orders, sources });
            endings.extend(executions.filter_map(|execution| execution.ending()).filter(guards_agree));
        }
    }
    endings
}

struct Execution<'a> {
    events: &'a [Event<'a>],
    /// Each location's writes in modification order. Without a race, location order puts plain writes in it too.
    orders: &'a [Vec<usize>],
    /// The write that each event reads; `None` for the initial value.
    sources: &'a [Option<usize>],
}

impl Execution<'_> {
    /// `None` if the execution breaks the acyclicity axiom.
    fn ending(&self) -> Option<Ending> {
        let happens_before = self.inter_thread_happens_before();
        let location_ordered =
            |a: usize, b: usize| self.same_location(a, b) && (self.program_ordered(a, b) || happens_before[a][b]);
        let from_reads = |read: usize, write: usize| {
            read != write
                && self.events[read].reads
                && self.events[write].write.is_some()
                && self.same_location(read, write)
                && self.sources[read].is_none_or(|source| self.modification_ordered(source, write))
        };
        let precedes = self.closure(|a, b| {
            location_ordered(a, b) || self.modification_ordered(a, b) || self.sources[b] == Some(a) || from_reads(a, b)
        });
        if self.all().any(|at| precedes[at][at]) {
            return None;
        }
        let races = |a: usize, b: usize| {
            let pair = [self.events[a], self.events[b]];
            self.same_location(a, b)
                && pair.iter().any(|event| event.write.is_some())
                && pair.iter().any(|event| event.plain)
                && !location_ordered(a, b)
                && !location_ordered(b, a)
        };
        let last_writes = self.orders.iter().filter_map(|order| order.last());
        let finals = last_writes.filter_map(|&at| Some((Name::Location(self.events[at].location?), self.written(at))));
        let registers = self.all().filter_map(|at| Some((self.events[at].register?, self.read(at))));
        let has_race = self.all().any(|a| (0..a).any(|b| races(a, b)));
        Some(Ending { values: registers.chain(finals).collect(), has_race })
    }

    fn inter_thread_happens_before(&self) -> Vec<Vec<bool>> {
        self.closure(|a, b| {
            let (acquires, releases) = (self.events[a].acquire, self.events[b].release);
            self.synchronizes(a, b) || (self.program_ordered(a, b) && (acquires || releases))
        })
    }

    fn synchronizes(&self, release: usize, acquire: usize) -> bool {
        if release == acquire || !self.events[release].release || !self.events[acquire].acquire {
            return false;
        }
        // An atomic releases or acquires only through itself; a barrier through anything on its far side.
        let is_barrier = |at: usize| self.events[at].location.is_none();
        let heads =
            || self.all().filter(|&at| at == release || is_barrier(release) && self.program_ordered(release, at));
        let tails =
            || self.all().filter(|&at| at == acquire || is_barrier(acquire) && self.program_ordered(at, acquire));
        let meet = |head: usize, tail: usize| {
            let through_control_barrier = is_barrier(release)
                && is_barrier(acquire)
                && self.control_barrier(head).is_some()
                && self.control_barrier(head) == self.control_barrier(tail);
            let reads_the_sequence = self.sources[tail].is_some_and(|source| self.in_release_sequence(head, source));
            through_control_barrier || (reads_the_sequence && !self.events[head].plain && !self.events[tail].plain)
        };
        heads().any(|head| tails().any(|tail| meet(head, tail)))
    }

    fn in_release_sequence(&self, head: usize, write: usize) -> bool {
        let mut after_head = self.orders.iter().flat_map(|order| {
            order.iter().skip_while(|&&at| at != head).skip(1).take_while(|&&at| self.events[at].reads)
        });
        write == head || after_head.any(|&at| at == write)
    }

    /// Which of its thread's control barriers an event is.
    fn control_barrier(&self, at: usize) -> Option<usize> {
        let earlier = self.all().filter(|&other| self.events[other].control_barrier && self.program_ordered(other, at));
        self.events[at].control_barrier.then(|| earlier.count())
    }

    fn program_ordered(&self, a: usize, b: usize) -> bool {
        a < b && self.events[a].thread == self.events[b].thread
    }

    fn modification_ordered(&self, a: usize, b: usize) -> bool {
        self.orders.iter().any(|order| order.iter().skip_while(|&&at| at != a).skip(1).any(|&at| at == b))
    }

    fn same_location(&self, a: usize, b: usize) -> bool {
        self.events[a].location.is_some() && self.events[a].location == self.events[b].location
    }

    fn read(&self, at: usize) -> u32 {
        self.sources[at].map_or(0, |source| self.written(source))
    }

    fn written(&self, at: usize) -> u32 {
        match self.events[at].write.unwrap() {
            Write::Value(value) => value,
            Write::Add(amount) => self.read(at).wrapping_add(amount),
        }
    }

    fn all(&self) -> std::ops::Range<usize> {
        0..self.events.len()
    }

    fn closure(&self, related: impl Fn(usize, usize) -> bool) -> Vec<Vec<bool>> {
        let mut reaches: Vec<Vec<bool>> = self.all().map(|a| self.all().map(|b| related(a, b)).collect()).collect();
        for middle in self.all() {
            let onward = reaches[middle].clone();
            for row in reaches.iter_mut().filter(|row| row[middle]) {
                row.iter_mut().zip(&onward).for_each(|(reached, onward)| *reached |= onward);
            }
        }
        reaches
    }
}

/// Every way to take one item of each list.
fn product<T: Clone>(lists: impl Iterator<Item = Vec<T>>) -> Vec<Vec<T>> {
    lists.fold(vec![Vec::new()], |taken, list| {
        taken.iter().flat_map(|start| list.iter().map(|item| [start, std::slice::from_ref(item)].concat())).collect()
    })
}

fn permutations(items: &[usize]) -> Vec<Vec<usize>> {
    let mut orders = product(items.iter().map(|_| items.to_vec()));
    orders.retain(|order| items.iter().all(|item| order.contains(item)));
    orders
}
