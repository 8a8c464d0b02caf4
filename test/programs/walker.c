/* `walk(count)` follows frame pointers as the kernel does for `perf record -g`, and returns the addresses. */
typedef unsigned long VALUE;
VALUE rb_ary_new(void), rb_ary_push(VALUE, VALUE), rb_uint2inum(VALUE);
void rb_define_global_function(const char *, void *, int);

static VALUE walk(VALUE self, VALUE count) {
    VALUE found = rb_ary_new(), *record = __builtin_frame_address(0);
    for (VALUE left = count >> 1; left--; record = (VALUE *)record[0]) rb_ary_push(found, rb_uint2inum(record[1]));
    return found;
}

void Init_walker(void) { rb_define_global_function("walk", walk, 1); }
