//! What supervisor and worker say to each other: one JSON value a line.
//!
//! The supervisor sends a [`Role`], then variants, one at a time. They talk over a socket that is the
//! worker's stdin, because drivers print to stdout.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::{DeviceChoice, Focus, Outcome, Phase, Spent, Swept};
use crate::case::Standalone;
use crate::judge::{DeviceTraits, Opinion, Proof};
use crate::triage::repro::{Kit, Order};
use crate::vulkan::DeviceInfo;

#[derive(Serialize, Deserialize)]
pub(super) enum Role {
    /// Answered by `Devices` or `Unavailable`.
    ListDevices,
    /// Each pair of a variant and a [`Question`] is answered in kind, or by `Done`. No driver is loaded.
    Show,
    /// Answered by `Opened` or `Unavailable`; then each pair of a variant and `SamplingOptions` by its phases and `Done`.
    Run { device: Option<DeviceChoice>, validate: bool, probe: bool },
    /// Answered by `Opened` or `Unavailable`; then each variant by its phases, `Reaching`, `Listing` and `Done`.
    Look(Focus),
    /// As `Run`, with the reference for a device.
    Interpret { seed: u64 },
    /// Each pair of a variant and its symptom is answered by `Opinion`. No driver is loaded.
    Blame { seed: u64, device: DeviceTraits },
}

#[derive(Serialize, Deserialize)]
pub(super) enum Question {
    Listing,
    CaseFiles,
    Standalone,
    Kit(Box<Order>),
    Proof {
        max_work: u64,
        device: DeviceTraits,
    },
    /// Answered by `Listing`.
    Assembly {
        file: String,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    Devices(Vec<DeviceInfo>),
    Opened(Box<DeviceInfo>),
    Unavailable(String),
    Entering(Phase),
    /// Where any trouble from now on is to be placed.
    Reaching(Option<String>),
    Listing(String),
    CaseFiles(Vec<(String, Vec<u8>)>),
    Standalone(Standalone),
    Kit(Box<Kit>),
    /// Before a variant reaches the device, so that a crash has it too.
    SpirvDigest(String),
    /// Likewise.
    Swept(Swept),
    /// Since the last one. It comes before the `Done` of an attempt.
    Spent(Spent),
    Done(Box<Outcome>),
    Opinion(Opinion),
    Proof(Proof),
}

pub(super) fn send(mut socket: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    socket.write_all(&line)
}
