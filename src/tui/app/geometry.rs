//! Where things are on the screen. Paging, the mouse and loading need it as much as drawing does.

use super::App;
use crate::text;
use crate::tui::screen::{Screen, Tab};

/// A narrower screen has no room for the six tabs with their padding.
const PADDED_TABS_FROM: usize = 90;

/// From the top: identity, tabs, a breadcrumb if drilled in, the banner, the frame, the footer.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub has_breadcrumb: bool,
    /// The line of the frame's top border.
    pub frame_top: usize,
    pub inner_width: usize,
    pub inner_height: usize,
    /// The lines above the list that the History tab's chart takes, with their divider.
    pub summary: usize,
    /// The rows of a list, under its column headings.
    pub rows: usize,
    /// The lines about the selection, under the list and a divider.
    pub details_height: usize,
}

impl Geometry {
    pub const TAB_LINE: usize = 1;

    pub fn first_row(self) -> usize {
        self.frame_top + self.summary + 2
    }
}

impl App {
    pub fn geometry(&self) -> Geometry {
        let (width, height) = self.size;
        let has_breadcrumb = !self.tab_screens().is_at_root();
        let frame_top = 2 + usize::from(has_breadcrumb) + self.banner.len();
        let inner_height = height.saturating_sub(frame_top + 3);
        let details_height = match inner_height {
            _ if matches!(self.screen(), Screen::Detail(_) | Screen::History(_)) => 0,
            0..12 => 0,
            12..26 => 2,
            _ => 5,
        };
        let has_summary = matches!(self.screen(), Screen::History(it) if it.list.cursor.total > 0)
            && inner_height >= 14;
        let summary = if has_summary { (inner_height / 2).min(13) } else { 0 };
        let rows = inner_height
            .saturating_sub(1 + summary + details_height + usize::from(details_height > 0));
        let inner_width = width.saturating_sub(2);
        Geometry {
            has_breadcrumb,
            frame_top,
            inner_width,
            inner_height,
            summary,
            rows,
            details_height,
        }
    }

    /// Each tab's text, padding included. A total that leaves stacks out says so.
    pub fn tab_labels(&self) -> [(Tab, String); Tab::ALL.len()] {
        let overview = &self.overview;
        let findings = match (overview.findings, overview.may_find_more()) {
            (0, true) => String::new(),
            (count, true) => format!(" ≥{count}"),
            (count, false) => format!(" {count}"),
        };
        let coverage =
            match (overview.coverage.total, overview.is_partial() || overview.uncovered > 0) {
                (0, _) => String::new(),
                (_, true) if self.size.0 < PADDED_TABS_FROM => {
                    format!(" ~{}%", overview.coverage.percent())
                }
                (_, true) => format!(" about {}%", overview.coverage.percent()),
                (_, false) => format!(" {}%", overview.coverage.percent()),
            };
        let labels = [
            (Tab::Stacks, "1 Stacks".to_owned()),
            (Tab::StackSets, "2 StackSets".to_owned()),
            (Tab::Findings, format!("3 Findings{findings}")),
            (Tab::Coverage, format!("4 Coverage{coverage}")),
            (Tab::History, "5 History".to_owned()),
            (Tab::Changes, "6 Changes".to_owned()),
        ];
        let before = if self.size.0 < PADDED_TABS_FROM { "" } else { " " };
        labels.map(|(tab, label)| (tab, format!("{before}{label} ")))
    }

    /// Tabs start at the first column and are one column apart.
    pub(super) fn tab_at(&self, column: usize) -> Option<Tab> {
        let mut end = 0;
        self.tab_labels().into_iter().find_map(|(tab, label)| {
            end += text::width(&label) + 1;
            (column < end).then_some(tab)
        })
    }
}
