//! Expands a case into variants, and fills in each one's templates and expressions.

mod dead_comparisons;
pub(super) mod jinja;
pub(super) mod matrix;
mod referred;
mod scope;
mod source;

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::ops::Range;

use minijinja::Environment;

use super::syntax::Node;
use crate::case::Problem;
use crate::case::files::{Location, Text};
use crate::plan::Stage;
use crate::shader::entries::EntryPoint;
use crate::shader::{self, Language, Lowering};
use matrix::Axis;
pub(super) use scope::{Expressions, Index, Scope};
pub(super) use source::Source;

pub(super) const KEYS: &[&str] = &[
    "about",
    "spec",
    "bug",
    "timeout",
    "shader",
    "source",
    "vertex_shader",
    "assumes",
    "requires",
    "robust",
    "where",
    "matrix",
    "define",
    "lowering",
    "init",
    "target",
    "step",
    "expect",
    "litmus",
    SWEEP,
];
pub(super) const LITMUS_KEYS: &[&str] =
    &["about", "spec", "bug", "timeout", "where", "matrix", "define", "lowering", "litmus"];
/// Of the keys whose strings may be expressions.
pub(super) const EVALUATED: [&str; 6] = ["robust", "lowering", "init", "target", "step", "expect"];
pub(super) const SWEEP: &str = "sweep";
const DISCARD: &str = "discard";
/// A day, in seconds.
const MAX_TIMEOUT: f64 = 86_400.0;

pub struct Case {
    pub timeout: Option<f64>,
    pub(super) location: Location,
    pub(super) root: Node,
    pub(super) environment: Environment<'static>,
    pub(super) matrix: Vec<Axis>,
    /// The keys of `[lowering]` that hold lists.
    lowerings: Vec<Axis>,
    /// Found while the first variant that needs it is built.
    pub(super) idle_keys: OnceCell<IdleKeys>,
    /// The lowerings of one row come one after another.
    last_row: RefCell<Option<(Vec<usize>, scope::SavedScope)>>,
}

/// The values of `[expect]` that check nothing in any row that was tried.
pub(super) struct IdleKeys {
    pub spans: HashSet<Range<usize>>,
    pub has_every_row: bool,
}

impl Case {
    pub fn load(location: &Location) -> Result<Self, Problem> {
        Self::parse(location, location.read_text()?)
    }

    /// Shaders are looked for as from a file at `location`.
    pub fn parse(location: &Location, text: Text) -> Result<Self, Problem> {
        let root = Node::parse(text)?;
        if root.entries()?.next().is_none() {
            return Err(root.error("the file is empty; a case needs a `shader` or `source`, and an `[expect]` table"));
        }
        root.allow_keys(if root.get("litmus").is_some() { LITMUS_KEYS } else { KEYS })?;
        let timeout = root.get("timeout").map(|node| {
            let seconds = node.number()?.as_f64();
            let valid = seconds > 0.0 && seconds <= MAX_TIMEOUT;
            valid
                .then_some(seconds)
                .ok_or_else(|| node.unexpected(format!("more than 0 and at most {MAX_TIMEOUT} seconds")))
        });

        let mut matrix = Vec::new();
        for (name, key, values) in root.get("matrix").map(Node::entries).transpose()?.into_iter().flatten() {
            matrix.push(Axis::parse(name, key, values)?);
        }
        let mut lowerings = Vec::new();
        if let Some(table) = root.get("lowering") {
            table.allow_keys(Lowering::KEYS)?;
            for (name, key, values) in table.entries()?.filter(|(.., values)| values.as_list().is_some()) {
                for value in values.list()? {
                    Lowering::default().set(name, &matrix::label(value)?).map_err(|message| value.error(message))?;
                }
                lowerings.push(Axis::parse(name, key, values)?);
            }
        }

        let mut environment = jinja::environment(location);
        source::register_inline(&root, &mut environment)?;
        let case = Self {
            timeout: timeout.transpose()?,
            location: location.clone(),
            root,
            environment,
            matrix,
            lowerings,
            idle_keys: OnceCell::new(),
            last_row: RefCell::default(),
        };
        case.refuse_past_limit(
            matrix::combination_count(&case.matrix).saturating_mul(matrix::combination_count(&case.lowerings)),
        )?;
        case.refuse_dead_comparisons()?;
        Ok(case)
    }

    pub fn is_litmus(&self) -> bool {
        self.root.get("litmus").is_some()
    }

    pub(super) fn is_swept(&self) -> bool {
        self.root.get(SWEEP).is_some()
    }

    /// The entry point of the first step.
    pub(super) fn entry_point(&self) -> Option<EntryPoint> {
        let step = self.root.get("step")?.as_list()?.first()?;
        [("dispatch", Stage::Compute), ("draw", Stage::Fragment)]
            .into_iter()
            .find_map(|(key, stage)| Some(EntryPoint { name: step.get(key)?.as_str()?.into(), stage }))
    }

    fn refuse_past_limit(&self, variants: usize) -> Result<(), Problem> {
        matrix::refuse_past_limit(variants, self.root.get("matrix").unwrap_or(&self.root))
    }

    pub(super) fn scope<'e>(&self, expressions: &'e Expressions<'_>, row: &[usize]) -> Result<Scope<'e>, Problem> {
        let values =
            self.matrix.iter().zip(row).map(|(axis, &position)| (axis.name.clone(), axis.values[position].clone()));
        let mut scope = Scope::new(expressions, self.root.get("matrix").is_some(), values.collect());
        for (name, _, value) in self.root.get("define").map(Node::entries).transpose()?.into_iter().flatten() {
            scope.define(name, value)?;
        }
        Ok(scope)
    }

    /// What follows the case's id in each variant's id. A row that cannot be evaluated is kept, so
    /// that it reports its own error and the other rows run.
    pub fn variants(&self) -> Result<Vec<String>, Problem> {
        let expressions = Expressions::new(&self.environment);
        let lowerings: Vec<_> =
            matrix::combinations(&self.lowerings).map(|choice| matrix::segments(&self.lowerings, &choice)).collect();
        let (condition, may_discard) = (self.root.get("where"), self.may_have_discard_axis());
        let mut variants = Vec::new();
        for row in matrix::combinations(&self.matrix) {
            expressions.refuse_overruns()?;
            let scope = (condition.is_some() || may_discard).then(|| self.scope(&expressions, &row).ok()).flatten();
            if scope.as_ref().zip(condition).is_some_and(|(scope, condition)| scope.holds(condition) == Ok(false)) {
                continue;
            }
            let discards =
                scope.filter(|_| may_discard).and_then(|scope| self.default_discards(&scope).ok()).unwrap_or_default();
            let row = matrix::segments(&self.matrix, &row);
            if discards.is_empty() {
                variants.extend(lowerings.iter().map(|lowering| format!("{row}{lowering}")));
            }
            for discard in discards {
                variants.extend(lowerings.iter().map(|lowering| format!("{row}/{DISCARD}={discard}{lowering}")));
            }
            self.refuse_past_limit(variants.len())?;
        }
        match condition {
            Some(condition) if variants.is_empty() => {
                Err(condition.error("this is true for no row, so the case would never run"))
            }
            _ => Ok(variants),
        }
    }

    /// A cheap test, which mostly avoids rendering the shader of each row.
    fn may_have_discard_axis(&self) -> bool {
        let is_chosen = self.root.get("lowering").is_some_and(|table| table.get(DISCARD).is_some());
        let steps = self.root.get("step").and_then(Node::as_list);
        let inline = self.root.get("source").and_then(Node::as_str);
        let may_draw = match steps {
            Some(steps) => steps.iter().any(|step| step.get("draw").is_some()),
            None => inline
                .is_none_or(|text| !text.contains("@compute") || text.contains("fragment") || text.contains("include")),
        };
        let language = self.root.get("shader").and_then(Node::as_str).and_then(Language::of_file);
        !is_chosen && language.is_none_or(|it| it == Language::Wgsl) && may_draw && !self.is_litmus()
    }

    /// The lowerings that keep the meaning of a WGSL shader's `discard`; none if it has no `discard`.
    fn default_discards(&self, scope: &Scope) -> Result<&'static [&'static str], Problem> {
        let source = Source::main(self, scope)?;
        let Some(text) = source.text().filter(|_| source.language == Language::Wgsl) else { return Ok(&[]) };
        let mut draws = Vec::new();
        for entry in
            self.root.get("step").and_then(Node::as_list).into_iter().flatten().filter_map(|step| step.get("draw"))
        {
            draws.push(scope.render(entry)?.string()?.to_owned());
        }
        Ok(shader::discard_lowerings(text, &draws))
    }

    pub(super) fn choose<'e>(
        &self,
        expressions: &'e Expressions<'_>,
        choices: &[(&str, &str)],
    ) -> Result<(Scope<'e>, Lowering), Problem> {
        let stale = || self.variants().err().unwrap_or_else(|| self.root.error("the case has no such variant"));
        let (row, lowerings) = choices.split_at_checked(self.matrix.len()).ok_or_else(stale)?;
        let row = self.matrix.iter().zip(row).map(|(axis, (_, label))| axis.values.get_index_of(*label));
        let row: Vec<_> = row.collect::<Option<_>>().ok_or_else(stale)?;
        let scope = match &mut *self.last_row.borrow_mut() {
            Some((last, saved)) if *last == row => {
                Scope::restore(expressions, self.root.get("matrix").is_some(), saved)
            }
            last_row => {
                let scope = self.scope(expressions, &row)?;
                *last_row = Some((row, scope.save()));
                scope
            }
        };
        if !self.root.get("where").map_or(Ok(true), |condition| scope.holds(condition))?
            || lowerings.len() < self.lowerings.len()
        {
            return Err(stale());
        }

        let mut lowering = self.lowering(&scope)?;
        for (key, value) in lowerings {
            lowering.set(key, value).map_err(|_| stale())?;
        }
        Ok((scope, lowering))
    }

    /// With the default for each key that is an axis.
    pub(super) fn lowering(&self, scope: &Scope) -> Result<Lowering, Problem> {
        let mut lowering = Lowering::default();
        let table = self.root.get("lowering");
        for (key, _, value) in
            table.map(Node::entries).transpose()?.into_iter().flatten().filter(|(.., value)| value.as_list().is_none())
        {
            let mut value = scope.render(value)?;
            if key == "loop_limit" && value.as_str() != Some("none") {
                value = scope.evaluate(&value)?;
            }
            lowering.set(key, &matrix::label(&value)?).map_err(|message| value.error(message))?;
        }
        Ok(lowering)
    }
}
