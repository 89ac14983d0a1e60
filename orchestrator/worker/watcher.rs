//! File events, as a hint to look. Whatever they miss, the scan finds.

use std::path::Path;
use std::sync::mpsc::Sender;

use camino::Utf8PathBuf;
use notify::event::{CreateKind, RemoveKind};
use notify::{
    Config, Event as FileEvent, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode,
    Watcher as _,
};

use super::event::Event;
use crate::team::Team;

pub struct Watcher(Option<RecommendedWatcher>);

impl Watcher {
    pub fn start(inboxes: Utf8PathBuf, wake: Sender<Event>) -> Self {
        let handle = move |event: notify::Result<FileEvent>| match event {
            Ok(event) if !event.need_rescan() => {
                let wakes = event
                    .paths
                    .iter()
                    .filter_map(|path| meaning(inboxes.as_std_path(), event.kind, path));
                wakes.for_each(|meant| drop(wake.send(meant)));
            }
            _ => drop(wake.send(Event::FoldersChanged)),
        };
        // Without the mask our own reading would wake us, for ever.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let watcher = RecommendedWatcher::new(handle, config);
        if let Err(error) = &watcher {
            tracing::warn!("there are no file events, so only the scan finds work: {error}");
        }
        Self(watcher.ok())
    }

    /// Watches every folder that matters. Doing so again picks up those that are new or were
    /// replaced.
    pub fn watch_folders(&mut self, team: &Team) {
        let Some(watcher) = &mut self.0 else {
            return;
        };
        let home = &team.home;
        let mut folders = vec![
            home.root().to_owned(),
            home.agents(),
            home.state(),
            home.locks(),
            home.inboxes(),
        ];
        for agent in &team.agents {
            folders.extend([agent.folder.clone(), home.inbox(&agent.name)]);
        }
        let flat = folders
            .into_iter()
            .map(|folder| (folder, RecursiveMode::NonRecursive));
        for (folder, mode) in flat.chain([(home.personas(), RecursiveMode::Recursive)]) {
            if let Err(error) = watcher.watch(folder.as_std_path(), mode) {
                tracing::debug!("only the scan covers {folder}: {error}");
            }
        }
    }
}

/// What a file event on this path means to the loop, if anything.
fn meaning(inboxes: &Path, kind: EventKind, path: &Path) -> Option<Event> {
    let folder = path.parent()?;
    if path.file_name()?.as_encoded_bytes().starts_with(b".") {
        None
    } else if folder.parent() == Some(inboxes) {
        let agent = folder.file_name()?.to_str()?.parse().ok()?;
        Some(Event::Mail(agent, path.file_name()?.to_owned()))
    } else if matches!(
        kind,
        EventKind::Create(CreateKind::Folder) | EventKind::Remove(RemoveKind::Folder)
    ) || path.is_dir()
    {
        Some(Event::FoldersChanged)
    } else {
        Some(Event::FilesChanged)
    }
}
