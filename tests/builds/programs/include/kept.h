#pragma once

/* Neither the linker nor its optimiser may drop or specialise a probe. */
#define KEPT __attribute__((used, retain, noinline))
