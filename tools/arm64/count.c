/* A plugin for qemu that counts the instructions of all threads. Whenever the program asks for its parent's id, the count
 * is written to the file `instructions` in the program's /proc/self/fd. benchmarks/harness/clock.rb reads it.
 * The declarations are those of version 4 of qemu's interface for plugins. */
#define _GNU_SOURCE
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ADD = 0, GETPPID = 173 };
typedef struct { void *scoreboard; size_t offset; } counter;

void *qemu_plugin_scoreboard_new(size_t);
size_t qemu_plugin_tb_n_insns(const void *);
uint64_t qemu_plugin_u64_sum(counter);
void qemu_plugin_register_vcpu_tb_exec_inline_per_vcpu(void *, int, counter, uint64_t);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, void (*)(uint64_t, void *));
void qemu_plugin_register_vcpu_syscall_cb(uint64_t, void (*)(uint64_t, unsigned, int64_t));

const int qemu_plugin_version = 4;
static counter executed;
static int file;

static void on_translation(uint64_t plugin, void *block) {
    qemu_plugin_register_vcpu_tb_exec_inline_per_vcpu(block, ADD, executed, qemu_plugin_tb_n_insns(block));
}

static void on_system_call(uint64_t plugin, unsigned thread, int64_t number) {
    if (number != GETPPID) return;
    uint64_t count = qemu_plugin_u64_sum(executed);
    if (pwrite(file, &count, sizeof count, 0) != sizeof count) _exit(1);
}

int qemu_plugin_install(uint64_t plugin) {
    executed.scoreboard = qemu_plugin_scoreboard_new(sizeof(uint64_t));
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
    qemu_plugin_register_vcpu_syscall_cb(plugin, on_system_call);
    file = memfd_create("instructions", MFD_CLOEXEC);
    return file < 0;
}
