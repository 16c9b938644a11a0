//! A regex given in a flag or in `runner.toml`.

use regex::Regex;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(pub Regex);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // What an unset variable in a CI script expands to.
        if text.is_empty() {
            return Err("an empty regex would match anything".into());
        }
        Regex::new(&text).map(Self).map_err(|error| error.to_string())
    }
}
