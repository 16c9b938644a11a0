//! Finds the instructions for which nothing promises which invocations run them together.
//!
//! The interpreter reconverges wherever it can, as devices usually do. SPIR-V promises less ("Uniform Control
//! Flow"): invocations stay together while they take one path, and meet again at a merge block only if the whole
//! invocation group entered its construct together and leaves through it. Elsewhere, invocations that took different
//! paths to one instruction may run it together or apart. A *tangle* is those that run it together.
//!
//! Each lane carries a hash of its path, from which a merge block erases what happened inside the construct. So the
//! whole group arrives with one hash exactly where it must reconverge. That is known only once all have run, so
//! a later run of the same world uses what an earlier one counted.

use std::collections::{HashMap, HashSet};

use super::execute::Lanes;
use super::log::SiteId;

/// Which invocations must reconverge, by the entry point's execution modes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reconvergence {
    /// A workgroup, or all the invocations of a draw.
    InvocationGroup,
    Subgroup,
    Maximal,
}

/// A set of invocations of one step.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Among {
    Draw {
        is_vertices: bool,
    },
    Workgroup(u32),
    Primitive(usize),
    /// By its first invocation.
    Subgroup(u32),
    Quad(u32),
}

/// A step, a set of its invocations, and one dynamic instance of an instruction.
type Instance = (usize, Among, u64);

/// What a run learns about all its teams.
#[derive(Default)]
pub struct Census {
    sizes: HashMap<Among, u64>,
    /// How many invocations got to each instance.
    arrivals: HashMap<(Among, u64), (u64, Stop)>,
    /// What an instance of an instruction had for an operand that must be uniform.
    uniforms: HashMap<(Among, u64), usize>,
    pub foreseen: Unpromised,
}

/// A place at which invocations are counted.
#[derive(Clone, Copy)]
enum Stop {
    /// With whether some subgroup reconverged there.
    Merge { has_rejoined: bool },
    /// By the promised path.
    Derivative(SiteId),
    /// By the path under maximal reconvergence.
    MaximalDerivative(SiteId),
}

/// It only grows from one run of a world to the next.
#[derive(Default)]
pub struct Unpromised {
    merges: HashSet<Instance>,
    /// The subgroup operations and derivatives whose tangle depends on where a device reconverges.
    pub unsettled: HashSet<SiteId>,
    /// The derivatives that some invocations of their group leave out, wherever a device reconverges.
    pub non_uniform: HashSet<SiteId>,
}

impl Unpromised {
    pub fn count(&self) -> usize {
        self.merges.len() + self.unsettled.len() + self.non_uniform.len()
    }
}

impl Census {
    pub fn enrol(&mut self, among: Among, invocations: u64) {
        *self.sizes.entry(among).or_default() += invocations;
    }

    pub fn records(&self) -> usize {
        self.arrivals.len() + self.uniforms.len()
    }

    /// Counts one invocation at a derivative, which all of `among` must reach together.
    pub fn derive(&mut self, among: Among, path: Path, instruction: u32, site: SiteId) {
        self.arrivals.entry((among, mix(path.maximal, instruction))).or_insert((0, Stop::MaximalDerivative(site))).0 +=
            1;
        if path.promised != path.maximal {
            self.arrivals.entry((among, mix(path.promised, instruction))).or_insert((0, Stop::Derivative(site))).0 += 1;
        }
    }

    /// Counts one invocation at a merge block. Returns whether it is promised to reconverge, as far as is known.
    fn merge(&mut self, (step, among, path): Instance, rejoins: bool) -> bool {
        let (arrived, stop) = self.arrivals.entry((among, path)).or_insert((0, Stop::Merge { has_rejoined: false }));
        *arrived += 1;
        if rejoins {
            *stop = Stop::Merge { has_rejoined: true };
        }
        !self.foreseen.merges.contains(&(step, among, path))
    }

    /// Whether every invocation of `among` that has run this instance so far had the same value.
    pub fn is_uniform(&mut self, among: Among, path: Path, (site, operand): (SiteId, u32), value: usize) -> bool {
        *self.uniforms.entry((among, mix(mix(path.maximal, site), operand))).or_insert(value) == value
    }

    pub fn end_step(&mut self, step: usize) {
        let Unpromised { merges, unsettled, non_uniform } = &mut self.foreseen;
        for ((among, path), (arrived, stop)) in self.arrivals.drain() {
            match stop {
                _ if self.sizes.get(&among) == Some(&arrived) => {}
                Stop::Merge { has_rejoined } => merges.extend(has_rejoined.then_some((step, among, path))),
                Stop::Derivative(site) => unsettled.extend([site]),
                Stop::MaximalDerivative(site) => non_uniform.extend([site]),
            }
        }
        self.sizes.clear();
        self.uniforms.clear();
    }
}

/// The way that one invocation has come, as hashes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Path {
    /// Only merge blocks erase from it.
    pub promised: u64,
    /// Continue targets and returns erase from it too.
    maximal: u64,
}

fn mix(hash: u64, value: impl Into<u64>) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(&value.into().to_le_bytes(), hash)
}

impl Path {
    fn then(self, value: u32) -> Self {
        Self { promised: mix(self.promised, value), maximal: mix(self.maximal, value) }
    }
}

/// A selection, a loop or a call that an invocation is in.
#[derive(Clone)]
struct Frame {
    /// Of the merge block; a call has none.
    label: Option<u32>,
    entry: Path,
    /// Of a loop: the maximal hash at the start of this turn.
    turn: u64,
    tangle: Lanes,
}

#[derive(Clone)]
struct Lane {
    path: Path,
    /// The lanes that must be with it.
    tangle: Lanes,
    frames: Vec<Frame>,
}

/// Where the lanes of one team have been.
pub struct Tangles {
    lanes: Vec<Lane>,
    all: Lanes,
    rule: Reconvergence,
    /// Who ran each subgroup operation last, since the whole team last had to be together.
    last: HashMap<SiteId, Lanes>,
}

impl Tangles {
    pub fn new(all: Lanes, rule: Reconvergence) -> Self {
        let lane = Lane { path: Path::default(), tangle: all, frames: Vec::new() };
        Self { lanes: vec![lane; all.size() as usize], all, rule, last: HashMap::new() }
    }

    pub fn path(&self, lane: usize) -> Path {
        self.lanes[lane].path
    }

    pub fn tangle(&self, lane: usize) -> Lanes {
        self.lanes[lane].tangle
    }

    /// At a header, whose merge block has this label. A loop's header is also the start of each later turn.
    pub fn enter(&mut self, active: Lanes, label: u32) {
        for lane in active {
            let Lane { path, tangle, frames } = &mut self.lanes[lane];
            match frames.last_mut().filter(|frame| frame.label == Some(label)) {
                Some(frame) => frame.turn = path.maximal,
                None => frames.push(Frame { label: Some(label), entry: *path, turn: path.maximal, tangle: *tangle }),
            }
        }
    }

    /// `alike` have one selector. Even maximal reconvergence lets a switch part those with different ones.
    pub fn branch(&mut self, alike: Lanes, target: usize, is_switch: bool) {
        for lane in alike {
            let Lane { path, tangle, .. } = &mut self.lanes[lane];
            *path = path.then(target as u32);
            if is_switch || self.rule != Reconvergence::Maximal {
                *tangle = *tangle & alike;
            }
        }
    }

    pub fn call(&mut self, active: Lanes, site: SiteId) {
        for lane in active {
            let Lane { path, tangle, frames } = &mut self.lanes[lane];
            *path = path.then(site);
            frames.push(Frame { label: None, entry: *path, turn: 0, tangle: *tangle });
        }
    }

    pub fn leave_function(&mut self, active: Lanes) {
        for lane in active {
            let lane = &mut self.lanes[lane];
            if let Some(call) = lane.frames.iter().rposition(|frame| frame.label.is_none()) {
                lane.escape(call, mix(lane.frames[call].entry.maximal, u32::MAX), self.rule);
            }
        }
    }

    /// At the continue target of the loop whose merge block has this label.
    pub fn continue_loop(&mut self, active: Lanes, label: u32) {
        for lane in active {
            let lane = &mut self.lanes[lane];
            if let Some(at) = lane.find(label) {
                lane.escape(at + 1, mix(lane.frames[at].turn, label), self.rule);
            }
        }
    }

    /// At a merge block. `counted` is where to count the lanes, if subgroup operations need that.
    pub fn merge(&mut self, active: Lanes, label: u32, mut counted: Option<(&mut Census, usize, Among)>) {
        let mut is_whole = active == self.all;
        for lane in active {
            let lane = &mut self.lanes[lane];
            // A merge block that is also a loop's header is reached again by the back edge.
            let Some(at) = lane.find(label) else { return };
            let Frame { entry, tangle, .. } = lane.frames[at];
            lane.frames.truncate(at);
            lane.path = entry.then(label);
            let counted = counted.as_mut().filter(|_| self.rule != Reconvergence::Maximal);
            let is_promised = counted.is_none_or(|(census, step, among)| {
                census.merge((*step, *among, lane.path.promised), lane.tangle != tangle)
            });
            if is_promised {
                lane.tangle = tangle;
            }
            is_whole &= lane.tangle == self.all;
        }
        if is_whole {
            self.last.clear();
        }
    }

    /// After a workgroup barrier, which cannot be passed apart.
    pub fn pass_barrier(&mut self) {
        for lane in &mut self.lanes {
            (lane.path.promised, lane.tangle) = (lane.path.maximal, self.all);
        }
        self.last.clear();
    }

    /// Whether it is sure that exactly the active lanes of `scope` run this instance of a subgroup operation.
    pub fn is_settled(&mut self, active: Lanes, scope: Lanes, site: SiteId) -> bool {
        let members = active & scope;
        let are_together = { members }.all(|lane| members - self.lanes[lane].tangle == Lanes::NONE);
        if self.rule == Reconvergence::Maximal {
            return are_together;
        }
        // Those that ran it earlier, on another path, could have waited for these.
        let last = self.last.entry(site).or_insert(self.all);
        let are_alone = members - *last == Lanes::NONE;
        *last = (*last - scope) | members;
        are_together && are_alone
    }
}

impl Lane {
    /// Among the frames of the function that it is in.
    fn find(&self, label: u32) -> Option<usize> {
        let at = self.frames.iter().rposition(|frame| frame.label.is_none_or(|own| own == label))?;
        self.frames[at].label.map(|_| at)
    }

    /// Leaves the frames from `first` on, by a way at whose end only maximal reconvergence meets the others.
    fn escape(&mut self, first: usize, maximal: u64, rule: Reconvergence) {
        self.path.maximal = maximal;
        if rule == Reconvergence::Maximal {
            self.path.promised = maximal;
            self.tangle = self.frames.get(first).map_or(self.tangle, |frame| frame.tangle);
        }
        self.frames.truncate(first);
    }
}
