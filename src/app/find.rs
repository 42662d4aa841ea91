//! `--find`: lands on the stack or resource with a given name or id, as soon as it is known.

use super::App;
use super::navigation::{detail, resource_list};
use super::screen::Screen;
use crate::model::{Resource, ResourceId, Stack};
use crate::page::Tone;

impl App {
    /// Meanwhile the text is the filter, which shows the candidates and loads what it must.
    pub(super) fn begin_find(&mut self) {
        if let Some(text) = self.setup.find.clone() {
            self.set_query(&text);
        }
    }

    pub(super) fn pursue_find(&mut self) {
        let Some(text) = self.setup.find.clone().filter(|_| !self.overview.listing) else { return };
        let live = self.assessment.stacks().filter(|stack| stack.is_live());
        let named: Vec<&Stack> =
            live.filter(|stack| *stack.name == text || stack.id.as_str() == text).collect();
        let having = |is_it: &dyn Fn(&Resource) -> bool| -> Vec<ResourceId> {
            let all = self
                .assessment
                .stacks()
                .flat_map(|stack| stack.resources.iter().map(move |it| (stack, it)));
            all.filter(|(_, it)| is_it(it)).map(|(stack, it)| ResourceId::of(stack, it)).collect()
        };
        let mut resource_ids = having(&|resource| resource.physical_id.as_deref() == Some(&text));
        // Any stack may repeat a logical id, so that answer waits for all of them. But the one that
        // has drifted is the one meant, and drifted stacks are read first.
        let complete = self.overview.pending == 0 || !self.is_live();
        if resource_ids.is_empty() {
            resource_ids =
                having(&|it| it.logical_id == text && (complete || it.needs_attention()));
        }
        match (&named[..], &resource_ids[..]) {
            ([stack], _) => {
                self.land(ResourceId { stack: stack.id.clone(), logical_id: String::new() })
            }
            ([_, _, ..], _) => {}
            ([], [resource_id]) => {
                self.land(resource_id.clone());
                self.tab_screens_mut().push(detail(resource_id.clone(), None));
            }
            ([], [_, _, ..]) => self.tab_screens_mut().push(resource_list(&text, resource_ids)),
            ([], []) if complete => {
                let text = format!(
                    "Nothing in scope has exactly the name or id {text}. StackSet instances are searched only by the Findings filter."
                );
                self.notify(Tone::Warning, text);
            }
            ([], []) => return,
        }
        self.setup.find = None;
    }

    /// Opens the stack as if the user had selected it in the list.
    fn land(&mut self, resource_id: ResourceId) {
        self.set_query("");
        let at = self.assessment.position(&resource_id.stack);
        if let (Screen::Stacks(screen), Some(at)) = (&mut self.tabs[0].top_mut().screen, at) {
            screen.refresh(&self.assessment);
            screen.list.select(&at);
        }
        self.open_stack(resource_id.stack.clone(), Some(resource_id));
    }
}
