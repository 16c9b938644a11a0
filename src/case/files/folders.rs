//! The folders that a case may read. A case may be a stranger's, and what it reads ends up in reports.

use std::path::{Component, Path, PathBuf};

use super::SHADERS_FOLDER;

/// As in Linux.
const MAX_LINKS: usize = 40;

pub(in crate::case) struct Folders {
    allowed: Vec<PathBuf>,
    /// Where a name is looked for when it is not beside the file that uses it.
    pub(super) searched: Vec<PathBuf>,
}

impl Folders {
    /// Those of the file or folder `path`, which was selected in `selected`.
    pub fn new(path: &Path, selected: &Path, include_dirs: &[String]) -> Self {
        let included: Vec<_> = include_dirs.iter().filter_map(|folder| resolve(Path::new(folder))).collect();
        let allowed = resolve(selected).into_iter().chain(included.iter().cloned()).collect();
        let mut folders = Self { allowed, searched: Vec::new() };
        // These stay unresolved: a link that is called `shaders` allows nothing.
        let resolved = folders.admit(path).or_else(|| resolve(selected)).unwrap_or_default();
        let shaders = resolved.ancestors().map(|folder| folder.join(SHADERS_FOLDER));
        folders.searched.extend(shaders.filter(|folder| folder.symlink_metadata().is_ok()));
        folders.allowed.extend(folders.searched.iter().cloned());
        folders.searched.extend(included);
        folders
    }

    /// Where `path` leads, if that is inside. The answer does not depend on whether anything is there.
    pub fn admit(&self, path: &Path) -> Option<PathBuf> {
        resolve(path).filter(|path| self.allowed.iter().any(|folder| path.starts_with(folder)))
    }
}

/// As `realpath -m`. `Path::canonicalize` fails where a part is missing, which would tell what exists.
fn resolve(path: &Path) -> Option<PathBuf> {
    let mut resolved = if path.is_absolute() { PathBuf::new() } else { std::env::current_dir().ok()? };
    follow(path, &mut resolved, &mut { MAX_LINKS })?;
    Some(resolved)
}

fn follow(path: &Path, resolved: &mut PathBuf, links_left: &mut usize) -> Option<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            Component::Prefix(_) | Component::RootDir => resolved.push(component),
            Component::Normal(name) => {
                resolved.push(name);
                match resolved.read_link() {
                    Ok(target) => {
                        *links_left = links_left.checked_sub(1)?;
                        resolved.pop();
                        follow(&target, resolved, links_left)?;
                    }
                    // A path that is too long to ask about may hide a link, and a later `..` may shorten it.
                    Err(error) if error.kind() == std::io::ErrorKind::InvalidFilename => return None,
                    Err(_) => {}
                }
            }
        }
    }
    Some(())
}
