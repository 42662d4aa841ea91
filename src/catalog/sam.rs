//! What the SAM transform makes of each property of its resources.

pub const TRANSFORM: &str = "AWS::Serverless-2016-10-31";

/// A function's properties that make up its `Code`.
pub const CODE: [&str; 3] = ["CodeUri", "ImageUri", "InlineCode"];

/// A function's properties that only its generated role depends on.
pub const ONLY_FOR_ROLE: [&str; 3] =
    ["AssumeRolePolicyDocument", "PermissionsBoundary", "Policies"];

/// A function's properties that give other resources, and leave the function itself as it is.
pub const ONLY_FOR_OTHERS: [&str; 6] = [
    "DeploymentPreference",
    "EventInvokeConfig",
    "Events",
    "FunctionUrlConfig",
    "ProvisionedConcurrencyConfig",
    "VersionDescription",
];

pub struct SamType {
    /// The end of its type, and its key in `Globals`.
    pub name: &'static str,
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
        let name = short_name(declared)?;
        TYPES.iter().find(|known| known.name == name && known.creates == deployed)
    }

    pub fn passes_through(&self, property: &str) -> bool {
        self.passed_through.split(' ').any(|name| name == property)
    }
}

/// Such as `Function`. `None` for a type that is not SAM's.
pub fn short_name(resource_type: &str) -> Option<&str> {
    resource_type.strip_prefix("AWS::Serverless::")
}

/// Whether a function's property has no effect on its role, its events and its permissions.
pub fn is_only_for_function(property: &str) -> bool {
    let is_shared = matches!(property, "FunctionName" | "Role" | "VpcConfig");
    CODE.contains(&property) || TYPES[0].passes_through(property) && !is_shared
}

/// Whether a generated resource of this type follows every change of its function.
pub fn follows_function(resource_type: &str) -> bool {
    matches!(
        resource_type,
        "AWS::Lambda::Alias" | "AWS::Lambda::Version" | "AWS::CodeDeploy::DeploymentGroup"
    )
}

/// Whether SAM writes an event of this kind into resources of this type.
pub fn is_edited_for_event(resource_type: &str, event_type: &str) -> bool {
    match event_type {
        "Api" => resource_type.starts_with("AWS::ApiGateway::"),
        "HttpApi" => resource_type.starts_with("AWS::ApiGatewayV2::"),
        "Cognito" => resource_type == "AWS::Cognito::UserPool",
        "S3" => resource_type == "AWS::S3::Bucket",
        _ => false,
    }
}
