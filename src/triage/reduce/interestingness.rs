//! Decides whether a candidate still proves the driver wrong.
//!
//! The reference goes first, in a worker with no driver, so no endless or divergent shader reaches the device.
//! A candidate that is only compiled needs only to be valid.
//! The device then gets the very case that would be saved, and its failure is blamed as any other.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indexmap::IndexMap;

use super::candidate::{Candidate, EXPECT};
use super::failure::Failure;
use super::literal;
use super::queries::ProofQuery;
use crate::case::{Standalone, Tree, Variant};
use crate::oracle::{Blame, DeviceTraits, Proof};
use crate::os::WorkerError;
use crate::reference::FindingKind;
use crate::results::Record;
use crate::run::{SharedTarget, Tester};
use crate::worker::Inspector;

/// For one answer of the reference, whose work has a limit of its own.
pub const QUERY_TIMEOUT: Duration = Duration::from_secs(120);

/// What a candidate must meet. It follows the best case so far.
#[derive(Clone)]
pub struct Terms {
    pub failure: Failure,
    /// How often the device may pass before the candidate is given up.
    pub tries: u32,
    pub timeout: Duration,
    /// The original's, which `timeout` may be a part of.
    pub whole_timeout: Duration,
    pub is_alone: bool,
    /// Most endless loops are found by this, long before the reference's own limit.
    pub max_work: u64,
    /// The findings that reach no result, and that the case had already.
    pub tolerated: Vec<FindingKind>,
}

/// A candidate that fails.
#[derive(Clone)]
pub struct Specimen {
    /// Without the keys of what its shader no longer has.
    pub candidate: Candidate,
    /// As the device ran it.
    pub standalone: Standalone,
    /// Without its checks.
    pub proof: Proof,
    /// On the device.
    pub took: Duration,
}

pub enum Answer {
    Fails(Box<Specimen>),
    /// After this long in the driver.
    Passes(Duration),
    Unfit(String),
}

pub struct InterestingnessTest<'r, 's> {
    tester: Tester<'r, 's>,
    prover: Inspector<ProofQuery>,
    device: DeviceTraits,
    compile_only: bool,
    folder: &'s Path,
    /// The case in `folder`.
    draft: &'s Variant,
}

impl<'r, 's> InterestingnessTest<'r, 's> {
    pub fn new(shared: &'r SharedTarget, folder: &'s Path, draft: &'s Variant) -> Self {
        let (prover, device) = (Inspector::new(&shared.target.launcher), (&shared.target.device.support).into());
        Self { tester: shared.tester(), prover, device, compile_only: shared.target.is_compile_only(), folder, draft }
    }

    pub fn test(&mut self, mut candidate: Candidate, terms: &Terms) -> Result<Answer> {
        let (standalone, proof) = match self.prove(&mut candidate, terms)? {
            Ok(proven) => proven,
            Err(why) => return Ok(Answer::Unfit(why)),
        };
        self.write(&standalone)?;
        let mut took = Duration::ZERO;
        for _ in 0..terms.tries {
            let outcome = self.tester.attempt(self.draft, terms.timeout, terms.is_alone)?;
            if outcome.status.is_success() {
                took = Duration::from_secs_f64(outcome.driver_ms / 1000.0);
                continue;
            }
            if !terms.failure.is_shown_by(&outcome) {
                let how = Failure::of(&outcome).filter(Failure::has_site).map_or(outcome.message, |it| it.to_string());
                return Ok(Answer::Unfit(format!("it fails in another way: {how}")));
            }
            let took = Duration::from_secs_f64(outcome.ms / 1000.0);
            let record = Record { unexpected: true, outcome, ..Record::default() };
            let outcome = self.tester.blamed(self.draft, record, terms.whole_timeout)?.outcome;
            return Ok(match outcome.blame {
                Some(Blame::Driver) => Answer::Fails(Box::new(Specimen { candidate, standalone, proof, took })),
                _ => Answer::Unfit(outcome.blame_reason),
            });
        }
        Ok(Answer::Passes(took))
    }

    fn write(&self, standalone: &Standalone) -> Result<()> {
        standalone.write(self.folder).context("cannot write a candidate to the temporary folder")
    }

    /// Drops each key that has lost its meaning, until the reference can judge the rest.
    fn prove(&mut self, candidate: &mut Candidate, terms: &Terms) -> Result<Result<(Standalone, Proof), String>> {
        loop {
            if terms.failure == Failure::WrongValues && candidate.expected().is_empty() {
                return Ok(Err("nothing is left to expect".into()));
            }
            let asking = candidate.standalone(None);
            self.write(&asking)?;
            let query = ProofQuery { max_work: terms.max_work, device: self.device, compile_only: self.compile_only };
            let mut proof = match self.prover.ask_until(self.draft, query, Instant::now() + QUERY_TIMEOUT)? {
                Ok(Ok(proof)) => proof,
                Err(error @ WorkerError::Stopped) => return Err(error.into()),
                Err(error) => return Ok(Err(error.to_string())),
                Ok(Err(refusal)) => {
                    let place = refusal.place.filter(|place| place.file == self.draft.case.file());
                    match place.and_then(|place| Tree::path_at(&asking.case, &place)).and_then(stale_part) {
                        Some(path) if candidate.case.get(&path).is_some() => candidate.case.put(&path, None),
                        _ => return Ok(Err(refusal.message)),
                    }
                    continue;
                }
            };
            if proof.blemishes.iter().any(|kind| !terms.tolerated.contains(kind)) {
                return Ok(Err("it has a race, an undefined value or an index out of bounds".into()));
            }
            if self.compile_only || candidate.has_own_rules() {
                return Ok(Ok((asking, proof)));
            }
            let mut expect = IndexMap::new();
            for check in std::mem::take(&mut proof.checks) {
                if let Some([_, key]) = Tree::path_at(&asking.case, &check.place).as_deref() {
                    literal::add(key, &check, &mut expect);
                }
            }
            return Ok(match expect.is_empty() && terms.failure == Failure::WrongValues {
                true => Err("no value is the same on every correct device".into()),
                false => Ok((candidate.standalone(Some(expect)), proof)),
            });
        }
    }
}

/// What to drop for an error at `path`, if a smaller shader or plan can be its cause.
fn stale_part(mut path: Vec<String>) -> Option<Vec<String>> {
    let depth = match path.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [EXPECT | "target"] => 1,
        ["init", _, "len"] => 3,
        ["init" | EXPECT | "target", _, ..] => 2,
        ["step", _, "constants" | "inputs", _, ..] => 4,
        _ => return None,
    };
    path.truncate(depth);
    Some(path)
}
