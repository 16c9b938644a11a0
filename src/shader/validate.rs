//! Runs spirv-val, and finds the lowest Vulkan version under whose rules a module is valid.

use std::cell::OnceCell;

use rspirv::spirv::MAGIC_NUMBER;
use spirv_tools::TargetEnv;
use spirv_tools::error::SpirvResult;
use spirv_tools::val::compiled::CompiledValidator;
use spirv_tools::val::{Validator, ValidatorOptions};

use super::{Cache, Error, branches};
use crate::plan::{Feature, Needs};

pub(super) const VERSION_WORD: usize = 1;
pub(super) const LAST_MINOR_VERSION: u32 = 6;
const HEADER_WORDS: usize = 5;

/// Each target, with what it needs and the last SPIR-V 1.x that it takes.
const TARGETS: [(TargetEnv, Feature, u32); 5] = [
    (TargetEnv::Vulkan_1_0, Feature::Vulkan1_0, 0),
    (TargetEnv::Vulkan_1_1, Feature::Vulkan1_1, 3),
    (TargetEnv::Vulkan_1_1_Spirv_1_4, Feature::VK_KHR_spirv_1_4, 4),
    (TargetEnv::Vulkan_1_2, Feature::Vulkan1_2, 5),
    (TargetEnv::Vulkan_1_3, Feature::Vulkan1_3, LAST_MINOR_VERSION),
];

thread_local! {
    static VALIDATORS: [OnceCell<CompiledValidator>; TARGETS.len()] = Default::default();
    /// Different sources and lowerings often come to the same words.
    static ACCEPTED: Cache<Vec<u32>, Needs> = Cache::default();
}

/// From the strictest to the loosest.
#[derive(Clone, Copy, PartialEq)]
enum BlockLayout {
    Standard,
    UniformLikeStorage,
    Scalar,
}

/// Words that spirv-val has accepted.
#[derive(Clone, Debug)]
pub(super) struct Valid {
    pub words: Vec<u32>,
    /// The version of Vulkan, and the layout rules, that they were accepted for.
    pub needs: Needs,
}

#[derive(Debug)]
pub(super) struct Rejection {
    pub message: String,
    /// Counted from 0.
    pub instruction: Option<usize>,
    /// Whether another version of SPIR-V might have what is missing.
    pub is_about_version: bool,
    /// It may be valid, but is past a limit.
    is_too_long: bool,
}

pub(super) fn version_word(minor: u32) -> u32 {
    1 << 16 | minor << 8
}

pub(super) fn validate(words: Vec<u32>) -> Result<Valid, Rejection> {
    let accept = |words: &[u32]| Ok((needs_of(words)?, size_of_val(words)));
    Ok(Valid { needs: ACCEPTED.with(|accepted| accepted.get_or_make(&words[..], accept))?, words })
}

/// For what `maker` wrote. A module that is known to be valid needs no more than its version does.
pub(super) fn checked(words: Vec<u32>, maker: &str, is_known_valid: bool) -> Result<Valid, Error> {
    if !is_known_valid {
        return validate(words).map_err(|rejection| rejection.made_by(maker));
    }
    let mut needs = Needs::default();
    needs.feature(TARGETS[oldest_target(&words)].1);
    Ok(Valid { words, needs })
}

fn oldest_target(words: &[u32]) -> usize {
    let version = words.get(VERSION_WORD).copied().unwrap_or(0);
    TARGETS.iter().position(|&(_, _, minor)| version <= version_word(minor)).unwrap_or(TARGETS.len() - 1)
}

fn needs_of(words: &[u32]) -> Result<Needs, Rejection> {
    if branches::are_too_many(words) {
        return Err(Rejection {
            message: branches::refusal(),
            instruction: None,
            is_about_version: false,
            is_too_long: true,
        });
    }
    let loosest = TARGETS.len() - 1;
    let first = oldest_target(words);
    let mut rules = (first, BlockLayout::Standard);
    if check(words, rules).is_err() {
        check(words, (loosest, BlockLayout::Scalar))?;
        let layouts = [BlockLayout::Standard, BlockLayout::UniformLikeStorage, BlockLayout::Scalar];
        let mut candidates =
            layouts.into_iter().flat_map(|layout| (first..=loosest).map(move |target| (target, layout)));
        rules = candidates.find(|&rules| check(words, rules).is_ok()).unwrap_or((loosest, BlockLayout::Scalar));
    }
    let mut needs = Needs::default();
    needs.feature(TARGETS[rules.0].1);
    match rules.1 {
        BlockLayout::Standard => {}
        BlockLayout::UniformLikeStorage => needs.feature(Feature::uniformBufferStandardLayout),
        BlockLayout::Scalar => needs.feature(Feature::scalarBlockLayout),
    }
    Ok(needs)
}

fn check(words: &[u32], (target, layout): (usize, BlockLayout)) -> Result<(), Rejection> {
    let options = ValidatorOptions {
        uniform_buffer_standard_layout: layout == BlockLayout::UniformLikeStorage,
        scalar_block_layout: layout == BlockLayout::Scalar,
        ..ValidatorOptions::default()
    };
    let result = VALIDATORS.with(|validators| {
        validators[target].get_or_init(|| CompiledValidator::with_env(TARGETS[target].0)).validate(words, Some(options))
    });
    result.map_err(|error| {
        let is_about_version = matches!(error.inner, SpirvResult::WrongVersion | SpirvResult::MissingExtension);
        match error.diagnostic {
            Some(found) => {
                let lines =
                    found.message.lines().chain(found.notes.lines()).map(str::trim).filter(|line| !line.is_empty());
                let message = lines.collect::<Vec<_>>().join(" ");
                Rejection { message, instruction: found.index.checked_sub(1), is_about_version, is_too_long: false }
            }
            None => Rejection { message: error.to_string(), instruction: None, is_about_version, is_too_long: false },
        }
    })
}

/// Reads a `.spv` file, in either byte order.
pub(super) fn binary(bytes: &[u8]) -> Result<Valid, Error> {
    let (chunks, rest) = bytes.as_chunks::<4>();
    let read = [u32::from_le_bytes, u32::from_be_bytes]
        .into_iter()
        .find(|read| chunks.first().is_some_and(|first| read(*first) == MAGIC_NUMBER))
        .ok_or_else(|| Error::invalid("the file does not start with SPIR-V's magic number"))?;
    if !rest.is_empty() || chunks.len() < HEADER_WORDS {
        return Err(Error::invalid(format!("the SPIR-V is truncated after {} bytes", bytes.len())));
    }
    validate(chunks.iter().copied().map(read).collect()).map_err(|rejection| rejection.into_invalid())
}

impl Rejection {
    pub fn into_invalid(self) -> Error {
        Error::invalid(if self.is_too_long { self.message } else { format!("invalid SPIR-V: {}", self.message) })
    }

    pub fn made_by(self, maker: &str) -> Error {
        if self.is_too_long {
            return self.into_invalid();
        }
        Error::compiler(format!("{maker} made invalid SPIR-V: {}", self.message))
    }
}
