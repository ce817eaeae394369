//! The durable values that were last read or written. Clients ask for the same few tasks again and again: from here
//! they get them while sled reopens, and without bringing its next reopening nearer.

use std::collections::HashMap;

/// Some 500 tasks.
const GENERATION_BYTES: usize = 256 << 10;

/// When the young generation is full the old one is dropped, with all that was not used since it was young.
#[derive(Default)]
pub struct Recent {
    young: HashMap<Vec<u8>, Vec<u8>>,
    old: HashMap<Vec<u8>, Vec<u8>>,
    young_bytes: usize,
}

impl Recent {
    pub fn get(&mut self, key: &[u8]) -> Option<Vec<u8>> {
        if let Some(value) = self.young.get(key) {
            return Some(value.clone());
        }
        let value = self.old.remove(key)?;
        self.set(key, Some(&value));
        Some(value)
    }

    /// Empty values are index entries, which are many and seldom read one by one. They are not kept.
    pub fn set(&mut self, key: &[u8], value: Option<&[u8]>) {
        self.old.remove(key);
        if let Some(replaced) = self.young.remove(key) {
            self.young_bytes -= key.len() + replaced.len();
        }
        let Some(value) = value.filter(|value| !value.is_empty()) else { return };
        if self.young_bytes >= GENERATION_BYTES {
            self.old = std::mem::take(&mut self.young);
            self.young_bytes = 0;
        }
        self.young_bytes += key.len() + value.len();
        self.young.insert(key.to_vec(), value.to_vec());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_small_keeps_what_is_in_use_and_never_gives_a_replaced_value() {
        let (mut recent, mut truth, mut random) = (Recent::default(), HashMap::new(), fastrand::Rng::with_seed(1));
        recent.set(b"polled", Some(b"often"));
        for _ in 0..5_000 {
            let (written, read) = ([random.u8(..)], [random.u8(..)]);
            let value = random.bool().then(|| vec![random.u8(..); 10_000]);
            recent.set(&written, value.as_deref());
            truth.insert(written, value);
            assert!(recent.get(&read).is_none_or(|value| Some(value) == truth[&read]));
            assert!(recent.get(b"polled").is_some());
            assert!(recent.young.len() + recent.old.len() <= 2 * (GENERATION_BYTES / 10_000 + 2));
        }
    }
}
