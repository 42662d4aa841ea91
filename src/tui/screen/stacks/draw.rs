//! The list of stacks, and the list of a StackSet's instances.

use std::collections::BTreeSet;

use itertools::Itertools;
use ratatui::text::{Line, Span};

use super::StacksScreen;
use super::family::StackFamily;
use crate::mask;
use crate::model::{Activity, Finding, GapKind, Load, Stack, StackDriftStatus, StackTags};
use crate::text;
use crate::tui::app::action::Action;
use crate::tui::app::order::Order;
use crate::tui::app::overview::is_worth_reading;
use crate::tui::draw::cells::joined;
use crate::tui::draw::table::{Column, Table};
use crate::tui::draw::{Canvas, View, plain, span};
use crate::tui::screen::words::{awaited_live_reads, changes_of, own_name, stack_label};

/// The first screen names this many profiles.
const PROFILES_NAMED: usize = 12;

impl View<'_> {
    pub(super) fn stacks(self, canvas: &mut Canvas<'_>, screen: &StacksScreen) {
        let (assessment, overview) = (&self.app.assessment, &self.app.overview);
        let set = screen.set.as_ref().and_then(|id| assessment.stack_sets.get(id));
        if let Some(set) = set {
            let checked = || self.checked(self.set_state(set), overview.checked_at(set));
            self.breadcrumb(
                canvas,
                &set.summary.scope.region,
                self.run(set).unwrap_or_else(checked),
            );
        }
        let name = if screen.set.is_some() { "Instances" } else { "Stacks" };
        let room = self.geometry.inner_width.saturating_sub(name.len() + 10);
        let counts = self.status_counts(screen.status_counts, room);
        self.frame(canvas, self.title(name, screen.status_counts.total(), counts));
        // Until a stack is read, its status is the one from AWS's listing, which can be wrong.
        let unread = (screen.set.is_none() && overview.unread > 0)
            .then(|| format!("{} not read yet", overview.unread));
        self.list_status(canvas, &screen.list, screen.status.map(StackDriftStatus::word), unread);
        match &screen.grid {
            Some(grid) => self.grid(canvas, screen, grid),
            None => {
                self.stack_table(canvas, screen);
                let title = screen.selected(assessment).map(|stack| {
                    let name = vec![span(stack_label(assessment, stack), self.theme.strong())];
                    self.dotted([name].into_iter().chain(self.owner_in_title(stack)))
                });
                self.pane(canvas, title);
            }
        }
        self.empty_list(canvas, &screen.list, || match set.map(|set| (&set.load, set.listed)) {
            Some((Load::Failed(_), _)) => "Its instances could not be listed.".to_owned(),
            Some((_, false)) => format!("{} Listing instances…", self.spinner()),
            Some(_) => "This StackSet has no instances.".to_owned(),
            None => self.why_no_stacks(),
        });
    }

    fn why_no_stacks(self) -> String {
        let (app, palette) = (self.app, self.app.setup.keymap.label(Action::Palette));
        if app.overview.listing {
            return format!("{} Listing stacks…", self.spinner());
        } else if !app.is_connected() {
            return "These files have only StackSet instances. They are in the StackSets tab."
                .into();
        }
        let profiles = match app.setup.profiles.split_at_checked(PROFILES_NAMED) {
            Some((named, rest @ [_, ..])) => {
                format!("{} and {} more", named.join(", "), rest.len())
            }
            _ => app.setup.profiles.join(", "),
        };
        let profiles = match app.setup.profiles.first() {
            Some(first) => format!(
                "Profiles in your AWS configuration: {profiles}.\nTo use one, type {palette}profile {first}"
            ),
            None => {
                "No AWS profile was found. `aws configure` or `aws login` makes one.".to_owned()
            }
        };
        format!(
            "No stack was listed.\n \n{profiles}\nTo look in another region, type {palette}region \
             eu-west-1 or {palette}region all\n \nTo try cfndrift without an AWS account, quit and \
             run: cfndrift --demo"
        )
    }

    /// Where there is no room for both and the headline, a severity takes the place of DRIFTED.
    fn stack_table(self, canvas: &mut Canvas<'_>, screen: &StacksScreen) {
        let (assessment, order) = (&self.app.assessment, &screen.stack_order);
        let is_set = screen.set.is_some();
        let longest_name = if screen.is_tree() { order.longest_name } else { order.longest_path };
        let account = if is_set { 20 } else { 12 };
        let table = |has_severity| {
            let columns = [
                Column::text("STACK", longest_name, 16, 36).only_if(!is_set).sorts(Order::Name),
                Column::text("ACCOUNT", order.longest_account, account, account)
                    .only_if(is_set || order.many_accounts)
                    .sorts(Order::Account),
                Column::fixed("ID", 12)
                    .only_if(is_set && !assessment.account_names.is_empty())
                    .optional(3),
                Column::text("OU", 20, 16, 16).only_if(is_set).optional(2).sorts(Order::Location),
                Column::fixed("REGION", order.longest_region.max(6))
                    .only_if(is_set || order.many_regions)
                    .sorts(Order::Region),
                Column::fixed("DRIFT", 15).sorts(Order::Worst),
                Column::fixed("SEVERITY", 8).only_if(has_severity).sorts(Order::Severity),
                Column::headline("FINDING").sorts(Order::Severity),
                self.owner_column().only_if(!is_set).optional(1),
                Column::number("COVERAGE", 8).optional(0).sorts(Order::LeastCovered),
                Column::number("CHECKED", 7).sorts(Order::OldestCheck),
            ];
            Table::new(columns, self.geometry.inner_width)
        };
        let has_severity = table(true).has_wanted_widths;
        let table = table(has_severity);
        let has_coverage = table.has(Order::LeastCovered);
        self.table(canvas, &screen.list, &table, |_, &at| {
            let (stack, family) = (assessment.stack_at(at)?, screen.family(assessment, at)?);
            let members = screen.members(assessment, at);
            let resources = members.iter().flat_map(|member| &member.resources);
            let changes = resources.flat_map(changes_of).filter(|finding| !finding.is_folded());
            let changes = changes.collect_vec();
            let worst = changes.iter().copied().min_by_key(|finding| {
                (!finding.needs_attention(), finding.severity, finding.rank())
            });
            let attention = changes.iter().filter(|finding| finding.needs_attention()).count();
            let mut state = Line::from(self.stack_state(stack, family.drift_status));
            if let Some(worst) = worst.filter(|_| attention > 0 && stack.activity.is_none()) {
                if !has_severity && stack.remembered.is_none() {
                    state = self.drifted(worst).into();
                }
                state.extend((attention > 1).then(|| plain(format!(" {attention}"))));
            }
            let note =
                self.stack_note(screen, stack, worst, !has_severity && stack.remembered.is_some());
            Some([
                self.stack_name(screen, stack),
                plain(assessment.account_label(&stack.scope.account)).into(),
                self.dim(&stack.scope.account),
                self.dim(stack.unit_label().unwrap_or_default()),
                plain(&stack.scope.region).into(),
                state,
                worst.map(|worst| self.severity(worst).into()).unwrap_or_default(),
                joined([
                    self.news_of(stack),
                    note.unwrap_or_else(|| self.unchecked_note(stack, family, has_coverage)),
                ]),
                self.owners([stack]),
                self.stack_coverage(stack, family),
                self.stack_age(stack),
            ])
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

    /// Only with `owner-tag`.
    pub(in crate::tui) fn owner_column(self) -> Column {
        Column::text("OWNER", 12, 9, 9)
            .only_if(self.app.setup.owner_tag.is_some())
            .sorts(Order::Owner)
    }

    pub(in crate::tui) fn owner_in_title(self, stack: &Stack) -> Option<Vec<Span<'static>>> {
        stack.tag(self.app.setup.owner_tag.as_ref()?)?;
        Some(joined([self.dim("owner "), self.owners([stack])]).spans)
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
                self.dim(mask::tags(&owner).values().next().map_or("", String::as_str))
            }
            _ => self.dim(format!("{} owners", owners.len())),
        }
    }

    fn stack_coverage(self, stack: &Stack, family: StackFamily) -> Line<'static> {
        let coming = self.app.is_connected() && is_worth_reading(stack) && stack.summary.is_some();
        match stack.load {
            _ if stack.drift_status == StackDriftStatus::Skipped => Line::default(),
            _ if family.inventoried => self.fraction(family.tally.coverage()),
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

    /// The finding that most needs attention, so that the list alone says what happened. A `!`
    /// before it says that a warning follows.
    fn stack_note(
        self,
        screen: &StacksScreen,
        stack: &Stack,
        worst: Option<&Finding>,
        with_severity: bool,
    ) -> Option<Line<'static>> {
        let Some(worst) = worst else {
            let hit = screen.hit(stack).map(|resource| format!("has {}", resource.name()));
            let hit = hit.map(|hit| span(hit, self.theme.accent()));
            return hit.or_else(|| self.stack_warning(stack)).map(Line::from);
        };
        let mut line = Line::default();
        if with_severity {
            line.extend([self.severity(worst), plain(" ")]);
        }
        if let Some(resource) = screen.hit(stack) {
            line.push_span(span(format!("has {}", resource.name()), self.theme.accent()));
            return Some(line);
        }
        let warning = self.stack_warning(stack);
        line.extend(warning.as_ref().map(|warning| span("! ", warning.style)));
        line.extend(self.headline(worst));
        line.extend(
            warning.into_iter().flat_map(|warning| [span(" · ", self.theme.dim()), warning]),
        );
        Some(line)
    }

    fn stack_warning(self, stack: &Stack) -> Option<Span<'static>> {
        if stack.remembered.is_some() && stack.error.is_none() {
            return None;
        }
        let of_deployment = || {
            let instance = stack.instance.as_ref()?;
            let reason = instance.deployment_reason.as_ref().or(instance.check_failure.as_ref());
            let state = Some(&*instance.deployment).filter(|&state| state != "SUCCEEDED");
            let mut parts = state.into_iter().chain(reason.map(|reason| &**reason)).peekable();
            parts.peek().is_some().then(|| parts.join(": "))
        };
        let of_resource = || {
            stack.resources.iter().find_map(|resource| {
                let gap = resource.gap.as_ref().filter(|gap| {
                    gap.kind == GapKind::WrittenSinceCheck
                        || gap.kind.is_failure() && resource.gap_accepted.is_none()
                })?;
                Some(format!("{}: {}", resource.name(), gap.kind.label()))
            })
        };
        let warning = match (stack.activity, stack.flags.first()) {
            (Some(Activity::Waiting { .. }), _) => "another detection is running".to_owned(),
            (_, Some(flag)) => flag.describe(),
            _ => of_deployment()
                .or_else(|| Some(stack.error.as_ref()?.to_string()))
                .or_else(of_resource)?,
        };
        Some(self.prose(&warning, self.theme.warning()))
    }

    /// What a row without a finding or a warning leaves out. An ordinary state is not worth saying.
    fn unchecked_note(
        self,
        stack: &Stack,
        family: StackFamily,
        has_coverage: bool,
    ) -> Line<'static> {
        let coverage = family.tally.coverage();
        let unchecked = match (coverage.total - coverage.checked) as usize {
            _ if has_coverage || stack.drift_status == StackDriftStatus::Skipped => None,
            _ if !family.inventoried => Some("coverage unknown".to_owned()),
            0 => None,
            unchecked => Some(format!("{} not checked", text::number(unchecked))),
        };
        let awaited = awaited_live_reads(self.app.data(), stack).map(str::to_owned);
        let is_ordinary = |state: &&str| {
            ["CREATE_COMPLETE", "UPDATE_COMPLETE", "IMPORT_COMPLETE"].contains(state)
        };
        let state = stack.state().map(|state| &*state.0).filter(|state| !is_ordinary(state));
        self.dim([state.map(str::to_owned), unchecked, awaited].into_iter().flatten().join(" · "))
    }
}
