//! A page before it is put into the frame that all share.

use axum::http::StatusCode;
use maud::{Markup, html};

pub struct Page {
    pub status: StatusCode,
    pub title: String,
    pub body: Markup,
}

impl Page {
    pub fn new(title: impl Into<String>, body: Markup) -> Self {
        Self { status: StatusCode::OK, title: title.into(), body }
    }

    pub fn problem(status: StatusCode, what: impl ToString) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        let body = html! { section.card { h1 { (title) } p.lines { (what.to_string()) } } };
        Self { status, ..Self::new(title, body) }
    }
}
