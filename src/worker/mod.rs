//! The worker process, which does everything that can crash or hang, and the supervisor's handle on it.
//!
//! A worker has one [`Role`] for life. It may die at any instruction, so it announces each phase first: a crash
//! or a hang then costs one variant its result.

pub mod attempt;
mod blame;
mod client;
mod clock;
mod description;
mod device;
mod inspector;
pub mod litmus;
mod protocol;
mod server;

pub use blame::BlameQuery;
pub use client::{Launcher, Worker};
pub use clock::Clock;
pub use description::DescriptionQuery;
pub use device::{DeviceChoice, DeviceOptions, ListDevices, reference_device};
pub use inspector::{Answer, Inspect, Inspector, Query};
pub use protocol::Role;
pub use server::{Entry, Events, Start, entry, serve};

/// The hidden subcommand that leads to [`serve`]. Its argument is the supervisor's process id.
pub const SUBCOMMAND: &str = "worker";

pub const ROLES: [Entry; 4] = [
    entry::<ListDevices>(),
    entry::<attempt::Attempts>(),
    entry::<Inspect<BlameQuery>>(),
    entry::<Inspect<DescriptionQuery>>(),
];
