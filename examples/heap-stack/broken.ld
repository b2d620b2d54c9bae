INCLUDE common.ld

SECTIONS
{
  /* GNU ld makes this section NOBITS. lld makes it PROGBITS, so `objcopy -O binary` writes
     everything from the start of flash up to here. */
  ._user_heap_stack :
  {
    . = ALIGN(8);
    . = . + _Min_Heap_Size;
    . = . + _Min_Stack_Size;
  } >RAM
}
