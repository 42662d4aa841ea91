//! The lines under a list, which say in full what the selected row has no room for.

use itertools::Itertools;
use ratatui::style::Style;
use ratatui::text::Line;

use super::cells::{joined, padded};
use super::{Canvas, View, plain, span};
use crate::model::{Finding, Resource, ResourceStatus, Stack, short_time};
use crate::text;

impl View<'_> {
    pub(in crate::tui) fn row_details(
        self,
        canvas: &mut Canvas<'_>,
        lines: impl FnOnce() -> Option<Vec<Line<'static>>>,
    ) {
        let height = self.geometry.details_height;
        if height == 0 {
            return;
        }
        let top = self.bottom() - height;
        self.divider(canvas, top - 1);
        let lines = lines().unwrap_or_default();
        let more = lines.len().saturating_sub(height);
        for (y, line) in (top..).zip(lines).take(height) {
            canvas.line((2, y), self.geometry.inner_width.saturating_sub(2), line);
        }
        if more > 0 {
            let label = format!("{more} more inside");
            let x = self.geometry.inner_width.saturating_sub(label.len() + 1);
            canvas.caption((x, top - 1), label.len() + 2, self.dim(label));
        }
    }

    pub(in crate::tui) fn row_details_caption(self, canvas: &mut Canvas<'_>, line: Line<'_>) {
        if self.geometry.details_height > 0 {
            let room = self.geometry.inner_width.saturating_sub(16);
            canvas.caption((1, self.bottom() - self.geometry.details_height - 1), room, line);
        }
    }

    pub(in crate::tui) fn wrapped(self, text: &str, style: Style) -> Vec<Line<'static>> {
        let width = self.geometry.inner_width.saturating_sub(2);
        let shown = self.prose(text, style);
        text::wrap(&shown.content, width).into_iter().map(|line| span(line, style).into()).collect()
    }

    /// What is wrong with a stack and those nested in it, worst first.
    pub(in crate::tui) fn about_stacks(self, stacks: &[&Stack]) -> Vec<Line<'static>> {
        let resources = stacks.iter().flat_map(|stack| &stack.resources);
        let findings =
            resources.flat_map(|resource| resource.findings.iter().map(move |it| (resource, it)));
        let findings =
            findings.filter(|(_, it)| !it.is_folded()).sorted_by_key(|(_, it)| it.rank());
        let mut lines =
            findings.map(|(resource, it)| self.about_finding(Some(resource), it)).collect_vec();
        for reason in stacks
            .iter()
            .filter_map(|stack| {
                stack
                    .incomplete
                    .as_deref()
                    .filter(|_| stack.activity.is_none())
                    .filter(|_| stack.extent.is_some() || stack.error.is_some())
            })
            .map(ToString::to_string)
            .unique()
        {
            lines.extend(self.wrapped(&reason, self.theme.warning()));
        }
        let Some(head) = stacks.first() else { return lines };
        for flag in head.flags.iter().copied().filter_map(|flag| flag.explain()) {
            lines.extend(self.wrapped(&flag, self.theme.warning()));
        }
        lines.extend(self.awaits_live_reads(head));
        if lines.len() < self.geometry.details_height {
            let aws = head.aws_status.map(|it| format!("AWS says {}", it.as_str()));
            let unit = head.unit_label().map(|unit| format!("OU {unit}"));
            let arn = head.id.arn().unwrap_or("it has no stack");
            lines.push(self.dim(
                [aws.as_deref(), unit.as_deref(), Some(arn)].into_iter().flatten().join(" · "),
            ));
        }
        lines
    }

    pub(in crate::tui) fn about_resource(self, resource: &Resource) -> Vec<Line<'static>> {
        let findings = resource.findings.iter().sorted_by_key(|finding| finding.rank());
        let mut lines = findings.map(|finding| self.about_finding(None, finding)).collect_vec();
        if let Some(gap) = &resource.gap {
            let inferred = if gap.inferred { " (inferred)" } else { "" };
            let text = format!("{}{inferred}: {}", gap.kind.label(), gap.detail);
            lines.extend(self.wrapped(&text, self.theme.warning()));
        }
        if lines.len() < self.geometry.details_height {
            let physical_id = resource.physical_id.as_deref().unwrap_or("no physical id");
            let live = resource.live().map(|live| {
                format!(
                    " · AWS says {}, a live read {}",
                    resource.status().as_str(),
                    match live.status {
                        ResourceStatus::InSync if resource.status().is_drift() =>
                            "found nothing more",
                        _ => live.status.as_str(),
                    }
                )
            });
            let live = live.unwrap_or_default();
            let ids = format!("{} · {physical_id}{live}", resource.resource_type);
            lines.push(self.prose(&ids, self.theme.dim()).into());
        }
        if let Some(at) = resource.compared().and_then(|compared| compared.unchanged_since)
            && lines.len() < self.geometry.details_height
        {
            let since = short_time(at, self.app.now);
            lines.push(
                self.dim(format!("What the template leaves out is unchanged since {since}.")),
            );
        }
        lines
    }

    fn about_finding(self, resource: Option<&Resource>, finding: &Finding) -> Line<'static> {
        let owner = resource.map(|it| span(format!("{}  ", it.logical_id), self.theme.strong()));
        let opening =
            [self.sign(finding), plain(" "), padded(self.severity_or_verdict(finding), 11)]
                .into_iter()
                .chain(owner)
                .collect();
        let reason =
            finding.unverified.as_ref().map(ToString::to_string).or(finding.reason.clone());
        let reason = reason.map(|reason| format!("  {reason}")).unwrap_or_default();
        joined([opening, self.headline(finding), self.dim(reason)])
    }
}
