//! AWS's partitions: separate groups of regions, each with its own ARNs and global services.

#[derive(Debug, PartialEq, Eq)]
pub struct Partition {
    /// As in an ARN.
    pub name: &'static str,
    region_prefix: &'static str,
    /// Where IAM runs and logs its events.
    pub iam_region: &'static str,
    /// The same for Route 53, CloudFront and Organizations.
    pub global_region: &'static str,
    pub console_host: &'static str,
    /// The regions that need no opt-in, separated by spaces.
    default_regions: &'static str,
}

const COMMERCIAL: Partition = Partition::new(
    ("aws", ""),
    "us-east-1",
    "console.aws.amazon.com",
    "ap-northeast-1 ap-northeast-2 ap-northeast-3 ap-south-1 ap-southeast-1 ap-southeast-2 \
     ca-central-1 eu-central-1 eu-north-1 eu-west-1 eu-west-2 eu-west-3 sa-east-1 us-east-1 \
     us-east-2 us-west-1 us-west-2",
);

/// The other partitions that the SDK knows. AWS does not publish the console hosts of the isolated
/// ones, so those are derived from their DNS suffixes.
#[rustfmt::skip]
const OTHERS: &[Partition] = &[
    Partition {
        iam_region: "cn-north-1",
        ..Partition::new(("aws-cn", "cn-"), "cn-northwest-1", "console.amazonaws.cn", "cn-north-1 cn-northwest-1")
    },
    Partition::new(("aws-us-gov", "us-gov-"), "us-gov-west-1", "console.amazonaws-us-gov.com", "us-gov-east-1 us-gov-west-1"),
    Partition::new(("aws-eusc", "eusc-"), "eusc-de-east-1", "console.amazonaws-eusc.eu", "eusc-de-east-1"),
    Partition::new(("aws-iso", "us-iso-"), "us-iso-east-1", "console.c2s.ic.gov", "us-iso-east-1 us-iso-west-1"),
    Partition::new(("aws-iso-b", "us-isob-"), "us-isob-east-1", "console.sc2s.sgov.gov", "us-isob-east-1 us-isob-west-1"),
    Partition::new(("aws-iso-e", "eu-isoe-"), "eu-isoe-west-1", "console.cloud.adc-e.uk", "eu-isoe-west-1"),
    Partition::new(("aws-iso-f", "us-isof-"), "us-isof-south-1", "console.csp.hci.ic.gov", "us-isof-east-1 us-isof-south-1"),
];

impl Partition {
    const fn new(
        (name, region_prefix): (&'static str, &'static str),
        global_region: &'static str,
        console_host: &'static str,
        default_regions: &'static str,
    ) -> Self {
        let iam_region = global_region;
        Self { name, region_prefix, iam_region, global_region, console_host, default_regions }
    }

    pub fn of_region(region: &str) -> &'static Self {
        OTHERS.iter().find(|it| region.starts_with(it.region_prefix)).unwrap_or(&COMMERCIAL)
    }

    pub fn of_arn(arn: &str) -> &'static Self {
        OTHERS.iter().find(|it| arn.split(':').nth(1) == Some(it.name)).unwrap_or(&COMMERCIAL)
    }

    pub fn default_regions(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.default_regions.split(' ')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_region_and_arn_belongs_to_its_own_partition() {
        for partition in OTHERS.iter().chain([&COMMERCIAL]) {
            let global = [partition.iam_region, partition.global_region];
            for region in partition.default_regions().chain(global) {
                assert_eq!(Partition::of_region(region), partition, "{region}");
            }
            assert_eq!(
                Partition::of_arn(&format!("arn:{}:iam::1:root", partition.name)),
                partition
            );
        }
    }
}
