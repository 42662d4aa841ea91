//! Links to a resource's own page in the AWS console, from `assets/rules/console.toml`.

use std::sync::LazyLock;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::{Captures, Regex};
use serde::Deserialize;

use crate::catalog::rule_table::ValuePattern;
use crate::model::{Partition, Scope};

static PAGES: LazyLock<ConsolePages> = LazyLock::new(|| {
    toml::from_str(include_str!("../../assets/rules/console.toml"))
        .expect("the built-in table of console pages is valid")
});

/// The form of an id, where the table gives none.
static PLAIN_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("^[A-Za-z0-9_+=,.@-]+$").expect("a valid pattern"));

const IN_COMPONENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
const IN_PATH: &AsciiSet = &IN_COMPONENT.remove(b':').remove(b'/');

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConsolePages {
    entry: Vec<ConsolePage>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConsolePage {
    types: Vec<String>,
    id: Option<ValuePattern>,
    page: String,
    #[serde(rename = "example")]
    _example: String,
}

/// `None` for a type without a known page, and for an id that does not have the type's form.
pub fn resource_url(scope: &Scope, resource_type: &str, physical_id: &str) -> Option<String> {
    let mut entries =
        PAGES.entry.iter().filter(|entry| entry.types.iter().any(|name| name == resource_type));
    let page = entries.find_map(|entry| {
        let form = entry.id.as_ref().map_or(&*PLAIN_NAME, ValuePattern::regex);
        fill(&entry.page, scope, &form.captures(physical_id)?)
    })?;
    Some(format!("https://{}/{page}", Partition::of_region(&scope.region).console_host))
}

fn fill(template: &str, scope: &Scope, id: &Captures<'_>) -> Option<String> {
    let mut pieces = template.split('{');
    let mut page = pieces.next()?.to_owned();
    for piece in pieces {
        let (placeholder, literal) = piece.split_once('}')?;
        let (name, encoding) = placeholder.split_once(':').unwrap_or((placeholder, ""));
        let value = match (id.name(name), name) {
            (Some(group), _) => group.as_str(),
            (None, "id") => id.get(0)?.as_str(),
            (None, "region") => &scope.region,
            (None, "account") => &scope.account,
            (None, _) => return None,
        };
        page += &encode(value, encoding)?;
        page += literal;
    }
    Some(page)
}

/// `None` for an empty value, and for one with a step that a browser would resolve to another page.
fn encode(value: &str, encoding: &str) -> Option<String> {
    if value.is_empty() || value.split('/').any(|step| matches!(step, "." | "..")) {
        return None;
    }
    let escaped = |set| utf8_percent_encode(value, set).to_string();
    match encoding {
        "" => Some(escaped(IN_COMPONENT)),
        "path" => Some(escaped(IN_PATH)),
        "logs" => Some(escaped(IN_COMPONENT).replace('%', "$25")),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::reference::ResourceReference;
    use crate::catalog::schema;

    const CONSOLE: &str = "https://console.aws.amazon.com/";

    fn scope() -> Scope {
        Scope::new("111122223333", "eu-west-1")
    }

    fn url(resource_type: &str, physical_id: &str) -> Option<String> {
        resource_url(&scope(), &format!("AWS::{resource_type}"), physical_id)
    }

    /// Each type with an id.
    fn examples() -> impl Iterator<Item = (&'static str, &'static str)> {
        let entries = PAGES.entry.iter();
        entries.flat_map(|entry| entry.types.iter().map(|name| (&**name, &*entry._example)))
    }

    #[test]
    fn every_example_has_a_page_and_most_lead_back_to_their_resource() {
        // `ResourceReference` does not read these pages.
        #[rustfmt::skip]
        let one_way = [
            "::ApiGateway", "::AutoScaling::", "::Backup::", "::CertificateManager::", "::CloudFront::", "::CodePipeline::",
            "::ECR::", "::EKS::", "::ElasticLoadBalancingV2::", "::Events::", "::Kinesis", "::SecretsManager::", "::SSM::",
        ];
        for (resource_type, id) in examples() {
            assert!(schema::service_prefix(resource_type).is_some(), "{resource_type}");
            let url = resource_url(&scope(), resource_type, id).expect(resource_type);
            if !one_way.iter().any(|service| resource_type.contains(service)) {
                let reference = ResourceReference::new(&url);
                assert!(reference.matches(&scope(), resource_type, Some(id)), "{url}");
            }
        }
    }

    #[test]
    fn each_console_gets_the_id_in_its_own_form() {
        #[rustfmt::skip]
        let cases = [
            ("Logs::LogGroup", "/app/api", "cloudwatch/home?region=eu-west-1#logsV2:log-groups/log-group/$252Fapp$252Fapi"),
            ("SSM::Parameter", "/shop/url", "systems-manager/parameters/shop/url/description?region=eu-west-1"),
            ("ECR::Repository", "shop/api", "ecr/repositories/private/111122223333/shop/api?region=eu-west-1"),
            ("Events::Rule", "orders|paid", "events/home?region=eu-west-1#/eventbus/orders/rules/paid"),
            ("SecretsManager::Secret", "arn:aws:secretsmanager:eu-west-1:111122223333:secret:shop/db-a1B2c3",
                "secretsmanager/secret?name=shop%2Fdb&region=eu-west-1"),
            ("SNS::Subscription", "arn:aws:sns:us-east-2:111122223333:alerts:0a1b",
                "sns/v3/home?region=us-east-2#/subscription/arn:aws:sns:us-east-2:111122223333:alerts:0a1b"),
        ];
        for (resource_type, id, page) in cases {
            assert_eq!(url(resource_type, id), Some(format!("{CONSOLE}{page}")));
        }
    }

    #[test]
    fn the_host_is_the_partitions() {
        let url = resource_url(&Scope::new("111122223333", "cn-north-1"), "AWS::S3::Bucket", "a");
        assert_eq!(url.unwrap(), "https://console.amazonaws.cn/s3/buckets/a?region=cn-north-1");
    }

    #[test]
    fn an_unknown_type_or_an_id_of_another_form_has_no_page() {
        for (resource_type, id) in [
            ("S3::BucketPolicy", "exports"),
            ("S3::Bucket", ""),
            ("S3::Bucket", ".."),
            ("S3::Bucket", "<masked 1>"),
            ("SSM::Parameter", "/a/../../iam"),
            ("EC2::SecurityGroup", "web"),
            ("ECS::Service", "arn:aws:ecs:eu-west-1:111122223333:service/api"),
            ("SQS::Queue", "http://localhost:4566/111122223333/orders"),
        ] {
            assert_eq!(url(resource_type, id), None, "{resource_type} {id}");
        }
    }

    #[test]
    fn no_id_adds_a_parameter_or_a_control_character() {
        let delimiters = |url: &str| url.matches(['?', '&', '#', '=', ';', '@', '\\']).count();
        for (resource_type, id) in examples() {
            let usual = resource_url(&scope(), resource_type, id).unwrap();
            for extra in
                ["?a=b", "&a=b", "#a", ";a=b", "@a.example", "\\a", "\u{1b}[2J", "\n", " é"]
            {
                if let Some(url) = resource_url(&scope(), resource_type, &format!("{id}{extra}")) {
                    assert!(url.starts_with(CONSOLE), "{url}");
                    assert!(url.bytes().all(|byte| byte.is_ascii_graphic()), "{url}");
                    assert_eq!(delimiters(&url), delimiters(&usual), "{url}");
                }
            }
        }
    }
}
