//! Runs a litmus test and its twin by turns, until the budget is spent or a forbidden outcome shows.

use std::time::{Duration, Instant};

use super::pace::{Pace, Submission};
use crate::judge::{Mismatch, forbidden_outcomes, histogram, judge};
use crate::oracle::Blame;
use crate::plan::{Budget, Evidence, Job, Launch, Litmus, Readback, SamplingOptions, Side, Stress};
use crate::results::{Outcome, Phase, Status, difference};
use crate::spirv::passes::with_workgroup_size;
use crate::vulkan::{Engine, Error, Session};

/// The words that the instances' x, y, z or w may each spread over.
pub const SPAN: u32 = Stress::MAX_INSTANCES;
/// Past this many sightings more tell little, and the twin runs only now and then.
const ENOUGH_SIGHTINGS: u64 = 100;
const TWIN_PERIOD: u64 = 8;

/// `announce` hears of every submission, each of which has the whole timeout.
pub fn run(
    engine: &mut Engine,
    litmus: &Litmus,
    options: &SamplingOptions,
    announce: &mut dyn FnMut(Phase),
) -> Result<Outcome, Error> {
    let started = Instant::now();
    let largest = options.stress.unwrap_or(Stress { workgroups: Stress::MAX_WORKGROUPS, ..Stress::default() });
    let litmus = match resized(litmus, largest.workgroup_size) {
        Ok(resized) => resized,
        Err(message) => return Ok(Outcome::error(Blame::Compiler, litmus.place.clone(), &message)),
    };
    let plan = litmus.plan(largest.workgroup_size, largest.workgroups * largest.workgroup_size, SPAN);
    let mut runner = Runner {
        litmus: &litmus,
        job: Job { plan, checks: Vec::new(), assumes: Vec::new(), litmus: None },
        counts: vec![0; litmus.forbidden.len()],
        faults: Vec::new(),
        evidence: Evidence { stress: options.stress, seed: options.seed, ..Evidence::default() },
    };
    runner.aim_at_nothing(largest);
    let mut session = engine.open(&runner.job.plan, &mut |phase| announce(phase.into()))?;
    announce(Phase::Execution);
    let warm_up = session.submit(&runner.job.plan)?;
    announce(Phase::Judge);
    runner.check(&warm_up, 0, None);
    let latency = runner.latency(&mut session, announce)?;
    let pace = Pace::new(options.stress, litmus.lockstep.is_some(), options.seed, latency);
    runner.run(&mut session, pace, options.budget, started.elapsed(), announce)?;
    announce(Phase::Cleanup);
    drop(session);
    announce(Phase::Judge);
    let validation_errors = engine.take_validation_errors();
    runner.job.checks.clear();
    runner.note(&Readback { validation_errors, ..Readback::default() }, None);
    Ok(runner.outcome())
}

pub fn resized(litmus: &Litmus, size: u32) -> Result<Litmus, String> {
    let mut litmus = litmus.clone();
    for program in litmus.straight.iter_mut().chain(litmus.lockstep.iter_mut().flatten()) {
        program.words = with_workgroup_size(&program.words, size)?;
    }
    litmus.needs.limit("maxComputeWorkGroupInvocations", size);
    Ok(litmus)
}

struct Runner<'a> {
    litmus: &'a Litmus,
    /// The latest submission, and the check that all of it ran.
    job: Job,
    /// Of the test, by bin.
    counts: Vec<u64>,
    /// What was first wrong other than an outcome. Sampling goes on, since a driver that loses the
    /// histogram's additions may yet show an outcome that says why.
    faults: Vec<Mismatch>,
    evidence: Evidence,
}

impl Runner<'_> {
    /// Some drivers compile a pipeline when it first runs, which would count as slow work.
    fn aim_at_nothing(&mut self, like: Stress) {
        let stress = Stress { workgroup_size: like.workgroup_size, instances: 0, ..Stress::single() };
        let rounds = self.litmus.modes().iter().flat_map(|&lockstep| [(Side::Test, lockstep), (Side::Twin, lockstep)]);
        Litmus::aim(&mut self.job.plan, &Launch::new(self.litmus.shape, &stress, false, SPAN), rounds);
    }

    /// The median time of three submissions without a dispatch.
    fn latency(&mut self, session: &mut Session, announce: &mut dyn FnMut(Phase)) -> Result<Duration, Error> {
        let empty = Submission { stress: Stress::single(), rounds: 0 };
        let launch = Launch::new(self.litmus.shape, &empty.stress, false, SPAN);
        let mut times = [Duration::ZERO; 3];
        for time in &mut times {
            (_, _, *time) = self.submit(session, &empty, &launch, Side::Test, announce)?;
        }
        times.sort();
        Ok(times[1])
    }

    fn run(
        &mut self,
        session: &mut Session,
        mut pace: Pace,
        budget: Budget,
        setup: Duration,
        announce: &mut dyn FnMut(Phase),
    ) -> Result<(), Error> {
        let started = Instant::now();
        loop {
            let mut submission = pace.next();
            let launch = Launch::new(self.litmus.shape, &submission.stress, submission.is_lockstep(), SPAN);
            if let Budget::Instances(all) = budget {
                let rounds = all.saturating_sub(self.evidence.instances).div_ceil(launch.instances.into());
                submission.rounds = rounds.clamp(1, submission.rounds.into()) as u32;
            }
            let (counts, launched, time) = self.submit(session, &submission, &launch, Side::Test, announce)?;
            pace.took(&submission, time);
            self.evidence.submissions += 1;
            self.evidence.instances += launched;
            self.evidence.seconds += time.as_secs_f64();
            self.counts.iter_mut().zip(&counts).for_each(|(total, count)| *total += count);
            if total(&counts, &self.litmus.forbidden) > 0 {
                self.evidence.stress = Some(submission.stress);
                return Ok(());
            }
            if self.evidence.twin_sightings < ENOUGH_SIGHTINGS || self.evidence.submissions.is_multiple_of(TWIN_PERIOD)
            {
                let (counts, launched, time) = self.submit(session, &submission, &launch, Side::Twin, announce)?;
                self.evidence.twin_instances += launched;
                self.evidence.twin_seconds += time.as_secs_f64();
                self.evidence.twin_sightings += total(&counts, &self.litmus.weak);
            }
            let is_spent = match budget {
                Budget::Seconds(all) => started.elapsed().as_secs_f64() + setup.as_secs_f64().min(all / 2.0) >= all,
                Budget::Instances(all) => self.evidence.instances >= all,
            };
            if is_spent {
                return Ok(());
            }
        }
    }

    /// The histogram, the instances launched, and the time that they took.
    fn submit(
        &mut self,
        session: &mut Session,
        submission: &Submission,
        launch: &Launch,
        side: Side,
        announce: &mut dyn FnMut(Phase),
    ) -> Result<(Vec<u64>, u64, Duration), Error> {
        announce(Phase::Execution);
        let started = Instant::now();
        Litmus::aim(&mut self.job.plan, launch, (0..submission.rounds).map(|_| (side, submission.is_lockstep())));
        let readback = session.resubmit(&self.job.plan, &[Litmus::PARAMETERS, Litmus::HISTOGRAM])?;
        let time = started.elapsed();
        announce(Phase::Judge);
        let launched = u64::from(launch.instances) * u64::from(submission.rounds);
        Ok((self.check(&readback, launched, (launched > 0).then_some(submission.stress)), launched, time))
    }

    /// Returns the histogram.
    fn check(&mut self, readback: &Readback, launched: u64, stress: Option<Stress>) -> Vec<u64> {
        self.job.checks = vec![self.litmus.all_counted(launched)];
        self.note(readback, stress);
        let counts = self.litmus.counts(&readback.snapshots[0]);
        // Lost counts leave the others true. With too many, the bytes are no histogram at all.
        if counts.iter().sum::<u64>() > launched { Vec::new() } else { counts }
    }

    fn note(&mut self, readback: &Readback, stress: Option<Stress>) {
        if self.faults.is_empty() {
            self.faults = judge(&self.job, readback).into_mismatches();
            self.evidence.stress = stress.filter(|_| !self.faults.is_empty()).or(self.evidence.stress);
        }
    }

    fn outcome(self) -> Outcome {
        let Self { litmus, counts, faults, mut evidence, .. } = self;
        let seen = histogram(litmus, &counts, |bin| litmus.forbidden[bin]);
        let mut lines: Vec<_> = seen
            .iter()
            .take(4)
            .map(|(outcome, count)| {
                format!("forbidden outcome {outcome}, in {count} of {} instances", evidence.instances)
            })
            .collect();
        lines.extend((!seen.is_empty()).then(|| format!("`{}` is forbidden: {}", litmus.claim, litmus.because)));
        lines.extend(faults.iter().map(difference));
        evidence.histogram = histogram(litmus, &counts, |_| true);
        evidence.forbidden = seen.into_iter().map(|(outcome, _)| outcome).collect();
        let mismatches = [forbidden_outcomes(litmus, &counts), faults].concat();
        let outcome = match mismatches.is_empty() {
            true => Outcome::new(Status::Pass, None, ""),
            false => Outcome { message: lines.join("\n"), ..Outcome::mismatched(mismatches) },
        };
        Outcome { litmus: Some(evidence.into()), ..outcome }
    }
}

fn total(counts: &[u64], wanted: &[bool]) -> u64 {
    counts.iter().zip(wanted).filter(|(_, wanted)| **wanted).map(|(count, _)| count).sum()
}
