/* For QEMU's mps2-an386, whose Cortex-M4F also runs the code of smaller cores. */
MEMORY
{
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 4M
  RAM (rwx)  : ORIGIN = 0x20000000, LENGTH = 256K
}
ENTRY(Reset_Handler)
_estack = ORIGIN(RAM) + LENGTH(RAM);
SECTIONS
{
  .isr_vector : { KEEP(*(.isr_vector)) } >FLASH
  .text : { *(.text .text.*) } >FLASH
  .rodata : { *(.rodata .rodata.*) . = ALIGN(4); } >FLASH
  .hooks : { hooks_start = .; KEEP(*(.hooks)) hooks_end = .; } >FLASH
  .threads : {
    __static_thread_data_list_start = .; KEEP(*(.threads)) __static_thread_data_list_end = .;
  } >FLASH
  .ARM.exidx : { *(.ARM.exidx*) } >FLASH
  .data : ALIGN(4) { _sdata = .; *(.data .data.*) . = ALIGN(4); _edata = .; } >RAM AT>FLASH
  _sidata = LOADADDR(.data);
  .bss (NOLOAD) : { _sbss = .; *(.bss .bss.* COMMON) . = ALIGN(4); _ebss = .; } >RAM
}
