//! The inbox of findings over every stack and instance.

mod draw;

use itertools::Itertools;

use crate::assess::inbox::{InboxKey, InboxRow};
use crate::assess::{EarlierFinding, EarlierFindings, Fate};
use crate::model::{Assessment, Severity};
use crate::tui::app::list::{List, RowKey, cycle};
use crate::tui::app::overview::Overview;
use crate::tui::app::search::{self, EXACT_ONLY};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FindingOrder {
    #[default]
    Worst,
    Rarest,
    Newest,
    Oldest,
}

impl FindingOrder {
    pub fn label(self) -> &'static str {
        match self {
            Self::Worst => "most severe first",
            Self::Rarest => "rarest first",
            Self::Newest => "newest first",
            Self::Oldest => "oldest first",
        }
    }

    pub fn next(self) -> Self {
        cycle(&[Self::Worst, Self::Rarest, Self::Newest, Self::Oldest], self)
    }

    /// A row of unknown age sorts last.
    fn key(self, row: &InboxRow) -> i64 {
        let began = row.began_at.map(|at| at.as_second());
        match self {
            Self::Worst => 0,
            Self::Rarest => row.members.len().try_into().unwrap_or(i64::MAX),
            Self::Newest => began.map_or(i64::MAX, |at| -at),
            Self::Oldest => began.unwrap_or(i64::MAX),
        }
    }
}

#[derive(Default)]
pub struct FindingsScreen {
    pub list: List<InboxKey>,
    pub severity: Option<Severity>,
    /// Equivalent and accepted findings are listed too.
    pub unfolded: bool,
    pub order: FindingOrder,
    /// Since the earlier report.
    pub fixed: Vec<EarlierFinding>,
    /// The row last re-checked. It stays under the cursor even once its finding has gone.
    kept: Option<Box<InboxRow>>,
    /// That row's findings as they were before the re-check.
    before: EarlierFindings,
}

impl RowKey for InboxKey {}

impl FindingsScreen {
    fn all<'a>(&self, overview: &'a Overview) -> &'a [InboxRow] {
        if self.unfolded { &overview.inbox.rows } else { overview.inbox.open() }
    }

    pub fn row<'a>(&'a self, overview: &'a Overview, key: &InboxKey) -> Option<&'a InboxRow> {
        overview.finding(key).or(self.kept.as_deref().filter(|row| row.key == *key))
    }

    pub fn keep_selected(&mut self, overview: &Overview, assessment: &Assessment) {
        let Some(row) = self.list.selected().and_then(|key| overview.finding(key)) else { return };
        let findings = row.members.iter().filter_map(|id| assessment.finding(id));
        self.before = findings.map(EarlierFinding::new).collect();
        self.kept = Some(Box::new(row.clone()));
    }

    /// Whether every finding of the row last re-checked is fixed.
    pub fn is_kept_fixed(&self, assessment: &Assessment) -> bool {
        let fixed = self.before.compare(assessment).filter(|(_, fate)| *fate == Fate::Fixed);
        Some(fixed.count()) == self.kept.as_ref().map(|row| row.members.len())
    }

    pub fn refresh(&mut self, overview: &Overview, assessment: &Assessment) {
        let all = self.all(overview);
        let rows = (all.iter())
            .filter(|row| self.severity.is_none_or(|it| it == row.finding.severity))
            .sorted_by_key(|row| self.order.key(row))
            .map(|row| row.key.clone());
        let mut rows = rows.collect_vec();
        self.kept.take_if(|row| self.list.pinned() != Some(&row.key));
        let gone = self.kept.as_deref().filter(|row| overview.finding(&row.key).is_none());
        if let Some(row) = gone {
            rows.insert(self.list.cursor.at.min(rows.len()), row.key.clone());
        }
        let total = all.len() + usize::from(gone.is_some());
        self.list.fill(rows, total, |key, out| {
            out.extend(overview.finding(key).or(gone).map(|row| text(row, assessment)))
        });
    }

    pub fn search(&mut self, overview: &Overview, assessment: &Assessment) {
        self.list
            .search(|key, out| out.extend(overview.finding(key).map(|row| text(row, assessment))));
    }

    /// Filters by the next severity that occurs, and after the last by none.
    pub fn cycle_severity(&mut self, overview: &Overview) {
        let severities = self.all(overview).iter().map(|row| row.finding.severity);
        self.severity = severities.filter(|&it| Some(it) > self.severity).min();
    }
}

fn text(
    InboxRow { finding, label, resource_type, members, authors, .. }: &InboxRow,
    assessment: &Assessment,
) -> String {
    let (severity, verdict) = (finding.severity.as_str(), finding.verdict.as_str());
    let change = finding.change.map_or("", |change| change.as_str());
    let path = finding.difference().map_or("", |difference| &difference.path);
    let resource_ids = members
        .iter()
        .map(|it| format!("{} {}", it.resource.stack, it.resource.logical_id))
        .join(" ");
    let mut text = format!(
        "{} {label} {resource_type}{EXACT_ONLY}{severity} {verdict} {change} {path} {resource_ids} {}",
        finding.headline,
        authors.iter().map(|author| &author.principal).join(" ")
    );
    let stacks =
        members.iter().map(|it| &it.resource.stack).dedup().filter_map(|id| assessment.stack(id));
    stacks.for_each(|stack| search::write_tags(&mut text, stack));
    text
}
