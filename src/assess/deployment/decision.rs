//! Chooses the effect on one finding, and says why.

use itertools::Itertools;

use super::value::{Declared, Place};
use crate::catalog::models::CODE_HASH;
use crate::catalog::updates::{self, Sends};
use crate::model::DeploymentEffect::{self, Adopted, Fails, Kept, MayBeOverwritten, Overwritten};
use crate::model::Likelihood::{Maybe, No, Yes};
use crate::model::{Difference, ResourceUpdate};
use crate::text;

/// The most properties or resources that a sentence names.
const NAMED: usize = 5;

pub type Decision = (DeploymentEffect, String);

/// `created` is a resource of the same type that the deployment adds.
pub fn of_deleted(update: &ResourceUpdate, created: Option<&str>) -> Decision {
    const NEXT_STEP: &str = "Create it again, or first deploy without it.";
    match (update.removed, update.updated()) {
        (Yes, _) => match created {
            Some(other) => (
                MayBeOverwritten,
                format!(
                    "The new template no longer has the resource, but adds {other}, which may bring it back."
                ),
            ),
            None => (Adopted, "The new template no longer has the resource.".to_owned()),
        },
        (No, Yes) => (
            Fails,
            format!(
                "The deployment updates the resource{}, and it no longer exists. {NEXT_STEP}",
                for_properties(update)
            ),
        ),
        (_, No) => {
            (Kept, "The deployment does not touch the resource, so it stays deleted.".to_owned())
        }
        _ => (
            MayBeOverwritten,
            format!("{} An update would fail, since it no longer exists.", doubt(update)),
        ),
    }
}

/// What holds for every property. `None` if the resource is or may be updated in place.
fn of_whole_resource(update: &ResourceUpdate) -> Option<Decision> {
    Some(match (update.removed, update.replaced) {
        (Yes, _) => (Overwritten, "The deployment removes the resource from the stack.".to_owned()),
        (_, Yes) => (
            Overwritten,
            format!("The deployment replaces the resource{}.", for_properties(update)),
        ),
        (Maybe, _) => (
            MayBeOverwritten,
            "The resource's condition cannot be resolved, so it may be removed.".to_owned(),
        ),
        _ if !update.is_touched() => {
            (Kept, "The deployment does not touch the resource.".to_owned())
        }
        _ => return None,
    })
}

/// For a resource that differs, and it is not known where.
pub fn of_unexplained(update: &ResourceUpdate) -> Decision {
    of_whole_resource(update).unwrap_or_else(|| (MayBeOverwritten, doubt(update)))
}

/// Why nothing certain can be said of a resource that is or may be updated.
fn doubt(update: &ResourceUpdate) -> String {
    match (&update.unknown, update.updated()) {
        (Some(why), _) => why.to_string(),
        (None, Yes) if update.replaced == Maybe => format!(
            "The deployment updates the resource{}, and may replace it.",
            for_properties(update)
        ),
        (None, Yes) => format!(
            "The deployment updates the resource{}, and it is not known whether its type then sends this property again.",
            for_properties(update)
        ),
        (None, _) => format!(
            "The deployment may update the resource: the new value of {} cannot be resolved.",
            some_of(update.changed.keys())
        ),
    }
}

/// Such as " for MemorySize, Timeout".
fn for_properties(update: &ResourceUpdate) -> String {
    let changed = update.changed.iter().filter(|(_, change)| **change == Yes).map(|(name, _)| name);
    Some(some_of(changed))
        .filter(|names| !names.is_empty())
        .map(|names| format!(" for {names}"))
        .unwrap_or_default()
}

pub fn some_of(names: impl Iterator<Item = impl AsRef<str>>) -> String {
    let names = names.collect_vec();
    let named = names.iter().take(NAMED).map(AsRef::as_ref).join(", ");
    match names.len().saturating_sub(NAMED) {
        0 => named,
        more => format!("{named} and {} more", text::number(more)),
    }
}

/// One difference, beside what the two templates have there.
pub struct DriftedProperty<'a> {
    resource_type: &'a str,
    /// The top-level property that holds it.
    name: &'a str,
    place: Place<'a>,
    update: &'a ResourceUpdate,
    before: Declared,
    after: Declared,
}

impl<'a> DriftedProperty<'a> {
    pub fn new(
        resource_type: &'a str,
        difference: &'a Difference,
        place: Place<'a>,
        update: &'a ResourceUpdate,
        is_declared: bool,
    ) -> Self {
        let name = difference.path.steps().next().unwrap_or_default();
        let recorded = place
            .expected
            .clone()
            .filter(|_| is_declared)
            .map_or(Declared::Absent, Declared::Value);
        let (name, before, after) = match update.change_of(name) {
            _ if name == CODE_HASH && resource_type == "AWS::Lambda::Function" => {
                ("Code", Declared::Unknown, Declared::Unknown)
            }
            _ if update.removed == Yes => (name, recorded, Declared::Absent),
            No if update.unknown.is_some() => (name, recorded, Declared::Unknown),
            No => (name, recorded.clone(), recorded),
            Maybe | Yes => {
                (name, place.in_properties(&update.before), place.in_properties(&update.after))
            }
        };
        Self { resource_type, name, place, update, before, after }
    }

    pub fn new_value(&self) -> Option<String> {
        self.after.to_text()
    }

    pub fn decide(&self) -> Decision {
        let Self { name, update, before, after, .. } = self;
        if let Some(decision) = of_whole_resource(update) {
            return decision;
        }
        let change = update.change_of(name);
        if change.is_possible()
            && after != &Declared::Unknown
            && self.place.is_live_in(&update.after, before)
        {
            return match self.place.may_return_in(&update.before, &update.after) {
                true => (
                    MayBeOverwritten,
                    format!(
                        "The new template drops it, but adds to {name} what may take its place."
                    ),
                ),
                false => (Adopted, "The new template has the live value.".to_owned()),
            };
        }
        if self.gets_another_value() {
            let what = if matches!(after, Declared::Value(_)) {
                "has another value for it"
            } else {
                "no longer has it"
            };
            return (Overwritten, format!("The new template {what}."));
        }
        if change.is_possible() && !after.is_known() && *name != "Code" {
            return (MayBeOverwritten, format!("The new value of {name} cannot be resolved."));
        }
        self.by_type().unwrap_or_else(|| match change {
            Yes if update.unknown.is_none() => (
                MayBeOverwritten,
                format!(
                    "The deployment changes another part of {name}, and may replace all of it."
                ),
            ),
            _ => (MayBeOverwritten, doubt(update)),
        })
    }

    /// Where the deployed template's value is not known, the finding has it.
    fn gets_another_value(&self) -> bool {
        match self.place.expected.clone() {
            Some(recorded) if !self.before.is_known() => {
                Declared::Value(recorded).differs_from(&self.after)
            }
            _ => self.before.differs_from(&self.after),
        }
    }

    /// What the type is known to do to a value that the template does not change.
    fn by_type(&self) -> Option<Decision> {
        let Self { name, update, .. } = self;
        let rule = updates::rule(self.resource_type, name)?;
        let (change, updates_it) = (
            update.change_of(name),
            format!("The deployment updates the resource{}", for_properties(update)),
        );
        let is_in_place = update.replaced == No && update.unknown.is_none();
        Some(match rule.sends {
            _ if rule.keeps_additions
                && self.place.is_added_element()
                && self.after == Declared::Absent =>
            {
                is_in_place.then(|| {
                    (Kept, format!("An update of this type leaves what was added to {name}."))
                })?
            }
            Sends::Differences if change == No && is_in_place => {
                (Kept, "An update of this type sends only what the template changes.".to_owned())
            }
            Sends::Whole if change == Yes && *name == "Code" => {
                (Overwritten, "The deployment brings new code.".to_owned())
            }
            Sends::Whole if change == Yes => (
                Overwritten,
                format!("The deployment changes {name}, which is replaced as a whole."),
            ),
            Sends::Everything
                if update.updated() == Yes
                    && (!rule.only_declared || update.after.get(name).is_some()) =>
            {
                (Overwritten, format!("{updates_it}, and its type then sends {name} again."))
            }
            _ => return None,
        })
    }
}
