//! Compiles WGSL with naga. Every option is set here, since naga's defaults vary with the build.

mod discard;
mod entry;
mod faults;
mod guarded_atomics;
mod narrow_storage;
pub(super) mod outline;
mod resources;
mod sample_mask;
mod shifts;
mod subgroups;
mod tail_returns;
mod texel_clamp;
mod walk;
mod workgroup_types;

use std::sync::Arc;

use naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use naga::back::{PipelineConstants, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Module, TypeInner};
use rspirv::dr;

use super::cache::{Cache, Exact};
use super::compile::{Declarations, Draft};
use super::constants::{self, Declared, Given};
use super::{Discard, Entry, Error, ErrorKind, Index, Lowering, Memory, Request, WorkgroupInit};
use crate::plan::Stage;
use crate::spirv::{BYTES_PER_WORD, passes};

/// For messages.
pub const COMPILER: &str = "naga";

#[derive(Debug)]
pub(super) struct Wgsl {
    module: Module,
    pub constants: Vec<Declared>,
    text: Arc<str>,
    /// Set to have `OpLine`s written.
    pub with_lines: bool,
    is_known_valid: bool,
}

/// All that decides what naga writes. The other lowerings are passes over that.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Inputs {
    text: Arc<str>,
    with_lines: bool,
    is_known_valid: bool,
    entry: Entry,
    constants: Vec<(String, Exact)>,
    watch: Vec<String>,
    index: Index,
    workgroup_init: WorkgroupInit,
}

/// naga's SPIR-V for one entry point, with its faults corrected.
#[derive(Clone)]
struct Translation {
    module: dr::Module,
    entry: Entry,
    declarations: Declarations,
    discards: bool,
}

thread_local! {
    static TRANSLATIONS: Cache<Inputs, Translation> = Cache::default();
}

impl Wgsl {
    pub fn parse(text: &str, is_known_valid: bool) -> Result<Self, Error> {
        super::branches::check_source(text)?;
        let module = faults::catch_panic(|| {
            let parse = |text: &str| naga::front::wgsl::parse_str(text).map_err(|error| faults::of_parsing(&error));
            let module = parse(text).or_else(|error| {
                let lacked = error.span.clone().filter(|_| error.kind == ErrorKind::Unsupported);
                parse(&lacked.and_then(|span| subgroups::without_directive(text, span)).ok_or(error)?)
            })?;
            if !is_known_valid {
                analyse(&module, false)?;
            }
            Ok(module)
        })?;
        if let Some(first) = module.entry_points.first()
            && module.entry_points.iter().all(|found| entry::stage(found).is_none())
        {
            return Err(Error::unsupported(format_args!("{:?} shaders", first.stage)));
        }
        let declare = |(_, found): (_, &naga::Override)| match module.types[found.ty].inner {
            TypeInner::Scalar(scalar) => Some(Declared {
                name: found.name.clone(),
                id: found.id.map(u32::from),
                scalar: resources::scalar(scalar),
            }),
            _ => None,
        };
        let constants = module.overrides.iter().filter_map(declare).collect();
        Ok(Self { module, constants, text: text.into(), with_lines: false, is_known_valid })
    }

    /// Constant evaluation can make many expressions of a short text.
    pub fn estimated_bytes(&self) -> usize {
        let entries = self.module.entry_points.iter().map(|entry| &entry.function);
        let functions = self.module.functions.iter().map(|(_, function)| function).chain(entries);
        let expressions: usize = functions.map(|function| function.expressions.len()).sum();
        8 * self.text.len() + 128 * (expressions + self.module.global_expressions.len())
    }

    pub fn entry_points(&self) -> Vec<(String, Stage)> {
        self.module.entry_points.iter().filter_map(|found| Some((found.name.clone(), entry::stage(found)?))).collect()
    }

    pub fn without_default(&self) -> impl Iterator<Item = &Declared> {
        let lacks_one =
            |name| self.module.overrides.iter().any(|(_, found)| &found.name == name && found.init.is_none());
        self.constants.iter().filter(move |declared| lacks_one(&declared.name))
    }

    pub fn draft(&self, request: &Request<'_>) -> Result<Draft<'static>, Error> {
        let inputs = Inputs {
            text: self.text.clone(),
            with_lines: self.with_lines,
            is_known_valid: self.is_known_valid,
            entry: request.entry.clone(),
            constants: request.constants.iter().map(|(name, value)| (name.clone(), Exact(*value))).collect(),
            watch: request.watch.to_vec(),
            index: request.lowering.index.unwrap_or(Index::Clamp),
            workgroup_init: request.lowering.workgroup_init.unwrap_or(WorkgroupInit::Shader),
        };
        let Translation { module, entry, declarations, discards } =
            TRANSLATIONS.with(|translations| translations.get_or_make(&inputs, |inputs| self.translate(inputs)))?;
        let lowering = Lowering {
            discard: discards.then(|| request.lowering.discard.unwrap_or(Discard::Demote)),
            memory: request.lowering.memory.or(Some(Memory::Coherent)),
            ..request.lowering.clone()
        };
        Ok(Draft { module, original: None, entry, lowering, constants: Vec::new(), declarations: Some(declarations) })
    }

    /// With an estimate of its bytes.
    fn translate(&self, inputs: &Inputs) -> Result<(Translation, usize), Error> {
        let values: Vec<_> = inputs.constants.iter().map(|(name, Exact(value))| (name.clone(), *value)).collect();
        let given = constants::resolve(&self.constants, &values)?;
        let mut module = self.module.clone();
        let (name, stage) = faults::catch_panic(|| entry::isolate(&mut module, &inputs.entry, &inputs.watch))?;
        let declarations = resources::declarations(&self.module, &module).map_err(Error::unsupported)?;
        tail_returns::merge(&mut module);
        let discards = discard::replace_with_calls(&mut module);
        if discards && stage != Stage::Fragment {
            return Err(Error::request("the called function discards, which only a fragment shader may do"));
        }
        let words = faults::catch_panic(|| write(&module, &given, inputs))?;
        if inputs.index == Index::Guard {
            let clamped = Inputs { index: Index::Clamp, with_lines: false, ..inputs.clone() };
            guarded_atomics::refuse_lost(&words, &faults::catch_panic(|| write(&module, &given, &clamped))?)?;
        }
        let mut module = crate::spirv::parse(&words)
            .map_err(|error| Error::compiler(format!("naga made SPIR-V that does not load: {error}")))?;
        workgroup_types::remove_layout(&mut module).map_err(Error::unsupported)?;
        sample_mask::make_array(&mut module);
        texel_clamp::retype_ones(&mut module);
        narrow_storage::remove_unused(&mut module);
        shifts::mask_counts(&mut module).map_err(Error::compiler)?;
        if discards {
            passes::mark_discards(&mut module, discard::MARKER).map_err(Error::compiler)?;
        }
        let bytes = self.estimated_bytes() + words.len() * BYTES_PER_WORD;
        Ok((Translation { module, entry: Entry::Named(name, stage), declarations, discards }, bytes))
    }
}

/// Allows every capability: whether a device has it is a question for the plan's needs.
fn analyse(module: &Module, is_known_valid: bool) -> Result<ModuleInfo, Error> {
    let flags = if is_known_valid { ValidationFlags::empty() } else { ValidationFlags::all() };
    let result = Validator::new(flags, Capabilities::all()).validate(module);
    result.map_err(|error| faults::of_validation(&error))
}

/// `module` has one entry point, and only what that uses.
fn write(module: &Module, given: &[Given<'_>], inputs: &Inputs) -> Result<Vec<u32>, Error> {
    let info = analyse(module, inputs.is_known_valid).map_err(|error| match inputs.entry {
        Entry::Call(_) => Error { kind: ErrorKind::Request, ..error },
        Entry::Named(..) => error,
    })?;
    let mut values = PipelineConstants::default();
    for Given { key, declared, value } in given {
        if !value.as_f64().is_finite() {
            return Err(Error::new(ErrorKind::Constant((*key).into()), format!("an override cannot be {value}")));
        }
        if module.overrides.iter().any(|(_, found)| found.name == declared.name) {
            // naga knows an override that has an id by that alone.
            values.extend(declared.names().last().zip(Some(value.as_f64())));
        }
    }
    let (module, info) = process_overrides(module, &info, None, &values).map_err(|error| match error {
        PipelineConstantError::MissingValue(key) => {
            Error::request(format!("the override `{key}` has no default, so `constants` must give it a value"))
        }
        PipelineConstantError::ValidationError(error) => {
            Error { kind: constants::blame(given), ..faults::of_validation(&error) }
        }
        other => Error::new(constants::blame(given), faults::with_causes(&other)),
    })?;
    let debug_info = inputs.with_lines.then(|| spv::DebugInfo {
        source_code: &inputs.text,
        file_name: "source",
        language: spv::SourceLanguage::WGSL,
    });
    spv::write_vec(&module, &info, &spv::Options { debug_info, ..options(inputs) }, None).map_err(|error| match error {
        spv::Error::FeatureNotImplemented(what) => Error::unsupported(format_args!("{what}, which naga lacks")),
        other => Error::compiler(format!("naga wrote no SPIR-V: {}", faults::with_causes(&other))),
    })
}

fn options(inputs: &Inputs) -> spv::Options<'static> {
    let policy = match inputs.index {
        Index::Clamp => BoundsCheckPolicy::Restrict,
        Index::Guard => BoundsCheckPolicy::ReadZeroSkipWrite,
        Index::Unchecked => BoundsCheckPolicy::Unchecked,
    };
    spv::Options {
        lang_version: (1, 3),
        // Watched variables and the discard marker are found by their debug names.
        flags: spv::WriterFlags::DEBUG | spv::WriterFlags::LABEL_VARYINGS | spv::WriterFlags::CLAMP_FRAG_DEPTH,
        fake_missing_bindings: true,
        binding_map: spv::BindingMap::default(),
        capabilities: None,
        bounds_check_policies: BoundsCheckPolicies {
            index: policy,
            buffer: policy,
            image_load: policy,
            binding_array: policy,
        },
        zero_initialize_workgroup_memory: match inputs.workgroup_init {
            WorkgroupInit::Shader => spv::ZeroInitializeWorkgroupMemoryMode::Polyfill,
            WorkgroupInit::Native => spv::ZeroInitializeWorkgroupMemoryMode::Native,
            WorkgroupInit::None => spv::ZeroInitializeWorkgroupMemoryMode::None,
        },
        force_loop_bounding: false,
        ray_query_initialization_tracking: true,
        trace_ray_argument_validation: true,
        // Otherwise every f16 shader, compute ones too, would need `storageInputOutput16`.
        use_storage_input_output_16: false,
        debug_info: None,
        task_dispatch_limits: None,
        mesh_shader_primitive_indices_clamp: true,
        emit_int_div_checks: true,
    }
}
