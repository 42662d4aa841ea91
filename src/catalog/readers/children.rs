//! Children that a parent's model does not show, such as the rules of a listener. [`CHILDREN`] has
//! one row for each kind.

use serde_json::{Value, json};

use super::{Excuse, LiveList, LiveReader, function_name};
use crate::catalog::values::{UNKNOWN, denies, holds_unknown, is_unknown, member, parsed, text};
use crate::catalog::{models, schema};
use crate::model::live::{LiveRead, access_key_ending};
use crate::model::{Declaration, Scope, Severity, StackId};

const FUNCTION: &[&str] = &["AWS::Lambda::Function"];
const LOG_GROUP: &[&str] = &["AWS::Logs::LogGroup"];
const USER_POOL: &[&str] = &["AWS::Cognito::UserPool"];
const HTTP_API: &[&str] = &["AWS::ApiGatewayV2::Api"];
const REST_API: &str = "AWS::ApiGateway::RestApi";
const API_RESOURCE: &str = "AWS::ApiGateway::Resource";
const METHOD: &str = "AWS::ApiGateway::Method";
pub const ACCESS_KEY: &str = "AWS::IAM::AccessKey";
/// The properties by which an API creates children that no resource declares.
const DEFINITION: &[&str] = &["Body", "BodyS3Location", "Target"];

pub struct Children {
    parents: &'static [&'static str],
    /// The type that declares one. Some have none.
    child: &'static [&'static str],
    /// The child's property that names the parent.
    link: &'static [&'static str; 1],
    /// The child's properties that tell it from its siblings. Its physical id stands in for one that
    /// it does not declare.
    key: &'static [&'static str],
    /// The service's own list, where Cloud Control cannot list them by parent.
    read: Option<fn(String) -> LiveRead>,
    /// A parent that declares one of these is not read, since it may create children itself.
    unless: &'static [&'static str],
    /// Where they are shown among the parent's properties.
    pub path: &'static str,
    pub noun: &'static str,
    /// An added one is rated at least this.
    pub severity: Severity,
    /// What deleting one loses for good.
    loses: Option<&'static str>,
}

const ROW: Children = Children {
    parents: &[],
    child: &[],
    link: &[""],
    key: &[],
    read: None,
    unless: &[],
    path: "",
    noun: "",
    severity: Severity::High,
    loses: None,
};

pub static CHILDREN: [Children; 20] = [
    Children {
        parents: &["AWS::ElasticLoadBalancingV2::LoadBalancer"],
        child: &["AWS::ElasticLoadBalancingV2::Listener"],
        link: &["LoadBalancerArn"],
        key: &["ListenerArn"],
        path: "/Listeners",
        noun: "listener",
        ..ROW
    },
    Children {
        parents: &["AWS::ElasticLoadBalancingV2::Listener"],
        child: &["AWS::ElasticLoadBalancingV2::ListenerRule"],
        link: &["ListenerArn"],
        key: &["RuleArn"],
        path: "/ListenerRules",
        noun: "listener rule",
        ..ROW
    },
    Children {
        parents: LOG_GROUP,
        child: &["AWS::Logs::SubscriptionFilter"],
        link: &["LogGroupName"],
        key: &["FilterName"],
        path: "/SubscriptionFilters",
        noun: "subscription filter",
        ..ROW
    },
    Children {
        parents: LOG_GROUP,
        child: &["AWS::Logs::MetricFilter"],
        link: &["LogGroupName"],
        key: &["FilterName"],
        read: Some(LiveRead::MetricFilters),
        path: "/MetricFilters",
        noun: "metric filter",
        severity: Severity::Medium,
        ..ROW
    },
    Children {
        parents: FUNCTION,
        child: &["AWS::Lambda::EventSourceMapping"],
        link: &["FunctionName"],
        key: &["Id"],
        read: Some(LiveRead::EventSourceMappings),
        path: "/EventSourceMappings",
        noun: "event source",
        loses: Some("its position in the source"),
        ..ROW
    },
    Children {
        parents: FUNCTION,
        child: &["AWS::Lambda::EventInvokeConfig"],
        link: &["FunctionName"],
        key: &["Qualifier"],
        path: "/EventInvokeConfigs",
        noun: "invoke configuration",
        severity: Severity::Medium,
        ..ROW
    },
    Children {
        parents: FUNCTION,
        child: &["AWS::Lambda::Alias"],
        link: &["FunctionName"],
        key: &["AliasArn"],
        path: "/Aliases",
        noun: "alias",
        severity: Severity::Medium,
        ..ROW
    },
    Children {
        parents: &[REST_API, API_RESOURCE],
        child: &[METHOD],
        link: &["RestApiId"],
        key: &["ResourceId", "HttpMethod"],
        read: Some(LiveRead::ApiResources),
        unless: &["BodyS3Location", "CloneFrom"],
        path: "/Methods",
        noun: "method",
        ..ROW
    },
    Children {
        parents: &[REST_API],
        child: &[API_RESOURCE],
        link: &["RestApiId"],
        key: &["ResourceId"],
        read: Some(LiveRead::ApiResources),
        unless: &["Body", "BodyS3Location", "CloneFrom"],
        path: "/Resources",
        noun: "API resource",
        loses: Some("all the resources and methods under it"),
        ..ROW
    },
    Children {
        parents: &[REST_API],
        child: &["AWS::ApiGateway::Authorizer"],
        link: &["RestApiId"],
        key: &["AuthorizerId"],
        unless: DEFINITION,
        path: "/Authorizers",
        noun: "authorizer",
        severity: Severity::Medium,
        ..ROW
    },
    Children {
        parents: &[REST_API],
        child: &["AWS::ApiGateway::Stage", "AWS::ApiGateway::Deployment"],
        link: &["RestApiId"],
        key: &["StageName"],
        path: "/Stages",
        noun: "stage",
        ..ROW
    },
    Children {
        parents: HTTP_API,
        child: &["AWS::ApiGatewayV2::Route"],
        link: &["ApiId"],
        key: &["RouteId"],
        unless: &["BodyS3Location", "Target"],
        path: "/Routes",
        noun: "route",
        ..ROW
    },
    Children {
        parents: HTTP_API,
        child: &["AWS::ApiGatewayV2::Integration"],
        link: &["ApiId"],
        key: &["IntegrationId"],
        unless: DEFINITION,
        path: "/Integrations",
        noun: "integration",
        severity: Severity::Medium,
        ..ROW
    },
    Children {
        parents: HTTP_API,
        child: &["AWS::ApiGatewayV2::Stage"],
        link: &["ApiId"],
        key: &["StageName"],
        unless: &["Target"],
        path: "/Stages",
        noun: "stage",
        ..ROW
    },
    Children {
        parents: USER_POOL,
        child: &["AWS::Cognito::UserPoolClient"],
        link: &["UserPoolId"],
        key: &["ClientId"],
        path: "/Clients",
        noun: "user pool client",
        loses: Some("its id and its secret"),
        ..ROW
    },
    Children {
        parents: USER_POOL,
        child: &["AWS::Cognito::UserPoolIdentityProvider"],
        link: &["UserPoolId"],
        key: &["ProviderName"],
        path: "/IdentityProviders",
        noun: "identity provider",
        loses: Some("its secret, and the sign-in of its users"),
        ..ROW
    },
    Children {
        parents: &["AWS::Events::EventBus"],
        child: &["AWS::Events::EventBusPolicy"],
        link: &["EventBusName"],
        key: &["StatementId"],
        unless: &["Policy"],
        path: "/Policy",
        noun: "policy statement",
        ..ROW
    },
    Children {
        parents: &["AWS::SecretsManager::Secret"],
        child: &["AWS::SecretsManager::ResourcePolicy"],
        link: &["SecretId"],
        read: Some(LiveRead::SecretPolicy),
        path: "/ResourcePolicy",
        noun: "resource policy",
        ..ROW
    },
    Children {
        parents: &["AWS::IAM::User"],
        child: &[ACCESS_KEY],
        link: &["UserName"],
        key: &["Id"],
        read: Some(LiveRead::AccessKeys),
        path: "/AccessKeys",
        noun: "access key",
        loses: Some("its secret"),
        ..ROW
    },
    Children {
        parents: &["AWS::S3::Bucket"],
        key: &["Grantee", "Permission"],
        read: Some(LiveRead::PublicGrants),
        path: "/PublicGrants",
        noun: "public grant",
        severity: Severity::Critical,
        ..ROW
    },
];

impl Children {
    /// The row whose children are shown under this top-level property of this type.
    pub fn at(parent_type: &str, property: &str) -> Option<&'static Self> {
        CHILDREN.iter().find(|row| row.parents.contains(&parent_type) && row.path[1..] == *property)
    }

    pub fn has_child_type(child_type: &str) -> bool {
        CHILDREN.iter().any(|row| row.child_type() == Some(child_type))
    }

    pub fn child_type(&self) -> Option<&'static str> {
        self.child.first().copied()
    }

    /// What to call one in a headline.
    pub fn name(&self, item: &Value) -> Option<String> {
        let names =
            ["Path", "RouteKey", "ClientName", "Name", "Priority", "Port", "EventSourceArn"];
        let name = names.iter().find_map(|key| member(item, key));
        match (member(item, "HttpMethod"), name) {
            (Some(method), Some(path)) => Some(format!("{method} {path}")),
            (_, name) => {
                name.or_else(|| Some(self.key(item).join(" ")).filter(|key| !key.is_empty()))
            }
        }
    }

    /// The parent, in the one form in which it is read.
    fn parent(&self, resource: &Declaration) -> String {
        let (kind, &[link]) = (resource.resource_type.as_str(), self.link);
        let name = match self.parents.contains(&kind) && kind != API_RESOURCE {
            true => resource.physical_id.clone(),
            false => member(&resource.properties, link).unwrap_or_else(|| "default".to_owned()),
        };
        let short = match link {
            _ if is_unknown(&name) => None,
            "FunctionName" => function_name(&name).split(':').next(),
            "EventBusName" => name.split_once(":event-bus/").map(|(_, bus)| bus),
            _ => None,
        };
        short.unwrap_or(&name).to_owned()
    }
}

impl LiveReader for Children {
    fn holders(&self) -> &'static [&'static str] {
        self.parents
    }

    fn attachments(&self) -> &'static [&'static str] {
        self.child
    }

    fn needs(&self, resource_type: &str) -> &'static [&'static str] {
        match resource_type {
            API_RESOURCE => &["RestApiId"],
            "AWS::ApiGateway::Deployment" => &["RestApiId", "StageName"],
            "AWS::S3::Bucket" => &["AccessControl"],
            _ if self.parents.contains(&resource_type) => self.unless,
            _ => self.link,
        }
    }

    fn lists(&self, resource: &Declaration) -> Vec<LiveList> {
        let is_parent = self.parents.contains(&resource.resource_type.as_str());
        if is_parent && self.unless.iter().any(|key| resource.properties.get(key).is_some()) {
            return Vec::new();
        }
        let (parent, &[link]) = (self.parent(resource), self.link);
        let read = match self.read {
            Some(read) => read(parent),
            None => LiveRead::Children {
                child_type: self.child_type().unwrap_or_default(),
                link,
                parent,
            },
        };
        vec![LiveList { read, path: self.path }]
    }

    fn items(&self, _: &LiveList, reply: &[Value]) -> Vec<Value> {
        match self.child_type() {
            Some(METHOD) => reply.iter().flat_map(methods).collect(),
            Some(child_type) => {
                reply.iter().map(|item| described(child_type, self.key, item)).collect()
            }
            None => reply.to_vec(),
        }
    }

    fn item(&self, child: &Declaration) -> Value {
        let id = match child.resource_type.as_str() {
            ACCESS_KEY => access_key_ending(&child.physical_id),
            _ => child.physical_id.rsplit('|').next().unwrap_or(UNKNOWN),
        };
        let value = |key: &str| child.properties.get(key).map_or(id.to_owned(), text);
        self.key.iter().map(|&key| (key, value(key))).collect()
    }

    fn key(&self, item: &Value) -> Vec<String> {
        self.key.iter().map(|key| member(item, key).unwrap_or_default()).collect()
    }

    fn excuse(
        &self,
        _: &LiveList,
        item: &Value,
        parent: &Declaration,
        _: &Scope,
    ) -> Option<Excuse> {
        let body = parent.properties.get("Body").map(parsed);
        let is_no_addition = match (self.path, parent.resource_type.as_str()) {
            ("/ListenerRules", _) => item["IsDefault"] == true || item["Priority"] == "default",
            ("/Resources", _) => item["Path"] == "/",
            // Each method is shown on its own resource, and an added resource as a whole.
            ("/Methods", API_RESOURCE) => item["ResourceId"] != parent.physical_id.as_str(),
            ("/Methods", _) => match &body {
                Some(body) => defines(body, &text(&item["HttpMethod"]), &text(&item["Path"])),
                None => item["Path"] != "/",
            },
            ("/Routes", _) => body.is_some_and(|body| {
                let key = text(&item["RouteKey"]);
                let (method, path) = key.split_once(' ').unwrap_or(("ANY", &key));
                defines(&body, method, path)
            }),
            ("/PublicGrants", _) => is_granted_by(&parent.properties["AccessControl"], item),
            _ => false,
        };
        // SAM's definition of an API makes CloudFormation create a stage that nothing declares.
        let is_sams = self.path == "/Stages" && item["StageName"] == "Stage";
        (is_no_addition || is_sams && parent.properties.get("Body").is_some())
            .then_some(Excuse::Expected)
    }

    fn caution(&self, item: &Value, _: &[Value], _: &StackId) -> Option<String> {
        if denies(item) {
            return Some(
                "It denies something, and your organization's automation may have added it."
                    .to_owned(),
            );
        }
        let (noun, loses) = (self.noun, self.loses?);
        Some(format!("Deleting the {noun} loses {loses}, which cannot be put back."))
    }
}

/// The item with the parts of its key, and without those of its properties that only AWS sets.
fn described(child_type: &str, key: &[&str], item: &Value) -> Value {
    let identifier = text(&item["Identifier"]);
    let parts = schema::identifier(child_type).into_iter().zip(identifier.split('|'));
    let parts = parts.filter(|(name, _)| key.contains(name));
    let is_shown = |name: &str| name == "IsDefault" || !models::is_read_only(child_type, &[name]);
    let members = item.as_object().into_iter().flatten().filter(|(name, _)| is_shown(name));
    let members = members.map(|(name, value)| (name.as_str(), value.clone()));
    members.chain(parts.map(|(name, part)| (name, part.into()))).collect()
}

fn methods(resource: &Value) -> impl Iterator<Item = Value> {
    resource["Methods"].as_object().into_iter().flatten().map(|(method, authorization)| {
        json!({
            "Identifier": format!("{}|{method}", text(&resource["Identifier"])),
            "HttpMethod": method,
            "Path": resource["Path"],
            "ResourceId": resource["ResourceId"],
            "AuthorizationType": authorization,
        })
    })
}

/// Whether an OpenAPI document has this method, or may have it.
fn defines(body: &Value, method: &str, path: &str) -> bool {
    let Some(paths) = body["paths"].as_object() else { return true };
    let method = match method {
        "ANY" => "x-amazon-apigateway-any-method".to_owned(),
        named => named.to_lowercase(),
    };
    // A base path may stand before the document's own.
    let is_path = |own: &str| {
        path.trim_matches('/') == own.trim_matches('/')
            || body.get("basePath").is_some() && path.ends_with(own)
            || is_unknown(own)
    };
    paths.iter().any(|(own, methods)| {
        is_path(own)
            && (methods.get(&method).is_some() || !methods.is_object() && holds_unknown(methods))
    })
}

/// Whether a bucket's canned ACL makes this grant.
fn is_granted_by(access_control: &Value, grant: &Value) -> bool {
    let grant = (grant["Grantee"].as_str(), grant["Permission"].as_str());
    matches!(
        (access_control.as_str().unwrap_or_default(), grant),
        ("PublicRead" | "PublicReadWrite", (Some("AllUsers"), Some("READ")))
            | ("PublicReadWrite", (Some("AllUsers"), Some("WRITE")))
            | ("AuthenticatedRead", (Some("AuthenticatedUsers"), Some("READ")))
    )
}
