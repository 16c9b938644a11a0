//! Runs plans in a child process, so that a mutant that crashes or hangs costs only its own result.

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use vkassay::plan::{Plan, Readback};
use vkassay::vulkan::{self, Engine, Instance};

/// For loading the driver.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Serialize, serde::Deserialize)]
pub enum Answer {
    Ran(Readback),
    /// The device lacks what the plan needs.
    Skipped,
    /// An error, a crash or a hang.
    Broke,
}

pub struct Device {
    pub name: String,
    driver: Option<PathBuf>,
    timeout: Duration,
    worker: Worker,
}

impl Device {
    pub fn open(driver: Option<PathBuf>, timeout: Duration) -> Result<Self> {
        ensure!(!timeout.is_zero(), "--timeout must be at least 1");
        if let Some(driver) = &driver {
            ensure!(driver.is_file(), "no such driver manifest: {}", driver.display());
        }
        let (worker, name) = Worker::start(driver.as_ref(), timeout)?;
        Ok(Self { name, driver, timeout, worker })
    }

    pub fn execute(&mut self, plan: &Plan) -> Result<Answer> {
        let link = &mut self.worker.link;
        let answer = link.send(plan).and_then(|()| link.receive()).unwrap_or(Answer::Broke);
        if matches!(answer, Answer::Broke) {
            self.worker.stop();
            self.worker = Worker::start(self.driver.as_ref(), self.timeout)?.0;
        }
        Ok(answer)
    }
}

struct Worker {
    child: Child,
    link: Link,
}

impl Worker {
    fn start(driver: Option<&PathBuf>, timeout: Duration) -> Result<(Self, String)> {
        let (ours, theirs) = UnixStream::pair()?;
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("--serve").stdin(OwnedFd::from(theirs)).stdout(Stdio::null());
        // Mutants are compiled once, and would only fill the cache.
        command.env("MESA_SHADER_CACHE_DISABLE", "true");
        command.envs(driver.iter().flat_map(|driver| [("VK_DRIVER_FILES", driver), ("VK_ICD_FILENAMES", driver)]));
        let mut worker = Self { child: command.spawn()?, link: Link(BufReader::new(ours)) };
        // It holds the other end, which must close when the worker dies.
        drop(command);
        worker.link.0.get_ref().set_read_timeout(Some(PATIENCE))?;
        let name = worker.link.receive().context("the worker opened no device")?;
        worker.link.0.get_ref().set_read_timeout(Some(timeout))?;
        Ok((worker, name))
    }

    fn stop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}

struct Link(BufReader<UnixStream>);

impl Link {
    fn send(&self, message: &impl Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        Ok(self.0.get_ref().write_all(&line)?)
    }

    fn receive<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut line = String::new();
        self.0.read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }
}

/// The child's side. It runs until it is killed.
pub fn serve() -> Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    let mut link = Link(BufReader::new(io::stdin().as_fd().try_clone_to_owned()?.into()));
    let instance = Instance::new(false)?;
    let best = instance.devices()?.into_iter().min_by_key(|device| device.kind).context("there is no device")?;
    let mut engine = Engine::new(&instance, best.index)?;
    link.send(&format!("{}, {}", best.name, best.driver()))?;
    loop {
        let plan: Plan = link.receive()?;
        link.send(&match engine.execute(&plan, &mut |_| {}) {
            Ok(readback) => Answer::Ran(readback),
            Err(vulkan::Error::Lacks(_)) => Answer::Skipped,
            Err(_) => Answer::Broke,
        })?;
    }
}
