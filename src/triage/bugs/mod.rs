//! Groups the failures of a run into bugs, and writes a report for each.
//!
//! ```text
//! failures ─► a Pool for each fingerprint ─► which one to reduce next ─► Experiments
//!                 │         ▲                                                │
//!                 │         └──────── the sites of the reduced case ◄────────┘
//!                 └─► groups, each with its trigger ─► bugs.json, bugs/…
//! ```

mod clusters;
mod experiments;
mod pool;
mod population;
mod publish;
mod rules;
mod samples;
mod title;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::reduce::{Progress, Reducer};
use crate::results::{Bug, Fingerprint, Results};
use crate::run::{Run, Schedule, SharedTarget};
pub(super) use experiments::{Experiments, sites_of};
pub(super) use pool::Group;
use pool::Pool;
use population::Population;
pub use population::SitesQuery;
pub use publish::save;
pub(super) use publish::{Publisher, REPORTS};
pub(super) use rules::Counts;
pub(super) use samples::Sample;
pub use samples::is_failure;

/// One reduction may take this share of the whole time, so that a slow one leaves room for the others.
const SHARE_OF_ONE: u32 = 5;
const MIN_TIME_OF_ONE: Duration = Duration::from_secs(15);
/// The original has hung for the whole timeout already, and the reduced shader is tiny.
const HANG_TIMEOUT: Duration = Duration::from_secs(4);

/// Why there were no more experiments.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Done,
    OutOfTime,
    Interrupted,
}

/// Writes `bugs.json` and the bugs' folders into `folder`, which has `results`. `run` has their variants and device.
pub fn triage(
    run: Run,
    results: &mut Results,
    folder: &Path,
    time: Duration,
    say: &dyn Fn(&str),
) -> Result<(Vec<Bug>, End)> {
    let deadline = Instant::now() + time;
    let Run { target, schedule, interruption, .. } = run;
    let shared = &SharedTarget::new(target);
    let launcher = &shared.target.launcher;
    let time_of_one = time_of_one(time);
    samples::blame_known(&mut results.records, shared, &schedule, Instant::now() + time_of_one)?;
    let results = &*results;
    let samples = samples::pick(&results.records, &schedule.variants)?;
    if let Some(Sample { variant, .. }) = samples.iter().find(|sample| sample.case_has_changed()) {
        say(&format!("warning: {} has changed since the run, so its results may not fit it", variant.case.file()));
    }
    let failures = samples.iter().filter(|sample| is_failure(sample.record)).count();
    say(&format!("comparing the shaders of {failures} failures with those of {} passes", samples.len() - failures));
    let population = Population::survey(&samples, launcher, schedule.jobs)?;
    let mut experiments = Experiments::open(folder, &results.manifest);
    let mut pools = pools(&samples, &population);

    let reducer = reducer(shared, &schedule);
    let (mut end, mut left) = (End::Done, HashMap::new());
    // What follows an experiment needs workers but no device, so only a second Ctrl-C ends it.
    let finisher = &launcher.with_own_stop();
    while !launcher.is_stopped()
        && let Some((pool, index)) = next_experiment(&mut pools)
    {
        let (sample, now) = (samples[index], Instant::now());
        let own_deadline = deadline.min(now + time_of_one);
        if experiments.reduced(sample).is_none() && now >= deadline {
            end = End::OutOfTime;
            break;
        } else if experiments.is_worth_making(sample, own_deadline.saturating_duration_since(now)) {
            let heading = format!("{} s left; reducing {}", (deadline - now).as_secs(), sample.record.id);
            let reducer = Reducer { deadline: Some(own_deadline), ..reducer };
            match experiments.make(sample, &reducer, &Progress::under(&heading)) {
                _ if launcher.is_stopped() && experiments.reduced(sample).is_none() => {}
                line => say(&format!("{:>6.1} s  {}", now.elapsed().as_secs_f64(), line?)),
            }
        }
        let sites = experiments.reduced(sample).map(|reduced| sites_of(reduced, finisher));
        let sites = sites.transpose()?.flatten();
        pool.learn(index, sites.as_ref());
        left.extend(sites.map(|sites| (sample.record.id.as_str(), sites)));
    }
    let groups = pools.iter().flat_map(Pool::groups).collect();
    let publisher = Publisher {
        manifest: &results.manifest,
        records: &results.records,
        samples: &samples,
        experiments: &experiments,
        left: &left,
        launcher: finisher,
        reducer: &reducer,
        say,
    };
    let bugs = publisher.publish(groups, folder)?;
    Ok((bugs, if interruption.has_come() { End::Interrupted } else { end }))
}

/// Of a reduction, in a job that takes `time`.
pub(super) fn time_of_one(time: Duration) -> Duration {
    MIN_TIME_OF_ONE.max(time / SHARE_OF_ONE)
}

pub(super) fn reducer<'a>(shared: &'a SharedTarget, schedule: &'a Schedule) -> Reducer<'a> {
    Reducer { hang_timeout: HANG_TIMEOUT, ..Reducer::new(shared, schedule) }
}

fn pools<'a>(samples: &'a [Sample<'a>], population: &'a Population) -> Vec<Pool<'a>> {
    let mut failures = BTreeMap::<_, Vec<_>>::new();
    for (index, sample) in samples.iter().enumerate() {
        Fingerprint::of(&sample.record.outcome).into_iter().for_each(|it| failures.entry(it).or_default().push(index));
    }
    failures.into_iter().map(|(fingerprint, members)| Pool::new(fingerprint, members, samples, population)).collect()
}

fn next_experiment<'p, 'a>(pools: &'p mut [Pool<'a>]) -> Option<(&'p mut Pool<'a>, usize)> {
    let wishes = pools.iter_mut().filter_map(|pool| Some((pool.wish()?, pool)));
    wishes.min_by_key(|(wish, _)| wish.urgency).map(|(wish, pool)| (pool, wish.sample))
}
