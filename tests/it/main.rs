//! The integration tests, in folders that mirror `src/`. They are one program, so that it is linked once.

mod architecture;
mod case {
    mod amber {
        mod fuzz;
        mod khronos;
        mod probes;
        mod scripts;
    }
    mod errors;
    mod format;
    mod litmus {
        mod model;
        mod programs;
    }
}
mod cli {
    mod commands;
    mod editing;
}
mod common;
mod generate;
mod manual;
mod oracle;
mod reference;
mod report;
mod results {
    mod baselines;
    mod nightly;
    mod released;
}
mod run {
    mod compile_only;
    mod endurance;
    mod gpu_compilers;
    mod isolation;
    mod litmus;
    mod sweep;
}
mod shader;
mod spirv {
    mod passes;
    mod validity;
}
mod suite {
    mod mutation;
    mod variants;
}
mod triage {
    mod bisect;
    mod bugs;
    mod fuzz;
    mod reduce;
    mod repro;
    mod trace;
}
mod vulkan;
mod worker {
    mod faults;
    mod lifetime;
    mod stack;
}
