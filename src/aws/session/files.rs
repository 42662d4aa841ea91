//! The AWS CLI's configuration files and environment variables.

use aws_config::profile::ProfileSet;
use aws_runtime::env_config::file::EnvConfigFiles;
use aws_types::os_shim_internal::{Env, Fs};
use itertools::Itertools;

use crate::aws::error::causes;
use crate::model::{Cause, Failure};

pub(super) async fn read() -> Result<ProfileSet, Failure> {
    let files = EnvConfigFiles::default();
    aws_config::profile::load(&Fs::real(), &Env::real(), &files, None).await.map_err(|error| {
        let why = causes(&error).join(": ").split_whitespace().join(" ");
        let message = format!("The AWS configuration cannot be read: {why}. Correct that file.");
        Failure::new(Cause::Credentials, message)
    })
}

/// An empty variable counts as unset.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}
