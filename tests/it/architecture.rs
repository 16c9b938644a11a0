//! The code agrees with the table of folders in `docs/architecture.md`.

use std::collections::BTreeSet;
use std::fs;
use std::sync::LazyLock;

use regex::Regex;

use crate::common::{files, repository};

/// The folders of each row, from the top.
fn rows(page: &str) -> Vec<Vec<&str>> {
    let table = page.lines().skip_while(|line| !line.starts_with("| folder of `src/`")).skip(2);
    let cells = table.map_while(|line| line.strip_prefix('|')?.split('|').next());
    cells.map(|cell| cell.split('`').filter_map(|word| word.strip_suffix('/')).collect()).collect()
}

/// Without comments. A string or a character is one token.
fn tokens(source: &str) -> Vec<&str> {
    const PATTERN: &str =
        r###"(?s)//[^\n]*|/\*.*?\*/|b?r##".*?"##|b?r#".*?"#|b?r".*?"|"(\\.|[^"\\])*"|'(\\.|[^'\\])'|\w+|::|\S"###;
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(PATTERN).unwrap());
    let all = TOKEN.find_iter(source).map(|found| found.as_str());
    all.filter(|token| !token.starts_with("//") && !token.starts_with("/*")).collect()
}

/// The names at the crate's root that a path reaches, if it starts `depth` modules below the root.
fn roots<'s>(path: &[&'s str], depth: usize) -> Vec<&'s str> {
    match path {
        ["super", "::", rest @ ..] if depth > 0 => roots(rest, depth - 1),
        ["{", ..] => {
            let (mut open, mut found) = (0, Vec::new());
            for (at, &token) in path.iter().enumerate() {
                open += i32::from(token == "{") - i32::from(token == "}");
                match (open, token) {
                    (0, _) => break,
                    (1, "{" | ",") => found.extend(roots(&path[at + 1..], depth)),
                    _ => {}
                }
            }
            found
        }
        [name, ..] if depth == 0 && *name != "}" => vec![name],
        _ => Vec::new(),
    }
}

/// What one file, named by its path below `src/`, does against the rules.
fn violations(rows: &[Vec<&str>], file: &str, source: &str) -> BTreeSet<String> {
    let folder = file.split_once('/').map_or("", |(folder, _)| folder);
    let above: Vec<_> = rows.iter().take_while(|row| !row.contains(&folder)).flatten().collect();
    let file_depth = file.trim_end_matches("/mod.rs").split('/').count();
    // For each open brace, whether it starts a module.
    let (tokens, mut braces, mut found) = (tokens(source), Vec::new(), BTreeSet::new());
    for at in 0..tokens.len() {
        let (before, rest) = tokens.split_at(at);
        match rest[0] {
            "{" => braces.push(matches!(before, [.., "mod", _])),
            "}" => drop(braces.pop()),
            "unsafe" if !["vulkan", "os"].contains(&folder) => drop(found.insert("has `unsafe`".into())),
            _ => {}
        }
        let named = match rest {
            ["crate", "::", path @ ..] => roots(path, 0),
            ["super", "::", ..] => roots(rest, file_depth + braces.iter().filter(|&&is_module| is_module).count()),
            _ => Vec::new(),
        };
        let forbidden =
            named.into_iter().filter(|name| !folder.is_empty() && *name != folder && !above.contains(&name));
        found.extend(forbidden.map(|name| format!("uses `{name}`")));

        let is_platform = match rest {
            ["std", "::", path @ ..] => roots(path, 0).contains(&"os"),
            ["rustix" | "signal_hook" | "libc", ..] => true,
            ["cfg" | "cfg_attr", condition @ ..] => (condition.iter().take_while(|it| !["]", ";", "{"].contains(it)))
                .any(|word| ["unix", "windows", "target_os", "target_family"].contains(word)),
            _ => ["/proc\"", "/proc/", "/dev/"].iter().any(|path| rest[0].contains(path)),
        };
        found.extend((is_platform && folder != "os").then(|| format!("depends on the platform, with `{}`", rest[0])));
    }
    found
}

/// Everything that the files do against the page.
fn check(page: &str, files: &[(String, String)]) -> Vec<String> {
    let (rows, mut found) = (rows(page), Vec::new());
    let mut listed = rows.concat();
    listed.sort_unstable();
    let present: BTreeSet<_> = files.iter().filter_map(|(file, _)| Some(file.split_once('/')?.0)).collect();
    if !listed.iter().eq(&present) {
        found.push(format!("the table has {listed:?}, and src/ has {present:?}"));
    }
    for (file, source) in files {
        found.extend(violations(&rows, file, source).iter().map(|violation| format!("{file} {violation}")));
    }
    found
}

#[test]
fn each_folder_uses_only_those_above_it_and_only_os_knows_the_platform() {
    let (src, read) = (repository("src"), |path: &_| fs::read_to_string(path).unwrap());
    let named = |file: std::path::PathBuf| (file.strip_prefix(&src).unwrap().display().to_string(), read(&file));
    let files: Vec<_> = files(&src, ".rs").into_iter().map(named).collect();
    let found = check(&read(&repository("docs/architecture.md")), &files);
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn each_rule_can_be_broken() {
    let page = "| folder of `src/` | job |\n|---|---|\n| `os/` | |\n| `vulkan/`, `low/` | not `top/` |\n| `top/` | |\n\n| `x/` |";
    let sound = ["os", "vulkan", "low", "top"].map(|folder| (format!("{folder}/a.rs"), String::new()));
    let with =
        |file: &str, source: &str| check(page, &[&sound[..], &[(file.into(), source.into())]].concat()).join("; ");
    assert!(with("new/mod.rs", "").starts_with("the table has"));
    assert!(check(page, &sound[1..])[0].starts_with("the table has"));
    for (file, source, want) in [
        ("low/mod.rs", "use crate::top::Thing;", "uses `top`"),
        ("low/mod.rs", "fn f() { crate::vulkan::g() }", "uses `vulkan`"),
        ("low/mod.rs", "use crate::{os::{a, b}, low, top};", "uses `top`"),
        ("low/mod.rs", "use crate::*;", "uses `*`"),
        ("low/mod.rs", "use super::top;", "uses `top`"),
        ("low/b/c.rs", "mod tests { use super::super::super::{super::top, d}; }", "uses `top`"),
        ("low/b.rs", "mod tests {} const Q: char = '\"'; use super::super::top; const S: &str = \"\";", "uses `top`"),
        ("top/b.rs", "unsafe fn f() {}", "has `unsafe`"),
        ("vulkan/b.rs", "use std::{fs, os::fd};", "with `std`"),
        ("main.rs", "use rustix::process;", "with `rustix`"),
        ("top/b.rs", "#[cfg(not(any(test, windows)))] fn f() {}", "with `cfg`"),
        ("top/b.rs", "read(\"/proc/self\")", "with `\"/proc/self\"`"),
    ] {
        let found = with(file, source);
        assert!(found.starts_with(file) && found.ends_with(want) && !found.contains("; "), "{source}: {found}");
    }
    for (file, source) in [
        ("top/mod.rs", "use crate::{os, vulkan::A, low, top,}; #[cfg(test)] fn f() { a.windows(2); }"),
        ("low/b.rs", "use super::top; mod tests { use super::super::top; }"),
        ("low/b.rs", "// crate::top is unsafe\nconst S: &str = r#\"\" crate::top, unsafe\"#;"),
        ("os/b.rs", "#[cfg(unix)] unsafe fn f() { libc::open(\"/dev/null\") }"),
    ] {
        assert_eq!(with(file, source), "", "{source}");
    }
}

/// An exported `malloc` or `new` would replace the driver's, and so change how its heap bugs show.
#[test]
fn the_binary_exports_no_allocator() {
    use object::{Object, ObjectSymbol};
    let bytes = std::fs::read(env!("CARGO_BIN_EXE_vkassay")).unwrap();
    let binary = object::File::parse(&*bytes).unwrap();
    assert!(binary.dynamic_symbols().any(|symbol| symbol.is_undefined() && symbol.name() == Ok("malloc")));
    for export in binary.dynamic_symbols().filter(|symbol| !symbol.is_undefined()) {
        let name = export.name().unwrap();
        assert!(!["malloc", "free", "_Znw", "_Zdl"].iter().any(|start| name.starts_with(start)), "{name}");
    }
}

#[test]
fn the_versions_in_reports_are_those_of_the_compilers_that_are_built_in() {
    let mut cargo = std::process::Command::new(env!("CARGO"));
    let output = cargo
        .args(["metadata", "--format-version=1", "--locked", "--offline", "--filter-platform=host-tuple"])
        .output()
        .unwrap();
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let package = |name: &str| metadata["packages"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    let version = |name| package(name)["version"].as_str().unwrap();
    let release = |name, file, pattern| {
        let file = std::path::Path::new(package(name)["manifest_path"].as_str().unwrap()).with_file_name(file);
        regex::Regex::new(pattern).unwrap().captures(&std::fs::read_to_string(file).unwrap()).unwrap()[1].to_owned()
    };
    let glslang = release("glslang-sys", "native/glslang/CHANGES.md", r"## ([0-9.]+)");
    let commit = version("glslang-sys").split_once('+').unwrap().1;
    let tools = release("spirv-tools-sys", "generated/build-version.inc", r"v([0-9.]+)");
    assert_eq!(
        vkassay::shader::versions(),
        format!("naga {}, glslang {glslang}+{commit}, spirv-tools {tools}", version("naga"))
    );
}
