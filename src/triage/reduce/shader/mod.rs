//! Proposes smaller versions of a shader's text. Nothing here knows of a device or of the failure.
//!
//! A candidate may be invalid or mean something else: the caller tests each.

#![allow(dead_code)]

mod edit;

pub use edit::{Edit, apply};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Wgsl,
    SpirvAssembly,
}

/// One kind of simplification.
pub struct Pass {
    name: &'static str,
    edits: fn(&str) -> Vec<Edit>,
}

impl Pass {
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// In the order to try. Text that cannot be read gives none.
    pub fn edits(&self, text: &str) -> Vec<Edit> {
        (self.edits)(text)
    }
}

/// Coarse first. Run them in turn until a whole round changes nothing.
pub fn passes(_language: Language) -> &'static [Pass] {
    &[]
}

/// The same shader in a readable layout, without comments.
pub fn tidy(_language: Language, text: &str) -> String {
    text.to_owned()
}
