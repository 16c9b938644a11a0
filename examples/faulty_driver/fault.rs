//! The faults, and which of them a shader gets.

use heck::ToSnakeCase;

use crate::shader::Shader;
use crate::{setting, shared};

/// A shader asks for `LoseDevice` with a variable or function whose name contains `fault_lose_device`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// Prints a line to stdout and one to stderr while compiling; the second has markup and a byte that is not UTF-8.
    Noise,
    /// SIGSEGV while compiling.
    Segfault,
    /// A failed assertion on stderr, then SIGABRT, while compiling.
    Abort,
    /// SIGBUS while compiling.
    Bus,
    /// SIGTRAP while compiling.
    Trap,
    /// Endless recursion while compiling.
    Overflow,
    /// SIGABRT inside `free`, while compiling.
    DoubleFree,
    /// A call to an address with nothing at it, while compiling.
    WildJump,
    /// SIGILL in generated code, while compiling.
    BadCode,
    /// An endless loop while compiling.
    Spin,
    /// The faults from `Segfault` to `Spin` happen on a thread of the driver.
    OnThread,
    /// Works, with a handler of its own for SIGSEGV.
    TrackWrites,
    /// An endless wait while compiling.
    HangCompile,
    /// Making the pipeline gives `VK_ERROR_OUT_OF_DEVICE_MEMORY`.
    OutOfMemory,
    /// Making the pipeline gives `VK_ERROR_UNKNOWN`.
    Refuse,
    /// The constant 42 becomes 43, and atomic additions subtract.
    Corrupt,
    /// Every product of two `f32` is 0.1% too large.
    Skew,
    /// Atomic additions and exchanges become a load and a store.
    Split,
    /// Of two atomic accesses in a row, the second goes first.
    Swap,
    /// `Corrupt` the first time that this very shader is compiled, and every second time after.
    Flaky,
    /// Works, and spoils this process for `Victim`.
    Poison,
    /// `Corrupt` in a process that has compiled `Poison`.
    Victim,
    /// Works, and never frees 100 MiB. The fifth time in a process, it aborts for want of memory.
    Leak,
    /// Storage buffers are bound 16 bytes too low.
    StrayWrite,
    HangQueue,
    /// This process's devices are lost.
    LoseDevice,
    /// Every process's devices are lost, and no new one can be made.
    KillDevice,
    /// Works, after a second on the queue.
    Slow,
    /// Loses the device of every process with work on the queue. It first waits up to a second for a `Slow` one.
    ResetAll,
    /// Sends SIGKILL to the parent process from the queue, as if the machine had gone down.
    KillSupervisor,
}

use Fault::*;

#[rustfmt::skip]
const ALL: [Fault; 30] = [
    Noise, TrackWrites, Segfault, Abort, Bus, Trap, Overflow, DoubleFree, WildJump, BadCode, Spin, OnThread,
    HangCompile, OutOfMemory, Refuse, Corrupt, Flaky, Poison, Victim, StrayWrite, HangQueue,
    LoseDevice, KillDevice, Slow, ResetAll, KillSupervisor, Leak, Split, Swap, Skew,
];

impl Fault {
    pub fn named(name: &str) -> Self {
        ALL.into_iter().find(|fault| fault.name() == name).expect("the environment names a fault")
    }

    fn name(self) -> String {
        format!("{self:?}").to_snake_case()
    }
}

/// The shader's faults. Each is also a line of `faults.log`: the fault, then the shader's names.
pub fn of(shader: &Shader) -> Vec<Fault> {
    let names = shader.names().join(" ");
    let marked = ALL.into_iter().filter(|fault| names.contains(&format!("fault_{}", fault.name())));
    let faults: Vec<_> = marked.chain(by_share(shader.hash())).collect();
    for fault in &faults {
        shared::log(&format!("{} {names}\n", fault.name()));
    }
    faults
}

fn by_share(hash: u64) -> Option<Fault> {
    let share = setting("SHARE")?;
    let (percent, names) = share.split_once(':').expect("FAULTY_DRIVER_SHARE is PERCENT:FAULT,…");
    let faults: Vec<_> = names.split(',').map(Fault::named).collect();
    (hash % 100 < percent.parse().unwrap()).then(|| faults[(hash / 100) as usize % faults.len()])
}
