//! Holds the interpreter against QEMU, on seeded random sequences of instructions.
//!
//! One program runs every sequence, stores the registers and flags after each, and prints its RAM.

use size_check_elf::Elf;
use size_check_elf::machine::{Event, Memory, Stored, Surroundings};
use size_check_testkit::{Board, Ending, Linker, Project, Run};

const RAM: u32 = 0x2000_0000;
const SEQUENCES: u32 = 700;
/// For each sequence: r0 to r12, lr and the flags, and then the 64 bytes that it loads and stores.
const RECORD: u32 = 128;
const LOOPS: u32 = 60;
/// The memory that each loop may write.
const FIELD: u32 = 512;
const PRINTED: u32 = SEQUENCES * RECORD + LOOPS * (RECORD + FIELD);

/// `R` is a register, `L` one of r0 to r7, `S` perhaps the suffix that sets the flags, `H` a shift,
/// `K` a constant, `C` a condition, and `<a-b>` a number. `|` parts instructions that go together.
const ARITHMETIC: &str = "addS R,R,R; adcS R,R,R H; subS R,R,R H; sbcS R,R,R; rsbS R,R,R H; andS R,R,R H; \
    bicS R,R,R H; orrS R,R,R H; ornS R,R,R H; eorS R,R,R H; addS R,R,K; adcS R,R,K; subS R,R,K; sbcS R,R,K; \
    rsbS R,R,K; andS R,R,K; bicS R,R,K; orrS R,R,K; ornS R,R,K; eorS R,R,K; movS R,K; mvnS R,K; mvnS R,R H; \
    movS R,R; lslS R,R,#<1-31>; lsrS R,R,#<1-32>; asrS R,R,#<1-32>; rorS R,R,#<1-31>; rrxS R,R; \
    lslS R,R,R; lsrS R,R,R; asrS R,R,R; rorS R,R,R; cmp R,R H; cmn R,R H; tst R,R H; teq R,R H; cmp R,K; \
    cmn R,K; tst R,K; teq R,K; cmp R,R; add R,R; addS L,L,L; subS L,L,L; addS L,L,#<0-7>; subS L,L,#<0-7>; \
    addS L,#<0-255>; subS L,#<0-255>; movS L,#<0-255>; andS L,L; eorS L,L; adcS L,L; sbcS L,L; orrS L,L; \
    bicS L,L; mvnS L,L; negS L,L; lslS L,L; lsrS L,L; asrS L,L; rorS L,L; tst L,L; cmn L,L; cmp L,#<0-255>; \
    addw R,R,#<0-4095>; subw R,R,#<0-4095>; movw R,#<0-65535>; movt R,#<0-65535>; clz R,R; rbit R,R; \
    rev R,R; rev16 R,R; revsh R,R; sxtb R,R; sxth R,R; uxtb R,R; uxth R,R; uxtb R,R,ror #8; sxth R,R,ror #24; \
    sxtab R,R,R,ror #16; uxtah R,R,R; uxtab R,R,R; sxtah R,R,R; ubfx R,R,#<0-15>,#<1-17>; \
    sbfx R,R,#<0-15>,#<1-17>; bfi R,R,#<0-15>,#<1-17>; bfc R,#<0-15>,#<1-17>; ssat R,#<1-32>,R,asr #<1-31>; \
    usat R,#<0-31>,R,lsl #<0-31>; mul R,R,R; mla R,R,R,R; mls R,R,R,R; umull r1,r8,R,R; smull r2,r0,R,R; \
    umlal r9,r3,R,R; smlal r4,r5,R,R; udiv R,R,R; sdiv R,R,R; add R,sp,#<0-255>; add L,sp,#8; nop";
/// `B` points to the middle of the sequence's memory.
const OTHERS: &str = "B|ldr R,[r7,#<-32-28>]; B|ldrb R,[r7,#<-32-31>]; B|ldrh R,[r7,#<-32-30>]; \
    B|ldrsb R,[r7,#<-32-31>]; B|ldrsh R,[r7,#<-32-30>]; B|str R,[r7,#<-32-28>]; B|strb R,[r7,#<-32-31>]; \
    B|strh R,[r7,#<-32-30>]; B|ldr r1,[r7,#<-32-28>]!; B|ldrsh r9,[r7],#<-255-255>; B|strb r2,[r7,#<-32-31>]!; \
    B|str r10,[r7],#<-255-255>; B|mov r6,#<0-7>|ldr R,[r7,r6,lsl #2]; B|mov r6,#<0-7>|strh R,[r7,r6,lsl #1]; \
    B|mov r6,#<0-28>|ldrsb L,[r7,r6]; B|mov r6,#<0-28>|ldrsh L,[r7,r6]; B|mov r6,#<0-28>|ldrh L,[r7,r6]; \
    B|mov r6,#<0-28>|strb L,[r7,r6]; B|mov r6,#<0-28>|str L,[r7,r6]; B|ldrd r0,r9,[r7,#-8]; B|ldrd r3,r2,[r7],#16; \
    B|strd R,R,[r7,#16]; B|strd r1,r4,[r7,#-24]!; B|ldm r7!,{r0,r2,r5}; B|ldm r7,{r1,r7}; B|ldmdb r7!,{r3,r8,lr}; \
    B|stm r7!,{r1,r4}; B|stmdb r7,{r0,r6,r11,r12}; B|ldrex r1,[r7,#4]|strex r2,r3,[r7,#4]; \
    B|ldrexb r1,[r7]|strexb r2,r3,[r7]; push {r0,r3,lr}|pop {r1,r2,r9}; push {r8,r9}|ldr L,[sp,#4]|pop {r4,r5}; \
    sub sp,#16|str L,[sp,#8]|ldr R,[sp,#8]|add sp,#16; muls r1,r2,r1; bC 1f|adds L,#1|1:; bC.w 1f|mvn R,R|1:; \
    cbz L,1f|subs L,#3|1:; mov r3,#<0-1>|cbnz r3,1f|subs L,#3|1:; bl 1f|adds L,#1|1:; adr R,1f|nop|.balign 4|1:; \
    ldr R,1f|b 2f|.balign 4|1: .word <0-2000000000>|2:; ldrsb R,1f|b 2f|.balign 4|1: .word <0-65535>|2:; \
    ldr r2,=1f+1|blx r2|nop|1:; ldr r2,=1f|mov pc,r2|movs r0,#1|1:; mov r1,#2|add pc,r1|nop|movs r0,#1|movs r2,#2; \
    mov r5,#<0-1>|tbb [pc,r5]|.byte 1,2|movs r0,#1|movs r1,#2; mov r5,#<0-1>|tbh [pc,r5,lsl #1]|.short 2,3|movs r0,#1|movs r1,#2; \
    uadd8 R,R,R|sel R,R,R; \
    cpsid i|mrs R,primask|cpsie i; msr psp,r0|mrs R,psp; mrs R,ipsr; mrs R,msp";
/// Their results are not worked out. What the interpreter still claims to know must be right.
const OPAQUE: &str = "uadd8 R,R,R|usub8 R,R,R|sel R,R,R; smulbb R,R,R; qadd R,R,R; pkhbt R,R,R; smlald r0,r1,R,R; umaal r2,r3,R,R; \
    ssat16 R,#8,R; uxtb16 R,R; vmov s0,R|vmov R,s0; vmov d1,r0,r1|vmov r4,r9,d1; vpush {s0-s3}|vpop {d4,d5}; \
    B|vstr d0,[r7,#8]; B|vstm r7!,{s0-s2}; B|vldmdb r7!,{s0,s1}; vcmp.f32 s0,s1|vmrs APSR_nzcv,fpscr";
/// r0 and r1 are the ends of the loop's field, r2 is a source in flash, r3 a value and r4 the length.
const LOOP_BODIES: &[&str] = &[
    "1: cmp r0,r1|bhs 2f|stm r0!,{r3}|b 1b|2:",
    "1: cmp r0,r1|itt lt|ldrlt r5,[r2],#4|strlt r5,[r0],#4|blt 1b",
    "1: subs r4,#4|ldr r5,[r2,r4]|str r5,[r0,r4]|bgt 1b",
    "1: strb r3,[r1,#-1]!|cmp r1,r0|bne 1b",
    "1: ldrb r5,[r2],#1|strb r5,[r0],#1|subs r4,#1|bne 1b",
    "1: ldm r2!,{r5,r6}|stm r0!,{r5,r6}|cmp r0,r1|bcc 1b",
    "movs r6,#0|1: adds r5,r0,r6|cmp r5,r1|bcs 2f|strh r3,[r0,r6]|adds r6,#2|b 1b|2:",
    "1: strd r3,r3,[r0],#8|sub r4,#8|cbz r4,2f|b 1b|2:",
    "1: str r4,[r0],#4|subs r4,#4|bne 1b",
    "1: ldr r5,[r2],#4|add r3,r5|subs r4,#4|bne 1b",
    "ldr r5,=0x7ffff000|1: adds r5,#<1-9>|add r6,r3|bvc 1b",
    "lsl r4,#5|1: add r5,r6|subs r4,#<1-7>|bhi 1b",
];
const CONDITIONS: [&str; 14] =
    ["eq", "ne", "cs", "cc", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"];

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 32) as usize % bound
    }

    fn pick<'a>(&mut self, list: &'a str) -> &'a str {
        list.split(';').nth(self.below(list.split(';').count())).expect("it is there").trim()
    }

    fn word(&mut self) -> u32 {
        match self.below(3) {
            0 => [0, 1, 31, 32, 33, 0xff, 0x7fff_ffff, 0x8000_0000, u32::MAX][self.below(9)],
            _ => self.below(1 << 32) as u32,
        }
    }

    fn fill_in(&mut self, template: &str, memory: u32) -> String {
        let (mut text, mut letters) = (String::new(), template.chars());
        while let Some(letter) = letters.next() {
            text += &match letter {
                'R' if !text.ends_with("APS") => {
                    self.pick("r0;r1;r2;r3;r4;r5;r6;r7;r8;r9;r10;r11;r12;lr").into()
                }
                'L' => format!("r{}", self.below(8)),
                'S' if !text.ends_with("AP") => self.pick(";s").into(),
                'H' => match self.below(6) {
                    0 => ",rrx".into(),
                    _ => format!(",{} #{}", self.pick("lsl;lsr;asr;ror"), 1 + self.below(31)),
                },
                'K' => {
                    let scales =
                        [1, 0x1_0001, 0x100_0100, 0x101_0101, 1 << 24, 1 << self.below(25)];
                    format!("#{}", self.below(256) as u32 * scales[self.below(6)])
                }
                'C' => CONDITIONS[self.below(14)].into(),
                'B' => format!("ldr r7,={}", memory + 32),
                '<' => {
                    let range: String = letters.by_ref().take_while(|&it| it != '>').collect();
                    let (low, high) = range.rsplit_once('-').expect("it is a range");
                    let [low, high] = [low, high].map(|it| it.parse::<i64>().expect("a number"));
                    (low + self.below((high - low + 1) as usize) as i64).to_string()
                }
                '|' => "\n".into(),
                other => other.into(),
            };
        }
        text + "\n"
    }

    fn it_block(&mut self) -> String {
        let condition = self.below(14);
        let sides: Vec<_> = (0..=self.below(4)).map(|index| self.below(2).min(index)).collect();
        let letters: String = sides.iter().map(|&side| ["t", "e"][side]).collect();
        let body = sides.iter().map(|side| {
            let template = self.pick(ARITHMETIC);
            let line = self.fill_in(template, 0);
            let (name, operands) = line.split_at(line.find([' ', '\n']).expect("it has an end"));
            format!("{name}{}{operands}", CONDITIONS[condition ^ side])
        });
        format!("i{letters} {}\n{}", CONDITIONS[condition], body.collect::<String>())
    }

    /// Gives the registers, the flags and the 64 bytes at `memory` new values.
    fn set_up(&mut self, memory: u32) -> String {
        let words: Vec<_> = (0..16).map(|_| self.word().to_string()).collect();
        format!(
            "adr r0,8f\nldr lr,={memory}\nldm r0,{{r1-r8}}\nstm lr!,{{r1-r8}}\nstm lr!,{{r1-r8}}\n\
             ldr r1,[r0,#60]\nmsr APSR_nzcvq,r1\nldm r0,{{r0-r12,lr}}\nb 9f\n.balign 4\n8: .word {}\n9:\n",
            words.join(",")
        )
    }
}

fn save(record: u32) -> String {
    format!(
        "push {{r0}}\nldr r0,={record}+4\nstm r0!,{{r1-r12,lr}}\npop {{r1}}\nstr r1,[r0,#-56]\nmrs r1,apsr\n\
         and r1,#0xf0000000\nstrd r1,r1,[r0]\nb 9f\n.ltorg\n9:\n"
    )
}

/// The program, and for each part its text, its addresses, and whether all its results are known.
fn program(random: &mut Random) -> (String, Vec<(String, std::ops::Range<u32>, bool)>) {
    let mut text = ".syntax unified\n.thumb\n.word 0x20020000, start\n.thumb_func\nstart:\n\
        ldr r0,=0xe000ed88\nmov r1,#0xf00000\nstr r1,[r0]\nisb\n"
        .to_owned();
    let (mut parts, mut record) = (Vec::new(), RAM);
    for index in 0..SEQUENCES + LOOPS {
        let (memory, is_exact) = (record + 64, index % 8 != 0 || index >= SEQUENCES);
        let (mut code, mut end) = (String::new(), record + RECORD);
        if index < SEQUENCES {
            for _ in 0..8 {
                let lists = if is_exact { [ARITHMETIC, OTHERS] } else { [OPAQUE, ARITHMETIC] };
                let list = lists[random.below(3) / 2];
                let template = random.pick(list);
                code += &match random.below(8) {
                    0 if is_exact => random.it_block(),
                    _ => random.fill_in(template, memory),
                };
            }
        } else {
            let (start, length) =
                (end + 8 * random.below(8) as u32, 8 + 8 * random.below(56) as u32);
            let body = LOOP_BODIES[index as usize % LOOP_BODIES.len()];
            let prepare = format!(
                "ldr r0,={end}|mov r4,#{FIELD}|1: subs r4,#4|str r4,[r0,r4]|bne 1b|ldr r0,={start}|\
                 add r1,r0,#{length}|ldr r2,=0x08000100|mov r4,#{length}|{body}"
            );
            (code, end) = (random.fill_in(&prepare, memory), end + FIELD);
        }
        text += &(random.set_up(memory) + &code + &save(record));
        parts.push((code, record..end, is_exact));
        record = end;
    }
    text += &format!(
        "ldr r1,={RAM}\nldr r2,={}\n1: movs r0,#3\nbkpt 0xab\nadds r1,#1\ncmp r1,r2\nbne 1b\n\
         movs r0,#0x18\nldr r1,=0x20026\nbkpt 0xab\n",
        RAM + PRINTED
    );
    (text, parts)
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn random_instructions_and_loops_end_as_they_do_in_qemu() {
    let seeds =
        std::env::var("SIZE_CHECK_TEST_SEEDS").map_or(3, |it| it.parse().expect("a number"));
    for seed in 0..seeds {
        let (text, parts) = program(&mut Random(seed));
        let project = Project::new(Linker::Gnu);
        project.write("all.s", text);
        let flags =
            "-mcpu=cortex-m4 -mfloat-abi=hard -nostdlib -Wl,-Ttext=0x08000000,-e0 all.s -o fw.elf";
        Run::of(project.command("arm-none-eabi-gcc").args(flags.split(' '))).expect_status(0);
        let file = project.read("fw.elf");
        let elf = Elf::parse(&file).expect("it is an ELF");
        let bytes = elf.section_named(".text").expect("it has code").contents;
        let (ending, expected) = Board::new().flash(0x0800_0000, bytes).output();
        assert_eq!((ending, expected.len()), (Ending::Works, PRINTED as usize));

        let stored = vec![Stored { start: 0x0800_0000, bytes, is_code: true }];
        let surroundings = Surroundings { stored, ..Surroundings::default() };
        let mut memory = Memory::new(&surroundings);
        let mut core = elf.architecture.core(0x2002_0000, 0x0800_0008, None).expect("it is Thumb");
        let event = core.run(&mut memory, &mut 2_000_000);
        assert_eq!(event, Event::Exits, "seed {seed}, at {:#x}", core.site());
        for (code, range, is_exact) in parts {
            for address in range.clone().step_by(4) {
                let (found, offset) = (memory.peek(address, 4), (address - RAM) as usize);
                let right = u32::from_le_bytes(*expected[offset..].first_chunk().expect("printed"));
                assert!(
                    found.bits == right & found.known && (found.get().is_some() || !is_exact),
                    "seed {seed}: word {} is {right:#x}, and not {found:x?}, after\n{code}",
                    (address - range.start) / 4
                );
            }
        }
    }
}
