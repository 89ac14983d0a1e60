//! OpenClaw's tools that have a counterpart here, with the groups and the profiles that hold them.

/// One of OpenClaw's tools, and ours that do the same.
pub struct Counterpart {
    /// The names that it has had, or that of a tool which does all that it does.
    pub names: &'static [&'static str],
    /// Its groups, each without the `group:` in front.
    pub groups: &'static [&'static str],
    /// Which of the [`LIMITED_PROFILES`] hold it.
    pub profiles: &'static [&'static str],
    pub ours: &'static [&'static str],
}

pub const LIMITED_PROFILES: [&str; 3] = ["minimal", "coding", "messaging"];

#[rustfmt::skip]
pub const GROUPS: [&str; 13] = [
    "fs", "runtime", "web", "memory", "sessions", "ui", "messaging", "automation", "nodes",
    "agents", "media", "openclaw", "plugins",
];

/// What a sandboxed agent has unless its rules give a list of their own.
#[rustfmt::skip]
pub const IN_A_SANDBOX: [&str; 8] = [
    "exec", "read", "write", "edit", "sessions_history", "sessions_send", "sessions_spawn",
    "subagents",
];

/// Our tools that reach other agents, or show their work.
pub const ACROSS_AGENTS: [&str; 3] = ["handoff", "broadcast", "report"];

/// These do nothing but put a question to the owner or pass on the owner's words, so an approval
/// before them would protect nothing.
const OWNERS_OWN: [&str; 4] = ["ask_owner", "ask_access", "propose", "steer"];

/// Where OpenClaw's releases differ over a profile, the stricter one counts.
pub const COUNTERPARTS: [Counterpart; 15] = [
    Counterpart {
        names: &["exec"],
        groups: &["runtime"],
        profiles: &["coding"],
        ours: &["exec"],
    },
    // An agent there opens a skill by reading its file.
    Counterpart {
        names: &["read"],
        groups: &["fs"],
        profiles: &["coding"],
        ours: &["read", "attach", "skill"],
    },
    Counterpart {
        names: &["ls", "read"],
        groups: &["fs"],
        profiles: &["coding"],
        ours: &["ls"],
    },
    Counterpart {
        names: &["write"],
        groups: &["fs"],
        profiles: &["coding"],
        ours: &["write"],
    },
    Counterpart {
        names: &["edit"],
        groups: &["fs"],
        profiles: &["coding"],
        ours: &["edit"],
    },
    Counterpart {
        names: &["web_fetch"],
        groups: &["web", "openclaw"],
        profiles: &["coding"],
        ours: &["web_fetch"],
    },
    Counterpart {
        names: &["web_search"],
        groups: &["web", "openclaw"],
        profiles: &["coding"],
        ours: &["web_search"],
    },
    Counterpart {
        names: &["memory_search"],
        groups: &["memory", "openclaw"],
        profiles: &["coding"],
        ours: &["memory_search"],
    },
    Counterpart {
        names: &["sessions_send"],
        groups: &["sessions", "openclaw"],
        profiles: &["coding", "messaging"],
        ours: &["handoff", "broadcast"],
    },
    Counterpart {
        names: &["sessions_spawn"],
        groups: &["sessions", "openclaw"],
        profiles: &["coding"],
        ours: &["persona", "roundtable"],
    },
    Counterpart {
        names: &["sessions_history"],
        groups: &["sessions", "openclaw"],
        profiles: &["coding", "messaging"],
        ours: &["report"],
    },
    Counterpart {
        names: &["subagents"],
        groups: &["sessions", "openclaw"],
        profiles: &["coding"],
        ours: &["steer"],
    },
    Counterpart {
        names: &["message"],
        groups: &["messaging", "openclaw"],
        profiles: &["messaging"],
        ours: &["notify"],
    },
    Counterpart {
        names: &["automations", "cron"],
        groups: &["automation", "openclaw"],
        profiles: &["coding"],
        ours: &["later", "propose"],
    },
    Counterpart {
        names: &["ask_user"],
        groups: &["agents", "openclaw"],
        profiles: &["coding", "messaging"],
        ours: &["ask_owner", "ask_access"],
    },
];

/// Our tools whose counterparts pass a test.
pub fn ours_where(test: impl Fn(&Counterpart) -> bool) -> Vec<&'static str> {
    let passing = COUNTERPARTS.iter().filter(|tool| test(tool));
    passing.flat_map(|tool| tool.ours).copied().collect()
}

/// Whether one of our tools does anything without the owner.
pub fn acts_alone(tool: &str) -> bool {
    !OWNERS_OWN.contains(&tool)
}
