//! The worker process: it does everything that can crash or hang.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;

use super::consult::{Consultation, Foresight};
use super::protocol::{self, Question, Reply, Role};
use super::record::milliseconds;
use super::spent::{Meter, Moment};
use super::{Blame, DeviceChoice, Outcome, Phase, Status, Trouble, device, listing, look, sampler};
use crate::case::{Prepared, Preparer, Variant};
use crate::judge::{DeviceTraits, Symptom, Verdict, judge, prove};
use crate::plan::{Job, Plan, SamplingOptions};
use crate::triage::repro::Kit;
use crate::vulkan::{self, Engine, Instance};

/// The hidden subcommand that leads to [`serve`]. Its argument is the supervisor's process id.
pub const SUBCOMMAND: &str = "worker";

/// Of shader text in one record.
const SOURCE_BYTES: usize = 16 * 1024;

/// Answers the supervisor until it closes the socket.
pub fn serve(supervisor: u32) -> Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    // The signal never comes if the supervisor died before it was asked for.
    ensure!(std::os::unix::process::parent_id() == supervisor, "a worker is started by vkassay itself");

    let mut link =
        Link { socket: BufReader::new(io::stdin().as_fd().try_clone_to_owned()?.into()), meter: RefCell::default() };
    let served = match link.receive()? {
        Some(Role::ListDevices) => list_devices(&link),
        Some(Role::Show) => show(&mut link),
        Some(Role::Run { device, validate, probe }) => run(&mut link, device.as_ref(), validate, probe),
        Some(Role::Look(focus)) => look::visit::serve(&mut link, &focus),
        Some(Role::Interpret { seed }) => interpret(&mut link, seed),
        Some(Role::Blame { seed, device }) => blame(&mut link, seed, device),
        None => Ok(()),
    };
    served.or_else(|error| Ok(link.send(&Reply::Unavailable(format!("{error:#}")))?))
}

pub(super) struct Link {
    socket: BufReader<UnixStream>,
    meter: RefCell<Meter>,
}

impl Link {
    pub fn receive<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        let mut line = String::new();
        Ok(if self.socket.read_line(&mut line)? == 0 { None } else { Some(serde_json::from_str(&line)?) })
    }

    pub fn send(&self, reply: &Reply) -> io::Result<()> {
        protocol::send(self.socket.get_ref(), reply)
    }

    pub fn announce(&self, phase: Phase) {
        self.meter.borrow_mut().enter(phase);
        // If the supervisor has gone, sending the outcome fails too, and that ends the worker.
        let _ = self.send(&Reply::Entering(phase));
    }
}

fn list_devices(link: &Link) -> Result<()> {
    Ok(link.send(&Reply::Devices(Instance::new(false)?.devices()?))?)
}

fn show(link: &mut Link) -> Result<()> {
    let mut preparer = Preparer::default();
    while let Some((variant, question)) = link.receive::<(Variant, Question)>()? {
        let answer = match question {
            Question::Listing => {
                preparer.prepare(&variant).map(|prepared| Reply::Listing(listing::describe(&prepared)))
            }
            Question::Standalone => {
                if variant.case.sweep.is_some() {
                    // This picks the inputs.
                    let _ = Consultation::new(&mut preparer, &variant).prepare();
                }
                preparer.standalone(&variant).map(Reply::Standalone)
            }
            Question::Kit(order) => Ok(match Consultation::new(&mut preparer, &variant).prepare() {
                Ok((prepared, _)) => Reply::Kit(Box::new(Kit::new(&mut preparer, &variant, prepared, &order))),
                Err(outcome) => Reply::Done(outcome),
            }),
            Question::Proof { max_work, device } => preparer.prepare(&variant).map(|prepared| {
                let refusal = |why| Reply::Done(Outcome::new(Status::Skip, None, why).into());
                prove(prepared.job, max_work, device).map_or_else(refusal, Reply::Proof)
            }),
            Question::Assembly { file } => Preparer::assembly(&variant, &file).map(Reply::Listing),
            Question::CaseFiles => {
                // This picks the inputs. A variant that cannot run is saved too, and then says the same.
                let _ = Consultation::new(&mut preparer, &variant).prepare();
                preparer.case_files(&variant).map(Reply::CaseFiles)
            }
        };
        link.send(&answer.unwrap_or_else(|problem| Reply::Done(Box::new(problem.into()))))?;
    }
    Ok(())
}

fn run(link: &mut Link, choice: Option<&DeviceChoice>, validate: bool, probe: bool) -> Result<()> {
    let opening = Moment::now();
    let instance = Instance::new(validate)?;
    let index = device::choose(choice, &instance.devices()?).map_err(anyhow::Error::msg)?;
    let mut engine = Engine::new(&instance, index)?;
    if probe {
        engine.execute(&Plan::default(), &mut drop)?;
    }
    link.meter.borrow_mut().spent.opening = Moment::now().since(opening);
    link.send(&Reply::Opened(Box::new(engine.info().clone())))?;
    attempt_each(link, |link, consultation, job, sampling| execute(link, &mut engine, consultation, job, &sampling))
}

fn interpret(link: &mut Link, seed: u64) -> Result<()> {
    link.send(&Reply::Opened(Box::new(device::reference_device())))?;
    attempt_each(link, |link, consultation, job, _sampling| {
        link.announce(Phase::Reference);
        consultation.verdict(job, seed)
    })
}

fn blame(link: &mut Link, seed: u64, device: DeviceTraits) -> Result<()> {
    let preparer = &mut Preparer::default();
    while let Some((variant, symptom)) = link.receive::<(Variant, Symptom)>()? {
        link.send(&Reply::Opinion(Consultation::new(preparer, &variant).opinion(&symptom, seed, device)))?;
    }
    Ok(())
}

fn attempt_each(
    link: &mut Link,
    mut device: impl FnMut(&Link, &mut Consultation, &Job, SamplingOptions) -> Outcome,
) -> Result<()> {
    let preparer = &mut Preparer::default();
    while let Some((variant, sampling)) = link.receive::<(Variant, SamplingOptions)>()? {
        link.announce(Phase::Prepare);
        let mut consultation = Consultation::new(preparer, &variant);
        let outcome = match consultation.prepare() {
            Ok((prepared, foresight)) => {
                link.send(&Reply::SpirvDigest(prepared.job.plan.spirv_digest()))?;
                if let Foresight::Sweep(preview) = &foresight {
                    link.send(&Reply::Swept(preview.if_broken()))?;
                }
                let mut outcome = foresight.outcome(|| device(link, &mut consultation, &prepared.job, sampling));
                if let Some((job, note)) = prepared.fallback.as_ref().filter(|_| outcome.status == Status::Skip) {
                    link.send(&Reply::SpirvDigest(job.plan.spirv_digest()))?;
                    let mut second = device(link, &mut consultation, job, sampling);
                    if second.status != Status::Skip {
                        second.notes.push(note.clone());
                        outcome = second;
                    }
                }
                Box::new(described(outcome, prepared))
            }
            Err(outcome) => outcome,
        };
        link.send(&Reply::Spent(link.meter.borrow_mut().take()))?;
        link.send(&Reply::Done(outcome))?;
    }
    Ok(())
}

fn described(mut outcome: Outcome, prepared: Prepared) -> Outcome {
    outcome.notes.extend(prepared.notes.iter().cloned());
    if outcome.status.is_expected() {
        return outcome;
    }
    let Prepared { about, spec, bug, sources, .. } = prepared;
    Outcome { about, spec, bug, source: shortened(sources), ..outcome }
}

pub(super) fn execute(
    link: &Link,
    engine: &mut Engine,
    consultation: &mut Consultation,
    job: &Job,
    sampling: &SamplingOptions,
) -> Outcome {
    // The engine queries the driver's formats before it announces anything.
    let mut phase = Phase::Resources;
    link.announce(phase);
    let mut announce = |next| {
        phase = next;
        link.announce(phase);
    };
    let started = Instant::now();
    let mut wrong = None;
    let (judged, time) = match &job.litmus {
        Some(litmus) => (sampler::sample(engine, litmus, sampling, &mut announce), started.elapsed()),
        None => {
            let readback = engine.execute(&job.plan, &mut |next| announce(next.into()));
            let time = started.elapsed();
            let judged = readback.map(|readback| {
                link.announce(Phase::Judge);
                match judge(job, &readback) {
                    Verdict::Pass => consultation.passed(job, &readback),
                    Verdict::Fail(mismatches) => {
                        wrong = Some(readback);
                        Outcome::mismatched(mismatches)
                    }
                }
            });
            (judged, time)
        }
    };
    let outcome = match judged {
        Ok(outcome) if outcome.status == Status::Fail => match (loss_since(link, engine, &job.plan), wrong) {
            (Some(loss), _) => refused(&loss, Phase::Execution),
            (None, None) => outcome,
            (None, Some(readback)) => {
                link.announce(Phase::Judge);
                consultation.differed(job, &readback, outcome.mismatches, (&engine.info().support).into())
            }
        },
        Ok(outcome) => outcome,
        Err(error) => stopped_by(error, phase),
    };
    Outcome { driver_ms: milliseconds(time), ..outcome }
}

pub(super) fn stopped_by(error: vulkan::Error, phase: Phase) -> Outcome {
    match error {
        vulkan::Error::Lacks(_) | vulkan::Error::OldLayers(_) => Outcome::new(Status::Skip, None, error.to_string()),
        vulkan::Error::Invalid(flaw) => Outcome::new(Status::Error, None, flaw.to_string()),
        _ => refused(&error, phase),
    }
}

/// A wait may succeed on a lost device, whose memory is then undefined. Such a readback is no wrong answer.
fn loss_since(link: &Link, engine: &mut Engine, plan: &Plan) -> Option<vulkan::Error> {
    link.announce(Phase::Cleanup);
    let empty = Plan { needs: plan.needs.clone(), robust_buffer_access: plan.robust_buffer_access, ..Plan::default() };
    engine.execute(&empty, &mut drop).err().filter(vulkan::Error::is_lost_device)
}

fn refused(error: &vulkan::Error, phase: Phase) -> Outcome {
    let trouble = error.is_fatal().then(|| if error.is_lost_device() { Trouble::LostDevice } else { Trouble::Memory });
    let status = if trouble.is_some() { Status::Crash } else { Status::Fail };
    Outcome { phase: Some(phase), trouble, ..Outcome::new(status, Some(Blame::Unknown), error.to_string()) }
}

fn shortened(mut sources: Vec<(String, String)>) -> Vec<(String, String)> {
    let share = SOURCE_BYTES / sources.len().max(1);
    for (_, text) in sources.iter_mut().filter(|(_, text)| text.len() > share) {
        text.truncate(text.floor_char_boundary(share));
        text.push_str("\n…");
    }
    sources
}
