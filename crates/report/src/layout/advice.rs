//! One piece of advice, in the form of a finding.

use annotate_snippets::{Group, Level, Renderer};
use size_check_analysis::advice::{Advice, Site};

use super::WIDTH;
use super::diagnostic::Colour;
use super::escape::printable;
use super::shorten::shorten;
use super::text::wrap;

const LEAST_NAME_WIDTH: usize = 50;

pub(crate) fn render(advice: &Advice, most_sites: usize, colour: Colour) -> String {
    let fold = |text: &str, indent: usize| wrap(&printable(text), WIDTH - indent).join("\n");
    let width_after = |label: &str| format!("  = {label}: ").len();
    let remark = |label: &'static str, text: &str| {
        Level::NOTE.with_name(label).message(fold(text, width_after(label)))
    };

    let mut remarks = Vec::new();
    let saves = advice.saves.iter().map(|(region, size)| format!("{} of {region}", size.exact()));
    let saves = saves.reduce(|all, next| format!("{all}, {next}"));
    remarks.push(remark("saves", saves.as_deref().unwrap_or("only a build can tell how much")));
    remarks.extend(advice.overlaps.iter().map(|it| {
        remark("note", &format!("{} of {} also count for {}", it.size.exact(), it.region, it.code))
    }));
    remarks.extend(advice.notes.iter().map(|note| remark("note", note)));
    if !advice.sites.is_empty() {
        let list = sites(&advice.sites, most_sites, WIDTH - width_after("where"));
        remarks.push(Level::NOTE.with_name("where").message(list));
    }
    remarks.extend(advice.gives_up.iter().map(|loss| remark("gives up", loss)));
    // A line to copy is never folded.
    let lines = advice.change.lines.iter().map(|line| format!("\n  {}", printable(line)));
    let help = fold(&advice.change.help, width_after("help")) + &lines.collect::<String>();
    remarks.push(Level::HELP.message(help));

    let title = fold(&advice.message, format!("advice[{}]: ", advice.code).len());
    let title = Level::INFO.with_name("advice").primary_title(title).id(advice.code);
    let renderer = match colour {
        Colour::Ansi => Renderer::styled(),
        Colour::Plain => Renderer::plain(),
    };
    renderer.term_width(WIDTH).render(&[Group::with_title(title).elements(remarks)])
}

fn sites(all: &[Site], most: usize, width: usize) -> String {
    let (shown, rest) = all.split_at(all.len().min(most));
    let figure_width = shown.iter().filter_map(|site| Some(site.size?.exact().len())).max();
    let rows = shown.iter().map(|site| {
        let figure =
            site.size.zip(figure_width).map(|(it, width)| format!("{:>width$}  ", it.exact()));
        let detail = site.detail.as_ref().map(|detail| format!(" {detail}"));
        let row = [figure, Some(site.name.clone()), detail].into_iter().flatten();
        // The place stays whole, so that an editor can open it.
        let place = site.line.as_ref().map(|line| format!(" at {}", printable(&line.to_string())));
        let place = place.unwrap_or_default();
        let room = width.saturating_sub(place.chars().count()).max(LEAST_NAME_WIDTH);
        shorten(&row.collect::<String>(), room) + &place
    });
    let more = rest.first().map(|_| format!("and {} more; `-n 0` lists all", rest.len()));
    rows.chain(more).collect::<Vec<_>>().join("\n")
}
