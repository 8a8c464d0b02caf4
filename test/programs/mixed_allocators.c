/* An extension that gives each allocator's memory to the other, as real ones do, and changes the VM's buffers. */
#include <stdlib.h>
#include <string.h>

typedef unsigned long VALUE;
void *ruby_xmalloc(size_t), *ruby_xmalloc2(size_t, size_t), *ruby_xrealloc(void *, size_t), ruby_xfree(void *);
char *ruby_strdup(const char *), *rb_string_value_ptr(VALUE *);
void *rb_st_init_numtable(void), rb_st_free_table(void *), *rb_thread_call_without_gvl(void *(*)(void *), void *, void *, void *);
int rb_st_insert(void *, VALUE, VALUE), rb_st_lookup(void *, VALUE, VALUE *);
VALUE rb_str_new(const char *, long), rb_str_resize(VALUE, long), rb_int2inum(long);
void rb_define_global_function(const char *, VALUE (*)(), int);

static VALUE mix(VALUE self) {
    free(ruby_xmalloc(100));
    free(realloc(ruby_xmalloc2(10, 10), 300));
    free(ruby_strdup("some text"));
    free(ruby_xrealloc(malloc(100), 200));
    ruby_xfree(malloc(100));
    VALUE text = rb_str_new(0, 700);
    memset(rb_string_value_ptr(&text), 'a', 700);
    memset(rb_string_value_ptr(&(VALUE){rb_str_resize(text, 20000)}) + 700, 'b', 19300);
    return rb_str_resize(text, 701);
}

static void *fill_tables(void *total) {
    for (int round = 0; round < 300; round++) {
        void *table = rb_st_init_numtable();
        VALUE found = 0;
        for (VALUE key = 0; key < 100; key++) rb_st_insert(table, key, key + round);
        rb_st_lookup(table, 99, &found);
        *(long *)total += found;
        rb_st_free_table(table);
    }
    return 0;
}

static VALUE tables_without_lock(VALUE self) {
    long total = 0;
    rb_thread_call_without_gvl(fill_tables, &total, 0, 0);
    return rb_int2inum(total);
}

void Init_mixed_allocators(void) {
    rb_define_global_function("mix", mix, 0);
    rb_define_global_function("tables_without_lock", tables_without_lock, 0);
}
