//! What the reference says that resources hold part of the way through a plan, value by value.

use super::expectation::{NoValue, fill_each};
use super::worlds::{Purpose, executions};
use crate::judge::{Cell, Values, matches};
use crate::plan::{Check, Job, Leaf, Number, Place, Plan, Readback, Rule, Source, Step, Tolerance, View};

/// Consecutive steps of a plan, and what to look at after them.
pub struct Stretch {
    /// None is a snapshot.
    pub steps: Vec<Step>,
    pub watched: Vec<(Source, View)>,
}

impl Stretch {
    pub fn with_snapshots(&self) -> impl Iterator<Item = Step> {
        self.steps.iter().cloned().chain(self.watched.iter().map(|&(source, _)| Step::Snapshot(source)))
    }
}

/// Of one view, after one stretch.
pub struct Forecast {
    /// Its rule has the values that hold on every correct device, and is empty if there are none.
    check: Check,
    /// The snapshot of one legal world, if the reference got that far.
    example: Option<Vec<u8>>,
    /// Why some values are not certain.
    pub taint: Option<String>,
}

/// One scalar, on the device and on the reference.
pub struct Pairing {
    cell: Cell,
    pub device: Option<Number>,
    pub reference: Option<Number>,
    /// How far a correct device may be from `reference`. `None` where that is tainted.
    pub error: Option<f64>,
    pub differs: bool,
}

/// For each stretch, a forecast for each view that it watches. The plan's own steps are ignored.
pub fn forecast(plan: &Plan, stretches: &[Stretch]) -> Vec<Vec<Forecast>> {
    let whole = job(plan, stretches);
    let example = executions(&whole.plan, Purpose::Verdict, 0).next().and_then(Result::ok);
    let examples = example.filter(|(_, it)| it.finished).map(|(_, it)| it.readback.snapshots).unwrap_or_default();

    // One finding can spoil a whole execution, but not the stretches before it. So find the most that have values.
    let (mut settled, mut refusal) = (Vec::new(), None);
    let (mut good, mut bad, mut count) = (0, stretches.len() + 1, stretches.len());
    while count > good {
        let mut job = job(plan, &stretches[..count]);
        match fill_each(&mut job, &mut drop) {
            Ok(notes) => {
                let taints = notes.into_iter().map(|note| note.unwrap_or_else(|why| Some(words(why))));
                (good, settled) = (count, job.checks.into_iter().zip(taints).collect());
            }
            Err(why) => (bad, refusal) = (count, Some(cause(why))),
        }
        count = good.midpoint(bad);
    }
    let rest: Vec<_> = whole.checks.into_iter().skip(settled.len()).map(|check| (check, refusal.clone())).collect();
    let mut examples = examples.into_iter();
    let mut all = settled.into_iter().chain(rest).map(|(check, taint)| Forecast {
        check: Check { snapshot: 0, ..check },
        example: examples.next(),
        taint,
    });
    stretches.iter().map(|stretch| all.by_ref().take(stretch.watched.len()).collect()).collect()
}

fn job(plan: &Plan, stretches: &[Stretch]) -> Job {
    let watched = stretches.iter().flat_map(|stretch| &stretch.watched);
    let unfilled = || Rule::Reference { wanted: Vec::new(), errors: Vec::new() };
    let checks =
        watched.enumerate().map(|(at, (_, view))| Check::exact(Place::start_of(""), at, view.clone(), unfilled()));
    let plan = Plan { steps: stretches.iter().flat_map(Stretch::with_snapshots).collect(), ..plan.clone() };
    Job { plan, checks: checks.collect(), assumes: Vec::new(), litmus: None }
}

fn words(refusal: NoValue) -> String {
    match refusal {
        NoValue::Unmodelled(what) => what.to_string(),
        NoValue::Unreliable { why, finding: Some(finding), .. } => format!("{why}: {}", finding.message),
        NoValue::Unreliable { why, finding: None, .. } => why,
    }
}

/// For a refusal that covers every view, and so should name none.
fn cause(refusal: NoValue) -> String {
    match refusal {
        NoValue::Unreliable { finding: Some(finding), .. } => format!("every value is unreliable: {}", finding.message),
        other => words(other),
    }
}

impl Forecast {
    pub fn view(&self) -> &View {
        &self.check.view
    }

    pub fn path_of(&self, pairing: &Pairing) -> String {
        self.view().element_path(pairing.cell.element) + &self.view().element.leaf_path(pairing.cell.member)
    }

    /// Each scalar of the view in turn, by the rule of `NAME = "reference"`. `device` is its snapshot.
    pub fn pair(&self, device: Option<&[u8]>, mut take: impl FnMut(Pairing)) {
        let Rule::Reference { wanted, errors } = &self.check.rule else { return };
        let example = self.example.as_deref();
        let readback =
            Readback { snapshots: device.or(example).map(<[u8]>::to_vec).into_iter().collect(), ..Readback::default() };
        let Ok(values) = Values::new(&self.check, &readback) else { return };
        let read = |leaf: Leaf, bytes: Option<&[u8]>| bytes.filter(|it| leaf.end() <= it.len()).map(|it| leaf.read(it));
        for (index, cell) in values.cells().enumerate() {
            let (want, got) = (wanted.get(index).copied().flatten(), read(cell.leaf, device));
            let error = want.map(|_| errors[index]);
            let tolerance = Tolerance { ulp: None, abs: error.filter(|&error| error > 0.0) };
            let differs = want.zip(got).is_some_and(|(want, got)| !matches(cell.leaf.scalar, want, got, tolerance));
            take(Pairing { cell, device: got, reference: want.or_else(|| read(cell.leaf, example)), error, differs });
        }
    }
}
