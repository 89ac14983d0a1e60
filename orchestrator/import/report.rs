//! What an import tells the owner.

use std::fmt;

use camino::Utf8PathBuf;
use serde::Serialize;

use crate::name::Name;

/// What an instruction may mention that means nothing here, and what to write in its place.
const OPENCLAW_TERMS: [(&[&str], &str); 9] = [
    (
        &[".openclaw", "/clawd"],
        "A path starts at the agent's own folder, or at the home with shared/, agents/ or \
         personas/",
    ),
    (
        &["shared/handoffs"],
        "Letters are taken and answered by the runtime. Drop steps that poll an inbox, and use \
         `handoff` to send",
    ),
    (
        &["memory/YYYY-MM-DD"],
        "An agent can read its daily notes, and adds to today's with `remember`",
    ),
    (&["sessions_send"], "Use `handoff`"),
    (&["sessions_spawn", "sessions_yield"], "Use `persona`"),
    (
        &[
            "sessions_list",
            "sessions_history",
            "session_status",
            "agents_list",
        ],
        "Use `report`",
    ),
    (
        &[
            "memory_get",
            "apply_patch",
            "heartbeat_respond",
            "`message` tool",
        ],
        "Use `read`, `edit` or `notify`",
    ),
    (
        &["`cron` tool", "cron tool", "`automations`", "openclaw "],
        "An agent asks for a job with `propose`, and has no `openclaw` command",
    ),
    (
        &["web_search", "`browser`"],
        "There is `web_fetch`, and `web_search` once [search] is set. Lend more with a service or \
         an MCP server",
    ),
];

#[derive(Default, Serialize)]
pub struct ImportReport {
    pub home: Utf8PathBuf,
    pub dry_run: bool,
    /// The files that this import writes.
    pub written: Vec<Utf8PathBuf>,
    /// What was imported, in words.
    pub came: Vec<String>,
    /// What came, but works differently.
    pub changed: Vec<Finding>,
    /// What could not come.
    pub left: Vec<Finding>,
    /// Instructions that speak of OpenClaw's paths or tools.
    pub mentions: Vec<Finding>,
    /// The variables in which the settings expect keys.
    pub variables: Vec<String>,
    /// Where the settings went, if the home has its own.
    pub to_merge: Option<Utf8PathBuf>,
    /// The agents that were paused, since they would work without their restrictions until the
    /// settings are merged.
    pub paused: Vec<Name>,
}

#[derive(Serialize)]
pub struct Finding {
    pub what: Vec<String>,
    pub advice: String,
}

impl ImportReport {
    pub fn note_change(&mut self, what: impl ToString, advice: impl ToString) {
        add_finding(&mut self.changed, what.to_string(), advice.to_string());
    }

    pub fn note_left_out(&mut self, what: impl ToString, advice: impl ToString) {
        add_finding(&mut self.left, what.to_string(), advice.to_string());
    }

    /// Notes each line of some instructions that speaks of OpenClaw's paths or tools.
    pub fn note_mentions(&mut self, place: &str, instructions: &str) {
        for (number, line) in (1..).zip(instructions.lines()) {
            for (terms, advice) in OPENCLAW_TERMS {
                if let Some(term) = terms.iter().find(|term| line.contains(**term)) {
                    let what = format!("{place}:{number} ({})", term.replace('`', "").trim());
                    add_finding(&mut self.mentions, what, advice.into());
                }
            }
        }
    }
}

/// Things with the same remedy are listed together.
fn add_finding(findings: &mut Vec<Finding>, what: String, advice: String) {
    match findings.iter_mut().find(|finding| finding.advice == advice) {
        Some(finding) if finding.what.contains(&what) => {}
        Some(finding) => finding.what.push(what),
        None => findings.push(Finding {
            what: vec![what],
            advice,
        }),
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n  → {}.", self.what.join(", "), self.advice)
    }
}
