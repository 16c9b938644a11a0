//! The progress bar of a run.

use std::fmt::Write;
use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use console::{Term, style, truncate_str};
use indicatif::{ProgressBar, ProgressState, ProgressStyle};

use super::inert_line;

/// Most variants take milliseconds.
const SLOW: Duration = Duration::from_secs(3);
const TICK: Duration = Duration::from_millis(250);

#[derive(Default)]
struct Activity {
    /// The oldest first.
    running: Vec<(String, Instant)>,
    unexpected: usize,
}

impl Activity {
    /// A variant that may be hanging, or else the latest.
    fn line(&self, now: Instant) -> String {
        match (self.running.first(), self.running.last()) {
            (Some((id, since)), _) if now - *since >= SLOW => {
                format!(
                    "{} {}",
                    style(format!("no answer for {} s:", (now - *since).as_secs())).yellow(),
                    inert_line(id)
                )
            }
            (_, latest) => latest.map(|(id, _)| inert_line(id)).unwrap_or_default(),
        }
    }
}

pub(super) struct Progress {
    pub bar: ProgressBar,
    activity: Arc<Mutex<Activity>>,
}

fn lock(activity: &Mutex<Activity>) -> MutexGuard<'_, Activity> {
    activity.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Progress {
    pub fn hidden() -> Self {
        Self { bar: ProgressBar::hidden(), activity: Arc::default() }
    }

    /// Hidden unless the output is a terminal.
    pub fn start(variants: usize) -> Self {
        if !io::stdout().is_terminal() {
            return Self::hidden();
        }
        let progress = Self { bar: ProgressBar::new(variants as u64), activity: Arc::default() };
        // They are read at each tick, since nothing else happens while a variant hangs.
        let key = |text: fn(&Activity) -> String| {
            let activity = progress.activity.clone();
            move |_: &ProgressState, out: &mut dyn Write| out.write_str(&text(&lock(&activity))).unwrap_or_default()
        };
        let template = "{elapsed_precise} [{wide_bar}] {pos}/{len}, {unexpected}, about {eta} left\n{activity}";
        let style = ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> ");
        let style = style.with_key("unexpected", key(unexpected)).with_key("activity", key(activity));
        progress.bar.set_style(style);
        progress.bar.enable_steady_tick(TICK);
        progress
    }

    pub fn started(&self, id: &str) {
        lock(&self.activity).running.push((id.into(), Instant::now()));
    }

    pub fn finished(&self, id: &str, is_unexpected: bool) {
        let mut activity = lock(&self.activity);
        activity.running.retain(|(running, _)| running != id);
        activity.unexpected += usize::from(is_unexpected);
        drop(activity);
        self.bar.inc(1);
    }
}

fn unexpected(activity: &Activity) -> String {
    let text = style(format!("{} unexpected", activity.unexpected));
    if activity.unexpected > 0 { text.red() } else { text }.to_string()
}

fn activity(activity: &Activity) -> String {
    let columns = usize::from(Term::stderr().size().1).saturating_sub(1);
    truncate_str(&activity.line(Instant::now()), columns, "…").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variant_that_is_slow_to_answer_takes_the_place_of_the_latest() {
        let (progress, now) = (Progress::hidden(), Instant::now());
        ["hangs", "passes", "latest"].iter().for_each(|id| progress.started(id));
        progress.finished("passes", false);
        let line = |after| console::strip_ansi_codes(&lock(&progress.activity).line(now + after)).into_owned();
        assert_eq!(line(SLOW / 2), "latest");
        assert_eq!(line(Duration::from_millis(12_900)), "no answer for 12 s: hangs");
        progress.finished("hangs", true);
        assert_eq!(line(Duration::from_millis(12_900)), "no answer for 12 s: latest");
    }
}
