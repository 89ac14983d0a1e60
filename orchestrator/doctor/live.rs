//! Trying each model for real, with one tiny call that is metered like any other.

use anyhow::Result;
use serde_json::json;

use super::{Answer, Tried};
use crate::budget::{Bill, Budget, Quote};
use crate::clock;
use crate::config::{CacheLife, Model, Tier};
use crate::id::Id;
use crate::model::{Adjustments, Client, Fault, Next, Outages, Reply, Request, ToolSpec, Turn};
use crate::money::Usd;
use crate::parallel;
use crate::stop::Stop;
use crate::team::Team;

const TOOL: &str = "report_ready";
const SYSTEM: &str = "This is a test of the connection. Don't think it over.";
const TASK: &str = "Call the tool `report_ready` now, and say nothing else.";

struct Checkup<'a> {
    team: &'a Team,
    stop: &'a Stop,
    budget: Budget,
    client: Client,
    outages: Outages,
}

/// A model, and the tiers that call it in the same way.
struct Candidate<'a> {
    model: &'a Model,
    tier: Tier,
    roles: Vec<String>,
}

/// Tries every tier's first choice and fallbacks, side by side. A model that answers is no longer down.
pub fn try_models(team: &Team, stop: &Stop) -> Result<Vec<Tried>> {
    let checkup = Checkup {
        team,
        stop,
        budget: Budget::new(&team.home, &team.settings),
        client: Client::default(),
        outages: Outages::new(&team.home),
    };
    let tried = parallel::each(&candidates(team), |candidate| checkup.try_model(candidate));
    tried.into_iter().collect()
}

fn candidates(team: &Team) -> Vec<Candidate<'_>> {
    let mut candidates = Vec::<Candidate<'_>>::new();
    for tier in Tier::ALL {
        for (place, model) in team.settings.models(tier).iter().enumerate() {
            let role = match place {
                0 => tier.to_string(),
                _ => format!("fallback for {tier}"),
            };
            let same = candidates
                .iter_mut()
                .find(|other| is_called_alike(other.model, model));
            match same {
                Some(candidate) => candidate.roles.push(role),
                None => candidates.push(Candidate {
                    model,
                    tier,
                    roles: vec![role],
                }),
            }
        }
    }
    candidates
}

/// A server may refuse one tier's `max_tokens` or `effort`, and take another's.
fn is_called_alike(one: &Model, other: &Model) -> bool {
    one.id == other.id && one.effort == other.effort && one.max_tokens == other.max_tokens
}

impl Checkup<'_> {
    fn try_model(&self, candidate: &Candidate<'_>) -> Result<Tried> {
        let model = candidate.model;
        let began = clock::instant();
        let mut cost_usd = Usd::ZERO;
        let answer = self.ask(candidate, &mut cost_usd)?;
        let took = began.elapsed();
        let mut context = None;
        if matches!(answer, Answer::Replied(_)) {
            self.outages.beside_trial(model).answered()?;
            context = self.stop.wait_for(self.client.context_of(model))?;
        }
        Ok(Tried {
            model: model.clone(),
            roles: candidate.roles.join(", "),
            answer,
            context,
            took,
            cost_usd,
        })
    }

    /// Adjusts the request as a run would. It waits out no trouble, since the owner wants to know.
    fn ask(&self, candidate: &Candidate<'_>, spent: &mut Usd) -> Result<Answer> {
        let tools = [ToolSpec {
            name: TOOL.into(),
            description: "Reports that you are ready.".into(),
            parameters: json!({"type": "object", "properties": {"note": {"type": "string"}}})
                .into(),
        }];
        let request = Request {
            system: SYSTEM,
            lasting: 0,
            cache_life: CacheLife::Usual,
            tools: &tools,
            shared_tools: 0,
            turns: &[Turn::User(TASK.into())],
        };
        let mut adjustments = Adjustments::default();
        loop {
            let model = adjustments.applied_to(candidate.model);
            let quote = self.quote(&model, candidate.tier, request);
            let reservation = match self.budget.reserve(&quote, self.stop)? {
                Ok(reservation) => reservation,
                Err(over) => return Ok(Answer::OverCap(over)),
            };
            let ticket = &reservation.ticket;
            // A call that is interrupted stays at its reservation.
            let outcome =
                self.stop
                    .wait_for(self.client.call(&self.team.home, &model, request, |_| {}))?;
            let bill = match &outcome {
                Ok(reply) => Bill::of_reply(ticket, reply, &model, &model),
                Err(fault) => Bill::of_fault(ticket, fault, &model),
            };
            self.budget.book(ticket, bill)?;
            *spent += bill.cost_usd;
            if let Some(answer) = self.answer(outcome, candidate.model, request, &mut adjustments) {
                return Ok(answer);
            }
        }
    }

    /// Returns `None` if an adjusted request is worth another call.
    fn answer(
        &self,
        outcome: Result<Reply, Fault>,
        model: &Model,
        request: Request<'_>,
        adjustments: &mut Adjustments,
    ) -> Option<Answer> {
        let secrets = &self.team.settings.secrets;
        let fault = match outcome {
            Ok(mut reply) => {
                reply.mask(secrets);
                return Some(Answer::Replied(Box::new(reply)));
            }
            Err(fault) => adjustments.learn_from(fault, model, request)?,
        };
        let cause = secrets.mask(fault.cause);
        Some(match fault.kind.next() {
            Next::Wait(trouble) | Next::FallBack(trouble) => Answer::Down(trouble, cause),
            Next::AskAgain | Next::Adjust(_) | Next::Shrink | Next::Fail => Answer::Rejected(cause),
        })
    }

    /// The call counts as the central agent's, in a thread of its own.
    fn quote<'a>(&'a self, model: &'a Model, tier: Tier, request: Request<'_>) -> Quote<'a> {
        let id = Id::fresh();
        Quote {
            agent: &self.team.settings.central,
            run: id,
            thread: id,
            thread_began: clock::now(),
            tier: Some(tier),
            model: &model.id,
            worst: request.worst_cost(model),
            routine: false,
            project: None,
        }
    }
}
