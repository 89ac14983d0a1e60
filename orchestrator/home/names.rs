//! The names of files and folders that other modules need by themselves.

pub const SETTINGS: &str = "orchestrator.toml";
pub const KEYS: &str = "keys.env";
pub const IDENTITY: &str = "IDENTITY.md";
pub const SOUL: &str = "SOUL.md";
pub const MANUAL: &str = "AGENTS.md";
pub const HEARTBEAT: &str = "HEARTBEAT.md";
pub const MEMORY: &str = "MEMORY.md";
pub const BOOTSTRAP: &str = "BOOTSTRAP.md";
pub const SYNTHESIS: &str = "SYNTHESIS.md";
pub const SYNTHESIS_PROMPT: &str = "SYNTHESIS-PROMPT.md";
pub const ARCHIVE: &str = "archive";
pub const NOTES: &str = "memory";
/// The folder, among an agent's notes, of those that were made after outside text.
pub const OUTSIDE_NOTES: &str = "outside";
pub const PERSONAS: &str = "personas";
pub const SKILL: &str = "SKILL.md";
pub const SKILLS: &str = "skills";
pub const WORK: &str = "work";
/// The folder in `work/` with the agent's own copies of the files that it was sent.
pub const ATTACHMENTS: &str = "attachments";
/// The folder in `work/` with the whole of each output that was too long for the model.
pub const OVERFLOW: &str = "overflow";
/// The folder in `work/` with the clones of the owner's repositories.
pub const REPOS: &str = "repos";
/// The folder in `work/` where cargo keeps its downloads from one command to the next.
pub const CARGO_HOME: &str = ".cargo";
pub const BLOBS: &str = "state/blobs";
/// A new home's `.gitignore`.
pub const IGNORED: &str = "# Caches and secrets. Letters, memory and journals are worth keeping \
                           in git.\n/state/cache/\n/state/locks/\n/state/web-token\n*.env\n";
