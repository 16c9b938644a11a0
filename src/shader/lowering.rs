//! The choices of how a shader's constructs reach the driver.

use super::{Discard, Reach};

/// `None` is WGSL's default, and leaves the other languages untouched.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lowering {
    pub discard: Option<Discard>,
    pub loops: Option<Loops>,
    pub loop_limit: Option<u32>,
    pub index: Option<Index>,
    pub workgroup_init: Option<WorkgroupInit>,
    pub memory: Option<Memory>,
    pub optimize: Option<Optimize>,
    /// For a generated shader that marks its ordering with calls. It needs [`Memory::Vulkan`], and has no key.
    pub marks: Option<Reach>,
    /// For a shader that is known to give valid SPIR-V with the standard layout, so no validator need run.
    /// It has no key.
    pub is_known_valid: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Loops {
    Plain,
    CountUp,
    CountDown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Index {
    Clamp,
    Guard,
    Unchecked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WorkgroupInit {
    Shader,
    Native,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    Coherent,
    Vulkan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Optimize {
    None,
    Performance,
}

impl Lowering {
    pub const KEYS: &[&str] = &["discard", "loops", "loop_limit", "index", "workgroup_init", "memory", "optimize"];

    pub fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        macro_rules! choose {
            ($field:ident: $($name:literal => $choice:expr),*) => {
                self.$field = Some(match value {
                    $($name => $choice,)*
                    _ => return Err(format!("`{value}` is not a value of `{key}`, which takes {}", [$($name),*].join(", "))),
                })
            };
        }
        match key {
            "discard" => choose!(discard:
                "demote" => Discard::Demote, "flag" => Discard::Flag, "kill" => Discard::Kill, "terminate" => Discard::Terminate),
            "loops" => {
                choose!(loops: "plain" => Loops::Plain, "count_up" => Loops::CountUp, "count_down" => Loops::CountDown)
            }
            "loop_limit" if value == "none" => self.loop_limit = None,
            "loop_limit" => {
                let wrong = |_| format!("`{value}` is not a value of `{key}`, which takes none, or 0 to {}", u32::MAX);
                self.loop_limit = Some(value.parse().map_err(wrong)?);
            }
            "index" => {
                choose!(index: "clamp" => Index::Clamp, "guard" => Index::Guard, "unchecked" => Index::Unchecked)
            }
            "workgroup_init" => choose!(workgroup_init:
                "shader" => WorkgroupInit::Shader, "native" => WorkgroupInit::Native, "none" => WorkgroupInit::None),
            "memory" => choose!(memory: "coherent" => Memory::Coherent, "vulkan" => Memory::Vulkan),
            "optimize" => choose!(optimize: "none" => Optimize::None, "performance" => Optimize::Performance),
            _ => return Err(format!("`{key}` is not a lowering; there are {}", Self::KEYS.join(", "))),
        }
        Ok(())
    }
}
