//! Shrinks a failing case while it keeps failing in the same way.

pub mod shader;
