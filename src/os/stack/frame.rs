//! One frame of a thread's stack. It has no address and no folder, so it is the same in every run.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A failed assertion takes about six frames to reach `abort`, and a Rust panic about fifteen.
pub const MAX_FRAMES: usize = 32;

/// The libraries that a driver calls to copy, allocate, lock or abort, by the start of their names.
const RUNTIME: [&str; 10] =
    ["libc.", "libc-", "libm.", "libpthread", "libstdc++", "libc++", "libgcc_s", "ld-", "libasan", VDSO];
/// How the names of the allocator's functions end. Each has several, such as `free`, `cfree` and `__libc_free`.
const ALLOCATOR: [&str; 3] = ["alloc", "free", "memalign"];
/// The code that Linux adds to every process.
pub(super) const VDSO: &str = "[vdso]";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Frame {
    Library(Code),
    /// Code in no library, such as a shader that a CPU driver has compiled. Its caller cannot be found.
    Generated,
    /// The thread jumped to an address that holds no code.
    Wild,
}

/// An instruction of a library, or of the program.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Code {
    /// The file's name.
    pub library: String,
    /// As the library's symbols and debug information count. In a caller, it is the last byte of the call: the
    /// return address can belong to another line or function.
    pub offset: u64,
    /// The offset at which the function starts. Unwind tables give it, so a stripped library has it too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    /// In hexadecimal. Offsets mean nothing in another build, and debug packages are found by this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build_id: Option<String>,
}

impl Frame {
    pub fn code(&self) -> Option<&Code> {
        match self {
            Self::Library(code) => Some(code),
            Self::Generated | Self::Wild => None,
        }
    }

    /// Whether it is in the C or C++ runtime, where unrelated crashes look alike.
    pub fn is_runtime(&self) -> bool {
        self.code().is_some_and(|code| RUNTIME.iter().any(|start| code.library.starts_with(start)))
    }
}

/// The frame that says most about a stack: the first one in a driver, or else the first.
pub fn top_frame(stack: &[Frame]) -> Option<&Frame> {
    stack.iter().find(|frame| !frame.is_runtime() && **frame != Frame::Wild).or(stack.first())
}

/// The top frame of a crash. `None` where the place is chance: a stack overflows anywhere in its recursion, and any later call of the
/// allocator can find a damaged heap.
pub fn crash_site(stack: &[Frame]) -> Option<&Frame> {
    let times = |frame| stack.iter().filter(|&other| other == frame).count();
    let is_endless = stack.len() == MAX_FRAMES && stack.iter().any(|frame| times(frame) > 2);
    let runtime = stack.iter().take_while(|frame| frame.is_runtime());
    let mut symbols = runtime.filter_map(|frame| frame.code()?.symbol.as_deref());
    let is_in_allocator = symbols.any(|symbol| ALLOCATOR.iter().any(|name| symbol.ends_with(name)));
    top_frame(stack).filter(|_| !is_endless && !is_in_allocator)
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Library(Code { library, offset, symbol, .. }) => {
                write!(f, "{library}+{offset:#x}")?;
                symbol.iter().try_for_each(|symbol| write!(f, " {symbol}"))
            }
            Self::Generated => f.write_str("code in no library, such as a compiled shader"),
            Self::Wild => f.write_str("an address that holds no code"),
        }
    }
}
