//! `history` as its page's script reads it; `script/history/types.js` describes the same shapes.

use serde_json::{Value, json};
use size_check_budget::{RegionFigures, Status};

use super::data::causes;
use crate::json::status;
use crate::layout::Phrase;
use crate::layout::escape::printable;
use crate::timeline::{Sample, Series, Timeline};

const MOST_CAUSES: usize = 12;
const MOST_STEPS: usize = 8;

/// All timelines have the same commits, and there is at least one.
pub(super) fn to_json(timelines: &[(&str, &Timeline)]) -> String {
    let commits = timelines[0].1.commits.iter().map(|(commit, _)| {
        json!({ "id": commit.id, "subject": printable(&commit.subject), "day": commit.day })
    });
    let commits: Value = commits.collect();
    // One image at a time, since a tree of values takes many times the room of its text.
    let images: Vec<_> = timelines.iter().map(|(name, it)| image(name, it).to_string()).collect();
    format!(r#"{{"commits":{commits},"images":[{}]}}"#, images.join(","))
}

fn image(name: &str, timeline: &Timeline) -> Value {
    let steps = timeline.largest_steps(MOST_STEPS);
    let mut image = json!({
        "name": printable(name),
        "steps": steps.iter().map(|&(commit, _)| commit).collect::<Value>(),
    });
    // `json!` would copy these long lists.
    image["regions"] = timeline.series.iter().map(|series| region(timeline, series)).collect();
    let samples = timeline.commits.iter().map(|(_, it)| it.as_ref().map_or(Value::Null, sample));
    image["samples"] = samples.collect();
    image
}

fn region(timeline: &Timeline, series: &Series) -> Value {
    let each = |figure: fn(&RegionFigures) -> Option<Value>| -> Value {
        let points = (0..timeline.commits.len()).map(|commit| timeline.point(series, commit));
        points.map(|point| point.and_then(figure).unwrap_or_default()).collect()
    };
    let forecast = timeline.forecasts().find(|forecast| forecast.region == series.name);
    let sentences = forecast.map(|it| it.sentences().map(|it| Phrase::join(&it, printable)));
    json!({
        "name": printable(&series.name),
        "used": each(|it| Some(it.total.used.0.into())),
        "delta": each(|it| Some(json!(it.total.delta()?))),
        "budget": each(|it| Some(it.budget()?.0.into())),
        "length": each(|it| Some(it.length()?.0.into())),
        "change": timeline.change_of(series),
        "forecast": sentences,
    })
}

fn sample(sample: &Sample) -> Value {
    let measure = match sample {
        Ok(measure) => measure,
        Err(why) => return json!({ "status": status(Status::Unchecked), "reason": printable(why) }),
    };
    let mut sample = json!({ "status": status(measure.status()), "against": measure.against });
    sample["causes"] = causes(&measure.figures, MOST_CAUSES).into();
    if measure.has_overflowed {
        sample["hasOverflowed"] = true.into();
    }
    if let Some(change) = &measure.compiler_change {
        sample["compilers"] =
            json!([&change.from, &change.to].map(|it| printable(&it.join(" and "))));
    }
    sample
}
