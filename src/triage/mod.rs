//! From a failure to its cause and a small bug report.

pub mod bisect;
pub mod bugs;
mod folder;
pub mod fuzz;
mod listing;
pub mod reduce;
pub mod repro;
mod save;
pub mod trace;

use crate::worker::{Entry, Inspect, entry};
pub use folder::Folder;
pub use listing::ListingQuery;
pub use save::Saver;

pub const ROLES: [Entry; 8] = [
    entry::<trace::TraceOptions>(),
    entry::<Inspect<ListingQuery>>(),
    entry::<Inspect<bugs::SitesQuery>>(),
    entry::<Inspect<save::CaseFilesQuery>>(),
    entry::<Inspect<repro::BundleRequest>>(),
    entry::<Inspect<reduce::queries::StandaloneQuery>>(),
    entry::<Inspect<reduce::queries::AssemblyQuery>>(),
    entry::<Inspect<reduce::queries::ProofQuery>>(),
];
