//! Words a bug's title.

use super::pool::Group;
use crate::generate::Recipe;
use crate::judge::Mismatch;
use crate::oracle::Blame;
use crate::os::crash_site;
use crate::results::text::clipped;
use crate::results::{FailureKind, Outcome, Phase};
use crate::spirv::sites::{Context, DERIVED, Family, Site, SitePattern, Sites, Trigger, is_notable};

const MAX_CHARACTERS: usize = 200;

/// `outcome` is that of the group's example. If it is reduced, `left` are its sites.
pub fn title(group: &Group, outcome: &Outcome, left: Option<&Sites>) -> String {
    let symptom = symptom(group.fingerprint.kind, outcome);
    let cause = describe(&group.trigger);
    let cases = match Vec::from_iter(&group.cases)[..] {
        [] => None,
        [only] if only == Recipe::CASE => None,
        [only] => Some(only.clone()),
        ref several => Some(format!("{} cases", several.len())),
    };
    let text = match (cases, outcome.blame) {
        (Some(case), Some(Blame::Case)) => format!("{symptom} in {case}, which is the case's own fault"),
        (Some(case), Some(Blame::Compiler)) => format!("{symptom} in {case}, which is the shader compiler's fault"),
        (Some(case), _) if cause.is_empty() => format!("{symptom} in {case}"),
        (Some(case), _) => format!("{symptom} from {cause}, in {case}"),
        (None, _) if cause.is_empty() => symptom,
        (None, _) => left
            .and_then(|left| late_write(&group.trigger, outcome, left))
            .unwrap_or_else(|| format!("{symptom} from {cause}")),
    };
    clipped(&text, MAX_CHARACTERS)
}

fn symptom(kind: FailureKind, outcome: &Outcome) -> String {
    let compiler = if outcome.phase == Some(Phase::Pipelines) { "Compiler " } else { "" };
    let text = match kind {
        FailureKind::Crash => {
            let symbol = crash_site(&outcome.stack).and_then(|frame| frame.code()?.symbol.as_deref());
            let place = symbol.map(|symbol| format!(" in {}", symbol.split('(').next().unwrap_or(symbol)));
            format!("{compiler}crash ({}{})", outcome.signal.as_deref().unwrap_or("exit"), place.unwrap_or_default())
        }
        FailureKind::Hang => format!("{compiler}hang"),
        FailureKind::LostDevice => "lost device".into(),
        FailureKind::Memory => "lack of memory".into(),
        FailureKind::StrayWrite => "write outside a buffer".into(),
        FailureKind::Refusal | FailureKind::Invalid => {
            let what = if kind == FailureKind::Refusal { "error" } else { "validation error" };
            let line = outcome.message.lines().next().unwrap_or_default();
            let rule = line.find("VUID-").and_then(|start| line[start..].split([' ', ']', ')', ':']).next());
            format!("{compiler}{what} ({})", clipped(rule.unwrap_or(line), 80))
        }
        FailureKind::Wrong if outcome.litmus.is_some() => "forbidden outcome".into(),
        FailureKind::Wrong => "wrong value".into(),
    };
    text[..1].to_ascii_uppercase() + &text[1..]
}

/// The commonest bug of a discard has a name of its own. The reduced case must have a write that could be the late
/// one. And either every invocation discards, or each wrong value is more than it should be.
fn late_write(trigger: &Trigger, outcome: &Outcome, left: &Sites) -> Option<String> {
    let discards = || left.iter().filter(|site| site.is("discard"));
    let discard = trigger.0.iter().find(|pattern| discards().any(|site| pattern.matches(site)))?;
    let is_visible = |site: &Site| site.is_shared_write() || site.is("write") && site.contexts.has(Context::Output);
    let writes = || left.iter().filter(|site| is_visible(site) && site.contexts.has(Context::Fragment));
    let is_late = |site: &Site| site.contexts.has(Context::AfterDiscard);
    let is_more = |it: &Mismatch| it.want.as_f64().zip(it.got.as_f64()).is_some_and(|(want, got)| got > want);
    let is_always = discards().all(|site| !site.contexts.has(Context::Branch) && !site.contexts.has(Context::Switch));
    let is_extra = is_always && writes().all(is_late) || outcome.mismatches.iter().all(is_more);
    let is_plain = left.iter().all(|site| !site.is("derivative") && !site.is("subgroup") && !site.is("sample"));
    (!outcome.mismatches.is_empty() && writes().any(is_late) && is_extra && is_plain)
        .then(|| format!("Write after {} is not suppressed", words(discard)))
}

/// The first pattern, and the next that is notable.
fn describe(Trigger(patterns): &Trigger) -> String {
    let Some((first, rest)) = patterns.split_first() else { return String::new() };
    let second = rest.iter().find(|pattern| is_notable(&pattern.operation)).or(rest.first());
    words(first) + &second.map(|second| format!(", with {}", words(second))).unwrap_or_default()
}

fn words(SitePattern { operation, contexts }: &SitePattern) -> String {
    let derived = DERIVED.iter().find(|(name, _)| name == operation).map(|(_, words)| *words);
    let subject = Family::named(operation).map(|family| family.words).or(derived).unwrap_or(match operation.as_str() {
        "OpLoopMerge" => "a loop",
        other => other,
    });
    // What it works on is said before where it is.
    let (mut contexts, places): (Vec<_>, Vec<_>) =
        contexts.essential().map(Context::words).partition(|it| it.starts_with('o'));
    contexts.extend(places);
    contexts.dedup();
    [subject].into_iter().chain(contexts).collect::<Vec<_>>().join(" ")
}
