//! The document of `check`, with the plan beside it.

use serde::Serialize;

use super::{Document, document};
use crate::report::PlanReport;

#[derive(Serialize)]
struct Planned<'a> {
    #[serde(flatten)]
    report: Document<'a>,
    growth: f64,
    choices: Vec<Choice<'a>>,
    concessions: &'a [String],
    to_do: &'a [String],
    emitted: Option<Emitted>,
    nearest: Vec<Alternative<'a>>,
}

#[derive(Serialize)]
struct Choice<'a> {
    setting: &'a str,
    value: &'a str,
    reason: &'a str,
}

#[derive(Serialize)]
struct Emitted {
    format: &'static str,
    text: String,
}

#[derive(Serialize)]
struct Alternative<'a> {
    flags: &'a str,
    difference: &'a str,
}

pub fn render(PlanReport { report, needs, answer, writer }: &PlanReport) -> String {
    let (plan, refusal) = (answer.as_ref().ok(), answer.as_ref().err());
    let choices = plan.iter().flat_map(|plan| &plan.choices);
    let nearest = refusal.iter().flat_map(|refusal| &refusal.nearest);
    document(&Planned {
        report: Document::of(report),
        growth: needs.growth.factor(),
        choices: choices
            .map(|choice| Choice { setting: &choice.setting, value: &choice.value, reason: &choice.reason })
            .collect(),
        concessions: plan.map_or(&[], |plan| &plan.concessions),
        to_do: plan.map_or(&[], |plan| &plan.to_do),
        emitted: plan.map(|plan| Emitted { format: writer.name(), text: writer.file(plan) }),
        nearest: nearest
            .map(|near| Alternative { flags: &near.flags, difference: &near.difference })
            .collect(),
    })
}
