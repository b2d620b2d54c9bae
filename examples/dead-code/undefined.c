/* Nothing defines send_report, and nothing calls its only caller. The link fails, unless the
   linker can drop never_called. */

void send_report(int code);

void never_called(void)
{
    send_report(7);
}

int main(void)
{
    return 0;
}
