//! Each pass leaves a module that spirv-val accepts for Vulkan, over the seeds and Tint's modules.
//!
//! A seeded sample runs by default. `VKASSAY_TEST_ALL=1` takes every module.

use std::fs;
use std::sync::LazyLock;

use rspirv::binary::Assemble;
use rspirv::dr::{Module, Operand};
use rspirv::spirv::{Capability, ExecutionMode, ExecutionModel, Op};
use spirv_tools::TargetEnv;
use spirv_tools::assembler::{self, Assembler, AssemblerOptions};
use spirv_tools::opt::{self, Optimizer, Passes};
use spirv_tools::val::{self, Validator, ValidatorOptions};
use vkassay::plan::Stage;
use vkassay::shader::{Entry, ErrorKind, Language, Lowering, Request, Shader};
use vkassay::spirv::cfg::{exit_position, phi_count};
use vkassay::spirv::edit::{Editor, statement};
use vkassay::spirv::passes::{self, Discard, LoopGuard};
use vkassay::spirv::{id_operand, parse, string_operand};

use crate::common::{files, outside};

const DISCARDS: [Discard; 4] = [Discard::Demote, Discard::Flag, Discard::Kill, Discard::Terminate];

const TO_SSA: [Passes; 9] = [
    Passes::WrapOpKill,
    Passes::DeadBranchElim,
    Passes::MergeReturn,
    Passes::InlineExhaustive,
    Passes::PrivateToLocal,
    Passes::SSARewrite,
    Passes::RedundancyElimination,
    Passes::AggressiveDCE,
    Passes::BlockMerge,
];

/// Each module as it is, then inlined and in SSA form, where phis and long-lived values abound.
static CORPUS: LazyLock<Vec<(String, Module)>> = LazyLock::new(|| {
    let assembler = assembler::compiled::CompiledAssembler::with_env(TargetEnv::Universal_1_6);
    let mut random = fastrand::Rng::with_seed(1);
    let mut corpus = Vec::new();
    let takes_all = std::env::var_os("VKASSAY_TEST_ALL").is_some();
    for (variable, takes_all) in [("VKASSAY_TEST_SEEDS", true), ("VKASSAY_TEST_TINT", takes_all)] {
        for path in files(&outside(variable), ".spvasm") {
            let text = fs::read_to_string(&path).unwrap();
            let one_in = if text.contains("OpLoopMerge") || text.contains("OpDemote") { 5 } else { 40 };
            if random.u32(..one_in) > 0 && !takes_all {
                continue;
            }
            // A file holds one module for each entry point.
            for text in text.split("; SPIR-V\n").filter(|text| text.contains("OpMemoryModel")) {
                let mut words = assembler.assemble(text, AssemblerOptions::default()).unwrap().as_words().to_vec();
                let minor: u32 = text.split_once("; Version: 1.").unwrap().1[..1].parse().unwrap();
                words[1] = 1 << 16 | minor << 8;
                let mut optimizer = opt::compiled::CompiledOptimizer::with_env(TargetEnv::Universal_1_6);
                for pass in TO_SSA {
                    optimizer.register_pass(pass);
                }
                let optimized = optimizer.optimize(&words, &mut |_| (), None);
                corpus.push((path.display().to_string(), parse(&words).unwrap()));
                corpus.extend(
                    optimized.map(|it| (format!("{}, optimised", path.display()), parse(it.as_words()).unwrap())),
                );
            }
        }
    }
    // spirv-opt sometimes leaves an OpUnreachable in a continue construct.
    corpus.retain(|(name, module)| !name.ends_with("optimised") || validate(module).is_ok());
    corpus
});

fn validate(module: &Module) -> Result<(), String> {
    let validator = val::compiled::CompiledValidator::with_env(TargetEnv::Vulkan_1_3);
    let options = ValidatorOptions { scalar_block_layout: true, ..ValidatorOptions::default() };
    validator.validate(module.assemble(), Some(options)).map_err(|error| format!("{error:?}"))
}

#[track_caller]
fn after<T>(name: &str, module: &Module, pass: impl FnOnce(&mut Module) -> Result<T, String>) -> Module {
    let mut module = module.clone();
    if let Err(error) = pass(&mut module).and_then(|_| validate(&module)) {
        panic!("{name}: {error}\n{}", rspirv::binary::Disassemble::disassemble(&module));
    }
    module
}

fn count(module: &Module, op: Op) -> usize {
    module.all_inst_iter().filter(|instruction| instruction.class.opcode == op).count()
}

/// The module as a fragment shader that demotes at random places, if that is valid.
fn with_random_discards(module: &Module, random: &mut fastrand::Rng) -> Option<Module> {
    let mut module = module.clone();
    let entry = module.entry_points.first_mut()?;
    if std::mem::replace(&mut entry.operands[0], ExecutionModel::Fragment.into()) != ExecutionModel::Fragment.into() {
        let origin = vec![entry.operands[1].clone(), ExecutionMode::OriginUpperLeft.into()];
        module.execution_modes = vec![statement(Op::ExecutionMode, origin)];
    }
    let mut blocks: Vec<_> = module.functions.iter_mut().flat_map(|function| &mut function.blocks).collect();
    for _ in 0..2 {
        let chosen = random.usize(..blocks.len());
        let block = &mut blocks[chosen];
        let variables = block.instructions.iter().filter(|it| it.class.opcode == Op::Variable).count();
        let at = random.usize(phi_count(block) + variables..=exit_position(block));
        block.instructions.insert(at, statement(Op::DemoteToHelperInvocation, vec![]));
    }
    let mut editor = Editor::new(&mut module);
    editor.set_capability(Capability::DemoteToHelperInvocation, true);
    editor.set_extension("SPV_EXT_demote_to_helper_invocation", true);
    validate(&module).ok().map(|()| module)
}

#[test]
#[ignore = "needs VKASSAY_TEST_SEEDS and VKASSAY_TEST_TINT"]
fn any_discard_lowers_to_any_other_and_declares_only_what_it_needs() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut lowered = 0;
    for (name, module) in CORPUS.iter() {
        let rounds = if count(module, Op::LoopMerge) > 0 { 4 } else { 1 };
        for module in (0..rounds).filter_map(|_| with_random_discards(module, &mut random)).collect::<Vec<_>>() {
            for first in DISCARDS {
                let name = format!("{name}, {first:?}");
                let once = after(&name, &module, |it| passes::lower_discard(it, first));
                let demotes = count(&once, Op::DemoteToHelperInvocation) > 0;
                assert_eq!(demotes, first == Discard::Demote, "{name}");
                let capability = statement(Op::Capability, vec![Capability::DemoteToHelperInvocation.into()]);
                let asks = count(&once, Op::IsHelperInvocationEXT) > 0;
                assert_eq!(once.capabilities.contains(&capability), demotes || asks, "{name}");
                let second = DISCARDS[random.usize(..DISCARDS.len())];
                after(&format!("{name}, {second:?}"), &once, |it| passes::lower_discard(it, second));
                after(&format!("{name}, limited"), &once, |it| passes::guard_loops(it, LoopGuard::Limit(3)));
                lowered += 1;
            }
        }
    }
    assert!(lowered >= CORPUS.len(), "only {lowered} lowerings of {} modules", CORPUS.len());
}

#[test]
#[ignore = "needs VKASSAY_TEST_SEEDS and VKASSAY_TEST_TINT"]
fn a_module_without_the_construct_stays_word_for_word() {
    for (name, module) in CORPUS.iter() {
        let mut changed = module.clone();
        if [Op::DemoteToHelperInvocation, Op::Kill, Op::TerminateInvocation].iter().all(|&op| count(module, op) == 0) {
            DISCARDS.into_iter().try_for_each(|discard| passes::lower_discard(&mut changed, discard)).unwrap();
        }
        if count(module, Op::LoopMerge) == 0 {
            passes::guard_loops(&mut changed, LoopGuard::CountUp).unwrap();
        }
        assert!(changed.assemble() == module.assemble(), "{name}");
    }
}

#[test]
#[ignore = "needs VKASSAY_TEST_SEEDS and VKASSAY_TEST_TINT"]
fn loop_guards_stack() {
    for (name, module) in CORPUS.iter().filter(|(_, module)| count(module, Op::LoopMerge) > 0) {
        let guards = [LoopGuard::Limit(5), LoopGuard::CountUp, LoopGuard::CountDown];
        guards
            .into_iter()
            .fold(module.clone(), |module, guard| after(name, &module, |it| passes::guard_loops(it, guard)));
    }
}

#[test]
#[ignore = "needs VKASSAY_TEST_SEEDS and VKASSAY_TEST_TINT"]
fn coherent_is_added_once() {
    for (name, module) in CORPUS.iter() {
        let mut bare = module.clone();
        bare.annotations.retain(|note| !note.operands.contains(&rspirv::spirv::Decoration::Coherent.into()));
        let once = after(name, &bare, passes::make_coherent);
        assert_eq!(after(name, &once, passes::make_coherent).annotations, once.annotations, "{name}");
        // Tint marks what is both read and written, so at least that much must come back.
        assert!(once.annotations.len() >= module.annotations.len(), "{name}");
    }
}

#[test]
#[ignore = "needs VKASSAY_TEST_SEEDS and VKASSAY_TEST_TINT"]
fn any_function_of_a_compute_shader_without_parameters_can_be_called() {
    let is_compute = |module: &Module| module.entry_points[0].operands[0] == Operand::from(ExecutionModel::GLCompute);
    for (name, module) in CORPUS.iter().filter(|(_, module)| is_compute(module)) {
        for function in module.functions.iter().filter(|function| function.parameters.is_empty()) {
            let note = module.debug_names.iter().find(|note| id_operand(note, 0) == function.def_id());
            if let Some(function) = note.and_then(|note| string_operand(note, 1)) {
                assert_eq!(after(name, module, |it| passes::call(it, function)).entry_points.len(), 1);
            }
        }
    }
}

#[test]
#[ignore = "needs VKASSAY_TEST_SEEDS and VKASSAY_TEST_TINT"]
fn any_private_or_workgroup_variable_can_be_probed() {
    let mut probed = 0;
    for (name, module) in CORPUS.iter() {
        let shader = Shader::parse(Language::Binary, bytemuck::cast_slice(&module.assemble())).unwrap();
        for (entry, stage) in shader.entry_points().into_iter().filter(|(_, stage)| *stage == Stage::Compute) {
            let (entry, lowering) = (Entry::Named(entry, stage), &Lowering::default());
            let request = Request { entry, constants: &[], lowering, watch: &[], groups: [2, 3, 1] };
            let mut names = match shader.compile(&request) {
                Err(error) if matches!(error.kind, ErrorKind::Unsupported) => continue,
                compiled => compiled.unwrap().local_names,
            };
            let all = names.clone();
            names.retain(|name| all.iter().filter(|other| *other == name).count() == 1);
            // `compile` validates what it returns.
            match shader.compile(&Request { watch: &names, ..request }) {
                Ok(compiled) => assert_eq!(compiled.watch.map_or(0, |it| it.regions.len()), names.len(), "{name}"),
                Err(error) => assert!(error.message.contains("128 MiB"), "{name}: {}", error.message),
            }
            probed += names.len();
        }
    }
    assert!(probed > 0);
}
