//! Sets the stress parameters of one profile in the user's `runner.toml`, and leaves the rest as it was written.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, Item, Table, Value};

use super::options::StressChoice;
use crate::os::user_file;

const BYTE_ORDER_MARK: char = '\u{feff}';

pub(super) struct ProfileEdit<'a> {
    pub file: &'a Path,
    pub profile: &'a str,
}

impl ProfileEdit<'_> {
    /// Fails now if saving would fail after the search.
    pub fn check(&self) -> Result<()> {
        user_file::check_replaceable(self.file).with_context(|| self.failure())
    }

    /// The file is read now, so an edit made during the search is kept. `comment` is one line.
    pub fn set_stress(&self, stress: StressChoice, comment: &str) -> Result<()> {
        let save = || {
            let _lock = user_file::lock_folder(self.file)?;
            let text = match fs::read_to_string(self.file) {
                Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
                text => text?,
            };
            user_file::replace(self.file, &edited(&text, self.profile, stress, comment)?)
        };
        save().with_context(|| self.failure())
    }

    fn failure(&self) -> String {
        format!("cannot save the profile in {}", self.file.display())
    }
}

fn edited(text: &str, name: &str, stress: StressChoice, comment: &str) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    // Comments at the end of the file would otherwise move below the new table.
    let mut table = Table::new();
    if !text.is_empty() && document.get("profile").is_none_or(|it| it.is_table() && it.get(name).is_none()) {
        table.decor_mut().set_prefix(format!("{}\n", document.trailing().as_str().unwrap_or_default()));
        document.set_trailing("");
    }
    let mut without_heading = Table::new();
    without_heading.set_implicit(true);
    let profiles = document.entry("profile").or_insert(Item::Table(without_heading));
    let profiles = profiles.as_table_like_mut().context("`profile` is not a table")?;
    if !profiles.contains_key(name) {
        profiles.insert(name, Item::Table(table));
    }
    let profile = profiles.get_mut(name).expect("it was there or has been added");
    let mut value = Value::from(stress.to_string());
    // An inline table has no room for a comment.
    if profile.is_table() {
        value.decor_mut().set_suffix(format!(" # {comment}"));
    }
    let profile = profile.as_table_like_mut().with_context(|| format!("`profile.{name}` is not a table"))?;
    match profile.get_mut("stress") {
        Some(old) => *old = value.into(),
        None => drop(profile.insert("stress", value.into())),
    }

    // toml_edit keeps neither CRLF nor a byte-order mark.
    let mut new = document.to_string();
    if text.contains("\r\n") {
        new = new.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    if text.starts_with(BYTE_ORDER_MARK) {
        new.insert(0, BYTE_ORDER_MARK);
    }
    Ok(new)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn saved(text: &str) -> String {
        edited(text, "mine", StressChoice(None), "why").unwrap()
    }

    #[test]
    fn a_new_profile_follows_what_the_user_wrote() {
        let own = "\u{feff}# Ours.\r\n[profile.ci]\r\njobs   = 2 # Small.\r\n# seed = 1\r\n";
        assert_eq!(saved(own), format!("{own}\r\n[profile.mine]\r\nstress = \"varied\" # why\r\n"));
        assert_eq!(saved(""), "[profile.mine]\nstress = \"varied\" # why\n");
    }

    #[test]
    fn a_profile_that_exists_keeps_its_other_keys_and_comments() {
        let with = |stress| format!("[profile.mine]\n# Tuned.\nstress = {stress}\njobs = 1\n# The end.\n");
        assert_eq!(saved(&with("'stride=2' # old")), with("\"varied\" # why"));
    }

    #[test]
    fn profiles_written_inline_or_with_dotted_keys_stay_valid() {
        for own in
            ["profile = { ci = { jobs = 2 } }", "profile.ci.jobs = 2", "[profile]\nci.jobs = 2\nmine = { seed = 1 }"]
        {
            let config: toml::Table = saved(own).parse().unwrap();
            assert_eq!(config["profile"]["mine"]["stress"].as_str(), Some("varied"), "{own}");
            assert_eq!(config["profile"]["ci"]["jobs"].as_integer(), Some(2), "{own}");
        }
    }
}
