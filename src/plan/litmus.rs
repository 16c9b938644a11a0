//! A litmus test as data: its shaders, the meaning of its histogram, and the plans that run it.

use serde::{Deserialize, Serialize};

use super::{
    Axis, AxisKind, Binding, Buffer, Check, Descriptor, Launch, Layout, Needs, Number, Pipeline, Place, Plan, Program,
    Rule, Scalar, Source, Step, Stress, View, Work,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Litmus {
    /// The test's shader and the twin's, in which each invocation runs every thread, of different instances.
    pub straight: [Program; 2],
    /// The same with one thread an invocation, and a statement at a time.
    pub lockstep: Option<[Program; 2]>,
    /// Counts the outcomes, and resets the memory.
    pub tally: Program,
    pub needs: Needs,
    pub shape: Shape,
    /// The digits of a bin's number, the lowest first.
    pub observed: Vec<Observed>,
    /// For each bin, whether it fails the test.
    pub forbidden: Vec<bool>,
    /// For each bin, whether it is what the twin is there to show.
    pub weak: Vec<bool>,
    /// The forbidden outcome, as the case words it.
    pub claim: String,
    pub because: String,
    pub place: Place,
    /// Whether it relates several locations with nothing to order them, so that its claim is suspect.
    pub is_unordered: bool,
}

/// What the sizes of the buffers and the pairing depend on.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Shape {
    /// The lanes of one instance in lockstep: its threads, rounded up to a power of two.
    pub team: u32,
    pub locations: u32,
    /// The words that one instance reports to the tally.
    pub reported: u32,
    pub in_workgroup_memory: bool,
}

/// A register, or the final value of a location.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observed {
    pub name: String,
    /// One for each digit. One more digit stands for any other value.
    pub values: Vec<u32>,
    /// The values at which the name of an outcome leaves it out; `None` is any other value.
    pub unremarkable: Vec<Option<u32>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Test,
    Twin,
}

impl Observed {
    /// The value of each in a bin.
    pub fn decode(all: &[Self], mut bin: usize) -> Vec<Option<u32>> {
        let digit = |observed: &Self| {
            let radix = observed.values.len() + 1;
            let value = observed.values.get(bin % radix).copied();
            bin /= radix;
            value
        };
        all.iter().map(digit).collect()
    }
}

impl Litmus {
    /// Also their bindings in set 0.
    pub const PARAMETERS: usize = 0;
    pub const HISTOGRAM: usize = 1;
    pub const MEMORY: usize = 2;
    pub const REPORTS: usize = 3;
    pub const SCRATCH: usize = 4;
    /// The words from one line of the scratch memory to the next.
    pub const LINE_WORDS: u32 = 32;
    pub const WORKGROUP_WORDS: u32 = 2048;
    pub const TALLY_WORKGROUP: u32 = 64;
    /// The instances that one invocation of the tally takes.
    const TALLY_DEPTH: u32 = 32;

    /// The histogram is kept several times over, so that workgroups seldom contend for a counter.
    pub fn histogram_copies(bins: usize) -> usize {
        (4096 / bins).clamp(1, 16)
    }

    /// The buffers and pipelines for launches of up to `instances`, whose locations each take up to `span` words.
    /// The programs must have workgroups of `workgroup_size`.
    pub fn plan(&self, workgroup_size: u32, instances: u32, span: u32) -> Plan {
        let buffer = |name: &str, words: u32, byte| Buffer { name: name.into(), bytes: vec![byte; words as usize * 4] };
        let Shape { locations, reported, in_workgroup_memory, .. } = self.shape;
        let buffers = vec![
            buffer("parameters", Launch::WORDS as u32, 0),
            buffer("histogram", self.histogram_words() as u32, 0),
            buffer("memory", if in_workgroup_memory { 1 } else { locations * span }, 0),
            // No store writes this value, so a thread that never ran has a forbidden outcome.
            buffer("reports", (reported * instances).max(1), 0xff),
            buffer("scratch", Stress::MAX_LINES * Self::LINE_WORDS, 0),
        ];
        let bind = |index| {
            let kind = if index == Self::PARAMETERS { Descriptor::UniformBuffer } else { Descriptor::StorageBuffer };
            Binding::new(0, index as u32, vec![kind(index)])
        };
        let pipeline = |(program, size): (&Program, u32)| Pipeline {
            work: Work::Compute { program: program.clone(), workgroup_size: [size, 1, 1] },
            bindings: (0..buffers.len()).map(bind).collect(),
            push_constants: Vec::new(),
        };
        let runners = self.straight.iter().chain(self.lockstep.iter().flatten()).map(|it| (it, workgroup_size));
        let pipelines = [(&self.tally, Self::TALLY_WORKGROUP)].into_iter().chain(runners).map(pipeline).collect();
        let steps = vec![Step::Snapshot(Source::Buffer(Self::HISTOGRAM))];
        Plan { buffers, pipelines, steps, needs: self.needs.clone(), ..Plan::default() }
    }

    /// Gives a [`plan`](Self::plan) the parameters of a launch, and a round for each side and whether it is in lockstep.
    pub fn aim(plan: &mut Plan, launch: &Launch, rounds: impl IntoIterator<Item = (Side, bool)>) {
        plan.buffers[Self::PARAMETERS].bytes = bytemuck::cast_slice(&launch.words()).to_vec();
        let dispatch = |pipeline, groups| Step::Dispatch { pipeline, groups: [groups, 1, 1] };
        let tally_groups = launch.instances.div_ceil(Self::TALLY_WORKGROUP * Self::TALLY_DEPTH).max(1);
        let round = |(side, lockstep)| {
            [dispatch(1 + side as usize + 2 * usize::from(lockstep), launch.all_groups), dispatch(0, tally_groups)]
        };
        plan.steps = rounds.into_iter().flat_map(round).collect();
        plan.snapshot(Source::Buffer(Self::HISTOGRAM));
    }

    /// Each way in which it can run: straight, and perhaps in lockstep.
    pub fn modes(&self) -> &'static [bool] {
        if self.lockstep.is_some() { &[false, true] } else { &[false] }
    }

    fn histogram_words(&self) -> usize {
        self.forbidden.len() * Self::histogram_copies(self.forbidden.len())
    }

    /// That the histogram holds every instance: work that never ran shows no forbidden outcome either.
    pub fn all_counted(&self, launched: u64) -> Check {
        let axis = Axis { kind: AxisKind::Index, first: 0, len: self.histogram_words(), stride: 4 };
        let view = View { axes: vec![axis], ..View::whole("histogram", Layout::scalar(Scalar::U32)) };
        Check::exact(self.place.clone(), 0, view, Rule::Sum(vec![Some(Number::Int(launched.into()))]))
    }

    /// For each bin, its total over the copies in a snapshot of the histogram.
    pub fn counts(&self, snapshot: &[u8]) -> Vec<u64> {
        let mut counts = vec![0; self.forbidden.len()];
        for (word, bin) in snapshot.as_chunks().0.iter().zip((0..counts.len()).cycle()) {
            counts[bin] += u64::from(u32::from_le_bytes(*word));
        }
        counts
    }

    /// Such as `r0=1 r1=0`. Several bins can share one.
    pub fn outcome(&self, bin: usize) -> String {
        let values = self.observed.iter().zip(Observed::decode(&self.observed, bin));
        let words = values.filter(|(it, value)| !it.unremarkable.contains(value)).map(|(it, value)| match value {
            Some(value) => format!("{}={value}", it.name),
            None => format!("{}=other", it.name),
        });
        words.collect::<Vec<_>>().join(" ")
    }
}
