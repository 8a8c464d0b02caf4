/* Calls rb_profile_frames from a signal handler while a block runs: `step` after every machine instruction,
 * and `tick` from a timer. Each returns the distinct stacks, as lists of [label, line]. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#include "stepping.h"

typedef unsigned long VALUE;
VALUE rb_ary_new(void), rb_ary_push(VALUE, VALUE), rb_assoc_new(VALUE, VALUE), rb_int2inum(long), rb_yield(VALUE);
VALUE rb_profile_frame_full_label(VALUE);
int rb_profile_frames(int, int, VALUE *, int *);
void rb_define_global_function(const char *, void *, int);

enum { DEPTH = 48, ROOM = 4096 };
static struct stack { VALUE frames[DEPTH]; int lines[DEPTH]; long depth; } stacks[ROOM];
static volatile long count, is_stepping;

static void sample(int signal, siginfo_t *info, void *context) {
    if (signal == SIGTRAP) go_on(&((ucontext_t *)context)->uc_mcontext, is_stepping);
    struct stack now = {0};
    now.depth = rb_profile_frames(0, DEPTH, now.frames, now.lines);
    for (long index = count; index--;)
        if (!memcmp(&stacks[index], &now, sizeof now)) return;
    if (count == ROOM) abort();
    stacks[count++] = now;
}

static VALUE take_stacks(void) {
    VALUE all = rb_ary_new();
    for (struct stack *stack = stacks; stack < stacks + count; stack++) {
        VALUE list = rb_ary_new();
        for (int at = 0; at < stack->depth; at++)
            rb_ary_push(list, rb_assoc_new(rb_profile_frame_full_label(stack->frames[at]), rb_int2inum(stack->lines[at])));
        rb_ary_push(all, list);
    }
    count = 0;
    return all;
}

static void sample_on(int signal) {
    sigaction(signal, &(struct sigaction){.sa_sigaction = sample, .sa_flags = SA_SIGINFO | SA_RESTART}, 0);
}

static VALUE step(VALUE self) {
    sample_on(SIGTRAP);
    is_stepping = 1;
    raise(SIGTRAP);
    rb_yield(self);
    is_stepping = 0;
    return take_stacks();
}

static VALUE tick(VALUE self) {
    sample_on(SIGALRM);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, 0);
    rb_yield(self);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, 0);
    return take_stacks();
}

void Init_sampler(void) {
    rb_define_global_function("step", step, 0);
    rb_define_global_function("tick", tick, 0);
}
