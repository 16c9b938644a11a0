//! WGSL's syntax tree, with each name tied to its declaration.
//!
//! naga's own tree is private, and its IR has lost the statements' text.

use std::collections::{HashMap, HashSet};
use std::ops::{Index, Range};

use super::super::Edit;
use crate::shader::lexer::Token;

pub(super) type Id = usize;

/// Comments list a node's children.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// Stands for an optional child that is not there.
    Absent,
    /// Also `const_assert`.
    Directive,
    /// Arguments. It has a parent, but is not among that one's children.
    Attribute,
    /// Fields.
    Struct,
    /// Type.
    Field,
    /// Parameters, result type, block.
    Function,
    /// Type.
    Parameter,
    /// Type, initialiser.
    Var,
    /// Type, initialiser. Also `const`.
    Let,
    /// Type, initialiser.
    Override,
    /// Nothing, type.
    Alias,
    /// Statements.
    Block,
    /// Condition, block, `else` block or `if`.
    If,
    /// Selector, clauses.
    Switch,
    /// Selectors, block.
    Clause,
    /// Initialiser, condition, update, block: for `loop`, `while` and `for` alike.
    Loop,
    /// Block.
    Continuing,
    /// `break` and `continue`: the condition of a `break if`.
    Jump,
    /// Value.
    Return,
    Discard,
    /// Target, value (absent for `++` and `--`).
    Assign,
    /// Call.
    Evaluate,
    /// Template arguments. Also what a call names, and any name in a template list.
    Type,
    Literal,
    Name,
    /// What is called, arguments.
    Call,
    Parentheses,
    Unary,
    Binary,
    /// Base, index.
    Element,
    /// Base.
    Member,
}

#[derive(Debug)]
pub(in super::super) struct Node<'t> {
    pub(super) kind: Kind,
    pub(super) range: Range<usize>,
    /// The name that it declares or uses, its operator, or else its first token.
    pub(super) word: Token<'t>,
    pub(super) children: Vec<Id>,
    pub(super) parent: Option<Id>,
    /// Nodes follow their descendants, which start here.
    pub(super) first: Id,
    /// Of a name that the shader declares.
    pub(super) declaration: Option<Id>,
    /// Of a declaration, in the order of the text.
    pub(super) uses: Vec<Id>,
}

pub(in super::super) struct Tree<'t> {
    pub(super) source: &'t str,
    pub(super) nodes: Vec<Node<'t>>,
    pub(super) declarations: HashMap<&'t str, Vec<Id>>,
}

impl<'t> Index<Id> for Tree<'t> {
    type Output = Node<'t>;

    fn index(&self, id: Id) -> &Node<'t> {
        &self.nodes[id]
    }
}

impl<'t> Tree<'t> {
    pub(super) fn text(&self, id: Id) -> &'t str {
        &self.source[self[id].range.clone()]
    }

    pub(super) fn all(&self, kinds: &[Kind]) -> impl DoubleEndedIterator<Item = Id> {
        (0..self.nodes.len()).filter(move |&id| kinds.contains(&self[id].kind))
    }

    /// With the node itself.
    pub(super) fn within(&self, id: Id) -> std::ops::RangeInclusive<Id> {
        self[id].first..=id
    }

    /// From the node itself outwards.
    pub(super) fn outwards(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |&id| self[id].parent)
    }

    pub(super) fn root(&self, id: Id) -> Id {
        self.outwards(id).last().unwrap_or(id)
    }

    pub(super) fn parent_kind(&self, id: Id) -> Kind {
        self[id].parent.map_or(Kind::Absent, |parent| self[parent].kind)
    }

    pub(super) fn child(&self, id: Id, index: usize) -> Option<Id> {
        self[id].children.get(index).copied().filter(|&child| self[child].kind != Kind::Absent)
    }

    pub(super) fn is_child(&self, id: Id, index: usize) -> bool {
        self[id].parent.is_some_and(|parent| self.child(parent, index) == Some(id))
    }

    /// A block is always the last thing in its function, clause or loop.
    pub(super) fn body(&self, id: Id) -> Id {
        id - 1
    }

    pub(super) fn parameters(&self, function: Id) -> &[Id] {
        let children = &self[function].children;
        &children[..children.len() - 2]
    }

    pub(super) fn result(&self, function: Id) -> Option<Id> {
        self.child(function, self.parameters(function).len())
    }

    pub(super) fn has_attribute(&self, id: Id, names: &[&str]) -> bool {
        let mut attributes = self.within(id).filter(|&inner| self[inner].kind == Kind::Attribute);
        attributes.any(|inner| self[inner].parent == Some(id) && names.contains(&self[inner].word.text))
    }

    pub(super) fn is_entry_point(&self, id: Id) -> bool {
        self.has_attribute(id, &["compute", "fragment", "vertex"])
    }

    /// The calls of a function, or the constructions of a struct.
    pub(super) fn calls(&self, id: Id) -> impl Iterator<Item = Id> {
        let named =
            self[id].uses.iter().filter(|&&name| self.parent_kind(name) == Kind::Call && self.is_child(name, 0));
        named.filter_map(|&name| self[name].parent)
    }

    /// The assignment or the `&` that takes this expression, or a part of it, as a place in memory.
    pub(super) fn writer(&self, id: Id) -> Option<Id> {
        for inner in self.outwards(id).take_while(|&inner| self.is_child(inner, 0)) {
            let outer = self[inner].parent?;
            match (self[outer].kind, self[outer].word.text) {
                (Kind::Assign, _) | (Kind::Unary, "&") => return Some(outer),
                (Kind::Member | Kind::Element | Kind::Parentheses, _) | (Kind::Unary, "*") => {}
                _ => break,
            }
        }
        None
    }

    /// The statement of a block that holds this node.
    pub(super) fn statement(&self, id: Id) -> Option<Id> {
        self.outwards(id).find(|&outer| self.parent_kind(outer) == Kind::Block)
    }

    /// The loop or switch that a `break` or `continue` acts on.
    pub(super) fn target(&self, jump: Id) -> Option<Id> {
        let leaves_switch = self[jump].word.text == "break";
        self.outwards(jump).find(|&id| self[id].kind == Kind::Loop || (leaves_switch && self[id].kind == Kind::Switch))
    }

    /// Whether this is a call that may do more than give a value.
    pub(super) fn has_effect(&self, id: Id) -> bool {
        let Some(callee) = self.child(id, 0).filter(|_| self[id].kind == Kind::Call) else { return false };
        match self[callee].declaration {
            Some(declaration) => self[declaration].kind == Kind::Function,
            None => {
                ["atomic", "textureAtomic", "workgroupUniformLoad"].iter().any(|it| self.text(callee).starts_with(it))
            }
        }
    }

    pub(super) fn remove(&self, id: Id) -> Edit {
        Edit::remove(self[id].range.clone())
    }

    /// Takes the comma that follows too. WGSL allows the one that may be left at a list's end.
    pub(super) fn remove_listed(&self, id: Id) -> Edit {
        let Range { start, end } = self[id].range;
        let rest = self.source[end..].trim_start().strip_prefix(',');
        Edit::remove(start..rest.map_or(end, |rest| self.source.len() - rest.len()))
    }

    /// The blanks keep the new text from joining the tokens beside it.
    pub(super) fn replace(&self, id: Id, text: &str) -> Edit {
        Edit::replace(self[id].range.clone(), format!(" {text} "))
    }

    /// Puts `text`, an expression of this kind, in the place of another.
    pub(super) fn substitute(&self, id: Id, kind: Kind, text: &str) -> Edit {
        let needs_parentheses = match self.parent_kind(id) {
            Kind::Member | Kind::Element => self.is_child(id, 0) && matches!(kind, Kind::Binary | Kind::Unary),
            Kind::Binary | Kind::Unary | Kind::Type => kind == Kind::Binary,
            _ => false,
        };
        if needs_parentheses { self.replace(id, &format!("({text})")) } else { self.replace(id, text) }
    }

    /// Renames those of `moved` that might meet another declaration of their name in the function `into`.
    pub(super) fn rename_apart(&self, moved: impl Iterator<Item = Id>, into: Id) -> Edit {
        let mut edits = Vec::new();
        for id in moved.filter(|&id| matches!(self[id].kind, Kind::Var | Kind::Let | Kind::Parameter)) {
            let name = self[id].word.text;
            let namesakes = &self.declarations[name];
            let meets =
                |&other: &Id| other != id && (self[other].parent.is_none() || self.within(into).contains(&other));
            if namesakes.iter().any(meets) {
                // Counting namesakes keeps two renamings apart when they are applied together.
                let stem = name.trim_end_matches('_');
                let mut free =
                    (1..).map(|n| format!("{stem}_{n}")).filter(|new| !self.declarations.contains_key(&**new));
                let new = free.nth(namesakes.partition_point(|&other| other < id)).unwrap_or_default();
                let places = self[id].uses.iter().chain([&id]);
                edits.extend(places.map(|&place| Edit::replace(self[place].word.range(), &new)));
            }
        }
        Edit::all(edits)
    }

    pub(super) fn member_names(&self) -> HashSet<&'t str> {
        self.all(&[Kind::Member]).map(|id| self[id].word.text).collect()
    }
}
