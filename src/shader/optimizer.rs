//! Runs spirv-opt's passes.

use std::collections::HashSet;

use rspirv::binary::Assemble;
use rspirv::dr;
use rspirv::spirv::{Capability, Op};
use spirv_tools::TargetEnv;
use spirv_tools::error::Message;
use spirv_tools::opt::compiled::CompiledOptimizer;
use spirv_tools::opt::{Optimizer, Options, Passes};
use spirv_tools::val::{Validator, ValidatorOptions};

use crate::spirv::cfg::{continue_constructs, label};

#[derive(Clone, Copy)]
pub(super) enum Task {
    /// Makes plain constants of specialization constants, and of expressions of them.
    FoldConstants,
    UpgradeMemoryModel,
    Performance,
    /// The same, with no check of its result. It is for the built-in suite, where a test checks every result.
    UncheckedPerformance,
    /// The passes of [`CAUTIOUS`], for a module that the stock list breaks.
    Cautious,
    Size,
    LegalizeHlsl,
    One(Passes),
}

/// Inlining and SSA form without two faults of the stock list, which has no way to leave a pass out:
/// its constant folding fails assertions on some arithmetic narrower than 32 bits, which would end the
/// worker, and its block merging breaks a continue construct that holds a loop or a switch.
const CAUTIOUS: [Passes; 14] = [
    Passes::WrapOpKill,
    Passes::DeadBranchElim,
    Passes::MergeReturn,
    Passes::InlineExhaustive,
    Passes::EliminateDeadFunctions,
    Passes::PrivateToLocal,
    Passes::LocalAccessChainConvert,
    Passes::LocalSingleBlockLoadStoreElim,
    Passes::LocalSingleStoreElim,
    Passes::SSARewrite,
    Passes::RedundancyElimination,
    Passes::DeadBranchElim,
    Passes::IfConversion,
    Passes::AggressiveDCE,
];

/// Whether block merging may break the module: a continue construct has control flow, or will once calls are inlined.
pub(super) fn has_complex_continue_construct(module: &dr::Module) -> bool {
    module.functions.iter().any(|function| {
        let continuing = continue_constructs(function);
        let blocks = function.blocks.iter().filter(|block| continuing.contains(&label(block)));
        let mut opcodes = blocks.flat_map(|block| &block.instructions).map(|instruction| instruction.class.opcode);
        opcodes.any(|op| matches!(op, Op::FunctionCall | Op::LoopMerge | Op::SelectionMerge))
    })
}

fn has_narrow_arithmetic(words: &[u32]) -> Result<bool, String> {
    let capabilities = crate::spirv::parse(words)?.capabilities;
    let narrow = [Capability::Float16, Capability::Int16, Capability::Int8].map(Into::into);
    Ok(capabilities.iter().flat_map(|declared| &declared.operands).any(|capability| narrow.contains(capability)))
}

/// Layout is checked on the final module, under Vulkan's rules.
fn any_layout() -> ValidatorOptions {
    ValidatorOptions { skip_block_layout: true, ..ValidatorOptions::default() }
}

/// Vulkan's rules come first, since the caller will ask for them anyway and that answer is cached.
fn is_valid(words: &[u32]) -> bool {
    super::validate::validate(words.to_vec()).is_ok()
        || spirv_tools::val::create(Some(TargetEnv::Universal_1_6)).validate(words, Some(any_layout())).is_ok()
}

pub(super) fn run(task: Task, words: &[u32]) -> Result<Vec<u32>, String> {
    let mut optimizer = CompiledOptimizer::with_env(TargetEnv::Universal_1_6);
    match task {
        Task::FoldConstants => optimizer
            .register_pass(Passes::FreezeSpecConstantValue)
            .register_pass(Passes::FoldSpecConstantOpAndComposite),
        Task::UpgradeMemoryModel => optimizer.register_pass(Passes::UpgradeMemoryModel),
        Task::Cautious => CAUTIOUS.into_iter().fold(&mut optimizer, |optimizer, pass| optimizer.register_pass(pass)),
        Task::One(pass) => optimizer.register_pass(pass),
        Task::Performance | Task::UncheckedPerformance | Task::Size | Task::LegalizeHlsl
            if has_narrow_arithmetic(words)? =>
        {
            return run(Task::Cautious, words);
        }
        Task::Performance | Task::UncheckedPerformance => optimizer.register_performance_passes(),
        Task::Size => optimizer.register_size_passes(),
        Task::LegalizeHlsl => optimizer.register_hlsl_legalization_passes(),
    };
    let options = Options {
        validator_options: Some(any_layout()),
        max_id_bound: None,
        preserve_bindings: true,
        preserve_spec_constants: matches!(task, Task::Performance | Task::UncheckedPerformance | Task::Cautious),
    };
    let mut last_message = None;
    let result = optimizer.optimize(words, &mut |found: Message| last_message = Some(found.message), Some(options));
    let binary = result.map_err(|error| last_message.unwrap_or_else(|| error.to_string()))?;
    match task {
        Task::UpgradeMemoryModel => load_handles_plainly(binary.as_words()),
        Task::Performance if !is_valid(binary.as_words()) => run(Task::Cautious, words),
        _ => Ok(binary.as_words().to_vec()),
    }
}

/// The upgrade marks the texel accesses of a coherent image, as it should, but also the load of the
/// image's handle, which is invalid.
fn load_handles_plainly(words: &[u32]) -> Result<Vec<u32>, String> {
    let mut module = crate::spirv::parse(words)?;
    let types = module.types_global_values.iter().filter(|global| global.class.opcode == Op::TypeImage);
    let images: HashSet<_> = types.map(|image| image.result_id).collect();
    for instruction in module.all_inst_iter_mut() {
        if instruction.class.opcode == Op::Load && images.contains(&instruction.result_type) {
            instruction.operands.truncate(1);
        }
    }
    Ok(module.assemble())
}
