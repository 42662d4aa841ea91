//! The form that turns findings into accept rules, and shows what they would match.

use crossterm::event::{KeyCode, KeyEvent};
use jiff::Span;
use jiff::civil::Date;
use tui_input::Input;

use super::Overlay;
use crate::assess::accept::{self, DraftError, Rule, RuleOptions, RulePreview, Rules};
use crate::mask;
use crate::model::{FindingId, ResourceId, Verdict};
use crate::text;
use crate::text::page::Tone;
use crate::tui::app::action::Action;
use crate::tui::app::list::cycle;
use crate::tui::app::text_field::edit;
use crate::tui::app::{App, Effect, RuleChange};

/// The default expiry for a masked value, whose rule must have one.
const SECRET_EXPIRY: &str = "30d";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AcceptField {
    Reason,
    Expiry,
    Binding,
}

pub struct AcceptForm {
    pub subject: String,
    pub reason: Input,
    pub expiry: Input,
    pub bind_value: bool,
    /// A deletion has no value, and a secret one is never written.
    pub has_values: bool,
    pub field: AcceptField,
    /// The rules that the form would write, or what is wrong with it. `None` when out of date.
    pub outcome: Option<Result<(Vec<Rule>, RulePreview), String>>,
    findings: Vec<FindingId>,
    unreadable: Vec<ResourceId>,
}

impl AcceptForm {
    pub(in crate::tui::app) fn input_mut(&mut self) -> Option<&mut Input> {
        match self.field {
            AcceptField::Reason => Some(&mut self.reason),
            AcceptField::Expiry => Some(&mut self.expiry),
            AcceptField::Binding => None,
        }
    }
}

impl App {
    pub(in crate::tui::app) fn begin_accept(&mut self) {
        let (mut findings, unreadable) = self.acceptable();
        let finding = |id: &FindingId| Some(self.assessment.finding(id)?.finding);
        findings.retain(|id| finding(id).is_some_and(|it| it.accepted.is_none()));
        let resolved: Vec<_> = findings.iter().filter_map(finding).collect();
        let subject = match (&resolved[..], &unreadable[..]) {
            ([], []) => return self.notify(Tone::Plain, "Nothing here is left to accept."),
            ([], [only]) => format!("{} cannot be read", only.logical_id),
            ([first, rest @ ..], [])
                if rest.iter().all(|it| it.row_headline() == first.row_headline()) =>
            {
                first.row_headline().to_owned()
            }
            _ => text::count(resolved.len() + unreadable.len(), "finding"),
        };
        let found = findings.iter().filter_map(|id| self.assessment.finding(id));
        let (hidden, shown): (Vec<_>, Vec<_>) =
            found.partition(|found| mask::is_hidden(&found.resource.resource_type, found.finding));
        let (secret, has_values) =
            (!hidden.is_empty(), shown.iter().any(|found| found.finding.difference().is_some()));
        self.overlay = Some(Overlay::Accept(Box::new(AcceptForm {
            subject,
            reason: Input::default(),
            expiry: Input::new(if secret { SECRET_EXPIRY } else { "" }.to_owned()),
            bind_value: true,
            has_values,
            field: AcceptField::Reason,
            outcome: None,
            findings,
            unreadable,
        })));
    }

    /// The chosen findings, and the chosen resources that cannot be read.
    fn acceptable(&self) -> (Vec<FindingId>, Vec<ResourceId>) {
        if let Some(findings) = self.screen().chosen_findings(self.data()) {
            return (findings, Vec::new());
        }
        let resource_ids = self.chosen_resources();
        let resources =
            resource_ids.iter().filter_map(|resource_id| self.assessment.resource(resource_id));
        let findings = (resources.clone().flat_map(|(_, resource)| &resource.findings))
            .filter(|finding| finding.verdict != Verdict::Equivalent)
            .map(|finding| finding.id.clone());
        let unreadable =
            resources.filter(|(_, it)| it.can_accept_gap() && it.gap_accepted.is_none());
        (
            findings.collect(),
            unreadable.map(|(stack, resource)| ResourceId::of(stack, resource)).collect(),
        )
    }

    pub(super) fn fit_accept(&self, form: &mut AcceptForm) {
        if form.outcome.is_none() {
            form.outcome = Some(self.rules_of(form).map(|rules| {
                let preview = accept::preview(&rules, &self.assessment);
                (rules, preview)
            }));
        }
    }

    fn rules_of(&self, form: &AcceptForm) -> Result<Vec<Rule>, String> {
        // The preview is worth seeing before a reason has been typed; Enter insists on one.
        let reason = Some(form.reason.value().trim()).filter(|it| !it.is_empty()).unwrap_or("…");
        let expires = expiry(form.expiry.value(), self.assessor.today())?;
        let options =
            RuleOptions { reason: reason.to_owned(), expires, bind_value: form.bind_value };
        let mut rules = Rule::for_findings(&self.assessment, &form.findings, &options)
            .map_err(|it| it.to_string())?;
        for (stack, resource) in
            form.unreadable.iter().filter_map(|it| self.assessment.resource(it))
        {
            rules.push(
                Rule::for_unreadable(stack, resource, &options).map_err(|it| it.to_string())?,
            );
        }
        if rules.is_empty() { Err(DraftError::Gone.to_string()) } else { Ok(rules) }
    }

    pub(in crate::tui::app) fn press_in_accept(
        &mut self,
        mut form: Box<AcceptForm>,
        key: KeyEvent,
    ) {
        match (key.code, form.outcome.take()) {
            (KeyCode::Esc, _) => return,
            (KeyCode::Enter, _) if form.reason.value().trim().is_empty() => {
                form.field = AcceptField::Reason;
                self.notify(Tone::Warning, "Give a reason, for whoever reads the rule next.");
            }
            (KeyCode::Enter, Some(Ok((rules, _)))) => {
                // The form stays until the file is written, so that a failure loses nothing typed.
                self.effects.push(Effect::Rules(RuleChange::Add(rules)));
            }
            (KeyCode::Tab | KeyCode::Down, _) => {
                form.field = cycle(
                    &[AcceptField::Reason, AcceptField::Expiry, AcceptField::Binding],
                    form.field,
                );
            }
            (KeyCode::BackTab | KeyCode::Up, _) => {
                form.field = cycle(
                    &[AcceptField::Binding, AcceptField::Expiry, AcceptField::Reason],
                    form.field,
                );
            }
            (code, _) => match form.input_mut() {
                Some(input) => drop(edit(input, key)),
                None => form.bind_value ^= code == KeyCode::Char(' '),
            },
        }
        self.overlay = Some(Overlay::Accept(form));
    }

    pub(in crate::tui::app) fn rules_changed(&mut self, change: RuleChange, rules: Rules) {
        self.set_rules(rules);
        let file = &self.setup.accept_file;
        match change {
            RuleChange::Add(added) => {
                let (rules, undo) =
                    (text::count(added.len(), "rule"), self.setup.keymap.label(Action::Unaccept));
                self.notify(
                    Tone::Good,
                    format!("Accepted: {rules} added to {file}. {undo} undoes it."),
                );
                self.accepts.push(added);
                self.overlay.take_if(|overlay| matches!(overlay, Overlay::Accept(_)));
                self.screen_mut().rows_mut().into_iter().for_each(|rows| rows.clear_marks());
            }
            RuleChange::Remove(removed) => {
                let rules = text::count(removed.len(), "rule");
                self.notify(Tone::Good, format!("Undone: {rules} removed from {file}."));
                self.accepts.retain(|added| *added != removed);
            }
            RuleChange::Reload => {}
        }
    }
}

/// Reads a date, or a span from today such as `30d`.
fn expiry(text: &str, today: Date) -> Result<Option<Date>, String> {
    let text = text.trim();
    if text.is_empty() {
        return Ok(None);
    }
    // In a span "3m" is minutes, which would end the rule at once.
    let after = || today.checked_add(text.parse::<Span>().ok()?).ok().filter(|&date| date != today);
    match text.parse().ok().or_else(after) {
        Some(date) if date >= today => Ok(Some(date)),
        Some(_) => Err("That date has passed.".to_owned()),
        None => {
            Err("Write the expiry as a date such as 2027-03-01, or as 30d, 6w or 3mo.".to_owned())
        }
    }
}
