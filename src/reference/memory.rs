//! The bytes of a buffer, an image or a workgroup's variables, with the taint and error of each cell.

use std::ops::Range;

use super::alu::Expression;
use super::history::Histories;
use super::log::{Log, SiteId};
use super::{Taint, Word, texture};
use crate::plan::Format;

#[derive(Clone, Copy, Default, PartialEq)]
struct Mark {
    taint: Taint,
    error: f32,
    /// A compiler may forward a store to a load, and go on rearranging.
    expression: Expression,
}

#[derive(Default)]
pub struct Region {
    pub name: String,
    pub bytes: Vec<u8>,
    /// A cell, the unit of marks and races, has two to this power bytes.
    cell_shift: u32,
    /// Empty while every cell is exact.
    marks: Vec<Mark>,
    /// For each cell, whether its value comes from a shader. Empty while none does.
    written: Vec<bool>,
    /// Whether the current step may write here. If not, there is no race to look for.
    pub watched: bool,
    pub histories: Histories,
}

impl Region {
    /// `cell` is the size of the smallest scalar that it holds.
    pub fn new(name: String, bytes: Vec<u8>, cell: usize) -> Self {
        Self { name, bytes, cell_shift: cell.ilog2(), ..Self::default() }
    }

    pub fn workgroup(words: &[Word], cell: usize) -> Self {
        let mut region = Self::new("workgroup memory".into(), vec![0; words.len() * cell], cell);
        for (index, &word) in words.iter().enumerate() {
            region.write(index * cell, cell, word);
        }
        Self { watched: true, ..region }
    }

    pub fn cells(&self, offset: usize, size: usize) -> Range<usize> {
        offset >> self.cell_shift..((offset + size - 1) >> self.cell_shift) + 1
    }

    fn cell_count(&self) -> usize {
        self.bytes.len().div_ceil(1 << self.cell_shift)
    }

    pub fn read(&self, offset: usize, size: usize) -> Word {
        let bytes = &self.bytes[offset..offset + size];
        let bits = match bytes.try_into() {
            Ok(four) => u32::from_le_bytes(four).into(),
            Err(_) => bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        };
        self.marked(offset, size, Word::exact(bits))
    }

    /// Adds the marks of these bytes to a value that was decoded from them.
    pub fn marked(&self, offset: usize, size: usize, mut word: Word) -> Word {
        for mark in self.marks.get(self.cells(offset, size)).unwrap_or_default() {
            (word.taint, word.error) = (word.taint.or(mark.taint), word.error.max(mark.error));
            if mark.expression != Expression::NONE {
                word.expression = mark.expression;
            }
        }
        word
    }

    pub fn write(&mut self, offset: usize, size: usize, word: Word) {
        self.bytes[offset..offset + size].copy_from_slice(&word.bits.to_le_bytes()[..size]);
        self.mark(offset, size, word);
    }

    /// A scalar's first cell keeps its error, and all of its cells its taint.
    pub fn mark(&mut self, offset: usize, size: usize, Word { taint, mut error, mut expression, .. }: Word) {
        if self.marks.is_empty() {
            if (Mark { taint, error, expression }) == Mark::default() {
                return;
            }
            self.marks = vec![Mark::default(); self.cell_count()];
        }
        for cell in self.cells(offset, size) {
            self.marks[cell] =
                Mark { taint, error: std::mem::take(&mut error), expression: std::mem::take(&mut expression) };
        }
    }

    pub fn note_write(&mut self, bytes: Range<usize>) {
        if !bytes.is_empty() {
            self.written.resize(self.cell_count(), false);
            let cells = self.cells(bytes.start, bytes.len());
            self.written[cells].fill(true);
        }
    }

    pub fn has_taints(&self, bytes: Range<usize>) -> bool {
        !bytes.is_empty() && self.marked(bytes.start, bytes.len(), Word::exact(0)).taint.is_some()
    }

    /// The runs of bytes that come from a shader.
    pub fn written(&self) -> impl Iterator<Item = Range<usize>> {
        let mut at = 0;
        self.written.chunk_by(bool::eq).filter_map(move |run| {
            let start = at;
            at += run.len() << self.cell_shift;
            run[0].then(|| start..at.min(self.bytes.len()))
        })
    }

    /// The runs of bytes before `end` that share a taint or a hint.
    pub fn taints(&self, end: usize) -> impl Iterator<Item = (Range<usize>, Taint)> {
        let mut at = 0;
        self.marks.chunk_by(|one, next| one.taint == next.taint).filter_map(move |run| {
            let start = at;
            at += run.len() << self.cell_shift;
            (run[0].taint != Taint::NONE && start < end).then(|| (start..at.min(end), run[0].taint))
        })
    }

    pub fn errors(&self, end: usize) -> impl Iterator<Item = (usize, f32)> {
        let errors = self.marks.iter().enumerate().map(|(cell, mark)| (cell << self.cell_shift, mark.error));
        errors.filter(move |&(offset, error)| error != 0.0 && offset < end)
    }
}

/// The offset and size of each channel's marks.
fn channels(format: Format, offset: usize) -> impl Iterator<Item = (usize, usize)> {
    format.leaves().iter().map(move |channel| (offset + channel.offset, usize::from(channel.scalar.bits / 8).max(1)))
}

impl Region {
    /// As [`texture::codes`] gives it, with its marks.
    pub fn read_codes(&self, format: Format, offset: usize) -> [Word; 4] {
        let mut texel = texture::codes(format, &self.bytes[offset..offset + format.texel_bytes()]);
        if !self.marks.is_empty() {
            for (word, (offset, size)) in texel.iter_mut().zip(channels(format, offset)) {
                *word = self.marked(offset, size, *word);
            }
        }
        texel
    }

    pub fn read_texel(&self, format: Format, offset: usize) -> [Word; 4] {
        texture::linearised(format, self.read_codes(format, offset))
    }

    pub fn write_texel(&mut self, format: Format, offset: usize, texel: [Word; 4], log: &mut Log, site: SiteId) {
        let stored = texture::encode(format, texel, &mut self.bytes[offset..offset + format.texel_bytes()]);
        self.mark_texel(format, offset, stored, log, site);
    }

    pub fn mark_texel(&mut self, format: Format, offset: usize, stored: [Word; 4], log: &mut Log, site: SiteId) {
        if self.marks.is_empty() && stored.iter().all(|word| word.taint == Taint::NONE && word.error == 0.0) {
            return;
        }
        // The channels of a packed format may share a byte.
        self.mark(offset, format.texel_bytes(), Word::default());
        for (word, (offset, size)) in stored.into_iter().zip(channels(format, offset)) {
            self.mark(offset, size, self.marked(offset, size, Word { taint: log.settle(word.taint, site), ..word }));
        }
    }

    /// A copy of some bytes, with their marks.
    pub fn part(&self, bytes: Range<usize>) -> Self {
        let mut part = Self::new(String::new(), self.bytes[bytes.clone()].to_vec(), 1 << self.cell_shift);
        if !self.marks.is_empty() && !bytes.is_empty() {
            part.marks = self.marks[self.cells(bytes.start, bytes.len())].to_vec();
        }
        if !self.written.is_empty() && !bytes.is_empty() {
            part.written = self.written[self.cells(bytes.start, bytes.len())].to_vec();
        }
        part
    }

    pub fn paste(&mut self, offset: usize, part: &Self) {
        let (len, cell) = (part.bytes.len(), 1 << self.cell_shift);
        self.bytes[offset..offset + len].copy_from_slice(&part.bytes);
        if len > 0 && !self.written.is_empty() {
            let cells = self.cells(offset, len);
            self.written[cells].fill(false);
        }
        part.written().for_each(|bytes| self.note_write(offset + bytes.start..offset + bytes.end));
        if len == 0 || (self.marks.is_empty() && part.marks.is_empty()) {
            return;
        }
        for start in self.cells(offset, len).map(|index| index * cell) {
            let (from, to) = (start.max(offset), (start + cell).min(offset + len));
            let kept = if to - from < cell { self.marked(start, 1, Word::default()) } else { Word::default() };
            self.mark(start, 1, part.marked(from - offset, to - from, kept));
        }
    }
}
