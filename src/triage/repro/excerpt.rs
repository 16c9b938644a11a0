//! Picks the few lines of a plan's SPIR-V that a bug is about.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::plan::{Pipeline, Plan, Program, Stage};
use crate::shader::disassemble;
use crate::spirv::sites::{self, Site, Trigger};

/// A longer excerpt would be no easier to read than the whole.
const MAX_LINES: usize = 30;
const MAX_MODULES: usize = 2;
/// They show the constructs around the other lines.
const STRUCTURE: [&str; 3] = ["OpLoopMerge", "OpSwitch", "OpFunctionCall"];

/// The sites of `trigger` and the other notable ones. Empty if there are none, or too many.
pub fn excerpt(plan: &Plan, trigger: &Trigger) -> String {
    let of_pipeline = |(index, pipeline): (usize, &Pipeline)| {
        let modules = pipeline.programs().into_iter().filter_map(|(stage, program)| {
            Some(format!("; spirv/pipeline{index}.{stage}.spvasm\n{}", of_module(pipeline, stage, program, trigger)?))
        });
        Vec::from_iter(modules)
    };
    Vec::from_iter(plan.pipelines.iter().enumerate().flat_map(of_pipeline).take(MAX_MODULES)).join("\n")
}

fn of_module(pipeline: &Pipeline, stage: Stage, program: &Program, trigger: &Trigger) -> Option<String> {
    static INSTRUCTION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^\s*(?:(%\S+) = )?(Op[A-Z]\w*)").expect("the pattern is valid"));
    let located = sites::located(pipeline, stage, program);
    let numbers = |wanted: &dyn Fn(&Site) -> bool| {
        BTreeSet::from_iter(located.iter().filter(|(_, site)| wanted(site)).map(|&(number, _)| number))
    };
    let triggering = numbers(&|site| trigger.0.iter().any(|pattern| pattern.matches(site)));
    let notable = numbers(&|site| site.is_notable() || site.is_shared_write());
    if (if trigger.0.is_empty() { &notable } else { &triggering }).is_empty()
        || stage == Stage::Vertex && notable.is_empty()
    {
        return None;
    }
    let text = disassemble(&program.words);
    let lines: Vec<_> = text.lines().filter_map(|line| Some((line, INSTRUCTION.captures(line)?))).collect();
    let is_structure = |&number: &usize| {
        let opcode = &lines[number].1[2];
        opcode == "OpFunction" || STRUCTURE.contains(&opcode)
    };
    let structure: BTreeSet<_> = (0..lines.len()).filter(is_structure).collect();
    let loops = structure.iter().filter(|&&number| &lines[number].1[2] == "OpLoopMerge");
    let targets: BTreeSet<_> = loops.flat_map(|&number| lines[number].0.split_whitespace()).collect();
    let is_target = |&number: &usize| lines[number].1.get(1).is_some_and(|label| targets.contains(label.as_str()));
    let structure = &structure | &(0..lines.len()).filter(is_target).collect();

    let choices = [&(&triggering | &notable) | &structure, &triggering | &structure, triggering.clone()];
    let shown = choices
        .into_iter()
        .find(|shown| shown.len() <= MAX_LINES && (!triggering.is_empty() || shown.is_superset(&notable)))?;
    let (mut excerpt, mut next) = (String::new(), 0);
    for number in shown {
        let gap = if number > next && next > 0 { "    ...\n" } else { "" };
        let mark = if triggering.contains(&number) { "  ; <--" } else { "" };
        excerpt += &format!("{gap}{}{mark}\n", lines.get(number)?.0.trim());
        next = number + 1;
    }
    Some(excerpt)
}
