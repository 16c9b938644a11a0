//! What supervisor and worker say to each other: one JSON value a line.
//!
//! ```text
//! supervisor: NAME, role      Request               Request
//! worker:               Ready         Event… Reply          Event… Reply
//! ```

use std::io::{self, Write};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Start;

pub trait Data: Serialize + DeserializeOwned {}
impl<T: Serialize + DeserializeOwned> Data for T {}

/// One kind of work for a worker. The value holds what is the same for all requests.
pub trait Role: Data {
    /// Distinct among the roles of a program.
    const NAME: &str;
    /// What the worker does until it is ready.
    const STARTING: &str = "loading the driver";
    type Ready: Data;
    type Request: Data;
    /// Progress, which the supervisor keeps if no reply follows.
    type Event: Data;
    type Reply: Data;

    /// Runs in the worker.
    fn serve(self, start: Start<Self>) -> Result<()>;
}

/// From the worker.
#[derive(Serialize, Deserialize)]
pub(super) enum Message<Event, Reply> {
    Event(Event),
    Reply(Reply),
    /// The worker cannot go on, through no fault of a variant.
    Failed(String),
}

pub(super) fn send(socket: &mut dyn Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    socket.write_all(&line)
}
