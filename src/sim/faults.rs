//! Faults to inject into calls, on a script or at random from a seed.

use fastrand::Rng;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    /// HTTP 500; the call has no effect.
    ServerError,
    /// The call takes effect, and the connection closes without a reply.
    DropReply,
    /// The call takes effect, and the connection closes halfway through the reply.
    CutReply,
    /// The call has no effect and is never answered.
    Hang,
    Throttle,
    /// This call and all later ones fail, until the credentials are renewed.
    ExpireCredentials,
    /// A stack that is being checked, if there is one, is deleted.
    DeleteStack,
    /// A stack that is being checked, if there is one, is deployed for half a minute.
    DeployStack,
    /// A page that was asked for by token names that same token as the next.
    RepeatToken,
    /// One status in the reply is a word that the SDK does not know.
    UnknownStatus,
    /// The call takes effect, and the connection closes after the headers, which name no length.
    EmptyReply,
    /// The call has no effect, and a proxy answers 200 with JSON of its own.
    ForeignReply,
    /// IAM says `NoSuchEntity` for an inline policy that it lists. Other calls are not affected.
    ListedButMissing,
    /// A page of IAM or Route 53 is empty and `IsTruncated`, but does not say where to go on.
    LostMarker,
}

impl Fault {
    /// All but the `MISLEADING` ones.
    pub const ALL: &[Self] = &[
        Self::ServerError,
        Self::DropReply,
        Self::CutReply,
        Self::Hang,
        Self::Throttle,
        Self::ExpireCredentials,
        Self::DeleteStack,
        Self::DeployStack,
        Self::RepeatToken,
        Self::UnknownStatus,
    ];

    /// The faults after which a retry succeeds.
    pub const TRANSIENT: &[Self] =
        &[Self::ServerError, Self::DropReply, Self::CutReply, Self::Hang, Self::Throttle];

    /// The faults whose reply can pass for "there is nothing".
    pub const MISLEADING: &[Self] =
        &[Self::EmptyReply, Self::ForeignReply, Self::ListedButMissing, Self::LostMarker];
}

/// Each call gets one of `kinds` with probability `rate`.
#[derive(Clone, Debug, Default)]
pub struct Faults {
    pub seed: u64,
    pub rate: f64,
    pub kinds: Vec<Fault>,
}

impl Faults {
    pub fn new(seed: u64, rate: f64, kinds: &[Fault]) -> Self {
        Self { seed, rate, kinds: kinds.to_vec() }
    }
}

#[derive(Debug)]
struct ScriptedFault {
    action: String,
    fault: Fault,
    left: usize,
}

/// Decides which call gets which fault.
#[derive(Debug)]
pub(super) struct FaultInjector {
    faults: Faults,
    rng: Rng,
    script: Vec<ScriptedFault>,
}

impl FaultInjector {
    pub fn new(faults: Faults) -> Self {
        Self { rng: Rng::with_seed(faults.seed), faults, script: Vec::new() }
    }

    pub fn script(&mut self, action: &str, fault: Fault, times: usize) {
        self.script.push(ScriptedFault { action: action.into(), fault, left: times });
    }

    pub fn next(&mut self, action: &str) -> Option<Fault> {
        let due = |step: &&mut ScriptedFault| step.left > 0 && step.action == action;
        if let Some(step) = self.script.iter_mut().find(due) {
            step.left -= 1;
            return Some(step.fault);
        }
        let is_hit = self.rng.f64() < self.faults.rate;
        self.rng.choice(&self.faults.kinds).copied().filter(|_| is_hit)
    }

    pub fn choose<T>(&mut self, among: Vec<T>) -> Option<T> {
        self.rng.choice(among)
    }

    pub fn insert_unknown_status(&mut self, reply: &mut Value) {
        let mut statuses = Vec::new();
        collect_statuses(reply, &mut statuses);
        if let Some(status) = self.choose(statuses) {
            *status = "INVENTED_NEXT_YEAR".into();
        }
    }
}

pub(super) fn lose_marker(reply: &mut Value) {
    let Some(fields) = reply.as_object_mut().filter(|fields| fields.contains_key("IsTruncated"))
    else {
        return;
    };
    fields.retain(|name, _| name != "Marker" && !name.starts_with("Next"));
    for rows in fields.values_mut().filter(|field| field.is_array() || field.is_object()) {
        *rows = Value::Array(Vec::new());
    }
    fields.insert("IsTruncated".into(), true.into());
}

fn collect_statuses<'a>(value: &'a mut Value, found: &mut Vec<&'a mut Value>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| collect_statuses(item, found)),
        Value::Object(fields) => {
            for (name, field) in fields {
                if name.ends_with("Status") && field.is_string() {
                    found.push(field);
                } else {
                    collect_statuses(field, found);
                }
            }
        }
        _ => {}
    }
}
