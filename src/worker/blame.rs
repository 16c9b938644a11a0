//! The query that asks the reference whose fault a failure is.

use serde::{Deserialize, Serialize};

use super::attempt::Evaluation;
use super::{Answer, Query};
use crate::case::{Preparer, Variant};
use crate::oracle::{self, Blame, DeviceTraits, Opinion, Symptom};

#[derive(Serialize, Deserialize)]
pub struct BlameQuery {
    pub symptom: Symptom,
    pub seed: u64,
    pub device: DeviceTraits,
}

impl Query for BlameQuery {
    const NAME: &str = "blame";
    type Reply = Opinion;

    fn answer(self, preparer: &mut Preparer, variant: &Variant) -> Answer<Opinion> {
        let mut evaluation = Evaluation::new(preparer, variant);
        Ok(match evaluation.prepare() {
            Ok((prepared, _)) => oracle::blame(&prepared.job, &self.symptom, self.seed, self.device, &mut evaluation),
            Err(_) => Opinion::new(Blame::Unknown, "the case could not be prepared again"),
        })
    }
}
