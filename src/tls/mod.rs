//! TLS as a client meets it: whom to trust, why a peer was refused, and a certificate that clients will take.

mod broker;
mod fault;
mod issue;
mod names;
mod pem;
mod trust;

pub use broker::broker_config;
pub use fault::Fault;
pub use issue::{host_name, new_key, self_signed};
pub use names::{HostNames, issuer_unless_self, url_host};
pub use pem::read_certificates;
pub use tokio_rustls::rustls::pki_types::CertificateDer;
pub use trust::{below_system_roots, client_config};
