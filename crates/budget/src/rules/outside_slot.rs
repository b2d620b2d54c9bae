//! `outside-slot`: an application is not where its bootloader starts it, or is too large for that.

use size_check_base::{AddressRange, Problem, Size, did_you_mean};

use super::{Footprint, Neighbour, Results};
use crate::config::{ImageConfig, Slot, Stated};
use crate::{Code, Finding, Level};

pub(super) const CODE: Code = Code::new("outside-slot", Level::Error);
/// MCUboot's header is padded to the alignment of a vector table.
const LARGEST_HEADER: Size = Size::kib(2);

pub(crate) fn check(own: &Footprint, config: &ImageConfig, images: &[Neighbour]) -> Results {
    match config.inside.as_ref().map(|stated| findings(own, stated, images)) {
        Some(Ok(findings)) => Results { findings, ..Results::default() },
        Some(Err(problem)) => Results { problems: problem.into(), ..Results::default() },
        None => Results::default(),
    }
}

fn findings(
    own: &Footprint,
    stated: &Stated<Slot>,
    images: &[Neighbour],
) -> Result<Vec<Finding>, Problem> {
    let Slot { image, region, offset } = &stated.value;
    let boot =
        Neighbour::find(images, &image.value, "slot").map_err(|it| it.at(image.excerpt()))?;
    let (name, slot) = slot_of(boot, &stated.value).map_err(|it| it.at(region.excerpt()))?;
    let title = format!("{name} of `{}`", image.value);

    if own.flat_binary.is_none() {
        let message = format!(
            "the image's addresses are not those of flash, so it cannot be held against {title}"
        );
        return Err(Problem::new(message)
            .at(stated.excerpt())
            .help("limit its size with `max-bin`"));
    }

    let main = own.regions.iter().max_by_key(|(_, region)| {
        AddressRange::covered_by(own.stored().filter_map(|(_, load)| load.overlap(*region)))
    });
    // Both scripts set such a region aside for one purpose, as for the RP2040's second stage.
    let agreed = own.regions.iter().filter(|&region| {
        Some(region) != main && region.1.overlap(slot).is_none() && boot.regions.contains(region)
    });
    let agreed: Vec<_> = agreed.collect();
    let home = |load: AddressRange| agreed.iter().find(|(_, region)| region.covers(load));
    let (apart, body): (Vec<_>, Vec<_>) = own.stored().partition(|it| home(it.1).is_some());
    let Some(span) = AddressRange::hull(body.iter().map(|it| it.1)) else {
        let message = format!("the image stores nothing, so it cannot be held against {title}");
        return Err(Problem::new(message).at(stated.excerpt()));
    };
    // What lies far from the code, such as option bytes, is a finding of its own.
    let is_near = |load: AddressRange| {
        load.overlap(slot).is_some() || main.is_none_or(|(_, main)| main.contains(load.start))
    };
    let near = body.iter().map(|it| it.1).filter(|&load| is_near(load));
    let span = AddressRange::hull(near).unwrap_or(span);

    let mut findings = Vec::new();
    let start = slot.start + *offset;
    let ranges = format!("the image takes {span}, and {name} is {slot}");
    if span.start != start {
        let place = match offset.is_zero() {
            true => format!("{title} starts at {start}"),
            false => format!("with its `offset` in {title} it must start at {start}"),
        };
        let region = main.map_or("its flash", |(name, _)| name);
        let mut help = format!("give {region} the origin {start}, or move {name} to match");
        if offset.is_zero() && span.start > start && span.start - start <= LARGEST_HEADER {
            let gap = (span.start - start).0;
            help += &format!("; if a header fills the gap later, add `offset = {gap:#x}`");
        }
        let finding =
            Finding::new(CODE, format!("the image starts at {}, but {place}", span.start));
        findings.push(finding.note(ranges.clone()).help(help));
    }
    let excess = (start + span.size()) - slot.end;
    if !excess.is_zero() {
        let message = format!(
            "the image is {} too large for {title}: it spans {} of {}",
            excess.exact(),
            span.size().exact(),
            (slot.end - start).exact()
        );
        let help = format!("save {}, or make {name} longer", excess.exact());
        findings.push(Finding::new(CODE, message).note(ranges).help(help));
    }
    for (section, load) in body.into_iter().filter(|it| !span.covers(it.1)) {
        let message = format!("`{section}` is stored at {}, outside {title}", load.start);
        let help = "an update writes only the slot; move the section into it, or `allow` this \
                    finding if it is flashed in another way";
        findings.push(Finding::new(CODE, message).section(section).help(help));
    }
    for ((section, _), (region, _)) in apart.iter().filter_map(|it| Some((it, home(it.1)?))) {
        let message = format!("`{section}` is in {region}, which an update of {title} leaves out");
        findings
            .push(Finding { level: Level::Note, ..Finding::new(CODE, message).section(section) });
    }
    Ok(findings.into_iter().map(|finding| finding.at(stated.excerpt())).collect())
}

fn slot_of<'a>(boot: &'a Footprint, slot: &Slot) -> Result<(&'a str, AddressRange), Problem> {
    let (image, wanted) = (&slot.image.value, &slot.region.value);
    let regions = || boot.regions.iter().map(|(name, range)| (name.as_str(), *range));
    let exact = regions().find(|(name, _)| name == wanted);
    exact.or_else(|| regions().find(|(name, _)| name.eq_ignore_ascii_case(wanted))).ok_or_else(
        || {
            let declare =
                format!("`[image.{image}.regions]` can declare it, by `origin` and `length`");
            let help = match boot.regions.is_empty() {
                true => declare,
                false => format!("{} ({declare})", did_you_mean(wanted, regions().map(|it| it.0))),
            };
            Problem::new(format!("image `{image}` has no region `{wanted}`")).help(help)
        },
    )
}
