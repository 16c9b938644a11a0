//! Makes numbers smaller: values, array lengths and workgroup sizes.

use super::super::Edit;
use super::tree::{Kind, Tree};

pub(super) struct Number<'t> {
    /// `None` for a hexadecimal float.
    pub value: Option<f64>,
    pub is_float: bool,
    pub suffix: &'t str,
}

impl<'t> Number<'t> {
    pub fn read(text: &'t str) -> Self {
        let hex = text.strip_prefix("0x").or(text.strip_prefix("0X"));
        let is_hex_integer = hex.is_some() && !text.contains(['p', 'P']);
        let digits = text.trim_end_matches(|c| matches!(c, 'i' | 'u' | 'l' | 'h') || (c == 'f' && !is_hex_integer));
        let value = match hex {
            Some(_) => digits.get(2..).and_then(|hex| u64::from_str_radix(hex, 16).ok()).map(|value| value as f64),
            None => digits.parse().ok(),
        };
        let is_float = digits.contains(if hex.is_some() { ['.', 'p', 'P'] } else { ['.', 'e', 'E'] });
        Self { value, is_float, suffix: &text[digits.len()..] }
    }

    pub fn ty(&self) -> Option<&'static str> {
        let types =
            [("i", "i32"), ("u", "u32"), ("f", "f32"), ("h", "f16"), ("li", "i64"), ("lu", "u64"), ("lf", "f64")];
        types.iter().find(|(suffix, _)| *suffix == self.suffix).map(|(_, ty)| *ty)
    }

    /// Rises with each whole number up to 8, and then with each doubling. Fractions come last.
    pub fn rank(&self) -> u64 {
        match self.value.filter(|value| value.fract() == 0.0).map(|value| value as u64) {
            Some(small @ 0..=8) => small,
            Some(large) => 6 + u64::from((large - 1).ilog2()),
            None => 80,
        }
    }

    fn smaller(&self) -> impl Iterator<Item = String> {
        let whole = self.value.map_or(0, |value| value as u64);
        let near = if whole <= 8 { whole.saturating_sub(1) } else { 1 << (whole - 1).ilog2() };
        let point = if self.is_float { ".0" } else { "" };
        [0, 1, 2, 1 << (whole.max(1).ilog2() / 2), near]
            .into_iter()
            .map(move |new| format!("{new}{point}{}", self.suffix))
    }
}

/// Each number's largest change comes before any number's second.
pub(super) fn smaller(tree: &Tree<'_>) -> Vec<Edit> {
    let mut edits = Vec::new();
    for id in tree.all(&[Kind::Literal]).filter(|&id| !matches!(tree.text(id), "true" | "false")) {
        let context = tree[id].parent.map(|parent| (tree[parent].kind, tree[parent].word.text));
        let skipped = match context {
            Some((Kind::Attribute, "workgroup_size") | (Kind::Type, _) | (Kind::Binary, "/" | "%")) => 1,
            Some((Kind::Attribute, _)) => continue,
            _ => usize::from(super::statements::advances_loop(tree, id)),
        };
        let number = Number::read(tree.text(id));
        edits.extend(number.smaller().enumerate().skip(skipped).map(|(rank, new)| (rank, tree.replace(id, &new))));
    }
    edits.sort_by_key(|(rank, _)| *rank);
    edits.into_iter().map(|(_, edit)| edit).collect()
}
