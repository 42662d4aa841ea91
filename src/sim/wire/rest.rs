//! The REST services, whose action and parameters are in the URL.

use http::request::Parts;
use percent_encoding::percent_decode_str;

use super::Params;

/// The action and its parameters, or `None` for a request that the simulator does not answer.
pub fn route(service: &str, head: &Parts) -> Option<(&'static str, Params)> {
    let mut params = Params::from_form(head.uri.query().unwrap_or_default().as_bytes());
    let in_host = head.uri.host().and_then(|host| host.split_once(".s3")).map(|(bucket, _)| bucket);
    let path = head.uri.path().split('/').filter(|step| !step.is_empty());
    let steps: Vec<_> = in_host.into_iter().chain(path).collect();
    let asks = |setting| params.get(setting).is_some();
    let (action, target) = match (head.method.as_str(), service, &steps[..]) {
        ("GET", "s3", [bucket]) if asks("policy") => ("GetBucketPolicy", Some(("Bucket", bucket))),
        ("GET", "s3", [bucket]) if asks("publicAccessBlock") => {
            ("GetPublicAccessBlock", Some(("Bucket", bucket)))
        }
        ("GET", "lambda", ["2015-03-31", "functions", name, "policy"]) => {
            ("GetPolicy", Some(("FunctionName", name)))
        }
        ("GET", "s3", [bucket]) if asks("acl") => ("GetBucketAcl", Some(("Bucket", bucket))),
        ("GET", "apigateway", ["restapis", id, "resources"]) => {
            ("GetResources", Some(("restApiId", id)))
        }
        ("GET", "lambda", ["2015-03-31", "event-source-mappings"]) => {
            ("ListEventSourceMappings", None)
        }
        ("GET", "lambda", ["2015-03-31", "functions", name, "configuration"]) => {
            ("GetFunctionConfiguration", Some(("FunctionName", name)))
        }
        ("GET", "lambda", ["2021-10-31", "functions", name, "urls"]) => {
            ("ListFunctionUrlConfigs", Some(("FunctionName", name)))
        }
        ("GET", "route53", ["2013-04-01", "hostedzonesbyname"]) => ("ListHostedZonesByName", None),
        ("GET", "route53", ["2013-04-01", "hostedzone", id, "rrset"]) => {
            ("ListResourceRecordSets", Some(("HostedZoneId", id)))
        }
        _ => return None,
    };
    if let Some((name, value)) = target {
        params.0.insert(name.into(), percent_decode_str(value).decode_utf8_lossy().into());
    }
    Some((action, params))
}
