//! Globs over variant ids.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::SelectError;

/// `*` stops at a `/` and `**` does not. A glob that matches a folder or a case matches all below it.
#[derive(Clone, Debug, Default)]
pub struct IdGlobs(GlobSet);

impl IdGlobs {
    pub fn new(patterns: &[String]) -> Result<Self, SelectError> {
        let mut set = GlobSetBuilder::new();
        for pattern in patterns {
            set.add(
                GlobBuilder::new(pattern.trim_end_matches('/'))
                    .literal_separator(true)
                    .backslash_escape(false)
                    .build()?,
            );
        }
        Ok(Self(set.build()?))
    }

    pub fn is_match(&self, id: &str) -> bool {
        !self.0.is_empty() && prefixes(id).any(|prefix| self.0.is_match(prefix))
    }

    /// The indices of the patterns that match; one may come more than once.
    pub fn matches(&self, id: &str) -> impl Iterator<Item = usize> {
        prefixes(id).flat_map(|prefix| self.0.matches(prefix))
    }
}

fn prefixes(id: &str) -> impl Iterator<Item = &str> {
    id.match_indices('/').map(|(slash, _)| &id[..slash]).chain([id])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_matches_whole_segments() {
        let matches = |glob: &str| IdGlobs::new(&[glob.into()]).unwrap().is_match("atomics/rmw/op=min/T=i32");
        assert!(["atomics", "atomics/rmw/", "atomics/*/op=min", "**/T=i32", "atomics/**"].into_iter().all(matches));
        assert!(!["atom", "atomics/rm", "*/T=i32", "rmw", "atomics/rmw/op=mi"].into_iter().any(matches));
    }
}
