/* The system maps a file in runs of many pages. So code is grouped by when it runs: then what `resident.rs` lets go of
   stays out of a process's memory until it is needed. Each function has a section, named after its symbol, and the
   first pattern that matches takes it. What none takes is tier 1's compiler, for the most part. */
SECTIONS {
  /* Shared generic code, whose symbols may name any crate. */
  .text.shared : { *(.text.*raw_vec*) }
  /* At the start, or on request. */
  .text.seldom : {
    *(.text.*clap_* .text.*anstyle* .text.*iced_x86* .text.*object*read* .text.*4sync4once*)
    *(.text.*backtrace_rs* .text.*gimli* .text.*addr2line* .text.*miniz_oxide* .text.*rustc_demangle*)
    *(.text.*heapsort* .text.*stack_overflow* .text.*to_lowercase* .text.*to_uppercase* .text.*join_generic_copy*)
    *(.text.*rutile*attach*check* .text.*rutile*attach*image* .text.*rutile*attach*prepare* .text.*rutile*options*)
    *(.text.*rutile*observe*record* .text.*rutile*summary* .text.*rutile*4yjit* .text.*rutile*tier1*7collect*)
    *(.text.*rutile*2ir*print* .text.*rutile*findings* .text.*rutile*code*foreign* .text.*rutile*3api*check*)
    *(.text.*rutile*5stats*count_* .text.*rutile*5stats*5paths* .text.*rutile*7observe*5exits*)
    *(.text.*rutile*7observe*4perf* .text.*rutile*8optimize*6inject* .text.*Routines*generate*)
    *(.text.*fmt..Display* .text.*fmt..Debug* .text.*4core3fmt* .text.*flt2dec*)
  }
  /* While a region is built. */
  .text.building : { *(.text.*rutile*5lower6region* .text.*rutile*5tier27compile*) }
  /* While it is optimized, and to learn whether that can have a core to itself. */
  .text.optimizing : {
    *(.text.*regalloc2* .text.*rutile*8optimize* .text.*rutile*2ir3cfg* .text.*rutile*2ir5graph*)
    *(.text.*rutile*7backend9registers* .text.*x86_646region* .text.*rutile*5tier23job*)
    *(.text.*5slice4sort*quicksort* .text.*5slice4sort*drift* .text.*5slice4sort*pivot* .text.*5slice4sort*_stable*)
    *(.text.*std*6thread* .text.*3std4path* .text.*3std3sys2fs* .text.*3std2io* .text.*3str*pattern*)
  }
  /* Under compiled code: all that a warm process needs. */
  .text.running : { *(.text.*6rutile7runtime* .text.*6rutile2vm* .text.*6rutile7pattern* .text.*6memchr*) }
} INSERT AFTER .text;
