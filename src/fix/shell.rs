//! Builds AWS CLI commands for a POSIX shell, in which every value stays one literal word.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::Value;

use crate::model::{Assessment, Endpoint, Scope, Stack};
use crate::text;
use crate::text::page::Page;

/// No such profile exists, so a command copied from the demo cannot reach a real account.
const DEMO_PROFILE: &str = "cfndrift-demo";
/// The role that reaches every account of the demo.
const DEMO_ROLE: &str = "DriftReader";

/// The profile, region and endpoint that send a command to a stack's account.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CliTarget {
    pub scope: Scope,
    profile: CliProfile,
    endpoint: Option<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum CliProfile {
    Named(Arc<str>),
    Demo,
    /// The credentials of the environment or the machine, which another shell may not share.
    Default,
    /// None is known. `source` is the one that cfndrift itself runs as.
    Missing {
        source: Option<Arc<str>>,
    },
}

impl CliTarget {
    pub fn to(stack: &Stack, assessment: &Assessment) -> Self {
        let listed = stack.summary.as_ref().and_then(|listing| listing.profile.clone());
        let caller = assessment.callers.iter().find(|caller| caller.account == stack.scope.account);
        let endpoint = caller.or(assessment.callers.first()).map(|caller| &caller.endpoint);
        let named = listed.or_else(|| caller?.profile.clone());
        let profile = match (named, endpoint) {
            (_, Some(Endpoint::Demo)) => CliProfile::Demo,
            (Some(profile), _) => CliProfile::Named(profile),
            (None, Some(Endpoint::Configured | Endpoint::Url(_))) if caller.is_some() => {
                CliProfile::Default
            }
            (None, _) => CliProfile::Missing {
                source: assessment.callers.iter().find_map(|it| it.profile.clone()),
            },
        };
        let endpoint = match endpoint {
            Some(Endpoint::Url(url)) => Some(url.clone()),
            _ => None,
        };
        Self { scope: stack.scope.clone(), profile, endpoint }
    }

    /// A policy can name a topic, by its ARN, or a queue, by its URL, in another region.
    pub fn in_region_of(&self, target: &str) -> Self {
        let region = match target.strip_prefix("https://sqs.") {
            Some(host) => host.split('.').next(),
            None => target.strip_prefix("arn:").and_then(|arn| arn.split(':').nth(2)),
        };
        let mut regional = self.clone();
        if let Some(region) = region.filter(|region| !region.is_empty()) {
            regional.scope.region = region.into();
        }
        regional
    }

    /// `operation` is the service and the call, such as `ec2 create-tags`.
    pub fn aws(&self, operation: &str) -> AwsCommand<'_> {
        AwsCommand { cli: self, line: format!("aws {operation}"), literal: true }
    }

    /// A test that passes only in the stack's account. `None` if a profile sends the commands
    /// there.
    pub fn account_test(&self) -> Option<String> {
        let account = self.aws("sts get-caller-identity --query Account --output text").finish()?;
        let test = format!("[ \"$({account})\" = {} ]", quote(&self.scope.account));
        (self.profile == CliProfile::Default).then_some(test)
    }

    /// A `cfndrift` command that reaches the same account. `arguments` must name the stack by ARN.
    pub fn cfndrift(&self, arguments: &str) -> String {
        match &self.profile {
            CliProfile::Demo => {
                format!("cfndrift {arguments} --demo --member-role {DEMO_ROLE}")
            }
            _ => format!("cfndrift {arguments} {}", self.flags()),
        }
    }

    /// The flags that select the stack's account and region, for both `aws` and `cfndrift`.
    fn flags(&self) -> String {
        let profile = match &self.profile {
            CliProfile::Named(profile) => Some(&**profile),
            CliProfile::Demo => Some(DEMO_PROFILE),
            CliProfile::Missing { .. } => Some(&*self.scope.account),
            CliProfile::Default => None,
        };
        let flags = [
            ("profile", profile),
            ("region", Some(&*self.scope.region)),
            ("endpoint-url", self.endpoint.as_deref()),
        ];
        flags.into_iter().filter_map(|(name, value)| Some(flag(name, value?))).join(" ")
    }
}

/// Says how to create the profiles that the commands name, if any are missing.
pub fn explain_profiles<'a>(page: &mut Page, targets: impl IntoIterator<Item = &'a CliTarget>) {
    let missing = targets.into_iter().filter_map(|it| match &it.profile {
        CliProfile::Missing { source } => Some((&it.scope, source.as_deref().unwrap_or("default"))),
        _ => None,
    });
    let missing = missing.unique_by(|(scope, _)| &scope.account).collect_vec();
    let Some(&(scope, source)) = missing.first() else { return };
    let create = |account: &str| {
        format!(
            "aws configure set role_arn arn:{}:iam::{account}:role/ROLE --profile {account} && \
             aws configure set source_profile {} --profile {account}",
            scope.partition(),
            quote(source)
        )
    };
    if missing.len() == 1 {
        let account = &scope.account;
        page.warning(format!(
            "No known profile reaches account {account}, so the commands name a profile \
             \"{account}\" and cannot run in another account by mistake. Put your own profile in \
             its place, or create it with a role there that may make the change."
        ));
        page.command("Create the profile (replace ROLE)", create(&quote(account)));
    } else {
        page.warning(format!(
            "No known profile reaches {} of the accounts. Their commands name a profile called \
             after the account id, so they cannot run in another account by mistake. Create those \
             profiles with a role that may make the change.",
            text::number(missing.len())
        ));
        let accounts = missing.iter().map(|(scope, _)| quote(&scope.account)).join(" ");
        let each = format!("for account in {accounts}; do {}; done", create("\"$account\""));
        page.command("Create the profiles (replace ROLE)", each);
    }
}

pub struct AwsCommand<'a> {
    cli: &'a CliTarget,
    line: String,
    literal: bool,
}

impl AwsCommand<'_> {
    pub fn word(mut self, name: &str, value: &str) -> Self {
        // The AWS CLI replaces such a value with what it finds at that address.
        let fetched: &[&str] = match name {
            "queue-url" => &["file://", "fileb://"],
            _ => &["file://", "fileb://", "http://", "https://"],
        };
        self.literal &= text::visible(value) == value;
        self.literal &= !fetched.iter().any(|scheme| value.starts_with(scheme));
        self.syntax(&flag(name, value))
    }

    pub fn json(self, name: &str, value: &Value) -> Self {
        self.syntax(&flag(name, &value.to_string()))
    }

    /// The whole request. In single quotes, JSON inside JSON is still readable.
    pub fn request(self, input: &Value) -> Self {
        let input = text::visible(&input.to_string()).replace('\'', "\\u0027");
        self.syntax(&format!("--cli-input-json '{input}'"))
    }

    /// Adds our own shell syntax as it is. Never for anything that AWS or a user wrote.
    pub fn syntax(mut self, syntax: &str) -> Self {
        self.line = format!("{} {syntax}", self.line);
        self
    }

    /// `None` if the CLI would not take one of its values literally.
    pub fn finish(self) -> Option<String> {
        self.literal.then(|| format!("{} {}", self.line, self.cli.flags()))
    }
}

/// Reads a map, changes it with a `jq` filter and writes it back, stopping at the first failure.
/// The subshell keeps the live values out of the user's own variables.
pub fn read_modify_write(
    read: AwsCommand,
    filter: &str,
    write: AwsCommand,
    name: &str,
) -> Option<String> {
    let read = read.syntax("--output json").finish()?;
    let write = write.syntax(&format!("--{name} \"$new\"")).finish()?;
    let filter = quote(filter);
    Some(format!("(live=$({read}) && new=$(printf %s \"$live\" | jq -ce {filter}) && {write})"))
}

/// Gives what `query` selects in the output of one call to the next, stopping at the first failure.
pub fn with_result(first: AwsCommand, query: &str, next: AwsCommand, name: &str) -> Option<String> {
    let first = first.word("query", query).syntax("--output text").finish()?;
    let next = next.syntax(&format!("--{name} \"$result\"")).finish()?;
    Some(format!("(result=$({first}) && {next})"))
}

/// For a call that exits 0 even when it fails. `query` selects the errors in its output.
pub fn failing_on(call: AwsCommand, query: &str) -> Option<String> {
    let call = call.word("query", query).syntax("--output text").finish()?;
    Some(format!(
        "(errors=$({call}) && case $errors in ''|None) ;; *) echo \"$errors\" >&2; exit 1;; esac)"
    ))
}

fn flag(name: &str, value: &str) -> String {
    let separator = if value.starts_with('-') { '=' } else { ' ' };
    format!("--{name}{separator}{}", quote(value))
}

/// Invisible characters become JSON's escapes, so what is copied is what is shown.
pub fn quote(word: &str) -> String {
    let word = text::visible(word);
    shlex::try_quote(&word).map(Into::into).unwrap_or_default()
}
