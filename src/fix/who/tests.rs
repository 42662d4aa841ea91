//! The call that explains the drift comes first, and what cannot have caused it is set apart.

use jiff::SignedDuration;
use serde_json::{Value, json};

use super::*;
use crate::fix::fixture::{self, drifted};
use crate::model::inquiry::CloudTrailEvent;
use crate::model::{Cause, Failure, StackId};

fn hours_ago(hours: i64) -> Timestamp {
    fixture::view().now - SignedDuration::from_hours(hours)
}

fn event(hours: i64, name: &str, record: Value) -> CloudTrailEvent {
    let (id, name) = (hours.to_string(), name.to_owned());
    CloudTrailEvent {
        id,
        at: hours_ago(hours),
        name,
        record: record.to_string(),
        ..CloudTrailEvent::default()
    }
}

fn opening(port: u16) -> Value {
    let ranges = json!({ "items": [{ "cidrIp": "0.0.0.0/0" }] });
    let rule = json!({ "ipProtocol": "tcp", "fromPort": port, "toPort": port, "ipRanges": ranges });
    json!({ "requestParameters": { "groupId": "sg-1", "ipPermissions": { "items": [rule] } } })
}

fn with(mut record: Value, key: &str, value: Value) -> Value {
    record[key] = value;
    record
}

fn ids(candidates: &[Candidate]) -> Vec<String> {
    candidates.iter().map(|it| it.call.id.clone()).collect()
}

#[test]
fn calls_are_ranked_by_what_they_explain_and_then_by_time() {
    let rule = |port| json!({ "IpProtocol": "tcp", "FromPort": port, "ToPort": port, "CidrIp": "0.0.0.0/0" });
    let rules = |rules| json!({ "SecurityGroupIngress": rules });
    let group = drifted(
        "AWS::EC2::SecurityGroup",
        "sg-1",
        rules(json!([rule(443)])),
        rules(json!([rule(443), rule(22)])),
    );
    let (authorize, by_stack) =
        ("AuthorizeSecurityGroupIngress", json!({ "invokedBy": "cloudformation.amazonaws.com" }));
    let events = vec![
        event(-1, authorize, opening(22)),
        event(1, "CreateTags", json!({})),
        event(2, "RevokeSecurityGroupIngress", opening(22)),
        event(3, authorize, opening(8080)),
        event(4, authorize, with(opening(22), "errorCode", json!("Client.UnauthorizedOperation"))),
        event(5, "DescribeSecurityGroups", json!({ "readOnly": true })),
        event(6, authorize, opening(22)),
        event(24, authorize, with(opening(443), "userIdentity", by_stack)),
        event(48, authorize, opening(22)),
    ];
    let ranking = Ranking::of(
        &CloudTrailResults { events, ..CloudTrailResults::default() },
        &group,
        Some(hours_ago(24)),
    );
    assert_eq!(ids(&ranking.since_deployment), ["6", "3", "-1", "1", "2"]);
    assert_eq!(ids(&ranking.before_deployment), ["48"]);
    assert_eq!(ids(&ranking.cloudformation), ["24"]);
}

#[test]
fn a_common_value_explains_nothing_without_its_property() {
    let queue = drifted(
        "AWS::SQS::Queue",
        "q",
        json!({ "DelaySeconds": 5 }),
        json!({ "DelaySeconds": 50 }),
    );
    let match_strength = |attributes: Value| {
        let record = json!({ "requestParameters": { "attributes": attributes } });
        let call = read_call(&event(1, "SetQueueAttributes", record)).unwrap();
        evidence::match_strength(&call, &queue, &queue.findings[0])
    };
    assert_eq!(match_strength(json!({ "DelaySeconds": "50" })), Some(MatchStrength::Explains));
    assert_eq!(match_strength(json!({ "DelaySeconds": "9" })), Some(MatchStrength::Touches));
    assert_eq!(match_strength(json!({ "VisibilityTimeout": "50" })), None);
}

#[test]
fn only_deleting_the_resource_itself_explains_its_deletion() {
    let role = fixture::deleted("AWS::IAM::Role", "api");
    let match_strength = |name| {
        evidence::match_strength(
            &read_call(&event(1, name, json!({}))).unwrap(),
            &role,
            &role.findings[0],
        )
    };
    assert_eq!(
        (match_strength("DeleteRole"), match_strength("DeleteRolePolicy")),
        (Some(MatchStrength::Explains), None)
    );
}

#[test]
fn a_call_says_who_made_it_and_how() {
    let identity =
        json!({ "type": "AssumedRole", "arn": "arn:aws:sts::1:assumed-role/Admin/oncall" });
    let read = |key, value| {
        let record = json!({ "userIdentity": identity, "sourceIPAddress": "203.0.113.7" });
        read_call(&event(
            1,
            "UpdateFunctionConfiguration20150331v2",
            with(record, key, json!(value)),
        ))
        .unwrap()
    };
    let call = read("userAgent", "aws-cli/2.17.0 md/awscrt");
    assert_eq!(
        (&*call.principal.to_string(), &*call.name),
        ("oncall (role Admin)", "UpdateFunctionConfiguration")
    );
    assert_eq!(call.origin(), "CLI at 203.0.113.7");
    assert_eq!(read("sessionCredentialFromConsole", "true").origin(), "console at 203.0.113.7");
    assert_eq!(
        read("sourceIPAddress", "config.amazonaws.com").origin(),
        "service config.amazonaws.com"
    );
}

#[test]
fn a_global_service_is_searched_in_us_east_1_by_name_and_arn() {
    let assessment = fixture::assessment([]);
    let search =
        search(fixture::stack(&assessment), &fixture::deleted("AWS::IAM::Role", "api")).unwrap();
    assert_eq!(search.scope, Scope::new("111122223333", "us-east-1"));
    assert_eq!(search.identifiers, [["api"], ["arn:aws:iam::111122223333:role/api"]]);
    assert_eq!(search.event_sources, ["iam.amazonaws.com"]);
}

#[test]
fn a_summary_counts_each_principals_accounts_and_what_was_not_found() {
    let delay = |seconds| json!({ "DelaySeconds": seconds });
    let queue = drifted("AWS::SQS::Queue", "q", delay(5), delay(50));
    let set_by = |hours, role: &str| {
        let identity = json!({ "arn": format!("arn:aws:sts::1:assumed-role/{role}/oncall") });
        let record = json!({ "userIdentity": identity, "requestParameters": delay(50) });
        let events = vec![event(hours, "SetQueueAttributes", record)];
        CloudTrailResults { events, finished: true, ..CloudTrailResults::default() }
    };
    let denied = Some(Failure::new(Cause::Denied, "Denied."));
    let trails = [
        set_by(5, "AWSReservedSSO_Admin_0a1b"),
        set_by(2, "AWSReservedSSO_Admin_9f8e"),
        set_by(1, "Deploy"),
        CloudTrailResults { finished: true, failure: denied, ..CloudTrailResults::default() },
        CloudTrailResults { finished: true, ..CloudTrailResults::default() },
        CloudTrailResults::default(),
    ];
    let stack =
        |account| Stack::new(StackId::new(format!("arn:aws:cloudformation:r:{account}:stack/s/1")));
    let stacks = (0..trails.len()).map(stack).collect_vec();
    let searched = stacks.iter().zip(&trails).map(|(stack, it)| (stack, &queue, it)).collect_vec();
    let now = fixture::view().now;
    let page = summary(&searched, searched.len(), now).to_text(200);
    let order = [
        "found for 3 of 6 resources",
        "oncall (role AWSReservedSSO_Admin) changed 2 resources in 2 accounts",
        "(5h ago)",
        "(2h ago)",
        "oncall (role Deploy) changed 1 resource in 1 account",
        "Still searching CloudTrail for 1 of 6",
        "Could not search for 1 of 6 resources. The first error: Denied.",
        "matches the drift of 1 of 6",
    ];
    assert!(order.map(|text| page.find(text).expect(&page)).is_sorted(), "{page}");

    let line = |searched @ (_, resource, trail): SearchedResource| {
        let author = author(searched, &resource.findings[0]);
        author.map_or_else(|| why_no_author(trail).1, |author| author.describe(author.time))
    };
    let lines = searched[2..].iter().copied().map(line);
    let starts = [
        &format!("oncall (role Deploy) called SetQueueAttributes {}", hours_ago(1)),
        "Could not",
        "Not known",
        "Searching",
    ];
    lines.zip(starts).for_each(|(line, start)| assert!(line.starts_with(start), "{line}"));
}
