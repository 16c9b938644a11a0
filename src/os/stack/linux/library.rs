//! What an ELF file says about the code in it: unwind tables, symbols and the build id.

use std::fs::File;
use std::io::{Cursor, Read, Seek};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use framehop::{ExplicitModuleSectionInfo, Module};
use gimli::{BaseAddresses, EhFrame, EhFrameHdr, NativeEndian, UnwindSection};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSegment, ObjectSymbol, ReadCache, SymbolKind};

use crate::os::Code;
use crate::os::stack::frame::VDSO;

/// Where debug packages install their files.
const DEBUG_FILES: &str = "/usr/lib/debug/.build-id";
/// The names of C++ templates have no limit.
const SYMBOL_BYTES: usize = 200;

pub trait Source: Read + Seek {}
impl<T: Read + Seek> Source for T {}

/// Reads only the parts that are asked for: LLVM has over 100 MB.
pub type Contents = ReadCache<Box<dyn Source>>;
type Elf<'c> = ElfFile64<'c, Endianness, &'c Contents>;

/// Of the mapping that `/proc/PID/maps` calls `path`.
pub fn contents(path: &Path, mapped_bytes: u64) -> Option<Contents> {
    if path == Path::new(VDSO) {
        // It has no file, but every process has the same one.
        // SAFETY: the call takes only a number.
        let (address, mut bytes) = (unsafe { libc::getauxval(libc::AT_SYSINFO_EHDR) }, vec![0; mapped_bytes as usize]);
        File::open("/proc/self/mem").ok()?.read_exact_at(&mut bytes, address).ok()?;
        return Some(ReadCache::new(Box::new(Cursor::new(bytes))));
    }
    // Opening a device could have effects.
    let file = (path.is_absolute() && path.is_file()).then(|| File::open(path))?.ok()?;
    Some(ReadCache::new(Box::new(file)))
}

pub struct Library<'c> {
    name: String,
    elf: Elf<'c>,
    /// What the dynamic linker added to the file's addresses.
    bias: u64,
}

impl<'c> Library<'c> {
    /// The byte at `file_offset` was at `address` in the process.
    pub fn new(path: &Path, contents: &'c Contents, address: u64, file_offset: u64) -> Option<Self> {
        let elf = Elf::parse(contents).ok()?;
        let offset = elf.segments().find_map(|segment| {
            let (start, size) = segment.file_range();
            Some(segment.address() + file_offset.checked_sub(start).filter(|&within| within < size)?)
        })?;
        Some(Self { name: path.file_name()?.to_string_lossy().into(), elf, bias: address.wrapping_sub(offset) })
    }

    fn section(&self, name: &str) -> Option<(Range<u64>, &'c [u8])> {
        let section = self.elf.section_by_name(name)?;
        Some((section.address()..section.address() + section.size(), section.data().ok()?))
    }

    pub fn module(&self, addresses: Range<u64>) -> Module<&'c [u8]> {
        let ((eh_frame_svma, eh_frame), (eh_frame_hdr_svma, eh_frame_hdr)) =
            (self.section(".eh_frame").unzip(), self.section(".eh_frame_hdr").unzip());
        let sections = ExplicitModuleSectionInfo {
            eh_frame_svma,
            eh_frame,
            eh_frame_hdr_svma,
            eh_frame_hdr,
            ..Default::default()
        };
        Module::new(self.name.clone(), addresses, self.bias, sections)
    }

    pub fn code_at(&self, address: u64) -> Code {
        let offset = address.wrapping_sub(self.bias);
        let build_id = self.elf.build_id().ok().flatten();
        let build_id: Option<String> = build_id.map(|id| id.iter().map(|byte| format!("{byte:02x}")).collect());
        let symbol = symbol_at(&self.elf, offset).or_else(|| {
            let (folder, file) = build_id.as_ref()?.split_at_checked(2)?;
            let debug_file = contents(Path::new(&format!("{DEBUG_FILES}/{folder}/{file}.debug")), 0)?;
            symbol_at(&Elf::parse(&debug_file).ok()?, offset)
        });
        Code { library: self.name.clone(), offset, function: self.function_at(offset), symbol, build_id }
    }

    fn function_at(&self, offset: u64) -> Option<u64> {
        let ((frames_at, frames), (index_at, index)) = (self.section(".eh_frame")?, self.section(".eh_frame_hdr")?);
        let bases = BaseAddresses::default().set_eh_frame(frames_at.start).set_eh_frame_hdr(index_at.start);
        let index = EhFrameHdr::new(index, NativeEndian).parse(&bases, 8).ok()?;
        let frames = EhFrame::new(frames, NativeEndian);
        Some(index.table()?.fde_for_address(&frames, &bases, offset, EhFrame::cie_from_offset).ok()?.initial_address())
    }
}

/// Only a symbol that covers the offset. In a stripped library, the nearest one is an unrelated exported function.
fn symbol_at(elf: &Elf, offset: u64) -> Option<String> {
    let symbol = elf.dynamic_symbols().chain(elf.symbols()).find(|symbol| {
        let covers = offset.checked_sub(symbol.address()).is_some_and(|within| within < symbol.size());
        covers && symbol.kind() == SymbolKind::Text && !symbol.is_undefined()
    })?;
    let mut name = demangled(symbol.name().ok()?);
    if name.len() > SYMBOL_BYTES {
        name.replace_range(name.floor_char_boundary(SYMBOL_BYTES).., "…");
    }
    Some(name)
}

/// Without parameters, and without Rust's hash.
fn demangled(name: &str) -> String {
    // Rust's older names are valid C++ names too, so Rust goes first.
    let rust = rustc_demangle::try_demangle(name).ok().map(|name| format!("{name:#}"));
    let cpp = || {
        let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
        // The parser would also take the C function `f` for the type `float`.
        name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name))?.ok()?.demangle_with_options(&options).ok()
    };
    rust.or_else(cpp).unwrap_or_else(|| name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_c_cpp_and_rust_read_as_in_their_source() {
        assert_eq!(demangled("f"), "f");
        assert_eq!(demangled("_ZN3aco11validate_irEPNS_7ProgramE"), "aco::validate_ir");
        assert_eq!(demangled("_ZN6nak_rs4sm706encode17h0123456789abcdefE"), "nak_rs::sm70::encode");
    }
}
