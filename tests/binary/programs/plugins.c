// Loads each library that it is given, and calls them in turn.
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int main(int count, char **paths)
{
    unsigned long (*works[count])(unsigned long), value = 0;
    for (int i = 1; i < count; i++)
        works[i] = dlsym(dlopen(paths[i], RTLD_NOW), "work");
    alarm(120);
    puts("ready");
    fflush(stdout);
    for (;;)
        for (int i = 1; i < count; i++)
            value = works[i](value);
}
