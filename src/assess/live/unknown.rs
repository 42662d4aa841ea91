//! Compares a document of which some values are unknown, such as a `NoEcho` parameter.
//!
//! What is unknown stays as small as possible. An unknown value stands for one live value, so the
//! rest of its list is compared, and a value that is open to everyone is never taken to be it. No
//! live value that may be the unknown one is ever shown.

use itertools::{EitherOrBoth, Itertools};
use serde_json::Value;

use crate::catalog::values::{
    UNKNOWN, UNKNOWN_SHAPE, are_alike, elements, holds_unknown, is_open, is_respelled, is_unknown,
    text,
};
use crate::diff;
use crate::mask::{self, MASK};
use crate::model::{Difference, DifferenceKind, Segment};

/// A live document as it can be shown and compared.
pub(super) struct Fitted {
    /// It has the declared value wherever that is unknown and the live one fits it.
    pub actual: Value,
    /// Those places, in the declared document.
    pub not_compared: Vec<Vec<Segment>>,
    /// The live values that were there.
    pub hidden_values: Vec<String>,
}

pub(super) fn fit(expected: &Value, actual: &Value) -> Fitted {
    let mut fitter = Fitter::default();
    let actual = fitter.value(expected, actual);
    Fitted { actual, not_compared: fitter.not_compared, hidden_values: fitter.hidden_values }
}

/// Whether the difference rests on a guess about an unknown value.
pub(super) fn is_guess(difference: &Difference) -> bool {
    let is_unknown_value =
        is_unknown(&difference.expected) && diff::embedded(&difference.expected).is_none();
    is_unknown_value
        || difference.kind == DifferenceKind::NotEqual && is_unknown(&difference.expected)
        || mask::is_masked(&difference.actual)
}

/// A live item, masked wherever the item that may declare it is unknown.
pub(super) fn masked_like(declared: &Value, live: &Value) -> Value {
    let (Value::Object(declared), Value::Object(members)) = (declared, live) else {
        return masked(live);
    };
    let member =
        |(key, value): (&String, &Value)| match declared.get(key).is_some_and(holds_unknown) {
            true => (key.clone(), masked(value)),
            false => (key.clone(), value.clone()),
        };
    members.iter().map(member).collect()
}

#[derive(Default)]
struct Fitter {
    path: Vec<Segment>,
    not_compared: Vec<Vec<Segment>>,
    hidden_values: Vec<String>,
}

impl Fitter {
    fn value(&mut self, expected: &Value, actual: &Value) -> Value {
        if !holds_unknown(expected) {
            return actual.clone();
        }
        match (expected, actual) {
            (Value::Array(expected), _) => self.list(expected, elements(actual)).into(),
            (Value::String(declared), _) if fits(expected, actual) => {
                for live in elements(actual).iter().filter_map(Value::as_str) {
                    self.hidden_values.push(live.to_owned());
                    self.hidden_values.extend(mask::hidden_parts(declared, live));
                }
                self.skip(expected)
            }
            (Value::Object(expected), Value::Object(actual)) => {
                let mut fitted = actual.clone();
                for (key, member) in expected {
                    let value =
                        self.at(Segment::Key(key.clone()), |fitter| match actual.get(key) {
                            Some(live) => Some(fitter.value(member, live)),
                            None => (member == UNKNOWN_SHAPE).then(|| fitter.skip(member)),
                        });
                    fitted.extend(value.map(|value| (key.clone(), value)));
                }
                fitted.into()
            }
            // One value and a list of one mean the same.
            (_, Value::Array(actual)) => {
                let known = self.not_compared.len();
                let fitted = self.list(std::slice::from_ref(expected), actual);
                for path in &mut self.not_compared[known..] {
                    path.remove(self.path.len());
                }
                fitted.into_iter().exactly_one().unwrap_or_else(|all| all.collect())
            }
            _ => masked(actual),
        }
    }

    /// The live elements in the order of the declared ones, and then those that were added.
    fn list(&mut self, expected: &[Value], actual: &[Value]) -> Vec<Value> {
        let mut left = actual.iter().collect_vec();
        let mut take = |is_partner: &dyn Fn(&Value) -> bool| {
            left.iter().position(|live| is_partner(live)).map(|at| left.remove(at))
        };
        let mut partners = vec![None; expected.len()];
        let rounds: [fn(&Value, &Value) -> bool; 4] = [
            |declared, live| !holds_unknown(declared) && are_alike(declared, live),
            is_respelled,
            |declared, live| {
                declared != UNKNOWN_SHAPE
                    && holds_unknown(declared)
                    && are_alike(declared, &fit(declared, live).actual)
            },
            |declared, live| declared == UNKNOWN_SHAPE && fits(declared, live),
        ];
        for is_partner in rounds {
            for (declared, partner) in expected.iter().zip(&mut partners) {
                if partner.is_none() {
                    *partner = take(&|live| is_partner(declared, live));
                }
            }
        }
        let added = pair_the_rest(expected, &mut partners, left);

        let mut fitted = Vec::new();
        for (at, (declared, partner)) in expected.iter().zip(partners).enumerate() {
            fitted.extend(self.at(Segment::Index(at), |fitter| match partner {
                Some(live) => Some(fitter.value(declared, live)),
                None => (declared == UNKNOWN_SHAPE).then(|| fitter.skip(declared)),
            }));
        }
        // Any of them may be the unknown one, and the one that was taken for it may be the
        // addition.
        let may_be_unknown = |live: &Value| {
            expected.iter().any(|declared| {
                holds_unknown(declared) && are_alike(declared, &fit(declared, live).actual)
            })
        };
        for live in added {
            let unknown = expected.iter().find(|declared| holds_unknown(declared));
            fitted.push(match unknown.filter(|_| may_be_unknown(live)) {
                Some(declared) => masked_like(declared, live),
                None => live.clone(),
            });
        }
        fitted
    }

    fn skip(&mut self, unknown: &Value) -> Value {
        self.not_compared.push(self.path.clone());
        unknown.clone()
    }

    fn at<T>(&mut self, step: Segment, work: impl FnOnce(&mut Self) -> T) -> T {
        self.path.push(step);
        let output = work(self);
        self.path.pop();
        output
    }
}

/// Pairs by similarity the elements that have no partner yet. Returns the live ones left over.
fn pair_the_rest<'a>(
    expected: &[Value],
    partners: &mut [Option<&'a Value>],
    left: Vec<&'a Value>,
) -> Vec<&'a Value> {
    let unpaired = partners.iter().positions(Option::is_none).collect_vec();
    let declared = unpaired.iter().map(|&at| expected[at].clone()).collect_vec();
    let mut added = Vec::new();
    for pair in diff::pair(&declared, &left.iter().copied().cloned().collect_vec()) {
        match pair {
            EitherOrBoth::Both(ours, theirs) => partners[unpaired[ours]] = Some(left[theirs]),
            EitherOrBoth::Right(theirs) => added.push(left[theirs]),
            EitherOrBoth::Left(_) => {}
        }
    }
    // An element that was edited beyond recognition may still hold the unknown value.
    for at in unpaired {
        if partners[at].is_none() && holds_unknown(&expected[at]) && !added.is_empty() {
            partners[at] = Some(added.remove(0));
        }
    }
    added
}

/// Whether the live value can be what an unknown string stands for.
pub(super) fn fits(unknown: &Value, live: &Value) -> bool {
    let pattern = text(unknown);
    match live {
        _ if is_public(live) => false,
        Value::Array(_) => pattern == UNKNOWN_SHAPE,
        Value::Object(_) => true,
        scalar => {
            let start =
                [UNKNOWN, "{{resolve:"].iter().filter_map(|marker| pattern.find(marker)).min();
            let end = [UNKNOWN, "}}"]
                .iter()
                .filter_map(|marker| Some(pattern.rfind(marker)? + marker.len()))
                .max();
            let live = text(scalar).to_lowercase();
            let part = |part: Option<&str>| part.unwrap_or_default().to_lowercase();
            live.strip_prefix(&part(start.and_then(|at| pattern.get(..at))))
                .and_then(|rest| rest.strip_suffix(&part(end.and_then(|at| pattern.get(at..)))))
                .is_some_and(|unknown_part| !is_wildcard(unknown_part))
        }
    }
}

/// Whether an ARN, or a part of one, matches every name.
fn is_wildcard(text: &str) -> bool {
    let name = text.strip_prefix("arn:").and_then(|arn| arn.splitn(5, ':').nth(4)).unwrap_or(text);
    name.contains('*') && name.trim_matches(['*', '/', ':']).is_empty()
}

/// Whether a value, a rule, a principal or a policy admits everyone, or allows everything.
fn is_public(value: &Value) -> bool {
    match value {
        Value::String(text) => is_open(text),
        Value::Array(elements) => elements.iter().any(is_public),
        Value::Object(members) if members.contains_key("Effect") => {
            let admits_everyone =
                is_public(&value["Principal"]) && !members.contains_key("Condition");
            value["Effect"] == "Allow"
                && (admits_everyone || elements(&value["Action"]).contains(&"*".into()))
        }
        Value::Object(members) => members.values().any(is_public),
        _ => false,
    }
}

/// The value with a mask for each of its scalars that is not open to everyone.
fn masked(value: &Value) -> Value {
    match value {
        Value::Array(elements) => elements.iter().map(masked).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, member)| (key.clone(), masked(member))).collect()
        }
        Value::String(text) if is_open(text) || is_wildcard(text) => value.clone(),
        _ => MASK.into(),
    }
}
