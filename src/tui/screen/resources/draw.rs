//! A list of resources.

use ratatui::text::{Line, Span};

use super::{ResourcesScreen, STATUSES, is_harmless, nested_stack, short_type, shown_status};
use crate::mask;
use crate::model::{Finding, Load, Resource, ResourceId, ResourceStatus, Stack, StackDriftStatus};
use crate::tui::app::action::Action;
use crate::tui::app::order::Order;
use crate::tui::app::{CheckJob, describe_transition};
use crate::tui::draw::cells::joined;
use crate::tui::draw::table::{Column, Table};
use crate::tui::draw::{Canvas, View, plain, span};
use crate::tui::screen::words::{changes_of, stack_label};

impl View<'_> {
    pub(super) fn resources(self, canvas: &mut Canvas<'_>, screen: &ResourcesScreen) {
        let stack = screen.stack(&self.app.assessment);
        let home = stack.map(|stack| format!("{} · {}", stack.scope.account, stack.scope.region));
        let state = stack.map(|stack| {
            self.checked(self.stack_state(stack, stack.drift_status), stack.result_at())
        });
        self.breadcrumb(canvas, &home.unwrap_or_default(), state.unwrap_or_default());
        self.frame(canvas, self.resource_counts(screen, stack));
        let status = screen.status.as_ref().map(ResourceStatus::as_str);
        self.list_status(canvas, &screen.list, status, None);
        self.resource_table(canvas, screen, stack);
        self.empty_list(canvas, &screen.list, || {
            stack.map(|stack| self.why_no_resources(stack)).unwrap_or_default()
        });
        self.pane(canvas, None);
    }

    /// Where there is no room for both and the headline, a severity takes the place of MODIFIED.
    fn resource_table(
        self,
        canvas: &mut Canvas<'_>,
        screen: &ResourcesScreen,
        stack: Option<&Stack>,
    ) {
        let assessment = &self.app.assessment;
        let has_live_reads = stack
            .is_none_or(|stack| stack.resources.iter().any(|resource| resource.live().is_some()));
        let [longest_stack, longest_id, longest_type] = screen.longest;
        let table = |has_severity| {
            let columns = [
                Column::text("STACK", longest_stack, 18, 42)
                    .only_if(stack.is_none())
                    .sorts(Order::Location),
                Column::text("RESOURCE", longest_id, 14, 36).sorts(Order::Name),
                Column::fixed("STATUS", 15).sorts(Order::Worst),
                Column::fixed("SEVERITY", 10).only_if(has_severity).sorts(Order::Severity),
                Column::headline("FINDING").sorts(Order::Headline),
                Column::text("TYPE", longest_type, 16, 16).optional(1).sorts(Order::Type),
                Column::number("CHECKED", 7).optional(0).sorts(Order::OldestCheck),
                Column::fixed("BY", 10).only_if(has_live_reads).optional(2).sorts(Order::Who),
            ];
            Table::new(columns, self.geometry.inner_width)
        };
        let has_severity = table(true).has_wanted_widths;
        self.table(canvas, &screen.list, &table(has_severity), |_, id| {
            let (stack, resource) = assessment.resource(id)?;
            let nested = nested_stack(assessment, resource);
            let behind = nested.into_iter().flat_map(|nested| assessment.family(&nested.id));
            let behind =
                behind.flat_map(|stack| &stack.resources).filter(|own| own.needs_attention());
            let findings = behind.filter_map(Resource::worst_finding);
            let worst = findings
                .chain(screen.finding_of(id, resource))
                .min_by_key(|finding| finding.rank());
            let state = match worst.filter(|worst| !has_severity && worst.needs_attention()) {
                Some(worst) if !self.is_rechecking(id) => self.drifted(worst),
                _ => self.resource_state(id, resource),
            };
            let checked_at = resource.last_checked_at().or_else(|| nested?.result_at());
            Some([
                plain(stack_label(assessment, stack)).into(),
                plain(resource.name()).into(),
                state.into(),
                worst.map(|worst| self.severity(worst).into()).unwrap_or_default(),
                match worst.filter(|_| nested.is_some()) {
                    Some(worst) => joined([self.dim("nested stack: "), self.headline(worst)]),
                    None => self.resource_note(id, resource, worst),
                },
                self.dim(short_type(resource)),
                checked_at.map(|at| self.age(Some(at)).into()).unwrap_or_default(),
                self.dim(resource.checked_by().unwrap_or_default()),
            ])
        });
    }

    fn why_no_resources(self, stack: &Stack) -> String {
        let check = self.app.setup.keymap.label(Action::Check);
        match (&stack.load, stack.extent) {
            _ if stack.drift_status == StackDriftStatus::Skipped => {
                "This stack has no resources in its current state.".to_owned()
            }
            (Load::Failed(_), _) => "Its resources could not be read.".to_owned(),
            (_, None) if self.app.is_connected() => {
                format!("{} Reading its resources…", self.spinner())
            }
            _ if stack.has_inventory() => "This stack has no resources.".to_owned(),
            _ if self.app.is_connected() => {
                format!("There is no record of its resources. {check} checks it.")
            }
            _ => "The opened files do not list its resources.".to_owned(),
        }
    }

    fn resource_counts(self, screen: &ResourcesScreen, stack: Option<&Stack>) -> Line<'static> {
        if stack.is_some_and(|stack| stack.extent.is_none()) {
            return span("Resources", self.theme.strong()).into();
        }
        // Only what needs attention is red.
        let [modified, deleted, rest @ ..] = screen.counts;
        let attention = (modified + deleted).saturating_sub(screen.harmless);
        let drifted = [
            (attention, "to look at", self.theme.danger()),
            (screen.harmless, "harmless", self.theme.accent()),
        ];
        let rest = STATUSES[2..].iter().zip(rest);
        let rest =
            rest.map(|(status, count)| (count, status.as_str(), self.status(status, false).style));
        let parts = drifted.into_iter().chain(rest).filter(|(count, ..)| *count > 0);
        let counts = self.dotted(parts.map(|(count, words, style)| {
            vec![span(format!("{count} {}", words.to_lowercase().replace('_', " ")), style)]
        }));
        let titled = self.title("Resources", screen.list.cursor.total, counts.clone());
        if titled.width() + 2 <= self.geometry.inner_width { titled } else { counts }
    }

    pub(in crate::tui) fn is_rechecking(self, resource_id: &ResourceId) -> bool {
        self.app.work.watch(resource_id).is_some()
            || self.app.work.since(&CheckJob::Resource(resource_id.clone())).is_some()
    }

    /// The resource's running check, or else its status.
    pub(in crate::tui) fn resource_state(
        self,
        resource_id: &ResourceId,
        resource: &Resource,
    ) -> Span<'static> {
        let (assessment, work) = (&self.app.assessment, &self.app.work);
        if let Some(watch) = work.watch(resource_id) {
            self.under_way("watching", watch.since)
        } else if let Some(since) = work.since(&CheckJob::Resource(resource_id.clone())) {
            self.under_way("checking", since)
        } else if let Some(nested) = nested_stack(assessment, resource) {
            self.stack_state(nested, nested.drift_status)
        } else {
            self.status(&shown_status(assessment, resource), is_harmless(resource))
        }
    }

    /// What the last re-check showed, while that is still the resource's record.
    pub(in crate::tui) fn transition(self, resource_id: &ResourceId) -> Option<Span<'static>> {
        let assessment = &self.app.assessment;
        let transition = assessment.transitions.get(resource_id)?;
        let (_, resource) = assessment.resource(resource_id)?;
        let style = self.status(&resource.shown_status(), false).style.patch(self.theme.strong());
        // A transition is between CloudFormation's statuses, and misses what a live read found.
        let may_mislead = resource.live().is_some()
            && !resource.status().is_drift()
            && (transition.from == transition.to || resource.drift_status().is_drift());
        (resource.checked_at() <= Some(transition.at) && !may_mislead)
            .then(|| span(describe_transition(transition), style))
    }

    fn resource_note(
        self,
        resource_id: &ResourceId,
        resource: &Resource,
        finding: Option<&Finding>,
    ) -> Line<'static> {
        let theme = self.theme;
        let transition = self.transition(resource_id);
        let note = match (finding, &resource.gap) {
            (Some(finding), _) => {
                let open = changes_of(resource).filter(|change| !change.is_folded());
                let more = open.count().saturating_sub(1);
                let more = if more > 0 { format!(" (+{more})") } else { String::new() };
                joined([self.headline(finding), self.dim(more)])
            }
            (None, Some(gap)) => {
                let style = if gap.kind.can_retry() && resource.gap_accepted.is_none() {
                    theme.warning()
                } else {
                    theme.dim()
                };
                let inferred = if gap.inferred { " (inferred)" } else { "" };
                let accepted = if resource.gap_accepted.is_some() { ", accepted" } else { "" };
                span(format!("{}{inferred}{accepted}", gap.kind.label()), style).into()
            }
            (None, None) if resource.is_nested_stack() => self.dim("nested stack"),
            (None, None) if transition.is_some() => Line::default(),
            (None, None) => self.dim(mask::physical_id(resource).unwrap_or_default()),
        };
        let gap = plain(if note.width() > 0 && transition.is_some() { "  " } else { "" });
        match resource.needs_attention() {
            true => joined([note, gap.into(), transition.into_iter().collect()]),
            false => joined([transition.into_iter().collect(), gap.into(), note]),
        }
    }
}
