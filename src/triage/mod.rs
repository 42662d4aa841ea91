//! Verdicts, severity, masking and accept rules.
