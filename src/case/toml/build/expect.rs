//! Finds what each key of `[expect]` names, and adds the steps that read it back.

use std::collections::HashMap;

use super::idle_keys::Keys;
use super::path::{self, Part, Segment};
use super::resources::{Draft, Resources};
use super::target::Target;
use super::{rules, samples};
use crate::case::toml::syntax::Node;
use crate::case::toml::template::{Index, Scope};
use crate::case::{Omit, Problem};
use crate::plan::{Check, Copies, Layout, Owner, Scalar, Source, View};
use crate::shader::WatchBuffer;

const TARGET: &str = "target";

/// The buffer that a compute step copies its private and workgroup variables to.
pub(super) struct Watched<'a> {
    pub buffer: usize,
    pub watch: &'a WatchBuffer,
}

/// A whole variable or attachment in the readback.
struct Output {
    source: Source,
    part: Part,
    copies: Option<Copies>,
}

pub(super) struct Expectations<'a, 'r> {
    pub scope: &'a Scope<'a>,
    pub resources: &'r mut Resources<'a>,
    pub target: Option<&'r Target>,
    pub watched: Option<Watched<'a>>,
    pub local_names: Vec<String>,
    pub draft: &'r mut Draft,
    pub found: Found,
}

/// What the keys so far have added.
#[derive(Default)]
pub(super) struct Found {
    snapshots: HashMap<Source, usize>,
    sample_copies: HashMap<usize, (usize, crate::plan::Format)>,
    checks: Vec<Check>,
    keys: Keys,
}

impl<'a, 'r> Expectations<'a, 'r> {
    pub fn read(mut self, table: &'a Node, keys: &mut Keys) -> Result<Vec<Check>, Problem> {
        for (name, key, value) in table.entries()? {
            let path = path::parse(key, self.scope)?;
            let names_target = self.target.is_some() && path[0] == Segment::Member(TARGET.into());
            if names_target && name == TARGET {
                for (_, key, value) in value.entries()? {
                    self.attachment(&path::parse(key, self.scope)?, key, value)?;
                }
            } else if names_target {
                self.attachment(&path[1..], key, value)?;
            } else if let Some(reference) = self.resources.find(key, value)? {
                let output = match self.resources.result(&reference, self.draft)? {
                    (Source::Image(image), _) => self.image(&reference.name, image, 4, key)?,
                    (source, part) => Output { source, part, copies: None },
                };
                self.add(output, &reference.path, key, value)?;
            } else {
                let output = self.local(&path[0], key)?;
                self.add(output, &path[1..], key, value)?;
            }
        }
        if self.draft.omit != Omit::Nothing {
            return Ok(Vec::new());
        }
        *keys = self.found.keys.completed();
        if self.found.checks.is_empty() {
            return Err(table.error("the case expects nothing: `[expect]` checks no value"));
        }
        if !self.found.snapshots.keys().any(|&source| self.draft.plan.can_change(source)) {
            return Err(table.error(
                "the case checks no result of the shader: no step can write to anything that `[expect]` names",
            ));
        }
        Ok(self.found.checks)
    }

    fn local(&self, root: &Segment, key: &Node) -> Result<Output, Problem> {
        let is_root = |name: &String| matches!(root, Segment::Member(root) if root == name);
        if let Some(watched) = &self.watched
            && let Some((name, region)) = watched.watch.regions.iter().find(|(name, _)| is_root(name))
        {
            let view = View { offset: region.offset, ..View::whole(name, region.layout.clone()) };
            return Ok(Output {
                source: Source::Buffer(watched.buffer),
                part: Part::new(view),
                copies: Some(region.copies.clone()),
            });
        }
        Err(if self.local_names.iter().any(is_root) {
            key.error("a private or workgroup variable can be expected only if the case's last compute step uses it")
        } else if is_root(&TARGET.into()) {
            key.error("no step draws, so there is no target")
        } else {
            self.resources.unknown(key, &self.local_names)
        })
    }

    fn attachment(&mut self, path: &[Segment], key: &Node, value: &Node) -> Result<(), Problem> {
        let (Some(target), Some(Segment::Member(name))) = (self.target, path.first()) else {
            return Err(key.error("name a result of the target, such as `target.color0`"));
        };
        let mut images: Vec<_> =
            target.colors.iter().map(|(location, &color)| (format!("color{location}"), color)).collect();
        images.extend(target.depth.map(|depth| ("depth".into(), (depth.image, 1))));
        let full_name = format!("{TARGET}.{name}");
        let output = match images.iter().find(|(known, _)| known == name) {
            Some(&(_, (image, components))) => self.image(&full_name, image, components as usize, key)?,
            None if name == "samples_passed" => Output {
                source: Source::SamplesPassed,
                part: Part::new(View::whole(full_name, Layout::scalar(Scalar::U64))),
                copies: None,
            },
            None => {
                return Err(key.unknown(
                    "result of this target:",
                    name,
                    images.iter().map(|(name, _)| name.as_str()).chain(["samples_passed"]),
                ));
            }
        };
        self.add(output, &path[1..], key, value)
    }

    fn image(&mut self, name: &str, image: usize, components: usize, key: &Node) -> Result<Output, Problem> {
        let planned = &self.draft.plan.images[image];
        let (size, sample_count, mut format) = (planned.size, planned.samples as usize, planned.format);
        let (mut source, mut copies) = (Source::Image(image), None);
        if sample_count > 1 {
            let buffer;
            (buffer, format) = match self.found.sample_copies.get(&image) {
                Some(copy) => *copy,
                None => samples::copy_out(image, key, self.draft)?,
            };
            self.found.sample_copies.insert(image, (buffer, format));
            let stride = self.draft.plan.buffers[buffer].bytes.len() / sample_count;
            (source, copies) =
                (Source::Buffer(buffer), Some(Copies { owner: Owner::Sample, indices: 0..sample_count, stride }));
        }
        Ok(Output {
            source,
            part: Part::new(View::image(name, size, format.texel(components), format.texel_bytes())),
            copies,
        })
    }

    fn add(&mut self, output: Output, path: &[Segment], key: &Node, value: &Node) -> Result<(), Problem> {
        let Output { source, part, copies } = output;
        if self.draft.omit != Omit::Nothing {
            return Ok(());
        }
        let is_image = !part.view.axes.is_empty();
        let scope = self.scope;
        part.follow(path, key)?.walk(value, scope, &mut |part, value| {
            if value.is_empty_table() {
                return Err(value.error("this table expects nothing"));
            }
            // Rules that read `s` differ from sample to sample; others hold for all at once.
            let groups: Vec<_> = match &copies {
                Some(copies) if is_image && scope.reads(value, &[Index::Sample]) => copies
                    .indices
                    .clone()
                    .map(|sample| Some(Copies { indices: sample..sample + 1, ..copies.clone() }))
                    .collect(),
                other => vec![other.clone()],
            };
            for copies in groups {
                scope.bind(Index::Sample, is_image.then(|| copies.as_ref().map_or(0, |copies| copies.indices.start)));
                let rules = rules::read(&part, value, scope)?;
                self.found.keys.add(value, !rules.is_empty());
                for rules::Expected { at, view, rule, tolerance } in rules {
                    let snapshot =
                        *self.found.snapshots.entry(source).or_insert_with(|| self.draft.plan.snapshot(source));
                    self.found.checks.push(Check {
                        place: at,
                        snapshot,
                        view,
                        copies: copies.clone(),
                        rule,
                        tolerance,
                    });
                }
                scope.bind(Index::Sample, None);
            }
            Ok(())
        })
    }
}
