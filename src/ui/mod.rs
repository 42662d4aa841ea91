//! Draws the dashboard.
