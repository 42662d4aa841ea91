//! The start of a time window as people type it, and times in the user's own zone.

use std::str::FromStr;

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StartTime {
    Ago(SignedDuration),
    /// The last time that the clock showed this.
    Clock {
        time: Time,
        is_utc: bool,
    },
    Local(DateTime),
    At(Timestamp),
}

impl Default for StartTime {
    fn default() -> Self {
        Self::Ago(SignedDuration::from_hours(2))
    }
}

impl FromStr for StartTime {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let upper = text.to_ascii_uppercase();
        let in_utc = upper.strip_suffix("UTC").or(upper.strip_suffix('Z')).map(str::trim_end);
        let (civil, is_utc) = (in_utc.unwrap_or(&upper), in_utc.is_some());
        let utc = |time: DateTime| TimeZone::UTC.to_timestamp(time).ok().map(Self::At);
        let clock = || {
            let time =
                ["%H:%M", "%H:%M:%S"].iter().find_map(|form| Time::strptime(form, civil).ok())?;
            Some(Self::Clock { time, is_utc })
        };
        let date = || {
            let date = ["%F", "%Y%m%d"].iter().find_map(|form| Date::strptime(form, civil).ok())?;
            utc(date.into())
        };
        let date_and_time = || {
            let forms = ["%F %H:%M", "%F %H:%M:%S%.f", "%F %H:%M %:z", "%F %H:%M:%S%.f %:z"];
            let spaced = civil.replacen('T', " ", 1);
            let time = forms.iter().find_map(|form| strtime::parse(form, &spaced).ok())?;
            match time.to_timestamp() {
                Ok(at) => Some(Self::At(at)),
                Err(_) if is_utc => utc(time.to_datetime().ok()?),
                Err(_) => time.to_datetime().ok().map(Self::Local),
            }
        };
        let ago = || {
            let span: Span = text.to_ascii_lowercase().parse().ok()?;
            Some(Self::Ago(span.abs().to_duration(SpanRelativeTo::days_are_24_hours()).ok()?))
        };
        let exact = text.parse().ok().map(Self::At);
        exact.or_else(clock).or_else(date).or_else(date_and_time).or_else(ago).ok_or(
            "give a length such as 2h or 45m, a time such as 02:10, or a date and time such as \
             2027-01-31 02:10",
        )
    }
}

impl StartTime {
    pub fn resolve(self, now: Timestamp, zone: &TimeZone) -> Timestamp {
        let resolved = match self {
            Self::Ago(length) => now.checked_sub(length).ok(),
            Self::Clock { time, is_utc } => {
                let zone = if is_utc { &TimeZone::UTC } else { zone };
                let today = zone.to_datetime(now).date();
                let days = [Some(today), today.yesterday().ok()].into_iter().flatten();
                let times = days.filter_map(|day| zone.to_timestamp(day.to_datetime(time)).ok());
                times.filter(|at| *at <= now).max()
            }
            Self::Local(time) => zone.to_timestamp(time).ok(),
            Self::At(at) => Some(at),
        };
        // CloudTrail's times are whole seconds.
        Timestamp::from_second(resolved.map_or(0, |at| at.as_second().max(0))).unwrap_or_default()
    }

    /// Whether the time zone decides what it means.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Clock { is_utc: false, .. } | Self::Local(_))
    }
}

/// Such as "2026-12-31 02:10:07 UTC".
pub fn utc(at: Timestamp) -> String {
    at.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

/// Such as "Thu 31 Dec 2026 02:10 CET (01:10 UTC)".
pub fn local_and_utc(at: Timestamp, zone: &TimeZone) -> String {
    let local = at.to_zoned_datetime(zone.clone());
    let utc = (!local.offset().is_zero()).then(|| at.strftime(" (%H:%M UTC)").to_string());
    format!("{}{}", local.strftime("%a %-d %b %Y %H:%M %Z"), utc.unwrap_or_default())
}

/// Such as "02:41:07", or "30 Dec 23:50" for another day than today.
pub fn local_time(at: Timestamp, now: Timestamp, zone: &TimeZone) -> String {
    let local = zone.to_datetime(at);
    let is_today = local.date() == zone.to_datetime(now).date();
    local.strftime(if is_today { "%H:%M:%S" } else { "%-d %b %H:%M" }).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_means_what_a_person_in_that_zone_means() {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let now = "2027-01-31T02:14:07.5Z".parse().unwrap();
        for (text, expected) in [
            ("2h", "2027-01-31T00:14:07Z"),
            (" 1H30M ago", "2027-01-31T00:44:07Z"),
            ("3 days", "2027-01-28T02:14:07Z"),
            ("02:10", "2027-01-31T01:10:00Z"),
            ("2:10", "2027-01-31T01:10:00Z"),
            ("03:15", "2027-01-30T02:15:00Z"),
            ("02:10 utc", "2027-01-31T02:10:00Z"),
            ("2027-01-30 23:00", "2027-01-30T22:00:00Z"),
            ("2027-01-30T23:00Z", "2027-01-30T23:00:00Z"),
            ("2027-01-30 23:00 UTC", "2027-01-30T23:00:00Z"),
            ("2027-01-30T23:00:00-05:00", "2027-01-31T04:00:00Z"),
            ("2027-01-30", "2027-01-30T00:00:00Z"),
            ("20270130", "2027-01-30T00:00:00Z"),
            ("2027-01-30 2:10", "2027-01-30T01:10:00Z"),
            ("2027-01-30 02:10 +09:00", "2027-01-29T17:10:00Z"),
            ("500000w", "1970-01-01T00:00:00Z"),
        ] {
            let start: StartTime = text.parse().expect(text);
            assert_eq!(start.resolve(now, &zone).to_string(), expected, "{text}");
        }
        assert_eq!(local_and_utc(now, &zone), "Sun 31 Jan 2027 03:14 CET (02:14 UTC)");
    }

    #[test]
    fn what_could_mean_several_things_is_refused() {
        let dates = ["31/01/2027", "2027-02-30", "2027-01-31T02:10[Asia/Tokyo]"];
        for text in ["", "2", "0210", "25:00", "2 months", "yesterday"].into_iter().chain(dates) {
            assert!(text.parse::<StartTime>().is_err(), "{text}");
        }
    }
}
