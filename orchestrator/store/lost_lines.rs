//! Which lines a log has lost at its end, though an editor or git may have changed others.

use std::collections::HashMap;

use serde::de::IgnoredAny;

/// What is `left` of a log, followed by the later lines of the copy that was `kept`. Lines that the
/// owner was told to delete must stay deleted, so this is `None` unless all the lost ones are
/// sound.
pub(super) fn put_back(left: &[u8], kept: &[u8]) -> Option<Vec<u8>> {
    // What follows the zeros that a power cut left was never synced, and is about to be cut off.
    if left.contains(&0) {
        return None;
    }
    let kept = whole_lines(kept);
    let mut lines = whole_lines(left);
    // A last line without its end was cut, or saved by an editor that drops that end.
    let unended = left
        .rsplit(|byte| *byte == b'\n')
        .next()
        .map(<[u8]>::trim_ascii);
    let is_cut = |line: &[u8]| {
        kept.iter()
            .any(|whole| whole.starts_with(line) && *whole != line)
    };
    let unended = unended.filter(|line| !line.is_empty() && !is_cut(line));
    lines.extend(unended);

    let lost = kept.get(count_accounted_for(&lines, &kept)?..)?;
    let is_complete = lost.is_empty() && !unended.is_some_and(is_sound);
    if is_complete || !lost.iter().all(|line| is_sound(line)) {
        return None;
    }
    lines.extend(lost);
    let mut content = lines.join(&b'\n');
    content.push(b'\n');
    Some(content)
}

/// How many of the kept lines come before the log's end. Lines after the last one that both have
/// were edited. A log that has lines, and none in common, is another log.
fn count_accounted_for(lines: &[&[u8]], kept: &[&[u8]]) -> Option<usize> {
    if kept.starts_with(lines) {
        return Some(lines.len());
    }
    let count_up_to: HashMap<_, usize> = kept.iter().zip(1..).collect();
    let mut from_the_end = lines.iter().rev().enumerate();
    from_the_end.find_map(|(edited, line)| Some(count_up_to.get(line)? + edited))
}

/// The lines that have an end, without blank ones and without the space around them.
fn whole_lines(content: &[u8]) -> Vec<&[u8]> {
    content
        .split_inclusive(|byte| *byte == b'\n')
        .filter(|line| line.ends_with(b"\n"))
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty())
        .collect()
}

fn is_sound(line: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(line).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lines_that_are_lost_from_the_end_come_back() {
        let kept = "[1]\n[2]\n[3]\n";
        for (left, completed) in [
            ("", Some(kept)),
            ("[1]\n[2", Some(kept)),
            ("[1]\n[2]\n[3]", Some(kept)),
            ("[1]\r\n\r\n[2]", Some(kept)),
            ("[1]\n[22]\n", Some("[1]\n[22]\n[3]\n")),
            ("[11]\n[2]\n", Some("[11]\n[2]\n[3]\n")),
            ("[1]\n[3]\n", None),
            ("[1]\n[2]\n[33]\n", None),
            ("[1]\n[2]\n[3]\n[4]\n", None),
            ("[7]\n", None),
        ] {
            let found = put_back(left.as_bytes(), kept.as_bytes());
            assert_eq!(found.as_deref(), completed.map(str::as_bytes), "{left:?}");
        }
        assert_eq!(put_back(b"[1]\n", b"[1]\n[damaged\n[3]\n"), None);
    }
}
