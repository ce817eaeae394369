//! How actors find each other across restarts, and how they wait without blocking their mailboxes.

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use futures_util::FutureExt;
use ractor::{ActorRef, Message, RpcReplyPort};
use tokio::{
    sync::{Notify, broadcast},
    time::timeout,
};
use tokio_util::task::AbortOnDropHandle;

/// The address of whichever actor holds a role now. It is no `watch` channel, because those wake
/// their receivers in a random order, and a simulation must replay from its seed.
pub struct Peer<M> {
    actor: Arc<Mutex<Option<ActorRef<M>>>>,
    restarted: Arc<Notify>,
}

impl<M> Default for Peer<M> {
    fn default() -> Self {
        Self { actor: Arc::default(), restarted: Arc::default() }
    }
}

impl<M> Clone for Peer<M> {
    fn clone(&self) -> Self {
        Self { actor: self.actor.clone(), restarted: self.restarted.clone() }
    }
}

impl<M: Message> Peer<M> {
    pub(super) fn set(&self, actor: ActorRef<M>) {
        *self.actor.lock().unwrap_or_else(PoisonError::into_inner) = Some(actor);
        self.restarted.notify_waiters();
    }

    fn up(&self) -> Option<ActorRef<M>> {
        let actor = self.actor.lock().unwrap_or_else(PoisonError::into_inner).clone();
        actor.filter(|actor| ractor::ACTIVE_STATES.contains(&actor.get_status()))
    }

    /// Sends if the actor is up. Nothing essential travels this way.
    pub fn cast(&self, message: M) {
        let _ = self.up().map(|actor| actor.cast(message));
    }

    /// Asks, first waiting for a restart if one is due. `None` if the actor dies with the question,
    /// declines to answer, or takes longer than `limit`.
    pub async fn call<R: Send + 'static>(
        &self,
        limit: Duration,
        question: impl FnOnce(RpcReplyPort<R>) -> M,
    ) -> Option<R> {
        let ask = async {
            loop {
                let restarted = self.restarted.notified();
                match self.up() {
                    Some(actor) => return actor.call(question, None).await.ok()?.success_or(()).ok(),
                    None => restarted.await,
                }
            }
        };
        timeout(limit, ask).await.ok()?
    }
}

/// Work that an actor does outside its handler. It ends when dropped, and its panic ends the actor.
pub struct Background(#[expect(dead_code, reason = "held for its drop")] AbortOnDropHandle<()>);

impl Background {
    pub fn spawn<M: Message>(owner: &ActorRef<M>, work: impl Future<Output = ()> + Send + 'static) -> Self {
        let owner = owner.clone();
        Self(AbortOnDropHandle::new(tokio::spawn(async move {
            if AssertUnwindSafe(work).catch_unwind().await.is_err() {
                owner.stop(Some("its background work panicked".into()));
            }
        })))
    }

    /// Sends the owner the message that `work` ends in.
    pub fn report<M: Message>(owner: &ActorRef<M>, work: impl Future<Output = M> + Send + 'static) -> Self {
        let to = owner.clone();
        Self::spawn(owner, async move { _ = to.cast(work.await) })
    }

    /// Wakes the owner now, after anything comes from `pokes`, and after the pause that it last asked
    /// for. One wake-up at most is ever in its mailbox.
    pub fn alarm<M: Message, T: Clone + Send + 'static>(
        owner: &ActorRef<M>,
        mut pokes: broadcast::Receiver<T>,
        wake: fn(Wake) -> M,
    ) -> Self {
        let to = owner.clone();
        Self::spawn(owner, async move {
            while let Some(pause) = to.call(wake, None).await.ok().and_then(|reply| reply.success_or(()).ok()) {
                if let Ok(Err(broadcast::error::RecvError::Closed)) = timeout(pause, pokes.recv()).await {
                    tokio::time::sleep(pause).await;
                }
                pokes = pokes.resubscribe();
            }
        })
    }
}

/// A wake-up. The reply says how long the actor may sleep if nothing changes.
pub type Wake = RpcReplyPort<Duration>;
