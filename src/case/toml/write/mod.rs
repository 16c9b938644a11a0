//! Writes values as the text of a case file.

mod standalone;

use super::syntax::Tree;
use crate::plan::{Layout, Leaf, Member, Number};

/// Longer lists are broken into lines of about this many bytes.
const LINE: usize = 100;

/// The entries of a table whose keys the format fixes.
pub type Keys = Vec<(&'static str, Tree)>;

impl Tree {
    /// The text of the case whose root this is. Plain keys come first: after a header they would belong to its table.
    pub fn print(&self) -> String {
        let (mut head, mut tables) = (String::new(), String::new());
        for (name, tree) in entries(self) {
            let (header, bodies) = match tree {
                Self::List(items) if !items.is_empty() && items.iter().all(|it| matches!(it, Self::Table(_))) => {
                    (format!("\n[[{name}]]\n"), &items[..])
                }
                Self::Table(_) => (format!("\n[{name}]\n"), std::slice::from_ref(tree)),
                _ => {
                    head += &(pair((name, tree)) + "\n");
                    continue;
                }
            };
            for body in bodies {
                tables += &header;
                tables.extend(entries(body).map(|entry| pair(entry) + "\n"));
            }
        }
        head + &tables
    }

    /// A literal of a shader's type. `scalar` gives each value, in the order of [`Layout::leaves`].
    pub fn of_layout(layout: &Layout, scalar: &mut dyn FnMut(&Leaf) -> Self) -> Self {
        match layout {
            Layout::Scalar(leaf) => scalar(leaf),
            Layout::Vector(leaves) => Self::list(leaves.iter().map(scalar)),
            Layout::Array { element, len, .. } => {
                Self::list((0..len.unwrap_or(0)).map(|_| Self::of_layout(element, scalar)))
            }
            Layout::Struct(members) => {
                let table = Self::table(members.iter().map(|it| (&it.name, Self::of_layout(&it.layout, scalar))));
                // Two members of one name would share a value. The parser refuses a list for a struct instead.
                if entries(&table).count() == members.len() { table } else { Self::List(Vec::new()) }
            }
        }
    }
}

pub fn without_empty_tables(mut keys: Keys) -> Keys {
    keys.retain(|(_, value)| !matches!(value, Tree::Table(entries) if entries.is_empty()));
    keys
}

/// Whether a path can hold it.
pub fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}

/// A member goes by its index if its name would not find it.
pub fn member_path(path: &str, index: usize, members: &[Member]) -> String {
    let name = &members[index].name;
    let is_first = members.iter().position(|other| other.name == *name) == Some(index);
    if is_plain_name(name) && is_first { format!("{path}.{name}") } else { format!("{path}.{index}") }
}

fn entries(tree: &Tree) -> impl Iterator<Item = (&String, &Tree)> {
    if let Tree::Table(entries) = tree { Some(entries) } else { None }.into_iter().flatten()
}

fn pair((name, tree): (&String, &Tree)) -> String {
    format!("{} = {}", toml_edit::Key::new(name), value(tree))
}

fn value(tree: &Tree) -> String {
    match tree {
        Tree::Bool(boolean) => boolean.to_string(),
        // Not through toml_edit, whose integers end at 2^63, and whose floats have no exponent.
        Tree::Number(Number::Int(int)) => int.to_string(),
        Tree::Number(Number::Float(float)) if float.is_finite() => format!("{float:?}"),
        Tree::Number(Number::Float(float)) => toml_edit::Value::from(*float).to_string(),
        Tree::String(text) => toml_edit::Value::from(text).to_string(),
        Tree::List(items) => list(items.iter().map(value).collect()),
        Tree::Table(entries) if entries.is_empty() => "{}".into(),
        Tree::Table(entries) => format!("{{ {} }}", entries.iter().map(pair).collect::<Vec<_>>().join(", ")),
    }
}

fn list(items: Vec<String>) -> String {
    if items.iter().map(|item| item.len() + 2).sum::<usize>() <= LINE {
        return format!("[{}]", items.join(", "));
    }
    let (mut text, mut used) = (String::from("["), LINE);
    for item in items {
        if used + item.len() > LINE {
            text += "\n   ";
            used = 0;
        }
        used += item.len() + 2;
        text.extend([" ", &item, ","]);
    }
    text + "\n]"
}
