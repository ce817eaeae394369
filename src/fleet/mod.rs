//! Inference on other machines, over NATS JetStream. The stream holds a ticket for each task that is
//! next in line; a node pulls one, claims its task from the coordinator, and keeps the ticket's lease
//! alive while it works. The journal stays the truth, and the stream is refilled from it.

mod coordinator;
mod link;
mod node;
mod stream;
mod tickets;
mod wire;

use std::time::Duration;

pub use coordinator::actors;
pub use link::{Link, LinkOptions};
pub use node::Node;
pub use wire::NodeName;

/// How often a node reports on an attempt, and on itself.
const BEAT: Duration = Duration::from_secs(2);
/// An attempt that is silent for this long is lost.
const LEASE: Duration = Duration::from_secs(8);
/// JetStream redelivers a silent ticket a little later, so that its attempt is closed by then.
const ACK_WAIT: Duration = Duration::from_secs(9);
