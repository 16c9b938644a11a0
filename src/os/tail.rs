//! Keeps the end of a child's output, however much a driver prints.

use std::collections::VecDeque;

const KEPT_BYTES: usize = 8 * 1024;

#[derive(Default)]
pub(super) struct Tail(VecDeque<u8>);

impl Tail {
    pub fn push(&mut self, bytes: &[u8]) {
        self.0.extend(bytes);
        self.0.drain(..self.0.len().saturating_sub(KEPT_BYTES));
    }

    /// What came since the last call.
    pub fn take(&mut self) -> String {
        String::from_utf8_lossy(&Vec::from(std::mem::take(&mut self.0))).trim_end().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_leaves_only_its_end() {
        let mut tail = Tail::default();
        tail.push(&[b'x'; 3 * KEPT_BYTES]);
        tail.push(b"last words");
        let kept = tail.take();
        assert!(kept.ends_with("xlast words"));
        assert_eq!(kept.len(), KEPT_BYTES);
        assert_eq!(tail.take(), "");
    }
}
