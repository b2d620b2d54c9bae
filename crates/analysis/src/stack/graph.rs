//! The graph of calls, with the annotations applied.
//!
//! Its nodes are the functions, then the hubs of [`super::pointers`] twice, then a few of its own.

use std::sync::OnceLock;

use size_check_base::{Address, FastMap, FastSet, Size};

use super::annotations::{AnnotationKind, Annotations, Mismatch, Unmatched};
use super::code::FunctionId;
use super::depth::{Edge, Limit};
use super::library::{EXCLUSIONS, LIMITS, Name};
use super::pointers::{Basis, Node};
use super::program::Program;
use super::usage::{Assumption, Call, Frame, Obstacle};
use super::walk::Callee;
use crate::names::{Names, Pattern};

pub(super) struct Graph<'g, 'a> {
    pub program: &'g Program<'a>,
    pub edges: Vec<Vec<Edge>>,
    /// Of each function.
    pub frames: Vec<u64>,
    pub names: Vec<&'g Name>,
    /// The row of [`LIMITS`] of each function, once that has been asked for.
    limits: Vec<OnceLock<Option<usize>>>,
    /// The node that leads to the functions in places that no call reads.
    pub unread: usize,
    pub assumptions: FastMap<usize, Vec<Assumption>>,
    pub obstacles: FastMap<usize, Vec<Obstacle>>,
    /// The `recursion` of each function that has one, with the annotation's index.
    pub recursion: FastMap<FunctionId, (u32, usize)>,
}

/// Finds the functions that annotations name, and keeps those that name none.
pub(super) struct Matcher<'g, 'a> {
    program: &'g Program<'a>,
    names: Vec<(FunctionId, Names<'a>)>,
    pub unmatched: Vec<Unmatched>,
}

impl<'g, 'a> Matcher<'g, 'a> {
    pub fn new(program: &'g Program<'a>) -> Self {
        Self { program, names: Vec::new(), unmatched: Vec::new() }
    }

    pub fn functions(&mut self, pattern: &Pattern) -> Vec<FunctionId> {
        let code = &self.program.code;
        if self.names.is_empty() {
            let names_of = |id| match code.aliases(id) {
                [] => vec![Names::new(code.function(id).linked.to_string().into())],
                aliases => aliases.iter().map(Names::of).collect(),
            };
            let all = (0..code.functions.len())
                .flat_map(|id| names_of(id).into_iter().map(move |it| (id, it)));
            self.names = all.collect();
        }
        let matching = self.names.iter().filter(|(_, names)| names.answer_to(pattern));
        let mut functions: Vec<_> = matching.map(|&(id, _)| id).collect();
        functions.dedup();
        functions
    }

    /// The functions of one annotation.
    pub fn subjects(
        &mut self,
        kind: AnnotationKind,
        index: usize,
        pattern: &Pattern,
    ) -> Vec<FunctionId> {
        let functions = self.functions(pattern);
        if functions.is_empty() {
            self.report(kind, index, Mismatch::NoFunction);
        }
        functions
    }

    pub fn report(&mut self, kind: AnnotationKind, index: usize, mismatch: Mismatch) {
        self.unmatched.push(Unmatched { kind, index, mismatch });
    }
}

impl<'g, 'a> Graph<'g, 'a> {
    /// The processor or a kernel enters the functions of `entered`, which explains why their address
    /// is taken.
    pub fn new(
        annotations: &Annotations,
        matcher: &mut Matcher<'g, 'a>,
        entered: &FastSet<FunctionId>,
    ) -> Self {
        let program = matcher.program;
        let (pointers, count) = (&program.pointers, program.bodies.len());
        let mut graph = Self {
            program,
            edges: vec![Vec::new(); count],
            frames: program.bodies.iter().map(|body| body.frame).collect(),
            names: (0..count).map(|id| program.code.name(id)).collect(),
            limits: vec![OnceLock::new(); count],
            unread: 0,
            assumptions: FastMap::default(),
            obstacles: FastMap::default(),
            recursion: FastMap::default(),
        };
        // A task that never returns is no callback, whatever holds its address.
        let is_callable = |node: &Node| match *node {
            Node::Function(id) => !entered.contains(&id) || program.bodies[id].summary.returns,
            Node::Hub(_) => true,
        };
        for hub in &pointers.hubs {
            graph.add_hub(hub.iter().copied().filter(is_callable));
        }
        // Nor is any task guessed to be one, so guesses go through a copy of the hubs without them.
        let handlers: FastSet<_> = program.vectors.handlers.iter().map(|&(_, id)| id).collect();
        for hub in &pointers.hubs {
            graph.add_hub(hub.iter().filter_map(|&node| match node {
                Node::Function(id) if entered.contains(&id) && !handlers.contains(&id) => None,
                Node::Function(_) => Some(node).filter(is_callable),
                Node::Hub(id) => Some(Node::Hub(pointers.hubs.len() + id)),
            }));
        }

        let (stated_sites, stated_targets) = graph.stated_calls(annotations, matcher);
        let unexplained = |ids: &'g [FunctionId]| {
            let ids = ids.iter().filter(|id| !entered.contains(id) && !stated_targets.contains(id));
            ids.map(|&id| Node::Function(id))
        };
        let lost = graph.add_hub(unexplained(&pointers.lost));
        graph.unread = graph.add_hub(unexplained(&pointers.unread));
        if !graph.edges[graph.unread].is_empty() {
            graph.assume(graph.unread, Assumption::UnreadEntriesDoNotNest);
        }

        let mut stated_frames = FastSet::default();
        for (index, (pattern, size)) in annotations.frames.iter().enumerate() {
            for id in matcher.subjects(AnnotationKind::Frame, index, pattern) {
                graph.frames[id] = graph.frames[id].max(size.0);
                stated_frames.insert(id);
            }
        }
        for (index, (pattern, most)) in annotations.recursion.iter().enumerate() {
            let functions = matcher.subjects(AnnotationKind::Recursion, index, pattern);
            graph.recursion.extend(functions.into_iter().map(|id| (id, (*most, index))));
        }
        for id in 0..count {
            graph.add_notes(id, stated_frames.contains(&id));
            graph.add_calls(id, &stated_sites, lost);
        }
        graph
    }

    fn node(&self, node: Node) -> usize {
        match node {
            Node::Function(id) => id,
            Node::Hub(id) => self.frames.len() + id,
        }
    }

    fn add_hub(&mut self, nodes: impl Iterator<Item = Node>) -> usize {
        let mut targets: Vec<_> = nodes.map(|node| self.node(node)).collect();
        targets.sort_unstable();
        targets.dedup();
        self.edges.push(
            targets
                .into_iter()
                .map(|to| Edge { to, held: 0, site: 0, call: Call::Direct })
                .collect(),
        );
        self.edges.len() - 1
    }

    fn assume(&mut self, node: usize, assumption: Assumption) {
        let known = self.assumptions.entry(node).or_default();
        known.extend((!known.contains(&assumption)).then_some(assumption));
    }

    /// The nodes that each call with a `calls` annotation leads to, and all functions among those.
    fn stated_calls(
        &mut self,
        annotations: &Annotations,
        matcher: &mut Matcher,
    ) -> (StatedSites, FastSet<FunctionId>) {
        let (mut stated, mut all_targets) = (StatedSites::default(), FastSet::default());
        if annotations.calls.is_empty() {
            return (stated, all_targets);
        }
        let program = self.program;
        let mut sites = Vec::new();
        for (id, body) in program.bodies.iter().enumerate() {
            for call in &body.calls {
                let inlined = body
                    .inlined_at(call.site)
                    .iter()
                    .filter_map(|it| program.pointers.inlined.get(it));
                let inlined = inlined.map(|name| Names::new(name.into()));
                if !matches!(call.callee, Callee::Direct(address) if program.code.starting_at(address).is_some())
                {
                    sites.push((id, call.site, inlined.collect::<Vec<_>>()));
                }
            }
        }
        for (index, (caller, patterns)) in annotations.calls.iter().enumerate() {
            let (mut targets, reported) = (Vec::new(), matcher.unmatched.len());
            for (target, pattern) in patterns.iter().enumerate() {
                let functions = matcher.functions(pattern);
                if functions.is_empty() {
                    matcher.report(AnnotationKind::Calls, index, Mismatch::NoTarget(target));
                }
                targets.extend(functions);
            }
            let is_whole = matcher.unmatched.len() == reported;
            let (callers, mut has_effect) = (matcher.functions(caller), false);
            let hub = self.add_hub(targets.iter().map(|&id| Node::Function(id)));
            for (id, site, inlined) in &sites {
                if callers.binary_search(id).is_ok()
                    || inlined.iter().any(|it| it.answer_to(caller))
                {
                    let known = stated.entry((*id, *site)).or_default();
                    known.hubs.push(hub);
                    known.is_partial |= !is_whole;
                    has_effect = true;
                }
            }
            match has_effect {
                true => all_targets.extend(targets.into_iter().filter(|_| is_whole)),
                false if callers.is_empty() => {
                    matcher.report(AnnotationKind::Calls, index, Mismatch::NoFunction)
                }
                false => matcher.report(AnnotationKind::Calls, index, Mismatch::NoEffect),
            }
        }
        (stated, all_targets)
    }

    fn add_notes(&mut self, id: FunctionId, has_stated_frame: bool) {
        let (body, function) = (&self.program.bodies[id], || self.program.code.function(id));
        let site = Address::new;
        let dynamic = body
            .dynamic_at
            .map(|at| Obstacle::DynamicFrame { function: function(), site: site(at) });
        let unreadable = body
            .unreadable_at
            .map(|at| Obstacle::UnreadableCode { function: function(), site: site(at) });
        let switch = body.switches_stack.then(|| Assumption::SwitchesStack(function()));
        if has_stated_frame {
            self.assume(id, Assumption::StatedFrame(function(), Size(self.frames[id])));
        } else if dynamic.is_some() || unreadable.is_some() {
            self.obstacles.entry(id).or_default().extend(dynamic.into_iter().chain(unreadable));
        }
        for exclusion in EXCLUSIONS {
            if self.names[id].excludes(exclusion) {
                self.assume(id, Assumption::Library(exclusion.fact));
            }
        }
        switch.into_iter().for_each(|assumption| self.assume(id, assumption));
    }

    fn add_calls(&mut self, id: FunctionId, stated: &StatedSites, lost: usize) {
        let (program, frame) = (self.program, self.frames[id]);
        let (body, mut edges, mut unknown_at) = (&program.bodies[id], Vec::new(), None);
        for call in &body.calls {
            let held =
                if call.is_tail && call.held == 0 { 0 } else { call.held + (frame - body.frame) };
            let edge = |to, kind| Edge { to, held, site: call.site, call: kind };
            let stated = stated.get(&(id, call.site));
            edges.extend(stated.iter().flat_map(|it| &it.hubs).map(|&hub| edge(hub, Call::Stated)));
            if stated.is_some_and(|it| !it.is_partial) {
                self.assume(id, Assumption::StatedCalls(program.code.function(id)));
            } else if let Callee::Direct(address) = call.callee {
                match program.code.starting_at(address) {
                    Some(callee) => edges.push(edge(callee, Call::Direct)),
                    // A weak function that nothing defines, which the caller tests for.
                    None if address == 0 => {}
                    None => unknown_at = unknown_at.or(Some(call.site)),
                }
            } else if let Some(site) = program.pointers.sites.get(&(id, call.site)) {
                edges.push(edge(self.node(Node::Hub(site.followed)), Call::Followed));
                let is_sure = site.basis == Basis::StrictTypes;
                let guess = if is_sure { Call::Followed } else { Call::Guessed };
                edges.extend(site.guessed.iter().map(|&hub| {
                    edge(self.node(Node::Hub(program.pointers.hubs.len() + hub)), guess)
                }));
                unknown_at = unknown_at.or(site.is_unknown.then_some(call.site));
                let assumption = match site.basis {
                    Basis::Constants => continue,
                    Basis::Types | Basis::StrictTypes => Assumption::PointersKeepTheirTypes,
                    Basis::Library(fact) => Assumption::Library(fact),
                    Basis::Nothing => Assumption::CallsStayInImage,
                };
                self.assume(id, assumption);
                if !matches!(site.basis, Basis::Library(_)) {
                    edges.extend([lost, self.unread].map(|hub| edge(hub, Call::Guessed)));
                }
            }
        }
        if let Some(site) = unknown_at.map(Address::new) {
            let obstacle = Obstacle::UnknownCall { function: program.code.function(id), site };
            self.obstacles.entry(id).or_default().push(obstacle);
        }
        self.edges[id] = edges;
    }

    pub fn is_function(&self, node: usize) -> bool {
        node < self.frames.len()
    }

    pub fn frame(&self, id: FunctionId) -> Frame {
        let is_dynamic = self.program.bodies[id].dynamic_at.is_some();
        Frame { function: self.program.code.function(id), size: Size(self.frames[id]), is_dynamic }
    }

    /// A function with a `recursion` is a group of its own, after those of the libraries.
    pub fn limit(&self, node: usize) -> Option<Limit> {
        match self.recursion.get(&node) {
            Some(&(most, _)) => Some(Limit { group: LIMITS.len() + node, most }),
            None if self.is_function(node) => {
                let row = self.limits[node].get_or_init(|| self.names[node].limit());
                row.map(|group| Limit { group, most: LIMITS[group].most })
            }
            None => None,
        }
    }

    pub fn assumption_of(&self, id: FunctionId, limit: Limit) -> Assumption {
        match LIMITS.get(limit.group) {
            Some(known) => Assumption::Library(known.fact),
            None => Assumption::StatedRecursion(self.program.code.function(id), limit.most),
        }
    }
}

/// By the function and the address of the call.
type StatedSites = FastMap<(FunctionId, u64), Stated>;

#[derive(Default)]
struct Stated {
    hubs: Vec<usize>,
    /// A target matches nothing. It must not lower a bound, so the call keeps its own candidates too.
    is_partial: bool,
}
