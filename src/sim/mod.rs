//! A simulated organization that speaks AWS's wire protocols.
