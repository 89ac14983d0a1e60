//! What the model is shown of a page, when it has asked for less than all of it.

use anyhow::Result;

use super::{Context, Error, capped, files, read};
use crate::journal::Answer;
use crate::model::Outcome;
use crate::{fetch, text};

/// How much of a saved page is shown, so that the model can tell that it got the right one.
const PREVIEW: usize = 300;

#[derive(Default)]
pub struct Wanted {
    pub find: Option<String>,
    pub save_to: Option<String>,
}

impl Wanted {
    /// `page` is the whole of it, as outside text from `source`.
    pub fn answer(&self, context: &Context<'_>, source: &str, page: Outcome) -> Result<Answer> {
        if page.is_error || (self.find.is_none() && self.save_to.is_none()) {
            return capped(context, page);
        }
        let whole = context.team.settings.secrets.mask(page.text);
        let mut answer = match &self.save_to {
            Some(typed) => files::save(context, typed, &whole).or_else(Error::into_answer)?,
            None => Outcome::ok(format!(
                "The page has {}. To keep all of it, add `save_to`.",
                text::count(whole.len(), "byte")
            ))
            .into(),
        };
        let inside = text::without_frame(&whole);
        let shown = match &self.find {
            Some(words) => read::found(&inside, words),
            None => format!("{} […]", text::head(inside.trim_start(), PREVIEW)),
        };
        answer.outcome.text += &format!("\n{}", text::outside(source, &shown));
        if inside.trim_end().ends_with(fetch::CUT_SHORT) {
            answer.outcome.text += fetch::CUT_SHORT;
        }
        Ok(answer)
    }
}
