//! The child's signal handlers. Each writes a snapshot, and then lets the signal do what it would have done anyway.
//!
//! They take no lock and allocate nothing. They are installed before the driver is loaded, so the handlers of a
//! driver or a layer run first, and these get only what those pass on.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering};
use std::{mem, ptr};

use libc::{SIG_DFL, SIG_IGN, siginfo_t, ucontext_t};
use rustix::process::{Pid, getpid, getppid};
use rustix::thread::{Timespec, gettid, nanosleep};

use super::registers::Registers;
use super::snapshot::{self, Cause};
use super::threads;

/// The processor raises these. If the thread blocks one, the kernel ends the process without calling a handler.
const FAULTS: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP];
/// No driver uses it, and it is ignored by default: it cannot end a process or leave a core file.
const SAMPLE: c_int = libc::SIGURG;
/// How long a crashing thread waits for the snapshot of an earlier one, which its own death would cut short.
const MAX_WAIT_MS: u32 = 300;

type Handler = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

struct Installed {
    file: File,
    /// A process that the driver forks has the handlers too.
    process: Pid,
    /// Rust's own for a stack overflow, those of preloaded libraries, or the default.
    earlier: Vec<(c_int, libc::sigaction)>,
}

static INSTALLED: OnceLock<Installed> = OnceLock::new();
/// The thread whose snapshot counts, or 0.
static OWNER: AtomicI32 = AtomicI32::new(0);

pub fn install(file: File) {
    let crashes = FAULTS.into_iter().chain([libc::SIGABRT]).map(|signal| (signal, action_of(signal)));
    let earlier = crashes.filter(|(_, action)| action.sa_sigaction != SIG_IGN).collect();
    let installed = INSTALLED.get_or_init(|| Installed { file, process: getpid(), earlier });
    threads::prepare_all(FAULTS.into_iter().chain([SAMPLE]));
    for &(signal, _) in &installed.earlier {
        set_action(signal, on_crash as Handler as usize);
    }
    set_action(SAMPLE, on_sample as Handler as usize);
}

/// In the parent.
pub fn request_sample(process: Pid, thread: Pid) {
    // SAFETY: the call takes only numbers.
    unsafe { libc::syscall(libc::SYS_tgkill, process.as_raw_pid(), thread.as_raw_pid(), SAMPLE) };
}

fn action_of(signal: c_int) -> libc::sigaction {
    // SAFETY: zeros are a valid `sigaction`, and the call only fills it.
    unsafe {
        let mut action = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action
    }
}

fn set_action(signal: c_int, handler: libc::sighandler_t) {
    // SAFETY: zeros are a valid `sigaction`, and `handler` is the default or a `Handler`, as SA_SIGINFO requires.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (handler, libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART);
        libc::sigaddset(&mut action.sa_mask, SAMPLE);
        libc::sigaction(signal, &action, ptr::null_mut());
    }
}

fn sleep_a_millisecond() {
    let _ = nanosleep(&Timespec { tv_sec: 0, tv_nsec: 1_000_000 });
}

impl Installed {
    /// Returns whether this call became the owner. The first crash counts: the threads of a CPU driver often crash
    /// together, and Rust's handler calls `abort`.
    fn record(&self, cause: Cause, context: Option<&ucontext_t>) -> bool {
        let Some(context) = context.filter(|_| getpid() == self.process) else { return false };
        let thread = gettid().as_raw_pid();
        let Err(owner) = OWNER.compare_exchange(0, thread, Ordering::Acquire, Ordering::Relaxed) else {
            let _ = snapshot::write(&self.file, cause, Registers::of(&context.uc_mcontext));
            return true;
        };
        let waits = (0..MAX_WAIT_MS).take_while(|_| owner != thread && OWNER.load(Ordering::Relaxed) == owner);
        waits.for_each(|_| sleep_a_millisecond());
        false
    }
}

unsafe extern "C" fn on_crash(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let Some(installed) = INSTALLED.get() else { return };
    let Some((_, earlier)) = installed.earlier.iter().find(|(known, _)| *known == signal) else { return };
    // SAFETY: the pointers are the kernel's, or null from a handler that has none to pass on. `errno` is this thread's.
    let (details, interrupted, errno) =
        unsafe { (info.as_ref(), context.cast::<ucontext_t>().as_ref(), *libc::__errno_location()) };
    let is_fault = details.is_some_and(|details| details.si_code > 0);
    let is_owner = installed.record(Cause::Crash, interrupted);
    if earlier.sa_sigaction == SIG_DFL {
        return end_by(signal, info);
    }
    // SAFETY: the flag tells the type of the earlier handler, and it gets what the kernel would have given it.
    unsafe {
        *libc::__errno_location() = errno;
        match earlier.sa_flags & libc::SA_SIGINFO {
            0 => mem::transmute::<usize, unsafe extern "C" fn(c_int)>(earlier.sa_sigaction)(signal),
            _ => mem::transmute::<usize, Handler>(earlier.sa_sigaction)(signal, info, context),
        }
    }
    if earlier.sa_flags & libc::SA_RESETHAND != 0 {
        set_action(signal, SIG_DFL);
    }
    // A handler gives up by restoring the default, so that the instruction faults again and ends the process.
    let has_given_up = action_of(signal).sa_sigaction == SIG_DFL;
    if is_owner && !(has_given_up && is_fault) {
        if !has_given_up {
            let _ = snapshot::erase(&installed.file);
        }
        OWNER.store(0, Ordering::Release);
    }
}

/// The signal stays blocked until the handler returns, so a core file shows the original place and cause.
fn end_by(signal: c_int, info: *mut siginfo_t) {
    set_action(signal, SIG_DFL);
    let (process, thread) = (getpid().as_raw_pid(), gettid().as_raw_pid());
    // SAFETY: the calls change no memory, and the kernel checks `info`.
    unsafe {
        if libc::syscall(libc::SYS_rt_tgsigqueueinfo, process, thread, signal, info) != 0 {
            libc::raise(signal);
        }
    }
}

unsafe extern "C" fn on_sample(_: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the pointers are the kernel's, or null. The sender's id is a plain number, whatever sent the signal.
    let (sender, interrupted) = unsafe { (info.as_ref().map(|it| it.si_pid()), context.cast::<ucontext_t>().as_ref()) };
    let is_from_parent = sender == getppid().map(Pid::as_raw_pid);
    if is_from_parent && INSTALLED.get().is_some_and(|installed| installed.record(Cause::Sample, interrupted)) {
        // The parent kills this process next. Until then, the driver must not see an interrupted call and complain.
        loop {
            sleep_a_millisecond();
        }
    }
}
