//! Cases that were written apart from vkassay, on each test driver.

use crate::common::{Scratch, drivers, outside};

#[test]
#[ignore = "needs VKASSAY_TEST_SEEDS and VKASSAY_TEST_EXAMPLES"]
fn every_seed_and_example_passes_under_the_validation_layers() {
    for folder in ["VKASSAY_TEST_SEEDS", "VKASSAY_TEST_EXAMPLES"].map(outside) {
        for driver in drivers() {
            let scratch = Scratch::new();
            scratch.run(&[folder.to_str().unwrap(), "--driver", driver.to_str().unwrap(), "--validate"]).exits(0);
            assert!(scratch.records().iter().all(|record| record["status"] == "pass"), "{:?}", scratch.statuses());
        }
    }
}
