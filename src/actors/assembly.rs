//! Which actors a host and a node have, in the order of their start.

use std::sync::Arc;

use super::{
    Child, Context, EngineContext, EngineSettings, Generations, Tree, inference::Inference, janitor::Janitor,
    preflight::Preflight, receipts::Receipts, scheduler::Scheduler, server::Server, verifier::Verifier,
    watcher::Watcher, wiring::Peer,
};
use crate::engine::Engine;

impl Context {
    /// Starts a whole host: the actors that own tasks, engines that work for them, and `more`.
    pub fn start(self: &Arc<Self>, engine: Arc<dyn Engine>, settings: EngineSettings, more: Vec<Child>) -> Tree {
        let engine_context = EngineContext {
            engine,
            profiles: self.profiles.clone(),
            work_source: self.work_source(),
            settings,
            generations: Generations::resume(&self.journal),
            health: self.health.clone(),
            lifecycle: self.lifecycle.clone(),
        };
        let mut actors = vec![
            Child::new("watcher", Watcher(self.clone()), Peer::default()),
            Child::new("receipts", Receipts(self.clone()), Peer::default()),
            Child::new("preflight", Preflight::new(&self.journal, &self.profiles), self.preflight.clone()),
            Child::new("scheduler", Scheduler(self.clone()), self.scheduler.clone()),
            Child::new("janitor", Janitor(self.clone()), Peer::default()),
        ];
        actors.extend(engine_context.actors());
        actors.extend(more);
        Tree::start(actors, self.health.clone(), &self.lifecycle)
    }
}

impl EngineContext {
    /// Starts a fleet node, which has only engines.
    pub fn start(self) -> Tree {
        let (health, lifecycle) = (self.health.clone(), self.lifecycle.clone());
        Tree::start(self.actors(), health, &lifecycle)
    }

    fn actors(self) -> Vec<Child> {
        let verifier = Verifier {
            engine: self.engine.clone(),
            profiles: self.profiles.get().runnable.as_slice().into(),
            health: self.health.clone(),
            lifecycle: self.lifecycle.clone(),
        };
        let verifier_address = Peer::default();
        let mut actors = vec![Child::new("verifier", verifier, verifier_address.clone())];
        let context = Arc::new(self);
        for number in 1..=context.settings.engines {
            let (name, server_address) = (format!("server-{number}"), Peer::default());
            let server = Server { context: context.clone(), verifier: verifier_address.clone(), name: name.clone() };
            actors.push(Child::new(&name, server, server_address.clone()));
            let inference = Inference { context: context.clone(), server: server_address, server_name: name };
            actors.push(Child::new(&format!("inference-{number}"), inference, Peer::default()));
        }
        actors
    }
}
