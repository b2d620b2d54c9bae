//! Firmware that is built, advised, changed and built again.

use serde_json::Value;
use size_check_testkit::cli::{image, list, region};
use size_check_testkit::{Linker, Project};

pub const FPU: &str = "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16";
pub const NANO: &str = "--specs=nano.specs --specs=nosys.specs";
pub const NEWLIB: &str = "--specs=nosys.specs";

const SCRIPT: &str = "\
ENTRY(Reset_Handler)
MEMORY
{
  FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 256K
  RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 64K
}
_estack = ORIGIN(RAM) + LENGTH(RAM);
SECTIONS
{
  .isr_vector : { KEEP(*(.isr_vector)) } >FLASH
  .text : { *(.text .text.*) } >FLASH
  .rodata : { *(.rodata .rodata.*) *(.eh_frame) . = ALIGN(4); } >FLASH
  .ARM.extab : { *(.ARM.extab*) } >FLASH
  .ARM.exidx : { __exidx_start = .; *(.ARM.exidx*) __exidx_end = .; } >FLASH
  .init_array : { KEEP(*(.init_array*)) } >FLASH
  .data : { _sdata = .; *(.data .data.*) . = ALIGN(4); _edata = .; } >RAM AT>FLASH
  _sidata = LOADADDR(.data);
  .bss : { _sbss = .; *(.bss .bss.* COMMON) . = ALIGN(4); _ebss = .; } >RAM
  end = _ebss;
}
";

const BOOT: &str = "\
extern unsigned _estack;
int main(void);
void *__dso_handle;
void Reset_Handler(void) { main(); for (;;) {} }
__attribute__((section(\".isr_vector\"), used)) void *const vectors[2] = {&_estack, Reset_Handler};
";

/// A project that make builds for Cortex-M. `flags` are for the compilers and the link.
pub fn c_firmware(sources: &[(&str, &str)], flags: &str, link: &str) -> Project {
    let project = Project::new(Linker::Gnu);
    let mut objects = String::from("boot.o");
    for (name, text) in sources {
        project.write(name, text);
        if let Some((stem, "c" | "cpp")) = name.split_once('.') {
            objects += &format!(" {stem}.o");
        }
    }
    let has_cpp = sources.iter().any(|(name, _)| name.ends_with(".cpp"));
    let (driver, cpu) = (if has_cpp { "CXX" } else { "CC" }, "-mcpu=cortex-m4");
    let cpu = if flags.contains("-mcpu") { "" } else { cpu };
    let makefile = format!(
        "CC = arm-none-eabi-gcc\nCXX = arm-none-eabi-g++\n\
         COMMON = {cpu} -mthumb -Os -g -ffunction-sections -fdata-sections {flags}\n\
         CFLAGS = $(COMMON)\nCXXFLAGS = $(COMMON)\n\
         LDFLAGS = $(COMMON) -nostartfiles -Wl,--gc-sections {link}\n\
         fw.elf: {objects}\n\t$({driver}) $^ $(LDFLAGS) -lm -T link.ld -Wl,-Map=fw.map -o $@\n\
         %.o: %.c\n\t$(CC) $(CFLAGS) -c $(CURDIR)/$< -o $@\n"
    );
    project.write("Makefile", makefile);
    project.write("link.ld", SCRIPT);
    project.write("boot.c", BOOT);
    make(&project);
    project
}

#[track_caller]
pub fn make(project: &Project) {
    project.run("make", &["-B"]).expect_status(0);
}

#[track_caller]
pub fn edit(project: &Project, file: &str, old: &str, new: &str) {
    let text = project.read_text(file);
    assert!(text.contains(old), "no `{old}` in {file}");
    project.write(file, text.replace(old, new));
}

/// The lines to copy, as one text.
pub fn lines(advice: &Value) -> String {
    list(&advice["lines"]).iter().map(|line| format!("{}\n", line.as_str().unwrap())).collect()
}

pub fn add_to_makefile(project: &Project, advice: &Value) {
    project.write("Makefile", project.read_text("Makefile") + &lines(advice));
}

/// Each site's name and line.
pub fn sites(advice: &Value) -> Vec<String> {
    let place = |site: &Value| site["at"].as_str().map_or(String::new(), |at| format!(" {at}"));
    let sites = list(&advice["sites"]).iter();
    sites.map(|site| site["name"].as_str().unwrap().to_owned() + &place(site)).collect()
}

pub const FILES: &str = "fw.elf -T link.ld --map fw.map";

/// One image before a change, and how to ask about it.
pub struct Advised<'p> {
    project: &'p Project,
    files: &'p str,
    before: Value,
    pub advice: Value,
}

impl<'p> Advised<'p> {
    /// Takes the one piece of advice whose code or message has `words`.
    #[track_caller]
    pub fn of(project: &'p Project, files: &'p str, words: &str) -> Self {
        let before = image(project, &format!("advise {files}"), 0);
        let [advice] = &about(&before, words)[..] else {
            panic!("not one `{words}` in {:#}", before["advice"])
        };
        Self { project, files, advice: (*advice).clone(), before }
    }

    pub fn says(&self, field: &str) -> &str {
        self.advice[field].as_str().unwrap()
    }

    /// What the image saves since. The advice must be gone.
    #[track_caller]
    pub fn saved(&self, name: &str) -> i64 {
        let after = image(self.project, &format!("advise {}", self.files), 0);
        assert_eq!(about(&after, self.says("message")), [] as [&Value; 0]);
        let [before, after] = [&self.before, &after].map(|it| region(it, name)["used"].as_i64());
        before.unwrap() - after.unwrap()
    }

    /// The figure must be at least `least` percent of the real saving, and at most 110.
    #[track_caller]
    pub fn holds(&self, region: &str, least: i64) {
        let (said, real) = (self.advice["saves"][region].as_i64().unwrap(), self.saved(region));
        println!("{}: said {said} B of {region}, saved {real} B", self.says("message"));
        assert!(
            real * least <= said * 100 && said * 100 <= real * 110,
            "said {said}, saved {real}"
        );
    }
}

pub fn about<'i>(image: &'i Value, words: &str) -> Vec<&'i Value> {
    let has = |advice: &&Value| {
        advice["code"] == words || advice["message"].as_str().unwrap().contains(words)
    };
    list(&image["advice"]).iter().filter(has).collect()
}

#[track_caller]
pub fn assert_not_advised(project: &Project, words: &str) {
    assert_eq!(about(&image(project, &format!("advise {FILES}"), 0), words), [] as [&Value; 0]);
}
