//! Spells names and literals as a person would have written them in so small a shader.

use std::collections::HashSet;

use super::super::Edit;
use super::literals::Number;
use super::tree::{Id, Kind, Tree};
use crate::shader::lexer::tokens;

/// A larger number in hexadecimal is probably a mask.
const MAX_DECIMAL: f64 = 255.0;

fn in_tree(text: &str, propose: impl Fn(&Tree) -> Vec<Edit>) -> Vec<Edit> {
    Tree::parse(text).map(|tree| propose(&tree)).unwrap_or_default()
}

/// Drops the numbers that once kept names apart, as in `total_2` and `x17`. The case names resources, overrides and
/// entry points, so those stay.
pub(super) fn names(text: &str) -> Vec<Edit> {
    in_tree(text, |tree| {
        let mut taken: HashSet<_> = tokens(text).iter().map(|token| token.text.to_owned()).collect();
        let is_free = |&id: &Id| match tree[id].kind {
            Kind::Var => tree[id].parent.is_some(),
            _ => !tree.is_entry_point(id),
        };
        let declarations = tree.all(&[Kind::Var, Kind::Let, Kind::Parameter, Kind::Function, Kind::Struct]);
        let rename = |id: Id| {
            let name = tree[id].word.text;
            let stem =
                name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '_').trim_start_matches('_');
            let stem = if stem.starts_with(char::is_alphabetic) { stem } else { "v" };
            let numbered = (2..10).map(|number| format!("{stem}{number}"));
            let new =
                [stem.to_owned()].into_iter().chain(numbered).find(|new| new == name || taken.insert(new.clone()))?;
            let places = tree[id].uses.iter().chain([&id]);
            (new != name).then(|| Edit::all(places.map(|&place| Edit::replace(tree[place].word.range(), &new))))
        };
        declarations.filter(is_free).filter_map(rename).collect()
    })
}

/// `u32(3)` becomes `3u`, and `f32()` becomes `0.0`.
pub(super) fn conversions(text: &str) -> Vec<Edit> {
    in_tree(text, |tree| {
        let literal = |id: Id| {
            let (&callee, arguments) = tree[id].children.split_first()?;
            let value = match arguments {
                [] => 0.0,
                &[only] if tree[only].kind == Kind::Literal => Number::read(tree.text(only)).value?,
                _ => return None,
            };
            let suffix = [("u32", "u"), ("i32", "i"), ("f32", ".0")].iter().find(|it| it.0 == tree.text(callee))?.1;
            (value.fract() == 0.0).then(|| tree.replace(id, &format!("{value}{suffix}")))
        };
        tree.all(&[Kind::Call]).filter_map(literal).collect()
    })
}

/// Small numbers are decimal, and an index has no suffix.
pub(super) fn literals(text: &str) -> Vec<Edit> {
    in_tree(text, |tree| {
        let respell = |id: Id| {
            let (old, number) = (tree.text(id), Number::read(tree.text(id)));
            let value = number.value.filter(|&value| value <= MAX_DECIMAL && value.fract() == 0.0)?;
            let is_index = tree.parent_kind(id) == Kind::Element && tree.is_child(id, 1);
            let point = if number.is_float || number.suffix == "f" { ".0" } else { "" };
            let suffix = if is_index || number.suffix == "f" { "" } else { number.suffix };
            Some(format!("{value}{point}{suffix}")).filter(|new| new != old).map(|new| tree.replace(id, &new))
        };
        tree.all(&[Kind::Literal]).filter_map(respell).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::super::super::apply;
    use super::super::tidy;
    use super::*;

    fn tidied(text: &str) -> String {
        let passes = [names, conversions, literals];
        let text = passes.iter().fold(text.to_owned(), |text, pass| apply(&text, &Vec::from_iter(&pass(&text))));
        assert!(passes.iter().all(|pass| pass(&text).is_empty()), "{text}");
        tidy(&text)
    }

    #[test]
    fn generated_names_lose_their_numbers_unless_the_case_may_name_them() {
        let shader = |[f, a, b]: [&str; 3]| {
            format!(
                "var<private> out_1: u32; fn {f}({a}: u32) {{ let {b} = {a}; out_1 = {b}; }} @fragment fn main_1() {{ {f}(1u); }}"
            )
        };
        assert_eq!(tidied(&shader(["store_3", "x_17", "x_204"])), tidy(&shader(["store", "x", "x2"])));
    }

    #[test]
    fn literals_are_plain_and_a_mask_stays_one() {
        let shader = |code| format!("fn f() {{ {code} }}");
        let (old, new) = ("a[0x1u] = g(u32(3), f32(), 2.f, 0xff00u, 1.5);", "a[1] = g(3u, 0.0, 2.0, 0xff00u, 1.5);");
        assert_eq!(tidied(&shader(old)), tidy(&shader(new)));
    }
}
