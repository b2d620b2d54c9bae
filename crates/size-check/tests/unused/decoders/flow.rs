//! Reads each instruction's flow and change of SP from objdump's text.

use std::collections::HashMap;

use size_check_base::{Address, AddressRange};
use size_check_elf::Elf;
use size_check_elf::Flow::{self, *};
use size_check_elf::StackChange::{self, *};

use super::hex;

/// With whether it is conditional. Every direct jump is a `Jump`.
type Effect = (Flow, bool, StackChange);

pub fn assert_matches(
    what: &str,
    elf: &Elf,
    code: &[AddressRange],
    listing: &str,
    read: fn(&str) -> Effect,
) {
    let lines = listing.lines().filter_map(|line| line.split_once(":\t"));
    let lines: HashMap<_, _> = lines.filter_map(|(at, text)| Some((hex(at)?, text))).collect();
    let (mut count, mut wrong) = (0, Vec::new());
    for &range in code.iter().filter(|range| !range.is_empty()) {
        let bytes = elf.loaded_section_at(range.start).expect("code is loaded").contents_at(range);
        for found in elf.processor().expect("it is known").decode(range, (range.start, bytes)) {
            let flow = match found.flow {
                TailCall(target) if !range.contains(target) => Jump(target),
                Jump(target) if !range.contains(target) => panic!("{found:?} leaves {range}"),
                flow => flow,
            };
            // A condition is compared where it matters, and objdump leaves out runs of zeros.
            let matters = flow != Next || found.stack != By(0);
            let text = lines.get(&found.range.start.value()).copied();
            let offset = (found.range.start - range.start).0 as usize;
            let expected = text.map(read).or((bytes[offset] == 0).then_some((Next, false, By(0))));
            let expected = expected.map(|(flow, is_if, stack)| (flow, is_if && matters, stack));
            if expected != Some((flow, found.is_conditional && matters, found.stack)) {
                wrong.push(format!("{text:?} is {found:?}"));
            }
            count += 1;
        }
    }
    assert!(
        wrong.is_empty(),
        "{what}: {} wrong: {:#?}",
        wrong.len(),
        &wrong[..wrong.len().min(20)]
    );
    assert!(count > 50_000, "{what}: only {count} instructions");
    println!("{what}: {count} instructions");
}

fn target(operands: &str) -> Address {
    let number = operands.split(" <").next().and_then(|text| text.rsplit(' ').next());
    Address::new(number.and_then(hex).expect("a direct branch has a target"))
}

pub fn of_thumb(text: &str) -> Effect {
    const CONDITIONS: [&str; 14] =
        ["eq", "ne", "cs", "cc", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"];
    const STEMS: &str = "b bl blx bx tbb tbh udf push pop vpush vpop ldmia stmdb ldr str ldrd strd \
                         mov add addw sub subw";
    let mut fields = text.split('\t');
    let mnemonic = fields.next().unwrap_or_default().split('.').next().unwrap_or_default();
    let operands = fields.next().unwrap_or_default();
    let with_condition =
        |stem: &&str| mnemonic.strip_prefix(stem).is_some_and(|rest| CONDITIONS.contains(&rest));
    let stem = STEMS.split(' ').find(with_condition).unwrap_or(mnemonic);
    let number = || {
        let digits = operands.rsplit_once('#').expect("it has a number").1;
        digits.trim_end_matches([']', '!']).parse::<i64>().expect("it is decimal")
    };
    let list = || {
        let names = operands.split(['{', '}']).nth(1).expect("it has a list").split(", ");
        let size = |name: &str| {
            let index = |name: &str| name[1..].parse::<i64>().expect("it is numbered");
            let count = name.split_once('-').map_or(1, |(low, high)| index(high) - index(low) + 1);
            count * if name.starts_with('d') { 8 } else { 4 }
        };
        names.map(size).sum::<i64>()
    };
    let stack = match stem {
        "push" | "vpush" => By(-list()),
        "pop" | "vpop" => By(list()),
        "stmdb" if operands.starts_with("sp!") => By(-list()),
        "ldmia" if operands.starts_with("sp!") => By(list()),
        _ if operands.contains("[sp], #") => By(number()),
        _ if operands.contains("[sp, #") && operands.ends_with('!') => By(number()),
        "add" | "addw" | "sub" | "subw"
            if operands.starts_with("sp, #") || operands.starts_with("sp, sp, #") =>
        {
            By(if stem.starts_with("add") { number() } else { -number() })
        }
        "cmp" | "str" | "ldmia" | "stmia" | "stmdb" | "vldmia" | "vstmia" | "vlstm" | "vlldm" => {
            By(0)
        }
        _ if operands.starts_with("sp,") => Unknown,
        _ => By(0),
    };
    let writes_pc = operands.starts_with("pc,") || operands.ends_with("pc}");
    let flow = match stem {
        "b" | "cbz" | "cbnz" | "le" | "letp" | "wls" | "wlstp" => Jump(target(operands)),
        "bl" => Call(target(operands)),
        "blx" | "blxns" => IndirectCall,
        "bx" | "bxns" if operands == "lr" => Return,
        "bx" | "bxns" | "tbb" | "tbh" => IndirectJump,
        "udf" => Trap,
        _ if writes_pc && (operands == "pc, lr" || matches!(stack, By(1..))) => Return,
        _ if writes_pc => IndirectJump,
        _ => Next,
    };
    (flow, stem != mnemonic || (stem != "b" && matches!(flow, Jump(_))), stack)
}

pub fn of_x86_64(text: &str) -> Effect {
    let code = text.split('#').next().unwrap_or_default();
    let is_prefix = |word: &&str| ["notrack", "bnd", "addr32", "repz", "data16"].contains(word);
    let mut words = code.split_whitespace().skip_while(is_prefix);
    let [mnemonic, operands] = [(); 2].map(|()| words.next().unwrap_or_default());
    let number = || {
        let digits = operands.split([',', '(']).next().unwrap_or_default().trim_start_matches('$');
        let magnitude = hex(digits.trim_start_matches('-')).unwrap_or(0) as i64;
        if digits.starts_with('-') { -magnitude } else { magnitude }
    };
    let is_indirect = operands.starts_with('*');
    let flow = match mnemonic {
        "call" if is_indirect => IndirectCall,
        "call" => Call(target(operands)),
        "jmp" if is_indirect => IndirectJump,
        "ret" => Return,
        "ud2" => Trap,
        _ if mnemonic.starts_with('j') || mnemonic.starts_with("loop") => Jump(target(operands)),
        _ => Next,
    };
    let stack = match mnemonic {
        "call" | "push" | "pushf" => By(-8),
        "ret" | "pop" | "popf" => By(8),
        "leave" => Unknown,
        _ if mnemonic == "cmp" || !operands.ends_with(",%rsp") => By(0),
        "add" if operands.starts_with('$') => By(number()),
        "sub" if operands.starts_with('$') => By(-number()),
        "lea" if operands.ends_with("(%rsp),%rsp") => By(number()),
        _ => Unknown,
    };
    (flow, mnemonic != "jmp" && matches!(flow, Jump(_)), stack)
}
