//! The GGUF container, version 3: writing a header, and reading the metadata of one.

use std::{
    collections::BTreeMap,
    io::{BufReader, Read, Seek},
};

use anyhow::{Context, bail, ensure};

const MAGIC: &[u8; 4] = b"GGUF";
const VERSION: u32 = 3;
/// Tensor data starts at multiples of this.
pub const ALIGNMENT_BYTES: u64 = 32;
const MAX_KEYS: u64 = 4096;
const MAX_TEXT_BYTES: u64 = 1 << 20;
const MAX_ARRAY_ITEMS: u64 = 1 << 22;

const U16: u32 = 2;
const U32: u32 = 4;
const F32: u32 = 6;
const BOOL: u32 = 7;
const TEXT: u32 = 8;
const ARRAY: u32 = 9;
const I32: u32 = 5;
const U64: u32 = 10;

pub enum Value<'a> {
    U32(u32),
    F32(f32),
    Bool(bool),
    Text(&'a str),
    Texts(&'a [String]),
    I32s(&'a [i32]),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Element {
    F32 = 0,
    Bf16 = 30,
}

pub struct Tensor {
    pub name: String,
    /// Outermost dimension first, as in safetensors.
    pub shape: Vec<u64>,
    pub element: Element,
}

impl Tensor {
    pub fn size_bytes(&self) -> u64 {
        self.shape.iter().product::<u64>() * if self.element == Element::F32 { 4 } else { 2 }
    }
}

/// All that precedes the tensors' data, which must follow in this order, each padded to the alignment.
pub fn header<'a>(metadata: &[(&str, Value)], tensors: impl ExactSizeIterator<Item = &'a Tensor>) -> Vec<u8> {
    let mut out = Writer(MAGIC.to_vec());
    out.u32(VERSION).u64(tensors.len() as u64).u64(metadata.len() as u64);
    for (key, value) in metadata {
        out.text(key).value(value);
    }
    let mut offset = 0;
    for tensor in tensors {
        out.text(&tensor.name).u32(tensor.shape.len() as u32);
        tensor.shape.iter().rev().fold(&mut out, |out, size| out.u64(*size)).u32(tensor.element as u32).u64(offset);
        offset += tensor.size_bytes().next_multiple_of(ALIGNMENT_BYTES);
    }
    let mut bytes = out.0;
    bytes.resize(bytes.len().next_multiple_of(ALIGNMENT_BYTES as usize), 0);
    bytes
}

struct Writer(Vec<u8>);

impl Writer {
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    fn u32(&mut self, number: u32) -> &mut Self {
        self.bytes(&number.to_le_bytes())
    }

    fn u64(&mut self, number: u64) -> &mut Self {
        self.bytes(&number.to_le_bytes())
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.u64(text.len() as u64).bytes(text.as_bytes())
    }

    fn array(&mut self, kind: u32, items: usize) -> &mut Self {
        self.u32(ARRAY).u32(kind).u64(items as u64)
    }

    fn value(&mut self, value: &Value) -> &mut Self {
        match *value {
            Value::U32(number) => self.u32(U32).u32(number),
            Value::F32(number) => self.u32(F32).u32(number.to_bits()),
            Value::Bool(flag) => self.u32(BOOL).bytes(&[flag.into()]),
            Value::Text(text) => self.u32(TEXT).text(text),
            Value::Texts(items) => items.iter().fold(self.array(TEXT, items.len()), |out, text| out.text(text)),
            Value::I32s(items) => items.iter().fold(self.array(I32, items.len()), |out, n| out.u32(n.cast_unsigned())),
        }
    }
}

/// A file's texts and unsigned numbers, by key. Arrays, such as the vocabulary, are skipped.
#[derive(Debug, Default)]
pub struct Metadata {
    pub texts: BTreeMap<String, String>,
    pub numbers: BTreeMap<String, u64>,
}

impl Metadata {
    pub fn read(file: impl Read + Seek) -> anyhow::Result<Self> {
        let mut input = Reader(BufReader::new(file));
        ensure!(input.bytes().is_ok_and(|magic| magic == *MAGIC), "it does not start as a GGUF file does");
        let version = input.u32()?;
        ensure!((2..=VERSION).contains(&version), "GGUF version {version} is not supported");
        let _tensors = input.u64()?;
        let mut metadata = Self::default();
        for _ in 0..input.count(MAX_KEYS)? {
            let key = input.text()?;
            match input.u32()? {
                TEXT => _ = metadata.texts.insert(key, input.text()?),
                U16 => _ = metadata.numbers.insert(key, input.bytes().map(u16::from_le_bytes)?.into()),
                U32 => _ = metadata.numbers.insert(key, input.u32()?.into()),
                U64 => _ = metadata.numbers.insert(key, input.u64()?),
                ARRAY => {
                    let (kind, items) = (input.u32()?, input.count(MAX_ARRAY_ITEMS)?);
                    input.skip(kind, items)?;
                }
                kind => input.skip(kind, 1)?,
            }
        }
        Ok(metadata)
    }

    /// llama.cpp would load the other shards of a split model by their names, and no digest covers those.
    pub fn require_whole(&self) -> anyhow::Result<()> {
        let shards = self.numbers.get("split.count").copied().unwrap_or(1);
        ensure!(shards <= 1, "it is one of {shards} shards; join them with `llama-gguf-split --merge`");
        Ok(())
    }

    /// The context length that the model was trained for.
    pub fn context_tokens(&self) -> anyhow::Result<u32> {
        let architecture = self.texts.get("general.architecture").context("it names no architecture")?;
        let tokens = self.numbers.get(&format!("{architecture}.context_length")).context("it has no context length")?;
        Ok(u32::try_from(*tokens)?)
    }
}

struct Reader<R>(BufReader<R>);

impl<R: Read + Seek> Reader<R> {
    fn bytes<const N: usize>(&mut self) -> anyhow::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.0.read_exact(&mut bytes).context("its header is cut short")?;
        Ok(bytes)
    }

    fn u32(&mut self) -> anyhow::Result<u32> {
        self.bytes().map(u32::from_le_bytes)
    }

    fn u64(&mut self) -> anyhow::Result<u64> {
        self.bytes().map(u64::from_le_bytes)
    }

    fn count(&mut self, max: u64) -> anyhow::Result<u64> {
        let count = self.u64()?;
        ensure!(count <= max, "its header has a length of {count} where the limit is {max}");
        Ok(count)
    }

    fn text(&mut self) -> anyhow::Result<String> {
        let mut bytes = vec![0; self.count(MAX_TEXT_BYTES)? as usize];
        self.0.read_exact(&mut bytes).context("its header is cut short")?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn skip(&mut self, kind: u32, items: u64) -> anyhow::Result<()> {
        let item_bytes = match kind {
            0 | 1 | BOOL => 1,
            U16 | 3 => 2,
            U32 | I32 | F32 => 4,
            U64 | 11 | 12 => 8,
            TEXT => {
                return (0..items)
                    .try_for_each(|_| self.count(MAX_TEXT_BYTES).and_then(|bytes| self.skip(BOOL, bytes)));
            }
            _ => bail!("its header has a value of type {kind}, which llama.cpp does not read"),
        };
        Ok(self.0.seek_relative((items * item_bytes).cast_signed())?)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    fn sample() -> Vec<u8> {
        let tokens = ["a".to_owned(), "bc".to_owned()];
        let metadata = [
            ("general.architecture", Value::Text("llama")),
            ("tokens", Value::Texts(&tokens)),
            ("types", Value::I32s(&[1, 3])),
            ("epsilon", Value::F32(0.5)),
            ("bos", Value::Bool(false)),
            ("llama.context_length", Value::U32(8192)),
        ];
        header(&metadata, [].iter())
    }

    #[test]
    fn a_value_behind_arrays_is_read_back() {
        assert_eq!(Metadata::read(Cursor::new(sample())).unwrap().context_tokens().unwrap(), 8192);
    }

    #[test]
    fn a_cut_or_scrambled_header_never_panics() {
        let mut rng = fastrand::Rng::with_seed(7);
        let refused = (0..5000).filter(|_| {
            let mut bytes = sample();
            for _ in 0..rng.usize(1..4) {
                let at = rng.usize(..bytes.len());
                bytes[at] = rng.u8(..);
            }
            bytes.truncate(rng.usize(..2 * bytes.len()));
            Metadata::read(Cursor::new(bytes)).is_err()
        });
        assert!(refused.count() > 2500);
    }
}
