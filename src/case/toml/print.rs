//! Writes values back as a case file's text.

use std::fmt::Write;

use super::node::{Node, Value};
use crate::plan::Number;

/// Longer lists are broken into lines of about this many bytes.
const LINE: usize = 100;

/// Plain keys come first, since after a header they would belong to its table.
pub(super) fn document(entries: &[(&str, Node)]) -> String {
    let (mut head, mut tables) = (String::new(), String::new());
    for (name, node) in entries {
        let (header, bodies) = match node.as_list() {
            Some(items) if !items.is_empty() && items.iter().all(Node::is_table) => (format!("[[{name}]]"), items),
            _ if node.is_table() => (format!("[{name}]"), std::slice::from_ref(node)),
            _ => {
                head += &line(name, node);
                continue;
            }
        };
        for body in bodies {
            let _ = writeln!(tables, "\n{header}");
            tables.extend(body.entries().into_iter().flatten().map(|(name, _, value)| line(name, value)));
        }
    }
    head + &tables
}

fn line(name: &str, node: &Node) -> String {
    format!("{} = {}\n", toml_edit::Key::new(name), value(node))
}

fn value(node: &Node) -> String {
    match &node.value {
        // The expression that stands for it.
        Value::None => "\"none\"".into(),
        Value::Bool(boolean) => boolean.to_string(),
        // Not through toml_edit, whose integers end at 2^63.
        Value::Number(Number::Int(int)) => int.to_string(),
        Value::Number(Number::Float(float)) => toml_edit::Value::from(*float).to_string(),
        Value::String(text) => toml_edit::Value::from(text).to_string(),
        Value::List(items) => list(items.iter().map(value).collect()),
        Value::Table(entries) if entries.is_empty() => "{}".into(),
        Value::Table(_) => {
            let entries = node.entries().into_iter().flatten().map(|(name, _, it)| line(name, it).trim_end().into());
            format!("{{ {} }}", entries.collect::<Vec<String>>().join(", "))
        }
    }
}

pub(in crate::case) fn list(items: Vec<String>) -> String {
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
