//! Shrinks a failing case while it keeps failing in the same way.
//!
//! ```text
//! search ─ passes ─► candidates ─► Trials ─ Pool ─ Oracle ═ the reference, then the device, then blame
//!                                     └─► the best so far, on disk
//! ```

mod best;
mod candidate;
mod case_passes;
mod failure;
mod literal;
mod oracle;
mod patience;
mod pool;
mod progress;
mod search;
pub mod shader;
mod trials;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};

use crate::case::{self, Selection, Standalone, Tree, Variant};
use crate::run::baseline::Baseline;
use crate::run::{Blame, Record, Rig, Schedule, Status};
use crate::triage::repro::{self, Folder};
use best::Keeper;
use candidate::Candidate;
use failure::Failure;
use pool::Pool;
use progress::Progress;
use trials::{Trials, Way};

/// How often a variant must pass to be called passing.
const RUNS_OF_A_PASS: u32 = 20;
/// How often the search resumes after a result that did not fail again.
const MAX_RETREATS: usize = 3;
const OWN_RULES: &str = "The failure depends on the order of invocations, so the case keeps its own rules. They hold \
    in every order that the reference tried, which is a sample: check that they hold in any.";

pub struct Reduced {
    pub variant: Variant,
    /// Of a last run of the result.
    pub record: Record,
    /// The runs that it takes to see the failure.
    pub repeat: u32,
    /// Sentences on how the case was made.
    pub history: Vec<String>,
}

pub struct Reducer<'a> {
    pub rig: &'a Rig,
    pub jobs: usize,
    /// For a case that has none.
    pub timeout: Duration,
    /// How often each variant runs at least, before the search and after it.
    pub repeat: u32,
}

impl Reducer<'_> {
    /// The first variant whose failure is the driver's. The error says what became of the others.
    pub fn find_failure<'v>(&self, variants: &'v [Variant]) -> Result<(&'v Variant, Record)> {
        let (mut passing, mut objection) = (variants.iter().collect::<Vec<_>>(), None);
        // A rare failure is looked for only where there is no plain one.
        for repeat in [self.repeat, RUNS_OF_A_PASS].into_iter().filter(|&repeat| repeat >= self.repeat) {
            for variant in std::mem::take(&mut passing) {
                let record = self.record(variant, repeat)?;
                let (id, outcome) = (&record.id, &record.outcome);
                let why = match (outcome.status, outcome.blame) {
                    (Status::Pass, _) => {
                        passing.push(variant);
                        continue;
                    }
                    (Status::Skip, _) => format!("{id} is skipped: {}", outcome.message),
                    (Status::Error, _) => format!("{id} is an error: {}", outcome.message),
                    (_, Some(Blame::Driver)) => return Ok((variant, record)),
                    (_, blame) => format!(
                        "the failure of {id} is not known to be the driver's; its blame is `{}`: {}",
                        blame.unwrap_or(Blame::Unknown),
                        outcome.blame_reason
                    ),
                };
                objection.get_or_insert(why);
            }
            if let Some(why) = objection {
                bail!("nothing to reduce: {why}");
            }
        }
        let what = if let [only] = variants { &only.id } else { "every selected variant" };
        let runs = self.repeat.max(RUNS_OF_A_PASS);
        bail!("nothing to reduce: {what} passes, {runs} times in a row; for a rarer failure, give a higher --repeat")
    }

    /// Without a baseline every failure is unexpected, and so gets its blame.
    pub fn record(&self, variant: &Variant, repeat: u32) -> Result<Record> {
        let (variants, baseline) = (Vec::new(), Baseline::default());
        let schedule = Schedule { variants, jobs: 1, timeout: self.timeout, repeat, fail_fast: false, baseline };
        self.rig.record(&schedule, variant)
    }

    /// Leaves the result in `folder`. After an error, that holds the best so far.
    pub fn reduce(
        &self,
        variant: &Variant,
        record: &Record,
        original: &Standalone,
        folder: &Folder,
    ) -> Result<Reduced> {
        let failure = Failure::of(&record.outcome).context("the variant does not fail")?;
        let timeout = variant.timeout_or(self.timeout);
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let mut start = self.candidate(variant, original, scratch.path())?;
        if failure.is_hang() {
            start.set_timeout(timeout.as_secs_f64());
        }
        let (progress, keeper) = (Progress::start(), Keeper { folder, has_saved: false.into() });
        let (failures, runs) = record.failures.zip(record.runs).unwrap_or((1, 1));
        progress.say(&format!("reducing {} on device {}", variant.id, self.rig.bench.device));
        progress.say(&format!("{} lines; {failure}, in {failures} of {runs} runs", start.lines()));
        let is_alone = failure.spreads() && self.rig.bench.device.kind.is_hardware();
        let way = Way { failure: failure.clone(), tries: patience::tries(failures, runs), timeout, is_alone };

        let case = folder.path().join(Standalone::CASE_FILE);
        let reduced = Pool::with(self.rig, self.jobs, scratch.path(), |pool| {
            let trials = &mut Trials::new(pool, &keeper, &progress, way);
            trials.begin(&[start.with_reference_values(true), start.with_reference_values(false), start.clone()])?;
            let mut reduced = self.shrink(trials, &failure, &case)?;
            let best = &trials.best().candidate;
            reduced.history.push(format!("Reduced from {} lines of shader to {}.", start.lines(), best.lines()));
            reduced.history.extend(best.has_own_rules().then(|| OWN_RULES.to_owned()));
            Ok(reduced)
        });
        let reduced = reduced.map_err(|error| match keeper.has_saved.get() {
            true => anyhow!("{error:#}; the best so far is {}", case.display()),
            false => error,
        })?;
        progress.say(&format!("{} {}", progress.totals(), reduced.history.join(" ")));
        Ok(reduced)
    }

    /// Until the saved `case` fails as `run` would run it: in a new worker, with the whole timeout.
    fn shrink(&self, trials: &mut Trials, failure: &Failure, case: &Path) -> Result<Reduced> {
        for _ in 0..=MAX_RETREATS {
            search::search(trials)?;
            let select = vec![case.to_str().context("the folder's path is not UTF-8")?.to_owned()];
            let variant = case::select(&Selection { select, ..Selection::default() })?.swap_remove(0);
            // A hang's rate is not measured, and its runs end at the second timeout anyway.
            let is_steady = trials.tries() == 1 && !failure.is_hang();
            let repeat = self.repeat.max(if is_steady { 1 } else { RUNS_OF_A_PASS.max(4 * trials.tries()) });
            let record = self.record(&variant, repeat)?;
            if Failure::of(&record.outcome).as_ref() == Some(failure) && record.outcome.blame == Some(Blame::Driver) {
                return Ok(Reduced { variant, record, repeat, history: Vec::new() });
            }
            trials.progress.say("the result did not fail again; going back to a larger case");
            trials.retreat()?;
        }
        bail!("the reduced case does not fail reliably")
    }

    fn candidate(&self, variant: &Variant, original: &Standalone, scratch: &Path) -> Result<Candidate> {
        original.write(scratch).context("cannot write to the temporary folder")?;
        let (draft, mut tester) = (Variant::draft(scratch.join(Standalone::CASE_FILE)), self.rig.tester());
        let mut start = Candidate::new(original, &variant.id, |file| tester.assembly(&draft, file))?;
        // Before the search, because an interrupted one leaves a folder that is never packed.
        let scrubber = repro::secrets_around(variant)?.scrubber();
        start.case = Tree::parse(&scrubber.case(&start.case.print()))?;
        for shader in &mut start.shaders {
            shader.text = String::from_utf8(scrubber.file(&shader.file, shader.text.as_bytes()))?;
        }
        Ok(start)
    }
}
