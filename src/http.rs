//! The starting point of every HTTP client.

/// For downloads: honours proxy variables and follows redirects.
pub fn web() -> reqwest::ClientBuilder {
    reqwest::Client::builder().user_agent(concat!("mbongo-worker/", env!("CARGO_PKG_VERSION")))
}

/// For a peer that was named exactly: private data goes to no proxy and follows no redirect.
pub fn direct() -> reqwest::ClientBuilder {
    web().no_proxy().redirect(reqwest::redirect::Policy::none())
}
