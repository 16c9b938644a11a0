//! What a plan needs of a device, and what a device offers, both by Vulkan's own names.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Feature;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Needs {
    /// Features, boolean properties, extensions and versions.
    pub features: BTreeSet<String>,
    /// Sets of features, of which a device needs one each. None of them is enabled for the plan.
    #[serde(default)]
    pub alternatives: BTreeSet<Vec<String>>,
    /// The least value that each limit must have.
    pub limits: BTreeMap<String, u64>,
}

impl Needs {
    pub fn feature(&mut self, feature: Feature) {
        self.named(feature.to_string());
    }

    /// For a name that a case gives, or that is put together from types and sizes.
    pub fn named(&mut self, name: String) {
        self.features.insert(name);
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(feature.name())
    }

    pub fn any_of(&mut self, names: impl IntoIterator<Item = String>) {
        self.alternatives.insert(names.into_iter().collect());
    }

    /// A feature, property or extension of either kind, by Amber's name, such as `Float16Int8Features.shaderFloat16`,
    /// or by Vulkan's.
    pub fn request(&mut self, name: &str) {
        self.named(match name.split_once('.') {
            Some(("SubgroupSupportedOperations", "shuffleRelative")) => Feature::SubgroupShuffleRelative.to_string(),
            Some(("SubgroupSupportedOperations", operations)) => format!("subgroup {operations} operations"),
            Some(("SubgroupSupportedStages", stage)) => format!("subgroups in {stage} shaders"),
            Some((_structure, field)) => field.into(),
            None => name.to_owned(),
        });
    }

    pub fn limit(&mut self, name: impl Into<String>, at_least: impl TryInto<u64>) {
        let value = self.limits.entry(name.into()).or_default();
        *value = at_least.try_into().unwrap_or(u64::MAX).max(*value);
    }

    pub fn extend(&mut self, other: &Self) {
        self.features.extend(other.features.iter().cloned());
        self.alternatives.extend(other.alternatives.iter().cloned());
        for (name, &at_least) in &other.limits {
            self.limit(name, at_least);
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Support {
    pub features: BTreeSet<String>,
    pub limits: BTreeMap<String, u64>,
}

impl Support {
    pub fn has(&self, feature: &str) -> bool {
        self.features.contains(feature)
    }

    pub fn limit(&self, name: &str) -> u64 {
        self.limits.get(name).copied().unwrap_or(0)
    }

    /// Each need that is not met, in words.
    pub fn lacks(&self, needs: &Needs) -> Vec<String> {
        let limits = needs
            .limits
            .iter()
            .filter(|&(name, &at_least)| self.limit(name) < at_least)
            .map(|(name, at_least)| format!("{name} of {at_least} (it has {})", self.limit(name)));
        let alternatives = needs.alternatives.iter().filter(|names| !names.iter().any(|name| self.has(name)));
        let features = needs.features.difference(&self.features).cloned();
        features.chain(alternatives.map(|names| names.join(" or "))).chain(limits).collect()
    }
}
