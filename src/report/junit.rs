//! `junit.xml`: a suite for each top folder, and a test case for each variant.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::diagnostic::{caveats, evidence, gist};
use super::overview::{Overview, WHOLE_RUN};
use super::{inert_line, inert_lines};
use crate::results::{Record, Status, case_of};

/// CI systems refuse large files. Failures past this much evidence give their first line and command.
const EVIDENCE_BYTES: usize = 4 << 20;

pub(super) fn write(overview: &Overview, out: &mut dyn Write) -> Result<()> {
    let mut suites = BTreeMap::<&str, TestSuite>::new();
    let mut add = |name, case| {
        suites.entry(name).or_insert_with(|| TestSuite::new(inert_line(name))).add_test_case(case);
    };
    if !overview.problems.is_empty() {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_message(inert_line(&overview.problems[0]));
        status.set_description(inert_lines(&overview.problems.join("\n")));
        let mut case = TestCase::new(WHOLE_RUN, status);
        case.set_classname(WHOLE_RUN);
        add(WHOLE_RUN, case);
    }
    let mut room = EVIDENCE_BYTES;
    for record in &overview.records {
        let mut case = TestCase::new(inert_line(&record.id), status(record, &mut room));
        case.set_classname(inert_line(case_of(&record.id)));
        let caveats = caveats(record);
        if !caveats.is_empty() {
            case.set_system_out(inert_lines(&caveats.join("\n")));
        }
        case.set_time(Duration::try_from_secs_f64(record.outcome.ms / 1000.0).unwrap_or_default());
        add(record.id.split('/').next().unwrap_or_default(), case);
    }

    let mut report = Report::new(env!("CARGO_PKG_NAME"));
    let facts = overview.facts();
    for mut suite in suites.into_values() {
        suite.add_properties(facts.iter().map(|(name, value)| (name.to_string(), inert_line(value))));
        let times = suite.test_cases.iter().filter_map(|case| case.time);
        suite.set_time(times.fold(Duration::ZERO, Duration::saturating_add));
        report.add_test_suite(suite);
    }
    Ok(report.serialize(out)?)
}

/// What the baseline allows, or what was only compiled, did not pass. So it is shown as skipped.
fn status(record: &Record, room: &mut usize) -> TestCaseStatus {
    let mut status = match (record.unexpected, record.status) {
        (false, Status::Pass) => return TestCaseStatus::success(),
        (false, _) => TestCaseStatus::skipped(),
        (true, Status::Crash | Status::Timeout | Status::Error) => TestCaseStatus::non_success(NonSuccessKind::Error),
        (true, _) => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    let known = record
        .known
        .as_ref()
        .filter(|_| !record.unexpected && !matches!(record.status, Status::Skip | Status::Compiled));
    let message =
        known.map_or_else(|| gist(record), |reason| format!("known {}: {}", record.outcome.status, inert_line(reason)));
    status.set_type(record.status.to_string()).set_message(message);
    if record.unexpected {
        let text = inert_lines(&if *room > 0 { evidence(record) } else { format!("rerun: {}", record.rerun) });
        *room = room.saturating_sub(text.len());
        status.set_description(text);
    }
    status
}
