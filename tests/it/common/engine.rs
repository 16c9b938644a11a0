//! Gives a test the Vulkan engine itself.

use std::process::Command;

use vkassay::vulkan::{Engine, Instance};

/// The loader takes its driver from the environment, so the calling test runs again in a child for each.
pub fn with_engines(validate: bool, test: impl Fn(&mut Engine)) {
    const CHILD: &str = "VKASSAY_TEST_CHILD";
    if std::env::var_os(CHILD).is_some() {
        let instance = Instance::new(validate).unwrap();
        return test(&mut Engine::new(&instance, 0).unwrap());
    }
    let thread = std::thread::current();
    for driver in super::drivers() {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["--exact", thread.name().unwrap(), "--nocapture"]).env(CHILD, "1");
        child.env("VK_DRIVER_FILES", &driver).env("VK_ICD_FILENAMES", &driver);
        let finished = super::Finished::from(child.output().unwrap());
        println!("{}\n{}", driver.display(), finished.exits(0).says("1 passed").stdout);
    }
}
