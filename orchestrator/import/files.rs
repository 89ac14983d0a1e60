//! Which file goes where.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::cron::Cron;
use super::report::Report;
use super::secrets;
use super::source::{self, Member, Source};
use crate::home::{
    self, BOOTSTRAP, HEARTBEAT, IDENTITY, MANUAL, MEMORY, NOTES, SKILL, SKILLS, SOUL, SYNTHESIS,
    SYNTHESIS_PROMPT, WORK,
};
use crate::text::count;
use crate::{store, text};

const LARGEST: u64 = 64 << 20;
const OWNERS_PAGE: &str = "shared/global/USER.md";
/// The owner's own conventions, and where each belongs.
const COMMONS: [(&str, &str); 10] = [
    ("global", "shared/global"),
    ("personas", "personas"),
    ("mistakes", "shared/mistakes"),
    ("skills", "shared/skills"),
    ("shared/global", "shared/global"),
    ("shared/personas", "personas"),
    ("shared/mistakes", "shared/mistakes"),
    ("shared/skills", "shared/skills"),
    ("shared/context", "shared/context"),
    ("shared/handoffs", "shared/handoffs"),
];
/// In the state folder: what is read for the settings, or is of use to OpenClaw alone.
const OPENCLAWS: [&str; 10] = [
    "openclaw.json",
    "exec-approvals.json",
    "update-check.json",
    "cron",
    "state",
    "logs",
    "backups",
    "canvas",
    "completions",
    "tmp",
];
const SECRET: &str = "These may hold keys, and no key is copied. Put any that you need in keys.env";
const BY_HAND: &str = "Nothing here uses these. Copy any that you need into an agent's work/";

#[derive(Clone)]
pub enum Content {
    File(Utf8PathBuf),
    Made(Vec<u8>),
}

/// By path from the home.
pub type Files = BTreeMap<Utf8PathBuf, Content>;

struct Planner<'a> {
    source: &'a Source,
    members: &'a [Member],
    report: &'a mut Report,
    files: Files,
    /// Files and folders that have been dealt with, or that no walk may enter.
    taken: Vec<Utf8PathBuf>,
    /// The folders that the walk is in.
    open: Vec<Utf8PathBuf>,
}

pub fn plan(
    source: &Source,
    members: &[Member],
    cron: &Cron,
    report: &mut Report,
) -> Result<Files> {
    let taken = members
        .iter()
        .map(|member| member.workspace.clone())
        .chain([source.root.clone(), report.home.clone()])
        .collect();
    let mut planner = Planner {
        source,
        members,
        report,
        files: Files::new(),
        taken,
        open: Vec::new(),
    };
    // Some owners keep these in the default agent's workspace.
    let within = members
        .first()
        .into_iter()
        .flat_map(|central| COMMONS.map(|(from, to)| (central.workspace.join(from), to)));
    let within = within.filter(|(from, _)| !from.ends_with(SKILLS));
    for (from, to) in COMMONS
        .map(|(from, to)| (source.root.join(from), to))
        .into_iter()
        .chain(within)
    {
        if let files @ 1.. = planner.take(&from, to.into())? {
            let line = format!(
                "{}/ as {to}/: {}",
                planner.shown(&from),
                count(files, "file")
            );
            planner.report.came.push(line);
        }
    }
    members
        .iter()
        .try_for_each(|member| planner.member(member, cron))?;
    planner.rest()?;
    Ok(planner.files)
}

impl Content {
    pub fn bytes(&self) -> Result<Vec<u8>> {
        match self {
            Self::File(path) => std::fs::read(path).with_context(|| format!("can't read {path}")),
            Self::Made(bytes) => Ok(bytes.clone()),
        }
    }

    /// In UTF-8 if its encoding can be told, and otherwise as it is.
    fn plain(&self) -> Result<Vec<u8>> {
        let bytes = self.bytes()?;
        Ok(text::decode(&bytes)
            .map_or(bytes, String::into_bytes)
            .trim_ascii()
            .into())
    }
}

impl Planner<'_> {
    fn member(&mut self, member: &Member, cron: &Cron) -> Result<()> {
        let Member {
            name,
            workspace,
            entry,
        } = member;
        let folder = Utf8PathBuf::from(format!("agents/{name}"));
        let before = self.files.len();
        if !workspace.is_dir() {
            self.report.leave(
                format!("{name}'s workspace, {workspace}"),
                "It is not there. Put it in the folder that you import, and import again",
            );
            return Ok(());
        }
        // An agent may share its workspace with another.
        let outer = self.taken.clone();
        for file in [
            IDENTITY,
            SOUL,
            MANUAL,
            MEMORY,
            HEARTBEAT,
            BOOTSTRAP,
            SYNTHESIS,
            SYNTHESIS_PROMPT,
            NOTES,
            SKILLS,
        ] {
            self.take(&home::any_case(workspace, file), folder.join(file))?;
        }
        for skills in [
            workspace.join(".agents/skills"),
            self.source
                .root
                .join(format!("agents/{name}/agent/workshop-skills")),
        ] {
            self.take(&skills, folder.join(SKILLS))?;
        }
        self.fold_in(member, &folder)?;
        let mut beat = self.source.defaults()["heartbeat"].clone();
        source::overlay(&mut beat, &entry["heartbeat"]);
        if let Some(checklist) = cron
            .beats
            .get(name.as_str())
            .and_then(|beat| beat.checklist.clone())
        {
            // A file that is still there was no longer read.
            if let Some(stale) = self
                .files
                .insert(folder.join(HEARTBEAT), Content::Made(checklist.into()))
            {
                self.files.insert(folder.join(WORK).join(HEARTBEAT), stale);
            }
        }
        if let Some(prompt) = beat["prompt"].as_str() {
            self.append(folder.join(HEARTBEAT), "", prompt.trim().as_bytes())?;
        }
        let identity = ["name", "emoji", "theme"].map(|key| {
            Some(format!(
                "- **{key}:** {}\n",
                entry["identity"][key].as_str()?
            ))
        });
        let identity = format!(
            "# {name}\n\n{}",
            identity.into_iter().flatten().collect::<String>()
        );
        self.files
            .entry(folder.join(IDENTITY))
            .or_insert(Content::Made(identity.into()));
        store::entries(workspace)?
            .iter()
            .try_for_each(|entry| self.take_entry(entry, &folder.join(WORK)).map(drop))?;
        let files = count(self.files.len() - before, "file");
        self.report.came.push(format!(
            "the agent {name}, from {}/: {files}",
            self.shown(workspace)
        ));
        if self
            .files
            .keys()
            .any(|path| path.starts_with(folder.join(WORK)))
        {
            self.report.change(
                name,
                "Their other files are in work/ now, the only place where they can write. Mend \
                 any path to those",
            );
        }
        if workspace.join("BOOT.md").exists() {
            self.report.change(
                format!("{name}'s BOOT.md"),
                "Nothing runs at start-up. Make it a job, or part of HEARTBEAT.md",
            );
        }
        self.taken = outer;
        self.leave_hidden(workspace);
        Ok(())
    }

    /// OpenClaw put TOOLS.md and USER.md in every prompt too.
    fn fold_in(
        &mut self,
        Member {
            name, workspace, ..
        }: &Member,
        folder: &Utf8Path,
    ) -> Result<()> {
        for (file, heading) in [
            ("TOOLS.md", "## Tools\n\n"),
            ("USER.md", "## About the owner\n\n"),
        ] {
            let Some(text) = self.read(workspace, file) else {
                continue;
            };
            self.taken.push(home::any_case(workspace, file));
            // What one agent knows of the owner may not be for the others.
            if file == "USER.md"
                && self
                    .members
                    .iter()
                    .all(|other| self.read(&other.workspace, file).as_ref() == Some(&text))
            {
                self.files
                    .entry(OWNERS_PAGE.into())
                    .or_insert(Content::Made([&text, &b"\n"[..]].concat()));
            }
            let shared = self
                .files
                .get(Utf8Path::new(OWNERS_PAGE))
                .map(Content::plain)
                .transpose()?;
            if !text.is_empty() && shared.as_ref() != Some(&text) {
                self.append(folder.join(MANUAL), heading, &text)?;
                self.report.change(
                    name,
                    format!("Their {file} is now the end of their AGENTS.md. Edit it there"),
                );
            }
        }
        Ok(())
    }

    fn read(&self, workspace: &Utf8Path, file: &str) -> Option<Vec<u8>> {
        Content::File(
            self.follow(&home::any_case(workspace, file))
                .filter(|real| real.is_file())?,
        )
        .plain()
        .ok()
    }

    fn append(&mut self, target: Utf8PathBuf, heading: &str, more: &[u8]) -> Result<()> {
        let old = self
            .files
            .get(&target)
            .map(Content::plain)
            .transpose()?
            .unwrap_or_default();
        let whole = [&old[..], b"\n\n", heading.as_bytes(), more, b"\n"].concat();
        self.files
            .insert(target, Content::Made(whole.trim_ascii_start().into()));
        Ok(())
    }

    /// Whatever else is in the state folder.
    fn rest(&mut self) -> Result<()> {
        let root = &self.source.root;
        if let Some(central) = self.members.first() {
            self.take(
                &root.join("shared"),
                format!("agents/{}/{WORK}/shared", central.name).into(),
            )?;
        }
        for path in store::list(root)?
            .iter()
            .filter(|path| !self.taken.iter().any(|taken| taken.starts_with(path)))
        {
            match path.file_name().unwrap_or_default() {
                name if OPENCLAWS.contains(&name) || name.starts_with(source::CONFIG) => {}
                "agents" => self.report.leave(
                    "sessions",
                    "Conversations start afresh. What should last belongs in MEMORY.md",
                ),
                name @ ("credentials" | "identity" | "devices") => self.report.leave(name, SECRET),
                name => self.report.leave(name, BY_HAND),
            }
        }
        self.leave_hidden(root);
        Ok(())
    }

    /// Plans a file, or a folder with all that is in it. Returns how many files that is.
    fn take(&mut self, from: &Utf8Path, to: Utf8PathBuf) -> Result<usize> {
        if from.symlink_metadata().is_err() || self.taken.iter().any(|taken| taken == from) {
            return Ok(0);
        }
        self.taken.push(from.to_owned());
        let shown = self.shown(from);
        let name = from.file_name().unwrap_or_default().to_lowercase();
        let depth = to
            .strip_prefix("shared/handoffs")
            .map(|rest| rest.iter().count());
        let is_tray =
            depth == Ok(2) && from.is_dir() && ["pending", "inbox", "new"].contains(&name.as_str());
        let (to, depth) = if is_tray {
            (to.parent().unwrap_or(&to).to_owned(), Ok(1))
        } else {
            (to.clone(), depth)
        };
        let obstacle = match self.follow(from) {
            None => {
                "These links lead out of the folder, in a circle or nowhere. Copy what they point \
                 to, or grant it with `read`"
            }
            Some(_) if secrets::is_file(from) => SECRET,
            Some(_) if name == "node_modules" => "Install these packages again",
            Some(real) if depth == Ok(2) && is_no_handoff(&real) => {
                "Only pending handoffs come. Copy these if you want the history"
            }
            Some(real)
                if real.join(SKILL).exists()
                    && self.source.config["skills"]["entries"][&name]["enabled"] == false =>
            {
                "These skills were switched off. `orchestrator skills add` installs one"
            }
            Some(real) if real.is_dir() => {
                let known = self.taken.len();
                self.open.push(real.clone());
                let files = store::entries(&real)?
                    .iter()
                    .map(|entry| self.take_entry(entry, &to))
                    .sum();
                self.taken.truncate(known);
                self.open.pop();
                self.leave_hidden(&real);
                return files;
            }
            Some(real) if !real.is_file() || real.metadata()?.len() > LARGEST => {
                "These are over 64 MiB, or no plain files. Copy any that you need"
            }
            Some(real) if std::fs::File::open(&real).is_err() => {
                "These can't be read. Mend their permissions, and import again"
            }
            Some(_) if self.files.contains_key(&to) => {
                "Another file of the same name came first. Merge them by hand"
            }
            Some(real) => {
                return Ok(usize::from(
                    self.files.insert(to, Content::File(real)).is_none(),
                ));
            }
        };
        self.report.leave(shown, obstacle);
        Ok(0)
    }

    fn take_entry(&mut self, entry: &std::fs::DirEntry, into: &Utf8Path) -> Result<usize> {
        let Ok(path) = Utf8PathBuf::try_from(entry.path()) else {
            self.report.leave(
                entry.path().display(),
                "These names are not UTF-8. Rename them, and import again",
            );
            return Ok(0);
        };
        self.take(&path, into.join(path.file_name().unwrap_or_default()))
    }

    /// Where a path really is, unless it is a link to somewhere that is not ours to copy.
    fn follow(&self, path: &Utf8Path) -> Option<Utf8PathBuf> {
        let Ok(link) = path.read_link_utf8() else {
            return Some(path.to_owned());
        };
        let real = self
            .source
            .locate(path.with_file_name(link).as_str())
            .canonicalize_utf8()
            .ok()?;
        let mut places = self
            .members
            .iter()
            .map(|member| &member.workspace)
            .chain([&self.source.root]);
        places.find(|place| real.starts_with(place))?;
        let top = real
            .strip_prefix(&self.source.root)
            .ok()
            .and_then(|inner| inner.iter().next())
            .unwrap_or_default();
        let is_private = real
            .ancestors()
            .take_while(|it| *it != self.source.root)
            .any(secrets::is_file)
            || OPENCLAWS.contains(&top)
            || ["agents", "identity", "devices"].contains(&top);
        let is_circle =
            path.starts_with(&real) || self.open.iter().any(|folder| folder.starts_with(&real));
        (!is_private && !is_circle).then_some(real)
    }

    fn leave_hidden(&mut self, folder: &Utf8Path) {
        for entry in folder
            .read_dir_utf8()
            .into_iter()
            .flatten()
            .flatten()
            .filter(|it| it.file_name().starts_with('.'))
        {
            match entry.file_name() {
                ".openclaw" | ".agents" | ".DS_Store" | ".gitkeep" => {}
                _ if secrets::is_file(entry.path()) => {
                    self.report.leave(self.shown(entry.path()), SECRET)
                }
                _ => self.report.leave(
                    self.shown(entry.path()),
                    "Hidden files and git's history stay. Copy any that you need",
                ),
            }
        }
    }

    fn shown(&self, path: &Utf8Path) -> String {
        path.strip_prefix(&self.source.root)
            .unwrap_or(path)
            .to_string()
    }
}

/// In an inbox: what is no request that still waits.
fn is_no_handoff(path: &Utf8Path) -> bool {
    let status = source::read_json(path, 0)
        .ok()
        .and_then(|letter| Some(letter["status"].as_str()?.to_lowercase()));
    path.is_dir()
        || path
            .file_stem()
            .is_some_and(|stem| stem.eq_ignore_ascii_case("readme"))
        || status.is_some_and(|status| {
            ["done", "complete", "completed", "processed"].contains(&status.as_str())
        })
}
