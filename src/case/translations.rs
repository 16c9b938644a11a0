//! Pairs a WGSL file with other compilers' translations of it, which are in the same folder.

use super::Problem;
use super::files::Location;
use crate::shader::Language;
use crate::shader::entries::{self, EntryPoint};

pub(super) const SOURCE: &str = ".wgsl";
/// What follows the stem of `X.wgsl` in the names of its translations.
pub(super) const TRANSLATIONS: [&str; 3] = [".wgsl.expected.spvasm", ".spvasm", ".spv"];

/// `name` without the first of `endings` that it has, in any letter case.
pub(super) fn stem<'n>(name: &'n str, endings: &[&str]) -> Option<&'n str> {
    endings.iter().find_map(|ending| {
        let (stem, rest) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
        rest.eq_ignore_ascii_case(ending).then_some(stem)
    })
}

/// For each of `endings`, what `find` gives for `stem` with that ending, in lower or upper case.
pub(super) fn with_endings<T>(stem: &str, endings: &[&str], find: impl Fn(String) -> Option<T>) -> Vec<T> {
    let spell =
        |ending: &&str| find(format!("{stem}{ending}")).or_else(|| find(format!("{stem}{}", ending.to_uppercase())));
    endings.iter().filter_map(spell).collect()
}

/// The other files of the shader `name`'s family that `exists` knows: its source, and that one's translations.
pub(super) fn siblings(name: &str, exists: impl Fn(&str) -> bool) -> Vec<String> {
    let endings = [TRANSLATIONS[0], SOURCE, TRANSLATIONS[1], TRANSLATIONS[2]];
    let stem = stem(name, &endings).unwrap_or(name);
    with_endings(stem, &endings, |sibling| (!sibling.eq_ignore_ascii_case(name) && exists(&sibling)).then_some(sibling))
}

pub(super) fn entry_points(file: &Location) -> Result<Vec<EntryPoint>, Problem> {
    Ok(match Language::of_file(&file.name()) {
        Some(Language::Wgsl) => entries::of_wgsl(&file.read_text()?.text),
        Some(Language::Assembly) => entries::of_assembly(&file.read_text()?.text),
        _ => entries::of_binary(&file.read()?),
    })
}
