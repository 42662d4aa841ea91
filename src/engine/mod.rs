//! Queue, pacing, polling and re-checks.
