//! What one program is made of. Each draws its own subset of features, because a feature that is always present can
//! hide the bugs of the others.

use super::dice::Dice;
use super::kind::{Atomic, Cell, KINDS, Kind};
use super::region::Space;
use super::types::{Scalar, Type, WORD};
use crate::plan::Stage;

pub struct Swarm {
    pub launch: Launch,
    /// Those that it has, with their weights.
    pub kinds: Vec<(Kind, u32)>,
    pub statements: u32,
    pub max_depth: u32,
    /// The chance that a construct gets most of its block's statements. That makes deep nests, and not long functions.
    pub nesting_percent: u32,
    /// How often one invocation may run a statement.
    pub max_repeats: u32,
    /// The chance that a construct in uniform control flow is uniform too.
    pub uniform_percent: u32,
    pub expression_depth: u32,
    /// The share of the operators that it uses.
    pub operator_percent: u32,
    /// Whether it may use 16-bit floats and packed 8-bit integers, which a device need not have.
    pub has_small_types: bool,
    /// The chance that an operand is a uniform value.
    pub uniform_operand_percent: u32,
    /// The chance that a block starts with a value that its statements then prefer to read.
    pub let_percent: u32,
    /// Of the entry point. All are live until its end.
    pub variables: u32,
    pub types: Vec<Type>,
    /// Of atomics and subgroup operations.
    pub integers: Vec<Scalar>,
    /// Empty in a fragment shader without side effects.
    pub spaces: Vec<Space>,
    /// Of each array of contended atomics.
    pub contended_cells: u32,
    /// Otherwise most workgroup memory starts as zero.
    pub fills_workgroup_memory: bool,
    /// Whether the entry point may return early. All its control flow then counts as divergent.
    pub returns_early: bool,
    /// Whether `numbers` is a constant, so that a compiler can unroll loops and fold branches.
    pub has_known_numbers: bool,
    /// The chance that an update first saves what a variable holds, and then overwrites it.
    pub overwrite_percent: u32,
    /// Of the entry point, besides `variables`. A GPU keeps them in registers of their own.
    pub uniform_variables: u32,
    /// The address space of the inputs.
    pub input_space: &'static str,
    /// The keys and values of `[lowering]`.
    pub lowering: Vec<(&'static str, &'static str)>,
}

#[derive(Clone, Copy)]
pub enum Launch {
    Dispatch { size: [u32; 3], groups: [u32; 2] },
    Draw(Draw),
}

#[derive(Clone, Copy)]
pub struct Draw {
    pub size: [u32; 2],
    pub samples: u32,
    pub depth: Option<Depth>,
    pub writes_mask: bool,
    pub has_color: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    Late,
    Early,
    Written,
}

impl Launch {
    pub fn stage(self) -> Stage {
        if let Self::Draw(_) = self { Stage::Fragment } else { Stage::Compute }
    }

    /// Of a workgroup, or of a draw with the helpers around its edge.
    pub fn lanes(self) -> u32 {
        match self {
            Self::Dispatch { size, .. } => size.iter().product(),
            Self::Draw(draw) => draw.size.iter().map(|side| side.next_multiple_of(2)).product(),
        }
    }

    pub fn groups(self) -> u32 {
        if let Self::Dispatch { groups, .. } = self { groups.iter().product() } else { 1 }
    }

    pub fn invocations(self) -> u32 {
        self.lanes() * self.groups()
    }

    /// The reference's time grows with both the invocations and the statements.
    fn dispatch(dice: &mut Dice, statements: u32) -> Self {
        let large = u32::from(statements <= 40);
        let ranges = [((1, 8), 20), ((9, 24), 45), ((25, 40), 18), ((41, 72), 10 * large), ((73, 128), 3 * large)];
        let (min, max): (u32, u32) = dice.weighted(&ranges);
        let lanes = match dice.below(100) {
            0..15 => max.next_power_of_two() / 2,
            15..18 if large == 1 => 256,
            _ => dice.between(min, max),
        };
        let mut size = [lanes, 1, 1];
        for axis in [1, 2].into_iter().take(dice.weighted(&[(0, 70), (1, 20), (2, 10)])) {
            size[axis] = dice.pick(&[2, 2, 3, 4]);
            size[0] = (size[0] / size[axis]).max(1);
        }
        let groups = dice.weighted(&[([1, 1], 40), ([2, 1], 35), ([3, 1], 20), ([2, 2], 5)]);
        Self::Dispatch { size, groups: if lanes > 40 { [groups[0].min(2), 1] } else { groups } }
    }

    fn draw(dice: &mut Dice) -> Self {
        let size = [dice.between(3, 8), dice.between(2, 6)];
        let depth =
            dice.weighted(&[(None, 60), (Some(Depth::Late), 10), (Some(Depth::Early), 15), (Some(Depth::Written), 15)]);
        let has_color = dice.chance(85);
        let writes_mask = has_color && depth != Some(Depth::Early) && dice.chance(15);
        Self::Draw(Draw { size, samples: if dice.chance(12) { 4 } else { 1 }, depth, writes_mask, has_color })
    }
}

impl Swarm {
    /// It has all that `aim` needs.
    pub fn draw(dice: &mut Dice, aim: Option<&Cell>) -> Self {
        let aim = aim.map(|aim| aim.kind);
        let (min, max) =
            dice.weighted(&[((1, 12), 240), ((12, 40), 440), ((40, 120), 250), ((120, 300), 70), ((300, 550), 10)]);
        let statements = dice.between(min, max);
        let stage = dice.weighted(&[(Stage::Compute, 60), (Stage::Fragment, 40)]);
        let stage = aim.and_then(Kind::stage).unwrap_or(stage);
        let mut launch = if stage == Stage::Compute { Launch::dispatch(dice, statements) } else { Launch::draw(dice) };
        let returns_early = dice.chance(8) && aim.is_none_or(|aim| aim.stage() != Some(stage));
        let kinds = kinds(dice, stage, aim, returns_early);
        // naga has `subgroup_invocation_id` only in one dimension.
        if let Launch::Dispatch { size, .. } = &mut launch
            && kinds.iter().any(|(kind, _)| matches!(kind, Kind::Subgroup | Kind::Vote))
        {
            *size = [size.iter().product(), 1, 1];
        }

        let (is_wide, has_small_types) = (dice.chance(10), dice.chance(10));
        let integers = if is_wide {
            &[Scalar::U32, Scalar::I32, Scalar::U64, Scalar::I64][..]
        } else {
            &[Scalar::U32, Scalar::I32]
        };
        let mut types = vec![WORD];
        types.extend((0..dice.between(0, 4)).map(|_| any_type(dice, integers)));
        types.extend(has_small_types.then(|| dice.pick(&[Type::Scalar(Scalar::F16), Type::Vector(Scalar::F16, 2)])));
        let has_no_output = matches!(launch, Launch::Draw(Draw { has_color: false, .. }));
        let uses_memory = has_no_output || matches!(aim, Some(Kind::Access | Kind::Atomic(_) | Kind::Vote));
        let mut spaces = match stage {
            Stage::Compute if !returns_early => dice.subset(&[Space::Storage, Space::Workgroup], 70),
            Stage::Fragment if dice.chance(20) && !uses_memory => Vec::new(),
            _ => vec![Space::Storage],
        };
        spaces.extend((!spaces.is_empty() && dice.chance(40)).then_some(Space::Image));
        let variables = dice.weighted(&[((1, 4), 55), ((4, 12), 33), ((12, 32), 9), ((32, 100), 3)]);
        let mut swarm = Self {
            launch,
            kinds,
            statements,
            max_depth: dice.weighted(&[(2, 5), (3, 12), (4, 18), (6, 30), (12, 35)]),
            nesting_percent: dice.pick(&[15, 50, 85]),
            max_repeats: if statements > 120 || launch.invocations() > 100 { 8 } else { dice.pick(&[8, 16, 16, 48]) },
            uniform_percent: dice.pick(&[20, 50, 80, 100]),
            expression_depth: dice.pick(&[0, 1, 2, 2, 3]),
            operator_percent: dice.pick(&[0, 10, 30, 100]),
            has_small_types,
            uniform_operand_percent: dice.pick(&[5, 5, 30]),
            let_percent: dice.pick(&[0, 30, 90]),
            variables: dice.between(variables.0, variables.1),
            types,
            integers: dice.subset(integers, 60),
            spaces,
            contended_cells: dice.pick(&[1, 3, 8, 32]),
            fills_workgroup_memory: dice.chance(50),
            returns_early,
            has_known_numbers: dice.chance(25),
            overwrite_percent: dice.pick(&[0, 15, 50]),
            uniform_variables: dice.weighted(&[(0, 25), (1, 30), (2, 25), (6, 15), (40, 5)]),
            input_space: dice.pick(&["storage", "uniform"]),
            lowering: Vec::new(),
        };
        // A device need not have more than four storage buffers.
        if swarm.has(Kind::Ticket) {
            swarm.input_space = "uniform";
        }
        swarm.lowering = swarm.draw_lowering(dice);
        swarm
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.kinds.iter().any(|(known, _)| *known == kind)
    }

    /// Whether the values of helper invocations reach the others.
    pub fn reads_helpers(&self) -> bool {
        self.has(Kind::Derivative) || self.has(Kind::Quad)
    }

    /// Whether it has the variable `aside`.
    pub fn sets_aside(&self) -> bool {
        let has_atomics = self.kinds.iter().any(|(kind, _)| matches!(kind, Kind::Atomic(_)));
        !self.spaces.is_empty() && (self.has(Kind::Vote) || self.launch.stage() == Stage::Fragment && has_atomics)
    }

    pub fn lowering_of(&self, key: &str) -> Option<&'static str> {
        self.lowering.iter().find(|(known, _)| *known == key).map(|(_, value)| *value)
    }

    fn draw_lowering(&self, dice: &mut Dice) -> Vec<(&'static str, &'static str)> {
        let can_end = u32::from(!self.reads_helpers());
        let discard = dice.weighted(&[("demote", 3), ("flag", 1), ("kill", 3 * can_end), ("terminate", 3 * can_end)]);
        let may_need_atomics = |(kind, _): &(Kind, u32)| {
            matches!(kind, Kind::Atomic(_) | Kind::Ticket | Kind::Subgroup | Kind::Barrier | Kind::Gather)
        };
        // naga cannot guard an atomic.
        let can_guard = u32::from(!self.kinds.iter().any(may_need_atomics));
        let choices = [
            ("discard", if self.has(Kind::Discard) { discard } else { "" }),
            ("loops", dice.weighted(&[("", 86), ("count_up", 7), ("count_down", 7)])),
            ("index", dice.weighted(&[("", 40), ("unchecked", 60), ("guard", 60 * can_guard)])),
            ("workgroup_init", if self.spaces.contains(&Space::Workgroup) && dice.chance(35) { "native" } else { "" }),
            ("memory", if dice.chance(15) { "vulkan" } else { "" }),
            ("optimize", if dice.chance(15) { "performance" } else { "" }),
        ];
        choices.into_iter().filter(|(_, value)| !value.is_empty()).collect()
    }
}

fn kinds(dice: &mut Dice, stage: Stage, aim: Option<Kind>, returns_early: bool) -> Vec<(Kind, u32)> {
    let atomic_percent = dice.pick(&[0, 25, 60, 100]);
    let mut kinds = Vec::new();
    for (kind, _, weight) in KINDS.into_iter().filter(|(kind, ..)| kind.stage().is_none_or(|own| own == stage)) {
        let percent = match kind {
            Kind::Update => 100,
            Kind::Construct(_) | Kind::Discard => 80,
            // An invocation that has returned would miss the barrier at the end.
            Kind::Ticket if returns_early => 0,
            Kind::Atomic(Atomic::Add) if atomic_percent > 0 => 70,
            Kind::Atomic(_) | Kind::Ticket => atomic_percent,
            Kind::Subgroup | Kind::Derivative => 35,
            Kind::Vote | Kind::Quad => 22,
            Kind::Access => 75,
            _ => 60,
        };
        let factor = dice.pick(&[1, 2, 2, 4]);
        kinds.extend((dice.chance(percent) || aim == Some(kind)).then_some((kind, weight * factor)));
    }
    kinds
}

fn any_type(dice: &mut Dice, integers: &[Scalar]) -> Type {
    let integer = dice.pick(integers);
    match dice.below(13) {
        0..3 => Type::Scalar(integer),
        3..6 => Type::Vector(integer, dice.between(2, 4)),
        6..8 => Type::Array(integer, dice.pick(&[2, 3, 4, 9])),
        8 => Type::Record,
        9 => Type::Scalar(Scalar::F32),
        10 => Type::Vector(Scalar::F32, dice.between(2, 4)),
        _ => Type::Scalar(Scalar::Bool),
    }
}
