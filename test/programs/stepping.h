/* `go_on(machine, is_stepping)`, in a handler of SIGTRAP, has the signal come again after the next instruction. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#if defined(__x86_64__)

static void go_on(mcontext_t *machine, int is_stepping) {
    enum { TRAP_FLAG = 0x100 };
    greg_t *flags = &machine->gregs[REG_EFL];
    *flags = is_stepping ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
}

#elif defined(__aarch64__)

/* A process has no trap flag here. So a copy of the instruction runs, with a breakpoint after it. One that depends on its
 * own address writes no memory, and is done by hand. */
enum { COPIES = 1 << 18 };
static struct { uint32_t instruction, breakpoint; } *copies;
static uint64_t next;

static int64_t signed_field(uint32_t word, int lowest, int bits) {
    return (int64_t)((uint64_t)word >> lowest << (64 - bits)) >> (64 - bits);
}

static int holds(uint64_t state, int condition) {
    int n = state >> 31 & 1, z = state >> 30 & 1, c = state >> 29 & 1, v = state >> 28 & 1;
    int answers[] = {z, c, n, v, c && !z, n == v, n == v && !z, 1};
    return answers[condition >> 1] != (condition & 1);
}

static int do_by_hand(mcontext_t *machine) {
    uint64_t pc = machine->pc;
    uint32_t word = *(uint32_t *)pc, number = word & 31, is_high = word >> 31, is_inverse = word >> 24 & 1;
    uint64_t operand = number == 31 ? 0 : machine->regs[number], near = pc + 4 * signed_field(word, 5, 19);
    machine->pc += 4;
    if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
        if (is_high) machine->regs[30] = pc + 4;
        machine->pc = pc + 4 * signed_field(word, 0, 26);
    } else if ((word & 0xff9ffc1f) == 0xd61f0000) { /* br, blr, ret */
        machine->pc = machine->regs[word >> 5 & 31];
        if (word >> 21 & 1) machine->regs[30] = pc + 4;
    } else if (word >> 24 == 0x54) { /* b.cond */
        if (holds(machine->pstate, word & 15)) machine->pc = near;
    } else if ((word & 0x7e000000) == 0x34000000) { /* cbz, cbnz */
        if (((is_high ? operand : (uint32_t)operand) != 0) == is_inverse) machine->pc = near;
    } else if ((word & 0x7e000000) == 0x36000000) { /* tbz, tbnz */
        if ((operand >> (is_high << 5 | (word >> 19 & 31)) & 1) == is_inverse) machine->pc = pc + 4 * signed_field(word, 5, 14);
    } else if ((word & 0x1f000000) == 0x10000000) { /* adr, adrp */
        int64_t distance = 4 * signed_field(word, 5, 19) + (word >> 29 & 3);
        machine->regs[number] = is_high ? (pc & ~0xfffUL) + 4096 * distance : pc + distance;
    } else {
        if ((word & 0x3b000000) == 0x18000000) abort(); /* No compiler loads a literal in a library's code. */
        machine->pc = pc;
        return 0;
    }
    return 1;
}

static void go_on(mcontext_t *machine, int is_stepping) {
    if (!copies) copies = mmap(0, COPIES * sizeof *copies, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (machine->pc - (uint64_t)copies < COPIES * sizeof *copies) machine->pc = next;
    if (!is_stepping) return;

    while (do_by_hand(machine)) continue;
    uint32_t word = *(uint32_t *)machine->pc, index = word * 2654435761u >> 14;
    if (copies[index].instruction != word) {
        copies[index].instruction = word;
        copies[index].breakpoint = 0xd4200000;
        __builtin___clear_cache((char *)&copies[index], (char *)&copies[index + 1]);
    }
    next = machine->pc + 4;
    machine->pc = (uint64_t)&copies[index];
}

#endif
