//! The metrics and the message that a report makes.

use cfndrift::internal::report::alert::{Detail, metrics};
use itertools::Itertools;

use super::*;

fn series(estate: &Scene, detail: Detail) -> Vec<String> {
    let data = metrics(&Report::new(estate.assessed(), &options()), detail).into_iter();
    data.map(|it| {
        format!("{} {} {}", it.name, it.dimensions.first().map_or("total", |it| &it.1), it.value)
    })
    .collect()
}

#[test]
fn each_root_stack_and_stack_set_has_a_series_with_its_zero() {
    let quiet = vec![queue(ResourceStatus::InSync)];
    let stacks = [("app", vec![delayed(6)]), ("nested", vec![delayed(7)]), ("quiet", quiet)];
    let mut estate = estate(stacks.into_iter().chain([("blind", vec![unreadable("Index")])]));
    let nested = estate.estate.stacks[&id("nested")].summary.as_mut().unwrap();
    std::sync::Arc::make_mut(nested).parent = Some(id("app"));
    add_instance(&mut estate, 1, DriftStatus::Drifted, "CURRENT");
    add_instance(&mut estate, 2, DriftStatus::InSync, "CURRENT");
    let expected = [
        "DriftedStackResourceCount total 3",
        "UncheckedResourceCount total 1",
        "FailedCheckCount total 1",
        "DriftedStackResourceCount app 2",
        "DriftedStackResourceCount blind 0",
        "FailedCheckCount blind 1",
        "DriftedStackResourceCount quiet 0",
        "DriftedStackResourceCount baseline 1",
    ];
    assert_eq!(series(&estate, Detail::All), expected);
    assert_eq!(series(&estate, Detail::Totals), expected[..3]);
}

#[test]
fn a_clean_scan_wakes_nobody() {
    assert_eq!(
        message(&Report::new(estate([("a", vec![delayed("5")])]).assessed(), &options())),
        None
    );
}

#[test]
fn the_message_puts_the_worst_first_and_holds_no_secret() {
    let news =
        News::new(&Report::new(busy_estate().assessed(), &options()), &NewsOptions::default());
    let (subject, body) = (news.sns_subject(), news.to_text());
    let at = |part| body.find(part).unwrap();
    assert!(
        at("\"FromPort\":22") < at("/DelaySeconds")
            && at("/DelaySeconds") < at("Listing was denied.")
    );
    assert!(subject.contains("critical in payments"), "{subject}");
    assert!(!body.contains(SECRET) && !body.contains("jobs"));
}

#[test]
fn a_flood_is_cut_to_the_limits_of_sns_and_says_so() {
    let flood = (0..200).map(|number| ObservedResource {
        logical_id: format!("Queue{number}"),
        ..delayed(format!("{number}\n{}", "é".repeat(1100)))
    });
    let name =
        "a-stack-with-a-name-so-long-that-it-fills-the-subject-né-of-a-message-all-by-itself";
    let estate = estate([(name, flood.chain([opened(&[22])]).collect_vec())]);
    let news = News::new(&Report::new(estate.assessed(), &options()), &NewsOptions::default());
    let (subject, body) = (news.sns_subject(), news.to_text());
    assert!(subject.len() < 100 && subject.chars().all(|c| matches!(c, ' '..='~')), "{subject}");
    assert!(body.len() <= 262_144 && body.len() > 200_000, "{}", body.len());
    assert!(body.contains("tcp/22") && body.contains("more did not fit"));
}
