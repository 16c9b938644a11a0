//! Ways to crash or spin. Each is a function of its own, so that a test can look for its name in a stack.

use std::ffi::{c_int, c_void};
use std::hint::black_box;
use std::sync::OnceLock;
use std::{mem, ptr, thread};

use crate::fault::Fault;

const PAGE: usize = 4096;

/// Does nothing for a fault of another kind.
#[inline(never)]
pub fn commit(fault: Fault) {
    match fault {
        Fault::Segfault => segfault(),
        Fault::Abort => fail_assertion(),
        Fault::Bus => read_past_file(),
        Fault::Trap => trap(),
        Fault::Overflow => _ = recurse(0),
        Fault::DoubleFree => free_twice(),
        Fault::WildJump => call(ptr::without_provenance_mut(PAGE)),
        Fault::BadCode => call(generate_bad_code()),
        Fault::Spin => spin(),
        _ => {}
    }
    // A call in last place would leave no frame.
    black_box(());
}

/// As Mesa's threads, it starts with its signals blocked. The caller waits for it.
pub fn commit_on_thread(fault: Fault) {
    // SAFETY: zeros are a valid set, and the calls change only the sets and this thread's mask.
    unsafe {
        let (mut all, mut before) = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut before);
        let thread = thread::spawn(move || commit(fault));
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        thread.join().unwrap();
    }
}

#[inline(never)]
fn segfault() {
    eprintln!("faulty: about to segfault");
    // SAFETY: none; the first page is never mapped, so this ends the process. A raised signal would not, as Rust's
    // stack-overflow handler takes the first.
    unsafe { ptr::dangling_mut::<u32>().write_volatile(0) }
}

#[inline(never)]
fn fail_assertion() {
    eprintln!("faulty: assertion `shader is sane' failed");
    // SAFETY: it has no requirements.
    unsafe { libc::abort() }
}

fn map(access: c_int, flags: c_int, file: c_int) -> *mut c_void {
    // SAFETY: the mapping is new.
    let page = unsafe { libc::mmap(ptr::null_mut(), PAGE, access, libc::MAP_PRIVATE | flags, file, 0) };
    assert_ne!(page, libc::MAP_FAILED);
    page
}

#[inline(never)]
fn read_past_file() {
    // SAFETY: none; the file is empty.
    unsafe { map(libc::PROT_READ, 0, libc::memfd_create(c"empty".as_ptr(), 0)).cast::<u8>().read_volatile() };
}

#[inline(never)]
fn trap() {
    // SAFETY: it has no requirements.
    black_box(unsafe { libc::raise(libc::SIGTRAP) });
}

#[inline(never)]
fn recurse(depth: u64) -> u64 {
    if black_box(true) { black_box(recurse(depth + 1)) } else { depth }
}

/// The block is too large for a thread's cache, so glibc notices while it holds the allocator's lock.
#[inline(never)]
fn free_twice() {
    // SAFETY: none.
    unsafe {
        let block = black_box(libc::malloc(PAGE));
        libc::free(black_box(block));
        libc::free(black_box(block));
    }
    black_box(());
}

fn generate_bad_code() -> *mut c_void {
    let code = map(libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC, libc::MAP_ANONYMOUS, -1);
    // SAFETY: the page is writable. These bytes are no instruction on x86-64 or AArch64.
    unsafe { code.write_bytes(0xff, PAGE) };
    code
}

#[inline(never)]
fn call(address: *mut c_void) {
    // SAFETY: none.
    unsafe { mem::transmute::<*mut c_void, extern "C" fn()>(black_box(address))() };
    black_box(());
}

#[inline(never)]
fn spin() {
    while black_box(true) {}
}

/// The protected page, and the handler that was there before.
static TRACKING: OnceLock<(usize, libc::sigaction)> = OnceLock::new();

/// As a capture layer: learns of a write to a page by its SIGSEGV, and passes any other to the earlier handler.
pub fn track_a_write() {
    type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    unsafe extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
        let (page, earlier) = TRACKING.get().unwrap();
        // SAFETY: the arguments are the kernel's, and in a Rust program the earlier handler has this type.
        unsafe {
            match (*info).si_addr() as usize == *page {
                true => _ = libc::mprotect(*page as _, PAGE, libc::PROT_WRITE),
                false => mem::transmute::<usize, Handler>(earlier.sa_sigaction)(signal, info, context),
            }
        }
    }
    // SAFETY: zeros are a valid `sigaction`, and the handler makes the page writable.
    unsafe {
        let (page, _) = *TRACKING.get_or_init(|| {
            let (mut action, mut earlier): (libc::sigaction, _) = mem::zeroed();
            (action.sa_sigaction, action.sa_flags) = (on_fault as Handler as usize, libc::SA_SIGINFO);
            libc::sigaction(libc::SIGSEGV, &action, &mut earlier);
            (map(libc::PROT_NONE, libc::MAP_ANONYMOUS, -1) as usize, earlier)
        });
        (page as *mut u8).write_volatile(1);
    }
}
