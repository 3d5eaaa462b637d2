package main

/*
#include <malloc.h>
#include <sys/resource.h>

// glibc reserves a 64 MB malloc arena per thread. Under an address-space limit (`ulimit -v`), those
// reservations leave too little for the Go runtime to start, so all threads then use one arena.
__attribute__((constructor)) static void limit_malloc_arenas(void) {
	struct rlimit limit;
	if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
		mallopt(M_ARENA_MAX, 1);
	}
}
*/
import "C"
