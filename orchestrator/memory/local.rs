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
        let folder = Some(home.root().join(home::expand(name))).filter(|folder| folder.is_dir());
        let folder = folder.map_or_else(|| download(home, name, stop), Ok)?;
        let [config, tokenizer, weights] = FILES.map(|file| {
            std::fs::read(folder.join(file)).with_context(|| format!("can't read {folder}/{file}"))
        });
        let config =
            serde_json::from_slice(&config?).context("its config.json is not a BERT model's")?;
        let mut tokenizer = Tokenizer::from_bytes(tokenizer?).map_err(anyhow::Error::msg)?;
        let cut = TruncationParams {
            max_length: MOST_TOKENS,
            ..TruncationParams::default()
        };
        tokenizer
            .with_padding(None)
            .with_truncation(Some(cut))
            .map_err(anyhow::Error::msg)?;
        Ok(Self {
            tokenizer,
            model: BertModel::load(
                VarBuilder::from_buffered_safetensors(weights?, DTYPE, &Device::Cpu)?,
                &config,
            )?,
        })
    }

    /// The mean over each text's tokens. One text at a time, so that nothing is padded.
    pub fn encode(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let vector = |text: &&str| {
            let tokens = self
                .tokenizer
                .encode(*text, true)
                .map_err(anyhow::Error::msg)?;
            let ids = Tensor::new(tokens.get_ids(), &Device::Cpu)?.unsqueeze(0)?;
            Ok(self
                .model
                .forward(&ids, &ids.zeros_like()?, None)?
                .mean(1)?
                .squeeze(0)?
                .to_vec1()?)
        };
        texts.iter().map(vector).collect()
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
        store::create(
            &folder.join(file),
            stop.wait_for(fetch::download(&url))?
                .with_context(|| format!("can't download {url}"))?,
        )?;
    }
    Ok(folder)
}
