//! Loads a library into a child process ahead of those that it links to.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{self, Path};
use std::{env, fs, io};

/// Adds to the variables of a child, and keeps what they or this process's already name. The library is a path, or
/// a file name for the dynamic loader to find.
pub fn preload(environment: &mut BTreeMap<String, OsString>, library: &Path) -> io::Result<()> {
    let mut extend = |name: &str, before: Option<OsString>, after: Option<OsString>| {
        let present = environment.remove(name).or_else(|| env::var_os(name)).filter(|list| !list.is_empty());
        let list: Vec<_> = before.into_iter().chain(present).chain(after).collect();
        environment.insert(name.into(), list.join(":".as_ref()));
    };
    // A space would end a path in LD_PRELOAD, but not in LD_LIBRARY_PATH.
    if let Some(folder) = folder_of(library) {
        extend("LD_LIBRARY_PATH", Some(path::absolute(folder)?.into()), None);
    }
    // A sanitizer's runtime must stay first.
    extend("LD_PRELOAD", None, library.file_name().map(OsString::from));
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
