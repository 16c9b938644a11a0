//! Finds and opens the device that `--device` names.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Role, Start};
use crate::os;
use crate::vulkan::{DeviceInfo, DeviceKind, Engine, Instance};

/// The role of a worker that only lists the loader's devices.
#[derive(Serialize, Deserialize)]
pub struct ListDevices(pub DeviceOptions);

impl Role for ListDevices {
    const NAME: &str = "devices";
    type Ready = Vec<DeviceInfo>;
    type Request = ();
    type Event = ();
    type Reply = ();

    fn serve(self, start: Start<Self>) -> Result<()> {
        start.answer_each(self.0.instance()?.devices()?, |(), _| ())
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct DeviceOptions {
    /// `None` is the best present.
    pub choice: Option<DeviceChoice>,
    pub validate: bool,
    /// Only pipelines are created, and nothing is submitted.
    pub compile_only: bool,
    /// The no-op kernel shim that the worker was started with.
    pub shim: Option<PathBuf>,
    /// What the driver prints when its own checks fail.
    pub fail_on_output: Vec<String>,
}

impl DeviceOptions {
    /// Runs in a worker. `body` gets no engine if the device is the reference.
    pub fn open(&self, body: impl FnOnce(Option<Engine>, DeviceInfo) -> Result<()>) -> Result<()> {
        if self.choice.as_ref().is_some_and(DeviceChoice::is_reference) {
            ensure!(!self.compile_only, "--compile-only tests a driver's compiler, and the reference has none");
            return body(None, reference_device());
        }
        let instance = self.instance()?;
        let index = choose(self.choice.as_ref(), &instance.devices()?).map_err(anyhow::Error::msg)?;
        let engine = Engine::new(&instance, index)?;
        let device = engine.info().clone();
        body(Some(engine), device)
    }

    fn instance(&self) -> Result<Instance> {
        // Without it, a real GPU of another generation could take the place of the one that was asked for.
        if let Some(shim) = &self.shim {
            ensure!(
                os::has_loaded(shim),
                "cannot load the shim {}: install it (Debian: mesa-drm-shim), give its path with --shim, or use \
                 scripts/gpu-compilers",
                shim.display()
            );
        }
        Ok(Instance::new(self.validate)?)
    }
}

/// An index, `hardware`, `software`, `reference`, or part of a device's or driver's name.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct DeviceChoice(String);

impl DeviceChoice {
    pub fn reference() -> Self {
        Self("reference".into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn is_reference(&self) -> bool {
        self.0.eq_ignore_ascii_case("reference")
    }

    fn admits(&self, device: &DeviceInfo) -> bool {
        match self.0.to_lowercase().as_str() {
            "hardware" => device.kind.is_hardware(),
            "software" => device.kind == DeviceKind::Software,
            // Never part of a name: a missing device 2 must not become "llvmpipe (256 bits)".
            index if index.bytes().all(|byte| byte.is_ascii_digit()) => index.parse() == Ok(device.index),
            part => [&device.name, &device.driver_name].iter().any(|name| name.to_lowercase().contains(part)),
        }
    }
}

impl TryFrom<String> for DeviceChoice {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.trim().is_empty() {
            return Err("expected an index, `hardware`, `software`, `reference` or part of a name");
        }
        Ok(Self(text))
    }
}

/// It has no index, and no list of features: it skips what it does not model when it meets it.
pub fn reference_device() -> DeviceInfo {
    DeviceInfo {
        index: 0,
        name: "reference".into(),
        kind: DeviceKind::Reference,
        vulkan: "none".into(),
        driver_name: env!("CARGO_PKG_NAME").into(),
        driver_version: env!("CARGO_PKG_VERSION").into(),
        deferral: None,
        support: Default::default(),
    }
}

/// The index of the most preferred device that the choice admits.
fn choose(choice: Option<&DeviceChoice>, devices: &[DeviceInfo]) -> Result<usize, String> {
    let admitted = devices.iter().filter(|device| choice.is_none_or(|choice| choice.admits(device)));
    admitted.min_by_key(|device| device.kind).map(|device| device.index).ok_or_else(|| {
        let present: String = devices.iter().map(|device| format!("\n  {device}")).collect();
        format!("no device matches `{}`; these are available:{present}", choice.map_or("", DeviceChoice::as_str))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pick(choice: Option<&str>, present: usize) -> Result<usize, String> {
        let all = [
            ("llvmpipe (256 bits)", DeviceKind::Software),
            ("Intel Graphics", DeviceKind::Integrated),
            ("Radeon Graphics", DeviceKind::Discrete),
        ];
        let devices = all[..present].iter().enumerate().map(|(index, &(name, kind))| DeviceInfo {
            index,
            name: name.into(),
            kind,
            vulkan: "1.3.0".into(),
            driver_name: "driver".into(),
            driver_version: "1".into(),
            deferral: None,
            support: Default::default(),
        });
        choose(choice.map(|text| text.to_owned().try_into().unwrap()).as_ref(), &devices.collect::<Vec<_>>())
    }

    #[test]
    fn the_best_device_that_matches_is_chosen() {
        assert_eq!(pick(None, 3), Ok(2));
        assert_eq!(pick(Some("graphics"), 3), Ok(2));
        assert_eq!(pick(Some("INTEL"), 3), Ok(1));
        assert_eq!(pick(Some("software"), 3), Ok(0));
        assert_eq!(pick(Some("1"), 3), Ok(1));
    }

    #[test]
    fn a_missing_device_never_falls_back_to_another() {
        assert!(pick(Some("hardware"), 1).unwrap_err().contains("0: llvmpipe"));
        assert!(pick(Some("2"), 1).is_err());
    }
}
