//! Compares candidates with the best case so far, and keeps those that take its place.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::best::Keeper;
use super::candidate::Candidate;
use super::failure::Failure;
use super::interestingness::{Answer, Specimen, Terms};
use super::patience::{self, HangTimer};
use super::pool::Pool;
use super::progress::Progress;
use crate::reference::{FindingKind, limits};

/// A candidate may cost the reference this many times the best case's instructions, and this many more.
const WORK_FACTOR: u64 = 3;
const SPARE_WORK: u64 = 1 << 15;
/// The runs that measure a failure rate, at least.
const RATE_RUNS: u32 = 8;
/// What an original may have, where it reaches no result. A candidate may lose these, and never gain one.
const BLEMISHES: [FindingKind; 3] = [FindingKind::Race, FindingKind::Undefined, FindingKind::OutOfBounds];

pub struct Reduction<'a> {
    pool: Pool,
    keeper: &'a Keeper<'a>,
    pub progress: &'a Progress,
    terms: Terms,
    timer: HangTimer,
    deadline: Option<Instant>,
    /// The fingerprints of the candidates that were turned down, or were the best once.
    tried: HashSet<u128>,
    /// Oldest first. Never empty once `begin` has succeeded.
    history: Vec<Specimen>,
    /// Why the latest candidate was turned down.
    objection: String,
}

impl<'a> Reduction<'a> {
    pub fn new(pool: Pool, keeper: &'a Keeper, progress: &'a Progress, way: Way) -> Self {
        let Way { failure, tries, timeout, is_alone, deadline } = way;
        let (max_work, tolerated) = (limits::MAX_WORK, BLEMISHES.to_vec());
        let terms = Terms { failure, tries, timeout, whole_timeout: timeout, is_alone, max_work, tolerated };
        let (timer, tried, history, objection) = Default::default();
        Self { pool, keeper, progress, terms, timer, deadline, tried, history, objection }
    }

    /// Starts from the first of these that fails.
    pub fn begin(&mut self, forms: &[Candidate]) -> Result<()> {
        // The failure is known to be there, so one unlucky pass must not end everything.
        let tries = self.terms.tries;
        self.terms.tries = (2 * tries).max(RATE_RUNS);
        for form in forms {
            if self.first_to_fail([(0, form.clone())].into_iter())?.is_some() {
                self.terms.tries = tries;
                return Ok(());
            }
        }
        bail!("as a stand-alone case, it does not prove the same failure: {}", self.objection)
    }

    pub fn best(&self) -> &Specimen {
        self.history.last().expect("`begin` has found one")
    }

    pub fn has_time(&self) -> bool {
        self.deadline.is_none_or(|deadline| Instant::now() < deadline)
    }

    /// Whether each of these is sound, and passes. None becomes the best.
    pub fn pass(&mut self, candidates: Vec<Candidate>) -> Result<Vec<bool>> {
        let (mut passes, terms) = (vec![false; candidates.len()], self.terms());
        candidates.into_iter().enumerate().for_each(|(index, it)| self.pool.start(index, it, terms.clone()));
        for _ in 0..passes.len() {
            let (index, answer) = self.pool.answer()?;
            passes[index] = matches!(answer, Answer::Passes(_));
        }
        Ok(passes)
    }

    /// Grows with each new best case.
    pub fn generation(&self) -> usize {
        self.history.len()
    }

    fn terms(&self) -> Terms {
        let shortened = match self.terms.failure.is_hang() {
            true => Some(self.timer.timeout()),
            false => self.history.last().map(|best| patience::timeout_beside(best.took)),
        };
        Terms { timeout: shortened.unwrap_or(Duration::MAX).min(self.terms.whole_timeout), ..self.terms.clone() }
    }

    /// Makes the earliest candidate that fails the best, and returns its number. The numbers must not fall.
    pub fn first_to_fail(&mut self, mut candidates: impl Iterator<Item = (usize, Candidate)>) -> Result<Option<usize>> {
        let (mut started, mut waiting, mut found) = (Vec::new(), 0, None::<(usize, Box<Specimen>)>);
        loop {
            while found.is_none()
                && (self.history.is_empty() || self.has_time())
                && waiting < self.pool.width
                && let Some((number, candidate)) = candidates.next()
            {
                let fingerprint = candidate.fingerprint();
                if self.tried.insert(fingerprint) {
                    self.pool.start(started.len(), candidate, self.terms());
                    started.push((number, fingerprint));
                    waiting += 1;
                }
            }
            if waiting == 0 {
                break;
            }
            waiting -= 1;
            let (index, answer) = self.pool.answer()?;
            self.progress.tested();
            match answer {
                Answer::Fails(specimen) => {
                    // If it loses to an earlier one, another edit may lead to it again.
                    self.tried.remove(&started[index].1);
                    if found.as_ref().is_none_or(|(first, _)| index < *first) {
                        found = Some((index, specimen));
                    }
                }
                Answer::Passes(took) => {
                    self.timer.note_pass(took);
                    self.objection = "it passes".into();
                }
                Answer::Unfit(why) => self.objection = why,
            }
        }
        let Some((index, specimen)) = found else { return Ok(None) };
        let (number, fingerprint) = started[index];
        self.tried.insert(fingerprint);
        self.adopt(*specimen).map(|()| Some(number))
    }

    fn adopt(&mut self, specimen: Specimen) -> Result<()> {
        self.keeper.save(&specimen.standalone)?;
        self.progress.shrunk(specimen.candidate.lines());
        self.tried.insert(specimen.candidate.fingerprint());
        self.terms.max_work = (specimen.proof.work * WORK_FACTOR + SPARE_WORK).min(limits::MAX_WORK);
        self.terms.tolerated.clone_from(&specimen.proof.blemishes);
        self.history.push(specimen);
        Ok(())
    }

    pub fn tries(&self) -> u32 {
        self.terms.tries
    }

    /// Measures how often the best case fails. Returns whether candidates were given up too soon for that rate.
    pub fn measure_rate(&mut self) -> Result<bool> {
        // Under a short timeout, a slow pass now and then looks like a flaky hang.
        if self.terms.failure.is_hang() || !self.has_time() {
            return Ok(false);
        }
        let (runs, terms) = (RATE_RUNS.max(3 * self.terms.tries), Terms { tries: 1, ..self.terms() });
        (0..runs).for_each(|_| self.pool.start(0, self.best().candidate.clone(), terms.clone()));
        let mut failures = 0;
        for _ in 0..runs {
            failures += u32::from(matches!(self.pool.answer()?, (_, Answer::Fails(_))));
        }
        // One that never fails needs a retreat, and not more tries.
        let tries = if failures == 0 { 1 } else { patience::tries(failures, runs) };
        let was_hasty = tries >= 2 * self.terms.tries;
        self.terms.tries = tries.max(self.terms.tries);
        if was_hasty {
            self.tried.clear();
        }
        Ok(was_hasty)
    }

    /// For when the best case turns out not to fail: goes back to the latest that does, with more patience.
    pub fn retreat(&mut self) -> Result<()> {
        self.timer.note_mistake();
        if self.history.len() > 1 {
            self.history.pop();
        }
        let earlier: Vec<_> = self.history.drain(..).rev().map(|specimen| specimen.candidate).collect();
        self.tried.clear();
        self.terms.max_work = limits::MAX_WORK;
        self.terms.tolerated = BLEMISHES.to_vec();
        self.begin(&earlier)
    }
}

/// How the original fails.
pub struct Way {
    pub failure: Failure,
    pub tries: u32,
    pub timeout: Duration,
    pub is_alone: bool,
    pub deadline: Option<Instant>,
}
