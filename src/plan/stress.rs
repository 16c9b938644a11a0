//! The parameters of one submission of a litmus test, and their one-word form.

use std::fmt;
use std::str::FromStr;

use fastrand::Rng;
use serde::{Deserialize, Serialize};

/// Written as `key=value,…`. A key that is left out has its default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Stress {
    /// Those that run the test. Each of their invocations starts one instance.
    pub workgroups: u32,
    pub workgroup_size: u32,
    /// The most instances of a dispatch.
    pub instances: u32,
    /// The most dispatches of a submission.
    pub rounds: u32,
    /// Those that only hammer the scratch memory.
    pub stress_workgroups: u32,
    pub stress_iterations: u32,
    /// Two accesses an iteration: a set bit makes the first, or the second, a load and not a store.
    pub stress_pattern: u32,
    /// How many cache lines of scratch memory take the accesses.
    pub stress_lines: u32,
    /// The iterations of stress that the test's own invocations do first.
    pub pre_stress: u32,
    /// The words from one instance's location to the next one's.
    pub stride: u32,
    /// How many lanes in a row find their partners in the same workgroup.
    pub block: u32,
    /// The percentage of submissions that run an instance's threads in lockstep, where a test allows it.
    pub lockstep: u32,
    /// Seeds the permutations of the first full-sized submission. Each later one takes the next number.
    pub shuffle: u32,
}

/// The values that a parameter takes.
#[derive(Clone, Copy)]
enum Range {
    Any(u32, u32),
    /// The shaders permute with masks, since some devices divide slowly.
    PowerOfTwo(u32, u32),
}

type Parameter = (&'static str, Range, fn(&mut Stress) -> &mut u32);

/// The first [`SEARCHED`] affect what a device shows.
const PARAMETERS: [Parameter; 13] = [
    ("workgroups", Range::PowerOfTwo(Stress::MIN_WORKGROUPS, Stress::MAX_WORKGROUPS), |it| &mut it.workgroups),
    ("stress_workgroups", Range::Any(0, 1024), |it| &mut it.stress_workgroups),
    ("stress_iterations", Range::Any(0, 1024), |it| &mut it.stress_iterations),
    ("stress_pattern", Range::Any(0, 3), |it| &mut it.stress_pattern),
    ("stress_lines", Range::PowerOfTwo(1, Stress::MAX_LINES), |it| &mut it.stress_lines),
    ("pre_stress", Range::Any(0, 128), |it| &mut it.pre_stress),
    ("stride", Range::PowerOfTwo(1, 64), |it| &mut it.stride),
    ("block", Range::PowerOfTwo(1, 128), |it| &mut it.block),
    ("workgroup_size", Range::PowerOfTwo(4, Stress::MAX_WORKGROUP), |it| &mut it.workgroup_size),
    ("lockstep", Range::Any(0, 100), |it| &mut it.lockstep),
    ("instances", Range::Any(1, Stress::MAX_INSTANCES), |it| &mut it.instances),
    ("rounds", Range::Any(1, 64), |it| &mut it.rounds),
    ("shuffle", Range::Any(0, u32::MAX), |it| &mut it.shuffle),
];
const SEARCHED: usize = 8;

impl Range {
    /// Each magnitude is as likely as any other.
    fn pick(self, rng: &mut Rng) -> u32 {
        match self {
            Self::PowerOfTwo(least, most) => 1 << rng.u32(least.ilog2()..=most.ilog2()),
            Self::Any(least, most) if most < 8 => rng.u32(least..=most),
            Self::Any(least, most) => {
                let magnitude = most >> rng.u32(..=most.ilog2());
                rng.u32(least..=least.max(magnitude))
            }
        }
    }

    fn parse(self, key: &str, text: &str) -> Result<u32, String> {
        let (kind, least, most, fits): (_, _, _, fn(u32) -> bool) = match self {
            Self::Any(least, most) => ("whole number", least, most, |_| true),
            Self::PowerOfTwo(least, most) => ("power of two", least, most, u32::is_power_of_two),
        };
        let value = text.parse().ok().filter(|&value| (least..=most).contains(&value) && fits(value));
        value.ok_or_else(|| format!("`{key}` takes a {kind} from {least} to {most}, not `{text}`"))
    }
}

impl Stress {
    /// One for each thread of the largest test.
    pub const MIN_WORKGROUPS: u32 = 4;
    pub const MAX_WORKGROUPS: u32 = 2048;
    pub const MAX_WORKGROUP: u32 = 256;
    pub const MAX_INSTANCES: u32 = Self::MAX_WORKGROUPS * Self::MAX_WORKGROUP;
    pub const MAX_LINES: u32 = 64;

    /// The workgroup size stays the default: every device has it, and another needs new pipelines.
    pub fn random(rng: &mut Rng) -> Self {
        let mut stress = Self { shuffle: rng.u32(..), ..Self::default() };
        for (_, range, field) in &PARAMETERS[..SEARCHED] {
            *field(&mut stress) = range.pick(rng);
        }
        stress
    }

    /// With one parameter changed, for a search.
    pub fn mutated(&self, rng: &mut Rng) -> Self {
        let mut next = *self;
        while next == *self {
            match PARAMETERS[..SEARCHED].get(rng.usize(..=SEARCHED)) {
                Some((_, range, field)) => *field(&mut next) = range.pick(rng),
                None => next.workgroup_size = Range::PowerOfTwo(16, Self::default().workgroup_size).pick(rng),
            }
        }
        next
    }

    /// One instance a submission, without stress: what a runner with no parallel instances does.
    pub fn single() -> Self {
        let workgroups = Self::MIN_WORKGROUPS;
        Self { workgroups, workgroup_size: 4, instances: 1, rounds: 1, lockstep: 0, ..Self::default() }
    }
}

impl Default for Stress {
    fn default() -> Self {
        Self {
            workgroups: 256,
            workgroup_size: 128,
            instances: Self::MAX_INSTANCES,
            rounds: 64,
            stress_workgroups: 0,
            stress_iterations: 0,
            stress_pattern: 0,
            stress_lines: 2,
            pre_stress: 0,
            stride: 1,
            block: 8,
            lockstep: 25,
            shuffle: 0,
        }
    }
}

impl fmt::Display for Stress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&PARAMETERS.map(|(key, _, field)| format!("{key}={}", field(&mut { *self }))).join(","))
    }
}

impl FromStr for Stress {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (mut stress, mut given) = (Self::default(), Vec::new());
        for pair in text.split(',') {
            let (key, value) = pair.split_once('=').ok_or_else(|| format!("expected `key=value`, found `{pair}`"))?;
            let (key, range, field) = PARAMETERS.iter().find(|(known, ..)| *known == key.trim()).ok_or_else(|| {
                format!("`{key}` is not a stress parameter; there are {}", PARAMETERS.map(|it| it.0).join(", "))
            })?;
            if given.contains(&key) {
                return Err(format!("`{key}` is given twice"));
            }
            given.push(key);
            *field(&mut stress) = range.parse(key, value.trim())?;
        }
        Ok(stress)
    }
}

impl TryFrom<String> for Stress {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Stress> for String {
    fn from(stress: Stress) -> Self {
        stress.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_a_search_reaches_reads_back_from_its_word() {
        let rng = &mut Rng::with_seed(1);
        for _ in 0..500 {
            let stress = Stress::random(rng).mutated(rng);
            assert_eq!(stress.to_string().parse(), Ok(stress));
        }
    }

    #[test]
    fn a_value_out_of_bounds_is_refused_by_name() {
        for text in ["workgroups=3", "workgroups=96", "workgroups=4096", "workgroups=-4", "workgroups=4,workgroups=8"] {
            assert!(text.parse::<Stress>().unwrap_err().starts_with("`workgroups`"), "{text}");
        }
    }
}
