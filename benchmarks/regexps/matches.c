/* Watches the methods that match, and makes their matches again with nothing around them. */

#include <ruby.h>
#include <ruby/re.h>
#include <time.h>

static VALUE listener;

/* A C method's frame is passed over when `$~` is set, so the watched program runs as it would have. */
static VALUE watched(int count, VALUE *arguments, VALUE self) {
    if (count > 0 && RTEST(listener)) {
        VALUE own = listener;
        listener = Qnil;
        rb_funcall(own, rb_intern("call"), 3, self, ID2SYM(rb_frame_this_func()), arguments[0]);
        listener = own;
    }
    return rb_call_super_kw(count, arguments, RB_PASS_CALLED_KEYWORDS);
}

static VALUE watch(VALUE self, VALUE owner, VALUE names) {
    VALUE watcher = rb_module_new();
    for (long i = 0; i < RARRAY_LEN(names); i++) {
        rb_define_method_id(watcher, rb_sym2id(RARRAY_AREF(names, i)), watched, -1);
    }
    rb_prepend_module(owner, watcher);
    return watcher;
}

static VALUE listen(VALUE self, VALUE callable) {
    return listener = callable;
}

struct place {
    long start, from;
    int is_anchored;
};

static OnigPosition match(regex_t *regex, VALUE text, struct re_registers *registers, void *argument) {
    const struct place *place = argument;
    const OnigUChar *bytes = (const OnigUChar *)RSTRING_PTR(text), *end = bytes + RSTRING_LEN(text);
    const OnigUChar *start = bytes + place->start, *from = bytes + place->from;
    return place->is_anchored ? onig_match(regex, start, end, from, registers, ONIG_OPTION_NONE)
                              : onig_search(regex, start, end, from, end, registers, ONIG_OPTION_NONE);
}

/* Each case is a text, an offset and a kind. Gives the nanoseconds for all rounds, and a sum of the results. */
static VALUE replay(VALUE self, VALUE regexp, VALUE cases, VALUE rounds) {
    const VALUE here = ID2SYM(rb_intern("here")), all = ID2SYM(rb_intern("all"));
    struct re_registers registers = {0};
    struct timespec before, after;
    long sum = 0;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &before);
    for (long round = FIX2LONG(rounds); round > 0; round--) {
        for (long i = 0; i < RARRAY_LEN(cases); i++) {
            const VALUE *one = RARRAY_CONST_PTR(RARRAY_AREF(cases, i));
            struct place place = {FIX2LONG(one[1]), FIX2LONG(one[1]), one[2] == here};
            while (rb_reg_onig_match(regexp, one[0], match, &place, &registers) >= 0) {
                for (int group = 0; group < registers.num_regs; group++) sum += 3 * registers.beg[group] + registers.end[group];
                if (one[2] != all || registers.end[0] <= place.from) break;
                place.from = registers.end[0];
            }
        }
    }
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &after);
    onig_region_free(&registers, 0);
    long nanoseconds = (after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec;
    return rb_assoc_new(LONG2NUM(nanoseconds), LONG2NUM(sum));
}

void Init_matches(void) {
    VALUE module = rb_define_module("Matches");
    rb_global_variable(&listener);
    rb_define_singleton_method(module, "watch", watch, 2);
    rb_define_singleton_method(module, "listen", listen, 1);
    rb_define_singleton_method(module, "replay", replay, 3);
}
