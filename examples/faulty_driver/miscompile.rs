//! Faults that a shader gets for what it does, whatever its names: those of the mutation harness.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::fault::Fault;
use crate::shader::Shader;
use crate::{faults, setting, shared};

/// Rewrites the shader, or else returns what is to happen in place of that.
pub fn apply(shader: &mut Shader) -> Option<Fault> {
    setting("MISCOMPILE")?.split(',').find_map(|one| apply_one(shader, one))
}

fn apply_one(shader: &mut Shader, setting: &str) -> Option<Fault> {
    let (instead, name) = setting.split_once(':').unwrap_or(("", setting));
    let wrong = faults::Fault::named(name).expect("FAULTY_DRIVER_MISCOMPILE names a rewrite").apply(&shader.0)?;
    match instead {
        "" => shader.0 = wrong,
        "sometimes" => {
            let compilation = (shader.hash(), shared::increment(&format!("sometimes-{:x}", shader.hash())));
            if BuildHasherDefault::<DefaultHasher>::default().hash_one(compilation) % 2 == 0 {
                shader.0 = wrong;
            }
        }
        fault => return Some(Fault::named(fault)),
    }
    None
}
