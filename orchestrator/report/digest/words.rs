//! A digest as the owner reads it.

use std::collections::BTreeSet;

use super::{Digest, OUTCOME_SHOWN, Work};
use crate::clock;
use crate::team::Team;
use crate::text::{self, count};

/// The most lines in one section. The JSON has them all.
const MOST_LINES: usize = 12;
const MOST_FILES: usize = 4;
const HOW_TO_UNDO: &str = "`orchestrator changes ID` shows what a thread changed, and \
                           `orchestrator undo ID` takes that back.";

impl Digest {
    pub fn in_words(&self, team: &Team) -> String {
        let zone = team.settings.timezone;
        let (with_files, answered): (Vec<_>, Vec<_>) =
            self.made.iter().partition(|work| !work.files.is_empty());
        let lines = |works: Vec<&Work>| works.into_iter().map(Work::line).collect();
        let sections = [
            section("Waiting for you", self.waiting.clone()),
            section("Ran outside the sandbox", self.unconfined_lines()),
            section(
                "Projects",
                self.projects.iter().map(ToString::to_string).collect(),
            ),
            section("Made", lines(with_files)),
            section("Answered or told", lines(answered)),
            section("Failed or cancelled", lines(self.failed.iter().collect())),
        ];
        let mut parts = vec![format!(
            "The digest from {} to {}",
            clock::dated(self.from, zone),
            clock::dated(self.to, zone)
        )];
        parts.extend(sections.into_iter().flatten());
        if parts.len() == 1 && self.open == 0 {
            parts.push("Nothing has happened.".into());
        }
        parts.push(self.totals_in_words());
        let mut ended = self.made.iter().chain(&self.failed);
        if ended.any(|work| !work.files.is_empty()) {
            parts.push(HOW_TO_UNDO.into());
        }
        parts.join("\n\n")
    }

    fn totals_in_words(&self) -> String {
        let mut totals = format!(
            "It cost {}, for {}.",
            self.cost_usd,
            count(self.calls, "model call")
        );
        if self.open > 0 {
            totals += &format!(" Still under way: {}.", count(self.open, "thread"));
        }
        if self.silent > 0 {
            totals += &format!(
                " Jobs and heartbeats stayed silent {}.",
                count(self.silent, "time")
            );
        }
        totals
    }

    /// A command that ran several times has one line.
    fn unconfined_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let mut seen = BTreeSet::new();
        for call in &self.outside_sandbox {
            let agent = &call.agent;
            let command = &call.command;
            if seen.insert((agent, command)) {
                let same = self
                    .outside_sandbox
                    .iter()
                    .filter(|it| it.agent == *agent && it.command == *command);
                lines.push(format!(
                    "{agent}: {command} ({}, last in {})",
                    count(same.count(), "time"),
                    call.thread.ending()
                ));
            }
        }
        lines
    }
}

impl Work {
    fn line(&self) -> String {
        let undone = if self.undone { ", undone" } else { "" };
        let mut line = format!(
            "{}: {} ({}, {}{undone})",
            self.agent,
            self.subject,
            self.id.ending(),
            self.cost_usd
        );
        if let Some(words) = self.cause.as_ref().or(self.outcome.as_ref()) {
            line += &format!("\n  {}", text::gist(words, OUTCOME_SHOWN));
        }
        if let Some(branch) = &self.branch {
            line += &format!("\n  On the branch {branch}");
        }
        if !self.files.is_empty() {
            line += &format!("\n  {}", text::listed(&self.files, MOST_FILES));
        }
        line
    }
}

fn section(title: &str, lines: Vec<String>) -> Option<String> {
    let mut text = format!("{title}:");
    for line in lines.iter().take(MOST_LINES) {
        text += &format!("\n- {line}");
    }
    if lines.len() > MOST_LINES {
        text += &format!("\n- and {} more", lines.len() - MOST_LINES);
    }
    (!lines.is_empty()).then_some(text)
}
