//! How long an engine is restarted for a task that keeps the preset of its first attempt.

use std::collections::BTreeMap;

/// A preset is given up once it has been asked for this often, and for this long, in vain.
const MOST_REQUESTS: u32 = 12;
const PATIENCE_MS: u64 = 60_000;

/// The presets that have been asked for, and with which no engine has shown up yet.
#[derive(Default)]
pub struct AwaitedPresets(BTreeMap<String, Requests>);

struct Requests {
    first_at_ms: u64,
    count: u32,
}

impl AwaitedPresets {
    /// Whether it is still worth restarting an engine with this preset.
    pub fn may_switch(&mut self, preset: &str, now_ms: u64) -> bool {
        let requests = self.0.entry(preset.to_owned()).or_insert(Requests { first_at_ms: now_ms, count: 0 });
        requests.count += 1;
        let may = requests.count <= MOST_REQUESTS || now_ms < requests.first_at_ms + PATIENCE_MS;
        if !may {
            self.0.remove(preset);
        }
        may
    }

    pub fn started(&mut self, preset: &str) {
        self.0.remove(preset);
    }
}
