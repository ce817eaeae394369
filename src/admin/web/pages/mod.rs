//! The dashboard. Every page is whole HTML from the server, escaped by `maud`; the script only
//! fetches the page again and applies the difference.

mod chart;
mod host;
mod overview;
mod page;
mod parts;
mod task;
mod tasks;
mod time_axis;

use std::sync::Arc;

use axum::{
    Router,
    extract::{Path, Query, State},
    http::{StatusCode, header},
    response::{IntoResponse, Redirect, Response},
    routing::{MethodRouter, get},
};
use maud::{DOCTYPE, Markup, html};
use page::Page;
use serde::Deserialize;

use super::{Site, obstacles};
use crate::{admin::view, journal};

pub(super) fn routes() -> Router<Arc<Site>> {
    Router::new()
        .route("/", get(|State(site), Query(query)| show(site, move |site| overview::page(site, query))))
        .route("/tasks", get(|State(site), Query(query)| show(site, move |site| tasks::page(site, &query))))
        .route("/tasks/{prefix}", get(|State(site), Path::<String>(id)| show(site, move |site| task::page(site, &id))))
        .route("/find", get(find))
        .route("/style.css", asset("text/css; charset=utf-8", include_str!("../assets/style.css")))
        .route("/live.js", asset("text/javascript; charset=utf-8", include_str!("../assets/live.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("../assets/icon.svg")))
        .fallback(|State(site)| show(site, |_| Ok(Page::problem(StatusCode::NOT_FOUND, "There is no such page."))))
}

fn asset(media_type: &'static str, text: &'static str) -> MethodRouter<Arc<Site>> {
    get(([(header::CONTENT_TYPE, media_type)], text))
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
        (page.status, frame(&site, &page))
    });
    whole.await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR).into_response()
}

#[derive(Deserialize)]
struct Search {
    id: String,
}

/// Goes to the task's full address, which stays right when a later task shares the prefix.
async fn find(State(site): State<Arc<Site>>, Query(Search { id }): Query<Search>) -> Response {
    match view::find(&site.context.journal, id.trim()) {
        Ok(id) => Redirect::to(&format!("/tasks/{id}")).into_response(),
        Err(error) => show(site, |_| Err(error)).await,
    }
}

fn frame(site: &Site, page: &Page) -> Markup {
    let obstacles = site.context.health.read(obstacles);
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { @if !obstacles.is_empty() { "Not ready · " } (page.title) " · mbongo-worker" }
                link rel="stylesheet" href="/style.css";
                link rel="icon" href="/icon.svg";
                script type="module" src="/live.js" {}
            }
            body {
                a.skip href="#live" { "Skip to content" }
                (masthead())
                p.banner.bad #stale role="alert" hidden { "The host does not answer. This page is out of date." }
                main #live tabindex="-1" { (verdict(&obstacles)) (page.body) (footer(site)) }
            }
        }
    }
}

fn masthead() -> Markup {
    html! {
        header {
            a.brand href="/" { img src="/icon.svg" alt="" width="22" height="22"; "mbongo-worker" }
            nav { a href="/" { "Overview" } a href="/tasks" { "Tasks" } }
            form action="/find" role="search" {
                input type="search" name="id" required autocomplete="off" spellcheck="false"
                    aria-label="Task id, or its first digits" placeholder="Task id, or its first digits";
                button { "Find" }
            }
            label { input #follow type="checkbox" checked; " Live" }
        }
    }
}

fn footer(site: &Site) -> Markup {
    html! {
        footer {
            "mbongo-worker " (env!("CARGO_PKG_VERSION"))
            " · up since " (parts::when(site.started_at_ms, site.context.journal.now_ms())) " · times are UTC · "
            a href="/metrics" { "metrics" } " · " a href="/readyz" { "readiness" }
        }
    }
}

fn verdict(obstacles: &[String]) -> Markup {
    html! {
        div.banner.(if obstacles.is_empty() { "good" } else { "bad" }) role="status" {
            @if obstacles.is_empty() {
                strong { "Ready" } span { "Tasks are being taken, run and anchored." }
            } @else {
                strong { "Not ready" } ul { @for obstacle in obstacles { li { (obstacle) } } }
            }
        }
    }
}
