//! The section of the Coverage tab for resources that belong to no stack.

use cfndrift::internal::model::unmanaged::{ResourceScan, UnmanagedListing, UnmanagedResource};
use cfndrift::internal::model::{Cause, Event, Failure, Request, Scope};
use cfndrift::internal::tui::app::Setup;

use super::scene::ago;
use super::{Driver, requests};

fn scanned() -> UnmanagedListing {
    let resource = |(resource_type, name): (&str, &str)| {
        let identifier = [("Name".to_owned(), name.to_owned())].into();
        UnmanagedResource::new(resource_type.to_owned(), identifier, &Default::default())
    };
    let unmanaged = [
        ("AWS::Events::EventBus", "default"),
        ("AWS::S3::Bucket", "copy-1"),
        ("AWS::S3::Bucket", "copy-2"),
    ];
    let unmanaged = unmanaged.map(resource).to_vec();
    let scan = ResourceScan { started_at: Some(ago(180)), in_stacks: 9, unmanaged, notes: vec![] };
    UnmanagedListing { scope: Some(Scope::new("111122223333", "eu-west-1")), scan: Ok(scan) }
}

fn not_scanned() -> UnmanagedListing {
    let scan = Err(Failure::new(Cause::NotFound, "There is no resource scan."));
    UnmanagedListing { scope: Some(Scope::new("111122223333", "us-east-1")), scan }
}

#[test]
fn coverage_reads_the_scans_once_and_lists_their_resources_by_type() {
    let mut driver = Driver::settled(Setup::default());
    assert!(requests(driver.press("4")).contains(&Request::ListUnmanaged));
    driver.shows("reading…");
    driver.receive([Event::Unmanaged(vec![scanned()])]);
    assert!(!requests(driver.press("1 4")).contains(&Request::ListUnmanaged));
    driver.shows("scanned 3h ago");
    driver.hides("EventBus");
    driver.press("G enter");
    driver.shows("copy-2");
}

#[test]
fn a_region_without_a_scan_makes_the_count_unknown_and_not_zero() {
    let mut driver = Driver::settled(Setup::default());
    driver.press("4");
    driver.receive([Event::Unmanaged(vec![not_scanned()])]);
    driver.press("G");
    assert!(driver.selected_row().contains(" ? "), "{}", driver.screen());
    driver.shows("There is no resource scan.");
    driver.receive([Event::Unmanaged(vec![scanned(), not_scanned()])]);
    driver.shows("2+");
    driver.shows("scanned 3h ago, unknown in 1 region");
}
