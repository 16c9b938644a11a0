//! Gives the shaders' variables their resources: finds them by name, and makes each once.

use std::collections::HashMap;

use super::path::{self, Part, Segment};
use super::{buffers, images};
use crate::case::toml::syntax::{Node, Value};
use crate::case::toml::template::Scope;
use crate::case::{Omit, Problem, limits};
use crate::plan::{Binding, Descriptor, Layout, Plan, Source, View};
use crate::shader::{Variable, VariableKind};

/// A key of `[init]` or `[expect]`, split into the variable and the path within it.
pub(super) struct Reference<'a> {
    pub variable: &'a Variable,
    /// In an array of descriptors.
    pub element: u32,
    /// The variable as the key names it.
    pub name: String,
    pub path: Vec<Segment>,
    pub key: &'a Node,
    pub value: &'a Node,
}

/// Variables on one binding share a buffer or an image.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Storage {
    Buffer((u32, u32), u32),
    Image((u32, u32), u32),
    Sampler((u32, u32), u32),
    PushConstants(String),
}

impl Storage {
    fn of(variable: &Variable, element: u32) -> Self {
        match (&variable.kind, variable.slot) {
            (_, None) => Self::PushConstants(variable.name.clone()),
            (VariableKind::Image { .. } | VariableKind::CombinedImageSampler(_), Some(slot)) => {
                Self::Image(slot, element)
            }
            (VariableKind::Sampler { .. }, Some(slot)) => Self::Sampler(slot, element),
            (_, Some(slot)) => Self::Buffer(slot, element),
        }
    }
}

/// The plan under construction, which refuses to grow past the limits.
pub(super) struct Draft {
    pub plan: Plan,
    pub omit: Omit,
    bytes: usize,
}

impl Draft {
    pub fn new(plan: Plan, omit: Omit) -> Self {
        Self { plan, omit, bytes: 0 }
    }

    /// Call before allocating.
    pub fn reserve(&mut self, bytes: usize, what: &str, at: &Node) -> Result<(), Problem> {
        self.bytes = self.bytes.saturating_add(bytes);
        if bytes > limits::RESOURCE_BYTES {
            return Err(
                at.error(format!("{what} takes {bytes} bytes, past the limit of {} MiB", limits::RESOURCE_BYTES >> 20))
            );
        }
        if self.bytes > limits::BYTES_PER_VARIANT {
            return Err(at.error(format!(
                "with {what}, the case is past the limit of {} MiB in all",
                limits::BYTES_PER_VARIANT >> 20
            )));
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
enum Made {
    Buffer(usize),
    Image { image: usize, sampler: Option<usize> },
    Sampler(usize),
}

pub(super) struct Resources<'a> {
    scope: &'a Scope<'a>,
    /// Those that a step uses come first.
    variables: Vec<&'a Variable>,
    init: HashMap<Storage, Vec<Reference<'a>>>,
    made: HashMap<Storage, Made>,
    /// Where to point when `[init]` lacks something.
    fallback: &'a Node,
}

pub(super) fn label(variable: &Variable) -> String {
    match variable.slot {
        Some((set, binding)) if variable.name.is_empty() => format!("{set}:{binding}"),
        _ => variable.name.clone(),
    }
}

/// The members of a block without a name of its own, which GLSL puts in the global scope.
fn global_members(variable: &Variable) -> impl Iterator<Item = &str> {
    let members = match variable.layout() {
        Some(Layout::Struct(members)) if variable.name.is_empty() => &members[..],
        _ => &[],
    };
    members.iter().map(|member| member.name.as_str())
}

impl<'a> Resources<'a> {
    pub fn new(
        scope: &'a Scope<'a>,
        mut variables: Vec<&'a Variable>,
        init: Option<&'a Node>,
        fallback: &'a Node,
        draft: &mut Draft,
    ) -> Result<Self, Problem> {
        variables.sort_by_key(|variable| !variable.used);
        let mut resources =
            Self { scope, variables, init: HashMap::new(), made: HashMap::new(), fallback: init.unwrap_or(fallback) };
        let mut named = Vec::new();
        for (_, key, value) in init.map(Node::entries).transpose()?.into_iter().flatten() {
            let reference = resources.find(key, value)?.ok_or_else(|| resources.unknown(key, &[]))?;
            named.push((reference.variable, reference.element));
            resources.init.entry(Storage::of(reference.variable, reference.element)).or_default().push(reference);
        }
        // Also what no step uses: a mistake in it is still a mistake.
        for (variable, element) in named {
            if variable.slot.is_some() {
                resources.make(variable, element, draft)?;
            } else {
                resources.push_constants(variable, draft)?;
            }
        }
        Ok(resources)
    }

    pub fn find(&self, key: &'a Node, value: &'a Node) -> Result<Option<Reference<'a>>, Problem> {
        let mut path = path::parse(key, self.scope)?;
        let Segment::Member(mut name) = path.remove(0) else { return Ok(None) };
        let slot = name
            .split_once(':')
            .and_then(|(set, binding)| Some((set.trim().parse().ok()?, binding.trim().parse().ok()?)));
        let with = |test: &dyn Fn(&Variable) -> bool| self.variables.iter().copied().find(|variable| test(variable));
        let named = with(&|variable| variable.name == name || (slot.is_some() && variable.slot == slot));
        let variable = if let Some(variable) = named {
            variable
        } else if let Some(variable) = with(&|variable| global_members(variable).any(|member| member == name)) {
            path.insert(0, Segment::Member(std::mem::take(&mut name)));
            variable
        } else if let Some(variable) = with(&|variable| variable.block_name.as_ref() == Some(&name)) {
            variable
        } else {
            return Ok(None);
        };

        let element = match (variable.array_len, path.first()) {
            (None, _) => 0,
            (Some(len), Some(&Segment::Index(element))) if element < len as usize => {
                path.remove(0);
                name = format!("{name}[{element}]");
                element as u32
            }
            (Some(len), _) => {
                return Err(
                    key.error(format!("`{name}` is an array of {len} descriptors; name one, as in \"{name}[0]\""))
                );
            }
        };
        Ok(Some(Reference { variable, element, name, path, key, value }))
    }

    pub fn unknown(&self, key: &Node, also_known: &[String]) -> Problem {
        let mut known: Vec<_> = self.variables.iter().map(|variable| label(variable)).collect();
        known.extend(self.variables.iter().flat_map(|variable| global_members(variable)).map(String::from));
        known.extend_from_slice(also_known);
        known.sort();
        known.dedup();
        let root = key.as_str().and_then(|key| key.split(['.', '[']).next()).unwrap_or_default();
        key.unknown("shader variable", root, known.iter().map(String::as_str))
    }

    fn init_of(&self, storage: &Storage) -> &[Reference<'a>] {
        self.init.get(storage).map_or(&[], Vec::as_slice)
    }

    fn buffer_bytes(
        &self,
        variable: &Variable,
        storage: &Storage,
        element: u32,
        draft: &mut Draft,
    ) -> Result<Vec<u8>, Problem> {
        let users =
            self.variables.iter().copied().filter(|other| other.used && Storage::of(other, element) == *storage);
        let users: Vec<_> = users.chain([variable]).collect();
        buffers::initial_bytes(&users, self.init_of(storage), self.scope, self.fallback, draft)
    }

    fn make(&mut self, variable: &Variable, element: u32, draft: &mut Draft) -> Result<Made, Problem> {
        let storage = Storage::of(variable, element);
        if let Some(made) = self.made.get(&storage) {
            return Ok(*made);
        }
        let init = self.init_of(&storage);
        let nothing = self.fallback.with(Value::Table(Vec::new()));
        let whole =
            init.iter().find(|reference| reference.path.is_empty()).map_or(&nothing, |reference| reference.value);
        let name = label(variable);
        let made = match &variable.kind {
            VariableKind::Sampler { comparison } => {
                whole.allow_keys(&images::SAMPLER_KEYS)?;
                if let Some(reference) = init.iter().find(|reference| !reference.path.is_empty()) {
                    return Err(reference.key.error("a sampler has no parts"));
                }
                Made::Sampler(images::add_sampler(whole, *comparison, draft)?)
            }
            VariableKind::Image { image, .. } => {
                Made::Image { image: images::add(&name, image, whole, init, &[], self.scope, draft)?, sampler: None }
            }
            VariableKind::CombinedImageSampler(image) => Made::Image {
                image: images::add(&name, image, whole, init, &images::SAMPLER_KEYS, self.scope, draft)?,
                sampler: Some(images::add_sampler(whole, image.depth, draft)?),
            },
            _ => {
                let bytes = self.buffer_bytes(variable, &storage, element, draft)?;
                Made::Buffer(draft.plan.add_buffer(&name, bytes))
            }
        };
        self.made.insert(storage, made);
        Ok(made)
    }

    pub fn push_constants(&self, variable: &Variable, draft: &mut Draft) -> Result<Vec<u8>, Problem> {
        self.buffer_bytes(variable, &Storage::of(variable, 0), 0, draft)
    }

    pub fn binding(
        &mut self,
        variable: &Variable,
        (set, binding): (u32, u32),
        draft: &mut Draft,
    ) -> Result<Binding, Problem> {
        let mut descriptors = Vec::new();
        for element in 0..variable.array_len.unwrap_or(1) {
            descriptors.push(match (self.make(variable, element, draft)?, &variable.kind) {
                (Made::Buffer(buffer), VariableKind::TexelBuffer { storage, texel }) => {
                    let format = buffers::texel_format(texel, self.init_of(&Storage::of(variable, element)))?;
                    if *storage {
                        Descriptor::StorageTexelBuffer(buffer, format)
                    } else {
                        Descriptor::UniformTexelBuffer(buffer, format)
                    }
                }
                (Made::Buffer(buffer), VariableKind::UniformBuffer(_)) => Descriptor::UniformBuffer(buffer),
                (Made::Buffer(buffer), _) => Descriptor::StorageBuffer(buffer),
                (Made::Sampler(sampler), _) => Descriptor::Sampler(sampler),
                (Made::Image { image, sampler }, kind) => images::descriptor(image, sampler, kind, &draft.plan)
                    .ok_or_else(|| {
                        self.fallback.error(format!("the shader declares different kinds of image at {set}:{binding}"))
                    })?,
            });
        }
        Ok(Binding::new(set, binding, descriptors))
    }

    /// Where a variable's final value is found, and its whole view there.
    pub fn result(&mut self, reference: &Reference, draft: &mut Draft) -> Result<(Source, Part), Problem> {
        let Reference { variable, element, name, key, .. } = reference;
        let no_result = || {
            key.error(format!("`{}` is an input that no shader can change, so it cannot be checked", label(variable)))
        };
        if variable.slot.is_none() {
            return Err(no_result());
        }
        match self.make(variable, *element, draft)? {
            Made::Buffer(buffer) => {
                let layout = buffers::layout(variable, self.init_of(&Storage::of(variable, *element)))?;
                let layout = layout.fitted(draft.plan.buffers[buffer].bytes.len());
                Ok((Source::Buffer(buffer), Part::new(View::whole(name, layout))))
            }
            Made::Image { image, .. } => Ok((Source::Image(image), images::part(name, &draft.plan.images[image], 0))),
            Made::Sampler(_) => Err(no_result()),
        }
    }
}
