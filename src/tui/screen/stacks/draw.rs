//! The list of stacks, and the list of a StackSet's instances.

use std::collections::BTreeSet;

use ratatui::text::{Line, Span};

use crate::assess;
use crate::mask;
use crate::model::{Activity, GapKind, Load, Resource, Stack, StackDriftStatus, StackTags};
use crate::tui::app::overview::is_worth_reading;
use crate::tui::draw::cells::{joined, padded};
use crate::tui::draw::frame::ListSettings;
use crate::tui::draw::table::Column;
use crate::tui::draw::{Canvas, View, plain, span};
use crate::tui::screen::own_name;
use crate::tui::screen::stacks::{StackFamily, StacksScreen};

/// From this width on, coverage is drawn as a bar too.
const BAR_FROM: usize = 110;
/// Below this width a row shows `!` for its note, and the selected row's note is under the list.
const WIDE: usize = 96;

impl View<'_> {
    pub(in crate::tui) fn stacks(self, canvas: &mut Canvas<'_>, screen: &StacksScreen) {
        let assessment = &self.app.assessment;
        self.stacks_frame(canvas, screen, "Stacks");
        let bar = if self.geometry.inner_width >= BAR_FROM { 8 } else { 0 };
        let wide = self.geometry.inner_width >= WIDE;
        // Without its account and region a name could be any of several stacks, so the counts are
        // dropped first.
        let (accounts, regions) =
            (screen.stack_order.many_accounts, screen.stack_order.many_regions);
        let scopes = usize::from(accounts)
            + usize::from(regions)
            + usize::from(self.app.setup.owner_tag.is_some());
        let columns = [
            Column::growing("STACK", 14, screen.stack_order.longest_name.clamp(24, 64)).name(),
            self.owner_column(if accounts && regions { WIDE } else { 0 }),
            Column::growing("ACCOUNT", 12, 18).only_if(accounts),
            Column::fixed("REGION", 14).only_if(regions),
            Column::fixed("DRIFT", 15),
            Column::number("MOD", 3).from(70 + 26 * scopes),
            Column::number("DEL", 3).from(70 + 26 * scopes),
            Column::fixed("COVERAGE", 8 + bar).from(if scopes > 1 { WIDE } else { 0 }),
            Column::fixed("CHECKED", 8),
            if wide { Column::growing("NOTE", 8, usize::MAX) } else { Column::fixed("", 1) },
        ];
        self.table(canvas, &screen.list, &columns, |_, &at| {
            let (stack, family) = (assessment.stack_at(at)?, screen.family(assessment, at)?);
            Some([
                joined([self.news_of(stack), self.stack_name(screen, stack)]),
                self.owners([stack]),
                plain(assessment.account_label(&stack.scope.account)).into(),
                plain(&stack.scope.region).into(),
                self.stack_state(stack, family.drift_status).into(),
                self.drift_count(family.tally.modified + family.tally.drifted_live, family),
                self.drift_count(family.tally.deleted, family),
                self.stack_coverage(stack, family, bar),
                self.stack_age(stack),
                match self.stack_note(screen, stack) {
                    Some(note) if wide => note.into(),
                    Some(note) => span("!", note.style).into(),
                    None if wide => self
                        .worst_of(stack)
                        .or_else(|| self.awaits_live_reads(stack))
                        .unwrap_or_else(|| self.dim(stack.state().map_or("", |it| &it.0))),
                    None => Line::default(),
                },
            ])
        });
        let selected =
            screen.list.selected().and_then(|&at| assessment.stack_at(at)).filter(|_| !wide);
        if let Some(note) = selected.and_then(|stack| self.stack_note(screen, stack)) {
            self.row_details_caption(canvas, Line::from(vec![span("! ", note.style), note]));
        }
        self.empty_list(canvas, &screen.list, || match self.app.overview.listing {
            true => format!("{} Listing stacks…", self.spinner()),
            false if self.app.is_connected() => {
                "No stack was listed. The palette (:) switches profile and region.".to_owned()
            }
            false => "These files have only StackSet instances. They are in the StackSets tab."
                .to_owned(),
        });
    }

    pub(in crate::tui) fn instances(self, canvas: &mut Canvas<'_>, screen: &StacksScreen) {
        let assessment = &self.app.assessment;
        self.stacks_frame(canvas, screen, "Instances");
        let columns = [
            Column::growing("ACCOUNT", 14, 24).name(),
            Column::fixed("ID", 12).from(128),
            Column::fixed("OU", 16).from(112),
            Column::fixed("REGION", 14),
            Column::fixed("DRIFT", 15),
            Column::fixed("COVERAGE", 8).from(146),
            Column::fixed("CHECKED", 8),
            Column::growing("DEPLOYMENT", 10, usize::MAX),
        ];
        match &screen.grid {
            Some(grid) => self.grid(canvas, screen, grid),
            None => self.table(canvas, &screen.list, &columns, |_, &at| {
                let (stack, family) = (assessment.stack_at(at)?, screen.family(assessment, at)?);
                let account = &stack.scope.account;
                Some([
                    plain(assessment.account_label(account)).into(),
                    self.dim(account),
                    self.dim(stack.unit_label().unwrap_or_default()),
                    plain(&stack.scope.region).into(),
                    self.stack_state(stack, family.drift_status).into(),
                    self.stack_coverage(stack, family, 0),
                    self.stack_age(stack),
                    self.deployment(stack),
                ])
            }),
        }
        let set = screen.set.as_ref().and_then(|id| assessment.stack_sets.get(id));
        self.empty_list(canvas, &screen.list, || match set.map(|set| (&set.load, set.listed)) {
            Some((Load::Failed(_), _)) => "Its instances could not be listed.".to_owned(),
            Some((_, false)) => format!("{} Listing instances…", self.spinner()),
            _ => "This StackSet has no instances.".to_owned(),
        });
    }

    fn stacks_frame(self, canvas: &mut Canvas<'_>, screen: &StacksScreen, name: &str) {
        let assessment = &self.app.assessment;
        let status_counts = self.status_counts(
            screen.status_counts,
            self.geometry.inner_width.saturating_sub(name.len() + 10),
        );
        self.frame(canvas, self.title(name, screen.status_counts.total(), status_counts));
        // Until a stack is read, its status is the one from AWS's listing, which can be wrong.
        let unread = self.app.overview.unread;
        let order = match screen.set.is_none() && unread > 0 {
            true => format!("{unread} not read yet · {}", screen.order.label()),
            false => screen.order.label().to_owned(),
        };
        let settings =
            ListSettings { status: screen.status.map(StackDriftStatus::word), order: &order };
        self.list_status(canvas, &screen.list, &settings);
        self.row_details(canvas, || {
            let family = screen.with_descendants(assessment, vec![*screen.list.selected()?]);
            let family: Vec<_> =
                family.into_iter().filter_map(|at| assessment.stack_at(at)).collect();
            Some(self.about_stacks(&family))
        });
    }

    fn news_of(self, stack: &Stack) -> Line<'static> {
        let news = &self.app.news;
        match news.has_new(&stack.id) {
            true => self.new_mark(true),
            false => {
                self.news_mark(news.has_fixed(&stack.id).then_some((" FIXED ", self.theme.good())))
            }
        }
    }

    fn stack_name(self, screen: &StacksScreen, stack: &Stack) -> Line<'static> {
        let assessment = &self.app.assessment;
        match assessment.ancestors(stack).next() {
            None => plain(&stack.name).into(),
            Some(parent) => {
                let lead = match screen.is_tree() {
                    true => format!("{}└ ", "  ".repeat(assessment.ancestors(stack).count() - 1)),
                    false => format!("{} › ", parent.name),
                };
                Line::from(vec![span(lead, self.theme.dim()), plain(own_name(stack, parent))])
            }
        }
    }

    /// The stack's running check, or else its status.
    pub(in crate::tui) fn stack_state(
        self,
        stack: &Stack,
        drift_status: StackDriftStatus,
    ) -> Span<'static> {
        match stack.activity {
            Some(Activity::Queued) => span("… queued", self.theme.accent()),
            Some(Activity::Waiting { since }) => self.under_way("waiting", since),
            Some(Activity::Detecting { since }) => self.under_way("checking", since),
            None if stack.remembered.is_some() => {
                let (mark, style) = self.mark_of(drift_status);
                span(format!("{mark} remembered"), style.patch(self.theme.dim()))
            }
            None => self.drift_status(drift_status),
        }
    }

    /// With `owner-tag`, in a frame at least `from` wide.
    pub(in crate::tui) fn owner_column(self, from: usize) -> Column {
        Column::growing("OWNER", 8, 14).from(from).only_if(self.app.setup.owner_tag.is_some())
    }

    /// The owner of these stacks, or how many owners they have.
    pub(in crate::tui) fn owners<'s>(
        self,
        stacks: impl IntoIterator<Item = &'s Stack>,
    ) -> Line<'static> {
        let Some(tag) = &self.app.setup.owner_tag else { return Line::default() };
        let owners: BTreeSet<_> = stacks.into_iter().map(|stack| stack.owner(tag)).collect();
        match owners.first() {
            Some(only) if owners.len() == 1 => {
                let owner = StackTags::new([(tag.clone(), (*only).to_owned())].into());
                plain(mask::tags(&owner).values().next().map_or("", String::as_str)).into()
            }
            _ => self.dim(format!("{} owners", owners.len())),
        }
    }

    fn drift_count(self, count: u32, family: StackFamily) -> Line<'static> {
        let style = if family.tally.attention > 0 { self.theme.danger() } else { self.theme.dim() };
        if count == 0 { Line::default() } else { span(count.to_string(), style).into() }
    }

    fn stack_coverage(self, stack: &Stack, family: StackFamily, bar: usize) -> Line<'static> {
        let coming = self.app.is_connected() && is_worth_reading(stack) && stack.summary.is_some();
        match stack.load {
            _ if stack.drift_status == StackDriftStatus::Skipped => Line::default(),
            _ if family.inventoried => self.coverage_bar(family.tally.coverage(), bar),
            Load::Failed(_) => span("unread", self.theme.warning()).into(),
            _ if coming => self.dim("…"),
            _ => self.dim("unknown"),
        }
    }

    fn stack_age(self, stack: &Stack) -> Line<'static> {
        match stack.drift_status {
            StackDriftStatus::Skipped => Line::default(),
            _ if let Some(remembered) = &stack.remembered => self.age(remembered.checked_at).into(),
            _ => self.age(stack.result_at()).into(),
        }
    }

    fn stack_note(self, screen: &StacksScreen, stack: &Stack) -> Option<Span<'static>> {
        if let Some(resource) = screen.hit(stack) {
            return Some(span(format!("has {}", resource.logical_id), self.theme.accent()));
        }
        let flags = &stack.flags;
        if stack.remembered.is_some() && stack.error.is_none() {
            return None;
        }
        let unreadable = || {
            stack.resources.iter().find(|resource| {
                let is_written =
                    resource.gap.as_ref().is_some_and(|gap| gap.kind == GapKind::WrittenSinceCheck);
                is_written || resource.is_unreadable() && resource.gap_accepted.is_none()
            })
        };
        let note = match (stack.activity, flags.first()) {
            (Some(Activity::Waiting { .. }), _) => Some("another detection is running".to_owned()),
            (_, Some(flag)) => Some(flag.describe()),
            _ => stack.error.as_ref().map(ToString::to_string).or_else(|| {
                let resource = unreadable()?;
                Some(format!("{}: {}", resource.logical_id, resource.gap.as_ref()?.kind.label()))
            }),
        };
        note.map(|note| self.prose(&note, self.theme.warning()))
    }

    fn deployment(self, stack: &Stack) -> Line<'static> {
        let Some(instance) = &stack.instance else { return Line::default() };
        let style = if instance.failure_reason().is_some() {
            self.theme.warning()
        } else {
            self.theme.dim()
        };
        let reason = instance.deployment_reason.as_ref().or(instance.check_failure.as_ref());
        let flag = stack.flags.first().map(|flag| span(flag.describe(), self.theme.warning()));
        let note = flag.or_else(|| reason.map(|reason| self.prose(reason, style))).map(Line::from);
        let note = note
            .or_else(|| self.worst_of(stack))
            .or_else(|| self.awaits_live_reads(stack))
            .unwrap_or_default();
        let gap = plain(if note.width() > 0 { "  " } else { "" });
        joined([Line::from(vec![span(&instance.deployment, style), gap]), note])
    }

    /// Loading a stack brings only AWS's last results.
    pub(in crate::tui) fn awaits_live_reads(self, stack: &Stack) -> Option<Line<'static>> {
        let is_due = self.app.setup.live_reads
            && stack.drift_status > StackDriftStatus::Outdated
            && assess::lacks_live_reads(stack);
        is_due.then(|| span("AWS's result only, no live read yet", self.theme.warning()).into())
    }

    /// The finding that most needs attention, so that the list alone says what happened.
    fn worst_of(self, stack: &Stack) -> Option<Line<'static>> {
        let findings = stack.resources.iter().filter_map(Resource::worst_finding);
        let worst = findings.filter(|it| !it.is_folded()).min_by_key(|it| it.rank())?;
        Some(joined([
            padded(self.severity_or_verdict(worst), if worst.needs_attention() { 9 } else { 11 })
                .into(),
            self.headline(worst),
        ]))
    }
}
