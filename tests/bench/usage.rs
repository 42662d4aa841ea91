//! The time and memory that one run of the program takes. They are read from Linux's `/proc`.

use std::time::{Duration, Instant};

use crate::support::{Ran, Sandbox};

const CLOCK_TICK: Duration = Duration::from_millis(10);

pub struct Usage {
    pub elapsed: Duration,
    pub processor_time: Duration,
    pub peak_bytes: f64,
    pub ran: Ran,
}

/// The command must write little to standard output, which is read only at its end.
pub fn of(sandbox: &Sandbox, line: &str) -> Usage {
    let (start, before) = (Instant::now(), processor_time_of_children());
    let child = sandbox.spawn(line);
    let peak = || {
        std::thread::sleep(Duration::from_millis(1));
        memory(child.id(), "VmHWM:")
    };
    let peak_bytes = std::iter::from_fn(peak).last().unwrap();
    let (ran, elapsed) = (Ran::of(child), start.elapsed());
    Usage { elapsed, processor_time: processor_time_of_children() - before, peak_bytes, ran }
}

/// A field of the process's status, in bytes. `None` once the process has exited.
pub fn memory(process: u32, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kilobytes = status.split_whitespace().skip_while(|word| *word != field).nth(1)?;
    Some(kilobytes.parse::<f64>().ok()? * 1024.0)
}

/// Summed over the threads, in the scheduler's nanoseconds rather than in clock ticks.
pub fn processor_time(process: u32) -> Duration {
    let threads = std::fs::read_dir(format!("/proc/{process}/task")).unwrap();
    let time = |thread: std::io::Result<std::fs::DirEntry>| {
        let figures = std::fs::read_to_string(thread.unwrap().path().join("schedstat")).unwrap();
        Duration::from_nanos(figures.split(' ').next().unwrap().parse().unwrap())
    };
    threads.map(time).sum()
}

/// The fields `cutime` and `cstime`.
fn processor_time_of_children() -> Duration {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
    let fields = stat.rsplit_once(')').unwrap().1.split_whitespace().skip(13).take(2);
    fields.map(|ticks| CLOCK_TICK * ticks.parse().unwrap()).sum()
}
