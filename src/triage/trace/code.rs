//! Writes out a driver's statistics and internal representations.

use crate::vulkan::{Executable, Representation};

/// Of a representation that is not text.
const SHOWN_BYTES: usize = 256;

pub(super) fn describe(pipeline: usize, executables: &[Executable]) -> String {
    if executables.is_empty() {
        return format!("\n--- driver's code: pipeline {pipeline}\nnone: the driver lists no executable\n");
    }
    let mut text = String::new();
    for Executable { name, description, subgroup_size, statistics, representations } in executables {
        text += &format!("\n--- driver's code: pipeline {pipeline}, {name}\n{description}\n");
        text.extend((*subgroup_size > 0).then(|| format!("  subgroup size: {subgroup_size}\n")));
        text.extend(statistics.iter().map(|it| format!("  {}: {}  ({})\n", it.name, it.value, it.description)));
        for representation in representations {
            let Representation { name: kind, description, .. } = representation;
            text += &format!("\n--- {kind}: pipeline {pipeline}, {name} ({description})\n{}", contents(representation));
        }
    }
    text
}

fn contents(Representation { is_text, bytes, is_cut, .. }: &Representation) -> String {
    if *is_text {
        let rest = if *is_cut { format!("... cut at {} bytes\n", bytes.len()) } else { String::new() };
        return format!("{}\n{rest}", String::from_utf8_lossy(bytes).trim_end());
    }
    let line = |row: &[u8]| row.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ") + "\n";
    let rows: String = bytes[..bytes.len().min(SHOWN_BYTES)].chunks(32).map(line).collect();
    let (over, rest) = (if *is_cut { "over " } else { "" }, if bytes.len() > SHOWN_BYTES { "...\n" } else { "" });
    format!("{over}{} bytes that are not text\n{rows}{rest}", bytes.len())
}
