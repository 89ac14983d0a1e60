//! A search: bring the index up to date, ask it both ways, and rank.

use std::time::Duration;

use anyhow::{Result, ensure};
use camino::Utf8Path;
use serde::Serialize;

use super::corpus::{self, Source};
use super::embedder::{self, Embedder};
use super::index::{Index, IndexedFiles, Scores};
use super::rank::{self, Hit};
use super::terms;
use crate::budget::{Budget, Payer};
use crate::id::Id;
use crate::money::Usd;
use crate::problem::Misuse;
use crate::stop::{Stop, Stopped};
use crate::store::{self, Lock};
use crate::team::{Agent, Team};
use crate::{clock, parallel};

const LONGEST_QUERY: usize = 2_000;
/// How many texts go in one call of an embedder.
const BATCH: usize = 64;
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Is told the activity, how many items are done, and how many there are in all.
pub type Progress<'a> = &'a dyn Fn(&'static str, usize, usize);

pub struct Search<'a> {
    pub team: &'a Team,
    /// The search sees what this agent may see. With none, it sees everyone's files.
    pub agent: Option<&'a Agent>,
    pub payer: Payer<'a>,
    pub progress: Progress<'a>,
}

#[derive(Default, Serialize)]
pub struct Found {
    #[serde(skip)]
    pub hits: Vec<Hit>,
    pub files: usize,
    /// Why there were no vectors.
    pub keywords_only: Option<String>,
    /// The files that could not be read.
    pub problems: Vec<String>,
    pub cost_usd: Usd,
}

impl Search<'_> {
    /// Sets up a search outside any run. The agent pays for the embeddings or, if there is none,
    /// the central agent does.
    pub fn for_owner(
        team: &Team,
        agent: Option<&Agent>,
        stop: &Stop,
        progress: Progress<'_>,
        work: impl FnOnce(Search<'_>) -> Result<Found>,
    ) -> Result<Found> {
        let budget = Budget::new(&team.home, &team.settings);
        let id = Id::fresh();
        let pays = agent.map_or(&team.settings.central, |agent| &agent.name);
        let payer = Payer {
            budget: &budget,
            stop,
            agent: pays,
            run: id,
            thread: id,
            thread_began: clock::now(),
            routine: false,
            project: None,
        };
        work(Search {
            team,
            agent,
            payer,
            progress,
        })
    }

    pub fn find(&self, query: &str, limit: usize) -> Result<Found> {
        ensure!(
            query.len() <= LONGEST_QUERY,
            Misuse("a query is at most 2,000 bytes".into())
        );
        let settings = &self.team.settings;
        let query = settings.secrets.mask(query.trim());
        self.with_index(&query, |index, keywords, found| {
            let vectors = if query.is_empty() {
                None
            } else {
                self.similarities(index, &query, found)?
            };
            let scores = rank::blend(keywords, vectors.as_ref(), settings.memory.vector_weight);
            let today = clock::today(settings.timezone);
            found.hits = rank::choose(index, scores, &settings.memory, today, limit)?;
            // The index may be older than a secret.
            for hit in &mut found.hits {
                hit.text = settings.secrets.mask(&hit.text);
            }
            Ok(())
        })
    }

    /// Does now what the next search would have to, and drops what is no longer needed.
    pub fn prepare(&self) -> Result<Found> {
        self.with_index("", |index, _, found| {
            index.drop_unused_vectors()?;
            // Any query will do to have every passage embedded.
            self.similarities(index, "memory", found)?;
            Ok(())
        })
    }

    /// Gives `work` an index that is up to date, and the query's scores by keywords. An index that
    /// fails is rebuilt. If that fails too, as on a full disk, one in memory serves.
    fn with_index(
        &self,
        query: &str,
        work: impl Fn(&Index<'_>, &Scores, &mut Found) -> Result<()>,
    ) -> Result<Found> {
        let team = self.team;
        let _alone = self.lock_index()?;
        let attempt = |path: Option<&Utf8Path>| {
            let mut found = Found::default();
            let index = Index::open(path, self.only_agent())?;
            let keywords = self.refresh_and_match(&index, query, &mut found)?;
            work(&index, &keywords, &mut found)?;
            Ok(found)
        };
        // If making the folder or removing the files fails, so does the attempt that follows.
        let path = team.home.index();
        if let Some(folder) = path.parent() {
            let _ = store::make_folder(folder);
        }
        let mut outcome = attempt(Some(&path));
        if outcome.as_ref().is_err_and(is_index_error) {
            let _ = store::remove(&path);
            let _ = store::remove(&path.with_extension("sqlite-journal"));
            outcome = attempt(Some(&path));
        }
        if outcome.as_ref().is_err_and(is_index_error) {
            outcome = attempt(None);
        }
        outcome
    }

    /// Waits for the index's lock. It polls, since another search may hold the lock for minutes and
    /// a stop could not end a blocking wait. Where no lock can be made, as in a read-only home, the
    /// search goes on without one.
    fn lock_index(&self) -> Result<Option<Lock>, Stopped> {
        let path = self.team.home.lock("index");
        loop {
            match Lock::attempt(&path) {
                Ok(Some(lock)) => return Ok(Some(lock)),
                Ok(None) => self.payer.stop.sleep(LOCK_POLL_INTERVAL)?,
                Err(_) => return Ok(None),
            }
        }
    }

    /// Returns the one agent whose files may be searched, or `None` if everyone's may.
    fn only_agent(&self) -> Option<&str> {
        self.agent
            .filter(|agent| !self.team.is_central(agent))
            .map(|agent| agent.name.as_str())
    }

    /// Brings the index up to date, and scores its passages by the query's keywords.
    fn refresh_and_match(
        &self,
        index: &Index<'_>,
        query: &str,
        found: &mut Found,
    ) -> Result<Scores> {
        let team = self.team;
        let only = self.only_agent();
        let words = terms::distinctive(query);
        // Looking at every file takes as long as the query and seldom finds a change, so the query
        // runs meanwhile, and is repeated only if there was one.
        let (sources, (indexed, keywords)) = parallel::both(
            || corpus::sources(team, only),
            || (index.files(), index.matches(&words)),
        );
        let sources = sources?;
        found.files = sources.len();
        let changes = Changes::between(indexed?, sources);
        if changes.is_empty() {
            return Ok(keywords?);
        }
        self.apply(index, &changes, found)?;
        Ok(index.matches(&words)?)
    }

    /// Updates the index. A stop is noticed between files, and leaves the index as it was.
    fn apply(&self, index: &Index<'_>, changes: &Changes<'_>, found: &mut Found) -> Result<()> {
        let transaction = index.transaction()?;
        for file in changes.to_remove.values() {
            self.payer.stop.check()?;
            index.forget_file(file.id)?;
        }
        for (number, source) in (1..).zip(&changes.to_add) {
            self.payer.stop.check()?;
            (self.progress)("indexing", number, changes.to_add.len());
            let path = &source.path;
            match corpus::read(&self.team.home.root().join(path)) {
                Ok(text) => index.add_file(source, &self.team.settings.secrets.mask(text))?,
                Err(cause) => found
                    .problems
                    .push(format!("{path} is not searched: {cause:#}")),
            }
        }
        Ok(transaction.commit()?)
    }

    /// Scores each passage by how similar its vector is to the query's. If the embedder fails, this
    /// returns `None` and keywords serve alone until the next search.
    fn similarities(
        &self,
        index: &Index<'_>,
        query: &str,
        found: &mut Found,
    ) -> Result<Option<Scores>> {
        let settings = &self.team.settings;
        let Some(chosen) = &settings.memory.embedder else {
            let cause = if self.team.lacks_settings {
                "the settings are wrong"
            } else {
                "no `embedder` is set"
            };
            found.keywords_only = Some(cause.into());
            return Ok(None);
        };
        let mut embedder = Embedder::new(&self.team.home, chosen, &self.payer);
        let embedded = self.embed_missing(index, &mut embedder, query);
        found.cost_usd = embedder.cost_usd;
        match embedded {
            Ok(query_vector) => {
                let similarity = |vector: &[u8]| embedder::cosine(&query_vector, vector);
                Ok(Some(index.score_vectors(&embedder.name, similarity)?))
            }
            Err(error) if error.is::<Stopped>() || is_index_error(&error) => Err(error),
            Err(error) => {
                let cause = format!("{} failed: {error:#}", embedder.name);
                found.keywords_only = Some(settings.secrets.mask(cause));
                Ok(None)
            }
        }
    }

    /// Embeds the query, and every passage that has no vector of the same size. Returns the query's
    /// vector.
    fn embed_missing(
        &self,
        index: &Index<'_>,
        embedder: &mut Embedder<'_>,
        query: &str,
    ) -> Result<Vec<u8>> {
        let query_vector = match index.vector(&embedder.name, query)? {
            Some(vector) => vector,
            None => self
                .vectors_of(index, embedder, &[query.to_owned()])?
                .concat(),
        };
        let missing = index.unembedded(&embedder.name, query_vector.len())?;
        for (number, batch) in missing.chunks(BATCH).enumerate() {
            (self.progress)("embedding", number * BATCH, missing.len());
            let mut texts = Vec::new();
            for id in batch {
                texts.push(corpus::joined(&index.passage(*id)?));
            }
            let vectors = self.vectors_of(index, embedder, &texts)?;
            ensure!(
                vectors[0].len() == query_vector.len(),
                "its vectors have changed size. Run `orchestrator memory index`"
            );
        }
        Ok(query_vector)
    }

    /// Embeds some texts, and caches their vectors.
    fn vectors_of(
        &self,
        index: &Index<'_>,
        embedder: &mut Embedder<'_>,
        texts: &[String],
    ) -> Result<Vec<Vec<u8>>> {
        // The index may be older than a secret.
        let secrets = &self.team.settings.secrets;
        let masked: Vec<_> = texts.iter().map(|text| secrets.mask(text)).collect();
        let vectors = embedder.embed(&masked)?;
        index.add_vectors(&embedder.name, texts, &vectors)?;
        Ok(vectors)
    }
}

/// What it takes to bring the index up to date. A file that has been edited is in both lists.
struct Changes<'a> {
    to_remove: IndexedFiles,
    to_add: Vec<Source<'a>>,
}

impl<'a> Changes<'a> {
    fn between(mut indexed: IndexedFiles, sources: Vec<Source<'a>>) -> Self {
        let mut to_add = Vec::new();
        for source in sources {
            let path = source.path.as_str();
            let indexed_stamp = indexed.get(path).and_then(|file| file.stamp);
            if source.stamp.is_some() && source.stamp == indexed_stamp {
                indexed.remove(path);
            } else {
                to_add.push(source);
            }
        }
        Self {
            to_remove: indexed,
            to_add,
        }
    }

    fn is_empty(&self) -> bool {
        self.to_remove.is_empty() && self.to_add.is_empty()
    }
}

fn is_index_error(error: &anyhow::Error) -> bool {
    error.is::<rusqlite::Error>()
}
