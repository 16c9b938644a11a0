//! Builds calls, and a function for each unless an earlier one fits.

use super::scope::{Scope, Storage, Variable};
use super::{Aim, Builder, fold};
use crate::generate::kind::Construct;
use crate::generate::tree::{Function, Part, Statement};
use crate::generate::types::{Type, WORD, checksum};
use crate::spirv::sites::Contexts;

/// Drivers inline every call, so a larger function is called only once.
const MAX_REUSED_SIZE: u32 = 10;

pub(super) struct Callee {
    pub function: Function,
    name: String,
    parameters: Vec<Variable>,
    result: Option<Type>,
    /// A uniform one may have barriers. Any other may return early, after which its callers need not reconverge.
    is_uniform: bool,
    size: u32,
    /// Of the call that it was built for.
    repeats: u32,
}

impl Builder<'_> {
    pub(super) fn call(&mut self, scope: &Scope, size: u32, aim: Option<Aim>) -> Vec<Part> {
        self.note("OpFunctionCall", Contexts::default());
        let has_argument = |it: &Variable| it.storage != Storage::Borrowed || !pointees(scope, Some(it.ty)).is_empty();
        let fits = |&at: &usize| {
            let Callee { is_uniform, repeats, parameters, size: own, .. } = &self.callees[at];
            (*is_uniform, true, true)
                == (scope.is_uniform, *own <= size.min(MAX_REUSED_SIZE), *repeats >= scope.repeats)
                && parameters.iter().all(has_argument)
        };
        let earlier = Vec::from_iter((0..self.callees.len()).filter(fits));
        let earlier = self.dice.pick_any(&earlier).filter(|_| aim.is_none() && self.dice.chance(40));
        let at = earlier.unwrap_or_else(|| self.new_callee(scope, size, aim));

        let Callee { name, parameters, result, .. } = &self.callees[at];
        let (name, parameters, result) = (name.clone(), parameters.clone(), *result);
        let call_it = |builder: &mut Self| {
            let arguments: Vec<_> = parameters.iter().map(|parameter| builder.argument(scope, parameter)).collect();
            format!("{name}({})", arguments.join(", "))
        };
        let (call, is_twice) = (call_it(self), self.callees[at].size <= MAX_REUSED_SIZE && self.dice.chance(35));
        let mut parts = vec![Part::Calls(at)];
        match result {
            None => {
                parts.extend([call].into_iter().chain(is_twice.then(|| call_it(self))).map(|it| Part::Line(it + ";")))
            }
            Some(WORD) if self.dice.chance(20) => {
                let operator = self.dice.pick(&["&&", "||"]);
                let first = self.condition(scope, scope.is_uniform, operator == "&&");
                parts.extend([
                    format!("if ({first}) {operator} {call} % 3u != 0u {{").into(),
                    self.absorb(scope, "id", WORD),
                    "}".into(),
                ]);
            }
            // Every callee changes `trace`, so it shows if one of these moves past another.
            Some(ty) if self.dice.chance(65) => {
                let trace = || ("trace".to_owned(), WORD);
                let (mut words, again) = (Vec::new(), is_twice.then(|| call_it(self)));
                for (value, ty) in [trace(), (call, ty)].into_iter().chain(again.map(|it| (it, ty))).chain([trace()]) {
                    let name = self.name("r");
                    parts.push(format!("let {name} = {value};").into());
                    words.extend(ty.words(&name));
                }
                parts.extend(self.absorb_once(scope, &checksum(words), WORD));
            }
            Some(ty) => parts.extend(self.absorb_once(scope, &call, ty)),
        }
        parts
    }

    fn argument(&mut self, scope: &Scope, parameter: &Variable) -> String {
        match parameter.storage {
            Storage::Borrowed => format!("&{}", self.dice.pick(&pointees(scope, Some(parameter.ty))).name),
            _ if parameter.is_uniform => self.uniform_word(scope),
            _ => self.value(scope, parameter.ty),
        }
    }

    fn new_callee(&mut self, scope: &Scope, size: u32, aim: Option<Aim>) -> usize {
        let (name, mut inner) = (self.name("callee"), scope.inside(Construct::Call, scope.is_uniform));
        let (mut parameters, mut declared) = (Vec::new(), Vec::new());
        for _ in 0..self.dice.between(1, 3) {
            let is_uniform = scope.is_uniform && self.dice.chance(30);
            let (name, ty) = (self.name("p"), if is_uniform { WORD } else { self.dice.pick(&self.swarm.types) });
            declared.push(format!("{name}: {ty}"));
            parameters.push(Variable { name: name.into(), ty, storage: Storage::ReadOnly, is_uniform });
        }
        // WGSL forbids two pointers to one variable, so there is one at most.
        if let Some(pointee) = self.dice.pick_any(&pointees(scope, None)).filter(|_| self.dice.chance(50)) {
            let name = self.name("p");
            declared.push(format!("{name}: ptr<function, {}>", pointee.ty));
            parameters.push(Variable { name: format!("(*{name})").into(), storage: Storage::Borrowed, ..*pointee });
        }
        let outer = inner.variables.len();
        inner.variables.extend(parameters.iter().cloned());

        let ty = self.dice.pick(&self.swarm.types);
        let mut start = vec![self.declare(&mut inner, ty, Storage::Local)];
        let own = inner.variables[inner.variables.len() - 1].name.clone();
        // A parameter that no statement happens to read must still count.
        start.extend(fold(&Vec::from_iter(
            parameters
                .iter()
                .filter(|it| it.storage == Storage::ReadOnly)
                .map(|parameter| Variable { storage: Storage::Local, ..parameter.clone() }),
        )));
        let result = self.dice.chance(70).then_some(ty);
        inner.exit = [if result.is_some() { format!("return {own};") } else { "return;".into() }].into();
        let mut body = vec![Statement::fixed(start)];
        body.extend(self.statements(&inner, size, aim));
        let end = inner.exit.iter().filter(|_| result.is_some()).cloned();
        body.push(Statement::fixed(fold(&inner.variables[outer..]).into_iter().chain(end)));

        let arrow = result.map(|ty| format!(" -> {ty}")).unwrap_or_default();
        let function = Function { header: format!("fn {name}({}){arrow} {{", declared.join(", ")), body };
        let (is_uniform, repeats) = (scope.is_uniform, scope.repeats);
        self.callees.push(Callee { function, name, parameters, result, is_uniform, size, repeats });
        self.callees.len() - 1
    }
}

/// The variables that a callee may get a pointer to.
fn pointees(scope: &Scope, ty: Option<Type>) -> Vec<&Variable> {
    let mut variables = scope.assignable();
    variables.retain(|it| it.storage != Storage::Private && ty.is_none_or(|ty| ty == it.ty));
    variables
}
