//! `stack`: how deep each root goes, by which path, and what that rests on.

use size_check_analysis::stack::RootKind;
use size_check_base::Size;
use size_check_budget::Finding;
use size_check_budget::stack::{PathStep, RootFigures, StackFigures};

use crate::layout::grid::{Grid, bytes, cell, more, names, numbers, words};
use crate::layout::shorten::{shorten, shorten_all};
use crate::layout::stack::{self, MAIN_STACK, depth, distinct, fit};
use crate::layout::{Block, Page, text};
use crate::report::{About, Manner, View};

/// The figures are in the image's [`About`].
pub struct Stack {
    /// Whether the user picked the roots. They are then shown in full, and nothing else is.
    pub is_opened: bool,
    /// The annotations that match nothing.
    pub unmatched: Vec<Finding>,
}

impl View for Stack {
    fn manner() -> Manner {
        Manner { title: "stack", drawn_as: Some("stack"), is_about_stack: true, ..Manner::PLAIN }
    }

    fn is_partial(&self) -> bool {
        self.is_opened
    }

    fn blocks<'a>(&'a self, about: &'a About, page: &Page) -> Vec<Block<'a>> {
        let Some(stack) = about.stack() else { return Vec::new() };
        let mut blocks = match self.is_opened {
            true => stack.roots.iter().flat_map(|root| opened(root, page)).collect(),
            false => overview(stack, page),
        };
        if stack.roots.iter().any(|root| !root.bounded) && !stack.to_state.is_empty() {
            let title = "For a bound, put your own figures into these lines of budgets.toml:";
            blocks.push(Block::Lines { title, lines: stack.to_state.clone() });
        }
        blocks.extend(self.unmatched.iter().map(Block::Finding));
        let hint = "`size-check stack --root NAME` shows one root in full.";
        let hint = (!self.is_opened).then(|| hint.to_owned());
        blocks.push(Block::Asides(about.qualifiers().into_iter().chain(hint).collect()));
        blocks
    }

    fn warnings(&self) -> &[Finding] {
        &self.unmatched
    }
}

fn overview<'a>(stack: &'a StackFigures, page: &Page) -> Vec<Block<'a>> {
    let groups = stack::folded(&stack.roots);
    let mut blocks = vec![Block::Grid(roots(&groups, page))];
    blocks.extend(main_stack(stack, page));
    // Of each kind, the root that is the closest to the end of its stack.
    for kind in [RootKind::Reset, RootKind::Task, RootKind::Handler] {
        let roots = groups.iter().rev().map(|group| group[0]).filter(|root| root.kind == kind);
        let share = |root: &RootFigures| root.depth.share_of(root.stack_size?);
        let tightest = roots.max_by_key(|root| (share(root), root.depth));
        let tightest = tightest.filter(|root| !root.depth.is_zero());
        blocks.extend(tightest.into_iter().flat_map(|it| path(it, page.rows, page)));
    }
    blocks.extend(largest_frames(stack, page).map(Block::Grid));

    let roots = || groups.iter().flatten();
    let assumed = roots().flat_map(|root| &root.assumptions).chain(&stack.assumptions);
    let obstacles = roots().flat_map(|root| &root.obstacles).map(|it| &it.message);
    blocks.push(Block::Notes { title: "Assumed", items: capped(distinct(assumed), page) });
    blocks.push(Block::Notes { title: "No bound", items: capped(distinct(obstacles), page) });
    let unknown = stack.unknown_tasks.iter().map(|task| {
        let at = cell(task.at.as_ref().map(|at| format!(" at {at}")));
        format!(
            "`{}` creates a task{at} whose entry is not known; state it with \
             `stack.tasks = {{ ENTRY = SIZE }}`",
            task.function
        )
    });
    blocks.push(Block::Notes { title: "Tasks not found", items: capped(unknown.collect(), page) });
    blocks
}

fn capped(mut items: Vec<String>, page: &Page) -> Vec<String> {
    let most = page.rows.saturating_mul(3);
    let rest = items.len().saturating_sub(most);
    items.truncate(most);
    items.extend((rest > 0).then(|| format!("and {rest} more; `-n 0` lists them all")));
    items
}

fn opened<'a>(root: &'a RootFigures, page: &Page) -> Vec<Block<'a>> {
    let mut blocks = path(root, usize::MAX, page);
    let vectors: Vec<_> = root.vectors.iter().map(u16::to_string).collect();
    let noun = if vectors.len() == 1 { "exception" } else { "exceptions" };
    let vectors = vectors.first().map(|_| format!("It handles {noun} {}.", vectors.join(", ")));
    let obstacles = root.obstacles.iter().map(|obstacle| obstacle.message.clone());
    blocks.extend([
        Block::Asides(vectors.into_iter().collect()),
        Block::Notes { title: "Assumed", items: root.assumptions.clone() },
        Block::Notes { title: "No bound", items: obstacles.collect() },
    ]);
    blocks
}

/// Reset and every task, and as many handlers as the page has rows.
fn roots(groups: &[Vec<&RootFigures>], page: &Page) -> Grid {
    let others = groups.iter().filter(|group| group[0].kind != RootKind::Handler).count();
    let (shown, rest) = groups.split_at(groups.len().min(others.saturating_add(page.rows)));
    let rows = shown.iter().map(|group| {
        let root = group[0];
        // What is left of the main stack depends on what else is active.
        let headroom = root.headroom().filter(|it| !root.on_main_stack || it.over().is_some());
        [
            root.name.clone(),
            stack::kind(group),
            depth(root.depth, root.bounded),
            bytes(root.stack_size),
            stack::left(headroom),
            stack::status(root).to_owned(),
        ]
    });
    let rest = rest.iter().map(|group| group[0].depth).max().map(|deepest| {
        let mut row = more(rest.iter().map(Vec::len).sum(), 0);
        let unbounded = rest.iter().flatten().filter(|root| !root.bounded).count();
        row[1] = "handlers".into();
        match unbounded {
            0 => row[2] = format!("≤ {}", deepest.exact()),
            _ => row[5] = format!("{unbounded} unbounded"),
        }
        row
    });
    let mut rows: Vec<[String; 6]> = rows.chain(rest).collect();
    let widest = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let taken: usize = (1..6).filter_map(widest).map(|width| width.max(5) + 2).sum();
    let all: Vec<_> = rows.iter().map(|row| row[0].as_str()).collect();
    let short = shorten_all(&all, page.width.saturating_sub(taken).max(16));
    rows.iter_mut().zip(short).for_each(|(row, name)| row[0] = name);
    let [depth, size, left] = ["Depth", "Stack", "Left"].map(numbers);
    Grid::new([names("Root"), words("Kind"), depth, size, left, words("Status")], rows)
}

/// The worst case, and the roots that are active in it.
fn main_stack<'a>(stack: &StackFigures, page: &Page) -> Vec<Block<'a>> {
    let nesting = &stack.nesting;
    let (shown, rest) = nesting.split_at(nesting.len().min(page.rows.div_ceil(2) + 1));
    let rows = shown.iter().map(|nested| {
        let times = (nested.times > 1).then(|| format!("{} times", nested.times));
        [nested.bytes.exact(), shorten(&nested.name, page.width * 2 / 3), cell(times)]
    });
    let rest = rest.first().map(|_| {
        let mut row = more(rest.len(), 1);
        row[0] = rest.iter().map(|nested| nested.bytes).sum::<Size>().exact();
        row
    });
    let grid =
        Grid::new([numbers("Bytes"), names("Active"), words("")], rows.chain(rest).collect());

    let facts = [
        Some(depth(stack.main.used, stack.is_bounded) + &of_size(stack.room)),
        stack.main.max().map(|max| format!("budget {}", max.exact())),
        stack.headroom().map(text::headroom),
    ];
    let total = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    vec![
        Block::List { region: MAIN_STACK, total, grid },
        Block::Asides(stack::nesting(stack).into_iter().collect()),
    ]
}

fn of_size(size: Option<Size>) -> String {
    cell(size.map(|size| format!(" of {}", size.exact())))
}

/// Of a path with over twice `most` steps, the `most` largest are kept, and its start and its end.
fn path<'a>(root: &'a RootFigures, most: usize, page: &Page) -> Vec<Block<'a>> {
    let mut reached = Size::ZERO;
    let mut row = |bytes: Size, remarks: String, name: String, at: String| {
        reached = reached + bytes;
        [bytes.exact(), reached.exact(), remarks, name, at]
    };
    let mut rows = Vec::new();
    if !root.overhead.is_zero() {
        rows.push(row(root.overhead, String::new(), stack::CONTEXT.into(), String::new()));
    }
    let steps: Vec<_> = root.path.iter().zip(kept_steps(&root.path, most)).collect();
    for run in steps.chunk_by(|(_, first), (_, second)| !first && !second) {
        rows.push(match run {
            [(step, _)] => {
                row(step.bytes, stack::remarks(step), step.name.clone(), cell(step.at.as_ref()))
            }
            _ => {
                let bytes = run.iter().map(|(step, _)| step.bytes).sum();
                row(bytes, String::new(), format!("[{} more]", run.len()), String::new())
            }
        });
    }
    fit(&mut rows, page.width);
    let columns = [numbers("Frame"), numbers("Depth"), words(""), names("Function"), names("At")];
    let total = format!("{}{}", depth(root.depth, root.bounded), of_size(root.stack_size));
    vec![
        Block::List { region: &root.name, total, grid: Grid::new(columns, rows) },
        Block::Asides(stack::asides(root)),
    ]
}

fn kept_steps(path: &[PathStep], most: usize) -> Vec<bool> {
    const START: usize = 3;
    let is_short = path.len() <= most.saturating_mul(2);
    let mut kept: Vec<_> =
        (0..path.len()).map(|at| is_short || at < START || at + 1 == path.len()).collect();
    let mut largest: Vec<_> = (0..path.len()).collect();
    largest.sort_by_key(|&at| std::cmp::Reverse(path[at].bytes));
    largest.into_iter().take(most).for_each(|at| kept[at] = true);
    kept
}

fn largest_frames(stack: &StackFigures, page: &Page) -> Option<Grid> {
    let frames = stack.frames.iter().filter(|frame| !frame.size.is_zero() || frame.is_dynamic);
    let rows = frames.take(page.rows).map(|frame| {
        [
            depth(frame.size, !frame.is_dynamic),
            frame.name.to_string(),
            cell(frame.defined_at.as_ref()),
        ]
    });
    let mut rows: Vec<_> = rows.collect();
    fit(&mut rows, page.width);
    let columns = [numbers("Frame"), names("Largest frames"), names("At")];
    (!rows.is_empty()).then(|| Grid::new(columns, rows))
}
