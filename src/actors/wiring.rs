//! How actors find each other across restarts, and how they wait without blocking their mailboxes.

use std::{panic::AssertUnwindSafe, time::Duration};

use futures_util::FutureExt;
use ractor::{ActorRef, Message, RpcReplyPort};
use tokio::{sync::watch, time::timeout};
use tokio_util::task::AbortOnDropHandle;

/// The address of whichever actor holds a role now.
pub struct Peer<M>(watch::Sender<Option<ActorRef<M>>>);

impl<M> Default for Peer<M> {
    fn default() -> Self {
        Self(watch::Sender::new(None))
    }
}

impl<M> Clone for Peer<M> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<M: Message> Peer<M> {
    pub(super) fn set(&self, actor: ActorRef<M>) {
        self.0.send_replace(Some(actor));
    }

    /// Sends if the actor is up. Nothing essential travels this way.
    pub fn cast(&self, message: M) {
        if let Some(actor) = self.0.borrow().as_ref() {
            let _ = actor.cast(message);
        }
    }

    /// Asks, first waiting for a restart if one is due. `None` if the actor dies with the question,
    /// declines to answer, or takes longer than `limit`.
    pub async fn call<R: Send + 'static>(
        &self,
        limit: Duration,
        question: impl FnOnce(RpcReplyPort<R>) -> M,
    ) -> Option<R> {
        let ask = async {
            let up = |actor: &Option<ActorRef<M>>| {
                actor.as_ref().is_some_and(|actor| ractor::ACTIVE_STATES.contains(&actor.get_status()))
            };
            let actor = self.0.subscribe().wait_for(up).await.ok()?.clone()?;
            actor.call(question, None).await.ok()?.success_or(()).ok()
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

    /// Wakes the owner now, at each change of `pokes`, and after the pause that it last asked for.
    /// One wake-up at most is ever in its mailbox.
    pub fn alarm<M: Message, T: Send + Sync + 'static>(
        owner: &ActorRef<M>,
        mut pokes: watch::Receiver<T>,
        wake: fn(Wake) -> M,
    ) -> Self {
        let to = owner.clone();
        Self::spawn(owner, async move {
            while let Some(pause) = to.call(wake, None).await.ok().and_then(|reply| reply.success_or(()).ok()) {
                if let Ok(Err(_)) = timeout(pause, pokes.changed()).await {
                    tokio::time::sleep(pause).await;
                }
            }
        })
    }
}

/// A wake-up. The reply says how long the actor may sleep if nothing changes.
pub type Wake = RpcReplyPort<Duration>;
