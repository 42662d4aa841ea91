//! The SDK's clients for one account and region, each made when first needed.

use std::sync::OnceLock;

use aws_config::SdkConfig;
use aws_config::retry::RetryConfig;
use aws_config::stalled_stream_protection::StalledStreamProtectionConfig;
use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_runtime_api::client::interceptors::Intercept;
use aws_smithy_runtime_api::client::interceptors::context::BeforeSerializationInterceptorContextRef;
use aws_smithy_runtime_api::client::orchestrator::Metadata;
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;
use aws_smithy_types::config_bag::ConfigBag;

use super::ApiAction;

macro_rules! clients {
    ($($name:ident: $sdk:ident),+ $(,)?) => {
        #[derive(Debug)]
        pub struct SdkClients {
            config: SdkConfig,
            guard: ActionGuard,
            $($name: OnceLock<$sdk::Client>,)+
        }

        impl SdkClients {
            pub(super) fn new(config: SdkConfig, read_only: bool) -> Self {
                // The runtime retries and times each attempt itself, so that all are paced and
                // logged.
                let config = config
                    .into_builder()
                    .retry_config(RetryConfig::disabled())
                    .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
                    .build();
                Self { config, guard: ActionGuard { read_only }, $($name: OnceLock::new(),)+ }
            }

            pub(super) fn config(&self) -> &SdkConfig {
                &self.config
            }

            $(pub fn $name(&self) -> &$sdk::Client {
                self.$name.get_or_init(|| {
                    let config = $sdk::config::Builder::from(&self.config).interceptor(self.guard);
                    $sdk::Client::from_conf(config.build())
                })
            })+
        }
    };
}

clients! {
    cloudcontrol: aws_sdk_cloudcontrol,
    cloudformation: aws_sdk_cloudformation,
    sts: aws_sdk_sts,
}

/// Refuses a request that the table of actions does not allow, whichever action its sender
/// declared.
#[derive(Clone, Copy, Debug)]
struct ActionGuard {
    read_only: bool,
}

impl Intercept for ActionGuard {
    fn name(&self) -> &'static str {
        "ActionGuard"
    }

    fn read_before_serialization(
        &self,
        _: &BeforeSerializationInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        bag: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let name = bag.load::<Metadata>().map_or("an unnamed call", Metadata::name);
        Ok(ApiAction::named(name)?.permit(self.read_only)?)
    }
}
