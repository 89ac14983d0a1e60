//! `permissions`: listing and revoking them.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use crate::asks::{Covers, Permission};
use crate::owner::Outcome;
use crate::owner::verb::{AnyVerb, Context, Rules, Syntax, Verb};
use crate::owner::words::first_word;
use crate::problem::Misuse;
use crate::report::find;
use crate::text;

pub(super) const PERMISSIONS: Syntax = Syntax {
    names: &["permissions"],
    help: "[revoke ID] shows what is always allowed, or takes one back",
    verb: |command, _| parse(command.argument()),
};

pub struct ListPermissions;

impl Verb for ListPermissions {
    fn rules(&self) -> Rules {
        Rules::FOR_LOOKING
    }

    fn run(&self, Context { team, .. }: Context<'_>) -> Result<Outcome> {
        let all = Permission::all(&team.home)?;
        let mut lines: Vec<_> = all.iter().map(line).collect();
        lines.push(if all.is_empty() {
            "No permission stands. To give one, approve with --always or --like.".into()
        } else {
            "\nTo take one back, use `orchestrator permissions revoke ID`.".into()
        });
        Ok(Outcome::new(
            all.iter().map(as_json).collect(),
            lines.join("\n"),
        ))
    }
}

pub struct Revoke {
    pub id: String,
}

impl Verb for Revoke {
    fn rules(&self) -> Rules {
        Rules::STRICT.without_settings()
    }

    fn run(&self, Context { team, .. }: Context<'_>) -> Result<Outcome> {
        let all = Permission::all(&team.home)?;
        let id = find::by_ending(self.id.trim(), all.iter().map(|permission| permission.id))?;
        let Some(permission) = all.iter().find(|permission| Some(permission.id) == id) else {
            bail!(Misuse(format!(
                "there is no permission `{}`; `orchestrator permissions` lists them",
                text::gist(&self.id, 60)
            )));
        };
        permission.revoke(&team.home)?;
        Ok(Outcome::new(
            as_json(permission),
            format!("Revoked: {}", line(permission)),
        ))
    }
}

/// Reads the words after `/permissions`.
fn parse<'a>(words: &str) -> Result<AnyVerb<'a>> {
    let (action, rest) = first_word(words);
    Ok(match (action.to_lowercase().as_str(), first_word(rest)) {
        ("" | "list", ("", _)) => Box::new(ListPermissions),
        ("revoke", (id, "")) if !id.is_empty() => Box::new(Revoke { id: id.into() }),
        _ => bail!(Misuse("write `orchestrator permissions revoke ID`".into())),
    })
}

fn line(permission: &Permission) -> String {
    let Permission {
        id,
        agent,
        covers,
        used,
        ..
    } = permission;
    let marked = if permission.holds_when_marked {
        ", also after outside text"
    } else {
        ""
    };
    // Access is a standing grant, and no call is counted against it.
    if matches!(covers, Covers::Access(_)) {
        return format!("{id}  {agent} may {covers}");
    }
    format!(
        "{id}  {agent} may {covers} (used {}{marked})",
        text::count(*used, "time")
    )
}

fn as_json(permission: &Permission) -> Value {
    json!({
        "id": permission.id,
        "agent": permission.agent,
        "tool": permission.tool,
        "covers": permission.covers.to_string(),
        "used": permission.used,
        "outside": permission.holds_when_marked,
    })
}
