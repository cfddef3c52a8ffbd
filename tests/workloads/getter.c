// The slow load is all that its function does: the samples land on the return.
// expect: verdict=load-miss level=L3|DRAM field=account.partner footprint=268435456
#include "workload.h"

struct account {
    uint64_t balance;
    struct account *partner;
    char name[48];
};

enum { ACCOUNTS = 1 << 22, STEPS = 1 << 18 };

KERNEL struct account *partner_of(const struct account *account)
{
    return account->partner; // CULPRIT
}

KERNEL struct account *follow(struct account *account, long steps)
{
    while (steps--)
        account = partner_of(account);
    return account;
}

int main(void)
{
    struct account *accounts = allocate(ACCOUNTS * sizeof *accounts), *at = accounts;
    uint32_t *order = random_cycle(ACCOUNTS);
    for (size_t i = 0; i < ACCOUNTS; i++)
        accounts[i].partner = &accounts[order[i]];
    REPEAT((uintptr_t)(at = follow(at, STEPS)), STEPS);
}
