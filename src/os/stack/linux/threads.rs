//! Lets a signal handler run on every thread, also on those that a driver starts.
//!
//! Two things keep it from running. Mesa starts its threads with nearly all signals blocked, and a thread that has
//! overflowed its stack needs another one for the handler. Only the thread itself can change either. So this program
//! defines `pthread_create`, which the dynamic linker then prefers to libc's.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{mem, ptr};

use libc::{pthread_attr_t, pthread_t};
use rustix::mm::{MapFlags, MprotectFlags, ProtFlags, mmap_anonymous, mprotect, munmap};

/// The handlers of a driver or a layer can run on it too. Pages that are never used cost nothing.
const SIGNAL_STACK_BYTES: usize = 512 << 10;
/// The lowest part of a signal stack. It is a whole number of pages on every system.
const GUARD_BYTES: usize = 64 << 10;

/// `pthread_exit` unwinds through it.
type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;
type Create = unsafe extern "C" fn(*mut pthread_t, *const pthread_attr_t, Routine, *mut c_void) -> c_int;

struct Preparation {
    unblocked: libc::sigset_t,
    /// Frees a thread's signal stack. A `thread_local!` would take the dynamic linker's lock, which the thread's
    /// creator holds if it is a library's constructor.
    key: libc::pthread_key_t,
}

static PREPARATION: OnceLock<Preparation> = OnceLock::new();

/// For the calling thread, and for each that starts later.
pub fn prepare_all(signals: impl Iterator<Item = c_int>) {
    // SAFETY: zeros are an empty set, the calls only fill their arguments, and the key holds only signal stacks.
    let preparation = unsafe {
        let mut preparation = Preparation { unblocked: mem::zeroed(), key: 0 };
        signals.for_each(|signal| _ = libc::sigaddset(&mut preparation.unblocked, signal));
        if libc::pthread_key_create(&mut preparation.key, Some(free_signal_stack)) != 0 {
            return;
        }
        preparation
    };
    PREPARATION.get_or_init(|| preparation).prepare_this_thread();
}

impl Preparation {
    fn prepare_this_thread(&self) {
        let (access, flags) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE | MapFlags::STACK);
        // SAFETY: the mapping is new, and stays until this thread ends.
        unsafe {
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &self.unblocked, ptr::null_mut());
            let Ok(stack) = mmap_anonymous(ptr::null_mut(), SIGNAL_STACK_BYTES, access, flags) else { return };
            let _ = mprotect(stack, GUARD_BYTES, MprotectFlags::empty());
            libc::pthread_setspecific(self.key, stack);
            let stack = libc::stack_t { ss_sp: stack, ss_flags: 0, ss_size: SIGNAL_STACK_BYTES };
            libc::sigaltstack(&stack, ptr::null_mut());
        }
    }
}

unsafe extern "C" fn free_signal_stack(stack: *mut c_void) {
    let none = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
    // SAFETY: `stack` is this thread's own mapping, and the first call fails if a handler is running on it.
    unsafe {
        if libc::sigaltstack(&none, ptr::null_mut()) == 0 {
            let _ = munmap(stack, SIGNAL_STACK_BYTES);
        }
    }
}

struct Start(&'static Preparation, Routine, *mut c_void);

unsafe extern "C-unwind" fn start_thread(start: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` gave this thread the box. It is freed here, so nothing is left to drop in this frame.
    let Start(preparation, routine, argument) = *unsafe { Box::from_raw(start.cast()) };
    preparation.prepare_this_thread();
    // SAFETY: this is the call that the thread's creator asked for.
    unsafe { routine(argument) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_create(
    thread: *mut pthread_t,
    attributes: *const pthread_attr_t,
    routine: Routine,
    argument: *mut c_void,
) -> c_int {
    static NEXT: OnceLock<Option<Create>> = OnceLock::new();
    // Not `get_or_init`: `dlsym` waits for the dynamic linker's lock, whose holder may call this function.
    let next = NEXT.get().copied().unwrap_or_else(|| {
        // SAFETY: the name is a C string, and a function of that name has this type.
        let next = unsafe {
            mem::transmute::<*mut c_void, Option<Create>>(libc::dlsym(libc::RTLD_NEXT, c"pthread_create".as_ptr()))
        };
        *NEXT.get_or_init(|| next)
    });
    let Some(create) = next else { return libc::ENOSYS };
    // SAFETY: the arguments are the caller's. The new thread owns the box, if there is a new thread.
    unsafe {
        let Some(preparation) = PREPARATION.get() else { return create(thread, attributes, routine, argument) };
        let start = Box::into_raw(Box::new(Start(preparation, routine, argument)));
        let error = create(thread, attributes, start_thread, start.cast());
        if error != 0 {
            drop(Box::from_raw(start));
        }
        error
    }
}
