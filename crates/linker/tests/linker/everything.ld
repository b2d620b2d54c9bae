# 1 "everything.ld.in"
/* Every form of the language, though no one linker takes them all. */
OUTPUT_FORMAT("elf32-littlearm", "elf32-bigarm", elf32-littlearm)
OUTPUT_ARCH(i386:x86-64) OUTPUT(a.out) TARGET(binary) STARTUP(crt0.o) MAP(a.map)
SEARCH_DIR("=/lib"); INPUT(a.o, b.o -lm) GROUP(AS_NEEDED(libc.a) libgcc.a)
EXTERN(a b, "c d") ENTRY(reset) LD_FEATURE("SANE_EXPR") HLL() SYSLIB(a.a) FLOAT NOFLOAT
FORCE_COMMON_ALLOCATION INHIBIT_COMMON_ALLOCATION FORCE_GROUP_ALLOCATION
NOCROSSREFS(.a .b) NOCROSSREFS_TO(.a, .b)

VERSION {
  V1 { global: f; g*; extern "C++" { ns::*; "h(int)" }; local: *; };
  V2 { global:k; } V1;
}

PHDRS {
  headers PT_PHDR PHDRS;
  text PT_LOAD FILEHDR PHDRS AT(0x100) FLAGS(4 | 1);
  note 0x6474e551;
}

boot = DEFINED(boot) ? boot : 16K;
MEMORY {
  FLASH (rx) : ORIGIN = 0x08000000 + boot, LENGTH = 256K - boot
  RAM (w!x) : org = 0x20000000, len = MAX(LENGTH(FLASH) / 4, 1 << 10)
}
REGION_ALIAS("CODE", FLASH);

SECTIONS {
  ENTRY(start)
  . = SEGMENT_START("text-segment", 0x400) + SIZEOF_HEADERS;
  CLASS(hot) { *(.text.hot) }
  .text ORIGIN(FLASH) : ALIGN(8) SUBALIGN(4) ONLY_IF_RO {
    KEEP (*(SORT_BY_NAME(SORT_BY_ALIGNMENT(.init.[0-9]*))))
    CLASS(hot)
    *libc.a:mem*.o(EXCLUDE_FILE(*a.o *b.o) .text .text.*)
    FILL(0xdeadbeef); BYTE(1) SHORT(2); LONG(ADDR(.data)) QUAD(4) SQUAD(-5)
    ASSERT(. < 4K, "too large; see MEMORY { }");
    CONSTRUCTORS SORT(CONSTRUCTORS) CREATE_OBJECT_SYMBOLS
    PROVIDE_HIDDEN(etext = .);
  } >CODE :text :note =0x00112233445566778899aabbccddeeff
  /DISCARD/ : { *(.comment) }
  "odd name" (READONLY (TYPE = SHT_NOTE)) : { ASCIZ "a\n" LINKER_VERSION; },
  .data : AT(LOADADDR(.text) + SIZEOF(.text)) ALIGN_WITH_INPUT { *(.data) } > RAM
  OVERLAY 0x20001000 : NOCROSSREFS AT(0x4000) { .one { a.o(.text) } .two { b.o } =0 } >RAM
  . = DATA_SEGMENT_ALIGN(CONSTANT(MAXPAGESIZE), CONSTANT(COMMONPAGESIZE));
  .bss (NOLOAD) : { *(COMMON) . += 4; } >RAM AT>RAM :NONE
  . = DATA_SEGMENT_RELRO_END(0, .); . = DATA_SEGMENT_END(.);
  . = ASSERT(ALIGNOF(.bss) != 0, "unaligned");
}

SECTIONS { .extra : { *(.extra) } } INSERT AFTER .text;
OVERWRITE_SECTIONS { .note : { *(.note) } }
ASSERT(1, "never")
