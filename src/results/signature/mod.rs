//! Names a bug by what its failures have in common, so that any run can recognise a new one of them.
//!
//! ```text
//! bug:crash:3f9a61c2d04e                          a fingerprint that points at one place
//! bug:wrong:OpDemoteToHelperInvocation@loop       a trigger
//! bug:hang:90be11c7a2f3:kill@continuing           both
//! bug:wrong:in=control_flow/long_loop             all that is known is the case
//! ```

mod fingerprint;

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{Outcome, case_of};
use crate::judge::{Mismatch, MismatchKind};
use crate::spirv::sites::Trigger;
pub use fingerprint::{FailureKind, Fingerprint, driver_line, without_numbers};

const CASES: &str = "in=";
const DIGEST_LEN: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Signature {
    pub kind: FailureKind,
    digest: Option<String>,
    pub trigger: Trigger,
    /// [Spelled](spelled). Empty for any.
    cases: Vec<String>,
}

impl Signature {
    pub const START: &str = "bug:";

    pub fn new(fingerprint: &Fingerprint, mut trigger: Trigger, cases: &BTreeSet<String>) -> Self {
        trigger.0.sort();
        Self {
            kind: fingerprint.kind,
            digest: fingerprint.digest(),
            trigger,
            cases: cases.iter().map(|case| spelled(case)).collect(),
        }
    }

    /// A wrong case can have the trigger of a driver's bug too, and a common validation error must hide no wrong value.
    pub fn can_name(outcome: &Outcome) -> bool {
        let is_validation = |mismatch: &Mismatch| mismatch.kind == MismatchKind::Validation;
        let is_mixed =
            FailureKind::of(outcome) == Some(FailureKind::Invalid) && !outcome.mismatches.iter().all(is_validation);
        !outcome.is_no_driver_bug() && !is_mixed
    }

    /// A trigger needs the outcome's `sites`.
    pub fn matches(&self, id: &str, outcome: &Outcome) -> bool {
        FailureKind::of(outcome) == Some(self.kind)
            && Self::can_name(outcome)
            && (self.covers(case_of(id)) || self.covers(id))
            && self.trigger.is_in(&outcome.sites)
            && Fingerprint::of(outcome).is_some_and(|fingerprint| self.fits(&fingerprint))
    }

    /// `name` is the id of a case, or of a generated program.
    pub fn covers(&self, name: &str) -> bool {
        self.cases.is_empty() || self.cases.contains(&spelled(name))
    }

    pub fn fits(&self, fingerprint: &Fingerprint) -> bool {
        fingerprint.kind == self.kind && fingerprint.digest() == self.digest
    }

    /// [`new`](Self::new) takes them back as they are.
    pub fn cases(&self) -> BTreeSet<String> {
        self.cases.iter().cloned().collect()
    }
}

/// A baseline's line has no room for some characters, so an id that has one is hashed.
fn spelled(case: &str) -> String {
    let is_plain = case.chars().all(|letter| letter.is_alphanumeric() || "/._-".contains(letter));
    if is_plain { case.into() } else { format!("{:016x}", xxhash_rust::xxh3::xxh3_64(case.as_bytes())) }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", Self::START, self.kind.name())?;
        let trigger = (!self.trigger.0.is_empty()).then(|| self.trigger.to_string());
        let cases = (!self.cases.is_empty()).then(|| format!("{CASES}{}", self.cases.join("+")));
        self.digest.iter().chain(&trigger).chain(&cases).try_for_each(|part| write!(f, ":{part}"))
    }
}

impl FromStr for Signature {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut parts = text.strip_prefix(Self::START).context("a signature starts with `bug:`")?.split(':').peekable();
        let name = parts.next().unwrap_or_default();
        let kind = FailureKind::named(name).with_context(|| format!("`{name}` is not a kind of failure"))?;
        let is_digest = |part: &&str| part.len() == DIGEST_LEN && part.chars().all(|digit| digit.is_ascii_hexdigit());
        let digest = parts.next_if(is_digest).map(str::to_ascii_lowercase);
        let trigger = parts.next_if(|part| !part.starts_with(CASES)).map(str::parse).transpose()?.unwrap_or_default();
        let cases = parts.next_if(|part| part.starts_with(CASES)).map(|part| part[CASES.len()..].split('+'));
        let cases: Vec<_> = cases.into_iter().flatten().map(String::from).collect();
        ensure!(!cases.iter().any(String::is_empty), "a case's name is missing after `{CASES}`");
        if let Some(rest) = parts.next() {
            bail!("`{rest}` is out of place in a signature");
        }
        let signature = Self { kind, digest, trigger, cases };
        let is_bare = signature.digest.is_none() && signature.trigger.0.is_empty() && signature.cases.is_empty();
        ensure!(!is_bare, "`{text}` names no bug, and would excuse every such failure");
        Ok(signature)
    }
}

impl TryFrom<String> for Signature {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Signature> for String {
    fn from(signature: Signature) -> Self {
        signature.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_reads_back_as_it_is_written() {
        for text in [
            "bug:crash:3f9a61c2d04e",
            "bug:wrong:OpKill@continuing+callee&write@after_discard+storage",
            "bug:hang:90be11c7a2f3:break_if:in=a/b+c",
            "bug:stray_write:in=ç",
        ] {
            assert_eq!(text.parse::<Signature>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn a_mistake_in_a_signature_is_named() {
        for (text, why) in [
            ("bug:wrong", "names no bug"),
            ("bug:wrong:", "`` is not an operation"),
            ("bug:worng:OpKill", "`worng` is not a kind"),
            ("bug:wrong:kil", "`kil` is not an operation"),
            ("bug:wrong:kill@lop", "`lop` is not a context"),
            ("bug:wrong:in=", "a case's name is missing"),
            ("bug:wrong:in=a:kill", "`kill` is out of place"),
        ] {
            let error = text.parse::<Signature>().unwrap_err().to_string();
            assert!(error.contains(why), "{text}: {error}");
        }
    }
}
