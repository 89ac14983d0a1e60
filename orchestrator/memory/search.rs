//! A search: bring the index up to date, ask it both ways, and rank.

use anyhow::{Result, ensure};
use camino::Utf8Path;
use serde::Serialize;

use super::embedder::{self, Embedder, Payer};
use super::index::{Index, Scores};
use super::rank::{self, Hit};
use super::{corpus, terms};
use crate::budget::Budget;
use crate::id::Id;
use crate::money::Usd;
use crate::problem::Misuse;
use crate::stop::{Stop, Stopped};
use crate::store::{self, Lock};
use crate::team::{Agent, Team};
use crate::{clock, parallel};

const LONGEST_QUERY: usize = 2_000;
/// Texts in one call of an embedder.
const BATCH: usize = 64;

/// Gets what is being done, how many of them are, and how many there are.
pub type Progress<'a> = &'a dyn Fn(&'static str, usize, usize);

pub struct Search<'a> {
    pub team: &'a Team,
    /// Whose reach it has. With none, everyone's.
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
    /// For a search outside any run. The agent pays for its embeddings or, with none, the central
    /// one.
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
        let query = self.team.settings.secrets.mask(query.trim());
        self.with_index(&query, |index, keywords, found| {
            let vectors = if query.is_empty() {
                None
            } else {
                self.likenesses(index, &query, found)?
            };
            let scores = rank::blend(keywords, vectors.as_deref(), settings.memory.vector_weight);
            found.hits = rank::choose(
                index,
                scores,
                &settings.memory,
                clock::today(settings.timezone),
                limit,
            )?;
            // The index may be older than a secret.
            found
                .hits
                .iter_mut()
                .for_each(|hit| hit.text = settings.secrets.mask(&hit.text));
            Ok(())
        })
    }

    /// Does now what the next search would have to, and drops what is no longer needed.
    pub fn prepare(&self) -> Result<Found> {
        self.with_index("", |index, _, found| {
            index.drop_unused_vectors()?;
            self.likenesses(index, "memory", found).map(drop)
        })
    }

    /// A cache that fails is rebuilt. If that fails too, as on a full disk, one in memory serves.
    fn with_index(
        &self,
        query: &str,
        work: impl Fn(&Index<'_>, &Scores, &mut Found) -> Result<()>,
    ) -> Result<Found> {
        let team = self.team;
        let path = self.team.home.index();
        let only = self
            .agent
            .filter(|agent| !team.is_central(agent))
            .map(|agent| agent.name.as_str());
        let _alone = Lock::wait(&team.home.lock("index"));
        let words = terms::telling(query);
        let attempt = |path: Option<&Utf8Path>| {
            let index = Index::open(path, only)?;
            // Looking at every file takes as long as the query, and seldom finds a change.
            let (sources, (known, keywords)) = parallel::both(
                || corpus::sources(team, only),
                || (index.files(), index.matches(&words)),
            );
            let sources = sources?;
            let mut done = 0;
            let mut found = Found {
                files: sources.len(),
                ..Found::default()
            };
            let was_stale = index.refresh(known?, &sources, |path, all| {
                done += 1;
                (self.progress)("indexing", done, all);
                let text = corpus::read(&team.home.root().join(path));
                let text = text.inspect_err(|cause| {
                    found
                        .problems
                        .push(format!("{path} is not searched: {cause:#}"))
                });
                text.ok().map(|text| team.settings.secrets.mask(text))
            })?;
            work(
                &index,
                &if was_stale {
                    index.matches(&words)
                } else {
                    keywords
                }?,
                &mut found,
            )
            .map(|()| found)
        };
        let is_caches = |error: &anyhow::Error| error.is::<rusqlite::Error>();
        let _ = path.parent().map(store::make_folder);
        let mut found = attempt(Some(&path));
        if found.as_ref().is_err_and(is_caches) {
            let _ = store::remove(&path).and(store::remove(&path.with_extension("sqlite-journal")));
            found = attempt(Some(&path));
        }
        if found.as_ref().is_err_and(is_caches) {
            attempt(None)
        } else {
            found
        }
    }

    /// How like the query each passage is. An embedder that fails leaves keywords to serve, and is
    /// tried again next time.
    fn likenesses(
        &self,
        index: &Index<'_>,
        query: &str,
        found: &mut Found,
    ) -> Result<Option<Scores>> {
        let Some(chosen) = &self.team.settings.memory.embedder else {
            found.keywords_only = Some("no `embedder` is set".into());
            return Ok(None);
        };
        let mut embedder = Embedder::new(&self.team.home, chosen, &self.payer);
        let embedded = self.embed_all(index, &mut embedder, query);
        found.cost_usd = embedder.cost_usd;
        match embedded {
            Ok(asked) => {
                Ok(Some(index.measure(&embedder.name, |vector| {
                    embedder::cosine(&asked, vector)
                })?))
            }
            Err(error) if error.is::<Stopped>() || error.is::<rusqlite::Error>() => Err(error),
            Err(error) => {
                found.keywords_only = Some(
                    self.team
                        .settings
                        .secrets
                        .mask(format!("{} failed: {error:#}", embedder.name)),
                );
                Ok(None)
            }
        }
    }

    /// Returns the query's vector, whose size the others must have.
    fn embed_all(
        &self,
        index: &Index<'_>,
        embedder: &mut Embedder<'_>,
        query: &str,
    ) -> Result<Vec<u8>> {
        let model = embedder.name.clone();
        let mut embed = |texts: &[&str]| {
            let masked: Vec<_> = texts
                .iter()
                .map(|text| self.team.settings.secrets.mask(*text))
                .collect();
            let vectors = embedder.embed(&masked.iter().map(String::as_str).collect::<Vec<_>>())?;
            index.add_vectors(&model, texts, &vectors)?;
            Ok::<_, anyhow::Error>(vectors)
        };
        let asked = index
            .vector(&model, query)?
            .map_or_else(|| embed(&[query]).map(|vectors| vectors.concat()), Ok)?;
        let missing = index.unembedded(&model, asked.len())?;
        for (number, batch) in missing.chunks(BATCH).enumerate() {
            (self.progress)("embedding", number * BATCH, missing.len());
            let texts = batch
                .iter()
                .map(|id| Ok(corpus::joined(&index.passage(*id)?.1)))
                .collect::<Result<Vec<_>>>()?;
            let vectors = embed(&texts.iter().map(String::as_str).collect::<Vec<_>>())?;
            ensure!(
                vectors[0].len() == asked.len(),
                "its vectors have changed size. Run `orchestrator memory index`"
            );
        }
        Ok(asked)
    }
}
