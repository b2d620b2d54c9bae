//! The stack's roots, paths and frames, for the page's script.

use serde_json::{Value, json};
use size_check_base::{Delta, Size};
use size_check_budget::stack::{RootFigures, StackFigures};

use super::regions;
use crate::layout::escape::printable;
use crate::layout::stack::{self as wording, depth};

const MOST_FRAMES: usize = 10;

pub(super) fn stack(stack: &StackFigures) -> Value {
    let frame = |name: &str, size: String, delta: Option<Delta>, at: Option<String>| {
        let (delta, at) = (delta.map(regions::change), at.as_deref().map(printable));
        json!({ "name": printable(name), "size": size, "delta": delta, "at": at })
    };
    let largest = stack.frames.iter().filter(|it| !it.size.is_zero()).take(MOST_FRAMES).map(|it| {
        let at = it.defined_at.as_ref().map(ToString::to_string);
        frame(&it.name.to_string(), depth(it.size, !it.is_dynamic), None, at)
    });
    let grown = stack.grown_frames.iter().take(MOST_FRAMES);
    let grown =
        grown.map(|it| frame(&it.name, it.size.exact(), Some(it.delta), it.defined_at.clone()));
    json!({
        "main": main_stack(stack),
        "roots": wording::folded(&stack.roots).iter().map(|it| roots(it)).collect::<Value>(),
        "isNews": wording::is_news(stack),
        "largest": largest.collect::<Value>(),
        "grown": grown.collect::<Value>(),
        "toState": texts(&stack.to_state),
    })
}

fn main_stack(stack: &StackFigures) -> Value {
    let steps = stack.nesting.iter().map(|nested| {
        let times = (nested.times > 1).then(|| format!("{} times", nested.times));
        step(&nested.name, nested.bytes, times.unwrap_or_default(), None)
    });
    let roots = || stack.roots.iter().filter(|root| root.on_main_stack);
    let obstacles = roots().flat_map(|root| &root.obstacles).map(|it| &it.message);
    let assumed = roots().flat_map(|root| &root.assumptions).chain(&stack.assumptions);
    let assumed = wording::distinct(assumed);
    json!({
        "names": [wording::MAIN_STACK],
        "kind": "worst case",
        "depth": depth(stack.main.used, stack.is_bounded),
        "limit": stack.limit().map(Size::exact),
        "share": stack.limit().and_then(|limit| stack.main.used.share_of(limit)),
        "standing": standing(stack.main.used, stack.limit()),
        "status": wording::status_of(stack.is_bounded, &assumed),
        "change": change(stack.delta(), stack.was_bounded),
        "steps": steps.collect::<Value>(),
        "asides": Vec::from_iter(wording::nesting(stack)),
        "assumptions": texts(&assumed),
        "obstacles": texts(&wording::distinct(obstacles)),
    })
}

/// The first of `group` stands for all.
fn roots(group: &[&RootFigures]) -> Value {
    let root = group[0];
    let context = (!root.overhead.is_zero())
        .then(|| step(wording::CONTEXT, root.overhead, String::new(), None));
    let steps =
        root.path.iter().map(|it| step(&it.name, it.bytes, wording::remarks(it), it.at.as_deref()));
    json!({
        "names": texts(group.iter().map(|root| &root.name)),
        "kind": wording::kind(group),
        "depth": depth(root.depth, root.bounded),
        "limit": root.stack_size.map(Size::exact),
        "share": root.stack_size.and_then(|size| root.depth.share_of(size)),
        "standing": standing(root.depth, root.stack_size),
        "status": wording::status(root),
        "change": change(root.delta, root.was_bounded),
        "steps": context.into_iter().chain(steps).collect::<Value>(),
        "asides": wording::asides(root),
        "assumptions": texts(&root.assumptions),
        "obstacles": texts(root.obstacles.iter().map(|obstacle| &obstacle.message)),
    })
}

fn step(name: &str, bytes: Size, remarks: String, at: Option<&str>) -> Value {
    json!({ "name": printable(name), "bytes": bytes, "remarks": remarks, "at": at.map(printable) })
}

fn change(delta: Option<Delta>, was_bounded: Option<bool>) -> Value {
    delta.map_or_else(|| json!(wording::change(None, was_bounded)), regions::change)
}

fn standing(depth: Size, limit: Option<Size>) -> &'static str {
    if limit.is_some_and(|limit| depth > limit) { "over" } else { "within" }
}

fn texts<'a>(texts: impl IntoIterator<Item = &'a String>) -> Value {
    texts.into_iter().map(|text| printable(text)).collect()
}
