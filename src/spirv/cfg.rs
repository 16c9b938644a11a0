//! The control-flow graph of a valid function. Blocks are named by their position in it.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Walker};
use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::{Op, Word};

pub fn label(block: &Block) -> Word {
    block.label_id().unwrap_or_default()
}

/// The labels that a block branches to, each once.
pub fn successors(block: &Block) -> Vec<Word> {
    let targets = match block.instructions.last() {
        Some(last) if last.class.opcode == Op::Branch => &last.operands[..],
        Some(last) if matches!(last.class.opcode, Op::BranchConditional | Op::Switch) => &last.operands[1..],
        _ => &[],
    };
    let mut labels: Vec<_> = targets.iter().filter_map(Operand::id_ref_any).collect();
    labels.sort_unstable();
    labels.dedup();
    labels
}

fn merge_instruction(block: &Block) -> Option<&Instruction> {
    block.instructions.iter().nth_back(1).filter(|it| matches!(it.class.opcode, Op::LoopMerge | Op::SelectionMerge))
}

/// A header's merge block and, for a loop, its continue target.
pub fn declared_targets(block: &Block) -> Vec<Word> {
    merge_instruction(block).iter().flat_map(|merge| &merge.operands).filter_map(Operand::id_ref_any).collect()
}

/// A loop header's merge block and continue target.
pub fn loop_targets(block: &Block) -> Option<(Word, Word)> {
    match declared_targets(block)[..] {
        [merge, continuing] => Some((merge, continuing)),
        _ => None,
    }
}

/// How many instructions the phis span, with any line information among them.
pub fn phi_count(block: &Block) -> usize {
    block.instructions.iter().rposition(|it| it.class.opcode == Op::Phi).map_or(0, |last| last + 1)
}

/// The last position at which an instruction may be inserted.
pub fn exit_position(block: &Block) -> usize {
    block.instructions.len() - 1 - usize::from(merge_instruction(block).is_some())
}

pub struct Cfg {
    graph: DiGraph<(), ()>,
    positions: HashMap<Word, usize>,
    /// Numbers each reachable block so that a block's range holds those of the blocks it dominates.
    dominated: Vec<Option<Range<usize>>>,
}

impl Cfg {
    /// The edges that can be taken.
    pub fn new(function: &Function) -> Self {
        Self::with_edges(function, successors)
    }

    /// Also an edge from each header to its merge block and continue target, as the rules of
    /// structured control flow have it.
    pub fn structural(function: &Function) -> Self {
        Self::with_edges(function, |block| [successors(block), declared_targets(block)].concat())
    }

    pub fn with_edges(function: &Function, targets: impl Fn(&Block) -> Vec<Word>) -> Self {
        let mut graph = DiGraph::new();
        let positions: HashMap<_, _> =
            function.blocks.iter().map(|block| (label(block), graph.add_node(()).index())).collect();
        for (from, block) in function.blocks.iter().enumerate() {
            for &to in targets(block).iter().filter_map(|target| positions.get(target)) {
                graph.add_edge(NodeIndex::new(from), NodeIndex::new(to), ());
            }
        }
        Self { dominated: number_dominator_tree(&graph), graph, positions }
    }

    /// Of a label in this function.
    pub fn position(&self, label: Word) -> usize {
        self.positions[&label]
    }

    pub fn is_reachable(&self, block: usize) -> bool {
        self.dominated[block].is_some()
    }

    /// False if either block is unreachable. A block dominates itself.
    pub fn dominates(&self, above: usize, below: usize) -> bool {
        matches!((&self.dominated[above], &self.dominated[below]), (Some(above), Some(below)) if above.contains(&below.start))
    }

    pub fn predecessors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.graph.neighbors_directed(NodeIndex::new(block), petgraph::Incoming).map(NodeIndex::index)
    }
}

fn number_dominator_tree(graph: &DiGraph<(), ()>) -> Vec<Option<Range<usize>>> {
    let count = graph.node_count();
    let Some(root) = graph.node_indices().next() else { return Vec::new() };
    let dominators = simple_fast(graph, root);
    // A block comes before its dominators in post-order.
    let order: Vec<_> = DfsPostOrder::new(graph, root).iter(graph).collect();
    let mut sizes = vec![1; count];
    for &block in &order {
        if let Some(parent) = dominators.immediate_dominator(block) {
            sizes[parent.index()] += sizes[block.index()];
        }
    }
    let (mut ranges, mut next_free) = (vec![None; count], vec![0; count]);
    for &block in order.iter().rev() {
        let (size, mut start) = (sizes[block.index()], 0);
        if let Some(parent) = dominators.immediate_dominator(block) {
            start = next_free[parent.index()];
            next_free[parent.index()] += size;
        }
        next_free[block.index()] = start + 1;
        ranges[block.index()] = Some(start..start + size);
    }
    ranges
}

/// The labels of the blocks in any continue construct, which may neither return nor kill.
pub fn continue_constructs(function: &Function) -> HashSet<Word> {
    let blocks: HashMap<_, _> = function.blocks.iter().map(|block| (label(block), block)).collect();
    let mut inside = HashSet::default();
    for header in &function.blocks {
        let Some((merge, continuing)) = loop_targets(header) else { continue };
        let mut pending = vec![continuing];
        while let Some(next) = pending.pop() {
            if let Some(block) = blocks.get(&next).filter(|_| inside.insert(next)) {
                let targets = successors(block).into_iter().chain(declared_targets(block));
                pending.extend(targets.filter(|&target| target != merge && target != label(header)));
            }
        }
    }
    inside
}
