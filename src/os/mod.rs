//! The operating system: processes, signals, locks and files. All code that depends on the platform is here.

mod child;
mod descriptors;
mod files;
mod inherited;
mod lines;
pub mod machine;
mod preload;
mod signals;
mod stack;
mod tail;
pub mod user_file;

pub use child::{Child, WorkerError, connect_to_parent, shell};
pub use files::{
    Durability, FileIdentity, NULL_DEVICE, is_among, is_draft, open_folder, replace_file, split_once, write_at,
};
pub use inherited::{InheritedFile, InheritedId};
pub use preload::{has_loaded, preload};
pub use signals::Interruption;
pub use stack::{Code, Frame, MAX_FRAMES, crash_site, top_frame};
