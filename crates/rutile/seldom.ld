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
} INSERT AFTER .text;
