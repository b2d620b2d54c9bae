//! Turns what MEMORY declares into regions.
//!
//! GNU ld runs through the assignments once, in order, and then through the regions. lld repeats
//! both until nothing changes. So under both, MEMORY sees each symbol's last value, but only under
//! lld can an assignment read a later symbol or a region's bounds.
//!
//! Evaluation here starts from the regions and follows what they read, so the rest of the script
//! may hold anything.

mod failure;
mod resolver;
mod symbols;

use std::collections::HashMap;

use size_check_base::Problem;

use self::resolver::{Bound, Resolver};
use crate::Text;
use crate::{Attributes, Expr, ExprKind, Link, MemoryRegion, Name, Result, Script, Span, UnaryOp};

/// What the parser gathers for [`evaluate`].
#[derive(Default)]
pub(crate) struct Declarations {
    pub regions: Vec<RegionDeclaration>,
    pub aliases: Vec<Alias>,
    pub defsyms: Vec<Defsym>,
    pub externs: Vec<Text>,
}

pub(crate) struct RegionDeclaration {
    pub name: String,
    pub attributes: Attributes,
    pub origin: Expr,
    pub length: Expr,
    pub span: Span,
    /// How many of [`Script::assignments`] stand above it.
    pub assignments_before: usize,
}

pub(crate) struct Alias {
    pub alias: Name,
    pub region: Name,
}

pub(crate) struct Defsym {
    pub name: String,
    /// Its spans point into the option's text, so they give no excerpt.
    pub value: Expr,
    /// As on a command line.
    pub option: String,
}

/// Fills in the script's regions, their names and `memory_symbols`.
pub(crate) fn evaluate(script: &mut Script, declared: &Declarations, link: &Link) -> Result<()> {
    let mut names = HashMap::new();
    let mut latest: Vec<&RegionDeclaration> = Vec::new();
    for region in &declared.regions {
        // GNU ld warns of a second declaration, and takes its bounds in the place of the first.
        match *names.entry(region.name.clone()).or_insert(latest.len()) {
            index if index < latest.len() => latest[index] = region,
            _ => latest.push(region),
        }
    }
    add_aliases(script, &declared.aliases, &mut names)?;
    script.region_names = names;

    let mut resolver = Resolver::new(script, declared, &latest, link);
    let mut regions = Vec::with_capacity(latest.len());
    for (index, declaration) in latest.iter().enumerate() {
        let mut bound = |bound| {
            let value = resolver.bound(index, bound);
            value.map_err(|failure| failure.explain(script, declared, &declaration.name))
        };
        let (origin, length) = (bound(Bound::Origin)?, bound(Bound::Length)?);
        refuse_negative_length(script, declaration, length)?;
        let &RegionDeclaration { attributes, span, .. } = *declaration;
        regions.push(MemoryRegion {
            name: declaration.name.clone(),
            attributes,
            origin,
            length,
            span,
        });
    }
    script.memory_symbols = resolver.into_symbols_read();
    script.regions = regions;
    Ok(())
}

/// Refuses a length in which a subtraction went below zero: GNU ld would take it as no limit. A
/// length that is written to mean no limit, such as `-1`, is accepted.
fn refuse_negative_length(script: &Script, region: &RegionDeclaration, length: u64) -> Result<()> {
    if length as i64 >= 0 {
        return Ok(());
    }
    let mut deliberate = false;
    region.length.walk(&mut |part| {
        deliberate |= match part.kind {
            ExprKind::Unary(UnaryOp::Negate | UnaryOp::Complement, _) => true,
            ExprKind::Number(number) => (number as i64) < 0,
            _ => false,
        }
    });
    if deliberate || length.wrapping_neg() > u32::MAX.into() {
        return Ok(());
    }
    Err(Problem::new(format!("region `{}` has a negative length: {}", region.name, length as i64))
        .at(script.excerpt(region.length.span))
        .help("more is subtracted than there is; GNU ld would link with no limit on this region"))
}

fn add_aliases(
    script: &Script,
    aliases: &[Alias],
    names: &mut HashMap<String, usize>,
) -> Result<()> {
    for Alias { alias, region } in aliases {
        let Some(&index) = names.get(&*region.text) else {
            return Err(failure::unknown_region(&region.text).at(script.excerpt(region.span)));
        };
        if names.insert(alias.text.to_string(), index).is_some_and(|earlier| earlier != index) {
            let message = format!("`{}` already names another memory region", alias.text);
            return Err(Problem::new(message).at(script.excerpt(alias.span)));
        }
    }
    Ok(())
}
