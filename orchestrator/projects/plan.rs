//! A project's file in `shared/projects/`.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;
use serde_json::Value;

use super::checklist::{Checklist, Item};
use crate::config::{self, Cap};
use crate::home::Home;
use crate::id::Digest;
use crate::name::{self, Name};
use crate::team::front_matter::Document;
use crate::{store, text};

const DEFAULT_BUDGET: f64 = 20.0;

/// Every step is shown the plan, and pays for it.
const LARGEST: usize = 64 << 10;

/// Notepad adds `.txt` to the name that was typed.
const ENDINGS: [&str; 4] = [".md.txt", ".md", ".markdown", ".txt"];

pub struct PlanFile {
    pub name: Name,
    pub path: Utf8PathBuf,
    /// The error names the file, the cause and the remedy.
    pub plan: Result<Plan, String>,
    bytes: Vec<u8>,
}

pub struct Plan {
    pub agent: Name,
    /// What it may spend over its life.
    pub budget: Cap,
    /// The least time from the start of one step to that of the next.
    pub pace: Option<Duration>,
    pub goal: String,
    pub items: Vec<Item>,
    comments: String,
}

impl PlanFile {
    /// Reads every plan, in the order of their names. An empty file is passed over, since an editor
    /// may be saving it.
    pub fn all(home: &Home) -> Result<Vec<Self>> {
        let mut files: Vec<Self> = Vec::new();
        for path in store::list(&home.projects())? {
            let Some(name) = name_of(&path) else { continue };
            if path.metadata().is_ok_and(|file| file.len() == 0) {
                continue;
            }
            let file = Self::read(home, name, path);
            match files.iter_mut().find(|other| other.name == file.name) {
                Some(other) => {
                    let [one, two] = [&other.path, &file.path].map(|path| home.relative(path));
                    other.plan = Err(format!(
                        "{one} and {two} are both the project `{}`; rename or delete one",
                        file.name
                    ));
                }
                None => files.push(file),
            }
        }
        Ok(files)
    }

    pub fn named(home: &Home, name: &Name) -> Result<Option<Self>> {
        Ok(Self::all(home)?.into_iter().find(|file| file.name == *name))
    }

    fn read(home: &Home, name: Name, path: Utf8PathBuf) -> Self {
        let mut bytes = Vec::new();
        let plan = text::read_bytes(&path).and_then(|read| {
            bytes = read;
            Plan::parse(&text::decode(&bytes)?)
        });
        let shown = home.relative(&path);
        let plan = plan.map_err(|cause| format!("{shown} can't be worked on: {cause:#}"));
        Self {
            name,
            path,
            plan,
            bytes,
        }
    }

    /// Ticks these items off, and changes no other byte. Returns false, and changes nothing, if the
    /// file has been edited since it was read.
    pub fn tick(&self, items: &[&Item]) -> Result<bool> {
        let mut boxes: Vec<_> = items.iter().flat_map(|item| item.open_boxes()).collect();
        boxes.sort_by_key(|inside| inside.start);
        let mut bytes = self.bytes.clone();
        for inside in boxes.into_iter().rev() {
            bytes = text::spliced(&bytes, inside.clone(), "x")?;
        }
        // A link stays a link, and the file behind it is replaced.
        store::replace_if_unchanged(&self.path.canonicalize_utf8()?, &self.bytes, &bytes)
    }
}

impl Plan {
    pub fn parse(text: &str) -> Result<Self> {
        ensure!(
            text.len() <= LARGEST,
            "it is over 64 KiB; put the bulk in a file in the agent's work/, and name that"
        );
        let document = Document::parse(text);
        // A mistyped budget must not fall back to the default.
        for key in ["agent", "budget", "pace"] {
            if let Some(typed) = document.misspelling_of(key) {
                bail!(name::unknown("key", typed, [key]));
            }
        }
        let agent = document.field("agent").context(
            "it names no agent; start it with the three lines `---`, `agent: NAME` and `---`",
        )?;

        // The first item's indentation counts, so the body is taken from the start of its line.
        let body = text.trim_end().len() - document.body.len();
        let start = text[..body].rfind('\n').map_or(0, |end| end + 1);
        let Checklist {
            prose,
            items,
            comments,
        } = Checklist::parse(text, start);
        ensure!(
            !items.is_empty(),
            "it has no checklist; write each step on a line like `- [ ] Draft the outline`"
        );
        Ok(Self {
            agent: agent.trim_start_matches('@').parse()?,
            budget: budget(document.field("budget"))?,
            pace: pace(document.field("pace"))?,
            goal: prose,
            items,
            comments,
        })
    }

    pub fn next_item(&self) -> Option<&Item> {
        self.items.iter().find(|item| !item.is_done)
    }

    pub fn done(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|item| item.is_done)
    }

    /// A digest of all that it says, which no tick changes.
    pub fn digest(&self) -> Digest {
        let items: Vec<_> = self
            .items
            .iter()
            .map(|item| (item.digest(), item.wants_review))
            .collect();
        let parts = serde_json::json!([
            self.agent,
            self.budget,
            self.pace,
            self.goal,
            items,
            self.comments
        ]);
        Digest::of(parts.to_string())
    }
}

fn name_of(path: &Utf8Path) -> Option<Name> {
    let file_name = path.file_name()?.to_lowercase();
    let stem = ENDINGS.iter().find_map(|end| file_name.strip_suffix(end))?;
    stem.parse()
        .ok()
        .filter(|_| stem != "readme" && !path.is_dir())
}

fn budget(typed: Option<String>) -> Result<Cap> {
    let Some(typed) = typed else {
        return Ok(Cap::At(DEFAULT_BUDGET.into()));
    };
    let lower = typed.to_lowercase();
    let units = ["dollars", "dollar", "usd", "us$", "$"];
    let amount = units
        .iter()
        .fold(lower, |text, unit| text.replace(unit, ""));
    Cap::deserialize(Value::from(amount.trim())).map_err(|_| {
        anyhow!(
            "`budget: {typed}` is not a sum; write dollars, like `budget: 12.50`, or `unlimited`"
        )
    })
}

fn pace(typed: Option<String>) -> Result<Option<Duration>> {
    let Some(typed) = typed else { return Ok(None) };
    let span = match name::fold(&typed).as_str() {
        "hourly" => "1h",
        "daily" => "1d",
        "weekly" => "7d",
        "none" => "off",
        _ => &typed,
    };
    config::duration_or_off(&span.into()).map_err(|_| {
        anyhow!(
            "`pace: {typed}` is not a length of time; write it with its unit, like `pace: 1d` or \
             `pace: 4h`"
        )
    })
}
