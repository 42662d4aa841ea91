//! Ways from a finding to a fix.
