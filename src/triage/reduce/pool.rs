//! Tests candidates in parallel, each on a thread with workers of its own.

use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, PoisonError};
use std::thread;

use anyhow::{Context, Result};

use super::candidate::Candidate;
use super::interestingness::{Answer, InterestingnessTest, Terms};
use crate::case::{Standalone, Variant};
use crate::run::SharedTarget;

pub struct Pool {
    pub width: usize,
    tasks: Sender<(usize, Candidate, Terms)>,
    answers: Receiver<(usize, Result<Answer>)>,
}

impl Pool {
    /// Each thread keeps its candidate in a folder below `scratch`.
    pub fn with<T>(
        shared: &SharedTarget,
        width: usize,
        scratch: &Path,
        body: impl FnOnce(Self) -> Result<T>,
    ) -> Result<T> {
        let ((tasks, queue), (sender, answers)) = (mpsc::channel(), mpsc::channel());
        let queue = Mutex::new(queue);
        let take = || queue.lock().unwrap_or_else(PoisonError::into_inner).recv();
        thread::scope(|scope| {
            let pool = Self { width, tasks, answers };
            for number in 0..width {
                let (sender, folder) = (sender.clone(), scratch.join(number.to_string()));
                let serve = move || {
                    let draft = Variant::draft(folder.join(Standalone::CASE_FILE));
                    let mut interestingness = InterestingnessTest::new(shared, &folder, &draft);
                    while let Ok((index, candidate, terms)) = take() {
                        let _ = sender.send((index, interestingness.test(candidate, &terms)));
                    }
                };
                thread::Builder::new().spawn_scoped(scope, serve).context("cannot start a thread")?;
            }
            drop(sender);
            body(pool)
        })
    }

    pub fn start(&self, index: usize, candidate: Candidate, terms: Terms) {
        // If every thread is gone, `answer` says so.
        let _ = self.tasks.send((index, candidate, terms));
    }

    /// Of any candidate that was started.
    pub fn answer(&self) -> Result<(usize, Answer)> {
        let (index, answer) = self.answers.recv().context("no thread is left to test candidates")?;
        Ok((index, answer?))
    }
}
