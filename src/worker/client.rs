//! The supervisor's end of the protocol.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::marker::PhantomData;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::SUBCOMMAND;
use super::protocol::{self, Data, Message, Role};
use crate::os::{Child, WorkerError};
use crate::report::stack_text;

/// For loading a driver and opening a device.
const START_TIMEOUT: Duration = Duration::from_secs(60);

/// How workers are started.
#[derive(Clone)]
pub struct Launcher {
    pub program: PathBuf,
    /// Set on top of the supervisor's own.
    pub environment: BTreeMap<String, OsString>,
    /// Once set, every wait on a worker ends.
    pub stop: Arc<AtomicBool>,
}

impl Launcher {
    /// For copies of this program. With the manifest of a `driver`, they see no other.
    pub fn new(mut environment: BTreeMap<String, OsString>, driver: Option<&Path>) -> Result<Self> {
        if let Some(driver) = driver {
            ensure!(driver.is_file(), "no such driver manifest: {}", driver.display());
            // Loaders before 1.3.207 know only the second name.
            for name in ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"] {
                environment.insert(name.into(), path::absolute(driver)?.into());
            }
        }
        let program = std::env::current_exe().context("cannot find this program, to start it as a worker")?;
        Ok(Self { program, environment, stop: Arc::default() })
    }

    pub fn stop(&self) {
        self.stop.store(true, Ordering::Relaxed);
    }

    /// For workers that go on after this one's are stopped.
    pub fn with_own_stop(&self) -> Self {
        Self { stop: Arc::default(), ..self.clone() }
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Waits until the worker is ready. The worker is killed when the calling *thread* ends.
    pub fn start<R: Role>(&self, role: &R) -> Result<(Worker<R>, R::Ready)> {
        let mut command = Command::new(&self.program);
        command.args([SUBCOMMAND, &std::process::id().to_string()]).envs(&self.environment);
        let child = Child::spawn(command, self.stop.clone());
        let mut child = child.with_context(|| format!("cannot start {} as a worker", self.program.display()))?;
        child.send(|socket| protocol::send(socket, &R::NAME).and_then(|()| protocol::send(socket, role)));
        let deadline = Instant::now() + START_TIMEOUT;
        let ready = await_reply(&mut child, deadline, |()| Ok(deadline));
        // A driver's greeting is no evidence about the first variant.
        let output = child.take_output();
        let problem = match ready {
            Ok(Ok(ready)) => return Ok((Worker { child, role: PhantomData }, ready)),
            Ok(Err(error)) if error.stack().is_empty() => anyhow!("{error} while {}", R::STARTING),
            Ok(Err(error)) => anyhow!("{error} while {}\n{}", R::STARTING, stack_text(error.stack())),
            Err(problem) => problem,
        };
        Err(if output.is_empty() { problem } else { anyhow!("{problem}\nthe worker printed:\n{output}") })
    }
}

pub struct Worker<R> {
    pub child: Child,
    role: PhantomData<R>,
}

impl<R: Role> Worker<R> {
    /// `on_event` gives the new deadline. The outer error is vkassay's own, and no fault of the variant.
    pub fn ask(
        &mut self,
        request: &R::Request,
        deadline: Instant,
        on_event: impl FnMut(R::Event) -> Result<Instant>,
    ) -> Result<Result<R::Reply, WorkerError>> {
        self.child.send(|socket| protocol::send(socket, request));
        await_reply(&mut self.child, deadline, on_event)
    }
}

fn await_reply<Event: Data, Reply: Data>(
    child: &mut Child,
    mut deadline: Instant,
    mut on_event: impl FnMut(Event) -> Result<Instant>,
) -> Result<Result<Reply, WorkerError>> {
    loop {
        let message = child.receive(deadline).and_then(|line| {
            serde_json::from_slice(&line).map_err(|error| child.give_up(&format!("unreadable reply: {error}")))
        });
        match message {
            Ok(Message::Event(event)) => deadline = on_event(event)?,
            Ok(Message::Reply(reply)) => return Ok(Ok(reply)),
            Ok(Message::Failed(reason)) => bail!(reason),
            Err(error) => return Ok(Err(error)),
        }
    }
}
