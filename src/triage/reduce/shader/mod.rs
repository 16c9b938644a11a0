//! Proposes smaller versions of a shader's text. Nothing here knows of a device or of the failure.
//!
//! A candidate may be invalid or mean something else: the caller tests each. Every edit lowers
//! [`size`], though not always the number of bytes, so any sequence of them ends.

mod assembly;
mod edit;
mod wgsl;

use indexmap::IndexSet;

pub use edit::{Edit, apply};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Wgsl,
    SpirvAssembly,
}

/// One kind of simplification.
pub struct Pass {
    name: &'static str,
    propose: Propose,
}

enum Propose {
    Wgsl(fn(&wgsl::Tree<'_>) -> Vec<Edit>),
    Assembly(fn(&assembly::Listing<'_>) -> Vec<Edit>),
    /// Its edits leave the [`size`] as it is, and it proposes none for text that has had them.
    Cosmetic(fn(&str) -> Vec<Edit>),
}

impl Pass {
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// In the order to try. Text that cannot be read gives none.
    pub fn edits(&self, text: &str) -> Vec<Edit> {
        let (edits, size): (_, fn(&str) -> u64) = match self.propose {
            Propose::Cosmetic(propose) => return propose(text),
            Propose::Wgsl(propose) => (wgsl::Tree::parse(text).map(|tree| propose(&tree)), wgsl::size),
            Propose::Assembly(propose) => (Some(propose(&assembly::Listing::parse(text))), assembly::size),
        };
        let distinct: IndexSet<Edit> = edits.into_iter().flatten().collect();
        distinct.into_iter().filter(|edit| edit.shrinks(text, size)).collect()
    }
}

/// Coarse first. Run them in turn until a whole round changes nothing.
pub fn passes(language: Language) -> &'static [Pass] {
    match language {
        Language::Wgsl => wgsl::PASSES,
        Language::SpirvAssembly => assembly::PASSES,
    }
}

/// They make the result easier to read. Run them once, after the others.
pub fn finishing_passes(language: Language) -> &'static [Pass] {
    match language {
        Language::Wgsl => wgsl::FINISHING_PASSES,
        Language::SpirvAssembly => assembly::FINISHING_PASSES,
    }
}

/// How much there is to understand: a name counts for more than a literal, and layout for nothing.
pub fn size(language: Language, text: &str) -> u64 {
    match language {
        Language::Wgsl => wgsl::size(text),
        Language::SpirvAssembly => assembly::size(text),
    }
}

/// The same shader in a readable layout, without comments.
pub fn tidy(language: Language, text: &str) -> String {
    match language {
        Language::Wgsl => wgsl::tidy(text),
        Language::SpirvAssembly => assembly::tidy(text),
    }
}
