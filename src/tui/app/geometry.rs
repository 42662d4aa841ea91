//! Where things are on the screen. Paging and loading need it as much as drawing does.

use super::App;
use crate::tui::screen::ScreenLayout;

/// From this many columns on, the story is beside its list.
const BESIDE_FROM: usize = 140;
/// The list beside the story grows to this width first.
const WIDE_LIST: usize = 108;
const NARROWEST_STORY: usize = 50;

/// One frame. The screen's own lies under the identity, the tabs, a breadcrumb if a row has been
/// opened, and the banner. Under it is the footer.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    /// The column of the frame's left border, and the line of its top border.
    pub frame_left: usize,
    pub frame_top: usize,
    pub inner_width: usize,
    pub inner_height: usize,
    /// The lines above the list that a chart takes, with their divider.
    pub chart_height: usize,
    /// The rows of a list, under its column headings.
    pub rows: usize,
    pub pane: PanePlace,
}

/// Where the pane about the selected row is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PanePlace {
    Nowhere,
    /// In the last lines of the frame, under a divider.
    Below {
        height: usize,
    },
    /// In a frame of its own, with this inner width.
    Beside {
        width: usize,
    },
}

impl Geometry {
    pub fn first_row(self) -> usize {
        self.frame_top + self.chart_height + 2
    }

    /// The line of the frame's bottom border.
    pub fn bottom(self) -> usize {
        self.frame_top + self.inner_height + 1
    }

    /// The pane as a frame. Below the list, its top border is the divider.
    pub fn of_pane(self) -> Option<Self> {
        let empty = Self { chart_height: 0, rows: 0, pane: PanePlace::Nowhere, ..self };
        match self.pane {
            PanePlace::Nowhere => None,
            PanePlace::Below { height } => {
                Some(Self { frame_top: self.bottom() - height - 1, inner_height: height, ..empty })
            }
            PanePlace::Beside { width } => {
                Some(Self { frame_left: self.inner_width + 2, inner_width: width, ..empty })
            }
        }
    }
}

impl App {
    pub fn geometry(&self) -> Geometry {
        let (width, height) = self.size;
        let has_breadcrumb = self.tab_screens().depth() > 0;
        let frame_top = 2 + usize::from(has_breadcrumb) + self.banner.len();
        let inner_height = height.saturating_sub(frame_top + 3);
        let layout = self.screen().layout();
        let pane = match layout {
            ScreenLayout::Whole | ScreenLayout::Chart => PanePlace::Nowhere,
            ScreenLayout::Story if width >= BESIDE_FROM => {
                let spare = width - WIDE_LIST;
                PanePlace::Beside { width: spare.clamp(NARROWEST_STORY, width * 2 / 5) - 2 }
            }
            _ if inner_height < 12 => PanePlace::Nowhere,
            ScreenLayout::Story => PanePlace::Below { height: (inner_height / 3).clamp(6, 12) },
            ScreenLayout::Notes => PanePlace::Below { height: (inner_height / 5).min(6) },
        };
        let has_chart = layout == ScreenLayout::Chart && inner_height >= 14;
        let chart_height = if has_chart { (inner_height / 2).min(13) } else { 0 };
        let (pane_width, pane_height) = match pane {
            PanePlace::Nowhere => (0, 0),
            PanePlace::Below { height } => (0, height + 1),
            PanePlace::Beside { width } => (width + 2, 0),
        };
        Geometry {
            frame_left: 0,
            frame_top,
            inner_width: width.saturating_sub(2 + pane_width),
            inner_height,
            chart_height,
            rows: inner_height.saturating_sub(1 + chart_height + pane_height),
            pane,
        }
    }
}
