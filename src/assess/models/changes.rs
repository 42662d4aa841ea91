//! Walks a model beside what its stack declared and what an earlier read found.
//!
//! Each value has one basis: the template if that sets it, else its default if that is constant,
//! else the earlier read.

use std::collections::HashMap;

use itertools::{EitherOrBoth, Itertools};
use serde_json::{Map, Value};

use crate::catalog::defaults::Defaults;
use crate::catalog::schema::{self, SchemaFlag};
use crate::catalog::values::{are_alike, elements, includes, is_empty, is_unknown, leaves, parsed};
use crate::diff::{
    self,
    evidence::{PAIR_VALUES, pair_name},
};
use crate::model::{Basis, Segment};

/// One value that is not the expected one.
#[derive(Clone, Debug)]
pub(super) struct Change {
    pub basis: Basis,
    /// In the live model. A removed element is at the end of its list.
    pub path: Vec<Segment>,
    /// The path as rules name it: without indexes, and with the name of a pair in their place.
    pub keys: Vec<String>,
    pub expected: Option<Value>,
    pub actual: Option<Value>,
    /// Only the earlier read shows it.
    pub needs_earlier: bool,
    /// The template sets it to a value that is not known.
    pub is_unresolved: bool,
    /// The earlier read had this live value too.
    pub is_as_before: bool,
}

/// What a model is compared with.
pub(super) struct Expectation<'a> {
    pub resource_type: &'a str,
    pub declared: &'a Map<String, Value>,
    /// Whether no other check compares this top-level property with the template.
    pub compares: &'a dyn Fn(&str) -> bool,
    /// Top-level properties that a reader compares whole.
    pub left_to_readers: &'a [&'a str],
    pub earlier: Option<&'a Value>,
    pub defaults: Option<&'static Defaults>,
}

#[derive(Default)]
pub(super) struct Changes {
    pub changes: Vec<Change>,
    /// The paths of declared values that are not known, and that were to be compared.
    pub unresolved: Vec<Vec<Segment>>,
    /// Likewise of those that the model leaves out.
    pub not_returned: Vec<Vec<Segment>>,
    /// The live values in the place of unknown ones.
    pub hidden_values: Vec<String>,
}

impl Expectation<'_> {
    pub fn changes(&self, live: &Value) -> Changes {
        let mut walk = Walk {
            expectation: self,
            path: Vec::new(),
            keys: Vec::new(),
            found: Changes::default(),
        };
        walk.members(Some(self.declared), self.earlier, live);
        walk.found
    }
}

struct Walk<'a> {
    expectation: &'a Expectation<'a>,
    path: Vec<Segment>,
    keys: Vec<&'a str>,
    found: Changes,
}

type Side<'a> = Option<&'a Value>;

impl<'a> Walk<'a> {
    fn members(
        &mut self,
        declared: Option<&'a Map<String, Value>>,
        earlier: Side<'a>,
        live: &'a Value,
    ) {
        let objects = [live.as_object(), declared, earlier.and_then(Value::as_object)];
        for key in objects.into_iter().flatten().flat_map(Map::keys).unique() {
            if self.keys.is_empty() && self.expectation.left_to_readers.contains(&key.as_str()) {
                continue;
            }
            self.path.push(Segment::Key(key.clone()));
            self.keys.push(key);
            let earlier = earlier.and_then(|earlier| earlier.get(key));
            self.value(declared.and_then(|declared| declared.get(key)), earlier, live.get(key));
            self.keys.pop();
            self.path.pop();
        }
    }

    fn value(&mut self, declared: Side<'a>, earlier: Side<'a>, live: Side<'a>) {
        match declared.filter(|declared| !declared.is_null()) {
            Some(_) if self.has(SchemaFlag::WriteOnly) => {}
            Some(declared) => self.declared(declared, earlier, live),
            None => self.undeclared(earlier, live),
        }
    }

    fn declared(&mut self, declared: &'a Value, earlier: Side<'a>, live: Side<'a>) {
        match (declared, live) {
            (Value::Object(members), Some(live @ Value::Object(_))) if !is_policy(declared) => {
                self.members(Some(members), earlier, live);
            }
            (Value::Array(elements), Some(Value::Array(live))) => {
                self.list(elements, earlier, live)
            }
            _ if leaves(declared).iter().any(|(_, leaf)| is_unknown(leaf)) => {
                self.unresolved(declared, earlier, live);
            }
            _ if !self.compares() => {}
            (_, Some(live)) if are_alike(&parsed(declared), &parsed(live)) => {}
            (_, Some(_)) => self.against_template(Some(declared), earlier, live),
            (_, None) if is_off(declared) => {}
            (_, None) if earlier.is_some_and(|earlier| !is_empty(earlier)) => {
                self.add(Basis::Template, Some(declared), None);
            }
            (_, None) if self.is_fixed() => {}
            (_, None) => self.found.not_returned.push(self.path.clone()),
        }
    }

    fn unresolved(&mut self, declared: &Value, earlier: Side<'a>, live: Side<'a>) {
        let known = leaves(declared).into_iter().map(|(_, leaf)| leaf).collect_vec();
        let hidden = live.into_iter().flat_map(leaves).map(|(_, leaf)| leaf);
        self.found.hidden_values.extend(hidden.filter(|leaf| !known.contains(leaf)));
        if self.compares() {
            self.found.unresolved.push(self.path.clone());
        }
        if self.expectation.earlier.is_some() && !is_same(earlier, live) {
            self.add(Basis::EarlierRead, earlier, live).is_unresolved = true;
        }
    }

    fn list(&mut self, declared: &'a [Value], earlier: Side<'a>, live: &'a [Value]) {
        let earlier = earlier.and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        if are_pairs(&[declared, earlier, live]) {
            return self.pairs(declared, earlier, live);
        }
        let before = partners(earlier, live, are_alike).into_iter().filter_map(EitherOrBoth::both);
        let before = before.collect_vec();
        let is_open_ended = declared.iter().any(|element| element.as_str().is_some_and(is_unknown));
        for partner in partners(declared, live, |declared, live| includes(live, declared)) {
            let (ours, theirs) = partner.left_and_right();
            self.path.push(Segment::Index(theirs.unwrap_or(live.len())));
            let earlier =
                before.iter().find(|(_, at)| Some(*at) == theirs).map(|&(at, _)| &earlier[at]);
            match (ours.map(|at| &declared[at]), theirs.map(|at| &live[at])) {
                (Some(declared), live @ Some(_)) => self.declared(declared, earlier, live),
                (None, live) if is_open_ended => self.unresolved(&Value::Null, earlier, live),
                (Some(Value::String(text)), None) if is_unknown(text) => {}
                _ if !self.compares() => {}
                (declared, live) => self.against_template(declared, earlier, live),
            }
            self.path.pop();
        }
    }

    /// Each pair is a setting of its own, such as a tag or an attribute of a load balancer.
    fn pairs(&mut self, declared: &'a [Value], earlier: &'a [Value], live: &'a [Value]) {
        let by_name = |pairs: &'a [Value]| -> HashMap<_, _> {
            pairs
                .iter()
                .enumerate()
                .filter_map(|(at, it)| Some((pair_name(it)?, (at, it))))
                .collect()
        };
        let sides = [declared, earlier, live].map(by_name);
        for name in live.iter().chain(declared).chain(earlier).filter_map(pair_name).unique() {
            let [declared, earlier, found] = sides.each_ref().map(|side| side.get(name).copied());
            let [declared, earlier] = [declared, earlier].map(|side| side.map(|(_, pair)| pair));
            self.keys.push(name);
            self.path.push(Segment::Index(found.map_or(live.len(), |(at, _)| at)));
            let has_default = self.defaults().is_some();
            match (found.map(|(_, pair)| pair), declared.or(earlier)) {
                (Some(pair), other) if other.is_some() || has_default => {
                    let key = PAIR_VALUES
                        .into_iter()
                        .find(|key| pair.get(key).is_some())
                        .unwrap_or("Value");
                    let [declared, earlier] =
                        [declared, earlier].map(|side| side.and_then(|it| it.get(key)));
                    self.path.push(Segment::Key(key.to_owned()));
                    self.value(declared, earlier, pair.get(key));
                    self.path.pop();
                }
                (None, _) if is_unknown(name) => {}
                (None, _) if declared.is_some() && self.compares() => {
                    self.against_template(declared, earlier, None);
                }
                _ if declared.is_some() || has_default => {}
                (pair, _) => self.against_earlier(earlier, pair),
            }
            self.path.pop();
            self.keys.pop();
        }
    }

    fn undeclared(&mut self, earlier: Side<'a>, live: Side<'a>) {
        let defaults = self.defaults();
        if let Some(default) = defaults.and_then(|defaults| defaults.value.as_ref()) {
            if live.is_some_and(|live| !default.is(live)) {
                self.add(Basis::Default, default.get(), live).needs_earlier = false;
            }
            return;
        }
        if defaults.is_none() && (self.expectation.earlier.is_none() || earlier == live) {
            return;
        }
        let list = |side: Side<'a>| side.and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        match (earlier, live) {
            (_, Some(live @ Value::Object(_)))
                if !is_policy(live)
                    && (defaults.is_some() || earlier.is_some_and(Value::is_object)) =>
            {
                self.members(None, earlier, live);
            }
            (_, Some(Value::Array(live))) if are_pairs(&[list(earlier), live]) => {
                self.pairs(&[], list(earlier), live);
            }
            (Some(Value::Array(earlier)), Some(Value::Array(live))) if !earlier.is_empty() => {
                for partner in partners(earlier, live, are_alike) {
                    let (before, now) = partner.left_and_right();
                    self.path.push(Segment::Index(now.unwrap_or(live.len())));
                    self.undeclared(before.map(|at| &earlier[at]), now.map(|at| &live[at]));
                    self.path.pop();
                }
            }
            (Some(earlier), None) if earlier.is_object() && has_no_setting(earlier, defaults) => {}
            _ => self.against_earlier(earlier, live),
        }
    }

    fn against_template(&mut self, declared: Side<'a>, earlier: Side<'a>, live: Side<'a>) {
        let is_as_before =
            self.expectation.earlier.is_some() && live.is_some() && is_same(earlier, live);
        let change = self.add(Basis::Template, declared, live);
        (change.needs_earlier, change.is_as_before) = (false, is_as_before);
    }

    fn against_earlier(&mut self, earlier: Side<'a>, live: Side<'a>) {
        if self.expectation.earlier.is_some() && !is_same(earlier, live) {
            self.add(Basis::EarlierRead, earlier.filter(|earlier| !is_empty(earlier)), live);
        }
    }

    fn add(
        &mut self,
        basis: Basis,
        expected: Option<&Value>,
        actual: Option<&Value>,
    ) -> &mut Change {
        self.found.changes.push_mut(Change {
            basis,
            path: self.path.clone(),
            keys: self.keys.iter().map(|&key| key.to_owned()).collect(),
            expected: expected.cloned(),
            actual: actual.cloned(),
            needs_earlier: true,
            is_unresolved: false,
            is_as_before: false,
        })
    }

    fn compares(&self) -> bool {
        self.keys.first().is_some_and(|property| (self.expectation.compares)(property))
    }

    fn defaults(&self) -> Option<&'static Defaults> {
        self.expectation.defaults?.at(&self.keys)
    }

    fn has(&self, flag: SchemaFlag) -> bool {
        schema::property(self.expectation.resource_type, &self.keys).is(flag)
    }

    /// Whether only a replacement can change it.
    fn is_fixed(&self) -> bool {
        let is_create_only = |length| {
            schema::property(self.expectation.resource_type, &self.keys[..length])
                .is(SchemaFlag::CreateOnly)
        };
        (1..=self.keys.len()).any(is_create_only)
    }
}

fn is_same(earlier: Side<'_>, live: Side<'_>) -> bool {
    match [earlier, live].map(|side| side.filter(|value| !is_empty(value))) {
        [Some(earlier), Some(live)] => are_alike(earlier, live),
        [earlier, live] => earlier == live,
    }
}

/// A policy is compared as a whole.
fn is_policy(value: &Value) -> bool {
    elements(&value["Statement"]).iter().any(|statement| statement.get("Effect").is_some())
}

/// Whether it says no more than leaving it out would.
fn is_off(value: &Value) -> bool {
    leaves(value).iter().all(|(_, leaf)| matches!(leaf.as_str(), "" | "false" | "null"))
}

/// Whether each member of an object is off, or is compared with its default.
fn has_no_setting(value: &Value, defaults: Option<&Defaults>) -> bool {
    match (value, defaults) {
        (_, Some(defaults)) if defaults.value.is_some() => true,
        (Value::Object(members), Some(defaults)) => {
            members.iter().all(|(key, member)| has_no_setting(member, defaults.member(key)))
        }
        _ => is_off(value),
    }
}

fn are_pairs(lists: &[&[Value]]) -> bool {
    let is_pair = |element: &Value| {
        let members = element.as_object().into_iter().flatten();
        pair_name(element).is_some()
            && members.filter(|(key, _)| !PAIR_VALUES.contains(&key.as_str())).count() == 1
    };
    lists.iter().all(|list| list.iter().all(is_pair) && list.iter().map(pair_name).all_unique())
}

/// Pairs the elements that `fit`, the known ones first, and then those that look alike.
fn partners(
    expected: &[Value],
    live: &[Value],
    fit: impl Fn(&Value, &Value) -> bool,
) -> Vec<EitherOrBoth<usize>> {
    let (mut found, mut left, mut unmatched) =
        (Vec::new(), (0..live.len()).collect_vec(), Vec::new());
    let is_known = |at: &usize| leaves(&expected[*at]).iter().all(|(_, leaf)| !is_unknown(leaf));
    let (known, unknown): (Vec<_>, Vec<_>) = (0..expected.len()).partition(is_known);
    for at in known.into_iter().chain(unknown) {
        let equal = left.iter().position(|&other| expected[at] == live[other]);
        match equal.or_else(|| left.iter().position(|&other| fit(&expected[at], &live[other]))) {
            Some(position) => found.push(EitherOrBoth::Both(at, left.remove(position))),
            None => unmatched.push(at),
        }
    }
    let pick = |list: &[Value], indexes: &[usize]| {
        indexes.iter().map(|&at| list[at].clone()).collect_vec()
    };
    let alike = diff::pair(&pick(expected, &unmatched), &pick(live, &left));
    found.extend(alike.into_iter().map(|pair| pair.map_any(|at| unmatched[at], |at| left[at])));
    found
}
