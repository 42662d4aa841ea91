//! Live reads and ownership, through the commands.

mod cases;
mod deep;
mod evidence;
mod files;
mod owners;

use itertools::Itertools;
use serde_json::Value;

/// Each difference of a JSON report as `logical id, source, verdict, path`.
fn differences(report: &Value) -> Vec<String> {
    let each = |list: &'_ Value| list.as_array().unwrap().clone();
    let resources = each(&report["stacks"]).into_iter().flat_map(|stack| each(&stack["resources"]));
    let described = resources.flat_map(|resource| {
        each(&resource["differences"]).into_iter().map(move |it| {
            let fields = [&resource["logical_id"], &it["source"], &it["verdict"], &it["path"]];
            fields.iter().map(|field| field.as_str().unwrap()).join(" ")
        })
    });
    described.sorted().collect()
}
