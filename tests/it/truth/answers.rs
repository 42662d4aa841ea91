//! What cfndrift said, read from its JSON and its screen.

use serde_json::Value;

/// A finding, wherever it was listed.
#[derive(Clone, Debug)]
pub struct Finding {
    pub id: String,
    pub headline: String,
    /// Its actual value, and the digest of that if it is masked.
    pub value: String,
    pub is_verified: bool,
    pub logical_id: String,
    /// Empty for a finding about the whole resource.
    pub path: String,
    /// Its headline and its actual value.
    pub text: String,
    pub is_addition: bool,
    /// It is `real`, and not marked as unverified.
    pub is_real: bool,
    pub needs_attention: bool,
}

impl Finding {
    fn read(logical_id: &Value, fields: &Value) -> Self {
        Self {
            id: text(&fields["id"]).to_owned(),
            headline: text(&fields["headline"]).to_owned(),
            value: fields["digest"]
                .as_str()
                .map_or_else(|| sorted(text(&fields["actual"])), str::to_owned),
            is_verified: fields["not_verified"].is_null(),
            logical_id: text(logical_id).to_owned(),
            path: text(&fields["path"]).to_owned(),
            text: format!("{} ({})", text(&fields["headline"]), text(&fields["actual"])),
            is_addition: fields["path"].is_string()
                && fields["expected"].as_str().is_none_or(|expected| expected == "null"),
            is_real: fields["verdict"] == "real" && fields["not_verified"].is_null(),
            needs_attention: fields["needs_attention"]
                .as_bool()
                .unwrap_or(fields["verdict"] != "equivalent"),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub exit_code: u8,
    pub is_complete: bool,
    pub stacks_in_sync: Vec<String>,
    pub findings: Vec<Finding>,
    /// Logical ids.
    pub deleted: Vec<String>,
    /// Each logical id that has a gap, with the gap's kind.
    pub gaps: Vec<(String, String)>,
    /// What `--since` calls fixed.
    pub fixed: Vec<Finding>,
    /// The ids of the earlier findings that it did not check.
    pub unchecked: Vec<String>,
}

impl Report {
    pub fn read(json: &Value, exit_code: u8) -> Self {
        let fixed = list(&json["fixed"]).iter();
        let mut report = Self {
            exit_code,
            is_complete: json["complete"] == true,
            unchecked: ["unverified", "not_selected"]
                .iter()
                .flat_map(|key| list(&json["since"][key]))
                .map(|earlier| text(&earlier["id"]).to_owned())
                .collect(),
            fixed: fixed.map(|fixed| Finding::read(&fixed["logical_id"], fixed)).collect(),
            ..Self::default()
        };
        for stack in list(&json["stacks"]) {
            if stack["status"] == "IN_SYNC" {
                report.stacks_in_sync.push(text(&stack["name"]).to_owned());
            }
            for resource in list(&stack["resources"]) {
                report.add(resource);
            }
        }
        report
    }

    fn add(&mut self, resource: &Value) {
        let logical_id = &resource["logical_id"];
        let about_the_whole = resource["id"].is_string().then_some(resource);
        for fields in list(&resource["differences"]).iter().chain(about_the_whole) {
            self.findings.push(Finding::read(logical_id, fields));
        }
        if resource["status"] == "DELETED" || resource["live"]["status"] == "DELETED" {
            self.deleted.push(text(logical_id).to_owned());
        }
        if let Some(kind) = resource["gap"]["kind"].as_str() {
            self.gaps.push((text(logical_id).to_owned(), kind.to_owned()));
        }
    }
}

#[derive(Clone, Debug)]
pub struct Episode {
    /// The same in each reading of the history.
    pub key: String,
    pub finding: Finding,
    pub is_open: bool,
    pub is_fixed: bool,
}

pub fn episodes(history: &Value) -> Vec<Episode> {
    let read = |episode: &Value| Episode {
        key: format!("{} {}", episode["id"], episode["first_seen_at"]),
        finding: Finding::read(&episode["logical_id"], episode),
        is_open: episode["outcome"] == "open",
        is_fixed: episode["outcome"] == "fixed",
    };
    list(&history["episodes"]).iter().map(read).collect()
}

/// A line of the screen that gives a stack or a resource a status.
#[derive(Debug)]
pub struct Row<'a> {
    /// The last of the known names that stands before the status.
    pub name: &'a str,
    pub line: &'a str,
}

pub fn rows_with<'a>(screen: &'a [String], status: &str, names: &[&str]) -> Vec<Row<'a>> {
    let read = |line: &'a String| {
        let (before, _) = line.split_once(status)?;
        let name = before.split_whitespace().rfind(|word| names.contains(word))?;
        Some(Row { name, line: line.trim_matches([' ', '│']) })
    };
    screen.iter().filter_map(read).collect()
}

/// The order of an object's keys depends on who read it.
fn sorted(text: &str) -> String {
    serde_json::from_str(text).map_or(text.to_owned(), |mut value: Value| {
        value.sort_all_objects();
        value.to_string()
    })
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
