//! The steps of a story, and how likely each is.
//!
//! A story has a few rounds. In each, some [`Event`]s happen, and then someone makes one [`Use`]
//! of cfndrift, perhaps with [`Trouble`] meanwhile. Each is drawn from the state that the last
//! left.

use std::fmt;

use cfndrift::internal::sim::Fault;
use fastrand::Rng;
use itertools::Itertools;

use super::changes::{HandChange, Release};
use super::estate::{Estate, STACK_SET, one_in, pick};
use super::model::Truth;

const STACK_CALLS: &[&str] = &[
    "DescribeStacks",
    "ListStackResources",
    "DetectStackDrift",
    "DescribeStackDriftDetectionStatus",
    "DescribeStackResourceDrifts",
    "DetectStackResourceDrift",
    "DescribeStackEvents",
    "DescribeStackEvents",
    "GetTemplate",
    "ListExports",
];

const KEYS: &[&str] = &[
    "",
    "enter",
    "R y",
    "R y",
    "R y enter",
    "r",
    "r r",
    "j r",
    "enter r",
    "enter j r",
    "enter R y",
    "enter enter r",
    "enter j enter r",
    "enter enter W",
    "3 r",
    "ctrl-r",
];

/// What a step is drawn from.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub estate: &'a Estate,
    pub truth: &'a Truth,
    pub saved_reports: usize,
    pub has_dashboard: bool,
    /// Larger at each step, and at least 2.
    pub number: u32,
}

pub enum Event {
    HandChange(HandChange),
    /// Of the resource with this logical id.
    Repair(String),
    Release(Release),
    Deny(&'static str),
    AllowEverything,
    /// Our clock is now this many seconds ahead of AWS's. AWS refuses calls beyond five minutes.
    Skew(i64),
    Restart,
}

impl Event {
    pub fn draw(rng: &mut Rng, situation: Situation) -> Option<Self> {
        let Situation { estate, truth, number, .. } = situation;
        Some(match rng.u8(..20) {
            0..9 => Self::HandChange(HandChange::draw(rng, estate, truth)?),
            9..12 => Self::Repair(draw_repair(rng, truth)?),
            12..15 => Self::Release(Release::draw(rng, estate, truth, number)?),
            15 => Self::Deny(draw_call(rng, situation)),
            16 => Self::AllowEverything,
            17 | 18 => Self::Skew(*pick(rng, &[-280, -40, -3, 0, 3, 40, 280])),
            _ => situation.has_dashboard.then_some(Self::Restart)?,
        })
    }
}

fn draw_repair(rng: &mut Rng, truth: &Truth) -> Option<String> {
    let repairable = truth.lasting().filter(|difference| difference.was_made_by_hand());
    Some(rng.choice(repairable.collect_vec())?.resource.clone())
}

/// Most often a call that reads something that differs.
fn draw_call(rng: &mut Rng, Situation { estate, truth, .. }: Situation) -> &'static str {
    if estate.has_undeclared_changes && one_in(rng, 3) {
        let calls = [
            "GetResource",
            "ListResources",
            "GetFunctionConfiguration",
            "LookupEvents",
            "DescribeQueue",
        ];
        return pick::<&str>(rng, &calls);
    }
    if one_in(rng, 3) {
        return pick::<&str>(rng, STACK_CALLS);
    }
    let differing = truth.lasting().map(|difference| estate.resource(&difference.part.holder));
    let holders = differing.chain(rng.choice(estate.holders().collect_vec())).collect_vec();
    let reads = pick(rng, &holders).holder_type().reads;
    pick::<&str>(rng, reads)
}

pub enum Use {
    Command(Command),
    /// Of saved reports, by their position.
    Open(Vec<usize>),
    /// Starts the dashboard if it is not running. Someone in a hurry does not wait between keys.
    Dashboard {
        keys: &'static str,
        is_hurried: bool,
    },
}

pub struct Command {
    pub subject: Subject,
    pub is_deep: bool,
    pub is_cached: bool,
    pub waits: bool,
    /// The position of a saved report.
    pub since: Option<usize>,
}

#[derive(PartialEq)]
pub enum Subject {
    Stacks,
    StackSet,
    Resource { stack: String, id: String },
}

impl Use {
    pub fn draw(rng: &mut Rng, situation: Situation) -> Self {
        let Situation { estate, truth, saved_reports, has_dashboard, .. } = situation;
        let mut command = Command {
            subject: Subject::Stacks,
            is_deep: !one_in(rng, 5),
            is_cached: false,
            waits: false,
            since: None,
        };
        match if has_dashboard && rng.bool() { 0 } else { rng.u8(..16) } {
            0..4 => {
                return Self::Dashboard {
                    keys: pick::<&str>(rng, KEYS),
                    is_hurried: one_in(rng, 3),
                };
            }
            4 if saved_reports > 0 => {
                return Self::Open(rng.choose_multiple(0..saved_reports, 2));
            }
            5..9 => {
                let differing = truth.lasting().map(|difference| &difference.resource);
                let any = rng.choice(estate.present().collect_vec()).map(|resource| &resource.id);
                let id = rng.choice(differing.chain(any).collect_vec()).unwrap();
                let stack = estate.stack_of(id);
                if !stack.is_instance {
                    command.subject =
                        Subject::Resource { stack: stack.name.clone(), id: id.clone() };
                    command.waits = one_in(rng, 3);
                }
            }
            _ => {
                if estate.has_instance() && !one_in(rng, 3) {
                    command.subject = Subject::StackSet;
                }
                command.is_cached = one_in(rng, 5);
                command.since = saved_reports.checked_sub(1).filter(|_| rng.bool());
            }
        }
        Self::Command(command)
    }
}

impl fmt::Display for Command {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.subject {
            Subject::Stacks => write!(formatter, "scan")?,
            Subject::StackSet => {
                write!(formatter, "scan --stack-set {STACK_SET} --member-role DriftReader")?;
            }
            Subject::Resource { stack, id } => write!(formatter, "check {stack} {id}")?,
        }
        let flags = [
            (!self.is_deep, " --no-deep"),
            (self.is_cached, " --cached"),
            (self.waits, " --wait --timeout 20"),
            (self.since.is_some(), " --since earlier.json"),
        ];
        let mut given = flags.iter().filter(|(is_given, _)| *is_given);
        given.try_for_each(|(_, flag)| formatter.write_str(flag))
    }
}

/// What goes wrong, or changes, during one use.
pub enum Trouble {
    /// Each call may get any fault.
    RandomFaults {
        seed: u64,
    },
    Fault {
        action: &'static str,
        fault: Fault,
        times: usize,
    },
    /// It starts on a call of `action`, after `skipped` of them.
    Release {
        release: Box<Release>,
        action: &'static str,
        skipped: usize,
    },
    /// Of the resource with this logical id, a few seconds in.
    Repair(String),
}

impl Trouble {
    pub fn draw(rng: &mut Rng, situation: Situation, usage: &Use) -> Option<Self> {
        let Situation { estate, truth, number, .. } = situation;
        match usage {
            Use::Open(_) => return None,
            Use::Command(command) if command.waits && rng.bool() => {
                return draw_repair(rng, truth).map(Self::Repair);
            }
            _ => {}
        }
        Some(match rng.u8(..12) {
            0 => Self::RandomFaults { seed: rng.u64(..) },
            1..5 => {
                let action = draw_call(rng, situation);
                Self::Fault {
                    action,
                    fault: draw_fault(rng, action),
                    times: *pick(rng, &[1, 1, 99]),
                }
            }
            5 | 6 => {
                let release = Box::new(Release::draw(rng, estate, truth, number)?);
                match rng.bool() {
                    true => Self::Release { release, action: "*", skipped: rng.usize(2..16) },
                    false => {
                        Self::Release { release, action: draw_call(rng, situation), skipped: 0 }
                    }
                }
            }
            _ => return None,
        })
    }
}

/// All but `DeleteStack`, since the model does not know which stack that would be.
pub fn faults() -> Vec<Fault> {
    let all = Fault::ALL.iter().chain(Fault::MISLEADING).copied();
    all.filter(|fault| *fault != Fault::DeleteStack).collect()
}

fn draw_fault(rng: &mut Rng, action: &str) -> Fault {
    match (rng.u8(..6), action) {
        (0 | 1, "GetRolePolicy") => Fault::ListedButMissing,
        (0 | 1, _) if action.starts_with("List") && !STACK_CALLS.contains(&action) => {
            Fault::LostMarker
        }
        (0 | 2, _) => Fault::EmptyReply,
        (3, _) => Fault::ForeignReply,
        (4, _) => Fault::ServerError,
        _ => *pick(rng, &faults()),
    }
}
