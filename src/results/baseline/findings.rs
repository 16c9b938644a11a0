//! Collects how a run's results differ from its baseline.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::fields::failed_checks;
use crate::results::{Outcome, Record, Signature, Status};

/// Of a message that becomes a new line's reason.
const MESSAGE_BYTES: usize = 300;

#[derive(Default)]
pub struct Findings {
    /// For each reason, the number of failures that it excused and the least of their ids.
    pub known: BTreeMap<String, (usize, String)>,
    /// The variants that passed as expected, though they are known to fail.
    pub dormant: BTreeSet<String>,
    /// Those that excused a failure.
    pub signatures: HashSet<Signature>,
    /// Each unexpected outcome by id, without its evidence.
    pub(super) surprises: BTreeMap<String, Outcome>,
    /// For each id that failed some, expected or not.
    pub(super) failed_checks: BTreeMap<String, BTreeSet<String>>,
}

impl Findings {
    pub fn add(&mut self, record: &Record) {
        let Record { id, outcome, .. } = record;
        let failed_checks = failed_checks(outcome);
        if !failed_checks.is_empty() {
            self.failed_checks.insert(id.clone(), failed_checks.clone());
        }
        self.signatures.extend(record.signature.clone());
        if record.unexpected {
            let message = &outcome.message[..outcome.message.floor_char_boundary(MESSAGE_BYTES)];
            self.surprises.insert(
                id.clone(),
                Outcome {
                    failed_checks,
                    skip_cause: outcome.skip_cause,
                    ..Outcome::new(outcome.status, outcome.blame, message)
                },
            );
        } else if record.is_dormant() {
            self.dormant.insert(id.clone());
        } else if let (Status::Xfail | Status::Flake, Some(reason)) = (record.status, &record.known) {
            let (count, least) = self.known.entry(reason.clone()).or_insert_with(|| (0, id.clone()));
            *count += 1;
            if id < least {
                least.clone_from(id);
            }
        }
    }
}
