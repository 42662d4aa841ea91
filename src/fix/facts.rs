//! What has been learnt about a stack. Each part arrives, or fails, alone.

use std::sync::Arc;

use super::View;
use super::template::Template;
use crate::model::inquiry::{Settings, StackEvent};
use crate::model::{Cause, Failure};
use crate::page::Page;

#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub template: Part<Arc<Template>>,
    pub settings: Part<Settings>,
    pub policy: Part<Option<String>>,
    pub events: Part<Vec<StackEvent>>,
}

impl Facts {
    pub fn learn_template(&mut self, body: Result<String, Failure>) {
        let parsed = body.and_then(|body| {
            Template::parse(body).map(Arc::new).map_err(|malformed| {
                Failure::new(Cause::Other, format!("The template cannot be read: {malformed}."))
            })
        });
        self.template = parsed.into();
    }
}

#[derive(Clone, Debug, Default)]
pub enum Part<T> {
    #[default]
    Awaited,
    Known(T),
    Failed(Failure),
}

impl<T> From<Result<T, Failure>> for Part<T> {
    fn from(result: Result<T, Failure>) -> Self {
        result.map_or_else(Self::Failed, Self::Known)
    }
}

impl<T> Part<T> {
    pub fn known(&self) -> Option<&T> {
        match self {
            Self::Known(value) => Some(value),
            Self::Awaited | Self::Failed(_) => None,
        }
    }

    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Failed(failure) => Some(failure),
            Self::Awaited | Self::Known(_) => None,
        }
    }

    /// The value, or else a line on the page that says why `what` is not known.
    pub fn or_explain(&self, page: &mut Page, what: &str, view: View) -> Option<&T> {
        match self {
            Self::Known(value) => return Some(value),
            Self::Awaited if view.offline => {
                page.unknown(format!("A saved report does not hold {what}."))
            }
            Self::Awaited => page.loading(format!("Reading {what}")),
            Self::Failed(failure) => page.unknown(format!("Could not read {what}. {failure}")),
        };
        None
    }
}
