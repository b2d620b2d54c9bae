/* Two functions that each read a global of their own. main calls one of them. */

int unused_limit = 200;
int used_limit = 100;

__attribute__((noinline)) int read_unused_limit(void) { return unused_limit; }
__attribute__((noinline)) int read_used_limit(void) { return used_limit; }

int main(void)
{
    return read_used_limit();
}
