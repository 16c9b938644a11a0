//! The jobs that spirv-opt does for vkassay.

use spirv_tools::TargetEnv;
use spirv_tools::error::Message;
use spirv_tools::opt::compiled::CompiledOptimizer;
use spirv_tools::opt::{Optimizer, Options, Passes};
use spirv_tools::val::ValidatorOptions;

#[derive(Clone, Copy)]
pub(super) enum Task {
    /// Makes plain constants of specialization constants, and of expressions of them.
    FoldConstants,
    UpgradeMemoryModel,
    Performance,
}

pub(super) fn run(task: Task, words: &[u32]) -> Result<Vec<u32>, String> {
    let mut optimizer = CompiledOptimizer::with_env(TargetEnv::Universal_1_6);
    match task {
        Task::FoldConstants => optimizer
            .register_pass(Passes::FreezeSpecConstantValue)
            .register_pass(Passes::FoldSpecConstantOpAndComposite),
        Task::UpgradeMemoryModel => optimizer.register_pass(Passes::UpgradeMemoryModel),
        Task::Performance => optimizer.register_performance_passes(),
    };
    let options = Options {
        // Layout is checked on the result, under Vulkan's rules.
        validator_options: Some(ValidatorOptions { skip_block_layout: true, ..ValidatorOptions::default() }),
        max_id_bound: None,
        preserve_bindings: true,
        preserve_spec_constants: matches!(task, Task::Performance),
    };
    let mut last_message = None;
    let result = optimizer.optimize(words, &mut |found: Message| last_message = Some(found.message), Some(options));
    result.map(|binary| binary.as_words().to_vec()).map_err(|error| last_message.unwrap_or_else(|| error.to_string()))
}
