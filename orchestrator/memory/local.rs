//! A BERT sentence encoder on this machine's CPU, through candle.

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use candle_core::{Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, DTYPE};
use tokenizers::{Tokenizer, TruncationParams};

use crate::home::{self, Home};
use crate::stop::Stop;
use crate::{fetch, store};

const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
/// The usual models are trained on this many, though their tokenizers' files cut at 128.
const MOST_TOKENS: usize = 256;

pub struct Encoder {
    tokenizer: Tokenizer,
    model: BertModel,
}

impl Encoder {
    /// `name` is a folder, or else a model on Hugging Face, which is downloaded once.
    pub fn load(home: &Home, name: &str, stop: &Stop) -> Result<Self> {
        let mut folder = home.root().join(home::expand(name));
        if !folder.is_dir() {
            folder = download(home, name, stop)?;
        }
        let [config, tokenizer, weights] = FILES.map(|file| {
            std::fs::read(folder.join(file)).with_context(|| format!("can't read {folder}/{file}"))
        });
        let config =
            serde_json::from_slice(&config?).context("its config.json is not a BERT model's")?;
        let mut tokenizer = Tokenizer::from_bytes(tokenizer?).map_err(anyhow::Error::msg)?;
        let truncation = TruncationParams {
            max_length: MOST_TOKENS,
            ..TruncationParams::default()
        };
        tokenizer
            .with_padding(None)
            .with_truncation(Some(truncation))
            .map_err(anyhow::Error::msg)?;
        let weights = VarBuilder::from_buffered_safetensors(weights?, DTYPE, &Device::Cpu)?;
        let model = BertModel::load(weights, &config)?;
        Ok(Self { tokenizer, model })
    }

    /// Returns the mean of the vectors of a text's tokens. It takes one text at a time, so that
    /// nothing is padded.
    pub fn encode(&self, text: &str) -> Result<Vec<f32>> {
        let tokens = self
            .tokenizer
            .encode(text, true)
            .map_err(anyhow::Error::msg)?;
        let ids = Tensor::new(tokens.get_ids(), &Device::Cpu)?.unsqueeze(0)?;
        let by_token = self.model.forward(&ids, &ids.zeros_like()?, None)?;
        Ok(by_token.mean(1)?.squeeze(0)?.to_vec1()?)
    }
}

fn download(home: &Home, name: &str, stop: &Stop) -> Result<Utf8PathBuf> {
    let is_plain = |part: &str| {
        part.starts_with(char::is_alphanumeric)
            && part
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    ensure!(
        name.split('/').count() == 2 && name.split('/').all(is_plain),
        "there is no folder {name}, and a model's name is like maker/model"
    );
    let folder = home.downloads().join(Utf8Path::new(name));
    let hub = std::env::var("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
    for file in FILES.into_iter().filter(|file| !folder.join(file).exists()) {
        tracing::warn!("downloading {file} of {name}, once");
        let url = format!("{}/{name}/resolve/main/{file}", hub.trim_end_matches('/'));
        let content = stop
            .wait_for(fetch::download(&url))?
            .with_context(|| format!("can't download {url}"))?;
        store::create(&folder.join(file), content)?;
    }
    Ok(folder)
}
