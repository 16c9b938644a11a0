//! Walks the stack of a snapshot, with the unwind tables of the libraries that it had mapped.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use framehop::{CacheNative, FrameAddress, MayAllocateDuringUnwind, Unwinder, UnwinderNative};

use super::library::{self, Contents, Library};
use super::snapshot::Snapshot;
use crate::os::{Frame, MAX_FRAMES};

/// Memory that holds code.
struct Mapping<'s> {
    addresses: Range<u64>,
    file_offset: u64,
    path: &'s Path,
    contents: OnceCell<Option<Contents>>,
}

impl<'s> Mapping<'s> {
    /// From a line such as `7f12000-7f13000 r-xp 00026000 fe:00 1234    /usr/lib/libc.so.6`.
    fn parse(line: &'s [u8]) -> Option<Self> {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut text = || str::from_utf8(fields.next()?).ok();
        let ((start, end), access, file_offset) = (text()?.split_once('-')?, text()?, text()?);
        let path = Path::new(OsStr::from_bytes(fields.nth(2).unwrap_or_default().trim_ascii_start()));
        let number = |text| u64::from_str_radix(text, 16).ok();
        let (addresses, file_offset) = (number(start)?..number(end)?, number(file_offset)?);
        access.contains('x').then_some(Self { addresses, file_offset, path, contents: OnceCell::new() })
    }

    fn library(&self, address: u64) -> Option<Library<'_>> {
        let Range { start, end } = self.addresses;
        let contents = self.contents.get_or_init(|| library::contents(self.path, end - start)).as_ref()?;
        Library::new(self.path, contents, address, self.file_offset + (address - start))
    }
}

/// The innermost first. It ends where this program called a driver: the rest would say nothing about the driver.
pub fn frames(snapshot: &Snapshot) -> Vec<Frame> {
    let mappings: Vec<_> = snapshot.maps().split(|&byte| byte == b'\n').filter_map(Mapping::parse).collect();
    let mapping_at = |address| mappings.iter().find(|mapping| mapping.addresses.contains(&address));
    let program = std::env::current_exe().unwrap_or_default();

    let mut frames = Vec::new();
    let mut registers = snapshot.registers;
    let mut next = Some(FrameAddress::from_instruction_pointer(registers.instruction));
    if mapping_at(registers.instruction).is_none() {
        frames.push(Frame::Wild);
        // Most likely it was a call through a bad pointer.
        let Some(caller) = registers.returned(|address| snapshot.stack_word(address)) else { return frames };
        (registers, next) = (caller, FrameAddress::from_return_address(caller.instruction));
    }

    let (mut registers, mut cache) = (registers.for_unwinder(), CacheNative::<MayAllocateDuringUnwind>::new());
    let mut has_met_driver = false;
    while let Some(frame) = next.filter(|_| frames.len() < MAX_FRAMES) {
        let address = frame.address_for_lookup();
        let Some(mapping) = mapping_at(address) else { break };
        let is_own = mapping.path == program;
        if is_own && has_met_driver {
            break;
        }
        // Generated code need not keep a frame pointer, so whatever came next would be a guess.
        let Some(library) = mapping.library(address) else {
            frames.push(Frame::Generated);
            break;
        };
        let found = Frame::Library(library.code_at(address));
        has_met_driver |= !is_own && !found.is_runtime();
        frames.push(found);

        let mut unwinder = UnwinderNative::new();
        unwinder.add_module(library.module(mapping.addresses.clone()));
        let read = &mut |address| snapshot.stack_word(address).ok_or(());
        let caller = unwinder.unwind_frame(frame, &mut registers, &mut cache, read);
        next = caller.ok().flatten().and_then(FrameAddress::from_return_address);
    }
    frames
}
