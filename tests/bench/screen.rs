//! From a key to a drawn frame, at 160×45, as the list of instances or of findings grows.

#[allow(dead_code, reason = "the tests use more of it")]
#[path = "../it/dashboard/driver.rs"]
pub mod driver;
#[allow(dead_code, reason = "the tests use more of it")]
#[path = "../it/dashboard/scene.rs"]
pub mod scene;

use cfndrift::internal::model::{DriftStatus, Event};
use cfndrift::internal::tui::app::Setup;

use self::driver::Driver;
use crate::{median, report};

const KEY_MS: f64 = 5.0;
const KEY_GROWTH: f64 = 1.5;
const FILTER_MS: f64 = 30.0;

pub fn run() {
    let small = move_cursor(&mut listing(100));
    report("Key to frame, 100 rows", small, KEY_MS, "ms");
    for (rows, label) in [(10_000, "10,000"), (100_000, "100,000")] {
        let mut driver = listing(rows);
        let large = move_cursor(&mut driver);
        report(&format!("Key to frame, {label} rows"), large, KEY_MS, "ms");
        report("  against 100 rows", large / small, KEY_GROWTH, "×");
        for (kind, query) in [("whole words", "4 0 0 0 0 0 5"), ("fuzzy", "4 9 9 w s t s c c")] {
            let name = format!("Slowest filter keystroke, {kind}, {label} rows");
            report(&name, filter(&mut driver, query), FILTER_MS, "ms");
        }
        // Neither has a target of its own, but both touch every row as a filter does.
        let sort = milliseconds(&mut driver, 9, |driver| drop(driver.press("s")));
        report(&format!("Another sort order, {label} rows"), sort, FILTER_MS, "ms");
        let news = milliseconds(&mut driver, 9, |it| drop(it.receive([scene::instances(0..100)])));
        report(&format!("A page of news from AWS, {label} rows"), news, FILTER_MS, "ms");
        let with_story = move_cursor(&mut findings(rows));
        report(&format!("Key to frame with its story, {label} findings"), with_story, KEY_MS, "ms");
    }
}

fn listing(rows: usize) -> Driver {
    let mut driver = Driver::new(Setup::default(), 160, 45);
    let listed = Event::StackSetLoaded(scene::set_id(), Ok(()));
    driver.receive([scene::stack_set(), scene::instances(0..rows), listed]);
    driver.press("2 enter");
    assert_eq!(driver.app.overview.status_counts.total(), rows);
    driver
}

/// The Findings tab, where each key shows another resource's diff.
fn findings(rows: usize) -> Driver {
    let mut driver = Driver::new(Setup::default(), 160, 45);
    let queues = |stack: usize| {
        let delays = (100 * stack..100 * (stack + 1)).map(|row| u32::try_from(row + 6).unwrap());
        delays.map(|delay| scene::queue(&format!("Queue{delay}"), delay)).collect()
    };
    driver.receive((0..rows / 100).flat_map(|stack| {
        let name = format!("app-{stack}");
        [
            scene::listed(&name, scene::listing(DriftStatus::Drifted)),
            scene::loaded(&name, queues(stack)),
        ]
    }));
    driver.press("3");
    assert_eq!(driver.app.overview.findings, rows);
    driver
}

fn milliseconds(driver: &mut Driver, runs: usize, mut act: impl FnMut(&mut Driver)) -> f64 {
    let time = median(runs, || {
        act(driver);
        driver.draw();
    });
    time.as_secs_f64() * 1000.0
}

fn move_cursor(driver: &mut Driver) -> f64 {
    let mut keys = ["j", "pgdn", "j", "G", "k", "pgup", "g"].into_iter().cycle();
    milliseconds(driver, 701, |driver| drop(driver.press(keys.next().unwrap())))
}

/// The query is typed five times over, each time into a list whose rows have just changed.
fn filter(driver: &mut Driver, query: &str) -> f64 {
    let slowest = |_| {
        driver.receive([scene::instances(0..1)]);
        let keys = ["/"].into_iter().chain(query.split(' ')).chain(["esc"]);
        let times = keys.map(|key| milliseconds(driver, 1, |driver| drop(driver.press(key))));
        times.fold(0.0, f64::max)
    };
    let mut times: Vec<f64> = (0..5).map(slowest).collect();
    times.sort_by(f64::total_cmp);
    times[2]
}
