//! Builds atomics whose checked results are the same in every order of the invocations.

use super::Builder;
use super::expressions::number;
use super::scope::Scope;
use crate::generate::kind::Atomic::{self, *};
use crate::generate::region::{Region, Role, Space};
use crate::generate::tree::Part;
use crate::generate::types::{Scalar, Type, WORD};
use crate::plan::Stage;
use crate::spirv::sites::{BREAK, Context, Contexts};

/// A loop of compare-exchanges takes time that grows with the square of this.
const MAX_RETRYING_LANES: u32 = 24;
/// The order of the invocations steers such a loop. So the reference vouches for nothing else in that program.
const MAX_RETRYING_STATEMENTS: u32 = 12;

impl Builder<'_> {
    pub(super) fn atomic(&mut self, scope: &Scope, operation: Atomic) -> Vec<Part> {
        let (commutes, is_repeatable) = (operation <= Xor, matches!(operation, Min | Max | And | Or));
        let is_compute = self.swarm.launch.stage() == Stage::Compute;
        let element = Type::Scalar(self.dice.pick(&self.swarm.integers));
        let space = self.array_space();
        match operation {
            _ if is_compute && commutes && self.dice.chance(45) => self.contended(scope, operation),
            _ if is_compute => self.owned(scope, operation, space, element),
            Exchange | Store => self.owned(scope, operation, space, element),
            Min | Max => self.contended(scope, operation),
            _ if is_repeatable && self.dice.chance(75) => self.contended(scope, operation),
            _ => self.unchanging(operation, element),
        }
    }

    /// The call, without its semicolon.
    pub(super) fn atomic_call(
        &mut self,
        operation: Atomic,
        region: Region,
        cell: &str,
        operands: &str,
        is_used: bool,
    ) -> String {
        let is_signed = region.element.integer().is_some_and(Scalar::is_signed);
        let opcode = match operation {
            Add => "OpAtomicIAdd",
            Sub => "OpAtomicISub",
            Min => ["OpAtomicUMin", "OpAtomicSMin"][usize::from(is_signed)],
            Max => ["OpAtomicUMax", "OpAtomicSMax"][usize::from(is_signed)],
            And => "OpAtomicAnd",
            Or => "OpAtomicOr",
            Xor => "OpAtomicXor",
            Exchange => "OpAtomicExchange",
            CompareExchange => "OpAtomicCompareExchange",
            Load => "OpAtomicLoad",
            Store => "OpAtomicStore",
        };
        let uses = [(Context::Used, is_used), (Context::Unused, !is_used && operation != Store)];
        self.note(opcode, region.contexts() | Contexts::default().with_each(uses));
        match (region.space, operation) {
            (Space::Image, _) => format!("textureAtomic{operation:?}({}, vec2({cell}, 0u), {operands})", region.path()),
            (_, Load) => region.load(cell),
            (_, CompareExchange) => format!("atomicCompareExchangeWeak(&{}[{cell}], {operands})", region.path()),
            _ => format!("atomic{operation:?}(&{}[{cell}], {operands})", region.path()),
        }
    }

    /// `And` and `Or` change one bit, or else a few of them would leave nothing for the next to change.
    pub(super) fn operand(&mut self, scope: &Scope, operation: Atomic, ty: Type) -> String {
        let scalar = ty.integer().unwrap_or(Scalar::U32);
        let bit = |builder: &mut Self| {
            format!(
                "({} << ({} % {}u))",
                scalar.literal(1),
                builder.word(scope),
                if scalar.is_wide() { 64 } else { 32 }
            )
        };
        match operation {
            And => format!("~{}", bit(self)),
            Or => bit(self),
            // Drivers combine the atomics of a subgroup if their operands are uniform.
            _ if self.dice.chance(15) => scalar.of_word(&self.uniform_word(scope)),
            Add | Sub if self.dice.chance(15) => scalar.literal(1),
            _ => self.value(scope, ty),
        }
    }

    pub(super) fn contended_region(&mut self, operation: Atomic, scalar: Scalar) -> Region {
        let has_image_form = match scalar {
            Scalar::U32 | Scalar::I32 => operation != Sub,
            Scalar::U64 => matches!(operation, Min | Max),
            _ => false,
        };
        let space = Some(self.dice.pick(&self.swarm.spaces)).filter(|&it| it != Space::Image || has_image_form);
        let space = space.unwrap_or_else(|| self.array_space());
        self.region(space, Role::Contended(if operation == Sub { Add } else { operation }), Type::Scalar(scalar))
    }

    fn contended(&mut self, scope: &Scope, operation: Atomic) -> Vec<Part> {
        let scalar = self.dice.pick(&self.swarm.integers);
        let region = self.contended_region(operation, scalar);
        let cells = region.size(self.swarm)[0];
        let cell = match self.dice.below(4) {
            0 => format!("{}u", self.dice.below(cells)),
            1 => format!("{} % {cells}u", self.uniform_word(scope)),
            _ => format!("{} % {cells}u", self.word(scope)),
        };
        let operand = self.operand(scope, operation, region.element);
        vec![Part::Uses(region), (self.atomic_call(operation, region, &cell, &operand, false) + ";").into()]
    }

    fn owned(&mut self, scope: &Scope, operation: Atomic, space: Space, element: Type) -> Vec<Part> {
        let region = self.region(space, Role::OwnedAtomic, element);
        let (cell, is_compute) = (self.own_cell(region), self.swarm.launch.stage() == Stage::Compute);
        let mut parts = vec![Part::Uses(region)];
        if operation == CompareExchange {
            let (expected, new) = (self.name("r"), self.value(scope, element));
            // Equal in about half of the invocations.
            let flip = element.integer().unwrap_or(Scalar::U32).of_word(&format!("({} & 4u)", self.word(scope)));
            parts
                .push(format!("let {expected} = {} ^ {flip};", self.atomic_call(Load, region, &cell, "", true)).into());
            parts.extend(self.compare_exchange(scope, region, &cell, &expected, &new));
            return parts;
        }
        let is_used = is_compute && operation != Store && (operation == Load || self.dice.chance(70));
        let operand = if operation == Load { String::new() } else { self.operand(scope, operation, element) };
        let call = self.atomic_call(operation, region, &cell, &operand, is_used);
        if !is_used && is_compute && operation >= Exchange {
            // What it replaces must not be lost.
            let old = self.atomic_call(Load, region, &cell, "", true);
            parts.extend(self.absorb_once(scope, &old, element));
        }
        match is_used {
            true => parts.extend(self.absorb_once(scope, &call, element)),
            false => parts.push((call + ";").into()),
        }
        parts
    }

    /// WGSL's may fail although the values are equal, so it is tried again.
    fn compare_exchange(&mut self, scope: &Scope, region: Region, cell: &str, expected: &str, new: &str) -> Vec<Part> {
        let result = self.name("r");
        let call = self.atomic_call(CompareExchange, region, cell, &format!("{expected}, {new}"), true);
        self.note_retries();
        let (old, exchanged) = (format!("{result}.old_value"), format!("{result}.exchanged"));
        vec![
            "loop {".into(),
            format!("let {result} = {call};").into(),
            format!("if {exchanged} || {old} != {expected} {{").into(),
            self.absorb(scope, &old, region.element),
            self.absorb(scope, &exchanged, Type::Scalar(Scalar::Bool)),
            "break;".into(),
            "}".into(),
            "}".into(),
        ]
    }

    /// The compare-exchange that was noted last is in a loop of its own.
    fn note_retries(&mut self) {
        self.operations.last_mut().into_iter().for_each(|(_, contexts)| *contexts = contexts.with(Context::OwnLoop));
        self.note(BREAK, Contexts::from_iter([Context::OwnLoop, Context::OwnBranch]));
    }

    fn unchanging(&mut self, operation: Atomic, element: Type) -> Vec<Part> {
        let region = self.region(Space::Storage, Role::Unchanged, element);
        let zero = element.integer().unwrap_or(Scalar::U32).of_word(&number(0));
        let operands = match operation {
            And => format!("~{zero}"),
            CompareExchange => format!("{zero}, {zero}"),
            _ => zero,
        };
        let call = self.atomic_call(operation, region, "id", &operands, true);
        let value = if operation == CompareExchange { call + ".old_value" } else { call };
        [Part::Uses(region)].into_iter().chain(self.set_aside(&value, element)).collect()
    }

    pub(super) fn ticket(&mut self, scope: &Scope) -> Vec<Part> {
        let space = self.array_space();
        let (region, ticket) = (self.region(space, Role::Tickets, WORD), self.name("ticket"));
        let [counter, sum] = region.ticket_cells();
        let mut parts = vec![Part::Uses(region)];
        let is_small =
            self.swarm.launch.lanes() <= MAX_RETRYING_LANES && self.swarm.statements <= MAX_RETRYING_STATEMENTS;
        if is_small && scope.repeats <= 4 && self.dice.chance(50) {
            let (result, operands) = (self.name("r"), format!("{ticket}, {ticket} + 1u"));
            parts.extend([
                format!("var {ticket} = 0u;").into(),
                "loop {".into(),
                format!("let {result} = {};", self.atomic_call(CompareExchange, region, counter, &operands, true))
                    .into(),
                format!("if {result}.exchanged {{ break; }}").into(),
                format!("{ticket} = {result}.old_value;").into(),
                "}".into(),
            ]);
            self.note_retries();
        } else {
            parts.push(format!("let {ticket} = {};", self.atomic_call(Add, region, counter, "1u", true)).into());
        }
        parts.push((self.atomic_call(Add, region, sum, &format!("2u * {ticket} + 1u"), false) + ";").into());
        parts
    }
}
