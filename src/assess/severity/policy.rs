//! Rates a change to an IAM policy by what the policy now allows or no longer denies.

use std::borrow::Cow;
use std::collections::HashSet;

use itertools::Itertools;
use serde_json::Value;

use super::wording::{shortened, shortened_to};
use super::{Impact, elements};
use crate::catalog::values::is_unknown;
use crate::diff::embedded;
use crate::diff::evidence::{Evidence, Sides, bare};
use crate::model::{Severity, wildcard};

/// IAM's own size limits keep a policy far below this; the comparison is quadratic.
const MAX_POLICY_BYTES: usize = 64 * 1024;

/// The longest principal or resource that a headline names. Generated names need this much.
const MAX_NAME_CHARS: usize = 128;

/// Parts of a statement that are compared only for equality.
const EXCEPTIONS: [&str; 3] = ["NotAction", "NotResource", "NotPrincipal"];

/// Condition keys that name the caller's account, alone or in an ARN.
const ACCOUNT_KEYS: [&str; 4] =
    ["aws:SourceArn", "aws:SourceAccount", "aws:SourceOwner", "aws:PrincipalAccount"];

const OTHER_PARTS: [&str; 6] = ["Sid", "Effect", "Principal", "Action", "Resource", "Condition"];

/// Recognises a policy by its content, so that it is read as one under any property name.
pub(super) fn is_document_or_statement(value: &Value) -> bool {
    elements(value.get("Statement")).iter().chain([value]).any(is_statement)
}

fn is_statement(value: &Value) -> bool {
    matches!(value.get("Effect").and_then(Value::as_str), Some("Allow" | "Deny"))
        && value.get("Action").or(value.get("NotAction")).is_some()
}

/// Whether these keys lead from a policy to its statements, or into one. WAF has a `Statement` too.
pub(super) fn is_statement_path(keys: &[&str], sides: Sides<'_>) -> bool {
    match keys {
        ["Statement"] => sides.values().flat_map(|it| elements(Some(it))).any(is_statement),
        ["Statement", part, ..] => OTHER_PARTS.contains(part) || EXCEPTIONS.contains(part),
        _ => false,
    }
}

/// Takes policies, lists of statements or statements, and the `whole` policies that they are part
/// of, as far as those are known. `account` is the stack's. `None` if they grant the same.
pub(super) fn compare(sides: Sides<'_>, whole: Sides<'_>, account: &str) -> Option<Impact> {
    if sides.values().chain(whole.values()).any(|policy| bare(policy).len() > MAX_POLICY_BYTES) {
        return Some(Impact { severity: Severity::High, headline: "policy changed".to_owned() });
    }
    let [before, after] = [sides.expected, sides.actual].map(statements);
    let all_before = [before.clone(), statements(whole.expected)].concat();
    let all_after = [after.clone(), statements(whole.actual)].concat();
    let say = |verb, severity, it: PolicyStatement| Impact {
        severity,
        headline: format!("policy {verb} {}", it.describe(account)),
    };
    let allowed = not_covered_by(&after, &all_before, "Allow").map(|it| {
        let is_critical = it.is_broad() || it.adds_principal(&all_before);
        say("now allows", if is_critical { Severity::Critical } else { Severity::High }, it)
    });
    let undenied = not_covered_by(&before, &all_after, "Deny").map(|it| {
        let severity = if it.is_broad() { Severity::Critical } else { Severity::High };
        say("no longer denies", severity, it)
    });
    let denied = not_covered_by(&after, &all_before, "Deny")
        .map(|it| say("now denies", Severity::Medium, it));
    let withdrawn = not_covered_by(&before, &all_after, "Allow")
        .map(|it| say("no longer allows", Severity::Medium, it));
    allowed.chain(undenied).chain(denied).chain(withdrawn).min_by_key(|impact| impact.severity)
}

/// For a resource that is one statement, such as a Lambda permission, if its principal is everyone
/// and it has lost the last property that limited that.
pub(super) fn opened_permission(evidence: &Evidence<'_>) -> Option<Impact> {
    const LIMITS: [&str; 5] =
        ["EventSourceToken", "OrganizationId", "PrincipalOrgID", "SourceAccount", "SourceArn"];
    let key = evidence.keys().exactly_one().ok().filter(|key| LIMITS.contains(key))?;
    let actual = &evidence.confirmed_by?.actual;
    let is_open =
        actual["Principal"] == "*" && LIMITS.iter().all(|limit| actual.get(limit).is_none());
    is_open.then(|| Impact {
        severity: Severity::Critical,
        headline: format!("now open to anyone ({key} was removed)"),
    })
}

/// For a part of a statement whose effect is not known, so that any change may widen access.
pub(super) fn rate_fragment(keys: &[&str], sides: Sides<'_>) -> Severity {
    let is_in = |part| keys.contains(&part);
    match strings(sides.actual) {
        _ if is_in("Sid") => Severity::Low,
        now if now.iter().any(|word| word == "*") => Severity::Critical,
        now if is_in("Action") && now.iter().any(|it| is_broad_action(it)) => Severity::Critical,
        _ => Severity::High,
    }
}

#[derive(Clone)]
struct PolicyStatement {
    effect: String,
    actions: Vec<String>,
    resources: Vec<String>,
    principals: Vec<String>,
    exceptions: [Option<Value>; 3],
    condition: Option<Value>,
}

fn statements(policy: Option<&Value>) -> Vec<PolicyStatement> {
    let opened = policy.and_then(Value::as_str).and_then(embedded);
    let policy = opened.as_ref().or(policy);
    let list = elements(policy.and_then(|policy| policy.get("Statement")).or(policy));
    list.iter().filter_map(PolicyStatement::of).collect()
}

/// The parts of the statements in `these` with this effect that no statement in `those` covers.
fn not_covered_by<'a>(
    these: &'a [PolicyStatement],
    those: &'a [PolicyStatement],
    effect: &'a str,
) -> impl Iterator<Item = PolicyStatement> + 'a {
    these.iter().filter(move |it| it.effect == effect).filter_map(move |statement| {
        let peers = those.iter().filter(|it| it.is_no_stricter_than(statement)).collect_vec();
        let reaching = peers.iter().filter(|peer| peer.covers_targets_of(statement));
        let granted = reaching.flat_map(|peer| lowercase(&peer.actions)).collect_vec();
        let is_granted = matcher(&granted);
        let mut rest = statement.clone();
        rest.actions.retain(|action| !is_granted(&action.to_ascii_lowercase()));
        // Name only the new resources or principals, where those are what is new.
        let actions = lowercase(&rest.actions);
        if let Some(peer) = peers.iter().find(|peer| cover(&lowercase(&peer.actions), &actions)) {
            keep_new(&mut rest.resources, &peer.resources);
            keep_new(&mut rest.principals, &peer.principals);
        }
        (!rest.actions.is_empty()).then_some(rest)
    })
}

fn keep_new(strings: &mut Vec<String>, known: &[String]) {
    if !cover(known, strings) {
        let is_known = matcher(known);
        strings.retain(|word| !is_known(word));
    }
}

fn cover(patterns: &[String], strings: &[String]) -> bool {
    strings.iter().map(String::as_str).all(matcher(patterns))
}

/// Whether a word fits any of the patterns. Most are plain, and a policy may have hundreds.
fn matcher(patterns: &[String]) -> impl Fn(&str) -> bool {
    let (wild, plain): (HashSet<_>, HashSet<_>) = patterns
        .iter()
        .map(String::as_str)
        .partition(|pattern| pattern.contains('*') && !is_unknown(pattern));
    move |word| plain.contains(word) || wild.iter().any(|pattern| wildcard::matches(pattern, word))
}

fn lowercase(actions: &[String]) -> Vec<String> {
    actions.iter().map(|action| action.to_ascii_lowercase()).collect()
}

impl PolicyStatement {
    fn of(statement: &Value) -> Option<Self> {
        // NotAction and its relatives match everything except the listed values.
        let part = |key: &str| match statement.get(format!("Not{key}")) {
            Some(_) => vec!["*".to_owned()],
            None => strings(statement.get(key)),
        };
        Some(Self {
            effect: statement.get("Effect")?.as_str()?.to_owned(),
            actions: part("Action"),
            resources: part("Resource"),
            principals: part("Principal"),
            exceptions: EXCEPTIONS.map(|key| statement.get(key).cloned()),
            condition: statement.get("Condition").cloned(),
        })
    }

    fn is_no_stricter_than(&self, other: &Self) -> bool {
        let mut exceptions = self.exceptions.iter().zip(&other.exceptions);
        self.effect == other.effect
            && exceptions.all(|(own, other)| own.is_none() || own == other)
            && self.condition.as_ref().is_none_or(|own| follows_from(own, other.condition.as_ref()))
    }

    fn covers_targets_of(&self, other: &Self) -> bool {
        cover(&self.resources, &other.resources) && cover(&self.principals, &other.principals)
    }

    fn is_broad(&self) -> bool {
        self.actions.iter().any(|it| is_broad_action(it))
            || self.principals.iter().any(|it| it == "*") && !self.is_for_own_account()
    }

    /// Whether its condition admits only callers of the account that has its resources.
    fn is_for_own_account(&self) -> bool {
        let account_in = |arn: &str| arn.split(':').nth(4).map(str::to_owned);
        let own = self.resources.iter().map(|arn| account_in(arn)).all_equal_value().ok().flatten();
        let Some(own) = own.filter(|account| account.len() == 12 && !account.contains('*')) else {
            return false;
        };
        let operators = ["ArnEquals", "ArnLike", "StringEquals", "StringLike"].into_iter();
        let tests =
            operators.filter_map(|operator| self.condition.as_ref()?.get(operator)?.as_object());
        tests.flatten().any(|(key, values)| {
            let is_own = |value: &String| *value == own || account_in(value).as_ref() == Some(&own);
            ACCOUNT_KEYS.iter().any(|known| known.eq_ignore_ascii_case(key))
                && strings(Some(values)).iter().all(is_own)
        })
    }

    fn adds_principal(&self, before: &[Self]) -> bool {
        let allowed = before.iter().filter(|it| it.effect == "Allow");
        let known = allowed.flat_map(|it| it.principals.clone()).collect_vec();
        // A policy shows the unique id of a role or a user only once that has been deleted.
        let is_deleted = |principal: &str| {
            ["AROA", "AIDA"].iter().any(|start| principal.starts_with(start))
                && !principal.contains(':')
        };
        let is_new = |principal: &String| {
            !principal.ends_with(".amazonaws.com")
                && !known.contains(principal)
                && !is_deleted(principal)
        };
        !self.is_for_own_account() && self.principals.iter().any(is_new)
    }

    /// Who comes first, because a narrow column cuts the end.
    fn describe(&self, account: &str) -> String {
        let is_for_all = self.principals.iter().any(|principal| principal == "*");
        let named =
            || list_briefly(&self.principals, |principal| name_principal(principal, account));
        let mut text = match self.effect.as_str() {
            _ if self.principals.is_empty() => String::new(),
            "Allow" if is_for_all => "anyone to call ".to_owned(),
            "Allow" => format!("{} to call ", named()),
            _ if is_for_all => "everyone ".to_owned(),
            _ => format!("{} ", named()),
        };
        text += &list_briefly(&self.actions, shortened);
        if !self.resources.is_empty() {
            text += &format!(" on {}", list_briefly(&self.resources, name_uncut));
        }
        if self.exceptions.iter().any(Option::is_some) {
            text += ", with exceptions";
        }
        if self.condition.is_some() {
            text += ", under a condition";
        }
        text
    }
}

/// Whether `condition` holds for every request for which `stricter` does: each of its tests is in
/// `stricter` too, where it accepts no other value.
fn follows_from(condition: &Value, stricter: Option<&Value>) -> bool {
    let follows = |operator: &str, key: &str, values: &Value| {
        let theirs = stricter?.get(operator)?.get(key)?;
        let [ours, theirs] = [values, theirs].map(|it| HashSet::<_>::from_iter(strings(Some(it))));
        Some(if operator.contains("Not") {
            ours.is_subset(&theirs)
        } else {
            theirs.is_subset(&ours)
        })
    };
    let holds = |(operator, tests): (&String, &Value)| {
        let follow =
            |(key, values): (&String, &Value)| follows(operator, key, values) == Some(true);
        tests.as_object().is_some_and(|tests| tests.iter().all(follow))
    };
    Some(condition) == stricter || condition.as_object().is_some_and(|it| it.iter().all(holds))
}

/// All actions of a service, or an action that can grant further permissions.
fn is_broad_action(action: &str) -> bool {
    let action = action.to_ascii_lowercase();
    let only_reads = action.starts_with("iam:get") || action.starts_with("iam:list");
    action == "*"
        || action.ends_with(":*")
        || action.starts_with("sts:assumerole")
        || action.starts_with("iam:") && !only_reads
}

/// The strings of a value, a list or a map of principals.
fn strings(value: Option<&Value>) -> Vec<String> {
    match value {
        Some(Value::Object(members)) => members.values().flat_map(|it| strings(Some(it))).collect(),
        value => elements(value).iter().map(bare).map(Cow::into_owned).collect(),
    }
}

/// An ARN by its resource part, after its account if that is not the stack's.
fn name_principal(principal: &str, own_account: &str) -> Option<String> {
    let Some(("arn", _, "iam" | "sts", _, account, resource)) =
        principal.splitn(6, ':').collect_tuple()
    else {
        return name_uncut(principal);
    };
    Some(match (account == own_account, resource) {
        (true, "root") => "its own account".to_owned(),
        (true, _) => name_uncut(resource)?,
        (false, "root") => format!("account {}", shortened(account)?),
        (false, _) => format!("{}'s {}", shortened(account)?, name_uncut(resource)?),
    })
}

/// A long ARN by its resource part. That is never cut, since masking finds only whole secrets.
fn name_uncut(text: &str) -> Option<String> {
    let resource = text.strip_prefix("arn:").and_then(|arn| arn.splitn(5, ':').nth(4));
    shortened(text).or_else(|| shortened_to(resource.unwrap_or(text), MAX_NAME_CHARS))
}

/// Names the first two, the widest first, and counts the rest.
fn list_briefly(strings: &[String], name: impl Fn(&str) -> Option<String>) -> String {
    let widest_first = strings.iter().sorted_by_key(|word| !is_broad_action(word));
    let named =
        widest_first.take(2).map(|word| name(word).unwrap_or_else(|| "…".into())).join(", ");
    match strings.len().saturating_sub(2) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
