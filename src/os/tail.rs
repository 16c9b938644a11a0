//! Keeps the end of a child's output, however much a driver prints.

const KEPT_BYTES: usize = 8 * 1024;
const WATCHED_BYTES: usize = 1024;

#[derive(Default)]
pub(super) struct Tail {
    bytes: Vec<u8>,
    /// The first of these that comes is kept, with what follows it, whatever comes later.
    pub watched: Vec<String>,
}

impl Tail {
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
        let Some(excess) = self.bytes.len().checked_sub(KEPT_BYTES) else { return };
        let find = |text: &String| self.bytes.windows(text.len().max(1)).position(|it| it == text.as_bytes());
        match self.watched.iter().filter_map(find).min().filter(|&start| start < excess) {
            Some(start) => {
                self.bytes.drain(start + WATCHED_BYTES..excess + WATCHED_BYTES);
                self.bytes.drain(..start);
            }
            None => drop(self.bytes.drain(..excess)),
        }
    }

    /// What came since the last call.
    pub fn take(&mut self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.bytes)).trim_end().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_watched_text_outlives_a_flood() {
        let mut tail = Tail { watched: vec!["ERROR".into()], ..Tail::default() };
        [&b"before ERROR: why"[..], &[b'x'; 3 * KEPT_BYTES], &[b'y'; KEPT_BYTES], b"end"]
            .iter()
            .for_each(|it| tail.push(it));
        let kept = tail.take();
        assert!(kept.starts_with("ERROR: why") && kept.ends_with("yend") && kept.len() == KEPT_BYTES);
    }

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
