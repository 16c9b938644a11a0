//! Keeps the reason for each [`Taint`], and turns the reasons that matter into findings.

use std::collections::HashMap;
use std::rc::Rc;

use rspirv::binary::Disassemble;
use rspirv::dr::{self, Operand};
use rspirv::spirv::Op;

use super::{Finding, FindingKind, Site, Taint, Unmodelled};
use crate::plan::Stage;

/// An instruction's ordinal, counted through all the modules of a plan.
pub type SiteId = u32;

const FIRST_CAUSE: u32 = Taint::FIRST_CAUSE;
/// For what no instruction does.
pub const NO_SITE: SiteId = SiteId::MAX;

/// Past this many, further findings still count but are not kept.
const MAX_DESCRIBED: usize = 256;

struct Cause {
    kind: FindingKind,
    message: String,
    sites: Vec<SiteId>,
    steers: bool,
    /// Its index among the findings, once it is one.
    finding: Option<usize>,
}

struct Source {
    first: SiteId,
    pipeline: usize,
    stage: Stage,
    module: Rc<dr::Module>,
}

#[derive(Default)]
pub struct Log {
    causes: Vec<Cause>,
    known: HashMap<(FindingKind, [SiteId; 2]), Taint>,
    general: HashMap<&'static str, Taint>,
    reported: Vec<usize>,
    sources: Vec<Source>,
    sites: SiteId,
}

impl Log {
    /// Returns the id of the module's first instruction.
    pub fn add_module(&mut self, pipeline: usize, stage: Stage, module: Rc<dr::Module>) -> SiteId {
        let first = self.sites;
        self.sites += module.all_inst_iter().count() as SiteId;
        self.sources.push(Source { first, pipeline, stage, module });
        first
    }

    pub fn site_count(&self) -> usize {
        self.sites as usize
    }

    /// A taint that is not a finding until it is reported. The same kind at the same sites is one cause.
    pub fn taint(&mut self, kind: FindingKind, sites: &[SiteId], message: impl FnOnce() -> String) -> Taint {
        let ends = [sites.iter().min(), sites.iter().max()].map(|site| site.copied().unwrap_or(NO_SITE));
        *self.known.entry((kind, ends)).or_insert_with(|| {
            self.causes.push(Cause { kind, message: message(), sites: sites.to_vec(), steers: false, finding: None });
            Taint(self.causes.len() as u32 - 1 + FIRST_CAUSE)
        })
    }

    /// A taint that no instruction caused.
    pub fn general(&mut self, kind: FindingKind, message: &'static str) -> Taint {
        *self.general.entry(message).or_insert_with(|| {
            self.causes.push(Cause { kind, message: message.into(), sites: Vec::new(), steers: false, finding: None });
            Taint(self.causes.len() as u32 - 1 + FIRST_CAUSE)
        })
    }

    pub fn undefined(&mut self, site: SiteId, message: &str) -> Taint {
        self.taint(FindingKind::Undefined, &[site], || message.to_owned())
    }

    /// Gives a fresh mark from the ALU its instruction.
    pub fn settle(&mut self, taint: Taint, site: SiteId) -> Taint {
        let settled = match taint.confirmed() {
            Taint::UNDEFINED_RESULT => self.undefined(site, "the result is undefined for these operands"),
            Taint::INEXACT => {
                self.taint(FindingKind::Inexact, &[site], || "the result depends on how the device rounds".into())
            }
            Taint::TWINS => self.taint(FindingKind::Unmodelled, &[site], || Unmodelled::twins().0),
            Taint::REARRANGED => self.freedom(
                FindingKind::Reassociation,
                site,
                "without NoContraction, a compiler may reassociate and distribute this expression",
            ),
            Taint::SIGNED_ZERO => self.freedom(
                FindingKind::SignedZero,
                site,
                "without SignedZeroInfNanPreserve, the sign of a computed zero is not promised",
            ),
            Taint::NON_FINITE => self.freedom(
                FindingKind::NonFinite,
                site,
                "without SignedZeroInfNanPreserve, a compiler may assume that no operand is an infinity or a NaN",
            ),
            _ => return taint,
        };
        if taint.is_hint() { settled.as_hint() } else { settled }
    }

    pub fn freedom(&mut self, kind: FindingKind, site: SiteId, message: &str) -> Taint {
        self.taint(kind, &[site], || message.to_owned())
    }

    pub fn is_inexact(&self, taint: Taint) -> bool {
        taint.is_some()
            && taint
                .0
                .checked_sub(FIRST_CAUSE)
                .is_some_and(|cause| self.causes[cause as usize].kind == FindingKind::Inexact)
    }

    /// Makes a settled taint a finding, and returns the finding's index.
    pub fn report(&mut self, taint: Taint) -> usize {
        let cause = (taint.confirmed().0 - FIRST_CAUSE) as usize;
        *self.causes[cause].finding.get_or_insert_with(|| {
            self.reported.push(cause);
            self.reported.len() - 1
        })
    }

    /// Notes that the taint, if it is one, decides what runs from `site` on.
    pub fn steer(&mut self, taint: Taint, site: Option<SiteId>) {
        if taint.is_some() {
            self.report(taint);
            let cause = &mut self.causes[(taint.0 - FIRST_CAUSE) as usize];
            if !std::mem::replace(&mut cause.steers, true) {
                cause.sites.extend(site.filter(|site| !cause.sites.contains(site)));
            }
        }
    }

    pub fn findings(&self) -> Vec<Finding> {
        self.reported.iter().enumerate().map(|(index, &cause)| self.finding(cause, index < MAX_DESCRIBED)).collect()
    }

    /// A settled taint as a finding, without making it one of [`findings`](Self::findings).
    pub fn describe(&self, taint: Taint) -> Finding {
        self.finding((taint.confirmed().0 - FIRST_CAUSE) as usize, true)
    }

    fn finding(&self, cause: usize, has_sites: bool) -> Finding {
        let Cause { kind, ref message, ref sites, steers, .. } = self.causes[cause];
        let sites = sites.iter().filter(|_| has_sites).filter_map(|&site| self.site(site)).collect();
        Finding { kind, message: message.clone(), sites, steers }
    }

    pub fn site(&self, id: SiteId) -> Option<Site> {
        let source = self.sources.iter().rfind(|source| source.first <= id)?;
        let ordinal = (id - source.first) as usize;
        let (mut line, mut instructions) = (None, source.module.all_inst_iter());
        for earlier in instructions.by_ref().take(ordinal) {
            match (earlier.class.opcode, &earlier.operands[..]) {
                (Op::Line, &[_, Operand::LiteralBit32(row), Operand::LiteralBit32(column)]) => {
                    line = Some((row, column));
                }
                (Op::NoLine | Op::Label, _) => line = None,
                _ => {}
            }
        }
        let text = instructions.next()?.disassemble();
        Some(Site { pipeline: source.pipeline, stage: source.stage, instruction: ordinal, text, line })
    }
}
