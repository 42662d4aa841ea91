//! Where CloudTrail logs the calls to each type.

use itertools::Itertools;

use super::schema;
use crate::model::{Partition, Scope};

/// The services whose CloudTrail name is neither their IAM prefix nor their type's namespace.
const EVENT_SOURCES: &[(&str, &str)] =
    &[("application-autoscaling", "autoscaling"), ("cloudwatch", "monitoring")];

const GLOBAL_SERVICES: &[&str] = &["CloudFront", "IAM", "Organizations", "Route53"];

/// `EC2` of `AWS::EC2::Instance`. Types that are not AWS's own have none.
pub fn namespace(resource_type: &str) -> Option<&str> {
    resource_type.strip_prefix("AWS::")?.split("::").next()
}

/// `Instance` of `AWS::EC2::Instance`.
pub fn type_name(resource_type: &str) -> &str {
    resource_type.rsplit("::").next().unwrap_or_default()
}

/// The names under which CloudTrail may log the type's service. It is usually the IAM prefix.
pub fn event_sources(resource_type: &str) -> Vec<String> {
    let prefix = schema::service_prefix(resource_type);
    let exception = EVENT_SOURCES.iter().find(|(known, _)| Some(*known) == prefix).map(|it| it.1);
    let names = [exception, prefix, namespace(resource_type)].into_iter().flatten();
    names.map(|name| format!("{}.amazonaws.com", name.to_lowercase())).unique().collect()
}

/// `service` is an event source without its domain.
pub fn is_of_service(resource_type: &str, service: &str) -> bool {
    event_sources(resource_type).contains(&format!("{service}.amazonaws.com"))
}

pub fn is_global(resource_type: &str) -> bool {
    namespace(resource_type).is_some_and(|it| GLOBAL_SERVICES.contains(&it))
}

/// `service` is an event source without its domain.
pub fn is_global_service(service: &str) -> bool {
    GLOBAL_SERVICES.iter().any(|global| global.eq_ignore_ascii_case(service))
}

/// The end of an ARN or a URL, by which a call may name the resource.
pub fn short_name(id: &str) -> Option<&str> {
    let is_address = id.starts_with("arn:") || id.contains("://");
    id.rsplit([':', '/']).find(|part| is_address && !part.is_empty())
}

/// The parts of an id such as `table|destination` that a call has. It can leave out the default
/// bus, and constants such as REGIONAL or IGW. Any other id has no parts.
pub fn id_parts(id: &str) -> impl Iterator<Item = &str> {
    let is_constant =
        |part: &str| part == "default" || part.chars().all(|letter| letter.is_ascii_uppercase());
    id.split('|').filter(move |part| *part != id && !is_constant(part))
}

/// The account and region in which CloudTrail logs the calls to a resource of a stack in `scope`.
pub fn trail_scope(resource_type: &str, scope: &Scope) -> Scope {
    let partition = Partition::of_region(&scope.region);
    let region = match namespace(resource_type) {
        Some("IAM") => partition.iam_region,
        _ if is_global(resource_type) => partition.global_region,
        _ => &scope.region,
    };
    Scope::new(scope.account.clone(), region)
}
