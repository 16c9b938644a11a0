//! Runs vkassay on the driver in `examples/faulty_driver`, whose `main.rs` and `fault.rs` list what it can do.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::json;
use tempfile::NamedTempFile;

use super::{Finish, Finished, Scratch, answer_case, repository};

/// The faulty driver's manifest.
pub fn faulty_driver() -> PathBuf {
    static MANIFEST: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_BIN_EXE_vkassay")).with_file_name("examples");
        let library = folder.join("libfaulty_driver.so");
        build_if_stale(&library);
        let icd = json!({ "file_format_version": "1.0.0", "ICD": { "api_version": "1.3.0", "library_path": library } });
        // Renamed into place, as another test process may be reading it.
        let (draft, manifest) = (NamedTempFile::new_in(&folder).unwrap(), folder.join("faulty_driver.json"));
        fs::write(&draft, icd.to_string()).unwrap();
        draft.persist(&manifest).unwrap();
        manifest
    });
    MANIFEST.clone()
}

/// A plain `cargo test` builds the examples, but `cargo test --test NAME` does not.
fn build_if_stale(library: &Path) {
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    let folders = ["examples/faulty_driver", "examples/mutation/faults"];
    let mut sources = folders.iter().flat_map(|folder| repository(folder).read_dir().unwrap());
    if sources.all(|source| modified(&source.unwrap().path()) <= modified(library)) {
        return;
    }
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(repository("")).args(["build", "--quiet", "--example", "faulty_driver"]);
    cargo.args((!cfg!(debug_assertions)).then_some("--release"));
    // Cargo set these for the test. Build scripts watch some of them, and would compile the C++ again.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"].iter().any(|set| name.to_string_lossy().starts_with(set)) {
            cargo.env_remove(name);
        }
    }
    assert!(cargo.status().unwrap().success(), "the faulty driver does not build");
}

/// A case that passes on a sound driver, and whose entry point is called `markers`, such as
/// `fault_segfault` or `fault_noise_fault_abort`. Corrupted, its `answer` is 43 in place of 42.
pub fn faulty_case(markers: &str) -> String {
    answer_case(42).replace("fn main", &format!("fn {markers}"))
}

impl Scratch {
    /// vkassay, seeing the faulty driver alone, which keeps its state in the folder `state`.
    pub fn faulty_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(arguments);
        command.env("VK_DRIVER_FILES", faulty_driver()).env("VK_ICD_FILENAMES", faulty_driver());
        command.env("FAULTY_DRIVER_STATE", self.path("state"));
        command
    }

    pub fn on_faulty(&self, arguments: &[&str]) -> Finished {
        self.faulty_command(arguments).finish()
    }
}
