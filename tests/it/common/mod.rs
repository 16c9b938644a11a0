//! Runs the real binary in a scratch folder, on lavapipe.

mod browser;
mod bugs;
mod engine;
mod faulty;
mod inputs;
mod processes;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub use browser::Browser;
pub use bugs::ids;
pub use engine::with_engines;
pub use faulty::{faulty_case, faulty_driver};
pub use inputs::{description, driver_named, drivers, files, lavapipe, outside, repository, variants};
pub use processes::{rerun, wait_until, workers_of};

pub const ANSWER_WGSL: &str = "@group(0) @binding(0) var<storage, read_write> answer: u32;
@compute @workgroup_size(1) fn main() { answer = 42; }";

/// A case of that shader, which expects `want` on its last line, the 8th.
pub fn answer_case(want: u32) -> String {
    format!("about = 'The answer arrives.'\nsource = '''\n{ANSWER_WGSL}\n'''\n\n[expect]\nanswer = {want}\n")
}

/// The case with so many variants, `n=0` and up.
pub fn with_variants(case: &str, count: usize) -> String {
    format!("{case}[matrix]\nn = {:?}\n", Vec::from_iter(0..count))
}

/// An empty working folder.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Self {
        Self::new().and(name, contents)
    }

    pub fn and(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        self.write(name, contents);
        self
    }

    pub fn with_all(files: &[(&str, impl AsRef<[u8]>)]) -> Self {
        files.iter().fold(Self::new(), |scratch, (name, contents)| scratch.and(name, contents))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// `program`, started here, seeing the system's lavapipe alone.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env("VK_DRIVER_FILES", lavapipe()).env("VK_ICD_FILENAMES", lavapipe());
        command.env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_vkassay"));
        command.args(arguments);
        command
    }

    pub fn vkassay(&self, arguments: &[&str]) -> Finished {
        self.command(arguments).finish()
    }

    /// `vkassay run ARGUMENTS --out out`.
    pub fn run(&self, arguments: &[&str]) -> Finished {
        self.vkassay(&[&["run"], arguments, &["--out", "out"]].concat())
    }

    pub fn records(&self) -> Vec<Value> {
        self.records_in("out")
    }

    /// The lines of `results.jsonl`, in order.
    pub fn records_in(&self, folder: &str) -> Vec<Value> {
        self.read(&format!("{folder}/results.jsonl")).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn record(&self, id: &str) -> Value {
        self.records().into_iter().find(|record| record["id"] == id).unwrap_or_else(|| panic!("no record of {id}"))
    }

    /// `ID STATUS` for each record, in order.
    pub fn statuses(&self) -> Vec<String> {
        self.records().iter().map(|record| format!("{} {}", text(&record["id"]), text(&record["status"]))).collect()
    }

    pub fn sorted_statuses(&self) -> Vec<String> {
        let mut statuses = self.statuses();
        statuses.sort();
        statuses
    }

    #[track_caller]
    pub fn assert_all_pass(&self) {
        assert!(self.records().iter().all(|record| record["status"] == "pass"), "{:#?}", self.statuses());
    }

    /// The body that Chromium makes of a page.
    pub fn rendered(&self, page: &str) -> String {
        let mut chromium = self.program("chromium");
        chromium.args(words("--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom"));
        chromium.args(["--disable-background-networking", "--disable-component-update", "--user-data-dir=profile"]);
        // As root, it does not start otherwise.
        chromium.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let output = chromium.arg(format!("file://{}", self.path(page).display())).output();
        let page = Finished::from(output.expect("this test needs chromium: run scripts/test")).exits(0).stdout;
        let body = page.split_once("<body>").unwrap().1;
        assert!(body.starts_with("<h1"), "the script did not run: {body}");
        body.to_owned()
    }

    pub fn manifest(&self) -> Value {
        self.manifest_in("out")
    }

    pub fn manifest_in(&self, folder: &str) -> Value {
        serde_json::from_str(&self.read(&format!("{folder}/run.json"))).unwrap()
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string"))
}

pub fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

pub trait Finish {
    /// Runs the command to its end.
    fn finish(&mut self) -> Finished;
}

impl Finish for Command {
    fn finish(&mut self) -> Finished {
        self.output().unwrap_or_else(|error| panic!("{}: {error}", self.get_program().display())).into()
    }
}

pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Finished {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }
}

impl Finished {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// On stdout or stderr.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let said = self.stdout.contains(words) || self.stderr.contains(words);
        assert!(said, "no `{words}` in:\n{}{}", self.stdout, self.stderr);
        self
    }
}
