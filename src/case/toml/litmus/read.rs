//! Reads a `[litmus]` table, and refuses a test that a correct device could fail.

use super::syntax::{Statement, Threads};
use super::{Test, interleave, parse};
use crate::case::Problem;
use crate::case::toml::syntax::Node;
use crate::shader::{Order, Reach};

pub(in crate::case) const KEYS: &[&str] = &["memory", "scope", "threads", "forbidden", "because", "twin", "twin_shows"];
const MAX_THREADS: usize = 4;
const MAX_THREAD_STATEMENTS: usize = 8;
/// It bounds the interleavings.
const MAX_ACCESSES: usize = 12;

pub(super) fn test(table: &Node) -> Result<Test, Problem> {
    table.allow_keys(KEYS)?;
    let need = |key| table.get(key).ok_or_else(|| table.error(format!("a litmus test needs `{key}`")));
    // A template can make a key empty for the rows that do not have it.
    let optional =
        |key| table.get(key).filter(|node| !node.as_list().map_or(is_blank(node), |it| it.iter().all(is_blank)));

    let in_workgroup_memory = need("memory")?.choice("memory", &[("storage", false), ("workgroup", true)])?;
    let reach = match (in_workgroup_memory, need("scope")?.choice("scope", &[("within", false), ("across", true)])?) {
        (false, true) => Reach::StorageAcross,
        (false, false) => Reach::StorageWithin,
        (true, false) => Reach::Workgroup,
        (true, true) => return Err(need("scope")?.error("workgroup memory is shared only `within` a workgroup")),
    };
    let threads = read_threads(need("threads")?, reach)?;
    let claim = need("forbidden")?;
    let forbidden = parse::condition(claim, &Vec::from_iter(threads.names()), "the threads")?;
    if let Some(values) = interleave::reaching(&threads, &forbidden) {
        let values: Vec<_> = values.iter().map(|(name, value)| format!("{name}={value}")).collect();
        return Err(claim.error(format!(
            "a correct device may give this outcome: interleaving the threads gives {}",
            values.join(" ")
        )));
    }
    let because = need("because")?;
    if is_blank(because) {
        return Err(because.error("`because` must say why the Vulkan memory model forbids the outcome"));
    }

    let twin_node = optional("twin");
    let twin = twin_node.map_or_else(|| Ok(threads.relaxed()), |node| read_threads(node, reach))?;
    if twin == threads {
        return Err(match twin_node {
            Some(node) => node.error("the twin is the same as the test"),
            None => table.error("the test has no ordering to remove, so it needs a `twin`"),
        });
    }
    if twin.accesses().any(|access| access.order == Some(Order::Plain)) {
        return Err(need("twin")?.error("a twin's accesses race, so they must be atomic, not `plain`"));
    }
    let weak = optional("twin_shows").unwrap_or(claim);
    Ok(Test {
        twin_shows: parse::condition(weak, &Vec::from_iter(twin.names()), "the twin")?,
        reach,
        threads,
        forbidden,
        twin,
        claim: claim.clone(),
        weak: weak.clone(),
        because: because.string()?.trim().into(),
    })
}

fn is_blank(node: &Node) -> bool {
    node.as_str().is_some_and(|text| text.trim().is_empty())
}

fn read_threads(list: &Node, reach: Reach) -> Result<Threads, Problem> {
    let nodes: Vec<_> = list.list()?.iter().filter(|node| !is_blank(node)).collect();
    if !(2..=MAX_THREADS).contains(&nodes.len()) {
        return Err(list.error(format!("expected 2 to {MAX_THREADS} threads, found {}", nodes.len())));
    }
    let barriers = |thread: &[Statement]| thread.iter().filter(|it| **it == Statement::Barrier).count();
    let (mut threads, mut registers) = (Threads(Vec::new()), Vec::new());
    for node in nodes {
        let thread = parse::thread(node)?;
        if thread.len() > MAX_THREAD_STATEMENTS {
            return Err(node.error(format!("this thread is past the limit of {MAX_THREAD_STATEMENTS} statements")));
        }
        if reach == Reach::StorageAcross && barriers(&thread) > 0 {
            return Err(node.error("a barrier works only for threads `within` one workgroup"));
        }
        if threads.0.first().is_some_and(|first| barriers(first) != barriers(&thread)) {
            return Err(node.error("every thread needs the same number of barriers"));
        }
        for register in thread.iter().filter_map(|statement| statement.access()?.register) {
            if registers.contains(&register) {
                return Err(node.error(format!("`{register}` is set twice")));
            }
            registers.push(register);
        }
        threads.0.push(thread);
    }
    if threads.accesses().count() > MAX_ACCESSES {
        return Err(list.error(format!("these threads are past the limit of {MAX_ACCESSES} accesses")));
    }
    Ok(threads)
}
