//! The envelope of every private payload: a format byte, a random nonce, then XChaCha20-Poly1305
//! over the content. The label is authenticated, so a payload cannot pass for another task's.

use chacha20poly1305::{
    XChaCha20Poly1305,
    aead::{Aead, KeyInit, Payload},
};

use crate::ids::{Hash, blake3_of, random};

const FORMAT: u8 = 1;
const NONCE_BYTES: usize = 24;

#[derive(Debug, thiserror::Error)]
#[error("damaged, or sealed with another key")]
pub struct Unsealable;

#[derive(Clone)]
pub struct SealKey {
    cipher: XChaCha20Poly1305,
    fingerprint: Hash,
}

impl SealKey {
    pub fn new(secret: [u8; 32]) -> Self {
        let fingerprint = Hash(blake3_of(&[b"mbongo-worker:seal-key:v1", &secret]));
        Self { cipher: XChaCha20Poly1305::new(&secret.into()), fingerprint }
    }

    /// Tells keys apart and reveals nothing of them.
    pub fn fingerprint(&self) -> Hash {
        self.fingerprint
    }

    pub fn seal(&self, label: &str, content: &[u8]) -> Vec<u8> {
        let nonce = random::<NONCE_BYTES>();
        let sealed = self.cipher.encrypt(&nonce.into(), Payload { msg: content, aad: label.as_bytes() });
        [&[FORMAT][..], &nonce, &sealed.expect("payloads are far below the cipher's 256 GiB limit")].concat()
    }

    pub fn open(&self, label: &str, envelope: &[u8]) -> Result<Vec<u8>, Unsealable> {
        let body = envelope.strip_prefix(&[FORMAT]).ok_or(Unsealable)?;
        let (nonce, sealed) = body.split_first_chunk::<NONCE_BYTES>().ok_or(Unsealable)?;
        self.cipher.decrypt(&(*nonce).into(), Payload { msg: sealed, aad: label.as_bytes() }).map_err(|_| Unsealable)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_envelope_opens_only_whole_and_with_its_own_key_and_label() {
        let key = SealKey::new([1; 32]);
        let envelope = key.seal("a", b"private");
        assert_eq!(key.open("a", &envelope).unwrap(), b"private");
        assert!(!envelope.windows(7).any(|window| window == b"private"));
        assert!(key.open("b", &envelope).is_err());
        assert!(SealKey::new([2; 32]).open("a", &envelope).is_err());
        for index in 0..envelope.len() {
            let mut flipped = envelope.clone();
            flipped[index] ^= 1;
            assert!(key.open("a", &flipped).is_err() && key.open("a", &envelope[..index]).is_err(), "byte {index}");
        }
    }
}
