//! Finds the freedoms of a driver that can reach a check: what devices usually do, and Vulkan does not promise.
//!
//! Expected values come from usual worlds, so that real shaders can be compared at all. Before a failure counts
//! against a driver, the plan runs again in a strict world, with each quirk that it could notice, and with its
//! unordered atomics swapped.

use serde::{Deserialize, Serialize};

use super::inexact::{is_within_bounds, misses_at_the_bounds};
use super::knowledge::Knowledge;
use super::survey::{spoils_all, taints};
use super::variations::Variation;
use super::{Blame, worlds};
use crate::judge::{Cell, Mismatch, Values, judge_check};
use crate::plan::{Check, Job, Support};
use crate::reference::{
    self, Delay, Execution, Finding, FindingKind, Quirk, USUAL_SUBPIXEL_BITS, Unmodelled, World, limits,
};

/// Each is one more run. Few shaders have more atomics that meet.
const MAX_DELAYS: usize = 24;
/// The instructions that blame spends on running each invocation first and last at an atomic.
const WORK_FOR_CROWDS: u64 = 1 << 24;
/// In the largest subgroup, any two invocations of most workgroups can meet. In the smallest, few move in step.
const MAX_SUBGROUP: u32 = 128;
pub(super) const MIN_SUBGROUP: u32 = 4;

/// What a device says about the choices that it has made.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct DeviceTraits {
    subpixel_bits: u32,
    smallest_subgroup: u32,
}

impl Default for DeviceTraits {
    fn default() -> Self {
        Self { subpixel_bits: USUAL_SUBPIXEL_BITS, smallest_subgroup: MIN_SUBGROUP }
    }
}

impl From<&Support> for DeviceTraits {
    fn from(support: &Support) -> Self {
        let least = |names: &[&str], usual: u32| {
            let stated = names.iter().map(|name| support.limit(name)).filter(|&limit| limit > 0);
            stated.fold(usual, |least, limit| least.min(limit.try_into().unwrap_or(least)))
        };
        Self {
            subpixel_bits: least(&["subPixelPrecisionBits"], USUAL_SUBPIXEL_BITS),
            smallest_subgroup: least(&["subgroupSize", "minSubgroupSize"], MIN_SUBGROUP),
        }
    }
}

/// Why a wrong value may be no fault of the driver.
#[derive(Clone, Debug)]
pub(super) struct Excuse {
    /// `Case` where the reference shows that a legal device gives another result, or the shader breaks a rule.
    /// `Unknown` where it only cannot rule that out.
    pub blame: Blame,
    pub finding: Finding,
}

pub(super) struct Freedoms {
    strict: Execution,
    /// In the smallest subgroups, and with whatever the order of atomics decides tainted.
    narrow: Option<Execution>,
    delayed: Vec<Execution>,
    variations: Vec<Variation>,
    device: DeviceTraits,
}

impl Freedoms {
    pub fn find(job: &Job, device: DeviceTraits) -> Result<Self, Unmodelled> {
        Self::find_within(job, device, limits::MAX_WORK)
    }

    pub fn find_within(job: &Job, device: DeviceTraits, max_work: u64) -> Result<Self, Unmodelled> {
        let plan = &job.plan;
        let world = |subgroup_size| World {
            is_strict: true,
            subgroup_size,
            subpixel_bits: device.subpixel_bits,
            max_work,
            ..World::nth(0, plan)
        };
        let strict = reference::run(plan, &world(MAX_SUBGROUP))?;
        let (mut narrow, mut delayed) = (None, Vec::new());
        if worlds::has_atomics(plan) || worlds::has_memory_scopes(plan) {
            let execution = reference::run(plan, &World { taints_order: true, ..world(MIN_SUBGROUP) })?;
            for delay in execution.delays.iter().take(MAX_DELAYS) {
                delayed.push(reference::run_delayed(plan, &world(MIN_SUBGROUP), Some(delay))?);
            }
            narrow = Some(execution);
        }
        let variations = Variation::all(job, &strict, world(MAX_SUBGROUP), device.smallest_subgroup)?;
        Ok(Self { strict, narrow, delayed, variations, device })
    }

    /// Every run, and whether it is one of many that a quirk could give. Where such a run differs in one element of
    /// an array, the others may agree by chance.
    pub fn executions(&self) -> impl Iterator<Item = (&Execution, bool)> {
        let varied = self.variations.iter().map(|it| (&it.execution, it.quirk != Some(Quirk::ShadesTwice)));
        [&self.strict].into_iter().chain(&self.narrow).map(|it| (it, true)).chain(varied)
    }

    /// The runs in which unordered atomics come in another order.
    pub fn delayed(&self) -> &[Execution] {
        &self.delayed
    }

    /// The two unordered atomics that decide a value of the check.
    pub fn atomic_order(&self, check: &Check) -> Option<Finding> {
        let is_order = |it: &&Finding| matches!(it.kind, FindingKind::AtomicOrder | FindingKind::Lockstep);
        reaching(self.narrow.as_ref()?, check, None).find(is_order).cloned()
    }

    /// What may make a device miss a check that the case states, the surest first.
    pub fn against(&self, job: &Job) -> Vec<Excuse> {
        let stated =
            Job { checks: job.checks.iter().filter(|it| !it.is_from_reference()).cloned().collect(), ..job.clone() };
        let mut all: Vec<_> = stated.checks.iter().flat_map(|check| self.excuses(job, check, None)).collect();
        for missed in misses_at_the_bounds(&stated, &self.strict) {
            for mut excuse in checks_of(job, &missed).map(|check| self.rounding(check, &missed)) {
                excuse.finding.message += &format!(", so {} may be {}", missed.path, missed.got);
                all.push(excuse);
            }
        }
        all.sort_by_key(|excuse| excuse.blame != Blame::Case);
        all.dedup_by(|one, other| one.finding == other.finding);
        all
    }

    /// The surest reason why a correct device may have this mismatch.
    pub fn excuse(&self, job: &Job, mismatch: &Mismatch) -> Option<Excuse> {
        let all = checks_of(job, mismatch).flat_map(|check| self.excuses(job, check, Some(mismatch)));
        all.min_by_key(|excuse| excuse.blame != Blame::Case)
    }

    /// Why a correct device may have another value anywhere in the check that the mismatch is of.
    pub fn excuse_nearby(&self, job: &Job, mismatch: &Mismatch) -> Option<Excuse> {
        checks_of(job, mismatch).flat_map(|check| self.excuses(job, check, None)).next()
    }

    /// Why a correct device may never finish.
    pub fn excuse_for_hang(&self) -> Option<Excuse> {
        let stuck = self.variations.iter().filter(|it| !it.execution.finished || it.quirk == Some(Quirk::StaysParted));
        let steering = self.strict.findings.iter().filter(|it| spoils_all(it)).map(|it| self.tainted(it));
        stuck.map(|it| it.excuse(None)).chain(steering).min_by_key(|excuse| excuse.blame != Blame::Case)
    }

    /// Why a correct device may fault, or be reset.
    pub fn excuse_for_crash(&self) -> Option<Excuse> {
        use FindingKind::*;
        let is_wild = |it: &&Finding| it.steers && matches!(it.kind, NonUniform | Visibility | Aliasing | Derivative);
        let broken = self.variations.iter().find(|it| it.is_broken());
        self.strict.findings.iter().find(is_wild).map(|it| self.tainted(it)).or_else(|| Some(broken?.excuse(None)))
    }

    /// Whether the check misses when any one invocation is the first or the last at an atomic, as far as is tried.
    fn has_a_bad_order(&self, job: &Job, check: &Check) -> bool {
        let world = World { subgroup_size: MIN_SUBGROUP, ..World::nth(0, &job.plan) };
        self.narrow.iter().any(|narrow| {
            let runs = WORK_FOR_CROWDS / (worlds::setup_work(&job.plan) + narrow.work);
            let mut delays = narrow.crowds.iter().flat_map(Delay::singling_out_each).take(runs as usize);
            delays
                .any(|delay| reference::run_delayed(&job.plan, &world, Some(&delay)).is_ok_and(|it| misses(check, &it)))
        })
    }

    fn excuses(&self, job: &Job, check: &Check, mismatch: Option<&Mismatch>) -> Vec<Excuse> {
        let mut all: Vec<_> = reaching(&self.strict, check, mismatch).map(|it| self.tainted(it)).collect();
        // Whether a write is visible may depend on the order, and on who shares a subgroup.
        let others = self.narrow.iter().chain(&self.delayed).flat_map(|it| reaching(it, check, mismatch));
        all.extend(others.filter(|it| it.kind == FindingKind::Visibility).map(|it| self.tainted(it)));
        // A rule of the case may hold in every order of the atomics. One value of the reference's does not.
        if let Some(finding) = self.atomic_order(check) {
            let is_fault = |it: &Finding| !it.kind.is_freedom() && it.kind != FindingKind::Inexact;
            let is_shown = self.delayed.iter().any(|it| misses(check, it) || reaching(it, check, None).any(is_fault))
                || mismatch.is_some() && !check.is_from_reference() && self.has_a_bad_order(job, check);
            if is_shown || check.is_from_reference() || finding.kind == FindingKind::Lockstep {
                all.push(Excuse { blame: if is_shown { Blame::Case } else { Blame::Unknown }, finding });
            }
        }
        for variation in &self.variations {
            let is_new = |it: &&Finding| match it.kind {
                FindingKind::Inexact | FindingKind::Unmodelled => false,
                kind => blame_for(kind) == Blame::Case && self.strict.findings.iter().all(|known| known.kind != kind),
            };
            if misses(check, &variation.execution) || reaching(&variation.execution, check, None).any(|it| is_new(&it))
            {
                all.push(variation.excuse(Some(check)));
            }
        }
        if let Some(mismatch) = mismatch {
            all.extend(is_within_bounds(job, &self.strict, mismatch).then(|| self.rounding(check, mismatch)));
            all.extend(self.special_value(check, mismatch));
        }
        all
    }

    /// A strict world's finding. Whatever only it finds inexact, a freedom has made so.
    fn tainted(&self, finding: &Finding) -> Excuse {
        let finding = match finding.kind {
            FindingKind::Inexact => {
                Finding { sites: finding.sites.clone(), steers: finding.steers, ..self.wider_bounds() }
            }
            _ => finding.clone(),
        };
        Excuse { blame: blame_for(finding.kind), finding }
    }

    fn wider_bounds(&self) -> Finding {
        let bits = self.device.subpixel_bits;
        let (kind, message) = match bits < USUAL_SUBPIXEL_BITS {
            true => (
                FindingKind::Rasterization,
                format!(
                    "the device has {bits} bits of subpixel precision, and may reassociate floats; either can change this"
                ),
            ),
            false => (
                FindingKind::Reassociation,
                "without NoContraction, a compiler may reassociate and distribute the floats that decide this".into(),
            ),
        };
        Finding::new(kind, message)
    }

    /// For a float that is within the strict world's bounds.
    fn rounding(&self, check: &Check, mismatch: &Mismatch) -> Excuse {
        let known = Knowledge::new(&self.strict, check);
        let hints = cells(&self.strict, check, Some(mismatch), |cell| known.hint(cell).is_some());
        let mut hints = hints.into_iter().filter_map(|cell| self.strict.findings.get(known.hint(cell)?));
        let finding = hints.find(|it| it.kind == FindingKind::Reassociation).cloned();
        self.tainted(&finding.unwrap_or_else(|| self.wider_bounds()))
    }

    /// For a stored infinity or NaN, and for a zero whose bits are compared.
    fn special_value(&self, check: &Check, mismatch: &Mismatch) -> Option<Excuse> {
        let known = Knowledge::new(&self.strict, check);
        let is_infinite = |cell| !self.strict.keeps_non_finite && !known.value(cell).as_f64().is_finite();
        if !cells(&self.strict, check, Some(mismatch), is_infinite).is_empty() {
            return Some(self.tainted(&stored_non_finite()));
        }
        let signed_zero = |cell: Cell| {
            let finding =
                self.strict.findings.get(known.hint(cell)?).filter(|it| it.kind == FindingKind::SignedZero)?;
            let sign = 2_f64.powi(i32::from(cell.leaf.scalar.bits) - 1);
            let is_zero = |value: f64| value == 0.0 || cell.leaf.scalar.is_integer() && value.abs() == sign;
            (is_zero(known.value(cell).as_f64()) && mismatch.got.as_f64().is_some_and(is_zero)).then_some(finding)
        };
        let zeros = cells(&self.strict, check, Some(mismatch), |cell| signed_zero(cell).is_some());
        Some(self.tainted(signed_zero(*zeros.first()?)?))
    }
}

/// Whose fault it is if a taint of this kind reaches a value that the case states.
fn blame_for(kind: FindingKind) -> Blame {
    use FindingKind::*;
    match kind {
        Race | DivergentBarrier | Undefined | OutOfBounds | Endless | Inexact => Blame::Case,
        Reassociation | SignedZero | Derivative | Visibility | Aliasing | NonUniform => Blame::Case,
        // A right shader can have each of these: its result may not depend on the choice.
        Reconvergence | SubgroupLayout | HelperValue | AtomicOrder | Lockstep | WeakMemory | Robustness | Reshading => {
            Blame::Unknown
        }
        NonFinite | Rasterization | TooLong | Unmodelled => Blame::Unknown,
    }
}

fn misses(check: &Check, execution: &Execution) -> bool {
    !execution.finished || judge_check(check, &execution.readback).is_err()
}

fn stored_non_finite() -> Finding {
    let message = "without SignedZeroInfNanPreserve, a device need not keep an infinity or a NaN";
    Finding::new(FindingKind::NonFinite, message)
}

pub(super) fn checks_of<'j>(job: &'j Job, mismatch: &Mismatch) -> impl Iterator<Item = &'j Check> {
    job.checks.iter().filter(move |check| mismatch.place.as_ref() == Some(&check.place))
}

/// The findings that taint the check, or only the value of it that a mismatch names.
fn reaching<'e>(
    execution: &'e Execution,
    check: &Check,
    mismatch: Option<&Mismatch>,
) -> impl Iterator<Item = &'e Finding> + use<'e> {
    let known = Knowledge::new(execution, check);
    let own = known.has_taints().then(|| cells(execution, check, mismatch, |cell| known.taint(cell).is_some()));
    let mut indices = check.counterpart().map(|other| taints(&other, execution)).unwrap_or_default();
    indices.extend(own.into_iter().flatten().filter_map(|cell| known.taint(cell)));
    let spoilers = execution.findings.iter().filter(|it| spoils_all(it));
    indices.into_iter().map(|index| &execution.findings[index]).chain(spoilers)
}

/// The checked scalars that pass the test. A mismatch that names one scalar narrows them to that.
pub(super) fn cells(
    execution: &Execution,
    check: &Check,
    mismatch: Option<&Mismatch>,
    test: impl Fn(Cell) -> bool,
) -> Vec<Cell> {
    let Ok(values) = Values::new(check, &execution.readback) else { return Vec::new() };
    let named = mismatch.filter(|it| it.bit_offset.is_some());
    values.checked_cells().filter(|&cell| test(cell) && named.is_none_or(|it| it.is_at(cell))).collect()
}
