/* The calls are not in the order of the stubs. */
int fn1(void), fn2(void), fn3(void), fn4(void);

int main(void)
{
    int sum = fn4();

    sum += fn1();
    sum += fn2();
    sum += fn3();
    return sum != 10;
}
