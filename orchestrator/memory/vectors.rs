//! The half of a search that goes by meaning: embedding what is new, and comparing.

use anyhow::{Result, ensure};

use super::embedder::{self, Embedder};
use super::index::{Index, Scope, Scores};
use super::search::{Found, Search, is_index_error};
use crate::stop::Stopped;

/// How many texts go in one call of an embedder.
const BATCH: usize = 64;

pub struct Vectors<'a> {
    pub search: &'a Search<'a>,
    pub index: &'a Index,
    pub scope: &'a Scope<'a>,
    /// No more texts than this are embedded, besides the query.
    pub most_new: usize,
}

impl Vectors<'_> {
    /// Scores each passage by how similar its vector is to the query's. If the embedder fails,
    /// there are no scores, and keywords serve alone until the next search.
    pub fn similarities(&self, query: &str, found: &mut Found) -> Result<Scores> {
        let Search { team, payer, .. } = self.search;
        let Some(chosen) = &team.settings.memory.embedder else {
            let cause = if team.lacks_settings {
                "the settings are wrong"
            } else {
                "no `embedder` is set"
            };
            found.keywords_only = Some(cause.into());
            return Ok(Vec::new());
        };
        let mut embedder = Embedder::new(&team.home, chosen, payer);
        let embedded = self.embed_missing(&mut embedder, query, found);
        found.cost_usd += embedder.cost_usd;
        match embedded {
            Ok(query_vector) => {
                let similarity = |vector: &[u8]| embedder::cosine(&query_vector, vector);
                Ok(self.scope.score_vectors(&embedder.name, similarity)?)
            }
            Err(error) if error.is::<Stopped>() || is_index_error(&error) => Err(error),
            Err(error) => {
                let cause = format!("{} failed: {error:#}", embedder.name);
                found.keywords_only = Some(team.settings.secrets.mask(cause));
                Ok(Vec::new())
            }
        }
    }

    /// Embeds the query, and the pieces that have no vector of the same size. Returns the query's
    /// vector.
    fn embed_missing(
        &self,
        embedder: &mut Embedder<'_>,
        query: &str,
        found: &mut Found,
    ) -> Result<Vec<u8>> {
        let query_vector = match self.index.vector(&embedder.name, query)? {
            Some(vector) => vector,
            None => self.vectors_of(embedder, &[query.to_owned()])?.concat(),
        };
        let mut missing = self.scope.unembedded(&embedder.name, query_vector.len())?;
        found.unembedded = missing.len().saturating_sub(self.most_new);
        missing.truncate(self.most_new);
        for (number, batch) in missing.chunks(BATCH).enumerate() {
            (self.search.progress)("embedding", number * BATCH, missing.len());
            let mut texts = Vec::new();
            for id in batch {
                texts.push(self.index.own_text(*id)?);
            }
            let vectors = self.vectors_of(embedder, &texts)?;
            ensure!(
                vectors[0].len() == query_vector.len(),
                "its vectors have changed size. Run `orchestrator memory index`"
            );
        }
        Ok(query_vector)
    }

    /// Embeds some texts, and caches their vectors.
    fn vectors_of(&self, embedder: &mut Embedder<'_>, texts: &[String]) -> Result<Vec<Vec<u8>>> {
        // The index may be older than a secret.
        let secrets = &self.search.team.settings.secrets;
        let masked: Vec<_> = texts.iter().map(|text| secrets.mask(text)).collect();
        let vectors = embedder.embed(&masked)?;
        self.index.add_vectors(&embedder.name, texts, &vectors)?;
        Ok(vectors)
    }
}
