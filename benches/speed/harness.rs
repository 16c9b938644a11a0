//! The conditions that every measurement shares: the binary, the driver and a folder to work in.

use std::ffi::OsStr;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use vkassay::results::{Manifest, Status};

use crate::measure::{Cost, Watch, seconds};
use crate::{Options, inputs};

/// Set here, since Amber reads no `runner.toml`.
const NO_SHADER_CACHE: [(&str, &str); 2] = [("MESA_SHADER_CACHE_DISABLE", "true"), ("__GL_SHADER_DISK_CACHE", "0")];
/// The output folder of the latest run.
pub const OUT: &str = "out";
/// A file with one small case.
pub const ONE_CASE: &str = "one.toml";

pub struct Harness {
    pub options: Options,
    pub cores: usize,
    folder: TempDir,
}

pub struct Run {
    pub cost: Cost,
    pub manifest: Manifest,
}

impl Run {
    pub fn all_passed(self) -> Result<Self> {
        let counts = &self.manifest.counts;
        ensure!(counts.keys().eq([&Status::Pass]), "not every variant passed: {counts:?}");
        Ok(self)
    }

    /// In seconds.
    pub fn driver_cpu(&self) -> f64 {
        seconds(self.manifest.timings.in_driver().cpu_us)
    }
}

impl Harness {
    pub fn new(mut options: Options) -> Result<Self> {
        let Options { vkassay, khronos, tint, driver, amber, faulty_driver, gpu_compilers, .. } = &mut options;
        for path in [khronos, tint, driver, amber, faulty_driver, gpu_compilers].into_iter().flatten().chain([vkassay])
        {
            *path = path::absolute(&path)?;
        }
        // The system's temporary folder may be in memory, where writing results costs less.
        fs::create_dir_all(env!("CARGO_TARGET_TMPDIR"))?;
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        let harness = Self { options, cores: std::thread::available_parallelism()?.get(), folder };
        harness.write(ONE_CASE, inputs::case(0))?;
        Ok(harness)
    }

    pub fn size<T>(&self, full: T, quick: T) -> T {
        if self.options.quick { quick } else { full }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        let path = self.path(name);
        fs::create_dir_all(path.parent().context("a file has a folder")?)?;
        Ok(fs::write(path, contents)?)
    }

    pub fn command_for_any_driver(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).envs(NO_SHADER_CACHE);
        command
    }

    pub fn command(&self, program: &Path) -> Command {
        let mut command = self.command_for_any_driver(program);
        if let Some(driver) = &self.options.driver {
            use_driver(&mut command, driver);
        }
        command
    }

    pub fn vkassay(&self, words: &[impl AsRef<OsStr>]) -> Command {
        let mut command = self.command(&self.options.vkassay);
        command.args(words);
        command
    }

    /// A `run` or `sweep` into [`OUT`], which must give every variant a result.
    pub fn run(&self, words: &[impl AsRef<OsStr>]) -> Result<Run> {
        self.run_watching(&mut self.vkassay(words), Watch::Memory)
    }

    pub fn run_watching(&self, command: &mut Command, watch: Watch) -> Result<Run> {
        let cost = Cost::of(command.args(["--out", OUT]), watch)?.exits(&[0, 1])?;
        let manifest: Manifest = serde_json::from_slice(&fs::read(self.path(OUT).join("run.json"))?)?;
        ensure!(manifest.complete, "the run is incomplete:\n{}", cost.output);
        Ok(Run { cost, manifest })
    }

    /// What the figures were taken on. Its run also brings the binary and the driver into the page cache.
    pub fn heading(&self) -> Result<String> {
        let load = fs::read_to_string("/proc/loadavg")?;
        let Manifest { device, driver, .. } = self.run(&["run", ONE_CASE])?.manifest;
        let cpus = fs::read_to_string("/proc/cpuinfo")?;
        let cpu = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
        let (cpu, load) = (cpu.map_or("an unnamed CPU", |(_, name)| name.trim()), load.split(' ').next());
        Ok(format!(
            "{device}, {driver}; {} cores of {cpu}; load average {} at the start; shader cache off.",
            self.cores,
            load.unwrap_or_default()
        ))
    }
}

pub fn use_driver(command: &mut Command, manifest: &Path) {
    command.env("VK_DRIVER_FILES", manifest).env("VK_ICD_FILENAMES", manifest);
}
