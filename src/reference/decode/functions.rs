//! Lays out functions in structured order, and resolves their jumps, phis and calls.

use std::collections::{HashMap, HashSet};

use rspirv::dr;
use rspirv::spirv::{ExecutionMode, Op, StorageClass};

use super::{Decoded, Decoder, Id, id, literal, unmodelled};
use crate::reference::code::{Edge, Instruction, Pure, Register, Span};
use crate::reference::log::SiteId;
use crate::reference::tangles::Reconvergence;
use crate::spirv::cfg;

struct Signature {
    /// The edge that a call follows.
    entry: usize,
    parameters: Vec<Span>,
    result: Span,
}

/// What is known of the current function.
struct Body<'a> {
    signatures: &'a HashMap<Id, Signature>,
    result: Register,
    block: Id,
    /// Each edge with the labels at its ends.
    edges: Vec<(usize, Id, Id)>,
}

/// Reverse post-order. What `targets` names first comes last.
fn ordered(function: &dr::Function, targets: impl Fn(&dr::Block) -> Vec<Id>) -> Vec<usize> {
    let positions: HashMap<_, _> = function.blocks.iter().map(cfg::label).zip(0..).collect();
    let (mut order, mut seen) = (Vec::new(), HashSet::from([0]));
    let mut path = vec![(0, targets(&function.blocks[0]).into_iter())];
    while let Some((block, rest)) = path.last_mut() {
        match rest.next().map(|label| positions[&label]) {
            Some(next) if seen.insert(next) => path.push((next, targets(&function.blocks[next]).into_iter())),
            Some(_) => {}
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

impl Decoder<'_> {
    /// The first is the entry point.
    pub(super) fn functions(&mut self, functions: &[&dr::Function]) -> Decoded {
        self.in_function = true;
        let mut first_sites = HashMap::new();
        for function in &self.module.functions {
            first_sites.insert(function.def_id(), self.site);
            self.site += function.all_inst_iter().count() as SiteId;
        }
        let mut signatures = HashMap::new();
        for function in functions {
            let parameters = function.parameters.iter().map(|it| self.define(it)).collect::<Decoded<_>>()?;
            let result =
                self.allocate(self.words(function.def.iter().find_map(|def| def.result_type).unwrap_or(0))?)?;
            signatures.insert(function.def_id().unwrap_or(0), Signature { entry: self.new_edge(), parameters, result });
        }
        let mut code = functions.iter().flat_map(|function| function.all_inst_iter());
        let counts_turns = code.any(|instruction| instruction.class.opcode == Op::ControlBarrier);
        self.find_weak_exchanges(functions)?;
        self.shader.reconvergence = self.reconvergence(functions);
        for function in functions {
            let signature = &signatures[&function.def_id().unwrap_or(0)];
            self.shader.edges[signature.entry].target = self.shader.code.len();
            let body = Body { signatures: &signatures, result: signature.result.at, block: 0, edges: Vec::new() };
            self.function(function, body, first_sites[&function.def_id()], counts_turns)?;
        }
        Ok(())
    }

    /// `None` if it does not matter which invocations run together.
    fn reconvergence(&self, functions: &[&dr::Function]) -> Option<Reconvergence> {
        let is_tangled = |instruction: &dr::Instruction| {
            let name = instruction.class.opname;
            ["Group", "Subgroup", "DPd", "Fwidth"].iter().any(|start| name.starts_with(start))
                || name.ends_with("ImplicitLod")
                || matches!(instruction.class.opcode, Op::ControlBarrier | Op::ImageQueryLod)
        };
        let push_constant = dr::Operand::StorageClass(StorageClass::PushConstant);
        let matters = || {
            self.shader.declarations.iter().any(|it| it.is_array)
                || self.module.types_global_values.iter().any(|it| it.operands.first() == Some(&push_constant))
                || functions.iter().flat_map(|function| function.all_inst_iter()).any(is_tangled)
        };
        let has = |mode| self.modes_of(mode).next().is_some();
        (self.is_strict && matters()).then(|| match () {
            () if has(ExecutionMode::MaximallyReconvergesKHR) => Reconvergence::Maximal,
            () if has(ExecutionMode::SubgroupUniformControlFlowKHR) => Reconvergence::Subgroup,
            () => Reconvergence::InvocationGroup,
        })
    }

    pub(super) fn mark(&mut self, mark: Option<Instruction>) {
        self.shader.code.extend(mark.filter(|_| self.shader.reconvergence.is_some()).map(|it| (it, self.site)));
    }

    fn new_edge(&mut self) -> usize {
        self.shader.edges.push(Edge::default());
        self.shader.edges.len() - 1
    }

    fn function(&mut self, function: &dr::Function, mut body: Body, first_site: SiteId, counts_turns: bool) -> Decoded {
        let mut site = first_site + 1 + function.parameters.len() as SiteId;
        let mut next_label = |block: &dr::Block| {
            site += 1 + block.instructions.len() as SiteId;
            site - 1 - block.instructions.len() as SiteId
        };
        let label_sites: Vec<_> = function.blocks.iter().map(&mut next_label).collect();
        let reachable: HashSet<_> = ordered(function, cfg::successors).into_iter().collect();
        let (mut starts, mut counters) = (HashMap::new(), HashMap::new());
        // By merge block: the header's branch, and its first edge.
        let mut selections = HashMap::new();
        let merges: HashSet<_> =
            function.blocks.iter().filter_map(|it| cfg::declared_targets(it).first().copied()).collect();
        let continues: HashMap<_, _> =
            function.blocks.iter().filter_map(cfg::loop_targets).map(|(merge, target)| (target, merge)).collect();
        for position in ordered(function, |block| [cfg::declared_targets(block), cfg::successors(block)].concat()) {
            let block = &function.blocks[position];
            (body.block, self.site) = (cfg::label(block), label_sites[position]);
            starts.insert(body.block, (self.shader.code.len(), block));
            if !reachable.contains(&position) {
                continue;
            }
            self.mark(merges.contains(&body.block).then_some(Instruction::Merge(body.block)));
            self.mark(continues.get(&body.block).copied().map(Instruction::Continue));
            self.mark(cfg::declared_targets(block).first().copied().map(Instruction::Enter));
            if let Some((merge, _)) = cfg::loop_targets(block) {
                let counter = if counts_turns { Some(self.allocate(1)?.at) } else { None };
                counters.extend(counter.map(|counter| (body.block, (counter, merge))));
                let merge_site = self.site + block.instructions.len() as SiteId - 1;
                self.shader.code.push((Instruction::Turn { counter }, merge_site));
            }
            let (phis, rest) = block.instructions.split_at(cfg::phi_count(block));
            self.statements(phis, &mut body)?;
            let first_edge = body.edges.len();
            if let Some(&(branch, header_edge)) =
                selections.get(&body.block).filter(|_| cfg::loop_targets(block).is_none())
            {
                let is_inside =
                    |&(_, _, to): &(usize, Id, Id)| starts.get(&to).is_some_and(|&(start, _)| start > branch);
                self.close_selection(branch, block, || body.edges[header_edge..first_edge].iter().all(is_inside))?;
            }
            self.statements(rest, &mut body)?;
            if let [merge] = cfg::declared_targets(block)[..] {
                selections.insert(merge, (self.shader.code.len() - 1, first_edge));
            }
        }
        self.shader
            .loops
            .extend(counters.iter().map(|(header, (counter, merge))| (starts[header].0..starts[merge].0, *counter)));
        for (edge, from, to) in body.edges {
            let (target, block) = starts[&to];
            let mut moves = Vec::new();
            for phi in block.instructions.iter().filter(|instruction| instruction.class.opcode == Op::Phi) {
                let pair = phi.operands.chunks(2).position(|pair| pair[1].id_ref_any() == Some(from));
                let value = self.operand(phi, 2 * pair.ok_or_else(|| unmodelled(phi))?)?;
                moves.push((value.span, self.value(phi.result_id.unwrap_or(0))?.span.at));
            }
            let entered = counters.get(&to).filter(|_| starts[&from].0 < target);
            moves.extend(entered.map(|&(counter, _)| (Span { at: self.zero, len: 1 }, counter)));
            self.shader.edges[edge] = Edge { target, moves };
        }
        Ok(())
    }

    fn edge(&mut self, instruction: &dr::Instruction, operand: usize, body: &mut Body) -> Decoded<usize> {
        let edge = self.new_edge();
        body.edges.push((edge, body.block, id(instruction, operand)?));
        Ok(edge)
    }

    fn statements(&mut self, instructions: &[dr::Instruction], body: &mut Body) -> Decoded {
        instructions.iter().try_for_each(|instruction| {
            self.site += 1;
            if instruction.operands.iter().filter_map(|it| it.id_ref_any()).any(|it| self.subgroup_inputs.contains(&it))
            {
                self.shader.subgroup_site.get_or_insert(self.site);
            }
            self.statement(instruction, body)
        })
    }

    fn statement(&mut self, instruction: &dr::Instruction, body: &mut Body) -> Decoded {
        let decoded = match instruction.class.opcode {
            Op::Nop | Op::Line | Op::NoLine | Op::SelectionMerge | Op::LoopMerge => return Ok(()),
            Op::AssumeTrueKHR => Instruction::Assume(self.register(instruction, 0)?),
            Op::Phi => return self.define(instruction).map(drop),
            Op::Variable => return self.variable(instruction),
            Op::FunctionCall => return self.call(instruction, &body.signatures[&id(instruction, 0)?]),
            Op::Branch => Instruction::Jump(self.edge(instruction, 0, body)?),
            Op::BranchConditional => Instruction::Branch {
                selector: self.register(instruction, 0)?,
                cases: [(0, self.edge(instruction, 2, body)?)].into(),
                default: self.edge(instruction, 1, body)?,
                steers: true,
                is_switch: false,
            },
            Op::Switch => {
                let selector = self.operand(instruction, 0)?;
                let mask = u64::MAX >> (64 - self.scalar(selector.ty)?.bits);
                let mut cases = Vec::new();
                for index in (2..instruction.operands.len()).step_by(2) {
                    let value = literal(&instruction.operands[index]).ok_or_else(|| unmodelled(instruction))?;
                    cases.push((value & mask, self.edge(instruction, index + 1, body)?));
                }
                cases.sort_unstable();
                let default = self.edge(instruction, 1, body)?;
                Instruction::Branch {
                    selector: selector.span.at,
                    cases: cases.into(),
                    default,
                    steers: true,
                    is_switch: true,
                }
            }
            Op::Return => Instruction::Return,
            Op::ReturnValue => {
                self.emit_pure(Pure::Copy { from: self.operand(instruction, 0)?.span, to: body.result });
                Instruction::Return
            }
            op @ (Op::Kill | Op::TerminateInvocation) => Instruction::Kill { may_demote: op == Op::Kill },
            Op::DemoteToHelperInvocation => Instruction::Demote,
            Op::IsHelperInvocationEXT => Instruction::IsHelper(self.define(instruction)?.at),
            Op::Unreachable => Instruction::Unreachable,
            _ if self.memory_instruction(instruction)? || self.joint_instruction(instruction)? => return Ok(()),
            _ if self.image_instruction(instruction)? || self.coop_matrix_instruction(instruction)? => return Ok(()),
            _ => return self.computation(instruction),
        };
        self.emit(decoded);
        Ok(())
    }

    fn call(&mut self, instruction: &dr::Instruction, callee: &Signature) -> Decoded {
        for (index, parameter) in callee.parameters.iter().enumerate() {
            let from = self.movable(self.operand(instruction, index + 1)?)?;
            self.emit_pure(Pure::Copy { from, to: parameter.at });
        }
        self.emit(Instruction::Call(callee.entry));
        let to = self.define(instruction)?;
        if to.len > 0 {
            self.emit_pure(Pure::Copy { from: callee.result, to: to.at });
        }
        Ok(())
    }
}
