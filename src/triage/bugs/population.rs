//! Which of a run's variants have which sites.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};

use super::Sample;
use crate::case::{Omit, Preparer, Variant};
use crate::spirv::sites::{self, Contexts, Family, SitePattern, Sites};
use crate::worker::{Answer, Inspector, Launcher, Query};

/// Of samples, by their index.
pub type Set = FixedBitSet;

pub const QUERY_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_CACHED_BITS: usize = 8 * (64 << 20);

#[derive(Serialize, Deserialize)]
pub struct SitesQuery;

impl Query for SitesQuery {
    const NAME: &str = "sites";
    type Reply = Sites;

    fn answer(self, preparer: &mut Preparer, variant: &Variant) -> Answer<Sites> {
        Ok(sites::of_plan(&preparer.prepare_omitting(variant, Omit::ChecksAndInputs)?.job.plan))
    }
}

pub struct Population {
    /// For each operation, the samples that have it in each set of contexts.
    owners: HashMap<String, HashMap<Contexts, Vec<u32>>>,
    /// For each sample, how many sites it has.
    pub sizes: Vec<usize>,
    matching: RefCell<HashMap<SitePattern, Rc<Set>>>,
}

impl Population {
    fn new(len: usize) -> Self {
        Self { owners: HashMap::new(), sizes: vec![0; len], matching: RefCell::default() }
    }

    fn add(&mut self, sample: usize, sites: Sites) {
        self.sizes[sample] = sites.len();
        for site in sites {
            self.owners.entry(site.operation).or_default().entry(site.contexts).or_default().push(sample as u32);
        }
    }

    /// Compiles every sample again. One that no longer compiles has no sites.
    pub(super) fn survey(samples: &[Sample], launcher: &Launcher, jobs: usize) -> Result<Self> {
        let (mut population, share) = (Self::new(samples.len()), samples.len().div_ceil(jobs).max(1));
        let (sender, answers) = mpsc::sync_channel(jobs);
        thread::scope(|scope| {
            // Neighbours share their case, which a worker keeps.
            for (part, start) in samples.chunks(share).zip((0..).step_by(share)) {
                let sender = sender.clone();
                let ask_each = move || {
                    let mut inspector = Inspector::new(launcher);
                    let ask = |it: &Sample| inspector.ask(it.variant, SitesQuery, QUERY_TIMEOUT);
                    let _ = (start..).zip(part.iter().map(ask)).try_for_each(|answer| sender.send(answer));
                };
                thread::Builder::new().spawn_scoped(scope, ask_each).context("cannot start a thread")?;
            }
            drop(sender);
            for (index, answer) in answers {
                anyhow::ensure!(!launcher.is_stopped(), "interrupted before any failure was grouped");
                population.add(index, answer?.unwrap_or_default());
            }
            Ok(population)
        })
    }

    pub fn set_of(&self, samples: impl IntoIterator<Item = usize>) -> Set {
        let mut set = Set::with_capacity(self.sizes.len());
        set.extend(samples);
        set
    }

    pub fn matching(&self, pattern: &SitePattern) -> Rc<Set> {
        let mut known = self.matching.borrow_mut();
        if let Some(set) = known.get(pattern) {
            return set.clone();
        } else if known.len() * self.sizes.len() > MAX_CACHED_BITS {
            known.clear();
        }
        let family = Family::named(&pattern.operation);
        let is_meant = |operation: &str| operation == pattern.operation || family.is_some_and(|it| it.has(operation));
        let owners = self.owners.iter().filter(|(operation, _)| is_meant(operation)).flat_map(|(_, owners)| owners);
        let samples =
            owners.filter(|(contexts, _)| contexts.has_all(pattern.contexts)).flat_map(|(_, samples)| samples);
        let set = Rc::new(self.set_of(samples.map(|&sample| sample as usize)));
        known.insert(pattern.clone(), set.clone());
        set
    }
}
