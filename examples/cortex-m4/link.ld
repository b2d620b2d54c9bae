/* An STM32F401xB, laid out with STM32Cube's section and symbol names. */

ENTRY(Reset_Handler)

MEMORY
{
  FLASH (rx)  : ORIGIN = 0x08000000, LENGTH = 128K
  RAM   (xrw) : ORIGIN = 0x20000000, LENGTH = 64K
}

_estack = ORIGIN(RAM) + LENGTH(RAM);
_Min_Heap_Size = 0x200;
_Min_Stack_Size = 0x400;

SECTIONS
{
  .isr_vector :
  {
    KEEP(*(.isr_vector))
  } >FLASH

  .text :
  {
    *(.text .text.*)
    . = ALIGN(4);
    _etext = .;
  } >FLASH

  .rodata :
  {
    *(.rodata .rodata.*)
    . = ALIGN(4);
  } >FLASH

  .data : ALIGN(4)
  {
    _sdata = .;
    *(.data .data.*)
    . = ALIGN(4);
    _edata = .;
  } >RAM AT>FLASH
  _sidata = LOADADDR(.data);

  .bss (NOLOAD) : ALIGN(4)
  {
    _sbss = .;
    *(.bss .bss.* COMMON)
    . = ALIGN(4);
    _ebss = .;
  } >RAM

  /* Makes the link fail when the statics leave too little RAM. */
  ._user_heap_stack (NOLOAD) : ALIGN(8)
  {
    . = . + _Min_Heap_Size;
    . = . + _Min_Stack_Size;
  } >RAM
}
