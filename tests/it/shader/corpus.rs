//! Compiles the Tint shaders and the seeds in `../shared`, where that folder exists.

use std::path::Path;

use vkassay::shader::{Entry, ErrorKind, Language, Lowering, Request, Shader};

#[test]
fn assembly_that_another_compiler_made_is_accepted_or_unsupported_and_no_wgsl_panics() {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared");
    if !shared.join("tint").exists() {
        eprintln!("not run: {} is absent", shared.display());
        return;
    }
    let (mut compiled, mut wrong) = (0, Vec::new());
    let files = ["seeds", "tint"].into_iter().flat_map(|folder| walkdir::WalkDir::new(shared.join(folder)));
    for path in files.map(|file| file.unwrap().into_path()) {
        let Some(language) = Language::of_file(&path.to_string_lossy()) else { continue };
        // Tint prints one module for each entry point, all into one file.
        let text = std::fs::read_to_string(&path).unwrap();
        for module in
            text.split("; SPIR-V\n").filter(|part| language == Language::Wgsl || part.contains("OpCapability"))
        {
            let result = Shader::parse(language, module.as_bytes()).and_then(|shader| {
                shader.entry_points().into_iter().try_for_each(|(name, stage)| {
                    let (entry, lowering) = (Entry::Named(name, stage), &Lowering::default());
                    shader.compile(&Request { entry, constants: &[], lowering, probes: &[], groups: [1; 3] }).map(drop)
                })
            });
            match result {
                Ok(()) => compiled += 1,
                Err(error) if language == Language::Wgsl || error.kind == ErrorKind::Unsupported => {}
                Err(error) => wrong.push(format!("{}: {error}", path.display())),
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
    assert!(compiled > 3000, "only {compiled} shaders compiled");
}
