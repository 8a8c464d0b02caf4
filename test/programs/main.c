/* When preloaded, this runs the Ruby whose functions the program has, and never returns. */

#include <locale.h>
#include <stdlib.h>

void ruby_sysinit(int *, char ***);
void ruby_init_stack(void *);
void ruby_init(void);
void *ruby_options(int, char **);
int ruby_run_node(void *);

__attribute__((constructor)) static void run(int count, char **arguments) {
    void *bottom;
    setlocale(LC_CTYPE, "");
    ruby_sysinit(&count, &arguments);
    ruby_init_stack(&bottom);
    ruby_init();
    exit(ruby_run_node(ruby_options(count, arguments)));
}
