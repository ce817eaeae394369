//! The health of engines, chain and actors, a card each.

use maud::{Markup, html};

use super::parts::{bytes, count};
use crate::{
    actors::{Context, Health},
    admin::view::date,
};

pub fn cards(context: &Context, health: &Health) -> Markup {
    html! { div.thirds { (engines(health)) (chain(context, health)) (actors(health)) } }
}

fn heading(name: &str, sound: bool, summary: &str) -> Markup {
    html! { div.heading { h2 { (name) } span.badge.(if sound { "good" } else { "bad" }) { (summary) } } }
}

fn engines(Health { engines, fleet_problem, .. }: &Health) -> Markup {
    let has_fleet = engines.values().any(|engine| engine.tag.node.is_some());
    let name = if has_fleet { "Engines and nodes" } else { "Engines" };
    html! {
        section.card {
            (heading(name, !engines.is_empty(), &format!("{} ready", engines.len())))
            @if let Some(problem) = fleet_problem { p.problem { "No work reaches the fleet: " (problem) } }
            @if engines.is_empty() { p.empty { "None is ready. A large model takes a while to verify and load." } }
            @else {
                div.scrolls tabindex="0" role="group" aria-label="Engines" { table {
                    thead { tr {
                        th { "Node" } th.number { "Generation" } th.number { "Pid" } th.number { "Memory" }
                    } }
                    tbody { @for (name, engine) in engines {
                        tr title={ (name) ", preset " (engine.tag.preset) } {
                            td.note { (engine.tag.node.as_deref().unwrap_or("this host")) }
                            td.number { (engine.tag.generation) }
                            td.number { (engine.pid) }
                            td.number { (engine.memory_bytes.map(bytes).unwrap_or_default()) }
                        }
                    } }
                } }
            }
        }
    }
}

fn chain(context: &Context, health: &Health) -> Markup {
    let chain = &health.chain;
    let no_answer = chain.error.clone().or_else(|| chain.tip.is_none().then(|| "It has not answered yet.".into()));
    let troubles = [
        ("no answer", no_answer),
        ("no blocks", chain.stall.clone()),
        ("node behind", chain.lag_problem()),
        ("catching up", chain.backlog_problem()),
    ];
    let trouble = troubles.into_iter().find_map(|(summary, problem)| Some((summary, problem?)));
    let (summary, problem) = trouble.unzip();
    let unrunnable = health.unrunnable_profiles().unwrap_or_default();
    let height = |height: Option<u64>| height.map_or("unknown".into(), count);
    html! {
        section.card {
            (heading("Chain", summary.is_none(), summary.unwrap_or("following")))
            @for problem in problem.iter().chain(&chain.receipts_problem) { p.problem { (problem) } }
            dl {
                dt { "Tip" } dd { (height(chain.tip)) }
                dt { "Read up to" } dd { (height(chain.read)) }
                dt { "Executor" } dd.id { (context.key.address()) }
                @if let Some((validity, standing)) = health.certificate {
                    dt { "Certificate" }
                    dd.problem[!standing.is_usable()] { (date(validity.from_s * 1000)) " to " (date(validity.until_s * 1000)) }
                }
                @for profile in &context.profiles.get().offered {
                    @let spec = &profile.job.spec;
                    dt { "Serves" }
                    dd title=(profile.job.digest) {
                        (spec.profile.id) ":v" (spec.profile.version) " on " (spec.model.name)
                        @if unrunnable.contains(&profile.name()) { " " span.badge.bad { "no engine" } }
                    }
                }
            }
        }
    }
}

fn actors(Health { actors, .. }: &Health) -> Markup {
    let up = actors.values().filter(|actor| actor.up).count();
    html! {
        section.card {
            (heading("Actors", up == actors.len(), &format!("{up} of {} up", actors.len())))
            ul.chips { @for (name, actor) in actors {
                li title=[&actor.last_failure] {
                    span.dot.(if actor.up { "good" } else { "bad" }) {} (name)
                    @if !actor.up { b { " down" } }
                    @if actor.restarts > 0 { small { " restarted " (actor.restarts) "×" } }
                }
            } }
            @for (name, actor) in actors.iter().filter(|(_, actor)| !actor.up) {
                @if let Some(cause) = &actor.last_failure { p.problem { (name) ": " (cause) } }
            }
        }
    }
}
