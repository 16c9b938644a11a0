//! The README, the changelog and `docs/` hang together.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::common::repository;

fn pages() -> Vec<PathBuf> {
    let docs = repository("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    docs.chain([repository("CHANGELOG.md")]).collect()
}

/// Without its code blocks, where `#` starts a comment.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// As GitHub names them.
fn anchors(page: &Path) -> Vec<String> {
    let is_kept = |letter: &char| letter.is_alphanumeric() || " -_".contains(*letter);
    let anchor =
        |heading: &str| heading.chars().filter(is_kept).collect::<String>().trim().to_lowercase().replace(' ', "-");
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_within_the_repository_leads_somewhere() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let mut dead = Vec::new();
    for page in pages().into_iter().chain([repository("README.md")]) {
        for found in link.captures_iter(&prose(&page)) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            if !target.exists() || found.get(2).is_some_and(|it| !anchors(&target).contains(&it.as_str().into())) {
                dead.push(format!("{}: {}", page.display(), &found[0]));
            }
        }
    }
    assert!(dead.is_empty(), "{dead:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let readme = prose(&repository("README.md"));
    let index = readme.split_once("## Manual").unwrap().1;
    for page in pages() {
        assert!(
            index.contains(&format!("({})", page.strip_prefix(repository("")).unwrap().display())),
            "{}",
            page.display()
        );
    }
}
