//! Reads the accept file strictly: a rule that is not understood in full could accept too much.

use std::ops::Range;

use jiff::civil::Date;
use toml_edit::{Document, Item, Table, Value};

use super::rule::{Names, Rule, RuleScope, RuleTarget};
use super::{RuleInFile, Rules};
use crate::mask;
use crate::text;

pub(super) const FORMAT: i64 = 1;

#[rustfmt::skip]
const KEYS: [&str; 14] = [
    "stack", "stack_set", "ou", "account", "region", "type", "resource",
    "path", "expected", "actual", "status", "reason", "expires", "may_overwrite",
];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct RuleSyntaxError {
    pub line: usize,
    pub message: String,
}

impl Rules {
    pub fn parse(text: &str) -> Result<Self, RuleSyntaxError> {
        let parser = RuleParser { breaks: text.match_indices('\n').map(|(at, _)| at).collect() };
        let document = Document::parse(text).map_err(|error| {
            parser.error(error.span(), format!("this is not TOML: {}.", error.message().trim()))
        })?;
        parser.check_format(&document)?;
        parser.check_keys(&document, &["format", "accept"])?;
        let Some(accept) = document.get("accept") else { return Ok(Self::default()) };
        let tables = accept.as_array_of_tables().ok_or_else(|| {
            parser.at(&document, "accept", "must be written [[accept]], once above each rule")
        })?;
        if !document.contains_key("format") {
            return Err(
                parser.error(None, format!("the file must begin with `format = {FORMAT}`."))
            );
        }
        let read = |table| Ok(RuleInFile { rule: parser.rule(table)?, lines: parser.lines(table) });
        tables.iter().map(read).collect::<Result<_, _>>().map(Self::new)
    }
}

struct RuleParser {
    /// The offset of each line break.
    breaks: Vec<usize>,
}

impl RuleParser {
    fn line(&self, offset: usize) -> usize {
        self.breaks.partition_point(|&at| at < offset) + 1
    }

    fn lines(&self, table: &Table) -> Vec<usize> {
        let header = table.span().map(|span| self.line(span.start));
        let entries = table.iter().filter_map(|(_, item)| item.span());
        let lines = entries.flat_map(|span| self.line(span.start)..=self.line(span.end));
        header.into_iter().chain(lines).collect()
    }

    fn error(&self, span: Option<Range<usize>>, message: String) -> RuleSyntaxError {
        let line = self.line(span.map_or(0, |span| span.start));
        RuleSyntaxError { line, message: text::visible(&mask::text(&message)).into_owned() }
    }

    fn at(&self, table: &Table, key: &str, problem: &str) -> RuleSyntaxError {
        let span = table.key(key).and_then(|key| key.span()).or(table.span());
        self.error(span, format!("`{key}` {problem}."))
    }

    fn check_format(&self, document: &Table) -> Result<(), RuleSyntaxError> {
        let problem = match document.get("format").map(Item::as_integer) {
            None | Some(Some(FORMAT)) => return Ok(()),
            Some(Some(newer)) if newer > FORMAT => {
                format!("is {newer}, and this version reads only {FORMAT}. Upgrade cfndrift")
            }
            Some(_) => format!("must be the number {FORMAT}"),
        };
        Err(self.at(document, "format", &problem))
    }

    fn check_keys(&self, table: &Table, known: &[&str]) -> Result<(), RuleSyntaxError> {
        let Some((key, _)) = table.iter().find(|(key, _)| !known.contains(key)) else {
            return Ok(());
        };
        let advice = match text::nearest(key, known.iter().copied()) {
            _ if KEYS.contains(&key) => "Start each rule with a line [[accept]]".to_owned(),
            Some(nearest) => format!("The nearest is `{nearest}`"),
            None => format!("The keys here are {}", known.join(", ")),
        };
        Err(self.at(table, key, &format!("is not a known key. {advice}")))
    }

    fn rule(&self, table: &Table) -> Result<Rule, RuleSyntaxError> {
        self.check_keys(table, &KEYS)?;
        let scope = RuleScope {
            stack_set: self.names(table, "stack_set")?,
            stack: self.names(table, "stack")?,
            unit: self.names(table, "ou")?,
            account: self.names(table, "account")?,
            region: self.names(table, "region")?,
            resource_type: self.names(table, "type")?,
            resource: self.names(table, "resource")?,
        };
        if !scope.account.iter().flat_map(Names::iter).all(|it| is_account(it)) {
            return Err(self.at(table, "account", "must be twelve digits, or a pattern with *"));
        }
        let target = self.target(table)?;
        if target == RuleTarget::UncheckedStack {
            self.check_excuse(table)?;
        }
        let reason = self.string(table, "reason")?.filter(|reason| !reason.trim().is_empty());
        let reason =
            reason.ok_or_else(|| self.at(table, "reason", "must say why this is accepted"))?;
        let may_overwrite = table.get("may_overwrite").map_or(Some(false), Item::as_bool);
        let may_overwrite = may_overwrite.ok_or_else(|| {
            self.at(table, "may_overwrite", "must be true or false, without quotes")
        })?;
        Ok(Rule {
            scope,
            target,
            reason: reason.to_owned(),
            expires: self.expiry(table)?,
            may_overwrite,
        })
    }

    /// An excuse hides every failure of a stack, so it must name the stack and must end.
    fn check_excuse(&self, table: &Table) -> Result<(), RuleSyntaxError> {
        let has_any = |keys: &[&str]| keys.iter().any(|key| table.contains_key(key));
        let problem = if has_any(&["resource", "type"]) {
            "NOT_CHECKED is for a whole stack. For a resource, write UNKNOWN"
        } else if !has_any(&["stack", "stack_set", "account"]) {
            "NOT_CHECKED needs `stack`, `stack_set` or `account`"
        } else if !has_any(&["expires"]) {
            "NOT_CHECKED needs `expires`"
        } else {
            return Ok(());
        };
        Err(self.at(table, "status", problem))
    }

    fn target(&self, table: &Table) -> Result<RuleTarget, RuleSyntaxError> {
        let (expected, actual) = (self.value(table, "expected")?, self.value(table, "actual")?);
        match (self.string(table, "path")?, self.string(table, "status")?) {
            (Some(path), None) => {
                let path = path.parse().map_err(|problem| self.at(table, "path", problem))?;
                Ok(RuleTarget::Property { path, expected, actual })
            }
            (None, None) => Err(self.at(table, "path", "or `status` must say what is accepted")),
            (None, Some(status)) if expected.is_none() && actual.is_none() => {
                let known = RuleTarget::STATUSES.into_iter().find(|(word, _)| *word == status);
                let problem = "must be \"DELETED\", \"MODIFIED\", \"UNKNOWN\" or \"NOT_CHECKED\"";
                known.map(|(_, target)| target).ok_or_else(|| self.at(table, "status", problem))
            }
            _ => Err(self.at(table, "status", "cannot go with `path`, `expected` or `actual`")),
        }
    }

    fn string<'t>(&self, table: &'t Table, key: &str) -> Result<Option<&'t str>, RuleSyntaxError> {
        let text =
            |item: &'t Item| item.as_str().ok_or_else(|| self.at(table, key, "needs quotes"));
        table.get(key).map(text).transpose()
    }

    fn names(&self, table: &Table, key: &str) -> Result<Option<Names>, RuleSyntaxError> {
        let Some(item) = table.get(key) else { return Ok(None) };
        let names: Option<Vec<&str>> = match item.as_array() {
            Some(list) => list.iter().map(Value::as_str).collect(),
            None => item.as_str().map(|name| vec![name]),
        };
        let names = names
            .ok_or_else(|| self.at(table, key, "must be a name in quotes, or a list of them"))?;
        if names.is_empty() || names.iter().any(|name| name.trim().is_empty()) {
            return Err(self.at(table, key, "is empty. Give a name, or \"*\" for all"));
        }
        Ok(Some(names.into_iter().collect()))
    }

    fn value(&self, table: &Table, key: &str) -> Result<Option<String>, RuleSyntaxError> {
        let value = match table.get(key).and_then(Item::as_value) {
            Some(Value::Integer(number)) => Some(number.value().to_string()),
            Some(Value::Boolean(flag)) => Some(flag.value().to_string()),
            _ => self.string(table, key)?.map(str::to_owned),
        };
        if value.as_deref().is_some_and(mask::is_masked) {
            return Err(self.at(table, key, "is a mask, not a value. Remove it and set `expires`"));
        }
        Ok(value)
    }

    fn expiry(&self, table: &Table) -> Result<Option<Date>, RuleSyntaxError> {
        let Some(item) = table.get("expires") else { return Ok(None) };
        let text = item.as_datetime().map(ToString::to_string).or(item.as_str().map(str::to_owned));
        let date =
            text.filter(|text| text.len() == "2027-03-01".len()).and_then(|it| it.parse().ok());
        date.map(Some).ok_or_else(|| self.at(table, "expires", "must be a date such as 2027-03-01"))
    }
}

fn is_account(name: &str) -> bool {
    name.chars().all(|it| it.is_ascii_digit() || it == '*')
        && (name.len() == 12 || name.contains('*'))
}
