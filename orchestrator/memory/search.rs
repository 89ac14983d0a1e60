//! A search: bring the index up to date, ask it both ways, and rank.

use std::time::Duration;

use anyhow::{Result, ensure};
use camino::Utf8Path;
use serde::Serialize;

use super::corpus::{Corpus, Reach};
use super::dates::DateRange;
use super::index::{Index, Scores};
use super::rank::{self, Hit};
use super::refresh::{self, Look};
use super::source::{Kind, Problem, Stamp};
use super::vectors::Vectors;
use super::{blend, terms};
use crate::budget::{Budget, Payer};
use crate::id::Id;
use crate::money::Usd;
use crate::problem::Misuse;
use crate::stop::{Stop, Stopped};
use crate::store::{self, Lock};
use crate::team::{Agent, Team};
use crate::{clock, parallel, text};

const LONGEST_QUERY: usize = 2_000;
/// A search embeds no more lines than this, so that a year's backlog can't hold it up for an hour.
const MOST_EMBEDDED_AT_ONCE: usize = 2_048;
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(10);

/// A callback that is told the activity, how many items are done, and how many there are in all.
pub type Progress<'a> = &'a dyn Fn(&'static str, usize, usize);

pub struct Search<'a> {
    pub team: &'a Team,
    /// The search sees what this agent may see. With none, it sees everything.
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
    /// How many lines were left for later searches to embed.
    #[serde(skip)]
    pub unembedded: usize,
    /// The files that could not be read.
    pub problems: Vec<Problem>,
    pub cost_usd: Usd,
}

impl Found {
    /// Returns a sentence on what vectors did not cover, if they fell short.
    pub fn caveat(&self) -> Option<String> {
        match (&self.keywords_only, self.unembedded) {
            (Some(why), _) => Some(format!("By keywords only, since {why}.")),
            (None, 0) => None,
            (None, lines) => Some(format!(
                "By keywords only in {}, until later searches or `orchestrator memory index` \
                 have caught up.",
                text::count(lines, "older line")
            )),
        }
    }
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
        let payer = Payer {
            budget: &budget,
            stop,
            agent: agent.map_or(&team.settings.central, |agent| &agent.name),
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

    pub fn find(&self, query: &str, dates: DateRange, limit: usize) -> Result<Found> {
        ensure!(
            query.len() <= LONGEST_QUERY,
            Misuse("a query is at most 2,000 bytes".into())
        );
        let secrets = &self.team.settings.secrets;
        let query = secrets.mask(query.trim());
        self.with_index(|index, found| {
            for look in [Look::AtFolders, Look::AtEachFile] {
                let keywords = self.refresh_and_match(index, look, &query, dates, found)?;
                found.hits = self.rank(index, &keywords, &query, dates, limit, found)?;
                if !found.hits.iter().any(|hit| self.is_edited_letter(hit)) {
                    break;
                }
            }
            // The index may be older than a secret.
            for hit in &mut found.hits {
                hit.text = secrets.mask(&hit.text);
            }
            Ok(())
        })
    }

    /// Does now what the next searches would have to, and drops what is no longer needed.
    pub fn prepare(&self) -> Result<Found> {
        let any_date = DateRange::default();
        self.with_index(|index, found| {
            self.refresh_and_match(index, Look::AtEachFile, "", any_date, found)?;
            index.drop_unused_vectors()?;
            let vectors = Vectors {
                search: self,
                index,
                scope: &index.scope(self.reach(), any_date)?,
                most_new: usize::MAX,
            };
            // Any query will do to have every line embedded.
            vectors.similarities("memory", found)?;
            Ok(())
        })
    }

    /// Gives `work` the index. One that fails is rebuilt. If that fails too, as on a full disk, one
    /// in memory serves.
    fn with_index(&self, work: impl Fn(&Index, &mut Found) -> Result<()>) -> Result<Found> {
        let team = self.team;
        let _lock = self.lock_index()?;
        let attempt = |path: Option<&Utf8Path>| {
            let mut found = Found::default();
            work(&Index::open(path, team.settings.timezone)?, &mut found)?;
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

    fn reach(&self) -> Reach<'_> {
        Reach::of(self.team, self.agent)
    }

    /// Brings the index up to date, and scores its passages by the query's keywords.
    fn refresh_and_match(
        &self,
        index: &Index,
        look: Look,
        query: &str,
        dates: DateRange,
        found: &mut Found,
    ) -> Result<Scores> {
        let team = self.team;
        let reach = self.reach();
        let words = terms::distinctive(query);
        let matches = || index.scope(reach, dates)?.matches(&words);
        // Looking at every file takes as long as the query and often finds no change, so the query
        // runs meanwhile, and is repeated only if there was one.
        let (corpus, mut keywords) = parallel::both(|| Corpus::list(team, reach), matches);
        let refreshed = refresh::run(self, index, corpus?, look)?;
        if refreshed.has_changed {
            keywords = matches();
        }
        found.problems = refreshed.problems;
        found.files = index.scope(reach, dates)?.file_count()?;
        Ok(keywords?)
    }

    /// Adds the scores by vectors to those by keywords, and chooses the hits.
    fn rank(
        &self,
        index: &Index,
        keywords: &Scores,
        query: &str,
        dates: DateRange,
        limit: usize,
        found: &mut Found,
    ) -> Result<Vec<Hit>> {
        if query.is_empty() {
            return Ok(Vec::new());
        }
        let settings = &self.team.settings;
        let vectors = Vectors {
            search: self,
            index,
            scope: &index.scope(self.reach(), dates)?,
            most_new: MOST_EMBEDDED_AT_ONCE,
        };
        let similarities = vectors.similarities(query, found)?;
        let scores = blend::of(keywords, &similarities, settings.memory.vector_weight);
        Ok(rank::choose(index, scores, settings, limit)?)
    }

    /// The owner may have cut something out of a letter, which its folder's stamp doesn't show.
    fn is_edited_letter(&self, hit: &Hit) -> bool {
        let stamp_now = || Stamp::of(&self.team.home.root().join(&hit.path).metadata().ok()?);
        hit.kind == Kind::Message && !Stamp::agree(stamp_now(), hit.stamp)
    }
}

pub(super) fn is_index_error(error: &anyhow::Error) -> bool {
    error.is::<rusqlite::Error>()
}
