//! Holds the figures of a stored report against today's budgets, which may have been lowered since.

use size_check_base::{ShowPath, Size};

use crate::config::{ImageConfig, Place, Stated};
use crate::{Figures, Total};

/// A figure, the most that the report allowed it, and the most that budgets.toml does now.
struct Limits {
    what: String,
    figure: Size,
    then: Option<Size>,
    now: Option<Stated<Size>>,
}

impl Figures {
    /// The first figure that is over its budget in `config`, and was not over the one that it was
    /// judged by, with the place of that budget.
    pub fn newly_over(&self, config: &ImageConfig) -> Option<(String, Place)> {
        let mut all = Vec::new();
        for budget in &config.regions {
            let Some(region) = named(&self.regions, |it| &it.name, &budget.name) else { continue };
            let (name, total, today) = (&region.name, &region.total, region.clone().with(budget));
            let limits =
                |now| Limits { then: region.budget(), ..Limits::of(name, total, Some(now)) };
            all.extend(today.budgets().map(limits));
            all.extend(Limits::of_growth(
                name,
                total,
                region.max_growth.as_ref(),
                today.max_growth,
            ));
        }
        all.push(Limits::of("the flat binary", &self.bin, config.max_bin.clone()));
        for (group, figures) in config.groups.iter().flat_map(|group| {
            self.groups.iter().filter(|it| it.name == group.name).map(move |it| (group, it))
        }) {
            let max = named(&group.max, |(region, _)| &region.value, &figures.region);
            let region = named(&self.regions, |it| &it.name, &figures.region);
            let now = max.and_then(|(_, max)| max.in_bytes(region.and_then(|it| it.length())));
            all.push(Limits::of(&format!("the group `{}`", group.name), &figures.total, now));
        }
        // The report has them in the order of budgets.toml, and with paths from where its job ran.
        for (artifact, figures) in config.artifacts.iter().zip(&self.artifacts) {
            let name = artifact.path.value.file_name().map(|it| std::path::Path::new(it).shown());
            if name.is_some_and(|name| figures.path.ends_with(&name)) {
                let what = format!("`{}`", figures.path);
                all.push(Limits::of(&what, &figures.total, Some(artifact.max.clone())));
            }
        }
        if let Some(stack) = &self.stack {
            let [max, growth] = [&config.stack.max, &config.stack.max_growth]
                .map(|amount| amount.as_ref()?.in_bytes(stack.room));
            all.push(Limits::of("the stack", &stack.main, max));
            all.extend(Limits::of_growth(
                "the stack",
                &stack.main,
                stack.max_growth.as_ref(),
                growth,
            ));
        }
        all.into_iter().find_map(|Limits { what, figure, then, now }| {
            let Stated { value: now, place } = now?;
            (figure > now && then.is_none_or(|then| figure <= then)).then_some((what, place))
        })
    }
}

impl Limits {
    fn of(what: &str, total: &Total, now: Option<Stated<Size>>) -> Self {
        Self { what: what.to_owned(), figure: total.used, then: total.max(), now }
    }

    fn of_growth(
        what: &str,
        total: &Total,
        then: Option<&Stated<Size>>,
        now: Option<Stated<Size>>,
    ) -> Option<Self> {
        let (what, figure) = (format!("the growth of {what}"), total.used - total.previous?);
        Some(Self { what, figure, then: then.map(|it| it.value), now })
    }
}

/// budgets.toml may spell a region in another letter case.
fn named<'a, T>(all: &'a [T], name_of: fn(&T) -> &String, name: &str) -> Option<&'a T> {
    let exact = all.iter().find(|it| name_of(it) == name);
    exact.or_else(|| all.iter().find(|it| name_of(it).eq_ignore_ascii_case(name)))
}
