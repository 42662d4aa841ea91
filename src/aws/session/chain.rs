//! Where a profile's credentials come from: a root, then the roles assumed with it.

use std::fmt;
use std::sync::Arc;

use aws_config::profile::{Profile, ProfileSet};

use super::files::variable;
use super::role::RoleRequest;
use crate::model::{Cause, Failure};

/// How a profile was chosen. Keys in the environment override it unless `--profile` named it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum ProfileChoice {
    Named(Arc<str>),
    /// By `AWS_PROFILE`, or not at all.
    Ambient(Option<String>),
}

impl ProfileChoice {
    pub fn of(name: Option<&Arc<str>>) -> Self {
        match name {
            Some(name) => Self::Named(name.clone()),
            None => Self::Ambient(variable("AWS_PROFILE").or(variable("AWS_DEFAULT_PROFILE"))),
        }
    }

    /// `None` if the credentials are not those of a profile.
    pub fn name_in_use(&self, files: &ProfileSet) -> Option<Arc<str>> {
        let name = match self {
            Self::Named(name) => return Some(name.clone()),
            Self::Ambient(name) => name.as_deref().unwrap_or("default"),
        };
        let Chain { root, roles } = Chain::resolve(self, files).ok()?;
        let is_ambient = matches!(root, Root::Environment | Root::EnvironmentToken | Root::Machine);
        (!is_ambient || !roles.is_empty()).then(|| name.into())
    }

    /// Only the default profile may be absent, and only if nobody asked for it.
    pub fn find<'a>(&self, files: &'a ProfileSet) -> Result<Option<&'a Profile>, Failure> {
        match self {
            Self::Named(name) => find(name, files).map(Some),
            Self::Ambient(Some(name)) => find(name, files).map(Some),
            Self::Ambient(None) => Ok(files.get_profile("default")),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Chain {
    pub root: Root,
    /// In the order in which they are assumed.
    pub roles: Vec<RoleRequest>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Root {
    Environment,
    /// A web identity that the environment names, as in EKS.
    EnvironmentToken,
    Keys {
        profile: String,
        id: Secret,
        secret: Secret,
        token: Option<Secret>,
    },
    Process {
        profile: String,
        command: Secret,
    },
    Sso {
        profile: String,
    },
    Login {
        profile: String,
    },
    WebIdentity {
        profile: String,
    },
    Container,
    Instance,
    /// Nothing is configured, so the container's or the instance's role is used.
    Machine,
}

/// Text that `Debug` does not show.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<masked>")
    }
}

impl Chain {
    pub fn resolve(choice: &ProfileChoice, files: &ProfileSet) -> Result<Self, Failure> {
        let only = |root| Ok(Self { root, roles: Vec::new() });
        let ambient =
            |name| matches!(choice, ProfileChoice::Ambient(_)) && variable(name).is_some();
        let profile = choice.find(files)?;
        let has_role = profile.is_some_and(|profile| profile.get("role_arn").is_some());
        match profile {
            _ if ambient("AWS_ACCESS_KEY_ID") => only(Root::Environment),
            _ if ambient("AWS_WEB_IDENTITY_TOKEN_FILE") && !has_role => {
                only(Root::EnvironmentToken)
            }
            Some(profile) => Self::walk(profile, files),
            None => only(Root::Machine),
        }
    }

    fn walk<'a>(mut profile: &'a Profile, files: &'a ProfileSet) -> Result<Self, Failure> {
        let mut roles: Vec<RoleRequest> = Vec::new();
        let mut visited = Vec::new();
        let root = loop {
            // A source profile's own keys override its role, so a profile can be its own source.
            if let Some(keys) = keys(profile).filter(|_| !roles.is_empty()) {
                break keys?;
            }
            let Some(role) = role(profile)? else {
                break match root(profile) {
                    Some(root) => root?,
                    None if roles.is_empty() => Root::Machine,
                    None => {
                        return Err(invalid_profile(
                            profile,
                            "is a source_profile without credentials",
                        ));
                    }
                };
            };
            if visited.contains(&profile.name()) {
                return Err(invalid_profile(profile, "is in a loop of source_profile settings"));
            }
            visited.push(profile.name());
            roles.push(role);
            match (profile.get("source_profile"), profile.get("credential_source")) {
                (Some(source), None) => profile = find(source, files)?,
                (None, Some(source)) => break credential_source(profile, source)?,
                _ => {
                    let what = "needs one of source_profile and credential_source for its role_arn";
                    return Err(invalid_profile(profile, what));
                }
            }
        };
        roles.reverse();
        Ok(Self { root, roles })
    }

    /// The chain that leads up to the last role, and that role.
    pub fn split_last(&self) -> Option<(Self, &RoleRequest)> {
        let (last, before) = self.roles.split_last()?;
        Some((Self { root: self.root.clone(), roles: before.to_vec() }, last))
    }

    pub fn is_interactive(&self) -> bool {
        matches!(self.root, Root::Process { .. })
            || self.roles.iter().any(|role| role.mfa_serial.is_some())
    }

    pub fn renewal_hint(&self) -> String {
        let quoted = |name| shlex::try_quote(name).unwrap_or_default();
        match &self.root {
            Root::Sso { profile } => format!("Run `aws sso login --profile {}`.", quoted(profile)),
            Root::Login { profile } => format!("Run `aws login --profile {}`.", quoted(profile)),
            Root::Keys { profile, .. } => {
                format!("Store new keys, as with `aws configure --profile {}`.", quoted(profile))
            }
            Root::Process { profile, .. } => {
                format!("Sign in to the credential_process of profile {profile}.")
            }
            Root::WebIdentity { profile } => {
                format!("Renew the web_identity_token_file of profile {profile}.")
            }
            Root::EnvironmentToken => "Renew the AWS_WEB_IDENTITY_TOKEN_FILE.".to_owned(),
            Root::Environment => "Export new keys and start again, or use --profile.".to_owned(),
            Root::Container | Root::Instance => "Check the role of this machine.".to_owned(),
            Root::Machine => {
                "Run `aws configure` or `aws login`, name a --profile, or try --demo.".to_owned()
            }
        }
    }
}

fn find<'a>(name: &str, files: &'a ProfileSet) -> Result<&'a Profile, Failure> {
    files.get_profile(name).ok_or_else(|| {
        let remedy = match crate::text::nearest(name, files.profiles()) {
            Some(nearest) => format!("Did you mean {nearest}?"),
            None => "`aws configure list-profiles` lists your profiles.".to_owned(),
        };
        Failure::new(Cause::Credentials, format!("There is no AWS profile {name}. {remedy}"))
    })
}

fn role(profile: &Profile) -> Result<Option<RoleRequest>, Failure> {
    let property = |key| profile.get(key).map(str::to_owned);
    let web_identity = profile.get("web_identity_token_file").is_some();
    let Some(arn) = property("role_arn").filter(|_| !web_identity) else { return Ok(None) };
    let seconds = profile.get("duration_seconds").map(str::parse).transpose();
    Ok(Some(RoleRequest {
        arn,
        session_name: property("role_session_name"),
        external_id: property("external_id"),
        mfa_serial: property("mfa_serial"),
        seconds: seconds
            .map_err(|_| invalid_profile(profile, "has a duration_seconds that is not a number"))?,
        is_member: false,
    }))
}

/// In the AWS CLI's order of preference.
fn root(profile: &Profile) -> Option<Result<Root, Failure>> {
    let has = |key| profile.get(key).is_some();
    let name = profile.name().to_owned();
    if has("web_identity_token_file") {
        return Some(Ok(Root::WebIdentity { profile: name }));
    }
    if has("sso_account_id") || has("sso_role_name") {
        return Some(Ok(Root::Sso { profile: name }));
    }
    keys(profile).or_else(|| match profile.get("credential_process") {
        _ if has("login_session") => Some(Ok(Root::Login { profile: name })),
        Some(command) => Some(Ok(Root::Process { profile: name, command: Secret(command.into()) })),
        None => None,
    })
}

fn keys(profile: &Profile) -> Option<Result<Root, Failure>> {
    let get = |key| profile.get(key).filter(|it| !it.is_empty()).map(|it| Secret(it.to_owned()));
    let id = get("aws_access_key_id")?;
    let Some(secret) = get("aws_secret_access_key") else {
        return Some(Err(invalid_profile(profile, "has no aws_secret_access_key")));
    };
    let token = get("aws_session_token").or(get("aws_security_token"));
    Some(Ok(Root::Keys { profile: profile.name().to_owned(), id, secret, token }))
}

fn credential_source(profile: &Profile, source: &str) -> Result<Root, Failure> {
    match &*source.to_ascii_lowercase() {
        "environment" => Ok(Root::Environment),
        "ecscontainer" => Ok(Root::Container),
        "ec2instancemetadata" => Ok(Root::Instance),
        _ => Err(invalid_profile(profile, &format!("has the unknown credential_source {source}"))),
    }
}

fn invalid_profile(profile: &Profile, what: &str) -> Failure {
    let message = format!("Profile {} {what}. Correct it in ~/.aws/config.", profile.name());
    Failure::new(Cause::Credentials, message)
}
