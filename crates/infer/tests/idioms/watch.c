/* Protects the watched pages. A fault notes the instruction, which is then single-stepped. */
#define _GNU_SOURCE
#include "watch.h"
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { PAGE = 4096, MOST_WATCHES = 8, MOST_HITS = 1024, TRAP_FLAG = 0x100, PATIENCE_SECONDS = 60 };

extern char __ehdr_start[], etext[];

/* On pages of its own, so that the handlers never fault. */
static struct __attribute__((aligned(PAGE))) {
    struct { uintptr_t start, size; } watches[MOST_WATCHES];
    struct { int watch; uintptr_t ip; } hits[MOST_HITS];
    int watch_count, hit_count;
    char stack[1 << 16];
} state;

static void protect(long access) {
    for (int i = 0; i < state.watch_count; i++) {
        uintptr_t page = state.watches[i].start & -(uintptr_t)PAGE;
        uintptr_t length = state.watches[i].start + state.watches[i].size - page;
        long number = SYS_mprotect;
        /* Not through the PLT, whose table may be on a protected page. */
        __asm__ volatile("syscall" : "+a"(number) : "D"(page), "S"(length), "d"(access) : "rcx", "r11", "memory");
    }
}

static void note(int watch, uintptr_t ip) {
    for (int i = 0; i < state.hit_count; i++)
        if (state.hits[i].watch == watch && state.hits[i].ip == ip)
            return;
    if (state.hit_count < MOST_HITS && ip >= (uintptr_t)__ehdr_start && ip < (uintptr_t)etext) {
        state.hits[state.hit_count].watch = watch;
        state.hits[state.hit_count++].ip = ip;
    }
}

static void on_signal(int signal, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (signal == SIGTRAP) {
        registers[REG_EFL] &= ~TRAP_FLAG;
        protect(PROT_NONE);
        return;
    }
    if (registers[REG_EFL] & TRAP_FLAG)
        __builtin_trap(); /* The idiom itself has crashed. */
    for (int i = 0; i < state.watch_count; i++)
        if ((uintptr_t)info->si_addr - state.watches[i].start < state.watches[i].size)
            note(i, registers[REG_RIP]);
    protect(PROT_READ | PROT_WRITE);
    registers[REG_EFL] |= TRAP_FLAG;
}

void watch(const volatile void *start, size_t size) {
    state.watches[state.watch_count].start = (uintptr_t)start;
    state.watches[state.watch_count++].size = size;
}

void begin(void) {
    stack_t stack = {.ss_sp = state.stack, .ss_size = sizeof state.stack};
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    alarm(PATIENCE_SECONDS);
    sigaltstack(&stack, NULL);
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGTRAP, &action, NULL);
    protect(PROT_NONE);
}

void end(const char *name) {
    protect(PROT_READ | PROT_WRITE);
    for (int i = 0; i < state.hit_count; i++)
        printf("%s %d %lx\n", name, state.hits[i].watch, state.hits[i].ip - (uintptr_t)__ehdr_start);
    state.watch_count = state.hit_count = 0;
}
