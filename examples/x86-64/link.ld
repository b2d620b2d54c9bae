/* A boot stage that runs in place from the ROM just under 1 MiB and keeps its data in low RAM. */

ENTRY(_start)

MEMORY
{
  ROM (rx) : ORIGIN = 0x000F0000, LENGTH = 64K
  RAM (rw) : ORIGIN = 0x00010000, LENGTH = 32K
}

SECTIONS
{
  .text :
  {
    KEEP(*(.text.start))
    *(.text .text.*)
  } >ROM

  .rodata :
  {
    *(.rodata .rodata.*)
    . = ALIGN(8);
  } >ROM

  .data : ALIGN(8)
  {
    _sdata = .;
    *(.data .data.*)
    . = ALIGN(8);
    _edata = .;
  } >RAM AT>ROM
  _sidata = LOADADDR(.data);

  .bss (NOLOAD) :
  {
    _sbss = .;
    *(.bss .bss.* COMMON)
    _ebss = .;
  } >RAM

  .stack (NOLOAD) : ALIGN(16)
  {
    . += 4K;
    _stack_top = .;
  } >RAM

  /* Nothing unwinds the stack. */
  /DISCARD/ : { *(.eh_frame .note.gnu.property) }
}
