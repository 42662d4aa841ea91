//! Parsers for the values of flags and of the configuration's keys.

use std::ops::RangeInclusive;
use std::time::Duration;

type ValueResult<T> = Result<T, &'static str>;

pub fn name(text: &str) -> ValueResult<String> {
    // An empty name is most often a variable that a script forgot to set.
    if text.trim().is_empty() { Err("it is empty") } else { Ok(text.to_owned()) }
}

pub fn stack(text: &str) -> ValueResult<String> {
    if text.contains([',', '"', '\'', '`', '“', '”', '‘', '’']) {
        return Err("a stack's name has no comma or quote; give each name by itself");
    }
    name(text)
}

pub fn region(text: &str) -> ValueResult<String> {
    let region = text.trim().to_ascii_lowercase();
    let spelled = region.contains('-')
        && region.ends_with(|last: char| last.is_ascii_digit())
        && region
            .split('-')
            .all(|it| !it.is_empty() && it.bytes().all(|b| b.is_ascii_alphanumeric()));
    (spelled || region == "all").then_some(region).ok_or("give a region such as eu-west-1, or all")
}

pub fn url(text: &str) -> ValueResult<String> {
    let uri = text.parse::<http::Uri>().ok().filter(|uri| {
        matches!(uri.scheme_str(), Some("http" | "https"))
            && uri.host().is_some_and(|host| !host.is_empty())
    });
    uri.map(|_| text.to_owned()).ok_or("give an address that starts with http:// or https://")
}

pub fn role(text: &str) -> ValueResult<String> {
    if text.starts_with("arn:") {
        return Err("give the role's name, not its ARN: it is assumed in each member account");
    }
    let name = text.trim_matches('/');
    let allowed = |it: char| it.is_ascii_alphanumeric() || "+=,.@_-/".contains(it);
    (!name.is_empty() && name.chars().all(allowed))
        .then(|| name.to_owned())
        .ok_or("give a role name such as DriftReader or audit/DriftReader")
}

pub fn tag(text: &str) -> ValueResult<(String, String)> {
    let pair = text.split_once('=').map(|(key, value)| (key.trim(), value.trim()));
    let pair = pair.filter(|(key, _)| !key.is_empty());
    pair.map(|(key, value)| (key.to_owned(), value.to_owned()))
        .ok_or("write it as KEY=VALUE, such as team=payments")
}

pub fn variable(text: &str) -> ValueResult<String> {
    let is_name =
        !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    is_name.then(|| text.to_owned()).ok_or("give the name of a variable, such as PAYMENTS_URL")
}

pub fn account(text: &str) -> ValueResult<String> {
    let is_id = text.chars().all(|it| it.is_ascii_digit() || it == '*')
        && (text.len() == 12 || text.contains('*'));
    is_id.then(|| text.to_owned()).ok_or("give twelve digits, or a pattern with *")
}

pub fn rate(text: &str) -> ValueResult<f64> {
    number(text, 0.01..=100_000.0).ok_or("give a number of calls a second, from 0.01 to 100000")
}

pub fn count(text: &str) -> ValueResult<usize> {
    let count = text.trim().parse().ok().filter(|count| (1..=100_000).contains(count));
    count.ok_or("give a whole number from 1 to 100000")
}

pub fn seconds(text: &str) -> ValueResult<Duration> {
    const WEEK: f64 = 7.0 * 24.0 * 3600.0;
    let seconds = number(text, 0.001..=WEEK);
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds, above 0 and up to 604800")
}

pub fn interval(text: &str) -> ValueResult<Duration> {
    let seconds = text.trim().parse().ok().filter(|&seconds| seconds <= 86_400);
    seconds.map(Duration::from_secs).ok_or("give whole seconds up to 86400, or 0 to turn it off")
}

pub fn percentage(text: &str) -> ValueResult<f64> {
    number(text.trim().trim_end_matches('%'), 0.0..=100.0).ok_or("give a percentage from 0 to 100")
}

fn number(text: &str, range: RangeInclusive<f64>) -> Option<f64> {
    text.trim().parse().ok().filter(|number| range.contains(number))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regions_of_every_partition_pass_and_zones_do_not() {
        for name in ["eu-west-1", "us-gov-west-1", "cn-north-1", "eusc-de-east-1", "all"] {
            assert_eq!(region(name).as_deref(), Ok(name));
        }
        for name in ["", "eu-west-1a", "ireland", "eu west-1", "evil.example/-1"] {
            assert!(region(name).is_err(), "{name}");
        }
    }

    #[test]
    fn numbers_that_would_stall_or_overflow_are_refused() {
        for text in ["0", "-1", "NaN", "inf", "1e300", ""] {
            assert!(
                rate(text).is_err() && seconds(text).is_err() && count(text).is_err(),
                "{text}"
            );
        }
    }

    #[test]
    fn a_tag_value_may_be_empty_or_hold_an_equals_sign() {
        assert_eq!(tag("a="), Ok(("a".into(), String::new())));
        assert_eq!(tag("a=b=c"), Ok(("a".into(), "b=c".into())));
    }
}
