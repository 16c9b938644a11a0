//! Builds the loads, stores and barriers of cells that have an owner.

use super::Builder;
use super::expressions::number;
use super::scope::{Scope, Storage};
use super::variables::save;
use crate::generate::region::{CELLS_OF_A_FRAGMENT, Region, Role, Space};
use crate::generate::shell::NUMBERS;
use crate::generate::tree::Part;
use crate::generate::types::{Scalar, Type, WORD};
use crate::plan::Stage;
use crate::spirv::sites::{Context, Contexts};

/// A device need not have more than four storage images for a stage, and a fragment's output counts too.
const MAX_IMAGES: usize = 3;
/// They fit in the 16 KiB that every device has.
const MAX_WORKGROUP_BYTES: u32 = 12 << 10;

impl Builder<'_> {
    /// That region, or one like it in the storage buffer if a limit leaves no room.
    pub(super) fn region(&mut self, space: Space, role: Role, element: Type) -> Region {
        let wanted = Region { space, role, element };
        let others = self.regions.iter().filter(|&&other| other.space == space && other != wanted);
        let bytes = |region: &Region| region.element.max_bytes() * region.size(self.swarm)[0];
        let has_room = match space {
            Space::Storage => true,
            Space::Workgroup => others.chain([&wanted]).map(bytes).sum::<u32>() <= MAX_WORKGROUP_BYTES,
            Space::Image => others.count() < MAX_IMAGES,
        };
        let region = if has_room { wanted } else { Region { space: Space::Storage, ..wanted } };
        if !self.regions.contains(&region) {
            self.regions.push(region);
        }
        region
    }

    fn owned_region(&mut self, space: Space) -> Region {
        let element = match (space, self.dice.pick(&self.swarm.types)) {
            (Space::Image, Type::Scalar(Scalar::I32)) => Type::Scalar(Scalar::I32),
            (Space::Storage | Space::Workgroup, ty) if ty.component().is_none_or(Scalar::is_integer) => ty,
            _ => WORD,
        };
        self.region(space, Role::Owned, element)
    }

    /// The cell that the invocation owns now.
    pub(super) fn own_cell(&mut self, region: Region) -> String {
        match (self.swarm.launch.stage(), region.role) {
            (Stage::Compute, _) => self.cell_in_workgroup(region, region.space.slot()),
            (_, Role::Unchanged) => "id".into(),
            _ => {
                let row = self.dice.below(CELLS_OF_A_FRAGMENT);
                match region.space {
                    Space::Image => format!("vec2(id, {row}u)"),
                    _ => format!("id + {}u", row * self.swarm.launch.lanes()),
                }
            }
        }
    }

    fn cell_in_workgroup(&self, region: Region, index: &str) -> String {
        match region.space {
            Space::Storage => format!("group * {}u + {index}", self.swarm.launch.lanes()),
            Space::Workgroup => index.into(),
            Space::Image => format!("vec2({index}, group)"),
        }
    }

    fn load(&mut self, region: Region, cell: &str) -> String {
        let operation = match region.space {
            Space::Image => "OpImageRead",
            _ if region.is_atomic() => "OpAtomicLoad",
            _ => "OpLoad",
        };
        self.note(operation, region.contexts().with(Context::Used));
        region.load(cell)
    }

    /// A compute shader adds to its cell, or saves it first. A fragment may be shaded twice, so it only stores.
    fn write(&mut self, scope: &Scope, region: Region) -> Part {
        let (cell, mut value) = (self.own_cell(region), self.value(scope, region.element));
        let mut line = String::new();
        match region.element.integer() {
            _ if self.swarm.launch.stage() == Stage::Fragment => {}
            Some(scalar) => value = format!("{} * {} + {value}", self.load(region, &cell), scalar.literal(3)),
            None => {
                let old = self.name("r");
                line = format!("let {old} = {}; {} ", self.load(region, &cell), save(region.element.words(&old)));
            }
        }
        let operation = match region.space {
            Space::Image => "OpImageWrite",
            _ if region.is_atomic() => "OpAtomicStore",
            _ => "OpStore",
        };
        self.note(operation, region.contexts());
        (line + &region.store(&cell, &value)).into()
    }

    fn read(&mut self, scope: &Scope, region: Region, cell: &str) -> [Part; 2] {
        let value = self.load(region, cell);
        self.absorb_once(scope, &value, region.element)
    }

    pub(super) fn access(&mut self, scope: &Scope) -> Vec<Part> {
        let space = self.dice.pick(&self.swarm.spaces);
        let (region, is_compute) = (self.owned_region(space), self.swarm.launch.stage() == Stage::Compute);
        let mut parts = vec![Part::Uses(region)];
        // Several in a row invite a compiler to forward, merge or reorder them.
        for _ in 0..self.dice.weighted(&[(1, 6), (2, 3), (3, 1)]) {
            if is_compute && self.dice.chance(45) {
                let cell = self.own_cell(region);
                parts.extend(self.read(scope, region, &cell));
            } else {
                parts.push(self.write(scope, region));
            }
        }
        parts
    }

    fn wait(&mut self, space: Space) -> Part {
        self.note("OpControlBarrier", space.contexts());
        space.barrier().into()
    }

    fn region_for_a_barrier(&mut self) -> Region {
        let space = self.dice.pick(&self.swarm.spaces);
        let atomic = Type::Scalar(self.dice.pick(&self.swarm.integers));
        match space != Space::Image && self.dice.chance(20) {
            true => self.region(space, Role::OwnedAtomic, atomic),
            false => self.owned_region(space),
        }
    }

    /// The new owner of a cell reads what the old one has just written, so a barrier that fails always shows.
    pub(super) fn barrier(&mut self, scope: &Scope) -> Vec<Part> {
        let (region, lanes) = (self.region_for_a_barrier(), self.swarm.launch.lanes());
        let is_bare = self.dice.chance(15);
        let mut parts = vec![Part::Uses(region)];
        parts.extend((!is_bare).then(|| self.write(scope, region)));
        parts.push(self.wait(region.space));
        // A prime that does not divide the number of cells permutes them.
        let factors: Vec<_> = [1, 3, 5, 7, 11].into_iter().filter(|&it| it == 1 || !lanes.is_multiple_of(it)).collect();
        let (slot, factor) = (region.space.slot(), self.dice.pick(&factors));
        // Invocations of one subgroup may run in step, so it is the far neighbours that need the barrier.
        let offset = format!("{} + {}u", number(self.dice.below(NUMBERS)), lanes / 2);
        parts.push(format!("{slot} = ({slot} * {factor}u + {offset}) % {lanes}u;").into());
        if !is_bare {
            let cell = self.own_cell(region);
            parts.extend(self.read(scope, region, &cell));
        }
        parts
    }

    pub(super) fn gather(&mut self, scope: &Scope) -> Vec<Part> {
        let is_total = |it: &Region| it.space == Space::Workgroup && matches!(it.role, Role::Contended(_));
        let total = self.dice.pick_any(&Vec::from_iter(self.regions.iter().copied().filter(is_total)));
        let region = total.filter(|_| self.dice.chance(50)).unwrap_or_else(|| self.region_for_a_barrier());
        let mut parts = vec![Part::Uses(region)];
        parts.extend(region.is_owned().then(|| self.write(scope, region)));
        parts.push(self.wait(region.space));
        let index = format!("{} % {}u", self.word(scope), region.size(self.swarm)[0]);
        parts.extend(self.read(scope, region, &self.cell_in_workgroup(region, &index)));
        parts.push(self.wait(region.space));
        parts
    }

    /// What it loads is uniform, so it can decide whether later barriers run.
    pub(super) fn uniform_load(&mut self, scope: &Scope) -> Vec<Part> {
        let region = self.region(Space::Workgroup, Role::Owned, WORD);
        if region.space != Space::Workgroup {
            return self.gather(scope);
        }
        self.note("OpControlBarrier", Contexts::default().with(Context::Workgroup));
        let index = format!("{} % {}u", self.uniform_word(scope), self.swarm.launch.lanes());
        let value = format!("workgroupUniformLoad(&{}[{index}])", region.path());
        let mut parts = vec![Part::Uses(region), self.write(scope, region)];
        match self.dice.pick_any(&scope.those(|it| it.is_uniform && it.storage == Storage::Local)) {
            Some(uniform) => parts.push(format!("{} += {value};", uniform.name).into()),
            None => parts.extend(self.absorb_once(scope, &value, WORD)),
        }
        parts
    }
}
