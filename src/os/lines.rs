//! Splits the bytes from a child into lines.

use std::io::{self, Read};

/// A pipe's capacity, so that one read empties it.
pub(super) const READ_BYTES: usize = 64 * 1024;

#[derive(Default)]
pub(super) struct Lines {
    /// What is not yet taken; the first `searched` bytes hold no newline.
    received: Vec<u8>,
    searched: usize,
}

impl Lines {
    /// Returns how many bytes it read.
    pub fn read_from(&mut self, mut source: impl Read, buffer: &mut [u8]) -> io::Result<usize> {
        let count = source.read(buffer)?;
        self.received.extend(&buffer[..count]);
        Ok(count)
    }

    pub fn take(&mut self) -> Option<Vec<u8>> {
        let Some(end) = self.received[self.searched..].iter().position(|&byte| byte == b'\n') else {
            self.searched = self.received.len();
            return None;
        };
        Some(self.received.drain(..=std::mem::take(&mut self.searched) + end).collect())
    }
}
