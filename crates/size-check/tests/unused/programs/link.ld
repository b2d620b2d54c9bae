ENTRY(Reset_Handler)

MEMORY
{
  FLASH (rx) : ORIGIN = FLASH_START, LENGTH = 2M
  RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 256K
}

SECTIONS
{
  .isr_vector : { KEEP(*(.isr_vector)) } >FLASH
  .text : { *(.text .text.*) } >FLASH
  .rodata : { *(.rodata .rodata.*) } >FLASH
  commands : { KEEP(*(commands)) } >FLASH
  .ARM.extab : { *(.ARM.extab*) } >FLASH
  .ARM.exidx : { __exidx_start = .; *(.ARM.exidx*) __exidx_end = .; } >FLASH
  .init_array :
  {
    __preinit_array_start = .; KEEP(*(.preinit_array)) __preinit_array_end = .;
    __init_array_start = .; KEEP(*(SORT(.init_array.*) .init_array)) __init_array_end = .;
    __fini_array_start = .; KEEP(*(SORT(.fini_array.*) .fini_array)) __fini_array_end = .;
  } >FLASH
  .data : ALIGN(8) { _sdata = .; *(.ramfunc .data .data.*) . = ALIGN(8); _edata = .; } >RAM AT>FLASH
  _sidata = LOADADDR(.data);
  .bss (NOLOAD) : ALIGN(8) { _sbss = .; *(.bss .bss.* COMMON) . = ALIGN(8); _ebss = .; } >RAM
  end = _ebss;
  .for_host 0 (INFO) : { KEEP(*(.for_host)) }
}
