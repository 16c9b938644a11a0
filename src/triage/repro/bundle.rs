//! The files of a repro folder but its README. A worker makes them, since that takes a compiler.

use serde::{Deserialize, Serialize};

use super::amber::{self, Emphasis, Export};
use super::excerpt::excerpt;
use super::privacy::{Scrubber, Secrets};
use crate::case::{Omit, Prepared, Preparer, Standalone, Variant};
use crate::plan::{Job, Pipeline, Step};
use crate::shader::disassemble;
use crate::spirv::sites::Trigger;
use crate::worker::attempt::Evaluation;
use crate::worker::litmus::resized;
use crate::worker::{Answer, Query};

pub const AMBER_FILE: &str = "case.amber";

#[derive(Serialize, Deserialize)]
pub struct BundleRequest {
    pub secrets: Secrets,
    pub emphasis: Emphasis,
    pub used_fallback: bool,
    pub compile_only: bool,
    /// Empty if none is known.
    pub trigger: Trigger,
}

impl Query for BundleRequest {
    const NAME: &str = "bundle";
    type Reply = Bundle;

    fn answer(self, preparer: &mut Preparer, variant: &Variant) -> Answer<Bundle> {
        let (prepared, _) =
            Evaluation::new(preparer, variant).prepare_omitting(Omit::Checks.when(self.compile_only))?;
        Ok(Bundle::new(preparer, variant, prepared, &self))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Bundle {
    pub files: Vec<File>,
    /// Why there is no `case.toml`.
    pub no_case: Option<String>,
    /// Without its text; or else why there is no `case.amber`.
    pub amber: Result<Export, String>,
    /// Whether the variant is an Amber file, so that `case.amber` is the original.
    pub is_script: bool,
    pub about: String,
    pub spec: Option<String>,
    pub bug: Option<String>,
    pub assumes: Vec<String>,
    /// The few lines of SPIR-V that matter.
    pub excerpt: String,
    /// As a record has it.
    pub spirv_digest: String,
    /// Whether a module lost a private debug string.
    pub is_spirv_scrubbed: bool,
}

#[derive(Serialize, Deserialize)]
pub struct File {
    pub name: String,
    pub bytes: Vec<u8>,
    /// For the README.
    pub role: String,
}

impl Bundle {
    fn new(preparer: &mut Preparer, variant: &Variant, prepared: Prepared, request: &BundleRequest) -> Self {
        // The built-in suite is public, and a user called `test` must not change it.
        let scrubber =
            if variant.case.is_built_in() { Secrets::default().scrubber() } else { request.secrets.scrubber() };
        let Prepared { job, about, spec, bug, sources, fallback, .. } = prepared;
        let mut job = fallback.filter(|_| request.used_fallback).map_or(job, |(job, _)| job);
        let mut bundle = Self {
            files: Vec::new(),
            no_case: None,
            is_script: false,
            amber: Ok(Export { vulkan_minor: 1, ..Export::default() }),
            about,
            spec,
            bug,
            assumes: job.assumes.clone(),
            spirv_digest: job.plan.spirv_digest(),
            is_spirv_scrubbed: scrub_modules(&mut job, &scrubber),
            excerpt: if job.litmus.is_some() { String::new() } else { excerpt(&job.plan, &request.trigger) },
        };
        match preparer.standalone(variant) {
            Ok(Standalone { case, files }) => {
                bundle.add(Standalone::CASE_FILE, scrubber.case(&case), "the case, for vkassay");
                for (name, bytes) in files {
                    bundle.add(&name, scrubber.file(&name, &bytes), "its shader");
                }
            }
            Err(problem) => bundle.no_case = Some(problem.message),
        }
        let role = "the test, for Google's Amber";
        match preparer.script(variant) {
            Some((script, files)) => {
                bundle.is_script = true;
                bundle.add(AMBER_FILE, scrubber.file(AMBER_FILE, script.as_bytes()), role);
                let programs = job.plan.pipelines.iter().flat_map(Pipeline::programs);
                let minors = programs.map(|(_, program)| amber::vulkan_minor(&program.words));
                bundle.amber = Ok(Export { vulkan_minor: minors.max().unwrap_or(1), ..Export::default() });
                for (name, bytes) in files {
                    bundle.add(&name, scrubber.file(&name, &bytes), "a file that the script reads");
                }
            }
            None => {
                let mut export = amber::export(&job, &request.emphasis);
                if let Ok(export) = &mut export {
                    bundle.add(AMBER_FILE, std::mem::take(&mut export.text), role);
                }
                bundle.amber = export;
            }
        }
        for (name, text) in sources.into_iter().filter(|_| job.litmus.is_some()) {
            bundle.add(&format!("wgsl/{}.wgsl", name.replace(' ', "-")), text, "generated from the threads");
        }
        bundle.add_modules(&job, request);
        bundle
    }

    fn add(&mut self, name: &str, bytes: impl Into<Vec<u8>>, role: &str) {
        self.files.push(File { name: name.into(), bytes: bytes.into(), role: role.into() });
    }

    pub fn has(&self, name: &str) -> bool {
        self.files.iter().any(|file| file.name == name)
    }

    /// They have a folder of their own: beside `shader.wgsl`, they would pass for another compiler's translation.
    fn add_modules(&mut self, job: &Job, request: &BundleRequest) {
        let litmus_plan = job.litmus.as_ref().zip(request.emphasis.stress).and_then(|(litmus, stress)| {
            Some(resized(litmus, stress.workgroup_size).ok()?.plan(stress.workgroup_size, 1, 1))
        });
        for (index, pipeline) in litmus_plan.as_ref().unwrap_or(&job.plan).pipelines.iter().enumerate() {
            let is_run = |step: &Step| step.pipeline() == Some(index);
            let is_tested = request.compile_only || job.plan.distinct_steps().any(is_run);
            for (stage, program) in pipeline.programs().into_iter().filter(|_| is_tested) {
                let bytes: Vec<_> = program.words.iter().flat_map(|word| word.to_le_bytes()).collect();
                // A litmus test's first pipeline only counts the outcomes.
                let part = if job.litmus.is_some() && index == 0 { "tally".into() } else { stage.to_string() };
                let stem = format!("spirv/pipeline{index}.{part}");
                let constants = program.constants.iter().map(|constant| {
                    let digits: String = constant.bytes.iter().rev().map(|byte| format!("{byte:02x}")).collect();
                    format!(", constant {} = 0x{digits}", constant.id)
                });
                let role =
                    format!("as the driver got it; entry point {}{}", program.entry, constants.collect::<String>());
                self.add(&format!("{stem}.spv"), bytes, &role);
                self.add(&format!("{stem}.spvasm"), disassemble(&program.words), "the same as assembly");
            }
        }
    }
}

/// Returns whether any changed.
fn scrub_modules(job: &mut Job, scrubber: &Scrubber) -> bool {
    let mut has_changed = false;
    for program in job.plan.pipelines.iter_mut().flat_map(Pipeline::programs_mut) {
        let words = scrubber.module(&program.words);
        has_changed |= words != program.words;
        program.words = words;
    }
    has_changed
}
