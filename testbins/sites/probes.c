/* Fires one USDT probe five times, and another three times if its semaphore is set. */
#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

__attribute__((section(".probes"))) volatile unsigned short shop_sale_semaphore, shop_refund_semaphore;

int main(int argc, char **argv)
{
    for (int i = 0; i < 5 * argc; i++)
        STAP_PROBE2(shop, sale, i, argv);
    for (int i = 0; i < 3 * argc; i++)
        if (shop_refund_semaphore)
            STAP_PROBE(shop, refund);
    return 0;
}
