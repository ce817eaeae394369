//! Rewrites a SmolLM2 checkpoint (BF16 safetensors, Llama architecture) as a GGUF file.
//! Weights are copied bit for bit and streamed, so memory stays at a few megabytes.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::Path,
};

use anyhow::{Context, bail, ensure};
use indicatif::ProgressBar;
use safetensors::{Dtype, tensor::Metadata};
use serde::{Deserialize, de::DeserializeOwned};

use super::gguf::{self, Element, Tensor, Value};

/// The files of a checkpoint.
pub const FILES: [&str; 4] = [CONFIG, TOKENIZER, TOKENIZER_CONFIG, WEIGHTS];
const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
const WEIGHTS: &str = "model.safetensors";

const NORMAL_TOKEN: i32 = 1;
const CONTROL_TOKEN: i32 = 3;

#[derive(Deserialize)]
struct Config {
    bos_token_id: u32,
    eos_token_id: u32,
    hidden_size: u32,
    intermediate_size: u32,
    max_position_embeddings: u32,
    num_attention_heads: u32,
    num_hidden_layers: u32,
    num_key_value_heads: u32,
    rms_norm_eps: f32,
    rope_theta: f32,
}

#[derive(Deserialize)]
struct Tokenizer {
    added_tokens: Vec<AddedToken>,
    model: Bpe,
}

#[derive(Deserialize)]
struct AddedToken {
    id: usize,
    special: bool,
}

#[derive(Deserialize)]
struct Bpe {
    vocab: HashMap<String, usize>,
    merges: Vec<String>,
}

#[derive(Deserialize)]
struct TokenizerConfig {
    chat_template: String,
}

/// A tensor to write, and where its data starts in the checkpoint.
struct Source {
    tensor: Tensor,
    offset: u64,
}

/// Converts the checkpoint in `folder`, whose files have passed their digests.
pub fn to_gguf(folder: &Path, name: &str, target: &Path, progress: &ProgressBar) -> anyhow::Result<()> {
    let config: Config = read_json(folder, CONFIG)?;
    let mut weights = File::open(folder.join(WEIGHTS))?;
    let sources = list_tensors(&mut weights)?;
    progress.set_length(sources.iter().map(|source| source.tensor.size_bytes()).sum());

    let mut out = File::create(target)?;
    out.write_all(&header(folder, name, &config, &sources)?)?;
    for Source { tensor, offset } in &sources {
        weights.seek(SeekFrom::Start(*offset))?;
        copy_tensor(tensor, &config, &mut weights, &mut out)?;
        let size = tensor.size_bytes();
        out.write_all(&vec![0; (size.next_multiple_of(gguf::ALIGNMENT_BYTES) - size) as usize])?;
        progress.inc(size);
    }
    Ok(())
}

fn read_json<T: DeserializeOwned>(folder: &Path, name: &str) -> anyhow::Result<T> {
    serde_json::from_slice(&fs::read(folder.join(name))?).with_context(|| format!("in {name}"))
}

fn header(folder: &Path, name: &str, config: &Config, sources: &[Source]) -> anyhow::Result<Vec<u8>> {
    let Tokenizer { added_tokens, model } = read_json(folder, TOKENIZER)?;
    let TokenizerConfig { chat_template } = read_json(folder, TOKENIZER_CONFIG)?;
    let mut vocabulary: Vec<_> = model.vocab.into_iter().collect();
    vocabulary.sort_unstable_by_key(|(_, id)| *id);
    let tokens: Vec<_> = vocabulary.into_iter().map(|(token, _)| token).collect();
    let mut types = vec![NORMAL_TOKEN; tokens.len()];
    for token in added_tokens.iter().filter(|token| token.special) {
        *types.get_mut(token.id).context("a special token is outside the vocabulary")? = CONTROL_TOKEN;
    }
    let metadata = [
        ("general.architecture", Value::Text("llama")),
        ("general.name", Value::Text(name)),
        ("llama.context_length", Value::U32(config.max_position_embeddings)),
        ("llama.embedding_length", Value::U32(config.hidden_size)),
        ("llama.feed_forward_length", Value::U32(config.intermediate_size)),
        ("llama.block_count", Value::U32(config.num_hidden_layers)),
        ("llama.attention.head_count", Value::U32(config.num_attention_heads)),
        ("llama.attention.head_count_kv", Value::U32(config.num_key_value_heads)),
        ("llama.attention.layer_norm_rms_epsilon", Value::F32(config.rms_norm_eps)),
        ("llama.rope.freq_base", Value::F32(config.rope_theta)),
        ("tokenizer.ggml.model", Value::Text("gpt2")),
        ("tokenizer.ggml.pre", Value::Text("smollm")),
        ("tokenizer.ggml.tokens", Value::Texts(&tokens)),
        ("tokenizer.ggml.token_type", Value::I32s(&types)),
        ("tokenizer.ggml.merges", Value::Texts(&model.merges)),
        ("tokenizer.ggml.bos_token_id", Value::U32(config.bos_token_id)),
        ("tokenizer.ggml.eos_token_id", Value::U32(config.eos_token_id)),
        ("tokenizer.ggml.add_bos_token", Value::Bool(false)),
        ("tokenizer.chat_template", Value::Text(&chat_template)),
    ];
    Ok(gguf::header(&metadata, sources.iter().map(|source| &source.tensor)))
}

fn list_tensors(weights: &mut File) -> anyhow::Result<Vec<Source>> {
    let mut length = [0; 8];
    weights.read_exact(&mut length)?;
    let index: Metadata = serde_json::from_reader(io::BufReader::new(weights.take(u64::from_le_bytes(length))))?;
    let data_start = weights.stream_position()?;
    let mut sources = Vec::new();
    for (name, info) in index.tensors() {
        ensure!(info.dtype == Dtype::BF16, "{name} is not BF16");
        // llama.cpp computes norms in F32 only.
        let element = if info.shape.len() == 1 { Element::F32 } else { Element::Bf16 };
        let shape = info.shape.iter().map(|size| *size as u64).collect();
        let tensor = Tensor { name: rename(&name)?, shape, element };
        sources.push(Source { tensor, offset: data_start + info.data_offsets.0 as u64 });
    }
    sources.sort_unstable_by_key(|source| source.offset);
    Ok(sources)
}

fn rename(name: &str) -> anyhow::Result<String> {
    let (block, part) = match name.strip_prefix("model.layers.").and_then(|rest| rest.split_once('.')) {
        Some((layer, part)) => (format!("blk.{layer}."), part),
        None => (String::new(), name),
    };
    let part = match part.trim_end_matches(".weight") {
        "model.embed_tokens" => "token_embd",
        "model.norm" => "output_norm",
        "input_layernorm" => "attn_norm",
        "self_attn.q_proj" => "attn_q",
        "self_attn.k_proj" => "attn_k",
        "self_attn.v_proj" => "attn_v",
        "self_attn.o_proj" => "attn_output",
        "post_attention_layernorm" => "ffn_norm",
        "mlp.gate_proj" => "ffn_gate",
        "mlp.up_proj" => "ffn_up",
        "mlp.down_proj" => "ffn_down",
        _ => bail!("the tensor {name} has no place in a Llama model"),
    };
    Ok(format!("{block}{part}.weight"))
}

fn copy_tensor(tensor: &Tensor, config: &Config, input: &mut File, out: &mut File) -> io::Result<()> {
    let size = tensor.size_bytes();
    if tensor.element == Element::F32 {
        let mut narrow = vec![0; size as usize / 2];
        input.read_exact(&mut narrow)?;
        // A BF16 is the upper half of an F32.
        out.write_all(&narrow.chunks(2).flat_map(|half| [0, 0, half[0], half[1]]).collect::<Vec<_>>())
    } else if tensor.name.ends_with("attn_q.weight") || tensor.name.ends_with("attn_k.weight") {
        let row_bytes = 2 * config.hidden_size as usize;
        let mut head = vec![0; row_bytes * (config.hidden_size / config.num_attention_heads) as usize];
        (0..size / head.len() as u64).try_for_each(|_| {
            input.read_exact(&mut head)?;
            out.write_all(&interleave_halves(&head, row_bytes))
        })
    } else {
        io::copy(&mut input.take(size), out).map(drop)
    }
}

/// Transformers rotates row `i` of a head with row `i + half`; llama.cpp rotates neighbours.
fn interleave_halves(head: &[u8], row_bytes: usize) -> Vec<u8> {
    let (first, second) = head.split_at(head.len() / 2);
    let rows: Vec<_> = first.chunks(row_bytes).zip(second.chunks(row_bytes)).flat_map(<[_; 2]>::from).collect();
    rows.concat()
}

#[cfg(test)]
mod tests {
    #[test]
    fn rows_that_rotate_together_become_neighbours() {
        assert_eq!(super::interleave_halves(b"a0a1a2b0b1b2", 2), b"a0b0a1b1a2b2");
    }
}
