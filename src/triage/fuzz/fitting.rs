//! Fits triggers to bugs, by statistics and then by experiment.

use std::collections::BTreeSet;

use anyhow::Result;

use super::ablation::{Ablation, Finding, Suspect};
use super::ledger::{Cause, Ledger};
use super::trigger::{Evidence, prior};
use crate::generate::{Program, Recipe};
use crate::results::{Fingerprint, Signature};
use crate::run::{Schedule, SharedTarget};
use crate::spirv::sites::{SitePattern, Sites, Trigger};
use crate::triage::bugs::{self, Experiments, Sample};

/// How many of the best triggers are tried on a program.
const TRIED_TRIGGERS: usize = 6;
/// Of the failures that a trigger is fitted to.
const MAX_FAILURES: usize = 300;
/// One trigger may replace two if it fits this many nats worse, and this many more for each failure.
const FOR_ONE_BUG_LESS: f64 = 5.0;
const FOR_A_FAILURE: f64 = 0.4;
/// A reduced case has one of these only if its bug needs it. An atomic or a loop may be there just to show a value.
const SEPARATE_FAMILIES: [&str; 4] = ["discard", "barrier", "derivative", "subgroup"];
/// So many of each bug's programs must pass without it.
const TRIED_MEMBERS: usize = 4;
/// A crash gets another trigger if over a quarter of so many of its latest programs lack their own.
const LATEST_MEMBERS: usize = 12;

/// Failures are named by their position in the ledger.
pub struct Fitting<'a> {
    pub shared: &'a SharedTarget,
    pub schedule: &'a Schedule,
    pub ledger: &'a Ledger,
    pub experiments: &'a Experiments,
}

impl Fitting<'_> {
    /// The best for this failure of `pool` that its program passes without. If there is none, it may have a second bug.
    pub fn choose(&self, at: usize, pool: Vec<usize>, left: Option<&Sites>) -> Result<Option<SitePattern>> {
        let failure = &self.ledger.failures[at];
        let own = failure.sites()?;
        let mut ranked = self.evidence(pool)?.rank(&[&own].into_iter().chain(left).collect::<Vec<_>>());
        // Triggers that leave out the same statements would be the same experiment.
        let (recipe, mut seen): (Recipe, _) = (failure.evidence().record.id.parse()?, BTreeSet::new());
        ranked.retain(|it| {
            seen.len() < TRIED_TRIGGERS && seen.insert(Program::new(&recipe.also_without([it.clone()])).statements())
        });
        for trigger in &ranked {
            if self.cures(trigger, &[at])? {
                return Ok(Some(trigger.clone()));
            }
        }
        Ok(ranked.into_iter().next().filter(|_| left.is_some()))
    }

    /// A crash is known by its stack, so a program that has it without its trigger shows that the trigger is wrong.
    pub fn better_triggers(&self) -> Result<Vec<(Signature, SitePattern)>> {
        let (failures, mut better) = (&self.ledger.failures, Vec::new());
        for (signature, Cause { trigger, .. }) in &self.ledger.causes {
            let members = Vec::from_iter(self.ledger.members(signature));
            let is_crash = members.first().is_some_and(|&at| failures[at].fingerprint().is_specific());
            let Some(trigger) = trigger.as_ref().filter(|_| is_crash) else { continue };
            let latest = members.iter().rev().take(LATEST_MEMBERS).map(|&at| failures[at].sites());
            let latest = latest.collect::<Result<Vec<_>>>()?;
            if 4 * latest.iter().filter(|sites| !trigger.is_in(sites)).count() > LATEST_MEMBERS {
                let best = self.evidence(members)?.rank(&Vec::from_iter(&latest)).into_iter().next();
                better.extend(best.map(|best| (signature.clone(), best)));
            }
        }
        Ok(better)
    }

    /// The first trigger that is found for a bug is often too narrow. This returns another bug, with a trigger that
    /// fits both about as well as their own two do, and that their programs pass without.
    pub fn same_bug(&self, own: &Signature, fingerprint: &Fingerprint) -> Result<Option<(Signature, SitePattern)>> {
        let Some((own_trigger, own_left)) = self.reduced_form(own)?.filter(|_| !fingerprint.is_specific()) else {
            return Ok(None);
        };
        let failures = &self.ledger.failures;
        let open =
            (0..failures.len()).filter(|&at| failures[at].is_open() && failures[at].fingerprint() == fingerprint);
        for Suspect { signature: other, .. } in
            self.ledger.suspects().into_iter().filter(|it| it.signature.fits(fingerprint) && it.signature != *own)
        {
            let Some((trigger, left)) = self.reduced_form(&other)? else { continue };
            let needs = |left: &Sites| SEPARATE_FAMILIES.map(|family| left.iter().any(|site| site.is(family)));
            if needs(&left) != needs(&own_left) {
                continue;
            }
            let members = || self.ledger.members(own).chain(self.ledger.members(&other));
            let tried =
                Vec::from_iter([own, &other].into_iter().flat_map(|it| self.ledger.members(it).take(TRIED_MEMBERS)));
            let programs = tried.iter().map(|&at| failures[at].sites()).collect::<Result<Vec<_>>>()?;
            let evidence = self.evidence(members().chain(open.clone()))?;
            let Some(wider) =
                evidence.rank(&Vec::from_iter([&own_left, &left].into_iter().chain(&programs))).into_iter().next()
            else {
                continue;
            };
            let tolerance = FOR_ONE_BUG_LESS + FOR_A_FAILURE * members().count() as f64 + prior(&wider).min(0.0);
            if evidence.score(&[&wider]) + tolerance >= evidence.score(&[&own_trigger, &trigger])
                && self.cures(&wider, &tried)?
            {
                return Ok(Some((other, wider)));
            }
        }
        Ok(None)
    }

    /// The sites of its reduced case.
    pub fn left_of(&self, sample: Sample) -> Result<Option<Sites>> {
        let launcher = self.shared.target.launcher.with_own_stop();
        Ok(self.experiments.reduced(sample).map(|reduced| bugs::sites_of(reduced, &launcher)).transpose()?.flatten())
    }

    /// A bug's trigger, and the sites of its reduced case, if it has both.
    fn reduced_form(&self, signature: &Signature) -> Result<Option<(SitePattern, Sites)>> {
        let Cause { trigger, exemplar } = &self.ledger.causes[signature];
        let failure = self.ledger.failures.iter().find(|failure| Some(&failure.record.id) == exemplar.as_ref());
        Ok(trigger.clone().zip(failure.map(|failure| self.left_of(failure.evidence())).transpose()?.flatten()))
    }

    fn evidence(&self, failures: impl IntoIterator<Item = usize>) -> Result<Evidence> {
        let failures = failures.into_iter().take(MAX_FAILURES).map(|at| self.ledger.failures[at].sites());
        let passes = self.ledger.passes.iter().map(|recipe| Program::new(recipe).sites().clone()).collect();
        Ok(Evidence { failures: failures.collect::<Result<_>>()?, passes })
    }

    /// Whether each of these failures has the trigger, and passes without it.
    fn cures(&self, trigger: &SitePattern, failures: &[usize]) -> Result<bool> {
        let ablation = |&at: &usize| {
            let (failure, trigger) = (&self.ledger.failures[at], trigger.clone());
            let suspect = Suspect { signature: signature(failure.fingerprint(), &trigger), trigger };
            Ablation::new(failure.evidence(), vec![suspect])
        };
        let ablations = Vec::from_iter(failures.iter().map(ablation));
        let findings = Ablation::run_all(&ablations, self.shared, self.schedule, None)?;
        Ok(findings.iter().all(|finding| matches!(finding, Finding::Explained { .. })))
    }
}

/// It holds only for generated programs. One site is too little to excuse a failure that no experiment has checked.
pub fn signature(fingerprint: &Fingerprint, trigger: &SitePattern) -> Signature {
    Signature::new(fingerprint, Trigger(vec![trigger.clone()]), &[Recipe::CASE.into()].into())
}
