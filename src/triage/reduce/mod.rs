//! Shrinks a failing case while it keeps failing in the same way.
//!
//! ```text
//! search ─ passes ─► candidates ─► Reduction ─ Pool ═ the reference, then the device, then blame
//!                                     └─► the best so far, on disk
//! ```

mod best;
mod candidate;
mod case_passes;
mod failure;
mod interestingness;
mod literal;
mod patience;
mod pool;
mod progress;
pub(super) mod queries;
mod reduction;
mod search;
pub mod shader;

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};

use crate::case::{self, Selection, Standalone, Tree, Variant};
use crate::oracle::Blame;
use crate::results::{Record, Status, Timings};
use crate::run::{Run, Schedule, SharedTarget};
use crate::triage::Folder;
use crate::triage::repro::{self, ReproSource};
use crate::worker::Inspector;
use best::Keeper;
use candidate::Candidate;
use failure::Failure;
use interestingness::QUERY_TIMEOUT;
use pool::Pool;
use progress::Progress;
use queries::{AssemblyQuery, StandaloneQuery};
use reduction::{Reduction, Way};

/// How often a variant must pass to be called passing.
const RUNS_OF_A_PASS: u32 = 20;
/// How often the search resumes after a result that did not fail again.
const MAX_RETREATS: usize = 3;
const OWN_RULES: &str = "The failure depends on the order of invocations, so the case keeps its own rules. They are \
    met in every order that the reference tried, which is a sample: check that they are met in every order.";

/// Reduces a failure of the run's one case, and packs it in `folder`. Returns the warnings of its README.
pub fn reduce(Run { target, schedule, manifest, .. }: Run, folder: &Folder) -> Result<(Vec<String>, Timings)> {
    let Schedule { variants, timeout, .. } = &schedule;
    if let Some(other) = variants.iter().find(|other| other.case.id != variants[0].case.id) {
        bail!("select one case to reduce, not both {} and {}", variants[0].case.id, other.case.id);
    }
    let shared = &SharedTarget::new(target);
    let (reducer, launcher) = (Reducer { shared, schedule: &schedule }, &shared.target.launcher);
    let (variant, record) = reducer.find_failure(variants)?;
    let original = Inspector::new(launcher).ask(variant, StandaloneQuery, *timeout)?;
    let original = original.map_err(|why| anyhow!("{} cannot be reduced: {}", variant.id, why.message))?;
    let Reduced { variant: result, record, history, repeat } = reducer.reduce(variant, &record, &original, folder)?;

    let rerun = &mut |variants: Vec<Variant>| variants.iter().map(|variant| reducer.record(variant, repeat)).collect();
    // The result has just been run, and each further hang would cost whole timeouts.
    let rerun = (!record.outcome.is_hang()).then_some(rerun as repro::Rerun);
    // Packing prints the case again in its place, which is no change since its run.
    let record = &Record { id: format!("{} (reduced)", variant.id), case_digest: None, ..record };
    let source = ReproSource { variant: &result, record, manifest: &manifest, siblings: &[], history: &history };
    let case = folder.path().join(Standalone::CASE_FILE);
    let warnings = repro::write(folder, &source, rerun, launcher, *timeout)
        .with_context(|| format!("the reduced case is {}, but its report is not written", case.display()))?;
    Ok((warnings, shared.target.timings().clone()))
}

struct Reduced {
    variant: Variant,
    /// Of a last run of the result.
    record: Record,
    /// The runs that it takes to see the failure.
    repeat: u32,
    /// Sentences on how the case was made.
    history: Vec<String>,
}

struct Reducer<'a> {
    shared: &'a SharedTarget,
    /// Its `repeat` is how often each variant runs at least, before the search and after it.
    schedule: &'a Schedule,
}

impl Reducer<'_> {
    /// The first variant whose failure is the driver's. The error says what became of the others.
    fn find_failure<'v>(&self, variants: &'v [Variant]) -> Result<(&'v Variant, Record)> {
        let (mut passing, mut objection) = (variants.iter().collect::<Vec<_>>(), None);
        // A rare failure is looked for only where there is no plain one.
        for repeat in
            [self.schedule.repeat, RUNS_OF_A_PASS].into_iter().filter(|&repeat| repeat >= self.schedule.repeat)
        {
            for variant in std::mem::take(&mut passing) {
                let record = self.record(variant, repeat)?;
                let (id, outcome) = (&record.id, &record.outcome);
                let why = match (outcome.status, outcome.blame) {
                    (Status::Pass | Status::Compiled, _) => {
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
        let runs = self.schedule.repeat.max(RUNS_OF_A_PASS);
        let verb = if self.shared.target.is_compile_only() { "compiles" } else { "passes" };
        bail!("nothing to reduce: {what} {verb}, {runs} times in a row; for a rarer failure, give a higher --repeat")
    }

    fn record(&self, variant: &Variant, repeat: u32) -> Result<Record> {
        self.shared.record(&Schedule { jobs: 1, ..self.schedule.for_triage(Vec::new(), repeat) }, variant)
    }

    /// A crash must stay at its place only if the original does. After a use of freed memory, it may not.
    fn failure_of(&self, variant: &Variant, record: &Record) -> Result<Failure> {
        let failure = Failure::of(&record.outcome).context("the variant does not fail")?;
        let again = failure.has_site().then(|| self.record(variant, 1)).transpose()?;
        let moves =
            again.is_some_and(|again| again.outcome.status.is_failure() && !failure.is_shown_by(&again.outcome));
        Ok(if moves { failure.anywhere() } else { failure })
    }

    /// Leaves the result in `folder`. After an error, that holds the best so far.
    fn reduce(&self, variant: &Variant, record: &Record, original: &Standalone, folder: &Folder) -> Result<Reduced> {
        let failure = self.failure_of(variant, record)?;
        let timeout = variant.timeout_or(self.schedule.timeout);
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let mut start = self.candidate(variant, original, scratch.path())?;
        if failure.is_hang() {
            start.set_timeout(timeout.as_secs_f64());
        }
        let (progress, keeper) = (Progress::start(), Keeper { folder, has_saved: false.into() });
        let (failures, runs) = record.failures.zip(record.runs).unwrap_or((1, 1));
        progress.say(&format!("reducing {} on device {}", variant.id, self.shared.target.device));
        progress.say(&format!("{} lines; {failure}, in {failures} of {runs} runs", start.lines()));
        let is_alone = failure.spreads() && self.shared.target.executes_on_hardware();
        let way = Way { failure: failure.clone(), tries: patience::tries(failures, runs), timeout, is_alone };

        let case = folder.path().join(Standalone::CASE_FILE);
        let reduced = Pool::with(self.shared, self.schedule.jobs, scratch.path(), |pool| {
            let reduction = &mut Reduction::new(pool, &keeper, &progress, way);
            let compile_only = self.shared.target.is_compile_only();
            // An expectation on a private variable changes the SPIR-V, so even a compiler's failure can need it.
            reduction.begin(&match compile_only {
                true => vec![start.without_expectations(), start.clone()],
                false => vec![start.with_reference_values(true), start.with_reference_values(false), start.clone()],
            })?;
            let mut reduced = self.shrink(reduction, &failure, &case)?;
            let best = &reduction.best().candidate;
            reduced.history.push(format!("Reduced from {} lines of shader to {}.", start.lines(), best.lines()));
            reduced.history.extend((best.has_own_rules() && !compile_only).then(|| OWN_RULES.to_owned()));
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
    fn shrink(&self, reduction: &mut Reduction, failure: &Failure, case: &Path) -> Result<Reduced> {
        for _ in 0..=MAX_RETREATS {
            search::search(reduction)?;
            let select = vec![case.to_str().context("the folder's path is not UTF-8")?.to_owned()];
            let variant = case::select(&Selection { select, ..Selection::default() })?.swap_remove(0);
            // A hang's rate is not measured, and its runs end at the second timeout anyway.
            let is_steady = reduction.tries() == 1 && !failure.is_hang();
            let repeat =
                self.schedule.repeat.max(if is_steady { 1 } else { RUNS_OF_A_PASS.max(4 * reduction.tries()) });
            let record = self.record(&variant, repeat)?;
            if failure.is_shown_by(&record.outcome) && record.outcome.blame == Some(Blame::Driver) {
                return Ok(Reduced { variant, record, repeat, history: Vec::new() });
            }
            reduction.progress.say("the result did not fail again; going back to a larger case");
            reduction.retreat()?;
        }
        bail!("the reduced case does not fail reliably")
    }

    fn candidate(&self, variant: &Variant, original: &Standalone, scratch: &Path) -> Result<Candidate> {
        original.write(scratch).context("cannot write to the temporary folder")?;
        let draft = Variant::draft(scratch.join(Standalone::CASE_FILE));
        let mut inspector = Inspector::new(&self.shared.target.launcher);
        let mut start = Candidate::new(original, &variant.id, |file| {
            inspector.ask(&draft, AssemblyQuery(file.into()), QUERY_TIMEOUT)?.map_err(|why| anyhow!(why.message))
        })?;
        // Before the search, because an interrupted one leaves a folder that is never packed.
        let scrubber = repro::secrets_around(variant)?.scrubber();
        start.case = Tree::parse(&scrubber.case(&start.case.print()))?;
        for shader in &mut start.shaders {
            shader.text = String::from_utf8(scrubber.file(&shader.file, shader.text.as_bytes()))?;
        }
        Ok(start)
    }
}
