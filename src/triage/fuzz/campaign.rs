//! One fuzzing run from start to end: runs the batches, and shares the time with the reductions.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::examiner::Examiner;
use super::failure::Failure;
use super::hangs::Pace;
use super::investigator::Investigator;
use super::ledger::Ledger;
use super::recorder::Recorder;
use super::search::Search;
use crate::case::Variant;
use crate::generate::{Program, Recipe};
use crate::report::close_with_reports;
use crate::results::baseline::Findings;
use crate::results::folder::cannot_write;
use crate::results::text::counted;
use crate::results::{Bug, Journal, Outcome, Record, Shard, Status, digest};
use crate::run::{Event, InFlight, Run, Schedule, SharedTarget};

/// A batch ends with idle workers, and the next starts new ones. But a failure waits for the end of its batch. So
/// batches start small, and double up to about this time or, with a count, this size.
const MAX_BATCH_TIME: Duration = Duration::from_secs(20);
const MAX_BATCH: usize = 1024;
const FIRST_BATCH: usize = 48;
const DEFAULT_TIME: Duration = Duration::from_secs(120);
/// Reductions get as much time as the search. With a count, the job is taken to be this long, and they get this more.
const TIME_OF_A_COUNT: Duration = Duration::from_secs(240);
/// Less is not enough for a reduction.
const MIN_TIME_TO_REDUCE: Duration = Duration::from_secs(8);
const BETWEEN_REPORTS: Duration = Duration::from_secs(300);

pub struct Options<'a> {
    /// With it, the programs depend on nothing but the seed.
    pub count: Option<u64>,
    /// Without either, a resumed run keeps its time.
    pub time: Option<Duration>,
    pub triages: bool,
    pub resume: bool,
    pub updates_baseline: bool,
    pub folder: &'a Path,
    /// Makes each record's command.
    pub rerun: &'a dyn Fn(&Variant, &Outcome) -> String,
    pub say: &'a dyn Fn(&str),
}

pub struct Ending {
    /// Empty without triage.
    pub bugs: Vec<Bug>,
    pub counts: BTreeMap<Status, usize>,
    pub unexpected: usize,
    pub is_interrupted: bool,
}

pub struct Campaign<'a> {
    options: &'a Options<'a>,
    shared: &'a SharedTarget,
    schedule: &'a mut Schedule,
    recorder: Recorder<'a>,
    in_flight: InFlight,
    search: Search,
    pace: Pace,
    investigator: Investigator<'a>,
    deadline: Option<Instant>,
}

impl Campaign<'_> {
    /// `run` has no variants.
    pub fn run(run: Run, options: &Options) -> Result<Ending> {
        let Run { target, mut schedule, mut manifest, interruption } = run;
        let Options { count, folder, say, .. } = *options;
        let mut search = Search::new(manifest.seed, count, manifest.shard.unwrap_or(Shard::WHOLE));
        let kind = count.map_or("programs for a time".into(), |count| format!("{count} programs"));
        (manifest.digest, manifest.selected) = (digest([&kind]), search.len().unwrap_or(0));
        let mut earlier = Vec::new();
        let (mut passes, mut unexpected) = (0, 0);
        let journal = match options.resume {
            false => Journal::create(folder, manifest)?,
            true => Journal::resume_with(folder, manifest, &[], |record| {
                let recipe: Recipe = record.id.parse()?;
                ensure!(search.skip(recipe.number), "program {} has two results", recipe.number);
                if reached_the_driver(&record) && !search.is_all_covered() && passes < 20_000 {
                    search.cover(&Program::new(&recipe));
                }
                passes += usize::from(record.status.is_success());
                unexpected += usize::from(record.unexpected);
                earlier.extend((record.outcome.status.is_failure() || passes < 1000).then_some(record));
                Ok(true)
            })?,
        };
        let manifest = &journal.manifest.clone();
        let mut ledger = Ledger::open(folder, manifest);
        if !options.resume {
            ledger.forget();
        }
        earlier.into_iter().try_for_each(|record| ledger.recall(&record))?;
        ledger.time = options.time.or(ledger.time);
        ledger.save()?;
        let time = if count.is_some() { TIME_OF_A_COUNT } else { ledger.time.unwrap_or(DEFAULT_TIME) };
        let left = time.saturating_sub(ledger.spent.searching + ledger.spent.reducing);
        let in_flight = InFlight::open(folder, schedule.jobs, target.executes_on_hardware())
            .with_context(|| cannot_write(folder))?;
        let shared = &SharedTarget::new(target);
        schedule.max_timeouts = 1;
        let mut campaign = Campaign {
            options,
            shared,
            schedule: &mut schedule,
            recorder: Recorder { journal, failures: ledger.failures.len(), unexpected, say },
            in_flight,
            search,
            pace: Pace::default(),
            investigator: Investigator::new(shared, manifest, folder, ledger, time, say),
            deadline: count.is_none().then(|| Instant::now() + left),
        };
        let worked = campaign.work();
        let is_interrupted = interruption.has_come();
        let bugs = campaign.finish(worked.is_ok() && !is_interrupted);
        let (counts, unexpected) = (campaign.recorder.journal.manifest.counts, campaign.recorder.unexpected);
        worked.or_else(|error| if is_interrupted { Ok(()) } else { Err(error) })?;
        Ok(Ending { bugs: bugs?, counts, unexpected, is_interrupted })
    }

    fn time_left(&self) -> Duration {
        self.deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()))
    }

    fn work(&mut self) -> Result<()> {
        let (mut len, mut reported) = (FIRST_BATCH.max(4 * self.schedule.jobs), Instant::now());
        let (mut has_more, mut has_revisited) = (true, !self.options.triages);
        while has_more && !self.time_left().is_zero() {
            let started = Instant::now();
            has_more = self.run_batch(len)? && !(self.schedule.fail_fast && self.recorder.unexpected > 0);
            // Only a whole batch counts, so `--resume` has the time for what an interruption has dropped.
            self.investigator.ledger.spent.searching += started.elapsed();
            self.investigator.ledger.save()?;
            ensure!(!self.shared.target.launcher.is_stopped(), "interrupted");
            let has_room = match self.options.count {
                Some(_) => 2 * len <= MAX_BATCH,
                None => 2 * started.elapsed() <= MAX_BATCH_TIME,
            };
            len *= 1 + usize::from(has_room);
            // An earlier process may have left failures that its last trigger explains.
            if !std::mem::replace(&mut has_revisited, true) {
                self.investigator.revisit(self.schedule, self.deadline)?;
            }
            while self.may_reduce() {
                self.investigator.investigate(self.schedule, self.deadline)?;
            }
            self.investigator.refit_triggers(self.schedule)?;
            if has_more && !self.time_left().is_zero() {
                self.show_status();
            }
            if self.options.triages && reported.elapsed() >= BETWEEN_REPORTS {
                self.investigator.publish(self.schedule)?;
                reported = Instant::now();
            }
        }
        Ok(())
    }

    fn may_reduce(&self) -> bool {
        let spent = self.investigator.ledger.spent;
        let extra = if self.deadline.is_some() { Duration::ZERO } else { TIME_OF_A_COUNT / 2 };
        self.options.triages
            && spent.reducing <= spent.searching + extra
            && self.time_left() >= MIN_TIME_TO_REDUCE
            && self.investigator.has_work()
    }

    /// Returns whether there were programs left.
    fn run_batch(&mut self, len: usize) -> Result<bool> {
        let adapts = self.deadline.is_some();
        let avoided =
            if adapts { self.investigator.ledger.frequent_triggers(self.recorder.programs()) } else { Vec::new() };
        let batch = self.search.next_batch(len, &avoided);
        let timeout = |program| self.pace.timeouts(program, self.schedule.timeout)[0];
        let variants = batch.iter().map(|(recipe, program)| Variant::generated(recipe, Some(timeout(program))));
        self.schedule.variants = variants.collect();
        self.schedule.baseline.cover(&self.schedule.variants)?;
        let programs: HashMap<_, _> =
            self.schedule.variants.iter().map(|variant| variant.id.clone()).zip(&batch).collect();

        let (mut stored, mut doubtful) = (Vec::new(), Vec::new());
        let Self { schedule, recorder, search, pace, investigator, options, .. } = self;
        // One failure must not keep the others of its batch from being examined.
        let part = Schedule { deadline: self.deadline, fail_fast: false, ..schedule.take() };
        let ran = self.shared.run(&part, Some(&self.in_flight), |event| {
            let Event::Finished(variant, mut record) = event else { return Ok(()) };
            let (recipe, program) = programs[&variant.id];
            record.rerun = (options.rerun)(variant, &record.outcome);
            if reached_the_driver(&record) {
                search.cover(program);
            }
            match Failure::new(variant.clone(), record) {
                Ok(failure) if needs_experiments(&failure) => doubtful.push(failure),
                Ok(mut failure) => {
                    recorder.store_failure(&mut failure.record)?;
                    stored.push(failure);
                }
                Err(record) => {
                    if record.outcome.status.is_success() {
                        pace.note(program, &record.outcome);
                        investigator.ledger.note_pass(recipe);
                    }
                    recorder.store_other(*record)?;
                }
            }
            Ok(())
        });
        schedule.baseline = part.baseline;

        let number = |failure: &Failure| programs[&failure.variant.id].0.number;
        let last_fault = doubtful.iter().rfind(|it| it.record.outcome.fault.is_some()).map(number);
        doubtful.sort_by_cached_key(number);
        let (shared, in_flight, ledger) = (self.shared, &self.in_flight, &investigator.ledger);
        let cleared = ran.and_then(|()| Examiner { shared, schedule, in_flight, pace, ledger }.examine(&mut doubtful));
        if cleared.is_err() {
            // Without its experiments, a timeout may be a slow pass, and an excuse may be wrong. `--resume` runs such a
            // program again. But it would never get past one that has broken the device.
            doubtful.retain(|it| it.record.outcome.fault.is_some() && !shared.target.launcher.is_stopped());
            doubtful.retain(|it| !it.has_unchecked_excuse() || Some(number(it)) == last_fault);
            for failure in doubtful.iter_mut().filter(|it| it.has_unchecked_excuse()) {
                schedule.baseline.judge_again(&mut failure.record, None);
            }
        }
        doubtful.iter_mut().try_for_each(|failure| recorder.store_failure(&mut failure.record))?;
        stored.extend(doubtful);
        stored.sort_by_cached_key(number);
        stored.into_iter().for_each(|failure| investigator.ledger.add(failure));
        for record in cleared? {
            if record.outcome.status.is_success() {
                pace.note(&programs[&record.id].1, &record.outcome);
            }
            recorder.store_other(record)?;
        }
        Ok(batch.len() == len)
    }

    fn show_status(&self) {
        let Ledger { spent, causes, failures, .. } = &self.investigator.ledger;
        let (programs, (covered, cells)) = (self.recorder.programs(), self.search.coverage());
        let open = failures.iter().filter(|failure| failure.is_unexplained()).count();
        let bugs = match self.options.triages {
            true => format!(
                ", {}{}",
                counted(causes.len(), "bug"),
                if open > 0 { format!(", {open} unexplained") } else { String::new() }
            ),
            false => String::new(),
        };
        (self.options.say)(&format!(
            "{:>6.0} s  {}, {:.1} a second; coverage {covered} of {cells}; {}{bugs}",
            (spent.searching + spent.reducing).as_secs_f64(),
            counted(programs, "program"),
            programs as f64 / spent.searching.as_secs_f64().max(0.001),
            counted(failures.len(), "failure"),
        ));
    }

    /// However the run ends, its results get their reports.
    fn finish(&mut self, has_ended_well: bool) -> Result<Vec<Bug>> {
        self.show_status();
        let bugs = if self.options.triages { self.investigator.publish(self.schedule) } else { Ok(Vec::new()) };
        if self.deadline.is_some() {
            // How many more it would have run is not known.
            self.recorder.journal.manifest.selected = self.recorder.programs() + usize::from(!has_ended_well);
        }
        self.recorder.journal.manifest.timings.absorb(&self.shared.target.timings());
        let bugs = close_with_reports(&mut self.recorder.journal).and(bugs)?;
        let (baseline, say, mut findings) = (&mut self.schedule.baseline, self.options.say, Findings::default());
        for Failure { record, notes, .. } in &self.investigator.ledger.failures {
            findings.add(record);
            findings.signatures.extend(notes.others.iter().cloned());
        }
        baseline.idle_signatures(&findings).iter().for_each(|line| say(&format!("matched no failure: {line}")));
        if self.options.updates_baseline && has_ended_well {
            say(&baseline.append(&String::from_iter(bugs.iter().filter(|bug| !bug.known).map(|bug| &*bug.baseline)))?);
            // As a resumed run has it at its start.
            baseline.cover(&[])?;
            self.recorder.journal.accept_baseline(baseline.digest())?;
        }
        Ok(bugs)
    }
}

/// A new flake may not come again, so it must be stored at once.
fn needs_experiments(failure: &Failure) -> bool {
    failure.takes_experiments() && !(failure.record.status == Status::Flake && failure.record.unexpected)
}

fn reached_the_driver(record: &Record) -> bool {
    !matches!(record.outcome.status, Status::Skip | Status::Error)
}
