//! The vocabulary of each kind of input, parted by spaces.

/// Numbers at the edges, and text that a slice, a column count or an escape may trip on.
const COMMON: &str = "0 1 -1 0xffffffff 0x100000000 0x7fffffffffffffff 0xffffffffffffffff \
    18446744073709551615 \u{feff} \u{e9} \u{6f22} \u{301} \u{202e} \u{1b} \r\n \n \t \" ' \\ ` | < * ? \
    FLASH RAM ram .text .data .bss";

pub const SCRIPT: &str = "MEMORY SECTIONS PHDRS VERSION INCLUDE INSERT AFTER BEFORE OVERLAY \
    OVERWRITE_SECTIONS REGION_ALIAS( SEARCH_DIR( ENTRY( PROVIDE( HIDDEN( ASSERT( KEEP( SORT( \
    EXCLUDE_FILE( ORIGIN( LENGTH( ALIGN( SUBALIGN( ADDR( LOADADDR( SIZEOF( ALIGNOF( DEFINED( MAX( \
    MIN( ABSOLUTE( LOG2CEIL( NEXT( CONSTANT( SEGMENT_START( SIZEOF_HEADERS AT( AT> (NOLOAD) (COPY) \
    LONG( BYTE( FILL( /DISCARD/ FILEHDR /* */ #include #define << >> += -= <<= && || == / % ~ ! \
    ; : { } ( ) , K M _estack \u{c}";

pub const MAP: &str = "*default* *fill* OUTPUT( VMA <internal> :( ( ) .a( .rlib( .o .rcgu.o \
    .ltrans0 .rodata.str1.1 .rodata.cst4 .debug_info COMMON C:\\ ../ 0x ffffffffffffffff !w";

pub const LINK_OUTPUT: &str = "ld: ld.lld: error: warning: note: = : region overflowed by bytes \
    section relocation undefined C:\\ / ( ) 0x";

pub const CONFIG: &str = "[defaults] [image.app] [[ ]] { } [ ] = , . # \"\"\" \\u0000 \\u001b \\n \
    true 1.5 inf 1979-05-27 K MiB G % 100% ** :: regions groups origin length kind max warn \
    min-free max-growth reserved image place allow levels symbols forbid defsym matrix {board} \
    artifacts path inside offset";

pub const BASELINE: &str = "null true false [] {} , \\u0000 \\u001b \\ud800 \\n \"\" \"symbol\" \
    \"unnamed\" \"strings\" \"constants\" \"unwind\" \"reserved\" \"padding\" \"gap\" ../ :: \
    [null,\"gap\",null,null,null,0], {\"name\":\"ram\",\"used\":0,\"entries\":[]},";

pub const REPORT: &str = "null true false [] {} , \\u0000 \\u001b \\n \\t \"\" \"passed\" \"failed\" \
    \"unchecked\" \"error\" \"note\" \"new\" \"gone\" \"ram\" \"keeps\" ::";

pub const STORED: &str = "null true false [] {} , \\u0000 \\u001b \\n \"\" \"keeps\" \"gone\" \"Err\" \
    9223372036854775807 -9223372036854775808 4294967295";

pub const ELF: &str = "LLD .tbss .tdata .ARM.exidx .eh_frame .interp .vector_table .zdebug_info \
    .debug_line_str .debug_str_offsets .debug_addr .debug_ranges _ZN _R 17h .llvm. .constprop.0 \
    $t $d $a _estack _stack_start __StackTop __sdata __edata __sidata C:\\ ../ \u{e9} \u{1b} \n";

pub fn with_common(words: &'static str) -> Vec<&'static str> {
    words.split(' ').chain(COMMON.split(' ')).collect()
}
