//! The checks that a readback must pass.

use serde::{Deserialize, Serialize};

use super::{Comparison, Litmus, Number, Place, Plan, Probe, View};

/// What to do with a plan: run it once, and compare its readback with the checks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub plan: Plan,
    pub checks: Vec<Check>,
    /// What the checks take for granted although Vulkan does not promise it.
    pub assumes: Vec<String>,
    /// Of a litmus test, whose `plan` is one small submission: a device samples it many times.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub litmus: Option<Litmus>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Check {
    /// The line of the case that asks for this.
    pub place: Place,
    pub snapshot: usize,
    pub view: View,
    pub copies: Option<Copies>,
    pub rule: Rule,
    pub tolerance: Tolerance,
}

impl Check {
    pub fn exact(place: Place, snapshot: usize, view: View, rule: Rule) -> Self {
        Self { place, snapshot, view, copies: None, rule, tolerance: Tolerance::default() }
    }

    pub fn is_from_reference(&self) -> bool {
        matches!(self.rule, Rule::Reference { .. })
    }

    /// A check that compares two snapshots, as seen from the other one.
    pub fn counterpart(&self) -> Option<Self> {
        let Rule::Like(Comparison { snapshot, name, measure }) = &self.rule else { return None };
        let back = Comparison { snapshot: self.snapshot, name: self.view.name.clone(), measure: *measure };
        let view = View { name: name.clone(), ..self.view.clone() };
        Some(Self { snapshot: *snapshot, view, rule: Rule::Like(back), ..self.clone() })
    }
}

/// The snapshot holds the view several times over, and the rule must hold in each copy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Copies {
    pub owner: Owner,
    pub indices: std::ops::Range<usize>,
    pub stride: usize,
}

/// What each copy belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Owner {
    Invocation,
    Workgroup,
    Sample,
}

impl std::fmt::Display for Owner {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// One entry for each scalar of the view, in order; `None` leaves that scalar free. A list that
/// covers one element stands for every element.
pub type Wanted = Vec<Option<Number>>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Rule {
    Equal(Wanted),
    /// Each element equals one of these, whole.
    OneOf(Vec<Wanted>),
    AtLeast(Wanted),
    AtMost(Wanted),
    /// For each scalar of the element type, its total over all elements.
    Sum(Wanted),
    /// The elements are these, in any order.
    Permutation(Wanted),
    /// Each scalar of each copy is within its error of the reference's value. A case leaves both lists
    /// empty, which nothing meets, and the judge fills them.
    Reference {
        wanted: Wanted,
        errors: Vec<f64>,
    },
    Probe(Probe),
    Like(Comparison),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    /// A value matches if it is within either bound.
    pub ulp: Option<u64>,
    pub abs: Option<f64>,
}
