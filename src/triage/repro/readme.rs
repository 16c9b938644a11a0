//! The README of a repro folder, ready for a tracker. Text from cases and drivers stands only in code spans and blocks.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::ReproSource;
use super::bundle::{AMBER_FILE, Bundle};
use super::privacy::Scrubber;
use crate::case::{Standalone, Tree};
use crate::judge::MismatchKind;
use crate::report::{details, inert_lines, markdown_code, unchecked_words};
use crate::results::text::counted;
use crate::results::{Record, Status, Unchecked, stress_word};
use crate::shader::{self, Language};
use crate::triage::reduce::Reduced;

pub(super) const FILE: &str = "README.md";
/// Only the report of a bug has it.
pub const BUG_SECTION: &str = "Failures of this bug";
/// Of siblings for each result, and of rules. A tracker takes about 65,000 characters.
const LISTED: usize = 16;
const QUOTED_SHADER_BYTES: usize = 6000;
const BLOCK_BYTES: usize = 12_000;

pub(super) struct Readme<'a> {
    pub source: &'a ReproSource<'a>,
    pub bundle: &'a Bundle,
    /// The results of the folder's own cases, by file.
    pub checked: &'a [(&'a str, Record)],
    pub scrubber: Scrubber,
}

fn fails(record: &Record) -> bool {
    record.outcome.status.is_failure()
}

fn fenced(language: &str, text: &str) -> String {
    let (text, cut) = text.split_at(text.floor_char_boundary(BLOCK_BYTES));
    let text = inert_lines(text) + if cut.is_empty() { "" } else { "\n…" };
    let fence = "`".repeat(text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

/// A template leaves runs of blank lines.
fn compact(source: &str) -> String {
    let mut lines: Vec<_> = source.trim().lines().map(str::trim_end).collect();
    lines.dedup_by(|next, last| next.is_empty() && last.is_empty());
    lines.join("\n")
}

fn rate(record: &Record) -> String {
    let (runs, failures) = (record.runs.unwrap_or(1), record.failures.unwrap_or(fails(record).into()));
    format!("{failures} of {}", counted(runs, "run"))
}

impl Readme<'_> {
    fn code(&self, text: &str) -> String {
        markdown_code(&self.scrubber.prose(text))
    }

    fn block(&self, text: &str) -> String {
        fenced("text", &self.scrubber.prose(&inert_lines(text)))
    }

    fn list(&self, lines: impl ExactSizeIterator<Item = impl AsRef<str>>) -> String {
        let more = lines.len().checked_sub(LISTED + 1).map(|more| format!("and {} more", more + 1));
        let lines: Vec<_> = lines.take(LISTED).map(|line| line.as_ref().to_owned()).chain(more).collect();
        self.block(&lines.join("\n"))
    }

    fn link(&self, address: &str) -> String {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-._~:/?#=&%+".contains(letter);
        let address = self.scrubber.prose(address);
        let is_link = address.starts_with("https://") && address.chars().all(is_plain);
        if is_link { format!("<{address}>") } else { markdown_code(&address) }
    }

    /// What a reader must know before trusting the folder. They hold no foreign text.
    pub fn warnings(&self) -> Vec<String> {
        let (ReproSource { variant, record, .. }, bundle) = (self.source, self.bundle);
        let (outcome, mut warnings) = (&record.outcome, Vec::new());
        let mut warn = |applies: bool, text: &str| warnings.extend(applies.then(|| text.to_owned()));
        warn(!fails(record), &format!("This variant did not fail: its result is `{}`.", outcome.status));
        warn(fails(record) && outcome.may_be_no_driver_bug(), "The evidence does not point at the driver: see Blame.");
        warn(
            record.case_digest.is_some() && record.case_digest != variant.case.text_digest(),
            "THE CASE FILE HAS CHANGED since the run: the files here may not be the test that failed.",
        );
        warn(
            outcome.spirv_digest.as_ref().is_some_and(|digest| *digest != bundle.spirv_digest),
            "THE SPIR-V HERE IS NOT WHAT THE DRIVER GOT in the run: the shader, or the release of vkassay, differs.",
        );
        warn(
            fails(record) && outcome.spirv_digest.is_none(),
            "The run recorded no hash of its SPIR-V, so nothing shows that these files are what the driver got.",
        );
        warn(!record.after.is_empty(), "It fails only after other variants in the same process, which are not here.");
        match &bundle.amber {
            Err(_) => warn(true, "There is no `case.amber`: see Amber."),
            Ok(export) => {
                let mut places = outcome.mismatches.iter().filter_map(|mismatch| mismatch.place.as_ref());
                let is_lost = places.any(|at| {
                    export.unchecked.iter().any(|(rule, _)| (rule.line, rule.column) == (at.line, at.column))
                });
                warn(
                    is_lost,
                    "`case.amber` CANNOT CHECK A RULE THAT FAILED, so it may pass on this driver: see Amber.",
                );
                warn(!is_lost && !export.unchecked.is_empty(), "`case.amber` does not check every rule: see Amber.");
            }
        }
        let is_invalid = outcome.mismatches.iter().any(|mismatch| mismatch.kind == MismatchKind::Validation);
        warn(is_invalid, "The validation layers reported an error, which Amber with `-d` does not look for.");
        for (name, again) in self.checked {
            let (ours, theirs) = (again.outcome.status, outcome.status);
            let is_same = ours == theirs || fails(record) && fails(again);
            warn(
                !is_same,
                &format!("`{name}` DOES NOT REPRODUCE THE RESULT on this device: it gives `{ours}`, not `{theirs}`."),
            );
        }
        warnings
    }

    pub fn text(&self) -> String {
        let ReproSource { record, manifest, reduced, bug, .. } = self.source;
        let (id, device) = (self.code(&record.id), self.code(&manifest.device_and_gpu()));
        let result = format!("{id}: {} on {device}", record.outcome.status);
        let mut text = match bug {
            Some((bug, _)) => format!("# {}\n\n{result}\n", self.title(&bug.title)),
            None => format!("# {result}\n"),
        };
        text.extend(self.warnings().iter().map(|warning| format!("\n> **{warning}**\n")));
        if !self.bundle.about.trim().is_empty() && bug.zip(*reduced).is_none() {
            text += &format!("\n{}", self.block(self.bundle.about.trim()));
        }
        text.extend(reduced.iter().flat_map(|it| &it.history).map(|sentence| format!("\n{sentence}\n")));
        let sections = [
            ("Facts", self.facts()),
            ("Shader", self.shader()),
            ("Inputs", self.inputs()),
            ("Expected and got", self.evidence()),
            ("The SPIR-V that matters", self.excerpt()),
            ("Blame", self.blame()),
            ("Forms that pass", self.passing_forms()),
            ("Sibling variants", self.siblings()),
            ("Running it", self.running()),
            ("Amber", self.amber()),
            (BUG_SECTION, self.members()),
            ("Files", self.files()),
        ];
        for (heading, body) in sections.iter().filter(|(_, body)| !body.is_empty()) {
            let _ = write!(text, "\n## {heading}\n\n{}\n", body.trim());
        }
        text
    }

    fn facts(&self) -> String {
        let (ReproSource { record, manifest, .. }, bundle) = (self.source, self.bundle);
        let facts = [
            ("device", Some(self.code(&manifest.device))),
            ("driver", Some(self.code(&manifest.driver))),
            ("Vulkan", Some(self.code(&manifest.vulkan))),
            ("GPU generation", manifest.gpu.as_ref().map(|gpu| self.code(gpu) + ", through a no-op kernel shim")),
            ("compile only", manifest.compile_only_note()),
            ("failure rate", Some(rate(record))),
            ("note", Unchecked::in_record(record).map(unchecked_words)),
            (
                "specification",
                Some(bundle.spec.as_deref().map_or("the case names no section".into(), |it| self.link(it))),
            ),
            ("earlier report", bundle.bug.as_deref().map(|address| self.link(address))),
            ("known as", record.known.as_deref().map(|reason| self.code(reason))),
            ("the case assumes", (!bundle.assumes.is_empty()).then(|| self.code(&bundle.assumes.join(", ")))),
            ("only after", (!record.after.is_empty()).then(|| self.code(&record.after.join(", ")))),
            ("signature", self.source.bug.map(|(bug, _)| self.code(&bug.signature.to_string()))),
            ("shader compilers", Some(shader::versions())),
            ("written by", Some(format!("vkassay {}", env!("CARGO_PKG_VERSION")))),
        ];
        let rows = facts.into_iter().filter_map(|(name, value)| Some(format!("| {name} | {} |\n", value?)));
        format!("| | |\n|---|---|\n{}", rows.collect::<String>())
    }

    /// It can hold a case's name or a driver's words.
    fn title(&self, title: &str) -> String {
        let is_plain = title.chars().all(|letter| letter.is_ascii_alphanumeric() || " ,'-".contains(letter));
        if is_plain { self.scrubber.prose(title) } else { self.code(title) }
    }

    /// All of the case but its description and its rules.
    fn inputs(&self) -> String {
        let file = self.bundle.files.iter().find(|file| file.name == Standalone::CASE_FILE && !self.bundle.is_script);
        let Some(mut case) = file.and_then(|file| Tree::parse(str::from_utf8(&file.bytes).ok()?).ok()) else {
            return String::new();
        };
        let has_init = ["init", "litmus"].iter().any(|key| case.get(&[key]).is_some());
        ["about", "spec", "bug", "shader", "expect", "sweep"].iter().for_each(|key| case.put(&[key], None));
        let text = if case.keys().is_empty() { String::new() } else { fenced("toml", case.print().trim_start()) };
        let steps =
            case.get(&["step"]).map_or("It runs once: one workgroup, or one triangle that covers the target. ", |_| "");
        let defaults = if case.get(&["litmus"]).is_some() { "" } else { steps };
        format!("{text}\n{defaults}{}", if has_init { "" } else { "Every buffer starts as zeros." })
    }

    fn excerpt(&self) -> String {
        if self.bundle.excerpt.is_empty() { String::new() } else { fenced("text", &self.bundle.excerpt) }
    }

    fn passing_forms(&self) -> String {
        let Some(Reduced { passing_forms, is_finished, .. }) = self.source.reduced else { return String::new() };
        let minimal = if *is_finished { "No smaller form that vkassay tried shows the failure. " } else { "" };
        match &passing_forms[..] {
            [] => format!("{minimal}It passes under no other lowering to SPIR-V that was tried."),
            forms => {
                format!("{minimal}It passes under each of these lowerings to SPIR-V:\n\n{}", self.list(forms.iter()))
            }
        }
    }

    fn members(&self) -> String {
        let Some((bug, _)) = self.source.bug else { return String::new() };
        let mut members: Vec<_> = bug.confidence.iter().collect();
        members.sort_by_key(|(_, confidence)| **confidence);
        let list = self.list(members.iter().map(|(id, confidence)| format!("{:<8}  {id}", confidence.name())));
        let (counts, baseline) = (bug.confidence_counts(), self.block(&bug.baseline));
        format!("In the run: {counts}.\n\n{list}\nTo make them known, add this to a baseline:\n\n{baseline}")
    }

    fn evidence(&self) -> String {
        let outcome = &self.source.record.outcome;
        match outcome.status {
            Status::Pass => "Every value was as expected.".into(),
            Status::Compiled => "The driver created every pipeline.".into(),
            _ => self.block(&details(outcome).iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("\n")),
        }
    }

    fn blame(&self) -> String {
        let (record, outcome) = (self.source.record, &self.source.record.outcome);
        let Some(blame) = outcome.blame.filter(|_| fails(record)) else { return String::new() };
        let method = match self.source.manifest.compile_only {
            true => "The SPIR-V passes spirv-val, and vkassay checked what it needs against the device.",
            false => "vkassay decides this by running the same SPIR-V on its own interpreter.",
        };
        let mut text = format!("**{blame}**. {method}\n");
        let findings = outcome.findings.iter().map(|finding| &finding.message);
        let lines = [&outcome.blame_reason].into_iter().chain(findings).chain(&outcome.notes);
        let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
        match lines.is_empty() {
            true => text = format!("**{blame}**. The run expected this failure, so it did not look for the cause."),
            false => text += &format!("\n{}", self.list(lines.iter())),
        }
        text
    }

    fn siblings(&self) -> String {
        let Some((variant, siblings)) = &self.source.siblings else { return String::new() };
        if siblings.is_empty() {
            return "No other variant of the case was run.".into();
        }
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for sibling in siblings.iter() {
            let choices = sibling.id.strip_prefix(&variant.case.id).unwrap_or(&sibling.id).split('/');
            let others: Vec<_> = choices
                .filter(|choice| !choice.is_empty() && !variant.id.split('/').any(|own| own == *choice))
                .collect();
            groups.entry(sibling.outcome.status).or_default().push((others.len(), others.join(" ")));
        }
        let from = if self.source.reduced.is_some() { "the original" } else { "this variant" };
        let mut text = format!("Each is named by the choices in which it differs from {from}, the nearest first.\n");
        for (status, mut members) in groups {
            members.sort();
            let names = self.list(members.iter().map(|(_, name)| name));
            let _ = write!(text, "\n**{status}**, {} of {}:\n\n{names}", members.len(), siblings.len());
        }
        text
    }

    /// The files have been scrubbed, and code must not be scrubbed as prose.
    fn shader(&self) -> String {
        let sources = self.bundle.files.iter().filter_map(|file| match Language::of_file(&file.name)? {
            _ if file.name.contains('/') || file.bytes.len() > QUOTED_SHADER_BYTES => None,
            Language::Wgsl => Some(fenced("wgsl", &compact(str::from_utf8(&file.bytes).ok()?))),
            Language::Glsl(_) => Some(fenced("glsl", &compact(str::from_utf8(&file.bytes).ok()?))),
            Language::Assembly | Language::Binary => None,
        });
        sources.take(2).collect::<Vec<_>>().join("\n")
    }

    fn running(&self) -> String {
        let ReproSource { record, manifest, .. } = self.source;
        let own = if self.bundle.is_script { AMBER_FILE } else { Standalone::CASE_FILE };
        let mut ours = format!("vkassay run {own}{}", if manifest.validate { " --validate" } else { "" });
        if manifest.compile_only {
            ours += " --compile-only";
        }
        if let Some(gpu) = &manifest.gpu {
            let words = shlex::try_join(["--profile", &manifest.profile, "--gpu", gpu]).unwrap_or_default();
            let _ = write!(ours, " {}", self.scrubber.prose(&words));
        }
        if let Some(evidence) = record.outcome.forbidden_evidence() {
            let _ = write!(ours, " --seed {} --stress {}", evidence.seed, stress_word(evidence.stress));
        }
        if record.outcome.status == Status::Flake {
            let _ = write!(ours, " --repeat {}", record.runs.unwrap_or(1).max(20));
        }
        let amber =
            self.bundle.amber.iter().map(|export| format!("amber -d -v 1.{} {AMBER_FILE}\n", export.vulkan_minor));
        let mut text = fenced("sh", &(amber.collect::<String>() + &ours));
        for (name, again) in self.checked {
            let _ = writeln!(
                text,
                "\nIn vkassay on this device, `{name}` gives `{}`; it failed {}.",
                again.outcome.status,
                rate(again)
            );
        }
        if manifest.compile_only && self.bundle.amber.is_ok() {
            text += "\nAmber also executes the shader, and nothing has checked that it ends or stays in bounds. \
                Run `case.amber` only over a no-op kernel shim, or on a machine that you can reset.\n";
        }
        if self.checked.is_empty() {
            text += "\nThe files have not been run on the device.\n";
        }
        text.extend(self.bundle.no_case.iter().map(|why| format!("\nThere is no `case.toml`: {}\n", self.code(why))));
        text
    }

    fn amber(&self) -> String {
        let export = match &self.bundle.amber {
            Ok(export) => export,
            Err(why) => {
                return format!("Amber cannot express this case, so there is no `case.amber`:\n\n{}", self.block(why));
            }
        };
        let unchecked: Vec<_> = export.unchecked.iter().map(|(_, rule)| rule.clone()).collect();
        let lists = [
            ("Amber cannot express these rules, and `case.amber` does **not** check them:", &unchecked),
            ("Amber has no command for these rules, so generated shaders check them on the device:", &export.by_shader),
            ("`case.amber` also differs from the case in this:", &export.differences),
        ];
        let lists = lists.iter().filter(|(_, lines)| !lines.is_empty());
        lists.map(|(lead, lines)| format!("{lead}\n\n{}\n", self.list(lines.iter()))).collect()
    }

    fn files(&self) -> String {
        let rows = self.bundle.files.iter().take(4 * LISTED);
        let rows: String =
            rows.map(|file| format!("| {} | {} |\n", self.code(&file.name), self.code(&file.role))).collect();
        let scrubbed =
            "\nPrivate names and paths were taken out of the SPIR-V's debug strings. Nothing else in it differs.";
        format!("| file | what it is |\n|---|---|\n{rows}{}", if self.bundle.is_spirv_scrubbed { scrubbed } else { "" })
    }
}
