//! A task keeps the preset of its first attempt, and engines are restarted for it, though not for ever.

use std::collections::BTreeMap;

use crate::{engine::Preset, journal::Task};

/// A preset is given up once it has been asked for this often, and for this long, in vain.
const MOST_REQUESTS: u32 = 12;
const PATIENCE_MS: u64 = 60_000;

/// The preset of the task's first attempt, if that ran on the same machine and is fit for the task's profile.
pub fn preset_to_keep<'a>(task: &'a Task, node: &Option<String>, has_policy: bool) -> Option<&'a String> {
    let first = &task.attempts.get(task.forgiven_attempts)?.engine;
    // Journals of 0.1.0 hold attempts without a policy on a quantised cache.
    let is_unfit = !has_policy && first.preset.parse().is_ok_and(Preset::is_quantised);
    (first.node == *node && !is_unfit).then_some(&first.preset)
}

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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        ids::{AttemptNo, Generation},
        journal::{EngineTag, Event, Record, State},
    };

    fn first_run_with(preset: &str) -> Task {
        let mut task = Task { state: State::Queued, ..Task::default() };
        let engine = EngineTag { node: None, generation: Generation(1), preset: preset.into() };
        task.apply(&Record { at_ms: 0, event: Event::AttemptStarted { number: AttemptNo(1), engine } }).unwrap();
        task
    }

    #[test]
    fn a_quantised_preset_is_kept_only_under_a_policy() {
        assert_eq!(preset_to_keep(&first_run_with("lean"), &None, true).unwrap(), "lean");
        assert_eq!(preset_to_keep(&first_run_with("lean"), &None, false), None);
        assert_eq!(preset_to_keep(&first_run_with("flash"), &None, false).unwrap(), "flash");
        assert_eq!(preset_to_keep(&first_run_with("flash"), &Some("other".into()), false), None);
    }
}
