//! A stack's template, settings, policy and events. Each is fetched separately and can fail
//! separately.

use std::sync::Arc;

use super::PageOptions;
use crate::model::inquiry::{StackEvent, StackSettings};
use crate::model::{Cause, Failure};
use crate::template::Template;
use crate::text::page::Page;

#[derive(Clone, Debug, Default)]
pub struct StackDetails {
    pub template: FetchState<Arc<Template>>,
    pub settings: FetchState<StackSettings>,
    pub policy: FetchState<Option<String>>,
    pub events: FetchState<Vec<StackEvent>>,
}

impl StackDetails {
    pub fn set_template(&mut self, body: Result<String, Failure>) {
        let parsed = body.and_then(|body| {
            Template::parse(body).map(Arc::new).map_err(|error| {
                Failure::new(Cause::Other, format!("The template cannot be read: {error}."))
            })
        });
        self.template = parsed.into();
    }
}

#[derive(Clone, Debug, Default)]
pub enum FetchState<T> {
    #[default]
    Pending,
    Known(T),
    Failed(Failure),
}

impl<T> From<Result<T, Failure>> for FetchState<T> {
    fn from(result: Result<T, Failure>) -> Self {
        result.map_or_else(Self::Failed, Self::Known)
    }
}

impl<T> FetchState<T> {
    pub fn known(&self) -> Option<&T> {
        match self {
            Self::Known(value) => Some(value),
            Self::Pending | Self::Failed(_) => None,
        }
    }

    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Failed(failure) => Some(failure),
            Self::Pending | Self::Known(_) => None,
        }
    }

    /// The value, or else a line on the page that says why `what` is not known.
    pub fn or_explain(&self, page: &mut Page, what: &str, view: PageOptions) -> Option<&T> {
        match self {
            Self::Known(value) => return Some(value),
            Self::Pending if view.offline => {
                page.unknown(format!("A saved report does not hold {what}."))
            }
            Self::Pending => page.loading(format!("Reading {what}")),
            Self::Failed(failure) => page.unknown(format!("Could not read {what}. {failure}")),
        };
        None
    }
}
