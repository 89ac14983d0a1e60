//! The new home's settings file, section by section.

use anyhow::Result;
use serde_json::json;

use super::cron::CronStore;
use super::draft::SettingsDraft;
use super::models::Tiers;
use super::policy::Policies;
use super::report::ImportReport;
use super::source::{ImportSource, SourceAgent};
use super::{agents, jobs, search};
use crate::config::Settings;
use crate::home::Home;

/// All that the settings are made from.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub source: &'a ImportSource,
    /// The central agent comes first.
    pub agents: &'a [SourceAgent],
    pub cron: &'a CronStore,
    pub tiers: &'a Tiers<'a>,
    pub policies: &'a Policies,
}

pub fn text(inputs: Inputs<'_>, home: &Home, report: &mut ImportReport) -> Result<String> {
    let names: Vec<_> = inputs.agents.iter().map(|agent| &agent.name).collect();
    let zone = &inputs.source.defaults()["userTimezone"];
    let mut draft = SettingsDraft::new(report, home, names.clone());
    draft.add_keys("the default agent", &json!({"central": names.first()}));
    draft.add_keys("the time zone", &json!({"timezone": zone}));
    inputs.tiers.write(&mut draft);
    search::write(inputs.source, inputs.agents, &mut draft);
    agents::write(inputs, &mut draft);
    jobs::write(inputs, &mut draft);

    let text = draft.text;
    report_on_settings(&Settings::of(&text, home, &names)?, report);
    Ok(text)
}

/// Tells the owner which keys the new settings need, and which limits they bring.
fn report_on_settings(settings: &Settings, report: &mut ImportReport) {
    for model in settings.paid_models() {
        if let Some(variable) = &model.provider.key_env
            && !report.variables.contains(variable)
        {
            report.variables.push(variable.clone());
        }
        if model.unpriced {
            report.note_change(
                &model.id,
                "No price is known, so it counts at the dearest. Add [prices.\"PROVIDER/MODEL\"] \
                 with `input` and `output` in dollars per million tokens, or `free = true` to its \
                 provider",
            );
        }
    }
    report.note_change(
        "spending",
        format!(
            "It is capped at {} a day. Change that under [budget]",
            settings.budget.day
        ),
    );
    report.note_change(
        "files and commands",
        "An agent reaches only its own folder and the shared ones. Grant more with `read`, \
         `write`, `hosts` and `network`",
    );
}
