//! The built-in suite, on each test driver.

mod common;

use common::{Scratch, drivers};

#[test]
fn the_suite_passes_from_an_empty_folder_under_the_validation_layers() {
    for driver in drivers() {
        let scratch = Scratch::new();
        scratch.run(&["--driver", driver.to_str().unwrap(), "--validate"]).exits(0);
        assert_eq!(scratch.records().len(), scratch.vkassay(&["list"]).exits(0).stdout.lines().count());
    }
}
