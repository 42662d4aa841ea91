//! Reads how a user names a resource: by its physical id, its ARN or its page in the console.
//!
//! CloudFormation knows a resource only by its physical id, which is an ARN for some types, a name
//! for others and a URL for a queue. So one reference gives several ids to look for.

use std::sync::LazyLock;

use itertools::Itertools;
use percent_encoding::percent_decode_str;
use regex::Regex;

use crate::catalog::schema;
use crate::model::{Scope, StackId};

/// A service's console, and what comes before the resource's name in its URLs.
const CONSOLE_PAGES: [(&str, &str); 11] = [
    ("lambda", "/functions/"),
    ("s3", "/buckets/"),
    ("iam", "/roles/details/"),
    ("iam", "/users/details/"),
    ("iam", "/groups/details/"),
    ("dynamodb", "table?name="),
    ("rds", "database:id="),
    ("logs", "/log-group/"),
    ("cloudwatch", ":alarm/"),
    ("kms", "/kms/keys/"),
    ("route53", "#ListRecordSets/"),
];

/// An id that is copied from JSON or from a chat keeps these.
const QUOTES: [char; 10] = ['"', '\'', '`', '“', '”', '‘', '’', '<', '>', ','];

/// Such as `sg-0a1b2c3d` or `i-0a1b2c3d4e5f60718`.
static GENERATED_ID: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b[a-z]+(?:-[a-z]+)?-(?:[0-9a-f]{17}|[0-9a-f]{8})\b").expect("a valid pattern")
});

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ResourceReference {
    /// As the user gave it.
    pub text: String,
    /// The physical ids that it can stand for.
    pub ids: Vec<String>,
    /// The rest is empty where the text does not say.
    service: String,
    account: String,
    region: String,
    /// `role`, `user` and so on. IAM's types can have the same names.
    iam_type: String,
    /// How its ARN ends, where a console URL gives no account.
    arn_ending: Option<String>,
}

impl ResourceReference {
    pub fn new(text: &str) -> Self {
        let text = text.trim().trim_matches(QUOTES).trim();
        let of_bucket = || Self::from_arn(&format!("arn:aws:s3:::{}", text.strip_prefix("s3://")?));
        let reference =
            Self::from_arn(text).or_else(of_bucket).or_else(|| Self::from_console_url(text));
        Self { text: text.to_owned(), ..reference.unwrap_or_else(|| Self::from_id(text)) }
    }

    /// Whether it has the form of an id, an ARN or a URL, and not of a name that a person chose.
    pub fn looks_like_id(&self) -> bool {
        !self.service.is_empty() || self.text.starts_with("https://") || self.is_unique()
    }

    /// Whether only one resource in all accounts and regions can have it.
    pub fn is_unique(&self) -> bool {
        let is_generated = |id: &String| GENERATED_ID.find(id).is_some_and(|it| it.as_str() == id);
        !self.account.is_empty() || self.ids.iter().any(is_generated)
    }

    /// Whether its form rules out a second resource: a generated id, an ARN or a queue's URL. A
    /// bare name can be that of a log group and of a table.
    pub fn names_one_resource(&self) -> bool {
        self.is_unique() || self.ids.iter().any(|id| id.starts_with("arn:") || id.contains("://"))
    }

    /// The stack that it names, if it is a stack's ARN or console page.
    pub fn stack(&self) -> Option<StackId> {
        let id = self.ids.first().filter(|_| self.service == "cloudformation")?;
        Some(StackId::new(id.as_str())).filter(|id| id.parts().is_some())
    }

    /// `None` if the text does not say.
    pub fn region(&self) -> Option<&str> {
        Some(self.region.as_str()).filter(|region| !region.is_empty())
    }

    pub fn can_be_in(&self, scope: &Scope) -> bool {
        let allows = |named: &str, actual: &str| named.is_empty() || named == actual;
        allows(&self.account, &scope.account) && allows(&self.region, &scope.region)
    }

    pub fn matches(&self, scope: &Scope, resource_type: &str, physical_id: Option<&str>) -> bool {
        let Some(physical_id) = physical_id else { return false };
        let is_id = |id: &String| {
            id == physical_id
                || self.service == "sqs"
                    && queue_path(id).is_some_and(|it| Some(it) == queue_path(physical_id))
        };
        let is_of_service = || {
            self.service.is_empty()
                || schema::service_prefix(resource_type).is_none_or(|it| it == self.service)
                    && resource_type.to_lowercase().ends_with(&self.iam_type)
        };
        let has_name = ["AWS::SQS::Queue", "AWS::SNS::Topic"].contains(&resource_type)
            && physical_id.rsplit([':', '/']).next() == Some(&self.text);
        let has_ending =
            self.arn_ending.as_ref().is_some_and(|ending| physical_id.ends_with(ending));
        physical_id == self.text
            || has_name
            || has_ending && self.can_be_in(scope)
            || self.ids.iter().any(is_id)
                && (physical_id.starts_with("arn:") || self.can_be_in(scope) && is_of_service())
    }

    fn from_id(id: &str) -> Self {
        Self { ids: vec![id.to_owned()], ..Self::default() }
    }

    fn from_arn(arn: &str) -> Option<Self> {
        let (partition, service, region, account, resource) =
            arn.strip_prefix("arn:")?.splitn(5, ':').collect_tuple()?;
        let (kind, rest) = resource.split_once(['/', ':']).unwrap_or(("", resource));
        let name = match service {
            "s3" => resource.split('/').next()?.to_owned(),
            "sqs" => {
                let domain =
                    if partition == "aws-cn" { "amazonaws.com.cn" } else { "amazonaws.com" };
                format!("https://sqs.{region}.{domain}/{account}/{resource}")
            }
            // The name follows a path.
            "iam" | "events" => rest.rsplit('/').next()?.to_owned(),
            "ssm" if rest.contains('/') => format!("/{rest}"),
            "cloudwatch" => rest.to_owned(),
            // A function's version or a log group's `:*` follows the name.
            _ => rest.split(':').next()?.to_owned(),
        };
        Some(Self {
            text: String::new(),
            ids: [arn.to_owned(), name].into_iter().filter(|id| !id.is_empty()).collect(),
            service: service.to_owned(),
            account: account.to_owned(),
            region: region.to_owned(),
            iam_type: if service == "iam" { kind.replace('-', "") } else { String::new() },
            arn_ending: None,
        })
    }

    fn from_ecs_page(page: &str) -> Option<Self> {
        let steps = page.strip_prefix("ecs/")?.split(['/', '?', '#', '&']).collect_vec();
        let start =
            steps.iter().position(|step| ["clusters", "task-definitions"].contains(step))?;
        let (ids, arn_ending) = match steps[start..] {
            ["clusters", cluster, "services", service, ..] if !service.contains('=') => {
                (Vec::new(), Some(format!(":service/{cluster}/{service}")))
            }
            ["clusters", cluster, ..] => (vec![cluster.to_owned()], None),
            ["task-definitions", family, revision, ..] => {
                (Vec::new(), Some(format!(":task-definition/{family}:{revision}")))
            }
            _ => return None,
        };
        Some(Self { ids, arn_ending, service: "ecs".to_owned(), ..Self::default() })
    }

    fn from_console_url(url: &str) -> Option<Self> {
        let (host, page) = url.strip_prefix("https://")?.split_once('/')?;
        if !host.contains("console.aws.amazon.") && !host.contains("console.amazonaws") {
            return None;
        }
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let is_global = ["iam", "s3", "route53"].iter().any(|it| page.starts_with(it));
        let region = page.split(['?', '&', '#']).find_map(|it| it.strip_prefix("region="));
        let region = region.filter(|_| !is_global).unwrap_or_default().to_owned();
        // An ARN or a queue's URL is one encoded part of the page's own URL.
        let whole_id = page.split(['/', '?', '&', '=', '#', ';']).map(decode).find_map(|part| {
            Self::from_arn(&part)
                .or_else(|| part.starts_with("https://").then(|| Self::from_id(&part)))
        });
        let by_name = || {
            CONSOLE_PAGES.iter().find_map(|(service, before)| {
                let name = page.split_once(before)?.1.split(['/', '?', '&', '#', ';']).next()?;
                // The CloudWatch console encodes twice, and writes the first `%` as `$`.
                let name = decode(&name.replace("$25", "%"));
                Some(Self { service: (*service).to_owned(), ..Self::from_id(&name) })
            })
        };
        let generated = || Some(Self::from_id(GENERATED_ID.find(page)?.as_str()));
        whole_id.or_else(|| {
            Some(Self { region, ..Self::from_ecs_page(page).or_else(by_name).or_else(generated)? })
        })
    }
}

/// The account and name in a queue's URL, whose host depends on the endpoint.
fn queue_path(url: &str) -> Option<&str> {
    Some(url.split_once("://")?.1.split_once('/')?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    const GROUP: &str = "sg-0a1b2c3d4e5f60718";
    const QUEUE: &str = "https://sqs.eu-west-1.amazonaws.com/111122223333/orders";
    const TOPIC: &str = "arn:aws:sns:eu-west-1:111122223333:alerts";
    const CONSOLE: &str = "https://eu-west-1.console.aws.amazon.com";

    fn matches(text: &str, resource_type: &str, physical_id: &str) -> bool {
        let (scope, resource_type) =
            (Scope::new("111122223333", "eu-west-1"), format!("AWS::{resource_type}"));
        ResourceReference::new(&text.replace('@', CONSOLE)).matches(
            &scope,
            &resource_type,
            Some(physical_id),
        )
    }

    #[test]
    fn an_id_an_arn_and_a_console_url_name_the_same_resource() {
        #[rustfmt::skip]
        let cases = [
            (" sg-0a1b2c3d4e5f60718\n", "EC2::SecurityGroup", GROUP),
            ("arn:aws:ec2:eu-west-1:111122223333:security-group/sg-0a1b2c3d4e5f60718", "EC2::SecurityGroup", GROUP),
            ("@/ec2/home?region=eu-west-1#SecurityGroup:groupId=sg-0a1b2c3d4e5f60718", "EC2::SecurityGroup", GROUP),
            ("arn:aws:iam::111122223333:role/service/api", "IAM::Role", "api"),
            ("@/iam/home?region=us-east-1#/roles/details/api?section=permissions", "IAM::Role", "api"),
            ("arn:aws:lambda:eu-west-1:111122223333:function:resize:live", "Lambda::Function", "resize"),
            ("@/lambda/home?region=eu-west-1#/functions/resize?tab=code", "Lambda::Function", "resize"),
            ("arn:aws:logs:eu-west-1:111122223333:log-group:/app/api:*", "Logs::LogGroup", "/app/api"),
            ("@/cloudwatch/home?region=eu-west-1#logsV2:log-groups/log-group/$252Fapp$252Fapi", "Logs::LogGroup", "/app/api"),
            ("arn:aws:s3:::exports/2027/a.csv", "S3::Bucket", "exports"),
            ("@/s3/buckets/exports?region=us-east-1", "S3::Bucket", "exports"),
            ("arn:aws:sqs:eu-west-1:111122223333:orders", "SQS::Queue", QUEUE),
            ("arn:aws:sqs:eu-west-1:111122223333:orders", "SQS::Queue", "http://localhost:4566/111122223333/orders"),
            ("@/sqs/v3/home#/queues/https%3A%2F%2Fsqs.eu-west-1.amazonaws.com%2F111122223333%2Forders", "SQS::Queue", QUEUE),
            ("@/sns/v3/home?region=eu-west-1#/topic/arn:aws:sns:eu-west-1:111122223333:alerts", "SNS::Topic", TOPIC),
        ];
        for (text, resource_type, physical_id) in cases {
            assert!(matches(text, resource_type, physical_id), "{text}");
            assert!(ResourceReference::new(&text.replace('@', CONSOLE)).looks_like_id(), "{text}");
        }
    }

    #[test]
    fn the_same_name_in_another_service_type_account_or_region_is_another_resource() {
        let role = "arn:aws:iam::111122223333:role/orders";
        assert!(
            !matches(role, "DynamoDB::Table", "orders") && !matches(role, "IAM::User", "orders")
        );
        assert!(!matches("arn:aws:iam::444455556666:role/orders", "IAM::Role", "orders"));
        let function = "@/lambda/home?region=us-east-1#/functions/orders";
        assert!(!matches(function, "Lambda::Function", "orders"));
    }

    #[test]
    fn a_stacks_console_page_names_the_stack() {
        let arn = "arn:aws:cloudformation:eu-west-1:111122223333:stack/shop/1";
        let encoded = arn.replace(':', "%3A").replace('/', "%2F");
        let url = format!("{CONSOLE}/cloudformation/home#/stacks/drifts?stackId={encoded}");
        assert_eq!(ResourceReference::new(&url).stack(), Some(StackId::new(arn)));
    }

    #[test]
    fn a_chosen_name_does_not_look_like_an_id() {
        for name in ["payments-prod", "sg-0a1b", "arn:aws", ""] {
            assert!(!ResourceReference::new(name).looks_like_id(), "{name}");
        }
    }
}
