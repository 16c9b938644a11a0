//! Generates the vertex stage of a draw that brings none.

use std::collections::HashSet;

use rspirv::binary::Assemble;
use rspirv::dr::{self, Builder, Operand};
use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionModel, FunctionControl, MemoryModel, StorageClass, Word,
};

use super::cache::{Cache, Exact};
use super::native::Native;
use super::validate::validate;
use super::{Compiled, Entry, Error, Lowering, Request, Varying, compile, constants};
use crate::plan::{Number, Scalar, ScalarKind, Stage};

const ENTRY: &str = "main";

/// The inputs, and the bits of the depth.
type Key = (Vec<(Varying, Vec<Exact>)>, u32);

/// Three vertices of one front-facing triangle that covers the target at depth `z`. Each gives the
/// same values to `inputs`; components without a value are zero.
pub fn covering_triangle(inputs: &[(Varying, Vec<Number>)], z: f32) -> Result<Compiled, Error> {
    thread_local! {
        static TRIANGLES: Cache<Key, Compiled> = Cache::default();
    }
    let exact = inputs.iter().map(|(varying, values)| (*varying, values.iter().copied().map(Exact).collect()));
    TRIANGLES.with(|triangles| {
        triangles.get_or_make(&(exact.collect(), z.to_bits()), |_| {
            let compiled = generate(inputs, z)?;
            let bytes = compiled.program.words.len() * crate::spirv::BYTES_PER_WORD;
            Ok((compiled, bytes))
        })
    })
}

fn generate(inputs: &[(Varying, Vec<Number>)], z: f32) -> Result<Compiled, Error> {
    for (Varying { location, scalar, .. }, values) in inputs {
        if let Some(value) = values.iter().find(|&&value| scalar.hold(value).is_none()) {
            return Err(Error::request(format!("location {location} is {scalar}, which cannot hold {value}")));
        }
    }
    let module = build(inputs, z).map_err(|error| Error::compiler(error.to_string()))?;
    let valid = validate(module.assemble()).map_err(|rejection| rejection.made_by("the triangle's generator"))?;
    let entry = Entry::Named(ENTRY.into(), Stage::Vertex);
    let request = Request { entry, constants: &[], lowering: &Lowering::default(), watch: &[], groups: [1; 3] };
    compile::finish(Native::new(valid)?.draft(&request)?, &request)
}

fn build(inputs: &[(Varying, Vec<Number>)], z: f32) -> Result<dr::Module, dr::Error> {
    let mut stage = Generator { builder: Builder::new(), interface: Vec::new(), capabilities: HashSet::new() };
    stage.builder.set_version(1, 3);
    stage.builder.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
    stage.require(Capability::Shader);

    let (void, bool) = (stage.builder.type_void(), stage.builder.type_bool());
    let (uint, float) = (stage.type_of(Scalar::U32, 1), stage.type_of(Scalar::F32, 1));
    let vec4 = stage.type_of(Scalar::F32, 4);
    let index = stage.variable(StorageClass::Input, uint, [(Decoration::BuiltIn, BuiltIn::VertexIndex.into())]);
    let position = stage.variable(StorageClass::Output, vec4, [(Decoration::BuiltIn, BuiltIn::Position.into())]);
    let [second, third] = [1, 2].map(|vertex| stage.constant(Scalar::U32, Number::Int(vertex)));
    let [near, far, z, w] = [-1.0, 3.0, z.into(), 1.0].map(|value| stage.constant(Scalar::F32, Number::Float(value)));
    let outputs: Vec<_> = inputs.iter().map(|(varying, values)| stage.output(varying, values)).collect();

    let Generator { mut builder, interface, .. } = stage;
    let signature = builder.type_function(void, []);
    let function = builder.begin_function(void, None, FunctionControl::NONE, signature)?;
    builder.begin_block(None)?;
    // (-1, -1), (-1, 3), (3, -1) runs counter-clockwise, since y points down.
    let index = builder.load(uint, None, index, None, [])?;
    let is_right = builder.i_equal(bool, None, index, third)?;
    let is_low = builder.i_equal(bool, None, index, second)?;
    let x = builder.select(float, None, is_right, far, near)?;
    let y = builder.select(float, None, is_low, far, near)?;
    let corner = builder.composite_construct(vec4, None, [x, y, z, w])?;
    for (variable, value) in outputs.into_iter().chain([(position, corner)]) {
        builder.store(variable, value, None, [])?;
    }
    builder.ret()?;
    builder.end_function()?;
    builder.entry_point(ExecutionModel::Vertex, function, ENTRY, interface);
    Ok(builder.module())
}

struct Generator {
    builder: Builder,
    interface: Vec<Word>,
    capabilities: HashSet<Capability>,
}

impl Generator {
    fn require(&mut self, capability: Capability) {
        if self.capabilities.insert(capability) {
            self.builder.capability(capability);
        }
    }

    fn type_of(&mut self, scalar: Scalar, components: u32) -> Word {
        let capabilities: &[_] = match (scalar.is_integer(), scalar.bits) {
            (true, 16) => &[Capability::Int16, Capability::StorageInputOutput16],
            (false, 16) => &[Capability::Float16, Capability::StorageInputOutput16],
            (true, 64) => &[Capability::Int64],
            (false, 64) => &[Capability::Float64],
            _ => &[],
        };
        capabilities.iter().for_each(|&capability| self.require(capability));
        let scalar = match scalar.kind {
            ScalarKind::Float => self.builder.type_float(scalar.bits.into(), None),
            kind => self.builder.type_int(scalar.bits.into(), (kind == ScalarKind::Sint).into()),
        };
        if components == 1 { scalar } else { self.builder.type_vector(scalar, components) }
    }

    fn constant(&mut self, scalar: Scalar, value: Number) -> Word {
        let type_id = self.type_of(scalar, 1);
        match constants::literal(scalar, value) {
            Operand::LiteralBit64(bits) => self.builder.constant_bit64(type_id, bits),
            narrow => self.builder.constant_bit32(type_id, narrow.unwrap_literal_bit32()),
        }
    }

    fn variable(
        &mut self,
        class: StorageClass,
        type_id: Word,
        decorations: impl IntoIterator<Item = (Decoration, Operand)>,
    ) -> Word {
        let pointer = self.builder.type_pointer(None, class, type_id);
        let variable = self.builder.variable(pointer, None, class, None);
        for (decoration, operand) in decorations {
            self.builder.decorate(variable, decoration, [operand]);
        }
        self.interface.push(variable);
        variable
    }

    /// Returns the variable, and the constant to store in it.
    fn output(&mut self, varying: &Varying, values: &[Number]) -> (Word, Word) {
        let type_id = self.type_of(varying.scalar, varying.components);
        let padded = values.iter().copied().chain(std::iter::repeat(Number::Int(0))).take(varying.components as usize);
        let parts: Vec<_> = padded.map(|value| self.constant(varying.scalar, value)).collect();
        let value = if let [only] = parts[..] { only } else { self.builder.constant_composite(type_id, parts) };
        let component = (varying.component != 0).then(|| (Decoration::Component, varying.component.into()));
        let place = [(Decoration::Location, varying.location.into())].into_iter().chain(component);
        (self.variable(StorageClass::Output, type_id, place), value)
    }
}
