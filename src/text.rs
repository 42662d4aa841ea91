//! Makes untrusted text visible; measures, cuts and wraps it.
