//! The commands `probe` and `tolerance`.

use std::rc::Rc;

use super::super::script::{Action, Expectation, Region, Tolerance};
use super::super::tokens::{Kind, Tokens};
use super::commands::Test;
use super::{FRAMEBUFFER, buffers};
use crate::case::Problem;
use crate::plan::Relation;

const COMPARATORS: [(&str, Relation); 7] = [
    ("==", Relation::Equal),
    ("~=", Relation::Equal),
    ("!=", Relation::Unequal),
    ("<", Relation::Less),
    ("<=", Relation::AtMost),
    (">", Relation::Greater),
    (">=", Relation::AtLeast),
];

impl Test<'_> {
    pub fn tolerance(&mut self) -> Result<(), Problem> {
        let tokens = &mut self.tokens;
        self.tolerances.clear();
        while self.tolerances.len() < 4 && (self.tolerances.len() != 1 || !tokens.at_line_end()) {
            let value = tokens.float("one tolerance, or four")?;
            self.tolerances.push(Tolerance { value, is_percent: tokens.take("%") });
            tokens.take(",");
        }
        Ok(())
    }

    pub fn probe(&mut self, is_relative: bool) -> Result<Action, Problem> {
        if self.tokens.take("ssbo") {
            return self.probe_buffer();
        }
        let tokens = &mut self.tokens;
        let coordinates = if tokens.take("all") { 0 } else { 2 + 2 * usize::from(tokens.take("rect")) };
        let channels = tokens.choice("kind of probe", &[("rgb", 3), ("rgba", 4)])?;
        let region = match (&list(tokens, coordinates, "a coordinate")?[..], is_relative) {
            (&[x, y, width, height], true) => Region::Relative([x, y, width, height]),
            (&[x, y, width, height], false) => Region::Pixels([x, y, width, height]),
            (&[x, y], true) => {
                let [columns, rows] = self.pipeline.size.map(|side| side as f32);
                Region::Pixels([x * columns, y * rows, 1.0, 1.0])
            }
            (&[x, y], false) => Region::Pixels([x, y, 1.0, 1.0]),
            _ => Region::Whole,
        };
        let (color, tolerances) = (list(tokens, channels, "a channel")?, self.tolerances.clone());
        Ok(Action::Expect(Expectation::Pixels { buffer: FRAMEBUFFER, region, color, tolerances }))
    }

    fn probe_buffer(&mut self) -> Result<Action, Problem> {
        let element = buffers::element(&mut self.tokens, false)?;
        let at_type = self.tokens;
        let at = buffers::binding(&mut self.tokens)?;
        let buffer = self.typed(at, element, &at_type)?.buffer;
        let (element, tolerances) = (Rc::clone(&self.script.buffers[buffer].element), self.tolerances.clone());
        let offset = self.tokens.int::<u32>("an offset")? as usize;
        let is_near = self.tokens.peek() == Kind::Word("~=");
        let relation = self.tokens.choice("comparison", &COMPARATORS)?;
        let values = buffers::values(&mut self.tokens, &element)?;
        Ok(Action::Expect(Expectation::Values { buffer, element, offset, relation, is_near, values, tolerances }))
    }
}

/// The brackets and the commas are optional.
fn list(tokens: &mut Tokens, len: usize, what: &str) -> Result<Vec<f32>, Problem> {
    let is_bracketed = len > 0 && tokens.take("(");
    let mut numbers = Vec::new();
    for index in 0..len {
        if index > 0 {
            tokens.take(",");
        }
        numbers.push(tokens.float(what)? as f32);
    }
    if is_bracketed {
        tokens.keyword(")")?;
    }
    Ok(numbers)
}
