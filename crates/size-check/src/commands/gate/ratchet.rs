//! `--ratchet`: writes lower budgets back into budgets.toml.

use size_check_base::{Problem, ShowPath};
use size_check_budget::{Margin, Ratchet, Status, Verdict};
use size_check_report::Report;

use crate::project::Project;
use crate::system::files;
use crate::system::terminal::tell;

/// Leaves `report` showing the new budgets.
pub fn lower_budgets(
    project: &Project,
    report: &mut Report<Verdict>,
    margin: Margin,
) -> Result<(), Problem> {
    let Some(path) = &project.config_path else {
        return Err(Problem::new("--ratchet needs a budgets.toml to lower the budgets of"));
    };
    let name = path.shown();
    // A faulty link can be smaller than a sound one, and would leave budgets that none can meet.
    if report.status() != Status::Passed {
        tell(&format!("{name} is unchanged: --ratchet lowers budgets only when the check passes"));
        return Ok(());
    }
    let checked =
        report.images.iter().filter_map(|it| Some((&*it.about.name, it.about.figures.as_ref()?)));
    let ratchet = Ratchet::new(&project.images, &checked.collect::<Vec<_>>(), margin);
    if ratchet.lowered.is_empty() {
        tell(&format!("{name} is unchanged: no `max` is above today's use plus the margin"));
    } else {
        let lowered = ratchet.apply_to_file(&files::map(path)?).ok_or_else(|| {
            Problem::new(format!("`{name}` was edited during the check, so no budget is lowered"))
                .help("run --ratchet again")
        })?;
        files::write_atomically(path, &lowered)?;
        let figures = report.images.iter_mut().flat_map(|image| &mut image.about.figures);
        figures.for_each(|figures| ratchet.apply_to_figures(figures));
    }
    for value in &ratchet.lowered {
        let line = value.place.excerpt().map_or(0, |excerpt| excerpt.line);
        let (subject, old, new) = (&value.subject, &value.old_text, &value.new_text);
        tell(&format!("{name}:{line}: lowered {subject} from {old} to {new}"));
    }
    for note in &ratchet.notes {
        tell(&format!("note: {note}"));
    }
    Ok(())
}
