//! The JSON report.

use std::io::{self, Write};

use itertools::Itertools;
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::model::{
    CallAs, Caller, Comparison, Difference, Finding, GapKind, Instance, PreparedUndo, Resource,
    ResourceId, Source, Stack, StackSetSummary,
};
use crate::report::read::nested_beyond;
use crate::report::saved::{
    self, SavedCaller, SavedDifference, SavedGap, SavedInstance, SavedLiveResult, SavedRecheck,
    SavedReport, SavedResource, SavedSince, SavedStack, SavedStackSet,
};
use crate::report::{Masking, Report};
use crate::text;

/// Leaves room, within the readers' limit, for the report around a document.
const DEEPEST_DOCUMENT: usize = 100;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let rechecks =
        report.assessment.transitions.iter().map(|(ResourceId { stack, logical_id }, recheck)| {
            SavedRecheck {
                stack_id: stack.to_string(),
                logical_id: logical_id.clone(),
                from: recheck.from.as_str().to_owned(),
                to: recheck.to.as_str().to_owned(),
                at: recheck.at,
            }
        });
    let saved = SavedReport {
        format: saved::FORMAT,
        generated_at: report.generated_at,
        complete: report.is_complete(),
        interrupted: report.interrupted,
        predeploy: report.assessment.is_predeploy,
        narrowed_to: report.narrowed_to().map(str::to_owned),
        fail_on: Some(report.fail_on.to_string()).filter(|list| !list.is_empty()),
        owner_tag: report.owner_tag.clone(),
        errors: report.errors.clone(),
        notes: report.notes.clone(),
        alert: report.alert.clone(),
        callers: report.assessment.callers.iter().map(caller).collect(),
        full_listing: report.assessment.full_listing.clone(),
        stack_sets: report.stack_sets().map(stack_set).collect(),
        stacks: SerializedStacks(report),
        rechecks: rechecks.collect(),
        since: report.since.as_ref().map(|since| SavedSince {
            generated_at: since.taken_at,
            unverified: since.unverified.clone(),
            not_selected: since.not_selected.clone(),
            accepted: since.accepted.clone(),
            removed: since.removed.clone(),
            cleared_errors: since.cleared.clone(),
        }),
        fixed: report.since.as_ref().map(|since| since.fixed.clone()),
    };
    write_pretty(&saved, out)
}

/// Writes JSON that is also safe to print.
pub fn write_pretty(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(Escaping(&mut *out), value)?;
    writeln!(out)
}

/// JSON allows DEL, the C1 controls and bidi overrides in a string, and a terminal obeys them.
/// serde_json hands over whole characters, and these only ever inside a string.
struct Escaping<'a>(&'a mut dyn Write);

impl Write for Escaping<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.iter().any(|&byte| byte >= 0x7f) {
            self.0.write_all(text::visible(&String::from_utf8_lossy(bytes)).as_bytes())?;
        } else {
            self.0.write_all(bytes)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

struct SerializedStacks<'a>(&'a Report);

impl Serialize for SerializedStacks<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.assessment.stacks.values().map(|it| stack(self.0, it)))
    }
}

fn caller(caller: &Caller) -> SavedCaller {
    SavedCaller {
        account: caller.account.to_string(),
        arn: caller.arn.clone(),
        profile: caller.profile.as_deref().map(str::to_owned),
        regions: caller.regions.iter().map(ToString::to_string).collect(),
    }
}

fn stack_set(set: &StackSetSummary) -> SavedStackSet {
    SavedStackSet {
        name: set.id.name().to_owned(),
        id: set.id.to_string(),
        account: set.scope.account.to_string(),
        region: set.scope.region.to_string(),
        delegated: set.call_as == CallAs::DelegatedAdmin,
        permission_model: set.permission_model.clone(),
        aws_status: set.drift.as_str().to_owned(),
        checked_at: set.checked_at,
    }
}

fn stack(report: &Report, stack: &Stack) -> SavedStack {
    let listing = stack.summary.as_deref();
    let is_stackless = stack.instance.is_some() && stack.id.arn().is_none();
    let in_set = stack.instance.as_ref().map(|instance| instance.drift);
    let flags =
        saved::flags(stack.aws_status.unwrap_or_default(), in_set.unwrap_or_default()).into_iter();
    SavedStack {
        name: stack.name.to_string(),
        id: (!is_stackless).then(|| stack.id.to_string()),
        account: stack.scope.account.to_string(),
        account_name: report.assessment.account_name(&stack.scope.account).map(str::to_owned),
        region: stack.scope.region.to_string(),
        parent_id: stack.parent().map(ToString::to_string),
        stack_set: stack.instance.as_ref().map(|it| it.stack_set.name().to_owned()),
        tags: stack.tags().cloned(),
        owner: report.owner(stack).map(str::to_owned),
        status: stack.report_status().to_owned(),
        aws_status: stack.aws_status.map(|status| status.as_str().to_owned()),
        error: stack.error.as_ref().map(ToString::to_string),
        excused: stack.excused.as_deref().map(Into::into),
        coverage: stack.coverage(),
        checked_at: stack.checked_at,
        state: stack.state().map(|state| state.0.clone()).filter(|state| !state.is_empty()),
        state_reason: listing.and_then(|listing| listing.state_reason.clone()),
        deployed_at: listing.and_then(|listing| listing.deployed_at),
        flags: flags
            .filter(|(_, it)| stack.flags.contains(it))
            .map(|(name, _)| name.into())
            .collect(),
        instance: stack.instance.as_deref().map(instance),
        resources: stack
            .resources
            .iter()
            .map(|own| resource(own, report.assessment.undo_of(stack, own), report.masking))
            .collect(),
    }
}

fn instance(instance: &Instance) -> SavedInstance {
    SavedInstance {
        stack_set_id: instance.stack_set.to_string(),
        organizational_unit: instance.unit.as_deref().map(str::to_owned),
        deployment: instance.deployment.to_string(),
        deployment_reason: instance.deployment_reason.clone(),
        aws_status: instance.drift.as_str().to_owned(),
        checked_at: instance.checked_at,
        check_failure: instance.check_failure.clone(),
    }
}

fn resource(resource: &Resource, undo: Option<&PreparedUndo>, masking: Masking) -> SavedResource {
    let (findings, worst) = (&resource.findings, resource.worst_finding());
    let documents = resource.documents();
    let acceptance = worst.and_then(|finding| finding.accepted.as_ref());
    let whole = findings.iter().find(|finding| finding.difference().is_none());
    let history = whole.and_then(|finding| finding.history);
    SavedResource {
        id: whole.map(|finding| finding.id.to_string()),
        updated_at: resource.updated_at,
        first_seen_at: history.map(|it| it.first_seen_at),
        last_clean_at: history.and_then(|it| it.last_clean_at),
        recurrence: history.map(|it| it.recurrence),
        who: whole.and_then(|finding| finding.author.clone()),
        undo: undo.cloned(),
        template: resource.template.clone(),
        deployment: whole.and_then(|finding| finding.deployment.clone()),
        logical_id: resource.logical_id.clone(),
        construct_path: resource.path_in_cdk().map(str::to_owned),
        physical_id: resource.physical_id.clone(),
        resource_type: resource.resource_type.clone(),
        module: resource.module.clone(),
        status: resource.status().as_str().to_owned(),
        status_reason: resource.record().and_then(|record| record.detail.clone()),
        checked_at: resource.checked_at(),
        live: live_reads(resource),
        gap: resource.gap.as_ref().map(|gap| SavedGap {
            source: Some(gap.source.to_saved().0),
            cloud_control: gap.source.to_saved().1,
            kind: if gap.kind == GapKind::WrittenSinceCheck {
                GapKind::ChangedSinceCheck
            } else {
                gap.kind
            },
            written: gap.kind == GapKind::WrittenSinceCheck,
            detail: gap.detail.clone(),
            inferred: gap.inferred,
            acceptance: resource.gap_accepted.as_ref().map(Into::into),
        }),
        verdict: worst.map(|finding| finding.verdict),
        reason: worst.and_then(|finding| finding.reason.clone()),
        severity: worst.map(|finding| finding.severity),
        headline: worst.map(|finding| finding.headline.clone()),
        not_verified: whole.and_then(not_verified),
        accepted: acceptance.is_some() || worst.is_none() && resource.gap_accepted.is_some(),
        acceptance: acceptance.map(Into::into),
        change: whole.and_then(|finding| finding.change),
        expected: documents.expected.as_deref().map(document),
        actual: documents.actual.as_deref().map(document),
        hidden_values: if masking == Masking::Off { shown_secrets(resource) } else { Vec::new() },
        differences: findings.iter().filter_map(difference).collect(),
    }
}

/// The hidden values that the resource's entry has in clear text, so that a reader can mask them.
fn shown_secrets(resource: &Resource) -> Vec<String> {
    let documents = resource.documents();
    let differences = resource.findings.iter().filter_map(Finding::difference);
    let sides = differences.flat_map(|found| [&*found.expected, &*found.actual]);
    let texts: Vec<_> =
        documents.iter().chain(sides).chain(resource.physical_id.as_deref()).collect();
    let is_shown = |value: &&String| {
        let escaped = Value::from(value.as_str()).to_string();
        texts.iter().any(|text| text.contains(*value) || text.contains(escaped.trim_matches('"')))
    };
    resource.hidden_values().filter(is_shown).sorted().dedup().cloned().collect()
}

fn live_reads(resource: &Resource) -> Option<SavedLiveResult> {
    let one = |read: &Comparison| SavedLiveResult {
        status: read.status.as_str().to_owned(),
        checked_at: read.checked_at.unwrap_or_default(),
        detail: read.detail.clone(),
        complete: read.is_complete(),
        not_compared: Some(read.not_compared().to_vec()).filter(|paths| !paths.is_empty()),
        missing_targets: read.missing_targets.clone(),
        cloud_control: None,
        service: None,
        compared: read.compared.as_deref().copied(),
    };
    let mut all = SavedLiveResult { compared: None, ..one(resource.live()?) };
    if let Some(model) = resource.comparison(Source::CloudControl) {
        all.complete = resource.is_checked_live();
        all.cloud_control = Some(Box::new(one(model)));
        all.service = resource.comparison(Source::Live).map(|read| Box::new(one(read)));
    }
    Some(all)
}

fn not_verified(finding: &Finding) -> Option<String> {
    finding.unverified.as_ref().map(ToString::to_string)
}

fn document(text: &str) -> Value {
    let is_shallow = nested_beyond(DEEPEST_DOCUMENT, text).is_none();
    match serde_json::from_str::<Value>(text) {
        Ok(mut value) if is_shallow && (value.is_object() || value.is_array()) => {
            value.sort_all_objects();
            value
        }
        _ => text.into(),
    }
}

fn difference(finding: &Finding) -> Option<SavedDifference> {
    let Difference { path, kind, expected, actual } = finding.difference()?.clone();
    let (source, cloud_control) = finding.source.to_saved();
    Some(SavedDifference {
        id: Some(finding.id.to_string()),
        source,
        cloud_control,
        basis: finding.basis,
        changed_since: finding.changed_since,
        declared_by: finding.owner.clone(),
        caution: finding.caution.clone(),
        overwritten_by: finding.overwritten_by.clone(),
        not_verified: not_verified(finding),
        needs_attention: finding.needs_attention(),
        first_seen_at: finding.history.map(|it| it.first_seen_at),
        last_clean_at: finding.history.and_then(|it| it.last_clean_at),
        recurrence: finding.history.map(|it| it.recurrence),
        who: finding.author.clone(),
        path,
        kind: kind.as_str().to_owned(),
        expected,
        actual,
        verdict: finding.verdict,
        reason: finding.reason.clone(),
        severity: finding.severity,
        headline: Some(finding.headline.clone()),
        secret: finding.secret,
        digest: finding.digest.keyed.clone(),
        accepted: finding.accepted.is_some(),
        acceptance: finding.accepted.as_ref().map(Into::into),
        change: finding.change,
        deployment: finding.deployment.clone(),
    })
}
