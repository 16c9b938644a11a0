//! Shows a device's values beside the reference's, in tables of bounded length.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use console::{Alignment, measure_text_width, pad_str};

use crate::oracle::{Forecast, Pairing};
use crate::plan::{Number, StrayWrite};
use crate::results::text::counted;

/// The rows on each side of a table's first difference, and the tainted ones that a table is sure to have.
const CONTEXT: usize = 2;

pub(super) struct Tables {
    max_rows: usize,
    first_difference: Option<String>,
    compared: usize,
    tainted: usize,
    /// By view: a hash of all its values, and the step that last had a table of them.
    shown: HashMap<String, (u64, String)>,
}

#[derive(Default)]
struct Counts {
    count: usize,
    differing: Vec<usize>,
    tainted: Vec<usize>,
    hash: DefaultHasher,
}

impl Counts {
    fn take(forecast: &Forecast, device: Option<&[u8]>) -> Self {
        let mut counts = Self::default();
        forecast.pair(device, |Pairing { device, reference, error, differs, .. }| {
            counts.differing.extend(differs.then_some(counts.count));
            counts.tainted.extend(error.is_none().then_some(counts.count));
            counts.count += 1;
            let bits = |number: Number| (number.as_int(), number.as_f64().to_bits());
            (device.map(bits), reference.map(bits), error.map(f64::to_bits)).hash(&mut counts.hash);
        });
        counts
    }

    /// The most telling first.
    fn rows(&self, most: usize) -> BTreeSet<usize> {
        let first = self.differing.first().copied();
        let around = first.into_iter().flat_map(|at| at.saturating_sub(CONTEXT)..=at + CONTEXT);
        let marked = self.differing.iter().take(most / 2).chain(self.tainted.iter().take(CONTEXT)).copied();
        let mut rows = BTreeSet::new();
        for row in first.into_iter().chain(around).chain(marked).chain(0..self.count).filter(|&row| row < self.count) {
            if rows.len() == most {
                break;
            }
            rows.insert(row);
        }
        rows
    }

    fn summary(&self, has_device: bool) -> String {
        let (differing, tainted) = (self.differing.len(), self.tainted.len());
        let agreeing = if has_device { self.count - differing - tainted } else { 0 };
        let counts = [(agreeing, "same"), (differing, "different"), (tainted, "unreliable")];
        let parts = counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}"));
        counted(self.count, "value") + &parts.collect::<String>()
    }
}

fn shown(value: Option<Number>) -> String {
    value.map_or_else(|| "-".to_owned(), |number| number.to_string())
}

fn expected(pairing: &Pairing) -> String {
    match pairing.error {
        Some(error) if error > 0.0 => format!("{} ± {error:.1e}", shown(pairing.reference)),
        _ => shown(pairing.reference),
    }
}

impl Tables {
    pub fn new(max_rows: usize) -> Self {
        Self { max_rows, first_difference: None, compared: 0, tainted: 0, shown: HashMap::new() }
    }

    pub fn describe(&mut self, step: &str, forecast: &Forecast, device: Option<&[u8]>) -> String {
        let (view, counts) = (forecast.view(), Counts::take(forecast, device));
        self.tainted += counts.tainted.len();
        self.compared += counts.count - counts.tainted.len();
        let sides: String = view.axes.iter().rev().map(|axis| format!("{} x ", axis.len)).collect();
        let mut text = format!("{}: {sides}{}; {}", view.name, view.element, counts.summary(device.is_some()));
        let hash = counts.hash.finish();
        if let Some((_, earlier)) = self.shown.get(&view.name).filter(|(last, _)| *last == hash) {
            return format!("{text}; as after {earlier}\n");
        }
        self.shown.insert(view.name.clone(), (hash, step.to_owned()));
        text.push('\n');
        text.extend(forecast.taint.iter().map(|why| format!("  ? {why}\n")));

        let (wanted, mut rows, mut index) = (counts.rows(self.max_rows), BTreeMap::new(), 0);
        forecast.pair(device, |pairing| {
            rows.extend(wanted.contains(&index).then_some((index, pairing)));
            index += 1;
        });
        let mut lines = vec![Ok((' ', [String::new(), "device".into(), "reference".into()], ""))];
        let mut next = 0;
        for (&index, pairing) in &rows {
            lines.extend((index > next).then(|| Err(index - next)));
            next = index + 1;
            let cells = [forecast.path_of(pairing), shown(pairing.device), expected(pairing)];
            let (mark, remark) = match (pairing.differs, pairing.error) {
                (true, _) if self.first_difference.is_none() => {
                    let [path, got, want] = &cells;
                    self.first_difference =
                        Some(format!("after {step}, {path} is {got}, and the reference has {want}"));
                    ('>', "  <-- first difference")
                }
                (true, _) => ('!', ""),
                (false, None) => ('?', ""),
                (false, Some(_)) => (' ', ""),
            };
            lines.push(Ok((mark, cells, remark)));
        }
        lines.extend((counts.count > next).then(|| Err(counts.count - next)));
        if rows.is_empty() { text } else { text + &laid_out(&lines, device.is_some()) }
    }

    pub fn stray(&mut self, step: &str, buffer: &str, stray: &StrayWrite) -> String {
        let what = format!("{} bytes outside {buffer} have changed, from offset {}", stray.count, stray.offset);
        match self.first_difference {
            Some(_) => format!("! {what}\n"),
            None => {
                self.first_difference = Some(format!("after {step}, {what}"));
                format!("> {what}  <-- first difference\n")
            }
        }
    }

    pub fn conclusion(&self, assumes: &[String]) -> String {
        let Self { compared, tainted, .. } = self;
        let Some(difference) = &self.first_difference else {
            return format!("\n--- first difference\nnone: {compared} values compared, {tainted} unreliable\n");
        };
        let caveats: String =
            assumes.iter().map(|it| format!("the reference assumes {it}, which Vulkan does not promise\n")).collect();
        format!("\n--- first difference\n{difference}\n{caveats}")
    }
}

/// A mark, the three columns and a remark; or else how many rows are left out here.
type Line = Result<(char, [String; 3], &'static str), usize>;

fn laid_out(lines: &[Line], has_device: bool) -> String {
    let widths =
        [0, 1, 2].map(|at| lines.iter().flatten().map(|line| measure_text_width(&line.1[at])).max().unwrap_or(0));
    let line = |line: &Line| match line {
        Ok((mark, cells, remark)) => {
            let column = |at: usize| {
                let side = if at == 0 { Alignment::Left } else { Alignment::Right };
                pad_str(&cells[at], widths[at], side, None).into_owned()
            };
            let columns: Vec<_> = (0..3).filter(|&at| at != 1 || has_device).map(column).collect();
            format!("  {mark} {}{remark}\n", columns.join("  "))
        }
        Err(count) => format!("    ... {count} more\n"),
    };
    lines.iter().map(line).collect()
}
