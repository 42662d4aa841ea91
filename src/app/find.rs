//! `--find`: lands on the stack or resource with a given name or id, as soon as it is known.

use super::App;
use super::navigation::{among, detail};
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
        let mut places = having(&|resource| resource.physical_id.as_deref() == Some(&text));
        // Any stack may repeat a logical id, so that answer waits for all of them. But the one that
        // has drifted is the one meant, and drifted stacks are read first.
        let complete = self.overview.pending == 0 || !self.is_live();
        if places.is_empty() {
            places = having(&|it| it.logical_id == text && (complete || it.needs_attention()));
        }
        match (&named[..], &places[..]) {
            ([stack], _) => {
                self.land(ResourceId { stack: stack.id.clone(), logical_id: String::new() })
            }
            ([_, _, ..], _) => {}
            ([], [place]) => {
                self.land(place.clone());
                self.trail_mut().push(detail(place.clone(), None));
            }
            ([], [_, _, ..]) => self.trail_mut().push(among(&text, places)),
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

    /// Leaves the trail as if the user had walked there.
    fn land(&mut self, place: ResourceId) {
        self.set_query("");
        let at = self.assessment.position(&place.stack);
        if let (Screen::Stacks(screen), Some(at)) = (&mut self.trails[0].top_mut().screen, at) {
            screen.refresh(&self.assessment);
            screen.list.select(&at);
        }
        self.open_stack(place.stack.clone(), Some(place));
    }
}
