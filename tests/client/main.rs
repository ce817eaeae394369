//! The client as its users run it: against our host, against a model of Mbongo's front, and on real files.

#[path = "../support/mod.rs"]
mod support;

mod audits;
mod batches;
mod documents;
mod exporting;
#[path = "../documents/files.rs"]
mod files;
mod folders;
mod forgetting;
mod inputs;
mod long_chain;
mod mbongo;
mod mbongo_front;
mod one_task;
mod profiles;
mod providers;
mod resuming;
mod upgrade;
#[path = "../support/upstream.rs"]
mod upstream;
mod user;
mod vector;

use upstream::upstream;
