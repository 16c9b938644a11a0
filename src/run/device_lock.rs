//! The lock by which worker slots share the device. It also records which variants overlapped an incident.
//!
//! An incident is an attempt that lost the device, exhausted memory or hung. Any of these can take
//! other processes' work with it, so its variant is not known to be the cause until it does so alone.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Instant;

use crate::case::Variant;

/// A slot looks back no further than its worker's last good variant.
const KEPT_INCIDENTS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Access {
    Shared,
    /// Every other slot is paused.
    Alone,
}

#[derive(Clone, Copy)]
pub(super) struct Span {
    pub from: Instant,
    pub to: Instant,
}

pub(super) struct Entry {
    pub id: String,
    pub span: Span,
    /// Whether the variant was the cause; empty until that is known.
    pub is_cause: OnceLock<bool>,
}

/// Its owner decides it. One that is dropped undecided excuses nobody.
pub(super) struct Incident(Arc<Entry>);

impl Incident {
    pub fn decide(self, is_cause: bool) {
        let _ = self.0.is_cause.set(is_cause);
    }
}

impl Drop for Incident {
    fn drop(&mut self) {
        let _ = self.0.is_cause.set(false);
    }
}

pub(super) struct DeviceLock {
    pub began: Instant,
    /// Why no worker can be had any more.
    pub device_failure: OnceLock<String>,
    gate: RwLock<()>,
    guards_begun: AtomicUsize,
    guards_ended: AtomicUsize,
    incidents: Mutex<VecDeque<Arc<Entry>>>,
}

/// A slot's permission to use the device.
pub(super) struct DeviceGuard<'s> {
    device_lock: &'s DeviceLock,
    ended_before: usize,
    _shared: Option<RwLockReadGuard<'s, ()>>,
    alone: Option<RwLockWriteGuard<'s, ()>>,
}

impl DeviceLock {
    pub fn new() -> Self {
        let (device_failure, gate, guards_begun, guards_ended, incidents) = Default::default();
        Self { began: Instant::now(), device_failure, gate, guards_begun, guards_ended, incidents }
    }

    pub fn enter(&self, access: Access) -> DeviceGuard<'_> {
        let (shared, alone) = match access {
            Access::Shared => (Some(self.gate.read().unwrap_or_else(PoisonError::into_inner)), None),
            Access::Alone => (None, Some(self.gate.write().unwrap_or_else(PoisonError::into_inner))),
        };
        let ended_before = self.guards_ended.load(SeqCst);
        self.guards_begun.fetch_add(1, SeqCst);
        DeviceGuard { device_lock: self, ended_before, _shared: shared, alone }
    }

    pub fn has_had_incident(&self) -> bool {
        !self.incidents.lock().unwrap_or_else(PoisonError::into_inner).is_empty()
    }

    /// The incidents of other variants that overlap `span`, of those reported so far.
    pub fn incidents_during(&self, span: Span, variant: &Variant) -> Vec<Arc<Entry>> {
        let incidents = self.incidents.lock().unwrap_or_else(PoisonError::into_inner);
        let overlaps = |entry: &&Arc<Entry>| entry.span.from <= span.to && span.from <= entry.span.to;
        incidents.iter().filter(overlaps).filter(|entry| entry.id != variant.id).cloned().collect()
    }
}

impl DeviceGuard<'_> {
    pub fn had_company(&self) -> bool {
        self.device_lock.guards_begun.load(SeqCst) > self.ended_before + 1
    }

    /// Needs the guard, so that whoever gets the device alone afterwards finds the incident.
    pub fn report(&self, variant: &Variant, span: Span) -> Incident {
        let is_cause = if self.alone.is_some() { true.into() } else { OnceLock::new() };
        let entry = Arc::new(Entry { id: variant.id.clone(), span, is_cause });
        let mut incidents = self.device_lock.incidents.lock().unwrap_or_else(PoisonError::into_inner);
        if incidents.len() == KEPT_INCIDENTS {
            incidents.pop_front();
        }
        incidents.push_back(entry.clone());
        Incident(entry)
    }
}

impl Drop for DeviceGuard<'_> {
    fn drop(&mut self) {
        self.device_lock.guards_ended.fetch_add(1, SeqCst);
    }
}
