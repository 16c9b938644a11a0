//! A script as it was written, with the files that it reads brought beside it.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::Case;

impl Case {
    /// Its text, and each of those files under a plain name.
    pub fn with_files(&self) -> (String, Vec<(String, Vec<u8>)>) {
        static FILE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(
                r#"(?m)^([ \t]*(?:SHADER|BUFFER|IMAGE)\b.*\sFILE\s+(?:(?:TEXT|BINARY|PNG)\s+)?)(?:"([^"\n]*)"|(\S+))"#,
            )
            .expect("the pattern is valid")
        });
        let mut files = Vec::new();
        let text = FILE.replace_all(&self.file.text, |found: &Captures| {
            let name = found.get(2).or(found.get(3)).map_or("", |name| name.as_str());
            let Some(bytes) = self.location.find(name).and_then(|file| file.read().ok()) else {
                return found[0].to_owned();
            };
            let extension = Path::new(name).extension().and_then(|it| it.to_str());
            let extension = extension.filter(|it| it.chars().all(|letter| letter.is_ascii_alphanumeric()));
            let plain = format!("input{}.{}", files.len(), extension.unwrap_or("data"));
            files.push((plain.clone(), bytes.into_owned()));
            format!("{}{plain}", &found[1])
        });
        (text.into_owned(), files)
    }
}
