//! Finds and reads case and shader files, on disk or compiled into the binary.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};

use super::{Problem, limits};
use crate::plan::Place;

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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Location {
    /// Starts with `cts-cases` or `shaders`.
    BuiltIn(PathBuf),
    Disk(PathBuf),
}

impl Location {
    /// Every file of the built-in `cts-cases`, in order.
    pub fn built_in_cases() -> Vec<Self> {
        Self::built_in_below(CASES_FOLDER)
    }

    pub fn built_in_shaders() -> Vec<Self> {
        Self::built_in_below(SHADERS_FOLDER)
    }

    fn built_in_below(folder: &str) -> Vec<Self> {
        let mut paths: Vec<_> = BUILT_IN.keys().filter(|path| path.starts_with(folder)).cloned().collect();
        paths.sort();
        paths.into_iter().map(Self::BuiltIn).collect()
    }

    pub fn path(&self) -> &Path {
        let (Self::BuiltIn(path) | Self::Disk(path)) = self;
        path
    }

    pub fn name(&self) -> String {
        self.path().display().to_string()
    }

    /// The file that a case here means by `name`: beside the case, else in a `shaders` folder beside
    /// it or above it, else among the built-in shaders.
    pub fn find(&self, name: &str) -> Option<Self> {
        let beside = self.path().with_file_name(name);
        let local = match self {
            Self::BuiltIn(_) => Some(Self::BuiltIn(without_parent_steps(&beside))).filter(Self::exists),
            Self::Disk(_) if beside.is_file() => Some(Self::Disk(beside)),
            Self::Disk(case) => {
                let case = case.canonicalize().ok()?;
                let mut candidates = case.ancestors().skip(1).map(|folder| folder.join(SHADERS_FOLDER).join(name));
                candidates.find(|path| path.is_file()).map(Self::Disk)
            }
        };
        local.or_else(|| Some(Self::BuiltIn(Path::new(SHADERS_FOLDER).join(name))).filter(Self::exists))
    }

    fn exists(&self) -> bool {
        self.bytes().is_ok()
    }

    fn bytes(&self) -> io::Result<Cow<'static, [u8]>> {
        match self {
            Self::BuiltIn(path) => {
                BUILT_IN.get(path).map(|&bytes| bytes.into()).ok_or_else(|| io::ErrorKind::NotFound.into())
            }
            Self::Disk(path) => {
                let mut bytes = Vec::new();
                if File::open(path)?.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > limits::FILE_BYTES {
                    return Err(io::Error::other(format!("it is past the limit of {} MiB", limits::FILE_BYTES >> 20)));
                }
                Ok(bytes.into())
            }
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
