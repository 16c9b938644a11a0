//! Shows a reduction as it goes: a status line on a terminal, and a line for each pass that got somewhere.

use std::cell::{Cell, RefCell};
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::report::inert_line;

pub struct Progress {
    bar: ProgressBar,
    started: Instant,
    pass: RefCell<String>,
    tested: Cell<usize>,
    lines: Cell<usize>,
    has_shrunk: Cell<bool>,
    /// What a larger job is at. Such a job says for itself what came of the reduction.
    heading: Option<String>,
}

impl Progress {
    pub fn start() -> Self {
        Self::new(None)
    }

    /// It has only the status line.
    pub fn under(heading: &str) -> Self {
        Self::new(Some(inert_line(heading)))
    }

    pub fn is_verbose(&self) -> bool {
        self.heading.is_none()
    }

    fn new(heading: Option<String>) -> Self {
        let bar = if io::stdout().is_terminal() { ProgressBar::new_spinner() } else { ProgressBar::hidden() };
        bar.set_style(ProgressStyle::with_template("{elapsed_precise} {wide_msg}").expect("the template is valid"));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(250));
        }
        let (pass, tested, lines, has_shrunk) = Default::default();
        bar.set_message(heading.clone().unwrap_or_default());
        Self { bar, started: Instant::now(), pass, tested, lines, has_shrunk, heading }
    }

    /// A reduction continues if its reader has gone.
    pub fn say(&self, line: &str) {
        if self.is_verbose() {
            self.bar.suspend(|| drop(writeln!(io::stdout(), "{}", inert_line(line))));
        }
    }

    pub fn enter(&self, pass: &str) {
        self.pass.replace(pass.into());
        self.has_shrunk.set(false);
    }

    pub fn leave(&self) {
        if self.has_shrunk.get() {
            self.say(&format!("{:>7.1} s  {}", self.started.elapsed().as_secs_f64(), self.status()));
        }
    }

    pub fn tested(&self) {
        self.tested.update(|count| count + 1);
        self.bar.set_message(self.heading.clone().unwrap_or_default() + &self.status());
    }

    pub fn shrunk(&self, lines: usize) {
        self.lines.set(lines);
        self.has_shrunk.set(true);
    }

    fn status(&self) -> String {
        format!("{:>5} lines  {:>6} candidates  {}", self.lines.get(), self.tested.get(), self.pass.borrow())
    }

    pub fn totals(&self) -> String {
        format!("Tried {} candidates in {:.1} s.", self.tested.get(), self.started.elapsed().as_secs_f64())
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
