//! The errors that every service shares, with each protocol's status and code.

use super::{ApiRequest, Protocol};

#[derive(Clone, Debug)]
pub struct ApiError {
    pub status: u16,
    pub code: &'static str,
    pub message: String,
}

impl ApiError {
    pub fn new(status: u16, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into() }
    }

    pub fn validation(message: impl Into<String>) -> Self {
        Self::new(400, "ValidationError", message)
    }

    pub fn constraint(parameter: &str, must: &str) -> Self {
        Self::validation(format!(
            "1 validation error detected: Value at '{parameter}' failed to satisfy constraint: \
             Member must {must}"
        ))
    }

    pub fn invalid_action(request: &ApiRequest) -> Self {
        let message = format!("Could not find operation {}", request.iam_action());
        Self::new(400, "InvalidAction", message)
    }

    pub fn internal() -> Self {
        Self::new(500, "InternalFailure", "The request processing has failed")
    }

    pub fn throttled(request: &ApiRequest) -> Self {
        let (status, code) = match request.service.as_str() {
            "account" => (429, "TooManyRequestsException"),
            "organizations" => (400, "TooManyRequestsException"),
            "cloudtrail" | "cloudcontrolapi" | "logs" | "secretsmanager" => {
                (400, "ThrottlingException")
            }
            "ec2" => (503, "RequestLimitExceeded"),
            "lambda" | "apigateway" => (429, "TooManyRequestsException"),
            "s3" => (503, "SlowDown"),
            "sqs" => (400, "RequestThrottled"),
            _ => (400, "Throttling"),
        };
        Self::new(status, code, "Rate exceeded")
    }

    pub fn is_throttle(&self) -> bool {
        self.message == "Rate exceeded"
    }

    pub fn denied(request: &ApiRequest, message: String) -> Self {
        let (status, code) = match request.service.as_str() {
            "account" | "lambda" | "apigateway" => (403, "AccessDeniedException"),
            "organizations" | "cloudtrail" | "cloudcontrolapi" | "logs" | "secretsmanager" => {
                (400, "AccessDeniedException")
            }
            "ec2" => (403, "UnauthorizedOperation"),
            "sns" => (403, "AuthorizationError"),
            _ => (403, "AccessDenied"),
        };
        Self::new(status, code, message)
    }

    pub fn expired_token(protocol: Protocol) -> Self {
        let message = "The security token included in the request is expired";
        match protocol {
            Protocol::Json => Self::new(400, "ExpiredTokenException", message),
            Protocol::S3 => Self::new(400, "ExpiredToken", message),
            _ => Self::new(403, "ExpiredToken", message),
        }
    }

    pub fn invalid_token(protocol: Protocol) -> Self {
        let message = "The security token included in the request is invalid.";
        match protocol {
            Protocol::Json => Self::new(400, "UnrecognizedClientException", message),
            Protocol::S3 => Self::new(403, "InvalidAccessKeyId", message),
            Protocol::Ec2 => Self::new(401, "AuthFailure", message),
            _ => Self::new(403, "InvalidClientTokenId", message),
        }
    }
}
