/* What an ordinary process never runs or reads once Rutile has started, in segments of its own: the checks of the VM, the
   reports, the tables and code for a panic, the disassembler and the parser of options. The kernel fetches a file's pages in
   large groups, so among the rest every process would hold them. */
SECTIONS {
  /* Functions with the same code are merged, and keep any one of their names. These kinds may be everyone's. */
  .shared.text : { *(.text.*raw_vec* .text.*drop_in_place* .text.*5alloc3vec* .text.*alloc..vec*) }
  .cold.rodata : { *(.rodata.*iced_x86* .rodata.*yaxpeax*) }
  .cold.text : {
    *(.text.*iced_x86* .text.*yaxpeax* .text.*disassemble* .text.*clap_builder* .text.*6strsim*)
    /* A module follows these names. Without one, the crate may only have been the first to use a generic function. */
    *(.text.*backtrace_rs* .text.*5gimli[0-9]* .text.*9addr2line[0-9]* .text.*miniz_oxide[0-9]* .text.*rustc_demangle[0-9]*)
    *(.text.*rutile_vm5check* .text.*6object4read* .text.*rutile_ir4text* .text.*rutile_ir..text*)
    *(.text.*6rutile6attach5image* .text.*6rutile6attach7prepare* .text.*6rutile6attach7options* .text.*6attach7detours7prepare*)
    *(.text.*6attach12replacements7prepare* .text.*12replacements*5check* .text.*6rutile5entry10new_engine*)
    *(.text.*7observe7summary* .text.*7observe4dump* .text.*6engine7collect*7collect*)
  }
  /* These follow all code, since lld sorts its index by unsigned distances. */
  .eh_frame_hdr : { *(.eh_frame_hdr) }
  .eh_frame : { KEEP(*(.eh_frame)) }
  .gcc_except_table : { *(.gcc_except_table .gcc_except_table.*) }
} INSERT AFTER .plt;
