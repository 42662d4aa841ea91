//! Normal forms of text. Each function returns `None` for text that is not of its kind.

use std::net::IpAddr;

use ipnet::IpNet;
use itertools::Itertools;

pub(super) fn network(text: &str) -> Option<String> {
    let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    network.ok().map(|network| network.trunc().to_string())
}

/// A plain decimal without the zeros that end its fraction. It uses no float, so it loses no digit.
pub(super) fn decimal(text: &str) -> Option<String> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits = whole.strip_prefix('-').unwrap_or(whole);
    let is_plain = !digits.is_empty()
        && digits.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    is_plain.then(|| match fraction.trim_end_matches('0') {
        "" => whole.to_owned(),
        fraction => format!("{whole}.{fraction}"),
    })
}

pub(super) fn times_1024(number: &str) -> Option<String> {
    Some((number.parse::<f64>().ok()? * 1024.0).to_string())
}

/// `rate(1 hour)` becomes `rate(60 minutes)`.
pub(super) fn rate_in_minutes(text: &str) -> Option<String> {
    let (count, unit) = text.strip_prefix("rate(")?.strip_suffix(')')?.split_once(' ')?;
    let minutes = match unit.strip_suffix('s').unwrap_or(unit) {
        "minute" => 1,
        "hour" => 60,
        "day" => 24 * 60,
        _ => return None,
    };
    Some(format!("rate({} minutes)", count.parse::<u64>().ok()?.checked_mul(minutes)?))
}

pub(super) fn pem_without_layout(text: &str) -> Option<String> {
    let text = text.trim();
    let is_pem = text.starts_with("-----BEGIN ") && text.ends_with("-----");
    is_pem.then(|| text.split_whitespace().join(""))
}
