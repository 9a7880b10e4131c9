# Builds the samples into build/, optimised and with debug info. Try `make CC=clang CXX=clang++`.
CFLAGS ?= -O2 -g -Wall -Wextra
CXXFLAGS ?= $(CFLAGS)

PROGRAMS := $(basename $(wildcard *.c *.cpp)) particles

all: $(addprefix build/,$(PROGRAMS))

build/%: %.c two_threads.h | build
	$(CC) $(CFLAGS) -pthread $< -o $@

build/%: %.cpp | build
	$(CXX) $(CXXFLAGS) $< -o $@

build/particles: particles/src/main.rs particles/Cargo.toml | build
	cargo build --quiet --release --manifest-path particles/Cargo.toml --target-dir particles/target
	cp particles/target/release/particles $@

build:
	mkdir build

clean:
	rm -rf build particles/target

.PHONY: all clean
