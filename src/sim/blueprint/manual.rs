//! Changes that people make by hand, and that a template has no single property for.

use serde::Deserialize;
use serde_json::Value;

/// Something added to a resource, or switched off, through its own service. Rules, routes and
/// permissions use the property names of their resource types.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ManualChange {
    /// A managed policy's ARN, on a role, user or group.
    AttachPolicy(String),
    /// A policy's name and document, on a role, user or group.
    PutInlinePolicy(String, Value),
    /// The whole policy of a bucket, queue or topic.
    PutPolicy(Value),
    /// Sets all four flags of a bucket's block to false.
    DisablePublicAccessBlock,
    DeletePublicAccessBlock,
    AuthorizeIngress(Value),
    AuthorizeEgress(Value),
    AddPermission(Value),
    /// A function URL with this `AuthType`.
    CreateUrl(String),
    /// A protocol and an endpoint, on a topic.
    Subscribe(String, String),
    CreateRoute(Value),
    /// A resource of this type, whose property of this name is the parent, with these properties.
    AddChild(String, String, Value),
    /// New code for a function.
    UploadCode,
    /// A bucket's ACL lets everyone read it.
    GrantPublicRead,
}
