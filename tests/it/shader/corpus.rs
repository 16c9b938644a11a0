//! Compiles Tint's shaders and the seeds.

use vkassay::shader::{Entry, ErrorKind, Language, Lowering, Request, Shader};

use crate::common::{files, outside};

#[test]
#[ignore = "needs VKASSAY_TEST_SEEDS and VKASSAY_TEST_TINT"]
fn assembly_that_another_compiler_made_is_accepted_or_unsupported_and_no_wgsl_panics() {
    let (mut compiled, mut wrong) = (0, Vec::new());
    for path in ["VKASSAY_TEST_SEEDS", "VKASSAY_TEST_TINT"].into_iter().flat_map(|it| files(&outside(it), "")) {
        let Some(language) = Language::of_file(&path.to_string_lossy()) else { continue };
        // Tint prints one module for each entry point, all into one file.
        let text = std::fs::read_to_string(&path).unwrap();
        for module in
            text.split("; SPIR-V\n").filter(|part| language == Language::Wgsl || part.contains("OpCapability"))
        {
            let result = Shader::parse(language, module.as_bytes()).and_then(|shader| {
                shader.entry_points().into_iter().try_for_each(|(name, stage)| {
                    let (entry, lowering) = (Entry::Named(name, stage), &Lowering::default());
                    shader.compile(&Request { entry, constants: &[], lowering, watch: &[], groups: [1; 3] }).map(drop)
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
