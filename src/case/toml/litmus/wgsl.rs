//! Fills the templates in `shaders/` for one test.

use std::collections::BTreeSet;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value, context};

use super::outcomes::Outcomes;
use super::statements::{self, choose};
use super::syntax::{Name, Statement, Threads};
use crate::plan::{Litmus, Shape, Stress};
use crate::shader::Reach;

const RUNNER: &str = concat!(include_str!("shaders/common.wgsl"), "\n", include_str!("shaders/runner.wgsl"));
const TALLY: &str = concat!(include_str!("shaders/common.wgsl"), "\n", include_str!("shaders/tally.wgsl"));

pub(super) struct Writer<'a> {
    pub reach: Reach,
    pub shape: Shape,
    pub outcomes: &'a Outcomes,
}

impl Writer<'_> {
    pub fn runner(&self, threads: &Threads, lockstep: bool) -> Result<String, minijinja::Error> {
        // In lockstep an invocation has one instance; else it has one for each thread, and numbers its names.
        let suffix = |thread: usize| if lockstep { String::new() } else { thread.to_string() };
        let owns = |thread| match lockstep {
            true => format!("is_live & (thread == {thread}u)"),
            false => format!("instance{thread} < p.instances"),
        };
        let entry = |name: Name, thread| {
            let (location, suffix) = (location(name), suffix(thread));
            context! {
                name => if location.is_some() { format!("{name}{suffix}") } else { name.to_string() },
                location,
                instance => format!("instance{suffix}"),
                owns => owns(thread),
                report => self.outcomes.names.binary_search(&name).ok(),
            }
        };
        let (mut addresses, mut registers) = (BTreeSet::new(), Vec::new());
        for (thread, statements) in threads.0.iter().enumerate() {
            for access in statements.iter().filter_map(Statement::access) {
                addresses.insert((if lockstep { 0 } else { thread }, Name::Location(access.location)));
                registers.extend(access.register.map(|register| entry(register, thread)));
            }
        }
        // Thread 0 clears its instance's workgroup memory, and reports what is left there.
        let finals: BTreeSet<_> = addresses.iter().map(|&(_, name)| (0, name)).collect();
        addresses.extend(finals.iter().filter(|_| self.shape.in_workgroup_memory));
        let entries = |names: BTreeSet<_>| Vec::from_iter(names.into_iter().map(|(thread, name)| entry(name, thread)));

        let start = |thread: usize| format!("{}u", threads.0[..thread].iter().map(Vec::len).sum::<usize>());
        let by_thread =
            |past| choose("thread", (0..threads.0.len()).map(|thread| (thread as u32, start(thread + past))));
        let barrier = if self.shape.in_workgroup_memory { "workgroupBarrier" } else { "storageBarrier" };
        let values = context! {
            workgroup_memory => self.shape.in_workgroup_memory,
            across => self.reach == Reach::StorageAcross,
            lockstep,
            threads => threads.0.len(),
            team => self.shape.team,
            marks => threads.statements().filter_map(Statement::mark).collect::<BTreeSet<_>>().into_iter().collect::<Value>(),
            addresses => entries(addresses),
            registers,
            finals => entries(finals),
            owns => owns(0),
            first => by_thread(0),
            end => by_thread(1),
            // Enough for every interleaving, up to the number of random bits that the shader has.
            ticks => threads.statements().count().min(16),
            body => if lockstep { statements::lockstep(threads) } else { statements::straight(threads, barrier) },
        };
        self.render(RUNNER, values)
    }

    pub fn tally(&self) -> Result<String, minijinja::Error> {
        let Outcomes { names, observed, of_test, .. } = self.outcomes;
        let digits = names.iter().zip(observed).enumerate().map(|(report, (&name, observed))| {
            let known = observed.values.iter().zip(0..).map(|(&value, digit)| (value, format!("{digit}u")));
            let other = (0, format!("{}u", observed.values.len()));
            context! {
                name => &observed.name,
                location => location(name).filter(|_| !self.shape.in_workgroup_memory),
                report,
                radix => observed.values.len() + 1,
                digit => choose(&observed.name, [other].into_iter().chain(known)),
            }
        });
        let (digits, bins) = (Vec::from_iter(digits), of_test.len());
        self.render(TALLY, context! { digits, bins, copies => Litmus::histogram_copies(bins) })
    }

    fn render(&self, template: &str, values: Value) -> Result<String, minijinja::Error> {
        let context = context! {
            PARAMETERS => Litmus::PARAMETERS,
            HISTOGRAM => Litmus::HISTOGRAM,
            MEMORY => Litmus::MEMORY,
            REPORTS => Litmus::REPORTS,
            SCRATCH => Litmus::SCRATCH,
            LINE_WORDS => Litmus::LINE_WORDS,
            WORKGROUP_WORDS => Litmus::WORKGROUP_WORDS,
            TALLY_WORKGROUP => Litmus::TALLY_WORKGROUP,
            WORKGROUP_SIZE => Stress::default().workgroup_size,
            reported => self.shape.reported,
            ..values
        };
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).build()?);
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.render_str(template, context)
    }
}

fn location(name: Name) -> Option<usize> {
    match name {
        Name::Location(index) => Some(index),
        Name::Register(_) => None,
    }
}
