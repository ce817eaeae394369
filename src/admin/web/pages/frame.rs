//! What stands around every page.

use maud::{DOCTYPE, Markup, html};

use super::{page::Page, parts::with_code};

/// `obstacles` are the reasons why the host is not ready, and `warnings` those why it soon will not be.
pub fn frame(page: &Page, obstacles: &[String], warnings: &[String], footer: Markup) -> Markup {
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
                // The script does this where it runs, and outlasts a host that does not answer.
                @if page.is_passing { noscript { meta http-equiv="refresh" content="2"; } }
            }
            body {
                a.skip href="#live" { "Skip to content" }
                (masthead())
                p.banner.bad #stale role="alert" hidden {
                    strong { "No answer" } span { "The host does not answer. This page is out of date." }
                }
                main #live tabindex="-1" {
                    (verdict(obstacles))
                    @for warning in warnings { p.banner.warn { strong { "Warning" } span { (with_code(warning)) } } }
                    (page.body)
                    footer { "mbongo-worker " (env!("CARGO_PKG_VERSION")) (footer) }
                }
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
                    aria-label="Task id or submitter, or its first digits" placeholder="Task id or submitter";
                button { "Find" }
            }
            label { input #follow type="checkbox" checked; " Live" }
        }
    }
}

fn verdict(obstacles: &[String]) -> Markup {
    html! {
        div.banner.(if obstacles.is_empty() { "good" } else { "bad" }) #verdict role="status" {
            @if obstacles.is_empty() {
                strong { "Ready" } span { "Tasks are being taken, run and anchored." }
            } @else {
                strong { "Not ready" } ul { @for obstacle in obstacles { li { (with_code(obstacle)) } } }
            }
        }
    }
}
