//! Paths such as `buf.data[4..8]`: parsed, and followed through a shader's types.

use crate::case::Problem;
use crate::case::toml::syntax::{Node, Value};
use crate::case::toml::template::{Index, Scope};
use crate::plan::{Axis, AxisKind, Layout, Member, View};

/// In `[expect]`, it stands for the values that the reference computes.
pub(super) const REFERENCE: &str = "reference";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Segment {
    Member(String),
    Index(usize),
    Range(Option<usize>, Option<usize>),
}

pub(super) fn parse(key: &Node, scope: &Scope) -> Result<Vec<Segment>, Problem> {
    let malformed = || key.error("a path is a name, then `.member`, `[index]` or `[from..to]`");
    let index = |text: &str| match text.trim() {
        "" => Ok(None),
        text => {
            text.parse().or_else(|_| scope.integer(&key.with(Value::String(text.into())), 0..=usize::MAX)).map(Some)
        }
    };
    let mut rest = key.string()?;
    let mut segments = Vec::new();
    loop {
        let (name, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
        if name.trim().is_empty() {
            return Err(malformed());
        }
        segments.push(Segment::Member(name.trim().into()));
        rest = after;
        while let Some(inside) = rest.strip_prefix('[') {
            let (inside, after) = inside.split_once(']').ok_or_else(malformed)?;
            segments.push(match inside.split_once("..") {
                Some((from, to)) => Segment::Range(index(from)?, index(to)?),
                None => Segment::Index(index(inside)?.ok_or_else(malformed)?),
            });
            rest = after;
        }
        if rest.is_empty() {
            return Ok(segments);
        }
        rest = rest.strip_prefix('.').ok_or_else(malformed)?;
    }
}

/// What a path leads to.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub view: View,
    /// How many of an image's axes the path has passed, from the outermost.
    passed: usize,
    /// The axes that the path gave a single index, and that literal data therefore leaves out.
    pinned: Vec<AxisKind>,
}

impl Part {
    pub fn new(view: View) -> Self {
        Self { view, passed: 0, pinned: Vec::new() }
    }

    /// The lengths of the nested lists that literal data for this part has.
    pub fn literal_shape(&self) -> Vec<usize> {
        self.view.axes.iter().filter(|axis| !self.pinned.contains(&axis.kind)).map(|axis| axis.len).collect()
    }

    /// An array or a vector as a run of its elements; anything else as it is.
    pub fn into_elements(mut self) -> Self {
        let (element, len, stride) = match &self.view.element {
            _ if !self.view.axes.is_empty() => return self,
            Layout::Array { element, len, stride } => ((**element).clone(), len.unwrap_or(0), *stride),
            Layout::Vector(leaves) => {
                let stride = leaves[1].offset.wrapping_sub(leaves[0].offset);
                let is_even = leaves.windows(2).all(|pair| {
                    pair[1].offset > pair[0].offset && pair[1].offset - pair[0].offset == stride && pair[1].shift == 0
                });
                if !is_even {
                    return self;
                }
                (Layout::Scalar(leaves[0]), leaves.len(), stride)
            }
            _ => return self,
        };
        self.view.axes.push(Axis { kind: AxisKind::Index, first: 0, len, stride });
        self.view.element = element;
        self
    }

    fn step(&mut self, path: &str, offset: usize, layout: Layout) {
        let name = if self.view.axes.is_empty() { &mut self.view.name } else { &mut self.view.suffix };
        // A block without a name has its members for names.
        name.push_str(if name.is_empty() && self.view.axes.is_empty() { path.trim_start_matches('.') } else { path });
        self.view.offset += offset;
        self.view.element = layout;
    }

    fn only_member(&self) -> Option<&Member> {
        match &self.view.element {
            Layout::Struct(members) if members.len() == 1 => members.first(),
            _ => None,
        }
    }

    /// Passes through structs of one member, as long as `names_it` says that the case leaves it out.
    fn skip_lone_members(&mut self, names_it: impl Fn(&str) -> bool) {
        while let Some(Member { offset, layout, .. }) =
            self.only_member().filter(|member| !names_it(&member.name)).cloned()
        {
            self.step("", offset, layout);
        }
    }

    pub fn follow(mut self, segments: &[Segment], key: &Node) -> Result<Self, Problem> {
        for segment in segments {
            match *segment {
                Segment::Member(ref name) => self.member(name, key)?,
                Segment::Index(index) => self.index(index, key)?,
                Segment::Range(from, to) => {
                    if self.view.axes.is_empty() {
                        self.skip_lone_members(|_| false);
                        self = self.into_elements();
                    }
                    self.narrow(from, to, key)?;
                }
            }
        }
        Ok(self)
    }

    fn member(&mut self, name: &str, key: &Node) -> Result<(), Problem> {
        let outer = self.view.clone();
        self.skip_lone_members(|member| member == name);
        let found = match &self.view.element {
            Layout::Struct(members) => members
                .iter()
                .enumerate()
                .find(|(index, member)| member.name == name || name.parse() == Ok(*index))
                .map(|(_, member)| member.clone()),
            Layout::Vector(leaves) => ["x", "y", "z", "w"]
                .iter()
                .zip(leaves)
                .find(|(letter, _)| **letter == name)
                .map(|(_, leaf)| Member { name: name.into(), offset: 0, layout: Layout::Scalar(*leaf) }),
            _ => None,
        };
        let Some(Member { name, offset, layout }) = found else {
            let Some(members) = [&self.view.element, &outer.element].into_iter().find_map(|layout| match layout {
                Layout::Struct(members) => Some(members),
                _ => None,
            }) else {
                return Err(key.error(format!(
                    "`{}` is {}, which has no member `{name}`",
                    outer.path(),
                    outer.element
                )));
            };
            return Err(key.unknown(
                &format!("member of `{}`:", outer.path()),
                name,
                members.iter().map(|member| member.name.as_str()),
            ));
        };
        self.step(&format!(".{name}"), offset, layout);
        Ok(())
    }

    fn index(&mut self, index: usize, key: &Node) -> Result<(), Problem> {
        if let Some(axis) = self.view.axes.get(self.passed) {
            self.pinned.push(axis.kind);
            return self.narrow(Some(index), Some(index.saturating_add(1)), key);
        }
        self.skip_lone_members(|_| false);
        let (offset, layout) = match &self.view.element {
            Layout::Array { element, len, stride } if len.is_none_or(|len| index < len) => {
                (index.saturating_mul(*stride), (**element).clone())
            }
            Layout::Vector(leaves) if index < leaves.len() => (0, Layout::Scalar(leaves[index])),
            other => return Err(key.error(format!("`{}` is {other}, which has no element {index}", self.view.path()))),
        };
        self.step(&format!("[{index}]"), offset, layout);
        Ok(())
    }

    fn narrow(&mut self, from: Option<usize>, to: Option<usize>, key: &Node) -> Result<(), Problem> {
        let path = self.view.path();
        let Some(axis) = self.view.axes.get_mut(self.passed) else {
            return Err(key.error(format!("`{path}` cannot be sliced: a path takes one range, of an array")));
        };
        let (from, to) = (from.unwrap_or(0), to.unwrap_or(axis.len));
        if from >= to || to > axis.len {
            return Err(
                key.error(format!("`{path}` has the elements 0..{}, and {from}..{to} is not a part of them", axis.len))
            );
        }
        self.view.offset += from * axis.stride;
        (axis.first, axis.len) = (from, to - from);
        self.passed += 1;
        Ok(())
    }

    /// Calls `visit` with each part that `value` gives a value or rules for: a table for a struct
    /// holds members.
    pub fn walk(
        mut self,
        value: &Node,
        scope: &Scope,
        visit: &mut dyn FnMut(Part, &Node) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        if !self.view.axes.is_empty()
            || !matches!(self.view.element, Layout::Struct(_))
            || value.as_str() == Some(REFERENCE)
        {
            return visit(self, value);
        }
        let evaluated;
        let value = if value.as_str().is_some() && !scope.reads(value, &[Index::Sample]) {
            evaluated = scope.evaluate(value)?;
            &evaluated
        } else {
            value
        };
        let starts_with = |key: &str, member: &str| key.split(['.', '[']).next() == Some(member);
        self.skip_lone_members(|member| {
            value.entries().is_ok_and(|mut entries| entries.all(|(key, ..)| starts_with(key, member)))
        });
        if !value.is_table() || value.is_empty_table() || !matches!(self.view.element, Layout::Struct(_)) {
            return visit(self, value);
        }
        for (_, key, value) in value.entries()? {
            self.clone().follow(&parse(key, scope)?, key)?.walk(value, scope, visit)?;
        }
        Ok(())
    }
}
