//! How a profile reaches AWS: its region, endpoints, proxy and trusted certificates.

use std::collections::HashMap;
use std::path::PathBuf;

use aws_config::profile::{Profile, ProfileSet};
use aws_config::{AppName, BehaviorVersion, Region, SdkConfig};
use aws_runtime::env_config::property::{Properties, PropertiesKey};
use aws_sdk_sts::config::{IdentityCache, SharedHttpClient};
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_http_client::tls::{Provider, TlsContext, TrustStore};
use aws_smithy_http_client::{Builder, Connector};
use aws_types::origin::Origin;
use aws_types::sdk_config;
use aws_types::service_config::{LoadServiceConfig, ServiceConfigKey};
use rustls::RootCertStore;
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;

use super::SessionOptions;
use super::files::variable;
use crate::aws::Locked;
use crate::aws::http::with_checked_replies;
use crate::model::{Cause, Failure, Scope};

pub(super) fn base() -> sdk_config::Builder {
    // The SDK's cache would keep expired keys for a quarter of an hour and cut a prompt short.
    let mut builder = SdkConfig::builder()
        .behavior_version(BehaviorVersion::latest())
        .identity_cache(IdentityCache::no_cache());
    builder.set_app_name(AppName::new("cfndrift").ok());
    builder
}

/// All configuration except credentials. The environment overrides the profile, as in the AWS CLI.
pub(super) fn configure(
    profile: Option<&Profile>,
    files: &ProfileSet,
    options: &SessionOptions,
    clients: &HttpClients,
) -> Result<SdkConfig, Failure> {
    let property = |key: &str| property(profile, key);
    let setting = |key: &str| variable(&format!("AWS_{}", key.to_uppercase())).or(property(key));
    let switch = |key: &str| setting(key).is_some_and(|it| it.eq_ignore_ascii_case("true"));

    let own_region =
        variable("AWS_REGION").or(variable("AWS_DEFAULT_REGION")).or(property("region"));
    let mut builder = base()
        .region(home_region(own_region, options.region.clone()).map(Region::new))
        .http_client(clients.trusting(setting("ca_bundle"))?)
        .use_fips(switch("use_fips_endpoint"))
        .use_dual_stack(switch("use_dualstack_endpoint"));
    if let Some(url) = &options.endpoint_url {
        builder.insert_origin("endpoint_url", Origin::shared_config());
        builder = builder.endpoint_url(url);
    } else if !ignores_endpoints(profile) {
        builder = builder.service_config(Endpoints::of(profile, files));
    }
    Ok(builder.build())
}

pub(super) fn configured_endpoint(
    profile: Option<&Profile>,
    files: &ProfileSet,
    service: &str,
) -> Option<String> {
    Endpoints::of(profile, files).url(service).filter(|_| !ignores_endpoints(profile))
}

fn ignores_endpoints(profile: Option<&Profile>) -> bool {
    let setting = variable("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS")
        .or(property(profile, "ignore_configured_endpoint_urls"));
    setting.is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

fn property(profile: Option<&Profile>, key: &str) -> Option<String> {
    profile?.get(key).filter(|value| !value.is_empty()).map(str::to_owned)
}

fn home_region(own: Option<String>, asked: Option<String>) -> Option<String> {
    let partition = |region: &str| Scope::new("", region).partition();
    match (own, asked) {
        (Some(own), Some(asked)) if partition(&own) != partition(&asked) => Some(asked),
        (own, asked) => own.or(asked),
    }
}

/// The endpoints that the environment and one profile name.
#[derive(Debug)]
struct Endpoints {
    /// The name of the profile's `[services]` section, and the sections to find it in.
    services: Option<(String, Properties)>,
    for_all: Option<String>,
}

impl Endpoints {
    fn of(profile: Option<&Profile>, files: &ProfileSet) -> Self {
        let services = property(profile, "services");
        Self {
            services: services.map(|name| (name, files.other_sections().clone())),
            for_all: property(profile, "endpoint_url"),
        }
    }

    fn url(&self, service: &str) -> Option<String> {
        variable(&format!("AWS_ENDPOINT_URL_{}", service.to_uppercase()))
            .or_else(|| variable("AWS_ENDPOINT_URL"))
            .or_else(|| self.in_profile(service))
    }

    fn in_profile(&self, service: &str) -> Option<String> {
        self.in_section(service).or_else(|| self.for_all.clone())
    }

    fn in_section(&self, service: &str) -> Option<String> {
        let (name, sections) = self.services.as_ref()?;
        let key = PropertiesKey::builder()
            .section_key("services")
            .section_name(name)
            .property_name(service.to_lowercase())
            .sub_property_name("endpoint_url");
        sections.get(&key.build().ok()?).cloned()
    }
}

impl LoadServiceConfig for Endpoints {
    fn load_config(&self, key: ServiceConfigKey<'_>) -> Option<String> {
        (key.profile() == "endpoint_url")
            .then(|| self.url(&key.service_id().replace([' ', '-'], "_")))?
    }
}

/// One connection pool for each CA bundle in use.
#[derive(Debug, Default)]
pub(super) struct HttpClients(Locked<HashMap<Option<String>, SharedHttpClient>>);

impl HttpClients {
    fn trusting(&self, bundle: Option<String>) -> Result<SharedHttpClient, Failure> {
        let mut clients = self.0.lock();
        if let Some(client) = clients.get(&bundle) {
            return Ok(client.clone());
        }
        let tls = bundle.as_deref().map(read_bundle).transpose()?.unwrap_or_default();
        let client = Builder::new().build_with_connector_fn(move |settings, components| {
            let mut connector = Connector::builder()
                .tls_provider(Provider::Rustls(CryptoMode::AwsLc))
                .tls_context(tls.clone())
                .proxy_config(ProxyConfig::from_env());
            connector.set_connector_settings(settings.cloned());
            connector.set_sleep_impl(components.and_then(|it| it.sleep_impl()));
            connector.build()
        });
        let client = with_checked_replies(client);
        clients.insert(bundle, client.clone());
        Ok(client)
    }
}

/// For a server that is not AWS. It trusts the same certificates as `profile` does.
pub(super) fn webhook_connector(
    profile: Option<&Profile>,
    use_proxy: bool,
) -> Result<Connector, Failure> {
    let bundle = variable("AWS_CA_BUNDLE").or(property(profile, "ca_bundle"));
    Ok(Connector::builder()
        .tls_provider(Provider::Rustls(CryptoMode::AwsLc))
        .tls_context(bundle.as_deref().map(read_bundle).transpose()?.unwrap_or_default())
        .proxy_config(if use_proxy { ProxyConfig::from_env() } else { ProxyConfig::disabled() })
        .build())
}

/// The bundle replaces the system's roots, as it does in the AWS CLI.
fn read_bundle(path: &str) -> Result<TlsContext, Failure> {
    let unusable = |why: String| {
        let message = format!(
            "The CA bundle {path} cannot be used: {why}. \
             Point AWS_CA_BUNDLE or ca_bundle at a file of PEM certificates."
        );
        Failure::new(Cause::Other, message)
    };
    let file = match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => PathBuf::from(path),
    };
    let pem = std::fs::read(file).map_err(|error| unusable(error.to_string()))?;
    // The SDK panics on a certificate that it cannot read.
    let certificates: Vec<_> = CertificateDer::pem_slice_iter(&pem).collect();
    if certificates.is_empty() {
        return Err(unusable("it holds no certificate".to_owned()));
    }
    let mut roots = RootCertStore::empty();
    let mut readable = certificates.into_iter().map(|it| it.is_ok_and(|it| roots.add(it).is_ok()));
    if let Some(at) = readable.position(|readable| !readable) {
        return Err(unusable(format!("certificate {} is damaged", at + 1)));
    }
    let trust = TrustStore::empty().with_pem_certificate(pem);
    TlsContext::builder().with_trust_store(trust).build().map_err(|it| unusable(it.to_string()))
}

#[cfg(test)]
mod tests {
    use aws_runtime::env_config::file::{EnvConfigFileKind, EnvConfigFiles};
    use aws_types::os_shim_internal::{Env, Fs};

    use super::*;

    #[tokio::test]
    async fn each_profile_has_its_own_endpoints_and_a_services_own_beats_the_general_one() {
        let config = "[profile a]\nendpoint_url = http://a\nservices = private\n\
            [profile b]\n[services private]\ncloudformation =\n  endpoint_url = http://a-cfn\n";
        let files = EnvConfigFiles::builder().with_contents(EnvConfigFileKind::Config, config);
        let (fs, env, files) = (Fs::from_slice(&[]), Env::from_slice(&[]), files.build());
        let files = aws_config::profile::load(&fs, &env, &files, None).await.unwrap();
        let url =
            |name, service| Endpoints::of(files.get_profile(name), &files).in_profile(service);
        assert_eq!(url("a", "CloudFormation").as_deref(), Some("http://a-cfn"));
        assert_eq!(url("a", "STS").as_deref(), Some("http://a"));
        assert_eq!(url("b", "CloudFormation"), None);
    }
}
