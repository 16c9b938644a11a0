//! `vkassay reduce`, on the faulty driver and on lavapipe.

mod faults;
mod forms;
mod haystack;
mod refusals;
mod shader;

use crate::common::{Finish, Finished, Scratch};

impl Scratch {
    /// vkassay on the faulty driver, which has this one fault.
    fn miscompiled(&self, fault: &str, arguments: &[&str]) -> Finished {
        self.faulty_command(arguments).env("FAULTY_DRIVER_MISCOMPILE", fault).finish()
    }

    /// The case in `small` fails with the fault, and passes on lavapipe and on the reference.
    #[track_caller]
    fn proves(&self, fault: &str) {
        let repeat = if fault.starts_with("sometimes") { "20" } else { "1" };
        self.miscompiled(fault, &["run", "small/case.toml", "--repeat", repeat, "--out", "out"]).exits(1);
        assert_eq!(self.records()[0]["blame"], "driver");
        self.vkassay(&["run", "small/case.toml"]).exits(0);
        self.vkassay(&["run", "small/case.toml", "--device", "reference"]).exits(0);
    }
}
