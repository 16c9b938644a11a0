//! Lists the files below a selected folder, without following a link out of it.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::SelectError;
use super::files::Folders;

pub(super) struct Walk<'a> {
    pub include_dirs: &'a [String],
    pub is_wanted: &'a dyn Fn(&Path) -> bool,
    /// Of a folder.
    pub is_left_out: &'a dyn Fn(&Path) -> bool,
}

impl Walk<'_> {
    /// A wanted name that is a link to nothing or to the outside is listed too, and is then an error of its own.
    pub fn files_below(&self, folder: &Path) -> Result<Vec<PathBuf>, SelectError> {
        let folders = Folders::new(folder, folder, self.include_dirs);
        let mut files = Vec::new();
        let mut entries = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Ok(entry) => entry,
                // What a link back to a folder above holds is listed anyway.
                Err(error) if error.loop_ancestor().is_some() => continue,
                Err(error) => match error.path().filter(|path| self.is_broken_link(path, &folders)) {
                    Some(link) => {
                        files.extend(self.takes(link).then(|| link.to_owned()));
                        continue;
                    }
                    None => return Err(error.into()),
                },
            };
            let path = entry.path();
            let is_outside = entry.path_is_symlink() && folders.admit(path).is_none();
            if (is_outside || entry.file_type().is_file()) && self.takes(path) {
                files.push(path.to_owned());
            }
            if entry.file_type().is_dir() {
                let is_left_out = is_hidden(path) || (self.is_left_out)(path);
                // Ignoring them would give a green run without those cases.
                if is_outside && !is_left_out && self.holds_any(path) {
                    return Err(SelectError::LinkedFolder(path.into()));
                }
                if is_outside || is_left_out {
                    entries.skip_current_dir();
                }
            }
        }
        Ok(files)
    }

    fn takes(&self, path: &Path) -> bool {
        !is_hidden(path) && (self.is_wanted)(path)
    }

    /// As opposed to a link to a folder that should be listed and cannot be.
    fn is_broken_link(&self, path: &Path, folders: &Folders) -> bool {
        path.is_symlink() && (is_hidden(path) || folders.admit(path).is_none_or(|target| !target.is_dir()))
    }

    fn holds_any(&self, folder: &Path) -> bool {
        let is_visible = |entry: &DirEntry| !is_hidden(entry.path());
        let entries = WalkDir::new(folder).min_depth(1).into_iter().filter_entry(is_visible);
        entries.flatten().any(|entry| (self.is_wanted)(entry.path()))
    }
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
