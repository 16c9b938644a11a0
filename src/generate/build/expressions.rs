//! Builds expressions without side effects.
//!
//! WGSL refuses some constant expressions that are defined at run time, such as an overflow. So the first operand of
//! an operator is never a constant, and a literal is never zero.

use super::Builder;
use super::scope::{Scope, Storage, Variable};
use crate::generate::shell::{INPUT_ROWS, NUMBERS};
use crate::generate::types::{COMPONENTS, Scalar, Type, WORD};
use crate::plan::Stage;

const LITERALS: [i64; 16] = [1, 2, 3, 4, 5, 7, 8, 16, 31, 255, 256, 65535, 0x7fff_ffff, -1, -2, -256];

impl Builder<'_> {
    /// It can be an operand as it is. Only an integer scalar or vector has operators.
    pub(super) fn value(&mut self, scope: &Scope, ty: Type) -> String {
        let depth =
            self.dice.between(0, self.swarm.expression_depth).max(self.dice.below(2).min(self.swarm.expression_depth));
        self.nested_value(scope, ty, depth)
    }

    fn nested_value(&mut self, scope: &Scope, ty: Type, depth: u32) -> String {
        let Some(scalar) = ty.integer().filter(|_| depth > 0) else { return self.leaf(scope, ty) };
        let operator = self.dice.pick(&Vec::from_iter(self.operators.iter().copied().filter(|it| it.fits(ty))));
        self.operations.extend(operator.operation(ty));
        let mut pieces = operator.pattern.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (hole, rest) = piece.split_at(1);
            let depth = self.dice.below(depth);
            text += &match hole {
                "b" if self.dice.chance(35) => self.literal(ty),
                "s" if self.dice.chance(60) => {
                    let count = self.dice.between(1, if scalar.is_wide() { 63 } else { 31 });
                    splat(ty.with(Scalar::U32), format!("{count}u"))
                }
                "s" => self.leaf(scope, ty.with(Scalar::U32)),
                "w" => self.word(scope),
                "c" if scope.reads_only_uniform => self.uniform_comparison(scope, false),
                "c" => self.comparison(scope, true),
                _ => self.nested_value(scope, ty, depth),
            };
            text += rest;
        }
        text
    }

    pub(super) fn literal(&mut self, ty: Type) -> String {
        let value = if self.dice.chance(75) { self.dice.pick(&LITERALS) } else { (self.dice.word() >> 1 | 1).into() };
        splat(ty, ty.integer().unwrap_or(Scalar::U32).literal(value))
    }

    fn leaf(&mut self, scope: &Scope, ty: Type) -> String {
        let alike = scope.those(|variable| variable.ty == ty);
        match (self.dice.pick_any(&alike).filter(|_| ty != WORD && self.dice.chance(70)), ty) {
            (Some(variable), Type::Vector(_, len)) if self.dice.chance(40) => {
                let swizzle: String = (0..len).map(|_| self.dice.pick(&COMPONENTS[..len as usize])).collect();
                self.note("OpVectorShuffle", Default::default());
                format!("{}.{swizzle}", variable.name)
            }
            (Some(variable), _) => variable.name.to_string(),
            (None, _) => ty.of_words(&mut || self.word(scope)),
        }
    }

    /// Any `u32`.
    pub(super) fn word(&mut self, scope: &Scope) -> String {
        let values = scope.those(|variable| variable.storage == Storage::Let);
        match self.dice.below(20) {
            _ if scope.reads_only_uniform || self.dice.chance(self.swarm.uniform_operand_percent) => {
                self.uniform_word(scope)
            }
            10.. if !values.is_empty() => values[values.len() - 1].name.to_string(),
            1 => "lane".into(),
            2 => format!("inputs[{} % {INPUT_ROWS}u].{}", self.index_word(scope), self.dice.pick(&COMPONENTS)),
            _ => {
                let variable = self.dice.pick(&scope.those(|_| true));
                let (place, scalar) = self.scalar_in(scope, variable);
                scalar.to_word(&place)
            }
        }
    }

    /// A short one.
    pub(super) fn index_word(&mut self, scope: &Scope) -> String {
        self.dice.pick_any(&scope.those(|it| it.ty == WORD)).map_or("id".into(), |it| it.name.to_string())
    }

    /// One that is the same in every invocation of the workgroup or draw, and that no compiler knows.
    pub(super) fn uniform_word(&mut self, scope: &Scope) -> String {
        match self.dice.pick_any(&scope.those(|it| it.is_uniform)).filter(|_| self.dice.chance(60)) {
            Some(variable) => variable.name.to_string(),
            None if self.swarm.launch.stage() == Stage::Compute && self.dice.chance(50) => "group".into(),
            None => format!("inputs[{}].{}", self.dice.below(INPUT_ROWS), self.dice.pick(&COMPONENTS)),
        }
    }

    /// Any of its scalars, which may be at a dynamic index.
    pub(super) fn scalar_in(&mut self, scope: &Scope, variable: &Variable) -> (String, Scalar) {
        let (mut place, mut ty) = (variable.name.to_string(), variable.ty);
        loop {
            match ty {
                Type::Scalar(scalar) => return (place, scalar),
                Type::Vector(scalar, len) | Type::Array(scalar, len) if self.dice.chance(50) => {
                    self.note("OpAccessChain", Default::default());
                    return (format!("{place}[{} % {len}u]", self.index_word(scope)), scalar);
                }
                _ => {
                    let (path, inner) = self.dice.pick(&ty.parts());
                    (place, ty) = (place + &path, inner);
                }
            }
        }
    }

    /// It is true more often than not if `is_likely`, and less often otherwise.
    pub(super) fn condition(&mut self, scope: &Scope, is_uniform: bool, is_likely: bool) -> String {
        let one = |builder: &mut Self| match is_uniform {
            true => builder.uniform_comparison(scope, is_likely),
            false => builder.comparison(scope, is_likely),
        };
        let first = one(self);
        match self.dice.below(8) {
            0 => format!("{first} && {}", one(self)),
            1 => format!("{first} || {}", one(self)),
            _ => first,
        }
    }

    fn uniform_comparison(&mut self, scope: &Scope, is_likely: bool) -> String {
        match is_likely {
            true if self.dice.chance(60) => self.truth(),
            _ if self.dice.chance(25) => {
                let (word, order) = (self.uniform_word(scope), if is_likely { "!=" } else { "==" });
                format!("{word} {order} {}u", self.dice.below(3))
            }
            true => format!("{} % 3u != 1u", self.uniform_word(scope)),
            false => format!("{} % 3u == 1u", self.uniform_word(scope)),
        }
    }

    /// A uniform condition that is true.
    pub(super) fn truth(&mut self) -> String {
        let number = self.dice.between(1, NUMBERS - 1);
        format!("{} > {}u", self::number(number), self.dice.below(number))
    }

    fn comparison(&mut self, scope: &Scope, is_likely: bool) -> String {
        let (equality, order) = if is_likely { ("!=", ">=") } else { ("==", "<") };
        let flag = self.dice.pick_any(&scope.those(|it| it.ty == Type::Scalar(Scalar::Bool)));
        let counter = scope.variables.iter().rfind(|it| it.name.starts_with("turn")).map(|it| &*it.name);
        match (self.dice.below(11), flag) {
            (0..3, Some(flag)) => format!("{}{}", if is_likely { "!" } else { "" }, flag.name),
            (3, _) => format!("lane {equality} {}u", self.dice.below(self.swarm.launch.lanes().min(4))),
            (4, _) => format!("lane {order} {}u", self.swarm.launch.lanes().div_ceil(3)),
            (5 | 6, _) => {
                let ty = Some(self.dice.pick(&self.swarm.types)).filter(|ty| ty.integer().is_some()).unwrap_or(WORD);
                let test = format!("({} {order} {})", self.leaf(scope, ty), self.leaf(scope, ty));
                if let Type::Vector(..) = ty {
                    format!("{}{test}", if is_likely { "any" } else { "all" })
                } else {
                    test
                }
            }
            (8, _) if counter.is_some() => {
                format!("{} {equality} {}u", counter.unwrap_or_default(), self.dice.below(3))
            }
            (7, _) => format!("({} & {}u) {equality} 0u", self.word(scope), 3 << self.dice.below(12)),
            _ => format!("{} % {}u {equality} 1u", self.word(scope), self.dice.between(3, 5)),
        }
    }
}

/// An input that holds `value`, which is below [`NUMBERS`].
pub fn number(value: u32) -> String {
    format!("numbers.n{value}")
}

fn splat(ty: Type, scalar: String) -> String {
    if let Type::Vector(..) = ty { format!("{ty}({scalar})") } else { scalar }
}
