//! Makes the images of budgets.toml from its tables.
//!
//! An image is read in layers, each over the last: `[defaults]`, its own table, and, if a matrix
//! made it, the table that has its generated name.

use std::collections::{HashMap, HashSet};

use size_check_base::{Problem, ShowPath, did_you_mean, nearest};

use super::keys::{TOP_LEVEL, read_image};
use super::matrix::{Combination, Matrix, placeholders};
use super::reader::{MAX_COPIED_SIZE, Node};
use super::{ImageConfig, Reserved};

/// Of all the matrices of a file together.
const MOST_GENERATED: usize = 1024;
const MOST_KEYS: usize = 16;

struct Planned<'t> {
    name: String,
    table: Node<'t>,
    /// None for an image that no matrix made.
    combination: Option<Combination>,
    overrides: Option<Node<'t>>,
}

pub(super) fn read(root: Node) -> Option<Vec<ImageConfig>> {
    let [defaults, tables] = root.values(&TOP_LEVEL)?;
    let shared_matrix = defaults.map_or(Some(Matrix::default()), Matrix::of);
    let tables = tables.map_or(Some(Vec::new()), Node::entries);
    let planned = tables.as_ref().zip(shared_matrix).and_then(|(it, shared)| plan(it, &shared));
    if tables.is_some_and(|tables| tables.is_empty()) {
        let message =
            format!("`{}` has no image, so there is nothing to check", root.file_path().shown());
        root.report(
            Problem::new(message)
                .help("add a table such as `[image.app]`, with `elf` and `linker-script`"),
        );
    }
    let planned = planned.unwrap_or_default();
    if let Some(defaults) = defaults {
        defaults.fits_copies(planned.len())?;
        if planned.is_empty() {
            // Its faults are reported with the others.
            read_image(defaults, &mut ImageConfig::default());
        }
    }
    require_small_copies(&planned, defaults)?;

    let images: Vec<_> = planned.iter().map(|it| image(it, defaults)).collect();
    let names: HashSet<_> = planned.iter().map(|it| it.name.as_str()).collect();
    for (name, place) in images.iter().flat_map(ImageConfig::stated_neighbours) {
        if !root.is_full() && !names.contains(name) {
            let help = did_you_mean(name, planned.iter().map(|it| it.name.as_str()));
            let problem = Problem::new(format!("there is no image `{name}`"));
            root.report(problem.help(help).at(place.excerpt()));
        }
    }
    refuse_mistyped_overrides(&planned, &images);
    Some(images)
}

/// In the file's order. None if a matrix has a fault, since its overrides would look like images.
fn plan<'t>(tables: &[Node<'t>], shared: &Matrix) -> Option<Vec<Planned<'t>>> {
    let (mut planned, mut generated) = (Vec::new(), HashMap::new());
    for &table in tables {
        if !table.is_table() {
            let help = "an image has a name of its own, as in `[image.app]`";
            table.refuse::<()>(format!("image `{}` is not a table", table.key), help);
            continue;
        }
        let matrix = Matrix::of(table)?.inheriting(shared, table.key);
        if matrix.is_empty() {
            let name = table.key.to_owned();
            planned.push(Planned { name, table, combination: None, overrides: None });
            continue;
        }
        require_sound(table, &matrix, generated.len())?;
        for combination in matrix.combinations() {
            let name = combination.fill(table.key);
            if let Some(first) = generated.insert(name.clone(), table.key) {
                return refuse_namesake(table, &matrix, &name, first);
            }
            planned.push(Planned { name, table, combination: Some(combination), overrides: None });
        }
    }
    let overrides =
        planned.extract_if(.., |it| it.combination.is_none() && generated.contains_key(&it.name));
    let overrides: HashMap<_, _> = overrides.map(|it| (it.name, it.table)).collect();
    planned.iter_mut().for_each(|it| it.overrides = overrides.get(&it.name).copied());
    Some(planned)
}

fn require_sound(table: Node, matrix: &Matrix, generated_before: usize) -> Option<()> {
    if matrix.keys().count() > MOST_KEYS {
        let message = format!("this matrix has more keys than the limit of {MOST_KEYS}");
        return table.refuse_key(message, "write out the values that do not vary");
    }
    if matrix.image_count().saturating_add(generated_before) > MOST_GENERATED {
        let message = format!(
            "with this matrix the file makes more images than the limit of {MOST_GENERATED}"
        );
        return table.refuse_key(message, "list fewer values, or split them among several files");
    }
    match placeholders(table.key).find(|(_, word)| matrix.keys().all(|key| key != *word)) {
        Some((_, word)) => table.refuse_key(
            format!("the matrix has no key `{word}`"),
            did_you_mean(word, matrix.keys()),
        ),
        None => Some(()),
    }
}

fn refuse_namesake<T>(table: Node, matrix: &Matrix, name: &str, first: &str) -> Option<T> {
    let left_out = matrix.keys().find(|key| placeholders(table.key).all(|(_, it)| it != *key));
    let help = match left_out {
        _ if first != table.key => format!("`{first}` makes it too; keep it in one matrix"),
        Some(key) => {
            format!(r#"put the key in the name, as in `[image."{}-{{{key}}}"]`"#, table.key)
        }
        None => "list each value once, and part the keys in the name, as with `-`".to_owned(),
    };
    table.refuse_key(format!("two images would be named `{name}`"), help)
}

fn require_small_copies(planned: &[Planned], defaults: Option<Node>) -> Option<()> {
    let mut room = MAX_COPIED_SIZE.0 as usize;
    for image in planned.iter().filter(|it| it.combination.is_some()) {
        let layers = image.layers(defaults).into_iter().flatten();
        let Some(left) = room.checked_sub(layers.map(Node::weight).sum()) else {
            let message = format!(
                "this table, repeated for its matrix, is larger than the limit of {MAX_COPIED_SIZE}"
            );
            return image.table.refuse_key(message, "split the images among several files");
        };
        room = left;
    }
    Some(())
}

impl<'t> Planned<'t> {
    fn layers(&'t self, defaults: Option<Node<'t>>) -> [Option<Node<'t>>; 3] {
        [defaults, Some(self.table), self.overrides]
            .map(|layer| Some(layer?.filled_from(self.combination.as_ref())))
    }
}

fn image<'t>(planned: &'t Planned<'t>, defaults: Option<Node<'t>>) -> ImageConfig {
    let Planned { name, table, .. } = planned;
    let (place, folder) = (table.key_place(), table.folder().to_owned());
    let mut image = ImageConfig { name: name.clone(), place, folder, ..ImageConfig::default() };
    let [defaults, own @ ..] = planned.layers(defaults);
    if let Some(defaults) = defaults {
        read_image(defaults, &mut image);
        // `[defaults]` may name a bootloader for all the other images to lie inside.
        image.inside.take_if(|slot| slot.value.image.value == *name);
    }
    for layer in own.into_iter().flatten() {
        read_image(layer, &mut image);
    }
    // It may also name an image for all the others to keep clear of.
    image.reserved.retain(|entry| !matches!(&entry.value, Reserved::Image(other) if other == name));
    image
}

/// Such a table would be an image of its own, and its budgets would miss the one that is meant.
fn refuse_mistyped_overrides(planned: &[Planned], images: &[ImageConfig]) {
    let generated = || planned.iter().filter(|it| it.combination.is_some());
    for (Planned { name, table, combination, .. }, image) in planned.iter().zip(images) {
        let elf = image.elf.iter().map(|elf| elf.value.to_string_lossy().into_owned());
        let words = image.build.iter().flat_map(|command| command.value.iter().cloned());
        let source: Vec<_> = elf.chain(words).collect();
        let has_braces = source.iter().any(|text| placeholders(text).next().is_some());
        if combination.is_some() || table.is_full() || !(source.is_empty() || has_braces) {
            continue;
        }
        let Some(meant) = nearest(name, generated().map(|it| &*it.name)) else { continue };
        // `[defaults]` may give it an ELF or a command that only a matrix completes.
        let values = generated().find(|it| it.name == meant).and_then(|it| it.combination.as_ref());
        let is_unfilled = |text: &String| values.is_some_and(|values| values.fill(text) != *text);
        if source.is_empty() || source.iter().any(is_unfilled) {
            let message =
                format!("no matrix makes an image `{name}`, and it has no ELF of its own");
            table.refuse_key::<()>(message, format!("did you mean `{meant}`?"));
        }
    }
}
