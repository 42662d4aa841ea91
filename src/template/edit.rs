//! Changes one value in a template's text, then parses the result to verify that nothing else
//! changed.

use std::ops::Range;

use saphyr_parser::ScalarStyle;
use serde_json::{Value, json};

use super::format::{ValueFormatter, has_entries};
use super::node::{Collection, NodeEntry};
use super::{Node, NodeKind, Syntax, Template};
use crate::model::Segment;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TemplateEdit {
    /// From the root of the template.
    pub path: Vec<Segment>,
    pub operation: EditOperation,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EditOperation {
    Set(Value),
    /// Adds a key, or an element before the index. Missing parents are added with it.
    Insert(Value),
    Remove,
}

/// Text to put in place of a range of bytes.
type Splice = (Range<usize>, String);

impl Template {
    /// The edited template, if it parses to exactly this one's values with the edit made.
    pub fn edited(&self, edit: &TemplateEdit) -> Option<Self> {
        let (parent, path, operation) = self.reach(edit)?;
        let mut intended = self.root.value();
        apply(&mut intended, path, &operation)?;
        [false, true].into_iter().find_map(|single_line| {
            let editor = CollectionEditor {
                template: self,
                formatter: self.formatter(single_line),
                parent,
                siblings: parent.node.collection()?,
            };
            let mut splices = editor.splices(path.last()?, &operation)?;
            splices.sort_by_key(|(range, _)| std::cmp::Reverse((range.start, range.end)));
            let mut text = self.text.clone();
            for (range, replacement) in splices {
                text.get(range.clone())?;
                text.replace_range(range, &replacement);
            }
            let edited = Self::parse_keeping(text, self.only_resource.clone()).ok()?;
            (edited.syntax == self.syntax && edited.root.value() == intended).then_some(edited)
        })
    }

    /// The deepest existing entry on the edit's path, and the equivalent edit inside that entry.
    fn reach<'a>(
        &'a self,
        edit: &'a TemplateEdit,
    ) -> Option<(&'a NodeEntry, &'a [Segment], EditOperation)> {
        let child = |node: &'a Node, segment| node.entries().get(node.position(segment)?);
        let (_, parents) = edit.path.split_last()?;
        let mut parent = child(&self.root, parents.first()?)?;
        let mut depth = 1;
        while let Some(next) = parents.get(depth).and_then(|it| child(&parent.node, it)) {
            (parent, depth) = (next, depth + 1);
        }
        let (path, missing) = edit.path.split_at_checked(depth + 1)?;
        let operation = match &edit.operation {
            EditOperation::Insert(value) => {
                EditOperation::Insert(missing.iter().rfold(value.clone(), wrap))
            }
            other if missing.is_empty() => other.clone(),
            _ => return None,
        };
        Some((parent, path, operation))
    }

    fn formatter(&self, single_line: bool) -> ValueFormatter<'_> {
        let indentation =
            |entry: Option<&NodeEntry>| entry.map_or("", |it| self.indentation(it.start));
        let section = self.root.entry("Resources");
        let first = section.and_then(|section| section.node.entries().first());
        let step = indentation(first).strip_prefix(indentation(section));
        ValueFormatter {
            syntax: self.syntax,
            line_ending: if self.text.contains("\r\n") { "\r\n" } else { "\n" },
            step: step.filter(|step| !step.is_empty()).unwrap_or("  "),
            single_line,
        }
    }
}

fn wrap(value: Value, segment: &Segment) -> Value {
    match segment {
        Segment::Key(key) => json!({ key: value }),
        Segment::Index(_) => json!([value]),
    }
}

pub fn lookup_mut<'a>(document: &'a mut Value, path: &[Segment]) -> Option<&'a mut Value> {
    path.iter().try_fold(document, |value, segment| match segment {
        Segment::Key(key) => value.get_mut(key),
        Segment::Index(index) => value.get_mut(index),
    })
}

fn apply(root: &mut Value, path: &[Segment], operation: &EditOperation) -> Option<()> {
    let (last, parents) = path.split_last()?;
    match (lookup_mut(root, parents)?, last, operation.clone()) {
        (
            Value::Object(map),
            Segment::Key(key),
            EditOperation::Set(it) | EditOperation::Insert(it),
        ) => {
            map.insert(key.clone(), it);
        }
        (Value::Object(map), Segment::Key(key), EditOperation::Remove) => drop(map.remove(key)?),
        (Value::Array(list), &Segment::Index(at), EditOperation::Set(it)) => {
            *list.get_mut(at)? = it
        }
        (Value::Array(list), &Segment::Index(at), EditOperation::Insert(it))
            if at <= list.len() =>
        {
            list.insert(at, it);
        }
        (Value::Array(list), &Segment::Index(at), EditOperation::Remove) if at < list.len() => {
            list.remove(at);
        }
        _ => return None,
    }
    Some(())
}

/// The list or map in which an edit is made.
struct CollectionEditor<'a> {
    template: &'a Template,
    formatter: ValueFormatter<'a>,
    parent: &'a NodeEntry,
    siblings: &'a Collection,
}

impl CollectionEditor<'_> {
    fn splices(&self, segment: &Segment, operation: &EditOperation) -> Option<Vec<Splice>> {
        let (node, entries) = (&self.parent.node, &self.siblings.entries);
        // A block cannot be empty, so the first entry and the last change the collection itself.
        let whole = |value: &Value| self.set(self.parent, value, self.siblings.flow);
        match (operation, segment) {
            (EditOperation::Set(value), _) => {
                Some(self.set(entries.get(node.position(segment)?)?, value, self.siblings.flow))
            }
            (EditOperation::Remove, Segment::Key(_)) if entries.len() == 1 => {
                Some(whole(&json!({})))
            }
            (EditOperation::Remove, _) if entries.len() == 1 => Some(whole(&json!([]))),
            (EditOperation::Remove, _) => self.remove(node.position(segment)?),
            (EditOperation::Insert(value), _) if entries.is_empty() => {
                Some(whole(&wrap(value.clone(), segment)))
            }
            (EditOperation::Insert(value), Segment::Key(key)) => {
                self.insert(entries.len(), Some(key), value)
            }
            (EditOperation::Insert(value), &Segment::Index(at)) => {
                self.insert(at, None, &ordered_like(value, &entries.first()?.node))
            }
        }
    }

    fn set(&self, entry: &NodeEntry, value: &Value, between_brackets: bool) -> Vec<Splice> {
        let (template, formatter, span) = (self.template, &self.formatter, entry.node.span.clone());
        let replacement = match &entry.node.kind {
            NodeKind::List(old) | NodeKind::Map(old) if !old.flow && !between_brackets => {
                let is_alike = value.is_array() == matches!(entry.node.kind, NodeKind::List(_));
                if is_alike && has_entries(value) && !formatter.single_line {
                    formatter.block(value, &self.column(span.start))
                } else if template.starts_line(span.start) {
                    let beside_key =
                        insertion(entry.lead_end, format!(" {}", formatter.inline(value)));
                    return vec![beside_key, self.without_lines(span)];
                } else {
                    formatter.inline(value)
                }
            }
            _ if span.is_empty() => format!(" {}", formatter.inline(value)),
            NodeKind::Scalar(_, style) if self.formatter.syntax == Syntax::Yaml => {
                let margin = self.column(entry.start) + formatter.step;
                let scalar =
                    formatter.scalar(value, *style, (!between_brackets).then_some(&margin));
                self.with_header_comment(scalar, *style, span.start)
            }
            _ if template.starts_line(entry.start) => {
                formatter.bracketed(value, template.indentation(entry.start))
            }
            _ => formatter.inline(value),
        };
        vec![(span, replacement)]
    }

    /// Carries over the comment after the `|` or `>` of the block scalar at `start`.
    fn with_header_comment(&self, mut scalar: String, old: ScalarStyle, start: usize) -> String {
        let header = self.template.slice(start..self.template.line_end(start));
        if matches!(old, ScalarStyle::Literal | ScalarStyle::Folded)
            && let Some((_, comment)) = header.split_once('#')
        {
            scalar.insert_str(scalar.lines().next().map_or(0, str::len), &format!(" #{comment}"));
        }
        scalar
    }

    fn insert(&self, at: usize, key: Option<&str>, value: &Value) -> Option<Vec<Splice>> {
        let (template, formatter, entries) =
            (self.template, &self.formatter, &self.siblings.entries);
        let previous = at.checked_sub(1).and_then(|at| entries.get(at));
        let neighbour = previous.or(entries.first())?;
        let is_one_line = key.is_none()
            && neighbour.node.collection().is_some_and(|it| it.flow)
            && !template.slice(neighbour.span()).contains('\n');
        let formatter =
            &ValueFormatter { single_line: formatter.single_line || is_one_line, ..*formatter };
        let end = neighbour.node.span.end;

        if !self.siblings.flow {
            let margin = self.column(neighbour.start);
            let (entry, new_line) =
                (formatter.entry(key, value, &margin), formatter.new_line(&margin));
            return Some(vec![match previous {
                Some(_) => insertion(template.line_end(end), new_line + &entry),
                None => insertion(neighbour.start, entry + &new_line),
            }]);
        }

        let label = key.map(|key| formatter.label(key)).unwrap_or_default();
        let margin = template.indentation(neighbour.start);
        let (entry, space) = if template.starts_line(neighbour.start) {
            (label + &formatter.bracketed(value, margin), formatter.new_line(margin))
        } else {
            (label + &formatter.inline(value), " ".to_owned())
        };
        let line_end = template.line_end(end);
        Some(match (previous, self.line_tail(neighbour)) {
            (None, _) => vec![insertion(neighbour.start, format!("{entry},{space}"))],
            (Some(_), Some(",")) => vec![insertion(line_end, format!("{space}{entry},"))],
            (Some(_), Some(_)) if end < line_end => {
                vec![insertion(end, ",".to_owned()), insertion(line_end, space + &entry)]
            }
            (Some(_), _) => vec![insertion(end, format!(",{space}{entry}"))],
        })
    }

    fn remove(&self, at: usize) -> Option<Vec<Splice>> {
        let (template, entries) = (self.template, &self.siblings.entries);
        let (entry, next) = (entries.get(at)?, entries.get(at + 1));
        let end = entry.node.span.end;
        let previous_end = || Some(entries.get(at.checked_sub(1)?)?.node.span.end);
        let deletion = |range| (range, String::new());
        Some(match (self.siblings.flow, self.line_tail(entry), next) {
            (false, Some(_), _) | (true, Some(","), _) => vec![self.without_lines(entry.span())],
            // It shares its line with its parent's dash, which the next entry moves up to.
            (false, None, _) => {
                let rest = template.after(template.line_end(end)).trim_start();
                vec![deletion(entry.start..template.text.len() - rest.len())]
            }
            (true, Some(_), None) => {
                let comma = previous_end()? + template.after(previous_end()?).find(',')?;
                vec![deletion(comma..comma + 1), self.without_lines(entry.span())]
            }
            (true, _, Some(next)) => vec![deletion(entry.start..next.start)],
            (true, None, None) => vec![deletion(previous_end()?..end)],
        })
    }

    /// If the entry has its lines to itself, what follows it before any comment: a comma or
    /// nothing.
    fn line_tail(&self, entry: &NodeEntry) -> Option<&str> {
        let end = entry.node.span.end;
        let tail = self.template.slice(end..self.template.line_end(end)).split('#').next()?.trim();
        (self.template.starts_line(entry.start) && matches!(tail, "" | ",")).then_some(tail)
    }

    /// Takes the line ending before the lines, since the last line may have none after it.
    fn without_lines(&self, span: Range<usize>) -> Splice {
        let before = self.template.slice(0..self.template.line_start(span.start));
        let before = before.strip_suffix("\r\n").or(before.strip_suffix('\n')).unwrap_or(before);
        (before.len()..self.template.line_end(span.end), String::new())
    }

    /// Spaces that reach as far as `offset` does into its line.
    fn column(&self, offset: usize) -> String {
        " ".repeat(self.template.slice(self.template.line_start(offset)..offset).chars().count())
    }
}

fn insertion(at: usize, text: String) -> Splice {
    (at..at, text)
}

/// AWS returns keys in no particular order, so a new element takes its sibling's.
fn ordered_like(value: &Value, sibling: &Node) -> Value {
    let Value::Object(map) = value else { return value.clone() };
    let mut members: Vec<_> = map.clone().into_iter().collect();
    let keys = sibling.entries();
    members.sort_by_key(|(key, _)| keys.iter().position(|it| it.key == *key).unwrap_or(usize::MAX));
    members.into_iter().collect()
}
