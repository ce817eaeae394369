//! What the gateway adds to 100 requests at once. Rounds through a `gateway` process alternate with rounds
//! of the same session used directly, against one host with the scripted engine. Run with `cargo bench --bench gateway`.
//!
//! Between a task's first call to the host and the call for its result, both sides run the same code and wait for the
//! same blocks, with a scatter far above what is to be measured. So a relay holds those two calls, and the time before
//! the first and the time after the second are compared.

#[allow(dead_code, reason = "shared with the gateway's tests")]
#[path = "../tests/gateway/relay.rs"]
mod relay;
#[allow(dead_code, reason = "shared with the gateway's tests")]
#[path = "../tests/gateway/site.rs"]
mod site;
#[path = "../tests/support/mod.rs"]
mod support;

use std::{
    env,
    num::NonZero,
    process::ExitCode,
    sync::Arc,
    thread::available_parallelism,
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures_util::{FutureExt, future::join_all};
use mbongo_worker::{
    chain::Key,
    cli,
    client::{Client, FrontClient, Outcome, Oversize, Terms},
    documents, http,
    ids::{Hash, random},
    memory,
};
use tokio::{runtime::Runtime, sync::Semaphore, task::spawn_blocking, time::sleep};

use self::{
    relay::Relay,
    site::Site,
    support::{Config, process::Log},
};

const AT_ONCE: usize = 100;
const TIME_FOR_EACH_FILE: Duration = Duration::from_secs(23);
const MIN_PAIRS: usize = 2;
/// For the host to finish what it was doing, before either timed part.
const QUIET: Duration = Duration::from_millis(50);
/// The gateway saves a round's answers a second later, which must not slow the other side's round.
const PAUSE_AFTER_GATEWAY: Duration = Duration::from_millis(1150);
const FILES: [(&str, &[u8]); 2] = [
    ("text", include_bytes!("../src/cli/demo/cv.txt")),
    ("PDF", include_bytes!("../tests/documents/fixtures/layout.pdf")),
];

fn main() -> ExitCode {
    // This program stands in for the product's, so that both sides start the same executable to read a file.
    if env::args().nth(1).is_some_and(|argument| argument != "--bench") {
        return cli::main();
    }
    memory::keep_small();
    // The host's threads are not the clients', as they would not be in two processes.
    let (host_threads, client_threads) = (Runtime::new().unwrap(), Runtime::new().unwrap());
    let (site, relay) = host_threads.block_on(start());
    client_threads.block_on(compare(&site, &relay));
    host_threads.block_on(async { drop(site) });
    ExitCode::SUCCESS
}

async fn start() -> (Site, Relay) {
    let mut config = Config::default();
    // Or both sides would be timed waiting for the front's rate limit.
    (config.front.limits.rate, config.front.limits.rate_per_submitter) = (100_000, 100_000);
    let (mut site, relay) = (Site::without_gateway(config).await, Relay::default());
    site.urls[0] = relay.to(site.host.front_url()).await;
    (site.program, site.log) = (env::current_exe().unwrap(), Log::quiet());
    site.restart().await;
    (site, relay)
}

async fn compare(site: &Site, relay: &Relay) {
    let direct = Arc::new(Direct::connect(site).await);
    // It keeps its connections, as a service's client does and as the session does.
    let http = http::direct().build().unwrap();
    for (name, file) in FILES {
        let file = Bytes::from_static(file);
        let request = || site.keyed(&Hash(random()).to_string(), file.clone()).build().unwrap();
        let (end, mut pairs) = (Instant::now() + TIME_FOR_EACH_FILE, Vec::new());
        while pairs.len() <= MIN_PAIRS || Instant::now() < end {
            let directly = round(relay, || direct.clone().extract(file.clone())).await;
            let by_gateway = round(relay, || post(http.clone(), request())).await;
            pairs.push((directly, by_gateway));
            sleep(PAUSE_AFTER_GATEWAY).await;
        }
        // The first pair opens the connections.
        report(name, &pairs[1..]);
    }
}

/// Means over a round's requests, in milliseconds.
#[derive(Clone, Copy)]
struct Times {
    /// From the start of the round to the task's first call.
    way_in: f64,
    /// From when the calls for the results are let go to the verified result.
    way_out: f64,
}

async fn round<F: Future<Output = ()> + Send + 'static>(relay: &Relay, request: impl Fn() -> F) -> Times {
    let requests: Vec<_> = (0..AT_ONCE).map(|_| request()).collect();
    relay.hold("/v1/tasks/");
    sleep(QUIET).await;
    let start = Instant::now();
    let running: Vec<_> = requests.into_iter().map(|request| tokio::spawn(request.map(|()| Instant::now()))).collect();
    let first_calls = relay.held(AT_ONCE).await;
    relay.hold("/result");
    relay.held(AT_ONCE).await;
    sleep(QUIET).await;
    let release = Instant::now();
    relay.open();
    let ends: Vec<_> = join_all(running).await.into_iter().map(Result::unwrap).collect();
    let mean_ms = |since: Instant, times: &[Instant]| mean(times.iter().map(|at| (*at - since).as_secs_f64() * 1000.0));
    Times { way_in: mean_ms(start, &first_calls), way_out: mean_ms(release, &ends) }
}

async fn post(http: reqwest::Client, request: reqwest::Request) {
    let response = http.execute(request).await.unwrap();
    assert_eq!(response.status(), 200);
    response.bytes().await.unwrap();
}

struct Direct {
    client: Client,
    terms: Terms,
    readers: Semaphore,
}

impl Direct {
    async fn connect(Site { host, urls, .. }: &Site) -> Self {
        let (key, network) = (Key::from_seed(random()), host.config.network.clone());
        host.fund(&key).await;
        let front = FrontClient::new(&urls[0], key, Vec::new()).unwrap();
        let terms = Terms::choose(front.offer().await.unwrap().as_ref(), &network, None, None).unwrap();
        let client = Client::connect(front, Arc::new(host.devnet.client().unwrap()), network).await.unwrap();
        Self { client, terms, readers: Semaphore::new(available_parallelism().map_or(1, NonZero::get)) }
    }

    async fn extract(self: Arc<Self>, file: Bytes) {
        let Self { client, terms, readers } = &*self;
        let reader = readers.acquire().await.unwrap();
        let text = spawn_blocking(move || documents::extract(&file, None)).await.unwrap().unwrap();
        drop(reader);
        let input = terms.input(&text, Oversize::Refuse).unwrap();
        let task = terms.task(client.address(), random(), &input);
        let status = client.deliver(&task, &input).await.unwrap();
        let (_, report) = client.collect(terms, &task, &input, status, false).await.unwrap();
        assert_eq!(report.unwrap().outcome, Outcome::Verified);
    }
}

fn report(name: &str, pairs: &[(Times, Times)]) {
    let (direct, gateway): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
    let shown = |rounds: &[Times]| {
        let (way_in, way_out) = (mean(rounds.iter().map(|it| it.way_in)), mean(rounds.iter().map(|it| it.way_out)));
        format!("{way_in:.1} ms in and {way_out:.1} ms out")
    };
    let total = |times: &Times| times.way_in + times.way_out;
    let added = || pairs.iter().map(|(direct, gateway)| total(gateway) - total(direct));
    let added_ms = mean(added());
    let standard_error = (mean(added().map(|ms| (ms - added_ms).powi(2))) / (pairs.len() - 1) as f64).sqrt();
    println!("{name}: directly {}; through the gateway {}", shown(&direct), shown(&gateway));
    println!("{name}: added {added_ms:.1} ms, standard error {standard_error:.1} ms, of {} pairs", pairs.len());
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len();
    values.sum::<f64>() / count as f64
}
