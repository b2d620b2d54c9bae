/* Each `root_N` needs N bytes and a little more. Any wrong target needs thousands. */
#define FRAME(n) char frame[n]; __asm__ volatile("" : : "r"(frame) : "memory")
#define KEEP __asm__ volatile("" : : : "memory")
#define APART __attribute__((noipa))
#define LEAF(name, n) static void name(int x) { FRAME(n); }
LEAF(wrong, 9000) LEAF(a, 1000) LEAF(b, 2000) LEAF(c, 3000) LEAF(e, 5000) LEAF(punned, 200)
static long cast(void) { FRAME(4000); return 0; }

struct device { int id; void (*other)(int), (*done)(int), (*by_pin[4])(int), (*fire)(int); struct device *next; };
struct device first, second;
void (*hook)(int), (*unused_hook)(int) = wrong;
struct timer { int due; void (*expire)(int); };
struct job { char name[12]; struct timer timer; } job;

APART void set_done(struct device *it, void (*f)(int)) { it->done = f; }
APART void set_pin(struct device *it, int pin, void (*f)(int)) { it->by_pin[pin - 1] = f; }
APART void set_up(struct device *it, void *context) {
    struct job *own = context;
    set_done(it, a), set_pin(it, 1, c), hook = b;
    it->other = wrong, it->fire = (void (*)(int))cast, own->timer.expire = e;
}
APART void call_the_others(struct device *it) { it->other(0), unused_hook(0); KEEP; }

/* `start` is only read as the `run` of another struct, and a call of no known place fits it too. */
struct derived { void (*start)(int); int more; } derived = { punned, 1 };
struct base { void (*run)(int); };
APART void call_any(void (**it)(int)) { (*it)(0); KEEP; }
APART void root_200(struct base *it) { it->run(0); KEEP; }

APART void root_1000(struct device *it) { for (; it; it = it->next) it->done(0); }
APART void root_2000(void) { hook(0); KEEP; }
APART void root_3000(struct device *it, int pin) { it->by_pin[pin - 1](0); KEEP; }
APART void root_4000(struct device *it) { it->fire(0); KEEP; }
APART void root_5000(struct timer *it) { it->expire(0); KEEP; }
void start(void) { set_up(&first, &job); call_the_others(&second); for (;;) {} }
