//! Declares variables, and changes them without losing what they hold.

use super::Builder;
use super::scope::{Scope, Storage, Variable};
use crate::generate::tree::{Part, Statement};
use crate::generate::types::{Scalar, Type, WORD, checksum};

const TRACE: &str = "trace";

/// The line that adds these to `trace`, unless they are someone else's.
pub fn fold(variables: &[Variable]) -> Option<String> {
    let own = variables
        .iter()
        .filter(|it| matches!(it.storage, Storage::Local | Storage::Private | Storage::Let) && &*it.name != TRACE);
    let words = Vec::from_iter(own.flat_map(|variable| variable.ty.words(&variable.name)));
    (!words.is_empty()).then(|| save(words))
}

/// The statement that adds these to `trace`.
pub fn save(words: Vec<String>) -> String {
    format!("{TRACE} = {TRACE} * 31u + {};", checksum(words))
}

impl Builder<'_> {
    pub(super) fn declare_main_variables(&mut self, scope: &mut Scope) -> Statement {
        scope.variables.push(Variable { name: TRACE.into(), ty: WORD, storage: Storage::Private, is_uniform: false });
        let mut lines = vec![self.declare(scope, WORD, Storage::Local)];
        for _ in 1..self.swarm.variables {
            let (ty, is_private) = (self.dice.pick(&self.swarm.types), self.dice.chance(12));
            lines.push(self.declare(scope, ty, if is_private { Storage::Private } else { Storage::Local }));
        }
        for _ in 0..self.swarm.uniform_variables {
            let name = self.name("uniform");
            lines.push(format!("var {name} = {};", self.uniform_word(scope)));
            scope.variables.push(Variable { name: name.into(), ty: WORD, storage: Storage::Local, is_uniform: true });
        }
        Statement::fixed(lines)
    }

    /// Returns the line that gives it its first value. A private one is declared with the module.
    pub(super) fn declare(&mut self, scope: &mut Scope, ty: Type, storage: Storage) -> String {
        let name = self.name("v");
        // Zeroed again in each turn of a loop, which compilers have forgotten.
        let line = if storage == Storage::Local && !scope.nest.is_empty() && self.dice.chance(30) {
            format!("var {name}: {ty};")
        } else {
            let value = ty
                .of_words(&mut || format!("({} * {}u + {TRACE})", self.index_word(scope), self.dice.word() >> 12 | 1));
            format!("{}{name} = {value};", if storage == Storage::Local { "var " } else { "" })
        };
        scope.variables.push(Variable { name: name.into(), ty, storage, is_uniform: false });
        line
    }

    /// Returns its line.
    pub(super) fn declare_let(&mut self, scope: &mut Scope) -> String {
        let (name, value) = (self.name("x"), self.value(scope, WORD));
        scope.variables.push(Variable {
            name: name.as_str().into(),
            ty: WORD,
            storage: Storage::Let,
            is_uniform: false,
        });
        format!("let {name} = {value};")
    }

    pub(super) fn update(&mut self, scope: &Scope) -> Vec<Part> {
        let uniform = self.dice.pick_any(&scope.those(|it| it.is_uniform && it.storage == Storage::Local));
        let uniform = uniform.filter(|_| scope.is_uniform && self.dice.chance(20 + self.swarm.uniform_variables));
        let variable = uniform.unwrap_or_else(|| self.dice.pick(&scope.assignable()));
        // Adding a variable to itself would shift its upper bits out.
        let mut scope = Scope { reads_only_uniform: variable.is_uniform, ..scope.clone() };
        scope.variables.retain(|other| other.name != variable.name && (other.is_uniform || !variable.is_uniform));
        let scope = &scope;
        let (place, ty) = match variable.ty {
            Type::Vector(..) if self.dice.chance(60) => (variable.name.to_string(), variable.ty),
            _ => {
                let (place, scalar) = self.scalar_in(scope, variable);
                (place, Type::Scalar(scalar))
            }
        };
        let overwrites = &*variable.name != TRACE && self.dice.chance(self.swarm.overwrite_percent);
        let value = match ty {
            Type::Scalar(Scalar::Bool) if overwrites && self.dice.chance(60) => self.dice.chance(50).to_string(),
            Type::Scalar(Scalar::Bool) => format!("({})", self.condition(scope, false, false)),
            Type::Scalar(scalar) if scalar.is_float() => scalar.of_word(&self.value(scope, WORD)),
            Type::Vector(scalar, _) if scalar.is_float() => self.value(scope, ty),
            _ if self.dice.chance(if overwrites { 40 } else { 10 }) => self.literal(ty),
            _ => self.value(scope, ty),
        };
        match overwrites {
            // In this order, since the place may have `trace` as its index.
            true => {
                let old = self.name("r");
                vec![format!("let {old} = {place}; {place} = {value}; {}", save(ty.words(&old))).into()]
            }
            false => vec![self.add_to(&place, ty, &value).into()],
        }
    }

    fn add_to(&mut self, place: &str, ty: Type, value: &str) -> String {
        match (ty, ty.integer().filter(|_| self.dice.chance(60))) {
            (Type::Scalar(Scalar::Bool), _) => format!("{place} = {place} != {value};"),
            // A sum of these could grow until it is rounded. A distance stays exact, and hides few wrong values.
            (Type::Scalar(Scalar::F16) | Type::Vector(Scalar::F16 | Scalar::F32, _), _) => {
                format!("{place} = abs({place} - {value});")
            }
            // An odd factor loses nothing, and makes the order of the updates matter.
            (_, Some(scalar)) => {
                format!("{place} = {place} * {} + {value};", scalar.literal(self.dice.pick(&[3, 5, 9, 33])))
            }
            (_, None) if ty.integer().is_some() && self.dice.chance(40) => format!("{place} ^= {value};"),
            (_, None) => format!("{place} += {value};"),
        }
    }

    /// Adds a value to some variable. Unless its type is a scalar of 32 bits, it is evaluated more than once.
    pub(super) fn absorb(&mut self, scope: &Scope, value: &str, ty: Type) -> Part {
        let holds_a_word = |it: &&Variable| it.ty.component().is_none_or(Scalar::is_integer);
        let variable = self.dice.pick(&Vec::from_iter(scope.assignable().into_iter().filter(holds_a_word)));
        if variable.ty == ty && ty.integer().is_some() {
            return self.add_to(&variable.name, ty, value).into();
        }
        let (place, scalar) = self.scalar_in(scope, variable);
        let word = checksum(ty.words(value));
        let word = if scalar.is_wide() || word.contains(" + ") { format!("({word})") } else { word };
        self.add_to(&place, Type::Scalar(scalar), &scalar.of_word(&word)).into()
    }

    /// The same for an expression that must be evaluated just once.
    pub(super) fn absorb_once(&mut self, scope: &Scope, value: &str, ty: Type) -> [Part; 2] {
        let name = self.name("r");
        [format!("let {name} = {value};").into(), self.absorb(scope, &name, ty)]
    }

    /// For a value that is undefined in a helper invocation, or that the reference cannot prove to be the same on every
    /// device. Nothing reads `aside`, so no other output depends on it.
    pub(super) fn set_aside(&mut self, value: &str, ty: Type) -> [Part; 2] {
        let name = self.name("r");
        [format!("let {name} = {value};").into(), format!("aside = aside * 3u + {};", checksum(ty.words(&name))).into()]
    }

    /// In a loop, this makes phis that depend on each other.
    pub(super) fn swap(&mut self, scope: &Scope) -> Vec<Part> {
        let mut variables = scope.assignable();
        let one = self.dice.pick(&variables);
        variables.retain(|other| other.ty == one.ty && other.name != one.name);
        let Some(other) = self.dice.pick_any(&variables) else { return self.update(scope) };
        if let Type::Array(..) | Type::Record = one.ty {
            self.note("OpStore", one.ty.contexts());
        }
        let (one, other, kept) = (&one.name, &other.name, self.name("r"));
        vec![format!("let {kept} = {one}; {one} = {other}; {other} = {kept};").into()]
    }
}
