//! `SAMPLER`.

use super::{Parser, SWITCH};
use crate::case::Problem;
use crate::plan::{Address, Border, Compare, Filter, Sampler};

const ADDRESSES: [(&str, Address); 6] = [
    ("repeat", Address::Repeat),
    ("mirrored_repeat", Address::Mirror),
    ("clamp_to_edge", Address::Clamp),
    ("clamp_to_border", Address::ClampToBorder),
    // Amber's parser and its manual differ.
    ("mirror_clamp_to_edge", Address::MirrorClamp),
    ("mirrored_clamp_to_edge", Address::MirrorClamp),
];

impl Parser<'_> {
    pub(super) fn sampler(&mut self) -> Result<(), Problem> {
        self.samplers.declare(&mut self.tokens)?;
        let span = self.tokens.last();
        let mut sampler = Sampler { lods: [0.0, 1.0], ..Sampler::new(Filter::Nearest, Address::Repeat, None) };
        let (mut compares, mut compare) = (false, Compare::Never);
        while let Some(option) = self.option()? {
            match option {
                "MAG_FILTER" => sampler.mag_filter = self.named("filter", Filter::from_name)?,
                "MIN_FILTER" => sampler.min_filter = self.named("filter", Filter::from_name)?,
                "ADDRESS_MODE_U" => sampler.address[0] = self.tokens.choice("address mode", &ADDRESSES)?,
                "ADDRESS_MODE_V" => sampler.address[1] = self.tokens.choice("address mode", &ADDRESSES)?,
                "ADDRESS_MODE_W" => sampler.address[2] = self.tokens.choice("address mode", &ADDRESSES)?,
                "BORDER_COLOR" => sampler.border = self.named("border colour", Border::from_name)?,
                "MIN_LOD" => sampler.lods[0] = self.tokens.finite("a level of detail")?,
                "MAX_LOD" => sampler.lods[1] = self.tokens.finite("a level of detail")?,
                "NORMALIZED_COORDS" => sampler.unnormalized = false,
                "UNNORMALIZED_COORDS" => sampler.unnormalized = true,
                "COMPARE" => compares = self.tokens.choice("setting", &SWITCH)?,
                "COMPARE_OP" => compare = self.tokens.choice("comparison", &Compare::NAMES)?,
                _ => return Err(self.tokens.unknown("option of a sampler", [])),
            }
        }
        sampler.compare = compares.then_some(compare);
        if sampler.unnormalized {
            sampler.lods = [0.0; 2];
        }
        self.script.samplers.push((sampler, span));
        Ok(())
    }
}
