//! Writes a test's statements as lines of WGSL.

use std::mem::discriminant;

use super::syntax::{Access, Condition, LOCATIONS, Operation, Statement, Threads};

/// Each thread whole, up to its next barrier, so that a compiler is as free as it would be in a real shader.
pub(super) fn straight(threads: &Threads, barrier: &str) -> Vec<String> {
    let parts = threads.0.iter().map(|thread| thread.split(|it| *it == Statement::Barrier).collect());
    let parts: Vec<Vec<_>> = parts.collect();
    let mut lines = Vec::new();
    for phase in 0..parts[0].len() {
        lines.extend((phase > 0).then(|| format!("{barrier}();")));
        for (thread, parts) in parts.iter().enumerate().filter(|(_, parts)| !parts[phase].is_empty()) {
            lines.push(format!("if instance{thread} < p.instances {{  // Thread {thread}"));
            lines.extend(parts[phase].iter().map(|statement| format!("    {}", line(statement, thread))));
            lines.push("}".into());
        }
    }
    lines
}

fn line(statement: &Statement, thread: usize) -> String {
    let Some(access) = statement.access() else { return mark(statement).trim_end().into() };
    let call = call(access.operation, &format!("{}{thread}", LOCATIONS[access.location]), &operand(access));
    let target = match access.register {
        Some(register) => format!("{register} = "),
        None => String::new(),
    };
    let text = format!("{}{target}{call};", mark(statement));
    access.guard.as_ref().map_or(text.clone(), |guard| format!("if {} {{ {text} }}", condition(guard)))
}

/// The body of a loop in which `now` numbers the statement that is due, counting through all threads.
pub(super) fn lockstep(threads: &Threads) -> Vec<String> {
    let kind = |statement: &Statement| (statement.mark(), statement.access().map(|it| discriminant(&it.operation)));
    let mut kinds = indexmap::IndexMap::<_, Vec<_>>::new();
    for (number, statement) in threads.statements().enumerate() {
        kinds.entry(kind(statement)).or_default().push((number, statement));
    }
    let mut lines = Vec::new();
    for alike in kinds.values() {
        let due = alike.iter().map(|(number, statement)| match statement.access().and_then(|it| it.guard.as_ref()) {
            Some(guard) => format!("((now == {number}u) & {})", condition(guard)),
            None => format!("(now == {number}u)"),
        });
        lines.push(format!("if {} {{", due.collect::<Vec<_>>().join(" | ")));
        let accesses: Vec<_> = alike.iter().filter_map(|(number, it)| Some((*number as u32, it.access()?))).collect();
        let each = |of: &dyn Fn(&Access) -> String| choose("now", accesses.iter().map(|(at, it)| (*at, of(it))));
        let call = accesses.first().map_or(String::new(), |(_, first)| {
            let target = if matches!(first.operation, Operation::Store(_)) { "" } else { "let read = " };
            format!("{target}{};", call(first.operation, &each(&|it| LOCATIONS[it.location].into()), &each(&operand)))
        });
        lines.push(format!("    {}{call}", mark(alike[0].1)));
        let registers = accesses.iter().filter_map(|(number, access)| Some((number, access.register?)));
        lines.extend(registers.map(|(number, it)| format!("    {it} = select({it}, read, now == {number}u);")));
        lines.push("}".into());
    }
    lines
}

/// The expression whose key `selector` equals, or else the first.
pub(super) fn choose(selector: &str, choices: impl IntoIterator<Item = (u32, String)>) -> String {
    let mut choices = choices.into_iter();
    let first = choices.next().unwrap_or_default().1;
    let others = choices.filter(|(_, choice)| *choice != first);
    others.fold(first.clone(), |rest, (key, choice)| format!("select({rest}, {choice}, {selector} == {key}u)"))
}

fn mark(statement: &Statement) -> String {
    statement.mark().map_or(String::new(), |mark| format!("{mark}(); "))
}

fn operand(access: &Access) -> String {
    match access.operation {
        Operation::Load => String::new(),
        Operation::Store(value) | Operation::Exchange(value) | Operation::Add(value) => format!("{value}u"),
    }
}

fn call(operation: Operation, address: &str, operand: &str) -> String {
    match operation {
        Operation::Load => format!("atomicLoad(&memory[{address}])"),
        Operation::Store(_) => format!("atomicStore(&memory[{address}], {operand})"),
        Operation::Exchange(_) => format!("atomicExchange(&memory[{address}], {operand})"),
        Operation::Add(_) => format!("atomicAdd(&memory[{address}], {operand})"),
    }
}

fn condition(of: &Condition) -> String {
    let join = |parts: &[Condition], operator| match parts {
        [only] => condition(only),
        _ => format!("({})", parts.iter().map(condition).collect::<Vec<_>>().join(operator)),
    };
    match of {
        Condition::Is(name, value) => format!("({name} == {value}u)"),
        Condition::Not(inner) => format!("!{}", condition(inner)),
        Condition::All(parts) => join(parts, " & "),
        Condition::Any(parts) => join(parts, " | "),
    }
}
