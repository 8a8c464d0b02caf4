/* What an extension can do to an object's class, and to a class's allocator. */
typedef unsigned long VALUE;
VALUE rb_obj_reveal(VALUE, VALUE), rb_str_new_cstr(const char *);
void rb_define_alloc_func(VALUE, VALUE (*)(VALUE)), rb_undef_alloc_func(VALUE);
void rb_define_global_function(const char *, void *, int);

static VALUE text(VALUE class) { return rb_obj_reveal(rb_str_new_cstr("text"), class); }

static VALUE reclass(VALUE self, VALUE object, VALUE class) { return rb_obj_reveal(object, class); }
static VALUE allocate_text(VALUE self, VALUE class) { return rb_define_alloc_func(class, text), class; }
static VALUE allocate_nothing(VALUE self, VALUE class) { return rb_undef_alloc_func(class), class; }

void Init_reclass(void) {
    rb_define_global_function("reclass", reclass, 2);
    rb_define_global_function("allocate_text", allocate_text, 1);
    rb_define_global_function("allocate_nothing", allocate_nothing, 1);
}
