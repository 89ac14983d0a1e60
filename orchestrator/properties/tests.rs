use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::mailbox::Unreadable;

const LETTERS: [&str; 2] = [
    include_str!("../../fuzz/seeds/letter/result.json"),
    include_str!("../../fuzz/seeds/letter/loose.json"),
];
const PERSONAS: [&str; 2] = [
    include_str!("../../fuzz/seeds/front-matter/tidy.md"),
    include_str!("../../fuzz/seeds/front-matter/untidy.md"),
];
const ANTHROPIC: &str = include_str!("../../fuzz/seeds/event-stream/anthropic.txt");
const OPENAI: &str = include_str!("../../fuzz/seeds/event-stream/openai.txt");
const RESPONSES: &str = include_str!("../../fuzz/seeds/event-stream/responses.txt");

/// One of the samples with a few bytes changed, which gets further into a parser than noise does.
fn damaged<const N: usize>(samples: [&'static str; N]) -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![any::<u8>(), select(b"{}[]\",:\n\\-0 ".to_vec())];
    let changes = prop::collection::vec((any::<Index>(), byte), 0..4);
    (select(samples.to_vec()), changes).prop_map(|(sample, changes)| {
        let mut bytes = sample.as_bytes().to_vec();
        for (place, byte) in changes {
            *place.get_mut(&mut bytes) = byte;
        }
        bytes
    })
}

/// The ways in which editors save a text.
fn as_saved(text: &str) -> [Vec<u8>; 5] {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
    [
        text.into(),
        text.replace('\n', "\r").into(),
        marked.clone().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ]
}

#[test]
fn a_description_taken_from_a_title_is_trimmed() {
    assert_eq!(Document::parse("#\tEditor").description(), "Editor");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_letters(bytes in damaged(LETTERS)) {
        letter(&bytes);
    }

    #[test]
    fn damaged_front_matter(bytes in damaged(PERSONAS)) {
        front_matter(&bytes);
    }

    #[test]
    fn damaged_streams(bytes in damaged([ANTHROPIC, OPENAI, RESPONSES])) {
        event_stream(&bytes);
    }

    #[test]
    fn a_task_arrives_whole_however_it_is_saved(
        task in "a\\PC{0,40}z",
        key in select(vec!["task", "Body", "MESSAGE"]),
    ) {
        for bytes in as_saved(&format!("{:#}", json!({key: task}))) {
            let letter = parse::bytes(&bytes, Form::Json, &Name::central()).unwrap();
            prop_assert_eq!(&letter.body, &task);
        }
    }

    #[test]
    fn a_letter_cut_anywhere_is_unfinished_and_not_refused(
        task in "\\PC{1,20}",
        number: f32,
        cut: Index,
    ) {
        let text = format!(
            "{{ // note\n'task': {}, \"n\": [{number:?}, true, null, -1e3], \
             /* x */ \"e\": \"\\u00e9\\ud83d\\ude00\" }}",
            json!(task)
        );
        for bytes in as_saved(&text) {
            let read = parse::bytes(&bytes[..cut.index(bytes.len())], Form::Json, &Name::central());
            prop_assert!(matches!(read, Err(Unreadable::Unfinished(_))), "{:?}", read);
        }
    }

    #[test]
    fn front_matter_reads_the_same_however_it_is_saved(
        description in "[A-Z][a-z]{4,9}(:? [a-z界]{1,9}){1,4}",
        body in "[A-Z][a-z \n]{0,40}z",
    ) {
        let persona = format!("---\nDescription: {description}\ntier: light\n---\n{body}\n");
        for bytes in as_saved(&persona) {
            let text = text::decode(&bytes).unwrap();
            let document = Document::parse(&text);
            prop_assert_eq!(&document.description(), &description);
            prop_assert_eq!(document.field("tier"), Some("light".into()));
            prop_assert_eq!(document.body, &body);
        }
    }

    #[test]
    fn any_split_of_a_stream_gives_the_same_reply(
        cuts in prop::collection::vec(any::<Index>(), 0..30),
        line_end in select(vec!["\n", "\r\n", "\r"]),
    ) {
        for (api, sample) in [
            (Api::Anthropic, ANTHROPIC),
            (Api::OpenAi, OPENAI),
            (Api::Responses, RESPONSES),
        ] {
            let bytes = sample.replace('\n', line_end).into_bytes();
            let mut cuts: Vec<_> = cuts.iter().map(|cut| cut.index(bytes.len())).collect();
            cuts.extend([0, bytes.len()]);
            cuts.sort_unstable();
            let pieces = cuts.windows(2).map(|pair| &bytes[pair[0]..pair[1]]);
            let reply = read_stream(api, pieces).unwrap();
            prop_assert_eq!(&reply, &read_stream(api, [sample.as_bytes()]).unwrap());
            prop_assert_eq!(&reply.calls[0].arguments, &json!({"path": "."}));
            prop_assert_eq!(reply.tokens.output, 9);
        }
    }

    #[test]
    fn a_stream_cut_before_its_end_is_never_a_reply(cut: Index) {
        for (api, sample, end) in [
            (Api::Anthropic, ANTHROPIC, "message_stop"),
            (Api::OpenAi, OPENAI, "finish_reason"),
            (Api::Responses, RESPONSES, "output_tokens"),
        ] {
            let before_the_end = &sample.as_bytes()[..cut.index(sample.find(end).unwrap())];
            prop_assert!(read_stream(api, [before_the_end]).is_err());
        }
    }
}
