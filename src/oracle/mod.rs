//! What the reference says about a job: expected values, hazards, and whose fault a failure is.

mod blame;
mod expectation;
mod forecast;
mod freedoms;
mod inexact;
mod knowledge;
mod opinion;
mod proof;
mod recheck;
mod screening;
mod survey;
mod translations;
mod variations;
mod worlds;
mod written;

pub use blame::{Symptom, blame, blame_compilation, blame_finding, try_on_reference};
pub use expectation::{NoValue, fill_expectations, fill_from_one_world, miss_in_one_world, unchecked};
pub use forecast::{Forecast, Pairing, Stretch, forecast};
pub use freedoms::DeviceTraits;
pub use opinion::{Blame, JobOrigin, Opinion, Remark, remarks};
pub use proof::{Proof, goes_out_of_bounds, prove};
pub use recheck::{Recheck, recheck};
pub use screening::{Screening, screen};
pub use translations::{Agreement, Difference, compare_translations, screen_translation};
pub use written::covers_a_write;
