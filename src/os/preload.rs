//! Loads a library into a child process ahead of all others.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{self, Path};
use std::{env, fs, io};

/// Adds to the variables of a child, and keeps what they or this process's already name. The library is a path, or
/// a file name for the dynamic loader to find.
pub fn preload(environment: &mut BTreeMap<String, OsString>, library: &Path) -> io::Result<()> {
    let mut prepend = |name: &str, first: &Path| {
        let rest = environment.remove(name).or_else(|| env::var_os(name)).filter(|rest| !rest.is_empty());
        let list: Vec<_> = [first.into()].into_iter().chain(rest).collect();
        environment.insert(name.into(), list.join(":".as_ref()));
    };
    // A space would end a path in LD_PRELOAD, but not in LD_LIBRARY_PATH.
    if let Some(folder) = folder_of(library) {
        prepend("LD_LIBRARY_PATH", &path::absolute(folder)?);
    }
    prepend("LD_PRELOAD", library.file_name().unwrap_or_default().as_ref());
    Ok(())
}

/// Whether this process has that very library. The dynamic loader goes on without one that it cannot preload.
pub fn has_loaded(library: &Path) -> bool {
    let wanted = if folder_of(library).is_some() { library.canonicalize() } else { Ok(library.to_owned()) };
    let (Ok(wanted), Ok(maps)) = (wanted, fs::read("/proc/self/maps")) else { return false };
    let maps = String::from_utf8_lossy(&maps);
    maps.lines().any(|line| line.find('/').is_some_and(|start| Path::new(&line[start..]).ends_with(&wanted)))
}

fn folder_of(library: &Path) -> Option<&Path> {
    library.parent().filter(|folder| !folder.as_os_str().is_empty())
}
