//! Draws the dashboard.

pub mod diff_view;
pub mod theme;
