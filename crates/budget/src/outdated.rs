//! Holds the figures of a stored report against today's budgets, which may have been lowered since.

use size_check_base::{ShowPath, Size};

use crate::config::{Amount, ImageConfig, Place, Stated};
use crate::{Figures, Total};

/// A figure, the most that the report allowed it, and the most that budgets.toml does now.
struct Limits<'a> {
    what: String,
    figure: Size,
    then: Option<Size>,
    now: Option<(Size, &'a Place)>,
}

impl Figures {
    /// The first figure that is over its budget in `config`, and was not over the one that it was
    /// judged by, with the place of that budget.
    pub fn newly_over<'a>(&self, config: &'a ImageConfig) -> Option<(String, &'a Place)> {
        let mut all = Vec::new();
        for budget in &config.regions {
            let Some(region) = named(&self.regions, |it| &it.name, &budget.name) else { continue };
            let in_bytes = |amount: &'a Option<_>| in_bytes(amount.as_ref(), region.length());
            let (name, total) = (&region.name, &region.total);
            let by_min_free = region.capacity().zip(in_bytes(&budget.min_free));
            let by_min_free = by_min_free.map(|(all, (free, place))| (all - free, place));
            all.extend(
                [in_bytes(&budget.max), by_min_free]
                    .map(|now| Limits { then: region.budget(), ..Limits::of(name, total, now) }),
            );
            let then = region.max_growth.as_ref();
            all.extend(Limits::of_growth(name, total, then, in_bytes(&budget.max_growth)));
        }
        all.push(Limits::of("the flat binary", &self.bin, config.max_bin.as_ref().map(stated)));
        for (group, figures) in config.groups.iter().flat_map(|group| {
            self.groups.iter().filter(|it| it.name == group.name).map(move |it| (group, it))
        }) {
            let max = named(&group.max, |(region, _)| &region.value, &figures.region);
            let region = named(&self.regions, |it| &it.name, &figures.region);
            let now = in_bytes(max.map(|(_, max)| max), region.and_then(|it| it.length()));
            all.push(Limits::of(&format!("the group `{}`", group.name), &figures.total, now));
        }
        // The report has them in the order of budgets.toml, and with paths from where its job ran.
        for (artifact, figures) in config.artifacts.iter().zip(&self.artifacts) {
            let name = artifact.path.value.file_name().map(|it| std::path::Path::new(it).shown());
            if name.is_some_and(|name| figures.path.ends_with(&name)) {
                let what = format!("`{}`", figures.path);
                all.push(Limits::of(&what, &figures.total, Some(stated(&artifact.max))));
            }
        }
        if let Some(stack) = &self.stack {
            let [max, growth] = [&config.stack.max, &config.stack.max_growth]
                .map(|amount| in_bytes(amount.as_ref(), stack.room));
            all.push(Limits::of("the stack", &stack.main, max));
            all.extend(Limits::of_growth(
                "the stack",
                &stack.main,
                stack.max_growth.as_ref(),
                growth,
            ));
        }
        all.into_iter().find_map(|Limits { what, figure, then, now }| {
            let (now, place) = now?;
            (figure > now && then.is_none_or(|then| figure <= then)).then_some((what, place))
        })
    }
}

impl<'a> Limits<'a> {
    fn of(what: &str, total: &Total, now: Option<(Size, &'a Place)>) -> Self {
        Self { what: what.to_owned(), figure: total.used, then: total.max(), now }
    }

    fn of_growth(
        what: &str,
        total: &Total,
        then: Option<&Stated<Size>>,
        now: Option<(Size, &'a Place)>,
    ) -> Option<Self> {
        let (what, figure) = (format!("the growth of {what}"), total.used - total.previous?);
        Some(Self { what, figure, then: then.map(|it| it.value), now })
    }
}

fn stated(size: &Stated<Size>) -> (Size, &Place) {
    (size.value, &size.place)
}

fn in_bytes(amount: Option<&Stated<Amount>>, whole: Option<Size>) -> Option<(Size, &Place)> {
    Some((amount?.value.of(whole)?, &amount?.place))
}

/// budgets.toml may spell a region in another letter case.
fn named<'a, T>(all: &'a [T], name_of: fn(&T) -> &String, name: &str) -> Option<&'a T> {
    let exact = all.iter().find(|it| name_of(it) == name);
    exact.or_else(|| all.iter().find(|it| name_of(it).eq_ignore_ascii_case(name)))
}
