//! A StackSet's instances as a grid of accounts and regions.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;

use crate::model::Assessment;
use crate::tui::app::list::{Cursor, List, Motion};

/// The columns that the label of a line takes.
pub const LABEL_WIDTH: usize = 24;

#[derive(Default)]
pub struct Grid {
    pub lines: Vec<GridLine>,
    /// The regions, where they are the columns.
    pub headings: Vec<Arc<str>>,
    pub cell_width: usize,
    /// Over `lines`.
    pub cursor: Cursor,
    pub column: usize,
    /// The size that it was laid out for.
    fitted: Option<(usize, usize)>,
}

pub struct GridLine {
    pub label: String,
    /// Names the accounts of the band that this line opens.
    pub caption: Option<String>,
    /// Positions in the list; `None` where the set has no instance.
    pub cells: Vec<Option<usize>>,
}

impl Grid {
    pub fn invalidate(&mut self) {
        self.fitted = None;
    }

    /// Lays out the list's rows, if they or the size have changed. Few accounts get a line each.
    /// Many become one character each, in bands with a line for each region, so that all fit.
    pub fn fit(
        &mut self,
        assessment: &Assessment,
        list: &List<usize>,
        width: usize,
        height: usize,
    ) {
        if self.fitted.replace((width, height)) == Some((width, height)) {
            return;
        }
        let scopes = list
            .rows()
            .enumerate()
            .filter_map(|(row, &at)| Some((&assessment.stack_at(at)?.scope, row)));
        let scopes: Vec<_> = scopes.sorted().collect();
        let regions: BTreeSet<_> = scopes.iter().map(|(scope, _)| &scope.region).collect();
        let accounts: Vec<(&str, Vec<Option<usize>>)> = scopes
            .chunk_by(|(a, _), (b, _)| a.account == b.account)
            .filter_map(|instances| {
                let account = &instances.first()?.0.account;
                let cell =
                    |region| instances.iter().find(|it| it.0.region == region).map(|it| it.1);
                let cells = regions.iter().map(|&region| cell(Arc::clone(region))).collect();
                Some((assessment.account_label(account), cells))
            })
            .sorted()
            .collect();

        let room = width.saturating_sub(LABEL_WIDTH).max(1);
        let heading_width = regions.iter().map(|region| region.len() + 2).max().unwrap_or(1);
        if accounts.len() <= height && regions.len() * heading_width <= room {
            self.headings = regions.into_iter().cloned().collect();
            self.cell_width = heading_width;
            let line =
                |(name, cells): (&str, _)| GridLine { label: name.into(), caption: None, cells };
            self.lines = accounts.into_iter().map(line).collect();
        } else {
            let lines_at =
                |cell: usize| accounts.len().div_ceil(band(room / cell)) * (regions.len() + 1);
            self.headings.clear();
            self.cell_width = if lines_at(2) <= height { 2 } else { 1 };
            let bands = accounts.chunks(band(room / self.cell_width));
            self.lines = bands.flat_map(|accounts| band_lines(accounts, &regions)).collect();
        }
        self.cursor.shown = self.lines.len();
        self.find(list.cursor.at);
    }

    /// Moves to the cell of this row of the list.
    pub fn find(&mut self, row: usize) {
        let found = self.lines.iter().enumerate().find_map(|(line, GridLine { cells, .. })| {
            Some((line, cells.iter().position(|&cell| cell == Some(row))?))
        });
        (self.cursor.at, self.column) = found.unwrap_or_default();
    }

    /// Moves to another line, onto the instance nearest the column. Returns its row in the list.
    pub fn go_vertically(&mut self, motion: Motion) -> Option<usize> {
        let from = self.cursor.at;
        let target = motion.from(from, self.lines.len().saturating_sub(1));
        let has_instance = |&line: &usize| self.nearest(line).is_some();
        let onward = (target..self.lines.len()).find(has_instance);
        let back = (0..=target).rev().find(has_instance);
        self.cursor.at = if target < from { back.or(onward) } else { onward.or(back) }?;
        let (column, row) = self.nearest(self.cursor.at)?;
        self.column = column;
        Some(row)
    }

    pub fn go_sideways(&mut self, rightwards: bool) -> Option<usize> {
        let mut instances = self.instances(self.cursor.at);
        let (column, row) = if rightwards {
            instances.find(|&(column, _)| column > self.column)
        } else {
            instances.rfind(|&(column, _)| column < self.column)
        }?;
        drop(instances);
        self.column = column;
        Some(row)
    }

    fn nearest(&self, line: usize) -> Option<(usize, usize)> {
        self.instances(line).min_by_key(|&(column, _)| column.abs_diff(self.column))
    }

    fn instances(&self, line: usize) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        let cells = self.lines.get(line).map_or(&[][..], |line| &line.cells);
        cells.iter().enumerate().filter_map(|(column, cell)| Some((column, (*cell)?)))
    }
}

/// How many accounts a band holds: whole tens, which are easy to count along.
fn band(room: usize) -> usize {
    if room >= 10 { room / 10 * 10 } else { room.max(1) }
}

fn band_lines(
    accounts: &[(&str, Vec<Option<usize>>)],
    regions: &BTreeSet<&Arc<str>>,
) -> Vec<GridLine> {
    let name = |account: Option<&(&str, _)>| account.map_or("", |it| it.0).to_owned();
    let caption = format!("{} … {}", name(accounts.first()), name(accounts.last()));
    let opening = GridLine { label: String::new(), caption: Some(caption), cells: Vec::new() };
    let lines = regions.iter().enumerate().map(|(region, label)| GridLine {
        label: label.to_string(),
        caption: None,
        cells: accounts.iter().map(|(_, cells)| cells.get(region).copied().flatten()).collect(),
    });
    std::iter::once(opening).chain(lines).collect()
}
