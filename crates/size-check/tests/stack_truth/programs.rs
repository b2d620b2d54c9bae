//! Writes random C programs whose deepest paths lead through function pointers.
//!
//! A bound is only tested by the deepest path, so a program has a dozen handlers, and each runs a
//! chain of calls of its own. Every link of a chain is one of [`LINKS`], and may also reach a decoy
//! with a small frame. An analysis that loses any link gives too low a bound for that handler.

use std::fmt::Write;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

/// As many as `sources/startup.c` has vectors for.
pub const HANDLERS: usize = 12;
pub const UNITS: [&str; 2] = ["main", "other"];

/// A way for one function to reach the next.
///
/// In the C text, `#` makes a name unique, `FN` is the callee's type, `NEXT` the callee and `DECOY`
/// another function of that type. `HELPER` stands for a linkage, and `ARGS` for the arguments.
struct Link {
    name: &'static str,
    definitions: &'static str,
    /// What `main` runs before any handler.
    setup: &'static str,
    /// Statements that leave the callee's result in `r`.
    call: &'static str,
}

const fn link(name: &'static str, [definitions, setup, call]: [&'static str; 3]) -> Link {
    Link { name, definitions, setup, call }
}

#[rustfmt::skip]
const LINKS: &[Link] = &[
    link("direct", ["", "", "r = NEXT(ARGS);"]),
    link("alias", [
        "HELPER int real#(void) { return NEXT(ARGS); }\n\
         int weak#(void) __attribute__((weak, alias(\"real#\")));",
        "", "r = weak#();"]),
    link("switch", ["", "",
        "switch (one + 3) { case 0: r = DECOY(ARGS); break; case 1: sink = 7; case 2: r = sink * 3; \
         break; case 3: sink = 9; break; case 4: r = NEXT(ARGS); break; case 5: r = sink / 5; break; \
         case 6: sink++; break; case 7: r = sink ^ 77; }"]),
    link("computed goto", ["", "",
        "static void *const to[] = { &&near, &&far }; goto *to[one]; \
         far: sink = NEXT(ARGS); near: r = sink;"]),
    link("choice", ["", "", "FN *f = zero ? DECOY : NEXT; sink = 1; r = f(ARGS);"]),
    link("loop", ["", "",
        "FN *f = DECOY; for (int i = 0; i <= one; i++) { r += f(ARGS); f = NEXT; }"]),
    link("constant table", [
        "static FN *const table#[] = { DECOY, 0, DECOY, NEXT };", "", "r = table#[one + 2](ARGS);"]),
    link("table from one", [
        "static FN *const table#[] = { DECOY, NEXT };", "", "r = table#[(one + 9) - 9 * one](ARGS);"]),
    link("table of records", [
        "static const struct { const char *name; FN *run; short id; } rows#[] = \
         { { \"a\", DECOY, 0 }, { \"b\", DECOY, 5 }, { \"c\", NEXT, 1 } };",
        "", "for (int i = 0; i < 2 + one; i++) if (rows#[i].id == one) r = rows#[i].run(ARGS);"]),
    link("table of tables", [
        "static FN *const low#[] = { DECOY, DECOY }, *const high#[] = { DECOY, NEXT };\n\
         static FN *const *const both#[] = { low#, high# };",
        "", "r = both#[one][one](ARGS);"]),
    link("table in RAM", [
        "FN *table#[3] = { DECOY, DECOY, DECOY };", "table#[one] = NEXT;", "r = table#[1](ARGS);"]),
    link("table on the stack", ["", "", "FN *local[] = { DECOY, NEXT, DECOY }; r = local[one](ARGS);"]),
    link("table in a section", [
        "__attribute__((section(\".hooks\"), used)) static const struct hook hook# = \
         { #, (void (*)(void))NEXT };",
        "", "for (const struct hook *h = hooks_start; h < hooks_end; h++) \
             if (h->id == #) r = ((FN *)h->run)(ARGS);"]),
    link("initialised variable", ["FN *volatile hook# = NEXT;", "", "r = hook#(ARGS);"]),
    link("replaced variable", [
        "FN *hook# = DECOY;\nHELPER void set#(FN *f) { if (one) hook# = f; }",
        "set#(NEXT);", "r = hook#(ARGS);"]),
    link("constant operations", [
        "struct ops# { int id; FN *open, *run; };\n\
         static const struct ops# a# = { 1, DECOY, DECOY }, b# = { 2, DECOY, NEXT };\n\
         const struct ops# *volatile device# = &a#;",
        "device# = &b#;", "r = device#->run(ARGS);"]),
    link("registered callback", [
        "struct timer# { int period; FN *expired; } timers#[2];\n\
         HELPER void start#(struct timer# *t, FN *f) { t->expired = f; }",
        "start#(&timers#[zero], DECOY); start#(&timers#[one], NEXT);",
        "r = timers#[one].expired(ARGS);"]),
    link("list", [
        "struct node# { struct node# *next; FN *run; } first# = { 0, DECOY }, second#, *head#;",
        "second#.run = NEXT; first#.next = &second#; if (one) head# = &first#;",
        "for (struct node# *n = head#; n; n = n->next) r += n->run(ARGS);"]),
    link("record on the stack", [
        "struct job# { int id; FN *run; };\nHELPER int do#(struct job# *j) { return j->run(ARGS); }",
        "", "struct job# j = { 1, DECOY }; do#(&j); j.run = NEXT; r = do#(&j);"]),
    link("record changed by a callee", [
        "struct job# { int id; FN *run; };\nHELPER void fill#(struct job# *j) { if (one) j->run = NEXT; }",
        "", "struct job# j = { 1, DECOY }; fill#(&j); r = j.run(ARGS);"]),
    link("field to field", [
        "struct config# { FN *done; } config# = { DECOY };\nstruct state# { int busy; FN *done; } state# = { 0, DECOY };\n\
         HELPER void apply#(struct state# *s, const struct config# *c) { s->done = c->done; }",
        "if (one) config#.done = NEXT; KEEP(); apply#(&state#, &config#);", "r = state#.done(ARGS);"]),
    link("record as another type", [
        "struct base# { FN *run; } plain# = { DECOY };\n\
         struct derived# { FN *start; int more; } derived# = { NEXT, 1 };\n\
         struct base# *volatile object# = &plain#;",
        "object# = (struct base# *)&derived#;", "r = object#->run(ARGS);"]),
    link("union", [
        "union { FN *run; void (*other)(char); uintptr_t word; } either# = { DECOY };",
        "if (one) either#.word = (uintptr_t)NEXT;", "r = either#.run(ARGS);"]),
    link("argument", [
        "HELPER int apply#(FN *f) { return f(ARGS); }", "", "apply#(DECOY); r = apply#(NEXT);"]),
    link("sixth argument", [
        "HELPER int apply#(int a, int b, int c, int d, int e, FN *f) \
         { sink = a + b + c + d + e; return f(ARGS); }",
        "", "apply#(1, 2, 3, 4, 5, DECOY); r = apply#(zero, one, zero, one, zero, NEXT);"]),
    link("variadic argument", [
        "HELPER int apply#(int n, ...) { va_list v; va_start(v, n); FN *f = va_arg(v, FN *); \
         va_end(v); return f(ARGS); }",
        "", "r = apply#(1, NEXT);"]),
    link("result", ["HELPER FN *pick#(int n) { return n ? NEXT : DECOY; }", "", "r = pick#(one)(ARGS);"]),
    link("out parameter", [
        "HELPER void pick#(FN **f) { if (one) *f = NEXT; }",
        "", "FN *f = DECOY; pick#(&f); r = f(ARGS);"]),
    link("void pointer", [
        "void *volatile context#;", "context# = DECOY; context# = NEXT;", "r = ((FN *)context#)(ARGS);"]),
    link("bytes of a queue", [
        "volatile char queue#[4];\n\
         HELPER void move#(volatile void *to, const volatile void *from) \
         { for (int i = 0; i < 4; i++) ((volatile char *)to)[i] = ((const volatile char *)from)[i]; }",
        "FN *f = NEXT; move#(queue#, &f);", "FN *f = DECOY; move#(&f, queue#); r = f(ARGS);"]),
    link("cast to the field's type", [
        "typedef int other#(struct other# *);\nHELPER int cast#(char *unused) { return NEXT(ARGS) + 1; }\n\
         HELPER int fits#(struct other# *unused) { return sink; }\n\
         struct { other# *volatile run; } slot# = { fits# };",
        "slot#.run = (other# *)cast#;", "r = slot#.run(0);"]),
    link("cast, and also called by its own type", [
        "typedef int other#(struct other# *);\nHELPER int fits#(struct other# *unused) { return sink; }\n\
         HELPER int cast#(struct own# *unused) { return NEXT(ARGS) + 1; }\n\
         int (*volatile own#)(struct own# *) = cast#;\nother# *volatile slot# = fits#;",
        "if (zero) own#(0); slot# = (other# *)cast#;", "r = slot#(0);"]),
];

/// Links that repeat, so that no bound should be given unless the compiler makes a loop of them.
#[rustfmt::skip]
const CYCLES: &[Link] = &[
    link("recursion", [
        "HELPER int walk#(int n) { FRAME(40); int r = n ? walk#(n - 1) : NEXT(ARGS); KEEP(); return r; }",
        "", "r = walk#(one + 3);"]),
    link("mutual recursion", [
        "int odd#(int n);\nHELPER int even#(int n) { FRAME(24); return n ? odd#(n - 1) + sink : NEXT(ARGS); }\n\
         int odd#(int n) { FRAME(56); return even#(n - 1) + sink; }",
        "", "r = even#(one + 5);"]),
    link("recursion through a pointer", [
        "int (*volatile again#)(struct again# *, int);\n\
         HELPER int walk#(struct again# *a, int n) { FRAME(72); return n ? again#(a, n - 1) + sink : NEXT(ARGS); }",
        "again# = walk#;", "r = walk#(0, one + 3);"]),
    link("helper that is entered twice", [
        "HELPER int apply#(int (*f)(struct twice# *)) { FRAME(88); return f(0) + sink; }\n\
         HELPER int inner#(struct twice# *unused) { return NEXT(ARGS) + 1; }\n\
         HELPER int outer#(struct twice# *unused) { return apply#(inner#) + 1; }",
        "", "r = apply#(outer#);"]),
    link("array of run-time size", ["", "", "char sized[one * 200]; USE(sized); r = NEXT(ARGS); KEEP();"]),
];

/// What a function does ahead of its call. `BYTES` is a random size.
const FRAMES: &[&str] = &[
    "",
    "",
    "FRAME(BYTES);",
    "FRAME(BYTES);",
    "if (zero) return 0; FRAME(BYTES);",
    "{ FRAME(BYTES); } { FRAME(24); }",
    "_Alignas(32) char aligned[BYTES]; USE(aligned);",
    "USE(__builtin_alloca(BYTES));",
    "sink = sum(3, one, 2, 3);",
    "struct large value = { { one } }; sink = by_value(zero, value);",
    "sink = (int)(((long long)one << 40) / (one + 2));",
    "float a = one, b = zero, c = sink; sink = sum(0); sink = a * b + c;",
    "int a = one, b = zero, c = one, d = zero, e = one, f = zero, g = one, h = zero, i = one; \
     sum(0); sink = a; sink = b; sink = c; sink = d; sink = e; sink = f; sink = g; sink = h; sink = i;",
    "if (zero) stop();",
];

const SHARED_DECLARATIONS: &str = "#include \"prelude.h\"
struct large { int words[9]; };
struct hook { int id; void (*run)(void); };
extern const struct hook hooks_start[], hooks_end[];
int sum(int count, ...), by_value(int first, struct large value);
_Noreturn void stop(void);
";

const SHARED_DEFINITIONS: &str = "
int sum(int count, ...) {
    va_list values; va_start(values, count);
    int total = sink;
    while (count--) total += va_arg(values, int);
    va_end(values);
    return total;
}
NOINLINE int by_value(int first, struct large value) { USE(&value); return first; }
NOINLINE void stop(void) { FRAME(16); for (;;) sink = 1; }
";

pub struct Program {
    /// The text of each of [`UNITS`].
    pub sources: [String; 2],
    /// For each handler, the names of its links.
    pub chains: Vec<Vec<&'static str>>,
}

struct Writer {
    random: TestRng,
    declarations: String,
    definitions: [String; 2],
    /// The body of `main`.
    setup: String,
    next_id: usize,
}

impl Program {
    pub fn new(seed: u64) -> Self {
        let mut writer = Writer {
            random: TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4)),
            declarations: SHARED_DECLARATIONS.into(),
            definitions: [String::new(), SHARED_DEFINITIONS.into()],
            setup: String::new(),
            next_id: 0,
        };
        // Most programs have no cycle, so that the main stack as a whole has a bound to test.
        let has_cycles = writer.below(3) == 0;
        let chains = (0..HANDLERS).map(|irq| writer.handler(irq, has_cycles)).collect();
        let Writer { declarations, definitions: [first, second], setup, .. } = writer;
        let main = format!(
            "int main(void) {{\n{setup}*(volatile uint32_t *)0xe000e100 = ~0u;\n\
             *(volatile uint32_t *)0xe000e400 = 0x004080c0;\n\
             for (int irq = 0; irq < {HANDLERS}; irq++) PEND(irq);\nreturn 0;\n}}\n"
        );
        let sources = [format!("{declarations}{first}{main}"), format!("{declarations}{second}")];
        Self { sources, chains }
    }
}

/// A function's type. Its first parameter points to a struct that tells it from other types.
struct Signature {
    name: String,
    parameters: String,
    arguments: &'static str,
}

impl Writer {
    fn below(&mut self, limit: usize) -> usize {
        self.random.next_u32() as usize % limit
    }

    fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len())]
    }

    fn id(&mut self) -> usize {
        self.next_id += 1;
        self.next_id
    }

    /// Half of the functions share their type with others that are as far from their chain's end.
    fn signature(&mut self, height: usize) -> Signature {
        const REST: [(&str, &str); 4] = [
            ("", "0"),
            (", int p1", "0, one"),
            (", float p1, long long p2", "0, 1.5f, 2"),
            (", int p1, int p2, int p3, int p4, int p5", "0, 1, 2, 3, 4, 5"),
        ];
        let id = self.id();
        let (tag, (rest, arguments)) = match self.below(2) {
            0 => (format!("shared{height}"), REST[height % REST.len()]),
            _ => (format!("tag{id}"), *self.pick(&REST)),
        };
        let parameters = format!("struct {tag} *p0{rest}");
        writeln!(self.declarations, "struct {tag}; typedef int type{id}({parameters});").unwrap();
        Signature { name: format!("type{id}"), parameters, arguments }
    }

    /// Returns its name.
    fn function(&mut self, unit: usize, signature: &Signature, body: &str) -> String {
        let name = format!("f{}", self.id());
        let attribute = self.pick(&["", "NOINLINE "]);
        let Signature { name: kind, parameters, .. } = signature;
        writeln!(self.declarations, "{kind} {name};").unwrap();
        writeln!(self.definitions[unit], "{attribute}int {name}({parameters}) {{ {body} }}")
            .unwrap();
        name
    }

    fn frame(&mut self) -> String {
        let most = *self.pick(&[40, 40, 200, 700]);
        let bytes = 1 + self.below(most);
        self.pick(FRAMES).replace("BYTES", &bytes.to_string())
    }

    /// Writes the chain from its end, and returns the names of its links.
    fn handler(&mut self, irq: usize, has_cycles: bool) -> Vec<&'static str> {
        // The first four have rising priorities, and each may be interrupted by the next.
        let nest =
            if irq < 3 && self.below(2) == 0 { format!("PEND({irq} + 1);") } else { "".into() };
        let most = *self.pick(&[300, 1500, 6000]);
        let leaf = format!("FRAME({}); {nest} return sink;", 100 + self.below(most));
        let mut signature = self.signature(0);
        let unit = self.below(2);
        let mut next = self.function(unit, &signature, &leaf);

        let mut names = Vec::new();
        for height in 1..=1 + self.below(3) {
            let links = if has_cycles && self.below(6) == 0 { CYCLES } else { LINKS };
            let link = self.pick(links);
            let (id, unit) = (self.id(), self.below(2));
            let decoy = self.function(1 - unit, &signature, &format!("return sink + {id};"));
            let helper = *self.pick(&["static", "static NOINLINE", "NOINLINE"]);
            let [definitions, setup, call] =
                [link.definitions, link.setup, link.call].map(|text| {
                    (text.replace('#', &id.to_string()).replace("HELPER", helper))
                        .replace("FN", &signature.name)
                        .replace("NEXT", &next)
                        .replace("DECOY", &decoy)
                        .replace("ARGS", signature.arguments)
                });
            let tags = ["other", "own", "again", "twice"].map(|tag| format!("struct {tag}{id};"));
            writeln!(self.declarations, "{} void setup{id}(void);", tags.concat()).unwrap();
            writeln!(self.definitions[unit], "{definitions}\nvoid setup{id}(void) {{ {setup} }}")
                .unwrap();
            writeln!(self.setup, "setup{id}();").unwrap();

            let (frame, after) = (self.frame(), self.pick(&["", "KEEP();"]));
            let body = format!("int r = 0; {frame} {{ {call} }} {after} return r;");
            signature = self.signature(height);
            next = self.function(unit, &signature, &body);
            names.insert(0, link.name);
        }
        let arguments = signature.arguments;
        writeln!(self.definitions[0], "void irq{irq}(void) {{ {next}({arguments}); }}").unwrap();
        names
    }
}
