//! Picks the parameters of each submission of a litmus test, and keeps the submission short.
//!
//! Work starts small, and grows only as far as the device has shown that it is quick. The time of the work is
//! that of the round trip, less the latency that an empty submission has too.

use std::time::Duration;

use fastrand::Rng;

use crate::plan::Stress;

/// Work that takes longer is halved, at least. The strictest watchdogs allow 500 ms.
const CEILING: Duration = Duration::from_millis(40);
/// The latency is an estimate, and may hide work. So no more of it counts than this, and work at most doubles
/// once a round trip could grow past this.
const MAX_LATENCY: Duration = Duration::from_millis(120);
/// What work grows towards: briefly where each submission has other parameters, so that many are tried.
const VARIED_GOAL: Duration = Duration::from_millis(2);
const FIXED_GOAL: Duration = Duration::from_millis(15);
/// Work is counted in memory accesses, roughly.
const DISPATCH_WORK: u64 = 4096;
const INSTANCE_WORK: u64 = 16;
const FIRST_WORK: u64 = 1 << 16;
/// The iterations of stress that one invocation does in a submission. However few invocations do them,
/// each waits for memory.
const MAX_ITERATIONS: u32 = 4096;
const MAX_GROWTH: f64 = 4.0;

pub(super) struct Pace {
    asked: Option<Stress>,
    can_lockstep: bool,
    /// The time of a submission without work.
    latency: Duration,
    rng: Rng,
    /// By [`Submission::kind`], since a unit of work costs each kind something else.
    allowances: [u64; 4],
    /// What is added to the `shuffle` that was asked for.
    turn: u32,
    was_full_sized: bool,
}

pub(super) struct Submission {
    /// With `lockstep` at 0 or 100.
    pub stress: Stress,
    pub rounds: u32,
}

impl Submission {
    pub fn is_lockstep(&self) -> bool {
        self.stress.lockstep > 0
    }

    fn kind(&self) -> usize {
        usize::from(self.is_lockstep()) + 2 * usize::from(stress_work(&self.stress) > 0)
    }
}

fn stress_work(stress: &Stress) -> u64 {
    let iterations = stress.workgroups * stress.pre_stress + stress.stress_workgroups * stress.stress_iterations;
    2 * u64::from(iterations) * u64::from(stress.workgroup_size)
}

fn test_work(stress: &Stress) -> u64 {
    u64::from((stress.workgroups + stress.stress_workgroups) * stress.workgroup_size) * INSTANCE_WORK
}

fn round_work(stress: &Stress) -> u64 {
    DISPATCH_WORK + test_work(stress) + stress_work(stress)
}

/// With less work, taken from where there is most; unchanged if it is the least. Some stress always stays,
/// or the allowance for stressed work would never grow.
fn halved(stress: Stress) -> Stress {
    let Stress { workgroups, pre_stress, stress_workgroups, stress_iterations, .. } = stress;
    let fewer = Stress { workgroups: (workgroups / 2).max(Stress::MIN_WORKGROUPS), ..stress };
    if stress_work(&stress) > test_work(&stress) {
        Stress { pre_stress: pre_stress.div_ceil(2), stress_iterations: stress_iterations.div_ceil(2), ..stress }
    } else {
        Stress { stress_workgroups: stress_workgroups.div_ceil(2), ..fewer }
    }
}

impl Pace {
    pub fn new(asked: Option<Stress>, can_lockstep: bool, seed: u64, latency: Duration) -> Self {
        let (rng, latency) = (Rng::with_seed(seed), latency.min(MAX_LATENCY));
        Self { asked, can_lockstep, latency, rng, allowances: [FIRST_WORK; 4], turn: 0, was_full_sized: false }
    }

    pub fn next(&mut self) -> Submission {
        let mut wanted = self.asked.unwrap_or_else(|| self.variety());
        wanted.lockstep = if self.can_lockstep && self.rng.u32(..100) < wanted.lockstep { 100 } else { 0 };
        let mut submission = Submission { stress: wanted, rounds: 1 };
        let stress = loop {
            let stress = submission.stress;
            if round_work(&stress) <= self.allowances[submission.kind()] || halved(stress) == stress {
                break stress;
            }
            submission.stress = halved(stress);
        };
        if stress == wanted && !self.was_full_sized {
            (self.was_full_sized, self.turn) = (true, 0);
        }
        submission.stress.shuffle = wanted.shuffle.wrapping_add(self.turn);
        self.turn = self.turn.wrapping_add(self.asked.is_some().into());
        let longest = stress.pre_stress.max(stress.stress_iterations).max(1);
        let affordable = self.allowances[submission.kind()] / round_work(&stress);
        submission.rounds = affordable.clamp(1, stress.rounds.min(MAX_ITERATIONS / longest).into()) as u32;
        submission
    }

    /// Stress brings out weak behaviour on some devices, and on others only takes the place of instances.
    fn variety(&mut self) -> Stress {
        let stress = Stress::random(&mut self.rng);
        match self.rng.bool() {
            true => stress,
            false => Stress { stress_workgroups: 0, stress_iterations: 0, pre_stress: 0, ..stress },
        }
    }

    pub fn took(&mut self, submission: &Submission, round_trip: Duration) {
        let work = (round_work(&submission.stress) * u64::from(submission.rounds)) as f64;
        // A shorter trip shows that the latency was measured in a busy moment.
        self.latency = self.latency.min((self.latency + round_trip) / 2);
        let time = round_trip.saturating_sub(self.latency);
        // With a goal below the latency, the device would be idle for most of the budget.
        let goal = if self.asked.is_some() { FIXED_GOAL } else { VARIED_GOAL }.max(self.latency).min(CEILING / 2);
        let growth = goal.div_duration_f64(time).min(MAX_LATENCY.div_duration_f64(round_trip).clamp(2.0, MAX_GROWTH));
        let allowance = &mut self.allowances[submission.kind()];
        *allowance = match time > CEILING {
            true => (work * CEILING.div_duration_f64(time) / 2.0) as u64,
            false => (*allowance).max((work * growth) as u64),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAVIEST: &str = "workgroups=2048,stress_workgroups=1024,stress_iterations=1024,pre_stress=128";

    /// The submissions on a device that takes `nanoseconds` for a unit of work, with the time of their work.
    /// The latencies are in milliseconds.
    fn paced_with(asked: Option<Stress>, nanoseconds: u64, latency: u64, measured: u64) -> Vec<(Submission, Duration)> {
        let mut pace = Pace::new(asked, true, 1, Duration::from_millis(measured));
        let submit = |_| {
            let submission = pace.next();
            let time =
                Duration::from_nanos(round_work(&submission.stress) * u64::from(submission.rounds) * nanoseconds);
            pace.took(&submission, time + Duration::from_millis(latency));
            (submission, time)
        };
        (0..200).map(submit).collect()
    }

    fn paced(asked: Option<Stress>, nanoseconds: u64) -> Vec<(Submission, Duration)> {
        paced_with(asked, nanoseconds, 0, 0)
    }

    #[test]
    fn latency_takes_no_work_from_a_submission() {
        let work = |paced: &[(Submission, Duration)]| paced[100..].iter().map(|(_, time)| *time).sum::<Duration>();
        for asked in [None, Some(Stress::default())] {
            for latency in [1, 2, 15, 60, 100] {
                let slow = paced_with(asked, 1, latency, latency);
                assert!(work(&slow) >= work(&paced(asked, 1)).mul_f64(0.99), "{latency} ms");
                assert!(slow.iter().all(|(_, time)| *time <= CEILING));
            }
        }
    }

    #[test]
    fn a_latency_that_was_measured_too_long_does_not_make_a_device_run_long() {
        for (asked, measured) in [(None, 30), (None, 5000), (HEAVIEST.parse().ok(), 100)] {
            assert!(paced_with(asked, 200, 0, measured).iter().all(|(_, time)| *time <= MAX_LATENCY));
        }
    }

    #[test]
    fn no_parameters_make_a_slow_device_run_long() {
        for asked in [None, Some(HEAVIEST.parse().unwrap())] {
            assert!(paced(asked, 200).iter().all(|(_, time)| *time <= CEILING));
        }
    }

    #[test]
    fn the_parameters_of_any_submission_lead_back_to_it() {
        for (failed, _) in paced(None, 1) {
            let again = paced(Some(failed.stress), 1);
            assert!(again[..20].iter().any(|(it, _)| it.stress == failed.stress), "{}", failed.stress);
        }
    }
}
