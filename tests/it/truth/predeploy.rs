//! The rule for `predeploy`: whatever it called kept is still there after the deployment.

use serde_json::Value;

use super::rules::{Breach, Rule};

/// Each verified finding's id, with its members. A finding about a whole resource is the resource.
fn findings(report: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let resources = list(&report["stacks"]).flat_map(|stack| list(&stack["resources"]));
    let all = resources.flat_map(|resource| list(&resource["differences"]).chain([resource]));
    let verified = all.filter(|finding| finding["not_verified"].is_null());
    verified.filter_map(|finding| Some((finding["id"].as_str()?, finding)))
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// `later` is a scan after the deployment.
pub fn judge(predeploy: &Value, exit_code: u8, later: &Value) -> Vec<Breach> {
    let mut breaches = Vec::new();
    for (id, finding) in findings(predeploy) {
        let mut breach = |kind| breaches.push(Breach::new(Rule::KeptIsKept, kind, id));
        let is_still_there = findings(later).any(|(later_id, later)| {
            later_id == id
                && (finding["path"].is_null() || later["expected"] == finding["expected"])
        });
        match finding["deployment"].as_str() {
            None => breach("a finding has no prediction"),
            _ if finding["verdict"] == "equivalent" => {}
            Some("kept") if later["complete"] == true && !is_still_there => {
                breach("a kept finding is gone");
            }
            Some("kept" | "adopted") => {}
            Some(_) if exit_code == 0 && finding["needs_attention"] != false => {
                breach("a finding at risk exits 0");
            }
            Some(_) => {}
        }
    }
    breaches
}
