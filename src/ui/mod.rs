//! Draws the dashboard.

pub mod theme;
