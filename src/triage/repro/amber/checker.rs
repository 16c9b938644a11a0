//! Generated compute shaders, for the rules and data that Amber's commands cannot express.

use std::collections::BTreeMap;
use std::fmt::Write;

use minijinja::{Environment, Value, context};

use super::Script;
use super::checks::{copies, wants_of};
use super::keys::{self, Keys};
use crate::judge::is_close;
use crate::plan::{Check, Feature, Leaf, Number, Scalar, ScalarKind, Wanted};

const TEMPLATE: &str = include_str!("checker.glsl");
const WORKGROUP: usize = 64;
/// Workgroups in one row of a dispatch.
const ROW: usize = 1 << 14;
/// The elements that one invocation adds up. Some drivers end a loop that runs very long.
const PART: usize = 2048;
/// What a verdict starts as, so that a checker that never ran fails too.
const NO_VERDICT: u32 = 2;
const DOUBLE: Scalar = Scalar::new(ScalarKind::Float, 64);

struct Tool<'a> {
    purpose: &'a str,
    invocations: usize,
    got: &'a str,
    result: &'a str,
    table: &'a [u32],
}

impl Script {
    fn fresh_name(&self, role: &str) -> String {
        format!("tool{}_{role}", self.tools)
    }

    fn run_tool(&mut self, Tool { purpose, invocations, got, result, table }: Tool, settings: Value) {
        let (name, table_name) = (self.fresh_name("shader"), self.fresh_name("table"));
        let pipeline = self.fresh_name("pipeline");
        self.tools += 1;
        let (has_table, row) = (!table.is_empty(), ROW * WORKGROUP);
        let settings = context! { purpose, invocations, has_table, row, workgroup => WORKGROUP, ..settings };
        let text = Environment::new().render_str(TEMPLATE, settings).expect("the checker's template is valid");
        let _ = writeln!(self.shaders, "SHADER compute {name} GLSL\n{text}\nEND\n");
        let _ = writeln!(self.pipelines, "PIPELINE compute {pipeline}\n  ATTACH {name}");
        for (binding, buffer) in [got, result].into_iter().chain(has_table.then_some(&*table_name)).enumerate() {
            let _ = writeln!(self.pipelines, "  BIND BUFFER {buffer} AS storage DESCRIPTOR_SET 0 BINDING {binding}");
        }
        self.pipelines += "END\n\n";
        if has_table {
            self.declare_words(&table_name, table);
        }
        let groups = invocations.div_ceil(WORKGROUP);
        let _ = writeln!(self.commands, "RUN {pipeline} {} {} 1", groups.min(ROW), groups.div_ceil(ROW));
    }

    pub(super) fn fill_by_shader(&mut self, name: &str, words: &[u32]) {
        let got = &self.fresh_name("texels");
        self.declare_words(got, words);
        let tool = Tool { purpose: "it fills an image", invocations: words.len(), got, result: name, table: &[] };
        self.run_tool(tool, context! { task => "copy" });
    }

    /// Runs a tool that gives each of `count` things a verdict, and expects them all to be 0.
    fn expect_verdicts(&mut self, got: &str, count: usize, table: &[u32], settings: Value) {
        let (result, zeros) = (&self.fresh_name("wrong"), self.fresh_name("zeros"));
        self.declare_words(result, &vec![NO_VERDICT; count]);
        self.declare_words(&zeros, &vec![0; count]);
        let purpose = "it writes 1 for each wrong result, and 0 for each right one";
        self.run_tool(Tool { purpose, invocations: count, got, result, table }, settings);
        let _ = writeln!(self.commands, "EXPECT {result} EQ_BUFFER {zeros}");
    }

    /// `ranges` has one for each scalar, of each choice, of as many elements as it takes for the rule to repeat.
    pub(super) fn check_elements(&mut self, got: &str, check: &Check, choices: usize, ranges: &[Keys]) {
        let leaves = check.view.element.leaves();
        let table: Vec<_> = ranges.iter().flat_map(|keys| [*keys.start(), *keys.end()]).flat_map(halves).collect();
        let period = ranges.len() / choices / leaves.len();
        let settings = context! { task => "elements", choices, period, ..layout(check, &leaves) };
        self.expect_verdicts(got, copies(check).len() * check.view.element_count(), &table, settings);
    }

    pub(super) fn check_permutation(&mut self, got: &str, check: &Check, wanted: &Wanted) -> Result<(), &'static str> {
        let (mut leaves, mut counts) = (check.view.element.leaves(), BTreeMap::<Vec<u64>, u32>::new());
        let elements = (0..check.view.element_count()).map(|element| wants_of(wanted, leaves.len(), element));
        let elements: Vec<_> = elements.filter(|wants| wants.iter().any(Option::is_some)).collect();
        let Some(pattern) = elements.first() else { return Ok(()) };
        for wants in &elements {
            if !wants.iter().map(Option::is_some).eq(pattern.iter().map(Option::is_some)) {
                return Err("its elements leave different scalars unchecked");
            }
            let key = |(leaf, want): (&Leaf, Number)| {
                let keys = super::checks::equal(leaf.scalar, want, Default::default());
                (keys.start() == keys.end()).then_some(*keys.start()).ok_or("a value in it may round either way")
            };
            let given = leaves.iter().zip(*wants).filter_map(|(leaf, want)| Some((leaf, (*want)?)));
            *counts.entry(given.map(key).collect::<Result<_, _>>()?).or_default() += 1;
        }
        let mut is_checked = pattern.iter().map(Option::is_some);
        leaves.retain(|_| is_checked.next() == Some(true));

        let (result, copies) = (&self.fresh_name("found"), copies(check).len());
        self.declare_words(result, &vec![0; copies * counts.len()]);
        let table: &Vec<_> = &counts.keys().flatten().copied().flat_map(halves).collect();
        let (purpose, invocations) = ("it counts each wanted value", copies * check.view.element_count());
        let settings = context! { task => "permutation", distinct => counts.len(), ..layout(check, &leaves) };
        self.run_tool(Tool { purpose, invocations, got, result, table }, settings);
        let least = counts.values().cycle().take(copies * counts.len()).enumerate();
        let lines = super::checks::expectations(result, "GE", 4, least.map(|(at, it)| (4 * at, it.to_string())));
        self.commands.extend(lines);
        Ok(())
    }

    pub(super) fn check_sum(&mut self, got: &str, check: &Check, wanted: &Wanted) -> Result<(), &'static str> {
        let (elements, copies) = (check.view.element_count(), copies(check).len());
        let (mut leaves, mut table) = (Vec::new(), Vec::new());
        for (leaf, want) in check.view.element.leaves().into_iter().zip(wanted) {
            let (Some(want), scalar) = (*want, leaf.scalar) else { continue };
            let totals = match (scalar.kind, want.as_int()) {
                (ScalarKind::Float, _) if scalar.bits >= 16 => {
                    let keys = keys::accepted(DOUBLE, want, |got| is_close(scalar, want, got, check.tolerance));
                    [*keys.start(), *keys.end()].map(i128::from)
                }
                (ScalarKind::Bool | ScalarKind::Uint | ScalarKind::Sint, Some(want)) => {
                    let zeros = i128::from(keys::key(scalar, Number::Int(0))) * elements as i128;
                    let slack =
                        check.tolerance.ulp.map_or(0, i128::from).max(check.tolerance.abs.map_or(0, |it| it as i128));
                    let total = |sum: i128| sum.saturating_mul(1 << keys::shift(scalar)).saturating_add(zeros);
                    [
                        total(want.saturating_sub(slack)).clamp(0, (1 << 96) - 1),
                        total(want.saturating_add(slack)).clamp(0, (1 << 96) - 1),
                    ]
                }
                _ => return Err("the checker adds up only integers and IEEE floats"),
            };
            leaves.push(leaf);
            table.extend(totals.into_iter().flat_map(|total| [64, 32, 0].map(|shift| (total >> shift) as u32)));
        }
        let has_floats = leaves.iter().any(|leaf| leaf.scalar.kind == ScalarKind::Float);
        if has_floats && self.features.insert(Feature::shaderFloat64.to_string()) {
            self.export.differences.push("it needs shaderFloat64, to add up floats as vkassay does".into());
        }
        let (parts, result) = (elements.div_ceil(PART), &self.fresh_name("parts"));
        let settings = context! { parts, has_floats, part => PART, ..layout(check, &leaves) };
        let invocations = copies * leaves.len() * parts;
        self.declare_words(result, &vec![0; 3 * invocations]);
        let tool = Tool { purpose: "it adds up the parts of a sum", invocations, got, result, table: &[] };
        self.run_tool(tool, context! { task => "parts", ..settings.clone() });
        self.expect_verdicts(result, copies * leaves.len(), &table, context! { task => "total", ..settings });
        Ok(())
    }
}

fn halves(key: u64) -> [u32; 2] {
    [(key >> 32) as u32, key as u32]
}

/// Tells the template where the scalars of a check lie.
fn layout(check: &Check, leaves: &[Leaf]) -> Value {
    let stride = check.copies.as_ref().map_or(0, |copies| copies.stride);
    let mut offset = format!("{}u + copy * {stride}u", check.view.offset + copies(check).start * stride);
    let mut inner = 1;
    for axis in check.view.axes.iter().rev() {
        let _ = write!(offset, " + element / {inner}u % {}u * {}u", axis.len, axis.stride);
        inner *= axis.len;
    }
    let leaf = |&Leaf { offset, shift, scalar }: &Leaf| {
        let (kind, infinity) = match scalar.kind {
            ScalarKind::Uint | ScalarKind::Unorm => ("UNSIGNED", 0),
            ScalarKind::Sint | ScalarKind::Snorm => ("SIGNED", 0),
            ScalarKind::Bool => ("BOOL", 0),
            ScalarKind::Float => ("FLOAT", scalar.encode(Number::Float(f64::INFINITY)) << keys::shift(scalar) >> 32),
        };
        format!("uvec4({}u, {}u, {kind}, {infinity:#x}u)", offset * 8 + usize::from(shift), scalar.bits)
    };
    context! { offset, elements => inner, leaves => leaves.iter().map(leaf).collect::<Vec<_>>() }
}
