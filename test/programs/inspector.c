/* `depth`, `inspected` and `profiled` give the frames as a debugger and a profiler see them. */
typedef unsigned long VALUE;
VALUE rb_ary_new(void), rb_ary_push(VALUE, VALUE), rb_ary_new_from_args(long, ...), rb_funcall(VALUE, VALUE, int, ...);
VALUE rb_intern(const char *), rb_profile_frame_full_label(VALUE), rb_debug_inspector_current_depth(void);
VALUE rb_debug_inspector_open(VALUE (*)(void *, void *), void *), rb_debug_inspector_backtrace_locations(void *);
VALUE rb_debug_inspector_frame_depth(void *, long), rb_debug_inspector_frame_self_get(void *, long);
VALUE rb_debug_inspector_frame_class_get(void *, long), rb_debug_inspector_frame_binding_get(void *, long);
int rb_profile_frames(int, int, VALUE *, int *), rb_profile_thread_frames(VALUE, int, int, VALUE *, int *);
void rb_define_global_function(const char *, void *, int);

static VALUE depth(VALUE self) { return rb_debug_inspector_current_depth(); }

/* It asks for `beyond` more frames than there are. */
static VALUE describe(void *inspector, void *beyond) {
    VALUE frames = rb_ary_new(), count = rb_funcall(rb_debug_inspector_backtrace_locations(inspector), rb_intern("size"), 0);
    for (long i = 0; i < (long)(count >> 1) + (long)beyond; i++) {
        VALUE depth = rb_debug_inspector_frame_depth(inspector, i);
        rb_ary_push(frames, rb_ary_new_from_args(4, depth, rb_debug_inspector_frame_self_get(inspector, i),
            rb_debug_inspector_frame_class_get(inspector, i), rb_debug_inspector_frame_binding_get(inspector, i)));
    }
    return frames;
}

static VALUE inspected(VALUE self, VALUE beyond) { return rb_debug_inspector_open(describe, (void *)(beyond >> 1)); }

static VALUE listed(int count, VALUE *frames, int *lines) {
    VALUE found = rb_ary_new();
    for (int i = 0; i < count; i++)
        rb_ary_push(found, rb_ary_new_from_args(2, rb_profile_frame_full_label(frames[i]), (VALUE)lines[i] << 1 | 1));
    return found;
}

static VALUE profiled(VALUE self, VALUE skipped, VALUE room) {
    VALUE frames[64];
    int lines[64];
    return listed(rb_profile_frames(skipped >> 1, room >> 1, frames, lines), frames, lines);
}

static VALUE profiled_thread(VALUE self, VALUE thread) {
    VALUE frames[64];
    int lines[64];
    return listed(rb_profile_thread_frames(thread, 0, 64, frames, lines), frames, lines);
}

void Init_inspector(void) {
    rb_define_global_function("depth", depth, 0);
    rb_define_global_function("inspected", inspected, 1);
    rb_define_global_function("profiled", profiled, 2);
    rb_define_global_function("profiled_thread", profiled_thread, 1);
}
