// Each `root_N` needs N bytes and a little more. Any wrong target needs thousands.
#define FRAME(n) char frame[n]; __asm__ volatile("" : : "r"(frame) : "memory")
#define KEEP __asm__ volatile("" : : : "memory")
#define APART __attribute__((noipa))
struct Sink { virtual void put() = 0; APART virtual void flush() { FRAME(2000); } };
struct Sensor { virtual void read(Sink &log) = 0; };
struct Other { virtual void first() { FRAME(9000); } virtual void second() { FRAME(9008); } };
struct Uart : Sink { APART void put() override { FRAME(1000); } };
struct Heat : Other, Sensor { void read(Sink &log) override { FRAME(2000); log.put(); KEEP; } };
Uart uart; Heat heat; Other other;

extern "C" {
APART void root_1000(Sink *it) { it->put(); KEEP; }
APART void root_2000(Uart *it) { it->flush(); KEEP; }
APART void root_3000(Sensor *it) { it->read(uart); KEEP; }
APART void call_the_others(Other *it) { it->first(), it->second(); KEEP; }
void start() { call_the_others(&other); for (;;) {} }
}
