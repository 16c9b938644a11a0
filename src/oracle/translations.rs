//! Compares two translations of one WGSL shader, both as the reference ran them.

use super::knowledge::Knowledge;
use super::screening::{Screening, is_watched_variable, screen};
use crate::judge::{Cell, MAX_MISMATCHES, Mismatch, Values};
use crate::plan::{Check, Job, Number, Plan, Rule, Scalar};
use crate::reference::{Finding, FindingKind, Unmodelled};

/// WGSL too leaves the results of these open for some operands, so one compiler may define what another does not.
/// Each is the start of an instruction's name.
const OPEN_IN_WGSL: [&str; 9] = [
    "OpExtInst",
    "OpFDiv",
    "OpFRem",
    "OpFMod",
    "OpVectorExtractDynamic",
    "OpVectorInsertDynamic",
    "OpImageQuerySizeLod",
    "OpImageWrite",
    "OpGroupNonUniform",
];

pub enum Agreement {
    /// On every value that both define.
    Agree,
    Differ(Difference),
    /// Why nothing can be said.
    Unknown(String),
}

pub enum Difference {
    /// Never empty. Each wants their value, and got ours.
    Values(Vec<Mismatch>),
    /// One side's result depends on a race or an undefined value that the other does not have.
    Undefined { is_ours: bool, finding: Finding },
}

/// Screens `plan` for the results of `job`, which has the same resources. Private and workgroup variables
/// are left out: a compiler may drop or change what no invocation reads.
pub fn screen_translation(job: &Job, plan: Plan) -> Result<Screening, Unmodelled> {
    let checks = job.checks.iter().filter(|check| !is_watched_variable(check) && check.is_from_reference());
    screen(Job { plan, checks: checks.cloned().collect(), ..job.clone() })
}

pub fn compare_translations(ours: &Screening, theirs: &Screening) -> Agreement {
    for (side, other, is_ours) in [(ours, theirs, true), (theirs, ours, false)] {
        if let Some(finding) = side.hazard.as_ref().filter(|_| side.is_spoilt) {
            return match is_forbidden(finding, &other.execution.findings) && !other.is_spoilt {
                true => Agreement::Differ(Difference::Undefined { is_ours, finding: finding.clone() }),
                false => Agreement::Unknown(finding.message.clone()),
            };
        }
    }
    let (mut mismatches, mut undefined) = (Vec::new(), None);
    for result in &theirs.results {
        let Ok(values) = Values::new(result, &ours.execution.readback) else { continue };
        let [our_side, their_side] = [ours, theirs].map(|side| Side::new(side, result));
        let mut wrong = Vec::new();
        for (index, cell) in values.cells().enumerate() {
            let mut note = |is_ours, side: &Side, other: &Side| {
                if undefined.is_none() {
                    undefined =
                        side.forbidden(cell, other).map(|it| Difference::Undefined { is_ours, finding: it.clone() });
                }
            };
            match (our_side.value(index), their_side.value(index)) {
                (Some(got), Some(want)) if !may_be_equal(got, want, cell.leaf.scalar) => {
                    wrong.push((cell, want.0, got.0));
                }
                (None, Some(_)) => note(true, &our_side, &their_side),
                (Some(_), None) => note(false, &their_side, &our_side),
                _ => {}
            }
        }
        if let Some(&(cell, want, got)) = wrong.first() {
            let mismatch =
                Mismatch::new(values.path_of(cell), json(want), json(got)).of_check(crate::judge::names::TRANSLATION);
            let count = wrong.chunk_by(|one, next| one.0.element == next.0.element).count();
            mismatches.push(Mismatch { count, of: values.elements, ..mismatch });
        }
    }
    mismatches.truncate(MAX_MISMATCHES);
    match undefined {
        _ if !mismatches.is_empty() => Agreement::Differ(Difference::Values(mismatches)),
        Some(undefined) => Agreement::Differ(undefined),
        None if ours.written.min(theirs.written) == 0 && ours.unchecked + theirs.unchecked > 0 => {
            Agreement::Unknown("they define no value in common".into())
        }
        None => Agreement::Agree,
    }
}

/// What one translation gives for one result.
struct Side<'s> {
    rule: Option<&'s Rule>,
    known: Knowledge<'s>,
    findings: &'s [Finding],
}

impl<'s> Side<'s> {
    fn new(screening: &'s Screening, result: &Check) -> Self {
        let (rule, execution) = (screening.filled(result).map(|check| &check.rule), &screening.execution);
        Self { rule, known: Knowledge::new(execution, result), findings: &execution.findings }
    }

    /// With its error bound.
    fn value(&self, index: usize) -> Option<(Number, f64)> {
        let Some(Rule::Reference { wanted, errors }) = self.rule else { return None };
        Some(((*wanted.get(index)?)?, *errors.get(index)?))
    }

    fn forbidden(&self, cell: Cell, other: &Side) -> Option<&'s Finding> {
        self.findings.get(self.known.taint(cell)?).filter(|finding| is_forbidden(finding, other.findings))
    }
}

/// Whether the finding is the compiler's doing. `others` are the other translation's.
fn is_forbidden(finding: &Finding, others: &[Finding]) -> bool {
    let mut words = finding.sites.first().into_iter().flat_map(|site| site.text.split_whitespace());
    match finding.kind {
        // A compiler may hide one effect of a race in the source, but it will still have the race.
        FindingKind::Race | FindingKind::DivergentBarrier => others.iter().all(|other| other.kind != finding.kind),
        FindingKind::Undefined => !words.any(|word| OPEN_IN_WGSL.iter().any(|open| word.starts_with(open))),
        _ => false,
    }
}

/// A float that a compiler folded looks exact, yet WGSL allows it an error too. Infinities and NaNs are
/// indeterminate values there.
fn may_be_equal((one, one_error): (Number, f64), (other, other_error): (Number, f64), scalar: Scalar) -> bool {
    let (Number::Float(one), Number::Float(other)) = (one, other) else { return one == other };
    let folding = one.abs().max(other.abs()).max(1.0) / f64::from(if scalar.bits < 32 { 1 << 8 } else { 1 << 18 });
    !one.is_finite() || !other.is_finite() || (one - other).abs() <= one_error + other_error + folding
}

fn json(number: Number) -> serde_json::Value {
    let text = number.to_string();
    serde_json::from_str(&text).unwrap_or(text.into())
}
