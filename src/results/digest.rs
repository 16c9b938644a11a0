//! Hashes that tell whether two runs had the same cases.

use std::fmt;

use crate::case::{CaseFile, Variant};

/// Names a set of ids, whatever their order. Another release has other cases behind the same ids.
pub fn digest<'i>(ids: impl IntoIterator<Item = &'i String>) -> String {
    let seed = xxhash_rust::xxh3::xxh3_64(env!("CARGO_PKG_VERSION").as_bytes());
    let hashes = ids.into_iter().map(|id| xxhash_rust::xxh3::xxh3_128_with_seed(id.as_bytes(), seed));
    format!("{:032x}", hashes.fold(0, u128::wrapping_add))
}

/// Names the texts of these variants' case files, wherever the files are.
pub fn case_digest(variants: &[Variant]) -> String {
    digest_by_case(variants, CaseFile::text_hash)
}

/// The same for the other files that those cases read.
pub fn shader_digest(variants: &[Variant]) -> String {
    digest_by_case(variants, |case| case.referred_hashes().to_vec())
}

fn digest_by_case<T: fmt::Debug>(variants: &[Variant], hash: impl Fn(&CaseFile) -> T) -> String {
    let cases = variants.chunk_by(|one, next| one.case.id == next.case.id).map(|variants| &variants[0].case);
    digest(&cases.map(|case| format!("{} {:?}", case.id, hash(case))).collect::<Vec<_>>())
}
