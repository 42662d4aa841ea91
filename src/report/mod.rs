//! The report, its readers and its writers.
