//! Arguments, configuration and commands.
