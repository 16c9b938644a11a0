//! Takes user names, host names and the folders of absolute paths out of what leaves the machine.

use std::collections::BTreeSet;
use std::env;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use rspirv::spirv::Op;
use serde::{Deserialize, Serialize};

use crate::os::machine::private_names;
use crate::shader::Language;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// What stands before an absolute path, and then its folders. A URL of the web has none.
static FOLDERS: LazyLock<Regex> = LazyLock::new(|| {
    let name = r#"[^\s/\\"'`<>|*?:;,()\[\]{}]+"#;
    let before = r#"(^|[^\w/\\.)\]>*~…]|\s-[A-Za-z])"#;
    pattern(&format!(r"(?m){before}(?:(?:file://|~)?/(?:{name}/)+|[A-Za-z]:[\\/]+(?:{name}[\\/]+)*)"))
});
static HOME: LazyLock<Regex> = LazyLock::new(|| pattern(r"[/\\](?:home|Users)[/\\]+([\w.-]+)"));

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Secrets {
    /// Of users and hosts.
    names: BTreeSet<String>,
    /// Known ones are found even if they hold spaces.
    folders: BTreeSet<String>,
}

impl Secrets {
    pub fn of_this_machine() -> Self {
        let mut secrets = Self::default();
        for name in private_names() {
            secrets.names.extend(name.split('.').next().map(String::from));
            secrets.names.insert(name);
        }
        for folder in [env::current_dir().ok(), env::home_dir()].into_iter().flatten() {
            secrets.add_folder(&folder);
        }
        secrets
    }

    pub fn add_folder(&mut self, folder: &Path) {
        let folders =
            folder.ancestors().filter(|it| it.is_absolute() && it.parent().is_some()).filter_map(Path::to_str);
        self.folders.extend(folders.filter(|it| !it.ends_with('/') && it.contains(' ')).map(|it| format!("{it}/")));
        self.learn_from(&folder.to_string_lossy());
    }

    /// The results of another machine tell its users only by their home folders.
    pub fn learn_from(&mut self, text: &str) {
        self.names.extend(HOME.captures_iter(text).map(|found| found[1].to_owned()));
    }

    pub fn scrubber(&self) -> Scrubber {
        let any = |all: &BTreeSet<String>| {
            let escaped: Vec<_> = all.iter().rev().filter(|it| it.len() > 1).map(|it| regex::escape(it)).collect();
            (!escaped.is_empty()).then(|| escaped.join("|"))
        };
        Scrubber {
            names: any(&self.names).and_then(|any| Regex::new(&format!(r"\b(?:{any})\b")).ok()),
            folders: any(&self.folders).and_then(|any| Regex::new(&any).ok()),
        }
    }
}

pub struct Scrubber {
    names: Option<Regex>,
    folders: Option<Regex>,
}

impl Scrubber {
    /// A path keeps its last name, and a user or host becomes `PRIVATE`.
    pub fn prose(&self, text: &str) -> String {
        let replace = |pattern: Option<&Regex>, text: String, with: &str| match pattern {
            Some(pattern) => pattern.replace_all(&text, with).into_owned(),
            None => text,
        };
        let text = replace(self.folders.as_ref(), text.into(), "/known/");
        replace(self.names.as_ref(), replace(Some(&FOLDERS), text, "$1"), "PRIVATE")
    }

    /// Only comments and debug strings change, so the file means what it did.
    pub fn file(&self, name: &str, bytes: &[u8]) -> Vec<u8> {
        const DEBUG: &str = r#"(?:\bOp(?:String|Source\w*|ModuleProcessed)|#\s*line)\b[^"\n]*"(?s:[^"\\]|\\.)*""#;
        const C_COMMENT: &str = r"//.*|/\*(?s:.*?)\*/";
        static SOURCE: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{DEBUG}|{C_COMMENT}")));
        static ASSEMBLY: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{DEBUG}|;.*")));
        static SCRIPT: LazyLock<Regex> =
            LazyLock::new(|| pattern(&format!(r"(?m){DEBUG}|{C_COMMENT}|^[ \t]*;.*|#[^a-z!\n].*")));
        let remarks = match Language::of_file(name) {
            Some(Language::Binary) => {
                let words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
                return self.module(&words).iter().flat_map(|word| word.to_le_bytes()).collect();
            }
            Some(Language::Assembly) => &ASSEMBLY,
            Some(Language::Wgsl | Language::Glsl(_)) => &SOURCE,
            None => &SCRIPT,
        };
        match str::from_utf8(bytes) {
            Ok(text) => remarks.replace_all(text, |found: &Captures| self.remark(&found[0])).into_owned().into(),
            Err(_) => bytes.into(),
        }
    }

    /// A path may follow the slashes of a comment at once.
    fn remark(&self, text: &str) -> String {
        let (opening, rest) = text.split_at(if text.starts_with('/') { 2 } else { 0 });
        opening.to_owned() + &self.prose(rest)
    }

    /// Of a case, only the description can hold anything private.
    pub fn case(&self, text: &str) -> String {
        let (mut scrubbed, Ok(table)) = (text.to_owned(), toml::de::DeTable::parse(text)) else { return text.into() };
        let entries = table.get_ref().iter().filter(|(key, _)| ["about", "spec", "bug"].contains(&&**key.get_ref()));
        let mut values: Vec<_> = entries.filter_map(|(_, it)| Some((it.span(), it.get_ref().as_str()?))).collect();
        values.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
        for (span, value) in values {
            scrubbed.replace_range(span, &toml_edit::Value::from(self.prose(value)).to_string());
        }
        scrubbed
    }

    /// Only debug strings change.
    pub fn module(&self, words: &[u32]) -> Vec<u32> {
        const HEADER: usize = 5;
        const STRINGS: [(Op, usize); 5] = [
            (Op::String, 2),
            (Op::Source, 4),
            (Op::SourceContinued, 1),
            (Op::SourceExtension, 1),
            (Op::ModuleProcessed, 1),
        ];
        let (header, mut rest) = words.split_at(HEADER.min(words.len()));
        let mut scrubbed = header.to_vec();
        while let Some((instruction, later)) =
            rest.first().and_then(|first| rest.split_at_checked((first >> 16).max(1) as usize))
        {
            rest = later;
            let opcode = instruction[0] & 0xffff;
            let start = STRINGS.iter().find(|(op, _)| *op as u32 == opcode).map_or(usize::MAX, |&(_, start)| start);
            let (fixed, string) = instruction.split_at(start.min(instruction.len()));
            let bytes: Vec<_> =
                string.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
            let text = String::from_utf8_lossy(&bytes);
            let mut clean = if bytes.is_empty() { Vec::new() } else { self.prose(&text).into_bytes() };
            if clean == text.as_bytes() {
                scrubbed.extend(instruction);
                continue;
            }
            clean.truncate(4 * (usize::from(u16::MAX) - fixed.len()) - 1);
            clean.resize((clean.len() + 1).next_multiple_of(4), 0);
            scrubbed.push(((fixed.len() + clean.len() / 4) as u32) << 16 | opcode);
            scrubbed.extend(&fixed[1..]);
            scrubbed.extend(clean.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
        }
        scrubbed.extend(rest);
        scrubbed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_and_names_go_while_links_ids_and_divisions_stay() {
        let mut secrets = Secrets::default();
        secrets.add_folder(Path::new("/home/ada/my cases"));
        let scrubber = secrets.scrubber();
        let said =
            r"ada: (/build/mesa/nir.c:12) -I/opt/x/inc, C:\Users\bob\a.c PATH=/a/b:/c/d /home/ada/my cases/a.toml";
        assert_eq!(scrubber.prose(said), "PRIVATE: (nir.c:12) -Iinc, a.c PATH=b:d a.toml");
        let harmless = "https://www.w3.org/TR/WGSL/#a atomics/rmw/op=min/T=i32 canada 1 / 2";
        assert_eq!(scrubber.prose(harmless), harmless);
        let code = scrubber.file("a.wgsl", b"let ada = a /b/c; // by ada in /tmp/x/y");
        assert_eq!(code, b"let ada = a /b/c; // by PRIVATE in y");
    }
}
