//! Finds the constructs around each block of a valid function, and what its branches do to them.

use foldhash::HashMap;
use rspirv::dr::Function;
use rspirv::spirv::{Op, Word};

use super::{BREAK, BREAK_IF, CONTINUE, Context, Contexts, FALLTHROUGH};
use crate::spirv::cfg::{declared_targets, label, successors};

#[derive(Clone, Copy, Default)]
struct Place {
    contexts: Contexts,
    innermost_loop: Option<Loop>,
    /// Whether a selection lies between that loop and the block.
    is_selected: bool,
    /// The header of the innermost switch.
    switch: Option<Word>,
}

#[derive(Clone, Copy)]
struct Loop {
    header: Word,
    merge: Word,
    continuing: Word,
}

/// Of one block.
pub struct Nesting {
    pub contexts: Contexts,
    /// The same, without the loop that the block starts.
    pub outside: Contexts,
    /// The derived operations that its terminator is.
    pub jumps: Vec<&'static str>,
}

impl Nesting {
    /// By label. A block that no header or branch leads to has none.
    pub fn of_blocks(function: &Function) -> HashMap<Word, Self> {
        let blocks: HashMap<_, _> = function.blocks.iter().map(|block| (label(block), block)).collect();
        let mut pending = Vec::from_iter(function.blocks.first().map(label));
        let mut places: HashMap<_, _> = pending.iter().map(|&first| (first, Place::default())).collect();
        let (mut cases, mut nestings) = (HashMap::default(), HashMap::default());
        while let Some(id) = pending.pop() {
            let Some(&block) = blocks.get(&id) else { continue };
            let (outer, targets) = (places[&id], successors(block));
            // A header places its merge block before any block inside can branch there.
            let mut reach = |target, place| {
                places.entry(target).or_insert_with(|| {
                    pending.push(target);
                    place
                });
            };
            let is_switch = block.instructions.last().is_some_and(|last| last.class.opcode == Op::Switch);
            let (own, inner) = match declared_targets(block)[..] {
                [merge, continuing] => {
                    let inner = outer.in_loop(Loop { header: id, merge, continuing });
                    reach(merge, outer);
                    reach(continuing, Place { contexts: inner.contexts.with(Context::OwnContinuing), ..inner });
                    (inner, inner)
                }
                [merge] => {
                    reach(merge, outer);
                    cases.extend(targets.iter().filter(|&&case| is_switch && case != merge).map(|&case| (case, id)));
                    (outer, outer.in_selection(is_switch.then_some(id)))
                }
                _ => (outer, outer),
            };
            targets.iter().for_each(|&target| reach(target, inner));
            let jump = |target: &Word| match inner.innermost_loop {
                Some(Loop { header, .. }) if *target == header => (targets.len() > 1).then_some(BREAK_IF),
                Some(Loop { header, merge, .. }) if *target == merge => (!targets.contains(&header)).then_some(BREAK),
                Some(Loop { continuing, .. }) if *target == continuing => inner.is_selected.then_some(CONTINUE),
                _ => (!is_switch && own.switch.is_some_and(|it| cases.get(target) == Some(&it))).then_some(FALLTHROUGH),
            };
            let jumps = targets.iter().filter_map(jump).collect();
            nestings.insert(id, Self { outside: outer.contexts, contexts: own.contexts, jumps });
        }
        nestings
    }
}

impl Place {
    fn in_loop(self, new: Loop) -> Self {
        let context = if self.innermost_loop.is_some() { Context::NestedLoop } else { Context::OwnLoop };
        Self { contexts: self.contexts.with(context), innermost_loop: Some(new), is_selected: false, switch: None }
    }

    fn in_selection(self, switch: Option<Word>) -> Self {
        let context = if switch.is_some() { Context::OwnSwitch } else { Context::OwnBranch };
        Self { contexts: self.contexts.with(context), is_selected: true, switch: switch.or(self.switch), ..self }
    }
}
