//! Writes the cases that the benchmark runs. No two numbers give the same shader.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use crate::harness::Harness;

/// Of one file of [`matrix`].
pub const MATRIX_VARIANTS: usize = 100;

pub fn case(number: usize) -> String {
    format!(
        "about = 'Every invocation draws a different ticket.'
source = '''
@group(0) @binding(0) var<storage, read_write> next: atomic<u32>;
@group(0) @binding(1) var<storage, read_write> drawn: array<u32, 64>;
@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) lane: u32) {{
    drawn[lane] = atomicAdd(&next, 1u) + {number}u;
}}'''
[expect]
next = 64
drawn = {{ permutation = 'i + {number}' }}
"
    )
}

pub fn script(number: usize) -> String {
    format!(
        "#!amber
SHADER compute add GLSL
#version 430
layout(local_size_x = 64) in;
layout(set = 0, binding = 0) buffer Sum {{ uint sum; }};
void main() {{ atomicAdd(sum, {number}u); }}
END
BUFFER sum DATA_TYPE uint32 DATA 1 END
PIPELINE compute adding
  ATTACH add
  BIND BUFFER sum AS storage DESCRIPTOR_SET 0 BINDING 0
END
RUN adding 1 1 1
EXPECT sum IDX 0 EQ {}
",
        1 + 64 * number
    )
}

/// The least work that takes a variant all the way. The first `failing` variants expect a wrong value.
pub fn matrix(number: usize, failing: usize) -> String {
    let (first, rows) = (number * MATRIX_VARIANTS, (0..MATRIX_VARIANTS).collect::<Vec<_>>());
    format!(
        "about = 'A store arrives.'
source = '''
@group(0) @binding(0) var<storage, read_write> answer: u32;
@compute @workgroup_size(1) fn main() {{ answer = {{{{ {first} + n }}}}u; }}
'''
[matrix]
n = {rows:?}
[expect]
answer = {{ each = '{first} + n + (1 if n < {failing} else 0)' }}
"
    )
}

/// Returns the new folder's name.
pub fn folder(harness: &Harness, extension: &str, files: usize, text: impl Fn(usize) -> String) -> Result<String> {
    let name = format!("{files}-{extension}");
    if harness.path(&name).exists() {
        fs::remove_dir_all(harness.path(&name))?;
    }
    (0..files).try_for_each(|number| harness.write(&format!("{name}/case{number}.{extension}"), text(number)))?;
    Ok(name)
}

/// Relative to the folder, and in order.
pub fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.push(entry.path().strip_prefix(folder)?.to_owned());
        }
    }
    Ok(files)
}

/// At most `count` items, evenly spaced.
pub fn spread<T: Clone>(items: &[T], count: usize) -> Vec<T> {
    let count = count.min(items.len());
    (0..count).map(|index| items[index * items.len() / count].clone()).collect()
}
