//! A case file as plain values, for code that writes or edits one.

use indexmap::IndexMap;

use super::node::{Node, Value};
use crate::case::files::Text;
use crate::case::{Problem, Standalone};
use crate::plan::{Number, Place};

#[derive(Clone, Debug, PartialEq)]
pub enum Tree {
    Bool(bool),
    Number(Number),
    String(String),
    List(Vec<Tree>),
    Table(IndexMap<String, Tree>),
}

fn parse(text: &str) -> Result<Node, Problem> {
    Node::parse(Text::new(Standalone::CASE_FILE.into(), text.into()))
}

macro_rules! conversions {
    ($($from:ty => $convert:expr),*) => {$(
        impl From<$from> for Tree {
            fn from(value: $from) -> Self {
                $convert(value)
            }
        }
    )*};
}

conversions! {
    &str => |text: &str| Tree::String(text.into()),
    Number => Tree::Number,
    Option<Number> => |number: Option<Number>| number.map_or_else(Tree::none, Tree::Number),
    u32 => |int: u32| Tree::Number(Number::Int(int.into())),
    f64 => |float| Tree::Number(Number::Float(float))
}

impl Tree {
    /// The expression that leaves a value free.
    pub fn none() -> Self {
        "none".into()
    }

    pub fn list(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    pub fn table(entries: impl IntoIterator<Item = (impl Into<String>, impl Into<Self>)>) -> Self {
        Self::Table(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }

    pub fn parse(text: &str) -> Result<Self, Problem> {
        Self::of(&parse(text)?)
    }

    /// Templates can make two keys of a table the same, and dropping one would drop a check.
    pub(in crate::case::toml) fn of(node: &Node) -> Result<Self, Problem> {
        Ok(match &node.value {
            Value::None => Self::none(),
            Value::Bool(boolean) => Self::Bool(*boolean),
            Value::Number(number) => Self::Number(*number),
            Value::String(text) => Self::String(text.clone()),
            Value::List(items) => Self::List(items.iter().map(Self::of).collect::<Result<_, _>>()?),
            Value::Table(_) => {
                let mut entries = IndexMap::new();
                for (name, key, value) in node.entries()? {
                    if entries.insert(name.to_owned(), Self::of(value)?).is_some() {
                        return Err(
                            key.error(format!("two keys both become `{name}`, so TOML cannot hold this variant"))
                        );
                    }
                }
                Self::Table(entries)
            }
        })
    }

    /// The keys and indices that lead to the value at `place` in `text`.
    pub fn path_at(text: &str, place: &Place) -> Option<Vec<String>> {
        let start: usize = text.split_inclusive('\n').take(place.line.checked_sub(1)?).map(str::len).sum();
        let (column, _) = text[start..].char_indices().nth(place.column.checked_sub(1)?)?;
        let mut path = path_within(&parse(text).ok()?, start + column)?;
        path.reverse();
        Some(path)
    }

    /// The keys of a table, or the indices of a list.
    pub fn keys(&self) -> Vec<String> {
        match self {
            Self::Table(entries) => entries.keys().cloned().collect(),
            Self::List(items) => (0..items.len()).map(|index| index.to_string()).collect(),
            Self::Bool(_) | Self::Number(_) | Self::String(_) => Vec::new(),
        }
    }

    pub fn get(&self, path: &[impl AsRef<str>]) -> Option<&Self> {
        path.iter().try_fold(self, |tree, key| match tree {
            Self::Table(entries) => entries.get(key.as_ref()),
            Self::List(items) => items.get(key.as_ref().parse::<usize>().ok()?),
            Self::Bool(_) | Self::Number(_) | Self::String(_) => None,
        })
    }

    /// Sets or removes what `path` names. Nothing happens if its parent is absent.
    pub fn put(&mut self, path: &[impl AsRef<str>], value: Option<Self>) {
        let Some((key, rest)) = path.split_first() else { return };
        let key = key.as_ref();
        let index = |items: &[Self]| key.parse().ok().filter(|&index: &usize| index < items.len());
        match (self, rest, value) {
            (Self::Table(entries), [], Some(value)) => drop(entries.insert(key.into(), value)),
            (Self::Table(entries), [], None) => drop(entries.shift_remove(key)),
            (Self::Table(entries), _, value) => drop(entries.get_mut(key).map(|inner| inner.put(rest, value))),
            (Self::List(items), _, value) => match (index(items), rest, value) {
                (None, ..) => {}
                (Some(index), [], Some(value)) => items[index] = value,
                (Some(index), [], None) => drop(items.remove(index)),
                (Some(index), _, value) => items[index].put(rest, value),
            },
            (Self::Bool(_) | Self::Number(_) | Self::String(_), ..) => {}
        }
    }
}

/// Innermost first.
fn path_within(node: &Node, offset: usize) -> Option<Vec<String>> {
    let below = |name: String, child: &Node, key: &Node| {
        let mut path = path_within(child, offset).or_else(|| key.span.contains(&offset).then(Vec::new))?;
        path.push(name);
        Some(path)
    };
    let inner = match node.as_list() {
        Some(items) => items.iter().enumerate().find_map(|(index, item)| below(index.to_string(), item, item)),
        None => node.entries().into_iter().flatten().find_map(|(name, key, value)| below(name.into(), value, key)),
    };
    inner.or_else(|| node.span.contains(&offset).then(Vec::new))
}
