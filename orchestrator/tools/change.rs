//! What `write` and `edit` share. Only these two can change a file that needs the owner's approval,
//! since only they can show the diff.

use camino::{Utf8Path, Utf8PathBuf};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::bounds::{self, Access};
use super::files::HOLDS_A_ZERO;
use super::{Action, BuiltIn, Context, Error, TOO_LARGE_TO_SHOW, arguments, files};
use crate::asks::LARGEST_SUMMARY;
use crate::config::Level;
use crate::text;

/// The arguments of a tool that gives one file a new content.
pub trait Rewrite: DeserializeOwned + JsonSchema {
    /// The file's path, as the model wrote it.
    fn path(&self) -> &str;
    /// The new content of the file at `real`, which has been found fit to write.
    fn content(&self, context: &Context<'_>, real: &Utf8Path) -> Result<Vec<u8>, Error>;
}

/// A tool that makes the change which its arguments describe, with approval if the file needs it.
pub fn tool<Arguments: Rewrite>(name: &'static str, description: &'static str) -> BuiltIn {
    BuiltIn {
        asks: |context, written| Ok(Change::of::<Arguments>(context, written)?.asks),
        show: Some(|context, written| Change::of::<Arguments>(context, written)?.show(context)),
        changes_files: true,
        ..BuiltIn::new::<Arguments>(name, description, |context, written| {
            Change::of::<Arguments>(context, written)?.make(context)
        })
    }
}

/// What a call would make of a file.
pub struct Change {
    path: Utf8PathBuf,
    pub content: Vec<u8>,
    asks: bool,
}

impl Change {
    pub fn of<Arguments: Rewrite>(context: &Context<'_>, written: &Value) -> Result<Self, Error> {
        let arguments: Arguments = arguments::parse(written)?;
        let typed = arguments.path();
        let (path, level) = bounds::judge(context.team, context.agent, Access::Write, typed)?;
        files::check_target(context, typed, &path)?;
        Ok(Self {
            content: arguments.content(context, &path)?,
            path,
            asks: level == Level::Ask,
        })
    }

    fn show(&self, context: &Context<'_>) -> Result<String, Error> {
        let old = self.old_text()?;
        let new = text::decode(&self.content).map_err(|_| HOLDS_A_ZERO)?;
        if old.len().max(new.len()) > LARGEST_SUMMARY {
            return Err(TOO_LARGE_TO_SHOW.into());
        }
        let path = context.team.home.relative(&self.path).as_str();
        let diff = text::diff(path, &old, &new);
        Ok(format!("change {path}\n{diff}"))
    }

    pub fn make<'a>(self, context: &Context<'a>) -> Result<Action<'a>, Error> {
        if self.asks && !context.is_approved() {
            return Err("The path has changed meanwhile. Call again.".into());
        }
        Ok(Action::Done(files::stage(
            context,
            &self.path,
            &self.content,
        )?))
    }

    fn old_text(&self) -> Result<String, Error> {
        if !self.path.exists() {
            return Ok(String::new());
        }
        let bytes = text::read_bytes(&self.path)
            .map_err(|cause| format!("Can't read it as it is now: {cause:#}."))?;
        Ok(text::decode(&bytes).unwrap_or_else(|_| "[It is not text.]".into()))
    }
}
