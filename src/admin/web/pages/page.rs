//! A page before it is put into the frame that all share.

use axum::http::StatusCode;
use maud::{Markup, html};

pub struct Page {
    pub status: StatusCode,
    pub title: String,
    pub body: Markup,
    /// Whether it only stands in for another, until that can be shown.
    pub is_passing: bool,
}

impl Page {
    pub fn new(title: impl Into<String>, body: Markup) -> Self {
        Self { status: StatusCode::OK, title: title.into(), body, is_passing: false }
    }

    pub fn problem(status: StatusCode, what: impl ToString) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        let body = html! { section.card { h1 { (title) } p.lines { (what.to_string()) } } };
        Self { status, ..Self::new(title, body) }
    }

    pub fn starting() -> Self {
        let body = html! {
            section.card {
                h1 { "Starting" }
                p { "A first start may have to download the runtime and the model. This page goes on by itself." }
            }
        };
        Self { status: StatusCode::SERVICE_UNAVAILABLE, is_passing: true, ..Self::new("Starting", body) }
    }
}
