unsigned long work(unsigned long value);
volatile unsigned long sink;

int main(void)
{
    for (int i = 0; i < 50; i++)
        sink = work(sink);
    return 0;
}
