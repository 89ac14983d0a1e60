//! A recording in words, through the model of `[speech]`.

use std::time::Duration;

use super::Run;
use super::halt::Halt;
use crate::budget::Bill;
use crate::config::Speech;
use crate::content::{Blob, convert};
use crate::journal::Wait;
use crate::model::Fault;
use crate::money::Usd;
use crate::problem::{Misuse, explain};
use crate::{store, text};

const LONGEST_RECORDING: Duration = Duration::from_hours(2);
/// No codec keeps speech in fewer. This bounds a recording whose format doesn't give its length.
const FEWEST_BYTES_A_SECOND: u64 = 750;
const ATTEMPTS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(500);
const NO_MODEL: &str = "it is a recording, and no model is set to transcribe it. Add `model = \
                        \"openai/gpt-transcribe\"`, or the like, under [speech] in \
                        orchestrator.toml";

pub(super) struct Recording<'a> {
    pub blob: &'a Blob,
    pub bytes: &'a [u8],
    pub extension: &'a str,
}

impl Run<'_> {
    /// Returns the words, or why there are none. What is paid for them is added to `cost`.
    pub(super) fn transcribe(
        &self,
        recording: &Recording<'_>,
        cost: &mut Usd,
    ) -> Result<Result<String, String>, Halt> {
        let settings = &self.env.team.settings;
        let kept = self.env.home().transcript(recording.blob.id);
        if let Ok(words) = text::read(&kept) {
            return Ok(Ok(words));
        }
        let Some(speech) = &settings.speech else {
            return Ok(Err(NO_MODEL.into()));
        };
        let longest_possible =
            Duration::from_secs(recording.bytes.len() as u64 / FEWEST_BYTES_A_SECOND + 1);
        let length = match convert::length_of(recording.bytes, self.env.stop) {
            Ok(length) => length.unwrap_or(longest_possible.min(LONGEST_RECORDING)),
            Err(error) if error.is::<Misuse>() => return Ok(Err(explain(&error))),
            Err(error) => return Err(error.into()),
        };
        if length > LONGEST_RECORDING {
            return Ok(Err("it is over 120 minutes long; split it".into()));
        }
        let mut attempt = 1;
        let words = loop {
            match self.ask_for_transcript(speech, recording, length, cost)? {
                Ok(words) => break settings.secrets.mask(words),
                Err(fault) if fault.passing && attempt < ATTEMPTS => {
                    self.env.stop.sleep(PAUSE * attempt)?
                }
                Err(fault) => {
                    let cause = settings.secrets.mask(fault.cause);
                    return Ok(Err(format!(
                        "{} could not transcribe it ({cause})",
                        speech.model.id
                    )));
                }
            }
            attempt += 1;
        };
        if words.is_empty() {
            return Ok(Err("no words can be heard in it".into()));
        }
        store::replace(&kept, &words)?;
        Ok(Ok(words))
    }

    fn ask_for_transcript(
        &self,
        speech: &Speech,
        recording: &Recording<'_>,
        length: Duration,
        cost: &mut Usd,
    ) -> Result<Result<String, Fault>, Halt> {
        let call = async {
            let client = &self.env.engine.client;
            let heard = client
                .transcribe(&speech.model, recording.bytes.into(), recording.extension)
                .await;
            let billed = match &heard {
                Ok(transcript) => transcript.length.unwrap_or(length),
                Err(fault) if fault.billable => length,
                Err(_) => Duration::ZERO,
            };
            (heard, Bill::flat(speech.cost_of(billed)))
        };
        let payer = self.state().payer(&self.env.budget, self.env.stop);
        let paid = payer.pay(&speech.model.id, speech.cost_of(length), call)?;
        let (heard, bill) = paid.map_err(|over| Halt::Wait(Wait::Cap(over)))?;
        *cost += bill;
        Ok(heard.map(|transcript| transcript.text))
    }
}
