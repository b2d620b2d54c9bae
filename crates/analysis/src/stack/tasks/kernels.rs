//! How each RTOS is asked for a task, and what it then keeps on the task's stack.

use Extent::{Between, Bytes, Words};
use Place::{Argument, Field};

pub(super) struct Kernel {
    /// Of several with one name, the first that leads to a function counts.
    pub creators: &'static [Creator],
    /// For a creator that LTO has inlined or cloned.
    pub first_context: Option<FirstContext>,
    /// The functions that call a task's entry, by the names of different releases.
    pub trampolines: &'static [&'static str],
    /// The functions that run on a task's stack to preempt it.
    pub switchers: &'static [&'static str],
    /// What a switch saves on the task's stack beside the exception's frame: without and with an FPU.
    pub saved: [u64; 2],
    /// How the names of variables start that each define a task. Their fields are as for a creator.
    pub definitions: Option<Creator>,
}

/// A function that creates a task.
pub(super) struct Creator {
    pub name: &'static str,
    pub entry: Place,
    pub size: Extent,
    /// The start of the stack, if the kernel takes the task's control block from that memory.
    pub area: Option<Place>,
}

/// Where a creator finds a word.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Argument(usize),
    /// At this offset in the struct that an argument points to.
    Field(usize, u32),
}

#[derive(Clone, Copy)]
pub(super) enum Extent {
    Bytes(Place),
    Words(Place),
    Between(Place, Place),
}

/// The registers that a kernel writes on a new task's stack, as if the task had been switched out.
/// One is the address of a function of the kernel, and the offsets are from that one.
pub(super) struct FirstContext {
    pub markers: &'static [&'static str],
    /// Ports differ in the order of the registers.
    pub entry: &'static [i32],
    pub top: u32,
}

const fn creator(name: &'static str, entry: Place, size: Extent) -> Creator {
    Creator { name, entry, size, area: None }
}

const fn freertos(name: &'static str) -> Creator {
    creator(name, Argument(0), Words(Argument(2)))
}

/// One that takes a `thread_descriptor_t` as its argument `n`.
const fn chibios(name: &'static str, n: usize) -> Creator {
    creator(name, Field(n, 16), Between(Field(n, 4), Field(n, 8)))
}

const fn in_area(area: Place, creator: Creator) -> Creator {
    Creator { area: Some(area), ..creator }
}

const PLAIN: Kernel = Kernel {
    creators: &[],
    first_context: None,
    trampolines: &[],
    switchers: &[],
    // r4 to r11, and with an FPU also EXC_RETURN and s16 to s31.
    saved: [32, 100],
    definitions: None,
};

/// A layer comes after the kernels that it may lie on, and counts only where it leads to none.
pub(super) const KERNELS: &[Kernel] = &[
    // FreeRTOS. Its idle and timer tasks are created like any other.
    Kernel {
        creators: &[
            freertos("xTaskCreate"),
            freertos("xTaskCreateStatic"),
            freertos("xTaskCreateAffinitySet"),
            freertos("xTaskCreateStaticAffinitySet"),
            freertos("xTaskGenericCreate"),
            creator("xTaskCreateRestricted", Field(0, 0), Words(Field(0, 8))),
            creator("xTaskCreateRestrictedStatic", Field(0, 0), Words(Field(0, 8))),
        ],
        first_context: Some(FirstContext { markers: &["prvTaskExitError"], entry: &[4], top: 12 }),
        // The ports for Armv8-M and for an FPU also save EXC_RETURN, and the former PSPLIM.
        saved: [40, 104],
        ..PLAIN
    },
    // Zephyr saves the other registers in `struct k_thread`.
    Kernel {
        creators: &[
            creator("z_setup_new_thread", Argument(3), Bytes(Argument(2))),
            creator("z_impl_k_thread_create", Argument(3), Bytes(Argument(2))),
        ],
        first_context: Some(FirstContext { markers: &["z_thread_entry"], entry: &[-24], top: 8 }),
        trampolines: &["z_thread_entry"],
        saved: [0, 0],
        definitions: Some(creator("_k_thread_data_", Field(0, 12), Bytes(Field(0, 8)))),
        ..PLAIN
    },
    // RIOT
    Kernel {
        creators: &[in_area(
            Argument(0),
            creator("thread_create", Argument(4), Bytes(Argument(1))),
        )],
        first_context: Some(FirstContext { markers: &["sched_task_exit"], entry: &[4], top: 12 }),
        saved: [36, 100],
        ..PLAIN
    },
    // ChibiOS
    Kernel {
        creators: &[
            in_area(Argument(0), creator("chThdCreateStatic", Argument(3), Bytes(Argument(1)))),
            in_area(Field(0, 4), chibios("chThdCreateSuspendedI", 0)),
            chibios("chThdSpawnSuspendedI", 1),
        ],
        first_context: Some(FirstContext {
            markers: &["__port_thread_start", "_port_thread_start"],
            entry: &[-32, -16],
            top: 4,
        }),
        trampolines: &["__port_thread_start", "_port_thread_start"],
        switchers: &["chSchDoPreemption", "chSchDoReschedule"],
        // An interrupt that preempts leaves a second exception frame, which is a little larger
        // than the registers that the switch saves in its place.
        saved: [36, 108],
        ..PLAIN
    },
    // CMSIS-RTOS 2. A size of 0 asks for the kernel's default.
    Kernel { creators: &[creator("osThreadNew", Argument(0), Bytes(Field(2, 20)))], ..PLAIN },
    // CMSIS-RTOS 1, as Keil and as ST lay out `osThreadDef_t`.
    Kernel {
        creators: &[
            creator("osThreadCreate", Field(0, 0), Bytes(Field(0, 12))),
            creator("osThreadCreate", Field(0, 4), Words(Field(0, 16))),
        ],
        ..PLAIN
    },
];

/// How the names start of the functions that only hand a request for a task on. A call is reported
/// where it enters these.
pub(super) const GO_BETWEENS: &[&str] = &[
    "MPU_xTaskCreate",
    "arch_new_thread",
    "chThdCreate",
    "chThdSpawn",
    "k_work_q",
    "osThreadCreate",
    "osThreadNew",
    "prvCreate",
    "prvInitialiseNewTask",
    "pxPortInitialiseStack",
    "sys_thread_new",
    "thread_create",
    "thread_stack_init",
    "xTaskCreate",
    "z_impl_k_thread_create",
    "z_setup_new_thread",
];

/// Each with the argument that is the size.
pub(super) const ALLOCATORS: &[(&str, usize)] =
    &[("pvPortMalloc", 0), ("malloc", 0), ("chHeapAllocAligned", 1)];

/// A kernel paints a new stack with these.
pub(super) const FILLERS: &[&str] =
    &["memset", "__aeabi_memset", "__aeabi_memset4", "__aeabi_memset8"];
