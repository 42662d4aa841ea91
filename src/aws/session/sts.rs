//! Sends the STS calls that fetch or verify credentials, paced and logged like any other call.

use std::sync::{Arc, Weak};

use aws_config::SdkConfig;
use aws_config::retry::RetryConfig;
use aws_sdk_sts::error::SdkError;
use futures_util::{FutureExt, TryFutureExt};
use tokio::sync::mpsc::unbounded_channel;

use crate::aws::error::{CallError, ServiceError};
use crate::aws::runtime::CallInfo;
use crate::aws::{AwsRuntime, CallPolicy, Locked};

/// Credentials outlive an engine, so this refers to the runtime of whichever is current.
#[derive(Clone, Debug, Default)]
pub(super) struct StsSender(Arc<Locked<Weak<AwsRuntime>>>);

impl StsSender {
    pub fn use_runtime(&self, runtime: &Arc<AwsRuntime>) {
        *self.0.lock() = Arc::downgrade(runtime);
    }

    pub async fn send<T, E, F>(
        &self,
        config: &SdkConfig,
        info: CallInfo<'_>,
        call: impl Fn(&aws_sdk_sts::Client) -> F + Sync,
    ) -> Result<T, CallError>
    where
        E: ServiceError,
        F: Future<Output = Result<T, SdkError<E>>> + Send,
    {
        // A sign-in with MFA happens before any engine has started.
        let standalone = || Arc::new(AwsRuntime::new(CallPolicy::default(), unbounded_channel().0));
        let runtime = self.0.lock().upgrade().unwrap_or_else(standalone);
        let config = config.to_builder().retry_config(RetryConfig::disabled()).build();
        let client = aws_sdk_sts::Client::new(&config);
        let dispatch = || call(&client).map_err(CallError::from).boxed();
        Ok(runtime.send(info, &dispatch).await?.0)
    }
}
