//! Answers queries about a variant in a worker that has no driver. Compilers and the reference can crash or hang too.

use std::marker::PhantomData;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::protocol::Data;
use super::{Clock, Launcher, Role, Start, Worker};
use crate::case::{Preparer, Variant};
use crate::os::WorkerError;
use crate::results::Outcome;

/// The outcome says why there is no answer.
pub type Answer<T> = Result<T, Box<Outcome>>;

pub trait Query: Data {
    const NAME: &str;
    type Reply: Data;

    /// Runs in the worker.
    fn answer(self, preparer: &mut Preparer, variant: &Variant) -> Answer<Self::Reply>;
}

/// The role of a worker that answers one kind of query.
#[derive(Serialize, Deserialize)]
pub struct Inspect<Q>(PhantomData<Q>);

impl<Q: Query> Role for Inspect<Q> {
    const NAME: &str = Q::NAME;
    const STARTING: &str = "starting";
    type Ready = ();
    type Request = (Variant, Q);
    type Event = ();
    type Reply = Answer<Q::Reply>;

    fn serve(self, start: Start<Self>) -> Result<()> {
        let preparer = &mut Preparer::default();
        start.answer_each((), |(variant, query), _| query.answer(preparer, &variant))
    }
}

/// Starts its worker at the first query, and again whenever it is lost.
pub struct Inspector<Q> {
    launcher: Launcher,
    worker: Option<Worker<Inspect<Q>>>,
}

impl<Q: Query> Inspector<Q> {
    pub fn new(launcher: &Launcher) -> Self {
        Self { launcher: launcher.clone(), worker: None }
    }

    /// A crash or a hang counts as an error in preparing the variant.
    pub fn ask(&mut self, variant: &Variant, query: Q, timeout: Duration) -> Result<Answer<Q::Reply>> {
        let clock = Clock::start(timeout);
        Ok(self.ask_until(variant, query, clock.deadline())?.unwrap_or_else(|error| {
            let output = self.worker.as_mut().map(|worker| worker.child.take_output()).unwrap_or_default();
            Err(Outcome { output, ..clock.attribute(&error, variant) }.into())
        }))
    }

    pub fn ask_until(
        &mut self,
        variant: &Variant,
        query: Q,
        deadline: Instant,
    ) -> Result<Result<Answer<Q::Reply>, WorkerError>> {
        let worker = match self.worker.take().filter(|worker| worker.child.is_alive()) {
            Some(worker) => worker,
            None => self.launcher.start(&Inspect(PhantomData))?.0,
        };
        self.worker.insert(worker).ask(&(variant.clone(), query), deadline, |()| Ok(deadline))
    }
}
