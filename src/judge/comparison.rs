//! The rules that compare one snapshot with another.

use super::values::Values;
use super::{Judged, Mismatch, Pixel, picture, words};
use crate::plan::{Check, Comparison, Leaf, Measure, Number, Readback};

/// The two sides of a comparison.
pub struct Pair<'a> {
    pub ours: Values<'a>,
    theirs: Values<'a>,
}

pub(super) fn judge(check: &Check, comparison: &Comparison, readback: &Readback) -> Judged {
    let Some(other) = check.counterpart() else { return Ok(()) };
    let pair = Pair::new(check, &other, readback)?;
    let (name, distance, most) = match comparison.measure {
        Measure::Bytes => return pair.judge_bytes(&comparison.name),
        Measure::RootMeanSquare(most) => ("root mean square error", pair.root_mean_square(), most),
        Measure::Histogram(most) => ("histogram distance", pair.histogram_distance(), most),
    };
    if distance <= most {
        return Ok(());
    }
    let path = format!("{name} of {} from {}", check.view.path(), comparison.name);
    let mismatch =
        Mismatch::new(path, format!("at most {}", Number::Float(most)), words::json(Number::Float(distance)));
    // The elements that differ say where to look.
    let (count, of, picture) = match pair.judge_bytes(&comparison.name) {
        Err(elements) => (elements.count, elements.of, elements.picture),
        Ok(()) => (1, 1, None),
    };
    Err(Mismatch { count, of, picture, ..mismatch }.into())
}

impl<'a> Pair<'a> {
    /// Of a histogram.
    pub const BINS: usize = 256;

    pub fn new(ours: &'a Check, theirs: &'a Check, readback: &'a Readback) -> Judged<Self> {
        Ok(Self { ours: Values::new(ours, readback)?, theirs: Values::new(theirs, readback)? })
    }

    pub fn scalars(&self) -> f64 {
        (self.ours.elements * self.ours.leaves.len()).max(1) as f64
    }

    fn bytes(&self, element: usize) -> [&[u8]; 2] {
        [&self.ours, &self.theirs].map(|side| side.bytes_of(element))
    }

    fn differs(&self, element: usize) -> bool {
        let [ours, theirs] = self.bytes(element);
        ours != theirs
    }

    fn judge_bytes(&self, other: &str) -> Judged {
        let mut wrong = (0..self.ours.elements).filter(|&element| self.differs(element));
        let Some(first) = wrong.next() else { return Ok(()) };
        let view = &self.ours.check.view;
        let [ours, theirs] = self.bytes(first);
        let bits = |leaf: Leaf, bytes| leaf.as_bits().read(bytes);
        let scalar = self.ours.leaves.iter().enumerate().find(|&(_, &leaf)| bits(leaf, ours) != bits(leaf, theirs));
        let (part, want, got) = match scalar {
            // Two NaNs would read the same.
            Some((member, &leaf)) if leaf.read(ours).to_string() == leaf.read(theirs).to_string() => {
                (format!("{} (bits)", view.element.leaf_path(member)), bits(leaf, theirs), bits(leaf, ours))
            }
            Some((member, leaf)) => (view.element.leaf_path(member), leaf.read(theirs), leaf.read(ours)),
            None => {
                let at = ours.iter().zip(theirs).take_while(|(ours, theirs)| ours == theirs).count();
                let byte = |bytes: &[u8]| bytes.get(at).map_or(Number::Float(f64::NAN), |&it| Number::Int(it.into()));
                (format!(" (padding at byte {at})"), byte(theirs), byte(ours))
            }
        };
        let texel = |side: &Values, element| words::element(&side.read(0, element).collect::<Vec<_>>());
        let picture = picture::around(view, first, |element| Pixel {
            want: texel(&self.theirs, element),
            got: texel(&self.ours, element),
            wrong: self.differs(element),
        });
        let mismatch =
            Mismatch::new(view.element_path(first) + &part, format!("{want}, as in {other}"), words::json(got));
        let bit_offset = scalar.map(|(member, _)| self.ours.cell(0, first, member).bit_offset());
        let (count, other) = (1 + wrong.count(), Some(want.as_f64()).filter(|want| want.is_finite()));
        Err(Mismatch { bit_offset, other, count, of: self.ours.elements, picture, ..mismatch }.into())
    }

    /// Each scalar's index in its element, and its code on both sides.
    fn codes(&self) -> impl Iterator<Item = (usize, [Number; 2])> {
        (0..self.ours.elements).flat_map(move |element| {
            let sides = self.bytes(element);
            self.ours.leaves.iter().map(move |leaf| sides.map(|bytes| leaf.as_code().read(bytes))).enumerate()
        })
    }

    /// NaN if only one side of some scalar is.
    pub fn root_mean_square(&self) -> f64 {
        let difference = |[ours, theirs]: [Number; 2]| match (ours, theirs) {
            (Number::Int(ours), Number::Int(theirs)) => (ours - theirs) as f64,
            _ if ours == theirs || (ours.as_f64().is_nan() && theirs.as_f64().is_nan()) => 0.0,
            _ => ours.as_f64() - theirs.as_f64(),
        };
        (self.codes().map(|(_, codes)| difference(codes).powi(2)).sum::<f64>() / self.scalars()).sqrt()
    }

    /// That of the channel where it is greatest. Along a line, it is the area between the cumulative counts.
    pub fn histogram_distance(&self) -> f64 {
        let mut surplus = vec![[0_i64; Pair::BINS]; self.ours.leaves.len()];
        for (channel, codes) in self.codes() {
            let [ours, theirs] = codes.map(|code| (code.as_f64() as usize).min(Pair::BINS - 1));
            surplus[channel][ours] += 1;
            surplus[channel][theirs] -= 1;
        }
        let area = |bins: [i64; Pair::BINS]| {
            bins.iter().fold((0, 0), |(carried, area), bin| (carried + bin, area + (carried + bin).abs())).1
        };
        surplus.into_iter().map(area).max().unwrap_or(0) as f64 / (self.ours.elements.max(1) * Pair::BINS) as f64
    }
}
