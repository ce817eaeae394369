//! The small models, which are pinned as safetensors checkpoints and made into GGUF files here.

use std::{fs, path::Path};

use anyhow::Context;

use super::{
    Provisioner, Runtime, Size, cache, convert,
    hub::{HUB_URL, HubFile},
    progress, tool,
};
use crate::{blocking::blocking, contract::ModelSpec};

const TOKENIZER_SHA256: &str = "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c";
const TOKENIZER_CONFIG_SHA256: &str = "4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df";
/// The largest file but the weights is the tokenizer, of 2 MB.
const MAX_SMALL_FILE_BYTES: u64 = 16 << 20;

pub struct Checkpoint {
    /// What `--model` calls it.
    pub alias: &'static str,
    pub name: &'static str,
    quantization: &'static str,
    /// The commit at which the files below had these digests.
    revision: &'static str,
    config_sha256: &'static str,
    weights_sha256: &'static str,
    weights_bytes: u64,
}

pub static CHECKPOINTS: [Checkpoint; 3] = [
    Checkpoint {
        alias: "smollm2-1.7b",
        name: "SmolLM2-1.7B-Instruct",
        quantization: "Q4_K_M",
        revision: "31b70e2e869a7173562077fd711b654946d38674",
        config_sha256: "994f50b16abb4ae00880baefe03c10260b5bd608d2bf586f7056ca05a534feea",
        weights_sha256: "f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8",
        weights_bytes: 3_422_777_952,
    },
    Checkpoint {
        alias: "smollm2-360m",
        name: "SmolLM2-360M-Instruct",
        quantization: "Q8_0",
        revision: "a10cc1512eabd3dde888204e902eca88bddb4951",
        config_sha256: "224f72354f10d617a359cc82ad15a3c96e866b9b2ffadb81997eeea9e88e22ee",
        weights_sha256: "e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e",
        weights_bytes: 723_674_912,
    },
    Checkpoint {
        alias: "smollm2-135m",
        name: "SmolLM2-135M-Instruct",
        quantization: "Q8_0",
        revision: "12fd25f77366fa6b3b4b768ec3050bf629380bac",
        config_sha256: "8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a",
        weights_sha256: "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
        weights_bytes: 269_060_552,
    },
];

impl Checkpoint {
    pub fn file_name(&self) -> String {
        format!("{}-{}.gguf", self.name, self.quantization)
    }

    /// Quantisers differ, so the file's digest is known only once it is made.
    pub fn spec(&self, made: &cache::Record) -> ModelSpec {
        ModelSpec {
            artifact_name: self.file_name(),
            artifact_sha256: made.sha256.to_string(),
            artifact_size_bytes: made.size_bytes,
            family: "SmolLM2".into(),
            format: "gguf".into(),
            license: "Apache-2.0".into(),
            name: self.name.into(),
            quantization: self.quantization.into(),
            source: self.repository(),
            source_revision: self.revision.into(),
        }
    }

    /// Downloads, converts and quantises into `target`. Downloads are kept until that has succeeded.
    pub async fn make(&'static self, from: &Provisioner, runtime: &Runtime, target: &Path) -> anyhow::Result<()> {
        let quantizer = runtime.server.canonicalize()?.with_file_name("llama-quantize");
        anyhow::ensure!(quantizer.exists(), "making {} takes {}, which is missing", self.alias, quantizer.display());
        let work = target.with_file_name("checkpoint");
        self.download(from, &work).await?;

        let (unquantized, draft) = (work.join("bf16.gguf"), work.join("quantized.gguf"));
        let (folder, converted) = (work.clone(), unquantized.clone());
        let convert = move || {
            convert::to_gguf(&folder, self.name, &converted, &progress::bytes(format!("Converting {}", self.name)))
        };
        blocking(convert).await.with_context(|| format!("cannot convert {}", self.name))?;

        let _spinner = progress::spinner(format!("Quantising {} to {}", self.name, self.quantization));
        let mut quantize = tool::bare(&quantizer);
        tool::succeed(quantize.arg(&unquantized).arg(&draft).arg(self.quantization), tool::LONG).await?;
        let target = target.to_owned();
        Ok(blocking(move || cache::publish(&draft, &target).and_then(|()| cache::remove(&work))).await?)
    }

    async fn download(&self, from: &Provisioner, folder: &Path) -> anyhow::Result<()> {
        fs::create_dir_all(folder)?;
        let small = Size::AtMost(MAX_SMALL_FILE_BYTES);
        let pins = [
            (self.config_sha256, small),
            (TOKENIZER_SHA256, small),
            (TOKENIZER_CONFIG_SHA256, small),
            (self.weights_sha256, Size::Exactly(self.weights_bytes)),
        ];
        for (name, (sha256, size)) in convert::FILES.into_iter().zip(pins) {
            let file = HubFile { repository: &self.repository(), revision: self.revision, name, sha256, size };
            file.fetch(from, &folder.join(name)).await?;
        }
        Ok(())
    }

    fn repository(&self) -> String {
        format!("{HUB_URL}/HuggingFaceTB/{}", self.name)
    }
}
