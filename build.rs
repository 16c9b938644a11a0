//! Tells Cargo about the built-in suite and baselines, and links the C++ runtime statically.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    // `include_dir!` cannot report files that are added later.
    for folder in ["cts-cases", "shaders", "baselines"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    if env::var_os("HOST") == env::var_os("TARGET") {
        link_cpp_runtime_statically()?;
    }
    Ok(())
}

/// A test machine then needs no libstdc++, and a driver can load its own, which may be newer. The
/// bundled compilers ask for `-lstdc++`, so the archive is put alone in a folder that is searched first.
fn link_cpp_runtime_statically() -> io::Result<()> {
    const ARCHIVE: &str = "libstdc++.a";
    let compiler = env::var_os("CXX").unwrap_or_else(|| "c++".into());
    let Ok(answer) = Command::new(compiler).arg(format!("-print-file-name={ARCHIVE}")).output() else { return Ok(()) };
    let archive = PathBuf::from(String::from_utf8_lossy(&answer.stdout).trim());
    if let Some(folder) = env::var_os("OUT_DIR").filter(|_| archive.is_file()) {
        fs::copy(archive, Path::new(&folder).join(ARCHIVE))?;
        println!("cargo::rustc-link-search=native={}", folder.display());
        allocate_cpp_objects_with_mimalloc();
    }
    Ok(())
}

/// Binds `new` and `delete` in the binary, whose Rust code uses mimalloc too. This is only safe with a static C++
/// runtime: otherwise the linker would export them, and they would replace the driver's.
fn allocate_cpp_objects_with_mimalloc() {
    const OPERATORS: [(&str, &str); 4] =
        [("_Znwm", "mi_new"), ("_ZnwmRKSt9nothrow_t", "mi_new_nothrow"), ("_ZdlPv", "mi_free"), ("_ZdlPvm", "mi_free")];
    let has = |key, value| env::var(key).is_ok_and(|found| found == value);
    // The mangled names are for a 64-bit `size_t` that is `unsigned long`.
    if has("CARGO_CFG_TARGET_OS", "linux") && has("CARGO_CFG_TARGET_POINTER_WIDTH", "64") {
        for (operator, function) in OPERATORS {
            println!("cargo::rustc-link-arg-bins=-Wl,--defsym={operator}={function}");
        }
    }
}
