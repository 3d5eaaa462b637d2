// Package openblas makes OpenBLAS the backend of gonum's BLAS calls and of package eigen.
package openblas

/*
#cgo LDFLAGS: -lopenblas
void openblas_set_num_threads(int);
char *openblas_get_config(void);

// The symbol is weak because only threaded builds of OpenBLAS define it.
int blas_thread_shutdown_(void) __attribute__((weak));

static void stop_threads(void) {
	if (blas_thread_shutdown_) {
		blas_thread_shutdown_();
	}
}
*/
import "C"

import (
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/netlib/blas/netlib"

	"github.com/setspan/setspan/internal/eigen"
)

// Use selects OpenBLAS for the whole process. Call it from an init function.
//
// It limits OpenBLAS to one thread: callers parallelize their own work, and results then do not depend on the number
// of cores.
func Use() {
	C.openblas_set_num_threads(1)
	C.stop_threads() // OpenBLAS starts one worker per core at load time, and idle workers busy-wait.
	blas32.Use(netlib.Implementation{})
	blas64.Use(netlib.Implementation{})
	eigen.SetSolver(solveWithLAPACK)
}

// GetVersion returns the version and build configuration of the loaded OpenBLAS.
func GetVersion() string {
	return C.GoString(C.openblas_get_config())
}
