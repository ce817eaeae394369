//! The dashboard. Every page is whole HTML from the server, escaped by `maud`; the script only
//! fetches the page again and applies the difference.

mod chart;
mod events;
mod frame;
mod host;
mod overview;
mod page;
mod parts;
mod scale;
mod table;
mod task;
mod task_query;
mod tasks;
mod time_axis;

use std::sync::Arc;

use axum::{
    Router,
    extract::{Path, Query, State, rejection::QueryRejection},
    http::{StatusCode, header},
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use frame::frame;
use maud::{Markup, html};
use page::Page;
use serde::Deserialize;

use super::{Site, obstacles, warnings};
use crate::{admin::view, id_prefix::Unresolved, journal};

/// Why a host that has no pages yet is not ready.
pub(super) const STARTING: &str = "the host is starting";

/// What the query string holds, unless it cannot be read.
type Asked<T> = Result<Query<T>, QueryRejection>;

pub(super) fn routes() -> Router<Arc<Site>> {
    assets()
        .route("/", get(|State(site), asked| show_asked(site, asked, overview::page)))
        .route("/tasks", get(|State(site), asked| show_asked(site, asked, tasks::page)))
        .route("/tasks/{prefix}", get(|State(site), Path::<String>(id)| show(site, move |site| task::page(site, &id))))
        .route("/events", get(|State(site)| show(site, events::page)))
        .route("/find", get(find))
        .fallback(|State(site)| show(site, |_| Ok(Page::problem(StatusCode::NOT_FOUND, "There is no such page."))))
}

/// Stands in for every page until there is a host to show.
pub(super) fn while_starting() -> Router {
    assets().fallback(async || {
        let page = Page::starting();
        (page.status, frame(&page, &[STARTING.into()], &[], html! {}))
    })
}

fn assets<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let asset = |media_type: &'static str, text: &'static str| get(([(header::CONTENT_TYPE, media_type)], text));
    Router::new()
        .route("/style.css", asset("text/css; charset=utf-8", include_str!("../assets/style.css")))
        .route("/live.js", asset("text/javascript; charset=utf-8", include_str!("../assets/live.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("../assets/icon.svg")))
}

/// Pages read the disk, so they are made off the threads that run the actors.
async fn show(site: Arc<Site>, page: impl FnOnce(&Site) -> anyhow::Result<Page> + Send + 'static) -> Response {
    let whole = tokio::task::spawn_blocking(move || {
        let page = page(&site).unwrap_or_else(|error| {
            let status = match error.downcast_ref() {
                None | Some(journal::Error::Unknown(_)) => StatusCode::NOT_FOUND,
                Some(_) => StatusCode::INTERNAL_SERVER_ERROR,
            };
            Page::problem(status, error)
        });
        let (obstacles, warnings) = site.context.health.read(|health| (obstacles(health), warnings(health)));
        (page.status, frame(&page, &obstacles, &warnings, footer(&site)))
    });
    whole.await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR).into_response()
}

async fn show_asked<T: Send + 'static>(
    site: Arc<Site>,
    asked: Asked<T>,
    page: fn(&Site, T) -> anyhow::Result<Page>,
) -> Response {
    match asked {
        Ok(Query(query)) => show(site, move |site| page(site, query)).await,
        Err(rejection) => unreadable(site, &rejection).await,
    }
}

async fn unreadable(site: Arc<Site>, rejection: &QueryRejection) -> Response {
    let text = rejection.body_text();
    let cause = text.split_once(": ").map_or(text.as_str(), |(_, cause)| cause);
    let page = Page::problem(StatusCode::BAD_REQUEST, format!("This page's address cannot be used: {cause}."));
    show(site, |_| Ok(page)).await
}

#[derive(Deserialize)]
struct Search {
    id: String,
}

async fn find(State(site): State<Arc<Site>>, asked: Asked<Search>) -> Response {
    match asked {
        Ok(Query(Search { id })) => match address_of(&site, id.trim()) {
            Ok(address) => Redirect::to(&address).into_response(),
            Err(error) => show(site, |_| Err(error)).await,
        },
        Err(rejection) => unreadable(site, &rejection).await,
    }
}

/// The page of a task, or else of a submitter's tasks. It names them in full, and so stays right when a later one
/// shares the prefix.
fn address_of(site: &Site, text: &str) -> anyhow::Result<String> {
    let is_ambiguous = |error: &anyhow::Error| matches!(error.downcast_ref(), Some(Unresolved::Ambiguous { .. }));
    let is_name = !site.client_names().called(text).is_empty();
    match (view::find(&site.context.journal, text), task_query::submitter(site, text)) {
        (_, submitter) if is_name => submitter.map(task_query::of_submitter),
        (Ok(id), _) => Ok(format!("/tasks/{id}")),
        (Err(error), _) if is_ambiguous(&error) => Err(error),
        (_, Ok(submitter)) => Ok(task_query::of_submitter(submitter)),
        (_, Err(error)) if is_ambiguous(&error) => Err(error),
        (Err(error), _) => Err(error),
    }
}

fn footer(site: &Site) -> Markup {
    html! {
        " · up since " (parts::when(site.started_at_ms, site.context.journal.now_ms())) " · times are UTC · "
        a href="/metrics" { "metrics" } " · " a href="/readyz" { "readiness" }
    }
}
