//! Reads a draw's indices, and groups its vertices into primitives.

use indexmap::IndexSet;

use crate::plan::{Draw, DrawState, Topology};
use crate::reference::Unmodelled;
use crate::reference::machine::{Machine, Ran};

/// Of one instance.
pub struct Assembly {
    /// Each vertex index that a primitive uses.
    pub vertices: IndexSet<u32>,
    /// Of each primitive: 1, 2 or 3.
    pub corners: usize,
    /// Positions in `vertices`. Each primitive's provoking vertex comes first.
    pub elements: Vec<usize>,
}

pub fn assemble(machine: &mut Machine, state: &DrawState, draw: &Draw) -> Ran<Assembly> {
    machine.spend(u64::from(draw.count) * 64)?;
    let mut runs = vec![Vec::new()];
    for position in (0..draw.count).map(|at| draw.first.wrapping_add(at)) {
        let Some(indices) = draw.indices else {
            runs[0].push(position);
            continue;
        };
        let (region, size) = (&machine.regions[indices.buffer], usize::from(indices.bytes));
        if (position as usize + 1) * size > region.bytes.len() {
            return Err(Unmodelled("a draw that runs past its indices".into()).into());
        }
        let index = region.read(position as usize * size, size);
        machine.log.steer(index.taint, None);
        match runs.last_mut() {
            Some(run) if !state.primitive_restart || index.bits + 1 != 1 << (8 * size) => run.push(index.bits as u32),
            _ => runs.push(Vec::new()),
        }
    }
    let (mut vertices, mut elements) = (IndexSet::new(), Vec::new());
    let (needed, stride, _) = pattern(state.topology, 0);
    for run in runs.iter().filter(|run| run.len() >= needed) {
        for primitive in 0..=(run.len() - needed) / stride {
            for (corner, offset) in pattern(state.topology, primitive).2.iter().enumerate() {
                let is_hub = state.topology == Topology::TriangleFan && corner == 2;
                elements.push(vertices.insert_full(run[if is_hub { 0 } else { primitive * stride + offset }]).0);
            }
        }
    }
    Ok(Assembly { vertices, corners: pattern(state.topology, 0).2.len(), elements })
}

/// How many vertices a primitive takes, how far on the next one starts, and which are its corners.
fn pattern(topology: Topology, primitive: usize) -> (usize, usize, &'static [usize]) {
    let is_odd = primitive % 2 == 1;
    match topology {
        Topology::PointList => (1, 1, &[0]),
        Topology::LineList => (2, 2, &[0, 1]),
        Topology::LineStrip => (2, 1, &[0, 1]),
        Topology::TriangleList => (3, 3, &[0, 1, 2]),
        Topology::TriangleStrip => (3, 1, if is_odd { &[0, 2, 1] } else { &[0, 1, 2] }),
        Topology::TriangleFan => (3, 1, &[1, 2, 0]),
        Topology::LineListWithAdjacency => (4, 4, &[1, 2]),
        Topology::LineStripWithAdjacency => (4, 1, &[1, 2]),
        Topology::TriangleListWithAdjacency => (6, 6, &[0, 2, 4]),
        Topology::TriangleStripWithAdjacency => (6, 2, if is_odd { &[0, 4, 2] } else { &[0, 2, 4] }),
    }
}
