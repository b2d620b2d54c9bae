//! `top`: where the bytes went.

use clap::Args;
use size_check_analysis::{
    By, Depth, Image, Ledger, Names, Owners, Pattern, Row, Selection, open_variables,
};
use size_check_base::{Problem, ShowPath};
use size_check_budget::{OwnerNeeds, Status};
use size_check_report::Drawing;
use size_check_report::views::Top;

use super::why::lacks_symbol;
use crate::options::{KINDS_OF_ROW, Options, RowOptions, choice};
use crate::output::Output;
use crate::project::Project;

#[derive(Args)]
#[command(mut_arg("by", |by| {
    by.value_parser(choice(KINDS_OF_ROW.into_iter().chain([("string", By::String)])))
}))]
pub struct TopOptions {
    #[command(flatten)]
    rows: RowOptions,
    /// Only this symbol: what was inlined into it, or its fields; `*` is any text
    #[arg(long, value_name = "SYMBOL")]
    inside: Option<String>,
    #[command(flatten)]
    options: Options,
}

pub fn run(TopOptions { rows, inside, options }: &TopOptions) -> Status {
    let required = match rows.by {
        By::Symbol | By::Generic | By::Section if inside.is_none() => Depth::Symbols,
        _ => Depth::Files,
    };
    let needs =
        OwnerNeeds { required: Some(required), wanted: options.draws().then_some(Depth::Files) };
    Output { rows: rows.limit, ..Output::new(options) }.publish(|| {
        Ok(Project::open(options)?.ask(|image, about| {
            if options.draws() {
                about.drawing = Drawing::of(image);
            }
            let Some(owners) = needs.find(image, &mut about.caveats)? else {
                return Ok(Top::new(rows.by, about));
            };
            about.enter(Ledger::alone(owners.contents.clone()));
            if inside.is_some() && !owners.contents.evidence.dwarf {
                about
                    .caveats
                    .push("only DWARF tells what is inside a symbol; compile with -g".into());
            }
            Ok(match part(image, owners, rows.by, inside.as_deref())? {
                Some(part) => Top::of_part(rows.by, part, about),
                None => Top::new(rows.by, about),
            })
        }))
    })
}

/// The rows of each region, if they are to show less than all of its bytes.
fn part(
    image: &Image,
    Owners { attribution, contents }: &Owners,
    by: By,
    inside: Option<&str>,
) -> Result<Option<Vec<Vec<Row>>>, Problem> {
    let strings = |selection| contents.strings(image.layout(), attribution, selection);
    let Some(typed) = inside else { return Ok((by == By::String).then(|| strings(None))) };
    let pattern = Pattern::new(typed);
    let mut selection = Selection::new(&pattern);
    let mut rows = contents.rows_inside(&mut selection, by);
    if rows.iter().all(Vec::is_empty) {
        let copies = image.inlines()?.copies(|name| Names::new(name.into()).answer_to(&pattern));
        return Err(match copies.first() {
            Some(copy) => Problem::new(format!(
                "`{typed}` is inlined everywhere, and has no symbol"
            ))
            .help(format!(
                "look inside `{}`, which holds a copy",
                Names::new(copy.host.into()).shown()
            )),
            None => lacks_symbol(image, typed),
        });
    }
    if by == By::Symbol {
        open_variables(image.layout(), attribution, &mut rows)
            .map_err(|error| error.in_file(image.link().elf_path.shown()))?;
    }
    Ok(Some(if by == By::String { strings(Some(selection)) } else { rows }))
}
