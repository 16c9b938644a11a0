//! Takes one failure from its variant to a reduced case that has failed again.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use super::best::Keeper;
use super::candidate::{ASSUMES, Candidate};
use super::failure::Failure;
use super::interestingness::QUERY_TIMEOUT;
use super::pool::Pool;
use super::queries::{AssemblyQuery, StandaloneQuery};
use super::reduction::{Reduction, Way};
use super::{Progress, RUNS_OF_A_PASS, neighbours, not_the_drivers, patience, search};
use crate::case::{self, Selection, Standalone, Tree, Variant};
use crate::oracle::Blame;
use crate::results::Record;
use crate::run::{Schedule, SharedTarget};
use crate::triage::{Folder, repro};
use crate::worker::Inspector;

/// How often the search resumes after a result that did not fail again.
const MAX_RETREATS: usize = 3;
const OWN_RULES: &str = "The failure depends on the order of invocations, so the case keeps its own rules. They are \
    met in every order that the reference tried, which is a sample: check that they are met in every order.";
const NO_ASSUMPTION: &str =
    "The original assumes something that Vulkan does not promise. This case fails without that.";
const CUT_SHORT: &str = "The time ran out, so `vkassay reduce case.toml` may make it smaller.";

#[derive(Serialize, Deserialize)]
pub struct Reduced {
    pub case: Standalone,
    /// Of its shaders.
    pub lines: usize,
    /// Of a last run of the result.
    pub record: Record,
    /// The runs that it takes to see the failure.
    repeat: u32,
    /// Sentences on how the case was made.
    pub history: Vec<String>,
    /// The lowerings under which it passes, such as `discard=kill`.
    pub passing_forms: Vec<String>,
    pub is_finished: bool,
}

impl Reduced {
    /// Of the case that has been saved in `folder`.
    pub fn variant_in(folder: &Path) -> Result<Variant> {
        let case = folder.join(Standalone::CASE_FILE);
        let select = vec![case.to_str().context("the folder's path is not UTF-8")?.to_owned()];
        Ok(case::select(&Selection { select, ..Selection::default() })?.swap_remove(0))
    }

    /// It has just been run, and each further hang would cost whole timeouts.
    pub fn is_worth_rerunning(&self) -> bool {
        !self.record.outcome.is_hang()
    }
}

#[derive(Clone, Copy)]
pub struct Reducer<'a> {
    pub shared: &'a SharedTarget,
    /// Its `repeat` is how often each variant runs at least, before the search and after it.
    pub schedule: &'a Schedule,
    /// The search then ends with the best case so far.
    pub deadline: Option<Instant>,
    /// The most that a reduced hang must last.
    pub hang_timeout: Duration,
}

impl<'a> Reducer<'a> {
    pub fn new(shared: &'a SharedTarget, schedule: &'a Schedule) -> Self {
        Self { shared, schedule, deadline: None, hang_timeout: Duration::MAX }
    }

    pub(super) fn record(&self, variant: &Variant, repeat: u32) -> Result<Record> {
        self.shared.record(&Schedule { jobs: 1, ..self.schedule.for_triage(Vec::new(), repeat) }, variant)
    }

    /// For the cases of the report on `reduced`.
    pub fn rerun(&self, reduced: &Reduced, variants: Vec<Variant>) -> Result<Vec<Record>> {
        variants.iter().map(|variant| self.record(variant, reduced.repeat)).collect()
    }

    fn standalone(&self, variant: &Variant) -> Result<Standalone> {
        let answer =
            Inspector::new(&self.shared.target.launcher).ask(variant, StandaloneQuery, self.schedule.timeout)?;
        answer.map_err(|why| anyhow!("{} cannot be reduced: {}", variant.id, why.message))
    }

    /// Whether the case rests on an assumption, which the failure may turn out not to need.
    pub(super) fn assumes(&self, variant: &Variant) -> Result<bool> {
        let Ok(standalone) = self.standalone(variant) else { return Ok(false) };
        Ok(Tree::parse(&standalone.case)?.get(&[ASSUMES]).is_some())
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
    pub fn reduce(&self, variant: &Variant, record: &Record, folder: &Folder, progress: &Progress) -> Result<Reduced> {
        let (original, failure) = (self.standalone(variant)?, self.failure_of(variant, record)?);
        let mut timeout = variant.timeout_or(self.schedule.timeout);
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let mut start = self.candidate(variant, &original, scratch.path())?;
        if failure.is_hang() {
            timeout = timeout.min(self.hang_timeout);
            start.set_timeout(timeout.as_secs_f64());
        }
        let keeper = Keeper { folder, has_saved: false.into() };
        let (failures, runs) = record.failures.zip(record.runs).unwrap_or((1, 1));
        progress.say(&format!("reducing {} on device {}", variant.id, self.shared.target.device));
        progress.say(&format!("{} lines; {failure}, in {failures} of {runs} runs", start.lines()));
        let is_alone = failure.spreads() && self.shared.target.executes_on_hardware();
        let (tries, deadline) = (patience::tries(failures, runs), self.deadline);
        let way = Way { failure: failure.clone(), tries, timeout, is_alone, deadline };

        let reduced = Pool::with(self.shared, self.schedule.jobs, scratch.path(), |pool| {
            let reduction = &mut Reduction::new(pool, &keeper, progress, way);
            self.begin(reduction, &start, record)?;
            let (last_run, repeat) = self.shrink(reduction, &failure, folder.path())?;
            let (passing_forms, is_finished) = (neighbours::passing(reduction)?, reduction.has_time());
            let best = reduction.best();
            let (case, lines) = (best.standalone.clone(), best.candidate.lines());
            let assumes = |candidate: &Candidate| candidate.case.get(&[ASSUMES]).is_some();
            let notes = [
                (assumes(&start) && !assumes(&best.candidate), NO_ASSUMPTION),
                (best.candidate.has_own_rules() && !self.shared.target.is_compile_only(), OWN_RULES),
                (!is_finished, CUT_SHORT),
            ];
            let mut history = vec![format!("Reduced from {} lines of shader to {lines}.", start.lines())];
            history.extend(notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.to_owned()));
            // Packing prints the case again in its place, which is no change since its run.
            let record = Record { id: format!("{} (reduced)", variant.id), case_digest: None, ..last_run };
            Ok(Reduced { case, lines, record, repeat, history, passing_forms, is_finished })
        });
        let reduced = reduced.map_err(|error| match keeper.has_saved.get() && progress.is_verbose() {
            true => anyhow!("{error:#}; the best so far is {}", folder.path().join(Standalone::CASE_FILE).display()),
            false => error,
        })?;
        progress.say(&format!("{} {}", progress.totals(), reduced.history.join(" ")));
        Ok(reduced)
    }

    /// The reference's values hold whatever the driver does with its freedoms, so they need no assumption.
    fn begin(&self, reduction: &mut Reduction, start: &Candidate, record: &Record) -> Result<()> {
        // An expectation on a private variable changes the SPIR-V, so even a compiler's failure can need it.
        let begun = reduction.begin(&match self.shared.target.is_compile_only() {
            true => vec![start.without_expectations(), start.clone()],
            false => vec![start.with_reference_values(true), start.with_reference_values(false), start.clone()],
        });
        let is_explained = record.outcome.blame != Some(Blame::Driver)
            && !record.outcome.blame_reason.is_empty()
            && !self.shared.target.launcher.is_stopped();
        begun.map_err(
            |error| if is_explained { anyhow!("nothing to reduce: {}", not_the_drivers(record)) } else { error },
        )
    }

    /// Until the case in `folder` fails as `run` would run it: in a new worker, with the whole timeout. Returns
    /// that record, and how often it ran.
    fn shrink(&self, reduction: &mut Reduction, failure: &Failure, folder: &Path) -> Result<(Record, u32)> {
        for _ in 0..=MAX_RETREATS {
            search::search(reduction)?;
            // A hang's rate is not measured, and its runs end at the second timeout anyway.
            let is_steady = reduction.tries() == 1 && !failure.is_hang();
            let repeat =
                self.schedule.repeat.max(if is_steady { 1 } else { RUNS_OF_A_PASS.max(4 * reduction.tries()) });
            let record = self.record(&Reduced::variant_in(folder)?, repeat)?;
            if failure.is_shown_by(&record.outcome) && record.outcome.blame == Some(Blame::Driver) {
                return Ok((record, repeat));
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
