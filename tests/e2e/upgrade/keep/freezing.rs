//! Making a home fit for the repository, and checking that it has every kind of record.

use super::*;
use crate::support::chat::TOKEN;

/// These are made afresh, or are secret.
const LEFT_OUT: [&str; 3] = ["state/cache", "state/locks", "state/web-token"];

/// Each kind of record that 0.1.0 did not write: a part of its file's path, and for each kind a
/// piece of its text. An apostrophe stands for a quotation mark.
pub const KINDS: &[(&str, &str)] = &[
    (
        "state/runs/",
        "'entry':'heard' 'entry':'unpacked' 'entry':'explained' 'entry':'permitted' \
         'entry':'marked' 'entry':'linked' 'entry':'changed' 'entry':'hurried' 'withheld': \
         'gathered': 'also': 'forward':true 'attached': 'proposed': 'changed_by_others': \
         'reach':'machine' 'reach':'network' 'reach':'service' 'on':{'joined': 'on':{'crowded': \
         'on':{'trial': 'wanted':{'answer': 'is_marked':true 'scope':{'project': \
         'routine':{'project': 'conduct':{'coder': 'conduct':{'joined': 'is_overheard':true \
         'watched': 'cache_life': 'pictures': 'texts': 'repo': 'group':true \
         'finish':{'unknown': 'output':[ 'trouble':'account' {'file':{'blob': {'unkept': \
         {'link': :'folder' 'forwarded': 'received': 'links':",
    ),
    (
        "state/threads/",
        "'entry':'steered' 'entry':'joining' 'entry':'granted' 'entry':'undoes' \
         'entry':'undone' 'entry':'extended','message': 'about':",
    ),
    (
        "state/projects/",
        "'entry':'seen' 'entry':'started' 'entry':'retried' 'entry':'withdrawn' \
         'entry':'review_dropped' 'entry':'paused' 'entry':'resumed' 'entry':'extended' \
         'entry':'finished' 'entry':'deleted' 'entry':'restarted' 'outcome':{'done': \
         'outcome':'failed' 'outcome':'cancelled' 'review':{'asked': 'review':{'given':",
    ),
    (
        "state/approvals/",
        "'question': 'passages': 'suspended_permission': 'deadline': 'host':'hub'",
    ),
    (
        "state/decisions/",
        "'verdict':'answered' 'extent':'step' 'extent':'always' 'extent':{'like': 'message': \
         'proposal':{'project': 'grant':{'read': 'grant':{'write': 'grant':{'network': \
         'subject':",
    ),
    (
        "state/permissions.jsonl",
        "'covers':{'call': 'covers':{'like': 'covers':{'access': 'entry':'used' \
         'entry':'revoked'",
    ),
    ("state/outside.json", "'files': 'names': 'writing':"),
    (
        "state/conversations/",
        "'answered_at': 'outside': 'entry':'replied' 'entry':'started_afresh'",
    ),
    ("state/channels/", "'posts': 'causes': 'arriving': 'shown':"),
    ("state/schedule/", "'why':'watch'"),
    ("state/outages/", "'account'"),
    ("state/blobs/", "THE-NOTE"),
    ("state/days.jsonl", "'ends':"),
    ("state/digests.jsonl", "'counts_from':"),
    ("state/pauses.jsonl", "'except':"),
    ("state/starter.json", "'files':"),
    ("state/last-settings.toml", "timezone"),
    ("state/trails/", "'written':"),
    ("state/probes/told/", "'items':"),
    (
        "state/bridge/outbox/unacknowledged/",
        "'letter': 'steers': 'attachments': 'thread':{ 'decision': 'broadcast': 'inquiry':",
    ),
    ("state/bridge/outbox/unanswered/", "'letter':"),
    ("state/bridge/outbox/settled/", "'letter':"),
    ("state/bridge/marks.json", "'broadcasts_taken':"),
    ("/.later/", "'method':'reminder'"),
    (
        "shared/handoffs/",
        "'retries': 'outside': 'files': 'attachments': 'joined':",
    ),
    ("/memory/outside/", "MARKED-NOTE"),
];

/// Copies each home to `tests/homes`, under the release's number and its own ending.
pub fn freeze(owner: &Owner, homes: &[(&Home, &str)], release: &str) {
    let mut files = Vec::new();
    for (home, ending) in homes {
        let frozen = Path::new(HOMES).join(format!("{release}{ending}"));
        copy(home, &frozen);
        replace_everywhere(&frozen, folder_above(home), NO_FOLDER);
        for (address, stand_in) in &owner.stand_ins {
            replace_everywhere(&frozen, address, stand_in);
        }
        for file in files_in(&frozen) {
            let text = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
            assert_lacks(&text, &[KEY, TOKEN, env!("CARGO_MANIFEST_DIR"), "/tmp/"]);
            files.push((file, text.replace("\": ", "\":").replace('"', "'")));
        }
    }
    assert_eq!(missing_kinds(&files), [""; 0]);
}

/// Only files are copied, since git keeps no empty folder. A `.gitignore` would hide open letters.
fn copy(home: &Home, frozen: &Path) {
    for file in files_in(&home.root) {
        let path = file.strip_prefix(&home.root).unwrap();
        let is_left_out = LEFT_OUT.iter().any(|part| path.starts_with(part));
        if !is_left_out && !path.ends_with(".gitignore") {
            let copy = frozen.join(path);
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::write(copy, fs::read(file).unwrap()).unwrap();
        }
    }
}

fn missing_kinds(files: &[(PathBuf, String)]) -> Vec<String> {
    let mut missing = Vec::new();
    for (place, kinds) in KINDS {
        let texts: String = files
            .iter()
            .filter(|(path, _)| path.to_str().unwrap().contains(place))
            .flat_map(|(_, text)| text.lines().map(str::trim))
            .collect();
        let absent = kinds.split(' ').filter(|kind| !texts.contains(kind));
        missing.extend(absent.map(|kind| format!("{kind} in {place}")));
    }
    missing
}
