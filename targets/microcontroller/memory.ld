/* Set these to your part's memory. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 64K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 16K
}
ENTRY(reset)
stack_top = ORIGIN(RAM) + LENGTH(RAM);
SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
    .bss (NOLOAD) : ALIGN(4) { zeroed_start = .; *(.bss*) . = ALIGN(4); zeroed_end = .; } > RAM
    /DISCARD/ : { *(.ARM.exidx*) }
}
