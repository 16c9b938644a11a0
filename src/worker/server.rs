//! The worker's end of the protocol. Its types allow only the order of messages that the supervisor expects.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, Write};
use std::marker::PhantomData;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::protocol::{self, Message, Role};
use crate::os;

pub struct Link {
    from_supervisor: Box<dyn BufRead>,
    replies: RefCell<Box<dyn Write>>,
    events: RefCell<Box<dyn Write>>,
}

impl Link {
    fn receive<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        let mut line = String::new();
        Ok(if self.from_supervisor.read_line(&mut line)? == 0 { None } else { Some(serde_json::from_str(&line)?) })
    }

    fn send<Event: Serialize, Reply: Serialize>(&self, message: Message<Event, Reply>) -> io::Result<()> {
        let channel = if matches!(message, Message::Event(_)) { &self.events } else { &self.replies };
        protocol::send(&mut *channel.borrow_mut(), &message)
    }
}

/// A role's name, and the way into it.
pub type Entry = (&'static str, fn(&mut Link) -> Result<()>);

pub const fn entry<R: Role>() -> Entry {
    (R::NAME, |link| link.receive::<R>()?.map_or(Ok(()), |role| role.serve(Start(link, PhantomData))))
}

/// Takes the role that the supervisor names, and answers until it closes the socket.
pub fn serve(supervisor: u32, roles: &[Entry]) -> Result<()> {
    let (requests, replies, events) = os::connect_to_parent(supervisor)?;
    let link = &mut Link {
        from_supervisor: Box::new(BufReader::new(requests)),
        replies: RefCell::new(Box::new(replies)),
        events: RefCell::new(Box::new(events)),
    };
    let Some(name) = link.receive::<String>()? else { return Ok(()) };
    let role =
        roles.iter().find(|(known, _)| *known == name).with_context(|| format!("no worker has the role `{name}`"));
    role.and_then(|(_, serve)| serve(link))
        .or_else(|error| Ok(link.send::<(), ()>(Message::Failed(format!("{error:#}")))?))
}

/// A worker that has not yet said that it is ready.
pub struct Start<'l, R>(&'l mut Link, PhantomData<R>);

impl<R: Role> Start<'_, R> {
    pub fn answer_each(
        self,
        ready: R::Ready,
        mut answer: impl FnMut(R::Request, &Events<R>) -> R::Reply,
    ) -> Result<()> {
        let link = self.0;
        link.send::<(), _>(Message::Reply(ready))?;
        while let Some(request) = link.receive()? {
            link.send::<(), _>(Message::Reply(answer(request, &Events(link, PhantomData))))?;
        }
        Ok(())
    }
}

pub struct Events<'l, R>(&'l Link, PhantomData<R>);

impl<R: Role> Events<'_, R> {
    /// If the supervisor has gone, sending the reply fails too, and that ends the worker.
    pub fn send(&self, event: R::Event) {
        let _ = self.0.send::<_, ()>(Message::Event(event));
    }
}
