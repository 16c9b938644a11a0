//! A shader that is SPIR-V already: from assembly, a binary or glslang.

use rspirv::binary::Assemble;
use rspirv::dr;

use super::compile::Draft;
use super::constants::{self, Declared};
use super::validate::{Valid, validate};
use super::{Error, Request};
use crate::plan::Stage;
use crate::spirv::reflect::{self, Reflection};

#[derive(Debug)]
pub(super) struct Native {
    valid: Valid,
    module: dr::Module,
    pub constants: Vec<Declared>,
}

impl Native {
    pub fn new(valid: Valid) -> Result<Self, Error> {
        let module = crate::spirv::parse(&valid.words)
            .map_err(|error| Error::unsupported(format_args!("an instruction of this module: {error}")))?;
        if reflect::entry_points(&module).all(|(_, stage)| stage.is_err())
            && let Some((_, Err(model))) = reflect::entry_points(&module).next()
        {
            return Err(Error::unsupported(format_args!("{model:?} shaders")));
        }
        let constants = Reflection::new(&module)
            .spec_constants()
            .into_iter()
            .map(|found| Declared { name: found.name, id: Some(found.spec_id), scalar: found.scalar })
            .collect();
        Ok(Self { valid, module, constants })
    }

    pub fn estimated_bytes(&self) -> usize {
        self.valid.words.len() * crate::spirv::BYTES_PER_WORD
    }

    pub fn assembly(&self) -> String {
        super::disassemble(&self.valid.words)
    }

    /// `pass` also gets the words that the module was loaded from.
    pub fn rewrite(&mut self, pass: impl FnOnce(&mut dr::Module, &[u32])) -> Result<(), Error> {
        pass(&mut self.module, &self.valid.words);
        self.valid = validate(self.module.assemble()).map_err(|rejection| rejection.made_by("adding lines"))?;
        Ok(())
    }

    pub fn optimized(&self, flags: &[String]) -> Result<Self, Error> {
        let mut words = self.valid.words.clone();
        for task in flags.iter().map(|flag| super::optimizer_flags::task(flag)).collect::<Result<Vec<_>, _>>()? {
            words = super::optimizer::run(task, &words)
                .map_err(|message| Error::compiler(format!("spirv-opt failed: {message}")))?;
        }
        Self::new(validate(words).map_err(|rejection| rejection.made_by("spirv-opt"))?)
    }

    pub fn entry_points(&self) -> Vec<(String, Stage)> {
        reflect::entry_points(&self.module).filter_map(|(name, stage)| Some((name.into(), stage.ok()?))).collect()
    }

    pub fn draft<'a>(&'a self, request: &Request<'a>) -> Result<Draft<'a>, Error> {
        let lowering = request.lowering;
        for (key, is_set) in
            [("index", lowering.index.is_some()), ("workgroup_init", lowering.workgroup_init.is_some())]
        {
            if is_set {
                return Err(Error::request(format!("the lowering `{key}` applies only to WGSL")));
            }
        }
        Ok(Draft {
            module: self.module.clone(),
            original: Some(&self.valid),
            entry: request.entry.clone(),
            lowering: lowering.clone(),
            constants: constants::resolve(&self.constants, request.constants)?,
            declarations: None,
        })
    }
}
