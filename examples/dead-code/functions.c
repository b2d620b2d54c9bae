/* Eight functions, of which main calls one. */

#define APART __attribute__((noinline))

APART int add(int a, int b) { return a + b; }
APART int subtract(int a, int b) { return a - b; }
APART int multiply(int a, int b) { return a * b; }
APART int divide(int a, int b) { return a / b; }
APART int remainder_of(int a, int b) { return a % b; }
APART int larger(int a, int b) { return a > b ? a : b; }
APART int smaller(int a, int b) { return a < b ? a : b; }
APART int average(int a, int b) { return add(a, b) / 2; }

int main(void)
{
    volatile int operand = 21;
    return add(operand, operand);
}
