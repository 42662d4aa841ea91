//! A list of resources.

use ratatui::text::{Line, Span};

use crate::model::{Load, Resource, ResourceId, ResourceStatus, Stack, StackDriftStatus};
use crate::tui::app::action::Action;
use crate::tui::app::{CheckJob, describe_transition};
use crate::tui::draw::cells::{joined, padded};
use crate::tui::draw::frame::ListSettings;
use crate::tui::draw::table::Column;
use crate::tui::draw::{Canvas, View, plain, span};
use crate::tui::screen::resources::{ResourcesScreen, STATUSES, shown_status};
use crate::tui::screen::stack_label;

impl View<'_> {
    pub(in crate::tui) fn resources(self, canvas: &mut Canvas<'_>, screen: &ResourcesScreen) {
        let assessment = &self.app.assessment;
        let stack = screen.stack().and_then(|id| assessment.stack(id));
        self.frame(canvas, self.resource_counts(screen, stack));
        let status = screen.status.as_ref().map(ResourceStatus::as_str);
        self.list_status(
            canvas,
            &screen.list,
            &ListSettings { status, order: screen.order.label() },
        );
        let has_live_reads =
            stack.is_none_or(|it| it.resources.iter().any(|it| it.live().is_some()));
        let columns = [
            Column::growing("STACK", 18, 46).only_if(stack.is_none()),
            Column::growing("RESOURCE", 14, screen.longest_id.clamp(14, 56)).name(),
            Column::growing("TYPE", 16, 32).from(if stack.is_some() { 100 } else { 150 }),
            Column::fixed("STATUS", 15),
            Column::fixed("CHECKED", 8).from(100),
            Column::fixed("BY", 10).from(120).only_if(has_live_reads),
            Column::growing("", if stack.is_some() { 24 } else { 12 }, usize::MAX),
        ];
        self.table(canvas, &screen.list, &columns, |_, resource_id| {
            let (stack, resource) = assessment.resource(resource_id)?;
            let checked_at = resource
                .last_checked_at()
                .or_else(|| assessment.nested_stack(resource)?.result_at());
            Some([
                plain(stack_label(assessment, stack)).into(),
                plain(&resource.logical_id).into(),
                self.dim(resource.resource_type.trim_start_matches("AWS::")),
                self.resource_state(resource_id, resource).into(),
                checked_at.map(|at| self.age(Some(at)).into()).unwrap_or_default(),
                self.dim(resource.checked_by().unwrap_or_default()),
                self.resource_note(resource_id, resource),
            ])
        });
        self.empty_list(canvas, &screen.list, || {
            stack.map(|it| self.why_no_resources(it)).unwrap_or_default()
        });
        self.row_details(canvas, || {
            let (_, resource) = assessment.resource(screen.list.selected()?)?;
            Some(match assessment.nested_stack(resource) {
                Some(nested) => self.about_stacks(&[nested]),
                None => self.about_resource(resource),
            })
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
        let counts = self.dotted(STATUSES.iter().zip(screen.counts).map(|(status, count)| {
            let style = match self.status(status, false).style {
                style if screen.status.as_ref() == Some(status) => self.theme.badge(style),
                _ if count == 0 => self.theme.dim(),
                style => style,
            };
            vec![span(format!("{count} {}", status.as_str()), style)]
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
        } else if let Some(nested) =
            assessment.nested_stack(resource).filter(|_| resource.record().is_none())
        {
            self.stack_state(nested, nested.drift_status)
        } else {
            let needs_no_action = resource.drift_status().is_drift() && !resource.needs_attention();
            self.status(&shown_status(assessment, resource), needs_no_action)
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

    fn resource_note(self, resource_id: &ResourceId, resource: &Resource) -> Line<'static> {
        let theme = self.theme;
        let transition = self.transition(resource_id);
        let note = match (resource.worst_finding(), &resource.gap) {
            (Some(finding), _) => {
                let more = resource.findings.len() - 1;
                let more = if more > 0 { format!(" (+{more})") } else { String::new() };
                joined([
                    padded(self.severity_or_verdict(finding), 11).into(),
                    self.headline(finding),
                    self.dim(more),
                ])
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
            (None, None) => {
                self.prose(resource.physical_id.as_deref().unwrap_or_default(), theme.dim()).into()
            }
        };
        let transition = transition
            .into_iter()
            .flat_map(|it| [it, plain(if note.width() > 0 { "  " } else { "" })]);
        joined([transition.collect(), note])
    }
}
