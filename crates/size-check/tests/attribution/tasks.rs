//! The names of async tasks and of other crates' files, as rustc writes them.

use size_check_testkit::cli::*;
use size_check_testkit::{Linker, Project, Run};

use crate::inlining::SCRIPT;

/// It has the names that embassy's executor has, and nothing else of it.
const EXECUTOR: &str = "#![no_std]
pub mod raw {
    use core::{future::Future, mem::MaybeUninit, pin::Pin, task::Context};
    pub struct TaskStorage<F> { pub ready: u64, pub future: MaybeUninit<F> }
    impl<F: Future> TaskStorage<F> {
        #[inline(never)] pub unsafe fn poll(this: *mut Self, context: &mut Context) {
            let _ = Pin::new_unchecked((*this).future.assume_init_mut()).poll(context);
        }
    }
}
#[repr(align(8))] pub struct TaskPoolHolder<const SIZE: usize>(pub [u8; SIZE]);
pub const fn size<F>(_: fn() -> F) -> usize { size_of::<raw::TaskStorage<F>>() }
pub unsafe fn run<F: core::future::Future>(_: fn() -> F, pool: *mut u8, context: &mut core::task::Context) {
    raw::TaskStorage::<F>::poll(pool.cast(), context)
}";

fn task(name: &str, bytes: usize) -> String {
    format!(
        "async fn __{name}_task() {{
            let mut buffer = [0u8; {bytes}];
            black_box(&mut buffer); core::future::pending::<()>().await; black_box(&mut buffer);
        }}
        unsafe fn {name}(context: &mut Context) {{
            const SIZE: usize = size(__{name}_task);
            static mut POOL: TaskPoolHolder<SIZE> = TaskPoolHolder([0; SIZE]);
            run(__{name}_task, black_box(&raw mut POOL).cast(), context)
        }}\n"
    )
}

/// Each crate is compiled in its own folder, as cargo does with a dependency.
fn build(project: &Project, output: &str, flags: &str) {
    let rustc = "--edition 2021 --target x86_64-unknown-linux-gnu -Crelocation-model=static \
                 -Cpanic=abort -Copt-level=s -g";
    let library = project.path("executor/src/lib.rs");
    let link =
        format!("-Clinker=ld.lld-19 -Clinker-flavor=ld -Clink-arg=-T../link.ld -o ../{output}");
    let steps = [
        (
            "executor",
            format!(
                "--crate-type lib --crate-name embassy_executor {} -o libexecutor.rlib",
                library.display()
            ),
        ),
        (
            "fw",
            format!(
                "src/main.rs --crate-name fw --extern embassy_executor=../executor/libexecutor.rlib {link}"
            ),
        ),
    ];
    for (folder, own) in steps {
        let (mut command, words) = (project.command("rustc"), format!("{rustc} {flags} {own}"));
        Run::of(command.args(words.split_whitespace()).current_dir(project.path(folder)))
            .expect_status(0);
    }
}

#[test]
#[ignore = "needs rustc's x86-64 Linux target and lld"]
fn tasks_have_their_own_names_and_locals_however_they_are_compiled() {
    let project = Project::new(Linker::Lld);
    project.write("link.ld", SCRIPT);
    project.write("executor/src/lib.rs", EXECUTOR);
    let main = "#![no_std] #![no_main]
        use {core::hint::black_box, core::task::Context, embassy_executor::*};
        #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
        #[no_mangle] extern \"C\" fn rust_eh_personality() {}
        #[no_mangle] extern \"C\" fn memset() {}
        #[no_mangle] unsafe extern \"C\" fn start(it: &mut Context) { net(it); usb(it) }";
    project
        .write("fw/src/main.rs", [main.to_owned(), task("net", 1500), task("usb", 300)].concat());
    configure(&project, "");
    build(&project, "fw.elf", "");
    let top = image(&project, "top -n 0", 0);
    for task in ["net", "usb"] {
        let name = format!("<embassy_executor::raw::TaskStorage<fw::{task}>>::poll");
        assert!(sizes(&top, "FLASH").contains_key(&*name), "{:?}", sizes(&top, "FLASH"));
    }
    let pool = image(&project, "top --inside fw::net::POOL", 0);
    assert_eq!(sizes(&pool, "RAM")["future.buffer"], 1500, "{:?}", sizes(&pool, "RAM"));

    let remap = format!("--remap-path-prefix={}=", project.path("").display());
    build(&project, "remapped.elf", &remap);
    build(&project, "v0.elf", "-Csymbol-mangling-version=v0");
    let files = image(&project, "top --by file remapped.elf -T link.ld", 0);
    assert!(
        sizes(&files, "FLASH").contains_key("executor/src/lib.rs"),
        "{:?}",
        sizes(&files, "FLASH")
    );
    for other in ["remapped.elf", "v0.elf"] {
        let diff = image(&project, &format!("diff fw.elf {other} -T link.ld"), 0);
        let rows = list(&region(&diff, "FLASH")["rows"]).iter();
        let moved: Vec<_> = rows.filter(|row| !row["change"].is_null()).collect();
        assert!(
            moved.iter().all(|row| row["name"].as_str().unwrap().starts_with('[')),
            "{moved:?}"
        );
    }
}
