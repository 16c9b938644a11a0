//! One failed program, with what experiments have found out about it.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::ablation::Finding;
use crate::case::Variant;
use crate::generate::Program;
use crate::results::{Confidence, Fingerprint, Record, Signature, Status};
use crate::spirv::sites::Sites;
use crate::triage::bugs::Sample;

#[derive(Default, Serialize, Deserialize)]
pub struct Notes {
    pub cause: Option<(Signature, Confidence)>,
    /// The bugs that hide that one, or that it hides.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<Signature>,
    /// Of the same program without the known triggers, which fails too.
    witness: Option<Record>,
    /// Whether a reduction of it has been tried.
    pub is_tried: bool,
}

impl Notes {
    pub fn is_empty(&self) -> bool {
        self.cause.is_none() && self.witness.is_none() && !self.is_tried
    }
}

pub struct Failure {
    pub variant: Variant,
    pub record: Record,
    /// That of the notes' witness.
    witness: Option<Variant>,
    pub notes: Notes,
    /// Of its evidence.
    fingerprint: Fingerprint,
    is_set_aside: bool,
}

impl Failure {
    /// `Err` gives back a record that is no failure.
    pub fn new(variant: Variant, record: Box<Record>) -> Result<Self, Box<Record>> {
        let Some(fingerprint) = Fingerprint::of(&record.outcome) else { return Err(record) };
        let is_set_aside = record.outcome.is_deadly();
        Ok(Self { variant, record: *record, witness: None, notes: Notes::default(), fingerprint, is_set_aside })
    }

    /// From what an earlier process has stored. `None` if it is no failure.
    pub fn recalled(record: Record, mut notes: Notes) -> Result<Option<Self>> {
        let Ok(mut failure) = Self::new(variant_of(&record)?, record.into()) else { return Ok(None) };
        let witness = notes.witness.take();
        failure.notes = notes;
        if let Some(witness) = witness {
            failure.set_witness(variant_of(&witness)?, witness);
        }
        Ok(Some(failure))
    }

    /// The form of it that says most about its bug.
    pub fn evidence(&self) -> Sample<'_> {
        let witness = self.witness.as_ref().zip(self.notes.witness.as_ref());
        let (variant, record) = witness.unwrap_or((&self.variant, &self.record));
        Sample { variant, record }
    }

    pub fn has_witness(&self) -> bool {
        self.witness.is_some()
    }

    /// A stack is all that names a crash.
    pub fn takes_experiments(&self) -> bool {
        !self.fingerprint.is_specific() && !self.is_set_aside
    }

    /// Whether it is excused only for having a trigger.
    pub fn has_unchecked_excuse(&self) -> bool {
        self.notes.cause.is_none() && self.record.signature.as_ref().is_some_and(|it| !it.trigger.0.is_empty())
    }

    pub fn fingerprint(&self) -> &Fingerprint {
        &self.fingerprint
    }

    /// Those that its evidence can be made without.
    pub fn sites(&self) -> Result<Sites> {
        Ok(Program::new(&self.evidence().record.id.parse()?).sites().clone())
    }

    pub fn has_cause(&self, signature: &Signature) -> bool {
        self.notes.cause.as_ref().is_some_and(|(own, _)| own == signature)
    }

    pub fn is_unexplained(&self) -> bool {
        self.notes.cause.is_none() && self.record.unexpected && Signature::can_name(&self.evidence().record.outcome)
    }

    /// Whether experiments could still find a bug of the driver in it.
    pub fn is_open(&self) -> bool {
        self.is_unexplained() && !self.is_set_aside
    }

    /// No experiment will use it, so it keeps only its result.
    pub fn set_aside(&mut self) {
        (self.is_set_aside, self.witness, self.notes.witness) = (true, None, None);
        if let Some(own) = Fingerprint::of(&self.record.outcome) {
            self.fingerprint = own;
        }
    }

    /// It has passed at a second attempt.
    pub fn mark_as_flake(&mut self) {
        if self.record.outcome.status != Status::Flake {
            (self.record.status, self.record.outcome.status) = (Status::Flake, Status::Flake);
            (self.record.runs, self.record.failures) = (Some(2), Some(1));
        }
    }

    pub fn adopt(&mut self, finding: Finding) {
        match finding {
            Finding::Explained { signature, others, .. } => {
                (self.notes.cause, self.notes.others) = (Some((signature, Confidence::Likely)), others);
            }
            Finding::Remains { witness, cause, others } => {
                self.notes.cause = cause.map(|it| (it, Confidence::Likely)).or(self.notes.cause.take());
                self.notes.others.extend(others);
                self.set_witness(witness.0, witness.1);
            }
            Finding::Nothing => {}
        }
    }

    fn set_witness(&mut self, variant: Variant, mut record: Record) {
        let Some(fingerprint) = Fingerprint::of(&record.outcome) else { return };
        record.rerun = self.record.rerun.replace(&self.variant.id, &variant.id);
        record.outcome.source.clear();
        (self.witness, self.notes.witness, self.fingerprint) = (Some(variant), Some(record), fingerprint);
    }
}

/// Experiments on a hang wait only as long as the run did.
fn variant_of(Record { id, outcome, .. }: &Record) -> Result<Variant> {
    let waited = Some((outcome.driver_ms / 1000.0).round()).filter(|&seconds| outcome.is_hang() && seconds > 0.0);
    Ok(Variant::generated(&id.parse()?, waited))
}
