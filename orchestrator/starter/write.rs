//! Writing the starter team into a folder, never over a file that exists.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

use super::Originals;
use crate::home::{Home, SETTINGS};
use crate::mailbox::{self, Inbox};
use crate::name::Name;
use crate::store;

#[derive(Serialize)]
pub struct Written {
    pub home: Utf8PathBuf,
    pub written: Vec<&'static str>,
    pub kept: Vec<&'static str>,
}

/// `models` holds the sections of the settings that take the place of the starter's choice of models.
pub fn write(folder: &Utf8Path, models: Option<&str>) -> Result<Written> {
    store::make_folder(folder)?;
    let home = Home::at(folder)?;
    let mut done = Written {
        home: home.root().to_owned(),
        written: Vec::new(),
        kept: Vec::new(),
    };
    for (path, content) in super::files() {
        let content = match models {
            Some(sections) if path == SETTINGS => super::with_models(content, sections)?,
            _ => content.to_owned(),
        };
        if store::create(&home.path(path), &content)? {
            // An earlier copy is of the owner's own settings, and may be all that is left.
            if path == SETTINGS && !home.last_settings().exists() {
                store::create_private(&home.last_settings(), &content)?;
            }
            done.written.push(path);
        } else {
            done.kept.push(path);
        }
    }
    Originals::record(&home)?;
    make_inboxes(&home)?;
    mailbox::keep_open_letters_out_of_git(&home)?;
    Ok(done)
}

pub(super) fn make_inboxes(home: &Home) -> Result<()> {
    for folder in store::list(&home.agents())? {
        if folder.is_dir()
            && let Ok(name) = folder.file_name().unwrap_or_default().parse()
        {
            Inbox::of(home, &name).make()?;
        }
    }
    Inbox::of(home, &Name::owner()).make()
}
