//! Decides which values of a SAM resource can be patched, and which SAM or its `Globals` supply.

use super::SkipReason;
use crate::fix::drifted_value::DriftedValue;
use crate::model::Segment;
use crate::template::{Node, NodeKind, Template};

const TRANSFORM: &str = "AWS::Serverless-2016-10-31";

pub(super) struct SamType {
    /// The end of its type, and its key in `Globals`.
    name: &'static str,
    /// The resource that SAM creates with the same logical id.
    creates: &'static str,
    /// The properties that SAM copies to that resource unchanged, separated by spaces.
    passed_through: &'static str,
}

const TYPES: &[SamType] = &[
    SamType {
        name: "Function",
        creates: "AWS::Lambda::Function",
        passed_through: "Architectures CodeSigningConfigArn Description Environment \
            EphemeralStorage FileSystemConfigs FunctionName Handler ImageConfig KmsKeyArn Layers \
            LoggingConfig MemorySize RecursiveLoop ReservedConcurrentExecutions Role Runtime \
            RuntimeManagementConfig SnapStart Timeout VpcConfig",
    },
    SamType {
        name: "Api",
        creates: "AWS::ApiGateway::RestApi",
        passed_through: "ApiKeySourceType Description MinimumCompressionSize Name",
    },
    SamType {
        name: "SimpleTable",
        creates: "AWS::DynamoDB::Table",
        passed_through: "PointInTimeRecoverySpecification ProvisionedThroughput SSESpecification \
            TableName",
    },
];

impl SamType {
    /// The SAM type `declared`, if it creates a resource of the type `deployed`.
    pub fn creating(declared: &str, deployed: &str) -> Option<&'static Self> {
        let name = declared.strip_prefix("AWS::Serverless::")?;
        TYPES.iter().find(|it| it.name == name && it.creates == deployed)
    }

    /// Succeeds if an edit of the resource's own properties gives the live value.
    pub fn require_own_value(
        &self,
        template: &Template,
        resource: &Node,
        it: &DriftedValue,
    ) -> Result<(), SkipReason> {
        let globals = template.section("Globals").and_then(|it| it.get(self.name));
        let own = resource.get("Properties").and_then(|node| deepest_map_value(node, it.path()));
        let is_passed_through = self.passed_through.split(' ').any(|name| it.key(0) == Some(name));
        // SAM merges maps and joins lists, so only a scalar of the resource's replaces a global.
        let replaces_global = it.actual.value.is_some()
            && own.is_some_and(|it| matches!(it.kind, NodeKind::Scalar(..)));
        match globals.and_then(|node| deepest_map_value(node, it.path())) {
            Some(global) if !(is_passed_through && replaces_global) => Err(SkipReason::Source {
                what: format!("Globals, which every {} shares", self.name),
                line: template.line_number(global.span.start),
            }),
            // SAM generates some values, such as the Role of a function that names none.
            _ if is_passed_through && (own.is_some() || it.expected.value.is_none()) => Ok(()),
            _ if globals.is_some() => Err(SkipReason::Transform(format!(
                "{TRANSFORM}, which builds it from the resource's properties and Globals"
            ))),
            _ => Err(SkipReason::Transform(TRANSFORM.to_owned())),
        }
    }
}

/// The node at `path`, or the first list, function or alias on the way there.
fn deepest_map_value<'a>(node: &'a Node, path: &[Segment]) -> Option<&'a Node> {
    match (path, &node.kind) {
        ([Segment::Key(key), rest @ ..], NodeKind::Map(_)) if node.call().is_none() => {
            deepest_map_value(node.get(key)?, rest)
        }
        _ => Some(node),
    }
}
