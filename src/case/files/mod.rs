//! Finds and reads case and shader files, on disk or compiled into the binary.

mod disk;
mod folders;
mod store;

use std::borrow::Cow;
use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};

use super::{Problem, limits};
use crate::plan::Place;
pub(super) use disk::Disk;
use disk::{Content, Found};
pub(super) use folders::Folders;
pub(super) use store::{Stored, open_store};

pub(super) const CASES_FOLDER: &str = "cts-cases";
const SHADERS_FOLDER: &str = "shaders";
static CASES: Dir = include_dir!("$CARGO_MANIFEST_DIR/cts-cases");
static SHADERS: Dir = include_dir!("$CARGO_MANIFEST_DIR/shaders");

/// `Dir::get_file` walks every entry, and each variant looks its shader up.
static BUILT_IN: LazyLock<HashMap<PathBuf, &[u8]>> = LazyLock::new(|| {
    let (mut folders, mut files) = (vec![(CASES_FOLDER, &CASES), (SHADERS_FOLDER, &SHADERS)], HashMap::new());
    while let Some((root, folder)) = folders.pop() {
        folders.extend(folder.dirs().map(|inner| (root, inner)));
        files.extend(folder.files().map(|file| (Path::new(root).join(file.path()), file.contents())));
    }
    files
});

/// Why a name leads to no file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Miss {
    Absent,
    /// Whether or not there is such a file.
    Outside,
}

impl Miss {
    pub fn describe(self, name: &str) -> String {
        match self {
            Self::Absent => format!("no file `{name}` beside this one, under `shaders` or in an `--include-dir`"),
            Self::Outside => format!(
                "`{name}` leads outside the folders that a case may read; if you trust the case, name that folder \
                 with `--include-dir`"
            ),
        }
    }
}

/// A case's file, or one that it names. Every file of a case is read through this.
#[derive(Clone)]
pub(super) struct Location {
    /// A built-in one starts with `cts-cases` or `shaders`.
    path: PathBuf,
    /// `None` if it is built in.
    on_disk: Option<(Arc<Disk>, Content)>,
}

impl std::fmt::Debug for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.path.fmt(f)
    }
}

/// Every file of the built-in `cts-cases`, in order.
pub(super) fn built_in_cases() -> Vec<PathBuf> {
    built_in_below(CASES_FOLDER)
}

fn built_in_below(folder: &str) -> Vec<PathBuf> {
    let mut paths: Vec<_> = BUILT_IN.keys().filter(|path| path.starts_with(folder)).cloned().collect();
    paths.sort();
    paths
}

impl Location {
    pub fn built_in(path: PathBuf) -> Self {
        Self { path, on_disk: None }
    }

    pub fn built_in_shaders() -> Vec<Self> {
        built_in_below(SHADERS_FOLDER).into_iter().map(Self::built_in).collect()
    }

    /// The case's own file.
    pub fn of_case(disk: Arc<Disk>) -> Self {
        let content = match disk.look_up(disk.case(), None) {
            Ok(found) => found.content,
            Err(Miss::Absent) => Content::Unreadable("it no longer exists, or is a broken link".into()),
            Err(miss) => Content::Unreadable(miss.describe(&disk.case().to_string_lossy())),
        };
        Self { path: disk.case().into(), on_disk: Some((disk, content)) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn name(&self) -> String {
        self.path.display().to_string()
    }

    /// The file that this one means by `name`: beside it, else in a `shaders` folder beside or above the
    /// case, else in an `--include-dir`, else among the built-in shaders.
    pub fn locate(&self, name: &str) -> Result<Self, Miss> {
        match self.look_up(name, Some(name)) {
            Err(Miss::Absent) => Self::existing_built_in(&Path::new(SHADERS_FOLDER).join(name)),
            other => other,
        }
    }

    /// The same, for a caller that does not say why there is none.
    pub fn find(&self, name: &str) -> Option<Self> {
        self.locate(name).ok()
    }

    pub fn beside(&self, name: &str) -> Option<Self> {
        self.look_up(name, None).ok()
    }

    fn look_up(&self, name: &str, elsewhere: Option<&str>) -> Result<Self, Miss> {
        let beside = self.path.with_file_name(name);
        let Some((disk, _)) = &self.on_disk else { return Self::existing_built_in(&beside) };
        let Found { path, content } = disk.look_up(&beside, elsewhere)?;
        Ok(Self { path: path.into(), on_disk: Some((disk.clone(), content)) })
    }

    fn existing_built_in(path: &Path) -> Result<Self, Miss> {
        Some(without_parent_steps(path))
            .filter(|path| BUILT_IN.contains_key(path))
            .map(Self::built_in)
            .ok_or(Miss::Absent)
    }

    fn bytes(&self) -> io::Result<Cow<'static, [u8]>> {
        match &self.on_disk {
            Some((_, content)) => content.read().map(Cow::from),
            None => BUILT_IN.get(&self.path).map(|&bytes| bytes.into()).ok_or_else(|| io::ErrorKind::NotFound.into()),
        }
    }

    pub fn read(&self) -> Result<Cow<'static, [u8]>, Problem> {
        self.bytes()
            .map_err(|error| Problem::new(Place::start_of(&self.name()), format!("cannot read the file: {error}")))
    }

    pub fn read_text(&self) -> Result<Text, Problem> {
        let bytes = self.read()?;
        let text = str::from_utf8(&bytes).map_err(|error| {
            let place =
                Place::new(&self.name(), &String::from_utf8_lossy(&bytes), error.valid_up_to()..error.valid_up_to());
            Problem::new(place, "this is not UTF-8; save the file as UTF-8")
        })?;
        Ok(Text::new(self.name(), text.trim_start_matches('\u{feff}').replace("\r\n", "\n")))
    }
}

fn without_parent_steps(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
}

/// A file's text, with Unix line ends and no byte-order mark.
#[derive(Debug)]
pub(super) struct Text {
    pub name: String,
    pub text: String,
    newlines: OnceLock<Vec<usize>>,
}

impl Text {
    pub fn new(name: String, text: String) -> Self {
        Self { name, text, newlines: OnceLock::new() }
    }

    pub fn place(&self, span: Range<usize>) -> Place {
        let newlines = self.newlines.get_or_init(|| self.text.match_indices('\n').map(|(at, _)| at).collect());
        let line = 1 + newlines.partition_point(|&newline| newline < span.start);
        Place::on_line(&self.name, &self.text, span, line)
    }
}
