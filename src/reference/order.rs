//! Happens-before between the invocations of one step, after the Vulkan memory model.
//!
//! A barrier and an atomic's location are both channels: invocations post to them and hear from them.
//! A release before a post synchronises with an acquire after the hearing. Nothing is computed until
//! two accesses conflict, and then a search walks back from the later one.

use std::collections::HashMap;
use std::ops::Range;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    #[default]
    Invocation,
    Subgroup,
    Workgroup,
    Device,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Buffer,
    Workgroup,
    Image,
}

#[derive(Clone, Copy, Default)]
pub struct Semantics {
    pub scope: Scope,
    /// By [`Class`].
    pub acquires: [bool; 3],
    pub releases: [bool; 3],
    /// Of the classes that it releases.
    pub makes_available: bool,
    /// Of the classes that it acquires.
    pub makes_visible: bool,
}

impl Semantics {
    pub fn orders_anything(self) -> bool {
        self.acquires.contains(&true) || self.releases.contains(&true)
    }
}

/// An invocation, and a tick of the one clock that all invocations share.
#[derive(Clone, Copy)]
pub struct Moment {
    pub invocation: u32,
    pub tick: u64,
}

#[derive(Clone, Copy)]
enum Side {
    Available,
    Visible,
}

struct Event {
    tick: u64,
    semantics: Semantics,
    /// An atomic's semantics apply to its own location only, a fence's to every channel.
    is_fence: bool,
    /// A channel, and how many posts it had.
    heard: Option<(usize, usize)>,
}

#[derive(Default)]
pub struct Order {
    workgroup_size: u32,
    subgroup_size: u32,
    /// How many of a subgroup's lanes have an invocation.
    occupied: u32,
    tick: u64,
    events: HashMap<u32, Vec<Event>>,
    channels: Vec<Vec<Moment>>,
    /// For each workgroup and class, the last barrier that ordered all of its accesses.
    settled: Vec<[u64; 3]>,
    /// Likewise, the last that also made all writes available and visible.
    published: Vec<[u64; 3]>,
    /// How much is kept, and how long searches took, for the limits.
    pub records: usize,
    pub searched: u64,
}

impl Order {
    /// Invocations are numbered workgroup by workgroup.
    pub fn new(workgroup_size: u32, subgroup_size: u32) -> Self {
        Self { workgroup_size, subgroup_size, occupied: subgroup_size, ..Self::default() }
    }

    #[must_use]
    pub fn with_occupied_lanes(self, occupied: u32) -> Self {
        Self { occupied, ..self }
    }

    pub fn now(&mut self, invocation: u32) -> Moment {
        self.tick += 1;
        Moment { invocation, tick: self.tick }
    }

    pub fn subgroup_size(&self) -> u32 {
        self.subgroup_size
    }

    /// The first invocation of its subgroup.
    pub fn subgroup_of(&self, invocation: u32) -> u32 {
        invocation - self.workgroup_of(invocation).1 % self.occupied
    }

    /// The workgroup, and the place in it.
    fn workgroup_of(&self, invocation: u32) -> (u32, u32) {
        (invocation / self.workgroup_size, invocation % self.workgroup_size)
    }

    /// The narrowest scope that holds both.
    pub fn distance(&self, one: u32, other: u32) -> Scope {
        let ((group, index), (other_group, other_index)) = (self.workgroup_of(one), self.workgroup_of(other));
        match () {
            () if one == other => Scope::Invocation,
            () if group != other_group => Scope::Device,
            () if index / self.occupied == other_index / self.occupied => Scope::Subgroup,
            () => Scope::Workgroup,
        }
    }

    fn push(&mut self, invocation: u32, event: Event) {
        self.records += 1;
        self.events.entry(invocation).or_default().push(event);
    }

    pub fn fence(&mut self, invocation: u32, semantics: Semantics) {
        let tick = self.now(invocation).tick;
        self.push(invocation, Event { tick, semantics, is_fence: true, heard: None });
    }

    pub fn barrier(&mut self, members: impl Iterator<Item = u32>, semantics: Semantics) {
        let tick = self.now(0).tick;
        let posts: Vec<_> = members.map(|invocation| Moment { invocation, tick }).collect();
        let heard = Some((self.channels.len(), posts.len()));
        posts.iter().for_each(|post| self.push(post.invocation, Event { tick, semantics, is_fence: true, heard }));
        self.channels.push(posts);
    }

    /// A barrier of a whole workgroup, which answers most later questions without a search.
    pub fn workgroup_barrier(&mut self, members: Range<u32>, semantics: Semantics, shader_has_fences: bool) {
        let (tick, group) = (self.now(0).tick, self.workgroup_of(members.start).0 as usize);
        self.settled.resize(self.settled.len().max(group + 1), [0; 3]);
        self.published.resize(self.settled.len(), [0; 3]);
        for (class, settled) in self.settled[group].iter_mut().enumerate() {
            if semantics.scope >= Scope::Workgroup && semantics.acquires[class] && semantics.releases[class] {
                *settled = tick;
                if semantics.makes_available && semantics.makes_visible {
                    self.published[group][class] = tick;
                }
            }
        }
        let reaches_out = semantics.scope == Scope::Device
            && (semantics.releases[Class::Buffer as usize] || semantics.releases[Class::Image as usize]);
        if shader_has_fences || reaches_out || semantics.makes_available != semantics.makes_visible {
            self.barrier(members, semantics);
        }
    }

    /// `channel` is the location's release sequence: a store starts a new one, anything else goes on with it.
    pub fn atomic(&mut self, at: Moment, channel: &mut Option<usize>, semantics: Semantics, reads: bool, writes: bool) {
        if !reads {
            *channel = None;
        }
        let heard = channel.map(|channel| (channel, self.channels[channel].len()));
        if heard.is_some() || semantics.orders_anything() {
            self.push(at.invocation, Event { tick: at.tick, semantics, is_fence: false, heard });
        }
        if writes && !self.events.is_empty() && self.events.contains_key(&at.invocation) {
            let channel = *channel.get_or_insert_with(|| {
                self.channels.push(Vec::new());
                self.channels.len() - 1
            });
            self.records += 1;
            self.channels[channel].push(at);
        }
    }

    /// Whether a barrier has ordered the access before all that its workgroup does from now on.
    pub fn is_settled(&self, earlier: Moment, class: Class) -> bool {
        let group = self.workgroup_of(earlier.invocation).0 as usize;
        self.settled.get(group).is_some_and(|settled| earlier.tick < settled[class as usize])
    }

    /// Whether an access happens before what `invocation` does now.
    pub fn precedes(&mut self, earlier: Moment, invocation: u32, class: Class) -> bool {
        let distance = self.distance(earlier.invocation, invocation);
        if distance == Scope::Invocation || (distance < Scope::Device && self.is_settled(earlier, class)) {
            return true;
        }
        let mut searched = 0;
        let found = self.search(earlier, Moment { invocation, tick: self.tick }, class, &mut searched);
        self.searched += searched;
        found
    }

    /// Whether a write that happens before an access is also available to it and, if that reads, visible.
    /// Each comes with the scope in which it does that by itself. `chains` allows more than one step on each side.
    pub fn publishes(
        &mut self,
        write: (Moment, Scope),
        access: (Moment, Scope),
        reads: bool,
        class: Class,
        chains: bool,
    ) -> bool {
        let distance = self.distance(write.0.invocation, access.0.invocation);
        let barrier = self.published.get(self.workgroup_of(write.0.invocation).0 as usize);
        if write.1.min(if reads { access.1 } else { Scope::Device }) >= distance
            || distance < Scope::Device && barrier.is_some_and(|ticks| write.0.tick < ticks[class as usize])
        {
            return true;
        }
        let (span, mut searched) = (write.0.tick..access.0.tick, 0);
        let mut ends = |side, start| self.operations(side, start, (distance, class, chains), &span, &mut searched);
        let (sources, targets) =
            (ends(Side::Available, write), if reads { ends(Side::Visible, access) } else { vec![access.0] });
        let found =
            sources.iter().any(|&from| targets.iter().any(|&to| self.is_before(from, to, class, &mut searched)));
        self.searched += searched;
        found
    }

    /// The operations of at least `needed` scope that make a write available, or that make writes visible to a read.
    fn operations(
        &self,
        side: Side,
        (start, own): (Moment, Scope),
        (needed, class, chains): (Scope, Class, bool),
        ticks: &Range<u64>,
        searched: &mut u64,
    ) -> Vec<Moment> {
        if own >= needed {
            return vec![start];
        }
        // In a chain, any invocation of the scope that has been reached may take the next step.
        let first = self.workgroup_of(start.invocation).0 * self.workgroup_size;
        let agents = (first..first + self.workgroup_size).filter(|&it| self.distance(it, start.invocation) <= own);
        let mut found = Vec::new();
        for invocation in agents.filter(|&it| chains || it == start.invocation) {
            for event in self.events_between(ticks.start, Moment { invocation, tick: ticks.end }) {
                *searched += 1;
                let (at, Semantics { scope, acquires, releases, .. }) =
                    (Moment { invocation, tick: event.tick }, event.semantics);
                let (applies, earlier, later) = match side {
                    Side::Available => (event.semantics.makes_available && releases[class as usize], start, at),
                    Side::Visible => (event.semantics.makes_visible && acquires[class as usize], at, start),
                };
                if applies && scope > own && self.is_before(earlier, later, class, searched) {
                    found.extend(self.operations(side, (at, scope), (needed, class, chains), ticks, searched));
                }
            }
        }
        found
    }

    fn is_before(&self, earlier: Moment, later: Moment, class: Class, searched: &mut u64) -> bool {
        match earlier.invocation == later.invocation {
            true => earlier.tick <= later.tick,
            false => self.search(earlier, later, class, searched),
        }
    }

    /// An invocation's events after `since` and up to `until`, latest first.
    fn events_between(&self, since: u64, until: Moment) -> impl Iterator<Item = &Event> {
        let events = self.events.get(&until.invocation).map_or(&[][..], Vec::as_slice);
        let end = events.partition_point(|event| event.tick <= until.tick);
        events[..end].iter().rev().take_while(move |event| event.tick >= since)
    }

    fn search(&self, earlier: Moment, from: Moment, class: Class, searched: &mut u64) -> bool {
        let (mut pending, mut reached) = (vec![from], HashMap::new());
        while let Some(later) = pending.pop() {
            let mut fenced = Scope::Invocation;
            for event in self.events_between(earlier.tick, later) {
                *searched += 1;
                let own = if event.semantics.acquires[class as usize] { event.semantics.scope } else { fenced };
                let reach = fenced.max(own);
                fenced = if event.is_fence { reach } else { fenced };
                let Some((channel, count)) = event.heard.filter(|_| reach > Scope::Invocation) else { continue };
                for &post in self.channels[channel][..count].iter().rev().take_while(|post| post.tick >= earlier.tick) {
                    *searched += 4;
                    let distance = self.distance(post.invocation, later.invocation);
                    let releases = |event: &&Event| {
                        let Semantics { scope, releases, .. } = event.semantics;
                        releases[class as usize] && scope >= distance && (event.is_fence || event.tick == post.tick)
                    };
                    let release = self.events_between(earlier.tick, post).find(releases).filter(|_| reach >= distance);
                    let Some(&Event { tick, .. }) = release else { continue };
                    if post.invocation == earlier.invocation {
                        return true;
                    }
                    let known = reached.entry(post.invocation).or_insert(0);
                    if *known < tick {
                        *known = tick;
                        pending.push(Moment { tick, ..post });
                    }
                }
            }
        }
        false
    }
}
