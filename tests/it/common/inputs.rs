//! Finds what a test reads: drivers, the repository's files and outside files. What is missing fails the test.

use std::path::{Path, PathBuf};

use vkassay::case::{Selection, Variant, select};

use super::Scratch;

/// The system's lavapipe.
pub fn lavapipe() -> PathBuf {
    let names = [format!("lvp_icd.{}.json", std::env::consts::ARCH), "lvp_icd.json".into()];
    let mut manifests = names.iter().map(|name| Path::new("/usr/share/vulkan/icd.d").join(name));
    manifests.find(|path| path.is_file()).expect("the tests need lavapipe: run scripts/setup")
}

/// The system's lavapipe, then each manifest in `VKASSAY_TEST_DRIVERS`, a list like `PATH`.
pub fn drivers() -> Vec<PathBuf> {
    let more = std::env::var_os("VKASSAY_TEST_DRIVERS").unwrap_or_default();
    [lavapipe()].into_iter().chain(std::env::split_paths(&more).filter(|path| path != Path::new(""))).collect()
}

/// What `vkassay devices` says of a driver.
pub fn description(driver: &Path) -> String {
    Scratch::new().vkassay(&["devices", "--driver", driver.to_str().unwrap()]).exits(0).stdout
}

/// The test driver whose description has these words.
pub fn driver_named(words: &str) -> PathBuf {
    let found = drivers().into_iter().find(|driver| description(driver).contains(words));
    found.unwrap_or_else(|| panic!("this test needs the driver `{words}` in VKASSAY_TEST_DRIVERS: see docs/testing.md"))
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// What the variable names, which is no part of the repository. A test that calls this is `#[ignore]`d.
pub fn outside(variable: &str) -> PathBuf {
    let path = std::env::var_os(variable).unwrap_or_else(|| panic!("this test needs {variable}: see docs/testing.md"));
    std::fs::canonicalize(&path).unwrap_or_else(|error| panic!("{variable}={}: {error}", path.display()))
}

/// The files below the folder whose names end so, in order. There is at least one.
pub fn files(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let paths = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    let files: Vec<_> = paths.filter(|path| path.is_file() && path.to_str().unwrap().ends_with(ending)).collect();
    assert!(!files.is_empty(), "{} has no file *{ending}", folder.display());
    files
}

/// Of a file, a folder or a built-in id.
pub fn variants(selector: impl AsRef<Path>) -> Vec<Variant> {
    select(&Selection { select: vec![selector.as_ref().to_str().unwrap().into()], ..Selection::default() }).unwrap()
}
