//! What a shader must contain to show a bug.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Context, Contexts, DERIVED, Family, Site, Sites, is_notable};

/// Written as `OPERATION@CONTEXT+CONTEXT`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SitePattern {
    /// An operation or a family.
    pub operation: String,
    /// A site must have them all.
    pub contexts: Contexts,
}

impl SitePattern {
    pub fn matches(&self, site: &Site) -> bool {
        site.contexts.has_all(self.contexts) && site.is(&self.operation)
    }

    pub fn is_in(&self, sites: &Sites) -> bool {
        sites.iter().any(|site| self.matches(site))
    }

    /// The plainest that it matches.
    pub fn site(&self) -> Site {
        Site { operation: self.operation.clone(), contexts: self.contexts }
    }
}

/// Each pattern must match some site. They are written with `&` between them.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Trigger(pub Vec<SitePattern>);

impl Trigger {
    pub fn is_in(&self, sites: &Sites) -> bool {
        self.0.iter().all(|pattern| pattern.is_in(sites))
    }

    /// The pattern that the fewest shaders are likely to have.
    pub fn most_telling(&self) -> Option<&SitePattern> {
        self.0.iter().max_by_key(|it| (is_notable(&it.operation), it.contexts.iter().count()))
    }
}

impl fmt::Display for SitePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let contexts: Vec<_> = self.contexts.essential().map(Context::name).collect();
        write!(f, "{}{}{}", self.operation, if contexts.is_empty() { "" } else { "@" }, contexts.join("+"))
    }
}

impl FromStr for SitePattern {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (operation, contexts) = text.split_once('@').unwrap_or((text, ""));
        // SPIR-V's own names start with a capital, and a later version may add more.
        let is_of_spirv = operation.starts_with(|letter: char| letter.is_ascii_uppercase())
            && operation.chars().all(|letter| letter.is_ascii_alphanumeric());
        let is_ours = Family::named(operation).is_some() || DERIVED.iter().any(|(name, _)| *name == operation);
        ensure!(is_of_spirv || is_ours, "`{operation}` is not an operation");
        let context = |name| Context::named(name).with_context(|| format!("`{name}` is not a context"));
        Ok(Self {
            operation: operation.into(),
            contexts: contexts.split_terminator('+').map(context).collect::<Result<_>>()?,
        })
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(SitePattern::to_string).collect::<Vec<_>>().join("&"))
    }
}

impl FromStr for Trigger {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        text.split('&').map(str::parse).collect::<Result<_>>().map(Self)
    }
}
