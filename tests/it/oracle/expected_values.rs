//! `NAME = "reference"` in `[expect]`.

use std::fs;

use super::{RACE, SINE, TICKETS, is, on_driver};
use crate::common::{answer_case, files, repository};

#[test]
fn reference_values_hold_a_driver_to_each_kind_of_result() {
    let probed = "source = '''
        var<private> mine: vec2u;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
            mine = vec2u(i, select(1u, 42u, i == 3));
        }'''\nexpect.mine = 'reference'";
    let drawn = "source = '''
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) u32 { return u32(at.x) * 42; }'''
        expect.target.color0 = 'reference'";
    let stored = answer_case(0).replace("answer = 0", "answer = 'reference'");
    for (case, path) in [(&*stored, "answer: expected 42"), (probed, "(invocation 3)"), (drawn, "color0[x=1, y=0]")] {
        is(&on_driver(case), "pass", "", "");
        is(&on_driver(&case.replace("main", "fault_corrupt")), "fail", "driver", path);
    }
    is(&on_driver(&format!("{SINE}x = 'reference'")), "pass", "", "");
}

#[test]
fn a_reference_value_that_is_not_one_value_is_an_error_or_is_left_unchecked() {
    is(&on_driver(&format!("{TICKETS}out.tickets = 'reference'")), "error", "case", "differs between legal devices");
    is(&on_driver(&format!("{RACE}'out[0]' = 'reference'")), "error", "case", "case.toml:5:5");
    is(&on_driver(&format!("{RACE}out = 'reference'")), "pass", "", "1 of the 2 values of `out` are not checked");
    let partly = format!("{TICKETS}out = 'reference'");
    is(&on_driver(&partly), "pass", "", "16 of the 17 values");
    is(&on_driver(&partly.replace("main", "fault_corrupt")), "fail", "driver", "out.count: expected 16");
}

#[test]
fn no_built_in_case_takes_its_values_from_the_reference() {
    let asks = regex::Regex::new(r#"["']reference["']"#).unwrap();
    for case in files(&repository("cts-cases"), ".toml") {
        assert!(!asks.is_match(&fs::read_to_string(&case).unwrap()), "{}", case.display());
    }
}
