//! The names that startup code and linker scripts use, SDK by SDK.

use size_check_base::{Address, AddressRange};
use size_check_elf::Elf;

/// One SDK's names. Projects mix them, so every row is tried on every image.
#[derive(Clone, Copy, Debug)]
pub struct Convention<'a> {
    /// Where startup copies `.data` from.
    pub data_load: &'a [&'a str],
    /// The start and end of what startup copies.
    pub data: &'a [[&'a str; 2]],
    /// Whether it copies by words, and not with `memcpy`.
    pub copies_words: bool,
    /// The start and end of what startup clears.
    pub bss: &'a [[&'a str; 2]],
    pub stack_top: &'a [&'a str],
    pub min_stack: &'a [&'a str],
    /// The array that an RTOS runs its handlers on.
    pub interrupt_stack: &'a [InterruptStack<'a>],
    /// The start and end of the stack that startup moves to, to leave the main stack to handlers.
    pub process_stack: &'a [[&'a str; 2]],
    /// The start and end of memory beneath the stack that is all in use, though it has no variables.
    pub beside_stack: &'a [[&'a str; 2]],
    /// A label that the image must have for this row's pairs to count, where their names are common.
    pub only_with: Option<&'a str>,
    pub vector_symbols: &'a [&'a str],
    /// Input and output sections.
    pub vector_sections: &'a [&'a str],
    /// Symbols that a script PROVIDEs for the bounds of a region, and that nobody overrides.
    pub memory_bounds: &'a [&'a str],
}

#[derive(Clone, Copy, Debug)]
pub struct InterruptStack<'a> {
    pub array: &'a str,
    /// An absolute symbol for the size without the MPU guard at the array's start.
    pub size: Option<&'a str>,
    /// For a kernel that starts on `main`'s stack and then moves the main stack to the array: a
    /// variable that is missing if it is built without threads.
    pub main_thread: Option<&'a str>,
}

impl Convention<'_> {
    pub const NONE: Self = Self {
        data_load: &[],
        data: &[],
        copies_words: true,
        bss: &[],
        stack_top: &[],
        min_stack: &[],
        interrupt_stack: &[],
        process_stack: &[],
        beside_stack: &[],
        only_with: None,
        vector_symbols: &[],
        vector_sections: &[],
        memory_bounds: &[],
    };
}

const KNOWN: &[Convention<'static>] = &[
    // STM32Cube
    Convention {
        data_load: &["_sidata"],
        data: &[["_sdata", "_edata"]],
        bss: &[["_sbss", "_ebss"]],
        stack_top: &["_estack"],
        min_stack: &["_Min_Stack_Size"],
        vector_symbols: &["g_pfnVectors"],
        vector_sections: &[".isr_vector"],
        ..Convention::NONE
    },
    // CMSIS
    Convention {
        data_load: &["__etext"],
        data: &[["__data_start__", "__data_end__"]],
        bss: &[["__bss_start__", "__bss_end__"]],
        stack_top: &["__StackTop"],
        min_stack: &["__STACK_SIZE", "Stack_Size"],
        vector_symbols: &["__Vectors", "__isr_vector"],
        vector_sections: &[".vectors", ".isr_vector"],
        ..Convention::NONE
    },
    // cortex-m-rt
    Convention {
        data_load: &["__sidata"],
        data: &[["__sdata", "__edata"]],
        bss: &[["__sbss", "__ebss"]],
        stack_top: &["_stack_start"],
        vector_symbols: &["__vector_table"],
        vector_sections: &[".vector_table"],
        memory_bounds: &["_ram_start", "_ram_end"],
        ..Convention::NONE
    },
    // pico-sdk
    Convention {
        data_load: &["__etext"],
        data: &[["__data_start__", "__data_end__"]],
        bss: &[["__bss_start__", "__bss_end__"]],
        stack_top: &["__StackTop"],
        beside_stack: &[["__StackOneBottom", "__StackOneTop"]],
        vector_symbols: &["__vectors"],
        vector_sections: &[".vectors"],
        ..Convention::NONE
    },
    // picolibc
    Convention {
        data_load: &["__data_source"],
        data: &[["__data_start", "__data_end"]],
        copies_words: false,
        bss: &[["__bss_start", "__bss_end"]],
        stack_top: &["__stack"],
        min_stack: &["__stack_size"],
        vector_symbols: &["__interrupt_vector", "__weak_interrupt_vector"],
        ..Convention::NONE
    },
    // libopencm3
    Convention {
        data_load: &["_data_loadaddr"],
        data: &[["_data", "_edata"]],
        bss: &[["_edata", "_ebss"]],
        stack_top: &["_stack"],
        vector_symbols: &["vector_table"],
        vector_sections: &[".vectors"],
        ..Convention::NONE
    },
    // Zephyr
    Convention {
        data_load: &["__data_region_load_start", "__data_rom_start"],
        data: &[
            ["__data_region_start", "__data_region_end"],
            ["__data_ram_start", "__data_ram_end"],
        ],
        copies_words: false,
        bss: &[["__bss_start", "__bss_end"]],
        interrupt_stack: &[InterruptStack {
            array: "z_interrupt_stacks",
            size: Some("CONFIG_ISR_STACK_SIZE"),
            main_thread: Some("z_main_thread"),
        }],
        vector_symbols: &["_vector_table"],
        vector_sections: &[".exc_vector_table"],
        ..Convention::NONE
    },
    // NuttX
    Convention {
        data_load: &["_eronly"],
        data: &[["_sdata", "_edata"]],
        bss: &[["_sbss", "_ebss"]],
        vector_symbols: &["_vectors"],
        vector_sections: &[".vectors"],
        ..Convention::NONE
    },
    // ChibiOS
    Convention {
        data_load: &["__textdata_base__", "_textdata"],
        data: &[["__data_base__", "__data_end__"], ["_data", "_edata"]],
        bss: &[["__bss_base__", "__bss_end__"], ["_bss_start", "_bss_end"]],
        stack_top: &["__main_stack_end__"],
        min_stack: &["__main_stack_size__"],
        process_stack: &[["__process_stack_base__", "__process_stack_end__"]],
        vector_symbols: &["_vectors"],
        vector_sections: &[".vectors"],
        ..Convention::NONE
    },
    // NXP MCUXpresso
    Convention {
        data_load: &["__etext"],
        data: &[["__data_start__", "__data_end__"], ["_data", "_edata"]],
        bss: &[["__bss_start__", "__bss_end__"], ["_bss", "_ebss"]],
        stack_top: &["__StackTop", "_vStackTop"],
        min_stack: &["STACK_SIZE"],
        vector_symbols: &["__isr_vector", "g_pfnVectors"],
        vector_sections: &[".isr_vector"],
        ..Convention::NONE
    },
    // Atmel ASF, RIOT
    Convention {
        data_load: &["_etext"],
        data: &[["_srelocate", "_erelocate"]],
        bss: &[["_szero", "_ezero"]],
        stack_top: &["_estack"],
        min_stack: &["STACK_SIZE"],
        interrupt_stack: &[InterruptStack { array: "isr_stack", size: None, main_thread: None }],
        vector_symbols: &["exception_table", "cortex_vector_base"],
        vector_sections: &[".vectors"],
        ..Convention::NONE
    },
    // nrfx
    Convention {
        data_load: &["__data_load_start"],
        data: &[["__data_start", "__data_end"]],
        bss: &[["__bss_start__", "__bss_end__"]],
        stack_top: &["__StackTop"],
        vector_symbols: &["__isr_vector"],
        vector_sections: &[".isr_vector", ".vectors"],
        ..Convention::NONE
    },
    // Klipper gives all RAM between its variables and its stack to the queue of moves.
    Convention {
        beside_stack: &[["_bss_end", "_stack_start"]],
        only_with: Some("_text_vectortable_start"),
        ..Convention::NONE
    },
    // Other vendors, and startup code of a project's own
    Convention {
        vector_sections: &[
            ".cs3.interrupt_vector",
            ".fixed_vectors",
            ".interrupt_vector",
            ".interrupt_vectors",
            ".intvec",
            ".intvecs",
            ".isr_vectors",
            ".nvic_table",
        ],
        ..Convention::NONE
    },
];

/// The known rows, and the one that budgets.toml states.
#[derive(Clone, Copy, Debug)]
pub struct Conventions<'a> {
    stated: Convention<'a>,
}

/// A pair of start and end symbols that an ELF has.
#[derive(Clone, Copy, Debug)]
pub struct Bounds<'a> {
    pub names: [&'a str; 2],
    pub start: Address,
    /// None where startup uses a size instead, so that the linker never PROVIDEs the end.
    pub end: Option<Address>,
}

impl Bounds<'_> {
    pub fn range(&self) -> Option<AddressRange> {
        Some(AddressRange { start: self.start, end: self.end? })
    }

    pub fn overlaps(&self, other: AddressRange) -> bool {
        self.range().is_some_and(|range| range.overlap(other).is_some())
    }
}

impl<'a> Conventions<'a> {
    pub fn new(stated: Convention<'a>) -> Self {
        Self { stated }
    }

    /// The rows to try for `field`. Names from budgets.toml replace all of the known ones.
    pub fn rows<T: 'a>(
        &self,
        field: fn(&Convention<'a>) -> &'a [T],
    ) -> impl Iterator<Item = &Convention<'a>> {
        if field(&self.stated).is_empty() { KNOWN } else { std::slice::from_ref(&self.stated) }
            .iter()
    }

    pub fn names(
        &self,
        field: fn(&Convention<'a>) -> &'a [&'a str],
    ) -> impl Iterator<Item = &'a str> {
        self.rows(field).flat_map(field).copied()
    }

    /// The labels of `field` that `elf` has.
    pub fn labels(
        &self,
        elf: &Elf,
        field: fn(&Convention<'a>) -> &'a [&'a str],
    ) -> impl Iterator<Item = (&'a str, Address)> {
        self.names(field).filter_map(|name| Some((name, elf.label(name)?.address)))
    }

    /// The pairs of `field` whose start `elf` has, each once.
    pub fn bounds(
        &self,
        elf: &Elf,
        field: fn(&Convention<'a>) -> &'a [[&'a str; 2]],
    ) -> Vec<Bounds<'a>> {
        let mut found: Vec<Bounds> = Vec::new();
        let applies = |row: &&Convention| row.only_with.is_none_or(|it| elf.label(it).is_some());
        for &names in self.rows(field).filter(applies).flat_map(field) {
            if let [Some(start), end] = names.map(|name| elf.label(name).map(|label| label.address))
                && end.is_none_or(|end| start <= end)
                && !found.iter().any(|bounds| bounds.names == names)
            {
                found.push(Bounds { names, start, end });
            }
        }
        found
    }
}
