//! What a reduction asks of workers that have no driver.

use serde::{Deserialize, Serialize};

use crate::case::{Omit, Preparer, Relaxed, Standalone, Variant};
use crate::oracle::{DeviceTraits, Proof, goes_out_of_bounds, prove};
use crate::reference::FindingKind;
use crate::results::Outcome;
use crate::worker::attempt::Evaluation;
use crate::worker::{Answer, Query};

/// For the variant as a case of its own.
#[derive(Serialize, Deserialize)]
pub struct StandaloneQuery;

impl Query for StandaloneQuery {
    const NAME: &str = "standalone";
    type Reply = Standalone;

    fn answer(self, preparer: &mut Preparer, variant: &Variant) -> Answer<Standalone> {
        Evaluation::new(preparer, variant).choose_inputs();
        Ok(preparer.standalone(variant)?)
    }
}

/// For the GLSL or binary shader of this name, beside the variant's case, as assembly.
#[derive(Serialize, Deserialize)]
pub struct AssemblyQuery(pub String);

impl Query for AssemblyQuery {
    const NAME: &str = "assembly";
    type Reply = String;

    fn answer(self, _: &mut Preparer, variant: &Variant) -> Answer<String> {
        Ok(Preparer::assembly(variant, &self.0)?)
    }
}

/// The outcome that refuses a proof has a place if the case is wrong.
#[derive(Serialize, Deserialize)]
pub struct ProofQuery {
    pub max_work: u64,
    pub device: DeviceTraits,
    pub compile_only: bool,
}

impl Query for ProofQuery {
    const NAME: &str = "proof";
    type Reply = Proof;

    fn answer(self, preparer: &mut Preparer, variant: &Variant) -> Answer<Proof> {
        let job = preparer.prepare_omitting(variant, Omit::Checks.when(self.compile_only))?.job;
        if self.compile_only {
            return Ok(Proof::for_compiling(&job.plan));
        }
        // WGSL's clamps make such an index harmless, but a reader of the shader would suspect it.
        let unclamped = preparer.relaxed(variant, Relaxed::LoopsAndIndices).map(|prepared| prepared.job.plan);
        let unclamped = unclamped.filter(|plan| plan.pipelines != job.plan.pipelines);
        let mut proof = prove(job, self.max_work, self.device).map_err(Outcome::skip)?;
        if unclamped.is_some_and(|plan| goes_out_of_bounds(&plan, self.max_work)) {
            proof.blemishes.push(FindingKind::OutOfBounds);
        }
        Ok(proof)
    }
}
