//! Tries a reduced case under other lowerings. Those that pass tell a driver's developer where to look.

use anyhow::Result;

use super::reduction::Reduction;
use super::shader::Language;
use crate::case::Tree;

/// Each key with its values, and a word without which WGSL has no use for it.
const LOWERINGS: [(&str, &[&str], &str); 5] = [
    ("discard", &["demote", "kill", "terminate", "flag"], "discard"),
    ("loops", &["plain", "count_up"], ""),
    ("memory", &["coherent", "vulkan"], ""),
    ("workgroup_init", &["shader", "native"], "<workgroup>"),
    ("optimize", &["none", "performance"], ""),
];

/// Such as `discard=kill`.
pub fn passing(reduction: &mut Reduction) -> Result<Vec<String>> {
    let best = &reduction.best().candidate;
    let is_wgsl = best.shaders[0].language == Language::Wgsl;
    let applies = |key, word| key == "optimize" || is_wgsl && best.shaders[0].text.contains(word);
    let (mut names, mut forms) = (Vec::new(), Vec::new());
    for (key, values, _) in LOWERINGS.into_iter().filter(|&(key, _, word)| applies(key, word)) {
        for value in values {
            let mut form = best.clone();
            form.case.put(&["lowering", key], Some(Tree::String((*value).into())));
            names.push(format!("{key}={value}"));
            forms.push(form);
        }
    }
    Ok(names.into_iter().zip(reduction.pass(forms)?).filter(|(_, passes)| *passes).map(|(name, _)| name).collect())
}
