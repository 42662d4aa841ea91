//! Splits a listing into pages.

use serde_json::{Value, json};

use super::{ApiError, ApiRequest};
use crate::sim::Limits;

/// The part of a listing that a request asks for.
#[derive(Clone, Copy, Debug)]
pub struct PageRequest {
    offset: usize,
    size: usize,
}

impl PageRequest {
    /// `most` is the largest page that the call allows.
    pub fn of(request: &ApiRequest, limits: &Limits, most: usize) -> Result<Self, ApiError> {
        Self::after("NextToken", request, limits, most)
    }

    /// For a service whose token is the parameter `token`.
    pub fn after(
        token: &str,
        request: &ApiRequest,
        limits: &Limits,
        most: usize,
    ) -> Result<Self, ApiError> {
        let wanted = request.params.number("MaxResults")?.unwrap_or(most);
        if !(1..=most).contains(&wanted) {
            return Err(ApiError::constraint("MaxResults", &format!("be between 1 and {most}")));
        }
        let (offset, follows_empty_page) = match request.params.get(token) {
            None => (0, false),
            Some(token) => {
                read_token(token).ok_or_else(|| ApiError::validation("Invalid NextToken"))?
            }
        };
        let empty = limits.empty_pages && !follows_empty_page;
        Ok(Self { offset, size: if empty { 0 } else { wanted.min(limits.page_size).max(1) } })
    }

    /// The reply, with the page's rows under `name`. Only those rows are rendered.
    pub fn reply<T>(
        self,
        name: &str,
        rows: impl IntoIterator<Item = T>,
        render: impl FnMut(T) -> Value,
    ) -> Value {
        let (page, next) = self.rows(rows);
        json!({ name: page.into_iter().map(render).collect::<Value>(), "NextToken": next })
    }

    /// The page's rows, and the token of the next page.
    pub fn rows<T>(self, rows: impl IntoIterator<Item = T>) -> (Vec<T>, Option<String>) {
        let mut rest = rows.into_iter().skip(self.offset);
        let page = rest.by_ref().take(self.size).collect();
        let kind = if self.size == 0 { "empty" } else { "rows" };
        let next = rest.next().map(|_| format!("{kind}/{}=", self.offset + self.size));
        (page, next)
    }
}

fn read_token(token: &str) -> Option<(usize, bool)> {
    let (kind, offset) = token.strip_suffix('=')?.split_once('/')?;
    Some((offset.parse().ok()?, kind == "empty"))
}
