//! A shader type, with where each of its scalars lies in memory.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Leaf, Scalar};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Layout {
    Scalar(Leaf),
    /// Also a texel of several channels.
    Vector(Vec<Leaf>),
    /// Also a matrix, as an array of columns. A runtime array has no `len` until a case gives one.
    Array {
        element: Box<Layout>,
        len: Option<usize>,
        stride: usize,
    },
    Struct(Vec<Member>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub offset: usize,
    pub layout: Layout,
}

impl Layout {
    pub fn scalar(scalar: Scalar) -> Self {
        Self::Scalar(Leaf::new(0, scalar))
    }

    pub fn vector(scalar: Scalar, len: usize, stride: usize) -> Self {
        Self::Vector((0..len).map(|index| Leaf::new(index * stride, scalar)).collect())
    }

    pub fn array(element: Self, len: Option<usize>, stride: usize) -> Self {
        Self::Array { element: Box::new(element), len, stride }
    }

    /// The bytes that the type spans, saturating. An array spans whole strides, because that is how
    /// a driver counts the elements of a runtime array.
    pub fn size(&self) -> usize {
        match self {
            Self::Scalar(leaf) => leaf.end(),
            Self::Vector(leaves) => leaves.iter().map(|leaf| leaf.end()).max().unwrap_or(0),
            Self::Array { element, len, stride } => match len.unwrap_or(0) {
                0 => 0,
                len => stride.saturating_mul(len - 1).saturating_add(element.size().max(*stride)),
            },
            Self::Struct(members) => {
                members.iter().map(|member| member.offset.saturating_add(member.layout.size())).max().unwrap_or(0)
            }
        }
    }

    pub fn leaf_count(&self) -> usize {
        match self {
            Self::Scalar(_) => 1,
            Self::Vector(leaves) => leaves.len(),
            Self::Array { element, len, .. } => element.leaf_count().saturating_mul(len.unwrap_or(0)),
            Self::Struct(members) => members.iter().map(|member| member.layout.leaf_count()).sum(),
        }
    }

    /// Every scalar, in declaration order.
    pub fn leaves(&self) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        self.collect_leaves(0, &mut leaves);
        leaves
    }

    fn collect_leaves(&self, base: usize, into: &mut Vec<Leaf>) {
        let moved = |leaf: &Leaf| Leaf { offset: base + leaf.offset, ..*leaf };
        match self {
            Self::Scalar(leaf) => into.push(moved(leaf)),
            Self::Vector(leaves) => into.extend(leaves.iter().map(moved)),
            Self::Array { element, len, stride } => {
                for index in 0..len.unwrap_or(0) {
                    element.collect_leaves(base + index * stride, into);
                }
            }
            Self::Struct(members) => {
                for member in members {
                    member.layout.collect_leaves(base + member.offset, into);
                }
            }
        }
    }

    /// The path from this type to one of its [`leaves`](Self::leaves), such as `.cells[2]`.
    pub fn leaf_path(&self, mut leaf: usize) -> String {
        match self {
            Self::Scalar(_) => String::new(),
            Self::Vector(_) => format!("[{leaf}]"),
            Self::Array { element, .. } => {
                let each = element.leaf_count().max(1);
                format!("[{}]{}", leaf / each, element.leaf_path(leaf % each))
            }
            Self::Struct(members) => {
                for member in members {
                    match leaf.checked_sub(member.layout.leaf_count()) {
                        Some(later) => leaf = later,
                        None => return format!(".{}{}", member.name, member.layout.leaf_path(leaf)),
                    }
                }
                String::new()
            }
        }
    }

    pub fn with_length(mut self, len: usize) -> Self {
        if let Some(open) = self.open_length() {
            *open = Some(len);
        }
        self
    }

    /// The type with as long a runtime array as `bytes` hold.
    pub fn fitted(self, bytes: usize) -> Self {
        let [one, two] = [1, 2].map(|len| self.clone().with_length(len).size());
        self.with_length(bytes.checked_sub(one).map_or(0, |spare| 1 + spare / (two - one).max(1)))
    }

    /// The length of the runtime array that ends this type, while it is still unknown.
    pub fn open_length(&mut self) -> Option<&mut Option<usize>> {
        match self {
            Self::Array { len: len @ None, .. } => Some(len),
            Self::Struct(members) => members.last_mut()?.layout.open_length(),
            _ => None,
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(leaf) => leaf.scalar.fmt(f),
            Self::Vector(leaves) => write!(f, "vec{}<{}>", leaves.len(), leaves[0].scalar),
            Self::Array { element, len: Some(len), .. } => write!(f, "array<{element}, {len}>"),
            Self::Array { element, len: None, .. } => write!(f, "array<{element}>"),
            Self::Struct(members) => {
                let names: Vec<_> = members.iter().map(|member| member.name.as_str()).collect();
                write!(f, "struct {{ {} }}", names.join(", "))
            }
        }
    }
}
