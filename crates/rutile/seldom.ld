/* The system maps a file in runs of many pages. So code that runs only at the start, or on request, is kept apart: then
   it is no part of a running process's memory. Each function has a section, named after its symbol. */
SECTIONS {
  /* Shared generic code, whose symbols may name any crate. */
  .text.shared : { *(.text.*raw_vec*) }
  .text.seldom : {
    *(.text.*clap_* .text.*iced_x86* .text.*object*read*)
    *(.text.*backtrace_rs* .text.*gimli* .text.*addr2line* .text.*miniz_oxide* .text.*rustc_demangle*)
    *(.text.*rutile*attach*check* .text.*rutile*attach*image* .text.*rutile*attach*prepare* .text.*rutile*options*)
    *(.text.*rutile*observe*record* .text.*rutile*summary* .text.*rutile*4yjit* .text.*rutile*tier1*7collect*)
    *(.text.*rutile*2ir*print* .text.*rutile*findings* .text.*rutile*code*foreign* .text.*rutile*3api*check*)
    *(.text.*heapsort* .text.*stack_overflow* .text.*rutile*5stats*count_* .text.*rutile*5stats*5paths*)
    *(.text.*rutile*7observe*5exits* .text.*rutile*7observe*4perf* .text.*rutile*8optimize*6inject*)
    *(.text.*Routines*generate* .text.*fmt..Display* .text.*fmt..Debug* .text.*4core3fmt* .text.*flt2dec*)
  }
  /* Tier 2's compiler, which `resident.rs` lets go of after each region. */
  .text.optimizing : {
    *(.text.*regalloc2* .text.*rutile*8optimize* .text.*rutile*5lower6region* .text.*rutile*2ir3cfg* .text.*rutile*2ir5graph*)
    *(.text.*rutile*7backend9registers* .text.*x86_646region* .text.*rutile*5tier27compile* .text.*rutile*5tier23job*)
    *(.text.*5slice4sort*quicksort* .text.*5slice4sort*drift* .text.*5slice4sort*pivot* .text.*5slice4sort*_stable*)
    *(.text.*std*6thread* .text.*std*4path*)
  }
  /* What compiled code calls: all that a warm process needs. */
  .text.running : { *(.text.*6rutile7runtime* .text.*6rutile2vm* .text.*6rutile7pattern*) }
} INSERT AFTER .text;
