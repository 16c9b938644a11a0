//! Gives a test the Vulkan engine itself.

use vkassay::vulkan::{Engine, Instance};

use super::{Finish, drivers, rerun};

/// The loader takes its driver from the environment, so the calling test runs again in a child for each.
pub fn with_engines(validate: bool, test: impl Fn(&mut Engine)) {
    const CHILD: &str = "VKASSAY_TEST_CHILD";
    if std::env::var_os(CHILD).is_some() {
        let instance = Instance::new(validate).unwrap();
        return test(&mut Engine::new(&instance, 0).unwrap());
    }
    let thread = std::thread::current();
    for driver in drivers() {
        let mut child = rerun(&["--exact", thread.name().unwrap(), "--nocapture"]);
        child.env(CHILD, "1").env("VK_DRIVER_FILES", &driver).env("VK_ICD_FILENAMES", &driver);
        println!("{}\n{}", driver.display(), child.finish().exits(0).says("ok. 1 passed").stdout);
    }
}
