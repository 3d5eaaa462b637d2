// C wrappers for the OpenCV calls that gocv lacks, or that can throw on a
// user's file. A C++ exception that propagates into Go aborts the process.
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// Disables OpenCV's logging and its internal threads, for the whole process.
void setspan_configure_opencv(void);

// Returns true if cv::CascadeClassifier loads the file at path.
bool setspan_can_load_cascade(const char *path);

// Decodes size bytes at data into the cv::Mat at destination, with the
// cv::ImreadModes in flags. Returns false on failure. size must fit in an int.
bool setspan_decode_image(const void *data, size_t size, int flags,
                          void *destination);

#ifdef __cplusplus
}
#endif
