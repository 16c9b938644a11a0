//! What the processes on one "GPU" share: files that only grow, in the folder `FAULTY_DRIVER_STATE`.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::PathBuf;

use crate::setting;

fn path(name: &str) -> Option<PathBuf> {
    Some(PathBuf::from(setting("STATE")?).join(name))
}

/// Returns the file's new length. One write, so that processes do not interleave.
fn append(name: &str, text: &str) -> Option<u64> {
    let path = path(name)?;
    fs::create_dir_all(path.parent()?).unwrap();
    let mut file = File::options().create(true).append(true).open(path).unwrap();
    file.write_all(text.as_bytes()).unwrap();
    Some(file.stream_position().unwrap())
}

pub fn log(line: &str) {
    append("faults.log", line);
}

/// Adds one to a counter, and returns its new value.
pub fn increment(counter: &str) -> u64 {
    append(counter, ".").expect("this fault needs FAULTY_DRIVER_STATE")
}

pub fn count(counter: &str) -> u64 {
    path(counter).and_then(|path| path.metadata().ok()).map_or(0, |file| file.len())
}
