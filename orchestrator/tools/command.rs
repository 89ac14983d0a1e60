//! `command_<name>`: a program of the owner's, run outside the sandbox with no shell between.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::spec::{Tool, allow_if};
use super::step::{Nature, Realm};
use super::{Action, Context, Errand, Error, arguments, errand};
use crate::config::{Command, Level, Piece};
use crate::model::ToolSpec;
use crate::sandbox::Launch;
use crate::team::{Agent, Team};
use crate::text::Subject;

const LONGEST_VALUE: usize = 32 << 10;

impl Tool for Command {
    fn name(&self) -> &str {
        &self.tool
    }

    fn spec(&self, _: &Team, _: &Agent) -> ToolSpec {
        let mut properties = Map::new();
        for (name, pattern) in &self.arguments {
            let description = format!(
                "Runs at once if all of it matches /{}/, and otherwise once the owner approves",
                pattern.typed
            );
            let property = json!({"type": "string", "description": description});
            properties.insert(name.clone(), property);
        }
        let required: Vec<_> = self.arguments.keys().collect();
        let description = if self.description.is_empty() {
            "A command of the owner's."
        } else {
            &self.description
        };
        ToolSpec {
            name: self.tool.clone(),
            description: description.into(),
            parameters: json!({"type": "object", "properties": properties, "required": required})
                .into(),
        }
    }

    fn freest_level(&self, _: &Team, agent: &Agent) -> Level {
        allow_if(self.agents.contains(&agent.name))
    }

    fn asks(&self, _: &Context<'_>, written: &Value) -> Result<bool, Error> {
        let values = values(self, written)?;
        Ok(self
            .arguments
            .iter()
            .any(|(name, pattern)| !pattern.whole.is_match(&values[name])))
    }

    fn subject(&self, _: &Context<'_>, written: &Value) -> Result<Option<Subject>, Error> {
        Ok(Some(Subject::Command(line(self, written)?)))
    }

    fn nature(&self, _: &Value) -> Nature {
        Nature::Acts(Realm::Files)
    }

    fn show(&self, _: &Context<'_>, written: &Value) -> Result<String, Error> {
        Ok(format!(
            "run `{}`, outside the sandbox\n{}",
            self.tool,
            line(self, written)?
        ))
    }

    fn run<'a>(&self, context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
        let launch = Launch::owners(context.team, words(self, written)?, &self.env)
            .map_err(|cause| format!("The owner has to mend this command: {cause}."))?;
        let command = errand::Command {
            launch,
            limit: context.team.settings.limits.command_time,
            proxy: None,
            outside: self
                .is_outside
                .then(|| format!("the output of `{}`", self.tool)),
        };
        Ok(Action::Perform(Errand::Command(command.into())))
    }
}

/// The command line as the owner is shown it.
fn line(command: &Command, written: &Value) -> Result<String, Error> {
    let quoted: Vec<_> = words(command, written)?
        .iter()
        .map(|word| quoted(word))
        .collect();
    Ok(quoted.join(" "))
}

/// A word as a shell would need it, so that the owner can see where each word ends.
fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:=@,".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// The value that the call gives for each of the command's arguments.
fn values(command: &Command, written: &Value) -> Result<BTreeMap<String, String>, Error> {
    let given: BTreeMap<String, Value> = arguments::parse(written)?;
    let mut values = BTreeMap::new();
    for name in command.arguments.keys() {
        let text = match given.get(name) {
            Some(Value::String(text)) => text.clone(),
            Some(value @ (Value::Number(_) | Value::Bool(_))) => value.to_string(),
            _ => return Err(format!("Bad arguments: `{name}` must be given, as text.").into()),
        };
        if text.len() > LONGEST_VALUE || text.contains('\0') {
            return Err(
                format!("Bad arguments: `{name}` is over 32 KiB, or holds a zero byte.").into(),
            );
        }
        values.insert(name.clone(), text);
    }
    Ok(values)
}

/// The command line, with the call's values filled in. A value stays within its word, and can't
/// turn a word into an option.
fn words(command: &Command, written: &Value) -> Result<Vec<String>, Error> {
    let values = values(command, written)?;
    let mut words = Vec::new();
    let mut options_have_ended = false;
    for pieces in &command.run {
        let word: String = pieces
            .iter()
            .map(|piece| match piece {
                Piece::Text(text) => text.as_str(),
                Piece::Argument(name) => &values[name],
            })
            .collect();
        let is_owners_option =
            matches!(pieces.first(), Some(Piece::Text(text)) if text.starts_with('-'));
        if word.starts_with('-') && !is_owners_option && !options_have_ended {
            return Err(Error::Refused(
                "a value that starts with a dash would be taken for an option.".into(),
            ));
        }
        if *pieces == [Piece::Text("--".into())] {
            options_have_ended = true;
        }
        words.push(word);
    }
    Ok(words)
}
