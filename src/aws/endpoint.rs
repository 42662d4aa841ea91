//! The endpoints of the services that are called without an SDK client of their own.

use aws_config::SdkConfig;
use aws_types::service_config::ServiceConfigKey;

use super::action::Service;
use crate::model::Partition;

pub(super) struct Endpoint<'a> {
    /// AWS's own host for the service.
    pub host: String,
    /// The URL that `--endpoint-url`, the environment or the profile gives instead.
    pub configured: Option<String>,
    /// The region that requests are signed for.
    pub region: &'a str,
}

impl<'a> Endpoint<'a> {
    pub fn new(config: &SdkConfig, service: Service, region: &'a str) -> Self {
        let fips = config.use_fips() == Some(true);
        let dual_stack = config.use_dual_stack() == Some(true);
        let configured = configured(config, service);
        let home = home_region(service, region);
        let host = host(service, home, fips, dual_stack);
        Self { host, configured, region: home }
    }
}

fn configured(config: &SdkConfig, service: Service) -> Option<String> {
    let id = service.sdk_id();
    let key = ServiceConfigKey::builder().service_id(&id).env("AWS_ENDPOINT_URL");
    let key = key.profile("endpoint_url").build().ok();
    let own = config.service_config().zip(key).and_then(|(all, key)| all.load_config(key));
    own.or_else(|| config.endpoint_url().map(str::to_owned))
}

/// A global service has one endpoint in each partition, and is signed for the region that holds it.
fn home_region(service: Service, region: &str) -> &str {
    let partition = Partition::of_region(region);
    match service {
        Service::Iam => partition.iam_region,
        Service::Account | Service::Organizations | Service::Route53 => partition.global_region,
        _ => region,
    }
}

fn host(service: Service, region: &str, fips: bool, dual_stack: bool) -> String {
    use Service::{CloudTrail, CloudWatch, Ec2, Iam, Organizations, Route53, S3, Sns, Sqs};
    let partition = Partition::of_region(region).name;
    let (ipv4_domain, dual_domain) = match partition {
        "aws-cn" => ("amazonaws.com.cn", "api.amazonwebservices.com.cn"),
        "aws-eusc" => ("amazonaws.eu", "api.amazonwebservices.eu"),
        "aws-iso" => ("c2s.ic.gov", "api.aws.ic.gov"),
        "aws-iso-b" => ("sc2s.sgov.gov", "api.aws.scloud"),
        "aws-iso-e" => ("cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"),
        "aws-iso-f" => ("csp.hci.ic.gov", "api.aws.hci.ic.gov"),
        _ => ("amazonaws.com", "api.aws"),
    };
    let domain = if dual_stack { dual_domain } else { ipv4_domain };
    // These GovCloud hosts are FIPS endpoints already.
    let is_fips_already = partition == "aws-us-gov"
        && match service {
            CloudWatch | Iam | Organizations | Route53 => true,
            CloudTrail | Ec2 | Sns | Sqs => !dual_stack,
            _ => false,
        };
    let name = service.signing_name() + if fips && !is_fips_already { "-fips" } else { "" };
    let is_isolated = partition.starts_with("aws-iso");
    match (service, partition, dual_stack) {
        (Iam | Route53, "aws-us-gov", _) => format!("{name}.us-gov.{domain}"),
        (Iam, _, true) if !is_isolated => format!("{name}.global.{domain}"),
        (Route53, _, true) if partition == "aws" || !is_isolated && !fips => {
            format!("{name}.global.{domain}")
        }
        (Iam, "aws", false) | (Iam, _, true) | (Route53, ..) => format!("{name}.{domain}"),
        (S3, _, true) => format!("{name}.dualstack.{region}.{ipv4_domain}"),
        _ => format!("{name}.{region}.{domain}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The right-hand sides are what botocore's endpoint rules give.
    #[test]
    fn hosts_follow_the_partition_and_the_fips_and_dual_stack_settings() {
        use Service::{Ec2, Iam, Lambda, S3};
        for (service, region, fips, dual_stack, expected) in [
            (Iam, "eu-west-1", false, false, "iam.amazonaws.com"),
            (Iam, "eu-west-1", true, false, "iam-fips.amazonaws.com"),
            (Iam, "eu-west-1", true, true, "iam-fips.global.api.aws"),
            (Iam, "us-gov-east-1", true, false, "iam.us-gov.amazonaws.com"),
            (Iam, "us-gov-east-1", false, true, "iam.us-gov.api.aws"),
            (Iam, "cn-northwest-1", false, false, "iam.cn-north-1.amazonaws.com.cn"),
            (Iam, "cn-northwest-1", false, true, "iam.global.api.amazonwebservices.com.cn"),
            (Iam, "eusc-de-east-1", false, false, "iam.eusc-de-east-1.amazonaws.eu"),
            (Iam, "us-iso-west-1", false, false, "iam.us-iso-east-1.c2s.ic.gov"),
            (Iam, "us-isob-east-1", false, true, "iam.api.aws.scloud"),
            (Ec2, "eu-west-1", false, false, "ec2.eu-west-1.amazonaws.com"),
            (Ec2, "us-gov-east-1", true, false, "ec2.us-gov-east-1.amazonaws.com"),
            (Ec2, "us-gov-east-1", true, true, "ec2-fips.us-gov-east-1.api.aws"),
            (Lambda, "us-gov-east-1", true, false, "lambda-fips.us-gov-east-1.amazonaws.com"),
            (Lambda, "cn-northwest-1", false, false, "lambda.cn-northwest-1.amazonaws.com.cn"),
            (S3, "eu-west-1", false, false, "s3.eu-west-1.amazonaws.com"),
            (S3, "us-east-1", true, true, "s3-fips.dualstack.us-east-1.amazonaws.com"),
        ] {
            let home = home_region(service, region);
            assert_eq!(host(service, home, fips, dual_stack), expected);
        }
    }
}
