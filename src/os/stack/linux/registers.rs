//! The registers that unwinding starts from, for each processor.

use bytemuck::{Pod, Zeroable};
use framehop::UnwindRegsNative;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Registers {
    pub instruction: u64,
    pub stack: u64,
    frame: u64,
    /// Only on processors whose calls leave the return address in a register.
    link: u64,
}

#[cfg(target_arch = "x86_64")]
impl Registers {
    pub fn of(context: &libc::mcontext_t) -> Self {
        let get = |register: i32| context.gregs[register as usize] as u64;
        Self { instruction: get(libc::REG_RIP), stack: get(libc::REG_RSP), frame: get(libc::REG_RBP), link: 0 }
    }

    pub fn for_unwinder(self) -> UnwindRegsNative {
        UnwindRegsNative::new(self.instruction, self.stack, self.frame)
    }

    /// As after a return from a function that has not yet done anything.
    pub fn returned(self, read: impl FnOnce(u64) -> Option<u64>) -> Option<Self> {
        Some(Self { instruction: read(self.stack)?, stack: self.stack + 8, ..self })
    }
}

#[cfg(target_arch = "aarch64")]
impl Registers {
    pub fn of(context: &libc::mcontext_t) -> Self {
        Self { instruction: context.pc, stack: context.sp, frame: context.regs[29], link: context.regs[30] }
    }

    pub fn for_unwinder(self) -> UnwindRegsNative {
        // Return addresses can be signed, in the bits above the 48 of an address.
        let mask = framehop::aarch64::PtrAuthMask(u64::MAX >> 16);
        UnwindRegsNative::new_with_ptr_auth_mask(mask, self.link, self.stack, self.frame)
    }

    /// As after a return from a function that has not yet done anything.
    pub fn returned(self, _: impl FnOnce(u64) -> Option<u64>) -> Option<Self> {
        Some(Self { instruction: self.link, ..self })
    }
}
