//! The arrays and images that invocations share, and the rule that keeps each free of races.

use super::kind::{Atomic, Kind};
use super::swarm::{Launch, Swarm};
use super::types::{Scalar, Type};
use crate::spirv::sites::{Context, Contexts};

/// A fragment never reads what it writes, so it has several cells, in order that one store does not hide the last.
pub const CELLS_OF_A_FRAGMENT: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Space {
    Storage,
    Workgroup,
    Image,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// Each cell has one owner, which may change only at a barrier. Between two barriers at which nobody writes, anyone
    /// in the workgroup may read it.
    Owned,
    /// The same, for atomics. So any of them may be used, and what it returns is known.
    OwnedAtomic,
    /// Anyone may apply this one operation to any cell. It commutes, and what it returns is not used.
    Contended(Atomic),
    /// For each workgroup: a counter, and the sum of 2t + 1 over the tickets t drawn from it. In any order of the
    /// invocations, the second is the square of the first.
    Tickets,
    /// Each fragment has a cell that its atomics leave as it is. So they return the same if it is shaded twice.
    Unchanged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Region {
    pub space: Space,
    pub role: Role,
    pub element: Type,
}

impl Space {
    pub fn barrier(self) -> &'static str {
        ["storageBarrier();", "workgroupBarrier();", "textureBarrier();"][self as usize]
    }

    /// The private variable that says which cell of its workgroup an invocation owns.
    pub fn slot(self) -> &'static str {
        ["storage_slot", "workgroup_slot", "image_slot"][self as usize]
    }

    pub fn contexts(self) -> Contexts {
        Contexts::default().with([Context::Storage, Context::Workgroup, Context::Image][self as usize])
    }
}

impl Region {
    pub fn name(self) -> String {
        let role = match self.role {
            Role::Owned => "owned",
            Role::OwnedAtomic => "atomic",
            Role::Contended(operation) => Kind::Atomic(operation).name().trim_start_matches("atomic_"),
            Role::Tickets => "tickets",
            Role::Unchanged => "unchanged",
        };
        let element = self.element.to_string().replace(['<', ','], "_").replace(['>', ' '], "").to_lowercase();
        format!("{}{role}_{element}", ["", "workgroup_", "image_"][self.space as usize])
    }

    /// As a shader and a case name it. All storage regions are in one buffer, since a device need have only four.
    pub fn path(self) -> String {
        if self.space == Space::Storage { format!("memory.{}", self.name()) } else { self.name() }
    }

    pub fn is_atomic(self) -> bool {
        self.role != Role::Owned
    }

    pub fn is_owned(self) -> bool {
        matches!(self.role, Role::Owned | Role::OwnedAtomic)
    }

    /// As an image has it. An array has the rows one after another.
    pub fn size(self, Swarm { launch, contended_cells, .. }: &Swarm) -> [u32; 2] {
        let rows = if self.space == Space::Workgroup { 1 } else { launch.groups() };
        match (self.role, launch) {
            // The workgroup copies it out with one cell for each invocation.
            (Role::Contended(_), _) if self.space == Space::Workgroup => [launch.lanes().min(*contended_cells), 1],
            (Role::Contended(_), _) => [*contended_cells, 1],
            (Role::Tickets, _) => [2, rows],
            (Role::Owned | Role::OwnedAtomic, Launch::Draw(_)) => [launch.lanes(), CELLS_OF_A_FRAGMENT],
            (Role::Owned | Role::OwnedAtomic | Role::Unchanged, _) => [launch.lanes(), rows],
        }
    }

    pub fn declared_type(self, swarm: &Swarm) -> String {
        let ([width, height], element) = (self.size(swarm), self.element);
        match self.space {
            Space::Image => {
                let format = match element.integer() {
                    Some(Scalar::I32) => "r32sint",
                    Some(Scalar::U64) => "r64uint",
                    _ => "r32uint",
                };
                format!("texture_storage_2d<{format}, {}>", if self.is_atomic() { "atomic" } else { "read_write" })
            }
            _ if self.is_atomic() => format!("array<atomic<{element}>, {}>", width * height),
            _ => format!("array<{element}, {}>", width * height),
        }
    }

    /// Of a cell, which for an image is a pair of coordinates.
    pub fn load(self, cell: &str) -> String {
        match self.space {
            Space::Image => format!("textureLoad({}, {cell}).x", self.path()),
            _ if self.is_atomic() => format!("atomicLoad(&{}[{cell}])", self.path()),
            _ => format!("{}[{cell}]", self.path()),
        }
    }

    pub fn store(self, cell: &str, value: &str) -> String {
        match self.space {
            Space::Image => format!("textureStore({}, {cell}, vec4({value}));", self.path()),
            _ if self.is_atomic() => format!("atomicStore(&{}[{cell}], {value});", self.path()),
            _ => format!("{}[{cell}] = {value};", self.path()),
        }
    }

    /// Of [`Role::Tickets`]: the counter and the sum.
    pub fn ticket_cells(self) -> [&'static str; 2] {
        if self.space == Space::Workgroup { ["0", "1"] } else { ["2u * group", "2u * group + 1u"] }
    }

    pub fn contexts(self) -> Contexts {
        self.space.contexts() | self.element.contexts()
    }
}
