#include "guard.h"

#include <concepts>
#include <opencv2/core/utils/logger.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/objdetect.hpp>

namespace {

// Returns the result of operation, or false if it throws.
bool catch_exceptions(std::predicate auto operation) {
  try {
    return operation();
  } catch (...) {
    return false;
  }
}

}  // namespace

void setspan_configure_opencv(void) {
  cv::setNumThreads(1);
  cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
}

bool setspan_can_load_cascade(const char *path) {
  return catch_exceptions([&] { return cv::CascadeClassifier().load(path); });
}

bool setspan_decode_image(const void *data, size_t size, int flags,
                          void *destination) {
  return catch_exceptions([&] {
    const cv::Mat encoded(1, static_cast<int>(size), CV_8U,
                          const_cast<void *>(data));
    cv::Mat &decoded = *static_cast<cv::Mat *>(destination);
    decoded = cv::imdecode(encoded, flags);
    return !decoded.empty();
  });
}
