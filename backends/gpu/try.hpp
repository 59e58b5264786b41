#pragma once

/// Returns the call's status from the enclosing function unless it is success.
#define SURI_TRY(call)                                                       \
  do {                                                                       \
    if (const auto tried = (call); tried != SURI_GPU(Success)) return tried; \
  } while (false)
