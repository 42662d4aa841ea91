//! The endpoints of the services that are called without an SDK client of their own.

use aws_config::SdkConfig;
use aws_types::service_config::ServiceConfigKey;

use crate::aws::action::Service;
use crate::model::Partition;

/// The URL that `--endpoint-url`, the environment or the profile gives for this service.
pub(super) fn configured(config: &SdkConfig, service: Service) -> Option<String> {
    let id = service.sdk_id();
    let key = ServiceConfigKey::builder().service_id(&id).env("AWS_ENDPOINT_URL");
    let key = key.profile("endpoint_url").build().ok();
    let own = config.service_config().zip(key).and_then(|(all, key)| all.load_config(key));
    own.or_else(|| config.endpoint_url().map(str::to_owned))
}

/// IAM has one endpoint in each partition, and is signed for the region that holds it.
pub(super) fn signing_region(service: Service, region: &str) -> &str {
    match service {
        Service::Iam => Partition::of_region(region).iam_region,
        _ => region,
    }
}

/// AWS's own host for the service.
pub(super) fn host(service: Service, region: &str, fips: bool, dual_stack: bool) -> String {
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
    let name = service.prefix() + if fips { "-fips" } else { "" };
    match (service, partition, dual_stack) {
        // These GovCloud hosts are FIPS endpoints already.
        (Service::Iam, "aws-us-gov", _) => format!("iam.us-gov.{domain}"),
        (Service::Ec2, "aws-us-gov", false) => format!("ec2.{region}.{domain}"),
        (Service::Iam, _, true) if partition.starts_with("aws-iso") => format!("{name}.{domain}"),
        (Service::Iam, _, true) => format!("{name}.global.{domain}"),
        (Service::Iam, "aws", false) => format!("{name}.{domain}"),
        (Service::S3, _, true) => format!("{name}.dualstack.{region}.{ipv4_domain}"),
        _ => format!("{name}.{}.{domain}", signing_region(service, region)),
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
            assert_eq!(host(service, region, fips, dual_stack), expected);
        }
    }
}
