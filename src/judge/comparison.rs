//! The rules that hold one snapshot against another.

use super::cells::{Cell, Knowledge};
use super::values::Values;
use super::{Held, Mismatch, Pixel, picture, words};
use crate::plan::{Check, Comparison, Leaf, Measure, Number, Readback};
use crate::reference::Execution;

const BINS: usize = 256;

struct Pair<'a> {
    ours: Values<'a>,
    theirs: Values<'a>,
}

pub(super) fn hold(check: &Check, comparison: &Comparison, readback: &Readback) -> Held {
    let Some(other) = check.counterpart() else { return Ok(()) };
    let pair = Pair::new(check, &other, readback)?;
    let (name, distance, most) = match comparison.measure {
        Measure::Bytes => return pair.hold_bytes(&comparison.name),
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
    let (count, of, picture) = match pair.hold_bytes(&comparison.name) {
        Err(elements) => (elements.count, elements.of, elements.picture),
        Ok(()) => (1, 1, None),
    };
    Err(Mismatch { count, of, picture, ..mismatch }.into())
}

/// Whether the error that Vulkan allows on both sides could account for a device's mismatch.
pub(super) fn is_within_bounds(
    check: &Check,
    comparison: &Comparison,
    execution: &Execution,
    found: &Mismatch,
) -> bool {
    let Some(other) = check.counterpart() else { return false };
    let Ok(pair) = Pair::new(check, &other, &execution.readback) else { return false };
    let [ours, theirs] = [check, &other].map(|check| Knowledge::new(execution, check));
    let error = |cell| ours.error(cell) + theirs.error(cell);
    let mut inexact = pair.ours.cells().filter(|&cell| error(cell) > 0.0).peekable();
    if inexact.peek().is_none() {
        return false;
    }
    let in_codes = |cell: Cell| error(cell) * cell.leaf.scalar.normalised_one().unwrap_or(1.0);
    let got = found.got.as_f64().unwrap_or(f64::INFINITY);
    match comparison.measure {
        Measure::Bytes => inexact.any(|cell| {
            let is_near = |known: &Knowledge, seen: Option<f64>| {
                let seen = seen.and_then(|seen| cell.leaf.scalar.hold(Number::Float(seen)));
                let distance = seen.map_or(f64::INFINITY, |seen| (seen.as_f64() - known.value(cell).as_f64()).abs());
                // A normalised value has come through its decimal form.
                distance <= known.error(cell) + cell.leaf.scalar.normalised_one().map_or(0.0, |one| 1e-3 / one)
            };
            let wanted = found.want.as_str().and_then(|want| want.split(',').next()?.parse().ok());
            is_near(&ours, found.got.as_f64()) && is_near(&theirs, wanted) && pair.ours.path_of(cell) == found.path
        }),
        Measure::RootMeanSquare(_) => {
            let squares: f64 = inexact.map(|cell| in_codes(cell).powi(2)).sum();
            got <= pair.root_mean_square() + (squares / pair.scalars()).sqrt()
        }
        Measure::Histogram(_) => {
            let mut moved = vec![0.0; pair.ours.leaves.len()];
            inexact.for_each(|cell| moved[cell.member] += in_codes(cell));
            let most = moved.into_iter().fold(0.0, f64::max);
            got <= pair.histogram_distance() + most / (pair.ours.elements * BINS) as f64
        }
    }
}

impl<'a> Pair<'a> {
    fn new(ours: &'a Check, theirs: &'a Check, readback: &'a Readback) -> Held<Self> {
        Ok(Self { ours: Values::new(ours, readback)?, theirs: Values::new(theirs, readback)? })
    }

    fn scalars(&self) -> f64 {
        (self.ours.elements * self.ours.leaves.len()).max(1) as f64
    }

    fn bytes(&self, element: usize) -> [&[u8]; 2] {
        [&self.ours, &self.theirs].map(|side| side.bytes_of(element))
    }

    fn differs(&self, element: usize) -> bool {
        let [ours, theirs] = self.bytes(element);
        ours != theirs
    }

    fn hold_bytes(&self, other: &str) -> Held {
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
        let picture = picture::round(view, first, |element| Pixel {
            want: texel(&self.theirs, element),
            got: texel(&self.ours, element),
            wrong: self.differs(element),
        });
        let mismatch =
            Mismatch::new(view.element_path(first) + &part, format!("{want}, as in {other}"), words::json(got));
        Err(Mismatch { count: 1 + wrong.count(), of: self.ours.elements, picture, ..mismatch }.into())
    }

    /// Each scalar's index in its element, and its code on both sides.
    fn codes(&self) -> impl Iterator<Item = (usize, [Number; 2])> {
        (0..self.ours.elements).flat_map(move |element| {
            let sides = self.bytes(element);
            self.ours.leaves.iter().map(move |leaf| sides.map(|bytes| leaf.as_code().read(bytes))).enumerate()
        })
    }

    /// NaN if only one side of some scalar is.
    fn root_mean_square(&self) -> f64 {
        let difference = |[ours, theirs]: [Number; 2]| match (ours, theirs) {
            (Number::Int(ours), Number::Int(theirs)) => (ours - theirs) as f64,
            _ if ours == theirs || (ours.as_f64().is_nan() && theirs.as_f64().is_nan()) => 0.0,
            _ => ours.as_f64() - theirs.as_f64(),
        };
        (self.codes().map(|(_, codes)| difference(codes).powi(2)).sum::<f64>() / self.scalars()).sqrt()
    }

    /// That of the channel where it is greatest. Along a line, it is the area between the cumulative counts.
    fn histogram_distance(&self) -> f64 {
        let mut surplus = vec![[0_i64; BINS]; self.ours.leaves.len()];
        for (channel, codes) in self.codes() {
            let [ours, theirs] = codes.map(|code| (code.as_f64() as usize).min(BINS - 1));
            surplus[channel][ours] += 1;
            surplus[channel][theirs] -= 1;
        }
        let area = |bins: [i64; BINS]| {
            bins.iter().fold((0, 0), |(carried, area), bin| (carried + bin, area + (carried + bin).abs())).1
        };
        surplus.into_iter().map(area).max().unwrap_or(0) as f64 / (self.ours.elements.max(1) * BINS) as f64
    }
}
