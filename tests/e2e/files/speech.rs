//! Recordings, and what their transcripts cost.

use super::*;

fn listening(service: &Site, more: &str) -> Home {
    let home = home();
    let provider = format!(
        "providers.ears = {{base_url = '{}/v1', key_env = 'MODEL_KEY'}}",
        service.url
    );
    home.set(&format!(
        "{QUIET}\n{provider}\nspeech = {{model = 'ears/w', usd_per_minute = 0.6}}\n{more}"
    ));
    home
}

#[test]
fn a_recording_is_transcribed_metered_and_shown_back() {
    let service = Site::api(|_, _| (200, json!({"text": " Scrub the pool "})));
    let home = listening(&service, "");
    assert_has(shown(&home, "voice.oga").user, &["Scrub the pool"]);
    let request = service.requests().concat();
    assert_has(
        request,
        &[
            "POST /v1/audio/transcriptions",
            KEY,
            "filename=\"recording.ogg\"",
            "OggS",
        ],
    );
    assert_eq!(home.notice(), "🎤 “Scrub the pool”");
    assert_eq!(home.result()["cost_usd"], 0.0602);
    assert_eq!(home.json(&["cost"])["cost_usd"], 0.0602);
}

#[test]
fn a_transcript_that_would_pass_a_cap_is_not_asked_for() {
    let service = Site::api(|_, _| (200, json!({"text": "x"})));
    let home = listening(
        &service,
        "budget.thread = 0.05\nprices.'local/big' = {input = 0, output = 1}",
    );
    home.run(
        &["send", "cabal", "--attach", &sample("voice.oga"), "--wait"],
        1,
    );
    assert_eq!(service.requests().len(), 0);
    assert_has(home.run(&["status"], 1).out, &["could cost $0.06"]);
}

#[test]
fn a_service_that_refuses_costs_nothing_and_the_sender_hears_why() {
    let service = Site::api(|_, _| {
        (
            413,
            json!({"error": {"message": "Maximum content size exceeded"}}),
        )
    });
    let home = listening(&service, "");
    let ran = home.run(
        &["send", "cabal", "--attach", &sample("voice.oga"), "--wait"],
        1,
    );
    assert_has(
        ran.out,
        &["could not transcribe", "Maximum content size", "kept as"],
    );
    assert_eq!(home.json(&["cost"])["cost_usd"], 0.0);
}

#[test]
fn a_passing_fault_is_tried_again_and_a_long_transcript_is_paid_for_once_and_kept_as_a_file() {
    let asked = std::sync::atomic::AtomicUsize::new(0);
    let service =
        Site::api(
            move |_, _| match asked.fetch_add(1, std::sync::atomic::Ordering::SeqCst) {
                0 => (503, json!({})),
                _ => (200, json!({"text": "word ".repeat(20_000)})),
            },
        );
    let home = listening(&service, "");
    for _ in 0..2 {
        assert_has(
            shown(&home, "voice.oga").user,
            &["/voice.oga.txt]", "only its start"],
        );
    }
    assert_eq!(service.requests().len(), 2);
}
