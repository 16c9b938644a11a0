//! A copy of one thread, in a file: a header, the top of the stack, and the text of `/proc/self/maps`.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;

use bytemuck::{Pod, Zeroable};
use rustix::fs::{Mode, OFlags};

use super::registers::Registers;

/// No page is smaller, so a piece is readable as a whole or not at all.
const PIECE: u64 = 4096;
const STACK_AT: u64 = PIECE;
/// Some of a driver's functions have frames of 100 KiB.
const STACK_BYTES: u64 = 1 << 20;
const MAPS_AT: u64 = STACK_AT + STACK_BYTES;
pub const MAX_BYTES: u64 = 16 << 20;
/// A function may keep saved registers this far below the stack pointer.
const RED_ZONE: u64 = 128;

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Crash = 1,
    Sample,
}

/// Written last, so a snapshot that has a cause is complete.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    cause: u64,
    registers: Registers,
}

fn stack_start(registers: Registers) -> u64 {
    registers.stack.saturating_sub(RED_ZONE) / PIECE * PIECE
}

/// For a signal handler. It makes its system calls directly, since a preloaded library can wrap libc's `open` with a
/// lock, as Mesa's drm-shim does. Only the kernel reads the stack, so a bad pointer is an error and not a signal.
pub fn write(file: &File, cause: Cause, registers: Registers) -> rustix::io::Result<()> {
    erase(file)?;
    let mut has_begun = false;
    for offset in (0..STACK_BYTES).step_by(PIECE as usize) {
        let from = stack_start(registers).wrapping_add(offset);
        // SAFETY: the call changes no memory of this process, and the kernel checks the address.
        let is_copied =
            unsafe { libc::syscall(libc::SYS_pwrite64, file.as_raw_fd(), from, PIECE, STACK_AT + offset) } > 0;
        // After an overflow, the stack pointer is below the stack.
        if has_begun && !is_copied {
            break;
        }
        has_begun |= is_copied;
    }
    let maps = rustix::fs::open(c"/proc/self/maps", OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?;
    // Small, as another handler may have called this one on a small stack.
    let (mut text, mut at) = ([0; 512], MAPS_AT);
    while let count @ 1.. = rustix::io::read(&maps, &mut text)?
        && at + count as u64 <= MAX_BYTES
    {
        at += rustix::io::pwrite(file, &text[..count], at)? as u64;
    }
    rustix::io::pwrite(file, bytemuck::bytes_of(&Header { cause: cause as u64, registers }), 0).map(drop)
}

pub fn erase(file: &File) -> rustix::io::Result<()> {
    rustix::fs::ftruncate(file, 0)
}

fn header(file: &File) -> Option<Header> {
    let mut header = Header::zeroed();
    file.read_exact_at(bytemuck::bytes_of_mut(&mut header), 0).ok().map(|()| header)
}

pub fn cause(file: &File) -> Option<Cause> {
    let number = header(file)?.cause;
    [Cause::Crash, Cause::Sample].into_iter().find(|&cause| cause as u64 == number)
}

pub struct Snapshot {
    pub registers: Registers,
    bytes: Vec<u8>,
}

impl Snapshot {
    pub fn read(file: &File, cause: Cause) -> Option<Self> {
        let registers = header(file).filter(|header| header.cause == cause as u64)?.registers;
        let mut bytes = vec![0; file.metadata().ok()?.len().clamp(MAPS_AT, MAX_BYTES) as usize];
        file.read_exact_at(&mut bytes, 0).ok()?;
        Some(Self { registers, bytes })
    }

    /// What could not be copied is 0.
    pub fn stack_word(&self, address: u64) -> Option<u64> {
        let stack = &self.bytes[STACK_AT as usize..MAPS_AT as usize];
        let offset = address.checked_sub(stack_start(self.registers))?;
        Some(u64::from_ne_bytes(*stack.get(offset as usize..)?.first_chunk()?))
    }

    pub fn maps(&self) -> &[u8] {
        &self.bytes[MAPS_AT as usize..]
    }
}
