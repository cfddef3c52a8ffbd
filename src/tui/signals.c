#include "signals.h"

#include "whystall/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static const int queued[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH};
static const int fatal[] = {SIGSEGV, SIGBUS,  SIGILL,  SIGFPE, SIGABRT,
                            SIGTRAP, SIGXCPU, SIGUSR1, SIGUSR2};

static struct sigaction old_queued[COUNT_OF(queued)], old_fatal[COUNT_OF(fatal)];
static sigset_t old_mask;
static int ends[2];
static void (*rescue_terminal)(void);

static void enqueue(int number)
{
    int saved = errno;
    char byte = (char)number;
    // A full pipe has plenty to wake its reader.
    ssize_t ignored = write(ends[1], &byte, 1);
    (void)ignored;
    errno = saved;
}

static void crash(int number)
{
    rescue_terminal();
    raise(number);
}

int signals_catch(void (*rescue)(void))
{
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return -1;
    rescue_terminal = rescue;
    sigset_t wanted;
    sigemptyset(&wanted);
    for (size_t i = 0; i < COUNT_OF(queued); i++) {
        sigaction(queued[i], &(struct sigaction){.sa_handler = enqueue, .sa_flags = SA_RESTART},
                  &old_queued[i]);
        sigaddset(&wanted, queued[i]);
    }
    // Another handler, such as a sanitizer's, knows better.
    for (size_t i = 0; i < COUNT_OF(fatal); i++) {
        sigaction(fatal[i], NULL, &old_fatal[i]);
        if (old_fatal[i].sa_handler == SIG_DFL)
            sigaction(fatal[i],
                      &(struct sigaction){.sa_handler = crash, .sa_flags = (int)SA_RESETHAND},
                      NULL);
    }
    pthread_sigmask(SIG_UNBLOCK, &wanted, &old_mask);
    return ends[0];
}

void signals_release(void)
{
    pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
    for (size_t i = 0; i < COUNT_OF(queued); i++)
        sigaction(queued[i], &old_queued[i], NULL);
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        if (old_fatal[i].sa_handler == SIG_DFL)
            sigaction(fatal[i], &old_fatal[i], NULL);
    close(ends[0]);
    close(ends[1]);
}

int signals_take(void)
{
    char byte = 0;
    return read(ends[0], &byte, 1) == 1 ? byte : 0;
}

bool signal_ends_program(int number)
{
    return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

void signals_suspend(void)
{
    struct sigaction ours;
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    raise(SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
}
