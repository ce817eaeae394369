//! The real `gateway` binary, between a program that posts files and a host whose engine is scripted.

#[path = "../support/mod.rs"]
mod support;

mod answers;
mod examples;
mod keeping;
mod outages;
mod refusals;
mod relay;
mod repeats;
mod resuming;
mod site;
mod withdrawing;
