//! Finds the entries that match an id, in time that does not grow with the number of entries.
//!
//! The globs mean what they do in a selection. One `GlobSet` would be one regex, which fails to build
//! for a large file; here they form a tree of segments, and only those that an id reaches are compiled.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use globset::{Glob, GlobBuilder, GlobMatcher};

use super::Entry;
use crate::case::Variant;

/// `compile_matcher` panics on a regex that is too large or too deep.
const MAX_WILD_SEGMENT_BYTES: usize = 2000;
const MAX_BRACES: usize = 32;

pub(super) enum Segment {
    Literal(String),
    Wild(Glob),
    /// `**`
    AnyDepth,
}

pub(super) fn is_glob_character(character: char) -> bool {
    matches!(character, '*' | '?' | '[' | ']' | '{' | '}')
}

pub(super) fn segments(glob: &str) -> Result<Vec<Segment>> {
    let texts: Vec<_> = glob.trim_end_matches('/').split('/').collect();
    let segment = |(&text, nth): (&&str, usize)| {
        Ok(match text {
            "**" if nth < texts.len() => Segment::AnyDepth,
            _ if text.contains(is_glob_character) => {
                let is_small = text.len() <= MAX_WILD_SEGMENT_BYTES && text.matches('{').count() <= MAX_BRACES;
                ensure!(
                    is_small,
                    "a glob's segment has at most {MAX_WILD_SEGMENT_BYTES} bytes and {MAX_BRACES} braces"
                );
                Segment::Wild(GlobBuilder::new(text).backslash_escape(false).build()?)
            }
            _ => Segment::Literal(text.to_owned()),
        })
    };
    texts.iter().zip(1..).map(segment).collect()
}

pub(super) struct Index<'e> {
    /// Any entry matches the id that it spells, whatever characters that has.
    by_text: HashMap<&'e str, Vec<usize>>,
    /// Node 0 is the root.
    nodes: Vec<Node>,
    /// From a node and a segment's text to the next node.
    literal_edges: HashMap<(usize, &'e str), usize>,
    /// From a node and the literal start of a wild segment, to the segment and the next node.
    wild_edges: HashMap<(usize, &'e str), Vec<(&'e Glob, usize)>>,
    matchers: HashMap<&'e str, OnceCell<GlobMatcher>>,
}

#[derive(Default)]
struct Node {
    /// The entries whose last segment leads here.
    entries: Vec<usize>,
    /// Of the literal starts of its wild edges.
    start_lengths: Vec<usize>,
    any_depth: Option<usize>,
    /// It was reached by `**`, and so takes any segment.
    repeats: bool,
}

impl<'e> Index<'e> {
    pub fn new(entries: &'e [Entry], variants: &[Variant]) -> Self {
        let (by_text, literal_edges, wild_edges, matchers) = Default::default();
        let mut index = Self { by_text, nodes: vec![Node::default()], literal_edges, wild_edges, matchers };
        let ids: HashSet<_> = variants.iter().map(|variant| variant.id.as_str()).collect();
        let mut wild_nodes = HashMap::new();
        for (position, entry) in entries.iter().enumerate() {
            index.by_text.entry(&entry.text).or_default().push(position);
            // The failure of `a.toml` must not excuse the cases in a folder `a`.
            if !entry.segments.is_empty() && !ids.contains(entry.text.as_str()) {
                let end = entry.segments.iter().fold(0, |node, segment| index.grow(node, segment, &mut wild_nodes));
                index.nodes[end].entries.push(position);
            }
        }
        index
    }

    fn grow(&mut self, node: usize, segment: &'e Segment, wild_nodes: &mut HashMap<(usize, &'e str), usize>) -> usize {
        let new = self.nodes.len();
        let next = match segment {
            Segment::Literal(text) => *self.literal_edges.entry((node, text)).or_insert(new),
            Segment::AnyDepth if self.nodes[node].repeats => node,
            Segment::AnyDepth => *self.nodes[node].any_depth.get_or_insert(new),
            Segment::Wild(glob) => *wild_nodes.entry((node, glob.glob())).or_insert_with(|| {
                let start = glob.glob().split(is_glob_character).next().unwrap_or_default();
                self.wild_edges.entry((node, start)).or_default().push((glob, new));
                self.matchers.entry(glob.glob()).or_default();
                if !self.nodes[node].start_lengths.contains(&start.len()) {
                    self.nodes[node].start_lengths.push(start.len());
                }
                new
            }),
        };
        if next == new {
            self.nodes.push(Node { repeats: matches!(segment, Segment::AnyDepth), ..Node::default() });
        }
        next
    }

    /// The positions of the entries that match `id` or its leading segments; one may come more than once.
    pub fn matches(&self, id: &str) -> Vec<usize> {
        let mut found = self.by_text.get(id).cloned().unwrap_or_default();
        let mut reached = vec![0];
        for segment in id.split('/') {
            let from = reached.iter().flat_map(|&node| [Some(node), self.nodes[node].any_depth]).flatten();
            reached = from.flat_map(|node| self.step(node, segment)).collect();
            reached.sort_unstable();
            reached.dedup();
            found.extend(reached.iter().flat_map(|&node| &self.nodes[node].entries));
        }
        found
    }

    fn step<'s>(&'s self, node: usize, segment: &'s str) -> impl Iterator<Item = usize> + 's {
        let starts = self.nodes[node].start_lengths.iter().filter_map(|&length| segment.get(..length));
        let wild = starts.filter_map(move |start| self.wild_edges.get(&(node, start))).flatten();
        wild.filter(move |(glob, _)| self.admits(glob, segment))
            .map(|&(_, next)| next)
            .chain(self.literal_edges.get(&(node, segment)).copied())
            .chain(self.nodes[node].repeats.then_some(node))
    }

    fn admits(&self, glob: &Glob, segment: &str) -> bool {
        // The usual `*` and `start*` need no regex.
        match glob.glob().trim_end_matches('*') {
            start if !start.contains(is_glob_character) => segment.starts_with(start),
            _ => self.matchers[glob.glob()].get_or_init(|| glob.compile_matcher()).is_match(segment),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::file::{File, Source};
    use super::*;
    use crate::case::IdGlobs;

    fn entries(globs: &[String]) -> Vec<Entry> {
        let text = globs.iter().map(|glob| format!("{glob},Fail\n")).collect();
        File { source: Source::Disk("test".into()), text, had_byte_order_mark: false }.entries(0).unwrap()
    }

    #[test]
    fn a_glob_matches_what_it_would_select() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut path = |segments: &[&str]| {
            Vec::from_iter((0..random.usize(1..5)).map(|_| segments[random.usize(..segments.len())])).join("/")
        };
        let segments = ["a", "ab", "b", "*", "**", "a*", "*b", "?", "[ab]", "{a,ab}"];
        let globs: Vec<_> = (0..300).map(|_| path(&segments)).collect();
        let (entries, selecting) = (entries(&globs), IdGlobs::new(&globs).unwrap());
        let index = Index::new(&entries, &[]);
        for id in (0..300).map(|_| path(&["a", "ab", "b", "c"])) {
            let found: HashSet<_> = index.matches(&id).into_iter().collect();
            let selected: HashSet<_> = selecting.matches(&id).collect();
            let differing: Vec<_> = selected.symmetric_difference(&found).map(|&glob| &globs[glob]).collect();
            assert!(differing.is_empty(), "{id}: {differing:?}");
        }
    }

    #[test]
    fn each_of_100_000_ids_finds_its_own_among_100_000_lines() {
        let glob = |n: usize| {
            [format!("a/{n}/x=1"), format!("a/{n}/*"), format!("**/{n}"), format!("a/{n}/x*")][n % 4].clone()
        };
        let entries = entries(&Vec::from_iter((0..100_000).map(glob)));
        let index = Index::new(&entries, &[]);
        for n in 0..100_000 {
            assert_eq!(HashSet::from_iter(index.matches(&format!("a/{n}/x=1"))), HashSet::from([n]));
        }
    }
}
