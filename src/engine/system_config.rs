//! `llama-server` reads a system-wide file of settings, and has no flag that skips it. Our flags and requests
//! override most of them. The others would run what no job spec names, or write clients' text to disk.

use std::fs;

use crate::contract::{Code, Failure};

const PATH: &str = "/etc/llama.cpp/config.ini";
/// The sections that every program of llama.cpp applies, as it does the lines before the first section.
const SHARED_SECTIONS: [&str; 2] = ["[*]", "[default]"];
/// How the names of the settings that we cannot override start.
const FORBIDDEN: [&str; 21] = [
    "lora",
    "control-vector",
    "override-kv",
    "rope-",
    "yarn-",
    "chat-template",
    "reverse-prompt",
    "grammar",
    "json-schema",
    "spec-",
    "model-draft",
    "model-url",
    "hf",
    "docker-repo",
    "mmproj",
    "rpc",
    "log-file",
    "log-prompts",
    "embedding",
    "rerank",
    "api-",
];

pub fn check() -> Result<(), Failure> {
    // The engine runs as our user, so it cannot read a file that we cannot.
    let config = fs::read(PATH).unwrap_or_default();
    match forbidden_settings(&String::from_utf8_lossy(&config)).as_slice() {
        [] => Ok(()),
        names => Err(Code::UnsupportedRuntime.because(format!(
            "{PATH} sets {}, which llama-server would apply to every task; remove that, or hide the file from the host",
            names.join(", ")
        ))),
    }
}

fn forbidden_settings(config: &str) -> Vec<&str> {
    let (mut forbidden, mut is_applied) = (Vec::new(), true);
    for line in config.lines().map(str::trim) {
        if line.starts_with('[') {
            is_applied = SHARED_SECTIONS.iter().any(|section| line.replace([' ', '\t'], "").starts_with(section));
        } else if let Some((name, _)) = line.split_once('=')
            && is_applied
            && is_forbidden(name.trim())
        {
            forbidden.push(name.trim());
        }
    }
    forbidden
}

/// A setting is named as its flag or as its environment variable.
fn is_forbidden(name: &str) -> bool {
    let flag = name.trim_start_matches("LLAMA_ARG_").to_lowercase().replace('_', "-");
    FORBIDDEN.iter().any(|start| flag.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_settings_that_apply_and_that_we_cannot_override_are_refused() {
        let config = "lora = a.gguf\ntemp = 1.5\n; rope-scale = 2\n[*]\nLLAMA_ARG_CHAT_TEMPLATE=gemma\nthreads = 9\n\
            [another-model]\nrope-freq-base = 1\n[default] ; ours\nlog-prompts-dir = prompts\n";
        assert_eq!(forbidden_settings(config), ["lora", "LLAMA_ARG_CHAT_TEMPLATE", "log-prompts-dir"]);
    }
}
