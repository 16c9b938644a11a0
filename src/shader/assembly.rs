//! SPIR-V as text, in both directions.

use std::ops::{Range, RangeInclusive};
use std::sync::LazyLock;

use regex::Regex;
use spirv_tools::TargetEnv;
use spirv_tools::assembler::compiled::CompiledAssembler;
use spirv_tools::assembler::{Assembler, AssemblerOptions, DisassembleOptions};

use super::validate::{LAST_MINOR_VERSION, Rejection, VERSION_WORD, Valid, validate, version_word};
use super::{Error, Version};

thread_local! {
    static ASSEMBLER: CompiledAssembler = CompiledAssembler::with_env(TargetEnv::Universal_1_6);
}

pub(super) fn assemble(text: &str, version: Version) -> Result<Valid, Error> {
    let versions = match version {
        Version::Default => minor_versions(text)?,
        Version::Lowest => 0..=LAST_MINOR_VERSION,
        Version::Minor(minor) => minor..=minor,
    };
    let options = AssemblerOptions { preserve_numeric_ids: true };
    let binary =
        ASSEMBLER.with(|assembler| assembler.assemble(text, options)).map_err(|error| match error.diagnostic {
            Some(found) => {
                let start = text.floor_char_boundary(found.index);
                let len = text[start..].find(char::is_whitespace).unwrap_or(text.len() - start);
                Error::invalid(found.message).at(Some(start..start + len))
            }
            None => Error::invalid(error.to_string()),
        })?;
    let attempt = |minor| {
        let mut words = binary.as_words().to_vec();
        words[VERSION_WORD] = version_word(minor);
        validate(words)
    };
    // Later versions add rules as well as instructions, so the fault that is worth reporting is
    // the first that a later version would not cure.
    let mut result = attempt(*versions.start());
    for minor in versions.skip(1) {
        let Err(Rejection { is_about_version, .. }) = result else { break };
        let later = attempt(minor);
        if later.is_ok() || is_about_version {
            result = later;
        }
    }
    result.map_err(|rejection| {
        let span = rejection.instruction.and_then(|index| instruction_spans(text).nth(index));
        rejection.into_invalid().at(span)
    })
}

fn minor_versions(text: &str) -> Result<RangeInclusive<u32>, Error> {
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if let Some(version) = line.trim().strip_prefix(';').and_then(|rest| rest.trim().strip_prefix("Version:")) {
            let minor = version.trim().strip_prefix("1.").and_then(|minor| minor.parse().ok());
            return minor.filter(|&minor| minor <= LAST_MINOR_VERSION).map(|minor| minor..=minor).ok_or_else(|| {
                Error::invalid(format!(
                    "`{}` is not a SPIR-V version from 1.0 to 1.{LAST_MINOR_VERSION}",
                    version.trim()
                ))
                .at(Some(start..start + line.trim_end().len()))
            });
        }
        start += line.len();
    }
    Ok(0..=LAST_MINOR_VERSION)
}

/// Where each instruction starts: its result id, if any, and its opcode.
pub(super) fn instruction_spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#";.*|"(?s:[^"\\]|\\.)*"|((?:%\S+\s+=\s+)?Op[A-Z]\w*)|[^\s;]+"#).expect("the pattern is valid")
    });
    TOKEN.captures_iter(text).filter_map(|token| token.get(1)).map(|start| start.range())
}

/// Text that assembles again to the same module, except for the numbers of its ids.
pub fn disassemble(words: &[u32]) -> String {
    let options = DisassembleOptions { comment: false, ..DisassembleOptions::default() };
    match ASSEMBLER.with(|assembler| assembler.disassemble(words, options)) {
        Ok(text) => text.unwrap_or_default(),
        Err(error) => format!("; These words are not SPIR-V: {error}\n"),
    }
}
