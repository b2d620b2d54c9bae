INCLUDE common.ld

SECTIONS
{
  /* (NOLOAD) makes this section NOBITS under either linker, so it stays out of the flat binary. */
  ._user_heap_stack (NOLOAD) :
  {
    . = ALIGN(8);
    . = . + _Min_Heap_Size;
    . = . + _Min_Stack_Size;
  } >RAM
}
