//! Holds the code to what docs/architecture.md and docs/keys.md say of it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use cfndrift::internal::tui::app::action::SECTIONS;
use itertools::Itertools;
use regex::Regex;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| sources(entry.unwrap().path())).collect(),
        Err(_) => {
            path.extension().is_some_and(|it| it == "rs").then_some(path).into_iter().collect()
        }
    }
}

/// Each source file's module, path and code without comments. Unit tests are left out.
fn code() -> Vec<(String, PathBuf, String)> {
    let src = root().join("src");
    let file = |path: PathBuf| {
        let relative = path.strip_prefix(&src).unwrap().to_owned();
        let module = Path::new(relative.iter().next()?).file_stem()?.to_str()?.to_owned();
        let is_test = relative.with_extension("").iter().any(|part| part == "tests");
        let text = fs::read_to_string(&path).unwrap();
        let text = text.split("#[cfg(test)]\nmod tests {").next()?;
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//")).join("\n");
        (!is_test && module != "lib" && module != "main").then_some((module, relative, code))
    };
    sources(src.clone()).into_iter().filter_map(file).collect()
}

/// The table's modules, each with those it may use.
fn rules() -> BTreeMap<String, Vec<String>> {
    let page = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let row = Regex::new(r"(?m)^\| `(\w+)` \|[^|]+\|([^|]+)\|$").unwrap();
    let name = Regex::new(r"`(\w+)`").unwrap();
    let names = |cell: &str| name.captures_iter(cell).map(|it| it[1].to_owned()).collect();
    row.captures_iter(&page).map(|row| (row[1].to_owned(), names(&row[2]))).collect()
}

#[test]
fn each_module_uses_only_those_that_the_architecture_allows() {
    let (rules, code) = (rules(), code());
    assert_eq!(
        rules.keys().collect_vec(),
        code.iter().map(|it| &it.0).sorted().dedup().collect_vec()
    );
    let path = Regex::new(r"\bcrate::(\{[^;]*\}|\w+)").unwrap();
    let mut breaches = Vec::new();
    for (module, file, code) in &code {
        let named = path.captures_iter(code).flat_map(|it| {
            it.get(1)
                .unwrap()
                .as_str()
                .split(['{', ',', '}'])
                .map(|it| it.trim().split(':').next().unwrap())
        });
        let used = named.filter(|&used| used != module && rules.contains_key(used));
        let forbidden = used.filter(|&used| !rules[module].iter().any(|it| it == used));
        breaches.extend(forbidden.map(|used| format!("{} uses {used}", file.display())));
    }
    assert_eq!(breaches, [""; 0]);
}

/// It follows paths such as `super::sibling::Item`, and not a parent module's re-exports.
#[test]
fn no_two_files_import_each_other() {
    let code = code();
    let imports = |(_, file, code): &(String, PathBuf, String), sibling: &Path| {
        let folder = file.parent().unwrap().iter().map(|it| it.to_str().unwrap()).join("::");
        let name = sibling.file_stem().unwrap().to_str().unwrap();
        let path = format!(r"(super|crate::{folder})::(\{{[^;]*\b)?{name}\b");
        code.contains(name) && Regex::new(&path).unwrap().is_match(code)
    };
    let pairs = code.iter().tuple_combinations().filter(|(a, b)| a.1.parent() == b.1.parent());
    let tied = pairs.filter(|(a, b)| imports(a, &b.1) && imports(b, &a.1));
    let tied = tied
        .map(|(a, b)| [&a.1, &b.1].iter().map(|it| it.display().to_string()).sorted().join(" "));
    assert_eq!(tied.collect_vec(), [""; 0]);
}

#[test]
fn the_sdk_the_runtime_the_clock_and_the_screen_stay_where_they_belong() {
    let owners: [(&str, &str); 6] = [
        (r"\brusqlite::", "history"),
        (r"\baws_(sdk_\w+|config)::", "aws"),
        (r"\btokio::", "aws|engine|tui/terminal|cli|sim"),
        (r"\bratatui::", r"tui/(draw|terminal|screen/\w+/draw)"),
        (r"\b(Timestamp|Zoned|Instant|SystemTime|clock)::now\b", "aws|engine|tui/terminal|cli|sim"),
        (
            r"\bstd::(fs|env|process|net::Tcp)|\bfs::",
            "aws|tui/terminal|cli|sim|report|assess/accept|history",
        ),
    ];
    let code = code();
    let breaches = owners.iter().flat_map(|(pattern, owners)| {
        let regex = Regex::new(pattern).unwrap();
        let owners = Regex::new(&format!("^({owners})")).unwrap();
        let outsiders = code.iter().filter(move |(_, file, _)| {
            !owners.is_match(&file.iter().map(|part| part.display()).join("/"))
        });
        outsiders.filter_map(move |(_, file, code)| {
            Some(format!("{}: {}", file.display(), regex.find(code)?.as_str()))
        })
    });
    assert_eq!(breaches.collect_vec(), [""; 0]);
}

#[test]
fn the_documented_keys_are_the_key_table() {
    let page = fs::read_to_string(root().join("docs/keys.md")).unwrap();
    for section in SECTIONS {
        let rows = section.bindings.iter().map(|binding| {
            let keys = binding.keys.iter().map(|key| format!("`{key}`")).join(" ");
            format!("| {keys} | {} | `{}` |\n", binding.help, binding.name)
        });
        let table = format!(
            "### {}\n\n| Key | Does | Action |\n|---|---|---|\n{}\n",
            section.title,
            { rows }.join("")
        );
        assert!(page.contains(&table), "docs/keys.md lacks:\n{table}");
    }
}
