//! The inputs and outputs of a stage, flattened to one entry a location.

use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, Op, StorageClass, Word};

use super::{EntryPoint, Reflection, Target, literal, storage_class};
use crate::plan::Scalar;
use crate::spirv::id_operand;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Varying {
    pub location: u32,
    pub component: u32,
    pub scalar: Scalar,
    pub components: u32,
}

/// The varyings so far, and where the next one goes unless it says otherwise.
#[derive(Default)]
struct Flattened {
    varyings: Vec<Varying>,
    location: u32,
    component: u32,
}

impl Reflection<'_> {
    /// The variables of `class`, `Input` or `Output`, that are not built in, by location.
    pub fn varyings(&self, entry: &EntryPoint<'_>, class: StorageClass) -> Result<Vec<Varying>, String> {
        let mut flattened = Flattened::default();
        for &id in &entry.interface {
            if storage_class(self.definition(id)?) != Some(class) {
                continue;
            }
            if self.decorated_with((id, None), Decoration::Index) == Some(1) {
                return Err("dual-source blending".into());
            }
            self.place((id, None), self.pointee(id)?, 0, &mut flattened)?;
        }
        flattened.varyings.sort_by_key(|varying| (varying.location, varying.component));
        flattened.varyings.dedup();
        Ok(flattened.varyings)
    }

    fn place(&self, target: Target, type_id: Word, depth: usize, into: &mut Flattened) -> Result<(), String> {
        if self.built_in(target).is_some() {
            return Ok(());
        }
        into.location = self.decorated_with(target, Decoration::Location).unwrap_or(into.location);
        into.component = self.decorated_with(target, Decoration::Component).unwrap_or(0);
        self.flatten(type_id, depth, into)
    }

    fn flatten(&self, type_id: Word, depth: usize, into: &mut Flattened) -> Result<(), String> {
        self.budget.borrow_mut().spend(depth)?;
        let definition = self.definition(type_id)?;
        match definition.class.opcode {
            Op::TypeStruct => {
                for (index, member) in (0..).zip(definition.operands.iter().filter_map(Operand::id_ref_any)) {
                    self.place((type_id, Some(index)), member, depth + 1, into)?;
                }
            }
            Op::TypeArray | Op::TypeMatrix => {
                let len = literal(&definition.operands, 1).map_or_else(|| self.array_len(definition), Ok)?;
                for _ in 0..len {
                    self.flatten(id_operand(definition, 0).unwrap_or(0), depth + 1, into)?;
                }
            }
            _ => {
                let (scalar, mut left) = self.components(type_id)?;
                while left > 0 {
                    let components = left.min(if scalar.bits == 64 { 2 } else { 4 });
                    into.varyings.push(Varying {
                        location: into.location,
                        component: into.component,
                        scalar,
                        components,
                    });
                    into.location = into.location.saturating_add(1);
                    left -= components;
                }
            }
        }
        Ok(())
    }
}
