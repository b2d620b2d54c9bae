use size_check_testkit::firmware::Firmware;
use size_check_testkit::{Section, Symbol};

const ERROR: &str = "error[shadowed-handler]";
const MANGLED: &str = "_Z15UART_IRQHandlerv";

fn with_function(name: &str) -> Firmware {
    let table = Section::vector_table(".isr_vector", "_estack", "Reset_Handler");
    let default =
        Section::new(".text.uart", "ax").symbol(Symbol::function("UART_IRQHandler").weak());
    Firmware::cortex_m()
        .without(".isr_vector")
        .with(table.address("UART_IRQHandler"))
        .with(default.nops(4))
        .with(Section::function(name).nops(4))
}

#[test]
fn a_mangled_handler_is_found_in_the_elf_or_in_the_map() {
    for build in with_function(MANGLED).builds() {
        let finding = build.check_elf_alone().only(ERROR);
        assert_eq!(finding.fix("extern"), r#"extern "C" void UART_IRQHandler(void)"#);
        let allow = r#"allow = [{ code = "shadowed-handler", symbol = "UART_IRQHandler" }]"#;
        build.check_stating(allow).assert_sound();
    }
    if let Some(build) = with_function(MANGLED).flag("--gc-sections").gnu_build() {
        build.check_with_map().only(ERROR).assert_says("discarded");
    }
}

#[test]
fn a_name_in_another_letter_case_is_found() {
    for build in with_function("Uart_IRQHandler").builds() {
        assert_eq!(build.check().only(ERROR).fix("void"), "void UART_IRQHandler(void)");
    }
}

#[test]
fn methods_overloads_and_helpers_are_sound() {
    with_function("uart_irqhandler").assert_sound();
    with_function("_ZN6Serial15UART_IRQHandlerEv").assert_sound();
    with_function("_Z15UART_IRQHandleri").assert_sound();
}

#[test]
fn a_function_that_the_program_installs_itself_is_sound() {
    let reads = format!("_sidata _sdata _edata _sbss _ebss {MANGLED}");
    with_function(MANGLED).startup_reads(&reads).assert_sound();
}
