//! Finds the faults that stop no actor, and journals the start and the end of each. It writes `Health`
//! and host events, so it only tells people.

mod blocks;
mod episode;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use tokio::time::Instant;

use self::episode::{Episode, Turn};
use crate::{
    actors::{Context, Health},
    certificate_validity::{Standing, Validity},
    current::Current,
    front::Access,
    journal::HostEvent,
};

const LOOK_INTERVAL: Duration = Duration::from_millis(250);

pub struct Monitor {
    context: Arc<Context>,
    access: Current<Access>,
    outage: Episode,
    /// By the profile's name.
    unrunnable: BTreeMap<String, Episode>,
}

impl Monitor {
    /// Takes a first look, so that a host is never shown without it.
    pub async fn new(context: Arc<Context>, access: Current<Access>) -> Self {
        let mut monitor = Self { context, access, outage: Episode::default(), unrunnable: BTreeMap::new() };
        monitor.look().await;
        monitor
    }

    /// Runs until it is dropped.
    pub async fn run(mut self) {
        let context = self.context.clone();
        let looking = async {
            loop {
                tokio::time::sleep(LOOK_INTERVAL).await;
                self.look().await;
            }
        };
        tokio::join!(looking, blocks::watch(&*context.chain, &context.health, || context.journal.now_ms() / 1000));
    }

    async fn look(&mut self) {
        let mut events = self.look_at_profiles();
        events.extend(self.look_at_certificate());
        events.extend(self.look_at_chain());
        for event in events {
            self.context.health.note(event).await;
        }
    }

    fn look_at_chain(&mut self) -> Option<HostEvent> {
        // A failing disk stops the Watcher too, and is reported as a pause.
        if self.context.journal.fault().is_some() {
            return None;
        }
        let error = self.context.health.read(|health| health.chain.error.clone());
        match self.outage.observe(error.is_some(), Instant::now())? {
            Turn::Began => error.map(|cause| HostEvent::ChainLost { cause }),
            Turn::Ended => Some(HostEvent::ChainBack),
        }
    }

    fn look_at_certificate(&self) -> Option<HostEvent> {
        let now_s = self.context.journal.now_ms() / 1000;
        let found = self.access.get().validity.map(|validity| (validity, validity.standing(now_s)));
        let before = self.context.health.update(|health| std::mem::replace(&mut health.certificate, found));
        certificate_news(before, found)
    }

    fn look_at_profiles(&mut self) -> Vec<HostEvent> {
        let profiles = self.context.profiles.get();
        let served = profiles.offered.iter().map(|profile| (profile.name(), profile.job.digest)).collect();
        self.context.health.update(|health| health.served = served);
        // Without any engine, nothing is known of one profile in particular.
        let Some(unrunnable) = self.context.health.read(Health::unrunnable_profiles) else { return Vec::new() };
        for profile in &unrunnable {
            self.unrunnable.entry(profile.clone()).or_default();
        }
        let news = |(profile, episode): (&String, &mut Episode)| {
            Some(match episode.observe(unrunnable.contains(profile), Instant::now())? {
                Turn::Began => HostEvent::ProfileUnrunnable { profile: profile.clone() },
                Turn::Ended => HostEvent::ProfileCleared { profile: profile.clone() },
            })
        };
        self.unrunnable.iter_mut().filter_map(news).collect()
    }
}

type Certificate = Option<(Validity, Standing)>;

fn certificate_news(before: Certificate, now: Certificate) -> Option<HostEvent> {
    let is_sound = |certificate: Certificate| certificate.is_none_or(|(_, standing)| standing == Standing::Valid);
    if before == now || (is_sound(before) && is_sound(now)) {
        return None;
    }
    let Some((validity, standing)) = now else {
        return Some(HostEvent::CertificateCleared { notice: "the front uses no TLS certificate".into() });
    };
    let notice = validity.describe(standing);
    Some(match standing {
        Standing::Valid => HostEvent::CertificateCleared { notice },
        Standing::ExpiresSoon => HostEvent::CertificateExpiring { notice },
        Standing::Expired | Standing::NotYetValid => HostEvent::CertificateUnusable { notice },
    })
}
