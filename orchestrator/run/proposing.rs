//! What a marked run would have changed in the files of a prompt goes to the owner when it ends, as
//! one proposal.

use anyhow::Result;

use crate::asks::{self, Ask, Background, Proposal};
use crate::journal::State;
use crate::store::{Staged, V1Or2};
use crate::team::Team;
use crate::text;

const LONGEST_REQUEST: usize = 600;

/// Stages the proposal and its letter, if there is anything to propose.
pub(super) fn stage(team: &Team, state: &State) -> Result<Vec<Staged>> {
    // Each change was made to the file as it is, so of two that overlap the later one counts.
    let mut passages = Vec::new();
    for passage in state.proposed.iter().rev() {
        let with_it = [std::slice::from_ref(passage), &passages].concat();
        if !passages.contains(passage) && Proposal::Passages(with_it.clone()).show(team).is_ok() {
            passages = with_it;
        }
    }
    let proposal = Proposal::Passages(passages);
    let Ok((headline, diff)) = proposal.show(team) else {
        return Ok(Vec::new());
    };
    let is_known = asks::readable(&team.home)?
        .any(|other| other.proposal.is_some() && other.summary.ends_with(&diff));
    if is_known {
        return Ok(Vec::new());
    }
    let request = state
        .start
        .letter()
        .map_or(String::new(), |letter| text::unmarked(&letter.body));
    let ask = Ask {
        v: V1Or2::Two,
        proposal: Some(proposal),
        background: Background {
            request: text::gist(&request, LONGEST_REQUEST),
            outside: state.mark.as_ref().map(|mark| mark.source.clone()),
            ..Background::default()
        },
        ..Ask::new(
            team,
            state.id_for("proposal"),
            state,
            "propose",
            format!("{headline}\n{diff}"),
        )
    };
    let (file, letter) = ask.stage(team)?;
    Ok(vec![file, letter.file])
}
